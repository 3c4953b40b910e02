"""The gene page's drawing of splicing modules."""

from dash.development.base_component import Component

from app.components.plot import plot_card
from app.figures.modules import MOST_MODULES, module_figure
from app.pages.analysis.frame import View, panel
from dtu_engine.views.gene import Gene


@panel("gene", order=10)
def modules(view: View, gene: Gene) -> Component | None:
    if gene.kind != "module" or "introns" not in gene.features:
        return None
    count = gene.features["module"].nunique()
    caption = "Each path's share of its module, reference first. Dotted paths are unannotated. Not to scale."
    if count > MOST_MODULES:
        caption += f" These are the best {MOST_MODULES} of {count} modules."
    return plot_card(
        "gene-modules",
        module_figure(gene),
        title="Splicing modules",
        caption=caption,
        file_name=f"{gene.label} splicing modules",
    )

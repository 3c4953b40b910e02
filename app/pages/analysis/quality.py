"""How degraded and how unspliced each sample's RNA is, and which hits depend on allowing for that."""

from typing import Any

import numpy as np
import pandas as pd
from dash import html
from dash.development.base_component import Component

from app import exhibits
from app.components.grid import column, data_grid
from app.components.layout import alert, card, counted, empty_state, link, muted, notes
from app.pages.analysis.frame import View, panel, tab
from app.pages.analysis.grid import linked_rows, result_columns
from dtu_engine.results.quality import why_no_quality
from dtu_engine.results.rows import hits
from dtu_engine.views.gene import Gene
from dtu_engine.views.sentences import p_text

_LISTED = 500


@tab("quality", "Quality", order=55, when=lambda view: view.result.of_usage)
def quality(view: View) -> list[Any]:
    record = view.result.record
    if record.quality is None:
        return [card(empty_state("RNA quality was not measured", why_no_quality(record.imported)))]
    plots = [view.plot(f"quality-{at}", exhibit) for at, exhibit in enumerate(exhibits.rna_quality(view.result))]
    verdict = alert(record.quality.summary, "warning" if record.quality.differences else "info")
    poor = record.quality.sample_warnings
    return [notes(poor) if poor else None, verdict, html.Div(plots, className="pairs"), *_changed_calls(view)]


def _changed_calls(view: View) -> list[Component]:
    genes, level = view.result.table("genes", view.thresholds.contrast), view.thresholds.q
    if "uncorrected_q_value" not in genes:
        return []
    without = (genes["uncorrected_q_value"] <= level).to_numpy()
    needing = genes[hits(view.result, "genes", view.thresholds) & ~without].sort_values("q_value")
    removed = genes[without & ~(genes["q_value"] <= level)].sort_values("uncorrected_q_value")
    return [
        _listing(view, "needing", needing, "Hits that depend on the correction", "called only with the correction"),
        _listing(view, "removed", removed, "Calls that the correction removed", "called only without the correction"),
    ]


def _listing(view: View, name: str, genes: pd.DataFrame, title: str, words: str) -> Component:
    columns = [*result_columns(view, "genes", brief=True), column("uncorrected_q_value", "Uncorrected q", "p_value")]
    grid = None
    if len(genes):
        height = int(np.clip(60 + 36 * len(genes), 130, 360))
        grid = data_grid(f"quality-{name}", columns, linked_rows(view, genes[:_LISTED]), height=height)
    more = (
        muted(f"The first {_LISTED} are listed; the gene table's download has all.") if len(genes) > _LISTED else None
    )
    return card(grid, more, title=title, subtitle=f"{counted(len(genes), 'gene is', 'genes are')} {words}.")


@panel("gene", order=1)
def depends_on_correction(view: View, gene: Gene) -> Component | None:
    level, uncorrected = view.thresholds.q, gene.row.get("uncorrected_q_value", 0)
    if not gene.row["q_value"] <= level or uncorrected <= level:
        return None
    without = "it is not tested" if np.isnan(uncorrected) else f"its q-value is {p_text(uncorrected)}"
    text = f"This call depends on the correction for RNA quality: without it, {without}. "
    return alert([text, link("See the samples' quality", view.url("quality")), "."], "warning")

"""A heat map of the best hits, or of a pasted list of genes."""

from typing import Any, Literal

import dash_mantine_components as dmc
from dash import Input, Output, html

from app import exhibits
from app.components.controls import switch
from app.components.layout import alert, card, muted
from app.pages.analysis.frame import View, opens_gene, plot_outputs, tab, view_callback
from app.routing import remember
from dtu_engine.errors import listing
from dtu_engine.results import plots
from dtu_engine.results.plots import Basis

_MOST_IN_ADDRESS = 4000


@tab("heat-map", "Heat map", order=40)
def heat_map(
    view: View, genes: str = "", basis: Basis | None = None, values: Literal["scaled", "plain"] = "scaled"
) -> list[Any]:
    gene_level = view.result.record.feature_kind == "gene"
    basis = "expression" if gene_level else basis or ("usage" if view.result.of_usage else "expression")
    query = view.plot_query(basis=basis, genes=genes)
    field = dmc.Textarea(
        id="heat-genes",
        value=genes,
        placeholder="Symbols or IDs, on lines or between commas",
        autosize=True,
        minRows=4,
        maxRows=16,
        debounce=500,
        **{"aria-label": "Genes"},
    )
    controls = [
        html.Div(
            switch("heat-basis", [("usage", "Usage"), ("expression", "Gene expression")], basis), hidden=gene_level
        ),
        switch("heat-values", [("scaled", "Scaled by row"), ("plain", "As measured")], values),
    ]
    plot = view.plot(
        "heat-map",
        exhibits.heat_map(view.result, query, values == "scaled"),
        *controls,
        hint="Click a row to open its gene.",
    )
    return [
        html.Div(
            [card(field, html.Div(_matched(view, query), id="heat-matched"), title="Your genes"), plot],
            className="narrow-wide",
        )
    ]


def _matched(view: View, query: plots.PlotQuery) -> Any:
    rows, unknown = plots.listed_genes(view.result, query)
    if unknown:
        return alert(f"{len(rows)} found. Not in this analysis: {listing(unknown, 12)}.", "warning")
    return muted(
        f"{len(rows)} found."
        if query.genes.strip()
        else f"Until you paste a list of up to {plots.HEAT_MAP_GENES}, the best hits are shown."
    )


@view_callback(
    *plot_outputs("heat-map"),
    Output("heat-matched", "children"),
    *(Input(f"heat-{name}", "value") for name in ("genes", "basis", "values")),
)
def redraw_map(view: View, genes: str | None, basis: Basis, values: str) -> Any:
    query = view.plot_query(basis=basis, genes=",".join((genes or "").split()))
    shown = view.update(exhibits.heat_map(view.result, query, values == "scaled"))
    remember(genes=query.genes if len(query.genes) <= _MOST_IN_ADDRESS else None, basis=basis, values=values)
    return *shown, _matched(view, query)


opens_gene("heat-map")

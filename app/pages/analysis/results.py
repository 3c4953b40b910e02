"""The results table."""

from typing import Any, Literal

from dash import Input, Output, State, html
from dash.development.base_component import Component

from app.components.controls import filter_box, switch
from app.components.layout import card, empty_state, link_button, muted, row
from app.exhibits import things
from app.figures.parts import capital
from app.pages.analysis.frame import View, redraws, tab, view_callback
from app.pages.analysis.grid import paged_grid
from app.routing import remember
from dtu_engine.results.file import Level
from dtu_engine.results.rows import RowFilter, hit_rows, select_rows

Show = Literal["hits", "switches", "tested", "all"]


def level_switch(view: View, id: str, level: Level) -> Component:
    """Genes or features. It is hidden where the features are the genes."""
    control = switch(id, [("genes", "Genes"), ("features", capital(things(view.result, "features")))], level)
    return html.Div(control, hidden=view.result.record.feature_kind == "gene")


def downloads(view: View, level: Level, query: RowFilter, grid: str = "analysis-grid") -> list[Component]:
    chosen = query.model_dump(exclude_defaults=True)
    return [
        link_button(
            label, view.api_url(f"tables/{level}.{ending}", **chosen), symbol="download", download=True, grid=grid
        )
        for label, ending in (("TSV", "tsv"), ("Excel", "xlsx"))
    ]


@tab("results", "Table", order=20)
def results(
    view: View,
    level: Level = "genes",
    show: Show | None = None,
    search: str = "",
    sort: str | None = None,
    descending: bool = False,
) -> list[Any]:
    choices = [("hits", "Hits"), ("tested", "Tested"), ("all", "All")] if view.tested else [("all", "All")]
    if view.tested and level == "genes" and view.result.can_switch:
        choices.insert(1, ("switches", "Main isoform changes"))
    if show not in dict(choices):
        show = "hits" if view.tested and not search and len(hit_rows(view.result, level, view.thresholds)) else "all"
    controls = row(
        level_switch(view, "results-level", level),
        html.Div(switch("results-show", choices, show), hidden=not view.tested),
        filter_box("results-search", "Filter the table", search),
    )
    return [
        card(
            controls,
            html.Div(_table(view, level, show, search, sort, descending), id="results-table", className="stack"),
        )
    ]


def _table(
    view: View, level: Level, show: Any, search: str, sort: str | None = None, descending: bool = False
) -> list[Any]:
    chosen = {"show": "hits", "where": ["switch=true"]} if show == "switches" else {"show": show}
    query = RowFilter(**view.query, **chosen, search=search[:200], sort=sort, descending=descending)
    found, name = len(select_rows(view.result, level, query)), things(view.result, level)
    if not found:
        others = len(select_rows(view.result, level, RowFilter(**view.query, search=search[:200])))
        advice = (
            f"{others:,} more under All."
            if others
            else "Try part of a symbol or ID, or a region such as chr2:1000-5000."
        )
        return [empty_state(f"No {name} match", advice, symbol="search")]
    count = muted(
        f"{found:,} of {len(view.result.table(level)):,} {name}. Click a gene to open it, or a heading to sort."
    )
    footer = html.Div([count, html.Div(downloads(view, level, query), className="actions")], className="card-head")
    return [paged_grid(view, level, query, f"clamp(200px, 100vh - 400px, {80 + 35 * found}px)"), footer]


redraws("results-level", "level", "sort", "descending")


@view_callback(
    Output("results-table", "children"),
    Input("results-show", "value"),
    Input("results-search", "value"),
    State("results-level", "value"),
)
def filter_table(view: View, show: str, search: str | None, level: Level) -> list[Any]:
    remember(show=show, search=search, sort=None, descending=None)
    return _table(view, level, show, search or "")

"""Volcano and MA plots. A box dragged in either marks its points in the other, and fills a table."""

import math
import re
from typing import Any

import dash
from dash import Input, Output, State, html

from app import exhibits
from app.components.layout import card, columns, empty_state, link_button, muted, row
from app.figures.effects import evidence_ceiling
from app.figures.parts import GUIDE
from app.figures.theme import INK
from app.pages.analysis.frame import View, redraws, tab, view_callback
from app.pages.analysis.grid import paged_grid
from app.pages.analysis.results import downloads, level_switch
from app.routing import navigate, remember
from dtu_engine.results.file import Level
from dtu_engine.results.rows import RowFilter, finest_level, row_mask, select_rows

_GRAPHS = {"effects-volcano": exhibits.volcano, "effects-ma": exhibits.ma}


def _query(view: View, where: list[str], **order: Any) -> RowFilter:
    """Without a box, the hits are listed."""
    return RowFilter(
        **view.query, where=tuple(where), **order, show="all" if not view.tested else "tested" if where else "hits"
    )


@tab("plots", "Volcano and MA", order=30)
def plots(
    view: View,
    level: Level = "features",
    where: list[str] = [],  # noqa: B006 (never changed)
    sort: str | None = None,
    descending: bool = False,
) -> list[Any]:
    level = finest_level(view.result, view.thresholds.contrast) if level == "features" else level
    hint = muted("Drag a box to list its points below, and double-click to clear it. Click a point to open its gene.")
    cards = [view.plot(id, _exhibit(view, level, id, where)) for id in _GRAPHS]
    return [
        row(level_switch(view, "effects-level", level), hint, style={"alignItems": "center"}),
        columns(html.Div(cards[0], hidden=not view.tested, className="cell"), cards[1]),
        html.Div(_selection(view, level, where, sort=sort, descending=descending), id="effects-selection"),
    ]


def _exhibit(view: View, level: Level, graph: str, where: list[str]) -> exhibits.Exhibit:
    """With the selected points marked, and the box drawn if it was dragged in this graph."""
    selected = row_mask(view.result, level, _query(view, where)) if where else None
    exhibit = _GRAPHS[graph](view.result, level, view.thresholds, selected)
    if box := _box(view, level, graph, where):
        exhibit.figure.add_shape(type="rect", line=GUIDE | {"color": INK}, **box)
    return exhibit


def _box(view: View, level: Level, graph: str, where: list[str]) -> dict[str, float]:
    """The inverse of `_conditions`."""
    limits = {found[1]: found[2] for text in where if (found := re.fullmatch(r"(\w+[<>])=([-+.e\d]+)", text))}
    effect = view.result.effect_column
    across, up = (effect, "p_value") if graph == "effects-volcano" else ("mean_count", effect)
    try:
        x0, x1, y0, y1 = (float(limits[name + sign]) for name in (across, up) for sign in "><")
    except (KeyError, ValueError):
        return {}
    if up == "p_value":
        ceiling = evidence_ceiling(view.result.table(level, view.thresholds.contrast)["p_value"].to_numpy())
        y0, y1 = (-math.log10(p) if p > 0 else 1.05 * ceiling for p in (y0, y1))
    return {"x0": x0, "x1": x1, "y0": y0, "y1": y1}


def _selection(view: View, level: Level, where: list[str], **order: Any) -> Any:
    query, name = _query(view, where, **order), exhibits.things(view.result, level)
    rows = select_rows(view.result, level, query)
    clear = link_button("Clear the selection", view.url("plots", level=level), symbol="close") if where else None
    if not len(rows):
        text = f"The box holds no {name}" if where else f"No {name} pass the thresholds"
        return card(empty_state(text, "Drag a box around some points to list them here.", clear, symbol="target"))
    title = (
        f"{'Selected' if where else 'Hits' if view.tested else 'All'}: {len(rows):,} {name if len(rows) > 1 else 'row'}"
    )
    table = card(paged_grid(view, level, query, 470), title=title, actions=[clear, *downloads(view, level, query)])
    breakdown = view.plot("effects-variance", exhibits.breakdown(view.result, level, view.thresholds, rows))
    return html.Div([table, breakdown], className="wide-narrow")


def _conditions(view: View, level: Level, graph: str, box: dict[str, list[float]]) -> list[str]:
    """A box as conditions on the table, so that it also takes the points that were not drawn."""
    x, y, effect = sorted(box["x"]), sorted(box["y"]), view.result.effect_column
    limits = {"mean_count": x, effect: y}
    if graph == "effects-volcano":
        ceiling = evidence_ceiling(view.result.table(level, view.thresholds.contrast)["p_value"].to_numpy())
        limits = {effect: x, "p_value": [0 if y[1] >= ceiling else math.pow(10, -y[1]), math.pow(10, -y[0])]}
    return [
        f"{name}{sign}{value:.5g}"
        for name, ends in limits.items()
        for sign, value in zip((">=", "<="), ends, strict=True)
    ]


redraws("effects-level", "level", "sort", "descending")


@view_callback(
    Output("effects-selection", "children"),
    *(Output(id, "figure") for id in _GRAPHS),
    *(Input(id, "selectedData") for id in _GRAPHS),
    State("effects-level", "value"),
)
def select_box(view: View, in_volcano: dict[str, Any] | None, in_ma: dict[str, Any] | None, level: Level) -> Any:
    graph = dash.ctx.triggered_id
    chosen = in_volcano if graph == "effects-volcano" else in_ma
    where = _conditions(view, level, graph, chosen["range"]) if chosen and chosen["range"] else []
    remember(where=where)
    figures = [view.figure(_exhibit(view, level, id, where)) for id in _GRAPHS]
    return _selection(view, level, where), *figures


def open_point(view: View, level: Level, click: dict[str, Any] | None) -> None:
    """Go to the gene of a clicked point whose `customdata` is its row."""
    if click and "customdata" in click["points"][0]:
        found = view.result.table(level).iloc[click["points"][0]["customdata"]]
        navigate(view.gene_url(found["gene_id"], feature=found.get("feature_id")))


@view_callback(*(Input(id, "clickData") for id in _GRAPHS), State("effects-level", "value"))
def open_gene(view: View, in_volcano: dict[str, Any] | None, in_ma: dict[str, Any] | None, level: Level) -> None:
    open_point(view, level, in_volcano if dash.ctx.triggered_id == "effects-volcano" else in_ma)

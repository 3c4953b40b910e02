"""Figures of splicing events: how many there are of each type, and the two forms of one."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from app.figures.parts import axis, capital, figure, line, row_axis
from app.figures.theme import DIVERGING, FAINT, INK, MUTED, SIGNIFICANT, escape
from dtu_engine.views.structures import EVENT_NAMES

_FORMS = {"inclusion_introns": ("Included", 1), "exclusion_introns": ("Excluded", 0)}
_HALF_HEIGHT = 0.16


def type_name(code: str) -> str:
    return capital(next((name for known, name in EVENT_NAMES.items() if known == code), code))


def counts_by_type(counts: pd.DataFrame) -> go.Figure:
    """`counts` has `type`, `tested`, `called`, `up` and `down`. Hits without a direction are drawn as one bar."""
    names = [f"{escape(type_name(row.type))} ({row.tested:,} tested)" for row in counts.itertuples()]
    bars = [("down", "Less inclusion", DIVERGING[0], -1), ("up", "More inclusion", DIVERGING[-1], 1)]
    if not counts[["up", "down"]].any(axis=None):
        bars = [("called", "Hits", SIGNIFICANT, 1)]
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "y": list(range(len(names))),
            "x": (sign * counts[column]).tolist(),
            "name": name,
        }
        | {"text": [f"{number:,}" if number else "" for number in counts[column]], "textposition": "outside"}
        | {"cliponaxis": False, "marker": {"color": colour}, "hovertemplate": "%{y}: %{text}"}
        for column, name, colour, sign in bars
    ]
    reach = 1.15 * max(counts[[column for column, *_ in bars]].max(axis=None), 1)
    hits = axis("Hits", range=[-reach * (len(bars) > 1), reach], showticklabels=False, ticks="")
    return figure(
        traces,
        barmode="overlay",
        xaxis=hits,
        yaxis=row_axis(names),
        showlegend=len(bars) > 1,
        height=300,
        meta={"labelled_bars": True},
    )


def event_diagram(event: Mapping[str, Any]) -> go.Figure:
    """Both forms from 5′ to 3′, with equal steps between their splice sites."""
    forms = {column: [_span(text) for text in event[column].split(",") if text] for column in _FORMS}
    sites = sorted({site for introns in forms.values() for span in introns for site in span})
    terminal, minus = event["feature_type"] in ("AF", "AL"), event["strand"] == "-"
    open_left = terminal and (event["feature_type"] == "AF") != minus
    place = {site: float(at) for at, site in enumerate(sites)}
    traces, shapes = [], []
    for column, (_, y) in _FORMS.items():
        edges = [place[site] for span in forms[column] for site in span]
        left = edges[0] - 0.7 if open_left else -0.7
        right = edges[-1] + 0.7 if terminal and not open_left else len(sites) - 0.3
        edges = [left, *edges, right]
        shapes += [_box(low, high, y, FAINT) for low, high in zip(edges[::2], edges[1::2], strict=True)]
        for low, high in zip(edges[1:-1:2], edges[2::2], strict=True):
            traces.append(line([low, (low + high) / 2, high], [y, y + 0.3, y], {"color": INK, "width": 1.5}))
        if own := _own_part(event["feature_type"], edges, len(sites), open_left, included=bool(y)):
            shapes.append(_box(*own, y, SIGNIFICANT if y else MUTED))
    ticks = {"tickvals": [*place.values()], "ticktext": [f"{site:,}" for site in sites], "tickfont": {"size": 11}}
    reach = [-1, len(sites)][:: -1 if minus else 1]
    title = f"{escape(event['chrom'])}, {'minus' if minus else 'plus'} strand, 5′ to 3′, not to scale"
    names = {"tickvals": [1, 0], "ticktext": [name for name, _ in _FORMS.values()], "showline": False, "ticks": ""}
    rows = names | {"range": [-0.5, 1.6], "showgrid": False}
    return figure(traces, shapes=shapes, xaxis=axis(title, range=reach, **ticks), yaxis=rows, height=300)


def _span(text: str) -> tuple[int, int]:
    """The last exon base before an intron, and the first after it."""
    first, last = text.split("-")
    return int(first) - 1, int(last) + 1


def _own_part(kind: str, edges: list[float], sites: int, open_left: bool, included: bool) -> tuple[float, float] | None:
    """The stretch that a form has and the other lacks. `edges` are the starts and ends of its exons."""
    if kind in ("AF", "AL"):
        return (edges[0], edges[1]) if open_left else (edges[-2], edges[-1])
    if len(edges) == 6:
        return edges[2], edges[3]
    if not included:
        return None
    return (0, 1) if kind == "RI" or edges[1] > 0 else (1, sites - 1)


def _box(low: float, high: float, y: float, colour: str) -> dict[str, Any]:
    corners = {"x0": low, "x1": high, "y0": y - _HALF_HEIGHT, "y1": y + _HALF_HEIGHT}
    return corners | {"type": "rect", "fillcolor": colour, "line": {"width": 0}}

"""The look that all figures share: one template, one palette, and users' text kept as text."""

import html
from collections.abc import Iterable

import plotly.graph_objects as go
import plotly.io as pio

FONT = "Arial, Helvetica, 'Liberation Sans', 'DejaVu Sans Condensed', sans-serif"
"""Fonts that journals and drawing programs know, so that an exported figure looks as it did on screen."""

INK = "#1f2933"
MUTED = "#616e7c"
FAINT = "#b8c1cc"
"""For points and bins that are not significant."""
GRID = "#edf0f3"
ACCENT = "#0f766e"
SIGNIFICANT = "#b0206b"
"""No group has this colour, so it can mark what is significant beside them."""

PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933", "#663300", "#555555")
"""Okabe and Ito's colours, which stay apart under the common kinds of colour blindness, and four darker ones."""
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "triangle-down", "star")
SEQUENTIAL = ("#f4f9f9", "#a8dad5", "#3fa69c", "#0f766e", "#073b3a")
DIVERGING = ("#0072b2", "#f7f7f7", "#d55e00")

MOST_LABELS = 60
"""Beyond this many samples, their names are left to the pointer: plotly takes seconds to lay out hundreds of labels."""

_AXIS = {
    "automargin": True,
    "gridcolor": GRID,
    "linecolor": MUTED,
    "showline": True,
    "tickcolor": MUTED,
    "ticklen": 4,
    "ticks": "outside",
    "title": {"standoff": 8, "font": {"size": 13}},
    "zeroline": False,
    "zerolinecolor": FAINT,
    # Samples named 001 or 1 are labels, not numbers.
    "autotypenumbers": "strict",
}

pio.templates["dtu"] = {
    "layout": {
        "font": {"family": FONT, "size": 13, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "colorway": PALETTE,
        "colorscale": {"sequential": SEQUENTIAL, "diverging": DIVERGING},
        "margin": {"l": 56, "r": 24, "t": 32, "b": 48},
        "xaxis": _AXIS | {"showgrid": False, "autotickangles": [0, -90]},
        "yaxis": _AXIS,
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "itemsizing": "constant"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "font": {"family": FONT, "color": INK}, "namelength": -1, "align": "left"},
        "modebar": {"bgcolor": "rgba(255,255,255,0.85)", "color": FAINT, "activecolor": ACCENT},
    }
}
pio.templates.default = "dtu"


def escape(text: object) -> str:
    """Make users' text safe for a label, legend or hover template, where plotly reads HTML and `%{...}`."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def group_colours(groups: Iterable[str]) -> dict[str, str]:
    """A colour per group. Pass all groups in the design's order, reference first, so that every page agrees."""
    return {group: PALETTE[position % len(PALETTE)] for position, group in enumerate(dict.fromkeys(groups))}


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def message_figure(text: str) -> go.Figure:
    """A blank figure that says why there is nothing to draw."""
    note = {"text": escape(text), "showarrow": False, "xref": "paper", "yref": "paper", "font": {"color": MUTED}}
    return go.Figure(layout={"xaxis": {"visible": False}, "yaxis": {"visible": False}, "annotations": [note]})

"""Small pieces that the explorer's figures share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from app.figures.theme import DIVERGING, INK, MUTED, SEQUENTIAL, SIGNIFICANT, escape, group_colours
from dtu_engine.design.model import Contrast, Design

Trace = dict[str, Any]

LOG_AXIS = {"type": "log", "exponentformat": "power", "dtick": 1, "tickfont": {"size": 11}}
GUIDE = {"color": MUTED, "width": 1, "dash": "dot"}
_GRID = 70
_WORD = re.compile(r"[^\W_]+")
_LEGEND_LETTERS = 40
_LEAST_LETTERS = 5
"""A name is not cut down to a mere number."""
MOST_POINTS = 6000
"""Up to here every point is drawn. Figures are vector graphics throughout, so that exports are too."""


def figure(traces: Sequence[Trace], **layout: Any) -> go.Figure:
    """A figure from nested dictionaries. Plotly's checks would take longer than all else, so tests run them instead."""
    return go.Figure({"data": list(traces), "layout": layout}, _validate=False)


def axis(title: str, **options: Any) -> dict[str, Any]:
    return {"title": {"text": title, "font": {"size": 13}}, **options}


def single(values: Any) -> np.ndarray:
    """Numbers as float32, which halves what is sent."""
    return np.asarray(values, dtype=np.float32)


def short(text: str, most: int = 28) -> str:
    """Users' text for a label: cut in the middle, where IDs differ least, and escaped."""
    return escape(text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}")


def short_names(names: Iterable[str], most: int = 28) -> dict[str, str]:
    """An escaped label for each name, and no two alike. Long names first lose the words that all end or start with."""
    names = list(dict.fromkeys(names))
    longest = max(map(len, names), default=0)
    excess = longest - most
    start, end = 0, 0
    if excess > 0 and len(names) > 1:
        words = list(_WORD.finditer(first := names[0]))
        room = min(map(len, names)) - 1
        for word in words[:0:-1]:
            cut = len(first) - word.start() + 1
            if end > excess or cut > room or not all(name.endswith(first[-cut:]) for name in names):
                break
            end = cut
        for word in words[1:]:
            cut = word.start()
            is_bare = longest - end - cut < _LEAST_LETTERS
            if end > excess or cut + end > room or is_bare or not all(name.startswith(first[:cut]) for name in names):
                break
            start = cut
    before, after = ("…" if cut else "" for cut in (start, end))
    kept = [f"{before}{name[start : len(name) - end]}{after}" for name in names]
    labels = [short(name, most) for name in kept]
    return dict(zip(names, labels if len(set(labels)) == len(names) else map(escape, kept), strict=True))


def short_labels(names: Iterable[str], most: int = 28) -> list[str]:
    """`short_names` in the order given."""
    names = list(names)
    labels = short_names(names, most)
    return [labels[name] for name in names]


def remark(text: str) -> str:
    """Small print after a name."""
    return f" <span style='color:{MUTED};font-size:9px'>{text}</span>"


def group_looks(groups: Sequence[str]) -> list[tuple[str, str]]:
    """Each group's legend label and colour."""
    return list(zip(short_labels(groups, _LEGEND_LETTERS), group_colours(groups).values(), strict=True))


def label_axis(labels: Sequence[str], **options: Any) -> dict[str, Any]:
    """An axis of cells 0, 1, 2... under labels that are already escaped. Positions keep equal labels apart."""
    size = 12 if len(labels) <= 16 else 11 if len(labels) <= 40 else 9
    plain = {"ticks": "", "showline": False, "showgrid": False, "tickfont": {"size": size}, "ticklabelstandoff": 4}
    return plain | {"tickvals": list(range(len(labels))), "ticktext": list(labels)} | options


def row_axis(labels: Sequence[str], **options: Any) -> dict[str, Any]:
    """A `label_axis` from the top down."""
    return label_axis(labels, range=[len(labels) - 0.5, -0.5]) | options


def colour_scale(colours: Sequence[str] = SEQUENTIAL) -> list[list[Any]]:
    return [[at / (len(colours) - 1), colour] for at, colour in enumerate(colours)]


def capital(text: str) -> str:
    """Names such as rMATS and mRNA keep their spelling."""
    return text if text[1:2].isupper() else text[:1].upper() + text[1:]


def line(x: Any, y: Any, style: dict[str, Any], **options: Any) -> Trace:
    """A line that has no hover label and, unless named, no legend entry."""
    plain = {"type": "scatter", "mode": "lines", "hoverinfo": "skip", "showlegend": "name" in options}
    return plain | {"x": x, "y": y, "line": style} | options


def broken(*columns: Any) -> np.ndarray:
    """Coordinates for many separate lines in one trace: line i runs through the i-th value of each column."""
    return single(np.column_stack([*np.broadcast_arrays(*columns, np.nan)]).ravel())


def rule(orientation: str, at: float) -> dict[str, Any]:
    """A dotted line across the plot, at a value of `x` or `y`."""
    other = "y" if orientation == "x" else "x"
    ends = {f"{orientation}0": at, f"{orientation}1": at, f"{other}0": 0, f"{other}1": 1, f"{other}ref": "paper"}
    return {"type": "line", "line": GUIDE, "layer": "below", **ends}


def directions(design: Design, contrast: Contrast) -> list[tuple[str, str]]:
    """The legend label and colour of a fall and of a rise. Each takes the colour of the group that has more."""
    if contrast.reference is not None and contrast.tested is not None:
        groups = design.focused(contrast).groups
        looks = [group_looks(groups)[groups.index(group)] for group in (contrast.reference, contrast.tested)]
        return [(f"Higher in {label}", colour) for label, colour in looks]
    if contrast.df > 1:
        return [("Significant", SIGNIFICANT)] * 2
    return [("Negative effect", DIVERGING[0]), ("Positive effect", DIVERGING[-1])]


def thinned(x: np.ndarray, y: np.ndarray, rank: np.ndarray | None = None) -> np.ndarray:
    """The positions of the points to draw: all finite ones, unless there are too many.

    Then they are an even sample, which shows the density; one point from each occupied cell of a grid, which keeps
    every outlier; and those of lowest `rank`, which also win their cells.
    """
    finite = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(finite) <= MOST_POINTS:
        return finite
    sample = finite[:: -(-len(finite) // (MOST_POINTS // 2))]
    if rank is not None:
        finite = finite[np.argsort(rank[finite])]
    across, up = (values[finite] - values[finite].min() for values in (x, y))
    cells = (across / (across.max() or 1) * _GRID).astype(int) * (_GRID + 1) + (up / (up.max() or 1) * _GRID).astype(
        int
    )
    winner = np.full((_GRID + 1) ** 2, -1)
    winner[cells[::-1]] = finite[::-1]
    best = finite[: MOST_POINTS // 6 if rank is not None else 0]
    return np.unique(np.concatenate([sample, winner[winner >= 0], best]))


def spaced_labels(
    x: np.ndarray, y: np.ndarray, labels: Mapping[int, str], ranges: Sequence[Sequence[float]], most: int = 8
) -> list[dict[str, Any]]:
    """Annotations beside some of the drawn points, given by position and in order of priority.

    A label is left out where it would cover a point, another label or the edge, in the smallest plot that a page
    shows. `ranges` are those of the two axes.
    """
    (left, right), (bottom, top), (width, height) = *ranges, (440, 330)
    across, up = (x - left) / (right - left) * width, (y - bottom) / (top - bottom) * height
    boxes: list[tuple[float, float, float]] = []
    notes: list[dict[str, Any]] = []
    for at, text in zip(labels, short_labels(labels.values(), 24), strict=True):
        size = 6.8 * len(text) + 8
        level_with = across[np.abs(up - up[at]) < 8]
        for side in (1, -1) if across[at] > width / 2 else (-1, 1):
            start = across[at] + 2 if side > 0 else across[at] - 2 - size
            end = start + size
            clear = all(abs(up[at] - level) > 13 or start > last or end < first for first, last, level in boxes)
            if clear and start >= 0 and end <= width and not ((level_with > start) & (level_with < end)).any():
                boxes.append((start, end, up[at]))
                place = {"x": float(x[at]), "y": float(y[at]), "xanchor": "left" if side > 0 else "right"}
                words = {"text": text, "font": {"size": 11, "color": INK}}
                notes.append(place | words | {"xshift": 4 * side, "showarrow": False})
                break
    return notes[:most]


def padded(values: np.ndarray, share: float = 0.05) -> list[float]:
    """An axis range that holds all the values with room to spare."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (0, 1)
    room = share * (high - low) or 0.5
    return [low - room, high + room]

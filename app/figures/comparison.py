"""The figures of a comparison and of gene-set enrichment, after Mehmood et al. (2020)."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from app.figures.parts import (
    axis,
    broken,
    colour_scale,
    figure,
    label_axis,
    line,
    row_axis,
    rule,
    short_labels,
)
from app.figures.theme import ACCENT, FAINT, INK, PALETTE, SEQUENTIAL, SIGNIFICANT, escape, message_figure
from dtu_engine.comparison.options import Agreement
from dtu_engine.thresholds import CALL_LEVEL

EVENT_NAMES = {
    "SE": "Skipped exon",
    "RI": "Retained intron",
    "A5": "5\u2032 site",
    "A3": "3\u2032 site",
    "MXE": "Exclusive exons",
    "AF": "First exon",
    "AL": "Last exon",
}
MOST_INTERSECTIONS = 20
_MOST_SETS = 15
_MANY_RESULTS = 8
"""From here on, the cells of a narrow matrix may have no room for their numbers."""
_ABSENT = "#dde2e8"


def brief_names(names: Sequence[str]) -> list[str]:
    """Without the start that the analyses of one dataset share, as long as the names stay distinct."""
    starts = [name.partition(", ")[0] for name in names]
    commonest = max(starts, key=starts.count)
    family = [name for name in names if name.startswith(f"{commonest}, ")]
    shared, comma, _ = os.path.commonprefix(family).rpartition(", ")  # noqa: RUF071 (text, not paths)
    brief = [name.removeprefix(shared + comma) for name in names] if len(family) > 1 else list(names)
    return brief if len(set(brief)) == len(names) else list(names)


def upset(found: Agreement) -> go.Figure:
    """An UpSet plot: the sizes of the largest exclusive intersections of the calls, over a matrix of dots."""
    shown, names = found.intersections[:MOST_INTERSECTIONS], [row.result for row in found.results]
    if not shown:
        return message_figure("No result calls a gene.")
    brief, places = brief_names(names), np.arange(len(shown))
    inside = np.array([[name in each.results for name in names] for each in shown])
    bars = {
        "type": "bar",
        "x": places.tolist(),
        "y": [each.genes for each in shown],
        "marker": {"color": [ACCENT if row.all() else INK for row in inside]},
        "texttemplate": "%{y:,}",
        "textposition": "outside",
        "textfont": {"size": 10},
        "constraintext": "none",
        "cliponaxis": False,
        "customdata": ["<br>".join(escape(brief[at]) for at in np.flatnonzero(row)) for row in inside],
        "hovertemplate": "Genes: %{y:,}, called by just<br>%{customdata}<extra></extra>",
    }

    def dots(mask: np.ndarray, colour: str) -> dict[str, Any]:
        x, y = np.nonzero(mask)
        return line(x.tolist(), y.tolist(), {}, mode="markers", marker={"color": colour, "size": 10}, yaxis="y2")

    first, last = inside.argmax(axis=1), len(names) - 1 - inside[:, ::-1].argmax(axis=1)
    links = line(broken(places, places), broken(first, last), {"color": INK, "width": 2}, yaxis="y2")
    labels = [f"{name} ({row.called or 0:,})" for name, row in zip(short_labels(brief, 56), found.results, strict=True)]
    split = (matrix := 24 * len(names)) / (matrix + 220)
    return figure(
        [bars, dots(~inside, _ABSENT), links, dots(inside, INK)],
        xaxis={"visible": False, "range": [-0.6, max(len(shown), 8) - 0.4]},
        yaxis=axis("Genes", domain=[split + 0.03, 1]),
        yaxis2=row_axis(labels, domain=[0, split], automargin=True, zeroline=False),
        showlegend=False,
        height=matrix + 270,
        margin={"b": 16},
    )


def agreement_matrix(
    names: Sequence[str], values: Sequence[Sequence[float | None]], what: str, digits: str = ".0%", **cells: Any
) -> go.Figure:
    """A heat map of a measure between 0 and 1 for each pair of results. `cells` may give them other words."""
    labels = short_labels(names, 56)
    usual = {
        "type": "heatmap",
        "z": values,
        "zmin": 0,
        "zmax": 1,
        "xgap": 2,
        "ygap": 2,
        "colorscale": colour_scale(),
        "showscale": len(names) >= _MANY_RESULTS,
        "colorbar": {"title": {"text": what, "side": "right"}, "thickness": 12},
        "hoverongaps": False,
        "texttemplate": f"%{{z:{digits}}}",
        "textfont": {"size": 12 if len(names) < _MANY_RESULTS else 9},
        "customdata": [[f"{escape(first)} and {escape(second)}" for second in names] for first in names],
        "hovertemplate": f"%{{customdata}}<br>{what}: %{{z:{digits}}}<extra></extra>",
    }
    return figure(
        [usual | cells], xaxis=label_axis(labels), yaxis=row_axis(labels), height=max(300, 120 + 34 * len(names))
    )


def event_mix(found: Agreement) -> go.Figure:
    """For each result that tests events, its top genes by the type of their best event."""
    brief = brief_names([row.result for row in found.results])
    mixes = {name: row.event_types for name, row in zip(brief, found.results, strict=True) if row.event_types}
    present = {kind for mix in mixes.values() for kind in mix}
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": escape(EVENT_NAMES.get(kind, kind)),
            "y": list(range(len(mixes))),
            "x": [mix.get(kind, 0) / sum(mix.values()) for mix in mixes.values()],
            "customdata": [mix.get(kind, 0) for mix in mixes.values()],
            "marker": {"color": PALETTE[position % len(PALETTE)]},
            "hovertemplate": "%{x:.0%}; genes: %{customdata:,}",
        }
        for position, kind in enumerate([*EVENT_NAMES, *sorted(present - EVENT_NAMES.keys())])
        if kind in present
    ]
    return figure(
        traces,
        barmode="stack",
        xaxis=axis("Share of the top genes", tickformat=".0%", range=[0, 1]),
        yaxis=row_axis(short_labels(mixes, 56)),
        showlegend=True,
        legend={"traceorder": "normal"},
        height=130 + 36 * len(mixes),
    )


def _set_labels(sets: pd.DataFrame) -> list[str]:
    """A set that is known by a number, as GO's are, goes by its description."""
    names = zip(sets["set_id"], sets["description"], strict=True)
    return short_labels((words if words and re.search(r"\d{4}$", name) else name for name, words in names), 72)


def _evidence(p: Any) -> Any:
    return -np.log10(np.maximum(p, 1e-300))


def best_sets(sets: pd.DataFrame) -> go.Figure:
    """The first sets of one result: how many times more hits they have than expected."""
    sets = sets[sets["hits"] > 0].head(_MOST_SETS)
    if sets.empty:
        return message_figure("No tested set holds one of these genes.")
    enriched = (sets["q_value"] <= CALL_LEVEL).to_numpy()
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": sets["fold"][mask].tolist(),
            "y": np.flatnonzero(mask).tolist(),
            "marker": {"color": colour, "size": (8 + 14 * np.sqrt(sets["hits"] / sets["hits"].max()))[mask].tolist()},
            "customdata": sets[["hits", "size", "expected", "q_value"]][mask].to_numpy().tolist(),
            "hovertemplate": "%{customdata[0]:,} of %{customdata[1]:,} genes; %{customdata[2]:.1f} expected<br>"
            "q = %{customdata[3]:.2g}<extra></extra>",
            "cliponaxis": False,
        }
        for name, colour, mask in ((f"q ≤ {CALL_LEVEL}", SIGNIFICANT, enriched), ("Not significant", FAINT, ~enriched))
        if mask.any()
    ]
    return figure(
        traces,
        xaxis=axis("Genes found over genes expected", rangemode="tozero"),
        yaxis=row_axis(_set_labels(sets), showgrid=True),
        shapes=[rule("x", 1)],
        showlegend=True,
        height=120 + 25 * len(sets),
    )


def _clustered(values: np.ndarray) -> np.ndarray:
    """An order of the rows that puts similar ones together."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    return leaves_list(linkage(np.nan_to_num(values), "average")) if len(values) > 2 else np.arange(len(values))


def sets_by_result(leading: pd.DataFrame, names: Sequence[str]) -> go.Figure:
    """A clustered heat map of p-values, from `leading_sets`. Grey marks a set that a result could not test."""
    if leading.empty:
        return message_figure("No tested set holds one of these genes.")
    p, q = (
        leading.pivot(index="row", columns="result", values=name).reindex(columns=names)
        for name in ("p_value", "q_value")
    )
    evidence = _evidence(p.to_numpy())
    rows, columns = _clustered(evidence), _clustered(evidence.T)
    labels = _set_labels(leading.drop_duplicates("row").set_index("row").loc[p.index[rows]])
    brief = np.array(brief_names(names), object)[columns]
    evidence, p, q = (values[np.ix_(rows, columns)] for values in (evidence, p.to_numpy(), q.to_numpy()))
    cells = {
        "type": "heatmap",
        "z": [[None if np.isnan(value) else value for value in row] for row in evidence.tolist()],
        "zmin": 0,
        "zmax": float(np.clip(np.nanmax(evidence), 4, 10)),
        "xgap": 2,
        "ygap": 2,
        "colorscale": colour_scale(("#fff", *SEQUENTIAL[1:])),
        "colorbar": {"title": {"text": "\u2212log₁₀ p"}, "thickness": 12, "lenmode": "pixels", "len": 160},
        "text": np.where(q <= CALL_LEVEL, "●", "").tolist(),
        "texttemplate": "%{text}",
        "customdata": [
            [f"{label}<br>{escape(name)}<br>p = {p[i, j]:.2g}, q = {q[i, j]:.2g}" for j, name in enumerate(brief)]
            for i, label in enumerate(labels)
        ],
        "hovertemplate": "%{customdata}<extra></extra>",
        "hoverongaps": False,
    }
    across = label_axis(short_labels(brief, 56), side="top", range=[-0.5, len(brief) - 0.5])
    return figure(
        [cells], xaxis=across, yaxis=row_axis(labels), plot_bgcolor=_ABSENT, height=max(280, 130 + 22 * len(rows))
    )

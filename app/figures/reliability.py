"""The figures of a reliability check, after Figures 2 and 3 of Mehmood et al. (2020)."""

from typing import Any, Literal

import plotly.graph_objects as go

from app.figures.parts import axis, figure, rule
from app.figures.theme import PALETTE, SYMBOLS, message_figure
from dtu_engine.catalog.methods import METHODS
from dtu_engine.reliability.options import Findings

Measure = Literal["calls", "precision", "recall", "mock_fdr", "matched_fdr"]

_SHARE = {"tickformat": ".0%", "range": [-0.03, 1.03]}
_AXES: dict[Measure, dict[str, Any]] = {
    "calls": axis("Genes called", rangemode="tozero"),
    "precision": axis("Calls that all samples confirm", **_SHARE),
    "recall": axis("Hits that are found again", **_SHARE),
    "mock_fdr": axis("Mock calls over real calls", tickformat=".1~%", rangemode="tozero"),
    "matched_fdr": axis("Estimated share of false calls", tickformat=".1~%", rangemode="tozero"),
}


def _look(position: int, name: str) -> dict[str, Any]:
    colour = PALETTE[position % len(PALETTE)]
    marker = {"color": colour, "symbol": SYMBOLS[position % len(SYMBOLS)], "size": 8}
    return {"type": "scatter", "mode": "lines+markers", "name": name, "marker": marker, "line": {"color": colour}}


def by_replicates(found: Findings, measure: Measure) -> go.Figure:
    """A line per method over the subset sizes, with standard errors."""
    traces, digits = [], ",.0f" if measure == "calls" else ".1%"
    for position, method in enumerate(found.methods):
        rows = [row for row in found.subsets if row.method == method and getattr(row, measure) is not None]
        errors = [getattr(row, f"{measure}_se") or 0 for row in rows]
        values = {"x": [row.replicates for row in rows], "y": [getattr(row, measure) for row in rows]}
        hover = {"hovertemplate": f"%{{x}} replicates: %{{y:{digits}}}", "cliponaxis": False}
        below = [min(error, value) for error, value in zip(errors, values["y"], strict=True)]  # Nothing is under 0.
        bars = {"error_y": {"array": errors, "arrayminus": below, "symmetric": False, "thickness": 1, "width": 3}}
        traces.append(_look(position, METHODS[method].label) | values | bars | hover)
    if not any(trace["x"] for trace in traces):
        return message_figure("Too few genes are called to measure this.")
    sizes = sorted({row.replicates for row in found.subsets})
    estimates_fdr = measure.endswith("fdr")
    return figure(
        traces,
        xaxis=axis("Replicates per group", tickvals=sizes),
        yaxis=_AXES[measure],
        shapes=[rule("y", found.threshold)] if estimates_fdr else [],
        showlegend=len(traces) > 1,
        height=300,
    )


def reads_or_replicates(found: Findings) -> go.Figure:
    """Recall against the share of all reads that is kept, by thinning every sample or by leaving samples out."""
    own = [row for row in found.subsets if row.method == found.methods[0]]
    curves = {
        "Fewer reads in each sample": [(row.fraction, row.recall) for row in found.depths],
        "Fewer replicates": [(row.replicates / found.replicates, row.recall) for row in own],
    }
    if not found.calls[0]:
        return message_figure("No gene is called on all the data.")
    hover = "%{x:.0%} of the reads: %{y:.1%}"
    traces = [
        _look(position + 6, name) | {"x": [x for x, _ in points], "y": [y for _, y in points], "hovertemplate": hover}
        for position, (name, points) in enumerate(curves.items())
    ]
    return figure(traces, xaxis=axis("Share of all reads that is kept", **_SHARE), yaxis=_AXES["recall"], height=300)

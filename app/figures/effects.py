"""Plots with a point per gene or feature: volcano, MA, and expression against usage.

A point's `customdata` is its row in the table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from app.figures.parts import (
    LOG_AXIS,
    Trace,
    axis,
    directions,
    figure,
    padded,
    rule,
    short,
    short_labels,
    single,
    spaced_labels,
    thinned,
)
from app.figures.theme import ACCENT, FAINT, INK, MUTED, SIGNIFICANT, escape, message_figure
from dtu_engine.design.model import Contrast, Design
from dtu_engine.views.outcomes import evidence

PointClass = tuple[str, str, np.ndarray]
"""A legend label, a colour and the mask of the rows."""


@dataclass(frozen=True, eq=False)
class Effects:
    """A gene or feature table, and how to read it."""

    table: pd.DataFrame
    hits: np.ndarray
    column: str
    """`delta_usage` or `log2_fold_change`."""
    design: Design
    contrast: Contrast
    names: Callable[[pd.DataFrame], list[str]]
    """Gives the labels of some rows."""
    least: float = 0
    """The threshold on the effect."""
    selected: np.ndarray | None = None
    """The mask of the rows that stand out."""

    @property
    def values(self) -> np.ndarray:
        return self.table[self.column].to_numpy()


def effect_title(column: str, contrast: Contrast) -> str:
    """Names the unit and the direction."""
    is_usage = column == "delta_usage"
    what = "Change in usage (% points)" if is_usage else "log<sub>2</sub> fold change"
    if contrast.reference is not None and contrast.tested is not None:
        tested, reference = short_labels([contrast.tested, contrast.reference], 24)
        return f"{what}, {tested} {'−' if is_usage else '/'} {reference}"
    return f"Largest {what[0].lower()}{what[1:]}" if contrast.df > 1 else f"{what} with {short(contrast.name, 20)}"


def _effect_axis(column: str, contrast: Contrast, values: np.ndarray) -> dict[str, Any]:
    reach = 1.08 * float(np.abs(values).max(initial=0)) or 0.1
    ticks = {"tickformat": ".3~%"} if column == "delta_usage" else {}
    return axis(effect_title(column, contrast), range=[-reach, reach], zeroline=True, **ticks)


def _by_direction(effects: Effects) -> list[PointClass]:
    fall, rise = directions(effects.design, effects.contrast)
    rest = ("No hit", FAINT, ~effects.hits)
    if fall == rise:
        return [rest, (*fall, effects.hits)]
    rising = effects.values > 0
    return [rest, (*fall, effects.hits & ~rising), (*rise, effects.hits & rising)]


def _points(
    effects: Effects, x: np.ndarray, y: np.ndarray, shown: np.ndarray, classes: list[PointClass]
) -> list[Trace]:
    """The legend counts every row that has a place in the plot, drawn or not."""
    placed, traces = np.isfinite(x) & np.isfinite(y), []
    columns = effects.table.columns.intersection(["gene_id", "gene_name", "feature_id", "q_value"])
    for name, colour, mask in classes:
        if not len(rows := shown[mask[shown]]):
            continue
        own = effects.table[columns].take(rows)
        names = zip(effects.names(own), own["q_value"].tolist(), strict=True)
        size = 9 if len(shown) < 100 else 6 if colour != FAINT else 4.5
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": f"{name} ({np.count_nonzero(mask & placed):,})",
                "x": single(x[rows]),
                "y": single(y[rows]),
                "customdata": rows.tolist(),
                "hovertext": [
                    f"{escape(label[:80])}<br>q = {q:.2g}" if q <= 1 else escape(label[:80]) for label, q in names
                ],
                "hoverinfo": "text",
                "marker": {"color": colour, "size": size, "opacity": 0.8},
                "selected": {"marker": {"color": MUTED if colour == FAINT else colour}},
                "unselected": {"marker": {"opacity": 0.25}},
            }
        )
        if effects.selected is not None:
            traces[-1]["selectedpoints"] = np.flatnonzero(effects.selected[rows]).tolist()
    return traces


def _labels(
    effects: Effects, x: np.ndarray, y: np.ndarray, shown: np.ndarray, ranges: list[list[float]]
) -> list[dict[str, Any]]:
    """Names for the best hits, one for each gene."""
    hits = np.flatnonzero(effects.hits[shown])
    best = hits[np.argsort(effects.table["p_value"].to_numpy()[shown[hits]], kind="stable")[:80]]
    rows = effects.table.take(shown[best])
    first = ~rows["gene_id"].duplicated().to_numpy()
    return spaced_labels(
        x[shown],
        y[shown],
        dict(zip(best[first], rows["gene_name"].replace("", None).fillna(rows["gene_id"])[first], strict=True)),
        ranges,
    )


def evidence_ceiling(p_values: np.ndarray) -> float:
    """Where the volcano's axis ends, so that a few extreme p-values do not flatten all the others."""
    tenth = np.partition(np.nan_to_num(p_values, nan=1), min(9, len(p_values) - 1))[:10].max()
    return float(min(max(50, 1.5 * evidence(tenth)), evidence(np.zeros(1))[0]))


_LAYOUT = {"dragmode": "select", "showlegend": True, "height": 430, "legend": {"font": {"size": 12}}}


def volcano_figure(effects: Effects) -> go.Figure:
    p_values = effects.table["p_value"].to_numpy()
    ceiling = evidence_ceiling(p_values)
    x, y = effects.values, np.minimum(evidence(p_values), ceiling)
    if not len(shown := thinned(x, y, p_values)):
        return message_figure("There are no p-values to plot.")
    xaxis, top = _effect_axis(effects.column, effects.contrast, x[shown]), 1.07 * float(y[shown].max()) or 1
    guides = [rule("x", side * effects.least) for side in (-1, 1) if effects.least]
    traces, title = _points(effects, x, y, shown, _by_direction(effects)), "−log<sub>10</sub> p-value"
    for trace in traces:
        if (beyond := trace["y"] >= np.float32(ceiling)).any():
            trace["marker"]["symbol"] = np.where(beyond, "triangle-up", "circle").tolist()
            title = "−log<sub>10</sub> p-value (▲ off the scale)"
    return figure(
        traces,
        xaxis=xaxis,
        yaxis=axis(title, range=[-0.02 * top, top]),
        annotations=_labels(effects, x, y, shown, [xaxis["range"], [0, top]]),
        shapes=guides + ([rule("y", float(y[effects.hits].min()))] if effects.hits.any() else []),
        **_LAYOUT,
    )


def ma_figure(effects: Effects) -> go.Figure:
    """Only tested rows are shown, if any were."""
    p_values, x = effects.table["p_value"].to_numpy(), effects.table["mean_count"].to_numpy()
    y = effects.values if np.isnan(p_values).all() else np.where(np.isnan(p_values), np.nan, effects.values)
    logs = np.log10(np.where(x > 0, x, np.nan))
    if not len(shown := thinned(logs, y, p_values)):
        return message_figure("There are no changes to plot.")
    across, yaxis = padded(logs[shown]), _effect_axis(effects.column, effects.contrast, y[shown])
    classes = _by_direction(effects) if (p_values <= 1).any() else [("Not tested", MUTED, ~effects.hits)]
    return figure(
        _points(effects, np.where(x > 0, x, np.nan), y, shown, classes),
        xaxis=axis("Mean normalised count", range=across, **LOG_AXIS),
        yaxis=yaxis,
        annotations=_labels(effects, logs, y, shown, [across, yaxis["range"]]),
        shapes=[rule("y", side * effects.least) for side in (-1, 1) if effects.least],
        **_LAYOUT,
    )


def level_usage_figure(genes: Effects, level_hits: np.ndarray | None) -> go.Figure:
    """Each gene's change in total expression against the size of its largest change in usage."""
    p_values, x, y = genes.table["p_value"].to_numpy(), genes.table["log2_fold_change"].to_numpy(), np.abs(genes.values)
    if tested := (p_values <= 1).any():
        y = np.where(np.isnan(p_values), np.nan, y)
    level = np.zeros(len(x), bool) if level_hits is None else level_hits
    if not len(shown := thinned(x, y, np.where(level, p_values, p_values + 1) - 2 * genes.hits)):
        return message_figure("There are no changes to plot.")
    classes = [
        ("Neither" if level_hits is not None else "No hit" if tested else "Not tested", FAINT, ~genes.hits & ~level),
        ("Expression only", "#56b4e9", ~genes.hits & level),
        ("Usage only" if level_hits is not None else "Usage", SIGNIFICANT, genes.hits & ~level),
        ("Both", INK, genes.hits & level),
    ]
    xaxis, top = _effect_axis("log2_fold_change", genes.contrast, x[shown]), 1.07 * float(y[shown].max()) or 0.1
    xaxis["title"]["text"] = f"Gene expression: {xaxis['title']['text']}"
    traces = _points(genes, x, y, shown, classes)
    for trace in traces:
        trace["marker"] |= {"symbol": "diamond"} if trace["marker"]["color"] == INK else {}
    return figure(
        traces,
        xaxis=xaxis,
        yaxis=axis("Size of the change in usage (% points)", range=[-0.02 * top, top], tickformat=".3~%"),
        annotations=_labels(genes, x, y, shown, [xaxis["range"], [0, top]]),
        **_LAYOUT | {"dragmode": "zoom"},
    )


def breakdown_figure(variance: pd.DataFrame, labels: list[str], of_usage: bool, bootstrapped: bool) -> go.Figure:
    """Stacked bars of the `observed` variance between replicates: its `technical` part, and the rest."""
    observed, technical = variance["observed"].to_numpy(), variance["technical"].to_numpy()
    if not np.isfinite(observed).any():
        return message_figure(
            "Without replicates there is no variance to break down." if len(labels) else "Nothing is selected."
        )
    parts = {
        "Bootstraps" if bootstrapped else "Counting noise": (technical, FAINT),
        "Biological": (np.maximum(observed - technical, 0), ACCENT),
    }
    rows, words = list(range(len(labels))), short_labels(labels, 24)
    bar = {"type": "bar", "orientation": "h", "y": rows, "hovertext": words, "hovertemplate": "%{hovertext}: %{x:.3~g}"}
    return figure(
        [
            bar | {"name": name, "x": single(values), "marker": {"color": colour}}
            for name, (values, colour) in parts.items()
        ],
        barmode="stack",
        xaxis=axis(f"Variance of {'usage' if of_usage else 'log count'}", showgrid=True, exponentformat="e"),
        yaxis={
            "tickvals": rows,
            "ticktext": words,
            "range": [max(len(rows), 8) - 0.5, -0.5],
            "showgrid": False,
            "tickfont": {"size": 11},
        },
        legend={"traceorder": "normal", "x": 1, "xanchor": "right", "font": {"size": 12}},
        height=430,
    )

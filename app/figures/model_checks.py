"""Figures that show whether the test behaved: p-values, variances, the design, and what was left out."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from app.figures.parts import (
    GUIDE,
    LOG_AXIS,
    Trace,
    axis,
    capital,
    figure,
    label_axis,
    line,
    rule,
    short_labels,
    single,
    thinned,
)
from app.figures.theme import ACCENT, FAINT, INK, MOST_LABELS, MUTED, SEQUENTIAL, SIGNIFICANT, escape, message_figure
from dtu_engine.views.outcomes import FATES, running_median

_NO_P_VALUES = "There are no p-values."
_FATE_COLOURS = dict(zip(FATES, (SIGNIFICANT, "#52606d", FAINT, "#e1e6eb"), strict=True))


def fate_figure(fates: pd.DataFrame, names: dict[str, str]) -> go.Figure:
    """One bar of 100% for each of genes, features and counts; `names` are their labels."""
    numbers = fates.pivot_table("number", "what", "fate", "sum", fill_value=0, sort=False)
    totals, rows, traces = numbers.sum(axis=1), list(range(len(numbers))), []
    for fate in (fate for fate in FATES if fate in numbers):
        shares = numbers[fate] / totals
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": capital(fate),
                "x": single(shares),
                "y": rows,
                "text": [f"{share:.0%}" if share >= 0.07 else "" for share in shares],
                "textposition": "inside",
                "insidetextanchor": "middle",
                "textangle": 0,
                "hovertext": [f"{capital(fate)}: {number:,}" for number in numbers[fate]],
                "hoverinfo": "text",
                "marker": {"color": _FATE_COLOURS[fate]},
            }
        )
    words = [f"<b>{names[what]}</b><br>{total:,}" for what, total in totals.items()]
    return figure(
        traces,
        barmode="stack",
        xaxis={"tickformat": ".0%", "range": [0, 1], "fixedrange": True},
        yaxis={
            "tickvals": rows,
            "ticktext": words,
            "autorange": "reversed",
            "showgrid": False,
            "fixedrange": True,
            "ticks": "",
            "showline": False,
            "ticklabelstandoff": 6,
        },
        legend={"traceorder": "normal", "font": {"size": 12}},
        showlegend=True,
        margin={"b": 28, "r": 24},
        height=70 + 50 * len(rows),
    )


def p_value_figure(histogram: pd.DataFrame, things: str) -> go.Figure:
    """The dotted line is the height that p-values over 0.5 have on average."""
    if not histogram["count"].any():
        return message_figure(_NO_P_VALUES)
    bars = {"type": "bar", "x": single((histogram["low"] + histogram["high"]) / 2), "y": histogram["count"].tolist()}
    return figure(
        [bars | {"marker": {"color": ACCENT}, "hovertemplate": "p near %{x:.3f}: %{y:,}<extra></extra>"}],
        xaxis=axis("p-value", range=[0, 1]),
        yaxis=axis(f"Number of {things}", tickformat=",d", **({"dtick": 1} if histogram["count"].max() < 6 else {})),
        shapes=[
            rule("y", float(histogram["count"][histogram["low"] >= 0.5].mean()))
            | {"layer": "above", "line": GUIDE | {"color": INK}}
        ],
        bargap=0.06,
        height=360,
    )


def qq_figure(points: pd.DataFrame) -> go.Figure:
    if points.empty:
        return message_figure(_NO_P_VALUES)
    x, ends = single(points["expected"]), [0, float(points["expected"].max())]
    outline = np.append(x, x[::-1]), single(np.append(points["high"], points["low"][::-1]))
    # The bulk of the points is what this plot is for, so the extreme ones are gathered at the top.
    observed, ceiling = (
        points["observed"].to_numpy(),
        max(4 * ends[1], 2 * float(points["observed"].iloc[-len(points) // 5])),
    )
    symbols = np.where(observed > ceiling, "triangle-up", "circle").tolist()
    marks = {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "y": single(np.minimum(observed, ceiling)),
        "name": "Observed",
    }
    return figure(
        [
            line(*outline, {"width": 0}, fill="toself", fillcolor="#dde2e8", name="95% range if nothing changes"),
            line(ends, ends, GUIDE),
            marks
            | {"marker": {"color": ACCENT, "size": 5, "symbol": symbols}, "hoverinfo": "skip", "showlegend": False},
        ],
        xaxis=axis("Expected −log<sub>10</sub> p-value", rangemode="tozero"),
        yaxis=axis(
            "Observed −log<sub>10</sub> p-value" + (" (▲ off the scale)" if observed[0] > ceiling else ""),
            rangemode="tozero",
        ),
        height=360,
    )


def _logs(values: pd.Series) -> np.ndarray:
    """log10, without the values that are 0 up to rounding."""
    numbers = values.to_numpy(float)
    return np.log10(np.where(numbers > 1e-12, numbers, np.nan))


def _cloud(table: pd.DataFrame, x: str, y: str, name: str, log_x: bool = True) -> Trace:
    shown = table.take(thinned(_logs(table[x]) if log_x else table[x].to_numpy(), _logs(table[y])))
    marks = {"type": "scatter", "mode": "markers", "name": name, "x": single(shown[x]), "y": single(shown[y])}
    hover = {"hovertext": [escape(id[:80]) for id in shown["name"].tolist()], "hoverinfo": "text"}
    return (
        marks
        | hover
        | {
            "marker": {"opacity": 0.7}
            | ({"color": FAINT, "size": 3.5} if len(shown) > 200 else {"color": MUTED, "size": 7})
        }
    )


def _trend(table: pd.DataFrame, x: str, y: str, name: str, style: dict[str, Any]) -> Trace:
    across, up = running_median(table[x].to_numpy(), table[y].to_numpy())
    return line(single(across), single(up), {"width": 2.2} | style, name=name)


def _tested(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["p_value"].notna()]


def variance_figure(table: pd.DataFrame, against: str, of_usage: bool) -> go.Figure:
    """The tested features' variance between replicates against their `mean_count` or `mean_usage`."""
    if (table := _tested(table)).empty:
        return message_figure("Nothing was tested, so there is no variance to show.")
    by_count = against == "mean_count"
    return figure(
        [
            _cloud(table, against, "observed", "Observed", by_count),
            _trend(table, against, "observed", "Median", {"color": ACCENT}),
            _trend(table, against, "technical", "Technical part", {"color": INK, "dash": "dash"}),
        ],
        xaxis=axis("Mean normalised count", **LOG_AXIS) if by_count else axis("Mean usage", tickformat=".0%"),
        yaxis=axis(f"Variance of {'usage' if of_usage else 'log count'}", **LOG_AXIS),
        height=360,
    )


def dispersion_figure(table: pd.DataFrame) -> go.Figure:
    """Negative-binomial dispersions: each feature's own estimate, the trend, and the values that were used."""
    table = _tested(table)
    raw = "dispersion_raw" if "dispersion_raw" in table else "dispersion"
    traces = [_cloud(table, "mean_count", raw, "Own estimate" if raw != "dispersion" else "As used")]
    if raw != "dispersion":
        traces.append(_cloud(table, "mean_count", "dispersion", "As used"))
        traces[-1]["marker"] |= {"color": ACCENT, "size": 2.5, "opacity": 0.4}
    if "dispersion_trend" in table:
        traces.append(_trend(table, "mean_count", "dispersion_trend", "Trend", {"color": INK}))
    xaxis = axis("Mean normalised count", **LOG_AXIS)
    return figure(traces, xaxis=xaxis, yaxis=axis("Dispersion", **LOG_AXIS), height=360, showlegend=True)


def technical_figure(table: pd.DataFrame) -> go.Figure:
    """sleuth's split of each transcript's variance: from the bootstraps, against the biological one that was used."""
    if (table := _tested(table)).empty:
        return message_figure("Nothing was tested, so there is no variance to show.")
    cloud = _cloud(table, "technical_variance", "shrunk_variance", "Transcripts")
    cloud["marker"]["color"] = MUTED
    both = np.append(cloud["x"], cloud["y"])
    ends = [float(both.min(initial=1)), float(both.max(initial=0))]
    return figure(
        [cloud, line(ends, ends, GUIDE, name="Equal parts")],
        xaxis=axis("Technical variance of log count (bootstraps)", **LOG_AXIS),
        yaxis=axis("Biological variance, after shrinkage", **LOG_AXIS),
        height=360,
    )


def design_figure(matrix: pd.DataFrame) -> go.Figure:
    """Samples by coefficients. Each column is shaded on its own scale, so that a slope does not drown the rest."""
    values = matrix.to_numpy()
    low = np.minimum(values.min(axis=0), 0)
    shades = (values - low) / np.maximum(values.max(axis=0) - low, 1e-12)
    rows, columns = (short_labels(names, 26) for names in (matrix.index, matrix.columns))
    cells = {"type": "heatmap", "z": single(shades), "zmin": 0, "zmax": 1, "showscale": False, "xgap": 2}
    cells["ygap"] = int(len(rows) <= MOST_LABELS)
    cells |= {"colorscale": [[0, SEQUENTIAL[0]], [1, SEQUENTIAL[3]]], "hoverinfo": "text"}
    cells["hovertext"] = [
        [f"{row}<br>{column}: {value:.3g}" for column, value in zip(columns, own, strict=True)]
        for row, own in zip(rows, values, strict=True)
    ]
    if len(rows) <= 30 and len(columns) <= 12:
        cells |= {
            "text": [[f"{value:.3g}" for value in own] for own in values],
            "texttemplate": "%{text}",
            "textfont": {"size": 11},
        }
    return figure(
        [cells],
        xaxis=label_axis(columns, side="top"),
        yaxis=label_axis(rows, autorange="reversed", showticklabels=len(rows) <= MOST_LABELS),
        margin={"b": 10},
        height=max(240, 110 + row_pixels(len(rows)) * min(len(rows), MOST_LABELS)),
    )


def row_pixels(rows: int) -> int:
    return 22 if rows <= 16 else 16 if rows <= 40 else 11

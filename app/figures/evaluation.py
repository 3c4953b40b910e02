"""Figures of methods against a known truth. They take the tables of `dtu_engine.evaluation.metrics`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from app.figures.comparison import agreement_matrix
from app.figures.parts import axis, figure, row_axis
from app.figures.theme import FAINT, MUTED, PALETTE, escape, message_figure
from dtu_engine.evaluation.options import NAME_SEPARATOR, OVERALL

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "star", "pentagon", "hexagram", "bowtie")
_DASHES = ("solid", "dot", "dash", "dashdot", "longdash", "longdashdot")
_LEGEND = {
    "itemsizing": "trace",
    "traceorder": "grouped",
    "orientation": "v",
    "x": 1.02,
    "y": 1,
    "yanchor": "top",
    "itemclick": False,
    "itemdoubleclick": False,
}
_FACETS_PER_ROW = 3
_BETWEEN = 125
"""Pixels between rows of facets, for an axis and a heading."""


@dataclass(frozen=True)
class Look:
    colour: str
    symbol: str = "circle"
    dash: str = "solid"
    weight: float = 1
    """A factor on the width of its line."""


@dataclass(frozen=True)
class Looks:
    """How each method is drawn and named, and the entries of the legend."""

    methods: dict[str, Look]
    names: dict[str, str]
    """Escaped."""
    legend: list[tuple[str, str, Look, str]]
    """The heading, the label, its look, and the plotly mode that shows it."""


def choose_looks(
    parts: dict[str, tuple[str, ...]], titles: list[str], shown: list[str], only_lines: bool = False
) -> Looks:
    """`parts` splits each method's name into up to three factors, which get colour, symbol and dash.

    With `only_lines` there are no symbols, so they get colour, dash and weight. Looks are dealt over all methods, so
    that hiding one changes no other.
    """
    levels = [list(dict.fromkeys(values)) for values in zip(*parts.values(), strict=True)]

    def look(values: tuple[str, ...]) -> Look:
        first, *rest = (choices.index(value) for choices, value in zip(levels, values, strict=True))
        second, third = (rest[0], rest[-1]) if rest else (first // len(PALETTE),) * 2
        colour, symbol = PALETTE[first % len(PALETTE)], _SYMBOLS[second % len(_SYMBOLS)]
        if only_lines and len(rest) == 2:
            return Look(colour, symbol, _DASHES[second % len(_DASHES)], 0.6 + 0.7 * third)
        return Look(colour, symbol, _DASHES[third % len(_DASHES)])

    methods, legend = {name: look(parts[name]) for name in shown}, []
    for position in range(len(levels)):
        mode = "lines" if only_lines or position == 2 else "markers" if position and levels[2:] else "lines+markers"
        for value, own in {parts[name][position]: methods[name] for name in shown}.items():
            if position == 0:
                key = Look(own.colour) if len(levels) > 1 else own
            elif only_lines and position == 2:
                key = Look(MUTED, weight=own.weight)
            else:
                key = Look(MUTED, own.symbol, own.dash)
            legend.append((titles[position], value, key, mode))
    return Looks(methods, {name: escape(NAME_SEPARATOR.join(parts[name])) for name in shown}, legend)


def _style(look: Look, width: float = 1.5, **marker: Any) -> dict[str, Any]:
    marker = {"color": look.colour, "symbol": look.symbol, "size": 9} | marker
    return {"line": {"color": look.colour, "dash": look.dash, "width": width * look.weight}, "marker": marker}


def _with_legend(traces: list[dict[str, Any]], looks: Looks, **layout: Any) -> go.Figure:
    keys = [
        {"x": [None], "y": [None], "name": escape(label), "mode": mode, **_style(look)}
        | {"legendgroup": title, "legendgrouptitle": {"text": title, "font": {"color": MUTED}}}
        for title, label, look, mode in looks.legend
    ]
    return figure([trace | {"showlegend": False} for trace in traces] + keys, legend=_LEGEND, showlegend=True, **layout)


def _facets(
    table: pd.DataFrame, x: dict[str, Any], y: dict[str, Any], pixels: int | None = None
) -> tuple[dict[str, dict[str, str]], dict[str, Any]]:
    """For each stratum of the table the names of its axes, and the layout that arranges them with shared ranges.

    `pixels` is the height of each.
    """
    strata = list(table["stratum"].unique())
    across = len(strata) if len(strata) <= _FACETS_PER_ROW else 2 if len(strata) == 4 else _FACETS_PER_ROW
    down = math.ceil(len(strata) / across)
    pixels = pixels or (390 if len(strata) == 1 else 260)
    inner = down * (pixels + _BETWEEN) - _BETWEEN
    height, gap = inner + 100, _BETWEEN / inner
    axes, layout, titles = {}, dict[str, Any](height=height), []
    for number, stratum in enumerate(strata):
        row, column = divmod(number, across)
        suffix = str(number + 1) if number else ""
        left, top = column * 1.03 / across, 1 - row * (1 + gap) / down
        axes[stratum] = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        own_x = {"domain": [left, min(1, left + 1.03 / across - 0.03)], "anchor": f"y{suffix}"}
        own_y = {"domain": [max(0, top - (1 + gap) / down + gap), top], "anchor": f"x{suffix}"}
        layout[f"xaxis{suffix}"] = x | own_x | ({"matches": "x"} if number else {})
        layout[f"yaxis{suffix}"] = y | own_y | ({"matches": "y"} if number else {})
        if column:
            layout[f"yaxis{suffix}"] |= {"title": {}, "showticklabels": False}
        if len(strata) > 1 or stratum != OVERALL:
            place = {"xref": f"x{suffix} domain", "yref": f"y{suffix} domain", "x": 0.5, "y": 1, "yanchor": "bottom"}
            split, _, level = stratum.partition(":")
            text = f"{escape(split.replace('_', ' '))}: <b>{escape(level)}</b>" if level else "<b>All together</b>"
            if table.loc[table["stratum"] == stratum, "tpr"].isna().all():
                text += "<br>no true change: every call is false"
            titles.append(place | {"text": text, "showarrow": False})
    return axes, layout | {
        "annotations": titles,
        "margin": {"t": 44},
        "meta": {"panels": {"count": len(strata), "shared": True}},
    }


def _line(axes: dict[str, str], x: tuple[float, float], y: tuple[float, float]) -> dict[str, Any]:
    ends = {"x0": x[0], "x1": x[1], "y0": y[0], "y1": y[1], "xref": axes["xaxis"], "yref": axes["yaxis"]}
    return ends | {"type": "line", "layer": "below", "line": {"color": FAINT, "dash": "dash", "width": 1}}


def _curve(rows: pd.DataFrame, x: str, y: str, looks: Looks, hover: str, width: float = 1.8) -> dict[str, Any]:
    look, name = looks.methods[rows["method"].iloc[0]], looks.names[rows["method"].iloc[0]]
    values = {"x": rows[x].to_numpy(np.float32), "y": rows[y].to_numpy(np.float32)}
    return values | _style(look, width) | {"mode": "lines", "name": name, "hovertemplate": hover}


def fdr_tpr(summary: pd.DataFrame, curves: pd.DataFrame | None, looks: Looks) -> go.Figure:
    """Each method's points at the thresholds, filled where its FDR holds, with a facet per stratum.

    A point's `customdata` are its method, stratum and threshold.
    """
    if summary.empty or summary["tpr"].isna().all():
        return message_figure("Nothing truly changes here, so there is no TPR. See the type I error.")
    right = min(1.0, max(summary["fdr"].max(), summary["threshold"].max()) * 1.15 + 0.02)
    axes, layout = _facets(
        summary,
        axis("Observed FDR", range=[-0.03 * right, right * 1.02]),
        axis("TPR", range=[-0.03, 1.03]),
    )
    traces = []
    for (_, stratum), rows in curves.groupby(["method", "stratum"], sort=False) if curves is not None else ():
        faint = {"opacity": 0.55, "hoverinfo": "skip"}
        traces.append(_curve(rows, "fdr", "tpr", looks, "", 1.2) | axes[stratum] | faint)
    for (method, stratum), rows in summary.dropna(subset="fdr").groupby(["method", "stratum"], sort=False):
        look = looks.methods[method]
        fill = np.where(rows["fdr"] <= rows["threshold"], look.colour, "white")
        words = [f"q ≤ {row.threshold:g}: {row.tp:,} true and {row.fp:,} false calls" for row in rows.itertuples()]
        points = {
            "x": rows["fdr"].tolist(),
            "y": rows["tpr"].fillna(0).tolist(),
            "mode": "lines+markers" if curves is None else "markers",
            "name": looks.names[method],
            "text": words,
            "customdata": rows[["method", "stratum", "threshold"]].to_numpy().tolist(),
            "hovertemplate": "<b>%{fullData.name}</b><br>%{text}<br>FDR %{x:.3f}, TPR %{y:.3f}<extra></extra>",
        }
        traces.append(
            points | axes[stratum] | _style(look, color=fill.tolist(), size=10, line={"color": look.colour, "width": 2})
        )
    shapes = [_line(own, (at, at), (-1, 2)) for own in axes.values() for at in summary["threshold"].unique()]
    return _with_legend(traces, looks, shapes=shapes, **layout)


def roc(curves: pd.DataFrame, looks: Looks) -> go.Figure:
    """A curve ends where its method's tested genes do."""
    if curves.empty or curves["tpr"].isna().all():
        return message_figure("An ROC curve needs genes that change and genes that do not.")
    x, y = axis("False positive rate", range=[-0.02, 1]), axis("TPR", range=[0, 1.02])
    axes, layout = _facets(curves, x, y)
    traces = [
        _curve(rows, "fpr", "tpr", looks, "FPR %{x:.3f}, TPR %{y:.3f}") | axes[stratum]
        for (_, stratum), rows in curves.groupby(["method", "stratum"], sort=False)
    ]
    return _with_legend(traces, looks, shapes=[_line(own, (0, 1), (0, 1)) for own in axes.values()], **layout)


def false_discoveries(curves: pd.DataFrame, looks: Looks) -> go.Figure:
    """False positives among the top-ranked genes, up to a fifth more than there are true ones."""
    if curves.empty:
        return message_figure("No gene was tested.")
    top = max(20, 1.2 * curves["tp"].max())
    highest = max(5, curves.loc[curves["called"] <= top, "fp"].to_numpy().max(initial=0))
    x = axis("Top-ranked genes", range=[0, top])
    axes, layout = _facets(curves, x, axis("False positives", range=[-0.02 * highest, 1.05 * highest]))
    traces = [
        _curve(rows, "called", "fp", looks, "%{y:,} false among the top %{x:,}") | axes[stratum]
        for (_, stratum), rows in curves.groupby(["method", "stratum"], sort=False)
    ]
    return _with_legend(traces, looks, **layout)


def type_one_error(summary: pd.DataFrame, looks: Looks) -> go.Figure:
    """The share of unchanged genes with a p-value under the threshold. `summary` holds one threshold."""
    summary = summary.dropna(subset="type1_error")
    if summary.empty:
        return message_figure("The type I error needs p-values.")
    threshold, methods = summary["threshold"].iloc[0], list(summary["method"].unique())
    x = axis(f"Share of unchanged genes with p\u00a0≤\u00a0{threshold:g}", rangemode="tozero")
    axes, layout = _facets(summary, x, row_axis([looks.names[name] for name in methods]), 24 * len(methods))
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "x": rows["type1_error"].tolist(),
            "y": [methods.index(name) for name in rows["method"]],
            "name": escape(stratum),
            "marker": {"color": [looks.methods[name].colour for name in rows["method"]]},
            "hovertemplate": "%{x:.4f}<extra></extra>",
        }
        | axes[stratum]
        for stratum, rows in summary.groupby("stratum", sort=False)
    ]
    ends = (threshold, threshold), (-0.5, len(methods) - 0.5)
    shapes = [_line(own, *ends) | {"layer": "above"} for own in axes.values()]
    return figure(traces, shapes=shapes, showlegend=False, **layout)


def overlap(pairs: pd.DataFrame) -> go.Figure:
    """The calls that each pair of methods shares, coloured by their Jaccard index."""
    names = pairs["method"].unique().tolist()
    both, false, jaccard = (
        pairs[name].to_numpy().reshape(len(names), -1).tolist() for name in ("both", "both_false", "jaccard")
    )
    return agreement_matrix(
        names,
        jaccard,
        "Jaccard",
        text=both,
        texttemplate="%{text:,}",
        hovertext=[[f"{number:,}" for number in row] for row in false],
        hovertemplate="%{customdata}<br>%{text:,} shared calls, %{hovertext} of them false<extra></extra>",
        showscale=True,
    )

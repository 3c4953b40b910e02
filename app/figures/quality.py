"""RNA quality: coverage along transcripts, and each measure by sample and group."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from app.figures.parts import (
    Trace,
    axis,
    figure,
    line,
    short_labels,
    short_names,
)
from app.figures.samples import curves_figure
from app.figures.theme import escape, group_colours
from dtu_engine.design.model import Design

_HALF_WIDTH = 0.22


def _label(text: str, x: float, y: float, **place: str) -> dict[str, object]:
    return {"text": text, "x": x, "y": y, "showarrow": False} | place


def coverage_figure(curves: pd.DataFrame, design: Design, relative: bool, named: list[str]) -> go.Figure:
    """`curves` is bases from the 3' end by samples. The 5' end is on the left, as genes are drawn."""
    across = axis("5′ ← bases from the 3′ end → 3′", autorange="reversed", tickformat=",")
    up = axis("Coverage over the study's mean" if relative else "Coverage over that at the 3′ end", tickformat=".0%")
    middle = curves.iloc[len(curves) // 2]
    names = short_names(design.samples.index)
    labels = [
        _label(names[one], middle.name, middle[one], xanchor="left", yanchor="top") for one in named if one in middle
    ]
    return curves_figure(curves, design, across, up).update_layout(annotations=labels)


def measure_figure(
    values: pd.Series, design: Design, title: str, tick_format: str, least: float, named: list[str]
) -> go.Figure:
    """A point per sample and a bar at each group's mean. The axis reaches `least`, so that noise looks small."""
    traces: list[Trace] = []
    labels, names = [], short_names(design.samples.index)
    for position, (group, colour) in enumerate(group_colours(design.groups).items()):
        own = values[design.sample_groups[values.index] == group].dropna()
        if own.empty:
            continue
        x = position + _HALF_WIDTH * np.linspace(-1, 1, len(own) + 2)[1:-1]
        points: Trace = {"type": "scatter", "mode": "markers", "x": x, "y": own.to_numpy(), "showlegend": False}
        points |= {"marker": {"color": colour, "size": 9 if len(values) <= 60 else 5, "opacity": 0.8}}
        points |= {"hovertext": [escape(name) for name in own.index]}
        points |= {"hovertemplate": f"%{{hovertext}}: %{{y:{tick_format}}}<extra></extra>"}
        for sample, at in zip(own.index, x, strict=True):
            if sample in named:
                labels.append(_label(names[sample], at, own[sample], xanchor="right") | {"xshift": -6})
        ends = [position - _HALF_WIDTH, position + _HALF_WIDTH]
        traces += [line(ends, [own.mean()] * 2, {"color": colour, "width": 2}), points]
    ticks = {"tickvals": list(range(len(design.groups))), "ticktext": short_labels(design.groups, 40)}
    low, high = min(values.min(), 0), max(values.max(), least)
    room = 0.06 * (high - low)
    yaxis = axis(title, tickformat=tick_format, range=[low - room, high + room])
    xaxis = ticks | {"range": [-0.6, len(design.groups) - 0.4]}
    return figure(traces, xaxis=xaxis, yaxis=yaxis, annotations=labels, height=360)

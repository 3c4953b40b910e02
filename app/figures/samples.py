"""Figures that compare the samples. Each is coloured by condition in the design's order."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from app.figures.model_checks import row_pixels
from app.figures.parts import (
    GUIDE,
    Trace,
    axis,
    broken,
    colour_scale,
    figure,
    group_looks,
    label_axis,
    line,
    padded,
    short_labels,
    single,
    spaced_labels,
    thinned,
)
from app.figures.theme import (
    ACCENT,
    MUTED,
    SEQUENTIAL,
    SYMBOLS,
    escape,
    message_figure,
    translucent,
)
from dtu_engine.design.model import Design
from dtu_engine.views.samples import row_z_scores

# Purple and brown stay apart for colour-blind readers, and no early condition has either colour.
_Z_SCALE = [[0, "#7f3b08"], [0.25, "#d8b08a"], [0.5, "#f7f7f7"], [0.75, "#a99fcc"], [1, "#43197a"]]
_MOST_MEASURED = 50_000
"""Up to this many cells, the pointer shows each as it was measured, and not just as it is drawn."""
_TOO_LITTLE = "There is too little variation between samples to draw this."


def _key(name: str, **marker: Any) -> Trace:
    return line([None], [None], {}, mode="markers", name=name, marker={"size": 10, **marker})


def pca_figure(
    scores: pd.DataFrame, explained: pd.Series, design: Design, pair: tuple[str, str], shape_by: str | None = None
) -> go.Figure:
    """Two components. With only one, as for two samples, the second axis is flat."""
    if scores.empty:
        return message_figure(_TOO_LITTLE)
    x, y = (scores[name].to_numpy() if name in scores else np.zeros(len(scores)) for name in pair)
    levels = list(design.samples[shape_by].cat.categories) if shape_by else []
    codes = design.samples[shape_by].cat.codes.to_numpy() if shape_by else np.zeros(len(x), int)
    traces = []
    for group, (name, colour) in enumerate(group_looks(design.groups)):
        own = design.group_index == group
        marker: Trace = {"color": colour, "size": 12 if len(x) <= 30 else 8, "line": {"color": "white", "width": 0.8}}
        marker["symbol"] = [SYMBOLS[code % len(SYMBOLS)] for code in codes[own]]
        marks = {"type": "scatter", "mode": "markers", "x": single(x[own]), "y": single(y[own]), "marker": marker}
        hover = {"hovertext": [escape(sample) for sample in scores.index[own]], "hoverinfo": "text"}
        traces += [
            marks | hover | {"showlegend": False, "legendgroup": str(group)},
            _key(name, color=colour) | {"legendgroup": str(group)},
        ]
    traces += [
        _key(level, color=MUTED, symbol=f"{symbol}-open")
        for level, symbol in zip(short_labels(levels), SYMBOLS, strict=False)
    ]
    ranges = [padded(x, 0.12), padded(y, 0.12)]
    outermost = np.argsort(-np.hypot(x - np.median(x), y - np.median(y)))
    labels = spaced_labels(x, y, {at: scores.index[at] for at in outermost}, ranges, 24 if len(x) <= 24 else 4)
    titles = [f"{name} ({explained[name]:.0%} of variance)" if name in explained else "" for name in pair]
    return figure(
        traces,
        xaxis=axis(titles[0], range=ranges[0], zeroline=True, zerolinecolor="#edf0f3"),
        yaxis=axis(titles[1], range=ranges[1], zeroline=True, zerolinecolor="#edf0f3", showgrid=False),
        annotations=[
            label | {"xshift": 1.7 * label["xshift"], "font": {"size": 10, "color": MUTED}} for label in labels
        ],
        legend={"font": {"size": 12}, "tracegroupgap": 0},
        height=430,
    )


def loadings_figure(loadings: pd.DataFrame, component: str) -> go.Figure:
    """The 15 rows that weigh most in a component. `customdata` holds their genes."""
    if component not in loadings:
        return message_figure(_TOO_LITTLE)
    top = loadings.loc[loadings[component].abs().nlargest(15).index]
    words = short_labels(top["label"], 26)
    bars = {"type": "bar", "orientation": "h", "x": single(top[component]), "y": list(range(len(top)))}
    bars |= {"customdata": top["gene_id"].tolist(), "hovertext": words, "marker": {"color": ACCENT}}
    return figure(
        [bars | {"hovertemplate": "%{hovertext}: %{x:.3f}<extra></extra>"}],
        xaxis=axis(f"Loading on {component}", zeroline=True, showgrid=True),
        yaxis=label_axis(words, range=[max(len(top), 8) - 0.5, -0.5]),
        margin={"t": 8},
        height=430,
    )


def explained_figure(explained: pd.Series) -> go.Figure:
    if explained.empty:
        return message_figure(_TOO_LITTLE)
    bars = {"type": "bar", "x": explained.index.tolist(), "y": single(explained), "marker": {"color": ACCENT}}
    return figure(
        [bars | {"hovertemplate": "%{x}: %{y:.1%}<extra></extra>"}],
        xaxis=axis("Principal component", type="category"),
        yaxis=axis("Share of variance", tickformat=".0%"),
        height=360,
    )


def _condition_strip(samples: pd.Index, design: Design) -> tuple[list[Trace], dict[str, Any]]:
    """A row of colours above a heat map's columns, on the axis y2, and its legend."""
    conditions = design.sample_groups[samples].to_numpy()
    bar = {"type": "bar", "yaxis": "y2", "width": 1, "hoverinfo": "name"}
    traces = []
    for group, (name, colour) in zip(design.groups, group_looks(design.groups), strict=True):
        columns = np.flatnonzero(conditions == group).tolist()
        traces.append(
            bar
            | {
                "name": name,
                "x": columns,
                "y": [1] * len(columns),
                "marker": {"color": colour, "line": {"width": 0}},
            }
        )
    return traces, {"visible": False, "range": [0, 1], "fixedrange": True}


def _heat_map(
    cells: Trace, rows: list[str], samples: pd.Index, design: Design, pixels: int, most_columns: int
) -> go.Figure:
    strip, strip_axis = _condition_strip(samples, design)
    columns = short_labels(samples, 20)
    shown = len(columns) <= most_columns
    below = 16 + int(6.5 * max(map(len, columns))) if shown else 12
    cells |= {"type": "heatmap", "xgap": int(len(columns) <= 40), "ygap": int(len(rows) <= 60), "hoverongaps": False}
    cells["colorbar"] |= {
        "thickness": 12,
        "lenmode": "pixels",
        "len": min(max(pixels, 110), 200),
        "y": 1,
        "yanchor": "top",
        "outlinewidth": 0,
    }
    cells["colorbar"]["title"]["font"] = {"size": 12}
    return figure(
        [cells, *strip],
        xaxis=label_axis(columns, tickangle=-90, showticklabels=shown, range=[-0.5, len(columns) - 0.5]),
        yaxis=label_axis(
            rows,
            range=[len(rows) - 0.5, -0.5],
            domain=[0, pixels / (pixels + 14)],
            showticklabels=pixels / len(rows) >= 8,
        ),
        yaxis2=strip_axis | {"domain": [(pixels + 4) / (pixels + 14), 1]},
        barmode="overlay",
        legend={"itemclick": False, "itemdoubleclick": False, "y": 1 + 4 / pixels},
        margin={"t": 34, "b": below},
        height=pixels + 48 + below,
    )


def distance_figure(distances: pd.DataFrame, design: Design) -> go.Figure:
    values = distances.to_numpy()
    if not values.max() > 0:
        return message_figure(_TOO_LITTLE)
    names = short_labels(distances.index, 20)
    scale = colour_scale(SEQUENTIAL[::-1])
    # The scale starts near the closest pair, or the diagonal's zeros would use up most of it.
    limits = {"zmin": 0.9 * float(values[~np.eye(len(values), dtype=bool)].min()), "zmax": float(values.max())}
    cells: Trace = {
        "z": single(values),
        **limits,
        "colorscale": scale,
        "colorbar": {"title": {"text": "Distance", "side": "right"}},
    }
    cells["hovertemplate"] = "%{y} and %{x}: %{z:.3g}<extra></extra>"
    return _heat_map(cells, names, distances.index, design, 300 if len(names) <= 24 else 420, 36)


def gene_heat_map(table: pd.DataFrame, design: Design, of_usage: bool, scaled: bool) -> go.Figure:
    """Rows indexed by gene and label, by samples; `meta.rows` holds the genes.

    `scaled` shows each row's z-scores.
    """
    if table.empty:
        return message_figure("There are no genes to show. Paste a list, or loosen the thresholds.")
    table = table.iloc[:, np.argsort(design.group_index, kind="stable")]
    raw = table.to_numpy()
    values = raw if of_usage else np.log2(raw + 1)
    what = "Usage" if of_usage else "log<sub>2</sub> count"
    cells: Trace = {"z": single(values), "colorscale": colour_scale()}
    cells["colorbar"] = {"title": {"text": what, "side": "right"}, "tickformat": ".0%" if of_usage else ""}
    if scaled:
        cells = {"z": single(row_z_scores(values)), "colorscale": _Z_SCALE, "zmin": -2, "zmax": 2}
        cells["colorbar"] = {"title": {"text": f"{what}, z-score", "side": "right"}}
    rows = short_labels(table.index.get_level_values("label"), 36)
    value = "%{z:.2f}"
    if raw.size <= _MOST_MEASURED:
        cells["text"], value = raw.round(3).tolist(), f"%{{text:{'.1%' if of_usage else ',.0f'}}}"
    cells["hovertemplate"] = f"%{{y}}<br>%{{x}}: {value}<extra></extra>"
    cells["meta"] = {"rows": table.index.get_level_values("gene_id").tolist()}
    return _heat_map(cells, rows, table.columns, design, max(row_pixels(len(rows)) * len(rows), 66), 60)


def curves_figure(curves: pd.DataFrame, design: Design, xaxis: dict[str, Any], yaxis: dict[str, Any]) -> go.Figure:
    """A line per sample (column) along the index. A group's lines are one trace with gaps, which draws far sooner."""
    traces, x = [], broken(*curves.index)
    conditions = design.sample_groups[curves.columns]
    for group, (name, colour) in zip(design.groups, group_looks(design.groups), strict=True):
        samples = conditions.index[conditions == group]
        y = broken(*curves[samples].to_numpy(float))
        style = {"color": translucent(colour, 0.85 if len(conditions) <= 24 else 0.4), "width": 1.4}
        hover = {"hoverinfo": "text", "hovertext": np.repeat([escape(sample) for sample in samples], len(x)).tolist()}
        traces.append(line(np.tile(x, len(samples)), y, style, name=name, **hover))
    return figure(traces, xaxis=xaxis, yaxis=yaxis | {"rangemode": "tozero"}, legend={"tracegroupgap": 0}, height=360)


def density_figure(densities: pd.DataFrame, design: Design, of_usage: bool) -> go.Figure:
    powers = list(range(-1, 10))
    counts = axis("Normalised count per gene", tickvals=powers, ticktext=[f"10<sup>{power}</sup>" for power in powers])
    return curves_figure(densities, design, axis("Usage", tickformat=".0%") if of_usage else counts, axis("Density"))


def fragment_figure(shares: pd.DataFrame, design: Design) -> go.Figure:
    """Lengths are pooled by fives, up to where 99.5% of fragments have ended."""
    if shares.empty:
        return message_figure("The input files do not give fragment lengths.")
    last = int(np.searchsorted(shares.mean(axis=1).cumsum(), 0.995))
    pooled = shares.groupby(shares.index // 5 * 5 + 2).sum().loc[: last + 10]
    return curves_figure(
        pooled, design, axis("Fragment length (nt)"), axis("Share of fragments, per 5 nt", tickformat=".2~%")
    )


def pair_figure(pair: pd.DataFrame, names: tuple[str, str], of_usage: bool) -> go.Figure:
    """Two samples against each other. `customdata` holds the genes."""
    values = pair[["first", "second"]].to_numpy(float)
    drawn = values if of_usage else np.log10(values + 1)
    usable = drawn[np.isfinite(drawn).all(axis=1) & drawn.any(axis=1)]
    if not len(usable):
        return message_figure("These samples have nothing to compare.")
    shown = thinned(*drawn.T)
    rows, ends = pair.take(shown), [0, float(usable.max())]
    marks: Trace = {"type": "scatter", "mode": "markers", "x": single(drawn[shown, 0]), "y": single(drawn[shown, 1])}
    marks |= {
        "customdata": rows["gene_id"].tolist(),
        "hovertext": [escape(label[:80]) for label in rows["label"].tolist()],
    }
    marks |= {
        "hoverinfo": "text",
        "showlegend": False,
        "marker": {"color": MUTED, "size": 3.5 if len(shown) > 200 else 7, "opacity": 0.45},
    }
    counts = [0, *(10**power for power in range(1, 10))]
    ticks = {
        "tickvals": np.log10(np.add(counts, 1)).tolist(),
        "ticktext": ["0", *(f"10<sup>{power}</sup>" for power in range(1, 10))],
    }
    xaxis, yaxis = (
        axis(
            f"{'Usage' if of_usage else 'Normalised count'} in {name}",
            **({"tickformat": ".0%"} if of_usage else ticks),
        )
        for name in short_labels(names)
    )
    notes = []
    if len(usable) > 2 and usable.std(axis=0).all():
        corner = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "yanchor": "bottom", "showarrow": False}
        notes.append(corner | {"text": f"Pearson r = {np.corrcoef(usable.T)[0, 1]:.3f}"})
    return figure(
        [marks, line(ends, ends, GUIDE)], xaxis=xaxis, yaxis=yaxis, annotations=notes, margin={"t": 24}, height=400
    )

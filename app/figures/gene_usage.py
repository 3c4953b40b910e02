"""A gene's numbers in every sample: all its features side by side, and one feature in detail."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from app.figures.parts import (
    Trace,
    axis,
    broken,
    capital,
    figure,
    group_looks,
    line,
    short,
    short_labels,
    single,
)
from app.figures.theme import FAINT, INK, MUTED, SIGNIFICANT, escape, group_colours, message_figure, translucent
from dtu_engine.views.gene import Gene
from dtu_engine.views.sentences import percent, q_text

Measure = Literal["usage", "counts"]

_Z_95, _Z_50 = 1.96, 0.674
MOST_POINTS = 5000
MOST_ANNOTATED = 6
"""Up to this many features, hits are marked by their q-values and not by shading."""
MOST_DETAILED = 400
"""Up to this many points, they get their donors' lines and their bootstrap ranges."""
MOST_COURSES = 3
"""Over a number such as time, each feature needs a panel of its own."""


def readable_features(gene: Gene) -> list[int]:
    """As many features as one plot can show sample by sample: hits first, then by evidence and size."""
    room = int(np.clip(2400 // len(gene.size_factors), 12, 40))
    candidates = np.flatnonzero(gene.features["p_value"].notna().to_numpy())
    if len(gene.features) <= 8:
        return list(range(len(gene.features)))
    if gene.kind != "transcript" and 1 < len(counted := np.flatnonzero(gene.values.any(axis=1))) <= room:
        return counted.tolist()
    if gene.kind == "transcript":
        room = 12
    if len(candidates) < 2:
        return sorted(np.argsort(-gene.features["mean_count"].to_numpy(), kind="stable")[:room].tolist())
    order = np.lexsort([gene.features["p_value"].to_numpy()[candidates], ~gene.feature_hits[candidates]])
    return sorted(candidates[order[:room]].tolist())


def usage_title(gene: Gene) -> str:
    if gene.kind == "module":
        return "Usage (share of module)"
    return "Inclusion (PSI)" if gene.kind == "event" else "Usage (share of gene)"


def _spread(gene: Gene) -> np.ndarray:
    """An offset from −1 to 1 for each sample, evenly spaced within its group, with a donor's samples side by side."""
    groups, column = gene.design.group_index, gene.design.donor_column
    donors = gene.design.samples[column].cat.codes if column else np.zeros(len(groups))
    rank = pd.Series(donors).groupby(groups).rank(method="first").to_numpy() - 1
    size = np.bincount(groups)[groups]
    return (2 * rank + 1) / size - 1


def _in_drawing_order(gene: Gene, features: list[int]) -> list[int]:
    if gene.kind == "transcript":
        means = gene.features["mean_count"].to_numpy()
        return sorted(features, key=lambda at: -means[at])
    return sorted(features, key=lambda at: gene.spans.get(at, (np.inf, at)))


def _error_bars(values: np.ndarray, error: np.ndarray, ceiling: float, colour: str) -> dict[str, Any]:
    above, below = np.minimum(_Z_95 * error, ceiling - values), np.minimum(_Z_95 * error, values)
    return {
        "array": single(above),
        "arrayminus": single(below),
        "width": 0,
        "thickness": 1,
        "color": translucent(colour, 0.6),
    }


def _root_axis(top: float, measure: Measure) -> dict[str, Any]:
    """Ticks for values drawn as their square roots, which keeps small bins apart beside large ones."""
    steps = [step * 10.0**power for power in range(-4, 10) for step in (1, 2, 5)]
    ticks = [0.0]
    for value in steps:
        if value <= 1.1 * top and np.sqrt(value) - np.sqrt(ticks[-1]) > 0.09 * np.sqrt(top):
            ticks.append(value)
    if np.sqrt(last := float(f"{0.92 * top:.1g}")) - np.sqrt(ticks[-1]) > 0.09 * np.sqrt(top):
        ticks.append(last)
    words = [f"{100 * tick:g}%" if measure == "usage" else f"{tick:,.10g}" for tick in ticks]
    return {"tickvals": np.sqrt(ticks).tolist(), "ticktext": words}


def features_figure(gene: Gene, features: list[int], measure: Measure = "usage") -> go.Figure:
    """Each sample's point and each group's mean, feature by feature. `customdata` holds feature positions."""
    features = _in_drawing_order(gene, features)
    values = (gene.usage if measure == "usage" else gene.normalised)[features]
    if not np.nan_to_num(values).any():
        return message_figure("This gene has no reads.")
    if gene.contrast.curve:
        return _courses_figure(gene, features, measure)
    errors = gene.usage_error if measure == "usage" else gene.normalised_error
    groups, index = gene.design.groups, gene.design.group_index
    rooted = gene.kind not in ("transcript", "event", "module", "gene") and len(gene.features) > 6
    scale = np.sqrt if rooted else np.asarray
    slot = 0.8 / len(groups)
    centres = (np.arange(len(groups)) - (len(groups) - 1) / 2) * slot
    places = np.arange(len(features))[:, None]
    x, means = places + centres[index] + 0.32 * slot * _spread(gene), gene.group_means(values)
    crowded = values.size > MOST_POINTS
    size = float(np.clip(80 / np.sqrt(values.size), 3.5, 8))
    traces, labels = [], [gene.feature_labels[at] for at in features]
    for group, (name, colour) in enumerate(group_looks(groups)):
        own, middle = index == group, places[:, 0] + centres[group]
        marks: Trace = {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "legendgroup": str(group),
            "hoverinfo": "text",
        }
        if crowded:
            low, high = pd.DataFrame(values[:, own]).quantile([0.1, 0.9], axis=1).to_numpy()
            traces.append(
                line(
                    broken(middle, middle),
                    broken(scale(low), scale(high)),
                    {"color": colour, "width": 1},
                    legendgroup=str(group),
                )
            )
            marks |= {"x": single(middle), "y": single(scale(means[:, group])), "customdata": features}
            marks["hovertext"] = _hover(labels, [f"mean of {groups[group]}"], means[:, [group]], measure)
        else:
            level = scale(means[:, group])
            bars = broken(middle - 0.45 * slot, middle + 0.45 * slot), broken(level, level)
            traces.append(line(*bars, {"color": colour, "width": 2}, legendgroup=str(group)))
            marks |= {"x": single(x[:, own].ravel()), "y": single(scale(values[:, own]).ravel())}
            marks["customdata"] = np.repeat(features, own.sum()).tolist()
            marks["hovertext"] = _hover(labels, gene.design.samples.index[own].tolist(), values[:, own], measure)
            if errors is not None and not rooted and values.size <= MOST_DETAILED:
                ceiling = 1 if measure == "usage" else np.inf
                marks["error_y"] = _error_bars(
                    values[:, own].ravel(), errors[features][:, own].ravel(), ceiling, colour
                )
        traces.append(marks | {"marker": {"color": translucent(colour, 0.8), "size": size}, "cliponaxis": False})
    if (donors := _donors(gene)) and values.size <= MOST_DETAILED:
        traces.insert(0, _donor_lines(donors, x, scale(values)))
    hits = np.flatnonzero(gene.feature_hits[features])
    shaded = hits.tolist() if len(features) > MOST_ANNOTATED else []
    above = {
        "yref": "paper",
        "y": 1,
        "yanchor": "bottom",
        "showarrow": False,
        "font": {"size": 12, "color": SIGNIFICANT},
    }
    q_values = gene.features["q_value"].to_numpy()[features]
    notes = [above | {"x": at, "text": escape(q_text(q_values[at]))} for at in hits.tolist() if not shaded]
    if shaded:
        key = {"symbol": "square", "size": 12, "color": translucent(SIGNIFICANT, 0.18)}
        traces.append(line([None], [None], {}, mode="markers", marker=key, name="Significant"))
    title = usage_title(gene) if measure == "usage" else "Normalised count"
    ticks = (
        _root_axis(float(np.nanmax(values)), measure)
        if rooted
        else {"tickformat": ".3~%" if measure == "usage" else ",~r"}
    )
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below", "line": {"width": 0}}
    return figure(
        traces,
        xaxis=_feature_axis(gene, labels, hits),
        yaxis=axis(title + (",<br>square-root scale" if rooted else ""), rangemode="tozero", fixedrange=True, **ticks),
        shapes=[
            band | {"x0": at - 0.48, "x1": at + 0.48, "fillcolor": translucent(SIGNIFICANT, 0.09)} for at in shaded
        ],
        annotations=notes,
        legend={"y": 1.08 if notes else 1.01, "tracegroupgap": 0},
        height=380,
    )


def _hover(features: list[str], samples: list[str], values: np.ndarray, measure: Measure) -> list[str]:
    show = percent if measure == "usage" else "{:,.1f}".format
    names = short_labels(samples, 40)
    return [
        f"<b>{feature}</b><br>{sample}: {show(value)}"
        for feature, row in zip((short(label, 40) for label in features), values.tolist(), strict=True)
        for sample, value in zip(names, row, strict=True)
    ]


def _feature_axis(gene: Gene, labels: list[str], hits: np.ndarray) -> dict[str, Any]:
    step = -(-len(labels) // 45)
    ticks: list[int] = []
    for at in [*hits.tolist(), *range(0, len(labels), step)]:
        if all(abs(at - other) >= step for other in ticks):
            ticks.append(at)
    names = short_labels(labels, 22)
    words = [f"<b>{names[at]}</b>" if at in hits else names[at] for at in sorted(ticks)]
    order = ", in genomic order" if gene.spans else ""
    room = 0.6 + max(4 - len(labels), 0) / 4
    layout = {"range": [-room, len(labels) - 1 + room], "tickfont": {"size": 11 if len(ticks) > 12 else 12}}
    return axis(f"{capital(gene.noun)} of {short(gene.label)}{order}", tickvals=sorted(ticks), ticktext=words, **layout)


def _donors(gene: Gene) -> list[np.ndarray]:
    """For each donor, its samples from left to right."""
    if (column := gene.design.donor_column) is None:
        return []
    order = np.argsort(_sample_places(gene)[0], kind="stable")
    codes = gene.design.samples[column].cat.codes.to_numpy()[order]
    return [order[codes == code] for code in np.unique(codes)]


def _donor_lines(donors: list[np.ndarray], x: np.ndarray, y: np.ndarray, **options: Any) -> Trace:
    across, up = (np.concatenate([broken(*np.atleast_2d(part)[:, own].T) for own in donors]) for part in (x, y))
    return line(across, up, {"color": FAINT, "width": 1}, **options)


def _sample_places(gene: Gene) -> tuple[np.ndarray, dict[str, Any]]:
    """Each sample's x, and the axis: whatever the contrast compares."""
    design = gene.design
    if curve := gene.contrast.curve:
        return design.samples[curve.column].to_numpy(), axis(short(curve.column))
    cuts = len(design.grouping.columns) - 1
    factors = zip(*(name.split(", ", cuts) for name in design.groups), strict=False)
    words = list(map("<br>".join, zip(*(short_labels(levels, 22) for levels in factors), strict=True)))
    ticks = {"tickvals": list(range(len(words))), "ticktext": words, "range": [-0.6, len(words) - 0.4]}
    return design.group_index + 0.24 * _spread(gene), ticks | {"fixedrange": True}


class _Panel(NamedTuple):
    heading: str
    q_value: float
    title: str
    values: np.ndarray
    error: np.ndarray | None = None
    feature: int | None = None
    """Where a click on a point should choose that feature."""


def most_changed(gene: Gene, features: list[int]) -> list[int]:
    """As many as can have a panel each, hits first."""
    change = np.nan_to_num(np.abs(gene.features["delta_usage"].to_numpy()))
    counted = [at for at in features if gene.values[at].any()] or features
    return sorted(counted, key=lambda at: (not gene.feature_hits[at], -change[at]))[:MOST_COURSES]


def _courses_figure(gene: Gene, features: list[int], measure: Measure) -> go.Figure:
    shown = most_changed(gene, features)
    values, title = (gene.usage, usage_title(gene)) if measure == "usage" else (gene.normalised, "Normalised count")
    q_values = gene.features["q_value"].to_numpy()
    names = short_labels(gene.feature_labels, 26)
    panels = [_Panel(names[at], q_values[at], title, values[at], feature=at) for at in shown]
    return _panels_figure(gene, panels)


def detail_figure(gene: Gene, feature: int) -> go.Figure:
    """One feature's usage and count, and the gene's total beside them, so that neither is taken for the other."""
    name, q_value = _name(gene, feature), gene.features["q_value"].iat[feature]
    usage_error, count_error = (
        None if error is None else error[feature] for error in (gene.usage_error, gene.normalised_error)
    )
    panels = [
        _Panel(name, q_value if gene.of_usage else np.nan, usage_title(gene), gene.usage[feature], usage_error),
        _Panel(name, np.nan if gene.of_usage else q_value, "Normalised count", gene.normalised[feature], count_error),
        _expression_panel(gene),
    ]
    panels = panels[2:] if gene.kind == "gene" else panels if gene.of_usage else [panels[1], panels[0], panels[2]]
    return _panels_figure(gene, panels)


def summary_figure(gene: Gene) -> go.Figure:
    """The usage of the features that change most, beside the gene's expression."""
    if gene.kind == "gene" or not gene.of_usage:
        return detail_figure(gene, gene.top_feature)
    others = [at for at in most_changed(gene, list(range(len(gene.features)))) if at != gene.top_feature]
    shown = [gene.top_feature, *others[:1], *(at for at in others[1:2] if gene.feature_hits[at])]
    q_values, errors = gene.features["q_value"].to_numpy(), gene.usage_error
    panels = [
        _Panel(_name(gene, at), q_values[at], usage_title(gene), gene.usage[at], None if errors is None else errors[at])
        for at in shown
    ]
    return _panels_figure(gene, [*panels, _expression_panel(gene)])


def _name(gene: Gene, feature: int) -> str:
    name = short_labels(gene.feature_labels, 26)[feature]
    return f"{capital(gene.noun)} {name}" if len(name) <= 5 else name


def _expression_panel(gene: Gene) -> _Panel:
    q = gene.row["expression_q_value"] if gene.of_usage else gene.row["q_value"] if gene.kind == "gene" else np.nan
    return _Panel(f"{short(gene.label, 18)}, total", q, "Expression (normalised count)", gene.level)


def _panels_figure(gene: Gene, panels: list[_Panel]) -> go.Figure:
    x, xaxis = _sample_places(gene)
    traces, layout, headings = [], {}, []
    step, has_legend = 1.11 / len(panels), gene.contrast.curve is not None and len(gene.design.groups) > 1
    for at, (heading, q, title, values, error, feature) in enumerate(panels):
        number, is_share = str(at + 1) if at else "", title == usage_title(gene)
        own = _panel(gene, x, values, error, is_share, legend=has_legend and not at)
        if feature is not None:
            own = [
                trace | {"customdata": [feature] * len(trace["text"])} if "text" in trace else trace for trace in own
            ]
        traces += [trace | {"xaxis": f"x{number}", "yaxis": f"y{number}"} for trace in own]
        domain = [at * step, min(at * step + step - 0.11, 1)] if len(panels) > 1 else [0.25, 0.75]
        layout[f"xaxis{number}"] = xaxis | {"domain": domain, "anchor": f"y{number}"}
        look = {"tickformat": ".3~%" if is_share else ",~r", "rangemode": "tozero", "anchor": f"x{number}", "nticks": 7}
        layout[f"yaxis{number}"] = {"title": {"text": title, "font": {"size": 13}, "standoff": 4}, **look}
        note = f"<span style='color:{MUTED}'>{' ' if np.isnan(q) else escape(q_text(q))}</span>"
        above = {"xref": f"x{number} domain", "x": 0.5, "yref": f"y{number} domain", "y": 1, "yanchor": "bottom"}
        headings.append(above | {"text": f"<b>{heading}</b><br>{note}", "showarrow": False, "yshift": 4})
    below, meta = {"yref": "container", "y": 0, "yanchor": "bottom"}, {"panels": {"count": len(panels)}}
    return figure(traces, **layout, annotations=headings, height=340, margin={"t": 48}, legend=below, meta=meta)


def _panel(
    gene: Gene,
    x: np.ndarray,
    values: np.ndarray,
    error: np.ndarray | None,
    is_share: bool,
    legend: bool,
) -> list[Trace]:
    donors, samples = _donors(gene), gene.design.samples.index
    traces = [_donor_lines(donors, x, values)] if donors else []
    if curve := gene.contrast.curve:
        for course, colour in zip(gene.courses(values), group_colours(gene.design.groups).values(), strict=True):
            traces.append(line(single(curve.points), single(course), {"color": colour, "width": 2}))
    else:
        means = gene.group_means(values)
        middle = np.arange(len(means))
        traces.append(line(broken(middle - 0.32, middle + 0.32), broken(means, means), {"color": INK, "width": 1.5}))
    for group, (name, colour) in enumerate(group_looks(gene.design.groups)):
        own = gene.design.group_index == group
        marker = {"color": colour, "size": 9 if len(x) <= 30 else 6, "line": {"color": "white", "width": 0.7}}
        marks: Trace = {
            "type": "scatter",
            "mode": "markers",
            "x": single(x[own]),
            "y": single(values[own]),
            "marker": marker,
        }
        marks |= {"name": name, "showlegend": legend, "text": [escape(sample) for sample in samples[own]]}
        marks |= {
            "hovertemplate": f"%{{text}}: %{{y:{'.2%' if is_share else ',.1f'}}}<extra></extra>",
            "cliponaxis": False,
        }
        if error is not None:
            marks["error_y"] = _error_bars(values[own], error[own], 1 if is_share else np.inf, colour)
        traces.append(marks)
    return traces


def bootstrap_figure(gene: Gene, feature: int) -> go.Figure:
    """A box per sample for the uncertainty of one transcript's count: its middle 50% and 95%.

    Only the bootstraps' variance is kept, so the ranges are those of a normal distribution, cut at 0.
    """
    if gene.normalised_error is None:
        return message_figure("These data have no bootstraps.")
    values, error = gene.normalised[feature], gene.normalised_error[feature]
    order = np.argsort(gene.design.group_index, kind="stable")
    places, traces = np.argsort(order), []
    for group, (name, colour) in enumerate(group_looks(gene.design.groups)):
        own = gene.design.group_index == group
        steps = {"lowerfence": -_Z_95, "q1": -_Z_50, "median": 0, "q3": _Z_50, "upperfence": _Z_95}
        box = {key: np.maximum(values[own] + z * error[own], 0).round(2).tolist() for key, z in steps.items()}
        look = {"line": {"color": colour, "width": 1.3}, "fillcolor": translucent(colour, 0.35), "width": 0.6}
        traces.append({"type": "box", "name": name, "x": places[own].tolist(), **box, **look})
    names = short_labels(gene.design.samples.index[order], 20)
    ticks = {"tickvals": list(range(len(names))), "ticktext": names, "showticklabels": len(names) <= 50}
    title = f"{short(gene.feature_labels[feature])}<br>normalised count"
    return figure(
        traces, xaxis=axis("Sample", **ticks), yaxis=axis(title, rangemode="tozero", tickformat=",~r"), height=340
    )

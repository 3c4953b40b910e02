"""The gene figure: coverage, changed bins and isoform structures on one genomic axis."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import plotly.graph_objects as go

from app.figures.gene_axis import GenomicAxis
from app.figures.parts import (
    Trace,
    broken,
    capital,
    directions,
    figure,
    line,
    remark,
    short,
    short_labels,
    short_names,
    single,
)
from app.figures.protein import domain_colours
from app.figures.sashimi import NOVEL_DASH, novel_flanks, sashimi_track, shown_junctions
from app.figures.theme import FAINT, INK, MUTED, SIGNIFICANT, escape, group_colours, message_figure, translucent
from dtu_engine.catalog.entries import LOCAL_WHOLES
from dtu_engine.errors import counted
from dtu_engine.views.gene import Gene, Isoform
from dtu_engine.views.sashimi import Sashimi
from dtu_engine.views.sentences import percent, place, q_text, switched_isoforms
from dtu_engine.views.structures import clip, compare_structures, private_spans

_MODEL = "#52606d"
_UNCHANGED = "#98a4b1"
_PALE = "#dde2e8"
_DIFFERENCE = translucent(SIGNIFICANT, 0.12)
_MOST_TRACKS = 6
_MOST_NAMED = 6
"""Domains in the legend; the figure of the proteins names them all."""
_GAP, _TOP, _BOTTOM, _HEADING = 12, 34, 52, 16


@dataclass
class _Track:
    """One row of the figure. `name` is that of its y axis, as traces refer to it."""

    name: str
    pixels: int
    yaxis: dict[str, Any]
    traces: list[Trace]
    annotations: list[dict[str, Any]] = field(default_factory=list)
    heading: int = 0
    """Pixels that are kept free above it."""


def gene_figure(gene: Gene, sashimi: Sashimi | None = None, *, true_scale: bool = False) -> go.Figure:
    """Points that stand for a feature carry its position as `customdata`.

    `layout.meta` holds each feature's isoforms and the axis's map, for static/explorer.js.
    """
    if gene.extent is None:
        return message_figure("This gene has no coordinates. Import the data with an annotation to see its structure.")
    unannotated = novel_flanks(sashimi) if sashimi else []
    axis = GenomicAxis.over(_exonic_spans(gene) + unannotated, shorten=not true_scale)
    colours, legend = feature_colours(gene)
    if unannotated:
        dashed = {"color": INK, "width": 1.3, "dash": NOVEL_DASH}
        legend.append(line([None], [None], dashed, name="Unannotated junction", yaxis="y5"))
    tracks = _coverage_tracks(gene, sashimi, axis) if sashimi else []
    if gene.spans:
        tracks += [_effect_track(gene, axis, colours), _bin_track(gene, axis, colours)]
    if gene.drawn_isoforms:
        tracks.append(_isoform_track(gene, axis, colours))
    height = sum(track.heading + track.pixels for track in tracks) + _GAP * (len(tracks) - 1)
    yaxes, top = {}, height
    for track in tracks:
        top -= track.heading
        domain = [max(top - track.pixels, 0) / height, top / height]
        common = {"domain": domain, "anchor": "x", "fixedrange": True, "showgrid": False}
        yaxes[track.name.replace("y", "yaxis")] = common | track.yaxis
        top -= track.pixels + _GAP
    if gene.kind == "transcript" and gene.drawn_isoforms:
        yaxes["yaxis4"] = _isoform_results(gene, yaxes["yaxis"])
        legend.append(line([None], [None], {}, yaxis="y4"))  # Plotly draws no axis that has no trace.
    xaxis = {
        "title": {"text": _axis_title(gene, axis), "font": {"size": 13}},
        "range": [-0.008 * axis.length, 1.008 * axis.length],
        "anchor": tracks[-1].name,
        "tickangle": 0,
        **axis.ticks(),
    }
    return figure(
        [*(trace for track in tracks for trace in track.traces), *legend],
        xaxis=xaxis,
        **yaxes,
        annotations=[note for track in tracks for note in track.annotations],
        shapes=_bands(gene, axis, colours),
        height=height + _TOP + _BOTTOM,
        margin={"l": 100, "r": 24, "t": _TOP, "b": _BOTTOM},
        barmode="overlay",
        showlegend=True,
        legend={
            "y": 1 + 6 / height,
            "itemclick": False,
            "itemdoubleclick": False,
            "itemsizing": "trace",
            "font": {"size": 12},
        },
        meta={"members": gene.members, "genomic": axis.genomic.tolist(), "drawn": axis.drawn.tolist()},
    )


def _exonic_spans(gene: Gene) -> list[tuple[int, int]]:
    spans = [exon for isoform in gene.drawn_isoforms for exon in isoform.structure.exons]
    for feature, (start, end) in gene.spans.items():
        if gene.is_junction[feature]:
            spans += [] if gene.drawn_isoforms and _within(gene, start, end) else [(start - 30, start), (end, end + 30)]
        elif gene.kind not in ("event", "module", "class") or not gene.drawn_isoforms or end - start < 500:
            spans.append((start, end))
        else:  # A long one is mostly intron, and must not undo the shortening.
            spans += [(start, start + 1), (end - 1, end)]
    return spans


def _within(gene: Gene, start: int, end: int) -> bool:
    return any(
        isoform.structure.exons[0][0] <= start and end <= isoform.structure.exons[-1][1]
        for isoform in gene.drawn_isoforms
    )


def _axis_title(gene: Gene, axis: GenomicAxis) -> str:
    strand = {"+": ", + strand (5′ → 3′)", "-": ", − strand (3′ ← 5′)"}.get(gene.strand, "")
    chrom = short(gene.chrom or "")
    chrom = f"chromosome {chrom}" if len(chrom) <= 2 else chrom
    return f"Position on {chrom}{strand}{'; introns shortened' if axis.shortened else ''}"


def feature_colours(gene: Gene) -> tuple[list[str], list[Trace]]:
    """Each feature's colour, and legend entries for the colours in use."""
    fall, rise = directions(gene.design, gene.contrast)
    effects = gene.features["delta_usage" if gene.of_usage else "log2_fold_change"].to_numpy()
    plain, untested = ("No significant change", _UNCHANGED), ("Not tested", _PALE)
    if gene.row["reason"] == "no replicates" or (gene.row["features_tested"] == 0 and not gene.row["reason"]):
        untested = ("Not tested", _UNCHANGED)
    classes = [
        (rise if effect > 0 else fall) if hit else untested if np.isnan(p_value) else plain
        for hit, effect, p_value in zip(gene.feature_hits, effects, gene.features["p_value"].to_numpy(), strict=True)
    ]
    shown = [
        entry for entry in dict.fromkeys([fall, rise, plain, untested]) if entry in classes and gene.kind != "gene"
    ]
    if gene.kind != "transcript" and any(isoform.dropped for isoform in gene.drawn_isoforms):
        shown = [*(entry for entry in shown if entry != untested), ("Not tested, or prefiltered", _PALE)]
    if _differing_spans(gene):
        shown.append(("Where the switched isoforms differ", _DIFFERENCE))
    key = {"type": "scatter", "mode": "markers", "x": [None], "y": [None], "hoverinfo": "skip"}
    key["yaxis"] = "y" if gene.drawn_isoforms else "y2"
    legend = [
        key | {"name": name, "marker": {"symbol": "square", "size": 11, "color": colour}} for name, colour in shown
    ]
    return [colour for _, colour in classes], legend


def _coverage_tracks(gene: Gene, sashimi: Sashimi, axis: GenomicAxis) -> list[_Track]:
    groups, colours, names = sashimi.groups, group_colours(sashimi.groups), short_labels(sashimi.groups, 36)
    compared = [groups.index(group) for group in (gene.contrast.reference, gene.contrast.tested) if group]
    junctions, sizes = shown_junctions(sashimi), np.bincount(gene.design.group_index)
    tracks: list[_Track] = []
    # Shapes compare best when each track fills its own scale, and levels when all share one.
    depth = 1 if gene.of_usage else float(sashimi.coverage.max(initial=1))
    for group in sorted(list(dict.fromkeys([*compared, *range(len(groups))]))[:_MOST_TRACKS]):
        name, colour = f"y{5 + len(tracks)}", colours[groups[group]]
        traces, labels, yaxis = sashimi_track(sashimi, group, junctions, axis, colour, name, depth)
        heading = _row_title(f"<b>{names[group]}</b>, {counted(sizes[group], 'sample')}", name, 0)
        labels += [_row_title("Depth", name, 40), heading | {"xanchor": "left", "y": 1, "yanchor": "bottom"}]
        pixels = 124 if len(groups) <= 3 else 96
        tracks.append(_Track(name, pixels, yaxis | {"tickfont": {"size": 11}}, traces, labels, _HEADING))
    return tracks


def _row_title(text: str, yaxis: str, shift: int) -> dict[str, Any]:
    where = {"xref": "paper", "x": 0, "xanchor": "right", "xshift": -shift, "yref": f"{yaxis} domain", "y": 0.5}
    return where | {"text": text, "showarrow": False, "align": "right", "font": {"size": 12}}


def feature_hover(gene: Gene) -> list[str]:
    """For each feature: its name, place, change and q-value."""
    names = ("usage_reference", "usage_tested", "log2_fold_change", "q_value", "reason")
    texts = []
    for at, (before, after, change, q_value, reason) in enumerate(
        zip(*(gene.features[n].tolist() for n in names), strict=True)
    ):
        lines = [f"<b>{short(gene.feature_labels[at], 60)}</b>"]
        if at in gene.spans:
            start, end = gene.spans[at]
            lines.append(f"{escape(place(gene.chrom, start, end))} ({end - start:,} nt)")
        if not np.isnan(before + after):
            lines.append(f"{'PSI' if gene.kind == 'event' else 'Usage'} {percent(before)} → {percent(after)}")
        elif not np.isnan(change):
            lines.append(f"log2 fold change {change:+.2f}")
        texts.append("<br>".join([*lines, escape(capital(reason)) if reason else q_text(q_value)]))
    return texts


def _boxes(left: Any, right: Any, rows: Any, thickness: Any, colours: Any, **options: Any) -> Trace:
    plain = {
        "type": "bar",
        "orientation": "h",
        "showlegend": False,
        "hoverinfo": "text" if "hovertext" in options else "skip",
    }
    shape = {
        "base": np.round(left, 2).tolist(),
        "x": single(np.subtract(right, left)),
        "y": single(rows),
        "width": thickness,
    }
    # The outline keeps an exon visible when it is narrower than a pixel.
    return plain | shape | {"marker": {"color": colours, "line": {"color": colours, "width": 0.6}}} | options


def _effect_track(gene: Gene, axis: GenomicAxis, colours: list[str]) -> _Track:
    """Bins differ so much in length that their changes compare only as ratios; events share the scale of PSI."""
    as_ratio = gene.kind not in LOCAL_WHOLES and gene.features["log2_fold_change"].notna().any()
    effects = gene.features["log2_fold_change" if as_ratio else "delta_usage"].to_numpy()
    tested = gene.features["p_value"].notna().to_numpy() | (gene.row["reason"] == "no replicates")
    shown = np.array([at for at in gene.spans if tested[at] and np.isfinite(effects[at])], dtype=int)
    shown = shown[np.argsort(gene.feature_hits[shown], kind="stable")]
    left, right = axis([gene.spans[at] for at in shown]).reshape(-1, 2).T
    hover, as_point = feature_hover(gene), gene.is_junction[shown] | (gene.kind in ("event", "module", "class"))
    middle, traces = (left + right) / 2, []
    for own, is_point in ((~as_point, False), (as_point, True)):
        features = shown[own].tolist()
        fill = [colours[at] for at in features]
        trace = {"x": single(middle[own]), "y": single(effects[features]), "customdata": features, "yaxis": "y2"}
        trace |= {"hovertext": [hover[at] for at in features], "hoverinfo": "text", "showlegend": False}
        if is_point:
            traces.append(
                line(
                    broken(middle[own], middle[own]),
                    broken(0, effects[features]),
                    {"color": FAINT, "width": 1},
                    yaxis="y2",
                )
            )
            traces.append(
                trace
                | {"type": "scatter", "mode": "markers", "marker": {"color": fill, "size": 9, "symbol": "diamond"}}
            )
        else:
            marker = {"color": fill, "line": {"color": fill, "width": 0.6}}
            traces.append(trace | {"type": "bar", "width": (right - left)[own].round(2).tolist(), "marker": marker})
    reach = max(float(np.abs(effects[shown]).max(initial=0)), 0.5 if as_ratio else 0.05)
    tick = float(f"{0.8 * reach:.1g}")
    yaxis = {
        "range": [-1.2 * reach, 1.2 * reach],
        "tickvals": [-tick, 0, tick],
        "zeroline": True,
        "tickfont": {"size": 11},
    }
    words = (
        "Usage<br>log<sub>2</sub> ratio"
        if as_ratio
        else "Change<br>in PSI"
        if gene.kind == "event"
        else "Change<br>in usage"
    )
    return _Track(
        "y2",
        96,
        yaxis | ({} if as_ratio else {"tickformat": ".0%"}),
        traces,
        [_row_title(words, "y2", 40), *_hit_names(gene, axis, effects)],
    )


def _hit_names(gene: Gene, axis: GenomicAxis, effects: np.ndarray) -> list[dict[str, Any]]:
    """The short names of changed features, best first and as room allows, across the zero line from their marks."""
    placed: list[tuple[float, bool, int]] = []
    names = []
    for at in np.argsort(gene.features["p_value"].to_numpy(), kind="stable"):
        if at in gene.spans and gene.feature_hits[at] and len(gene.feature_labels[at]) <= 12:
            x, rises, size = (
                float(axis(gene.spans[at]).mean()),
                bool(effects[at] > 0),
                len(gene.feature_labels[at]),
            )
            if all(
                side != rises or abs(x - other) > 0.0055 * axis.length * (size + more) for other, side, more in placed
            ):
                placed.append((x, rises, size))
                where = {"x": x, "y": 0, "yref": "y2", "yanchor": "top" if rises else "bottom", "showarrow": False}
                names.append(where | {"text": escape(gene.feature_labels[at]), "font": {"size": 10}})
    return names


def _lanes(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each span, the first row in which it overlaps no other."""
    lanes = np.zeros(len(left), int)
    ends: list[float] = []
    for at in np.argsort(left, kind="stable"):
        lanes[at] = next((lane for lane, end in enumerate(ends) if end <= left[at]), len(ends))
        ends[lanes[at] : lanes[at] + 1] = [right[at]]
    return lanes


def _bin_track(gene: Gene, axis: GenomicAxis, colours: list[str]) -> _Track:
    features = np.array(list(gene.spans))
    (left, right), junction = axis(list(gene.spans.values())).T, gene.is_junction[features]
    lanes = np.zeros(len(features), int)
    lanes[~junction] = _lanes(left[~junction], right[~junction])
    lanes[junction] = _lanes(left[junction], right[junction] + 1) + lanes[~junction].max(initial=-1) + 1
    hover, fill, rows = feature_hover(gene), [colours[at] for at in features], int(lanes.max()) + 1
    boxes = _boxes(
        left,
        right,
        lanes,
        np.where(junction, 0.35, 0.8).tolist(),
        fill,
        yaxis="y3",
        customdata=features.tolist(),
        hovertext=[hover[at] for at in features],
    )
    # White edges part neighbouring bins, unless they would hide a narrow one.
    boxes["marker"]["line"]["color"] = np.where(right - left > axis.length / 250, "white", fill).tolist()
    yaxis = {"range": [rows - 0.5, -0.5], "visible": False}
    title = _row_title(capital(gene.nouns).replace(" and ", " and<br>"), "y3", 6)
    return _Track("y3", 20 if rows == 1 else min(12 * rows, 180), yaxis, [boxes], [title])


def _bands(gene: Gene, axis: GenomicAxis, colours: list[str]) -> list[dict[str, Any]]:
    """Pale stripes through all tracks: at the exonic features that changed, or where two switched isoforms differ."""
    hits = [at for at in gene.spans if gene.feature_hits[at] and not gene.is_junction[at] and gene.kind != "class"]
    stripes = [(gene.spans[at], translucent(colours[at], 0.13)) for at in hits[:60]]
    stripes += [(span, _DIFFERENCE) for span in _differing_spans(gene)]
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below", "line": {"width": 0}}
    return [band | dict(zip(("x0", "x1"), axis(span).tolist(), strict=True), fillcolor=fill) for span, fill in stripes]


def _differing_spans(gene: Gene) -> list[tuple[int, int]]:
    pair = switched_isoforms(gene)
    if pair is None:
        return []
    old, new = (isoform.structure for isoform in pair)
    return [
        span for each in compare_structures(old, new) for span in clip(private_spans(old, new), (each.start, each.end))
    ]


def _isoform_hover(isoform: Isoform) -> str:
    structure = isoform.structure
    coding = f"coding region {structure.coding_length:,} nt" if structure.cds else "no known coding region"
    remarks = [
        isoform.biotype.replace("_", " "),
        "likely NMD target" if structure.likely_nmd else "",
        "5′ end incomplete" if structure.incomplete_start else "",
        "3′ end incomplete" if structure.incomplete_end else "",
        "prefiltered" if isoform.dropped else "",
    ]
    lines = [
        isoform.id,
        f"{len(structure.exons)} exons, {structure.length:,} nt; {coding}",
        "; ".join(filter(None, remarks)),
    ]
    return "<br>".join(escape(text) for text in lines if text)


def _isoform_track(gene: Gene, axis: GenomicAxis, feature_colours: list[str]) -> _Track:
    isoforms = gene.drawn_isoforms
    members = gene.members if gene.kind == "transcript" else []
    feature_of = {isoforms[row].id: at for at, own in enumerate(members) for row in own}
    results = feature_hover(gene) if feature_of else []
    colours, hover = [], []
    for isoform in isoforms:
        at = feature_of.get(isoform.id)
        plain = _PALE if isoform.dropped or feature_of else _MODEL
        colours.append(plain if at is None else feature_colours[at])
        hover.append(
            f"{f'<b>{short(isoform.name, 60)}</b>' if at is None else results[at]}<br>{_isoform_hover(isoform)}"
        )
    rows = np.arange(len(isoforms))
    left, right = axis([(isoform.structure.exons[0][0], isoform.structure.exons[-1][1]) for isoform in isoforms]).T
    # Invisible bars across the rows take the pointer, and static/explorer.js tints them to mark isoforms.
    bands = _boxes(
        np.zeros(len(rows)), np.full(len(rows), axis.length), rows, 1, "rgba(0,0,0,0)", hovertext=hover, meta="rows"
    )
    bands["customdata"] = [feature_of.get(isoform.id, -1) for isoform in isoforms]
    traces = [bands]
    for colour in dict.fromkeys(colours):
        alike = [row for row in range(len(rows)) if colours[row] == colour]
        traces += _structures([isoforms[row] for row in alike], alike, axis, colour)
        traces.append(
            line(broken(left[alike], right[alike]), broken(rows[alike], rows[alike]), {"color": colour, "width": 1})
        )
    traces += _domain_boxes(gene, axis)
    names = short_names((isoform.name for isoform in isoforms), 22)
    pitch = 24 if len(rows) <= 12 else 17 if len(rows) <= 30 else 13
    labels = [
        f"<span style='color:{'#8793a0' if isoform.dropped else INK}'>{names[isoform.name]}</span>"
        + (remark("NMD") if isoform.structure.likely_nmd else "")
        + (remark("part") if isoform.structure.incomplete else "")
        for isoform in isoforms
    ]
    yaxis = {
        "range": [len(rows) - 0.4, -0.6],
        "tickvals": rows.tolist(),
        "ticktext": labels,
        "ticks": "",
        "showline": False,
        "ticklabelstandoff": 4,
    }
    return _Track("y", pitch * len(rows) + 4, yaxis | {"tickfont": {"size": 12 if pitch > 13 else 10}}, traces)


def _domain_boxes(gene: Gene, axis: GenomicAxis) -> list[Trace]:
    """A stripe within the exons that code for a domain. Disordered regions would hide the rest, and are left out."""
    traces: list[Trace] = []
    for name, colour in domain_colours(gene).items():
        pieces = [
            (*span, row)
            for row, isoform in enumerate(gene.drawn_isoforms)
            for part in isoform.domains or ()
            if part.name == name and part.kind != "disordered region"
            for span in isoform.structure.of_residues(isoform.first_codon, part.first_residue, part.last_residue)
        ]
        if pieces:
            starts, ends, rows = np.array(pieces).T
            traces.append(
                _boxes(
                    axis(starts), axis(ends), rows, 0.36, colour, name=short(name), showlegend=len(traces) < _MOST_NAMED
                )
            )
    return traces


def _structures(isoforms: list[Isoform], rows: list[int], axis: GenomicAxis, colour: str) -> list[Trace]:
    """Exons as boxes, taller where they code, and an arrow in each intron that has room for one."""
    exons, coding, arrows = [], [], []
    for isoform, row in zip(isoforms, rows, strict=True):
        own, (first, last) = isoform.structure.exons, isoform.structure.cds or (0, 0)
        exons += [(start, end, row) for start, end in own]
        coding += [(max(start, first), min(end, last), row) for start, end in own if start < last and end > first]
        if isoform.structure.strand in ("+", "-"):
            starts, ends = axis(own).T
            roomy = starts[1:] - ends[:-1] > axis.length / 45
            symbol = "triangle-right" if isoform.structure.strand == "+" else "triangle-left"
            arrows += [(x, row, symbol) for x in ((starts[1:] + ends[:-1]) / 2)[roomy].tolist()]
    traces = []
    for spans, thickness in ((exons, 0.34), (coding, 0.66)):
        if spans:
            starts, ends, levels = np.array(spans).T
            traces.append(_boxes(axis(starts), axis(ends), levels, thickness, colour))
    if arrows:
        x, y, symbols = zip(*arrows, strict=True)
        marker = {"symbol": list(symbols) if len(set(symbols)) > 1 else symbols[0], "size": 5, "color": colour}
        traces.append(line(single(x), single(y), {}, mode="markers", marker=marker))
    return traces


def _isoform_results(gene: Gene, names: dict[str, Any]) -> dict[str, Any]:
    """An axis on the right that gives each isoform's change."""
    columns = (gene.features[name].tolist() for name in ("usage_reference", "usage_tested", "log2_fold_change"))
    words = {}
    for id, hit, before, after, change in zip(gene.feature_ids, gene.feature_hits, *columns, strict=True):
        text = f"{percent(before)} → {percent(after)}" if not np.isnan(before + after) else ""
        if not gene.of_usage and not np.isnan(change):
            text = f"log<sub>2</sub> FC {change:+.1f}"
        words[id] = f"<b>{text}</b>" if hit else f"<span style='color:{MUTED}'>{text}</span>"
    ticks = ["" if isoform.dropped else words.get(isoform.id, "") for isoform in gene.drawn_isoforms]
    return {key: value for key, value in names.items() if key != "domain"} | {
        "overlaying": "y",
        "side": "right",
        "ticktext": ticks,
    }

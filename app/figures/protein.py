"""A gene's proteins on an axis of residues, with their domains."""

import plotly.graph_objects as go

from app.figures.parts import (
    Trace,
    axis,
    capital,
    figure,
    remark,
    row_axis,
    short,
    short_labels,
)
from app.figures.theme import FAINT, INK, MUTED, escape
from dtu_engine.views.gene import Domain, Gene, Isoform

_DOMAIN_COLOURS = ("#7fc8a9", "#f2d06b", "#b79ced", "#f4a6a0", "#9ad1e8", "#c5d86d", "#e3b587", "#e8a2d0")
"""Pale, so that they differ from the groups' colours and can be written on."""
_OTHER_COLOURS = {"signal peptide": "#c1272d", "membrane segment": INK, "disordered region": MUTED}


def proteins_of(gene: Gene) -> list[Isoform]:
    """The isoforms in which domains were looked for."""
    return [isoform for isoform in gene.drawn_isoforms if isoform.domains is not None]


def domain_colours(gene: Gene) -> dict[str, str]:
    """By name, the same in the gene's figure and in its proteins'."""
    parts = [part for isoform in proteins_of(gene) for part in isoform.domains or ()]
    names = dict.fromkeys(part.name for part in parts if part.kind == "domain")
    own = {name: _DOMAIN_COLOURS[at % len(_DOMAIN_COLOURS)] for at, name in enumerate(names)}
    return own | {part.name: _OTHER_COLOURS[part.kind] for part in parts if part.kind != "domain"}


def _hover(part: Domain) -> str:
    return f"<b>{escape(part.name)}</b><br>Residues {part.first_residue:,}–{part.last_residue:,}"


def protein_figure(gene: Gene) -> go.Figure:
    isoforms = proteins_of(gene)
    rows, lengths = list(range(len(isoforms))), [isoform.protein_length for isoform in isoforms]
    bar = {"type": "bar", "orientation": "h", "hoverinfo": "text"}
    sizes = [
        f"{length:,} aa, incomplete" if each.structure.incomplete else f"{length:,} aa"
        for each, length in zip(isoforms, lengths, strict=True)
    ]
    traces: list[Trace] = [
        bar
        | {"x": lengths, "y": rows, "width": 0.2, "marker": {"color": FAINT}, "showlegend": False, "hovertext": sizes}
        | {"text": sizes, "textposition": "outside", "cliponaxis": False, "constraintext": "none"}
        | {"textfont": {"size": 11, "color": MUTED}}
    ]
    for name, colour in domain_colours(gene).items():
        own = [(row, part) for row in rows for part in isoforms[row].domains or () if part.name == name]
        is_domain = own[0][1].kind == "domain"
        boxes = {
            "base": [part.first_residue - 1 for _, part in own],
            "x": [part.last_residue - part.first_residue + 1 for _, part in own],
            "y": [row for row, _ in own],
            "width": 0.7 if is_domain else 0.2 if own[0][1].kind == "disordered region" else 0.5,
            "marker": {"color": colour, "line": {"color": "white", "width": 0.5}},
            "hovertext": [_hover(part) for _, part in own],
            "name": short(name if is_domain else capital(name)),
        }
        traces.append(bar | boxes)
    labels = [
        name + remark("NMD") if each.structure.likely_nmd else name
        for each, name in zip(isoforms, short_labels((each.name for each in isoforms), 22), strict=True)
    ]
    return figure(
        traces,
        xaxis=axis("Residue", range=[0, 1.02 * max(lengths)]),
        yaxis=row_axis(labels, fixedrange=True),
        barmode="overlay",
        showlegend=True,
        legend={"itemclick": False, "itemdoubleclick": False, "font": {"size": 12}},
        margin={"r": 120},
        height=110 + 28 * len(rows),
    )

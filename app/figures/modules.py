"""The paths through a gene's splicing modules."""

import plotly.graph_objects as go

from app.figures.gene_model import feature_colours
from app.figures.parts import Trace, broken, figure, line
from app.figures.theme import FAINT, INK, escape
from dtu_engine.views.gene import Gene
from dtu_engine.views.sentences import percent

MOST_MODULES = 4
_ROW_PIXELS = 30
_OUTER_EXON = 0.04
"""The drawn length of a path's first and last exon, whose far ends junctions do not show. A module is 1 long."""


def module_figure(gene: Gene) -> go.Figure:
    """A row for each path of the best modules, from 5′ to 3′, with equal steps between a module's splice sites."""
    colours, legend = feature_colours(gene)
    best = gene.features.sort_values("p_value", kind="stable")["module"].unique()[:MOST_MODULES]
    traces: list[Trace] = []
    rows, labels, shares, y = [], [], [], 0.0
    for module in best:
        paths = gene.features[gene.features["module"] == module]
        edges = [[int(site) for site in introns.replace("-", ",").split(",")] for introns in paths["introns"]]
        sites = sorted({site for own in edges for site in own})
        for (at, path), own in zip(paths.iterrows(), edges, strict=True):
            drawn = [sites.index(site) / (len(sites) - 1) for site in own]
            exons = [drawn[0] - _OUTER_EXON, *drawn, drawn[-1] + _OUTER_EXON]
            style = {"color": INK if path.get("novel") else FAINT, "width": 1.5}
            style["dash"] = "dot" if path.get("novel") else "solid"
            hover = {"hoverinfo": "text", "hovertext": "Introns " + escape(path["introns"].replace(",", ", "))}
            traces.append(line(broken(drawn[::2], drawn[1::2]), broken([y] * (len(own) // 2), y), style))
            boxes = broken(exons[::2], exons[1::2]), broken([y] * (len(exons) // 2), y)
            traces.append(line(*boxes, {"color": colours[at], "width": 14}, **hover))
            if path[["usage_reference", "usage_tested"]].notna().all():
                text = f"{percent(path['usage_reference'])} → {percent(path['usage_tested'])}"
                shares.append({"text": text, "x": 1, "xref": "paper", "xanchor": "left", "y": y, "showarrow": False})
            rows.append(y)
            labels.append(escape(gene.feature_labels[at]))
            y += 1
        y += 0.7
    reach = [-2 * _OUTER_EXON, 1 + 2 * _OUTER_EXON][:: -1 if gene.strand == "-" else 1]
    names = {"tickvals": rows, "ticktext": labels, "showline": False, "ticks": "", "showgrid": False, "zeroline": False}
    return figure(
        traces + [entry | {"yaxis": "y"} for entry in legend],
        xaxis={"visible": False, "range": reach, "fixedrange": True},
        yaxis=names | {"range": [rows[-1] + 0.7, -0.7], "fixedrange": True},
        annotations=shares,
        margin={"r": 110, "b": 10},
        height=int(_ROW_PIXELS * y) + 60,
    )

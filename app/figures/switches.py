"""Gains against losses of each mechanism and consequence."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from app.figures.parts import (
    GUIDE,
    Trace,
    axis,
    capital,
    figure,
    row_axis,
    short,
    short_names,
)
from app.figures.theme import FAINT, INK, MUTED, PALETTE, SIGNIFICANT, escape, message_figure
from dtu_engine.switches.changes import CHANGES
from dtu_engine.views.sentences import q_text

MOST_CONTRASTS = 6
_ROW = 26


def summary_figure(summary: pd.DataFrame, contrast: str, q: float) -> go.Figure:
    """On the left the genes of one contrast, on the right the balance in each contrast.

    `customdata` is a contrast and the filter that lists the genes of a bar or point.
    """
    own = summary[summary["contrast"] == contrast]
    if own.empty:
        return message_figure("No hit has a known mechanism or consequence.").update_layout(height=140)
    names = list(dict.fromkeys([contrast, *summary["contrast"]]))[:MOST_CONTRASTS]
    changes = list(dict.fromkeys([*own["change"], *summary["change"][summary["contrast"].isin(names)]]))
    reach = 1.9 * max((own[["up", "down"]].max(axis=1) + own["both"]).max(), 1)
    traces = [_bars(own, way, q) for way in ("down", "up")]
    labels = short_names(names, 60)
    for at, name in enumerate(names):
        shift = 0.6 * ((at + 0.5) / len(names) - 0.5)
        colour = PALETTE[at] if len(names) > 1 else INK
        traces.append(_points(summary[summary["contrast"] == name], changes, shift, colour, q) | {"name": labels[name]})
    genes = f"Genes in {short(contrast, 100)}"
    share = {"range": [-0.03, 1.03], "tickformat": ".0%", "tickvals": [0, 1], "fixedrange": True}
    return figure(
        traces,
        xaxis=axis(genes, domain=[0, 0.66], range=[-reach, reach], showticklabels=False, ticks="", fixedrange=True),
        xaxis2=axis("Share on the right-hand side", domain=[0.7, 1], anchor="y", **share),
        yaxis=row_axis([capital(CHANGES[name].label) for name in changes], fixedrange=True),
        shapes=[{"type": "line", "xref": "x2", "x0": 0.5, "x1": 0.5, "yref": "paper", "y0": 0, "y1": 1, "line": GUIDE}],
        barmode="overlay",
        meta={"labelled_bars": True},
        showlegend=len(names) > 1,
        height=100 + max(_ROW, 8 * len(names)) * len(changes),
    )


def _bars(rows: pd.DataFrame, way: str, q: float) -> Trace:
    genes, other = rows[way] + rows["both"], "up" if way == "down" else "down"
    leads = (rows["q_value"] <= q) & (rows[way] > rows[other])
    words = [CHANGES[name].words(value) for name, value in zip(rows["change"], rows[f"{way}_means"], strict=True)]
    return {
        "type": "bar",
        "orientation": "h",
        "x": (genes if way == "up" else -genes).tolist(),
        "y": list(range(len(rows))),
        "width": 0.7,
        "marker": {"color": [SIGNIFICANT if lead else FAINT for lead in leads], "line": {"color": "white", "width": 1}},
        # Plotly would write the label of an empty bar on the right-hand side.
        "text": [
            f"{number:,} {value}" if number else "" for number, value in zip(genes, rows[f"{way}_means"], strict=True)
        ],
        "textposition": "outside",
        "textfont": {"size": 12, "color": [INK if lead else MUTED for lead in leads]},
        "cliponaxis": False,
        "constraintext": "none",
        "hovertext": [
            f"{capital(text)}: {number:,} of {known:,} genes"
            for text, number, known in zip(words, genes, rows["genes"], strict=True)
        ],
        "hoverinfo": "text",
        "customdata": list(zip(rows["contrast"], rows["change"] + "=" + rows[f"{way}_means"], strict=True)),
        "showlegend": False,
    }


def _points(rows: pd.DataFrame, changes: list[str], shift: float, colour: str, q: float) -> Trace:
    rows = rows[rows["share"].notna()]
    records: list[dict[str, Any]] = rows.to_dict("records")
    whiskers = {
        "array": (rows["share_high"] - rows["share"]).tolist(),
        "arrayminus": (rows["share"] - rows["share_low"]).tolist(),
    }
    return {
        "type": "scatter",
        "mode": "markers",
        "xaxis": "x2",
        "x": rows["share"].tolist(),
        "y": [changes.index(name) + shift for name in rows["change"]],
        "error_x": whiskers | {"color": colour, "thickness": 1, "width": 0},
        "marker": {
            "size": 7,
            "color": [colour if row["q_value"] <= q else "white" for row in records],
            "line": {"color": colour, "width": 1.5},
        },
        "hovertext": [
            f"{escape(row['contrast'])}<br>{capital(CHANGES[row['change']].label)}: {row['up']:,} {row['up_means']}, "
            f"{row['down']:,} {row['down_means']}<br>{q_text(row['q_value'])}"
            for row in records
        ],
        "hoverinfo": "text",
        "customdata": [(row["contrast"], row["change"]) for row in records],
    }

"""What became of each sample's reads."""

from collections import Counter
from collections.abc import Sequence

import plotly.graph_objects as go

from app.figures.parts import short
from app.figures.theme import ACCENT, FAINT, MOST_LABELS, PALETTE, escape, new_figure
from dtu_engine.import_report import SampleReport

_LOSS_COLOURS = (FAINT, *PALETTE[1:2], *PALETTE[3:], PALETTE[0])


def read_assignment_figure(samples: Sequence[SampleReport], as_shares: bool = True) -> go.Figure:
    """A stacked bar per sample. Reports list the reads that were used first."""
    totals: Counter[str] = Counter()
    for sample in samples:
        totals.update(sample.reads)
    names = [escape(sample.sample) for sample in samples]
    figure = new_figure(
        barmode="stack",
        height=130 + (24 if len(samples) <= 30 else 15) * min(len(samples), MOST_LABELS),
        legend={"traceorder": "normal"},
        xaxis={
            "title": "Share of reads" if as_shares else "Reads",
            "tickformat": ".0%" if as_shares else "~s",
            "range": [0, 1] if as_shares else None,
        },
        yaxis={
            "type": "category",
            "autorange": "reversed",
            "showgrid": False,
            "ticks": "",
            "tickvals": names[:MOST_LABELS],
            "ticktext": [short(sample.sample) for sample in samples[:MOST_LABELS]],
            "showticklabels": len(samples) <= MOST_LABELS,
            "ticksuffix": " ",
        },
    )
    for position, fate in enumerate(fate for fate, total in totals.items() if total > 0):
        reads = [sample.reads.get(fate, 0) for sample in samples]
        shares = [count / (sum(sample.reads.values()) or 1) for count, sample in zip(reads, samples, strict=True)]
        figure.add_bar(
            name=escape(fate),
            orientation="h",
            x=shares if as_shares else reads,
            y=names,
            hovertext=[f"{count:,.0f} reads, {share:.1%}" for count, share in zip(reads, shares, strict=True)],
            hovertemplate="%{y}<br>%{fullData.name}: %{hovertext}<extra></extra>",
            marker_color=_LOSS_COLOURS[(position - 1) % len(_LOSS_COLOURS)] if position else ACCENT,
        )
    return figure

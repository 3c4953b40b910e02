"""What became of each sample's reads."""

from collections import Counter
from collections.abc import Sequence

import plotly.graph_objects as go

from app.figures.parts import axis, figure, row_axis, short_labels
from app.figures.theme import ACCENT, FAINT, MOST_LABELS, PALETTE, escape
from dtu_engine.import_report import SampleReport

_LOSS_COLOURS = (FAINT, *PALETTE[1:2], *PALETTE[3:], PALETTE[0])


def read_assignment_figure(samples: Sequence[SampleReport], as_shares: bool = True) -> go.Figure:
    """A stacked bar per sample. Reports list the reads that were used first."""
    totals: Counter[str] = Counter()
    for sample in samples:
        totals.update(sample.reads)
    names, traces = [sample.sample for sample in samples], []
    for position, fate in enumerate(fate for fate, total in totals.items() if total > 0):
        reads = [sample.reads.get(fate, 0) for sample in samples]
        shares = [count / (sum(sample.reads.values()) or 1) for count, sample in zip(reads, samples, strict=True)]
        words = zip(names, reads, shares, strict=True)
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": escape(fate),
                "x": shares if as_shares else reads,
                "y": list(range(len(names))),
                "text": [escape(name) for name in names],  # For the source data.
                "textposition": "none",
                "hovertext": [f"{escape(name)}: {count:,.0f} reads, {share:.1%}" for name, count, share in words],
                "hovertemplate": "%{fullData.name}<br>%{hovertext}<extra></extra>",
                "marker": {"color": _LOSS_COLOURS[(position - 1) % len(_LOSS_COLOURS)] if position else ACCENT},
            }
        )
    return figure(
        traces,
        barmode="stack",
        height=130 + (24 if len(samples) <= 30 else 15) * min(len(samples), MOST_LABELS),
        legend={"traceorder": "normal"},
        xaxis=axis("Share of reads", tickformat=".0%", range=[0, 1]) if as_shares else axis("Reads", tickformat="~s"),
        yaxis=row_axis(short_labels(names, 24), showticklabels=len(samples) <= MOST_LABELS),
    )

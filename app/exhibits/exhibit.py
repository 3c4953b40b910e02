"""What an exhibit is, and the words that several of them share."""

from dataclasses import dataclass, field
from typing import Any

import plotly.graph_objects as go

from dtu_engine.results.file import Level, ResultFile
from dtu_engine.results.plots import PlotQuery

MOST_SAMPLES = 150
"""A figure with a row or a line for each sample shows this many, chosen evenly."""


THINNED = " Crowded regions are thinned; the source data hold every point."


@dataclass(frozen=True)
class Exhibit:
    title: str
    figure: go.Figure
    caption: str
    source: str
    """The path of its data under the analysis's REST address."""
    query: dict[str, Any] = field(default_factory=dict)


def plot_exhibit(title: str, figure: go.Figure, caption: str, name: str, query: PlotQuery) -> Exhibit:
    return Exhibit(title, figure, caption, f"plots/{name}", query.model_dump(exclude_defaults=True) | {"format": "tsv"})


def things(result: ResultFile, level: Level) -> str:
    """What the rows of a table are called."""
    return "genes" if level == "genes" else result.nouns


def some_drawn(result: ResultFile) -> str:
    total = len(result.design.samples)
    words = f" Of the {total:,} samples, {MOST_SAMPLES} are drawn, evenly from the groups; the source data hold all."
    return words if total > MOST_SAMPLES else ""

"""The quality of a study's libraries, as it is kept with a result."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, Field

from dtu_engine.errors import in_words

DISTANCES = (0, 250, 500, 750, 1000, 1500, 2000, 2500, 3000, 3500, 4000)
"""Bases from the 3' end of a transcript as long as the last, at which coverage is given."""
_DECAY_SPAN = 2000
DEGRADED, UNSPLICED, TRUNCATED = "degraded RNA", "unspliced RNA", "truncated reads"


class Measure(NamedTuple):
    title: str
    axis: str
    meaning: str
    in_sentence: str
    format: str
    notable: float
    """The smallest difference between groups that is worth a warning."""


MEASURES = {
    "decay": Measure(
        "Degradation",
        "Fall in log coverage per kb",
        "Over the last 2 kb of a transcript; at 0.35, coverage halves over that distance.",
        "The fall in log coverage per kb from the 3' end",
        ".2f",
        0.05,
    ),
    "unspliced": Measure(
        "Unspliced RNA",
        "Share of fragments from genes",
        "Pre-mRNA, judged from the reads in introns that no isoform retains.",
        "The share of unspliced RNA",
        ".1%",
        0.03,
    ),
    "unfitted": Measure(
        "Fragments that fit no isoform",
        "Share of fragments in exons",
        "They come from pre-mRNA or from isoforms that the annotation lacks, and count for no transcript.",
        "The share of fragments that fit no isoform",
        ".1%",
        0.05,
    ),
}


class SampleQuality(BaseModel):
    """A measure is missing where the data cannot give it."""

    sample: str
    coverage: list[float] | None = Field(default=None, description="At each distance, over that at the 3' end.")
    decay: float | None = Field(default=None, description="The fall in log coverage per kb, over the last 2 kb.")
    unspliced: float | None = Field(default=None, description="Of the fragments from genes, the share from pre-mRNA.")
    unfitted: float | None = Field(
        default=None, description="Of the uniquely mapped fragments in exons, the share that fits no isoform."
    )

    def with_curve(self, logs: Sequence[float]) -> Self:
        """`logs` are the log coverage at the `DISTANCES`."""
        decay = round(-logs[DISTANCES.index(_DECAY_SPAN)] / _DECAY_SPAN * 1000, 4) + 0.0
        return self.model_copy(update={"coverage": [round(math.exp(log), 4) for log in logs], "decay": decay})


class LibraryQuality(BaseModel):
    source: Literal["alignments", "counts"] = Field(
        description="From counts, coverage and decay are relative to the study's mean."
    )
    distances: list[int] = Field(default=list(DISTANCES), description="Bases from the 3' end.")
    samples: list[SampleQuality]
    corrected: list[str] = Field(default=[], description="What the counts were corrected for.")
    differences: list[str] = Field(default=[], description="A sentence for each measure that follows a contrast.")

    @property
    def summary(self) -> str:
        done = f"The counts were corrected for {in_words(self.corrected)}." if self.corrected else ""
        if self.differences:
            done = done or "The counts were not corrected, so some calls may reflect quality."
            sentences = ["RNA quality differs between the samples compared.", *self.differences, done]
        else:
            sentences = ["No clear difference in RNA quality was found between the samples compared.", done]
        if all(sample.decay is None for sample in self.samples):
            sentences.append("Too few genes have enough reads to measure degradation.")
        return " ".join(filter(None, sentences))

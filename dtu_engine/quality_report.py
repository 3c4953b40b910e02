"""The quality of a study's libraries, as it is kept with a result."""

import math
import statistics
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, Field

from dtu_engine.errors import Note, in_words, listing

DISTANCES = (0, 250, 500, 750, 1000, 1500, 2000, 2500, 3000, 3500, 4000)
"""Bases from the 3' end of a transcript as long as the last, at which coverage is given."""
_DECAY_SPAN = 2000
DEGRADED, UNSPLICED, TRUNCATED = "degraded RNA", "unspliced RNA", "truncated reads"
SAMPLE_FAULTS = {"decay": DEGRADED, "unspliced": UNSPLICED}
"""The measures by which a single sample is judged, and what a high value means."""
_MOST_NAMED = 5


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
    poor_samples: dict[str, list[str]] = Field(
        default={}, description="By measure, the samples that are far worse than the rest of their group."
    )

    @property
    def sample_warnings(self) -> list[Note]:
        """A warning for each measure in which some samples stand out."""
        notes = []
        for name, poor in self.poor_samples.items():
            measure, fault = MEASURES[name], SAMPLE_FAULTS[name]
            values = {sample.sample: getattr(sample, name) for sample in self.samples}
            own = in_words([f"{values[sample]:{measure.format}}" for sample in poor[:_MOST_NAMED]])
            usual = statistics.median(value for sample, value in values.items() if sample not in poor)
            who, them = ("Sample {} has", "it") if len(poor) == 1 else ("Samples {} have", "them")
            done = "The counts were corrected for this" if fault in self.corrected else "This was not corrected"
            text = (
                f"{who.format(listing(poor, _MOST_NAMED))} {fault}. {measure.in_sentence} is {own} there, and "
                f"typically {usual:z{measure.format}} in the other samples. {done}; to be sure of a hit, compare with "
                f"a run that excludes {them}."
            )
            notes.append(Note(text=text, level="warning"))
        return notes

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

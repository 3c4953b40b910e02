"""The quality of a study's libraries, as it is kept with a result."""

from typing import Literal

from pydantic import BaseModel

DISTANCES = (0, 250, 500, 750, 1000, 1500, 2000, 2500, 3000, 3500, 4000)
"""Bases from the 3' end of a transcript as long as the last, at which coverage is given."""
DECAY_SPAN = 2000


class SampleQuality(BaseModel):
    """A measure is missing where the data cannot give it."""

    sample: str
    coverage: list[float] | None = None
    """At each of the `distances`, over that at the 3' end."""
    decay: float | None = None
    """The fall in log coverage per kb, over the last 2 kb. Zero is even coverage."""
    unspliced: float | None = None
    """Of the fragments from genes, the share that comes from pre-mRNA."""
    unfitted: float | None = None
    """Of the uniquely mapped fragments in exons, the share that fits no isoform."""


class LibraryQuality(BaseModel):
    source: Literal["alignments", "counts"]
    """From counts, coverage and decay are relative to the study's mean."""
    distances: list[int] = list(DISTANCES)
    samples: list[SampleQuality]
    corrected: list[str] = []
    """What the counts were corrected for: "degraded RNA", "unspliced RNA"."""
    differences: list[str] = []
    """A sentence for each measure that differs along a contrast."""

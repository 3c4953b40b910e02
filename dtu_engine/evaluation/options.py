"""How to score results, and which analyses a benchmark runs. The CLI, the API and the forms use these models."""

from typing import Annotated

from pydantic import BaseModel, Field, field_validator

from dtu_engine.catalog.filters import FILTERS
from dtu_engine.catalog.methods import METHODS
from dtu_engine.errors import InputError
from dtu_engine.settings import BinsName, MethodName, RecordedSettings
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.thresholds import SCORED_LEVELS

OVERALL = "overall"
NAME_SEPARATOR = " / "
"""Between the method, bins, filter and replicates in the name of a benchmark's analysis."""
TRUE_FILTER = "true-isoform"
"""The isoform prefilter on the true usage, which only a simulation knows."""

Threshold = Annotated[float, Field(gt=0, le=1)]


class Scoring(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    threshold: list[Threshold] = Field(
        [], max_length=20, description="A q-value cut-off. Left out, 0.01, 0.05 and 0.1."
    )
    stratify: list[str] = Field(
        [], max_length=50, description="A truth column to split by. Left out, all that have a few distinct values."
    )
    shared_only: bool = Field(False, description="Score each method only on the genes that it tested.")

    @property
    def thresholds(self) -> list[float]:
        return sorted(set(self.threshold or SCORED_LEVELS))


class Grid(BaseModel, extra="forbid", frozen=True):
    """Every combination of these is run, but for those that do not go together."""

    method: list[MethodName] = Field([], max_length=50, description="A method to run. Left out, the usual ones.")
    bins: list[BinsName] = Field(
        [], max_length=50, description="Bins to count simulated reads in. Left out, exon bins, junctions, transcripts."
    )
    filter: list[str] = Field(
        [],
        max_length=50,
        description=f"A filter, as NAME or NAME:THRESHOLD; {TRUE_FILTER} uses the true usage. Left out, none, isoform.",
    )
    subset: list[Annotated[int, Field(ge=2, le=500)]] = Field(
        [], max_length=10, description="Use only this many of each group's replicates. Left out, all."
    )

    @field_validator("filter")
    @classmethod
    def _check_filters(cls, choices: list[str]) -> list[str]:
        for choice in choices:
            parse_filter(choice)
        return choices


class Run(BaseModel):
    """One finished analysis of a grid."""

    name: str
    settings: RecordedSettings
    true_threshold: float | None
    """Set where isoforms were dropped by their true usage."""
    subset: int | None = None
    """The replicates of each group that were used, where the grid had several such numbers."""
    features: int
    count_seconds: float
    """CPU time to prefilter and build the bins, after the reads were read."""
    test_seconds: float
    peak_mb: float

    @property
    def filter(self) -> str:
        if self.true_threshold is not None:
            return f"{TRUE_FILTER}:{self.true_threshold:g}"
        return (
            "none" if self.settings.filter == "none" else f"{self.settings.filter}:{self.settings.filter_threshold:g}"
        )


def check_grid(grid: Grid, scenario: Scenario) -> None:
    """Refuse what is wrong whatever the simulation will hold, before it is made."""
    if max(grid.subset, default=0) > scenario.replicates:
        raise InputError(
            f"A subset of {max(grid.subset)} replicates is more than the {scenario.replicates} that are simulated. "
            "Simulate more, or choose a smaller subset."
        )
    of_level = {METHODS[name].of_expression for name in grid.method}
    if len(of_level) > 1:
        raise InputError("Usage and expression methods answer to different truths. Run a benchmark for each.")
    if scenario.level == "gene" and of_level == {False}:
        raise InputError("Gene counts say nothing about usage. Choose expression methods, or simulate transcripts.")
    if scenario.output == "counts" and set(grid.bins) - {"transcript"}:
        raise InputError("Bins are built from reads. Simulate reads (the output 'bam'), or leave the bins out.")


def parse_filter(choice: str) -> tuple[str, float | None]:
    """The name and the threshold in `isoform:0.1`."""
    name, _, threshold = choice.partition(":")
    if name not in (names := [*FILTERS, TRUE_FILTER]):
        raise ValueError(f"'{name}' is no filter. Choose from {', '.join(names)}")
    if threshold and not (threshold.isascii() and threshold.replace(".", "", 1).isdigit()):
        raise ValueError(f"'{threshold}' is no threshold. Write it as in {name}:0.05")
    return name, float(threshold) if threshold else None

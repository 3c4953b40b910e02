"""What an import found in a study's files, and which rules it applied."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
from pydantic import BaseModel, computed_field, model_validator

from dtu_engine.catalog.entries import FeatureKind
from dtu_engine.errors import Note
from dtu_engine.quality_report import LibraryQuality

MAX_LISTED = 10_000


class SampleReport(BaseModel):
    """What is known about one sample from its files."""

    sample: str
    files: list[str] = []
    """Those of its lanes and mates, or the one table of all samples."""
    names_in_table: list[str] = []
    """What such a table calls it, or each of its lanes."""
    lanes: int = 1
    """How many lanes or runs were added up."""
    cells: int = 1
    """How many single cells were."""
    reads: dict[str, float] = {}
    """Reads or fragments by what became of them, in plain words; each is under exactly one heading."""
    layout: str | None = None
    strand: str | None = None
    fragment_lengths: list[float] | None = None
    """A histogram: position i holds the fragments of i bases."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def file(self) -> str:
        """`files` as one text, to show."""
        return ", ".join(self.files)

    @model_validator(mode="before")
    @classmethod
    def _with_files(cls, stored: Any) -> Any:
        """Earlier releases stored only `file`."""
        if isinstance(stored, dict) and "files" not in stored and stored.get("file"):
            return stored | {"files": stored["file"].split(", ")}
        return stored


def joined_report(sample: str, lanes: Sequence[SampleReport]) -> SampleReport:
    """One sample's report from those of its lanes."""
    reads: Counter[str] = Counter()
    for lane in lanes:
        reads.update(lane.reads)
    histograms = [lane.fragment_lengths for lane in lanes if lane.fragment_lengths]
    lengths = pd.DataFrame(histograms).sum().tolist() if len(histograms) > 1 else next(iter(histograms), None)
    own = {
        "sample": sample,
        "files": list(dict.fromkeys(file for lane in lanes for file in lane.files)),
        "names_in_table": [name for lane in lanes for name in lane.names_in_table],
        "lanes": sum(lane.lanes for lane in lanes),
        "cells": sum(lane.cells for lane in lanes) if any(lane.cells > 1 for lane in lanes) else 1,
        "reads": dict(reads),
        "fragment_lengths": lengths,
    }
    return lanes[0].model_copy(update=own)


class ImportReport(BaseModel):
    """What was found and which rules were applied."""

    format: str = "counts in memory"
    feature_kind: FeatureKind = "unknown"
    features: int = 0
    genes: int = 0
    has_alignments: bool = False
    has_annotation: bool = False
    has_bootstraps: bool = False
    novel_isoforms: int | None = None
    """How many an assembly added to the annotation; None without one."""
    unread_alignments: str | None = None
    """The `source` of alignments that lay beside the counts that were read."""
    quality: LibraryQuality | None = None
    """What those alignments showed of the RNA's quality, if they were looked at for that."""
    scaling: str | None = None
    samples: list[SampleReport] = []
    notes: list[Note] = []
    leftovers: dict[str, list[str]] = {}
    """IDs that only one side has, under a heading in plain words."""
    leftover_totals: dict[str, int] = {}
    """How many there are under each heading, as a long list is cut short."""
    checksums: dict[str, str] = {}
    """By file name, as `algorithm:digest`."""

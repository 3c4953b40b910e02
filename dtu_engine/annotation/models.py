"""Gene models as arrays. Coordinates are zero-based and half-open."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from dtu_engine.io.storage import load_parts, save_parts


@dataclass(frozen=True, eq=False)
class Annotation:
    """Transcripts, with those of a gene adjacent, and their exons in ascending genomic order.

    `transcripts` has a default index and the text columns `transcript_id` (unique), `transcript_name`, `gene_id`,
    `gene_name`, `gene_biotype`, `transcript_biotype` (empty where unknown), `chrom` and `strand` (+, - or .),
    and the integers `cds_start` and `cds_end` (stop codon included; both -1 without a coding region).
    A gene ID may occur on several chromosomes or strands; `locus_index` tells those apart.
    """

    transcripts: pd.DataFrame
    exon_offsets: np.ndarray
    """Transcript t owns the exons from `exon_offsets[t]` up to `exon_offsets[t + 1]`. All arrays are int64."""
    exon_starts: np.ndarray
    exon_ends: np.ndarray

    @cached_property
    def exon_transcript(self) -> np.ndarray:
        """For each exon, the row of its transcript."""
        return np.repeat(np.arange(len(self.transcripts)), np.diff(self.exon_offsets))

    @cached_property
    def locus_index(self) -> np.ndarray:
        """For each transcript, the number of its combination of gene, chromosome and strand."""
        return self.transcripts.groupby(["gene_id", "chrom", "strand"], sort=False).ngroup().to_numpy()

    @property
    def transcript_lengths(self) -> np.ndarray:
        return np.add.reduceat(self.exon_ends - self.exon_starts, self.exon_offsets[:-1])

    def exons(self, transcript: int) -> list[tuple[int, int]]:
        span = slice(self.exon_offsets[transcript], self.exon_offsets[transcript + 1])
        return list(zip(self.exon_starts[span].tolist(), self.exon_ends[span].tolist(), strict=True))

    def select(self, keep: np.ndarray) -> Self:
        """Keep the transcripts marked in a mask."""
        exons = keep[self.exon_transcript]
        offsets = np.append(0, np.cumsum(np.diff(self.exon_offsets)[keep]))
        transcripts = self.transcripts[keep].reset_index(drop=True)
        return type(self)(transcripts, offsets, self.exon_starts[exons], self.exon_ends[exons])

    def without(self, transcript_ids: Collection[str]) -> Self:
        if not transcript_ids:
            return self
        return self.select(~self.transcripts["transcript_id"].isin(transcript_ids).to_numpy())

    def save(self, folder: Path) -> None:
        save_parts(folder, {name: getattr(self, name) for name in self.__dataclass_fields__})

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_parts(folder))

"""Gene models as arrays. Coordinates are zero-based and half-open."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from dtu_engine.io.storage import load_parts, save_parts

TAGS = (
    *("mRNA_start_NF", "mRNA_end_NF", "cds_start_NF", "cds_end_NF"),
    *("MANE_Select", "MANE_Plus_Clinical", "Ensembl_canonical", "RefSeq_Select", "seleno"),
)
"""The tags that are kept, as Ensembl and GENCODE spell them. NF stands for "not found": that end is incomplete."""
NOVEL = "novel"
"""The biotype of an assembled isoform or gene, and a part of its ID."""


@dataclass(frozen=True, eq=False)
class Annotation:
    """Transcripts, with those of a gene adjacent, and their exons in ascending genomic order.

    `transcripts` has a default index and the text columns `transcript_id` (unique), `transcript_name`, `gene_id`,
    `gene_name`, `gene_biotype`, `transcript_biotype` (empty where unknown), `chrom` and `strand` (+, - or .),
    and the integers `cds_start` and `cds_end` (stop codon included; both -1 without a coding region).
    One that was read from a GTF or GFF3 file also has `cds_phase` (the bases before the first whole codon), `tags`
    (those of `TAGS` that apply, joined by commas) and `support_level` (1 to 5, or empty); version 0.1.0 kept none.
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

    def tagged(self, *tags: str) -> np.ndarray:
        """The mask of the transcripts that have any of these tags."""
        if "tags" not in self.transcripts:
            return np.zeros(len(self.transcripts), bool)
        return self.transcripts["tags"].str.contains("|".join(tags)).to_numpy(bool)

    def bases_before(self, positions: np.ndarray) -> np.ndarray:
        """For each transcript, how many of its bases lie left of its own one of `positions` on the genome."""
        inside = np.clip(positions[self.exon_transcript], self.exon_starts, self.exon_ends) - self.exon_starts
        return np.add.reduceat(inside, self.exon_offsets[:-1])

    def exons(self, transcript: int) -> list[tuple[int, int]]:
        span = slice(self.exon_offsets[transcript], self.exon_offsets[transcript + 1])
        return list(zip(self.exon_starts[span].tolist(), self.exon_ends[span].tolist(), strict=True))

    def select(self, keep: np.ndarray) -> Self:
        """Keep the transcripts marked in a mask."""
        return self.take(np.flatnonzero(keep))

    def take(self, rows: np.ndarray) -> Self:
        """These transcripts, in this order."""
        sizes = self.exon_offsets[rows + 1] - self.exon_offsets[rows]
        offsets = np.append(0, np.cumsum(sizes))
        exons = np.arange(offsets[-1]) + np.repeat(self.exon_offsets[rows] - offsets[:-1], sizes)
        transcripts = self.transcripts.take(rows).reset_index(drop=True)
        return type(self)(transcripts, offsets, self.exon_starts[exons], self.exon_ends[exons])

    @classmethod
    def concatenate(cls, parts: Sequence["Annotation"]) -> Self:
        """The transcripts of all parts in turn, with the columns that they share."""
        transcripts = pd.concat([part.transcripts for part in parts], join="inner", ignore_index=True)
        sizes = np.concatenate([np.diff(part.exon_offsets) for part in parts])
        starts = np.concatenate([part.exon_starts for part in parts])
        ends = np.concatenate([part.exon_ends for part in parts])
        return cls(transcripts, np.append(0, np.cumsum(sizes)), starts, ends)

    def without(self, transcript_ids: Collection[str]) -> Self:
        if not transcript_ids:
            return self
        return self.select(~self.transcripts["transcript_id"].isin(transcript_ids).to_numpy())

    def save(self, folder: Path) -> None:
        save_parts(folder, {name: getattr(self, name) for name in self.__dataclass_fields__})

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_parts(folder))

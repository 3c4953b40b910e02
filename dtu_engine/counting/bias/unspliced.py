"""Each gene's pre-mRNA, measured where no annotated exon lies.

An annotated retained intron is an exon of its isoform, so its reads never count as pre-mRNA here.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dtu_engine.counting.arrays import expand_ranges
from dtu_engine.counting.overlap import SENSE
from dtu_engine.counting.paths import BLOCK_JUNCTION, PathTable
from dtu_engine.counting.segments import EITHER, GeneModels

_PEAK, _PEAK_SLACK = 3.0, 3.0
"""An intron counts up to this many times its gene's density, plus a few fragments. More is an exon or a small gene."""
_WIDEST_GAP = 80
"""Mates with more bases between their segments probably have an intron spliced out between them."""


@dataclass(frozen=True, eq=False)
class Introns:
    """The segments without exons of every locus."""

    models: GeneModels
    locus: np.ndarray
    segment: np.ndarray
    bases: np.ndarray

    @classmethod
    def of(cls, models: GeneModels) -> Self:
        first, stop = models.locus_spans
        locus, segment = np.repeat(np.arange(len(first)), stop - first), expand_ranges(first, stop - first)
        free = models.segments.flags[segment] & EITHER == 0
        return cls(models, locus[free], segment[free], np.diff(models.segments.bounds)[segment[free]])

    def density(self, table: PathTable, strand: str, molecules: np.ndarray) -> tuple[np.ndarray, float]:
        """Each locus's unspliced fragments per base, and the sample's usual ratio of those to spliced ones.

        `molecules` are each transcript's fragments per base. A gene with little intron leans on the usual ratio.
        """
        models, loci = self.models, self.models.loci.rows
        left = table.mates[:, 0]
        starts = np.bincount(2 * table.cores[left >> 1, 0] + (left & 1), table.fragments, 2 * len(models.segments))
        allowed = models.locus_strand[self.locus, None] & SENSE[strand] > 0
        counts = np.einsum("is,is->i", starts.reshape(-1, 2)[self.segment], allowed)
        bases = np.bincount(self.locus, self.bases, loci)
        for _ in range(3):
            mean = np.bincount(self.locus, counts, loci) / np.maximum(bases, 1)
            counts = np.minimum(counts, _PEAK * mean[self.locus] * self.bases + _PEAK_SLACK)
        spliced = np.bincount(models.annotation.locus_index, molecules, loci)
        measured = (bases > 0) & (spliced > 0)
        if not measured.any():
            return np.zeros(loci), 0.0
        # Deep genes count about alike, and faint ones in proportion to their reads.
        weights = measured / (spliced + np.quantile(spliced[measured], 0.75))
        ratio = float(weights @ mean / (weights @ spliced))
        expected = ratio * spliced
        return expected * (np.bincount(self.locus, counts, loci) + 1) / (expected * bases + 1), ratio

    def share(self, density: np.ndarray, spliced_fragments: float) -> float:
        """Of the fragments from genes, those that come from pre-mRNA."""
        first, stop = self.models.locus_spans
        unspliced = density @ (self.models.segments.bounds[stop] - self.models.segments.bounds[first])
        return float(unspliced / max(unspliced + spliced_fragments, 1))


def could_be_unspliced(table: PathTable, models: GeneModels) -> np.ndarray:
    """For each row of the table's `mates`, whether pre-mRNA could give it."""
    spliced = np.maximum.reduceat(table.blocks[:, BLOCK_JUNCTION], table.block_offsets[:-1]) >= 0
    left, right = (table.mates >> 1).T
    bounds = models.segments.bounds
    gap = bounds[table.cores[:, 0]][right] - bounds[table.cores[:, 1] + 1][left]
    return ~(spliced[left] | spliced[right]) & (gap <= _WIDEST_GAP)

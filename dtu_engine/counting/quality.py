"""What a path table says about its sample: layout, strandedness, and the fate of every fragment."""

from dataclasses import dataclass

import numpy as np

from dtu_engine.counting.arrays import Lists, offsets_of, sorted_distinct
from dtu_engine.counting.overlap import Targets, count_overlaps
from dtu_engine.counting.paths import BLOCK_FIRST, BLOCK_LAST, PathTable
from dtu_engine.counting.segments import EITHER, FOREIGN, GENIC, MINUS, PLUS, GeneModels, Segments
from dtu_engine.errors import InputError
from dtu_engine.inputs import ReadOptions
from dtu_engine.thresholds import LONG_READ, LONG_SHARE

ASSIGNED = "In the exons of one gene"
AMBIGUOUS = "In the exons of several genes"
ANTISENSE = "In exons of the other strand"
INTRONIC = "In introns"
INTERGENIC = "Between genes"
UNANNOTATED = "On a contig without annotation"
MULTIMAPPED = "Mapped to several places"
_UNUSED = {
    "multimapped": MULTIMAPPED,
    "low_quality": "Low mapping quality",
    "unmapped": "Unmapped",
}

_STRANDED = 0.8
"""The share of fragments that must agree for a library to count as stranded."""
_TOLERABLE_LOSS = 0.3
_FEWEST_FOR_EVIDENCE = 20


def gene_targets(models: GeneModels) -> Targets:
    """A bin for the exons of each locus, grouped by gene."""
    locus = models.annotation.locus_index[models.exon_transcript]
    exons = sorted_distinct(locus << 32 | models.exon_first)
    # The longest exon from each start covers the others, which leaves far fewer ranges to expand.
    stops = np.zeros(len(exons), np.int64)
    np.maximum.at(stops, np.searchsorted(exons, locus << 32 | models.exon_first), models.exon_stop)
    by_segment = Lists.of_ranges(exons & 0xFFFFFFFF, stops, len(models.segments)).relabel(exons >> 32).distinct()
    return Targets(models.locus_strand, by_segment, models.locus_gene)


def is_long(table: PathTable) -> bool:
    return bool(table.read_lengths[LONG_READ + 1 :].sum() > LONG_SHARE * table.read_lengths.sum())


def bases_per_read(table: PathTable) -> float:
    return float(np.average(np.arange(len(table.read_lengths)), weights=table.read_lengths))


def layout_of(table: PathTable) -> str:
    paired, single = table.tallies["paired_reads"], table.tallies["single_reads"]
    if is_long(table) and single > paired:
        return "long reads"
    if min(paired, single) > 0.05 * (paired + single):
        return "paired and single"
    return "paired" if paired > single else "single"


@dataclass(frozen=True, eq=False)
class Survey:
    """A sample's fragments by the flags of the segments that they touch."""

    fragments: np.ndarray
    """16 by 2: by the union of those flags, and by whether read 1 runs forward or backward."""

    @classmethod
    def of(cls, table: PathTable, segments: Segments) -> "Survey":
        flags = np.zeros(len(table.blocks), np.uint8)
        first, stop = table.blocks[:, BLOCK_FIRST].astype(np.intp), table.blocks[:, BLOCK_LAST].astype(np.intp) + 1
        for bit in (PLUS, MINUS, GENIC, FOREIGN):
            before = offsets_of(segments.flags & bit)
            flags |= (before[stop] > before[first]) * np.uint8(bit)
        flags = np.bitwise_or.reduceat(flags, table.block_offsets[:-1])
        kinds = (flags[table.mates[:, 0] >> 1] | flags[table.mates[:, 1] >> 1]) * 2 + (table.mates[:, 0] & 1)
        return cls(np.bincount(kinds, table.fragments, 32).astype(np.int64).reshape(16, 2))

    def _with(self, strands: int) -> np.ndarray:
        return self.fragments[strands::4].sum(axis=0)

    @property
    def evidence(self) -> dict[str, int]:
        """Of the fragments in exons of one strand only, those that each kind of stranded library would give."""
        forward, reverse = self._with(PLUS) + self._with(MINUS)[::-1]
        return {"forward": int(forward), "reverse": int(reverse)}

    def choose_strand(self, options: ReadOptions, file: str) -> str:
        """The declared strandedness if the reads bear it out, or the inferred one."""
        evidence, declared = self.evidence, options.strand
        total = sum(evidence.values())
        if total < _FEWEST_FOR_EVIDENCE:
            return "none" if declared == "auto" else declared
        inferred = next((strand for strand, count in evidence.items() if count >= _STRANDED * total), "none")
        if declared == "auto":
            return inferred
        if declared == "none" or options.force_strand or evidence[declared] >= (1 - _TOLERABLE_LOSS) * total:
            return declared
        raise InputError(
            f"{file} was declared {declared} stranded, but only {evidence[declared] / total:.1%} of its {total:,} "
            f"telling fragments agree, so the others would be lost. The evidence says '{inferred}'. "
            f"Set the strand to 'auto' or '{inferred}', or force the declared one (--force-strand)."
        )

    def account(self, table: PathTable, strand: str, genes: Targets) -> dict[str, float]:
        """Every fragment under one heading."""
        overlaps = count_overlaps(table, strand, genes)
        assigned, totals = overlaps.groups.sum(), self.fragments.sum(axis=1)
        exonic = totals[np.arange(16) & EITHER > 0].sum()
        fates = {
            ASSIGNED: assigned,
            AMBIGUOUS: overlaps.ambiguous,
            ANTISENSE: exonic - assigned - overlaps.ambiguous,
            INTRONIC: totals[GENIC] + totals[GENIC | FOREIGN],
            INTERGENIC: totals[0],
            UNANNOTATED: totals[FOREIGN],
        } | {heading: table.tallies[name] for name, heading in _UNUSED.items()}
        return {heading: float(count) for heading, count in fates.items()}

"""The genome cut at every exon boundary, and the gene models laid over those segments.

A position is one integer here: the number of its contig, shifted left by 32 bits, plus the zero-based coordinate.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.counting.arrays import Lists, as_text, concatenated, offsets_of, pick, run_starts, sorted_distinct
from dtu_engine.errors import InputError
from dtu_engine.io.storage import load_parts, save_parts

CONTIG_SHIFT = 32
COORDINATE = (1 << CONTIG_SHIFT) - 1
LONGEST_CONTIG = (1 << 31) - 1

PLUS, MINUS, EITHER = 1, 2, 3
"""Strands as bit masks. On a segment they mean that an exon of that strand covers it."""
GENIC, FOREIGN = 4, 8
"""On a segment: it lies within a transcript's span; it stands for all contigs that the annotation lacks."""
STRAND_SIGNS = pd.Series([".", "+", "-", "."])

_FLANK = 4096
"""Long stretches without exons are cut this far from each end, so that coverage near genes keeps its detail."""
_EXON_CELL_BITS, _OTHER_CELL_BITS, _MOST_OTHER_CELLS = 4, 6, 128


@dataclass(frozen=True, eq=False)
class Segments:
    """Disjoint intervals that cover every contig, exonic or not. The last one stands for all foreign contigs."""

    contigs: list[str]
    bounds: np.ndarray
    """Segment s runs from position `bounds[s]` up to `bounds[s + 1]`."""
    flags: np.ndarray
    """uint8: PLUS, MINUS, GENIC and FOREIGN."""
    cell_bits: np.ndarray
    """Coverage is kept in cells of `2 ** cell_bits[s]` bases, counted from the start of segment s."""
    cell_offsets: np.ndarray
    junction_starts: np.ndarray
    """The annotation's distinct introns, in ascending order."""
    junction_ends: np.ndarray

    def __len__(self) -> int:
        return len(self.flags)

    @cached_property
    def digest(self) -> str:
        """The same for two annotations that give the same path tables."""
        content = hashlib.sha256("\n".join(self.contigs).encode())
        content.update(self.bounds.data)
        content.update(self.flags.data)
        return content.hexdigest()

    @cached_property
    def extents(self) -> np.ndarray:
        """For each contig, where its last exon ends."""
        ends = self.bounds[1:][self.flags & EITHER > 0]
        return ends[np.roll(run_starts(ends >> CONTIG_SHIFT), -1)] & COORDINATE

    def locate(self, positions: np.ndarray) -> np.ndarray:
        """The segment that holds each position."""
        return np.searchsorted(self.bounds, positions, side="right") - 1

    def coordinates(self, starts: np.ndarray, ends: np.ndarray, strands: np.ndarray) -> dict[str, object]:
        """The `chrom`, `start`, `end` and `strand` columns of a feature table."""
        return {
            "chrom": pick(pd.Series(self.contigs), starts >> CONTIG_SHIFT),
            "start": starts & COORDINATE,
            "end": ends & COORDINATE,
            "strand": pick(STRAND_SIGNS, strands),
        }

    def interval_names(self, starts: np.ndarray, ends: np.ndarray) -> pd.Series:
        """As in `chr1:101-200`, one-based and inclusive."""
        contigs = pick(pd.Series(self.contigs) + ":", starts >> CONTIG_SHIFT)
        return concatenated(contigs, as_text((starts & COORDINATE) + 1), "-", as_text(ends & COORDINATE))

    def save(self, folder: Path) -> None:
        save_parts(folder, {name: getattr(self, name) for name in self.__dataclass_fields__})

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_parts(folder))


@dataclass(frozen=True, eq=False)
class GeneModels:
    """An annotation in terms of segments. Exons of one transcript that touch are joined, as reads see them."""

    annotation: Annotation
    segments: Segments
    exon_transcript: np.ndarray
    exon_first: np.ndarray
    """Exon e covers the segments from `exon_first[e]` up to `exon_stop[e]`."""
    exon_stop: np.ndarray

    @classmethod
    def cut(cls, annotation: Annotation, runtime: Runtime = SERIAL) -> Self:
        """Cut the genome at the annotation's exon boundaries."""
        contigs = annotation.transcripts["chrom"].unique().tolist()
        starts, ends = exon_positions(annotation, contigs)
        bounds = _cut_points(starts, ends, len(contigs))
        transcript, first, stop = _place_exons(annotation, starts, ends, bounds, runtime)
        spliced = np.flatnonzero(transcript[1:] == transcript[:-1])
        flags, introns = runtime.both(
            lambda: _segment_flags(len(bounds) - 1, transcript, first, stop, _strand_masks(annotation)),
            lambda: sorted_distinct(stop[spliced] << 32 | first[spliced + 1]),
        )
        cells = _coverage_cells(bounds, flags)
        segments = Segments(contigs, bounds, flags, *cells, bounds[introns >> 32], bounds[introns & 0xFFFFFFFF])
        return cls(annotation, segments, transcript, first, stop)

    @classmethod
    def place(cls, annotation: Annotation, segments: Segments) -> Self:
        """Lay an annotation over the segments that were cut from it or from a superset of it."""
        starts, ends = exon_positions(annotation, segments.contigs)
        return cls(annotation, segments, *_place_exons(annotation, starts, ends, segments.bounds, SERIAL))

    @cached_property
    def exon_offsets(self) -> np.ndarray:
        """Transcript t owns the exons from `exon_offsets[t]` up to `exon_offsets[t + 1]`."""
        return np.append(np.flatnonzero(run_starts(self.exon_transcript)), len(self.exon_transcript))

    @cached_property
    def exon_before(self) -> np.ndarray:
        """For each exon, the bases of its transcript that lie to its left on the genome."""
        before = offsets_of(self.segments.bounds[self.exon_stop] - self.segments.bounds[self.exon_first])
        return before[:-1] - before[self.exon_offsets[self.exon_transcript]]

    @cached_property
    def transcript_lengths(self) -> np.ndarray:
        return self.annotation.transcript_lengths

    @cached_property
    def transcript_strand(self) -> np.ndarray:
        return _strand_masks(self.annotation)

    @cached_property
    def transcript_gene(self) -> np.ndarray:
        """For each transcript, its row in `genes`."""
        return pd.factorize(self.annotation.transcripts["gene_id"])[0]

    @cached_property
    def genes(self) -> pd.DataFrame:
        """`gene_id` and `gene_name`."""
        heads = run_starts(self.transcript_gene)
        return self.annotation.transcripts.loc[heads, ["gene_id", "gene_name"]].reset_index(drop=True)

    @cached_property
    def loci(self) -> Lists:
        """The transcripts of each combination of gene, contig and strand."""
        index = self.annotation.locus_index
        return Lists.of_labels(index, index.max() + 1)

    @cached_property
    def transcript_spans(self) -> tuple[np.ndarray, np.ndarray]:
        """Each transcript's first segment, and the segment after its last."""
        return self.exon_first[self.exon_offsets[:-1]], self.exon_stop[self.exon_offsets[1:] - 1]

    @cached_property
    def locus_spans(self) -> tuple[np.ndarray, np.ndarray]:
        first, stop = self.transcript_spans
        return self.loci.reduce(np.minimum, first), self.loci.reduce(np.maximum, stop)

    @cached_property
    def locus_strand(self) -> np.ndarray:
        return self.transcript_strand[self.loci.heads]

    @cached_property
    def segment_exons(self) -> Lists:
        return Lists.of_ranges(self.exon_first, self.exon_stop, len(self.segments))

    @cached_property
    def exon_junction(self) -> np.ndarray:
        """For each exon, the number among the segments' junctions of the intron after it; -1 for a last exon."""
        segments = self.segments
        known = segments.locate(segments.junction_starts) << 32 | segments.locate(segments.junction_ends)
        spliced = np.flatnonzero(self.exon_transcript[1:] == self.exon_transcript[:-1])
        junction = np.full(len(self.exon_transcript), -1)
        junction[spliced] = np.searchsorted(known, self.exon_stop[spliced] << 32 | self.exon_first[spliced + 1])
        return junction

    @cached_property
    def junction_exons(self) -> Lists:
        """For each of the segments' junctions, the exons that it follows; none if its isoforms were dropped."""
        return Lists.of_labels(self.exon_junction, len(self.segments.junction_starts))

    def transcript_names(self, transcripts: Lists) -> pd.Series:
        """The `transcripts` column of a feature table."""
        return transcripts.joined(self.annotation.transcripts["transcript_id"], ",")

    @cached_property
    def locus_gene(self) -> np.ndarray:
        return self.transcript_gene[self.loci.heads]

    def gene_groups(self, genes: Lists) -> tuple[pd.DataFrame, np.ndarray]:
        """Name sets of genes as in `A+B`. Gives `gene_id` and `gene_name` of the different sets, and each one's row."""
        groups, rows = genes.distinct().unique()
        ids, names = self.genes["gene_id"], self.genes["gene_name"]
        merged = groups.joined(names.mask(names == "", ids), "+")
        names = pick(names, groups.heads).mask(groups.sizes > 1, merged)
        return pd.DataFrame({"gene_id": groups.joined(ids, "+"), "gene_name": names}), rows


def exon_positions(annotation: Annotation, contigs: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Where the annotation's exons start and end, as positions."""
    if annotation.exon_ends.max() > LONGEST_CONTIG:
        raise InputError(
            f"The annotation has exons beyond base {LONGEST_CONTIG:,}, which alignment files cannot address. "
            "Use the annotation of the split chromosomes that the reads were aligned to."
        )
    codes, names = pd.factorize(annotation.transcripts["chrom"])
    origin = (pd.Index(contigs).get_indexer(names)[codes] << CONTIG_SHIFT)[annotation.exon_transcript]
    return origin + annotation.exon_starts, origin + annotation.exon_ends


def _strand_masks(annotation: Annotation) -> np.ndarray:
    strand = annotation.transcripts["strand"]
    return np.select([strand == "+", strand == "-"], [PLUS, MINUS], EITHER).astype(np.uint8)


def _cut_points(starts: np.ndarray, ends: np.ndarray, contigs: int) -> np.ndarray:
    bounds = sorted_distinct(np.concatenate([starts, ends, np.arange(contigs + 1) << CONTIG_SHIFT]))
    wide = np.flatnonzero(np.diff(bounds) > 4 * _FLANK)
    beyond = [(contigs + 1) << CONTIG_SHIFT]
    return np.sort(np.concatenate([bounds, bounds[wide] + _FLANK, bounds[wide + 1] - _FLANK, beyond]))


def _place_exons(
    annotation: Annotation, starts: np.ndarray, ends: np.ndarray, bounds: np.ndarray, runtime: Runtime
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    opens = run_starts(annotation.exon_transcript)
    opens[1:] |= starts[1:] > ends[:-1]
    starts, ends = starts[opens], np.maximum.reduceat(ends, np.flatnonzero(opens))
    first, stop = runtime.both(lambda: _cuts_at(starts, bounds), lambda: _cuts_at(ends, bounds))
    return annotation.exon_transcript[opens], first, stop


def _cuts_at(positions: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    cuts = np.searchsorted(bounds[:-1], positions)
    if not np.array_equal(bounds[cuts], positions):
        raise InputError("The alignments were read with another annotation. Import them again with this one.")
    return cuts


def _segment_flags(
    count: int, transcript: np.ndarray, first: np.ndarray, stop: np.ndarray, strands: np.ndarray
) -> np.ndarray:
    flags = np.zeros(count, np.uint8)
    opens = run_starts(transcript)
    ranges = {bit: (strands[transcript] & bit > 0,) * 2 for bit in (PLUS, MINUS)} | {GENIC: (opens, np.roll(opens, -1))}
    for bit, (firsts, stops) in ranges.items():
        depth = np.cumsum(np.bincount(first[firsts], minlength=count) - np.bincount(stop[stops], minlength=count))
        flags[depth > 0] |= bit
    flags[-1] = FOREIGN
    return flags


def _coverage_cells(bounds: np.ndarray, flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.diff(bounds)
    coarse = np.maximum(_OTHER_CELL_BITS, np.ceil(np.log2(lengths / _MOST_OTHER_CELLS)).astype(np.int64))
    bits = np.where(flags & EITHER > 0, _EXON_CELL_BITS, coarse)
    bits[lengths > LONGEST_CONTIG] = CONTIG_SHIFT
    return bits.astype(np.uint8), offsets_of(((lengths - 1) >> bits) + 1)

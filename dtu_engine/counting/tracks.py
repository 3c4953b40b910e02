"""Coverage and junction counts of one region, read from saved alignments without loading them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.counting.arrays import distinct_intervals, expand_ranges, find_intervals, sorted_distinct
from dtu_engine.counting.paths import table_folder
from dtu_engine.counting.segments import CONTIG_SHIFT, COORDINATE, LONGEST_CONTIG
from dtu_engine.io.storage import load_parts


@dataclass(frozen=True, eq=False)
class Tracks:
    """Uniquely mapped reads of both strands. Coordinates are zero-based and half-open."""

    samples: tuple[str, ...]
    edges: np.ndarray
    """Step i runs from `edges[i]` up to `edges[i + 1]`: 16 bases in exons, more elsewhere, and cut at each junction."""
    coverage: np.ndarray
    """float32, samples by steps: the depth of reads."""
    junctions: pd.DataFrame
    """`start` and `end` of each intron that reads show and that overlaps the region, and whether it is `novel`."""
    junction_counts: np.ndarray
    """Junctions by samples: fragments."""


def read_tracks(folder: Path, chrom: str, start: int, end: int) -> Tracks:
    """`folder` was written by `Alignments.save`; `chrom` is spelled as in the annotation."""
    names = load_parts(folder / "names")
    samples = tuple(names["samples"])
    start, end = max(start, 0), min(end, LONGEST_CONTIG)
    if chrom not in names["contigs"] or start >= end:
        nothing = pd.DataFrame({"start": 0, "end": 0, "novel": False}, index=range(0))
        flat = np.zeros((len(samples), 1), np.float32)
        return Tracks(samples, np.array([start, end]), flat, nothing, np.zeros((0, len(samples)), np.int64))
    origin = names["contigs"].index(chrom) << CONTIG_SHIFT
    start, end = origin + start, origin + end
    tables = [table_folder(folder, number) for number in range(len(samples))]
    starts, ends, fragments, reads = _junctions(tables, start, end)
    cells, cell_starts = _cells(folder / "segments", start, end)
    edges = sorted_distinct(np.clip(np.concatenate([cell_starts, starts, ends, [end]]), start, end))
    step_cells = cells[np.searchsorted(cell_starts, edges[:-1], side="right") - 1]
    # Spans vary smoothly along a transcript and junctions are exact, so their difference is sharp at exon ends.
    skipping = np.zeros((len(edges), len(samples)), np.int64)
    np.add.at(skipping, np.searchsorted(edges, np.maximum(starts, start)), reads)
    np.subtract.at(skipping, np.searchsorted(edges, np.minimum(ends, end)), reads)
    spans = np.stack([_span_depths(table, step_cells) for table in tables])
    coverage = np.maximum(spans - np.cumsum(skipping[:-1], axis=0).T, 0).astype(np.float32)
    known = _overlapping(folder / "segments", start, end)[1:]
    novel = find_intervals(starts, ends, known) < 0
    junctions = pd.DataFrame({"start": starts & COORDINATE, "end": ends & COORDINATE, "novel": novel})
    shown = fragments.any(axis=1)
    return Tracks(samples, edges & COORDINATE, coverage, junctions[shown].reset_index(drop=True), fragments[shown])


def _mapped(folder: Path, name: str) -> np.ndarray:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r", allow_pickle=False))


def _overlapping(folder: Path, start: int, end: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, starts and ends of the stored junctions that overlap a region."""
    starts, ends = _mapped(folder, "junction_starts"), _mapped(folder, "junction_ends")
    low, high = np.searchsorted(starts, [start & ~COORDINATE, end])
    rows = low + np.flatnonzero(ends[low:high] > start)
    return rows, starts[rows], ends[rows]


def _junctions(tables: list[Path], start: int, end: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Starts, ends, and the fragments and reads of each junction by sample."""
    rows, starts, ends = zip(*(_overlapping(table, start, end) for table in tables), strict=True)
    all_starts, all_ends, numbers = distinct_intervals(np.concatenate(starts), np.concatenate(ends))
    fragments, reads = np.zeros((2, len(all_starts), len(tables)), np.int64)
    for column, own in enumerate(np.split(numbers, np.cumsum([len(own) for own in rows])[:-1])):
        fragments[own, column] = _mapped(tables[column], "junction_fragments")[rows[column], 2]
        reads[own, column] = _mapped(tables[column], "junction_reads")[rows[column]]
    return all_starts, all_ends, fragments, reads


def _cells(folder: Path, start: int, end: int) -> tuple[np.ndarray, np.ndarray]:
    """The numbers and starts of the coverage cells of the segments that overlap a region."""
    bounds, offsets = _mapped(folder, "bounds"), _mapped(folder, "cell_offsets")
    first, last = np.searchsorted(bounds, [start, end - 1], side="right") - 1
    sizes = np.diff(offsets[first : last + 2])
    segment = np.repeat(np.arange(first, last + 1), sizes)
    cells = expand_ranges(offsets[first : last + 1], sizes)
    return cells, bounds[segment] + (cells - offsets[segment] << _mapped(folder, "cell_bits")[segment])


def _span_depths(table: Path, cells: np.ndarray) -> np.ndarray:
    changes, depths = _mapped(table, "span_cells"), _mapped(table, "span_depths")
    latest = np.searchsorted(changes, cells.astype(changes.dtype), side="right") - 1
    return np.where(latest >= 0, depths[latest], 0) if len(depths) else np.zeros(len(cells), np.int32)

"""What the pass has seen so far, and the path table that follows from it."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.counting import _records, _tracing
from dtu_engine.counting._hashing import new_table, table_with_room
from dtu_engine.counting.arrays import Lists, distinct_intervals, expand_ranges, offsets_of, run_starts
from dtu_engine.counting.overlap import count_junctions
from dtu_engine.counting.paths import BLOCK_FIRST, BLOCK_JUNCTION, BLOCK_LAST, PathTable
from dtu_engine.counting.segments import CONTIG_SHIFT, EITHER, Segments
from dtu_engine.counting.stream import DamagedFile

LONGEST_FRAGMENT = 1000
_LONGEST_READ = 20_000
_MOST_WINDOWS = 1 << 22
_FRAGMENT_BUFFER = 1 << 23
_SEAM = 4096


class _Fragments:
    """Fragment keys and their counts. Sorting them a buffer at a time beats a hash table."""

    def __init__(self) -> None:
        self.buffer, self.filled = np.empty(0, np.int64), 0
        self.keys, self.counts = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self._full: list[np.ndarray] = []
        self._compacting = threading.Lock()

    def make_room(self, fragments: int) -> None:
        if self.filled + fragments > len(self.buffer):
            self._full.append(self.buffer[: self.filled])
            self.buffer, self.filled = np.empty(max(fragments, _FRAGMENT_BUFFER), np.int64), 0

    def compact(self) -> None:
        """Count the full buffers. Another thread may fill the next one meanwhile."""
        if self._full and self._compacting.acquire(blocking=False):
            try:
                while self._full:
                    self._count(self._full.pop())
            finally:
                self._compacting.release()

    def finish(self) -> None:
        self._full.append(self.buffer[: self.filled])
        self.compact()

    def _count(self, fragments: np.ndarray) -> None:
        fragments.sort()
        heads = np.flatnonzero(run_starts(fragments))
        keys = np.concatenate([self.keys, fragments[heads]])
        counts = np.concatenate([self.counts, np.diff(heads, append=len(fragments))])
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        heads = np.flatnonzero(run_starts(keys))
        self.keys, self.counts = keys[heads], np.add.reduceat(counts[order], heads)


def _with_rows(array: np.ndarray, rows: int, keep: int = 0) -> np.ndarray:
    """The array itself if it has so many rows, else a larger one that starts with its first `keep` rows."""
    if len(array) >= rows:
        return array
    larger = np.empty((2 * rows, *array.shape[1:]), array.dtype)
    larger[:keep] = array[:keep]
    return larger


def _lookup(segments: Segments) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """What `trace` needs to find a position: the segments side by side, and the first segment of each window."""
    grid = np.zeros((len(segments) + 1, 2), np.int64)
    grid[:, 0] = segments.bounds
    grid[:, 1] = segments.cell_offsets << _tracing.CELL_SHIFT
    grid[:-1, 1] |= segments.cell_bits | np.where(segments.flags & EITHER, _tracing.EXONIC, 0)
    extents = np.append(segments.extents, 0)
    bits = max(5, int(extents.sum() // _MOST_WINDOWS).bit_length())
    offsets = offsets_of((extents >> bits) + 2)
    contig = segments.bounds >> CONTIG_SHIFT
    first_window = offsets[contig] + (segments.bounds - (contig << CONTIG_SHIFT) + (1 << bits) - 1 >> bits)
    first_window[:-1] = np.minimum(first_window[:-1], offsets[contig[:-1] + 1])
    return grid, np.repeat(np.arange(len(segments), dtype=np.int32), np.diff(first_window)), offsets, bits


class Tally:
    """What has been seen so far. The kernels never allocate, so room is made here before each chunk."""

    def __init__(self, segments: Segments, min_mapq: int, tied_mapq: int = _records.TIED_MAPQ) -> None:
        self.segments, self.lookup = segments, _lookup(segments)
        self.contigs, self.mapq = np.zeros(0, np.int64), (min_mapq, tied_mapq)
        self.earlier_records = self.orphans = 0
        self.rest = np.zeros(0, np.uint8)
        self.reads = np.empty((0, _records.COLUMNS), np.int64)
        self.traces = np.empty((0, _tracing.TRACE_COLUMNS), np.int64)
        self.gaps = np.empty((0, 2), np.int64)
        self.table, self.known = new_table(0), 0
        self.paths, self.path_gaps = np.empty((0, _tracing.PATH_COLUMNS), np.int32), np.empty((0, 2), np.int64)
        self.waiting, self.unpaired = new_table(0), 0
        self.fragments, self.places = _Fragments(), [np.zeros((0, 2), np.int64)]
        self.coverage = np.zeros(segments.cell_offsets[-1] + 1, np.int32)
        self.read_lengths = np.zeros(_LONGEST_READ + 1, np.int64)
        self.fragment_lengths = np.zeros(LONGEST_FRAGMENT + 1, np.int64)
        self.tallies = np.zeros(_records.TALLIES, np.int64)

    @property
    def records(self) -> int:
        """Those of the present file."""
        seen = self.tallies[[_records.SECONDARY, _records.PAIRED_READS, _records.SINGLE_READS]].sum()
        return int(seen) - self.earlier_records

    def start_file(self, contigs: np.ndarray) -> None:
        """`contigs` translates the file's contig numbers into ours. Mates are never joined across files."""
        self.orphans += self._release_orphans()
        self.earlier_records += self.records
        self.contigs = contigs

    def add(self, chunk: memoryview) -> None:
        data = np.frombuffer(chunk, np.uint8)
        if self.rest.size:
            # Only the record that spans two chunks is copied, unless it is a very long one.
            used = self._take_records(np.concatenate([self.rest, data[:_SEAM]])) - len(self.rest)
            data = data[used:] if used >= 0 else np.concatenate([self.rest, data])
        self.rest = data[self._take_records(data) :].copy()

    def _take_records(self, data: np.ndarray) -> int:
        """Count the whole records at the start of `data`, and give their bytes."""
        self.reads = _with_rows(self.reads, len(data) // _records.SMALLEST_RECORD + 1)
        self.gaps = _with_rows(self.gaps, len(data) // 8 + 1)
        rules = self.contigs, len(self.segments.contigs), *self.mapq
        used, rows, named = _records.decode(data, *rules, self.reads, self.gaps, self.tallies)
        if used < 0:
            raise DamagedFile(f"a record is broken, near number {self.records + 1:,}")
        reads = self.reads[:rows]
        self._trace(reads, most_gaps=used // 8)
        if named:
            places = np.empty((named, 2), np.int64)
            rows, stored = _tracing.set_aside(reads, self.traces, self.lookup[0], places)
            self.places.append(places[:stored].copy())
        self._pair(reads[:rows])
        return used

    def _trace(self, reads: np.ndarray, most_gaps: int) -> None:
        self.traces = _with_rows(self.traces, len(reads))
        _tracing.trace(reads, self.gaps, *self.lookup, self.traces, self.read_lengths, self.fragment_lengths)
        stored = int(self.paths[self.known - 1, _tracing.GAPS_END]) if self.known else 0
        self.table = table_with_room(self.table, self.known + len(reads))
        self.paths = _with_rows(self.paths, self.known + len(reads), self.known)
        self.path_gaps = _with_rows(self.path_gaps, stored + most_gaps, stored)
        store = self.table, self.paths, self.path_gaps, self.known
        self.known = _tracing.intern(reads, self.gaps, self.traces, *store, self.coverage)

    def _pair(self, reads: np.ndarray) -> None:
        fragments = self.fragments
        fragments.make_room(len(reads))
        self.waiting = table_with_room(self.waiting, self.unpaired + len(reads))
        fragments.filled, change = _tracing.pair(reads, self.waiting, fragments.buffer, fragments.filled, self.tallies)
        self.unpaired += change

    def _release_orphans(self) -> int:
        """Give each read that still waits an unmapped mate. Gives the number whose mate should have been there."""
        left, self.waiting = self.waiting[self.waiting[:, 0] != 0], new_table(0)
        for start in range(0, len(left), 1 << 16):
            states = left[start : start + (1 << 16), 1]
            reads = np.zeros((len(states), 2, _records.COLUMNS), np.int64)
            reads[:, :, _records.PAIR_KEY] = 4, 5
            reads[:, 0, _records.STATE], reads[:, 1, _records.STATE] = states, _records.UNMAPPED
            self.unpaired = 0
            self._pair(reads.reshape(-1, _records.COLUMNS))
        return int(np.count_nonzero((left[:, 0] & 2 == 0) & (left[:, 1] >= 0)))

    def finish(self, checksum: str, runtime: Runtime = SERIAL) -> PathTable:
        orphans = self.orphans + self._release_orphans()
        ordered, _ = runtime.both(self._genomic_order, self.fragments.finish)
        order, reads = ordered
        firsts = self.paths[order, _tracing.FIRST]
        contigs = (self.segments.bounds[firsts] >> CONTIG_SHIFT).astype(np.int32)
        states = np.empty((len(order), 2), np.int64)
        states[order] = np.arange(states.size).reshape(-1, 2)
        of_pairs, of_reads = runtime.both(
            lambda: _renumbered(self.fragments.keys, self.fragments.counts, states.ravel(), contigs),
            lambda: self._describe_reads(order, reads),
        )
        mates, broken, fragments = of_pairs
        table = PathTable(
            **of_reads,
            **_tied_fragments(self.places, states.ravel()),
            mates=mates,
            broken=broken,
            fragments=fragments,
            junction_fragments=np.zeros((0, 3), np.int32),
            tallies={name: int(self.tallies[at]) for name, at in _TALLY_NAMES.items()} | {"orphans": orphans},
            checksum=checksum,
        )
        return replace(table, junction_fragments=count_junctions(table))

    def _genomic_order(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the read paths in an order that does not depend on the file's, and the reads of each."""
        keys, values = self.table[self.table[:, 0] != 0].T
        numbers = values & 0xFFFFFFFF
        ranking = np.argsort(self.paths[numbers, _tracing.FIRST].astype(np.int64) << 32 | keys >> 32 & 0xFFFFFFFF)
        return numbers[ranking], values[ranking] >> 32

    def _describe_reads(self, order: np.ndarray, reads: np.ndarray) -> dict[str, Any]:
        """The fields of the path table that do not depend on which reads are mates."""
        paths = self.paths[order]
        gap_counts = np.diff(self.paths[: self.known, _tracing.GAPS_END], prepend=0)[order]
        gaps = self.path_gaps[expand_ranges(paths[:, _tracing.GAPS_END] - gap_counts, gap_counts)]
        block_offsets, blocks, junction_starts, junction_ends = _blocks(self.segments, paths, gap_counts, gaps)
        junction_reads = np.bincount(blocks[:, BLOCK_JUNCTION] + 1, np.repeat(reads, gap_counts + 1), 1)[1:]
        cells = np.flatnonzero(self.coverage != 0)
        lengths = _unbiased_lengths(self.fragment_lengths, self.segments, paths[:, _tracing.FIRST], reads)
        ends = paths[:, [_tracing.LEFT_END, _tracing.RIGHT_END]]
        return {
            "ends": ends.copy() if (ends >= 0).any() else None,
            "block_offsets": block_offsets,
            "blocks": blocks,
            "cores": paths[:, [_tracing.CORE_FIRST, _tracing.CORE_LAST]].copy(),
            "junction_starts": junction_starts,
            "junction_ends": junction_ends,
            "junction_reads": junction_reads.astype(np.int32),
            "span_cells": cells.astype(np.uint32),
            "span_depths": np.cumsum(self.coverage[cells], dtype=np.int32),
            "read_lengths": np.trim_zeros(self.read_lengths, "b"),
            "fragment_lengths": lengths,
        }


_TALLY_NAMES = {
    "secondary": _records.SECONDARY,
    "duplicates": _records.DUPLICATES,
    "paired_reads": _records.PAIRED_READS,
    "single_reads": _records.SINGLE_READS,
    "unmapped": _records.UNMAPPED,
    "low_quality": _records.LOW_QUALITY,
    "multimapped": _records.MULTIMAPPED,
}


def _blocks(
    segments: Segments, paths: np.ndarray, gap_counts: np.ndarray, gaps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Turn outer segments and gaps into block offsets, blocks, and the starts and ends of the distinct junctions."""
    offsets = offsets_of(gap_counts + 1)
    blocks = np.empty((offsets[-1], 3), np.int32)
    blocks[offsets[:-1], BLOCK_FIRST] = paths[:, _tracing.FIRST]
    blocks[offsets[1:] - 1, BLOCK_LAST] = paths[:, _tracing.LAST]
    blocks[:, BLOCK_JUNCTION] = -1
    before = expand_ranges(offsets[:-1], gap_counts)
    spliced = gaps[:, 0] >= 0
    starts = np.where(spliced, gaps[:, 0], ~gaps[:, 0])
    blocks[before, BLOCK_LAST] = segments.locate(starts - 1)
    blocks[before + 1, BLOCK_FIRST] = segments.locate(gaps[:, 1])
    starts, ends, blocks[before[spliced], BLOCK_JUNCTION] = distinct_intervals(starts[spliced], gaps[spliced, 1])
    return offsets, blocks, starts, ends


def _renumbered(
    keys: np.ndarray, counts: np.ndarray, states: np.ndarray, contigs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mates, brokenness and counts of fragment keys, given the new number of each state."""
    one, other = states[keys >> 32], states[(keys & 0xFFFFFFFF) >> 1]
    keys = np.minimum(one, other) << 32 | np.maximum(one, other) << 1 | keys & 1
    ranking = np.argsort(keys)
    keys = keys[ranking]
    low, high = keys >> 32, (keys & 0xFFFFFFFF) >> 1
    broken = (keys & 1 == 1) | (contigs[low >> 1] != contigs[high >> 1])
    return np.stack([low, high], axis=1, dtype=np.int32, casting="unsafe"), broken, counts[ranking]


def _tied_fragments(places: list[np.ndarray], states: np.ndarray) -> dict[str, Any]:
    """Gather the alignments of each name, and count the names that have the same ones. `places` is emptied."""
    names, found = np.concatenate(places).T
    places.clear()
    order = np.argsort(names)
    names, found = names[order], found[order]
    heads = np.flatnonzero(run_starts(names >> 3))
    by_name = Lists(np.append(heads, len(names)), (2 * states[found] + (names & _records.SECOND_MATE)).astype(np.int32))
    # Aligners also list worse places of a read whose best one is clear.
    tied = np.flatnonzero(np.diff(offsets_of(names & _records.TIED)[by_name.offsets]))
    distinct, rows = by_name.take(tied).distinct().unique()
    return {"tie_offsets": distinct.offsets, "ties": distinct.items, "tie_fragments": np.bincount(rows)}


def _unbiased_lengths(seen: np.ndarray, segments: Segments, firsts: np.ndarray, reads: np.ndarray) -> np.ndarray:
    """The distribution of fragment lengths, from the fragments seen within one exonic segment.

    Long fragments fit into fewer places, so each length is divided by its places, weighted by the reads there.
    """
    if not seen.any():
        return seen.astype(float)
    lengths = np.diff(segments.bounds)
    density = np.bincount(firsts, reads, len(segments)) * (segments.flags & EITHER > 0) / lengths
    capped = np.minimum(lengths, len(seen))
    density_beyond = np.cumsum(np.bincount(capped, density, len(seen) + 1)[::-1])[:0:-1]
    bases_beyond = np.cumsum(np.bincount(capped, density * lengths, len(seen) + 1)[::-1])[:0:-1]
    places = bases_beyond - (np.arange(len(seen)) - 1) * density_beyond
    # The floor keeps a stray long fragment from outweighing the rest.
    shares = seen / np.maximum(places, 0.05 * places[seen.argmax()])
    return shares / shares.sum()

"""From decoded reads to read paths, and from those to fragments.

Each kernel is one loop over a chunk of reads that asks for its memory some reads ahead: on input that is not sorted by
position, nearly every look-up would otherwise wait for a cache miss.
"""

import numpy as np

from dtu_engine.compute.accelerate import bare_kernel
from dtu_engine.counting._hashing import find_row, home, mix, prefetch, remove_row
from dtu_engine.counting._records import (
    ALTERNATIVE,
    BASES,
    END,
    GAP_FIRST,
    GAP_STOP,
    MULTIMAPPED,
    NAME,
    PAIR_KEY,
    START,
    STATE,
    TEMPLATE,
    UNMAPPED,
)
from dtu_engine.counting.segments import CONTIG_SHIFT, COORDINATE
from dtu_engine.thresholds import LONG_READ

# Columns of the table that `trace` fills. Those before PATH_KEY are kept for each distinct path.
FIRST, LAST, CORE_FIRST, CORE_LAST, LEFT_END, RIGHT_END, PATH_KEY, START_CELL, END_CELL = range(9)
TRACE_COLUMNS = 9
GAPS_END, PATH_COLUMNS = 6, 7
"""In a stored path, the column after those says where its rows in the table of gaps end."""

SHORT_TRIM, LONG_TRIM = 3, 25
"""Bases at each end of a read that are not trusted to tell isoforms apart: aligners run past splice sites."""
ENDS_KEPT_FROM, END_BITS = 200, 3
"""A single read of more aligned bases than this has its two ends in its path, to the nearest `2 ** END_BITS` bases."""

CELL_SHIFT, EXONIC = 8, 128
"""The second column of the grid holds a segment's first coverage cell, the EXONIC bit, and the cells' size in bits."""
_AHEAD = 12


@bare_kernel
def _near(windows: np.ndarray, window_offsets: np.ndarray, window_bits: int, position: int) -> int:
    """A segment at or shortly before a position."""
    contig = np.uint64(position >> CONTIG_SHIFT)
    window = window_offsets[contig] + ((position & COORDINATE) >> window_bits)
    return np.int64(windows[np.uint64(min(window, window_offsets[contig + np.uint64(1)] - 1))])  # type: ignore[return-value]


@bare_kernel
def _advance(grid: np.ndarray, segment: int, position: int) -> int:
    while grid[np.uint64(segment + 1), 0] <= position:
        segment += 1
    return segment


@bare_kernel
def _cell(grid: np.ndarray, segment: int, position: int) -> int:
    """The coverage cell whose start is nearest to a position in a segment."""
    start, cells = grid[np.uint64(segment), 0], grid[np.uint64(segment), 1]
    bits = cells & 63
    return (cells >> CELL_SHIFT) + ((position - start + (1 << bits >> 1)) >> bits)


@bare_kernel
def trace(
    reads: np.ndarray,
    gaps: np.ndarray,
    grid: np.ndarray,
    windows: np.ndarray,
    window_offsets: np.ndarray,
    window_bits: int,
    traces: np.ndarray,
    read_lengths: np.ndarray,
    fragment_lengths: np.ndarray,
) -> None:
    """Find each read's outer segments and hash its path. Deletions that skip no whole segment are zeroed."""
    for read in range(len(reads)):
        usable = reads[read, STATE] >= 0
        traces[read, FIRST] = _near(windows, window_offsets, window_bits, reads[read, START] if usable else 0)
        traces[read, LAST] = _near(windows, window_offsets, window_bits, reads[read, END] - 1 if usable else 0)
    for read in range(len(reads)):
        ahead = min(read + _AHEAD, len(reads) - 1)
        prefetch(grid, traces[ahead, FIRST] + 1)
        prefetch(grid, traces[ahead, LAST] + 1)
        if reads[read, STATE] < 0:
            continue
        start, end, bases = reads[read, START], reads[read, END], reads[read, BASES]
        first = _advance(grid, traces[read, FIRST], start)
        last = _advance(grid, max(first, traces[read, LAST]), end - 1)
        trim = min(LONG_TRIM if bases > LONG_READ else SHORT_TRIM, (end - start - 1) >> 1)
        core_start, core_end, key = start + trim, end - 1 - trim, 1
        for gap in range(reads[read, GAP_FIRST], reads[read, GAP_STOP]):
            left, right = gaps[gap, 0], gaps[gap, 1]
            if left >= 0:
                core_start, core_end = min(core_start, left - 1), max(core_end, right)
            else:
                before = _advance(grid, _near(windows, window_offsets, window_bits, ~left - 1), ~left - 1)
                after = _advance(grid, before, right)
                left, right = (~grid[before + 1, 0], grid[after, 0]) if after > before + 1 else (0, 0)
                gaps[gap, 0], gaps[gap, 1] = left, right
            if right:
                key = mix(mix(key, left), right)
        core_first, core_last = _advance(grid, first, core_start), last
        while grid[np.uint64(core_last), 0] > core_end:
            core_last -= 1
        traces[read, FIRST], traces[read, LAST] = first, last
        traces[read, CORE_FIRST], traces[read, CORE_LAST] = core_first, core_last
        left_end = right_end = -1
        if bases > ENDS_KEPT_FROM and reads[read, PAIR_KEY] == 0:
            left_end = (start & COORDINATE) >> END_BITS << END_BITS | 1 << END_BITS - 1
            right_end = (end - 1 & COORDINATE) >> END_BITS << END_BITS | 1 << END_BITS - 1
            key = mix(mix(key, left_end), right_end)
        traces[read, LEFT_END], traces[read, RIGHT_END] = left_end, right_end
        outline = first << 32 ^ last ^ (core_first - first) << 26 ^ (last - core_last) << 58
        traces[read, PATH_KEY] = mix(key, outline) | 1
        traces[read, START_CELL] = _cell(grid, first, start)
        traces[read, END_CELL] = _cell(grid, last + (end == grid[np.uint64(last + 1), 0]), end)
        read_lengths[min(bases, len(read_lengths) - 1)] += reads[read, NAME] & ALTERNATIVE == 0
        # Within one exonic segment the distance on the genome is the length of the fragment.
        template = reads[read, TEMPLATE]
        within = (template > 0) & (template < len(fragment_lengths)) & (start + template <= grid[first + 1, 0])
        within &= (key == 1) & (grid[first, 1] & EXONIC != 0) & (reads[read, NAME] == 0)
        fragment_lengths[template if within else 0] += within


@bare_kernel
def intern(
    reads: np.ndarray,
    gaps: np.ndarray,
    traces: np.ndarray,
    table: np.ndarray,
    paths: np.ndarray,
    path_gaps: np.ndarray,
    known: int,
    coverage: np.ndarray,
) -> int:
    """Number each read's path, storing new ones, and put `2 * path + strand` in its STATE. Gives the paths known.

    The table's values hold the path in their low half and its reads in the high half. Reads with several places are
    not among those, nor in the coverage.
    """
    stored = paths[known - 1, GAPS_END] if known else 0
    for read in range(len(reads)):
        ahead = min(read + _AHEAD, len(reads) - 1)
        prefetch(table, home(traces[ahead, PATH_KEY], len(table)))
        prefetch(coverage, traces[ahead, START_CELL])
        prefetch(coverage, traces[ahead, END_CELL])
        if reads[read, STATE] < 0:
            continue
        unique = reads[read, NAME] == 0
        coverage[traces[read, START_CELL]] += unique
        coverage[traces[read, END_CELL]] -= unique
        row = find_row(table, traces[read, PATH_KEY])
        if table[row, 0] == 0:
            table[row, 0], table[row, 1] = traces[read, PATH_KEY], known
            for gap in range(reads[read, GAP_FIRST], reads[read, GAP_STOP]):
                if gaps[gap, 1]:
                    path_gaps[stored, 0], path_gaps[stored, 1] = gaps[gap, 0], gaps[gap, 1]
                    stored += 1
            for column in range(GAPS_END):
                paths[known, column] = traces[read, column]
            paths[known, GAPS_END] = stored
            known += 1
        table[row, 1] += np.int64(unique) << 32
        reads[read, STATE] += 2 * (table[row, 1] & 0xFFFFFFFF)
    return known


@bare_kernel
def set_aside(reads: np.ndarray, traces: np.ndarray, grid: np.ndarray, places: np.ndarray) -> tuple[int, int]:
    """Move the NAME and STATE of reads with several places to `places`. Gives the rows left and the places.

    Primary records stay, as MULTIMAPPED. Secondary ones go, and are forgotten if neither end lies in an exon.
    """
    kept = stored = 0
    for read in range(len(reads)):
        name = reads[read, NAME]
        if name and reads[read, STATE] >= 0:
            if not name & ALTERNATIVE or (grid[traces[read, FIRST], 1] | grid[traces[read, LAST], 1]) & EXONIC:
                places[stored, 0], places[stored, 1] = name, reads[read, STATE]
                stored += 1
            reads[read, STATE] = MULTIMAPPED
        if not name & ALTERNATIVE:
            reads[kept, PAIR_KEY], reads[kept, STATE] = reads[read, PAIR_KEY], reads[read, STATE]
            kept += 1
    return kept, stored


@bare_kernel
def pair(
    reads: np.ndarray, waiting: np.ndarray, fragments: np.ndarray, filled: int, tallies: np.ndarray
) -> tuple[int, int]:
    """Join mates, and append each usable fragment as `lower state << 32 | higher state << 1 | mate unmapped`.

    A lone read stands for both mates. Gives the new end of `fragments` and the change in the number of waiting reads.
    """
    read = change = 0
    while read < len(reads):
        prefetch(waiting, home(reads[min(read + _AHEAD, len(reads) - 1), PAIR_KEY], len(waiting)))
        key, state = reads[read, PAIR_KEY], reads[read, STATE]
        read += 1
        if key == 0:
            other = state
        elif read < len(reads) and reads[read, PAIR_KEY] == key ^ 1:
            other = reads[read, STATE]
            read += 1
        else:
            row = find_row(waiting, key ^ 1)
            if waiting[row, 0] == 0:
                waiting[row, 0], waiting[row, 1] = key, state
                change += 1
                continue
            other = waiting[row, 1]
            remove_row(waiting, row)
            change -= 1
        low, high = min(state, other), max(state, other)
        if high < 0 or low <= MULTIMAPPED:
            tallies[low] += 1
        else:
            fragments[filled] = (high if low < 0 else low) << 32 | high << 1 | (low == UNMAPPED)
            filled += 1
    return filled, change

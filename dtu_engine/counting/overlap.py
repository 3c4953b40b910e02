"""Counting the fragments that touch bins, for every kind of bin that is a set of segments or a junction."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtu_engine.compute.accelerate import bare_kernel
from dtu_engine.counting.arrays import Lists
from dtu_engine.counting.paths import BLOCK_FIRST, BLOCK_JUNCTION, BLOCK_LAST, PathTable
from dtu_engine.counting.segments import EITHER, MINUS, PLUS

SENSE = {
    "none": np.array([EITHER, EITHER], np.uint8),
    "forward": np.array([PLUS, MINUS], np.uint8),
    "reverse": np.array([MINUS, PLUS], np.uint8),
}
"""For each kind of library, the strands that a fragment may come from when its read 1 runs forward and backward."""

NO_LISTS = Lists(np.zeros(0, np.int64), np.zeros(0, np.int32))


@dataclass(frozen=True, eq=False)
class Targets:
    """Bins to count in."""

    strands: np.ndarray
    """Each bin's strand, as a mask."""
    by_segment: Lists = NO_LISTS
    """The bins that hold each segment."""
    groups: np.ndarray | None = None
    """If given, a fragment that touches bins of two groups is counted in none."""
    across: bool = False
    """Whether a bin listed under segment s stands for the boundary at its start, which one block must cross."""


class Overlaps(NamedTuple):
    bins: np.ndarray
    """Fragments per bin; a fragment counts once in each bin that either mate touches."""
    groups: np.ndarray
    """Fragments per group."""
    ambiguous: int


def count_overlaps(table: PathTable, strand: str, targets: Targets, by_junction: Lists = NO_LISTS) -> Overlaps:
    """Count one sample. `by_junction` lists the bins of each of this table's junctions."""
    bins = np.zeros((len(targets.strands), 2), table.fragments.dtype)
    bins[:, 1] = -1
    groups = np.zeros(len(bins), np.int64) if targets.groups is None else targets.groups.astype(np.int64)
    by_group = np.zeros(groups.max(initial=0) + 1, bins.dtype)
    paths = table.block_offsets, table.blocks, table.mates, table.fragments
    lists = (*targets.by_segment, *by_junction)
    kinds = groups << 2 | targets.strands
    ambiguous = _count(
        *paths, SENSE[strand], *lists, int(targets.across), kinds, bins, by_group, np.empty(len(bins), np.int32)
    )
    return Overlaps(bins[:, 0].copy(), by_group, ambiguous)


def count_junctions(table: PathTable) -> np.ndarray:
    """Junctions by 3: the fragments whose read 1 runs forward, runs backward, and does either."""
    junctions = len(table.junction_starts)
    by_junction = Lists(3 * np.arange(junctions + 1), np.arange(3 * junctions, dtype=np.int32))
    targets = Targets(np.tile([PLUS, MINUS, EITHER], junctions))
    counts = count_overlaps(table, "forward", targets, by_junction).bins.reshape(-1, 3)
    return counts.astype(np.int32) if counts.dtype == np.int64 else counts


@bare_kernel
def _count(
    block_offsets: np.ndarray,
    blocks: np.ndarray,
    mates: np.ndarray,
    fragments: np.ndarray,
    sense: np.ndarray,
    segment_offsets: np.ndarray,
    segment_bins: np.ndarray,
    junction_offsets: np.ndarray,
    junction_bins: np.ndarray,
    across: int,
    kinds: np.ndarray,
    bins: np.ndarray,
    by_group: np.ndarray,
    touched: np.ndarray,
) -> int:
    """`kinds` holds each bin's group and strand; `bins` its count and the last fragment path that touched it."""
    ambiguous = 0
    for path in range(len(mates)):
        found = 0
        for side in range(1 + (mates[path, 0] != mates[path, 1])):
            read, strands = mates[path, side] >> 1, sense[mates[path, side] & 1]
            for block in range(block_offsets[read], block_offsets[read + 1]):
                if len(segment_offsets):
                    first, last = blocks[block, BLOCK_FIRST] + across, blocks[block, BLOCK_LAST]
                    for at in range(segment_offsets[first], segment_offsets[last + 1]):
                        target = segment_bins[at]
                        if kinds[target] & strands and bins[target, 1] != path:
                            bins[target, 1], touched[found] = path, target
                            found += 1
                junction = blocks[block, BLOCK_JUNCTION]
                if len(junction_offsets) and junction >= 0:
                    for at in range(junction_offsets[junction], junction_offsets[junction + 1]):
                        target = junction_bins[at]
                        if kinds[target] & strands and bins[target, 1] != path:
                            bins[target, 1], touched[found] = path, target
                            found += 1
        if found == 0:
            continue
        group, mixed = kinds[touched[0]] >> 2, False
        for at in range(1, found):
            mixed |= kinds[touched[at]] >> 2 != group
        if mixed:
            ambiguous += fragments[path]
            continue
        by_group[group] += fragments[path]
        for at in range(found):
            bins[touched[at], 0] += fragments[path]
    return ambiguous

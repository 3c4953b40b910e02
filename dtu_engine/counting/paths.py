"""The path table of one sample: all that is kept of its alignments."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from dtu_engine.io.storage import load_parts, save_parts

BLOCK_FIRST, BLOCK_LAST, BLOCK_JUNCTION = 0, 1, 2


@dataclass(frozen=True, eq=False)
class PathTable:
    """Distinct read paths, and how many fragments have each pair of them. Positions are those of `Segments`.

    A read path is a series of blocks, each a run of segments, with junctions between them. A deletion ends a block
    only where it skips a whole segment. The order of everything here is independent of the file's.
    """

    block_offsets: np.ndarray
    """Read path p owns the blocks from `block_offsets[p]` up to `block_offsets[p + 1]`."""
    blocks: np.ndarray
    """int32, blocks by 3: first segment, last segment (inclusive), and the junction that follows or -1."""
    cores: np.ndarray
    """int32, read paths by 2: the first and last segment once a few bases are trimmed off each end."""
    mates: np.ndarray
    """int32, fragment paths by 2: `2 * read path + strand`, lower one first; a lone read stands for both mates.
    Strand is 0 where the mate says that read 1 runs forward on the genome, else 1."""
    broken: np.ndarray
    """Whether a row of `mates` is a pair with a mate that is unmapped, missing or on another contig."""
    fragments: np.ndarray
    """The fragments of each row of `mates`: int64, or float64 once they are corrected."""
    junction_starts: np.ndarray
    """The distinct introns that reads skip, in ascending order."""
    junction_ends: np.ndarray
    junction_fragments: np.ndarray
    """int32, junctions by 3: fragments whose read 1 runs forward, runs backward, and does either."""
    junction_reads: np.ndarray
    """int32: the reads of each junction, with mates counted apart."""
    span_cells: np.ndarray
    """The coverage cells at which `span_depths` changes."""
    span_depths: np.ndarray
    """Reads that span the middle of a cell, by a block or by a junction."""
    read_lengths: np.ndarray
    """Position i holds the reads with i aligned bases; the last one holds all longer reads too."""
    fragment_lengths: np.ndarray
    """The estimated share of fragments with each length; all zero without pairs."""
    tallies: dict[str, int]
    """Fragments that were not used, by reason, and records of special kinds."""
    checksum: str
    """That of each file, with spaces between."""
    ends: np.ndarray | None = None
    """int32, read paths by 2: about the coordinates of a long read's first and last base, and -1 for other reads."""
    tie_offsets: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    """Fragments with several places: set s owns the alignments from `tie_offsets[s]` up to `tie_offsets[s + 1]`."""
    ties: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))
    """`2 * (2 * read path + strand) + mate`."""
    tie_fragments: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """The fragments of each set. Tables stored by the first release have no sets and no `ends`."""

    def save(self, folder: Path) -> None:
        save_parts(folder, {name: getattr(self, name) for name in self.__dataclass_fields__})

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_parts(folder))


def table_folder(folder: Path, sample: int) -> Path:
    """Where saved alignments keep a sample's table."""
    return folder / f"sample-{sample}"

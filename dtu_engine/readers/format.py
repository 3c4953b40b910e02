"""What a format must say about itself: how to recognise a file, find its samples and read it."""

import enum
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from dtu_engine.catalog.entries import FeatureKind
from dtu_engine.inputs import ReadOptions
from dtu_engine.io.files import plain_name, read_head
from dtu_engine.io.table import Table, read_table
from dtu_engine.readers import columns
from dtu_engine.readers.estimates import Estimates
from dtu_engine.readers.naming import file_samples
from dtu_engine.readers.sheet import Sheet

Role = Literal["sample", "counts", "sheet", "annotation", "tx2gene", "transcriptome", "other"]


class Rank(enum.IntEnum):
    """Where a folder holds several kinds of data, the first of these is used."""

    QUANTIFIED = enum.auto()
    MERGED = enum.auto()
    ALIGNED = enum.auto()
    SPLICING = enum.auto()
    COUNTED = enum.auto()
    PARTIAL = enum.auto()
    SEQUENCED = enum.auto()
    LAST = enum.auto()


@dataclass(eq=False)
class Head:
    """The start of a file, read once for all formats that look at it."""

    path: Path
    expect: frozenset[str]
    """The column names that tell a header from a title."""

    @cached_property
    def name(self) -> str:
        return plain_name(self.path).lower()

    @cached_property
    def start(self) -> bytes:
        return read_head(self.path, 4096)

    @property
    def is_hdf5(self) -> bool:
        return self.start.startswith(b"\x89HDF")

    @cached_property
    def table(self) -> Table:
        if self.is_hdf5:
            return Table(self.path, [], [], np.zeros(0, int), [], "", False)
        return read_table(self.path, self.expect, header=None, peek=True)

    @cached_property
    def numeric(self) -> list[str]:
        return [column for column in self.table.columns if columns.is_numeric(self.table, column)]

    def has(self, *names: str) -> bool:
        return all(self.table.find(name) for name in names)

    def is_named(self, pattern: str) -> bool:
        return re.search(pattern, self.name) is not None

    @property
    def is_pairs(self) -> bool:
        """Whether there is an ID and one number on each line."""
        return len(self.table.columns) == 2 and self.numeric[-1:] == self.table.columns[1:]

    @property
    def is_matrix(self) -> bool:
        return sum(column != self.table.columns[0] for column in self.numeric) >= 2


@dataclass(frozen=True)
class Reading:
    """What a reader is given beside its file. The preview calls the same readers as the import, with `peek`."""

    options: ReadOptions
    sheet: Sheet | None = None
    peek: bool = False
    """Read only the first rows, and take no time over their numbers."""
    parts: tuple[Path, ...] = ()
    """All files of a source whose counts come in several."""
    others: tuple[Path, ...] = ()
    """The study's other tables, among which a reader may look for what describes its rows and columns."""
    has_gene_map: bool = False

    def table(self, path: Path, *expect: str, header: bool | None = True) -> Table:
        return read_table(path, expect, header, self.peek)


@dataclass(frozen=True, eq=False)
class Format:
    key: str
    label: str
    role: Role
    """`sample` for a file per sample, `counts` for a file with all samples."""
    recognise: Callable[[Head], object]
    read: Callable[[Path, Reading], Estimates] | None = None
    """One sample's estimates, or for `counts` those of the sheet's samples."""
    kind: FeatureKind = "unknown"
    rank: Rank = Rank.COUNTED
    header: tuple[str, ...] = ()
    """Column names by which the header is found below any titles."""
    options: tuple[str, ...] = ()
    """The read options that apply."""
    long_reads: bool = False
    omits_zeros: bool = False
    """Whether a feature without reads in a sample is left out, or left empty."""
    name_files: Callable[[Sequence[Path]], dict[str, list[Path]]] = file_samples
    """For `sample`: the files of a folder by sample."""
    samples: Callable[[Path, Reading], list[str]] | None = None
    """For `counts`: the names of the samples in the file."""
    gather: Callable[[Sequence[Path]], dict[str, list[Path]]] | None = None
    """For `counts` that come in several files: a folder's files, by the key of the source that they make."""
    sheet: Callable[[Path, Reading], Sheet | None] | None = None
    """For files that describe their own samples: the sheet, from them and from the user's, if any."""
    companions: Callable[[Path, Reading], list[Path]] | None = None
    """Other files that belong to this one, and so are no sheet or gene map."""
    choices: Callable[[Path, Reading], dict[str, list[str]]] | None = None
    """The values in the file that `options` may take."""
    annotations: Callable[[list[Path]], list[Path]] | None = None
    """Of a folder's annotations, those that fit."""
    check: Callable[[dict[str, list[Path]], ReadOptions], object] | None = None
    """For reads, which have no `read`: refuse what the first bytes of the samples' files give away."""
    refusal: str = ""
    """For a file that is easily taken for counts: what follows its name when it is given as such."""


@dataclass(frozen=True)
class Source:
    """One set of files that could be the study's data."""

    key: str
    format: Format
    samples: dict[str, list[Path]]
    """Empty for a count table."""
    tables: tuple[Path, ...] = ()

    @property
    def table(self) -> Path | None:
        return self.tables[0] if self.tables else None

    @property
    def files(self) -> list[Path]:
        return [*self.tables, *(path for paths in self.samples.values() for path in paths)]

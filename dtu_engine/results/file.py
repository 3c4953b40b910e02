"""Reading the file that `store` writes. Parts are decoded once and shared, so callers must not change them."""

import io
import json
import sqlite3
import uuid
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dtu_engine.annotation.models import Annotation
from dtu_engine.catalog.entries import FEATURE_NOUNS, FEATURE_PLURALS
from dtu_engine.compute.cache import cached, remembered
from dtu_engine.counts import Counts
from dtu_engine.design.model import Contrast, Design
from dtu_engine.design.stored import design_from
from dtu_engine.errors import InputError, listing
from dtu_engine.result import Result, RunRecord
from dtu_engine.results.store import APPLICATION_ID, FORMAT_VERSION
from dtu_engine.switches.table import Switches

Level = Literal["genes", "features"]
T = TypeVar("T")


def open_result(path: Path) -> "ResultFile":
    """Open an analysis's file read-only. One from a newer release raises InputError."""
    status = path.stat()
    return _open(path.resolve(), (status.st_ino, status.st_mtime_ns))


@remembered
def _open(path: Path, stamp: tuple[int, int]) -> "ResultFile":
    return ResultFile(path, stamp)


class ResultFile:
    """One finished analysis. A `contrast` argument is a contrast's name, or None for the first."""

    def __init__(self, path: Path, stamp: Hashable) -> None:
        self.path, self._stamp = path, stamp
        try:
            with self._connect() as database:
                application, version = (
                    database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
                )
                if application != APPLICATION_ID:
                    raise sqlite3.DatabaseError("not a result file")
                if version > FORMAT_VERSION:
                    raise InputError(f"{path.name} was written by a newer DTU Explorer. Upgrade to open it.")
                self._names = {name for (name,) in database.execute("SELECT name FROM parts")}
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path.name} is no readable DTU Explorer result. Run the analysis again.") from error

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        # No connection outlives its query, so that deleting an analysis frees its disk space at once.
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro&immutable=1", uri=True)) as database:
            yield database

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """Keep something derived from this file, for as long as memory allows."""
        return cached((self.path, self._stamp, key), make)

    def has(self, name: str) -> bool:
        return name in self._names

    def part(self, name: str) -> Any:
        return self.cached(name, lambda: self._read(name))

    def _read(self, name: str) -> Any:
        with self._connect() as database:
            encoding, data = database.execute("SELECT encoding, data FROM parts WHERE name = ?", [name]).fetchone()
        if encoding == "parquet":
            return pq.ParquetFile(pa.BufferReader(data)).read().combine_chunks().to_pandas()
        return np.load(io.BytesIO(data), allow_pickle=False) if encoding == "npy" else json.loads(data)

    @cached_property
    def record(self) -> RunRecord:
        return RunRecord.model_validate(self._read("record"))

    @cached_property
    def design(self) -> Design:
        return design_from(self._read("design"), self._read("samples"))

    @property
    def of_usage(self) -> bool:
        """False for the methods that test expression."""
        return self.record.settings.level is None

    @property
    def can_switch(self) -> bool:
        """Whether the features share out their gene's reads, as isoforms do, so that one of them is the main one."""
        whole = self.record.feature_kind in ("transcript", "unknown") and not self.part("counts")["shared_reads"]
        return self.of_usage and whole

    @property
    def effect_column(self) -> str:
        return "delta_usage" if self.of_usage else "log2_fold_change"

    @property
    def noun(self) -> str:
        """What one feature is called, such as `isoform`."""
        return FEATURE_NOUNS[self.record.feature_kind]

    @property
    def nouns(self) -> str:
        return FEATURE_PLURALS[self.record.feature_kind]

    @property
    def gene_offsets(self) -> np.ndarray:
        """Gene g owns the feature rows from `gene_offsets[g]` up to `gene_offsets[g + 1]`."""
        return self.part("gene_offsets")

    @property
    def gene_index(self) -> np.ndarray:
        """For each feature row, its gene's row."""
        sizes = self.gene_offsets
        return self.cached("gene_index", lambda: np.repeat(np.arange(len(sizes) - 1, dtype=np.int32), np.diff(sizes)))

    def contrast_position(self, contrast: str | None) -> int:
        names = [entry.name for entry in self.record.contrasts]
        if contrast and contrast not in names:
            raise InputError(f"This analysis has no contrast '{contrast}'. Choose from {listing(names, 12)}.")
        return names.index(contrast) if contrast else 0

    def contrast(self, contrast: str | None) -> Contrast:
        return self.design.contrasts[self.contrast_position(contrast)]

    def table(self, level: Level, contrast: str | None = None) -> pd.DataFrame:
        """All genes or features, in the order of the counts; `start` is zero-based."""
        return self.part(f"{level}/{self.contrast_position(contrast)}")

    def order(self, level: Level, contrast: str | None, column: str) -> np.ndarray:
        """The rows in ascending order of a column. Those without a value come last, written as ~row."""
        name = f"order/{level}/{self.contrast_position(contrast)}/{column}"
        if not self.has(name):
            known = self.table(level, contrast).columns.drop("contrast")
            raise InputError(f"There is no column '{column}' to sort by. Choose from {listing(known, 30)}.")
        return self.part(name)

    def counts(self, first_gene: int, genes: int = 1) -> Counts:
        """The counts of a run of genes, with the layers that were stored."""
        return self.counts_of(range(first_gene, min(first_gene + genes, len(self.gene_offsets) - 1)))

    def counts_of(self, genes: Sequence[int]) -> Counts:
        """Like `counts`, for these rows of the gene table."""
        layout, offsets = self.part("counts"), self.gene_offsets
        names = ["values", *layout["layers"]]
        shape = len(names), -1, len(self.design.samples)
        with self._connect() as database:
            blobs = (
                database.execute("SELECT data FROM counts WHERE gene = ?", [int(gene)]).fetchone() for gene in genes
            )
            blocks = [np.frombuffer(blob, layout["dtype"]).reshape(shape) for (blob,) in blobs]
        layers: dict[Any, np.ndarray] = dict(zip(names, np.concatenate(blocks, axis=1, dtype=np.float64), strict=True))
        values, rows = layers.pop("values"), np.concatenate([np.arange(*offsets[gene : gene + 2]) for gene in genes])
        features = self.table("features")[self.part("columns")["counts"]].take(rows)
        samples, kind = tuple(self.design.samples.index), self.record.feature_kind
        return Counts(features.reset_index(drop=True), samples, values, kind, layout["shared_reads"], layers)

    @property
    def annotation(self) -> Annotation | None:
        if not self.has("links"):
            return None
        return Annotation(**{name: self.part(f"annotation/{name}") for name in Annotation.__dataclass_fields__})

    @property
    def switches(self) -> Switches | None:
        if not self.has("switches/table"):
            return None
        return self.cached("switches", lambda: Switches.from_parts(lambda name: self._read(f"switches/{name}")))

    @property
    def dropped_isoforms(self) -> frozenset[str]:
        stored = self.has("dropped_isoforms")
        return self.cached("dropped", lambda: frozenset(self._read("dropped_isoforms") if stored else ()))


def check_file(path: Path) -> None:
    """Raise InputError unless this is a whole result file of a format that this release reads."""
    file = ResultFile(path, uuid.uuid4())
    try:
        with file._connect() as database:
            if database.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("damaged")
        for contrast in file.design.contrasts:
            file.table("genes", contrast.name)
    except (sqlite3.DatabaseError, ValueError, TypeError, KeyError, OSError) as error:
        raise InputError(f"{path.name} is damaged. Export the analysis again.") from error


def read_result(path: Path) -> Result:
    """The Result that `write_result` was given."""
    file = open_result(path)
    columns, names = file.part("columns"), [contrast.name for contrast in file.record.contrasts]
    counts = file.counts(0, len(file.gene_offsets))
    genes = pd.concat([file.table("genes", name) for name in names], ignore_index=True)
    features = pd.concat([file.table("features", name)[columns["features"]] for name in names], ignore_index=True)
    size_factors = file.part("size_factors")
    known = file.annotation, file.dropped_isoforms
    return Result(genes, features, counts, file.design, size_factors, file.record, *known, switches=file.switches)

"""Numbers as a tool wrote them, before genes are assigned: one sample's, and a whole study's."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.catalog.entries import FeatureKind
from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.import_report import SampleReport
from dtu_engine.io.table import Table
from dtu_engine.readers.ids import all_distinct, positions
from dtu_engine.readers.lanes import lane_names

MAX_COUNT = 1e15

_MOST_THREADS = 4
"""Each holds a sample's text and replicates, about 150 MB for a human one."""


@dataclass(eq=False)
class Estimates:
    """`features` has `feature_id` and whatever else the files say. Arrays are features by samples."""

    features: pd.DataFrame
    arrays: dict[str, np.ndarray]
    """`reads`, and where known `abundance` (TPM or FPKM), `length` (effective), `variance` (of the reads), `total`
    (of the gene), and `unscaled` where `reads` were scaled before they came here. Events come with `values`
    and the layers of `Counts`."""
    reports: list[SampleReport]
    kind: FeatureKind = "unknown"
    shared_reads: bool | None = None
    notes: list[Note] = field(default_factory=list)
    scaling: str | None = None
    """What the reader itself has made of the numbers."""
    other_columns: list[str] = field(default_factory=list)
    """A table's columns of text whose meaning is not known."""
    lanes: dict[str, list[str]] = field(default_factory=dict)
    """For each sample, the names in `reports` of the columns that are to be added up."""

    def name_columns(self, lanes: Mapping[str, Sequence[object]]) -> None:
        """Say whose the columns are: in order, one for each lane of each sample."""
        self.lanes = lane_names(lanes)
        for report, name in zip(self.reports, itertools.chain(*self.lanes.values()), strict=True):
            report.sample = name


def read_counts(table: Table, columns: list[str]) -> np.ndarray:
    """Columns of numbers that cannot be negative."""
    if not len(table):
        raise InputError(f"{table.path} has no rows of counts. Is the file complete?")
    if table.is_peek:
        return np.ones((len(table), len(columns)))  # Only the whole table shows how its numbers are written.
    values = table.matrix(columns)
    if values.min() < 0:
        row, column = np.argwhere(values < 0)[0]
        raise table.error(row, columns[column], "is negative. Give read counts, not logs or corrected values")
    if values.max() > MAX_COUNT:
        row, column = np.argwhere(values > MAX_COUNT)[0]
        raise table.error(row, columns[column], "is too large to be a count. Correct it")
    return values


def read_spans(table: Table, start: str, end: str, first: int = 1) -> np.ndarray:
    """Zero-based, half-open spans, rows by two, from a file that calls a chromosome's first base `first`."""
    spans = table.matrix([start, end]) - [first, 0]
    bad = (spans[:, 0] < 0) | (spans[:, 1] <= spans[:, 0]) | (spans[:, 1] > 1e12) | (spans % 1 != 0).any(axis=1)
    if bad.any():
        raise table.error(
            bad.argmax(), start, f"starts no span. Positions are whole numbers from {first}, start before end"
        )
    return spans.astype(np.int64)


def check_ids(ids: pd.Series, path: Path, lines: np.ndarray | None = None) -> None:
    """Refuse empty and repeated IDs."""
    if all_distinct(ids) and (ids != "").all():
        return
    repeated = positions(ids, ids) != np.arange(len(ids))
    if len(bad := np.flatnonzero(repeated | (ids == "").to_numpy())):
        place = f"entry {bad[0] + 1}" if lines is None else f"line {lines[bad[0]]}"
        problem = f"the ID '{ids.iloc[bad[0]]}' is there twice" if ids.iloc[bad[0]] else "the ID is empty"
        raise InputError(f"{path}, {place}: {problem}. Give each row an ID of its own.")


def join_samples(
    files: Mapping[str, Sequence[Path]], read: Callable[[Path], Estimates], omits_zeros: bool, runtime: Runtime
) -> Estimates:
    """Read each sample's file and join the rows by ID. Unless the format omits zeros, all must list the same IDs."""
    paths = [path for lanes in files.values() for path in lanes]
    names = list(itertools.chain(*lane_names(files).values()))
    first = read(paths[0])
    check_ids(first.features["feature_id"], paths[0])

    joined = {name: np.zeros((len(first.features), len(paths)), order="F") for name in first.arrays}

    def read_next(column: int) -> Estimates:
        part = read(paths[column])
        if not part.features["feature_id"].equals(first.features["feature_id"]):
            check_ids(part.features["feature_id"], paths[column])
            return part
        # The usual case. One copy of the IDs serves all samples, and the numbers move to their place at once.
        part.features = first.features
        for name in joined.keys() & part.arrays.keys():
            joined[name][:, column, None] = part.arrays[name]
            part.arrays[name] = joined[name][:, column, None]
        return part

    runtime = replace(runtime, threads=min(runtime.threads, _MOST_THREADS))
    parts = [first, *runtime.map(read_next, range(1, len(paths)), "Reading the samples")]
    distinct = [part.features for part in parts if part is first or part.features is not first.features]
    features = first.features
    for other in distinct[1:]:
        new = other[positions(other["feature_id"], features["feature_id"]) < 0]
        features = pd.concat([features, new], ignore_index=True) if len(new) else features
    if not omits_zeros:
        _refuse_short(paths, parts, features["feature_id"])
    rows = [
        slice(len(first.features))
        if part.features is first.features
        else positions(part.features["feature_id"], features["feature_id"])
        for part in parts
    ]
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    lacking = [name for name, part in zip(names, parts, strict=True) if "variance" not in part.arrays]
    if 0 < len(lacking) < len(parts):
        notes.append(Note(text=f"There are no bootstraps for {listing(lacking)}, so none are used.", level="warning"))
    arrays = {}
    for name in [name for name in first.arrays if all(name in part.arrays for part in parts)]:
        arrays[name] = joined[name] if features is first.features else np.zeros((len(features), len(parts)), order="F")
        for column, part in enumerate(parts):
            arrays[name][rows[column], column] = part.arrays.pop(name)[:, 0]
    study = Estimates(features, arrays, [part.reports[0] for part in parts], first.kind, first.shared_reads, notes)
    study.name_columns(files)
    return study


def _refuse_short(paths: list[Path], parts: list[Estimates], all_ids: pd.Series) -> None:
    """Zeros in place of the rows that a file lacks would look like a change in usage."""
    sizes = [len(part.features) for part in parts]
    if min(sizes) == len(all_ids):
        return
    short = int(np.argmin(sizes))
    if max(sizes) < len(all_ids):
        # No file is complete, so the one that differs from most is the odd one out.
        usual = max(parts, key=lambda part: sum(other.features is part.features for other in parts))
        absent = [(positions(usual.features["feature_id"], part.features["feature_id"]) < 0).sum() for part in parts]
        short = int(np.argmax(absent)) if max(absent) else short
    missing = all_ids[positions(all_ids, parts[short].features["feature_id"]) < 0]
    raise InputError(
        f"{paths[short]} lacks {len(missing):,} of the {len(all_ids):,} IDs that the other samples have, such as "
        f"{listing(missing.head(3))}. It was cut short, or made with another index or annotation. "
        "Copy it again, or quantify all samples against the same reference."
    )

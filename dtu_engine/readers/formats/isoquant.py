"""IsoQuant's counts: a file per sample, or a grouped or combined table."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtu_engine.errors import InputError
from dtu_engine.io.table import MAX_CELLS, Table, name_key
from dtu_engine.readers.counters import read_pairs
from dtu_engine.readers.estimates import read_counts
from dtu_engine.readers.format import Format, Head, Rank, Reading
from dtu_engine.readers.matrices import open_matrix, table_format


def _is_one_sample(head: Head) -> bool:
    return head.is_pairs and head.has("feature_id", "count")


def _is_table(head: Head) -> bool:
    if head.has("feature_id", "group_id", "count"):
        return head.is_named("transcript")
    is_combined = head.is_named("^combined_transcript_counts") and head.table.columns[0] == "feature_id"
    return head.is_matrix and (is_combined or head.is_named(r"transcript(_model)?_grouped(_\w+)?_counts"))


def _open(path: Path, reading: Reading) -> Table:
    """Empty cells are zeros, and one row per feature and group becomes a column per group."""
    table = open_matrix(path, reading)
    if [name_key(name) for name in table.columns] != ["featureid", "groupid", "count"]:
        return replace(table, cells=[pc.if_else(pc.equal(cells, ""), "0", cells) for cells in table.cells])
    table = open_matrix(path, replace(reading, peek=False)) if reading.peek else table
    (row, ids), (column, groups) = (pd.factorize(table.text(name)) for name in table.columns[:2])
    if len(ids) * len(groups) > MAX_CELLS / 10:
        raise InputError(f"{path} has {len(groups):,} groups. Group the reads by sample, or give the .mtx file.")
    values = np.zeros((len(ids), len(groups)))
    np.add.at(values, (row, column), read_counts(table, table.columns[2:])[:, 0])
    cells = [pa.chunked_array([pa.array(cells).cast(pa.string())]) for cells in (ids.to_numpy(object), *values.T)]
    lines = table.lines[np.unique(row, return_index=True)[1]]
    return replace(table, columns=["feature_id", *groups], cells=cells, lines=lines, separator="")


def _annotations(found: list[Path]) -> list[Path]:
    """With an experiment per sample, each extended annotation holds all the reference transcripts that are counted."""
    extended = [path for path in found if "extended_annotation" in path.name]
    of_one_sample = all(not any(path.parent.glob("*_grouped_*")) for path in extended)
    return (extended[:1] if of_one_sample else extended) or found


ONE_SAMPLE = Format(
    "isoquant",
    "IsoQuant",
    "sample",
    _is_one_sample,
    read_pairs,
    "transcript",
    Rank.MERGED,
    long_reads=True,
    omits_zeros=True,
    annotations=_annotations,
)
TABLE = table_format(
    "isoquant-table",
    "IsoQuant grouped counts",
    _is_table,
    _open,
    kind="transcript",
    rank=Rank.QUANTIFIED,
    long_reads=True,
    annotations=_annotations,
)
OWN_MODELS = Format(
    "own-models",
    "IsoQuant counts of one run's own transcript models",
    "other",
    lambda head: _is_one_sample(head) and head.is_named("transcript_model|discovered_"),
    refusal="counts the transcripts that IsoQuant found in this sample alone, so other samples lack them or name them "
    "otherwise. Use .transcript_counts.tsv, or the grouped counts of one run on all samples.",
)

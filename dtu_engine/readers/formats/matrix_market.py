"""Sparse counts in Matrix Market files, with the names of their rows and columns in files beside them."""

import functools
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from dtu_engine.errors import InputError
from dtu_engine.io.files import open_bytes, plain_name, read_head
from dtu_engine.io.table import Table, read_table
from dtu_engine.readers import columns
from dtu_engine.readers.cells import FEW_COLUMNS, CellMatrix, Entries, cell_format
from dtu_engine.readers.format import Head, Reading
from dtu_engine.readers.gene_map import gene_column, looks_like_genes
from dtu_engine.readers.ids import at_positions, positions

_FEATURE_FILES = ("txandgenes", "transcripts", "isoforms", "features", "genes", "cols")
_CELL_FILES = ("barcodes", "cells", "samples", "rows")
_TEXT_FILE = r"\.(tsv|txt|csv|cells|xlsx)$"
_PREAMBLE = re.compile(
    rb"%%MatrixMarket +matrix +coordinate +(?:integer|real) +general[^\n]*\n(?:%[^\n]*\n|\s*\n)*"
    rb"\s*(\d+)\s+(\d+)\s+(\d+)[^\n]*\n?",
    re.IGNORECASE,
)


def _recognise(head: Head) -> bool:
    return head.start.startswith(b"%%MatrixMarket")


def _gather(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Files of one name in several folders are a sample each. Unfiltered barcodes are the same cells again."""
    sources: dict[str, list[Path]] = {}
    for path in paths:
        is_raw = path.parent.name.startswith(("raw", "unfiltered"))
        sources.setdefault(f"{path.parent.name}/{path.name}" if is_raw else path.name, []).append(path)
    return dict(sorted(sources.items(), key=lambda item: "/" in item[0]))


def _preamble(path: Path) -> re.Match[bytes]:
    if found := _PREAMBLE.match(read_head(path)):
        return found
    raise InputError(f"{path} is no general sparse matrix of numbers. Save it in Matrix Market's coordinate format.")


def _names(path: Path, words: Sequence[str], sizes: Sequence[int], what: str) -> Table:
    """The file beside the matrix that has one of these words in its name, and a row for each row or column."""
    siblings = [file for file in sorted(path.parent.iterdir()) if re.search(_TEXT_FILE, plain_name(file).lower())]
    # Several samples may share a folder, each with its own prefix.
    siblings.sort(key=lambda file: not file.name.startswith(path.name.partition("matrix")[0]))
    known = (
        *columns.FEATURE,
        *columns.GENE,
        *columns.CELL,
        *columns.DONOR,
        *columns.CELL_TYPE,
        *columns.CONDITION,
        "sample",
        "x",
    )
    for word in words:
        for file in (file for file in siblings if word in file.name.lower()):
            if len(table := read_table(file, known, header=None)) in sizes:
                return table
    raise InputError(
        f"{path} has {sizes[0]:,} rows and {sizes[-1]:,} columns, and no file beside it names as many {what}. "
        f"Add one such as {'features' if what == 'features' else 'barcodes'}.tsv, with a line for each."
    )


def _cell_table(path: Path, cells: pd.Series, reading: Reading) -> tuple[Table, str] | None:
    """A table that describes the cells, and its column that names them."""
    near = [other for other in reading.others if path.is_relative_to(other.parent) or len(reading.parts) == 1]
    for other in sorted(near, key=lambda other: other.parent != path.parent):
        with suppress(InputError):
            head = read_table(other, (*columns.CELL, *columns.DONOR, *columns.CELL_TYPE), peek=True)
            for column in (
                head.columns[:5] if len(head.columns) > 1 and len(head) and not _is_sheet(head, len(cells)) else ()
            ):
                is_header = column not in cells.array
                if (
                    is_header
                    and head.text(column).is_unique
                    and (positions(head.text(column), cells) >= 0).mean() > 0.5
                ):
                    return read_table(other, head.columns), column
    return None


def _tables(path: Path, reading: Reading) -> tuple[Table, Table, tuple[Table, str] | None]:
    sizes = [int(size) for size in _preamble(path).groups()[:2]]
    features = _names(path, _FEATURE_FILES, sizes, "features")
    cells = _names(path, _CELL_FILES, sizes[1:] if len(features) == sizes[0] else sizes[:1], "cells")
    return features, cells, _cell_table(path, _cell_names(cells), reading)


def _cell_names(cells: Table) -> pd.Series:
    return cells.text(cells.find(*columns.CELL[:4], "sample") or cells.columns[0])


def _companions(path: Path, reading: Reading) -> list[Path]:
    features, cells, described = _tables(path, reading)
    tables = [features, cells, *(described[:1] if described else ())]
    return [table.path for table in tables if not _is_sheet(table, len(cells))]


def _is_sheet(table: Table, cells: int) -> bool:
    """Whether a table describes a few bulk samples, and not cells."""
    return (
        cells <= FEW_COLUMNS
        and bool(table.find(*columns.LIBRARY))
        and not table.find(*columns.CELL[:4])
        and table.text(table.require(*columns.LIBRARY)).is_unique
    )


def _open(path: Path, reading: Reading) -> CellMatrix:
    table, barcodes, described = _tables(path, reading)
    features = pd.DataFrame({"feature_id": table.text(table.find(*columns.FEATURE) or table.columns[0])})
    gene = table.find(*columns.GENE)
    if gene is None and not table.has_header and len(table.columns) > 1:
        second = table.text("2")
        # In the layout of 10x the second column is a name, which genes share and isoforms do not.
        if (
            "txandgenes" in table.path.name.lower()
            or looks_like_genes(second)
            or 1 < second.nunique() < 0.9 * len(second)
        ):
            gene = "2"
    if gene:
        features["gene_id"] = gene_column(table, gene)
    names = _cell_names(barcodes)
    cells = pd.DataFrame(index=pd.Index(names))
    if described:
        other, key = described
        if not other.text(key).is_unique:
            raise other.error(other.text(key).duplicated().argmax(), key, "is there twice. Keep one row for each cell")
        rows = positions(names, other.text(key))
        cells = pd.DataFrame(
            {name: at_positions(other.text(name), rows) for name in other.columns if name != key}
        ).set_axis(cells.index)
    by_feature = len(features) == int(_preamble(path)[1])
    return CellMatrix(path, features, cells, functools.partial(_entries, path, by_feature), {})


def _entries(path: Path, by_feature: bool) -> Entries:
    preamble, count = _preamble(path), 0
    types = {"row": pa.int32(), "column": pa.int32(), "value": pa.float64()}
    with open_bytes(path) as file:
        file.read(preamble.end())
        separator = "\t" if b"\t" in read_head(path)[preamble.end() :] else " "
        while piece := file.read(1 << 24):
            try:
                table = pa.csv.read_csv(
                    pa.BufferReader(piece + file.readline(1000)),
                    pa.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=1 << 25),
                    pa.csv.ParseOptions(delimiter=separator),
                    pa.csv.ConvertOptions(column_types=types, null_values=[]),
                )
            except pa.ArrowInvalid:
                raise InputError(f"{path} has a line that is not a row, a column and a value. Copy it again.") from None
            row, column, values = (column.to_numpy() for column in table.columns)
            count += len(values)
            yield (row - 1, column - 1, values) if by_feature else (column - 1, row - 1, values)
    if count != int(preamble[3]):
        raise InputError(f"{path} has {count:,} values, where its header says {int(preamble[3]):,}. Copy it again.")


_sparse_format = functools.partial(cell_format, opener=_open, gather=_gather, companions=_companions)

MATRIX_MARKET = _sparse_format("mtx", "Matrix Market counts", _recognise)
BAMBU_SPARSE = _sparse_format(
    "bambu-sparse",
    "bambu, sparse counts",
    lambda head: _recognise(head) and head.is_named("counts_transcript"),
    kind="transcript",
    long_reads=True,
)

"""Tables as TSV, safe to open in a spreadsheet."""

import csv
import io
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from isal import igzip

# A spreadsheet runs a cell that starts like this. A lone sign (a strand) and a plain number are harmless.
_FORMULA = r"^[=@\t\r]|^[+-].*[^0-9.]"
_TEXT = pa.large_string()
_CELLS_AT_ONCE = 100_000


def for_users(table: pd.DataFrame) -> pd.DataFrame:
    """Turn zero-based `start` into the one-based, inclusive coordinate that files and pages show."""
    return table.assign(start=table["start"] + 1) if {"chrom", "start", "end"} <= set(table.columns) else table


def write_tsv(table: pd.DataFrame, target: Path | BinaryIO) -> None:
    """Write `for_users(table)` with empty cells for missing values, and an apostrophe before text like a formula.

    A path that ends in .gz is gzipped.
    """
    if isinstance(target, Path):
        with igzip.GzipFile(target, "wb", mtime=0) if target.suffix == ".gz" else target.open("wb") as file:
            return write_tsv(table, cast(BinaryIO, file))
    table = for_users(table)
    names = _harmless(pd.Series(table.columns.map(str), dtype="str")).to_pylist()
    columns = [_harmless(table.iloc[:, i]) for i in range(len(names))]
    header = io.StringIO()
    csv.writer(header, delimiter="\t", lineterminator="\n").writerow(names)
    target.write(header.getvalue().encode())
    # Arrow quotes either all text or none, so quotes appear only in a table that needs them.
    style = "needed" if any(column.type == _TEXT and _needs_quotes(column) for column in columns) else "none"
    rows = max(_CELLS_AT_ONCE // max(len(names), 1), 256)
    options = pa.csv.WriteOptions(include_header=False, batch_size=rows, delimiter="\t", quoting_style=style)
    pa.csv.write_csv(pa.table(columns, names=names), target, options)
    return None


def _harmless(column: pd.Series) -> pa.Array:
    """The column as one Arrow array, with any text as `_TEXT` and none like a formula."""
    cells = pa.array(column, from_pandas=True)
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if cells.type not in (pa.string(), _TEXT):
        return cells
    cells = cells.cast(_TEXT)
    # A look at the raw bytes is far quicker than a pattern per cell, and nearly always finds nothing.
    offsets, letters = _raw(cells)
    firsts, sizes = offsets[:-1], np.diff(offsets)
    if _holds(letters[firsts[sizes > 1]], b"=@\t\r+-") or _holds(letters[firsts[sizes == 1]], b"=@\t\r"):
        return pc.replace_substring_regex(cells, _FORMULA, r"'\0", max_replacements=1)
    return cells


def _needs_quotes(cells: pa.Array) -> bool:
    offsets, letters = _raw(cells)
    return _holds(letters[offsets[0] : offsets[-1]], b'"\t\r\n')


def _raw(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of a text array, after the places where each cell starts and the last one ends."""
    _, offsets, letters = cells.buffers()
    return np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset), np.frombuffer(letters or b"", np.uint8)


def _holds(letters: np.ndarray, marks: bytes) -> bool:
    text = letters.tobytes()
    return any(mark in text for mark in marks)

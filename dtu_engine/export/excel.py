"""Tables as an Excel workbook in which text stays text.

XlsxWriter makes the workbook with its headings. It takes a Python call for each cell, so the rows are made here, a
column at a time, as the inline strings, numbers and booleans of ECMA-376 part 1, section 18.3.1.4.
"""

import io
import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from typing import BinaryIO
from xml.sax.saxutils import escape

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name, xl_range

from dtu_engine.errors import InputError
from dtu_engine.io.tsv import for_users

_MOST_ROWS, _MOST_COLUMNS, _MOST_LETTERS = 1_048_575, 16_384, 32_767
_MOST_CELLS = 15_000_000
_CELLS_AT_ONCE = 500_000
_END_OF_ROWS = b"</sheetData>"
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
"""What a workbook writes as _xHHHH_: the characters that XML cannot hold, and the start of text of that very form."""


def check_workbook_size(rows: int, columns: int) -> None:
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS or rows * columns > _MOST_CELLS:
        raise InputError(
            f"A table of {rows:,} rows and {columns:,} columns is too large for a workbook. "
            "Download it as TSV, or filter it first."
        )


def write_xlsx(sheets: Mapping[str, pd.DataFrame], target: BinaryIO) -> None:
    """Write `for_users(table)` for each sheet, with empty cells for missing and infinite values."""
    for table in sheets.values():
        check_workbook_size(*table.shape)
    tables = {f"xl/worksheets/sheet{number}.xml": table for number, table in enumerate(sheets.values(), 1)}
    with (
        zipfile.ZipFile(_with_headings(sheets)) as empty,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook,
    ):
        for name in empty.namelist():
            with workbook.open(name, "w") as part:
                part.writelines(_filled(empty.read(name), tables[name]) if name in tables else [empty.read(name)])


def _with_headings(sheets: Mapping[str, pd.DataFrame]) -> io.BytesIO:
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        for name, table in sheets.items():
            sheet = workbook.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, table.shape[1] - 1, 18)
            sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
            for column, heading in enumerate(table.columns):
                sheet.write_string(0, column, str(heading), bold)
    return file


def _filled(sheet: bytes, table: pd.DataFrame) -> Iterator[bytes]:
    """The pieces of a sheet's XML, with the table's rows below its headings."""
    before, after = sheet.split(_END_OF_ROWS)
    extent = xl_range(0, 0, len(table), table.shape[1] - 1)
    yield re.sub(rb'<dimension ref="[^"]*"', f'<dimension ref="{extent}"'.encode(), before, count=1)
    size = _CELLS_AT_ONCE // table.shape[1]
    for first in range(0, len(table), size):
        chunk = for_users(table.iloc[first : first + size])
        numbers = pa.array(range(first + 2, first + 2 + len(chunk))).cast(pa.string())
        cells = (_cells(column, xl_col_to_name(at), numbers) for at, (_, column) in enumerate(chunk.items()))
        rows = pc.binary_join_element_wise('<row r="', numbers, '">', *cells, "</row>", "", null_handling="skip")
        yield "".join(rows.to_pylist()).encode()
    yield _END_OF_ROWS + after


def _cells(column: pd.Series, letter: str, rows: pa.Array) -> pa.Array:
    """The XML of each cell of a column; null for an empty one."""
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        values = pa.array(column, from_pandas=True)
        parts = ['"><v>', pc.if_else(pc.is_finite(values), values, None).cast(pa.string()), "</v></c>"]
    else:
        codes, distinct = pd.factorize(column)
        parts = [pa.array(map(_content, distinct.tolist()), pa.string()).take(pa.array(codes, mask=codes < 0))]
    return pc.binary_join_element_wise(f'<c r="{letter}', rows, *parts, "")


def _content(value: object) -> str | None:
    """What follows a cell's address."""
    if isinstance(value, bool):
        return f'" t="b"><v>{value:d}</v></c>'
    if isinstance(value, int | float):
        return f'"><v>{value}</v></c>' if math.isfinite(value) else None
    text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(str(value)[:_MOST_LETTERS]))
    return f'" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>' if text else None

"""Tables as an Excel workbook in which text stays text."""

import tempfile
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np
import pandas as pd
import xlsxwriter

from dtu_engine.errors import InputError
from dtu_engine.io.tsv import for_users

_MOST_ROWS, _MOST_COLUMNS = 1_048_575, 16_384
_MOST_CELLS = 15_000_000
_CHUNK_ROWS = 5000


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
    with (
        tempfile.TemporaryDirectory() as scratch,
        xlsxwriter.Workbook(target, {"constant_memory": True, "tmpdir": scratch}) as workbook,
    ):
        for name, table in sheets.items():
            _fill(workbook, name, for_users(table))


def _fill(workbook: xlsxwriter.Workbook, name: str, table: pd.DataFrame) -> None:
    sheet, bold = workbook.add_worksheet(name), workbook.add_format({"bold": True})
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, table.shape[1] - 1, 18)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    for column, heading in enumerate(table.columns):
        sheet.write_string(0, column, str(heading), bold)
    # The general `write` would turn text like =A1 or {=A1} into a formula.
    writers = {str: sheet.write_string, bool: sheet.write_boolean, int: sheet.write_number, float: sheet.write_number}
    for first in range(0, len(table), _CHUNK_ROWS):
        chunk = table.iloc[first : first + _CHUNK_ROWS].replace([np.inf, -np.inf], np.nan).astype(object)
        for row, values in enumerate(chunk.where(chunk.notna(), "").to_numpy().tolist(), first + 1):
            for column, value in enumerate(values):
                if value != "":
                    writers[type(value)](row, column, value)

"""The cells of an Excel or OpenDocument workbook, as text."""

import datetime
import io
import re
import zipfile
import zlib
from pathlib import Path

from dtu_engine.errors import InputError

MAX_UNPACKED_BYTES = 10**9
MAX_CELLS = 50_000_000


def is_workbook(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_sheets(data: bytes, path: Path) -> list[list[list[str]]]:
    """The rows of each visible sheet that has any."""
    import python_calamine as calamine

    try:
        if data.startswith(b"PK"):
            _check_size(data, path)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False) for name in visible
        ]
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic of the Rust reader is no Exception.
        kind = "a damaged archive" if isinstance(error, zipfile.BadZipFile | zlib.error) else "no readable workbook"
        raise InputError(f"{path} is {kind}. Save the table again as .xlsx or CSV, without a password.") from None
    return [[[_text(cell) for cell in row] for row in sheet] for sheet in sheets if sheet] or [[]]


def _check_size(data: bytes, path: Path) -> None:
    """The reader fills the whole rectangle up to the farthest cell, so a tiny file could exhaust the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        too_large = sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES
        for name in archive.namelist():
            if not too_large and "worksheets/" in name and name.endswith(".xml"):
                xml = archive.read(name)
                letters = max(set(re.findall(rb"""\sr=["']([A-Z]+)\d""", xml)), key=lambda x: (len(x), x), default=b"")
                width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
                height = max(map(int, set(re.findall(rb"""\sr=["'][A-Z]*(\d+)""", xml))), default=0)
                too_large = width * height > MAX_CELLS
    if too_large:
        raise InputError(
            f"{path} passes the limit for workbooks ({MAX_CELLS:,} cells or 1 GB unpacked). Save the table as CSV."
        )


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 1e15:
            return str(int(cell))
        # A fourth decimal shows that the point in 1.234 is no thousands separator.
        return re.sub(r"^(-?\d{1,3}\.\d{3})$", r"\g<1>0", repr(cell))
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell)

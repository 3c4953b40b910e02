"""The cells of an Excel or OpenDocument workbook, as text."""

import datetime
import functools
import io
import marshal
import re
import resource
import subprocess
import sys
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

MAX_UNPACKED_BYTES = 10**9
BASE_MEMORY, MEMORY_PER_BYTE = 400 * 10**6, 100
BASE_SECONDS, BYTES_PER_SECOND = 4, 200_000
"""What reading may take, by the size of the file. A table of counts needs under half of each."""

_TOO_LARGE = (
    "passes the limit for workbooks: it is over 1 GB unpacked, or has far more cells or text than a table of its size. "
    "Look for a stray cell far from the table, or save the table as CSV."
)

Sheets = list[list[list[str]]]


def is_workbook(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_sheets(data: bytes, path: Path) -> Sheets:
    """The rows of each visible sheet that has any."""
    from dtu_engine.errors import InputError  # Not at the top, where it would slow the start of the other process.

    outcome = _read_apart(data)
    if isinstance(outcome, str):
        raise InputError(f"{path} {outcome}")
    return outcome


@functools.lru_cache(maxsize=2)
def _read_apart(data: bytes) -> Sheets | str:
    """The rows, or what is wrong. A few bytes can stand for billions of cells, so another process reads them."""
    done = subprocess.run([sys.executable, "-P", "-m", __name__], input=data, capture_output=True)
    if done.returncode == 0:
        return marshal.loads(done.stdout)
    if done.returncode > 0 and b"MemoryError" not in done.stderr:
        raise RuntimeError(done.stderr[-2000:].decode(errors="replace"))
    return _TOO_LARGE


def _main() -> None:
    data = sys.stdin.buffer.read()
    memory, seconds = BASE_MEMORY + MEMORY_PER_BYTE * len(data), BASE_SECONDS + len(data) // BYTES_PER_SECOND
    for name, limit in ((resource.RLIMIT_AS, memory), (resource.RLIMIT_CPU, seconds), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError, OSError):  # A lower limit is already set, or the system has no such limit.
            resource.setrlimit(name, (limit, limit))
    sys.stdout.buffer.write(marshal.dumps(_read(data)))


def _read(data: bytes) -> Sheets | str:
    import python_calamine as calamine

    try:
        if data.startswith(b"PK") and _unpacked_size(data) > MAX_UNPACKED_BYTES:
            return _TOO_LARGE
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False) for name in visible
        ]
    except (MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        if not isinstance(error, Exception):  # The Rust reader panics when it is refused memory.
            return _TOO_LARGE
        kind = (
            "a damaged archive"
            if isinstance(error, zipfile.BadZipFile | zlib.error)
            else "no readable workbook, or far too large"
        )
        return f"is {kind}. Save the table again as .xlsx or CSV, without a password."
    return [[[_text(cell) for cell in row] for row in sheet] for sheet in sheets if sheet] or [[]]


def _unpacked_size(data: bytes) -> int:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return sum(member.file_size for member in archive.infolist())


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 1e15:
            return str(int(cell))
        # A fourth decimal shows that the point in 1.234 is no thousands separator.
        return re.sub(r"^(-?\d{1,3}\.\d{3})$", r"\g<1>0", repr(cell))
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell)


if __name__ == "__main__":
    _main()

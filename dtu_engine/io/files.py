"""The bytes of a user's file, gzipped or not."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from isal import igzip, isal_zlib

from dtu_engine.errors import InputError

MAX_TABLE_BYTES = 2 * 10**9
_PIECE = 1 << 24


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedIOBase]:
    """Open a file, unpacking it if its content is gzip. A failure while reading becomes an InputError."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder, where a file is needed. Name the file itself.")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a pipe or device, and files are read more than once. Save it as a file.")
        with path.open("rb") as file:
            yield igzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, igzip.BadGzipFile, isal_zlib.error):  # type: ignore[misc]
        raise InputError(f"{path} is a damaged or incomplete gzip file. Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}. Check the path and its rights.") from None


def read_bytes(path: Path, limit: int = MAX_TABLE_BYTES, of_lines: bool = False) -> bytes:
    """The whole unpacked content, refused as soon as it passes `limit`, or with `of_lines` if a line has no end."""
    pieces, size = [], 0
    with open_bytes(path) as file:
        while piece := file.read(_PIECE):
            pieces.append(piece)
            if of_lines and len(piece) == _PIECE and b"\n" not in piece and b"\r" not in piece:
                raise InputError(f"{path} has a line longer than the limit of {_PIECE >> 20} MB. Is it the right file?")
            if (size := size + len(piece)) > limit:
                raise InputError(f"{path} holds more than the limit of {limit / 1e6:,.0f} MB. Is it the right file?")
    return b"".join(pieces)


def read_head(path: Path, size: int = 1 << 16) -> bytes:
    """The first `size` unpacked bytes."""
    with open_bytes(path) as file:
        return file.read(size)


def decode(data: bytes, path: Path, first_line: int = 1) -> str:
    """UTF-8 text without its byte-order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise InputError(
            f"{path}, line {line}: the encoding is not UTF-8, or this is no text file. "
            "Save it as UTF-8 (in Excel, as 'CSV UTF-8' or .xlsx)."
        ) from None


def decode_saved(data: bytes) -> tuple[str, str]:
    """The text of a file that a spreadsheet or editor saved, and its encoding: by its mark, UTF-8 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def plain_name(path: Path) -> str:
    """The file's name without .gz."""
    return path.name[:-3] if path.name.lower().endswith(".gz") else path.name


def checksum(path: Path) -> str:
    """The SHA-256 of the file as stored, as `sha256:digest`."""
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def beside(path: Path, *names: str) -> Path | None:
    """The first of these files that lies in the folder of `path`, gzipped or not."""
    candidates = (path.parent / f"{name}{ending}" for name in names for ending in ("", ".gz"))
    return next((candidate for candidate in candidates if candidate.is_file()), None)

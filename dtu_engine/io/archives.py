"""Unpacking zip and tar archives from strangers: nothing outside the target folder, and nothing past the limits."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from dtu_engine.errors import InputError

MAX_UNPACKED_BYTES = 200 * 10**9
MAX_MEMBERS = 100_000

_ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_RESERVE = 10**8
"""Free space that unpacking leaves on the disk."""


def is_archive(name: str | Path) -> bool:
    return str(name).lower().endswith(_ENDINGS)


def unpack_archive(archive: Path, target: Path, limit_bytes: int = MAX_UNPACKED_BYTES) -> list[Path]:
    """Write the archive's regular files below `target` and return them. On failure none of them is left.

    Links and devices are refused, no existing file is replaced, and archives within the archive stay packed.
    """
    target.mkdir(parents=True, exist_ok=True)
    room = min(limit_bytes, shutil.disk_usage(target).free - _RESERVE)
    written: list[Path] = []
    try:
        for name, size, content in _members(archive):
            if (room := room - size) < 0:
                raise InputError(
                    f"{archive.name} unpacks to more than the limit of {limit_bytes / 1e9:.3g} GB, or than the disk "
                    "has room for. Leave out the files that are not needed."
                )
            path = _destination(archive, target, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            with content, path.open("xb") as file:
                written.append(path)
                # Both libraries stop at the size that a member declares.
                shutil.copyfileobj(content, file, 1 << 20)
    except BaseException as error:
        for path in written:
            path.unlink()
        raise _explained(archive, error) from None
    return written


def _explained(archive: Path, error: BaseException) -> BaseException:
    if isinstance(error, FileExistsError | NotADirectoryError):
        name = Path(error.filename).name
        return InputError(f"{archive.name} holds '{name}' twice, or that file is already there. Rename one of them.")
    damage = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)
    if isinstance(error, (*damage, RuntimeError, OverflowError)):
        return InputError(
            f"{archive.name} cannot be unpacked: it is damaged, incomplete, locked by a password, or no zip or tar "
            "archive. Pack or copy it again."
        )
    return error


def _destination(archive: Path, target: Path, name: str) -> Path:
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
    path = target.joinpath(*parts)
    odd = not parts or name[0] in "/\\" or ".." in parts or ":" in parts[0][:2] or not name.isprintable()
    # A link that was in the target before must not lead the way out.
    if odd or len(parts) > 50 or path.parent.resolve() != target.resolve().joinpath(*parts[:-1]):
        raise InputError(
            f"{archive.name} has a member named {name[:100]!r}, which is no plain path inside its folder. "
            "Pack the folder again, with relative names."
        )
    return path


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """The name, size and content of each regular file."""
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK" and zipfile.is_zipfile(file)
    if is_zip:
        with zipfile.ZipFile(archive) as packed:
            for entry in packed.infolist():
                _check(archive, len(packed.infolist()), entry.filename, stat.S_ISLNK(entry.external_attr >> 16))
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    # The zip reader unpacks other methods without a bound on memory.
                    raise InputError(f"{archive.name} uses an uncommon compression. Pack it as a plain zip or tar.gz.")
                if not entry.is_dir():
                    yield entry.filename, entry.file_size, packed.open(entry)
        return
    with tarfile.open(archive, tarinfo=_BoundedHeader) as packed_tar:
        for number, member in enumerate(packed_tar, 1):
            _check(archive, number, member.name, not (member.isfile() or member.isdir()))
            if member.isfile() and (content := packed_tar.extractfile(member)):
                yield member.name, member.size, content


class _BoundedHeader(tarfile.TarInfo):
    """tarfile reads a long name or extended header whole, whatever size it claims."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_BoundedHeader":
        header = super().frombuf(buf, encoding, errors)
        if header.size < 0 or (not header.isfile() and header.size > 1 << 20):
            raise tarfile.ReadError("oversized header")
        return header


def _check(archive: Path, count: int, name: str, is_link: bool) -> None:
    if count > MAX_MEMBERS:
        raise InputError(f"{archive.name} has more than the limit of {MAX_MEMBERS:,} files. Pack only what is needed.")
    if is_link:
        raise InputError(
            f"{archive.name} holds the link or device {name[:100]!r}. Pack the files themselves "
            "(tar --dereference --hard-dereference)."
        )

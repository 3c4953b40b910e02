"""Laying out uploads and files from server folders as one folder, under the names that the user knows.

Readers then see an ordinary study. Nothing is copied: uploads are hard links, and server files are symbolic links
to places that were checked to lie inside their server folder.
"""

import hashlib
import os
import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from backend.storage import disk
from dtu_engine.errors import InputError

MAX_FILES = 100_000


class Fence(BaseModel):
    """A server folder. No path or link leads out of it, nor into the server's own data."""

    root: Path
    private: Path

    def resolve(self, path: Path) -> Path | None:
        """Where `path` really is, or None unless that is a readable file or folder inside the fence."""
        try:
            real = path.resolve(strict=True)
        except (OSError, RuntimeError):
            return None
        inside = real.is_relative_to(self.root) and not real.is_relative_to(self.private)
        return real if inside and (real.is_file() or real.is_dir()) and os.access(real, os.R_OK) else None

    def entries(self, folder: Path) -> Iterator[tuple[str, Path]]:
        """The names in a folder and where they really are, without hidden ones."""
        for path in sorted(folder.iterdir()):
            if path.name.isprintable() and not path.name.startswith(".") and (real := self.resolve(path)):
                yield path.name, real

    def files(self, folder: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, Path]]:
        """Every file under a folder, by relative name."""
        for name, real in self.entries(folder):
            if real.is_file():
                yield Path(name), real
            elif real != folder and real not in above:
                yield from ((name / inner, file) for inner, file in self.files(real, (*above, folder)))


class NamedFile(BaseModel):
    name: str
    """Its relative path in the staged folder."""
    path: Path
    fence: Fence | None = None
    """Where it comes from, unless it is an upload."""

    @property
    def key(self) -> str:
        """Names its unpacked contents."""
        if self.fence is None:
            return self.path.name
        status = self.path.stat()
        return hashlib.sha256(repr((self.path, status.st_size, status.st_mtime_ns)).encode()).hexdigest()[:32]


class Staging(BaseModel):
    sources: list[NamedFile]
    unpacked: Path
    unpack_limit: int
    """Bytes."""

    @property
    def roots(self) -> list[Path]:
        return sorted({source.fence.root for source in self.sources if source.fence is not None})

    def build(self, target: Path) -> None:
        target.mkdir(parents=True, exist_ok=True)
        for count, (name, file, ours) in enumerate(self._files()):
            if count == MAX_FILES:
                raise InputError(f"These are more than {MAX_FILES:,} files. Choose the folder of one study.")
            place = target / name
            try:
                place.parent.mkdir(parents=True, exist_ok=True)
                if os.path.lexists(place):
                    raise FileExistsError
                disk.link_or_copy(file, place) if ours else place.symlink_to(file)
            except (FileExistsError, NotADirectoryError):
                raise InputError(
                    f"Two files are named '{name}'. Remove one, or upload the folders that hold them."
                ) from None

    def _files(self) -> Iterator[tuple[Path, Path, bool]]:
        """Each file's staged name, its place, and whether it lies in the data folder."""
        if not self.sources:
            return
        from dtu_engine.io.archives import is_archive

        archives = [source for source in self.sources if source.path.is_file() and is_archive(source.name)]
        for source in self.sources:
            name = Path(source.name)
            if source.fence is not None and source.path.is_dir():
                yield from ((name / inner, file, False) for inner, file in source.fence.files(source.path))
            elif source in archives:
                contents = self._unpack(source)
                # One archive per sample would hold the same names, so each gets a folder.
                home = name.parent if len(archives) == 1 else Path(posixpath.splitext(name)[0].removesuffix(".tar"))
                files = (file for file in contents.rglob("*") if file.is_file() and not file.is_symlink())
                yield from ((home / file.relative_to(contents), file, True) for file in files)
            else:
                yield name, source.path, source.fence is None

    def _unpack(self, source: NamedFile) -> Path:
        from dtu_engine.io.archives import unpack_archive

        contents = self.unpacked / source.key
        if not contents.exists():
            with tempfile.TemporaryDirectory(prefix="draft-", dir=self.unpacked) as scratch:
                named, draft = Path(scratch, "archive", Path(source.name).name), Path(scratch, "contents")
                named.parent.mkdir()
                named.symlink_to(source.path)
                try:
                    unpack_archive(named, draft, self.unpack_limit)
                except InputError as error:
                    raise InputError(str(error).replace(f"{named.parent}/", "")) from None
                disk.sync_tree(draft)
                with suppress(OSError):  # Another request unpacked it meanwhile.
                    disk.publish(draft, contents)
        os.utime(contents)
        return contents

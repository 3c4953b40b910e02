"""From the files that a request names to checked places on the disk."""

import posixpath
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from backend.config import GB, Config
from backend.errors import Conflict, NotFound
from backend.schemas import Files
from backend.storage import disk
from backend.storage.models import FolderRow, UploadRow
from backend.storage.staging import Fence, NamedFile, Staging


def received(config: Config, upload_id: str) -> int:
    """The bytes of an upload that have arrived."""
    try:
        return (config.uploads_dir / upload_id).stat().st_size
    except FileNotFoundError:
        return 0


def complete_uploads(config: Config, session: Session, ids: list[str], owner_id: str | None) -> list[UploadRow]:
    rows = list(session.scalars(select(UploadRow).where(UploadRow.id.in_(ids), UploadRow.owner_id == owner_id)))
    if len(rows) < len(set(ids)):
        raise NotFound("An upload has expired or was deleted. Upload the files again.")
    for row in rows:
        if received(config, row.id) < row.size:
            raise Conflict(f"The upload of '{row.path}' is not complete. Resume it or leave it out.")
    return rows


def locate(config: Config, session: Session, server_path: str) -> tuple[Fence, Path]:
    """Find a path that starts with the name of a server folder."""
    name, _, rest = server_path.partition("/")
    folder = session.scalar(select(FolderRow).where(FolderRow.name == name))
    if folder is not None:
        fence = Fence(root=Path(folder.path), private=config.data_dir)
        if real := fence.resolve(fence.root / rest):
            return fence, real
    raise NotFound(f"'{server_path}' is not in a server folder, or the server may not read it.")


def plan_staging(config: Config, session: Session, files: Files, owner_id: str | None) -> Staging:
    uploads = complete_uploads(config, session, files.uploads, owner_id)
    sources = [NamedFile(name=row.path, path=config.uploads_dir / row.id) for row in uploads]
    base, located = _picked(config, session, files.server_paths)
    sources += [
        NamedFile(name=str(Path(path).relative_to(base)), path=real, fence=fence)
        for path, (fence, real) in located.items()
    ]
    room = min(config.max_unpacked_gb * GB, disk.free_bytes(config.data_dir) - config.min_free_gb * GB)
    return Staging(sources=sources, unpacked=config.unpacked_dir, unpack_limit=max(int(room), 0))


def server_file(config: Config, session: Session, server_paths: list[str], name: str) -> str | None:
    """The server path of a file that `plan_staging` names so. None for one that came otherwise, as in an archive."""
    base, located = _picked(config, session, server_paths)
    path = posixpath.join(base, name)
    with suppress(NotFound):
        if any(Path(path).is_relative_to(picked) for picked in located) and locate(config, session, path)[1].is_file():
            return path
    return None


def _picked(config: Config, session: Session, server_paths: list[str]) -> tuple[str, dict[str, tuple[Fence, Path]]]:
    """What all choices share, and the outermost ones. Names start below the first, as if it had been uploaded."""
    picked = set(server_paths)
    outermost = sorted(path for path in picked if not any(str(above) in picked for above in Path(path).parents))
    located = {path: locate(config, session, path) for path in outermost}
    folders = [path if real.is_dir() else posixpath.dirname(path) for path, (_, real) in located.items()]
    return posixpath.commonpath(folders) if folders else "", located

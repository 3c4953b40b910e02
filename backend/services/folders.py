"""Folders on the server that admins open for reading, so that members need not upload what is already there."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, StringConstraints
from sqlalchemy import select

from backend.context import Context
from backend.errors import Conflict, Forbidden, NotFound
from backend.schemas import Request, relative_path
from backend.storage.models import FolderRow
from backend.storage.sources import locate, server_file
from dtu_engine.errors import InputError

MAX_ENTRIES = 5000


def _plain(name: str) -> str:
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise ValueError("Start with a letter or digit, and use only those, spaces, dots and dashes")
    return name


def _absolute(path: str) -> str:
    if not path.startswith("/") or "\0" in path:
        raise ValueError("Give the whole path, starting with /")
    return path


class NewFolder(Request):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=60), AfterValidator(_plain)] = Field(
        description="What members see: letters, digits, spaces, dots and dashes."
    )
    path: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(_absolute)] = Field(
        description="An absolute path on the server."
    )


class Folder(BaseModel):
    id: str
    name: str
    path: str | None = Field(description="Shown to admins only.")


class Entry(BaseModel):
    name: str
    path: str = Field(description="To browse further, or to give as one of `server_paths`.")
    is_folder: bool
    size: int | None


class Listing(BaseModel):
    path: str
    entries: list[Entry]
    truncated: bool = False


def list_folders(ctx: Context) -> list[Folder]:
    ctx.require_member()
    with ctx.database.read() as session:
        rows = session.scalars(select(FolderRow).order_by(FolderRow.name))
        return [Folder(id=row.id, name=row.name, path=row.path if ctx.caller.is_admin else None) for row in rows]


def add_folder(ctx: Context, folder: NewFolder) -> Folder:
    ctx.require_admin()
    real, allowed = Path(os.path.realpath(folder.path)), ctx.config.folders_under
    if allowed and not real.is_relative_to(allowed.resolve()):
        raise Forbidden(f"This server opens only folders under {allowed}.")
    if real.is_relative_to(ctx.config.data_dir) or real == Path("/"):
        raise Forbidden("That would open everyone's private work or the system's files. Name a folder of study data.")
    if not os.access(f"{real}/.", os.R_OK):
        raise InputError(f"{folder.path} is not a folder that the server can read. Check the path and its rights.")
    row = FolderRow(name=folder.name, path=str(real))
    with ctx.database.write() as session:
        if session.scalar(select(FolderRow.id).filter_by(name=folder.name)):
            raise Conflict(f"There is already a server folder named '{folder.name}'.")
        session.add(row)
    return Folder(id=row.id, name=row.name, path=row.path)


def remove_folder(ctx: Context, folder_id: str) -> None:
    """Close a folder. Its files, and the datasets read from it, stay."""
    ctx.require_admin()
    with ctx.database.write() as session:
        row = session.get(FolderRow, folder_id)
        if row is None:
            raise NotFound("There is no such server folder.")
        session.delete(row)


def browse(ctx: Context, path: str = "") -> Listing:
    """What a folder holds, folders first. The empty path lists the server folders themselves."""
    ctx.require_member()
    if not path:
        roots = [Entry(name=f.name, path=f.name, is_folder=True, size=None) for f in list_folders(ctx)]
        return Listing(path="", entries=roots)
    try:
        path = relative_path(path)
        with ctx.database.read() as session:
            fence, real = locate(ctx.config, session, path)
        found = list(islice(fence.entries(real), MAX_ENTRIES + 1))
        entries = [
            Entry(
                name=name,
                path=f"{path}/{name}",
                is_folder=at.is_dir(),
                size=at.stat().st_size if at.is_file() else None,
            )
            for name, at in found[:MAX_ENTRIES]
        ]
    except (ValueError, OSError):
        raise NotFound(f"{path!r} is not a folder inside a server folder.") from None
    entries.sort(key=lambda entry: not entry.is_folder)
    return Listing(path=path, entries=entries, truncated=len(found) > MAX_ENTRIES)


def picked_file(ctx: Context, server_paths: list[str], name: str) -> str | None:
    """The server path of the file that a preview of these paths calls `name`, if it is one of theirs."""
    ctx.require_member()
    with ctx.database.read() as session, suppress(NotFound):
        return server_file(ctx.config, session, server_paths, name)
    return None

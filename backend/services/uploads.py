"""Resumable uploads. Files are stored under generated names, and the offset is always the size on disk."""

import fcntl
import os
from collections import Counter, defaultdict
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from backend.auth import access
from backend.config import GB
from backend.context import Context
from backend.errors import DISK_FULL, Conflict, NotFound, TooLarge
from backend.schemas import UNFINISHED, Request, relative_path
from backend.storage import disk, housekeeping
from backend.storage.models import ItemRow, UploadRow, item_uploads
from backend.storage.sources import received
from dtu_engine.errors import InputError, listing


class Upload(BaseModel):
    id: str
    path: str = Field(description="The file's name, with its folders if it came from one.")
    batch: str = Field(description="The label under which the client groups its uploads.")
    size: int
    offset: int = Field(description="The bytes that have arrived.")
    complete: bool
    in_use: bool = Field(description="Whether an item was made from it. Other uploads expire.")
    created: datetime


class AnnouncedFile(Request):
    path: str = Field(description="The file's name, with its folders if it comes from one.")
    size: int = Field(ge=0, lt=2**62)
    modified: int | None = Field(None, gt=-(2**62), lt=2**62, description="Its time of last change, in milliseconds.")


class Announcement(Request):
    batch: str = Field(max_length=200)
    files: list[AnnouncedFile] = Field(min_length=1, max_length=30_000)
    or_continue: str = Field(
        "", max_length=200, description="Go on with a batch whose label starts like this, if these are its files."
    )


def create_upload(ctx: Context, path: str, size: int, batch: str = "") -> Upload:
    ctx.require_member()
    with ctx.database.write() as session:
        (row,) = _add(ctx, session, [_checked(ctx, AnnouncedFile(path=path, size=size))], batch[:200])
    return _upload(ctx, row, in_use=False)


def announce(ctx: Context, announcement: Announcement) -> list[Upload]:
    """An upload for each file, for all or for none, so that none can be forgotten if the transfer stops.

    A file that the batch already has keeps its upload. Another file of the same path replaces it.
    """
    ctx.require_member()
    files = [_checked(ctx, file) for file in announcement.files]
    if len({file.path for file in files}) < len(files):
        twice = [path for path, count in Counter(file.path for file in files).items() if count > 1]
        raise InputError(f"Several files are named {listing(twice)}. Add the folders that hold them.")
    with ctx.database.write() as session:
        query = select(UploadRow).filter_by(owner_id=ctx.caller.user_id).order_by(UploadRow.created)
        batches: dict[str, dict[str, UploadRow]] = defaultdict(dict)
        for row in session.scalars(query.where(UploadRow.id.not_in(select(item_uploads.c.upload_id)))):
            batches[row.batch][row.path] = row
        others = [name for name in batches if announcement.or_continue and name.startswith(announcement.or_continue)]
        batch = next((name for name in others if _continues(ctx, files, batches[name])), announcement.batch)
        held = batches[batch]
        new = [file for file in files if not _is_same(file, held.get(file.path))]
        replaced = [held[file.path] for file in new if file.path in held]
        held |= {row.path: row for row in _add(ctx, session, new, batch)}
        for row in replaced:
            session.delete(row)
        housekeeping.mark_deleted(ctx.config, gone := [row.id for row in replaced])
    housekeeping.remove_files(ctx.config, gone)
    return [_upload(ctx, held[file.path], in_use=False) for file in files]


def _is_same(file: AnnouncedFile, row: UploadRow | None) -> bool:
    return row is not None and file.modified is not None and (row.size, row.modified) == (file.size, file.modified)


def _continues(ctx: Context, files: list[AnnouncedFile], held: dict[str, UploadRow]) -> bool:
    """Whether these are all of a batch's files, or some that it waits for. One shared annotation is neither."""
    if not all(_is_same(file, held.get(file.path)) for file in files):
        return False
    return len(files) == len(held) or any(received(ctx.config, held[file.path].id) < file.size for file in files)


def _checked(ctx: Context, file: AnnouncedFile) -> AnnouncedFile:
    try:
        path = relative_path(file.path)
    except ValueError as error:
        raise InputError(f"{file.path[:200]!r} cannot be uploaded: {error}.") from None
    if file.size > (limit := ctx.config.max_upload_gb) * GB:
        raise TooLarge(f"'{path}' is larger than this server's limit of {limit:g} GB for one file.")
    return file.model_copy(update={"path": path})


def _add(ctx: Context, session: Session, files: list[AnnouncedFile], batch: str) -> list[UploadRow]:
    config = ctx.config
    if files and sum(file.size for file in files) > disk.free_bytes(config.data_dir) - config.min_free_gb * GB:
        names = listing([file.path for file in files], 2)
        raise TooLarge(f"The server has no room for {names}. Delete data that is no longer needed, then try again.")
    rows = [UploadRow(owner_id=ctx.caller.user_id, batch=batch, **dict(file)) for file in files]
    session.add_all(rows)
    session.flush()
    for row in rows:
        (config.uploads_dir / row.id).touch()
    disk.sync(config.uploads_dir)
    return rows


def get_upload(ctx: Context, upload_id: str) -> Upload:
    with ctx.database.read() as session:
        return _upload(ctx, _own(ctx, session, upload_id), bool(_users(session, upload_id)))


def list_uploads(ctx: Context, batch: str | None = None) -> list[Upload]:
    ctx.require_member()
    query = select(UploadRow, UploadRow.id.in_(select(item_uploads.c.upload_id)))
    query = query.where(UploadRow.owner_id == ctx.caller.user_id).order_by(UploadRow.path, UploadRow.created)
    with ctx.database.read() as session:
        rows = session.execute(query if batch is None else query.where(UploadRow.batch == batch))
        return [_upload(ctx, row, in_use) for row, in_use in rows]


def append(ctx: Context, upload: Upload, offset: int, data: bytes | bytearray, last: bool = True) -> int:
    """Add bytes to an upload from `get_upload` and return the new offset. After the `last`, all are on the disk.

    The offset is checked at every write, so a request that hangs on a dropped connection can neither block its
    successor nor write into its bytes.
    """
    if offset + len(data) > upload.size:
        raise TooLarge(f"This is more than the {upload.size:,} bytes that were announced for '{upload.path}'.")
    if disk.free_bytes(ctx.config.data_dir) - len(data) < ctx.config.min_free_gb * GB:
        raise TooLarge(DISK_FULL)
    try:
        file = (ctx.config.uploads_dir / upload.id).open("r+b")
    except FileNotFoundError:
        raise NotFound(f"The upload of '{upload.path}' has expired or was deleted.") from None
    with file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if (end := file.seek(0, os.SEEK_END)) != offset:
            raise Conflict(f"The upload of '{upload.path}' goes on at byte {end}, not {offset}.")
        file.write(data)
        file.flush()
        if last:
            os.fsync(file.fileno())
    return offset + len(data)


def delete_upload(ctx: Context, upload_id: str) -> None:
    """Free an upload's space. What was already made from it stays whole."""
    with ctx.database.write() as session:
        row = _own(ctx, session, upload_id)
        if any(item.state in UNFINISHED for item in _users(session, upload_id)):
            raise Conflict(f"A job is using '{row.path}'. Wait for it to finish, or cancel it.")
        session.delete(row)
        housekeeping.mark_deleted(ctx.config, [row.id])
    housekeeping.remove_files(ctx.config, [row.id])


def _own(ctx: Context, session: Session, upload_id: str) -> UploadRow:
    ctx.require_member()
    row = session.get(UploadRow, upload_id)
    if row is None or not access.owns(ctx.caller, row.owner_id):
        raise NotFound("There is no such upload. It may have expired.")
    return row


def _users(session: Session, upload_id: str) -> list[ItemRow]:
    return list(session.scalars(select(ItemRow).join(item_uploads).where(item_uploads.c.upload_id == upload_id)))


def _upload(ctx: Context, row: UploadRow, in_use: bool) -> Upload:
    offset = received(ctx.config, row.id)
    stored = {name: getattr(row, name) for name in ("id", "path", "batch", "size", "created")}
    return Upload(**stored, offset=offset, complete=offset == row.size, in_use=in_use)

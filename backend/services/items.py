"""Creating, finding, renaming, sharing and deleting items of any kind."""

from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from backend.auth import access
from backend.context import Context
from backend.errors import Conflict
from backend.kinds import Kind, kind_named
from backend.schemas import UNFINISHED, Files, Item, ItemChange, ItemHead, ItemRef, Origin, R, S
from backend.storage import housekeeping
from backend.storage.models import ItemRow, UploadRow, item_uploads, now
from backend.storage.sources import complete_uploads, plan_staging
from dtu_engine.settings import as_recorded


def create_item(
    ctx: Context,
    kind: Kind[S, R],
    name: str,
    settings: S,
    parents: list[str] | None = None,
    files: Files | None = None,
    summary: R | None = None,
    imported: bool = False,
    sheet_version: int | None = None,
) -> Item[S, R]:
    """Store an item and queue its job, which starts once its parents are ready. With a summary it needs no job.

    It keeps to one version of its dataset's sheet, by default the newest.
    """
    ctx.require_member()
    origin = Origin(files=files or Files(), parents=parents or [], imported=imported)
    with ctx.database.write() as session:
        plan_staging(ctx.config, session, origin.files, ctx.caller.user_id)
        parent_rows = [access.readable(ctx, session, parent) for parent in dict.fromkeys(origin.parents)]
        uploads = complete_uploads(ctx.config, session, origin.files.uploads, ctx.caller.user_id)
        row = ItemRow(
            kind=kind.name,
            name=name,
            owner_id=ctx.caller.user_id,
            settings=settings.model_dump(mode="json"),
            request=origin.model_dump(mode="json"),
            parents=parent_rows,
            uploads=uploads,
        )
        if kind.name == "dataset":
            row.sheet_version = 1
        elif row.dataset is not None:
            row.sheet_version = sheet_version or row.dataset.sheet_version
        if summary is None:
            row.state, row.queued = "queued", now()
        else:
            row.state, row.summary, row.headline = "ready", summary.model_dump(mode="json"), kind.headline(summary)
        session.add(row)
        session.flush()
        item = _item(ctx, row)
    ctx.server.queue.wake()
    return item


def get_item(ctx: Context, item_id: str, kind: Kind[S, R] | None = None) -> Item[S, R]:
    with ctx.database.read() as session:
        return _item(ctx, access.readable(ctx, session, item_id, kind.name if kind else None))


def get_head(ctx: Context, item_id: str, kind: Kind[Any, Any] | None = None) -> ItemHead:
    """Without settings and summary, and so cheap enough to ask for again and again."""
    with ctx.database.read() as session:
        return _head(ctx, access.readable(ctx, session, item_id, kind.name if kind else None))


def get_summary(ctx: Context, item_id: str, kind: Kind[Any, R]) -> R:
    """The summary of an item, which must be ready."""
    with ctx.database.read() as session:
        return kind.summary.model_validate(ready(access.readable(ctx, session, item_id, kind.name)).summary)


def list_items(ctx: Context, kind: Kind[Any, Any] | None = None, parent: str | None = None) -> list[ItemHead]:
    """What the caller may see, newest first."""
    if not ctx.caller.linked:
        ctx.require_member()
    query = select(ItemRow).order_by(ItemRow.created.desc())
    if kind is not None:
        query = query.where(ItemRow.kind == kind.name)
    if parent is not None:
        query = query.where(ItemRow.parents.any(id=parent))
    with ctx.database.read() as session:
        rows = session.scalars(query.options(selectinload(ItemRow.parents), selectinload(ItemRow.links)))
        return [_head(ctx, row) for row in rows if access.sees(ctx.caller, row)]


def item_folder(ctx: Context, item_id: str, kind: Kind[Any, Any] | None = None) -> Path:
    """The files of an item, which must be ready. They are only to be read."""
    with ctx.database.read() as session:
        return ctx.config.items_dir / ready(access.readable(ctx, session, item_id, kind.name if kind else None)).id


def parent_folder(ctx: Context, item_id: str, kind: str) -> Path | None:
    """The files of an item's parent, for showing that item: the right to see the child is enough.

    None if there is no such parent, as after its deletion or the child's import.
    """
    with ctx.database.read() as session:
        parents = access.readable(ctx, session, item_id).parents
        found = (parent for parent in parents if parent.kind == kind and parent.state == "ready")
        return next((ctx.config.items_dir / parent.id for parent in found), None)


def update_item(ctx: Context, item_id: str, change: ItemChange) -> ItemHead:
    with ctx.database.write() as session:
        row = access.editable(ctx, session, item_id)
        for name, value in change.model_dump(exclude_none=True).items():
            setattr(row, name, value)
        return _head(ctx, row)


def delete_item(ctx: Context, item_id: str, dependents: bool = False, kind: Kind[Any, Any] | None = None) -> None:
    """Delete an item, its files and the uploads that only it used.

    What was made from it stays, unless `dependents` is set and it is the caller's own.
    """
    with ctx.database.write() as session:
        row = access.editable(ctx, session, item_id, kind.name if kind else None)
        doomed = _with_dependents(ctx, row) if dependents else [row]
        for row in doomed:
            if any(child.state in UNFINISHED and child not in doomed for child in row.children):
                raise Conflict(f"A job is using '{row.name}'. Wait for it to finish, or cancel it.")
        uploads = {upload.id for row in doomed for upload in row.uploads}
        for row in doomed:
            session.delete(row)
        session.flush()
        gone = [row.id for row in doomed] + _delete_unused_uploads(session, uploads)
        housekeeping.mark_deleted(ctx.config, gone)
    for row in doomed:
        ctx.server.queue.stop(row.id)
    housekeeping.remove_files(ctx.config, gone)


def origin_of(ctx: Context, item_id: str) -> Origin:
    """For its owner, the files and the items that it was to be made from."""
    with ctx.database.read() as session:
        return Origin.model_validate(access.editable(ctx, session, item_id).request)


def list_dependents(ctx: Context, item_id: str) -> list[ItemHead]:
    """Everything that `delete_item` would take along: the caller's items made from this one, from those, and so on."""
    with ctx.database.read() as session:
        return [_head(ctx, row) for row in _with_dependents(ctx, access.editable(ctx, session, item_id))[1:]]


def _with_dependents(ctx: Context, first: ItemRow) -> list[ItemRow]:
    rows = [first]
    for row in rows:
        rows += [child for child in row.children if access.owns(ctx.caller, child.owner_id) and child not in rows]
    return rows


def ready(row: ItemRow) -> ItemRow:
    if row.state in UNFINISHED:
        raise Conflict(f"'{row.name}' is not ready yet. Wait for its job to finish.")
    if row.state != "ready":
        raise Conflict(f"'{row.name}' has no result: {row.error or 'its job was cancelled.'}")
    return row


def progress_of(ctx: Context, row: ItemRow) -> tuple[float, str]:
    report = ctx.server.queue.progress(row.id) if row.state == "running" else None
    if report is not None:
        return report.progress, report.message or "Saving"
    if row.state == "queued":
        awaited = next((parent.kind for parent in row.parents if parent.state in UNFINISHED), "turn")
        return 0, f"Waiting for its {awaited.replace('_', ' ')}"
    return float(row.state == "ready"), "Starting" if row.state == "running" else ""


def _delete_unused_uploads(session: Session, ids: set[str]) -> list[str]:
    unused = UploadRow.id.not_in(select(item_uploads.c.upload_id))
    rows = [row for row in session.scalars(select(UploadRow).where(unused)) if row.id in ids]
    for row in rows:
        session.delete(row)
    return [row.id for row in rows]


def _head(ctx: Context, row: ItemRow) -> ItemHead:
    progress, message = progress_of(ctx, row)
    is_own, newest = access.owns(ctx.caller, row.owner_id), row.dataset and row.dataset.sheet_version
    return ItemHead(
        id=row.id,
        kind=row.kind,
        name=row.name,
        owner=row.owner.name if row.owner else None,
        shared=row.shared,
        can_edit=is_own,
        created=row.created,
        headline=row.headline,
        state=row.state,
        progress=progress,
        message=message,
        error=row.error,
        sheet_version=row.sheet_version,
        sheet_outdated=row.kind == "analysis" and newest not in (None, row.sheet_version),
        links=sum(link.expires is None or link.expires > now() for link in row.links) if is_own else 0,
        parents=[ItemRef(id=p.id, kind=p.kind, name=p.name) for p in row.parents if access.sees(ctx.caller, p)],
    )


def _item(ctx: Context, row: ItemRow) -> Item[Any, Any]:
    kind = kind_named(row.kind)
    return kind.item(**dict(_head(ctx, row)), settings=as_recorded(kind.settings, row.settings), summary=row.summary)

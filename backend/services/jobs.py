"""The queue as users see it. A job has the ID of the item that it makes."""

import os
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from backend.auth import access
from backend.context import Context
from backend.errors import Conflict
from backend.schemas import UNFINISHED, Origin, State
from backend.services import items
from backend.storage.models import ItemRow, now

MAX_LISTED = 200
MAX_LOG_BYTES = 200_000


class JobInfo(BaseModel):
    id: str
    kind: str
    name: str | None = Field(description="Empty where an admin looks at another member's private job.")
    owner: str | None
    state: State
    progress: float
    message: str
    error: str | None
    attempts: int
    queued: datetime | None
    started: datetime | None
    finished: datetime | None
    can_cancel: bool
    can_retry: bool
    can_read_log: bool


def list_jobs(ctx: Context) -> list[JobInfo]:
    """The caller's jobs, unfinished ones first. An admin also sees that others' jobs wait or run."""
    ctx.require_member()
    unfinished = ItemRow.state.in_(UNFINISHED)
    own = ItemRow.owner_id == ctx.caller.user_id
    query = select(ItemRow).where(ItemRow.queued.is_not(None), own | unfinished if ctx.caller.is_admin else own)
    with ctx.database.read() as session:
        rows = session.scalars(query.order_by(unfinished.desc(), ItemRow.queued.desc()).limit(MAX_LISTED))
        return [_info(ctx, row) for row in rows]


def get_job(ctx: Context, item_id: str) -> JobInfo:
    with ctx.database.read() as session:
        return _info(ctx, access.readable(ctx, session, item_id))


def cancel_job(ctx: Context, item_id: str) -> JobInfo:
    with ctx.database.write() as session:
        row = _cancellable(ctx, session, item_id)
        row.state, row.finished = "cancelled", now()
        info = _info(ctx, row)
    ctx.server.queue.stop(item_id)
    return info


def retry_job(ctx: Context, item_id: str) -> JobInfo:
    """Queue a failed or cancelled job again. Samples that it had finished are not read again."""
    with ctx.database.write() as session:
        row = access.editable(ctx, session, item_id)
        if row.state not in ("failed", "cancelled"):
            raise Conflict(f"Only a failed or cancelled job can be retried, and this one is {row.state}.")
        for parent in Origin.model_validate(row.request).parents:
            access.readable(ctx, session, parent)
        row.state, row.error, row.attempts = "queued", None, 0
        row.queued, row.started, row.finished = now(), None, None
        info = _info(ctx, row)
    ctx.server.queue.wake()
    return info


def job_log(ctx: Context, item_id: str) -> str:
    """The end of a job's log, for its owner."""
    with ctx.database.read() as session:
        row = access.editable(ctx, session, item_id)
    try:
        with (ctx.config.logs_dir / f"{row.id}.log").open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - MAX_LOG_BYTES))
            return file.read().decode(errors="replace")
    except FileNotFoundError:
        return ""


def _cancellable(ctx: Context, session: Session, item_id: str) -> ItemRow:
    row = session.get(ItemRow, item_id) if ctx.caller.is_admin else None
    if row is None or row.state not in UNFINISHED:
        row = access.editable(ctx, session, item_id)
    if row.state not in UNFINISHED:
        raise Conflict("This job has already ended.")
    return row


def _info(ctx: Context, row: ItemRow) -> JobInfo:
    own, seen = access.owns(ctx.caller, row.owner_id), access.sees(ctx.caller, row)
    progress, message = items.progress_of(ctx, row)
    return JobInfo(
        id=row.id,
        kind=row.kind,
        name=row.name if seen else None,
        owner=row.owner.name if row.owner else None,
        state=row.state,
        progress=progress,
        message=message if seen else "",
        error=row.error if seen else None,
        attempts=row.attempts,
        queued=row.queued,
        started=row.started,
        finished=row.finished,
        can_cancel=row.state in UNFINISHED and (own or ctx.caller.is_admin),
        can_retry=own and row.state in ("failed", "cancelled"),
        can_read_log=own,
    )

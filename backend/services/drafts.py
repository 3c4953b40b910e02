"""What a member has entered in a form and not yet used. It outlasts reloads, and a stale tab cannot overwrite it."""

import sys
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from backend.context import Context
from backend.errors import Outdated
from backend.schemas import Name
from backend.storage.models import DraftRow, new_id, now


class Tab(BaseModel):
    """One drawing of a form."""

    key: Name
    id: str
    revision: int
    """That of the draft as it was drawn."""


@dataclass(frozen=True)
class Draft:
    key: str
    values: dict[str, Any]
    revision: int = 0

    def new_tab(self) -> Tab:
        return Tab(key=self.key, id=new_id(), revision=self.revision)


def get_draft(ctx: Context, key: str) -> Draft:
    """Empty if nothing has been entered."""
    with ctx.database.read() as session:
        row = _own(ctx, session, key)
        return Draft(key, {}) if row is None else Draft(key, row.values, row.revision)


def list_drafts(ctx: Context) -> list[Draft]:
    ctx.require_member()
    with ctx.database.read() as session:
        rows = session.scalars(select(DraftRow).filter_by(owner_id=ctx.caller.user_id).order_by(DraftRow.created))
        return [Draft(row.key, row.values, row.revision) for row in rows]


def save_entries(ctx: Context, tab: Tab, sent: float, values: dict[str, Any]) -> None:
    """Store what a tab shows. `sent` is the tab's own clock, by which a request that was overtaken is passed over."""
    with ctx.database.write() as session:
        row = _own_or_new(ctx, session, tab.key)
        _require_newest(row, tab)
        if row.tab == tab.id:
            if sent < row.sent:
                return
            row.sent = sent
        if row.values | values != row.values:
            _write(row, tab.id, sent, row.values | values)


def require_newest(ctx: Context, tab: Tab) -> None:
    with ctx.database.read() as session:
        if row := _own(ctx, session, tab.key):
            _require_newest(row, tab)


def close(ctx: Context, tab: Tab, values: dict[str, Any] | None = None) -> None:
    """Leave only `values`. What the tab has still on its way is passed over, so it must be drawn again."""
    with ctx.database.write() as session:
        _write(_own_or_new(ctx, session, tab.key), tab.id, sys.float_info.max, values or {})


def set_values(ctx: Context, key: str, **values: Any) -> None:
    """Store what no control holds, such as the files picked."""
    with ctx.database.write() as session:
        row = _own_or_new(ctx, session, key)
        row.values, row.changed = row.values | values, now()


def _write(row: DraftRow, tab_id: str, sent: float, values: dict[str, Any]) -> None:
    row.values, row.tab, row.sent, row.revision, row.changed = values, tab_id, sent, row.revision + 1, now()


def _require_newest(row: DraftRow, tab: Tab) -> None:
    if row.tab != tab.id and row.revision != tab.revision:
        raise Outdated("This form was changed in another tab, and now shows that. Check it before you go on.")


def _own(ctx: Context, session: Session, key: str) -> DraftRow | None:
    ctx.require_member()
    return session.scalar(select(DraftRow).filter_by(owner_id=ctx.caller.user_id, key=key))


def _own_or_new(ctx: Context, session: Session, key: str) -> DraftRow:
    row = _own(ctx, session, key)
    if row is None:
        session.add(row := DraftRow(owner_id=ctx.caller.user_id, key=key, revision=0, tab="", sent=0, values={}))
    return row

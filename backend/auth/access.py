"""The one access rule. Every service reaches items through it.

An item is seen by its owner, by every member once it is shared, and by whoever holds a link to it. Only its owner
changes it. Admins manage accounts and the queue, but see no more of others' work than any member.
"""

from sqlalchemy.orm import Session

from backend.context import Caller, Context
from backend.errors import Forbidden, NotFound
from backend.storage.models import ItemRow


def owns(caller: Caller, owner_id: str | None) -> bool:
    return caller.signed_in and caller.user_id == owner_id


def sees(caller: Caller, row: ItemRow) -> bool:
    return owns(caller, row.owner_id) or (caller.signed_in and row.shared) or row.id in caller.linked


def readable(ctx: Context, session: Session, item_id: str, kind: str | None = None) -> ItemRow:
    row = session.get(ItemRow, str(item_id))  # A page's callback may pass anything that JSON can hold.
    if row is None or not sees(ctx.caller, row) or kind not in (None, row.kind):
        ctx.require_member()
        raise NotFound(f"There is no such {(kind or 'item').replace('_', ' ')}, or it is not shared with you.")
    return row


def editable(ctx: Context, session: Session, item_id: str, kind: str | None = None) -> ItemRow:
    ctx.require_member()
    row = readable(ctx, session, item_id, kind)
    if not owns(ctx.caller, row.owner_id):
        raise Forbidden(f"Only the owner of '{row.name}' can change it.")
    return row

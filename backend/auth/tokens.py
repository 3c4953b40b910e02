"""Secrets that stand for a browser session, an API client or a read-only link, and the caller that they prove."""

import hashlib
import secrets
from datetime import timedelta
from typing import Literal

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from backend.context import Caller
from backend.storage.models import TokenRow, now

Purpose = Literal["session", "api", "link"]


def _digest(secret: str) -> str:
    # A fast hash suffices for 256 random bits.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_secret() -> str:
    return f"dtu_{secrets.token_urlsafe(32)}"


def issue(session: Session, purpose: Purpose, days: float | None, **fields: str | None) -> tuple[TokenRow, str]:
    """Store a new token and return it with its secret, which cannot be shown again."""
    secret = new_secret()
    expires = None if days is None else now() + timedelta(days=days)
    row = TokenRow(purpose=purpose, digest=_digest(secret), expires=expires, **fields)
    session.add(row)
    session.flush()
    return row, secret


def unexpired() -> Select[TokenRow]:
    return select(TokenRow).where(TokenRow.expires.is_(None) | (TokenRow.expires > now())).order_by(TokenRow.created)


def find(session: Session, offered: list[str]) -> list[TokenRow]:
    """The tokens among these secrets that are still good. Those of a deactivated account are not."""
    rows = session.scalars(unexpired().where(TokenRow.digest.in_([_digest(secret) for secret in offered])))
    return [row for row in rows if row.user is None or row.user.active]


def identify(session: Session, offered: list[str], address: str) -> Caller:
    rows = find(session, offered)
    linked = frozenset(row.item_id for row in rows if row.item_id is not None)
    for row in rows:
        if row.purpose != "link" and row.user is not None:
            user = row.user
            return Caller(user.id, user.name, user.is_admin, linked=linked, token_id=row.id, address=address)
    return Caller(linked=linked, address=address)

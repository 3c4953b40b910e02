"""First-run set-up, signing in, members and admins, and API tokens."""

import hmac
import logging
import threading
from datetime import datetime
from typing import Annotated

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import BaseModel, Field, StringConstraints
from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from backend.auth import tokens
from backend.context import SESSION_COOKIE, Context
from backend.errors import Conflict, Forbidden, NotFound, Unauthorized
from backend.schemas import Id, Name, Request
from backend.storage.database import Database
from backend.storage.models import ItemRow, TokenRow, UserRow, adopt_ownerless, change_owner
from dtu_engine.errors import listing

MIN_PASSWORD_LENGTH = 10

UserName = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=100)]
Password = Annotated[str, StringConstraints(min_length=MIN_PASSWORD_LENGTH, max_length=1000)]
Typed = Annotated[str, StringConstraints(max_length=1000)]

_HASHER = PasswordHasher()
_HASHING = threading.Semaphore(2)  # Each hash takes 64 MB.
log = logging.getLogger("dtu.accounts")


class Credentials(Request):
    name: UserName
    password: Typed


class SetupRequest(Request):
    code: Typed = Field(description="The set-up code in the server's log.")
    name: UserName
    password: Password


class NewUser(Request):
    name: UserName
    password: Password
    is_admin: bool = False


class UserChange(Request):
    password: Password | None = None
    is_admin: bool | None = None
    active: bool | None = Field(
        default=None, description="Deactivating ends sign-ins and API tokens, and suspends links."
    )


class HandOver(Request):
    to: Id = Field(description="The ID of the active account that gets the work.")


class Holdings(BaseModel):
    """How much an account has, without the names, which are private."""

    items: int
    links: int
    tokens: int


class PasswordChange(Request):
    current: Typed
    new: Password


class TokenRequest(Request):
    name: Name = "Unnamed"
    days: float | None = Field(None, gt=0, le=36500, description="How long it works. Left out, until revoked.")


class User(BaseModel, from_attributes=True):
    id: str
    name: str
    is_admin: bool
    active: bool
    created: datetime


class Identity(BaseModel):
    accounts_required: bool
    needs_setup: bool
    signed_in: bool
    name: str | None
    is_admin: bool


class Token(BaseModel, from_attributes=True):
    id: str
    name: str
    created: datetime
    expires: datetime | None


class NewToken(Token):
    secret: str = Field(description="Shown this once. Send it as `Authorization: Bearer <secret>`.")


def needs_setup(ctx: Context) -> bool:
    return ctx.server.accounts_required and not ctx.server.has_users


def whoami(ctx: Context) -> Identity:
    return Identity(
        accounts_required=ctx.server.accounts_required,
        needs_setup=needs_setup(ctx),
        signed_in=ctx.caller.signed_in,
        name=ctx.caller.name,
        is_admin=ctx.caller.is_admin,
    )


def set_up(ctx: Context, request: SetupRequest) -> User:
    """Create the first admin and sign them in. They take over whatever was stored before there were accounts."""
    refusal = Conflict("This server needs no set-up.")
    if not needs_setup(ctx):
        raise refusal
    with ctx.server.attempts.trying("", ctx.caller.address):
        if not hmac.compare_digest(request.code.strip().lower().encode(), ctx.server.setup_code.encode()):
            raise Forbidden("The set-up code is wrong. The server writes it to its log at every start.")
    row = UserRow(name=request.name, password_hash=_hash(request.password), is_admin=True)
    with ctx.database.write() as session:
        if session.scalar(select(UserRow.id)) is not None:
            raise refusal
        session.add(row)
        session.flush()
        adopt_ownerless(session)
        _start_session(ctx, session, row)
    ctx.server.has_users = True
    return User.model_validate(row)


def log_in(ctx: Context, credentials: Credentials) -> User:
    refusal = Unauthorized("The name or the password is wrong.")
    row = _verified(ctx, credentials.name, credentials.password, refusal)
    with ctx.database.write() as session:
        if session.get_one(UserRow, row.id).password_hash != row.password_hash:  # Changed while it was checked.
            raise refusal
        _start_session(ctx, session, row)
    return User.model_validate(row)


def log_out(ctx: Context) -> None:
    if ctx.caller.token_id is not None:
        with ctx.database.write() as session:
            session.execute(delete(TokenRow).filter_by(id=ctx.caller.token_id, purpose="session"))
    ctx.cookies[SESSION_COOKIE] = ""


def change_password(ctx: Context, change: PasswordChange) -> None:
    """Change the caller's own password, and end their other sessions and their API tokens."""
    _require_account(ctx)
    user = _verified(ctx, ctx.caller.name or "", change.current, Forbidden("The current password is wrong."))
    hashed = _hash(change.new)
    with ctx.database.write() as session:
        _set_password(session, user.id, hashed, keep=ctx.caller.token_id)


def list_users(ctx: Context) -> list[User]:
    ctx.require_admin()
    with ctx.database.read() as session:
        return [User.model_validate(row) for row in session.scalars(select(UserRow).order_by(UserRow.name))]


def create_user(ctx: Context, user: NewUser) -> User:
    ctx.require_admin()
    _require_account(ctx)
    row = UserRow(name=user.name, password_hash=_hash(user.password), is_admin=user.is_admin)
    with ctx.database.write() as session:
        if session.scalar(select(UserRow.id).filter_by(name=user.name)):
            raise Conflict(f"There is already an account named '{user.name}'.")
        session.add(row)
    log.info("Account created", extra={"account": row.name, "user": ctx.caller.name})
    return User.model_validate(row)


def update_user(ctx: Context, user_id: str, change: UserChange) -> User:
    ctx.require_admin()
    hashed = change.password and _hash(change.password)
    with ctx.database.write() as session:
        row = _account(session, user_id)
        if change.active is False and row.id == ctx.caller.user_id:
            raise Conflict("You cannot deactivate your own account. Ask another admin.")
        if change.active not in (None, row.active):
            _end_access(session, row.id)
        for name, value in change.model_dump(exclude={"password"}, exclude_none=True).items():
            setattr(row, name, value)
        if hashed:
            _set_password(session, row.id, hashed, keep=ctx.caller.token_id)
        if session.scalar(select(UserRow.id).where(UserRow.is_admin, UserRow.active)) is None:
            raise Conflict("The server needs one active admin. Make another member an admin first.")
    changed = sorted(change.model_dump(exclude_none=True))
    log.info("Account changed", extra={"account": row.name, "changed": changed, "user": ctx.caller.name})
    return User.model_validate(row)


def holdings(ctx: Context, user_id: str) -> Holdings:
    ctx.require_admin()
    with ctx.database.read() as session:
        owned = select(func.count(ItemRow.id)).filter_by(owner_id=_account(session, user_id).id)
        purposes = [row.purpose for row in session.scalars(tokens.unexpired().filter_by(user_id=user_id))]
        return Holdings(items=session.scalar(owned), links=purposes.count("link"), tokens=purposes.count("api"))


def hand_over(ctx: Context, user_id: str, request: HandOver) -> User:
    """Give a deactivated account's work to another member, which makes its links work again. Returns that member."""
    ctx.require_admin()
    with ctx.database.write() as session:
        earlier, later = _account(session, user_id), _account(session, request.to)
        if earlier.active:
            raise Conflict(f"Only a deactivated account's work can be handed over, and '{earlier.name}' is active.")
        if not later.active:
            raise Conflict(f"'{later.name}' is deactivated. Choose an active member.")
        change_owner(session, earlier.id, later.id)
    log.info("Work handed over", extra={"account": earlier.name, "to": later.name, "user": ctx.caller.name})
    return User.model_validate(later)


def list_tokens(ctx: Context) -> list[Token]:
    ctx.require_member()
    with ctx.database.read() as session:
        rows = session.scalars(tokens.unexpired().filter_by(user_id=ctx.caller.user_id, purpose="api"))
        return [Token.model_validate(row) for row in rows]


def create_token(ctx: Context, request: TokenRequest) -> NewToken:
    _require_account(ctx)
    with ctx.database.write() as session:
        row, secret = tokens.issue(session, "api", request.days, name=request.name, user_id=ctx.caller.user_id)
    return NewToken(**dict(Token.model_validate(row)), secret=secret)


def revoke_token(ctx: Context, token_id: str) -> None:
    ctx.require_member()
    with ctx.database.write() as session:
        row = session.scalar(select(TokenRow).filter_by(id=token_id, user_id=ctx.caller.user_id, purpose="api"))
        if row is None:
            raise NotFound("You have no such token.")
        session.delete(row)


def reset_password(database: Database, account: NewUser) -> None:
    """For whoever has the data folder, and so needs no further proof."""
    hashed = _hash(account.password)
    with database.write() as session:
        user_id = session.scalar(select(UserRow.id).filter_by(name=account.name))
        if user_id is None:
            names = session.scalars(select(UserRow.name).filter_by(is_admin=True))
            raise NotFound(f"There is no account '{account.name}'. The admins are: {listing(names) or 'none yet'}.")
        _set_password(session, user_id, hashed)


def _hash(password: str) -> str:
    with _HASHING:
        return _HASHER.hash(password)


def _set_password(session: Session, user_id: str, hashed: str, keep: str | None = None) -> None:
    session.execute(update(UserRow).filter_by(id=user_id).values(password_hash=hashed))
    _end_access(session, user_id, keep)


def _end_access(session: Session, user_id: str, keep: str | None = None) -> None:
    """Revoke an account's API tokens, and end its sessions but `keep`."""
    ended = (TokenRow.purpose == "api") | ((TokenRow.purpose == "session") & (TokenRow.id != keep))
    session.execute(delete(TokenRow).filter_by(user_id=user_id).where(ended))


def _account(session: Session, user_id: str) -> UserRow:
    row = session.get(UserRow, user_id)
    if row is None:
        raise NotFound("There is no such account.")
    return row


def _require_account(ctx: Context) -> None:
    ctx.require_member()
    if ctx.caller.local:
        raise Conflict("This server runs without accounts. Start it with DTU_ACCOUNTS=true to use them.")


def _verified(ctx: Context, name: str, password: str, refusal: Exception) -> UserRow:
    with ctx.database.read() as session:
        row = session.scalar(select(UserRow).filter_by(name=name, active=True))
    if row is not None:
        ctx.server.attempts.note_password(name, row.password_hash)
    with ctx.server.attempts.trying(name, ctx.caller.address):
        if row is None:
            _hash(password)  # Takes as long as a check, so that the time tells no names.
            raise refusal
        try:
            with _HASHING:
                _HASHER.verify(row.password_hash, password)
        except VerificationError:
            log.warning("Wrong password", extra={"account": name, "address": ctx.caller.address})
            raise refusal from None
    return row


def _start_session(ctx: Context, session: Session, user: UserRow) -> None:
    _, ctx.cookies[SESSION_COOKIE] = tokens.issue(session, "session", ctx.config.session_days, user_id=user.id)

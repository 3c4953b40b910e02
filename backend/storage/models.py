"""The tables of the main database. A change here needs a migration in `migrations/versions`."""

import secrets
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, Column, DateTime, Dialect, ForeignKey, Table, TypeDecorator, select, update
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return secrets.token_hex(8)


class UtcTime(TypeDecorator[datetime]):
    """SQLite drops the time zone; all stored times are UTC."""

    impl = DateTime
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    type_annotation_map = {datetime: UtcTime, dict[str, Any]: JSON}  # noqa: RUF012


class Record(Base):
    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created: Mapped[datetime] = mapped_column(default=now)


class UserRow(Record):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str]
    is_admin: Mapped[bool] = mapped_column(default=False)
    active: Mapped[bool] = mapped_column(default=True)


class TokenRow(Record):
    """A browser session, an API token or a read-only link. Only a hash of the secret is stored."""

    __tablename__ = "tokens"

    purpose: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str] = mapped_column(default="")
    expires: Mapped[datetime | None]
    user_id: Mapped[str | None] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    item_id: Mapped[str | None] = mapped_column(ForeignKey("items.id", ondelete="CASCADE"))

    user: Mapped[UserRow | None] = relationship(lazy="joined")


class FolderRow(Record):
    """A folder on the server that members may read from."""

    __tablename__ = "folders"

    name: Mapped[str] = mapped_column(unique=True)
    path: Mapped[str]


class UploadRow(Record):
    """How much has arrived is the size of the file on disk, so it cannot disagree with this row."""

    __tablename__ = "uploads"

    owner_id: Mapped[str | None] = mapped_column(ForeignKey("users.id"))
    path: Mapped[str]
    batch: Mapped[str] = mapped_column(default="", index=True)
    size: Mapped[int]
    modified: Mapped[int | None]
    """When the user's file was last changed, in milliseconds. With path and size it tells the same file again."""


class DraftRow(Record):
    """What a member has entered in one form."""

    __tablename__ = "drafts"

    owner_id: Mapped[str | None] = mapped_column(ForeignKey("users.id"))
    key: Mapped[str] = mapped_column(index=True)
    """Names the form. It is also the batch of the form's uploads."""
    changed: Mapped[datetime] = mapped_column(default=now)
    revision: Mapped[int]
    tab: Mapped[str]
    """The one that made this revision."""
    sent: Mapped[float]
    """When that tab last sent its entries, by its own clock."""
    values: Mapped[dict[str, Any]]


item_parents = Table(
    "item_parents",
    Base.metadata,
    Column("child_id", ForeignKey("items.id", ondelete="CASCADE"), primary_key=True),
    Column("parent_id", ForeignKey("items.id", ondelete="CASCADE"), primary_key=True, index=True),
)

item_uploads = Table(
    "item_uploads",
    Base.metadata,
    Column("item_id", ForeignKey("items.id", ondelete="CASCADE"), primary_key=True),
    Column("upload_id", ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True, index=True),
)


class ItemRow(Record):
    """Anything that users keep, with the job that makes it."""

    __tablename__ = "items"

    kind: Mapped[str] = mapped_column(index=True)
    name: Mapped[str]
    owner_id: Mapped[str | None] = mapped_column(ForeignKey("users.id"))
    """Empty on a server without accounts."""
    shared: Mapped[bool] = mapped_column(default=False)
    settings: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    summary: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True), deferred=True)
    headline: Mapped[str] = mapped_column(default="")
    request: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    """What the job starts from, as an `Origin`."""
    state: Mapped[str] = mapped_column(index=True)
    error: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)
    queued: Mapped[datetime | None]
    started: Mapped[datetime | None]
    finished: Mapped[datetime | None]
    sheet_version: Mapped[int | None]
    """Of a dataset, its newest sheet. Of what is made from a dataset, the sheet that it uses."""

    owner: Mapped[UserRow | None] = relationship(lazy="joined")
    parents: Mapped[list["ItemRow"]] = relationship(
        secondary=item_parents,
        primaryjoin=lambda: ItemRow.id == item_parents.c.child_id,
        secondaryjoin=lambda: ItemRow.id == item_parents.c.parent_id,
        back_populates="children",
    )
    children: Mapped[list["ItemRow"]] = relationship(
        secondary=item_parents,
        primaryjoin=lambda: ItemRow.id == item_parents.c.parent_id,
        secondaryjoin=lambda: ItemRow.id == item_parents.c.child_id,
        back_populates="parents",
    )
    uploads: Mapped[list[UploadRow]] = relationship(secondary=item_uploads)
    links: Mapped[list[TokenRow]] = relationship(viewonly=True)

    @property
    def dataset(self) -> "ItemRow | None":
        """The one that it is made from."""
        return next((parent for parent in self.parents if parent.kind == "dataset"), None)


class EarlierSheetRow(Record):
    """A sample sheet that an edit has replaced, and that analyses may still point to."""

    __tablename__ = "earlier_sheets"

    dataset_id: Mapped[str] = mapped_column(ForeignKey("items.id", ondelete="CASCADE"), index=True)
    version: Mapped[int]
    rows: Mapped[list[dict[str, str]]] = mapped_column(JSON)


def change_owner(session: Session, earlier: str | None, later: str | None) -> None:
    """Pass on everything that an account holds, with the links to it."""
    for table in (ItemRow, UploadRow, DraftRow):
        session.execute(update(table).filter_by(owner_id=earlier).values(owner_id=later))
    session.execute(update(TokenRow).filter_by(user_id=earlier, purpose="link").values(user_id=later))


def adopt_ownerless(session: Session) -> None:
    """Give what was stored without accounts to the first admin, if there is one."""
    admin = session.scalar(select(UserRow.id).where(UserRow.is_admin, UserRow.active).order_by(UserRow.created))
    change_owner(session, None, admin)

"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(name: str, kind: type, **options: bool) -> sa.Column:
    return sa.Column(name, kind, nullable=False, **options)  # type: ignore[arg-type]


def _records(table: str, *columns: sa.Column) -> None:
    op.create_table(table, _required("id", sa.String, primary_key=True), _required("created", sa.DateTime), *columns)


def _part_of(name: str, table: str, **options: bool) -> sa.Column:
    return sa.Column(name, sa.String, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)  # type: ignore[arg-type]


def upgrade() -> None:
    _records(
        "users",
        _required("name", sa.String, unique=True),
        _required("password_hash", sa.String),
        _required("is_admin", sa.Boolean),
        _required("active", sa.Boolean),
    )
    _records("folders", _required("name", sa.String, unique=True), _required("path", sa.String))
    _records(
        "uploads",
        sa.Column("owner_id", sa.String, sa.ForeignKey("users.id")),
        _required("path", sa.String),
        _required("batch", sa.String, index=True),
        _required("size", sa.Integer),
    )
    _records(
        "items",
        _required("kind", sa.String, index=True),
        _required("name", sa.String),
        sa.Column("owner_id", sa.String, sa.ForeignKey("users.id")),
        _required("shared", sa.Boolean),
        _required("headline", sa.String),
        _required("state", sa.String, index=True),
        sa.Column("error", sa.String),
        _required("attempts", sa.Integer),
        sa.Column("queued", sa.DateTime),
        sa.Column("started", sa.DateTime),
        sa.Column("finished", sa.DateTime),
        # Long values come last, where SQLite need not step over them to reach the others.
        _required("settings", sa.JSON),
        _required("request", sa.JSON),
        sa.Column("summary", sa.JSON),
    )
    _records(
        "tokens",
        _required("purpose", sa.String),
        _required("digest", sa.String, unique=True),
        _required("name", sa.String),
        sa.Column("expires", sa.DateTime),
        _part_of("user_id", "users"),
        _part_of("item_id", "items"),
    )
    op.create_table(
        "item_parents",
        _part_of("child_id", "items", primary_key=True),
        _part_of("parent_id", "items", primary_key=True, index=True),
    )
    op.create_table(
        "item_uploads",
        _part_of("item_id", "items", primary_key=True),
        _part_of("upload_id", "uploads", primary_key=True, index=True),
    )

"""Versions of sample sheets, drafts of forms, and the time at which an uploaded file was last changed."""

import json
import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Rows = list[dict[str, str]]


def _records(table: str, *columns: Any) -> None:
    record = sa.Column("id", sa.String, primary_key=True), sa.Column("created", sa.DateTime, nullable=False)
    op.create_table(table, *record, *columns)


def upgrade() -> None:
    op.add_column("items", sa.Column("sheet_version", sa.Integer))
    op.add_column("uploads", sa.Column("modified", sa.Integer))
    _records(
        "earlier_sheets",
        sa.Column("dataset_id", sa.String, sa.ForeignKey("items.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("rows", sa.JSON, nullable=False),
    )
    _records(
        "drafts",
        sa.Column("owner_id", sa.String, sa.ForeignKey("users.id")),
        sa.Column("key", sa.String, nullable=False, index=True),
        sa.Column("changed", sa.DateTime, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("tab", sa.String, nullable=False),
        sa.Column("sent", sa.Double, nullable=False),
        sa.Column("values", sa.JSON, nullable=False),
    )
    op.execute("DELETE FROM tokens WHERE purpose != 'link' AND user_id IN (SELECT id FROM users WHERE NOT active)")
    database = op.get_bind()
    for (dataset,) in database.exec_driver_sql("SELECT id FROM items WHERE kind = 'dataset'").all():
        _number_sheets(database, dataset)


def _number_sheets(database: sa.Connection, dataset: str) -> None:
    """Only a dataset's last sheet was kept, but each finished analysis recorded the rows that it ran on."""
    run = database.exec_driver_sql
    current = json.loads(run("SELECT summary FROM items WHERE id = ?", (dataset,)).scalar() or "{}").get("sheet", [])
    analyses = run(
        "SELECT id, created, summary FROM items JOIN item_parents ON id = child_id "
        "WHERE parent_id = ? AND kind = 'analysis' ORDER BY created",
        (dataset,),
    ).all()
    earlier: list[Rows] = []
    versions = {}
    for analysis, created, summary in analyses:
        ran = json.loads(summary or "{}").get("samples")
        if ran is None or _holds(current, ran):
            continue
        if not any(_holds(sheet, ran) for sheet in earlier):
            earlier.append(_with_excluded(ran, current))
            row = secrets.token_hex(8), created, dataset, len(earlier), json.dumps(earlier[-1])
            run("INSERT INTO earlier_sheets (id, created, dataset_id, version, rows) VALUES (?, ?, ?, ?, ?)", row)
        versions[analysis] = 1 + [_holds(sheet, ran) for sheet in earlier].index(True)
    for item in (dataset, *(analysis.id for analysis in analyses)):
        run("UPDATE items SET sheet_version = ? WHERE id = ?", (versions.get(item, len(earlier) + 1), item))


def _holds(sheet: Rows, ran: Rows) -> bool:
    names = {row["sample"] for row in ran}
    return [row for row in sheet if row["sample"] in names] == ran


def _with_excluded(ran: Rows, current: Rows) -> Rows:
    """What the excluded samples had then is not known, so they get what they have now."""
    names = {row["sample"] for row in ran}
    return ran + [{name: row.get(name, "") for name in ran[0]} for row in current if row["sample"] not in names]

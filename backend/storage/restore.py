"""Restoring a backup by adding what the server lacks. Nothing sound is overwritten, so the server may be running."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from backend.config import Config
from backend.storage import disk, housekeeping
from backend.storage.backup import verify
from backend.storage.database import Database, check_format
from backend.storage.models import Base, adopt_ownerless
from dtu_engine.io.files import checksum

Rows = dict[str, list[dict[str, Any]]]
"""By table name."""


@dataclass(frozen=True)
class Restored:
    items: int
    accounts: int
    already_there: int
    repaired: list[str]
    """The files of results and uploads that the server knew of, and that were gone or damaged."""


def restore(config: Config, backup: Path) -> Restored:
    checksums = verify(backup).files
    saved = config.model_copy(update={"data_dir": backup})
    check_format(saved.database_file)
    check_format(config.database_file)
    housekeeping.check_database_is_there(config)
    config.make_folders()
    with (
        closing(Database(config.database_file)) as database,
        tempfile.TemporaryDirectory(dir=config.scratch_dir) as scratch,
    ):
        # Opening a copy brings an older backup up to today's tables.
        disk.copy(saved.database_file, Path(scratch, "backup.sqlite"))
        with closing(Database(Path(scratch, "backup.sqlite"))) as old, old.read() as session:
            backed_up = _rows(session)
        with database.read() as session:
            live = _rows(session)
        new = _lacking(backed_up, live)
        lost = _damaged(config, saved, live, checksums)
        moves = []
        for number, name in enumerate(_files_of(new, saved) + lost):
            disk.copy(backup / name, draft := Path(scratch, str(number)))
            moves.append((draft, config.data_dir / name))
        disk.sync_tree(Path(scratch))
        with database.write() as session:
            for table in Base.metadata.sorted_tables:
                if new[table.name]:
                    session.execute(insert(table), new[table.name])
            adopt_ownerless(session)
            for draft, place in moves:
                if place.is_dir():
                    disk.remove(place)
                place.parent.mkdir(parents=True, exist_ok=True)
                disk.publish(draft, place)
    present = len(backed_up["items"]) - len(new["items"])
    names = {row["id"]: row.get("name", row.get("path")) for row in live["items"] + live["uploads"]}
    return Restored(
        len(new["items"]), len(new["users"]), present, [f"{name} of {names[name.parts[1]]!r}" for name in lost]
    )


def _damaged(config: Config, saved: Config, live: Rows, checksums: dict[str, str]) -> list[Path]:
    """The server's files that differ from the backup's, although results never change and uploads only grow."""
    ready = {row["id"] for row in live["items"] if row["state"] == "ready"}
    sizes = {row["id"]: row["size"] for row in live["uploads"]}
    damaged = []
    for name, expected in checksums.items():
        own, kept = config.data_dir / name, saved.data_dir / name
        owner = next(iter(Path(name).parts[1:]), None)
        if owner in sizes and kept.stat().st_size < sizes[owner]:
            is_sound = own.is_file() and own.stat().st_size >= kept.stat().st_size
        elif owner in sizes or owner in ready:
            is_sound = own.is_file() and checksum(own) == expected
        else:
            continue
        if not is_sound:
            damaged.append(Path(name))
    return damaged


def _rows(session: Session) -> Rows:
    tables = Base.metadata.tables
    return {name: [dict(row) for row in session.execute(select(table)).mappings()] for name, table in tables.items()}


def _lacking(saved: Rows, live: Rows) -> Rows:
    """The rows to add. Work goes to the account of the same name, if there is one."""
    present = {row["id"] for table in ("users", "items", "uploads", "tokens", "drafts") for row in live[table]}
    accounts = {row["name"]: row["id"] for row in live["users"]}
    account_of = {row["id"]: accounts.get(row["name"], row["id"]) for row in saved["users"]}

    def absent(table: str, user_column: str) -> list[dict[str, Any]]:
        rows = (row for row in saved[table] if row["id"] not in present)
        return [row | {user_column: account_of.get(row[user_column])} for row in rows]

    items = absent("items", "owner_id")
    added = {row["id"] for row in items}
    item_uploads = [row for row in saved["item_uploads"] if row["item_id"] in added]
    new = {
        "users": [row for row in saved["users"] if row["name"] not in accounts],
        "items": items,
        "item_parents": [row for row in saved["item_parents"] if added & {row["child_id"], row["parent_id"]}],
        "item_uploads": item_uploads,
        "earlier_sheets": [row for row in saved["earlier_sheets"] if row["dataset_id"] in added],
        "drafts": absent("drafts", "owner_id"),
        "uploads": absent("uploads", "owner_id"),
        "tokens": absent("tokens", "user_id"),
        "folders": [row for row in saved["folders"] if row["name"] not in {own["name"] for own in live["folders"]}],
    }
    if any(row["id"] in present for row in saved["users"] + saved["items"]):
        # The backup is this server's own, so access that has been withdrawn since must not come back with it.
        used = {row["upload_id"] for row in item_uploads}
        new["uploads"] = [row for row in new["uploads"] if row["id"] in used]
        new |= {"items": [row | {"shared": False} for row in items], "tokens": [], "folders": [], "drafts": []}
    return new


def _files_of(rows: Rows, saved: Config) -> list[Path]:
    """What the backup holds for these rows, relative to a data folder."""
    paths = [saved.uploads_dir / row["id"] for row in rows["uploads"]]
    paths += [saved.items_dir / row["id"] for row in rows["items"] if row["state"] == "ready"]
    paths += [saved.logs_dir / f"{row['id']}.log" for row in rows["items"]]
    return [path.relative_to(saved.data_dir) for path in paths if path.exists()]

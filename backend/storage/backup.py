"""Writing and checking a backup: a folder with the database at one moment and the files that it refers to.

Finished items never change and uploads only grow, so both can be copied while the server runs.
"""

import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

from backend.config import Config
from backend.schemas import Versioned
from backend.storage import disk
from backend.storage.database import require_database
from backend.storage.models import now
from dtu_engine.errors import InputError, in_words
from dtu_engine.io.files import checksum

FORMAT_VERSION = 1
MANIFEST = "backup.json"


class Manifest(Versioned):
    """Written last, so a backup without it is unfinished."""

    release: str
    created: datetime
    items: int
    files: dict[str, str]
    """The checksum of every other file, by its path in the backup."""
    missing: tuple[str, ...] = ()
    """In words, the uploads and results whose files the server had lost."""


def back_up(config: Config, target: Path, with_uploads: bool = True) -> Manifest:
    """Write a backup to a new or empty folder. Without uploads, only those of unfinished items are kept."""
    require_database(config)
    if any(target.resolve().is_relative_to(folder) for folder in config.folders):
        raise InputError(f"{target} lies in a folder that the server tidies. Write the backup elsewhere.")
    target.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(target.iterdir()):
        raise InputError(f"{target} is not empty. Give a new folder for each backup.")
    try:
        items, missing = _copy(config, config.model_copy(update={"data_dir": target}), with_uploads)
        disk.sync_tree(target)
        files = {str(path.relative_to(target)): checksum(path) for path in sorted(target.rglob("*")) if path.is_file()}
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            release=version("dtu-explorer"),
            created=now(),
            items=items,
            files=files,
            missing=tuple(missing),
        )
        (target / MANIFEST).write_text(manifest.model_dump_json(indent=1), "utf-8")
        disk.sync(target / MANIFEST)
        disk.sync(target)
    except BaseException as error:
        for path in target.iterdir():
            disk.remove(path)
        if isinstance(error, OSError | sqlite3.Error):
            raise InputError(f"The backup to {target} failed and was removed: {error}") from None
        raise
    return manifest


def verify(backup: Path) -> Manifest:
    """Raise InputError unless a backup is whole and this release can read it."""
    try:
        text = (backup / MANIFEST).read_bytes()
        if Versioned.model_validate_json(text).format_version > FORMAT_VERSION:
            raise InputError(f"{backup} was written by a newer DTU Explorer. Upgrade to restore it.")
        manifest = Manifest.model_validate_json(text)
    except (OSError, ValidationError):
        raise InputError(f"{backup} has no readable {MANIFEST}: it is no backup, or an unfinished one.") from None
    for name, expected in manifest.files.items():
        if not (backup / name).is_file() or checksum(backup / name) != expected:
            raise InputError(f"{backup / name} is missing or damaged. Restore another backup.")
    return manifest


def _copy(config: Config, copy: Config, with_uploads: bool) -> tuple[int, list[str]]:
    """The number of items, and what was missing."""
    with closing(sqlite3.connect(config.database_file, timeout=30)) as live:
        copy.database_file.touch(0o600)
        live.execute("VACUUM INTO ?", [str(copy.database_file)])
        with closing(sqlite3.connect(copy.database_file)) as snapshot, snapshot:
            snapshot.executescript("PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON")
            snapshot.execute("UPDATE items SET state = 'queued', attempts = 0 WHERE state = 'running'")
            snapshot.execute("DELETE FROM tokens WHERE purpose = 'session'")
            if not with_uploads:
                needed = "SELECT upload_id FROM item_uploads JOIN items ON id = item_id WHERE state != 'ready'"
                snapshot.execute(f"DELETE FROM uploads WHERE id NOT IN ({needed})")
            lost_uploads = _copy_stored(live, snapshot, "uploads", "TRUE", config.uploads_dir, copy.uploads_dir)
            lost_items = _copy_stored(live, snapshot, "items", "state = 'ready'", config.items_dir, copy.items_dir)
            missing = [_upload_in_words(snapshot, name) for name in lost_uploads]
            missing += [_item_in_words(snapshot, name) for name in lost_items]
            ids = [item_id for (item_id,) in snapshot.execute("SELECT id FROM items")]
    copy.logs_dir.mkdir(mode=0o700)
    for item_id in ids:
        with suppress(FileNotFoundError):
            disk.copy(config.logs_dir / f"{item_id}.log", copy.logs_dir / f"{item_id}.log")
    return len(ids), missing


def _item_in_words(snapshot: sqlite3.Connection, item_id: str) -> str:
    kind, name = snapshot.execute("SELECT kind, name FROM items WHERE id = ?", [item_id]).fetchone()
    return f"the {kind.replace('_', ' ')} {name!r} ({item_id})"


def _upload_in_words(snapshot: sqlite3.Connection, upload_id: str) -> str:
    (path,) = snapshot.execute("SELECT path FROM uploads WHERE id = ?", [upload_id]).fetchone()
    users = snapshot.execute("SELECT item_id FROM item_uploads WHERE upload_id = ?", [upload_id]).fetchall()
    used = in_words([_item_in_words(snapshot, item_id) for (item_id,) in users])
    return f"the upload {path!r}" + (f" of {used}" if used else "")


def _copy_stored(
    live: sqlite3.Connection, snapshot: sqlite3.Connection, table: str, condition: str, source: Path, target: Path
) -> list[str]:
    """Copy each row's files, and return the IDs of the rows that have none.

    A row is deleted before its files, so a copy that its row outlives is whole.
    """
    target.mkdir(mode=0o700)
    lost = []
    for (name,) in snapshot.execute(f"SELECT id FROM {table} WHERE {condition}").fetchall():
        failure = None
        try:
            disk.copy(source / name, target / name)
        except (FileNotFoundError, shutil.Error) as error:
            failure = error
        if not live.execute(f"SELECT 1 FROM {table} WHERE id = ?", [name]).fetchall():
            snapshot.execute(f"DELETE FROM {table} WHERE id = ?", [name])
            disk.remove(target / name)
        elif not (source / name).exists():
            lost.append(name)
        elif failure is not None:
            raise failure
    return lost

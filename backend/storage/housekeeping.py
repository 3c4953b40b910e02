"""Removing what a crash left behind, and what has expired."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import delete, select

from backend.config import Config
from backend.storage import disk
from backend.storage.database import RESTORE, Database
from backend.storage.models import DraftRow, ItemRow, TokenRow, UploadRow, item_uploads, now
from dtu_engine.errors import InputError, listing

UNPACKED_SECONDS = 24 * 3600
DRAFT_DAYS = 90
log = logging.getLogger("dtu.server")


def mark_deleted(config: Config, ids: Iterable[str]) -> None:
    """Call before a deletion is committed, so that the next start can finish it after a crash."""
    for name in ids:
        with suppress(OSError):  # A full disk must not stop a deletion.
            _mark(config, name).touch()


def remove_files(config: Config, ids: Iterable[str]) -> None:
    """Of items and uploads whose deletion is committed."""
    for name in ids:
        for folder in (config.items_dir, config.work_dir, config.uploads_dir, config.unpacked_dir):
            disk.remove(folder / name)
        disk.remove(config.logs_dir / f"{name}.log")
        disk.remove(_mark(config, name))


def _mark(config: Config, name: str) -> Path:
    return config.scratch_dir / f"{name}.deleted"


def check_database_is_there(config: Config) -> None:
    """Refuse a folder that has lost its database, or whose files were never a server's."""
    if not config.database_file.exists() or config.database_file.stat().st_size == 0:
        for folder in config.folders:
            if folder.is_dir() and any(folder.iterdir()):
                raise InputError(
                    f"{folder} holds files, but {config.database_file} is missing or empty. {RESTORE} "
                    "For a new server, give an empty folder as --data-dir."
                )


def clear_remains(config: Config, database: Database) -> None:
    """Remove what a crash left half made or half deleted. Only safe before any request or job runs.

    Other results and uploads that the database does not know are kept: it may be an older copy, put back by hand.
    """
    with database.write() as session:  # Keeps a restore from adding files meanwhile.
        items = set(session.scalars(select(ItemRow.id)))
        ready = set(session.scalars(select(ItemRow.id).where(ItemRow.state == "ready")))
        uploads = set(session.scalars(select(UploadRow.id)))
        stored = [*config.items_dir.iterdir(), *config.uploads_dir.iterdir()]
        unknown = [path for path in stored if path.name not in items and path.name not in uploads]
        strays = [path for path in unknown if not _mark(config, path.name).exists() and not _is_empty_file(path)]
        kept = {path.stem for path in strays}
        wanted = {
            config.items_dir: ready | kept,
            config.work_dir: items - ready,
            config.logs_dir: items,
            config.uploads_dir: uploads | kept,
            config.unpacked_dir: uploads,
            config.scratch_dir: set(),
        }
        for folder, ids in wanted.items():
            for path in folder.iterdir():
                if path.stem not in ids:
                    disk.remove(path)
    if strays:
        log.warning(
            "The database does not know %s. If it is an older copy, put the newest back; otherwise delete them.",
            listing(strays),
        )


def _is_empty_file(path: Path) -> bool:
    """As an upload is when it is announced."""
    return path.is_file() and path.stat().st_size == 0


def expire(config: Config, database: Database) -> None:
    """Remove uploads that nothing uses and nobody has added to for long, old drafts, sessions and unpacked archives."""
    with database.write() as session:
        unused = session.scalars(select(UploadRow).where(UploadRow.id.not_in(select(item_uploads.c.upload_id))))
        abandoned = [row for row in unused if _idle(config.uploads_dir / row.id) > config.upload_expiry_hours * 3600]
        for row in abandoned:
            session.delete(row)
        mark_deleted(config, ids := [row.id for row in abandoned])
        stale = DraftRow.changed < now() - timedelta(days=DRAFT_DAYS)
        session.execute(delete(DraftRow).where(stale, DraftRow.key.not_in(select(UploadRow.batch))))
        session.execute(delete(TokenRow).where(TokenRow.expires < now()))
    remove_files(config, ids)
    for folder in config.unpacked_dir.iterdir():
        if _idle(folder) > UNPACKED_SECONDS:
            disk.remove(folder)


def _idle(path: Path) -> float:
    with suppress(FileNotFoundError):
        return time.time() - path.stat().st_mtime
    return float("inf")

"""Writing so that a crash leaves the old state or the new one, and removing what is no longer needed."""

import os
import shutil
from contextlib import suppress
from pathlib import Path


def sync(path: Path) -> None:
    """Wait until a file's contents, or a folder's list of names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(folder: Path) -> None:
    for path in [*folder.rglob("*"), folder]:
        sync(path)


def publish(draft: Path, target: Path) -> None:
    """Give something that is wholly on the disk its final name."""
    draft.replace(target)
    sync(target.parent)


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def copy(source: Path, target: Path) -> None:
    """Copy a file or a folder."""
    if source.is_dir():
        shutil.copytree(source, target)
    else:
        shutil.copyfile(source, target)


def link_or_copy(source: Path | str, target: Path | str) -> None:
    """Give a file that never changes a second name."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def tree_bytes(folder: Path) -> int:
    """The size of a folder's own files, which may be changing."""
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            status = path.lstat()
            total += status.st_size if status.st_nlink == 1 else 0
    return total

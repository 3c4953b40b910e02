"""Items that keep one file as it was given, for analyses to read."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from backend.kinds import Job, Parent
from backend.storage import disk
from dtu_engine.errors import InputError, listing
from dtu_engine.io.files import checksum

_FOLDER = "file"


class KeptSettings(BaseModel):
    pass


class KeptFile(BaseModel):
    file: str
    checksum: str
    holds: str = Field(description="What is in it, in words.")
    needs_genome: bool = Field(default=False, description="True for an HMM library.")


def only_input(job: Job[Any], rule: str = "Give one file") -> Path:
    files = sorted(path for path in job.inputs.rglob("*") if path.is_file())
    if len(files) != 1:
        raise InputError(f"{rule}, not {listing(path.name for path in files) or 'none'}.")
    return files[0]


def keep(job: Job[Any], path: Path, holds: str, needs_genome: bool = False) -> KeptFile:
    """A file of a server folder is copied, since it may change or go."""
    target = job.folder / _FOLDER / path.name
    target.parent.mkdir()
    is_foreign = any(path.resolve().is_relative_to(root.resolve()) for root in job.roots)
    (disk.copy if is_foreign else disk.link_or_copy)(path.resolve(), target)
    return KeptFile(file=path.name, checksum=checksum(target), holds=holds, needs_genome=needs_genome)


def kept_path(item: Parent) -> Path:
    return item.folder / _FOLDER / item.summary["file"]

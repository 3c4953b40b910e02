"""What the server and a job process tell each other, as one line of JSON each."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from backend.kinds import Parent
from backend.storage.staging import Staging

INPUTS = "inputs"
"""The staged files in a job's work folder. Their paths are part of the keys in its cache, so they never vary."""


class Order(BaseModel):
    """Sent on the job's standard input, which then stays open for as long as the server lives."""

    kind: str
    settings: dict[str, Any]
    parents: list[Parent]
    staging: Staging
    imported: bool
    work: Path
    """Outlives a failed attempt."""
    output: Path
    indexes: Path
    threads: int
    niceness: int
    scheduler: str | None


class Report(BaseModel):
    """Sent on the job's standard output. The last one holds a summary or an error."""

    progress: float = 0
    message: str = ""
    summary: dict[str, Any] | None = None
    error: str | None = None

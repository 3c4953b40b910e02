"""What services take and give for items of any kind."""

import re
from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, Field, StringConstraints

S = TypeVar("S", bound=BaseModel)
R = TypeVar("R", bound=BaseModel)

State = Literal["queued", "running", "ready", "failed", "cancelled"]
UNFINISHED = ("queued", "running")

Id = Annotated[str, StringConstraints(max_length=64)]
SheetVersion = Annotated[int, Field(ge=1, lt=2**31)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


def relative_path(text: str) -> str:
    """Accept a path that cannot leave the folder it is joined to."""
    parts = [part for part in text.replace("\\", "/").split("/") if part not in ("", ".")]
    if not parts or ".." in parts or text.startswith("/") or re.search(r"[\x00-\x1f]", text):
        raise ValueError("a file's path must be relative, without '..' or control characters")
    if len(parts) > 40 or max(len(part.encode()) for part in parts) > 255 or len(text.encode()) > 2000:
        raise ValueError("the file's path is too long")
    return "/".join(parts)


RelativePath = Annotated[str, StringConstraints(min_length=1, max_length=2000), AfterValidator(relative_path)]


class Request(BaseModel, extra="forbid", allow_inf_nan=False):
    """A body from the network, in which a misspelt field is an error."""


class Versioned(BaseModel):
    """Read first from a stored manifest, since a newer one may fit none of today's models."""

    format_version: int


class Files(Request):
    """Input files. Archives among them are unpacked."""

    uploads: list[Id] = Field(default=[], max_length=30_000, description="IDs of complete uploads.")
    server_paths: list[RelativePath] = Field(
        default=[],
        max_length=10_000,
        description="Files or folders on the server, each starting with a server folder's name.",
    )


class Origin(BaseModel):
    """What a job starts from, beside its settings."""

    files: Files = Files()
    parents: list[str] = []
    imported: bool = False
    """The files hold an exported analysis, which is unpacked instead of computed."""


class ItemRef(BaseModel):
    id: str
    kind: str
    name: str


class ItemHead(ItemRef):
    """A dataset, an analysis or another stored thing, and how its job stands."""

    owner: str | None
    shared: bool = Field(description="Whether every member of the lab can see it.")
    can_edit: bool
    created: datetime
    headline: str = Field(description="One line on what it holds, once ready.")
    state: State
    progress: float = Field(description="From 0 to 1.")
    message: str = Field(description="What the job is doing.")
    error: str | None = Field(description="Why the job failed.")
    sheet_version: int | None = Field(description="A dataset's newest sample sheet, or the one that this item uses.")
    sheet_outdated: bool = Field(description="Whether its dataset's sheet has been edited since it was made.")
    links: int = Field(description="How many read-only links to it work. Only its owner is told.")
    parents: list[ItemRef] = Field(description="What it was made from, as far as the caller may see.")


class Item(ItemHead, Generic[S, R]):
    settings: S
    summary: R | None = Field(description="Present once the item is ready.")


class ItemChange(Request):
    name: Name | None = None
    shared: bool | None = None

"""The kinds of item that the server keeps. A new kind is one module here that defines `KIND`.

Access, listing, the queue, deletion and backup then apply to it. The server and the job process both import the
module, so heavy imports belong inside its `run` function, and database imports nowhere.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic

from pydantic import BaseModel, create_model

from backend.schemas import Item, R, S
from dtu_engine.compute.runtime import Runtime


class Parent(BaseModel):
    """A finished item that a job reads."""

    id: str
    kind: str
    name: str
    folder: Path
    settings: dict[str, Any]
    summary: dict[str, Any]


@dataclass(frozen=True)
class Job(Generic[S]):
    """What a kind's `run` function works with."""

    settings: S
    folder: Path
    """Empty; becomes the item's folder if `run` returns."""
    inputs: Path
    """The item's input files under their own names, to be read only."""
    parents: list[Parent]
    """In the order in which they were given."""
    runtime: Runtime
    roots: list[Path]
    """The server folders that links in `inputs` may lead into."""

    def parent(self, kind: str) -> Parent:
        return next(parent for parent in self.parents if parent.kind == kind)


@dataclass(frozen=True)
class Kind(Generic[S, R]):
    name: str
    """The name of its module."""
    label: str
    settings: type[S]
    summary: type[R]
    run: Callable[[Job[S]], R] | None
    """Runs in a process of its own. Without it, items are ready at once, with the summary they are given."""
    headline: Callable[[R], str] = lambda _summary: ""
    page: str = ""
    """Where a link leads, with `{id}` for the item. Left out, `/<name>s/{id}`."""

    @cached_property
    def item(self) -> type[Item[S, R]]:
        """The model of a whole item of this kind, under a name that reads well in OpenAPI."""
        base = Item[self.settings, self.summary]  # type: ignore[name-defined]
        return create_model(self.name.title().replace("_", "") + "Item", __base__=base)

    def page_of(self, item_id: str) -> str:
        return (self.page or f"/{self.name}s/{{id}}").format(id=item_id)


@cache
def kind_names() -> tuple[str, ...]:
    return tuple(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))


def kind_named(name: str) -> Kind[Any, Any]:
    return importlib.import_module(f"{__name__}.{name}").KIND

"""Entries of the dictionaries of methods, bins and filters. They import their code only when it is used."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from dtu_engine.errors import InputError

FeatureKind = Literal["transcript", "exon", "junction", "exon-junction", "class", "event", "module", "gene", "unknown"]
LOCAL_WHOLES = ("event", "module")
"""The kinds whose usage is a share of their own event or module, and not of their gene."""

FEATURE_NOUNS: dict[FeatureKind, str] = {
    "transcript": "isoform",
    "exon": "exon bin",
    "junction": "junction",
    "exon-junction": "bin",
    "class": "read class",
    "event": "event",
    "module": "path",
    "gene": "gene",
    "unknown": "feature",
}
FEATURE_PLURALS: dict[FeatureKind, str] = {kind: f"{noun}s" for kind, noun in FEATURE_NOUNS.items()} | {
    "exon-junction": "exons and junctions",
    "class": "read classes",
    "module": "module paths",
}


@dataclass(frozen=True)
class Entry:
    """A choice that the CLI, the API, the forms and the docs all offer."""

    function: str
    """`package.module:name`."""
    label: str
    summary: str

    def load(self) -> Callable[..., Any]:
        if not self.function:
            raise InputError(f"'{self.label}' is no longer offered. Choose another.")
        return pkgutil.resolve_name(self.function)


E = TypeVar("E", bound=Entry)


class Catalog(dict[str, E]):
    """Entries by name. A stored record may name one that is no longer offered, and then gets a stand-in to show."""

    def __init__(self, stand_in: Callable[[str], E]) -> None:
        self._stand_in = stand_in

    def __missing__(self, name: str) -> E:
        return self._stand_in(name)

    def __or__(self, entries: Any) -> Any:
        joined = Catalog(self._stand_in)
        joined.update({**self, **entries})
        return joined

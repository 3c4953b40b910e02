"""Entries of the dictionaries of methods, bins and filters. They import their code only when it is used."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

FeatureKind = Literal["transcript", "exon", "junction", "exon-junction", "class", "event", "gene", "unknown"]
FEATURE_KINDS: tuple[FeatureKind, ...] = get_args(FeatureKind)

FEATURE_NOUNS: dict[FeatureKind, str] = {
    "transcript": "isoform",
    "exon": "exon bin",
    "junction": "junction",
    "exon-junction": "bin",
    "class": "read class",
    "event": "event",
    "gene": "gene",
    "unknown": "feature",
}
FEATURE_PLURALS: dict[FeatureKind, str] = {kind: f"{noun}s" for kind, noun in FEATURE_NOUNS.items()} | {
    "exon-junction": "exons and junctions",
    "class": "read classes",
}


@dataclass(frozen=True)
class Entry:
    """A choice that the CLI, the API, the forms and the docs all offer."""

    function: str
    """`package.module:name`."""
    label: str
    summary: str

    def load(self) -> Callable[..., Any]:
        return pkgutil.resolve_name(self.function)

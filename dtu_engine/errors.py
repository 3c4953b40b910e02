"""The one error that users are meant to read, and the notes that say what was done with their data."""

from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import BaseModel


class InputError(Exception):
    """A file or setting cannot be used. The message names the file, the place and the remedy."""


class UnknownName(InputError):
    """What was asked for by name, such as a gene, is not in the result."""


class Note(BaseModel, frozen=True):
    """One plain sentence or two about a rule that was applied or a problem that was seen."""

    text: str
    level: Literal["info", "warning"] = "info"


def listing(values: Iterable[object], limit: int = 5) -> str:
    """Quote values for a message, as in `'a', 'b' and 12 more`."""
    quoted = [f"'{value}'" for value in values]
    if len(quoted) > limit:
        return f"{', '.join(quoted[:limit])} and {len(quoted) - limit:,} more"
    return in_words(quoted)


def in_words(parts: Sequence[str]) -> str:
    """As in `a, b and c`."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """As in `1 gene` and `1,200 genes`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"

"""Finding the transcript that a record of a sequence or domain file stands for."""

import re
from collections import Counter
from collections.abc import Iterable

_VERSION = re.compile(r"\.\d+$")


class TranscriptNames:
    """An exact ID wins. Otherwise a field of `A|B|C` may be the ID, and one side, never both, may have a version."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._ids = set(ids)
        bare = {id: _VERSION.sub("", id) for id in self._ids}
        uses = Counter(bare.values())
        self._versioned = {name: id for id, name in bare.items() if uses[name] == 1}

    def find(self, name: str) -> str | None:
        for field in (name, *name.split("|")):
            if field in self._ids:
                return field
            if field in self._versioned:
                return self._versioned[field]
            if (bare := _VERSION.sub("", field)) in self._ids:
                return bare
        return None

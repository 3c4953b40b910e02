"""One budget of memory for all that a server keeps between requests. Values are shared, so none may be changed."""

import functools
import sys
import threading
from collections.abc import Callable, Hashable, Mapping
from itertools import islice
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from cachetools import LRUCache

P = ParamSpec("P")
T = TypeVar("T")

CACHE_BYTES = 600 * 2**20
"""A table of 600,000 features takes about 120 MB."""
_ENTRY_BYTES = 2**16
"""Even a tiny value counts for something, which bounds their number."""
_SAMPLED_ITEMS = 50
_DEEPEST = 6


def bytes_of(value: object, depth: int = _DEEPEST) -> int:
    """Roughly, with what it holds. A long collection is judged by its first items."""
    if isinstance(value, pd.DataFrame):
        return int(value.memory_usage().sum())
    if isinstance(value, np.ndarray | pd.Series | pd.Index):
        return int(value.nbytes)
    parts: Any = getattr(value, "__dict__", ()) if not isinstance(value, Mapping | list | tuple | frozenset) else value
    if not depth or not parts:
        return sys.getsizeof(value)
    first = list(islice(parts.items() if isinstance(parts, Mapping) else parts, _SAMPLED_ITEMS))
    return sys.getsizeof(value) + sum(bytes_of(part, depth - 1) for part in first) * len(parts) // len(first)


# Entries are (value, size), so that nothing is measured under the lock.
_entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(CACHE_BYTES, getsizeof=lambda entry: entry[1])
_lock = threading.Lock()


def cached(key: Hashable, make: Callable[[], T]) -> T:
    """The value kept under `key`, or else a new one. Those used longest ago go when the budget is spent."""
    with _lock:
        entry = _entries.get(key)
    if entry is None:
        value = make()
        # One that passes the budget alone displaces all others, since making it for each request would be worse.
        entry = value, min(_ENTRY_BYTES + bytes_of(value) + bytes_of(key), int(_entries.maxsize))
        with _lock:
            _entries[key] = entry
    return entry[0]


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """Like `functools.cache`, within the budget."""

    @functools.wraps(function)
    def remembering(*arguments: P.args, **options: P.kwargs) -> T:
        return cached((function, arguments, tuple(options.items())), lambda: function(*arguments, **options))

    return remembering

"""The limit on wrong passwords."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from backend.errors import TooManyAttempts

WINDOW_SECONDS = 15 * 60
# The tight limit is on the pair, so that a stranger's few guesses do not lock the owner out.
PER_NAME_AND_ADDRESS = 5
PER_ADDRESS = 50
PER_NAME = 50


class Attempts:
    def __init__(self) -> None:
        self._failures: list[tuple[float, str, str]] = []
        self._passwords: dict[str, str] = {}
        self._lock = threading.Lock()

    def note_password(self, name: str, hashed: str) -> None:
        """Guesses at an account's earlier password no longer count, whichever process has set the new one."""
        with self._lock:
            if self._passwords.setdefault(name, hashed) != hashed:
                self._passwords[name] = hashed
                self._failures = [entry for entry in self._failures if entry[1] != name]

    @contextmanager
    def trying(self, name: str, address: str) -> Iterator[None]:
        """Count a failure unless the block succeeds. It counts from the start, so parallel guesses gain nothing."""
        with self._lock:
            now = time.monotonic()
            self._failures = recent = [entry for entry in self._failures if entry[0] > now - WINDOW_SECONDS]
            for limit, times in (
                (PER_NAME_AND_ADDRESS, [when for when, who, where in recent if (who, where) == (name, address)]),
                (PER_ADDRESS, [when for when, _, where in recent if where == address]),
                (PER_NAME, [when for when, who, _ in recent if who == name]),
            ):
                if len(times) >= limit:
                    minutes = math.ceil((times[0] + WINDOW_SECONDS - now) / 60)
                    raise TooManyAttempts(f"Too many failed attempts. Try again in {minutes} min.")
            recent.append((now, name, address))
        yield
        with self._lock:
            self._failures = [entry for entry in self._failures if entry[1:] != (name, address)]

"""Where work runs and how it reports progress. Nothing here may change a result."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def available_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def user_cache() -> Path | None:
    """The user's own cache folder, as the XDG specification places it; None where it cannot be written."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dtu-explorer")
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None


def _ignore(fraction: float, message: str) -> None:
    """Drop a progress report."""


@dataclass(frozen=True)
class Runtime:
    """Threads, an optional Dask scheduler, a cache folder and a progress callback."""

    threads: int = field(default_factory=available_cores)
    on_progress: Callable[[float, str], None] = _ignore
    scheduler: str | None = None
    cache: Path | None = None
    """Keeps finished per-sample work and indexes, so that a repeated run skips them."""

    def report(self, fraction: float, message: str) -> None:
        """Say that `fraction` of this runtime's work is done and what happens next."""
        self.on_progress(fraction, message)

    def stage(self, start: float, end: float, message: str) -> "Runtime":
        """Announce a step and return a runtime whose progress fills the span from `start` to `end`."""
        self.report(start, message)
        return replace(self, on_progress=lambda done, text: self.report(start + done * (end - start), text or message))

    def shares(self, count: int) -> Iterator["Runtime"]:
        """A runtime for each of `count` like steps, such as contrasts. Taking one reports those before as done."""
        return (self.stage(step / count, (step + 1) / count, "") for step in range(count))

    def each(self, items: Sequence[T]) -> Iterator[T]:
        """The items, for a loop whose progress is how many it has taken."""
        return (item for item, _ in zip(items, self.shares(len(items)), strict=True))

    def map(self, function: Callable[[T], R], items: Sequence[T], message: str = "") -> list[R]:
        """Apply `function` to each item on this machine's threads, keeping the order."""
        if self.threads == 1 or len(items) < 2:
            return self._collect(map(function, items), len(items), message)
        pool = ThreadPoolExecutor(self.threads)
        try:
            return self._collect(pool.map(function, items), len(items), message)
        finally:
            pool.shutdown(cancel_futures=True)

    def map_rows(self, function: Callable[[slice], R], rows: int, size: int = 2048) -> list[R]:
        """Apply `function` to slices of `size` rows; the slices do not depend on the thread count."""
        return self.map(function, [slice(start, min(start + size, rows)) for start in range(0, rows, size)])

    def both(self, first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
        """The results of two independent steps, which run side by side if there is a thread to spare."""
        if self.threads == 1:
            return first(), second()
        with ThreadPoolExecutor(1) as pool:
            other = pool.submit(second)
            return first(), other.result()

    def distribute(self, function: Callable[[T], R], items: Sequence[T], message: str = "") -> list[R]:
        """Like `map`, for large picklable tasks (a sample, a subset): on the Dask cluster if there is one."""
        if self.scheduler is None:
            return self.map(function, items, message)
        from dtu_engine.compute.cluster import map_on_cluster

        return self._collect(map_on_cluster(self.scheduler, function, items), len(items), message)

    def _collect(self, results: Iterable[R], count: int, message: str) -> list[R]:
        done = []
        for result in results:
            done.append(result)
            self.report(len(done) / count, message)
        return done


SERIAL = Runtime(threads=1)

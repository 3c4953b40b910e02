"""Spreading large tasks over the workers of a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

from dtu_engine.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

CONNECT_SECONDS = 15
WORKER_SECONDS = 3600
"""How long tasks wait while the cluster has no worker; a batch system may take that long to start one."""


def map_on_cluster(address: str, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield `function(item)` for each item, in order. The tasks of a worker that dies run again on another.

    The workers need the same version of this package, and any file under the same path.
    """
    from distributed import Client, KilledWorker
    from distributed.client import FutureCancelledError

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The Dask scheduler at {address} cannot be reached ({error}). Start it, or run without a scheduler."
        ) from None
    with closing(client):
        # The function may carry much data. As a task of its own it travels once, and outlives any worker.
        shared = client.submit(_Parcel(function).open, pure=False)
        # Dask learns durations by name. Under the name of earlier, quick tasks these would all stay on one worker.
        name = f"item_{uuid4().hex}"
        calls = [partial(_apply, _Parcel(item)) for item in items]
        futures = [client.submit(call, shared, key=f"{name}-{number}") for number, call in enumerate(calls)][::-1]
        try:
            while futures:
                yield _result(client, futures.pop())
        except KilledWorker:
            raise InputError(
                "One task ended several Dask workers in turn, most likely for lack of memory. Give the workers more."
            ) from None
        except FutureCancelledError:
            raise InputError(f"The Dask scheduler at {address} was lost. Start it again, then retry.") from None


class _Parcel:
    """Hides a value from Dask, which would read a tuple as a call and a string as the name of another task."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def open(self) -> Any:
        return self._value


def _apply(item: _Parcel, function: Callable[[Any], R]) -> R:
    return function(item.open())


def _result(client: Any, future: Any) -> Any:
    from distributed import wait

    idle = 0.0
    while idle < WORKER_SECONDS:
        try:
            with client.as_current():
                wait([future], timeout=1)
        except TimeoutError:
            idle = 0 if client.nthreads() else idle + 1
        else:
            return future.result()
    raise InputError("The Dask cluster has no workers. Start some, or run without a scheduler.")

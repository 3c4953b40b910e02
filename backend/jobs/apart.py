"""Work that a request waits for, done in a process of its own so that its memory is never the server's."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, ParamSpec, TypeVar

from backend.errors import OUT_OF_MEMORY, Conflict
from dtu_engine.compute.startup import tune_process
from dtu_engine.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

# -P keeps the current folder off the import path, where another `backend` might lie. -u loses nothing that is printed.
PYTHON = (sys.executable, "-P", "-u")

_TURNS = threading.Semaphore(2)
_PLACES = threading.Semaphore(8)


def run_apart(function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """Call a module-level function in a new process. An InputError or OSError there is raised here."""
    # Each call that waits holds one of the threads that serve everyone.
    if not _PLACES.acquire(blocking=False):
        raise Conflict("The server is too busy for this now. Try again in a minute.")
    try:
        with _TURNS:
            call = pickle.dumps((function, arguments, named))
            done = subprocess.run([*PYTHON, "-m", __name__], input=call, capture_output=True)
    finally:
        _PLACES.release()
    if done.returncode == -signal.SIGKILL:
        raise Conflict(OUT_OF_MEMORY)
    if done.returncode:
        trace = done.stderr[-4000:].decode(errors="replace")
        raise RuntimeError(f"{function.__name__} ended with status {done.returncode}: {trace}")
    outcome = pickle.loads(done.stdout)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def become_helper() -> BinaryIO:
    """Prepare a process that the server started, before numpy is imported. Returns its channel to the server."""
    tune_process()
    with suppress(OSError):  # If memory runs out, Linux is to take this process and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not get into the channel.
    return channel


def _main() -> None:
    with become_helper() as channel:
        function, arguments, named = pickle.load(sys.stdin.buffer)
        try:
            outcome = function(*arguments, **named)
        except (InputError, OSError) as error:
            outcome = error
        pickle.dump(outcome, channel)


if __name__ == "__main__":
    _main()

"""Work that a request waits for, done in a process of its own so that its memory is never the server's.

A helper process keeps the libraries loaded. For each call it forks, and it ends the fork if that passes its limits.
"""

import os
import pickle
import queue
import select
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, ParamSpec, TypeVar

import psutil

from backend.errors import OUT_OF_MEMORY, Conflict
from dtu_engine.compute.startup import tune_process
from dtu_engine.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

# -P keeps the current folder off the import path, where another `backend` might lie. -u loses nothing that is printed.
PYTHON = (sys.executable, "-P", "-u")
IDLE_SECONDS = 600
"""After this long without a call, a helper gives its memory back."""

_WATCH_SECONDS = 0.02
_TURNS = threading.Semaphore(2)
_PLACES = threading.Semaphore(8)
_IDLE: "queue.LifoQueue[subprocess.Popen[bytes]]" = queue.LifoQueue()


@dataclass(frozen=True)
class Limits:
    gigabytes: float = float("inf")
    seconds: float = float("inf")


FIRST_LOOK = Limits(gigabytes=1, seconds=120)
"""For a sample sheet, or the first bytes of a study's files."""
WHOLE_FILES = Limits(gigabytes=6, seconds=600)
"""For an annotation with one sample or table."""


def run_apart(function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """Call a module-level function in another process. An InputError or OSError there is raised here."""
    return read_apart(Limits(), function, *arguments, **named)


def read_apart(limits: Limits, function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """Like `run_apart`, for reading users' files: those that need more than `limits` are refused."""
    # Each call that waits holds one of the threads that serve everyone.
    if not _PLACES.acquire(blocking=False):
        raise Conflict("The server is too busy for this now. Try again in a minute.")
    try:
        call = pickle.dumps((function, arguments, named))
        with _TURNS:
            answer = _ask((limits.gigabytes, limits.seconds, function.__module__, str(Path.cwd()), call))
    finally:
        _PLACES.release()
    outcome = pickle.loads(answer)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _ask(request: tuple[float, float, str, str, bytes]) -> bytes:
    while True:
        try:
            helper, is_new = _IDLE.get_nowait(), False
        except queue.Empty:
            pipe = subprocess.PIPE
            helper, is_new = subprocess.Popen([*PYTHON, "-m", __name__], stdin=pipe, stdout=pipe), True
        assert helper.stdin and helper.stdout
        try:
            pickle.dump(request, helper.stdin)
            helper.stdin.flush()
            answer: bytes = pickle.load(helper.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            with suppress(BrokenPipeError), helper:
                helper.kill()
            if is_new:
                raise RuntimeError(f"The helper process ended with status {helper.returncode}.") from None
        else:
            _IDLE.put(helper)
            return answer


def become_helper() -> BinaryIO:
    """Prepare a process that the server started, before numpy is imported. Returns its channel to the server."""
    tune_process()
    with suppress(OSError):  # If memory runs out, Linux is to take this process and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not get into the channel.
    return channel


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends when the server does, as its input is then closed.
    with become_helper() as channel, suppress(EOFError, BrokenPipeError):
        while select.select([0], [], [], IDLE_SECONDS)[0]:
            gigabytes, seconds, module, folder, call = pickle.load(sys.stdin.buffer)
            __import__(module)
            os.chdir(folder)
            pickle.dump(_in_fork(call, Limits(gigabytes, seconds)), channel)
            channel.flush()


def _in_fork(call: bytes, limits: Limits) -> bytes:
    """The pickled result or error."""
    source, sink = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.setpgid(0, 0)
            with os.fdopen(sink, "wb") as file:
                pickle.dump(_outcome(call), file)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(sink)
    with os.fdopen(source, "rb") as file:
        if excess := _watch(psutil.Process(pid), source, limits):
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
        answer = file.read()
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if excess:
        remedy = "Look for a damaged or wrong file among those last added, and save large workbooks as CSV."
        return pickle.dumps(InputError(f"Reading these files passed the limit of {excess}. {remedy}"))
    if status == -signal.SIGKILL:
        return pickle.dumps(Conflict(OUT_OF_MEMORY))
    return pickle.dumps(RuntimeError(f"The helper's fork ended with status {status}.")) if status else answer


def _watch(fork: psutil.Process, source: int, limits: Limits) -> str | None:
    """Wait for the fork's answer. Gives the limit that it has passed, if any."""
    deadline = time.monotonic() + limits.seconds
    while not (ready := select.select([source, 0], [], [], _WATCH_SECONDS)[0]):
        with suppress(psutil.Error):
            if fork.memory_info().rss > limits.gigabytes * 1e9:
                return f"{limits.gigabytes:g} GB of memory"
        if time.monotonic() > deadline:
            return f"{limits.seconds:g} seconds"
    return None if source in ready else "the server's life"


def _outcome(call: bytes) -> Any:
    try:
        function, arguments, named = pickle.loads(call)
        return function(*arguments, **named)
    except (InputError, OSError) as error:
        return error
    except MemoryError:
        return Conflict(OUT_OF_MEMORY)
    except Exception:
        return RuntimeError(traceback.format_exc()[-4000:])


if __name__ == "__main__":
    _main()

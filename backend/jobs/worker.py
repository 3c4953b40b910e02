"""The process that runs one job. It never opens the main database, and it dies with the server."""

import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import BinaryIO

from pydantic import BaseModel

from backend.errors import DISK_FULL, OUT_OF_MEMORY, is_disk_full
from backend.jobs.apart import become_helper
from backend.jobs.messages import INPUTS, Order, Report
from backend.kinds import Job, kind_named
from backend.storage import disk
from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError


class _Reporter:
    """Passes progress to the server, and each new step to the log."""

    def __init__(self, channel: BinaryIO) -> None:
        self._channel = channel
        self._last = Report()
        self._lock = threading.Lock()

    def send(self, report: Report) -> None:
        with self._lock:
            self._channel.write(report.model_dump_json().encode() + b"\n")
            self._channel.flush()

    def progress(self, fraction: float, message: str) -> None:
        message = message or self._last.message
        if message != self._last.message:
            _log(message)
        elif fraction - self._last.progress < 0.005:
            return
        self._last = Report(progress=min(max(fraction, self._last.progress), 1), message=message)
        self.send(self._last)


def _log(text: str) -> None:
    with suppress(OSError):  # A full disk must not hide the error that says so.
        print(time.strftime("%Y-%m-%d %H:%M:%S"), text, file=sys.stderr, flush=True)


def _die_with_server() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def _run(order: Order, reporter: _Reporter) -> BaseModel:
    kind = kind_named(order.kind)
    inputs, cache = order.work / INPUTS, order.work / "cache"
    disk.remove(inputs)
    cache.mkdir(exist_ok=True)
    for lasting in ("kallisto-index", "domain-hits"):
        with suppress(FileExistsError):
            (cache / lasting).symlink_to(order.indexes)
    summary: BaseModel
    if order.imported:
        from backend.storage.archive import unpack_analysis

        summary = unpack_analysis(order.staging, order.output)
    else:
        assert kind.run is not None
        order.staging.build(inputs)
        runtime = Runtime(order.threads, reporter.progress, order.scheduler, cache)
        summary = kind.run(
            Job(
                kind.settings.model_validate(order.settings),
                order.output,
                inputs,
                order.parents,
                runtime,
                order.staging.roots,
            )
        )
    disk.sync_tree(order.output)
    return summary


def _explain(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    _log(traceback.format_exc())
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    if is_disk_full(error):
        return DISK_FULL
    return f"The job stopped on an unexpected error ({type(error).__name__}: {error}). Its log has the details."


def main() -> None:
    # A shutdown of the machine or the service signals every process. The server then ends the job and keeps it queued.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    reporter = _Reporter(become_helper())
    order = Order.model_validate_json(sys.stdin.buffer.readline())
    threading.Thread(target=_die_with_server, daemon=True).start()
    os.nice(order.niceness)
    try:
        report = Report(progress=1, summary=_run(order, reporter).model_dump(mode="json"))
    except Exception as error:
        report = Report(error=_explain(error).replace(f"{order.work / INPUTS}/", ""))
    _log(report.error or "Done")
    reporter.send(report)
    os._exit(0)  # Everything is on the disk, and tearing down the libraries takes longer than a small job.


if __name__ == "__main__":
    main()

"""One attempt at a job, as the server sees it: a process group that reports, ends or is stopped."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import ValidationError

from backend.jobs.apart import PYTHON
from backend.jobs.messages import Order, Report

_COMMAND = (*PYTHON, "-m", "backend.jobs.worker")


class JobProcess:
    def __init__(self, order: Order, log: Path) -> None:
        self.order = order
        self.latest = Report(message="Starting")
        self._reason: str | None = None
        with log.open("ab") as file:
            self._process = subprocess.Popen(
                _COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=file,
                env=os.environ | {"TMPDIR": str(order.output.parent)},
                process_group=0,  # In a session of its own, Linux would give the job a full share however nice it is.
            )

    def follow(self) -> Report:
        """Hand over the order and wait for the outcome."""
        process = self._process
        assert process.stdin and process.stdout
        # Both errors mean that the process was killed, which its exit status tells.
        with suppress(BrokenPipeError, ValidationError), process:
            process.stdin.write(self.order.model_dump_json().encode() + b"\n")
            process.stdin.flush()
            for line in process.stdout:
                self.latest = Report.model_validate_json(line)
            self._kill_group()  # A tool that the job started must not outlive it.
        if self.latest.summary is None and self.latest.error is None:
            return Report(error=self._reason or _explain_exit(process.wait()))
        return self.latest

    def stop(self, reason: str) -> None:
        self._reason = self._reason or reason
        self._kill_group()

    def memory(self) -> int:
        """Resident bytes, with those of the tools that the job started."""
        try:
            job = psutil.Process(self._process.pid)
            return sum(process.memory_info().rss for process in [job, *job.children(recursive=True)])
        except psutil.Error:
            return 0

    def _kill_group(self) -> None:
        if self._process.returncode is None:  # After that, its number may be another's.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)


def _explain_exit(status: int) -> str:
    if status == -signal.SIGKILL:
        return "The system killed the job, most likely for lack of memory. Try again when fewer jobs are running."
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f"The job's process ended unexpectedly ({cause}). Its log has the details."

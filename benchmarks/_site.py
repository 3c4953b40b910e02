"""A real server, what a piece of work costs it, and a browser's tab on it."""

import ctypes
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import Bench, Cost, Missing
from dtu_engine.compute.runtime import available_cores
from tests.backend.servers import ServerProcess

PATIENCE_S = 900

_SETTLED = """() => window.dtu?.go && document.querySelector("#page *")
  && !document.querySelector(".navigating, ._dash-loading-callback, .ag-row-loading, .dash-graph--pending")
  && [...document.querySelectorAll(".dash-graph")].every((graph) => graph.querySelector(".main-svg"))"""


@dataclass(frozen=True)
class Site:
    server: ServerProcess
    page: Page

    def load(self) -> None:
        """Load the whole application, at its home page."""
        self.page.goto("/")
        self.settle()

    def open(self, address: str) -> None:
        """Follow a link inside the application."""
        self.page.evaluate("(address) => dtu.go({ address })", address)
        self.settle()

    def settle(self) -> None:
        """Wait until every callback has answered and every plot is drawn."""
        self.page.wait_for_function(_SETTLED)
        if errors := self.page.locator(".error-state, .notification-error, .card .badge.red").all_inner_texts():
            raise RuntimeError(f"{self.page.url} says: {errors}")

    def cost(self, work: Callable[[], object]) -> Cost:
        """The CPU and memory are those of the server and its jobs together, without the client's.

        Memory is looked at 20 times a second, and includes what the server holds from earlier work.
        """
        process, done = psutil.Process(self.server.process.pid), threading.Event()
        sizes = [process.memory_info().rss]

        def watch() -> None:
            while not done.wait(0.05):
                with suppress(psutil.NoSuchProcess):
                    sizes.append(sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            cpu, started = cpu_seconds(process), time.perf_counter()
            work()
            return Cost(cpu_seconds(process) - cpu, time.perf_counter() - started, max(sizes) / 2**20)
        finally:
            done.set()
            watcher.join()


def cpu_seconds(process: psutil.Process) -> float:
    """With its finished children. The process's own clock is finer than psutil's, which ticks every 10 ms."""
    clock, times = ctypes.c_int(), process.cpu_times()
    ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value) + times.children_user + times.children_system


@contextmanager
def serve(bench: Bench, *arguments: str, **settings: object) -> Iterator[ServerProcess]:
    """`dtu serve` with an empty data folder."""
    with (
        tempfile.TemporaryDirectory(dir=bench.scratch) as folder,
        ServerProcess(Path(folder, "data"), *arguments, **{"job_threads": available_cores()} | settings) as server,
    ):
        server.api.http.timeout = PATIENCE_S
        yield server


@contextmanager
def browse(server: ServerProcess) -> Iterator[Page]:
    """An empty tab of a new Chromium."""
    if not (chromium := shutil.which("chromium")):
        raise Missing("chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(base_url=server.url, viewport={"width": 1366, "height": 900})
        page.set_default_timeout(1000 * PATIENCE_S)
        yield page


@contextmanager
def open_site(bench: Bench, **settings: object) -> Iterator[Site]:
    """The generated inputs are a server folder, so that no time is an upload's."""
    with serve(bench, **settings) as server, browse(server) as page:
        (inputs := bench.scratch.resolve() / "features").mkdir(exist_ok=True)
        server.api.ok("POST", "/folders", {"name": inputs.name, "path": str(inputs)})
        (site := Site(server, page)).load()
        yield site

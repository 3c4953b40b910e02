import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from distributed import Client, WorkerPlugin

from dtu_engine.analysis.pipeline import run
from dtu_engine.compute import cluster
from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError
from dtu_engine.inputs import Inputs
from tests.backend.probes import until
from tests.backend.servers import free_port


@contextmanager
def dask_cluster(folder, workers=2):
    """The address of a real scheduler on loopback, and its workers' processes."""
    port, dask = free_port(), Path(sys.executable).with_name("dask")
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [[dask, "scheduler", "--port", str(port), *local]]
    commands += [
        [dask, "worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", folder, *local]
    ] * workers
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    processes = [subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) for command in commands]
    try:
        with Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=90)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def two_workers(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask")) as started:
        yield started


def refuse(item):
    raise InputError(f"{item} is damaged.")


def test_items_reach_the_function_as_they_are_and_results_keep_their_order(two_workers):
    items = [(len, "not a call"), "text", {"a": [1, (2, 3)]}, None, *range(20)]
    assert Runtime(scheduler=two_workers[0]).distribute(repr, items) == [repr(item) for item in items]


def meet_another_worker(folder):
    (folder / str(os.getpid())).touch()
    until(lambda: len(list(folder.iterdir())) == 2)
    return os.getpid()


def test_both_workers_get_work_even_after_quick_tasks(two_workers, tmp_path):
    address, workers = two_workers
    Runtime(scheduler=address).distribute(repr, range(8))
    seen = Runtime(scheduler=address).distribute(meet_another_worker, [tmp_path] * 4)
    assert set(seen) == {worker.pid for worker in workers}


def test_bad_input_on_a_worker_keeps_its_message(two_workers):
    with pytest.raises(InputError, match=r"^a\.bam is damaged\.$"):
        Runtime(scheduler=two_workers[0]).distribute(refuse, ["a.bam"])


class DieOnce(WorkerPlugin):
    """Kills the first worker that starts on a sample."""

    def __init__(self, marker):
        self.marker = marker

    def transition(self, key, start, finish, **_):
        if finish == "executing" and key.startswith("item_"):
            with suppress(FileExistsError):
                self.marker.mkdir()
                os.kill(os.getpid(), signal.SIGKILL)


def test_results_equal_a_local_run_also_when_a_worker_is_killed(two_workers, bam_study, tmp_path):
    """This leaves one worker, so it comes after the tests that need two."""
    address, workers = two_workers
    inputs = Inputs(folder=bam_study)
    local, spread = (run(inputs, runtime=Runtime(1, scheduler=scheduler)) for scheduler in (None, address))

    with Client(address, set_as_default=False) as client:
        client.register_plugin(DieOnce(tmp_path / "killed"))
    shaken = run(inputs, runtime=Runtime(1, scheduler=address))
    until(lambda: {worker.poll() for worker in workers} == {None, -signal.SIGKILL})
    for result in (spread, shaken):
        assert result.genes.equals(local.genes) and result.features.equals(local.features)
        assert (result.counts.values == local.counts.values).all()


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with pytest.raises(InputError, match="cannot be reached"):
        Runtime(scheduler=f"tcp://127.0.0.1:{free_port()}").distribute(repr, [1])

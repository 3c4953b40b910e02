import os
import signal
import sqlite3
from contextlib import closing

import pytest

from backend.jobs import queue
from backend.schemas import Files
from backend.server import Server
from backend.services import items
from backend.storage import disk, housekeeping
from dtu_engine.errors import InputError
from tests.backend.probes import alive, until, waiting
from tests.backend.servers import in_process


def stored(api):
    config = api.server.config
    return {str(path.relative_to(config.items_dir)) for path in config.items_dir.rglob("*")}


def test_a_job_reports_progress_and_its_folder_appears_whole(api, probe, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    item = probe(api.context, gate=tmp_path / "go")
    pids = waiting(api, item)
    assert api.ok("GET", f"/items/{item}")["progress"] == 0.5
    assert stored(api) == set()
    with pytest.raises(InputError, match="not ready yet"):
        items.item_folder(api.context, item)

    os.killpg(pids[0], signal.SIGTERM)  # As a shutdown of the machine sends, before the server has stopped.
    (tmp_path / "go").touch()
    api.wait(item)
    assert stored(api) == {item, f"{item}/first half", f"{item}/second half"}
    assert "a library's chatter" in api.get(f"/jobs/{item}/log").text
    until(lambda: not any(map(alive, pids)) and not any(api.server.config.work_dir.iterdir()))


@pytest.mark.parametrize(
    ("do", "reason"),
    [
        ("refuse", "^sheet.tsv, line 3: no such sample.$"),
        ("crash", "unexpected error .KeyError"),
        ("fill disk", "disk is full"),
        ("get killed", "lack of memory"),
    ],
)
def test_a_failed_job_says_why_and_harms_nothing_else(api, probe, tmp_path, do, reason):
    neighbour, failing = probe(api.context, gate=tmp_path / "go"), probe(api.context, do=do)
    with pytest.raises(InputError, match=reason):
        raise InputError(api.wait(failing, "failed")["error"])
    assert not list(api.server.config.data_dir.glob(f"*/{failing}/**/first half"))
    (tmp_path / "go").touch()
    api.wait(neighbour)


def test_cancel_ends_the_process_group_and_retry_keeps_the_cache(api, probe, tmp_path):
    item = probe(api.context, gate=tmp_path / "go")
    pids = waiting(api, item)
    assert api.post(f"/jobs/{item}/retry").status_code == 409
    assert api.ok("POST", f"/jobs/{item}/cancel")["state"] == "cancelled"
    until(lambda: not any(map(alive, pids)))
    assert stored(api) == set()

    (tmp_path / "go").touch()
    api.ok("POST", f"/jobs/{item}/retry")
    api.wait(item)
    assert items.get_item(api.context, item).summary.attempts == 2
    assert api.post(f"/jobs/{item}/cancel").status_code == 409


def test_jobs_wait_for_a_free_place_and_for_their_parents(tmp_path, probe):
    with in_process(tmp_path / "data", max_jobs=1) as api:
        first = probe(api.context, gate=tmp_path / "go", do="refuse")
        child, other = probe(api.context, parents=[first]), probe(api.context)
        waiting(api, first)
        assert [job["state"] for job in api.ok("GET", "/jobs")] == ["queued", "queued", "running"]
        assert api.delete(f"/items/{first}").status_code == 409
        (tmp_path / "go").touch()
        assert "did not finish" in api.wait(child, "failed")["error"]
        api.wait(other)


def test_a_job_that_cannot_be_prepared_does_not_hold_up_the_queue(api, probe, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(queue, "plan_staging", lambda *_arguments: 1 / 0)
        assert "could not start" in api.wait(probe(api.context), "failed")["error"]
    api.wait(probe(api.context))


def test_a_job_past_the_memory_limit_is_stopped(tmp_path, probe):
    with in_process(tmp_path / "data", job_memory_gb=0.3) as api:
        hog, modest = probe(api.context, do="hog", gate=tmp_path / "never"), probe(api.context)
        assert "0.3 GB of memory" in api.wait(hog, "failed")["error"]
        api.wait(modest)


def test_a_job_is_stopped_before_the_disk_is_wholly_full(api, probe, tmp_path, monkeypatch):
    item = probe(api.context, gate=tmp_path / "go")
    waiting(api, item)
    reserve = api.server.config.data_dir / "reserve"
    with monkeypatch.context() as patch:
        patch.setattr(disk, "free_bytes", lambda _folder: 1000)
        assert "disk is full" in api.wait(item, "failed")["error"]
        assert not reserve.exists(), "the database gets the space that was held back for it"
    (tmp_path / "go").touch()
    api.ok("POST", f"/jobs/{item}/retry")
    api.wait(item)
    assert reserve.exists()


def test_a_shutdown_leaves_jobs_for_the_next_start(tmp_path, probe):
    with in_process(tmp_path / "data") as api:
        item = probe(api.context, gate=tmp_path / "go")
        pids = waiting(api, item)
    until(lambda: not any(map(alive, pids)))
    (tmp_path / "go").touch()
    with in_process(tmp_path / "data") as api:
        assert api.wait(item)["attempts"] == 1
        assert items.get_item(api.context, item).summary.attempts == 2


@pytest.mark.parametrize(("attempts", "state"), [(1, "ready"), (3, "failed")])
def test_a_crash_between_publishing_and_recording_is_undone(tmp_path, probe, attempts, state):
    with in_process(tmp_path / "data") as api:
        item, config = api.wait(probe(api.context))["id"], api.server.config
    with closing(sqlite3.connect(config.database_file)) as database, database:
        database.execute("UPDATE items SET state = 'running', summary = NULL, attempts = ?", [attempts])
    with in_process(tmp_path / "data") as api:
        api.wait(item, state)
    assert (config.items_dir / item).exists() == (state == "ready")


def test_deletion_stops_the_job_and_frees_the_disk(api, probe, tmp_path):
    common, own = api.upload("common.txt", "c"), api.upload("own.txt", "o")
    keeper = api.wait(probe(api.context, files=Files(uploads=[common])))["id"]
    parent = api.wait(probe(api.context, files=Files(uploads=[common, own])))["id"]
    child = probe(api.context, parents=[parent], gate=tmp_path / "never")
    pids = waiting(api, child)

    api.ok("DELETE", f"/items/{parent}?dependents=true")
    until(lambda: not any(map(alive, pids)))
    assert [upload["id"] for upload in api.ok("GET", "/uploads")] == [common]
    api.ok("DELETE", f"/items/{keeper}")
    assert [path for folder in api.server.config.folders for path in folder.iterdir()] == []


def test_the_next_start_finishes_a_deletion_that_a_crash_cut_short(tmp_path, probe, monkeypatch):
    with in_process(tmp_path / "data") as api, monkeypatch.context() as patch:
        item = api.wait(probe(api.context, files=Files(uploads=[api.upload("a.txt", "a")])))["id"]
        patch.setattr(housekeeping, "remove_files", lambda *_arguments: None)
        api.ok("DELETE", f"/items/{item}")
        assert stored(api)
    with in_process(tmp_path / "data") as api:
        assert [path for folder in api.server.config.folders for path in folder.iterdir()] == []


def test_one_data_folder_takes_one_server(api):
    with pytest.raises(InputError, match="already using"):
        Server(api.server.config)

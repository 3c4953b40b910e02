"""Lets a server in this process run the kind in kinds/probe.py."""

import time
from pathlib import Path

import psutil

from backend import kinds
from backend.jobs import process
from backend.jobs.apart import PYTHON
from backend.services import items
from tests.backend.servers import PATIENCE

FOLDER = str(Path(__file__).with_name("kinds"))


def install(monkeypatch):
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, FOLDER])
    start = f"import backend.kinds as k; k.__path__.append({FOLDER!r}); import backend.jobs.worker as w; w.main()"
    monkeypatch.setattr(process, "_COMMAND", (*PYTHON, "-c", start))


def start(ctx, parents=None, files=None, **orders):
    kind = kinds.kind_named("probe")
    return items.create_item(ctx, kind, "A probe", kind.settings(**orders), parents, files).id


def until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def waiting(api, item_id):
    """The process IDs of a probe and its tool, once it has reached its gate."""
    until(lambda: api.ok("GET", f"/jobs/{item_id}")["message"].startswith("Waiting with"))
    return [int(word) for word in api.ok("GET", f"/jobs/{item_id}")["message"].split()[2:]]


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

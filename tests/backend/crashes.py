"""Killing a real server again and again, and checking that it kept every promise that it had made."""

import random
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing, suppress

import httpx
import psutil

from backend.config import RESULT_FILE
from dtu_engine.dataset import Dataset
from dtu_engine.results.file import read_result
from tests.backend.probes import alive, until

# The longest random delay, in seconds, between the start of a phase and the kill.
PHASES = {"upload": 0.15, "job": 2.0, "write": 0.3}


class Ordeal:
    def __init__(self, server, study, seed):
        self.server, self.api, self.random = server, server.api, random.Random(seed)
        self.files = {path.name: path.read_bytes() for path in study.iterdir()}
        self.offsets = {}
        """By upload: its file's name and the bytes that were acknowledged."""
        self.created, self.ready = set(), set()
        self.compared = set()
        self.interrupted = Counter()
        """What was under way at each kill."""
        server.start()
        self.expected = self._tables(self.api.analyse(study)[1])

    def run(self, rounds):
        try:
            for number in range(rounds):
                self._work_until_killed(list(PHASES)[number % len(PHASES)])
                self._check_disk()
                self.server.start()
                self._check_promises()
            # All have ended before any is retried, so that none fails later for a parent that had failed.
            for job in [self.api.wait(item["id"], expect=None) for item in self.api.ok("GET", "/items")[::-1]]:
                if job["state"] == "failed":
                    assert "The server stopped" in job["error"] or "did not finish" in job["error"], job
                    self.api.ok("POST", f"/jobs/{job['id']}/retry")
                self.api.wait(job["id"])
            self._check_promises()
        finally:
            self.server.stop()

    def _work_until_killed(self, phase):
        jobs = []

        def kill():
            jobs.extend(child.pid for child in psutil.Process(self.server.process.pid).children(recursive=True))
            self.server.kill()

        killer = threading.Timer(self.random.uniform(0, PHASES[phase]), kill)
        self.doing = "upload"
        with suppress(httpx.TransportError):
            if phase == "upload":
                killer.start()
            uploads = [self._upload(name) for name in self.files]
            self.doing = "job"
            if phase == "job":
                killer.start()
            dataset = self._create("/datasets", {"files": {"uploads": uploads}})
            analysis = self._create("/analyses", {"dataset_id": dataset})
            while (job := self.api.ok("GET", f"/jobs/{analysis}"))["state"] in ("queued", "running"):
                if job["message"].startswith("Saving") and self.doing != "write":
                    self.doing = "write"
                    if phase == "write":
                        killer.start()
                time.sleep(0.02)
            assert job["state"] == "ready", job
            self.ready.add(analysis)
            self.doing = "nothing"
        if killer.ident is None:
            killer.start()
        killer.join()
        self.interrupted[self.doing] += 1
        until(lambda: not any(map(alive, jobs)))

    def _upload(self, name, upload=None, offset=0):
        content = self.files[name]
        upload = upload or self.api.announce(name, len(content)).raise_for_status().json()["id"]
        self.offsets[upload] = name, offset
        while offset < len(content):
            piece = content[offset : offset + len(content) // 8 + 1]
            offset = int(self.api.send(upload, offset, piece).raise_for_status().headers["Upload-Offset"])
            self.offsets[upload] = name, offset
        return upload

    def _create(self, path, body):
        item = self.api.ok("POST", path, body)["id"]
        self.created.add(item)
        return item

    def _check_disk(self):
        uri = f"{(self.server.data_dir / 'dtu.sqlite').as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            kinds = dict(database.execute("SELECT id, kind FROM items"))
        for folder in (self.server.data_dir / "items").iterdir():  # Whatever has its final name is whole.
            if kinds[folder.name] == "dataset":
                Dataset.load(folder / "dataset")
            else:
                self._compare(folder.name)

    def _check_promises(self):
        uploads = {upload["id"]: upload for upload in self.api.ok("GET", "/uploads")}
        for upload, (name, acknowledged) in list(self.offsets.items()):
            assert uploads[upload]["offset"] >= acknowledged
            self._upload(name, upload, uploads[upload]["offset"])
            assert (self.server.data_dir / "uploads" / upload).read_bytes() == self.files[name]
        items = {item["id"]: item for item in self.api.ok("GET", "/items")}
        ready = {item for item in items if items[item]["state"] == "ready"}
        assert self.created <= set(items) and self.ready <= ready
        self.ready = ready
        assert ready <= {path.name for path in (self.server.data_dir / "items").iterdir()}
        for item in ready - self.compared:
            if items[item]["kind"] == "analysis":
                self._compare(item)
                self.compared.add(item)

    def _compare(self, analysis):
        assert all(map(lambda a, b: a.equals(b), self._tables(analysis), self.expected))

    def _tables(self, analysis):
        result = read_result(self.server.data_dir / "items" / analysis / RESULT_FILE)
        return result.genes, result.features

"""Servers for tests and benchmarks, and a client that speaks the API."""

import base64
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
from fastapi.testclient import TestClient

from backend.config import Config
from backend.http.api import create_api

PATIENCE = 600
"""Seconds after which a test gives up waiting. Only a hang may reach it, never a busy machine."""
PASSWORD = "correct horse battery"
TUS_TYPE = {"Content-Type": "application/offset+octet-stream"}


class Api:
    """Wraps an httpx or test client. Verbs take paths under /api and return the raw response."""

    def __init__(self, http, token=None):
        self.http = http
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def request(self, method, path, headers=None, **options):
        return self.http.request(method, f"/api{path}", headers=self.headers | (headers or {}), **options)

    def __getattr__(self, verb):
        if verb not in ("get", "head", "post", "put", "patch", "delete"):
            raise AttributeError(verb)
        return lambda path, **options: self.request(verb.upper(), path, **options)

    def ok(self, method, path, json=None, **options):
        """The JSON body of a request that must succeed."""
        response = self.request(method, path, json=json, **options)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    @property
    def server(self):
        """Of an in-process client."""
        return self.http.app.state.server

    @property
    def context(self):
        """For calling services directly, as the local user."""
        return self.server.context()

    def announce(self, name, size, batch=""):
        facts = {"filename": name, "batch": batch}
        metadata = ",".join(
            f"{key} {base64.b64encode(value.encode()).decode()}".strip() for key, value in facts.items()
        )
        return self.post("/uploads", headers={"Upload-Length": str(size), "Upload-Metadata": metadata})

    def send(self, upload_id, offset, content):
        return self.patch(f"/uploads/{upload_id}", headers=TUS_TYPE | {"Upload-Offset": str(offset)}, content=content)

    def upload(self, name, content, batch=""):
        content = content.encode() if isinstance(content, str) else content
        upload_id = self.announce(name, len(content), batch).raise_for_status().json()["id"]
        self.send(upload_id, 0, content).raise_for_status()
        return upload_id

    def upload_folder(self, folder):
        """The `files` of a request."""
        paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
        return {"uploads": [self.upload(str(path.relative_to(folder)), path.read_bytes()) for path in paths]}

    def wait(self, item_id, expect="ready", seconds=PATIENCE):
        """The job, once it has ended as expected; with `expect=None`, in any way."""
        deadline = time.monotonic() + seconds
        while (job := self.ok("GET", f"/jobs/{item_id}?wait=20"))["state"] in ("queued", "running"):
            assert time.monotonic() < deadline, job
        assert expect in (None, job["state"]), f"{job}\n{self.get(f'/jobs/{item_id}/log').text}"
        return job

    def make(self, path, body):
        """Create an item, wait until it is ready and return its ID."""
        return self.wait(self.ok("POST", path, body)["id"])["id"]

    def analyse(self, folder, **settings):
        """Upload a study and analyse it. Returns the IDs of the dataset and the analysis."""
        dataset = self.make("/datasets", {"name": folder.name, "files": self.upload_folder(folder)})
        return dataset, self.make("/analyses", {"dataset_id": dataset, "settings": settings})

    def set_up(self, code, name="admin"):
        """Create the first admin, and return a client that acts as them."""
        self.ok("POST", "/setup", {"code": code, "name": name, "password": PASSWORD})
        return self._with_token()

    def add_member(self, name, is_admin=False):
        """As an admin: create an account, and return a client that acts as it."""
        self.ok("POST", "/users", {"name": name, "password": PASSWORD, "is_admin": is_admin})
        visitor = Api(self.http)
        visitor.ok("POST", "/session", {"name": name, "password": PASSWORD})
        return visitor._with_token()

    def _with_token(self):
        token = self.ok("POST", "/tokens", {"name": "tests"})["secret"]
        self.http.cookies.clear()
        return Api(self.http, token)


@contextmanager
def in_process(data_dir, create=create_api, **settings):
    """A client of an application in this process. Its jobs are real processes."""
    config = Config(**{"data_dir": data_dir, "job_threads": 1, "min_free_gb": 0.01} | settings)
    with TestClient(create(config), base_url="http://localhost") as http:
        if not http.app.state.server.accounts_required:  # This client has no connection to be recognised by.
            http.headers["Authorization"] = f"Bearer {http.app.state.server.key}"
        yield Api(http)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class ServerProcess:
    """`dtu serve` on loopback, on a new port at each start. Settings are given in lower case and without DTU_."""

    def __init__(self, data_dir, *arguments, **settings):
        self.data_dir = Path(data_dir)
        self.log = self.data_dir.with_name(f"{self.data_dir.name}.log")
        self.api = Api(httpx.Client(timeout=PATIENCE, trust_env=False))
        self._arguments = ["serve", "--port", "0", "--data-dir", str(data_dir), *arguments]
        settings = {"job_threads": 1, "min_free_gb": 0.01} | settings
        self._environment = os.environ | {f"DTU_{name.upper()}": str(value) for name, value in settings.items()}

    def start(self):
        with self.log.open("ab") as log:
            earlier = log.tell()
            command = [Path(sys.executable).with_name("dtu"), *self._arguments]
            self.process = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)
        while not (found := re.search(rb" at http://[\d.]+:(\d+)/", self.log.read_bytes()[earlier:])):
            assert self.process.poll() is None, f"The server did not start:\n{self.log.read_text()}"
            time.sleep(0.02)
        self.port = int(found[1])
        self.api.http.base_url = self.url = f"http://127.0.0.1:{self.port}"
        self.api.ok("GET", "/health")  # It listens already, and answers once it has started.
        return self

    @property
    def setup_code(self):
        return re.findall(r"set-up code is ([\w-]+)", self.log.read_text())[-1]

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(PATIENCE)

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_error):
        self.api.http.close()
        self.stop()

"""A server without accounts lets in the user who started it, and no other user of the machine."""

import json
import os
import pwd
import shutil
import socket
import subprocess

import pytest

from backend.auth import local
from tests.backend.probes import until


def as_nobody(*command):
    if os.geteuid() or not shutil.which("curl"):
        pytest.skip("acting as a second user needs root, and curl")
    user = pwd.getpwnam("nobody")
    return subprocess.run(
        command, user=user.pw_uid, group=user.pw_gid, extra_groups=[], cwd="/", env={}, capture_output=True, text=True
    )


def ask_as_nobody(url, *options):
    done = as_nobody(shutil.which("curl"), "--silent", "--write-out", "\n%{http_code}", *options, url)
    body, _, status = done.stdout.rpartition("\n")
    return int(status), body


def test_another_user_gets_nothing_without_the_key(served, tmp_path):
    (private := tmp_path / "private").mkdir(0o700)
    (private / "samples.tsv").write_text("sample\tcondition\nPATIENT\ta\n")
    served.api.ok("POST", "/folders", {"name": "Mine", "path": str(private)})
    preview = {"files": {"server_paths": ["Mine"]}}
    assert "PATIENT" in str(served.api.ok("POST", "/datasets/preview", preview))

    def post(body):
        return "--header", "Content-Type: application/json", "--data", json.dumps(body)

    listed = served.api.http.get("/_dash-dependencies").json()
    draw = next(each for each in listed if each["inputs"][0] == {"id": "route", "property": "data"})
    page = {
        "output": draw["output"],
        "outputs": [{"id": name, "property": "children"} for name in ("top-bar", "page")],
        "inputs": [{"id": "route", "property": "data", "value": {"address": "/folders"}}],
    }
    assert "Mine" in served.api.http.post("/_dash-update-component", json=page).text
    for status, path, *options in (
        (401, "/api/items"),
        (401, "/api/browse?path=Mine"),
        (401, "/api/folders", *post({"name": "Theirs", "path": str(private)})),
        (401, "/api/datasets/preview", *post(preview)),
        (401, "/api/items", "--oauth2-bearer", "dtu_wrong"),
        (403, "/api/items", "--header", "X-Forwarded-For: 127.0.0.1"),
        (200, "/_dash-update-component", *post(page)),
    ):
        answer = ask_as_nobody(served.url + path, *options)
        assert answer[0] == status and "PATIENT" not in answer[1] and "Mine" not in answer[1], path

    address = (served.data_dir / "address").read_text().strip()
    key = address.rpartition("/")[2]
    assert (served.data_dir / "address").stat().st_mode & 0o077 == 0 and key not in served.log.read_text()
    assert "Mine" in ask_as_nobody(f"{served.url}/api/folders", "--oauth2-bearer", key)[1]
    assert f"dtu_session={key}" in ask_as_nobody(address, "--include")[1]
    assert "set-cookie" not in served.api.http.get(address).headers


@pytest.mark.parametrize("look_up", [local.is_own_connection, local._in_own_processes])
@pytest.mark.parametrize(("listens", "called"), [("127.0.0.1",) * 2, ("::1",) * 2, ("127.0.0.1", "::ffff:127.0.0.1")])
def test_only_an_open_connection_counts_as_ones_own(look_up, listens, called):
    if look_up is local._in_own_processes and listens != called:
        pytest.skip("such a client needs the key")
    try:
        listener = socket.create_server((listens, 0), family=socket.AF_INET6 if ":" in listens else socket.AF_INET)
        client = socket.create_connection((called, listener.getsockname()[1]))
    except OSError:
        pytest.skip("no IPv6 on loopback")
    with listener, client, listener.accept()[0] as accepted:
        ends = accepted.getpeername()[:2], accepted.getsockname()[:2]
        assert look_up(*ends)
        client.close()
        until(lambda: not look_up(*ends))

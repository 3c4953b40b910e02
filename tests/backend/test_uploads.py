import os
import socket
import time

import pytest

from backend.routes.uploads import WRITE_BYTES
from backend.schemas import Files
from backend.storage import disk, housekeeping
from tests.backend.probes import until
from tests.backend.servers import TUS_TYPE, in_process


def offset(api, upload):
    return int(api.head(f"/uploads/{upload}").headers["Upload-Offset"])


def test_an_upload_goes_on_only_where_it_stands(api):
    created = api.announce("study/s 1/quant.sf", 10, batch="b")
    upload = created.json()["id"]
    assert created.headers["Location"] == f"/api/uploads/{upload}"
    assert api.send(upload, 0, b"0123").headers["Upload-Offset"] == "4"
    assert [api.send(upload, wrong, b"xx").status_code for wrong in (0, 3, 5)] == [409] * 3
    assert api.send(upload, 4, b"1234567").status_code == 413
    assert api.patch(f"/uploads/{upload}", headers={"Upload-Offset": "4"}, content=b"x").status_code == 415
    refused = api.post("/datasets", json={"files": {"uploads": [upload]}})
    assert "not complete" in refused.json()["error"]["message"]

    api.send(upload, offset(api, upload), b"456789").raise_for_status()
    assert (api.server.config.uploads_dir / upload).read_bytes() == b"0123456789"
    assert [(entry["path"], entry["complete"]) for entry in api.ok("GET", "/uploads?batch=b")] == [
        ("study/s 1/quant.sf", True)
    ]
    assert api.ok("GET", "/uploads?batch=other") == []
    api.ok("DELETE", f"/uploads/{upload}")
    assert not any(api.server.config.uploads_dir.iterdir())


@pytest.mark.parametrize("name", ["", "../up", "a/../../b", "/etc/x", "..\\x", "a\nb", "a\0", "x" * 300, "."])
def test_a_name_that_is_no_relative_path_is_refused(api, name):
    assert api.announce(name, 1).json()["error"]["code"] == "invalid_input"


def test_an_upload_survives_dropped_and_hanging_connections(served):
    api, content = served.api, os.urandom(3 * WRITE_BYTES)
    upload = api.announce("reads.bam", len(content)).json()["id"]

    def begin(start, end):
        connection = socket.create_connection(("127.0.0.1", served.port))
        head = (
            f"PATCH /api/uploads/{upload} HTTP/1.1\r\nHost: localhost\r\nUpload-Offset: {start}\r\n"
            f"Content-Type: application/offset+octet-stream\r\nContent-Length: {len(content) - start}\r\n\r\n"
        )
        connection.sendall(head.encode() + content[start:end])
        return connection

    with begin(0, WRITE_BYTES):
        until(lambda: offset(api, upload) == WRITE_BYTES)
    with begin(WRITE_BYTES, WRITE_BYTES + 1000) as hanging:
        api.send(upload, WRITE_BYTES, content[WRITE_BYTES:]).raise_for_status()
        hanging.sendall(b"stale")
    served.stop()
    assert (served.data_dir / "uploads" / upload).read_bytes() == content


def test_offsets_past_32_bits(api, monkeypatch):
    monkeypatch.setattr(disk, "free_bytes", lambda _folder: 10**12)
    size = 50 * 10**9
    upload = api.announce("huge.bam", size).json()["id"]
    os.truncate(api.server.config.uploads_dir / upload, size - 3)  # A sparse file stands in for the bytes sent.
    assert api.send(upload, offset(api, upload), b"end").headers["Upload-Offset"] == str(size)
    assert api.ok("GET", f"/uploads/{upload}")["complete"]
    api.ok("DELETE", f"/uploads/{upload}")


def test_limits_on_size_and_free_disk(tmp_path, monkeypatch):
    with in_process(tmp_path / "data", max_upload_gb=2, min_free_gb=1) as api:
        assert "limit of 2 GB" in api.announce("a", 2 * 10**9 + 1).json()["error"]["message"]
        monkeypatch.setattr(disk, "free_bytes", lambda _folder: 10**9 + 10)
        assert "no room" in api.announce("a", 11).json()["error"]["message"]
        upload = api.announce("a", 8).json()["id"]
        api.send(upload, 0, b"1234").raise_for_status()
        monkeypatch.setattr(disk, "free_bytes", lambda _folder: 10**9)
        assert "disk is full" in api.send(upload, 4, b"5678").json()["error"]["message"]
        assert offset(api, upload) == 4


def test_only_abandoned_uploads_expire(api, probe):
    config = api.server.config
    old, fresh, used = (api.upload(name, "x") for name in ("old", "fresh", "used"))
    api.wait(probe(api.context, files=Files(uploads=[used])))
    for upload in (old, used):
        os.utime(config.uploads_dir / upload, (0, time.time() - 8 * 86400))
    housekeeping.expire(config, api.server.database)
    assert {upload["id"] for upload in api.ok("GET", "/uploads")} == {fresh, used}
    assert {path.name for path in config.uploads_dir.iterdir()} == {fresh, used}


def test_tus_method_override_versions_and_errors(api):
    upload = api.announce("a.txt", 2).json()["id"]
    headers = TUS_TYPE | {"Upload-Offset": "0", "X-HTTP-Method-Override": "PATCH"}
    refused = api.post(f"/uploads/{upload}", headers=headers | {"Tus-Resumable": "0.2.2"}, content=b"xx")
    assert (refused.status_code, refused.headers["Tus-Version"]) == (412, "1.0.0")
    assert api.post(f"/uploads/{upload}", headers=headers, content=b"ab").headers["Upload-Offset"] == "2"
    errors = [refused, api.head("/uploads/none"), api.send(upload, 0, b"a"), api.post("/uploads")]
    errors.append(api.head(f"/uploads/{upload}", headers={"Authorization": "Bearer wrong"}))
    assert [(each.status_code, each.headers["Tus-Resumable"]) for each in errors] == [
        (status, "1.0.0") for status in (412, 404, 409, 422, 401)
    ]


def test_files_announced_again_go_on_where_they_were(api):
    def announce(batch, *names, modified=1):
        files = [{"path": name, "size": 4, "modified": modified} for name in names]
        return api.ok("PUT", "/uploads", {"batch": batch, "files": files, "or_continue": "study-"})

    first, _ = announce("study-1", "a.bam", "b.bam")
    api.send(first["id"], 0, b"1234")
    assert [(each["batch"], each["offset"]) for each in announce("study-2", "a.bam", "b.bam")] == [
        ("study-1", 4),
        ("study-1", 0),
    ]
    assert announce("study-3", "a.bam", "c.bam")[0]["batch"] == "study-3"
    assert announce("study-1", "a.bam", modified=2)[0]["offset"] == 0, "a changed file starts afresh"
    assert api.get(f"/uploads/{first['id']}").status_code == 404

import json
import logging

import pytest

from backend import logs
from backend.http import guard
from backend.services import items
from tests.backend.servers import PASSWORD, in_process


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.test"},
        {"Host": "localhost.rebound.test:8050"},
        {"Host": "127.0.0.1.rebound.test"},
        {"X-Forwarded-For": "192.0.2.1"},
        {"Origin": "http://other.test"},
        {"Origin": "http://localhost:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_sites_can_neither_read_nor_write(api, headers):
    for response in (api.get("/datasets", headers=headers), api.post("/datasets", headers=headers, json={})):
        assert (response.status_code, response.json()["error"]["code"]) == (403, "forbidden")
        assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "[::1]:8050", "Origin": "http://[::1]:8050"},
        {"Host": "127.0.0.1:9000", "Origin": "http://127.0.0.1:9000", "Sec-Fetch-Site": "same-origin"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_our_own_pages_and_followed_links_pass(api, headers):
    assert api.get("/datasets", headers=headers).status_code == 200


def test_a_session_does_not_let_another_site_in(admin):
    assert admin.post("/tokens", json={}, headers={"Origin": "https://other.test"}).status_code == 403


@pytest.mark.parametrize("passed_on", ["/lab/dtu", ""])
def test_behind_a_proxy_with_a_prefix(tmp_path, passed_on):
    with in_process(tmp_path / "data", public_url="https://lab.test/lab/dtu/") as api:
        account = {"code": api.server.setup_code, "name": "admin", "password": PASSWORD}
        created = api.http.post(f"{passed_on}/api/setup", json=account, headers={"Origin": "https://lab.test"})
        cookie = created.headers["set-cookie"]
        assert "Secure" in cookie and "Path=/lab/dtu;" in cookie
        api.headers["Cookie"] = cookie.split(";")[0]
        assert api.announce("a.txt", 1).headers["Location"].startswith("/lab/dtu/api/uploads/")
        assert "/lab/dtu/openapi.json" in api.http.get(f"{passed_on}/docs").text
        assert api.http.get(f"{passed_on}/static-offline-docs/swagger-ui.css").status_code == 200
        assert api.http.get(f"{passed_on}/openapi.json").json()["servers"] == [{"url": "/lab/dtu"}]


def test_every_error_has_one_format(api, monkeypatch):
    monkeypatch.setattr(guard, "MAX_BODY_BYTES", 1000)
    monkeypatch.setattr(items, "list_items", lambda *_args: 1 / 0)
    as_json = {"Content-Type": "application/json"}
    answers = {
        "not_found": [api.get("/nothing"), api.get("/datasets/0")],
        "method_not_allowed": [api.put("/datasets")],
        "invalid_input": [
            api.post("/analyses", json={"dataset_id": "0", "settings": {"method": "?"}}),
            api.post("/analyses", content=b"{", headers=as_json),
            api.post("/analyses", content=rb'{"dataset_id": "\ud800", "\ud800": 1}', headers=as_json),
        ],
        "too_large": [
            api.post("/datasets", content=b" " * 2000, headers=as_json),
            api.post("/datasets", content=iter([b" " * 2000]), headers=as_json),
        ],
        "internal_error": [api.get("/datasets")],
    }
    for code, responses in answers.items():
        for response in responses:
            assert response.json()["error"].keys() == {"code", "message", "fields"}
            assert response.json()["error"]["code"] == code, response.text
    assert answers["invalid_input"][0].json()["error"]["fields"][0]["field"] == "body.settings.method"
    assert "Division" not in answers["internal_error"][0].text


def test_logs_are_one_event_a_line_and_hold_no_link(admin, caplog):
    secret = "dtu_" + "s" * 43
    with caplog.at_level(logging.INFO, "dtu"):
        admin.http.get(f"/share/{secret}")
        admin.get("/items/a%0Ab")
    records = [record for record in caplog.records if record.name == "dtu.requests"]
    first, second = (json.loads(logs._Lines(as_json=True).format(record)) for record in records)
    assert (first["path"], first["status"], second["user"]) == ("/share/…", 404, "admin")
    assert "\n" not in logs._Lines(as_json=False).format(records[1])

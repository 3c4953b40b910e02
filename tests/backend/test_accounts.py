import pytest
from click.testing import CliRunner

from app.cli import dtu
from backend.auth import attempts
from tests.backend.labs import hold_jobs
from tests.backend.servers import PASSWORD, Api, in_process

NEW = "another long one"


def log_in(api, name="admin", password=PASSWORD):
    return Api(api.http).post("/session", json={"name": name, "password": password})


@pytest.mark.parametrize("settings", [{"host": "0.0.0.0"}, {"public_url": "https://lab.test"}, {"accounts": True}])
def test_any_exposure_requires_accounts(tmp_path, settings):
    with in_process(tmp_path / "data", **settings) as api:
        assert api.get("/datasets").status_code == 401
        assert api.ok("GET", "/session")["needs_setup"]


def test_set_up_needs_the_code_happens_once_and_adopts_earlier_work(tmp_path):
    with in_process(tmp_path / "data") as api:
        upload = api.upload("early.txt", "x")
        assert api.post("/setup", json={"code": api.server.setup_code, "name": "a", "password": PASSWORD}).is_error
    with in_process(tmp_path / "data", accounts=True) as api:
        request = {"code": api.server.setup_code, "name": "eve", "password": PASSWORD}
        assert api.post("/setup", json=request | {"code": "guess"}).status_code == 403
        assert api.post("/setup", json=request | {"password": "short"}).status_code == 422
        admin = api.set_up(api.server.setup_code)
        assert api.post("/setup", json=request).status_code == 409
        assert [entry["id"] for entry in admin.ok("GET", "/uploads")] == [upload]
    with in_process(tmp_path / "data") as api:
        assert api.get("/uploads").status_code == 401, "accounts stay, even on loopback"


def test_a_session_is_a_guarded_cookie_that_ends_at_log_out(admin):
    browser = Api(admin.http)
    cookie = log_in(admin, " Admin ").headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    secret = admin.http.cookies["dtu_session"]
    assert browser.ok("GET", "/session")["name"] == "admin"
    browser.ok("DELETE", "/session")
    assert Api(admin.http, secret).get("/datasets").status_code == 401


def test_no_secret_is_stored(admin):
    stored = b"".join(path.read_bytes() for path in admin.server.config.data_dir.glob("dtu.sqlite*"))
    assert b"$argon2id$" in stored
    assert PASSWORD.encode() not in stored and admin.headers["Authorization"].split()[1].encode() not in stored


def test_a_data_folder_that_others_can_enter_shows_them_nothing(tmp_path):
    (tmp_path / "data").mkdir()
    with in_process(tmp_path / "data") as api:
        api.upload("a.txt", "a")
        open_to_others = {path.name for path in (tmp_path / "data").iterdir() if path.stat().st_mode & 0o077}
    assert open_to_others <= {"lock", "reserve"}


def test_wrong_passwords_are_limited_and_tell_no_names(admin, monkeypatch):
    unknown = log_in(admin, "nobody", "wrong")
    answers = [log_in(admin, password="wrong") for _ in range(5)]
    assert {(answer.status_code, answer.text) for answer in answers} == {(401, unknown.text)}
    assert log_in(admin).status_code == 429
    monkeypatch.setattr(attempts, "WINDOW_SECONDS", 0)
    assert log_in(admin).status_code == 201


def test_tokens_can_be_revoked_and_expire(admin):
    token, brief = (admin.ok("POST", "/tokens", {"name": "script", "days": days}) for days in (None, 1e-15))
    assert Api(admin.http, token["secret"]).get("/datasets").status_code == 200
    assert "secret" not in admin.get("/tokens").text
    admin.ok("DELETE", f"/tokens/{token['id']}")
    assert [Api(admin.http, gone["secret"]).get("/datasets").status_code for gone in (token, brief)] == [401, 401]


def test_admins_manage_members_but_one_admin_stays(admin):
    member = admin.add_member("kim")
    own, kim = admin.ok("GET", "/users")
    assert admin.post("/users", json={"name": "KIM", "password": PASSWORD}).status_code == 409
    assert member.patch(f"/users/{kim['id']}", json={"is_admin": True}).status_code == 403
    for change in ({"is_admin": False}, {"active": False}):
        assert admin.patch(f"/users/{own['id']}", json=change).status_code == 409
    admin.ok("PATCH", f"/users/{kim['id']}", {"active": False})
    assert member.get("/datasets").status_code == log_in(admin, "kim").status_code == 401


def test_a_password_changes_only_with_the_current_one(admin):
    assert admin.put("/password", json={"current": "wrong", "new": NEW}).status_code == 403
    assert log_in(admin).status_code == 201


@pytest.mark.parametrize("by", ["oneself", "an admin", "the command line"])
def test_a_new_password_ends_sessions_tokens_and_a_lock_out(admin, by, monkeypatch):
    monkeypatch.setattr(attempts, "PER_NAME_AND_ADDRESS", 1)
    kim = admin.add_member("kim")
    session = Api(admin.http, log_in(admin, "kim").cookies["dtu_session"])
    admin.http.cookies.clear()
    if by == "oneself":
        kim.ok("PUT", "/password", {"current": PASSWORD, "new": NEW})
    else:
        assert [log_in(admin, "kim", tried).status_code for tried in ("wrong", PASSWORD)] == [401, 429]
    if by == "an admin":
        admin.ok("PATCH", f"/users/{admin.ok('GET', '/users')[1]['id']}", {"password": NEW})
    if by == "the command line":
        words = ["password", "Kim", "--data-dir", str(admin.server.config.data_dir)]
        assert CliRunner().invoke(dtu, words, input=f"{NEW}\n" * 2).exit_code == 0
    assert session.get("/items").status_code == kim.post("/tokens", json={}).status_code == 401
    assert [log_in(admin, "kim", tried).status_code for tried in (NEW, PASSWORD)] == [201, 401]


def test_a_former_members_work_and_links_are_handed_over_and_their_tokens_stay_dead(admin):
    kim, lee = admin.add_member("kim"), admin.add_member("lee", is_admin=True)
    ids = {user["name"]: user["id"] for user in admin.ok("GET", "/users")}
    hold_jobs(admin.server)
    item = kim.ok("POST", "/simulations", {})["id"]
    reader = Api(admin.http, kim.ok("POST", f"/items/{item}/links")["secret"])
    hand_over = f"/users/{ids['kim']}/hand-over"
    assert admin.patch(f"/users/{ids['admin']}", json={"active": False}).status_code == 409
    assert admin.post(hand_over, json={"to": ids["lee"]}).status_code == 409
    admin.ok("PATCH", f"/users/{ids['kim']}", {"active": False})
    assert reader.get(f"/items/{item}").status_code == 401
    admin.ok("POST", hand_over, {"to": ids["lee"]})
    assert (reader.ok("GET", f"/items/{item}")["links"], lee.ok("GET", f"/items/{item}")["links"]) == (0, 1)
    assert [link["item"]["id"] for link in lee.ok("GET", "/links")] == [item] and admin.ok("GET", "/links") == []
    admin.ok("PATCH", f"/users/{ids['kim']}", {"active": True})
    assert kim.get("/items").status_code == 401


def test_refusals_are_sentences(admin):
    def said(path, body):
        return admin.post(path, json=body).json()["error"]["message"]

    assert said("/tokens", {"days": -1}) == "'days' must be more than 0."
    assert said("/analyses", {}) == "'dataset_id' must be filled in."
    assert said("/folders", {"name": "a", "path": "here"}) == "'path': Give the whole path, starting with /."

import pytest
from click.testing import CliRunner

from app.cli import dtu
from backend.auth import attempts
from tests.backend.servers import PASSWORD, Api, in_process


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


def test_a_new_password_ends_other_sessions(admin):
    log_in(admin)
    assert admin.put("/password", json={"current": "wrong", "new": "another long one"}).status_code == 403
    admin.ok("PUT", "/password", {"current": PASSWORD, "new": "another long one"})
    assert Api(admin.http).get("/datasets").status_code == 401
    assert [log_in(admin, password=tried).status_code for tried in (PASSWORD, "another long one")] == [401, 201]


def test_a_lost_password_is_reset_from_the_command_line(admin):
    folder = str(admin.server.config.data_dir)
    done = CliRunner().invoke(dtu, ["password", "Admin", "--data-dir", folder], input="a new long one\n" * 2)
    assert done.exit_code == 0, done.output
    assert log_in(admin, password="a new long one").status_code == 201

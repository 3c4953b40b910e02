"""Every route, page, callback and action, as a stranger, as another member and with a link; routes as an admin too."""

import csv
import io
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import openpyxl
import pytest

from app.server import create_app
from backend.http.guard import OPEN_API_PATHS
from tests.backend import labs
from tests.backend.labs import SECRET
from tests.backend.servers import Api, in_process
from tests.backend.walk import Dashboard, route_calls


@pytest.fixture(scope="module")
def lab(tmp_path_factory, study):
    with in_process(tmp_path_factory.mktemp("lab") / "data", create_app, accounts=True) as api:
        admin = api.set_up(api.server.setup_code)
        owner = admin.add_member("owner")
        private, plain = labs.fill(owner, study)
        empty = {"uploads": [owner.upload(f"{SECRET}.txt", "no study")]}
        failed = owner.wait(owner.ok("POST", "/datasets", {"name": labs.NAME, "files": empty})["id"], "failed")["id"]
        upload = owner.announce(f"{SECRET}.bam", 10, batch="study-1").json()["id"]
        link = owner.ok("POST", f"/items/{plain}/links", {"name": SECRET})
        owner_id = next(user["id"] for user in admin.ok("GET", "/users") if user["name"] == "owner")
        common = {
            "upload_id": upload,
            "uploads": [upload],
            "batch": "study-1",
            "link_id": link["id"],
            "token_id": owner.ok("POST", "/tokens", {"name": SECRET})["id"],
            "user_id": owner_id,
            "current": "not the password",  # A new one would revoke the token that the walk goes on with.
            "gene_id": "G0",
            "genes": "G0",
            "sets": private["gene_sets"],
        }
        aliases = ("item_id", "parent", "dataset", "like")
        values = [common | dict.fromkeys(aliases, item) for item in [*private.values(), failed, plain]]
        kinds = {item: kind for kind, item in private.items()} | {failed: "dataset", plain: "analysis"}

        def suits(call):
            """An address that names a kind is tried only with items of that kind."""
            named = {kind for kind in private if f"/{kind[:6]}" in call.label.split("{")[0]}
            return not (named and "{" in call.label) or any(call.mentions(i) for i in kinds if kinds[i] in named)

        labs.hold_jobs(api.server)
        document, dashboard = api.http.get("/openapi.json").json(), Dashboard(owner)
        routes = [call for given in values for call in route_calls(document, given) if suits(call)]
        pages = distinct(call for given in values[:-1] for call in dashboard.page_calls(given) if suits(call))
        callbacks = [call for page in pages for call in dashboard.calls_on(page)]
        reached = {call.options["json"]["output"] for call in pages + callbacks}
        callbacks += [dashboard.call(each, {}) for each in dashboard.callbacks if each["output"] not in reached]
        actions = [call for given in values[-2:] + values[1:3] for call in dashboard.action_calls(given)]
        yield SimpleNamespace(
            owner=owner,
            owner_id=owner_id,
            private=private,
            plain=plain,
            hidden=[*private.values(), failed, upload],
            routes=distinct(routes),
            dash=distinct(pages + callbacks + actions),
            visitors={
                "stranger": Api(api.http),
                "member": admin.add_member("member"),
                "link holder": Api(api.http, link["secret"]),
                "admin": admin,
            },
        )


def distinct(calls):
    return list({repr(call): call for call in calls}.values())


def belongings(lab):
    config = lab.owner.server.config
    queries = (
        "SELECT * FROM items WHERE owner_id = :owner",
        "SELECT * FROM uploads WHERE owner_id = :owner",
        "SELECT * FROM tokens WHERE user_id = :owner",
        "SELECT * FROM users WHERE id = :owner",
    )
    with closing(sqlite3.connect(config.database_file)) as database:
        items, uploads, *rest = (database.execute(query, {"owner": lab.owner_id}).fetchall() for query in queries)
    files = [path for row in items for path in (config.items_dir / row[0]).rglob("*")]
    files += [config.uploads_dir / row[0] for row in uploads]
    return items, uploads, rest, {path: path.stat().st_size for path in files}


@pytest.mark.parametrize("who", ["stranger", "member", "link holder", "admin"])
def test_nobody_sees_or_changes_what_is_not_theirs(lab, who):
    visitor, before = lab.visitors[who], belongings(lab)
    for call in lab.routes + ([] if who == "admin" else lab.dash):
        if who == "admin" and call.mentions(lab.owner_id):
            continue  # Admins do manage accounts.
        if who == "link holder" and f"{lab.plain}/export/" in call.path:
            continue  # It is theirs to download, and slow.
        response = call.send(visitor)
        assert call.mentions(SECRET) or SECRET not in response.text, call
        forbidden = lab.hidden if who == "link holder" else [*lab.hidden, lab.plain]
        assert not [item for item in forbidden if item in response.text and not call.mentions(item)], call
        if call.path.startswith("/api/"):
            assert response.status_code < 500, call
            if who == "stranger" and call.path not in OPEN_API_PATHS:
                assert response.status_code == 401, call
            if any(item in call.path for item in forbidden):
                assert response.status_code in (401, 403, 404), call
            if who == "link holder" and call.method not in ("GET", "HEAD", "OPTIONS"):
                assert response.is_client_error or call.path in OPEN_API_PATHS, call
    assert belongings(lab) == before
    if who in ("member", "admin"):
        assert [visitor.ok("GET", f"/items?parent={item}") for item in lab.hidden] == [[]] * len(lab.hidden)
        assert all(item["can_edit"] for item in visitor.ok("GET", "/items"))


@pytest.fixture(scope="module")
def owners_view(lab):
    """What the owner gets from the same requests, leaving out those that change things."""
    reading = [call for call in lab.routes if call.method == "GET" and "/export/" not in call.path]
    reading += [call for call in lab.dash if call.label.startswith("page")]
    return [(call, call.send(lab.owner)) for call in reading if not call.mentions(lab.plain)]


def test_the_walk_would_find_the_secrets(lab, owners_view):
    telling = {call.label for call, response in owners_view if SECRET in response.text}
    assert len([label for label in telling if label.startswith("GET")]) >= 15
    assert len([label for label in telling if label.startswith("page")]) >= 15
    assert not [call for call, response in owners_view if response.status_code >= 500]


def test_names_stay_text_in_downloads(lab, owners_view):
    seen = set()
    for call, _ in owners_view:
        if call.path.startswith("/api/") and lab.private["analysis"] in call.path:
            for path in {call.path, call.path.replace(".tsv", ".xlsx")}:
                response = lab.owner.get(path.removeprefix("/api"), params=call.options["params"])
                kind = response.headers["content-type"].split(";")[0]
                assert not set('<>"\r\n') & set(response.headers.get("content-disposition", ""))
                if kind == "text/tab-separated-values":
                    cells = [cell for row in csv.reader(io.StringIO(response.text), delimiter="\t") for cell in row]
                    assert not any(cell.startswith("=") for cell in cells), path
                elif "spreadsheet" in kind:
                    found = [
                        c
                        for sheet in openpyxl.load_workbook(io.BytesIO(response.content))
                        for row in sheet
                        for c in row
                    ]
                    assert not any(cell.data_type == "f" for cell in found), path
                    cells = [str(cell.value) for cell in found]
                elif kind == "text/html":
                    assert "<img src=x" not in response.text, path
                    cells = [response.text]
                else:
                    continue
                seen |= {kind for cell in cells if SECRET in cell}
    assert len(seen) >= 2


def test_sharing_lets_members_read_and_nothing_more(lab):
    member, dataset = lab.visitors["member"], lab.private["dataset"]
    lab.owner.ok("PATCH", f"/items/{dataset}", {"shared": True})
    try:
        assert not member.ok("GET", f"/datasets/{dataset}")["can_edit"]
        assert member.ok("GET", f"/items?parent={dataset}") == []
        assert member.post("/analyses/check", json={"dataset_id": dataset}).status_code == 200
        for who in ("stranger", "link holder"):
            assert lab.visitors[who].get(f"/datasets/{dataset}").status_code == 401
        for call in lab.routes:
            if dataset in call.path and (call.method != "GET" or call.path.endswith(("/links", "/log"))):
                assert call.send(member).status_code in (403, 404), call
    finally:
        lab.owner.ok("PATCH", f"/items/{dataset}", {"shared": False})
    assert member.get(f"/datasets/{dataset}").status_code == 404


def test_a_link_to_a_comparison_shows_its_owners_results_but_does_not_open_them(lab):
    comparison = lab.private["comparison"]
    link = lab.owner.ok("POST", f"/items/{comparison}/links")
    reader, path = Api(lab.owner.http, link["secret"]), f"/comparisons/{comparison}/agreement"
    try:
        assert reader.ok("GET", path) == lab.owner.ok("GET", path)
        assert reader.get(f"/analyses/{lab.plain}").status_code == 401
    finally:
        lab.owner.ok("DELETE", f"/items/{comparison}/links/{link['id']}")


def test_a_link_opens_one_item_in_a_browser_until_it_is_revoked(lab):
    link, browser = lab.owner.ok("POST", f"/items/{lab.plain}/links"), lab.visitors["stranger"]
    try:
        assert browser.http.get(link["url"], follow_redirects=False).headers["location"] == f"/analyses/{lab.plain}"
        assert [(item["id"], item["parents"]) for item in browser.ok("GET", "/items")] == [(lab.plain, [])]
        assert browser.get(f"/analyses/{lab.plain}/genes/G0").status_code == 200
        lab.owner.ok("DELETE", f"/items/{lab.plain}/links/{link['id']}")
        assert browser.get(f"/analyses/{lab.plain}/genes/G0").status_code == 401
        assert browser.http.get(link["url"]).status_code == 404
    finally:
        browser.http.cookies.clear()

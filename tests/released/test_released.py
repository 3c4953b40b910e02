"""What users stored with a release opens whole. `freeze.py` made the archive, which holds the release's answers."""

import io
import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from app.server import create_app
from backend.context import Caller
from backend.services.reliability import latest_check
from dtu_engine.result import RunRecord
from tests.backend.servers import PASSWORD, Api, in_process
from tests.backend.test_backup import command
from tests.backend.walk import Dashboard
from tests.released.freeze import cache_key

ARCHIVE = Path(__file__).with_name("0.1.0.tar.xz")


@pytest.fixture
def released(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    for upload in (tmp_path / "data" / "uploads").iterdir():
        upload.touch()  # Or the unused one would have expired.
    return tmp_path


def facts(released):
    return json.loads((released / "facts.json").read_text())


def table(source):
    return pd.read_csv(source, sep="\t")


def require_within(then, now, place):
    """Today's answer may have more fields, but every one of the release's must be there with its value."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{place} lacks {key}"
            require_within(value, now[key], f"{place} {key}")
    elif isinstance(then, list) and place.endswith("columns"):
        assert set(then) <= set(now), place
    elif isinstance(then, list):
        assert len(then) == len(now), place
        for at, pair in enumerate(zip(then, now, strict=True)):
            require_within(*pair, f"{place} {at}")
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), place


def require_same_lab(api, known):
    people = {name: Api(api.http, token) for name, token in known["tokens"].items()}
    assert people.pop("former").get("/items").status_code == 401
    for name, person in people.items():
        for path, then in known["answers"][name].items():
            if ".tsv" in path:
                then, now = table(io.StringIO(then)), table(io.BytesIO(person.get(path).content))
                pd.testing.assert_frame_equal(now[then.columns], then)
            else:
                require_within(then, person.ok("GET", path), path)
    assert [item["name"] for item in Api(api.http, known["link"]).ok("GET", "/items")] == ["Before the edit"]

    (former,) = (user["id"] for user in known["answers"]["admin"]["/users"] if user["name"] == "former")
    people["admin"].ok("PATCH", f"/users/{former}", {"active": True})
    api.ok("POST", "/session", {"name": "former", "password": PASSWORD})
    assert "Levels" in [item["name"] for item in api.ok("GET", "/items")]
    return people["admin"]


def test_a_data_folder_opens_whole_and_its_alignments_can_be_analysed(released):
    with in_process(released / "data") as api:
        admin = require_same_lab(api, facts(released))
        items = {item["name"]: item["id"] for item in admin.ok("GET", "/items")}
        gene = admin.ok("GET", f"/analyses/{items['Before the edit']}/genes")["rows"][0]["gene_id"]
        for part in ("summary", f"genes/{gene}", f"plots/coverage?genes={gene}", "reliability", "repeat"):
            assert admin.ok("GET", f"/analyses/{items['Before the edit']}/{part}")
        before = admin.ok("GET", f"/analyses/{items['Before the edit']}")
        assert (before["sheet_version"], before["sheet_outdated"]) == (1, True)
        assert admin.ok("GET", f"/datasets/{items['Reads']}/sheet?version=1") == before["summary"]["samples"]
        again = admin.make("/analyses", {"dataset_id": items["Reads"]})
        assert all(group.startswith("new ") for group in admin.ok("GET", f"/analyses/{again}")["summary"]["groups"])
        assert admin.ok("GET", f"/analyses/{again}/summary")["gene_hits"] >= 2

        # The reliability check travels with its analysis.
        exported = admin.get(f"/analyses/{before['id']}/export/archive.zip").content
        imported = admin.make("/analyses/import", {"uploads": [admin.upload("a.zip", exported)]})
        for part in ("reliability", "reliability/genes.tsv"):
            there, here = (admin.get(f"/analyses/{item}/{part}") for item in (before["id"], imported))
            assert here.status_code == 200 and here.content == there.content
        reader = admin.server.context(Caller(linked=frozenset([imported, before["id"]])))
        assert latest_check(reader, imported).shares.equals(latest_check(reader, before["id"]).shares)


def test_an_analysis_outlives_the_options_that_made_it(released):
    gone = {"method": "withdrawn", "bins": "renamed", "filter": "dropped", "bootstraps": 5000, "no_longer": True}
    with closing(sqlite3.connect(released / "data" / "dtu.sqlite")) as database, database:
        query = "SELECT id, settings, summary FROM items WHERE name = 'Before the edit'"
        analysis, settings, record = database.execute(query).fetchone()
        record = json.loads(record)
        record["settings"] |= gone
        stored = [json.dumps(json.loads(settings) | gone), json.dumps(record), analysis]
        database.execute("UPDATE items SET settings = ?, summary = ? WHERE id = ?", stored)
    with closing(sqlite3.connect(released / "data" / "items" / analysis / "result.sqlite")) as database, database:
        database.execute("UPDATE parts SET data = ? WHERE name = 'record'", [json.dumps(record).encode()])

    with in_process(released / "data", create_app) as api:
        admin = Api(api.http, facts(released)["tokens"]["admin"])
        upload = admin.upload("a.zip", admin.get(f"/analyses/{analysis}/export/archive.zip").content)
        for item in (analysis, admin.make("/analyses/import", {"uploads": [upload]})):
            assert admin.ok("GET", f"/analyses/{item}")["settings"]["method"] == "withdrawn"
            assert "withdrawn" in str(admin.ok("GET", f"/analyses/{item}/summary"))
            assert admin.ok("GET", f"/analyses/{item}/genes")["rows"]
            page = Dashboard(admin).page_call(f"/analyses/{item}").send(admin).text
            assert "withdrawn" in page and "error-state" not in page


def test_a_backup_restores_whole(released):
    command("restore", released / "backup", "--data-dir", released / "new")
    with in_process(released / "new") as api:
        require_same_lab(api, facts(released))


def test_an_archive_imports_whole(released):
    with in_process(released / "new") as api:
        upload = api.upload("archive.zip", (released / "run" / "archive.zip").read_bytes())
        analysis = api.make("/analyses/import", {"uploads": [upload]})
        record = json.loads((released / "run" / "run.json").read_text())
        require_within(record, api.ok("GET", f"/analyses/{analysis}")["summary"], "run.json")
        for level, key in (("genes", "gene_id"), ("features", "feature_id")):
            then = table(released / "run" / f"{level}.tsv").set_index(key)
            now = table(io.BytesIO(api.get(f"/analyses/{analysis}/tables/{level}.tsv").content)).set_index(key)
            pd.testing.assert_frame_equal(now.loc[then.index, then.columns], then)


def test_a_run_is_compared_and_repeated_with_its_record_and_its_cache(released):
    known, study, old = facts(released), released / "study", released / "run"
    for name, key in known["cache"].items():
        entries = released / "cache" / "paths"
        shutil.move(entries / key, entries / cache_key(study / name, known["segments"]))
    files = ["--samples", study / "samples.tsv", "--annotation", study / "annotation.gtf", "--threads", 1]
    command("run", *files, "--settings", old / "run.json", "--cache", released / "cache", "--out", released / "cached")
    command("run", *files, "--settings", old / "run.json", "--out", released / "fresh")
    for name in ("genes.tsv", "features.tsv"):
        assert (released / "cached" / name).read_text() == (released / "fresh" / name).read_text()
    then, now = (RunRecord.model_validate_json((run / "run.json").read_text()) for run in (old, released / "fresh"))
    assert now.requested == then.requested
    command("compare", old, released / "fresh", "--out", released / "compared")


def test_the_archive_names_no_place_on_the_machine_that_made_it(released):
    for path in released.rglob("*"):
        if path.is_file():
            assert not any(top in path.read_bytes() for top in (b"/tmp/", b"/home/", b"/root/", b"/work/")), path

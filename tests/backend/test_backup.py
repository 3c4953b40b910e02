import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from click.testing import CliRunner

from app.cli import dtu
from backend.config import Config
from backend.context import Caller
from backend.schemas import Files
from backend.server import Server
from backend.storage import disk
from backend.storage.backup import back_up
from backend.storage.models import Base
from dtu_engine.errors import InputError
from tests.backend.probes import waiting
from tests.backend.servers import Api, in_process


def command(*words, fails=False):
    done = CliRunner().invoke(dtu, [str(word) for word in words], catch_exceptions=False)
    assert bool(done.exit_code) == fails, done.output
    return done.output


def as_admin(admin):
    return admin.server.context(Caller(admin.ok("GET", "/users")[0]["id"]))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_backup_taken_during_work_restores_into_a_running_server(admin, probe, tmp_path):
    ctx, data = as_admin(admin), admin.server.config.data_dir
    done = admin.wait(probe(ctx, files=Files(uploads=[admin.upload("a.txt", "a")])))["id"]
    running = probe(ctx, parents=[done], gate=tmp_path / "go")
    partial = admin.announce("b.txt", 4).json()["id"]
    admin.send(partial, 0, b"12")
    link = admin.ok("POST", f"/items/{done}/links")["secret"]
    waiting(admin, running)
    assert "2 items" in command("backup", tmp_path / "backup", "--data-dir", data)

    with in_process(tmp_path / "new") as fresh:
        assert "2 items and 1 account " in command("restore", tmp_path / "backup", "--data-dir", tmp_path / "new")
        assert fresh.get("/items").status_code == 401, "the restored accounts guard the restored work at once"
        again = Api(fresh.http, admin.headers["Authorization"].split()[1])
        assert contents(tmp_path / "new" / "items") == contents(data / "items") != {}
        assert again.ok("GET", f"/items/{done}") == admin.ok("GET", f"/items/{done}")
        assert again.ok("GET", "/uploads") == admin.ok("GET", "/uploads")
        assert Api(fresh.http, link).get(f"/items/{done}").status_code == 200
        (tmp_path / "go").touch()
        fresh.server.queue.wake()
        again.wait(running)


def test_a_restore_brings_back_deleted_work_but_not_withdrawn_access(admin, probe, tmp_path):
    ctx, data = as_admin(admin), admin.server.config.data_dir
    parent = probe(ctx, files=Files(uploads=[admin.upload("a.txt", "a")]))
    child = admin.wait(probe(ctx, parents=[parent]))["id"]
    admin.ok("PATCH", f"/items/{parent}", {"shared": True})
    link, token = admin.ok("POST", f"/items/{parent}/links"), admin.ok("POST", "/tokens", {})
    command("backup", tmp_path / "backup", "--data-dir", data, "--no-uploads")
    assert not any((tmp_path / "backup" / "uploads").iterdir())
    admin.ok("DELETE", f"/items/{parent}")
    admin.ok("DELETE", f"/tokens/{token['id']}")
    admin.ok("PATCH", f"/items/{child}", {"name": "Renamed since"})
    shutil.rmtree(data / "items" / child)

    assert "Restored 1 item " in command("restore", tmp_path / "backup", "--data-dir", data)
    assert all((data / "items" / item / "second half").exists() for item in (parent, child))
    assert not admin.ok("GET", f"/items/{parent}")["shared"]
    kept = admin.ok("GET", f"/items/{child}")
    assert (kept["name"], kept["parents"][0]["id"]) == ("Renamed since", parent)
    assert [Api(admin.http, old["secret"]).get("/items").status_code for old in (link, token)] == [401, 401]


def test_an_item_deleted_while_it_is_copied_is_left_out(api, probe, tmp_path, monkeypatch):
    item, copy = api.wait(probe(api.context))["id"], disk.copy
    monkeypatch.setattr(disk, "copy", lambda *paths: (api.delete(f"/items/{item}"), copy(*paths)))
    assert back_up(api.server.config, tmp_path / "backup").items == 0


def test_a_lost_upload_is_named_and_a_damaged_result_is_put_back(api, probe, tmp_path):
    upload, data = api.upload("reads.bam", "a"), api.server.config.data_dir
    item = api.wait(probe(api.context, files=Files(uploads=[upload])))["id"]
    (data / "uploads" / upload).unlink()
    said = command("backup", tmp_path / "backup", "--data-dir", data)
    assert "lost the upload 'reads.bam' of" in said and item in said and "Backed up 1 item " in said
    whole = contents(data / "items")
    (data / "items" / item / "first half").write_text("9")
    assert "first half of" in command("restore", tmp_path / "backup", "--data-dir", data)
    assert contents(data / "items") == whole


def test_a_damaged_backup_is_refused_before_anything_is_written(api, probe, tmp_path):
    item, data = api.wait(probe(api.context))["id"], api.server.config.data_dir
    command("backup", tmp_path / "backup", "--data-dir", data)
    assert "not empty" in command("backup", tmp_path / "backup", "--data-dir", data, fails=True)
    (tmp_path / "backup" / "items" / item / "first half").write_text("9")
    assert "first half is missing or damaged" in command(
        "restore", tmp_path / "backup", "--data-dir", tmp_path / "new", fails=True
    )
    assert not (tmp_path / "new").exists()


def test_a_database_from_a_newer_release_is_refused_untouched(tmp_path):
    config = Config(data_dir=tmp_path / "data")
    with Server(config):
        pass
    with closing(sqlite3.connect(config.database_file)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    (config.items_dir / "of a new kind").write_text("x")
    before = config.database_file.read_bytes()
    with pytest.raises(InputError, match="newer DTU Explorer"):
        Server(config)
    assert "newer DTU Explorer" in command("backup", tmp_path / "backup", "--data-dir", config.data_dir, fails=True)
    assert config.database_file.read_bytes() == before and (config.items_dir / "of a new kind").exists()


@pytest.mark.parametrize("loss", ["removed", "emptied"])
def test_files_are_not_tidied_away_when_their_database_is_lost(tmp_path, loss):
    with in_process(tmp_path / "data") as api:
        upload = api.upload("a.txt", "a")
    database = tmp_path / "data" / "dtu.sqlite"
    database.unlink() if loss == "removed" else shutil.copyfile("/dev/null", database)
    with pytest.raises(InputError, match="Restore a backup"):
        Server(Config(data_dir=tmp_path / "data"))
    assert (tmp_path / "data" / "uploads" / upload).exists()


def test_an_older_database_put_back_by_hand_costs_no_newer_files(tmp_path, probe, caplog):
    data = tmp_path / "data"
    with in_process(data) as api:
        command("backup", tmp_path / "backup", "--data-dir", data)
        item = api.wait(probe(api.context, files=Files(uploads=[api.upload("a.txt", "a")])))["id"]
    before = [contents(data / name) for name in ("items", "uploads")]
    shutil.copyfile(tmp_path / "backup" / "dtu.sqlite", data / "dtu.sqlite")
    with in_process(data):
        assert [contents(data / name) for name in ("items", "uploads")] == before
    assert item in caplog.text


def test_the_migrations_build_the_tables_of_the_models(api):
    with api.server.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_the_commands_archive_holds_its_reliability_check(study, tmp_path):
    command("run", "--folder", study, "--reliability", "--archive", "--threads", 1, "--out", tmp_path / "out")
    with zipfile.ZipFile(tmp_path / "out" / "archive.zip") as archive:
        assert archive.read("reliability/0/genes.tsv") == (tmp_path / "out/reliability/genes.tsv").read_bytes()

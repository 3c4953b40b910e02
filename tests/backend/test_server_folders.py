import os
import shutil

import pytest

from backend.schemas import Files
from backend.services.folders import picked_file
from backend.storage.sources import plan_staging
from tests.backend.servers import in_process


@pytest.fixture
def shelf(tmp_path, study, admin):
    """A server folder with a study, and links that lead inside and outside it."""
    root, outside = tmp_path / "shelf", tmp_path / "outside"
    shutil.copytree(study, root / "study")
    shutil.copytree(study, outside)
    (root / "alias").symlink_to(root / "study")
    (root / "study" / "loop").symlink_to(root / "study")
    (root / "study" / "way out").symlink_to(outside)
    (root / "study" / "secret.txt").symlink_to(outside / "counts.tsv")
    (root / "study" / "broken").symlink_to(root / "nothing")
    os.mkfifo(root / "study" / "pipe")
    admin.ok("POST", "/folders", {"name": "Core facility", "path": str(root)})
    return root


def test_a_member_imports_from_a_server_folder_without_changing_it(admin, shelf):
    member, before = admin.add_member("kim"), sorted(shelf.rglob("*"))
    assert [(folder["name"], folder["path"]) for folder in member.ok("GET", "/folders")] == [("Core facility", None)]
    listing = member.ok("GET", "/browse", params={"path": "Core facility/alias"})
    assert [entry["name"] for entry in listing["entries"]] == ["loop", "counts.tsv", "genes.gtf", "samples.tsv"]

    dataset = member.make("/datasets", {"files": {"server_paths": [listing["path"]]}})
    assert member.ok("GET", f"/datasets/{dataset}")["summary"]["report"]["features"] == 180
    member.ok("DELETE", f"/datasets/{dataset}")
    assert sorted(shelf.rglob("*")) == before


def test_a_file_of_a_preview_is_found_again_on_the_server(admin, shelf):
    def found(picked, name):
        return picked_file(admin.context, [f"Core facility/{path}" for path in picked], name)

    assert found(["study"], "genes.gtf") == "Core facility/study/genes.gtf"
    assert found(["study/genes.gtf", "study/counts.tsv"], "genes.gtf") == "Core facility/study/genes.gtf"
    assert found(["study/counts.tsv"], "genes.gtf") is found(["study"], "uploaded.fa") is found([], "genes.gtf") is None


@pytest.mark.parametrize(
    "path",
    ["Core facility/../outside", "Core facility/study/way out", "Core facility/study/secret.txt", "/tmp", "outside"],
)
def test_no_path_or_link_leads_outside(admin, shelf, path):
    assert admin.get("/browse", params={"path": path}).status_code == 404
    for route in ("/datasets", "/datasets/preview"):
        assert admin.post(route, json={"files": {"server_paths": [path]}}).status_code in (404, 422)


def test_a_picked_folder_is_staged_without_its_ways_out(admin, shelf, tmp_path):
    files = Files(server_paths=["Core facility/study", "Core facility/study/counts.tsv"])
    with admin.server.database.read() as session:
        plan_staging(admin.server.config, session, files, None).build(tmp_path / "staged")
    assert sorted(path.name for path in (tmp_path / "staged").iterdir()) == ["counts.tsv", "genes.gtf", "samples.tsv"]


def test_only_admins_open_folders_and_never_the_servers_own_data(admin, tmp_path):
    data = admin.server.config.data_dir
    assert admin.add_member("kim").post("/folders", json={"name": "a", "path": str(tmp_path)}).status_code == 403
    assert admin.post("/folders", json={"name": "a", "path": str(data / "items")}).status_code == 403
    assert admin.post("/folders", json={"name": "a", "path": str(tmp_path / "absent")}).status_code == 422
    folder = admin.ok("POST", "/folders", {"name": "a", "path": str(tmp_path)})
    assert admin.ok("GET", "/browse?path=a")["entries"] == []
    assert admin.get("/browse?path=a/data").status_code == 404
    admin.ok("DELETE", f"/folders/{folder['id']}")
    assert admin.get("/browse?path=a").status_code == 404


def test_the_operator_can_bound_what_admins_open(tmp_path):
    (tmp_path / "studies" / "a").mkdir(parents=True)
    with in_process(tmp_path / "data", folders_under=tmp_path / "studies") as api:
        assert api.post("/folders", json={"name": "a", "path": f"{tmp_path}/studies/.."}).status_code == 403
        assert api.post("/folders", json={"name": "a", "path": f"{tmp_path}/studies/a"}).status_code == 201

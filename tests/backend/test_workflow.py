import io
import json
import sqlite3
import zipfile
from contextlib import closing

import anndata
import pandas as pd
import pytest

from dtu_engine.results import rows as result_rows
from tests.backend.servers import in_process
from tests.backend.studies import SAMPLES


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with in_process(tmp_path_factory.mktemp("lab") / "data") as api:
        yield api


@pytest.fixture(scope="module")
def analysed(lab, study):
    return lab.analyse(study)


def message(response):
    assert 400 <= response.status_code < 500, response.text
    return response.json()["error"]["message"]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_from_upload_to_gene_view(lab, analysed):
    dataset, analysis = analysed
    assert lab.ok("GET", f"/datasets/{dataset}")["headline"] == "6 samples, 180 isoforms"
    assert [entry["id"] for entry in lab.ok("GET", f"/analyses?parent={dataset}")] == [analysis]
    assert lab.ok("GET", f"/analyses/{analysis}")["summary"]["contrasts"][0]["name"] == "treated vs control"
    best = lab.ok("GET", f"/analyses/{analysis}/genes")["rows"][0]
    assert best["gene_id"] == "G0" and best["q_value"] < 1e-3
    gene = lab.ok("GET", f"/analyses/{analysis}/genes/G0")
    changes = {feature["feature_id"]: feature["delta_usage"] for feature in gene["features"]}
    assert (changes["T0_0"], changes["T0_1"]) == pytest.approx((-0.41, 0.41), abs=0.05)


def test_a_bad_design_is_refused_before_any_job(lab, analysed):
    request = {"dataset_id": analysed[0], "settings": {"design": "~ batch + condition"}}
    jobs = lab.ok("GET", "/jobs")
    assert "batch" in message(lab.post("/analyses", json=request))
    plan = lab.ok("POST", "/analyses/check", request | {"settings": {"reference": "treated"}})
    assert list(plan["groups"].items()) == [("treated", 3), ("control", 3)]
    assert "bootstrap" in lab.ok("GET", f"/datasets/{analysed[0]}/methods")["sleuth"]
    assert lab.ok("GET", "/jobs") == jobs


def test_an_archive_with_a_stored_annotation_and_an_edited_sheet(lab, study):
    annotation = lab.make(
        "/annotations",
        {"name": "Models", "files": {"uploads": [lab.upload("m.gtf", (study / "genes.gtf").read_bytes())]}},
    )
    archive = lab.upload("run.zip", zipped({"run/counts.tsv": (study / "counts.tsv").read_bytes()}))
    request = {"files": {"uploads": [archive]}, "annotation_id": annotation}
    preview = lab.ok("POST", "/datasets/preview", request)
    assert preview["suggested"] and preview["counts"] == "run/counts.tsv"
    assert [(row["sample"], row["condition"]) for row in preview["sheet"]] == [(name, name[0]) for name in SAMPLES]

    dataset = lab.make("/datasets", request | {"sheet": preview["sheet"]})
    lab.ok("DELETE", f"/annotations/{annotation}")
    report = lab.ok("GET", f"/datasets/{dataset}")["summary"]["report"]
    assert report["has_annotation"] and "m.gtf" in report["checksums"]

    rows = [{"sample": name, "condition": "after" if name[0] == "t" else "before"} for name in SAMPLES]
    assert "lacks 'c1'" in message(lab.put(f"/datasets/{dataset}/sheet", json=rows[1:]))
    lab.ok("PUT", f"/datasets/{dataset}/sheet", rows)
    analysis = lab.make("/analyses", {"dataset_id": dataset})
    lab.ok("DELETE", f"/datasets/{dataset}")
    assert lab.ok("GET", f"/analyses/{analysis}")["summary"]["groups"] == ["before", "after"]
    assert lab.get(f"/analyses/{analysis}/genes/G0").status_code == 200
    assert not any(lab.server.config.unpacked_dir.iterdir())


def test_a_failed_import_names_the_users_file(lab, study):
    counts = (study / "counts.tsv").read_text().replace("T3_0\tG3\t", "T3_0\tG3\t-", 1)
    uploads = [lab.upload("my/counts.tsv", counts), lab.upload("my/samples.tsv", (study / "samples.tsv").read_bytes())]
    dataset = lab.ok("POST", "/datasets", {"files": {"uploads": uploads}})["id"]
    error = lab.wait(dataset, "failed")["error"]
    assert "counts.tsv, line 11" in error and str(lab.server.config.data_dir) not in error
    assert error in message(lab.post("/analyses", json={"dataset_id": dataset}))


def test_a_sheet_cannot_name_files_outside_the_upload(lab, tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("G1:001\t5\nG1:002\t7\n")
    files = {"uploads": [lab.upload("a.txt", private.read_text())]}
    for path in (str(private), "../" * 20 + str(private)[1:]):
        sheet = [{"sample": "a", "condition": "x", "path": "a.txt"}, {"sample": "b", "condition": "y", "path": path}]
        assert lab.ok("POST", "/datasets/preview", {"files": files, "sheet": sheet})["problems"]
    lab.wait(lab.ok("POST", "/datasets", {"files": files, "sheet": sheet})["id"], "failed")
    assert lab.post("/datasets", json={"files": files, "counts": str(private)}).status_code == 422


def test_two_files_of_one_name_are_refused(lab):
    uploads = [lab.upload("quant.sf", text) for text in "ab"]
    assert "Two files are named 'quant.sf'" in message(
        lab.post("/datasets/preview", json={"files": {"uploads": uploads}})
    )


def test_exports(lab, analysed, tmp_path):
    export = f"/analyses/{analysed[1]}/export"
    (tmp_path / "a.h5ad").write_bytes(lab.get(f"{export}/anndata.h5ad").raise_for_status().content)
    assert anndata.read_h5ad(tmp_path / "a.h5ad").shape == (6, 180)
    models = lab.get(f"{export}/filtered.gtf").text
    assert '"T5_1"' in models and '"T5_2"' not in models
    assert "bins" in message(lab.get(f"{export}/flattened.gff"))
    assert not any(lab.server.config.scratch_dir.iterdir())


@pytest.mark.parametrize("values", ["counts", "usage"])
def test_a_matrix_is_the_same_in_blocks_of_any_size(lab, analysed, monkeypatch, values):
    path = f"/analyses/{analysed[1]}/matrices/{values}"
    whole = lab.get(f"{path}.tsv").raise_for_status().text
    monkeypatch.setattr(result_rows, "BLOCK_VALUES", 7 * len(SAMPLES))
    assert lab.get(f"{path}.tsv").text == whole and len(whole.splitlines()) == 181
    workbook = pd.read_excel(io.BytesIO(lab.get(f"{path}.xlsx").content), engine="openpyxl")
    pd.testing.assert_frame_equal(workbook, pd.read_csv(io.StringIO(whole), sep="\t"))


def test_ids_are_matched_before_the_import(lab, study):
    files = {name: (study / name).read_text() for name in ("counts.tsv", "genes.gtf", "samples.tsv")}
    files["counts.tsv"] = files["counts.tsv"].replace("T3_0", "unknown")
    uploads = [lab.upload(name, text) for name, text in files.items()]
    match = lab.ok("POST", "/datasets/match", {"files": {"uploads": uploads}})
    assert match["basis"] == "the count table" and ["T3_0"] in match["leftovers"].values()


def test_an_analysis_moves_to_another_server(lab, analysed, api, tmp_path):
    def imported(content):
        return api.post("/analyses/import", json={"uploads": [api.upload("analysis.zip", content)]})

    archive = lab.get(f"/analyses/{analysed[1]}/export/archive.zip").content
    copy = api.wait(imported(archive).json()["id"])["id"]
    for view in ("genes", "genes/G0"):
        assert api.ok("GET", f"/analyses/{copy}/{view}") == lab.ok("GET", f"/analyses/{analysed[1]}/{view}")

    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        parts = {name: opened.read(name) for name in opened.namelist()}
    assert "not an analysis" in message(imported(archive[: len(archive) // 2]))
    assert "newer" in message(imported(zipped(parts | {"manifest.json": json.dumps({"format_version": 99})})))
    (tmp_path / "newer").write_bytes(parts["result.sqlite"])
    with closing(sqlite3.connect(tmp_path / "newer")) as database:
        database.execute("PRAGMA user_version = 99")
    newer = imported(zipped(parts | {"result.sqlite": (tmp_path / "newer").read_bytes()}))
    assert "newer" in api.wait(newer.json()["id"], "failed")["error"]
    assert [path.name for path in api.server.config.items_dir.iterdir()] == [copy]

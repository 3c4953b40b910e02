"""What the pages send: compressed scripts, and no more for many samples than a page can show."""

import json
import re

import pytest

from app import exhibits
from app.scripts import PLOTLY_PATH
from dtu_engine.results.gene import load_gene
from dtu_engine.results.names import feature_labels, feature_names
from dtu_engine.results.rows import Thresholds
from tests.explorer.studies import components, draw


def test_the_first_load_is_compressed_and_kept(explorer):
    paths = [*re.findall(r'<script src="([^"]+)"', explorer.http.get("/").text), PLOTLY_PATH]
    answers = [explorer.http.get(path) for path in paths]
    assert sum(int(answer.headers["content-length"]) for answer in answers) < 2.7e6  # The grid loads 0.25 MB more.
    assert all("max-age=31536000" in answer.headers["cache-control"] for answer in answers)
    assert explorer.http.get(PLOTLY_PATH, headers={"Accept-Encoding": "identity"}).content == answers[-1].content


def test_many_samples_are_drawn_in_part_and_downloaded_whole(explorer, analysis_of, monkeypatch):
    for module in (exhibits, exhibits.exhibit, exhibits.samples):
        monkeypatch.setattr(module, "MOST_SAMPLES", 6)
    analysis = analysis_of("three groups")
    page = draw(explorer.http, f"/analyses/{analysis}/samples").json()
    parts = {part["props"].get("id"): part["props"] for part in components(page)}
    drawn = parts["samples-distances"]["figure"]["layout"]["xaxis"]["ticktext"]
    assert sorted(name[0] for name in drawn) == [*"AABBCC"]
    assert "Of the 12 samples, 6 are drawn" in json.dumps(page) and len(parts["samples-table"]["rowData"]) == 12
    assert len(explorer.ok("GET", f"/analyses/{analysis}/plots/distances")["data"]) == 12


@pytest.mark.parametrize(
    ("study", "labels"),
    [
        ("isoforms", ["Sym0-201", "Sym0-202"]),
        ("events", ["Sym0 SE1", "Sym0 RI1"]),
        ("exons", ["Sym0 E001", "Sym0 E002"]),
    ],
)
def test_tables_and_plots_call_a_feature_as_its_gene_page_does(stored, study, labels):
    result = stored(study)
    assert feature_labels(result, result.table("features")[:2]) == labels
    own = load_gene(result, "Sym0", Thresholds()).feature_labels
    assert own == feature_names(result)[: len(own)].tolist()

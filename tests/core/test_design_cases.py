"""Sheets that once gave wrong calls or wrong advice, through the command."""

import json
import shlex

import pandas as pd
import pytest
from click.testing import CliRunner

from app.cli import dtu


@pytest.fixture
def run_case(shared, tmp_path, monkeypatch):
    def run(name, *more):
        folder = shared.parent / "cases" / name
        if not folder.is_dir():
            pytest.skip("The cases are absent")
        monkeypatch.chdir(folder)
        words = shlex.split((folder / "README.txt").read_text().splitlines()[0])
        return CliRunner().invoke(dtu, [*words[1:-1], str(tmp_path), *more])

    return run


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("nested-subjects-refused", []),
        ("nested-subjects-silent", []),
        ("lanes-as-replicates", ["--lanes", "add"]),
        ("lanes-as-replicates", ["--lanes", "keep", "--related-samples", "merge"]),
    ],
)
def test_no_gene_is_called_where_none_changes(run_case, tmp_path, name, more):
    assert run_case(name, *more).exit_code == 0
    contrasts = json.loads((tmp_path / "run.json").read_text())["contrasts"]
    assert {(contrast["genes_tested"], contrast["genes_called"]) for contrast in contrasts} == {(60, 0)}


@pytest.mark.parametrize(
    ("name", "delta"), [("continuous-variable-only", -0.105), ("pairs-with-unpaired-controls", -0.591)]
)
def test_the_one_changed_gene_is_called(run_case, tmp_path, name, delta):
    assert run_case(name).exit_code == 0
    assert pd.read_table(tmp_path / "genes.tsv").query("q_value <= 0.05")["gene_id"].tolist() == ["G1"]
    features = pd.read_table(tmp_path / "features.tsv", index_col="feature_id")
    assert features["delta_usage"]["G1T1"] == pytest.approx(delta, abs=0.001)


@pytest.mark.parametrize(
    ("name", "words"),
    [("copied-sample-columns", "'c1' and 'c2'"), ("error-cell-in-covariate", "'rin' has no number for 'c1'")],
)
def test_the_cause_is_named(run_case, name, words):
    refused = run_case(name)
    assert refused.exit_code == 1 and words in refused.output

import json

import anndata
import pandas as pd
import pytest
from click.testing import CliRunner

from app.cli import dtu
from tests.core.studies import two_groups


@pytest.fixture
def study(tmp_path):
    dataset = two_groups()
    counts = dataset.counts
    table = counts.features.assign(**dict(zip(counts.samples, counts.values.T.astype(int), strict=True)))
    table.replace({"gene_id": {"g0": "=1+1"}}).to_csv(tmp_path / "counts.tsv", sep="\t", index=False)
    dataset.samples.to_csv(tmp_path / "samples.tsv", sep="\t", index_label="sample")
    return tmp_path


def run(study, *options, out="out"):
    files = ["--samples", study / "samples.tsv", "--counts", study / "counts.tsv", "--out", study / out]
    return CliRunner().invoke(dtu, ["run", *map(str, [*files, *options])], catch_exceptions=False)


def test_run_writes_the_tables_and_states_the_direction(study):
    done = run(study, "--reference", "B")
    assert "a positive change means higher in 'A'" in done.output
    features = pd.read_csv(study / "out/features.tsv", sep="\t", index_col="feature_id")
    assert features.delta_usage["g1.1"] == pytest.approx(0.45, abs=0.12)
    record = json.loads((study / "out/run.json").read_text())
    assert record["settings"]["method"] == "adaptive"
    assert {"counts.tsv", "samples.tsv"} <= set(record["imported"]["checksums"])


def test_text_that_looks_like_a_formula_stays_text(study):
    run(study)
    assert pd.read_csv(study / "out/genes.tsv", sep="\t").gene_id[0] == "'=1+1"


def test_the_report_and_anndata_are_written_on_request(study):
    run(study, "--report", "--reliability", "--anndata")
    assert "are still called" in (study / "out/report.html").read_text()
    assert (study / "out/reliability/subsets.tsv").exists()
    assert anndata.read_h5ad(study / "out/anndata.h5ad").shape == (6, 900)


def test_a_run_is_repeated_from_its_record(study):
    run(study, "--filter", "bin-share", "--filter-threshold", "0.2", "--reference", "B")
    run(study, "--settings", study / "out/run.json", out="again")
    assert (study / "again/features.tsv").read_bytes() == (study / "out/features.tsv").read_bytes()


def test_a_record_passes_on_what_was_asked_for_and_not_what_was_chosen(study):
    run(study, "--features", "transcript", "--seed", "7")
    run(study, "--settings", study / "out/run.json", out="again")
    first, again = (json.loads((study / name / "run.json").read_text())["settings"] for name in ("out", "again"))
    assert (first["filter"], again["filter"], again["seed"]) == ("isoform", "none", 7)


def test_a_wrong_design_is_refused_before_the_data_are_read(study):
    (study / "counts.tsv").write_text("no table")
    assert "The reference 'C' is no group" in run(study, "--reference", "C").output


def test_an_impossible_output_folder_is_refused_before_the_data_are_read(study):
    (study / "counts.tsv").write_text("")
    assert "not a folder that you can write to" in run(study, out="samples.tsv/out").output


def test_a_gene_is_drawn_for_each_contrast(study):
    run(study, "--contrast", "B vs A", "--contrast", "A vs B", "--figure", "g1", "--figure-format", "html")
    assert {path.name for path in study.glob("out/gene-*")} == {"gene-g1.html", "gene-g1-A_vs_B.html"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--design", "~ batch + condition"], "'batch', which is no column"),
        (["--filter-threshold", "-1"], "filter_threshold"),
        (["--method", "magic"], "'adaptive'"),
        (["--bins", "dexseq-noaggreg"], "built from alignments"),
    ],
)
def test_bad_settings_end_in_one_message_and_write_nothing(study, options, message):
    done = run(study, *options)
    assert done.exit_code != 0
    assert message in done.output
    assert not (study / "out").exists()


def test_contrasts_that_read_alike_in_a_file_name_keep_their_own_figures(study):
    groups = ["A", "A", "A", *(f"{'对照' * 50}{sign}x" for sign in "/ :")]
    sheet = pd.read_csv(study / "samples.tsv", sep="\t").assign(condition=groups)
    sheet.to_csv(study / "samples.tsv", sep="\t", index=False)
    run(study, "--figure", "g1", "--figure", "g2", "--figure-format", "html")
    assert len(list(study.glob("out/gene-*"))) == 2 * 4

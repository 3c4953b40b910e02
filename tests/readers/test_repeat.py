"""The sheet that repeats an analysis finds the same data again, and the methods paragraph says what was added up."""

from dataclasses import replace

import numpy as np
import pytest

from dtu_engine import Settings, analyse
from dtu_engine.import_report import SampleReport
from dtu_engine.results.events import event_types
from dtu_engine.results.file import open_result
from dtu_engine.results.repeat import sample_sheet
from dtu_engine.results.rows import Thresholds
from dtu_engine.results.store import write_result
from dtu_engine.views.methods_text import describe_methods
from tests.readers.studies import ROWS, gene_map, load, salmon
from tests.readers.test_cells import h5ad
from tests.readers.test_lanes import LANES, lane_table
from tests.readers.test_splicing_counts import rmats


def lanes_in_folders(folder):
    runs = ["May, 1st", "May, 2nd"]
    for run in runs:
        salmon(folder / run, dtype="<f8")
    gene_map(folder)
    return [row | {"path": f"{run}/{row['sample']}"} for row in ROWS for run in runs]


def lanes_in_a_table(folder):
    lane_table(folder)
    return [{"sample": f"mouse {sample}", "condition": sample[:2], "run": lane} for sample, lane in LANES]


def named_rmats_samples(folder):
    rmats(folder)
    return [
        {"sample": f"{name}{position}", "condition": name, "rmats_group": group, "position": position}
        for name, group in (("control", "1"), ("knockdown", "2"))
        for position in "21"
    ]


@pytest.mark.parametrize("study", [lanes_in_folders, lanes_in_a_table, named_rmats_samples])
def test_the_sheet_that_repeats_an_analysis_reads_the_same_counts(tmp_path, study):
    first = load(tmp_path, study(tmp_path))
    record = analyse(first).record
    again = load(tmp_path, sample_sheet(record, []))
    assert again.counts.samples == first.counts.samples
    np.testing.assert_array_equal(again.counts.values, first.counts.values)
    says_lanes = "For 4 samples, lanes or runs were added up (8 in all)" in describe_methods(record).paragraph
    assert says_lanes == (study is not named_rmats_samples)


def test_a_report_that_was_stored_with_one_text_for_its_files_opens():
    report = SampleReport.model_validate({"sample": "a", "file": "a_L1.bam, a_L2.bam"})
    assert report.files == ["a_L1.bam", "a_L2.bam"] and report.model_dump()["file"] == "a_L1.bam, a_L2.bam"


@pytest.mark.filterwarnings("ignore:.*infer_string")
def test_the_paragraph_says_that_cells_were_added_up(tmp_path):
    h5ad(tmp_path)
    record = analyse(load(tmp_path, None, cell_type="T")).record
    assert "The counts of 18 single cells were added up by donor" in describe_methods(record).paragraph


def test_the_paragraph_claims_no_false_discovery_rate_for_suppa(tmp_path):
    record = analyse(load(tmp_path, named_rmats_samples(tmp_path)), Settings(method="rmats")).record
    record.settings = record.settings.model_copy(update={"method": "suppa"})
    text = describe_methods(record)
    assert "are no false discovery rate" in text.paragraph and not any("Benjamini" in each for each in text.references)


@pytest.mark.parametrize("strand", "+-")
def test_rmats_s_first_exclusive_exon_counts_as_included_on_either_strand(tmp_path, strand):
    rmats(tmp_path / "study", ["MXE"], strand=strand)
    result = analyse(load(tmp_path / "study", None))
    assert (result.features["delta_usage"] > 0).all()
    write_result(replace(result, features=result.features.assign(q_value=0.0)), tmp_path / "result.sqlite")
    types = event_types(open_result(tmp_path / "result.sqlite"), Thresholds())
    assert types[["up", "down"]].to_numpy().tolist() == [[2, 0]]

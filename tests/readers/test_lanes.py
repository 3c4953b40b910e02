import numpy as np
import pandas as pd
import pytest

from dtu_engine.errors import InputError
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import preview_study
from tests.readers.studies import (
    READS,
    ROWS,
    SAMPLES,
    SCALED,
    gene_map,
    load,
    matrix,
    notes,
    salmon,
    salmon_table,
    write,
)

LANES = [(sample, f"{sample}_L00{lane}") for sample in SAMPLES for lane in (1, 2)]
BY_LANE = [{"sample": lane, "condition": sample[:2]} for sample, lane in LANES]
BY_RUN = [{"sample": sample, "condition": sample[:2], "run": lane} for sample, lane in LANES]


def lane_table(folder):
    first = READS // 3
    values = np.stack([first, READS - first], axis=2).reshape(6, 8).astype(int)
    table = pd.concat([matrix().iloc[:, :2], pd.DataFrame(values, columns=[lane for _, lane in LANES])], axis=1)
    write(folder / "counts.tsv", table)


@pytest.mark.parametrize(("rows", "lanes"), [(ROWS, "ask"), (BY_RUN, "ask"), (BY_LANE, "add")])
def test_columns_of_lanes_are_added_up(tmp_path, rows, lanes):
    lane_table(tmp_path)
    shown = preview_study(Inputs(folder=tmp_path, lanes=lanes), rows).sheet
    for dataset in (load(tmp_path, rows, lanes=lanes), load(tmp_path, shown, lanes=lanes)):
        assert dataset.counts.samples == tuple(SAMPLES) and list(dataset.samples) == ["condition"]
        np.testing.assert_array_equal(dataset.counts.values, READS)
        assert [sum(sample.reads.values()) for sample in dataset.report.samples] == list(READS.sum(axis=0))
        assert "8 lanes or runs were added up" in notes(dataset)


def test_names_like_lanes_are_asked_about(tmp_path):
    lane_table(tmp_path)
    with pytest.raises(InputError, match="'wt_1_L001' and 'wt_1_L002' are named like lanes"):
        load(tmp_path, BY_LANE)
    seen = preview_study(Inputs(folder=tmp_path), BY_LANE)
    assert list(seen.questions) == ["lanes"] and len(seen.sheet) == 8
    assert len(load(tmp_path, BY_LANE, lanes="keep").samples) == 8
    stages = [row | {"stage": row["sample"][-1]} for row in BY_LANE]
    assert len(load(tmp_path, stages).samples) == 8


@pytest.mark.parametrize("joined", [False, True])
def test_files_of_lanes_are_added_up_with_their_variance(tmp_path, joined):
    for run in "ab":
        salmon(tmp_path / run, dtype="<f8")
    gene_map(tmp_path)
    paths = ["a/{0};b/{0}"] if joined else ["a/{0}", "b/{0}"]
    counts = load(tmp_path, [row | {"path": path.format(row["sample"])} for row in ROWS for path in paths]).counts
    one = load(tmp_path, [row | {"path": f"a/{row['sample']}"} for row in ROWS]).counts
    np.testing.assert_allclose(counts.values, 2 * SCALED)
    np.testing.assert_allclose(counts.layers["variance"], 2 * one.layers["variance"])
    np.testing.assert_allclose(counts.layers["length"], one.layers["length"])


def test_a_pipeline_s_sheet_of_lanes_fits_the_samples_that_it_merged(tmp_path):
    salmon(tmp_path / "salmon")
    gene_map(tmp_path)
    write(tmp_path / "counts.tsv", matrix())
    rows = [row | {"fastq_1": f"/reads/{row['run']}.fq.gz"} for row in BY_RUN]
    np.testing.assert_allclose(load(tmp_path, rows).counts.values, SCALED)
    np.testing.assert_allclose(load(tmp_path, rows, source="counts.tsv").counts.values, READS)


def test_a_lane_whose_file_is_missing_is_not_passed_over(tmp_path):
    for column, sample in enumerate(SAMPLES):
        write(tmp_path / f"{sample}_L001/quant.sf", salmon_table(column))
    gene_map(tmp_path)
    with pytest.raises(InputError, match="'wt_1_L002', which is not there"):
        load(tmp_path, [row | {"path": "{0}_L001;{0}_L002".format(row["sample"])} for row in ROWS])


def test_rows_of_one_name_that_differ_in_treatment_are_not_added(tmp_path):
    lane_table(tmp_path)
    with pytest.raises(InputError, match="line 2: the sample 'wt_1' is there twice, with '1' and '2' as its 'dose'"):
        load(tmp_path, [row | {"dose": row["run"][-1]} for row in BY_RUN])


def test_long_reads_in_fastq_are_refused(tmp_path):
    for sample in SAMPLES:
        write(tmp_path / f"{sample}.fq.gz", f"@{sample}\n{'ACGT' * 300}\n+\n{'I' * 1200}\n" * 3)
    write(tmp_path / "tx.fa", ">t gene=g\nACGT\n")
    problem = " ".join(preview_study(Inputs(folder=tmp_path), ROWS).problems)
    assert "holds long reads, of up to 1,200 bases" in problem

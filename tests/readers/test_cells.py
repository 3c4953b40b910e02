import io

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

from dtu_engine import Counts, Dataset, analyse
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.errors import InputError
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import preview_study
from tests.readers.studies import GENES, IDS, READS, SAMPLES, by_id, load, notes, write

pytestmark = pytest.mark.filterwarnings("ignore:.*infer_string")

CELLS = pd.DataFrame(
    [
        {"donor": donor, "stim": stim, "cell_type": kind, "age": 30 + int(donor[1])}
        for donor in ("d1", "d2", "d3")
        for stim in ("ctl", "ifn")
        for kind in "BT" * 3
    ]
).rename(index="cell{}".format)
VALUES = np.random.default_rng(0).poisson(1.0, (len(CELLS), len(IDS)))
SUMS = (
    pd.DataFrame(VALUES, columns=IDS)
    .groupby((CELLS["donor"] + "_" + CELLS["stim"] + "_" + CELLS["cell_type"]).array)
    .sum()
    .T
)


def h5ad(folder, cells=CELLS, values=None, **parts):
    values = sparse.csr_matrix(VALUES.astype("f4")) if values is None else values
    with pd.option_context("future.infer_string", False):
        obs = pd.DataFrame(cells.to_dict("list"), list(cells.index))
        data = anndata.AnnData(values, obs, pd.DataFrame({"gene_id": GENES}, IDS), **parts)
        data.write_h5ad(folder / "cells.h5ad")


def mtx(folder, values, names, matrix="matrix.mtx.gz", features="features.tsv"):
    mmwrite(data := io.BytesIO(), sparse.coo_matrix(values))
    write(folder / matrix, data.getvalue())
    write(folder / features, "".join(f"{name}\t{gene}\n" for name, gene in zip(IDS, GENES, strict=True)))
    write(folder / "barcodes.tsv", "\n".join(names))


def described_mtx(folder, values):
    mtx(folder, values, CELLS.index)
    write(folder / "metadata.csv", CELLS[::-1].to_csv())


LAYOUTS = {
    "rows": h5ad,
    "columns": lambda folder: h5ad(folder, values=sparse.csc_matrix(VALUES)),
    "dense layer": lambda folder: h5ad(folder, values=np.log1p(VALUES), layers={"counts": VALUES}),
    "mtx": lambda folder: described_mtx(folder, VALUES.T),
    "mtx by cell": lambda folder: described_mtx(folder, VALUES),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_cells_are_added_up_by_donor_condition_and_type(tmp_path, layout, monkeypatch):
    monkeypatch.setattr("dtu_engine.readers.formats.anndata.ENTRIES_AT_ONCE", 17)
    LAYOUTS[layout](tmp_path)
    seen = preview_study(Inputs(folder=tmp_path))
    assert not seen.problems and not seen.suggested and seen.choices["cell_type"] == ["B", "T"]
    for dataset in (load(tmp_path, None), load(tmp_path, seen.sheet)):
        np.testing.assert_array_equal(by_id(dataset.counts)[SUMS.columns], SUMS)
        assert dataset.samples.loc["d2_ifn_T"].to_dict() == {
            "donor": "d2",
            "condition": "ifn",
            "cell_type": "T",
            "age": "32",
        }
        assert dataset.counts.features["gene_id"].tolist() == GENES


def test_one_type_with_a_sheet_of_donors(tmp_path):
    h5ad(tmp_path, CELLS.drop(columns="stim"))
    rows = [{"sample": "d3", "condition": "well"}, {"sample": "d1", "condition": "ill"}]
    dataset = load(tmp_path, rows, cell_type="T")
    assert dataset.samples["condition"].to_dict() == {"d3": "well", "d1": "ill"}
    np.testing.assert_array_equal(by_id(dataset.counts)["d3"], SUMS["d3_ctl_T"] + SUMS["d3_ifn_T"])


def test_unknown_columns_and_normalised_values_are_asked_about(tmp_path):
    h5ad(tmp_path, CELLS.rename(columns={"donor": "who", "cell_type": "kind"}), np.log1p(VALUES), layers={"em": VALUES})
    answers = {}
    for option, answer in (("layer", "em"), ("donor_column", "who"), ("cell_type_column", "kind")):
        seen = preview_study(Inputs(folder=tmp_path, **answers))
        assert list(seen.questions) == [option] and answer in seen.choices[option]
        answers[option] = answer
    np.testing.assert_array_equal(by_id(load(tmp_path, None, **answers).counts)[SUMS.columns], SUMS)
    apart = load(tmp_path, None, layer="em", donor_column="none")
    assert len(apart.samples) == len(CELLS) and "say nothing of other donors" in notes(apart)


def test_a_folder_for_each_sample_s_cells(tmp_path):
    for number, sample in enumerate(SAMPLES):
        for kind in ("filtered", "raw"):
            mtx(tmp_path / sample / f"{kind}_feature_bc_matrix", VALUES.T * (number + 1), CELLS.index)
    np.testing.assert_array_equal(load(tmp_path).counts.values, np.outer(VALUES.sum(axis=0), [1, 2, 3, 4]))


def test_bambu_s_sparse_counts_of_bulk_samples(tmp_path):
    mtx(tmp_path, READS, SAMPLES, "counts_transcript.mtx", "txANDgenes.txt")
    write(tmp_path / "samples.tsv", pd.DataFrame({"sample": SAMPLES, "condition": list("aabb")}))
    dataset = load(tmp_path, None)
    assert dataset.report.format == "bambu, sparse counts" and dataset.samples["condition"].tolist() == list("aabb")
    np.testing.assert_array_equal(dataset.counts.values, READS)
    path = tmp_path / "counts_transcript.mtx"
    path.write_text("\n".join(path.read_text().splitlines()[:-1]))
    with pytest.raises(InputError, match="has 22 values, where its header says 23"):
        load(tmp_path, None)


def test_sparse_cells_are_tested_as_they_are():
    rng, is_treated = np.random.default_rng(1), np.arange(200) >= 100
    totals = rng.poisson(1.0, (60, 200))
    first = rng.binomial(totals, np.where((np.arange(60) < 5)[:, None] & is_treated, 0.15, 0.7))
    features = pd.DataFrame(
        {"feature_id": [f"t{at}" for at in range(120)], "gene_id": [f"g{at // 2}" for at in range(120)]}
    )
    samples = pd.DataFrame({"condition": np.where(is_treated, "b", "a")}).rename(index="c{}".format)
    counts = Counts.grouped(
        features, samples.index, np.stack([first, totals - first], 1).reshape(120, 200), "transcript"
    )
    genes = analyse(Dataset(samples, counts), runtime=SERIAL).genes
    assert genes["p_value"].notna().all() and set(genes.nsmallest(5, "p_value")["gene_id"]) == {
        f"g{at}" for at in range(5)
    }


def test_an_untreated_group_is_kept_and_doublets_are_no_donor(tmp_path):
    h5ad(tmp_path, CELLS.replace({"ctl": "None", "d3": "doublet"}))
    dataset = load(tmp_path, None)
    assert set(dataset.samples["condition"]) == {"None", "ifn"} and set(dataset.samples["donor"]) == {"d1", "d2"}
    assert "12 cells whose 'donor' says 'doublet'" in notes(dataset)


def test_a_sheet_of_donors_does_not_overwrite_what_differs_within_them(tmp_path):
    h5ad(tmp_path)
    rows = [{"sample": "d3", "condition": "well"}, {"sample": "d1", "condition": "ill"}]
    samples = load(tmp_path, rows, cell_type="T").samples
    assert samples.loc["d1_ifn", ["condition", "cell_condition"]].tolist() == ["ill", "ifn"]


def test_a_donor_s_cell_types_are_no_replicates_however_much_they_differ():
    rng, (donor, kind) = np.random.default_rng(0), np.divmod(np.arange(24), 3)
    levels = 5 + rng.normal(0, 0.2, (200, 8))[:, donor] + rng.normal(0, 1, (200, 3))[:, kind]
    features = pd.DataFrame({"feature_id": np.arange(200), "gene_id": np.arange(200) // 2}).astype("str")
    samples = pd.DataFrame({"donor": donor, "condition": donor // 4, "cell_type": kind}).map("x{}".format)
    samples = samples.rename(index="s{}".format)
    counts = Counts.grouped(features, samples.index, rng.poisson(np.exp(levels)), "transcript")
    with pytest.raises(InputError, match="share their 'donor' are alike"):
        analyse(Dataset(samples, counts), runtime=SERIAL)

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dtu_engine import Dataset, InputError, Runtime, Settings, analyse
from dtu_engine.catalog.methods import METHODS, Method
from dtu_engine.result import FEATURE_COLUMNS, GENE_COLUMNS
from dtu_engine.views.methods_text import describe_methods
from tests.core.studies import counts_of, sheet, switching_genes, two_groups

USAGE_METHODS = ["adaptive", "dexseq", "limma", "edger"]
CHANGED = {f"g{gene}" for gene in range(30)}
ODD_GENES = {
    "empty": np.zeros((2, 6)),
    "single": np.full((1, 6), 100),
    "dozen": np.ones((2, 6)),
    "silent": np.array([[50, 60, 70, 0, 0, 0], [80, 70, 60, 0, 0, 0]]),
    "rare": np.array([[500] * 6, [470] * 6, [30] * 6]),
    "absent": np.array([[300, 280, 310, 0, 0, 0], [200, 220, 190, 480, 510, 500]]),
}


def called(result, contrast=None):
    genes = result.genes if contrast is None else result.genes[result.genes.contrast == contrast]
    return set(genes.gene_id[genes.q_value <= 0.05])


def finds_the_changed_genes(found):
    return len(found & CHANGED) >= 27 and len(found - CHANGED) <= 6


@pytest.fixture(scope="module", params=USAGE_METHODS)
def result(request):
    return analyse(two_groups(ODD_GENES), Settings(method=request.param))


def test_every_method_finds_the_switches_in_one_schema(result):
    assert finds_the_changed_genes(called(result) - {"absent"})
    assert "absent" in called(result)
    assert list(result.genes)[: len(GENE_COLUMNS)] == list(GENE_COLUMNS)
    assert list(result.features)[: len(FEATURE_COLUMNS)] == list(FEATURE_COLUMNS)
    switched = set(result.genes.gene_id[result.genes.switch])
    assert switched == called(result) & (CHANGED | {"absent"})


def test_a_called_feature_belongs_to_a_called_gene(result):
    features = result.features
    assert set(features.gene_id[features.q_value <= 0.05]) <= called(result)
    assert (features.q_value <= 0.05).sum() >= 50


def test_untested_rows_stay_with_a_reason(result):
    genes, features = result.genes.set_index("gene_id"), result.features.set_index("feature_id")
    assert genes.reason[["empty", "single", "silent"]].tolist() == [
        "no reads",
        "the only isoform of its gene",
        "the gene is silent in one group",
    ]
    assert genes.reason["dozen"] == "the gene has under 20 reads in all"
    assert features.reason["rare.3"] == "filtered: isoform under 0.05 of its gene in every sample"
    assert result.dropped_isoforms == {"rare.3"}
    for table in (genes, features):
        assert (table.q_value.isna() == (table.reason != "")).all()


def test_usage_is_the_mean_of_the_samples_shares(result):
    shares = result.counts.usage()[:3]
    first = result.features.iloc[:3]
    assert first.usage_reference.to_numpy() == pytest.approx(shares[:, :3].mean(axis=1), abs=1e-6)
    assert first.delta_usage.to_numpy() == pytest.approx(shares[:, 3:].mean(1) - shares[:, :3].mean(1), abs=1e-6)


def test_swapping_the_groups_flips_signs_and_keeps_p_values(result):
    swapped = analyse(two_groups(ODD_GENES), Settings(method=result.record.settings.method, reference="B"))
    np.testing.assert_allclose(np.log(swapped.features.p_value), np.log(result.features.p_value), 1e-2, 1e-2)
    np.testing.assert_allclose(swapped.features.delta_usage, -result.features.delta_usage, atol=1e-6)
    np.testing.assert_allclose(swapped.features.delta_low, -result.features.delta_high, atol=1e-6)


def test_the_thread_count_changes_nothing(result):
    again = analyse(two_groups(ODD_GENES), result.record.settings, Runtime(threads=3))
    pd.testing.assert_frame_equal(again.features, result.features, check_exact=True)


def test_confidence_intervals_cover_the_true_change():
    features = analyse(two_groups(genes=1000, changed=500)).features
    truth = np.concatenate([np.tile([-0.45, 0.45, 0], 500), np.zeros(1500)])
    assert 0.93 < np.mean((features.delta_low <= truth) & (truth <= features.delta_high)) < 0.99


@pytest.mark.parametrize("method", USAGE_METHODS)
def test_three_groups_with_donors_and_a_missing_sample(method):
    condition = "ABC" * 4
    table = sheet(condition, donor=np.repeat([1, 2, 3, 4], 3))
    dataset = Dataset(table, counts_of(switching_genes([group == "C" for group in condition])))
    result = analyse(dataset, Settings(method=method, design="~ donor + condition", exclude=["s0"]))
    assert len(called(result, "B vs A")) <= 2
    assert finds_the_changed_genes(called(result, "C vs A"))
    assert finds_the_changed_genes(called(result, "any difference"))
    overall = result.features[result.features.contrast == "any difference"]
    assert overall.delta_usage.iloc[0] == pytest.approx(-0.45, abs=0.12)


@pytest.mark.parametrize("method", USAGE_METHODS)
def test_an_interaction(method):
    table = sheet("AAABBB" * 2, genotype="w" * 6 + "k" * 6)
    dataset = Dataset(table, counts_of(switching_genes([False] * 9 + [True] * 3)))
    result = analyse(dataset, Settings(method=method, design="~ genotype * condition"))
    assert finds_the_changed_genes(called(result, "genotype:condition"))


@pytest.mark.parametrize("method", USAGE_METHODS)
def test_a_numeric_covariate_takes_up_the_change_that_follows_it(method):
    dose = [0.1, 0.1, 0.1, 1.5, 0.11, 1.5, 1.5, 1.5]
    dataset = Dataset(sheet("AAAABBBB", dose=dose), counts_of(switching_genes([value > 1 for value in dose])))
    result = analyse(dataset, Settings(method=method, design="~ dose + condition", contrast=["B vs A", "dose"]))
    assert len(called(result, "B vs A")) <= 2
    assert finds_the_changed_genes(called(result, "dose"))


def test_without_replicates_usage_is_shown_with_no_p_values():
    result = analyse(Dataset(sheet("AB"), counts_of({"g": np.array([[80, 30], [20, 70]])})))
    assert result.features.delta_usage.tolist() == pytest.approx([-0.5, 0.5])
    assert result.features.p_value.isna().all()
    assert result.genes.reason.tolist() == ["no replicates"]


def test_the_isoform_prefilter_applies_only_to_known_transcripts():
    assert analyse(two_groups()).record.settings.filter == "isoform"
    assert analyse(two_groups(kind="unknown")).record.settings.filter == "none"
    with pytest.raises(InputError, match="--features transcript"):
        analyse(two_groups(kind="unknown"), Settings(filter="isoform"))
    with pytest.raises(InputError, match=r"write 0\.05 for 5%"):
        analyse(two_groups(), Settings(filter_threshold=5))


@pytest.mark.parametrize(
    ("name", "dropped"),
    [("bin-count", ["x.3", "x.4"]), ("bin-share", ["x.4"]), ("expr", ["x.3", "x.4"]), ("love", ["x.2", "x.3", "x.4"])],
)
def test_bin_filters(name, dropped):
    extra = {"x": np.array([[600] * 6, [30] * 6, [1, 1, 1, 1, 1, 20], [2] * 6, [300] * 6])}
    features = analyse(two_groups(extra), Settings(filter=name)).features.query("gene_id == 'x'")
    assert features.feature_id[features.reason.str.startswith("filtered")].tolist() == dropped


def test_the_variance_filter_drops_the_stated_fraction():
    features = analyse(two_groups(), Settings(filter="bin-variance", filter_threshold=0.2)).features
    assert features.reason.str.startswith("filtered").mean() == pytest.approx(0.2, abs=0.002)


def test_gene_level_counts_are_refused_for_a_usage_test():
    dataset = Dataset(sheet("AABB"), counts_of({"a": np.full((1, 4), 50), "b": np.full((1, 4), 9)}, "unknown"))
    with pytest.raises(InputError, match="gene-level counts"):
        analyse(dataset)
    with pytest.raises(InputError, match="gene-level counts"):
        analyse(replace(dataset, counts=replace(dataset.counts, kind="gene")))


def test_a_method_that_cannot_model_the_design_says_so(monkeypatch):
    monkeypatch.setitem(METHODS, "dexseq", replace(METHODS["dexseq"], designs="groups"))
    dataset = replace(two_groups(), samples=sheet("AAABBB", batch="xyxyxy"))
    with pytest.raises(InputError, match="cannot model 'batch'"):
        analyse(dataset, Settings(method="dexseq", design="~ batch + condition"))


def test_a_new_method_needs_only_its_entry(monkeypatch):
    monkeypatch.setitem(METHODS, "new", Method("dtu_engine.methods.limma:test", "New", "A stand-in."))
    # Settings lists the names at import, which an entry in the source precedes.
    result = analyse(two_groups(), Settings().model_copy(update={"method": "new"}))
    assert finds_the_changed_genes(called(result))
    assert "own New test" in describe_methods(result.record).paragraph


def test_limma_trend_starts_without_numba():
    code = "import sys, dtu_engine.analysis.pipeline, dtu_engine.methods.limma_trend; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_saved_dataset_gives_the_same_result(tmp_path):
    two_groups().save(tmp_path)
    pd.testing.assert_frame_equal(analyse(Dataset.load(tmp_path)).features, analyse(two_groups()).features)

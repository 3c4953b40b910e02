"""The default test under the null hypothesis and against simulated truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dtu_engine import Counts, Settings, analyse
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import read_study
from tests.adaptive.studies import Study, at_most_nominal, study
from tests.core.studies import sheet

NULLS = {
    "plain": {},
    "2 against 2": {"condition": "AABB"},
    "3 against 20": {"condition": "A" * 3 + "B" * 20},
    "tenfold level changes": {"level_change": 10},
    "tenfold level changes, counting noise alone": {"level_change": 10, "concentration": 1e6},
    "tenfold level changes, 40 against 40": {"condition": "AB" * 40, "level_change": 10},
    "unequal libraries": {"libraries": np.array([0.3, 1, 3, 3, 0.5, 0.2])},
    "one group five times as deep": {"libraries": np.repeat([0.4, 2], 3)},
    "an outlier": {"noise": np.array([10, 1, 1, 1, 1, 1])},
    "a small noisy group": {"condition": "A" * 20 + "BBB", "noise": np.repeat([1, 4], [20, 3])},
    "a hidden batch": {"condition": "AAAAABBBBB", "batch": [1, 1, 1, 1, 0, 1, 0, 0, 0, 0]},
}


def thirds(values):
    return np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values)


@pytest.mark.parametrize("name", NULLS)
def test_null_p_values_are_calibrated_in_every_stratum(name):
    null = study(genes=4000, **NULLS[name])
    (tests,), counts = null.run(), null.counts
    depth = counts.gene_totals.mean(axis=1)
    usage = counts.values.mean(axis=1) / depth[counts.gene_index]
    sizes = counts.gene_sizes // 2
    by_feature = [np.digitize(usage, [0.05, 0.3, 0.7]), thirds(depth)[counts.gene_index], sizes[counts.gene_index]]
    for p, strata in [
        *((tests.p_value, s) for s in by_feature),
        *((tests.gene_p_value, s) for s in (thirds(depth), sizes)),
    ]:
        for stratum in np.unique(strata):
            assert all(at_most_nominal(p[strata == stratum], level) for level in (0.05, 0.01, 0.001))
    assert np.mean(tests.p_value[~np.isnan(tests.p_value)] < 0.05) > 0.025
    assert np.sum(tests.gene_q_value <= 0.05) <= 2


def test_null_p_values_are_calibrated_for_every_contrast_of_paired_groups():
    null = study("ABC" * 4, donors=np.repeat(range(4), 3))
    for tests in null.run(design="~ donor + condition"):
        assert at_most_nominal(tests.gene_p_value, 0.05) and at_most_nominal(tests.gene_p_value, 0.005)


def test_a_third_group_without_the_isoform_does_not_flatter_the_other_two():
    null = study("AAABBB" + "C" * 9)
    null.counts.values[null.counts.gene_offsets[:-1], 6:] = 0
    (tests,) = null.run(contrast=["B vs A"])
    assert at_most_nominal(tests.p_value[null.counts.gene_offsets[:-1]], 0.01)
    assert at_most_nominal(tests.gene_p_value, 0.01)


@pytest.mark.parametrize("genes", [1, 5, 60])
def test_a_few_genes_are_calibrated(genes):
    p = [study(genes=genes, concentration=30, seed=seed).run()[0].gene_p_value for seed in range(max(200 // genes, 20))]
    assert at_most_nominal(np.concatenate(p), 0.05, slack=1.1)


def test_bins_that_share_reads_are_calibrated():
    null = study(genes=1500)
    rng, isoforms = np.random.default_rng(1), null.counts
    # Each isoform's reads fall on 12 positions, and a bin counts three neighbouring ones, if the isoform has it.
    positions = rng.poisson(np.repeat(isoforms.values[:, None] / 12, 12, axis=1))
    windows = positions[:, :-2] + positions[:, 1:-1] + positions[:, 2:]
    bins = isoforms.sum_by_gene(windows * (rng.random((len(windows), 10, 1)) < 0.85)).reshape(-1, 6)
    features = pd.DataFrame({"feature_id": range(len(bins)), "gene_id": np.arange(len(bins)) // 10})
    (tests,) = replace(null, counts=Counts.grouped(features, isoforms.samples, bins)).run()
    assert at_most_nominal(tests.gene_p_value, 0.05) and at_most_nominal(tests.gene_p_value, 0.005)


@pytest.mark.parametrize(
    ("options", "least_power"),
    [
        ({"condition": "AABB"}, 0.55),
        ({}, 0.7),
        ({"condition": "AB" * 250, "genes": 1000}, 0.95),
        ({"changed": 0.6}, 0.8),
        ({"noise": np.array([10, 1, 1, 1, 1, 1])}, 0.6),
        ({"batch": [1, 1, 0, 1, 0, 0]}, 0.65),
        # The strength of the response varies between samples, which must not be mistaken for a batch and removed.
        ({"condition": "A" * 20 + "B" * 20, "response": np.append(np.zeros(20), np.linspace(0.5, 1.5, 20))}, 0.9),
    ],
)
def test_the_fdr_holds_and_changes_are_found(options, least_power):
    drawn = study(**{"genes": 3000, "changed": 0.15} | options)
    fdr, power = drawn.rates(drawn.run()[0])
    assert fdr < 0.075
    assert power > least_power


def test_large_shifts_are_still_found_when_most_genes_shift_a_little():
    powers = []
    for small_shifts in (0.0, 0.25):
        drawn = study("AB" * 4, changed=0.1, small_shifts=small_shifts, donors=np.repeat(range(4), 2))
        powers.append(drawn.rates(drawn.run(design="~ donor + condition")[0])[1])
    assert powers[1] >= powers[0] > 0.65


def test_bootstrap_variance_separates_ambiguous_genes_from_changed_ones():
    drawn = study(genes=3000, changed=0.2, concentration=3000)
    counts, rng = drawn.counts, np.random.default_rng(1)
    ambiguity = np.where(rng.random(3000) < 0.3, 15.0, 1.0)[counts.gene_index, None]
    values = np.where(ambiguity > 1, rng.gamma(counts.values / 14, 14), counts.values)
    blind = replace(drawn, counts=replace(counts, values=values))
    informed = replace(drawn, counts=replace(blind.counts, layers={"variance": values * ambiguity}))
    (without,), (tests,) = blind.run(), informed.run()
    fdr, power = drawn.rates(tests)
    assert fdr < 0.075 and power > drawn.rates(without)[1]
    null_and_ambiguous = (ambiguity[:, 0] > 1) & ~drawn.changed[counts.gene_index]
    assert at_most_nominal(tests.p_value[null_and_ambiguous], 0.01)


@pytest.mark.parametrize("sizes", [(3, 3), (10, 10), (4, 80)])
def test_random_splits_of_real_people_are_calibrated(shared, sizes):
    table = pd.read_csv(shared / "counts/geuvadis-chr19/counts.tsv.gz", sep="\t")
    groups, rng, p = sheet("A" * sizes[0] + "B" * sizes[1]), np.random.default_rng(0), []
    for _ in range(8):
        values = table[rng.permutation(table.columns[2:])[: sum(sizes)]].to_numpy()
        p.append(Study(Counts.grouped(table.iloc[:, :2], groups.index, values), groups, None).run()[0].gene_p_value)
    assert at_most_nominal(np.concatenate(p), 0.05) and at_most_nominal(np.concatenate(p), 0.002)


@pytest.mark.parametrize(
    ("name", "design", "limma_calls"), [("bottomly", "~ condition", 144), ("pasilla-exons", "~ layout + condition", 74)]
)
def test_real_contrasts_give_as_many_genes_as_limma(shared, name, design, limma_calls):
    folder = shared / "counts" / name
    dataset = read_study(Inputs(counts=folder / "counts.tsv.gz", samples=folder / "samples.tsv"), SERIAL)
    result = analyse(dataset, Settings(design=design))
    assert np.sum(result.genes.q_value <= 0.05) >= limma_calls
    assert any("hidden batch" in note.text for note in result.record.notes)


def test_a_response_that_varies_between_three_replicates_is_not_explained_away():
    drawn = study(changed=0.5, response=[0, 0, 0, 0.85, 1, 1.15])
    assert drawn.rates(drawn.run()[0])[1] > 0.7


def test_a_real_splicing_factor_changes_hundreds_of_genes_in_six_samples(shared):
    folder = shared / "counts/ls2-fly"
    dataset = read_study(Inputs(counts=folder / "counts.tsv.gz", samples=folder / "samples.tsv"), SERIAL)
    others = dataset.samples.index[~dataset.samples["condition"].isin(["GFP", "RRM2"])]
    result = analyse(dataset, Settings(exclude=list(others)))
    assert np.sum(result.genes.q_value <= 0.05) >= 200
    assert any("may coincide with the groups" in note.text for note in result.record.notes)


def test_events_between_rare_isoforms_are_not_taken_for_quiet_ones_of_the_same_depth():
    rng, genes = np.random.default_rng(0), 4000
    shares = np.column_stack([np.ones(genes), rng.uniform(0.02, 0.3, genes)]).reshape(-1, 1)
    totals = rng.poisson(np.repeat(rng.lognormal(6.5, 1.5, genes), 2)[:, None] * shares, (2 * genes, 6))
    psi = rng.uniform(0.2, 0.8, (2 * genes, 1))
    values = rng.binomial(totals, rng.beta(200 * shares * psi, 200 * shares * (1 - psi), totals.shape))
    features = pd.DataFrame({"feature_id": range(2 * genes), "gene_id": np.arange(2 * genes) // 2})
    null = study(genes=10)
    events = Counts(features, null.counts.samples, values * 1.0, "event", None, {"total": totals * 1.0})
    (tests,) = replace(null, counts=events).run()
    main, rare = tests.p_value[::2], tests.p_value[1::2]
    assert at_most_nominal(rare, 0.05) and at_most_nominal(rare, 0.01) and np.mean(main < 0.05) > 0.035

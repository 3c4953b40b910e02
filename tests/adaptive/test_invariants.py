"""What must not change the default test's result, and the odd inputs that it must get through."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dtu_engine import Counts, Runtime, Settings
from dtu_engine.methods import adaptive
from tests.adaptive.studies import Study, at_most_nominal, study
from tests.core.studies import counts_of, sheet

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def batched():
    """Large enough that the noise is learnt from a part of the rows."""
    return study("ABC" * 3, genes=4000, changed=0.1, batch=[1, 1, 1, 1, 0, 0, 0, 0, 1])


def assert_same(first, second, features=slice(None), genes=slice(None)):
    np.testing.assert_allclose(np.log(first.p_value[features]), np.log(second.p_value), 1e-6, 1e-6)
    np.testing.assert_allclose(np.log(first.gene_q_value[genes]), np.log(second.gene_q_value), 1e-6, 1e-6)


def test_the_order_of_samples_changes_nothing(batched):
    order = list(np.random.default_rng(0).permutation(batched.sheet.index))
    shuffled = replace(batched, counts=batched.counts.select_samples(order), sheet=batched.sheet.loc[order])
    options = {"reference": "A", "contrast": ["C vs A", "any"]}
    for pair in zip(batched.run(**options), shuffled.run(**options), strict=True):
        assert_same(*pair)


def test_the_reference_changes_nothing(batched):
    usual, other = batched.run(contrast=["C vs A", "any"]), batched.run(reference="C", contrast=["A vs C", "any"])
    assert "pattern" in usual[0].notes[0].text
    for pair in zip(usual, other, strict=True):
        assert_same(*pair)


def test_the_order_of_rows_changes_nothing(batched):
    backwards = slice(None, None, -1)
    reversed_rows = replace(batched, counts=batched.counts.select(np.arange(len(batched.counts.values))[backwards]))
    assert_same(batched.run(contrast=["any"])[0], reversed_rows.run(contrast=["any"])[0], backwards, backwards)


def test_the_thread_count_changes_nothing(batched):
    design = batched.design(contrast=["any"])
    one, three = (adaptive.test(batched.counts, design, Settings(), Runtime(threads))[0] for threads in (1, 3))
    np.testing.assert_array_equal(one.p_value, three.p_value)


def run_genes(genes, condition="AAABBB", **columns):
    options = {"design": "~ donor + condition"} if columns else {}
    return Study(counts_of(genes), sheet(condition, **columns), None).run(**options)[0]


SWITCH = np.array([[300, 280, 310, 0, 0, 0], [0, 0, 0, 480, 510, 500]])


def test_one_gene_with_a_complete_switch_is_called():
    assert run_genes({"g": SWITCH}).gene_q_value[0] < 1e-4


def test_copied_replicates_do_not_make_a_small_change_significant():
    genes = {f"g{gene}": np.repeat([[100 + gene, 104 + gene], [100, 96]], 3, axis=1) for gene in range(100)}
    assert run_genes(genes).gene_p_value.min() > 0.3


def test_samples_without_reads_are_left_out_of_that_gene():
    gene = np.array([[30, 45, 41, 88, 70, 95], [60, 52, 70, 21, 30, 19]])
    padded = np.column_stack([gene, np.zeros((2, 2))])
    assert run_genes({"g": padded}, "AAABBBAB").p_value == pytest.approx(run_genes({"g": gene}).p_value, rel=1e-3)


def test_genes_that_cannot_be_tested_have_a_reason():
    genes = {
        "silent": np.array([[50, 60, 70, 0, 0, 0], [80, 70, 60, 0, 0, 0]]),
        "one isoform in use": np.array([[500] * 6, [0, 1, 0, 2, 0, 0]]),
        "no pair with reads": np.array([[50, 60, 0, 0, 0, 70], [80, 70, 0, 0, 0, 60]]),
        "switch": SWITCH,
    }
    tests = run_genes(genes, donor="xyzxyz")
    assert np.isnan(tests.gene_p_value).tolist() == [True, True, True, False]
    assert np.array_equal(np.logical_or.reduce(list(tests.untested.values())), np.isnan(tests.p_value))


def test_a_sample_without_any_reads_is_harmless():
    drawn = study("AAAABBBB", changed=0.15, libraries=np.array([0, 1, 1, 1, 1, 1, 1, 1]))
    fdr, power = drawn.rates(drawn.run()[0])
    assert fdr < 0.08 and power > 0.65


def test_events_have_their_own_totals():
    drawn = study(changed=0.15)
    first = drawn.counts.gene_offsets[:-1]
    # Every fifth event is alone in its gene; the others come four to a gene.
    features = pd.DataFrame(
        {"feature_id": range(2000), "gene_id": np.arange(2000) // 5 * 2 + (np.arange(2000) % 5 > 0)}
    )
    layers = {"total": drawn.counts.gene_totals}
    events = Counts(features, drawn.counts.samples, drawn.counts.values[first], "event", None, layers)
    (tests,) = replace(drawn, counts=events).run()
    assert at_most_nominal(tests.p_value[~drawn.changed], 0.01)
    assert np.mean(tests.p_value[drawn.changed] < 0.01) > 0.5
    called = tests.columns["event_q_value"] <= 0.05
    assert np.mean(~drawn.changed[called]) < 0.09 and called.sum() > np.sum(tests.q_value <= 0.05)
    alone = tests.p_value[::5]
    assert tests.gene_p_value[::2] == pytest.approx(np.minimum(alone, 0.99), nan_ok=True)


def test_250_pairs_are_fitted():
    drawn = study("AB" * 250, genes=300, changed=0.2, donors=np.repeat(range(250), 2))
    fdr, power = drawn.rates(drawn.run(design="~ donor + condition")[0])
    assert fdr < 0.12 and power > 0.95

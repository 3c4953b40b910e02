from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.special import expit, logit
from scipy.stats import false_discovery_control

from dtu_engine import Counts, Dataset, InputError, Settings, analyse
from dtu_engine.views.methods_text import describe_methods
from tests.core.studies import counts_of, sheet, two_groups


def event_counts(included, excluded, lengths=(2, 1)):
    lengths = [np.broadcast_to(np.reshape(length, (-1, 1)), included.shape) * 1.0 for length in lengths]
    total, rates = included + excluded, (included / lengths[0], excluded / lengths[1])
    values = np.divide(rates[0] * total, sum(rates), out=np.zeros(total.shape), where=total > 0)
    counts = counts_of({f"g{row}": values[[row]] for row in range(len(values))}, "event")
    layers = {
        "total": total,
        "reads": included,
        "rest_reads": excluded,
        "length": lengths[0],
        "rest_length": lengths[1],
    }
    return replace(counts, layers={name: layer * 1.0 for name, layer in layers.items()})


def simulated_events(shift, donor_spread=0.0, events=1000, changed=100, samples=4):
    """The first `changed` events move by `shift` on the logit scale."""
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1, (events, 1)) + np.tile(rng.normal(0, donor_spread, (events, samples)), 2)
    logits[:changed, samples:] += shift
    odds = np.exp(logits + rng.normal(0, 0.1, logits.shape))
    reads = rng.poisson(rng.lognormal(5.5, 0.5, (events, 1)), logits.shape)
    included = rng.binomial(reads, 2 * odds / (2 * odds + 1))
    return event_counts(included, reads - included)


def calls(counts, table=None, **settings):
    genes = analyse(Dataset(sheet("AAAABBBB") if table is None else table, counts), Settings(**settings)).genes
    return (genes.q_value <= 0.05).to_numpy()


@pytest.mark.parametrize("method", ["adaptive", "rmats"])
def test_event_methods_find_changes_and_little_else(method):
    found = calls(simulated_events(1.5), method=method)
    assert found[:100].sum() >= 75
    assert found[100:].sum() <= 12


def test_suppa_adjusts_within_genes_only():
    counts = simulated_events(2.5, changed=6)
    counts = replace(counts, features=counts.features.assign(gene_id=[f"g{row // 2}" for row in range(1000)]))
    result = analyse(Dataset(sheet("AAAABBBB"), counts), Settings(method="suppa"))
    assert (result.genes.q_value[:3] <= 0.05).all() and (result.genes.q_value[3:] <= 0.05).mean() < 0.05
    p, q = (result.features[name].to_numpy().reshape(-1, 2) for name in ("p_value", "q_value"))
    assert q == pytest.approx(false_discovery_control(p, axis=1))
    assert result.genes.q_value.to_numpy() == pytest.approx(q.min(axis=1))
    assert "within each gene only" in result.record.notes[0].text


def test_the_rmats_cutoff_ignores_smaller_changes():
    counts = simulated_events(0.7)
    assert calls(counts, method="rmats")[:100].sum() > 70
    assert calls(counts, method="rmats", min_delta=0.2).sum() == 0
    assert calls(simulated_events(2.5), method="rmats", min_delta=0.1)[:100].sum() > 75


def test_an_event_with_too_few_reads_does_not_get_its_gene_called():
    counts = event_counts(np.array([[3, 3, 3, 0, 0, 0], [50] * 6]), np.array([[0, 0, 0, 3, 3, 3], [50] * 6]))
    counts = replace(counts, features=counts.features.assign(gene_id="g"))
    result = analyse(Dataset(sheet("AAABBB"), counts), Settings(method="rmats"))
    assert result.features.reason[0] == "the event has under 20 reads in all"
    assert result.genes.p_value.tolist() == [1]


def test_the_cutoff_is_recorded_or_said_to_be_unused():
    dataset = Dataset(sheet("AAAABBBB"), simulated_events(1.5))
    used, unused = (analyse(dataset, Settings(method=name, min_delta=0.1)).record for name in ("rmats", "suppa"))
    assert used.notes == []  # Most p-values are 1, and that is no sign of a batch.
    assert "against a change in PSI of 0.1" in describe_methods(used).paragraph
    assert unused.settings.min_delta is None and "'min_delta' was not applied" in unused.notes[0].text


def test_pairing_gives_rmats_the_power_that_donors_take_away():
    counts, table = simulated_events(1, donor_spread=1), sheet("AAAABBBB", donor="pqrspqrs")
    paired = calls(counts, table, method="rmats", design="~ donor + condition")
    assert paired[:100].sum() > 2 * calls(counts, method="rmats")[:100].sum()
    assert paired[:100].sum() > 50
    assert paired[100:].sum() <= 12


def test_rmats_reproduces_a_run_of_the_program(shared):
    table = pd.concat(pd.read_csv(path, sep="\t") for path in sorted((shared / "results/rmats3").glob("*.gz")))

    def both(name):
        return np.hstack([np.array(table[name.format(group)].str.split(",").tolist(), float) for group in (1, 2)])

    counts = event_counts(both("IC_SAMPLE_{}"), both("SC_SAMPLE_{}"), (table.IncFormLen, table.SkipFormLen))
    features = analyse(Dataset(sheet("AAABBB"), counts), Settings(method="rmats")).features
    np.testing.assert_allclose(counts.usage(), both("IncLevel{}"), atol=5.01e-4)
    np.testing.assert_allclose(-features.delta_usage, table.IncLevelDifference, atol=1.5e-3)
    assert features.p_value.corr(table.PValue.reset_index(drop=True), "spearman") > 0.99


@pytest.mark.parametrize("method", ["suppa", "rmats"])
def test_a_design_that_a_method_cannot_model_is_refused(method):
    with pytest.raises(InputError, match="cannot model 'batch'"):
        calls(simulated_events(0), sheet("AAAABBBB", batch="xxyyxxyy"), method=method, design="~ batch + condition")


def junction_counts(psi):
    """For each row of PSI, a gene with two junctions from one donor."""
    rng = np.random.default_rng(0)
    first = rng.binomial(200, expit(logit(psi) + rng.normal(0, 0.1, psi.shape)))
    counts = counts_of({f"g{row}": np.array([own, 200 - own]) for row, own in enumerate(first)}, "junction")
    return Counts(
        counts.features.assign(start=100, end=[500, 900] * len(psi)), counts.samples, counts.values, "junction"
    )


def test_lsv_gives_posterior_psi_and_the_probability_of_a_change_past_the_cutoff():
    psi = np.repeat([[0.3, 0.7], [0.3, 0.4], [0.5, 0.5]], 3, axis=1)
    dataset = Dataset(sheet("AAABBB"), junction_counts(psi))
    features = analyse(dataset, Settings(method="lsv")).features[::2]
    np.testing.assert_allclose(features[["psi_reference", "psi_tested"]], psi[:, [0, 3]], atol=0.06)
    assert features.probability.round(1).tolist() == [1, 0, 0]
    lower = analyse(dataset, Settings(method="lsv", min_delta=0.03)).features.probability[::2]
    assert (lower > 0.8).tolist() == [True, True, False]


def test_jsd_equals_scipy_and_finds_the_switches():
    result = analyse(two_groups(), Settings(method="jsd"))
    usage = result.counts.usage().reshape(-1, 3, 2, 3).mean(axis=3)
    np.testing.assert_allclose(result.genes.js_distance, jensenshannon(usage[..., 0], usage[..., 1], axis=1))
    called = result.genes.q_value <= 0.05
    assert called[:30].all()
    assert called[30:].sum() <= 5
    assert 0.02 < (result.genes.p_value[30:] <= 0.05).mean() < 0.09

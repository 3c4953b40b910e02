"""The dissertation's expression methods: against their originals, on odd data, and where nothing changes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dtu_engine.analysis.apply import apply_method
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.design.formula import build_design
from dtu_engine.methods._conditional import conditional_tails
from dtu_engine.methods._pairs import replicate_pairs
from dtu_engine.settings import Settings
from tests.core.studies import counts_of, sheet
from tests.methods.reference.older import FROZEN, OLDER, WITH_ORIGINAL, study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LOOSER = {"nbpseq": (0.75, 0.8), "samseq": (0.93, 0.8), "ebseq": (0.96, 0.9)}
"""Spearman and Jaccard. Two seeds of the first two differ as much; EBSeq ranks the study's outlying genes higher."""


def run(method, counts, samples, runtime=SERIAL):
    settings = Settings(method=method)
    return apply_method(counts, build_design(samples, settings), settings, runtime)


def genes(values):
    return counts_of({f"g{row}": [own] for row, own in enumerate(values)}, "gene")


def drawn(rows, samples, changed=0):
    rng = np.random.default_rng(1)
    means = rng.lognormal(4.5, 1.2, (rows, 1)) * np.ones(samples)
    means[: changed // 2, samples // 2 :] *= 4
    means[changed // 2 : changed, samples // 2 :] /= 4
    shape = rng.lognormal(2.5, 0.6, (rows, 1))
    return rng.poisson(rng.gamma(shape, means / shape))


@pytest.mark.parametrize("method", WITH_ORIGINAL)
def test_results_match_the_original(method):
    (tests,), table = run(method, *study()), pd.read_csv(FROZEN, sep="\t")
    p, q = table[f"{method}:p_value"], table[f"{method}:q_value"]
    spearman, jaccard = LOOSER.get(method, (0.98, 0.9))
    assert p.corr(pd.Series(tests.p_value), "spearman") > spearman
    ours, theirs = (tests.q_value <= 0.2, p <= 0.2) if method == "noiseq" else (tests.q_value <= 0.05, q <= 0.05)
    assert (ours & theirs).sum() >= jaccard * (ours | theirs).sum()
    assert theirs.sum() >= 10 or method == "samseq"


@pytest.mark.parametrize("method", ["samseq", "shrinkseq"])
def test_changes_are_found_and_little_else(method):
    (null,), (changed,) = (run(method, genes(drawn(1000, 12, number)), sheet("A" * 6 + "B" * 6)) for number in (0, 100))
    assert (null.q_value <= 0.05).sum() <= 1
    called = changed.q_value <= 0.05
    assert called[:100].sum() >= 85 and called[100:].sum() <= 12
    assert np.median(changed.columns["log2_fold_change"][:50]) == pytest.approx(2, abs=0.2)


def test_shrinkseq_is_not_misled_by_dropouts():
    values = drawn(600, 10) + 20
    values[:150, 5:7] = 0
    (tests,) = run("shrinkseq", genes(values), sheet("AAAAABBBBB"))
    assert abs(np.median(tests.statistic[:150])) < 0.05 and (tests.q_value <= 0.05).sum() <= 2


@pytest.mark.parametrize("method", OLDER)
def test_odd_data_give_p_values_or_reasons(method):
    odd = [[0] * 6, [1, 0, 0, 0, 0, 0], [900, 800, 700, 0, 0, 0], [1e7, 2e7, 1e7, 0, 1, 0], [7] * 6]
    mixed = np.vstack([odd, drawn(40, 6)])
    for values in (mixed, mixed * [1, 0, 1, 1, 1, 1], mixed * [0, 0, 1, 1, 1, 1]):
        (tests,) = run(method, genes(values), sheet("AAABBB"))
        assert np.array_equal((tests.q_value >= 0) & (tests.q_value <= 1), values.any(axis=1))
    (same,) = run(method, genes(np.outer(np.arange(30, 70), np.ones(6))), sheet("AAABBB"))
    assert (same.q_value > 0.2).all()
    (few,) = run(method, genes(odd), sheet("AAABBB"))
    assert np.isnan(few.p_value).all() and any("10 genes" in reason for reason in few.untested)


@pytest.mark.parametrize("method", OLDER)
def test_lengths_other_groups_and_threads_change_nothing(method):
    values = drawn(150, 9, 20)
    (plain,) = run(method, genes(values[:, :6]), sheet("AAABBB"))
    lengths = np.where(np.arange(150)[:, None] < 50, np.repeat([250.0, 1000, 500], 3), 500)
    counts = replace(genes(values * lengths / 500), layers={"length": lengths})
    assert run(method, counts, sheet("AAABBBCCC"), Runtime(2))[0].p_value == pytest.approx(plain.p_value)


@pytest.mark.parametrize("shapes", [(0.4, 0.7), (30, 12)])
def test_conditional_tails_are_those_of_the_two_distributions(shapes):
    means, first = np.array([40.0, 90]), np.arange(121)
    one, other = (stats.nbinom(shape, shape / (shape + mean)) for shape, mean in zip(shapes, means, strict=True))
    chances = one.pmf(first) * other.pmf(120 - first)
    chances /= chances.sum()
    found = conditional_tails(np.array([[20.0], [100]]), means[:, None], np.array(shapes, float)[:, None])
    assert found[:, 0] == pytest.approx([chances[:21].sum(), chances[20:].sum(), chances[chances <= chances[20]].sum()])


def test_the_pairs_of_replicates_stop_growing_in_large_studies():
    def pairs(replicates):
        return replicate_pairs([np.arange(replicates), replicates + np.arange(replicates)], partners=5)

    assert pairs(3) == [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5)]
    assert (len(pairs(30)), len(pairs(150))) == (270, 298)

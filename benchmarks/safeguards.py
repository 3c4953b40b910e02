"""What each step of the default test buys: the panel and the real studies, with one step switched off at a time."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks import _truths
from benchmarks._truths import Case, fly_q_values, tests_of
from benchmarks.harness import Bench, Figure
from dtu_engine import Counts, Dataset
from dtu_engine.methods import adaptive
from dtu_engine.thresholds import CALL_LEVEL

NEVER = 1e9
WITHOUT: dict[str, dict[str, Any]] = {
    "nothing": {},
    "1: the least number of reads": {"min_reads": 0.1},
    "2: noise that falls with depth": {"technical_shares": (0,)},
    "2: weights of whole samples": {"sample_doubt": NEVER},
    "2: doubt about those weights": {"sample_doubt": 0},
    "3: the log scale": {"log_offset": 1e4},
    "4: the trend of the prior": {"ridge": NEVER},
    "4: heavy tails": {"tail_weight": 0},
    "5: hidden factors": {"most_factors": 0},
    "5: doubt about weak factors": {"factor_doubt": 0},
    "5: the limits on leaning": {"leaning_chance": 1e-12, "most_leaning": NEVER},
    "6: lending by other groups": {"lender_ratio": NEVER},
    "6: the sandwich variance": {"sandwich_ratio": NEVER},
    "7: the gap between the top two": {"switch_weight": 0},
    "8: the weights of genes": {"first_pass": 0},
}
SEEDS = range(4)
CASES = {"mouse-3v3": 16, "knock-down-3v3": 8, "geuvadis-10v10": 16, "geuvadis-3v3": 36, "mouse-5v5": 4}
"""Families whose FDR varies much between cases. Of the others, one case is enough."""


def measure(bench: Bench) -> Iterator[Figure]:
    panel = {}
    for family in _truths.families(bench):
        drawn = (case for seed in SEEDS for case in _truths.cases(bench, family, seed))
        panel[family] = [_testable(case) for case in islice(drawn, CASES.get(family, 1))]
    lopsided = _lopsided(bench)
    for step, change in WITHOUT.items():
        with patch.object(adaptive, "TUNING", replace(adaptive.TUNING, **change)):
            rates = {
                family: np.mean(
                    [case.rates(np.asarray(tests_of(case.dataset)[0].gene_q_value)) for case in own], axis=0
                )
                for family, own in panel.items()
            }
            fly = [fly_q_values(bench, ("RRM2",))[0], fly_q_values(bench, ("RRM2", "WT", "SF1"))[0]]
            drug = tests_of(_truths.drug_study(bench, "A375"))[0].columns["event_q_value"]
            false_calls = sum(
                np.sum(np.asarray(tests_of(dataset)[0].gene_q_value) <= CALL_LEVEL) for dataset in lopsided
            )
        alone, with_others, events = (np.sum(q <= CALL_LEVEL) for q in (*fly, drug))
        parts = [f"{family} {fdr:.3f} / {tpr:.3f}" for family, (fdr, tpr) in rates.items()]
        parts += [f"fly RRM2 {alone:,} genes, and {with_others:,} beside two more groups", f"A375 {events:,} events"]
        parts += [f"{false_calls} false calls in {len(lopsided)} splits of 3 people against 60"]
        fdr, tpr = np.mean(list(rates.values())[: _truths.TRANSCRIPT_FAMILIES], axis=0)
        yield Figure(f"Without {step}", tpr, "TPR", detail=f"FDR {fdr:.3f}. " + "; ".join(parts))


def _testable(case: Case) -> Case:
    """Without the genes that have one feature or no reads, which only take time."""
    counts = case.dataset.counts
    assert counts is not None
    kept = (counts.gene_sizes > 1) & counts.gene_totals.any(axis=1)
    dataset = replace(case.dataset, counts=counts.select(kept[counts.gene_index] & (counts.feature_sums > 0)))
    return replace(case, dataset=dataset, changed=case.changed[kept])


def _lopsided(bench: Bench) -> list[Dataset]:
    """Random splits of one population, with nothing planted."""
    table, rng = (
        pd.read_csv(bench.given("data/counts/geuvadis-chr19/counts.tsv.gz"), sep="\t"),
        np.random.default_rng(0),
    )
    sheet = pd.DataFrame({"condition": ["A"] * 60 + ["B"] * 3}, [f"s{number}" for number in range(63)])
    draws = (table[rng.permutation(table.columns[2:])[:63]].to_numpy() for _ in range(8))
    return [Dataset(sheet, Counts.grouped(table.iloc[:, :2], list(sheet.index), own, "transcript")) for own in draws]

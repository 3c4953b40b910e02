"""The studies that judge the default test: the panel of planted changes, and real ones that check themselves."""

import runpy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from benchmarks._peers import read_counts
from benchmarks.harness import Bench
from dtu_engine import Counts, Dataset, Inputs, Settings, read_study
from dtu_engine.analysis.apply import apply_method
from dtu_engine.analysis.pipeline import described
from dtu_engine.analysis.plan import plan_analysis
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.result import Tests
from dtu_engine.thresholds import CALL_LEVEL

FLY_GROUPS = ("WT", "Beta5", "GSlinker", "RRM2", "SF1", "d38")
CELL_LINES = ("501-MEL", "A375", "SK-MEL-239")
TRANSCRIPT_FAMILIES = 7
"""The panel's first families."""


@dataclass(frozen=True, eq=False)
class Case:
    dataset: Dataset
    changed: np.ndarray
    """For each gene of the counts."""
    changed_in_all: int

    def rates(self, q: np.ndarray) -> tuple[float, float]:
        """The FDR and the TPR."""
        called = q <= CALL_LEVEL
        return np.sum(called & ~self.changed) / max(called.sum(), 1), np.sum(
            called & self.changed
        ) / self.changed_in_all


@cache
def _panel(bench: Bench) -> dict[str, Any]:
    return runpy.run_path(str(bench.given("panel/panel.py")))


def families(bench: Bench) -> dict[str, Any]:
    """The panel's, and three people against three."""
    panel = _panel(bench)

    def few_people(rng: np.random.Generator) -> Iterator[Any]:
        table = panel["table"]("geuvadis-chr19/counts.tsv.gz")
        return (panel["planted"](table, list(table.columns[2:]), 3, rng) for _ in range(12))

    return panel["FAMILIES"] | {"geuvadis-3v3": few_people}


def cases(bench: Bench, family: str, seed: int) -> Iterator[Case]:
    """Those that the panel's script draws with this seed."""
    for table, control, treated, changed in families(bench)[family](np.random.default_rng([seed, *family.encode()])):
        table, samples = table.dropna(subset="gene_id"), control + treated
        values = table[samples].to_numpy()
        counts = Counts.grouped(table[["feature_id", "gene_id"]], samples, values, "transcript")
        counts = replace(counts, kind="exon") if "exons" in family else counts
        sheet = pd.DataFrame({"condition": ["A"] * len(control) + ["B"] * len(treated)}, samples)
        yield Case(Dataset(sheet, counts), counts.gene_ids.isin(changed).to_numpy(), len(changed))


def tests_of(dataset: Dataset, settings: Settings | None = None) -> list[Tests]:
    """The tests of an analysis, without its tables and checks."""
    assert dataset.counts is not None
    plan = plan_analysis(dataset.samples, described(dataset), settings or Settings())
    return apply_method(dataset.counts.select_samples(list(plan.design.samples.index)), plan.design, plan.settings)


@cache
def _fly(bench: Bench) -> Dataset:
    return read_counts(*bench.study("ls2-fly"))


def fly_q_values(bench: Bench, groups: tuple[str, ...], **options: Any) -> list[np.ndarray]:
    """The genes' q-values for each group against GFP, in one analysis of just these groups."""
    dataset = _fly(bench)
    others = dataset.samples.index[~dataset.samples["condition"].isin(["GFP", *groups])]
    settings = Settings(exclude=list(others), contrast=[f"{group} vs GFP" for group in groups], **options)
    return [np.asarray(tests.gene_q_value) for tests in tests_of(dataset, settings)]


@cache
def drug_study(bench: Bench, line: str) -> Dataset:
    return read_study(Inputs(folder=bench.given("data/tools/rmats-indisulam", line)), SERIAL)

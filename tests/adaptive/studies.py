"""Dirichlet-multinomial studies, with the nuisances that real ones have."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dtu_engine import Counts, Settings
from dtu_engine.analysis.apply import apply_method
from dtu_engine.design.formula import build_design
from tests.core.studies import sheet


@dataclass
class Study:
    counts: Counts
    sheet: pd.DataFrame
    changed: np.ndarray
    """Per gene."""

    def design(self, **options):
        return build_design(self.sheet, Settings(**options))

    def run(self, **options):
        """The tests of each contrast."""
        return apply_method(self.counts, self.design(**options), Settings(filter="none", **options))

    def rates(self, tests):
        """The false discovery proportion and the power at q <= 0.05."""
        called = tests.gene_q_value <= 0.05
        return np.sum(called & ~self.changed) / max(called.sum(), 1), called[self.changed].mean()


def study(
    condition="AAABBB",
    genes=2000,
    changed=0.0,
    small_shifts=0.0,
    response=None,
    batch=None,
    donors=None,
    noise=1.0,
    level_change=1.0,
    libraries=1.0,
    concentration=100.0,
    seed=0,
):
    """A share `changed` of the genes shift their log abundances in the last group, and the rest by `small_shifts`.

    Per sample, `response` scales the shifts, `batch` is a hidden factor, `donors` are codes, `noise` scales the
    biological variance and `libraries` the depth. In the last group, genes go up or down by `level_change`.
    """
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 7, genes)
    gene, starts, samples = np.repeat(np.arange(genes), sizes), np.cumsum(sizes) - sizes, len(condition)
    last = np.array([group == max(condition) for group in condition])

    def shares(abundance):
        return abundance / np.add.reduceat(abundance, starts)[gene]

    is_changed = np.arange(genes) < changed * genes
    shifts = rng.normal(size=len(gene)) * np.where(is_changed, 1.5, small_shifts)[gene]
    logs = np.log(rng.gamma(0.8, size=(len(gene), 1)) + 0.01) + np.outer(shifts, last if response is None else response)
    if batch is not None:
        logs += np.outer(rng.normal(0, 0.25, len(gene)), batch)
    if donors is not None:
        logs += rng.normal(0, 0.7, (len(gene), max(donors) + 1))[:, donors]
    precision = concentration * rng.lognormal(0, 0.7, (genes, 1))[gene] / noise
    usage = shares(rng.gamma(precision * shares(np.exp(logs))) + 1e-300)
    totals = rng.lognormal(5.5, 1.3, (genes, 1)) * rng.lognormal(0, 0.2, (genes, samples)) * libraries
    totals *= level_change ** np.outer(rng.integers(-1, 2, genes), last - 0.5)
    table = sheet(condition, **({} if donors is None else {"donor": [f"d{code}" for code in donors]}))
    features = pd.DataFrame({"feature_id": [f"f{row}" for row in range(len(gene))], "gene_id": gene.astype(str)})
    return Study(Counts.grouped(features, table.index, rng.poisson(usage * totals[gene])), table, is_changed)


def at_most_nominal(p, level, slack=1.25):
    """Whether the share of p-values under `level` is within `slack` times it, give or take three standard errors.

    The root of a count is near normal even where less than one is expected.
    """
    p = p[~np.isnan(p)]
    return np.sqrt(np.sum(p < level)) <= np.sqrt(slack * level * len(p)) + 3 * 0.5

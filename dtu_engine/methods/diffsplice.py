"""DiffSplice (Hu et al. 2013): a permutation test of the Jensen-Shannon distance between a module's mixes of paths.

The null hypothesis is that the samples of both groups are exchangeable. The statistic is the distance between the
groups over that within them plus a penalty for few reads. Few samples have few permutations, so the statistics of all
modules form one null distribution. Every path shows its module's result.
"""

import numpy as np
from scipy.special import entr

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.errors import InputError
from dtu_engine.methods._pairs import compared_samples, relabellings
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import among
from dtu_engine.stats.multiple_testing import benjamini_hochberg, simes

PERMUTATIONS = 100
MIN_READS = 10
"""Of a module, in each group's average sample."""


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    if "module" not in counts.features:
        raise InputError("The method 'diffsplice' builds its own modules. Give it alignments or a table of junctions.")
    module = counts.features.groupby(["gene_id", "module"], sort=False).ngroup().to_numpy()
    firsts = np.flatnonzero(np.diff(module, prepend=-1))
    gene_offsets, found = np.searchsorted(firsts, counts.gene_offsets), []
    for groups, step in zip(compared_samples(design), runtime.shares(len(design.contrasts)), strict=True):
        columns = np.concatenate(groups)
        tested = np.arange(len(columns)) >= len(groups[0])
        totals = counts.totals(firsts)[:, columns]
        deep = (totals[:, tested].mean(axis=1) >= MIN_READS) & (totals[:, ~tested].mean(axis=1) >= MIN_READS)
        others = relabellings(tested, PERMUTATIONS, np.random.default_rng(settings.seed))
        others = others[(others != tested).any(axis=1) & (others == tested).any(axis=1)]
        p, statistic, distance = np.full((3, len(firsts)), np.nan)
        if deep.any() and len(others):
            modules = _Modules(counts.usage(deep[module])[:, columns], module[deep[module]], totals[deep])
            observed, between = modules.statistic(tested)
            null = np.sort([own for own, _ in step.map(modules.statistic, list(others))], axis=None)
            larger = len(null) - np.searchsorted(null, observed - 1e-9)
            p, statistic, distance = (among(x, deep) for x in ((larger + 1) / (len(null) + 1), observed, between))
        gene_p = simes(p, gene_offsets)
        gene_q = benjamini_hochberg(gene_p)
        q = np.maximum(benjamini_hochberg(p)[module], gene_q[counts.gene_index])
        untested = {f"the module has under {MIN_READS} reads a sample in one group": ~deep[module]}
        found.append(
            Tests(p[module], statistic[module], gene_p, gene_q, q, untested, {"js_distance": distance[module]})
        )
    return found


class _Modules:
    """The paths' shares by samples. A sample without reads in a module has no say in it."""

    def __init__(self, shares: np.ndarray, module: np.ndarray, totals: np.ndarray) -> None:
        self.shares, self.seen = np.nan_to_num(shares), ~np.isnan(shares)
        self.firsts = np.flatnonzero(np.diff(module, prepend=-1))
        self.entropies = entr(self.shares)
        # The distance that sampling alone gives one sample from its true mix.
        paths = np.diff(self.firsts, append=len(module))
        self.penalty = np.sqrt(np.maximum(paths - 1, 1) / (8 * totals.mean(axis=1)))

    def statistic(self, tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The statistic for one labelling of the samples, and the distance between its groups."""
        means = np.column_stack(
            [self.shares @ own / np.maximum(self.seen @ (1.0 * own), 1) for own in (~tested, tested)]
        )
        entropies, group = entr(means), tested.astype(int)
        between = self._divergence(entr(means.mean(axis=1)) - entropies.mean(axis=1))
        gaps = entr((self.shares + means[:, group]) / 2) - (self.entropies + entropies[:, group]) / 2
        within = self._divergence((gaps * self.seen).sum(axis=1))
        samples = self.seen[self.firsts]
        sizes = np.array([samples[:, own].sum(axis=1) for own in (~tested, tested)])
        spread = np.sqrt(within / np.maximum(sizes.sum(axis=0) - 2, 1))
        scale = np.sqrt(sizes.prod(axis=0) / sizes.sum(axis=0))
        return scale * np.sqrt(between) / (spread + self.penalty), np.sqrt(between)

    def _divergence(self, of_paths: np.ndarray) -> np.ndarray:
        return np.maximum(np.add.reduceat(of_paths, self.firsts), 0)

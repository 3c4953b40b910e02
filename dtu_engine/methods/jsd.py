"""The Jensen-Shannon test of a gene's isoform mix, after cuffdiff (Trapnell et al. 2010, 2013).

The null hypothesis is that both groups have the same mix. Near it, the divergence between two mixes is a chi-square
distance, so the divergence between the groups is compared with that of the replicates from their groups by a moderated
F-test, where cuffdiff draws samples.
"""

import numpy as np
from scipy.special import rel_entr

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.methods._pairs import compared_samples, mean_and_variance
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import among
from dtu_engine.stats.distributions import f_tail
from dtu_engine.stats.moderation import moderate


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    usage, found = counts.usage(), []

    def divergence(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        middle = (first + second) / 2
        return np.maximum(counts.sum_by_gene(rel_entr(first, middle) + rel_entr(second, middle)) / 2, 0)

    for groups in runtime.each(list(compared_samples(design))):
        means = [mean_and_variance(usage[:, group])[0] for group in groups]
        between = divergence(*means)
        within = sum(
            np.nansum(divergence(usage[:, group], mean[:, None]), axis=1)
            for group, mean in zip(groups, means, strict=True)
        )
        first, second = ((counts.gene_totals[:, group] > 0).sum(axis=1) for group in groups)
        free = counts.sum_by_gene(means[0] + means[1] > 0) - 1
        df = (first + second - 2) * free
        tested = ~np.isnan(between) & (df > 0)
        p = np.full(len(between), np.nan)
        if tested.any():
            depth = np.log(counts.gene_totals[:, np.concatenate(groups)].mean(axis=1)[tested])
            noise = moderate(np.asarray(within)[tested] / df[tested], df[tested].astype(float), depth)
            ratio = (between * first * second)[tested] / ((first + second) * free)[tested] / noise.variance
            p = among(f_tail(ratio, free[tested], noise.df), tested)
        none = np.full(len(usage), np.nan)
        reasons = {
            "a single isoform or sample has reads": ~tested[counts.gene_index],
            "jsd tests whole genes": np.isnan(none),
        }
        found.append(Tests(none, none, p, untested=reasons, gene_columns={"js_distance": np.sqrt(between)}))
    return found

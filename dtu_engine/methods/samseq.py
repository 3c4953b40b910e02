"""SAMseq (Li and Tibshirani 2013): Wilcoxon's statistic on counts resampled to one depth, with SAM's FDR.

The null hypothesis is that the samples of both groups are exchangeable. The p-value is the share of all genes' permuted
statistics that are as large. Under four or five replicates there are too few permutations to call anything.
"""

import numpy as np

from dtu_engine.methods._pairs import relabellings
from dtu_engine.methods._two_groups import Evidence, TwoGroups, by_contrast

RESAMPLINGS = 20
PERMUTATIONS = 100
_DELTAS = 200


@by_contrast
def test(pair: TwoGroups) -> Evidence:
    depths = _depths(pair.values)
    means = pair.values * np.exp(np.log(depths).mean()) / depths
    ranks = np.zeros(means.shape)
    for _ in range(RESAMPLINGS):
        drawn = pair.rng.poisson(means) + pair.rng.uniform(0, 0.1, means.shape)
        ranks += drawn.argsort(axis=1).argsort(axis=1) - (len(depths) - 1) / 2
    statistic = ranks @ pair.tested / RESAMPLINGS
    permuted = np.sort(relabellings(pair.tested, PERMUTATIONS, pair.rng) @ ranks.T / RESAMPLINGS, axis=1)
    null = np.sort(np.abs(permuted), axis=None)
    p = (len(null) - np.searchsorted(null, np.abs(statistic)) + 1) / (len(null) + 1)
    return Evidence(p, statistic, _sam_q_values(statistic, permuted))


def _depths(y: np.ndarray) -> np.ndarray:
    """Library sizes from the half of the genes that fit a Poisson model moderately well (Li et al. 2012)."""
    depths = y.sum(axis=0) / y.sum()
    for _ in range(5):
        expected = np.outer(y.sum(axis=1), depths)
        misfit = ((y - expected) ** 2 / expected).sum(axis=1)
        low, high = np.quantile(misfit, [0.25, 0.75])
        sums = np.maximum(y[(misfit >= low) & (misfit <= high)].sum(axis=0), 1)
        depths = sums / sums.sum()
    return depths


def _sam_q_values(statistic: np.ndarray, permuted: np.ndarray) -> np.ndarray:
    """The least FDR at which SAM calls each gene (Tusher et al. 2001). Each permutation's statistics are sorted.

    For a distance delta, SAM calls all genes beyond the first on either side that lies so far from its expected order
    statistic. The FDR is the median number of permuted statistics beyond those cuts, times the share of null genes.
    """
    ordered, expected, count = np.sort(statistic), permuted.mean(axis=0), len(statistic)
    low, high = np.quantile(permuted, [0.25, 0.75])
    null_share = min(2 * np.mean((statistic >= low) & (statistic <= high)), 1)
    deltas = np.linspace(0, np.abs(ordered - expected).max(), _DELTAS)
    up = np.maximum.accumulate(np.where(expected > 0, ordered - expected, -1))
    down = np.maximum.accumulate(np.where(expected < 0, expected - ordered, -1)[::-1])
    upper = np.append(ordered, np.inf)[np.searchsorted(up, deltas, "right")]
    lower = np.append(ordered[::-1], -np.inf)[np.searchsorted(down, deltas, "right")]

    def beyond(values: np.ndarray) -> np.ndarray:
        return count - np.searchsorted(values, upper) + np.searchsorted(values, lower, "right")

    fdr = null_share * np.median([beyond(values) for values in permuted], axis=0) / np.maximum(beyond(ordered), 1)
    calling = np.maximum(np.searchsorted(upper, statistic, "right"), np.searchsorted(-lower, -statistic, "right"))
    return np.minimum.accumulate(np.append(1, fdr))[calling]

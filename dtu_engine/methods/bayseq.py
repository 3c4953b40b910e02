"""baySeq (Hardcastle and Kelly 2010): the posterior probability that two groups share one negative binomial.

The prior of a gene's mean and dispersion is the estimates of a sample of the other genes. The statistic is the log
Bayes factor for a change.
"""

import numpy as np
from scipy import sparse, special

from dtu_engine.methods._pairs import bayesian_fdr
from dtu_engine.methods._two_groups import POSTERIOR, Evidence, TwoGroups, by_contrast
from dtu_engine.stats.blocks import in_blocks

PRIOR_GENES = 5000
_LOG_DISPERSIONS = (-14.0, 5.0)
_BLOCK = 64


@by_contrast
def test(pair: TwoGroups) -> Evidence:
    rows = len(pair.values)
    sampled = pair.rng.choice(rows, min(PRIOR_GENES, rows), replace=False)
    shape = 1 / _quasi_dispersions(pair, pair.values[sampled])
    sets = [np.ones(len(pair.sizes), bool), *pair.groups]
    means = [_fit_rate(pair.values[sampled][:, own], pair.sizes[own], shape)[:, None] * pair.sizes[own] for own in sets]
    # Counts repeat, so the gamma function is taken once for each distinct count.
    distinct, place = np.unique(pair.values, return_inverse=True)
    tallies = [_tally(place[:, group], len(distinct)) for group in pair.groups]
    columns = [pair.values[:, own] for own in sets]

    def log_sums(block: slice) -> list[np.ndarray]:
        r = shape[block]
        table = special.gammaln(distinct[:, None] + r) - special.gammaln(r)
        first, second = (tally @ table for tally in tallies)
        found = []
        for logs, y, mean in zip((first + second, first, second), columns, means, strict=True):
            ratio = mean[block].T / r
            logs += y @ np.log(ratio / (1 + ratio)) - r * np.log1p(ratio).sum(axis=0)
            logs[sampled[block], np.arange(len(r))] = -1e300  # No gene is part of its own prior.
            top = logs.max(axis=1, keepdims=True)
            logs -= top
            found.append(top.T + np.log(np.exp(logs.clip(-80).astype(np.float32)).sum(axis=1)))
        return found

    same, first, second = (
        special.logsumexp(parts, axis=0) - np.log(len(sampled) - 1)
        for parts in in_blocks(log_sums, len(sampled), _BLOCK, pair.runtime)
    )
    log_factor = first + second - same
    # The prior probability of a change is the share of genes for which the BIC prefers it.
    changed = np.clip(np.mean(2 * log_factor > np.log(len(pair.sizes))), 1 / rows, 1 - 1 / rows)
    unchanged = special.expit(-log_factor - special.logit(changed))
    return Evidence(unchanged, log_factor, bayesian_fdr(unchanged), note=POSTERIOR)


def _tally(places: np.ndarray, size: int) -> sparse.csr_array:
    """Rows by distinct counts: how often each occurs."""
    starts = np.arange(0, places.size + 1, places.shape[1])
    return sparse.csr_array((np.ones(places.size), places.ravel(), starts), (len(places), size))


def _fit_rate(y: np.ndarray, sizes: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Each row's mean at size 1 by maximum likelihood. Without reads, the mean at which that is as likely as not."""
    rate = y.sum(axis=1) / sizes.sum()
    for _ in range(3):
        weights = 1 / (shape[:, None] + rate[:, None] * sizes)
        rate = (weights * y).sum(axis=1) / (weights @ sizes)
    return np.where(rate > 0, rate, np.log(2) / sizes.sum())


def _quasi_dispersions(pair: TwoGroups, y: np.ndarray) -> np.ndarray:
    """By bisection, the dispersions at which the deviance from the groups' means is one less than the samples."""
    low, high = (np.full(len(y), bound) for bound in _LOG_DISPERSIONS)
    for _ in range(14):
        middle = (low + high) / 2
        shape = np.exp(-middle)
        rates = np.array([_fit_rate(y[:, group], pair.sizes[group], shape) for group in pair.groups])
        mean, r = pair.per_sample(rates * (pair.sums(y) > 0)) * pair.sizes, shape[:, None]
        deviance = 2 * (special.rel_entr(y, mean) - special.rel_entr(y + r, mean + r)).sum(axis=1)
        too_small = deviance > y.shape[1] - 1
        low, high = np.where(too_small, middle, low), np.where(too_small, high, middle)
    return np.exp((low + high) / 2)

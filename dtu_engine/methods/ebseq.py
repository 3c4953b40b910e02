"""EBSeq (Leng et al. 2013): the posterior probability that two groups share one negative binomial.

A count is NB(r * size, q). Each gene's r comes from its moments, and q has a beta prior that EM fits to all genes
along with the share that change. The statistic is the log Bayes factor for a change.
"""

import numpy as np
from scipy import optimize, special

from dtu_engine.methods._pairs import bayesian_fdr
from dtu_engine.methods._two_groups import POSTERIOR, Evidence, TwoGroups, by_contrast
from dtu_engine.stats.normalisation import median_of_ratios

ROUNDS = 10
_NEARLY_POISSON = 1 - 1e-10
"""The q of a gene whose variance is under its mean."""


@by_contrast
def test(pair: TwoGroups) -> Evidence:
    y, sizes = pair.values, median_of_ratios(pair.values)
    squares = (y - pair.per_sample(pair.means(y / sizes)) * sizes) ** 2 / sizes
    replicated = [group.sum() > 1 for group in pair.groups]
    mean, variance = (y / sizes).mean(axis=1), pair.means(squares)[replicated].mean(axis=0)
    overdispersed = variance > mean
    q = np.where(overdispersed, mean / np.maximum(variance, mean), _NEARLY_POISSON)
    shapes, sums = np.outer(pair.sums(sizes), mean * q / (1 - q)), pair.sums(y)
    # Three sets of samples: both groups together, and each alone.
    shapes, sums = np.vstack([shapes.sum(axis=0), shapes]), np.vstack([sums.sum(axis=0), sums])

    def log_factors(prior: np.ndarray) -> np.ndarray:
        logs = special.betaln(prior[0] + shapes, prior[1] + sums) - special.betaln(*prior)
        odds = np.log(shapes[1:] / shapes[0])
        # Where r is huge, its powers cancel between the sets exactly, but not in floating point.
        limit = special.gammaln(prior[1] + sums) - prior[1] * np.log(shapes) - special.betaln(*prior)
        limit[1:] -= sums[1:] * odds
        return np.where(overdispersed, logs[1] + logs[2] - logs[0], limit[1] + limit[2] - limit[0])

    prior, changed = np.array([0.5, 0.5]), 0.5
    for _ in range(ROUNDS if overdispersed.any() else 0):
        posterior = special.expit(log_factors(prior) + special.logit(changed))[overdispersed]
        weights = np.array([1 - posterior, posterior, posterior])
        prior = _fit_beta(shapes[:, overdispersed], sums[:, overdispersed], weights, prior)
        changed = np.clip(posterior.mean(), 1e-6, 1 - 1e-6)
    log_factor = log_factors(prior)
    unchanged = special.expit(-log_factor - special.logit(changed))
    return Evidence(unchanged, log_factor, bayesian_fdr(unchanged), note=POSTERIOR)


def _fit_beta(shapes: np.ndarray, sums: np.ndarray, weights: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The beta prior that maximises the weighted marginal likelihood."""
    weights = weights / weights.sum()

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        prior = np.exp(logs)
        a, b = prior[0] + shapes, prior[1] + sums
        value = np.sum(weights * special.betaln(a, b)) - special.betaln(*prior)
        first, second, both = (np.sum(weights * special.digamma(part)) for part in (a, b, a + b))
        slope = np.array([first, second]) - both - special.digamma(prior) + special.digamma(prior.sum())
        return -value, -slope * prior

    return np.exp(optimize.minimize(loss, np.log(start), jac=True, method="L-BFGS-B", bounds=[(-7, 9)] * 2).x)

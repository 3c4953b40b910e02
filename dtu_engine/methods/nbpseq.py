"""NBPSeq (Di et al. 2011): an exact test of thinned counts, whose dispersion is a power of the mean.

The null hypothesis is that both groups have the same mean count. Genes of one mean share one dispersion, so a noisy
gene is called too easily. The statistic is the difference between the groups' thinned means.
"""

import numpy as np
from scipy import optimize, special

from dtu_engine.methods._conditional import conditional_tails
from dtu_engine.methods._two_groups import Evidence, TwoGroups, by_contrast

_LOG_SHAPES = (-5.0, 14.0)
"""From far noisier than any gene to Poisson."""


@by_contrast
def test(pair: TwoGroups) -> Evidence:
    thinned = pair.rng.binomial(pair.values.astype(np.int64), pair.sizes.min() / pair.sizes).astype(float)
    replicates = pair.sums(np.ones(thinned.shape[1]))[:, None]
    sums, mean = pair.sums(thinned), np.maximum(thinned.mean(axis=1), 0.5 / thinned.shape[1])
    level = np.log(mean) - np.log(mean).mean()

    def shapes(line: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(line[0] + line[1] * level, *_LOG_SHAPES))

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the mean log likelihood given each group's sum, and its gradient."""
        shape = shapes(line)
        own, summed = thinned + shape[:, None], replicates * shape
        value = special.gammaln(own).sum(axis=1) - thinned.shape[1] * special.gammaln(shape)
        value += (special.gammaln(summed) - special.gammaln(sums + summed)).sum(axis=0)
        slope = special.digamma(own).sum(axis=1) - thinned.shape[1] * special.digamma(shape)
        slope += (replicates * (special.digamma(summed) - special.digamma(sums + summed))).sum(axis=0)
        return -value.mean(), -np.array([np.mean(slope * shape), np.mean(slope * shape * level)])

    shape = shapes(optimize.minimize(loss, [2.0, 0.0], jac=True, method="BFGS", options={"gtol": 1e-4}).x)
    p = conditional_tails(sums, replicates * mean, replicates * shape)[2]
    before, after = sums / replicates
    return Evidence(np.minimum(p, 1), after - before, columns={"dispersion": 1 / shape})

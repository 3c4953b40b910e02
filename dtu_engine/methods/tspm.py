"""The two-stage Poisson model (Auer and Doerge 2011).

The null hypothesis is that both groups have the same mean count. Genes that a score test finds overdispersed get a
quasi-likelihood F-test, the others a Poisson likelihood-ratio test, and each list is adjusted on its own.
"""

import numpy as np
from scipy import special

from dtu_engine.methods._two_groups import Evidence, TwoGroups, by_contrast
from dtu_engine.stats.distributions import chi_square_tail, f_tail
from dtu_engine.stats.multiple_testing import benjamini_hochberg

BAND_LEVEL = 0.05


@by_contrast
def test(pair: TwoGroups) -> Evidence:
    y, sizes, df = pair.values, pair.sizes, len(pair.sizes) - 2
    leverage = sizes / pair.sums(sizes)[pair.tested.astype(int)]
    full, null = pair.per_sample(pair.sums(y)) * leverage, np.outer(y.sum(axis=1), sizes / sizes.sum())
    deviance, null_deviance = (2 * special.rel_entr(y, means).sum(axis=1) for means in (full, null))
    ratio = np.maximum(null_deviance - deviance, 0)
    # The score of Dean (1992), adjusted for the fitted means. A silent group adds nothing to it.
    excess = (y - full) ** 2 - y + leverage * full
    score = np.divide(excess, full, np.zeros(y.shape), where=full > 0).sum(axis=1) ** 2 / (2 * len(sizes))
    pearson = np.divide((y - full) ** 2, full, np.zeros(y.shape), where=full > 0).sum(axis=1)
    overdispersed = _above_band(score)
    statistic = np.where(overdispersed, ratio / np.maximum(pearson / df, 1e-8), ratio)
    p = np.where(overdispersed, f_tail(statistic, 1, df), chi_square_tail(ratio, 1))
    q = np.fmin(*(benjamini_hochberg(np.where(listed, p, np.nan)) for listed in (overdispersed, ~overdispersed)))
    return Evidence(p, statistic, q, {"overdispersed": overdispersed})


def _above_band(scores: np.ndarray) -> np.ndarray:
    """The scores from where their chi-square quantile plot, past its mean of 1, leaves the Working-Hotelling band."""
    ordered, count = np.sort(scores), len(scores)
    share = (np.arange(count) + 0.5) / count
    expected = special.chdtri(1, 1 - share)
    density = np.exp(-expected / 2) / np.sqrt(2 * np.pi * expected)
    width = np.sqrt(2 * special.fdtri(2, count - 2, 1 - BAND_LEVEL) * share * (1 - share) / count) / density
    return scores >= ordered[ordered > np.maximum(expected + width, 1)].min(initial=np.inf)

"""The exact test for two groups of negative-binomial counts (Robinson and Smyth 2008, Biostatistics 9:321)."""

import numpy as np
from scipy import special

from dtu_engine.compute.accelerate import kernel
from dtu_engine.stats.glm import fit_glm
from dtu_engine.stats.linear import Model

LARGE_SUM = 900
"""Where both groups have more reads than this, a beta distribution stands in for the sum."""


def exact_test(counts: np.ndarray, libraries: np.ndarray, dispersion: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Twice the smaller tail probability of the sum in the samples that `first` marks, given each row's total."""
    p = np.ones(len(counts))
    rows = np.flatnonzero(counts.any(axis=1))
    dispersion = dispersion[rows]
    equalised = _equalise(counts[rows], np.broadcast_to(libraries, counts.shape)[rows], dispersion)
    sums, sizes = np.array([equalised @ first, equalised @ ~first]), np.array([[first.sum()], [(~first).sum()]])
    large = (np.rint(sums) > LARGE_SUM).all(axis=0)
    p[rows[large]] = _by_beta(sums[:, large], sizes, dispersion[large])
    p[rows[~large]] = _by_summing(np.rint(sums[:, ~large]), sizes, dispersion[~large])
    return np.minimum(p, 1)


def _equalise(counts: np.ndarray, libraries: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    """The counts that have the same quantiles at one common library size: the mean of a normal and a gamma mapping."""
    given = fit_glm(Model(np.ones((counts.shape[1], 1))), counts, libraries, dispersion, deviance=False).means
    common = np.exp(np.log(given).mean(axis=1, keepdims=True)) * np.ones(counts.shape)
    scale, common_scale = 1 + dispersion[:, None] * given, 1 + dispersion[:, None] * common
    by_normal = common + (counts - given) * np.sqrt(common * common_scale / (given * scale))
    shape, common_shape, x = given / scale, common / common_scale, counts / scale
    high, by_gamma = counts >= given, np.empty(counts.shape)
    by_gamma[high] = special.gammainccinv(common_shape[high], special.gammaincc(shape[high], x[high]))
    by_gamma[~high] = special.gammaincinv(common_shape[~high], special.gammainc(shape[~high], x[~high]))
    # A tail too small for a float leaves the normal mapping alone.
    return (by_normal + np.where(np.isfinite(by_gamma), by_gamma * common_scale, by_normal)) / 2


def _by_beta(sums: np.ndarray, sizes: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    total = sums.sum(axis=0)
    mean = total / sizes.sum()
    shapes = sizes * mean / (1 + dispersion * mean)
    return 2 * special.betainc(shapes, shapes[::-1], (sums + 0.5) / total).min(axis=0)


def _by_summing(sums: np.ndarray, sizes: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    """Given the total, the sum of the group with the lower mean is beta-binomial."""
    sums, shapes = np.maximum(sums, 0), sizes / dispersion
    means = sums / sizes
    low, high = np.where(means[0] < means[1], sums, sums[::-1])
    a, b = np.where(means[0] < means[1], shapes, shapes[::-1])
    ways = -np.log1p(low + high) - special.betaln(low + 1, high + 1)
    tails = np.empty(len(low))
    _relative_tails(low, high, a, b, tails)
    p = 2 * np.exp(ways + special.betaln(low + a, high + b) - special.betaln(a, b) + np.log(tails))
    return np.where(means[0] == means[1], 1, p)


@kernel
def _relative_tails(low: np.ndarray, high: np.ndarray, a: np.ndarray, b: np.ndarray, tails: np.ndarray) -> None:
    """P(X <= low) / P(X = low) for a beta-binomial X of low + high trials."""
    for row in range(len(low)):
        term = total = 1.0
        for k in range(int(low[row]), 0, -1):
            other = high[row] + low[row] - k
            term *= k * (other + b[row]) / ((other + 1) * (k - 1 + a[row]))
            total += term
        tails[row] = total

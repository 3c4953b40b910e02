"""Dispersions as in DESeq2 (Love, Huber and Anders 2014, Genome Biology 15:550), which DEXSeq uses too.

Each row gets a Cox-Reid estimate; a trend over the mean count is fitted to those; the estimates are then shrunk
towards the trend under a log-normal prior, except where they lie far above it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from dtu_engine.compute.runtime import Runtime
from dtu_engine.stats.blocks import in_blocks
from dtu_engine.stats.glm import (
    MIN_DISPERSION,
    ascend_dispersion,
    fit_glm,
    max_dispersion,
    maximise_dispersion,
    of_rows,
)
from dtu_engine.stats.linear import Model
from dtu_engine.stats.smoothing import local_quadratic

MEAN_FLOOR = 0.5
"""Smaller fitted means count as this in weights and in the dispersion's likelihood."""
INFORMATIVE = 100 * MIN_DISPERSION
"""Estimates below this say nothing about the trend."""
MIN_PRIOR_VARIANCE = 0.25
FEWEST_FOR_LOCAL_TREND = 10


@dataclass(frozen=True)
class Prior:
    trend: Callable[[np.ndarray], np.ndarray]
    """From mean counts to dispersions."""
    spread: float
    """The robust standard deviation of the log estimates around the trend."""
    variance: float
    """The part of its square that is not sampling error."""


@dataclass(frozen=True, eq=False)
class Dispersions:
    raw: np.ndarray
    trend: np.ndarray
    final: np.ndarray
    prior: Prior


def estimate_dispersions(
    model: Model,
    block: Callable[[slice], tuple[np.ndarray, np.ndarray]],
    base_mean: np.ndarray,
    runtime: Runtime,
    *,
    rounds: int = 1,
    prior: Prior | None = None,
) -> Dispersions:
    """Shrunken dispersions of the rows whose counts and sizes (see `stats.glm`) `block` gives, slice by slice.

    Means and dispersions are fitted in turn up to `rounds` times. The prior is learnt unless it is given.
    """
    count, size = len(base_mean), model.block_size
    raw, final = np.empty(count), np.empty(count)

    def estimate(rows: slice) -> np.ndarray:
        raw[rows], means = _raw_dispersions(model, *block(rows), rounds)
        return means.astype(np.float32)

    means = runtime.stage(0, 0.75, "Estimating dispersions").map_rows(estimate, count, size)
    learnt = prior or _learn_prior(raw, base_mean, model.residual_df)
    trend = learnt.trend(base_mean)

    def shrink(rows: slice) -> None:
        own, shared = raw[rows], trend[rows]
        start = np.where(own > 0.1 * shared, own, shared)
        mode = maximise_dispersion(model, block(rows)[0], means[rows.start // size], start, shared, learnt.variance)
        final[rows] = np.where(own > shared * np.exp(2 * learnt.spread), own, mode)

    runtime.stage(0.75, 1, "Shrinking dispersions").map_rows(shrink, count, size)
    return Dispersions(raw, trend, final, learnt)


def dispersion_trend(
    model: Model, block: Callable[[slice], tuple[np.ndarray, np.ndarray]], base_mean: np.ndarray, runtime: Runtime
) -> Callable[[np.ndarray], np.ndarray]:
    """Only the trend of `estimate_dispersions`."""
    (raw,) = in_blocks(
        lambda rows: _raw_dispersions(model, *block(rows), 1)[:1], len(base_mean), model.block_size, runtime
    )
    return _learn_prior(raw, base_mean, model.residual_df).trend


def _raw_dispersions(model: Model, counts: np.ndarray, sizes: np.ndarray, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's own estimate, and the means at which it was found."""
    dispersion, means = _moment_estimates(model, counts, sizes)
    means = np.maximum(means, MEAN_FLOOR)
    # With one coefficient for each group, least squares already gives good means.
    refit = counts.shape[1] > len(model.matrix) or not model.is_one_way
    least_gain = 1e-6 if rounds == 1 else 0.0
    rows, unfinished = np.arange(len(counts)), np.zeros(len(counts), bool)
    for _ in range(rounds):
        if refit:
            fit = fit_glm(model, counts[rows], of_rows(sizes, rows), dispersion[rows], floor=MEAN_FLOOR, deviance=False)
            means[rows] = np.maximum(fit.means, MEAN_FLOOR)
        # The search is in log dispersion, where the likelihood is flat near zero: a start at zero stays there.
        unfinished[rows] = False
        rows = rows[dispersion[rows] > MIN_DISPERSION]
        before = dispersion[rows]
        dispersion[rows], unfinished[rows] = ascend_dispersion(model, counts[rows], means[rows], before, least_gain)
        rows = rows[np.abs(np.log(dispersion[rows] / before)) > 0.05]
        if not len(rows):
            break
    dispersion[unfinished] = maximise_dispersion(model, counts[unfinished], means[unfinished], dispersion[unfinished])
    return dispersion, means


def _moment_estimates(model: Model, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The smaller of two method-of-moments dispersions, with and without the design, and least-squares means."""
    if counts.shape[1] > len(model.matrix):
        sizes = np.concatenate([sizes, sizes], axis=-1)
        scaled = counts / sizes
        own, rest = np.split(scaled, 2, axis=1)
        middle, half_gap = (own + rest) / 2, model.project(own - rest) / 2
        fitted = np.hstack([middle + half_gap, middle - half_gap])
    else:
        scaled = counts / sizes
        fitted = model.project(scaled)
    raised = np.maximum(fitted, 1)
    within = (((scaled - raised) ** 2 - raised) / raised**2).sum(axis=1) / model.residual_df
    mean = scaled.mean(axis=1)
    overall = (scaled.var(axis=1, ddof=1) - mean * (1 / sizes).mean(axis=-1)) / mean**2
    return np.clip(np.minimum(within, overall), MIN_DISPERSION, max_dispersion(counts.shape[1])), fitted * sizes


def _learn_prior(raw: np.ndarray, base_mean: np.ndarray, residual_df: int) -> Prior:
    """The trend and width of the prior, from each row's own estimate."""
    usable = raw > INFORMATIVE
    raw, base_mean = raw[usable], base_mean[usable]
    if not len(raw):
        return Prior(lambda mean: np.full(len(mean), MIN_DISPERSION), 0.0, MIN_PRIOR_VARIANCE)
    trend = _parametric_trend(raw, base_mean) or _local_trend(raw, base_mean)
    residuals = np.log(raw / trend(base_mean))
    spread = 1.4826 * float(np.median(np.abs(residuals - np.median(residuals))))
    if residual_df > 3:
        variance = spread**2 - float(special.polygamma(1, residual_df / 2))
    else:
        variance = _variance_by_histogram(residuals, residual_df)
    return Prior(trend, spread, max(variance, MIN_PRIOR_VARIANCE))


def _parametric_trend(raw: np.ndarray, base_mean: np.ndarray) -> Callable[[np.ndarray], np.ndarray] | None:
    """asymptote + extra / mean by gamma regression without outliers, or None if a coefficient is not positive."""
    inverse = 1 / base_mean
    line = np.array([0.1, 1.0])
    for _ in range(11):
        ratio = raw / (line[0] + line[1] * inverse)
        kept = (ratio > 1e-4) & (ratio < 15)
        previous, line = line, _gamma_line(inverse[kept], raw[kept], line)
        if not np.all(line > 0):
            return None
        if np.sum(np.log(line / previous) ** 2) < 1e-6:
            return lambda mean: line[0] + line[1] / mean
    return None


def _gamma_line(x: np.ndarray, y: np.ndarray, line: np.ndarray) -> np.ndarray:
    """Intercept and slope of a gamma GLM with the identity link, from a start that is positive at every x."""
    if len(x) < 3 or np.ptp(x) == 0:
        return np.full(2, np.nan)
    products = np.array([np.ones(len(x)), x, x * x, y, x * y])
    ends = np.array([x.min(), x.max()])
    for _ in range(25):
        fitted = line[0] + line[1] * x
        w, wx, wxx, wy, wxy = np.einsum("ij,j->i", products, 1 / (fitted * fitted))
        step = np.linalg.lstsq([[w, wx], [wx, wxx]], [wy, wxy])[0] - line
        while np.any(line[0] + step[0] + (line[1] + step[1]) * ends <= 0):
            step /= 2
        line = line + step
        if np.all(np.abs(step) < 1e-5 * np.abs(line)):
            break
    return line


def _local_trend(raw: np.ndarray, base_mean: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Local regression on the log scale, weighted by the mean; a constant where there are too few rows for that."""
    if len(raw) < FEWEST_FOR_LOCAL_TREND:
        return lambda mean: np.full(len(mean), raw.mean())
    x, y = np.log(base_mean), np.log(raw)
    anchors = np.linspace(x.min(), x.max(), 100)
    fitted = np.clip(local_quadratic(x, y, base_mean, anchors, 0.7), y.min(), y.max())
    return lambda mean: np.exp(np.interp(np.log(mean), anchors, fitted))


def _variance_by_histogram(residuals: np.ndarray, df: int) -> float:
    """The normal variance that, added to a log chi-square, is closest to the residuals in Kullback-Leibler divergence.

    With three degrees of freedom or fewer, the log chi-square is too skewed for subtracting variances.
    """
    edges = np.linspace(-10, 10, 41)
    observed = np.histogram(residuals, edges)[0] / len(residuals)
    if not observed.any():
        return 0.0
    observed /= observed.sum()
    fine = np.linspace(-20, 4, 121)
    mass = np.diff(special.chdtr(df, df * np.exp(fine)))
    gaps = edges[:, None] - (fine[1:] + fine[:-1]) / 2
    variances = np.linspace(1e-6, 8, 100)
    expected = np.diff(special.ndtr(gaps / np.sqrt(variances)[:, None, None]) @ mass)
    expected /= expected.sum(axis=1, keepdims=True)
    guard = min(observed[observed > 0].min(), 1e-4)
    divergence = np.log((observed + guard) / (expected + guard)) @ observed
    candidates = np.linspace(0, 8, 1000)
    return float(candidates[local_quadratic(variances, divergence, np.ones(100), candidates, 0.2).argmin()])

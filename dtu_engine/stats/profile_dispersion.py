"""Dispersions as in edgeR: weighted sums of Cox-Reid profile likelihoods (McCarthy, Chen and Smyth 2012, NAR 40:4288).

Each row's likelihood is evaluated on a grid of dispersions. Their sum gives the common dispersion, a moving average
over abundance gives the trend, and a row's own plus a multiple of that average gives its shrunken dispersion.
`libraries` are per sample, or rows by samples.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.stats.blocks import in_blocks
from dtu_engine.stats.glm import fit_glm, informative_counts, of_rows, profile_likelihood
from dtu_engine.stats.linear import Model
from dtu_engine.stats.moderation import Moderated, moderate
from dtu_engine.stats.normalisation import with_prior_count
from dtu_engine.stats.smoothing import local_means

GRID = 0.1 * 2.0 ** np.arange(-10, 11)
MIN_ROW_SUM = 5
"""Rows with fewer reads take the trend's value at its lowest abundance."""
FALLBACK_DISPERSION = 0.05
"""Where no row has that many."""


@dataclass(frozen=True, eq=False)
class Trend:
    dispersion: np.ndarray
    abundance: np.ndarray
    """Each row's log mean count per library read."""
    df: np.ndarray
    """Residual degrees of freedom, without the zeros that are fitted exactly."""
    used: np.ndarray
    """The mask of the rows that shaped the trend."""
    own: np.ndarray
    shared: np.ndarray
    """Used rows by `GRID`: their log likelihoods, and the moving average of those."""


def shrunken_coefficients(
    model: Model, counts: np.ndarray, libraries: np.ndarray, dispersion: np.ndarray | float, prior: float = 0.125
) -> np.ndarray:
    """Coefficients in natural logs, kept finite by a prior count."""
    return fit_glm(model, *with_prior_count(counts, libraries, prior), dispersion, deviance=False).coefficients


def fit_trend(model: Model, counts: np.ndarray, libraries: np.ndarray, runtime: Runtime) -> Trend:
    """The trend of dispersion over abundance."""
    used = counts.sum(axis=1) >= MIN_ROW_SUM

    def profile(rows: slice) -> list[np.ndarray]:
        y, sizes = counts[rows], of_rows(libraries, rows)
        informative, df = informative_counts(model, y, sizes)
        return [df, profile_likelihood(model, y[used[rows]], (sizes * informative)[used[rows]], GRID)]

    df, own = in_blocks(profile, len(counts), model.block_size, runtime.stage(0, 0.9, "Estimating dispersions"))
    own[df[used] == 0] = 0
    if not own.any():
        used, own = np.zeros(len(counts), bool), own[:0]
    common = _peaks(own.sum(axis=0, keepdims=True))[0] if used.any() else FALLBACK_DISPERSION
    intercept, overall = Model(np.ones((counts.shape[1], 1))), np.atleast_2d(libraries).mean(axis=0)

    def level(rows: slice) -> list[np.ndarray]:
        return [shrunken_coefficients(intercept, counts[rows], overall, common, prior=2)[:, 0]]

    (abundance,) = in_blocks(level, len(counts), model.block_size, runtime.stage(0.9, 1, ""))
    if not used.any():
        return Trend(np.full(len(counts), common), abundance, df, used, own, own)
    shared = local_means(abundance[used], own, min(0.25 + 0.75 * np.sqrt(50 / len(own)), 1))
    peaks = _peaks(shared)
    dispersion = np.full(len(counts), peaks[abundance[used].argmin()])
    dispersion[used] = peaks
    return Trend(dispersion, abundance, df, used, own, shared)


def common_dispersion(model: Model, counts: np.ndarray, libraries: np.ndarray) -> float:
    """The one dispersion that suits all rows best."""
    counts = counts[counts.sum(axis=1) >= MIN_ROW_SUM]
    if not len(counts):
        return FALLBACK_DISPERSION
    return float(_peaks(profile_likelihood(model, counts, libraries, GRID).sum(axis=0, keepdims=True))[0])


def quasi_dispersions(deviance: np.ndarray, df: np.ndarray, abundance: np.ndarray) -> Moderated:
    """Mean deviances, shrunk towards their trend over abundance (Lund et al. 2012)."""
    return moderate(deviance / np.maximum(df, 1), df, abundance)


def shrink_to_trend(model: Model, trend: Trend, deviance: np.ndarray) -> np.ndarray:
    """Each row's dispersion. The spread of `deviance`, from fits at the trend, says how much the trend should count."""
    used, dispersion = trend.used, trend.dispersion.copy()
    if used.any():
        prior_df = quasi_dispersions(deviance[used], trend.df[used], trend.abundance[used]).prior_df
        dispersion[used] = _peaks(trend.own + min(prior_df / model.residual_df, 1e6) * trend.shared)
    return dispersion


def _peaks(likelihoods: np.ndarray) -> np.ndarray:
    """For each row, the dispersion at the top of the cubic spline through its values on `GRID`."""
    rows, best = np.arange(len(likelihoods)), likelihoods.argmax(axis=1)
    slopes = likelihoods @ _slope_matrix().T
    left = np.clip(best - (slopes[rows, best] < 0), 0, len(GRID) - 2)
    rise, first, second = (
        likelihoods[rows, left + 1] - likelihoods[rows, left],
        slopes[rows, left],
        slopes[rows, left + 1],
    )
    # The piece is first t + b t^2 + a t^3 for t from 0 to 1; this form of its maximum holds for a = 0 too.
    a, b = first + second - 2 * rise, 3 * rise - 2 * first - second
    with np.errstate(invalid="ignore", divide="ignore"):
        t = first / (np.sqrt(b * b - 3 * a * first) - b)
        inside = (t > 0) & (t < 1) & (t * (first + t * (b + t * a)) >= np.maximum(rise, 0))
    return GRID[0] * np.exp2(np.where(inside, left + t, best))


@cache
def _slope_matrix() -> np.ndarray:
    """From values at unit steps to the slopes of their cubic spline, whose ends follow the outer four points."""
    size = len(GRID)
    system = 4 * np.eye(size) + np.eye(size, k=1) + np.eye(size, k=-1)
    values = 3 * (np.eye(size, k=1) - np.eye(size, k=-1))
    system[0, 0] = system[-1, -1] = 1
    values[0, :4] = np.array([-13, 15, -3, 1]) / 6
    values[-1] = -values[0, ::-1]
    return np.linalg.solve(system, values)

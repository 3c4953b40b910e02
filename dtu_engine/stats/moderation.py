"""Empirical-Bayes moderation of variances under a scaled inverse chi-square prior.

Smyth (2004), Stat. Appl. Genet. Mol. Biol. 3:3.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

INFINITE_DF = 1e9
ROUNDING_ERROR = 1e-14
"""Smaller variances are zero. Identical samples would otherwise test one rounding error against another."""


@dataclass(frozen=True, eq=False)
class Moderated:
    variance: np.ndarray
    """The posterior; NaN where neither the row nor any other has degrees of freedom."""
    df: np.ndarray
    """Its degrees of freedom: the row's own and the prior's, at most those of all rows together."""
    prior_df: np.ndarray | float


def moderate(
    variance: np.ndarray,
    df: np.ndarray,
    covariate: np.ndarray | None = None,
    *,
    typical: np.ndarray | None = None,
) -> Moderated:
    """Shrink variances towards a common value, or towards a smooth function of `covariate`.

    The prior is learnt from the rows that the mask `typical` marks, if it is given and marks enough of them.
    """
    usable = (df > 0) & np.isfinite(variance)
    variance = np.where(usable & (variance > ROUNDING_ERROR), variance, 0)
    if typical is not None and np.sum(usable & typical) > 2:
        usable &= typical
    scale: np.ndarray | float
    prior_df: np.ndarray | float
    if usable.sum() < 2:
        scale, prior_df = 0.0, 0.0
    else:
        scale, prior_df = _prior(variance, df, usable, covariate)
    with np.errstate(invalid="ignore"):
        posterior = (df * variance + prior_df * scale) / (df + prior_df)
    return Moderated(np.where(posterior > 0, posterior, np.nan), np.minimum(df + prior_df, df.sum()), prior_df)


def _logs(variance: np.ndarray, smallest: float) -> np.ndarray:
    return np.log(np.maximum(variance, smallest * (np.median(variance) or 1)))


def _log_bias(df: np.ndarray | float) -> np.ndarray:
    """The mean of log(chi-square / df)."""
    return special.digamma(df / 2) - np.log(df / 2)


def _prior(
    variance: np.ndarray, df: np.ndarray, usable: np.ndarray, covariate: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """The prior's scale for each row and its degrees of freedom, from the moments of the log variances."""
    dfs, df_of, repeats = np.unique(df[usable], return_inverse=True, return_counts=True)
    logs = _logs(variance[usable], 1e-5) - _log_bias(dfs)[df_of]
    basis = np.ones((len(df), 1)) if covariate is None else _natural_spline(covariate, usable)
    seen = basis[usable]
    coefficients, _, rank, _ = np.linalg.lstsq(seen.T @ seen, logs @ seen, rcond=1e-13)
    centre = basis @ coefficients
    sampling = np.average(special.polygamma(1, dfs / 2), weights=repeats)
    excess = np.sum((logs - centre[usable]) ** 2) / (len(logs) - rank) - sampling
    if excess <= 0:
        return np.exp(centre) if covariate is not None else np.full(len(df), variance[usable].mean()), INFINITE_DF
    prior_df = _df_where(lambda candidate: special.zeta(2, candidate / 2), excess)
    return np.exp(centre + _log_bias(prior_df)), prior_df


def _df_where(decreasing: Callable[[float], float], target: float) -> float:
    """The degrees of freedom at which a decreasing function has the value `target`, by bisection of their log."""
    low, high = np.log(0.05), np.log(INFINITE_DF)
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if decreasing(np.exp(middle)) > target else (low, middle)
    return float(np.exp(middle))


def _natural_spline(x: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """A basis of up to four natural cubic splines, with knots at quantiles of the usable rows."""
    count = 1 + np.searchsorted([3, 6, 30], usable.sum(), side="right")
    knots = np.unique(np.quantile(x[usable], np.linspace(0, 1, count)))
    if len(knots) < 2:
        return np.ones((len(x), 1))
    x, knots = (x - knots[0]) / np.ptp(knots), (knots - knots[0]) / np.ptp(knots)
    beyond = np.maximum(x[:, None] - knots, 0)
    cubes = beyond * beyond * beyond
    ramps = (cubes[:, :-1] - cubes[:, -1:]) / (1 - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, ramps[:, :-1] - ramps[:, -1:]])

"""A scaled inverse chi-square prior for variances whose scale and degrees of freedom both depend on covariates.

This extends the constant prior of Smyth (2004): s² ~ scale(x) F(df, prior_df(x)), with both logs linear in a
polynomial basis of x, fitted by penalised maximum likelihood.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import special

USUAL_DF = 4.0
DF_RANGE = (1.0, 80.0)
_STEPS = 5
_LEVEL_PRECISIONS = (0.01, 2.0)
"""Of the priors on the two intercepts: the scale is free, and the degrees of freedom start from `USUAL_DF`."""
_USUAL_RANGE = (0.005, 0.995)


@dataclass(frozen=True, eq=False)
class VariancePrior:
    scale: np.ndarray
    df: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "VariancePrior":
        return VariancePrior(self.scale[rows], self.df[rows])

    def posterior(self, variance: np.ndarray, df: np.ndarray) -> np.ndarray:
        """The moderated variance, which has `self.df + df` degrees of freedom."""
        return (self.df * self.scale + df * variance) / (self.df + df)


def fit_prior(
    variance: np.ndarray, df: np.ndarray, covariates: np.ndarray, training: np.ndarray, ridge: float
) -> VariancePrior:
    """The prior of every row, learnt from the `variance` and `df` of the rows at the positions `training`.

    `covariates` is covariates by rows, and `ridge` is the precision of the prior on each slope. The log scale is cubic
    in the first two covariates, and quadratic in each other one and its products with those two. The log of the degrees
    of freedom is linear in all.
    """
    x = standardised(covariates, training)
    linear = [(), *((a,) for a in range(len(x)))]
    curved = [term for degree in (2, 3) for term in combinations_with_replacement((0, 1), degree)]
    curved += [(a, b) for a in range(2, len(x)) for b in (0, 1, a)]
    slopes = np.full(2 * len(x) + len(curved), float(ridge))
    penalty = np.insert(slopes, [0, len(x) + len(curved)], _LEVEL_PRECISIONS)
    seen = x[:, training]
    basis = np.array([_product(seen, term) for term in linear + curved])
    of_scale, of_df = _maximise(variance, df, basis, basis[: len(linear)], penalty)
    log_scale = sum(weight * _product(x, term) for weight, term in zip(of_scale, linear + curved, strict=True))
    return VariancePrior(np.exp(log_scale), _prior_df(of_df[0] + of_df[1:] @ x))


def standardised(covariates: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Clipped to their usual range, where polynomials behave. A constant covariate becomes zero."""
    low, high = np.quantile(covariates[:, training], _USUAL_RANGE, axis=1, keepdims=True)
    clipped = covariates.clip(low, high)
    seen = clipped[:, training]
    return (clipped - seen.mean(axis=1, keepdims=True)) / (seen.std(axis=1, keepdims=True) + 0.01)


def _product(x: np.ndarray, term: tuple[int, ...]) -> np.ndarray:
    return x[list(term)].prod(axis=0)


def _prior_df(predictor: np.ndarray) -> np.ndarray:
    return (USUAL_DF * np.exp(predictor)).clip(*DF_RANGE)


def _maximise(
    variance: np.ndarray, df: np.ndarray, scale_basis: np.ndarray, df_basis: np.ndarray, penalty: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fisher scoring, for a fixed number of steps so that the result is a smooth function of the data."""
    split = len(scale_basis)
    start = np.linalg.solve(scale_basis @ scale_basis.T + np.diag(penalty[:split]), scale_basis @ np.log(variance))
    coefficients = np.append(start, np.zeros(len(df_basis)))
    for _ in range(_STEPS):
        prior_df = _prior_df(coefficients[split:] @ df_basis)
        by_scale, by_df = scores(variance / np.exp(coefficients[:split] @ scale_basis), df, prior_df)
        both_scale, mixed, both_df = information(df, prior_df)
        corner = scale_basis @ (df_basis * mixed).T
        curvature = np.block(
            [[scale_basis @ (scale_basis * both_scale).T, corner], [corner.T, df_basis @ (df_basis * both_df).T]]
        )
        gradient = np.append(scale_basis @ by_scale, df_basis @ by_df) - penalty * coefficients
        step = np.linalg.solve(curvature + np.diag(penalty), gradient)
        coefficients += step / max(1, np.sqrt(np.mean((step[split:] @ df_basis) ** 2)))
    return coefficients[:split], coefficients[split:]


def scores(ratio: np.ndarray, df: np.ndarray, prior_df: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Derivatives of the log likelihood by the log scale and by the log prior df; `ratio` is variance over scale."""
    x = df * ratio / prior_df
    by_scale = ((df + prior_df) * x / (1 + x) - df) / 2
    gammas = special.digamma((df + prior_df) / 2) - special.digamma(prior_df / 2)
    return by_scale, by_scale + prior_df / 2 * (gammas - np.log1p(x))


def information(df: np.ndarray, prior_df: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The expected products of the two scores: scale with scale, scale with df, and df with df."""
    both_scale = df * prior_df / (2 * (df + prior_df + 2))
    harmonic = df * prior_df / (df + prior_df)
    gammas = _trigamma(prior_df / 2) - _trigamma((df + prior_df) / 2)
    return both_scale, both_scale - harmonic / 2, both_scale - harmonic + prior_df**2 / 4 * gammas


def _trigamma(x: np.ndarray) -> np.ndarray:
    """Two steps of the recurrence, then the asymptotic series: four digits, at a fraction of scipy's cost."""
    y = 1 / (x + 2)
    return 1 / x**2 + 1 / (x + 1) ** 2 + y * (1 + y * (1 / 2 + y * (1 / 6 - y * y / 30)))

"""Q-values that spend the FDR where calls are likely, after Ignatiadis et al. (2016), Nature Methods 13:577."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import special

from dtu_engine.stats.multiple_testing import benjamini_hochberg, null_share
from dtu_engine.stats.variance_prior import standardised

_RIDGE = 10
"""The precision of the prior on each slope, which keeps the weights even where there are few calls to learn from."""
_EVEN_SHARE = 0.05
"""The part of the weight that is spread evenly, so that strong evidence is called whatever its traits."""
_STEPS = 6
_LONGEST_STEP = 3
"""The most that a step may move a logit towards the rarer outcome. One call with odd traits would overshoot."""


def weighted_q_values(p: np.ndarray, traits: np.ndarray, first_pass: float) -> np.ndarray:
    """Weighted Benjamini-Hochberg (Genovese et al. 2006), times the weighted share of true nulls. Never below `p`.

    `traits` (traits by hypotheses) must be independent of the p-values under the null hypothesis. NaN stays NaN.
    """
    q, tested = np.full(len(p), np.nan), ~np.isnan(p)
    if tested.any():
        p = p[tested]
        weights = call_weights(benjamini_hochberg(p) < first_pass, traits[:, tested])
        q[tested] = np.maximum(benjamini_hochberg(p / weights) * null_share(p, weights), p)
    return q


def call_weights(called: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """Weights of mean 1 that follow the odds of a call, by a logistic regression that is quadratic in the traits.

    Each hypothesis is weighted as if it had not been called, or a lucky p-value would help itself.
    """
    if called.all() or not called.any():
        return np.ones(len(called))
    x = [np.ones(len(called)), *standardised(traits, np.arange(len(called)))]
    basis = np.array([a * b for a, b in combinations_with_replacement(x, 2)])
    penalty, coefficients = np.full(len(basis), float(_RIDGE)), np.zeros(len(basis))
    penalty[0], coefficients[0] = 0, special.logit(called.mean())
    influence = np.zeros(len(called))
    for step in range(_STEPS):
        chance = special.expit(coefficients @ basis)
        covariance = np.linalg.inv(basis @ (basis * chance * (1 - chance)).T + np.diag(penalty))
        change = covariance @ (basis @ (called - chance) - penalty * coefficients)
        coefficients += change / max(np.max(change @ basis * np.sign(0.5 - chance)) / _LONGEST_STEP, 1)
        # How far a call raises its own logit: by the first step where calls are few, by the last where they are many.
        if step in (0, _STEPS - 1):
            influence = np.maximum(influence, np.einsum("ag,ag->g", basis, covariance @ basis))
    logits = coefficients @ basis - influence * called
    # Odds grow without bound where nearly all are called, and would leave no weight for the rest.
    odds = np.exp(np.minimum(logits, 0))
    return _EVEN_SHARE + (1 - _EVEN_SHARE) * odds / odds.mean()

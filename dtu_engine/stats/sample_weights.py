"""How noisy each sample is over all features, after the array weights of Ritchie et al. (2006)."""

import numpy as np

from dtu_engine.stats.nested import BlockModel, Fit
from dtu_engine.stats.variance_prior import VariancePrior

_STEPS = 4
_LOG_RANGE = (-2, 5)
"""Without the lower limit, a copy of another sample would get all the weight."""


def log_sample_variances(
    model: BlockModel, response: np.ndarray, weights: np.ndarray, prior: VariancePrior
) -> np.ndarray:
    """The log of each sample's variance beyond what `weights` (rows by samples) expect, against the median sample."""
    logs = np.zeros(weights.shape[1])
    seen = np.count_nonzero(weights, axis=0)
    for _ in range(_STEPS):
        scaled = weights / np.exp(logs)
        fit = model.fit(response, scaled)
        residuals = fit.residuals / moderated_deviation(fit, prior)
        expected = model.residual_shares(typical_weights(scaled)) * seen
        # The added ones leave a sample that has no residuals of its own where it is.
        logs += np.log((np.einsum("fs,fs->s", residuals, residuals) + 1) / (expected + 1))
        logs = (logs - np.median(logs)).clip(*_LOG_RANGE)
    return logs


def moderated_deviation(fit: Fit, prior: VariancePrior) -> np.ndarray:
    """Each row's moderated standard deviation, as a column."""
    return np.sqrt(prior.posterior(fit.variance, fit.df))[:, None]


def typical_weights(weights: np.ndarray) -> np.ndarray:
    """Each sample's average weight, against a mean of 1."""
    return (weights / weights.mean(axis=1, keepdims=True)).mean(axis=0) + 1e-6

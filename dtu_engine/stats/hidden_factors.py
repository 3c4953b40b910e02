"""Patterns across samples that many features share and the design does not explain, such as an unrecorded batch.

A pattern shows in the residuals only where it is orthogonal to the design. Its part along a contrast is found by
regressing the features' effects on their residual scores, as in RUV-4 (Gagnon-Bartsch, Jacob and Speed 2013) and CATE
(Wang et al. 2017).
"""

from dataclasses import dataclass

import numpy as np

_STEPS = 5
_STUDENT_DF = 4
_BACKGROUND_QUANTILE = 0.25
"""Of the eigenvalues; the median would be raised where half of a small study's directions are batches."""


@dataclass(frozen=True, eq=False)
class Factors:
    directions: np.ndarray
    """Samples by factors, orthonormal, strongest first."""
    strengths: np.ndarray
    """The variance along each, in excess of the background and as a multiple of it."""

    @classmethod
    def none(cls, samples: int) -> "Factors":
        return cls(np.empty((samples, 0)), np.empty(0))

    def __len__(self) -> int:
        return len(self.strengths)


def residual_factors(residuals: np.ndarray, df: int, genes: int, most: int) -> Factors:
    """The directions in which standardised `residuals` (rows by samples) vary more than noise would."""
    # Features of one gene are not independent, so genes are what counts for the Marchenko-Pastur edge.
    noise = np.sqrt(df / genes)
    none = Factors.none(residuals.shape[1])
    if noise >= 1:
        return none
    variances, directions = np.linalg.eigh(residuals.T @ residuals)
    variances, directions = variances[::-1][:df], directions[:, ::-1]
    background = np.quantile(variances, _BACKGROUND_QUANTILE)
    if background <= 1e-6 * max(variances[0], 1):
        return none
    count = min(np.sum(variances > background * (1 + noise) ** 2 / (1 - noise)), most)
    return Factors(directions[:, :count], variances[:count] / background - 1)


def robust_slopes(scores: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Factors by effects: the regression of standardised `effects` on `scores`, both with a row for each feature.

    Redescending weights keep the features that really change from steering it.
    """
    slopes = np.zeros((scores.shape[1], effects.shape[1]))
    for _ in range(_STEPS):
        weighted = scores / (1 + ((effects - scores @ slopes) ** 2).mean(axis=1, keepdims=True) / _STUDENT_DF) ** 2
        slopes = np.linalg.solve(weighted.T @ scores, weighted.T @ effects)
    return slopes

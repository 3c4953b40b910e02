"""The quasi-likelihood fit of edgeR 4 (Chen et al. 2025, Nucleic Acids Research 53:gkaf018).

The deviance of a small count is far from chi-square on one degree of freedom. So each count's deviance is rescaled, and
given the degrees of freedom, that match its true mean and variance.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from dtu_engine.compute.runtime import Runtime
from dtu_engine.stats.blocks import in_blocks
from dtu_engine.stats.glm import fit_glm
from dtu_engine.stats.linear import Model
from dtu_engine.stats.profile_dispersion import FALLBACK_DISPERSION, common_dispersion, shrunken_coefficients
from dtu_engine.stats.smoothing import lowess

_MEANS = np.geomspace(1e-8, 100, 161)
"""The moments are tabulated at these means, beyond which they hardly change."""
_COUNTS = np.arange(3000.0)


@dataclass(frozen=True, eq=False)
class QuasiFit:
    dispersion: float
    """Of the negative binomial, for all rows."""
    deviance: np.ndarray
    """The plain one, for comparing models."""
    adjusted_deviance: np.ndarray
    adjusted_df: np.ndarray
    """Their ratio is the row's quasi-dispersion."""


def fit_quasi_likelihood(model: Model, counts: np.ndarray, libraries: np.ndarray, runtime: Runtime) -> QuasiFit:
    """The dispersion is that of the most abundant rows, over the quasi-dispersion that is left in the others."""
    intercept = Model(np.ones((counts.shape[1], 1)))
    abundance = shrunken_coefficients(intercept, counts, libraries, FALLBACK_DISPERSION, prior=2)[:, 0]
    top_share = min(0.02 + 0.98 * np.cbrt(20 / len(counts) / np.sqrt(model.residual_df)), 1)
    top = np.argsort(-abundance, kind="stable")[: int(np.ceil(top_share * len(counts)))]
    dispersion = common_dispersion(model, counts[top], libraries)

    def fit(fitted_with: float, average: float, stage: Runtime) -> QuasiFit:
        moments = _deviance_moments(dispersion)

        def of_rows(rows: slice) -> list[np.ndarray]:
            found = fit_glm(model, counts[rows], libraries, fitted_with, tested=1)
            scale, df = (np.interp(np.log(found.means / average + 1e-300), np.log(_MEANS), part) for part in moments)
            free = np.where(found.leverage < 1 - 1e-4, 1 - found.leverage, 0)
            deviances = _unit_deviances(counts[rows], found.means, dispersion / average) * (free > 0)
            return [found.deviance, (deviances * scale).sum(axis=1), (free * df).sum(axis=1)]

        return QuasiFit(fitted_with, *in_blocks(of_rows, len(counts), model.block_size, stage))

    average = 1.0
    for start in (0, 1 / 3):
        average = _average_quasi_dispersion(
            fit(dispersion, average, runtime.stage(start, start + 1 / 3, "")), abundance
        )
    return fit(dispersion / average, average, runtime.stage(2 / 3, 1, ""))


def _average_quasi_dispersion(fit: QuasiFit, abundance: np.ndarray) -> float:
    """The upper decile of its trend over abundance, and at least 1."""
    used = fit.adjusted_df > 1e-8
    if used.sum() < 2:
        return 1.0
    trend = lowess(abundance[used], (fit.adjusted_deviance[used] / fit.adjusted_df[used]) ** 0.25, 0.5)
    return max(float(np.quantile(np.interp(abundance[used], *trend), 0.9)), 1) ** 4


def _unit_deviances(counts: np.ndarray, means: np.ndarray, dispersion: float) -> np.ndarray:
    excess = np.log1p(dispersion * (counts - means) / (1 + dispersion * means))
    return 2 * (special.xlogy(counts, counts / (means + 1e-300)) - (counts + 1 / dispersion) * excess).clip(0)


def _deviance_moments(dispersion: float) -> tuple[np.ndarray, np.ndarray]:
    """At each of `_MEANS`: the factor that makes a count's deviance chi-square in two moments, and its df."""
    size, means = 1 / dispersion, _MEANS[:, None]
    logs = special.gammaln(_COUNTS + size) - special.gammaln(_COUNTS + 1) + _COUNTS * np.log(means / (means + size))
    chance, deviance = special.softmax(logs, axis=1), _unit_deviances(_COUNTS, means, dispersion)
    mean = (chance * deviance).sum(axis=1)
    variance = (chance * deviance**2).sum(axis=1) - mean**2
    return 2 * mean / variance, 2 * mean**2 / variance

"""Negative-binomial GLMs for blocks of rows. The variance of a count is mean + dispersion * mean^2.

`counts` are rows by n samples, or rows by 2n for DEXSeq's model (each feature, then the rest of its gene).
`sizes` multiply the means: one row for all, or one for each row of counts. A size of zero leaves a zero count out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dtu_engine.stats import glm_kernels
from dtu_engine.stats.linear import Model, floats
from dtu_engine.stats.linear_kernels import System

MIN_DISPERSION = 1e-8


@dataclass(frozen=True, eq=False)
class GlmFit:
    coefficients: np.ndarray
    """Rows by coefficients, in natural logs."""
    means: np.ndarray
    deviance: np.ndarray
    information: np.ndarray
    """Rows by k by k: the inverse covariance of the last k coefficients. Empty if k is zero."""
    leverage: np.ndarray
    """Rows by samples, for rows of n counts. Empty if k is zero."""


def fit_glm(
    model: Model,
    counts: np.ndarray,
    sizes: np.ndarray,
    dispersion: np.ndarray | float,
    *,
    floor: float = 0.0,
    deviance: bool = True,
    tested: int = 0,
) -> GlmFit:
    """Fit each row by maximum likelihood, or with DESeq2's `floor` under the means, which keeps estimates finite."""
    rows, (samples, size) = len(counts), model.matrix.shape
    detailed = rows if tested else 0
    outputs = (
        np.empty((rows, size)),
        np.empty(counts.shape),
        np.empty(rows if deviance else 0),
        np.empty((detailed, tested, tested)),
        np.empty((detailed, samples)),
    )
    dispersions = np.full(rows, dispersion, dtype=np.float64)
    work = _work(model, counts, tested)
    glm_kernels.fit_rows(work, floats(counts), *_with_logs(sizes), dispersions, floor, *outputs)
    return GlmFit(outputs[0][:, model.eliminated(tested).order], *outputs[1:])


def maximise_dispersion(
    model: Model,
    counts: np.ndarray,
    means: np.ndarray,
    start: np.ndarray,
    prior: np.ndarray | None = None,
    prior_variance: float = np.inf,
) -> np.ndarray:
    """The Cox-Reid dispersion of each row at fixed means, uphill from `start`, with an optional log-normal prior."""
    centre = np.zeros(len(counts)) if prior is None else np.log(prior)
    return _move_dispersion(glm_kernels.maximise_rows, model, counts, means, start, centre, 1 / prior_variance)


def ascend_dispersion(
    model: Model, counts: np.ndarray, means: np.ndarray, start: np.ndarray, least_gain: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where DESeq2's search for that dispersion stops, and a mask of the rows where it has not converged.

    A row keeps its start if the log likelihood would gain less than `least_gain` for each of its reads.
    """
    unfinished = np.empty(len(counts), bool)
    return _move_dispersion(glm_kernels.ascend_rows, model, counts, means, start, least_gain, unfinished), unfinished


def _move_dispersion(
    move: Callable[..., None], model: Model, counts: np.ndarray, means: np.ndarray, start: np.ndarray, *options: object
) -> np.ndarray:
    estimates, highest = np.log(start), max_dispersion(counts.shape[1])
    move(_work(model, counts), floats(counts), floats(means), np.log(highest), estimates, *options)
    return np.clip(np.exp(estimates), MIN_DISPERSION, highest)


def max_dispersion(observations: int) -> float:
    """DESeq2's upper bound."""
    return max(10.0, float(observations))


def profile_likelihood(model: Model, counts: np.ndarray, sizes: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Cox-Reid adjusted profile log likelihoods, rows by the dispersions of `grid`, each row up to a constant."""
    profile = np.empty((len(counts), len(grid)))
    glm_kernels.profile_rows(_work(model, counts), floats(counts), *_with_logs(sizes), grid, profile)
    return profile


def informative_counts(model: Model, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mask without the zeros that are fitted exactly, as in a silent group, and each row's df without them.

    Such zeros say nothing about variance (Lun and Smyth 2017, Stat. Appl. Genet. Mol. Biol. 16:83).
    """
    informative, df = counts > 1e-4, np.full(len(counts), float(model.residual_df))
    rows = np.flatnonzero(~informative.all(axis=1))
    informative[rows] |= fit_glm(model, counts[rows], of_rows(sizes, rows), 0.05, deviance=False).means > 1e-4
    df[rows] = model.least_squares(counts[rows], informative[rows]).df
    return informative, df


def of_rows(sizes: np.ndarray, rows: slice | np.ndarray) -> np.ndarray:
    """The sizes of some rows, whether all rows share them or not."""
    return sizes[rows] if sizes.ndim > 1 else sizes


def _with_logs(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sizes = floats(np.atleast_2d(sizes))
    with np.errstate(divide="ignore"):
        return sizes, np.log(sizes)


def _work(model: Model, counts: np.ndarray, tested: int = 0) -> glm_kernels.Work:
    system, (samples, size) = System.of(model.eliminated(tested)), model.matrix.shape
    lengths = [counts.shape[1]] * 4 + [samples] * 3 + [size] * 2 + [len(system.cells)] * 4
    return glm_kernels.Work._make([system, *(np.zeros(length) for length in lengths)])

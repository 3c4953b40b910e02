"""Weighted least squares of two nested models, with other weights in every row and optional random effects.

The factor with the most levels (the donors of a paired design) is removed by centring rather than solved for, so
the cost grows with the number of samples and not with the cube of the number of donors.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from dtu_engine.compute.accelerate import kernel
from dtu_engine.design.model import Contrast, Design, independent_columns
from dtu_engine.stats.linear import floats


@dataclass(frozen=True, eq=False)
class NestedFit:
    explained: np.ndarray
    """Rows by samples: the full model's fit minus the null model's, times the root of the weights."""
    residuals: np.ndarray
    """Rows by samples: what the full model leaves, times the root of the weights."""
    explained_squares: np.ndarray
    residual_squares: np.ndarray
    """Both sums include the penalty on the random effects."""
    explained_df: np.ndarray
    residual_df: np.ndarray
    """Samples of weight zero do not count, nor do the coefficients that only they determine."""
    log_determinant: np.ndarray
    """Of the full model's weighted cross-products, up to a constant; restricted likelihoods need it."""


@dataclass(frozen=True, eq=False)
class NestedModels:
    """A null model of `blocks` and `nuisance` columns, and a full model that adds the `tested` columns."""

    blocks: np.ndarray
    """Each sample's level of the factor that is removed by centring."""
    nuisance: np.ndarray
    tested: np.ndarray

    @classmethod
    def of(cls, design: Design, contrast: Contrast) -> Self:
        matrix = design.matrix_for(contrast)
        null = np.linalg.qr(matrix[:, : -contrast.df])[0]
        blocks = np.zeros(len(matrix), np.int64)
        for name in sorted({name for term in design.terms for name in term}):
            levels = pd.factorize(design.samples[name])[0].astype(np.int64)
            members = np.eye(levels.max() + 1)[levels]
            if levels.max() > blocks.max() and np.allclose(null @ (null.T @ members), members):
                blocks = levels
        members = np.eye(blocks.max() + 1)[blocks]
        columns = np.column_stack([members, matrix])
        basis = np.linalg.qr(columns[:, independent_columns(columns)])[0]
        return cls(blocks, basis[:, members.shape[1] : -contrast.df], basis[:, -contrast.df :])

    def residual_shares(self, weights: np.ndarray) -> np.ndarray:
        """One minus each sample's leverage in the full model, given a positive weight for each."""
        matrix = np.column_stack([np.eye(self.blocks.max() + 1)[self.blocks], self.nuisance, self.tested])
        return 1 - (np.linalg.qr(matrix * np.sqrt(weights)[:, None])[0] ** 2).sum(axis=1)

    def fit(
        self,
        values: np.ndarray,
        weights: np.ndarray,
        factors: np.ndarray | None = None,
        factor_variance: np.ndarray | None = None,
    ) -> NestedFit:
        """Fit each row of `values` (rows by samples).

        Each column of `factors` (samples by k) enters both models with a random coefficient, whose variance is the
        row's `factor_variance` times that of a residual of weight 1.
        """
        if factors is None or factor_variance is None:
            factors, factor_variance = np.empty((len(self.blocks), 0)), np.ones(len(values))
        columns = floats(np.column_stack([self.nuisance, factors, self.tested]).T)
        explained, residuals, sums = np.empty(values.shape), np.empty(values.shape), np.empty((5, len(values)))
        first, random = self.nuisance.shape[1], factors.shape[1]
        penalty = floats(factor_variance**-0.5)
        _fit_rows(
            floats(values), floats(weights), self.blocks, columns, first, random, penalty, explained, residuals, sums
        )
        return NestedFit(explained, residuals, *sums)


@kernel
def _fit_rows(
    values: np.ndarray,
    weights: np.ndarray,
    blocks: np.ndarray,
    columns: np.ndarray,
    first_random: int,
    random: int,
    penalty: np.ndarray,
    explained: np.ndarray,
    residuals: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Modified Gram-Schmidt on the columns and then the response. A random effect is one more observation, of zero."""
    count, samples = columns.shape
    length, first_tested = samples + random, first_random + random
    work, roots = np.empty((count + 1, length)), np.empty(samples)
    block_weights, block_sums = np.empty(samples), np.empty(samples)
    for row in range(len(values)):
        df, tested_df, tested_squares, total_weight = 0, 0, 0.0, 0.0
        for s in range(samples):
            block_weights[s] = explained[row, s] = 0.0
        for s in range(samples):
            # The first sample of a block is spent on the block's mean.
            df += weights[row, s] > 0.0 and block_weights[blocks[s]] > 0.0
            block_weights[blocks[s]] += weights[row, s]
            total_weight += weights[row, s]
            roots[s] = math.sqrt(weights[row, s])
        log_determinant = 0.0
        for s in range(samples):
            if block_weights[s] > 0.0:
                log_determinant += math.log(block_weights[s])
        for a in range(count + 1):
            for s in range(samples):
                work[a, s] = columns[a, s] if a < count else values[row, s]
                block_sums[s] = 0.0
            for s in range(samples):
                block_sums[blocks[s]] += weights[row, s] * work[a, s]
            for s in range(samples):
                work[a, s] = roots[s] * (work[a, s] - block_sums[blocks[s]] / (block_weights[blocks[s]] + 1e-300))
            for s in range(samples, length):
                work[a, s] = penalty[row] if s - samples == a - first_random else 0.0
            for b in range(a):
                overlap = 0.0
                for s in range(length):
                    overlap += work[a, s] * work[b, s]
                for s in range(length):
                    work[a, s] -= overlap * work[b, s]
                if a == count and b >= first_tested:
                    tested_squares += overlap * overlap
                    for s in range(samples):
                        explained[row, s] += overlap * work[b, s]
            squares = 0.0
            for s in range(length):
                squares += work[a, s] * work[a, s]
            if a < count:
                determined = squares > 1e-16 * total_weight
                scale = 1.0 / math.sqrt(squares) if determined else 0.0
                for s in range(length):
                    work[a, s] *= scale
                log_determinant += math.log(squares) if determined else 0.0
                df -= determined and not first_random <= a < first_tested
                tested_df += determined and a >= first_tested
            else:
                sums[0, row], sums[1, row], sums[2, row], sums[3, row] = tested_squares, squares, tested_df, df
        sums[4, row] = log_determinant
        for s in range(samples):
            residuals[row, s] = work[count, s]

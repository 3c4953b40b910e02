"""Weighted least squares with other weights in every row, under a design and under the null models of its contrasts.

The factor with the most levels (the donors of a paired design, or the groups of a large one) is removed by centring
rather than solved for. So the cost grows with the number of samples, and not with the cube of the number of levels.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from dtu_engine.compute.accelerate import kernel
from dtu_engine.design.model import Design
from dtu_engine.stats.linear import floats

_ROUNDING = 1e-8
_TRACE = 1e-3


@dataclass(frozen=True, eq=False)
class Fit:
    residuals: np.ndarray
    """Rows by samples, times the root of the weights."""
    df: np.ndarray
    """Samples of weight zero do not count, nor do the coefficients that only they determine."""
    log_determinant: np.ndarray
    """Of the weighted cross-products of the model matrix, up to a constant; restricted likelihoods need it."""

    @property
    def squares(self) -> np.ndarray:
        return np.einsum("fs,fs->f", self.residuals, self.residuals)

    @property
    def variance(self) -> np.ndarray:
        return self.squares / np.maximum(self.df, 1)

    def variance_above(self, counting: np.ndarray) -> np.ndarray:
        """With a trace of the variance of `counting`, for taking logs: small counts can agree exactly."""
        return self.variance + _TRACE * counting


@dataclass(frozen=True, eq=False)
class BlockModel:
    """A linear model with a free mean for each block of samples, and further columns."""

    blocks: np.ndarray
    """Each sample's block, from 0."""
    columns: np.ndarray
    """Samples by columns: orthonormal, and centred within blocks."""

    @classmethod
    def of(cls, design: Design) -> Self:
        """The design's model, with the cells of its finest term as blocks."""
        candidates = [design.samples.groupby(list(term), observed=True).ngroup().to_numpy() for term in design.terms]
        size = design.matrix.shape[1]
        for blocks in sorted(candidates, key=np.max, reverse=True):
            if blocks.max() < size:
                model = cls._spanning(blocks, design.matrix)
                if blocks.max() + 1 + model.columns.shape[1] == size:
                    return model
        return cls._spanning(np.zeros(len(design.matrix), np.int64), design.matrix)

    @classmethod
    def _spanning(cls, blocks: np.ndarray, matrix: np.ndarray) -> Self:
        matrix = matrix / (np.linalg.norm(matrix, axis=0) + _ROUNDING)
        centred = _centred(matrix, blocks, np.ones(len(blocks)))
        centred = centred[:, np.linalg.norm(centred, axis=0) > _ROUNDING]
        directions, sizes, _ = np.linalg.svd(centred, full_matrices=False)
        return cls(blocks.astype(np.int64), directions[:, sizes > _ROUNDING])

    def without(self, tested: np.ndarray) -> Self:
        """The null model, which lacks the orthonormal directions `tested` (samples by k; see `tested_directions`)."""
        touched = np.abs(_block_sums(tested, self.blocks)).max(axis=1) > _ROUNDING
        # The blocks that the hypothesis involves become one; what still tells them apart joins the columns.
        merged = pd.factorize(np.where(touched[self.blocks], -1, self.blocks))[0]
        matrix = np.column_stack([self.blocks[:, None] == np.flatnonzero(touched), self.columns])
        rest = matrix - tested @ (tested.T @ matrix)
        return self._spanning(merged, rest[:, np.linalg.norm(rest, axis=0) > _ROUNDING])

    def residual_shares(self, weights: np.ndarray) -> np.ndarray:
        """One minus each sample's leverage, given a positive weight for each."""
        basis = np.linalg.qr(_centred(self.columns, self.blocks, weights) * np.sqrt(weights)[:, None])[0]
        return 1 - weights / np.bincount(self.blocks, weights)[self.blocks] - (basis**2).sum(axis=1)

    def fit(self, values: np.ndarray, weights: np.ndarray) -> Fit:
        """Fit each row of `values` (rows by samples) with its row of `weights`."""
        residuals, (df, log_determinant) = np.empty(values.shape), np.zeros((2, len(values)))
        # Finding the maximum within the kernel would make every process import a sixth of a second of numba.
        model = self.blocks, int(self.blocks.max()) + 1, floats(self.columns.T)
        _fit_rows(floats(values), floats(weights), *model, residuals, df, log_determinant)
        return Fit(residuals, df, log_determinant)


def tested_directions(design: Design) -> list[np.ndarray]:
    """For each contrast, an orthonormal basis (samples by df) of what the design can fit and its null model cannot."""
    solver = design.least_squares.solver
    return [np.linalg.qr((contrast.matrix @ solver).T)[0] for contrast in design.contrasts]


def _block_sums(matrix: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    sums = np.zeros((blocks.max() + 1, matrix.shape[1]))
    np.add.at(sums, blocks, matrix)
    return sums


def _centred(matrix: np.ndarray, blocks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    means = _block_sums(matrix * weights[:, None], blocks) / np.bincount(blocks, weights)[:, None]
    return matrix - means[blocks]


@kernel
def _fit_rows(
    values: np.ndarray,
    weights: np.ndarray,
    blocks: np.ndarray,
    levels: int,
    columns: np.ndarray,
    residuals: np.ndarray,
    df: np.ndarray,
    log_determinant: np.ndarray,
) -> None:
    """Centre the columns and the response within blocks, then apply modified Gram-Schmidt to them in that order."""
    count, samples = columns.shape
    work, roots, block_weights, means = (
        np.empty((count + 1, samples)),
        np.empty(samples),
        np.empty(levels),
        np.empty(levels),
    )
    for row in range(len(values)):
        free, total_weight = 0, 0.0
        for level in range(levels):
            block_weights[level] = 0.0
        for s in range(samples):
            # The first sample of a block is spent on the block's mean.
            free += weights[row, s] > 0.0 and block_weights[blocks[s]] > 0.0
            block_weights[blocks[s]] += weights[row, s]
            total_weight += weights[row, s]
            roots[s] = math.sqrt(weights[row, s])
        for level in range(levels):
            if block_weights[level] > 0.0:
                log_determinant[row] += math.log(block_weights[level])
        for a in range(count + 1):
            for level in range(levels):
                means[level] = 0.0
            for s in range(samples):
                work[a, s] = columns[a, s] if a < count else values[row, s]
                means[blocks[s]] += weights[row, s] * work[a, s]
            for level in range(levels):
                means[level] /= block_weights[level] + 1e-300
            for s in range(samples):
                work[a, s] = roots[s] * (work[a, s] - means[blocks[s]])
            for b in range(a):
                overlap = 0.0
                for s in range(samples):
                    overlap += work[a, s] * work[b, s]
                for s in range(samples):
                    work[a, s] -= overlap * work[b, s]
            if a < count:
                squares = 0.0
                for s in range(samples):
                    squares += work[a, s] * work[a, s]
                determined = squares > 1e-16 * total_weight
                scale = 1.0 / math.sqrt(squares) if determined else 0.0
                for s in range(samples):
                    work[a, s] *= scale
                free -= determined
                if determined:
                    log_determinant[row] += math.log(squares)
        df[row] = free
        for s in range(samples):
            residuals[row, s] = work[count, s]

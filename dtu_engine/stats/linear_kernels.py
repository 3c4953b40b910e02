"""Weighted least squares with other weights in every row, and the small dense algebra that the GLM kernels share.

A model matrix arrives as its distinct rows (`cells`), so that the cost of the algebra follows the number of groups
rather than the number of samples, and without the indicators of its blocks (see `dtu_engine.design.elimination`).
A vector of coefficients holds those of the dense columns, and then one for each block.
"""

import math
from typing import NamedTuple

import numpy as np

from dtu_engine.compute.accelerate import bare_kernel, inline, kernel
from dtu_engine.design.elimination import Elimination

PIVOT_TOLERANCE = 1e-12
ROUNDING = 1e-14
"""A value this close to its block's mean, as a share of itself, is that mean."""


class System(NamedTuple):
    """A model matrix, and its normal equations under the weights last given to `factorise`."""

    cells: np.ndarray
    cell_of: np.ndarray
    starts: np.ndarray
    """These three are those of `Elimination.cells`."""
    centred: np.ndarray
    """The cells less the weighted mean of their block."""
    block_variance: np.ndarray
    """One over each block's weight; zero for a block without weight."""
    lower: np.ndarray
    """The Cholesky factor of the centred cells' X'WX, with reciprocals on its diagonal."""

    @classmethod
    def of(cls, parts: Elimination) -> "System":
        # Copies, because threads that share an array contend for its reference count.
        cells, cell_of, starts = (array.copy() for array in parts.cells)
        return cls(cells, cell_of, starts, cells.copy(), np.zeros(parts.blocks), np.zeros((cells.shape[1],) * 2))


@inline
def _centre(system: System, weights: np.ndarray) -> int:
    """Centre the cells within their blocks, and return the number of blocks that have weight."""
    cells, weighted_blocks = system.cells, 0
    for block in range(len(system.block_variance)):
        first, end = system.starts[block], system.starts[block + 1]
        total = 0.0
        for cell in range(first, end):
            total += weights[cell]
        variance = system.block_variance[block] = 1.0 / total if total > 0.0 else 0.0
        weighted_blocks += total > 0.0
        for a in range(cells.shape[1]):
            mean = 0.0
            for cell in range(first, end):
                mean += weights[cell] * cells[cell, a]
            mean *= variance
            for cell in range(first, end):
                gap = cells[cell, a] - mean
                system.centred[cell, a] = gap if abs(gap) > ROUNDING * abs(mean) else 0.0
    return weighted_blocks


@bare_kernel
def factorise(system: System, weights: np.ndarray) -> int:
    """Factorise X'WX for the `weights` of the cells, and return its rank.

    A coefficient that zero weights leave undetermined gets a zero column, which makes its solution zero.
    """
    rank = _centre(system, weights)
    cells, lower = system.centred, system.lower
    size = cells.shape[1]
    for a in range(size):
        for b in range(a + 1):
            lower[a, b] = 0.0
    for cell in range(len(cells)):
        for a in range(size):
            weighted = weights[cell] * cells[cell, a]
            if weighted != 0.0:
                for b in range(a + 1):
                    lower[a, b] += weighted * cells[cell, b]
    for a in range(size):
        pivot = lower[a, a]
        smallest = PIVOT_TOLERANCE * pivot
        for b in range(a):
            value = lower[a, b]
            for c in range(b):
                value -= lower[a, c] * lower[b, c]
            value *= lower[b, b]
            lower[a, b] = value
            pivot -= value * value
        lower[a, a] = 1.0 / math.sqrt(pivot) if pivot > smallest else 0.0
        rank += pivot > smallest
    return rank


@bare_kernel
def solve(system: System, scores: np.ndarray, solution: np.ndarray, fitted: np.ndarray) -> None:
    """Solve X'WX solution = X' scores, and set `fitted` to X solution; `scores` and `fitted` are per cell."""
    cells, lower = system.centred, system.lower
    size = cells.shape[1]
    for a in range(size):
        value = 0.0
        for cell in range(len(cells)):
            value += cells[cell, a] * scores[cell]
        for b in range(a):
            value -= lower[a, b] * solution[b]
        solution[a] = value * lower[a, a]
    for a in range(size - 1, -1, -1):
        value = solution[a]
        for b in range(a + 1, size):
            value -= lower[b, a] * solution[b]
        solution[a] = value * lower[a, a]
    for cell in range(len(cells)):
        value = 0.0
        for a in range(size):
            value += cells[cell, a] * solution[a]
        fitted[cell] = value
    for block in range(len(system.block_variance)):
        first, end = system.starts[block], system.starts[block + 1]
        mean = 0.0
        for cell in range(first, end):
            mean += scores[cell]
        mean *= system.block_variance[block]
        for cell in range(first, end):
            fitted[cell] += mean
        solution[size + block] = fitted[first]
        for a in range(size):
            solution[size + block] -= system.cells[first, a] * solution[a]


@bare_kernel
def cell_variances(system: System, scratch: np.ndarray, variances: np.ndarray) -> None:
    """x'(X'WX)^-1 x for each cell's row x. Times a sample's weight, that is its leverage."""
    cells, lower = system.centred, system.lower
    for cell in range(len(cells)):
        total = 0.0
        for a in range(cells.shape[1]):
            value = cells[cell, a]
            for b in range(a):
                value -= lower[a, b] * scratch[b]
            scratch[a] = value * lower[a, a]
            total += scratch[a] * scratch[a]
        variances[cell] = total
    for block in range(len(system.block_variance)):
        for cell in range(system.starts[block], system.starts[block + 1]):
            variances[cell] += system.block_variance[block]


@inline
def log_determinant(system: System) -> float:
    """Of X'WX, without the coefficients that are undetermined."""
    total = 0.0
    for a in range(len(system.lower)):
        if system.lower[a, a] > 0.0:
            total -= 2.0 * math.log(system.lower[a, a])
    for variance in system.block_variance:
        if variance > 0.0:
            total -= math.log(variance)
    return total


@bare_kernel
def last_information(lower: np.ndarray, information: np.ndarray, row: int) -> None:
    """Set `information[row]` to the inverse of the last coefficients' covariance matrix."""
    size = information.shape[1]
    first = len(lower) - size
    for a in range(first, first + size):
        for b in range(first, a + 1):
            diagonal = 1.0 / lower[b, b] if lower[b, b] > 0.0 else 0.0
            value = diagonal * (diagonal if a == b else lower[a, b])
            for c in range(first, b):
                value += lower[a, c] * lower[b, c]
            information[row, a - first, b - first] = information[row, b - first, a - first] = value


@kernel
def least_squares_rows(
    values: np.ndarray,
    weights: np.ndarray,
    system: System,
    coefficients: np.ndarray,
    squares: np.ndarray,
    df: np.ndarray,
    information: np.ndarray,
) -> None:
    """Fit each row; fill its coefficients, residual sum of squares and df, and its last coefficients' information."""
    count, size, cell_of = len(system.cells), coefficients.shape[1], system.cell_of
    solution = np.empty(size)
    sums, scores, fitted = np.empty(count), np.empty(count), np.empty(count)
    for row in range(len(values)):
        for cell in range(count):
            sums[cell] = scores[cell] = 0.0
        used = 0
        for sample in range(len(cell_of)):
            sums[cell_of[sample]] += weights[row, sample]
            scores[cell_of[sample]] += weights[row, sample] * values[row, sample]
            used += weights[row, sample] > 0.0
        df[row] = used - factorise(system, sums)
        solve(system, scores, solution, fitted)
        last_information(system.lower, information, row)
        total = 0.0
        for sample in range(len(cell_of)):
            residual = values[row, sample] - fitted[cell_of[sample]]
            total += weights[row, sample] * residual * residual
        squares[row] = total
        for a in range(size):
            coefficients[row, a] = solution[a]

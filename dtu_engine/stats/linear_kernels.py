"""Weighted least squares with other weights in every row, and the small dense algebra that the GLM kernels share.

A model matrix arrives as its distinct rows (`cells`, cells by coefficients) and each sample's row in it (`cell_of`),
so that the cost of the algebra follows the number of groups rather than the number of samples.
"""

import math

import numpy as np

from dtu_engine.compute.accelerate import bare_kernel, kernel

PIVOT_TOLERANCE = 1e-12


@bare_kernel
def factorise(cells: np.ndarray, weights: np.ndarray, lower: np.ndarray) -> int:
    """Write the Cholesky factor of X'WX into `lower`, with reciprocals on its diagonal, and return its rank.

    A coefficient that zero weights leave undetermined gets a zero column, which makes its solution zero.
    """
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
    rank = 0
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
def solve(cells: np.ndarray, lower: np.ndarray, scores: np.ndarray, solution: np.ndarray, fitted: np.ndarray) -> None:
    """Solve X'WX solution = X' scores, and set `fitted` to X solution; `scores` and `fitted` are per cell."""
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


@bare_kernel
def cell_variances(cells: np.ndarray, lower: np.ndarray, scratch: np.ndarray, variances: np.ndarray) -> None:
    """x'(X'WX)^-1 x for each cell's row x. Times a sample's weight, that is its leverage."""
    for cell in range(len(cells)):
        total = 0.0
        for a in range(cells.shape[1]):
            value = cells[cell, a]
            for b in range(a):
                value -= lower[a, b] * scratch[b]
            scratch[a] = value * lower[a, a]
            total += scratch[a] * scratch[a]
        variances[cell] = total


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
    cells: np.ndarray,
    cell_of: np.ndarray,
    coefficients: np.ndarray,
    squares: np.ndarray,
    df: np.ndarray,
    information: np.ndarray,
) -> None:
    """Fit each row; fill its coefficients, residual sum of squares and df, and its last coefficients' information."""
    count, size = cells.shape
    lower, solution = np.empty((size, size)), np.empty(size)
    sums, scores, fitted = np.empty(count), np.empty(count), np.empty(count)
    for row in range(len(values)):
        for cell in range(count):
            sums[cell] = scores[cell] = 0.0
        used = 0
        for sample in range(len(cell_of)):
            sums[cell_of[sample]] += weights[row, sample]
            scores[cell_of[sample]] += weights[row, sample] * values[row, sample]
            used += weights[row, sample] > 0.0
        df[row] = used - factorise(cells, sums, lower)
        solve(cells, lower, scores, solution, fitted)
        last_information(lower, information, row)
        total = 0.0
        for sample in range(len(cell_of)):
            residual = values[row, sample] - fitted[cell_of[sample]]
            total += weights[row, sample] * residual * residual
        squares[row] = total
        for a in range(size):
            coefficients[row, a] = solution[a]

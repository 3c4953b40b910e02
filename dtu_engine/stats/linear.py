"""Linear models fitted to many rows at once, each with its own weights."""

from dataclasses import dataclass, field

import numpy as np

from dtu_engine.design.elimination import Elimination
from dtu_engine.design.model import Design


@dataclass(frozen=True, eq=False)
class LinearFit:
    coefficients: np.ndarray
    """Rows by coefficients."""
    squares: np.ndarray
    """The weighted sum of squared residuals."""
    df: np.ndarray
    """Residual degrees of freedom; samples of weight zero do not count."""
    information: np.ndarray
    """Rows by k by k: the inverse of the unscaled covariance of the last k coefficients."""


@dataclass(frozen=True, eq=False)
class Model:
    """A model matrix, samples by coefficients, of full column rank."""

    matrix: np.ndarray
    _eliminations: dict[int, Elimination] = field(default_factory=dict, init=False, repr=False)
    _reduced: dict[int, "Model"] = field(default_factory=dict, init=False, repr=False)

    def eliminated(self, tested: int = 0) -> Elimination:
        """The matrix without the indicators of its donors, for fits that test the last `tested` coefficients."""
        if tested not in self._eliminations:
            self._eliminations[tested] = Elimination.of(self.matrix, tested)
        return self._eliminations[tested]

    @property
    def cell_of(self) -> np.ndarray:
        """A number for each sample, which it shares with the samples that have the same row."""
        return self.eliminated().cells[1]

    @property
    def residual_df(self) -> int:
        return self.matrix.shape[0] - self.matrix.shape[1]

    @property
    def is_one_way(self) -> bool:
        """Whether every group of equal rows has a free mean."""
        return self.cell_of.max() + 1 == self.matrix.shape[1]

    @property
    def block_size(self) -> int:
        """Rows per task: enough that Python's share is small, few enough to stay in the processor's cache."""
        return max(16_384 // len(self.matrix), 64)

    def project(self, values: np.ndarray) -> np.ndarray:
        """The unweighted least-squares fit to each row of `values` (rows by samples)."""
        return self.eliminated().project(values)

    def without_last(self, count: int) -> "Model":
        if count not in self._reduced:
            self._reduced[count] = Model(self.matrix[:, :-count])
        return self._reduced[count]

    def ordinary_least_squares(self, values: np.ndarray, tested: int = 0) -> LinearFit:
        """`least_squares` with equal weights, where all rows share one factorisation."""
        parts = self.eliminated(tested)
        upper = parts.qr[1]
        last = upper[len(upper) - tested :, len(upper) - tested :]
        residuals = values - parts.project(values)
        return LinearFit(
            parts.coefficients(values),
            np.einsum("ij,ij->i", residuals, residuals),
            np.full(len(values), float(self.residual_df)),
            np.broadcast_to(last.T @ last, (len(values), tested, tested)),
        )

    def least_squares(self, values: np.ndarray, weights: np.ndarray, tested: int = 0) -> LinearFit:
        """Fit each row of `values` with its `weights`; `tested` is the k of `LinearFit.information`."""
        from dtu_engine.stats.linear_kernels import System, least_squares_rows  # Unweighted fits do without numba.

        rows, parts = len(values), self.eliminated(tested)
        coefficients, information = np.empty((rows, self.matrix.shape[1])), np.empty((rows, tested, tested))
        squares, df = np.empty(rows), np.empty(rows)
        least_squares_rows(floats(values), floats(weights), System.of(parts), coefficients, squares, df, information)
        return LinearFit(coefficients[:, parts.order], squares, df, information)


def codings(design: Design) -> list[tuple[Model, int]]:
    """For each contrast, the model whose last coefficients it tests, and their number."""
    return [(Model(design.matrix_for(contrast)), contrast.df) for contrast in design.contrasts]


def quadratic_form(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """v'Mv for each row's matrix M and vector v."""
    return np.einsum("ra,rab,rb->r", vectors, matrices, vectors)


def floats(values: np.ndarray) -> np.ndarray:
    """The one array type that kernels are compiled for: float64, C order, writeable."""
    return np.require(values, np.float64, ["C", "W"])

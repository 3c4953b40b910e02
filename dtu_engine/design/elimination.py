"""Finding the coefficients of a model matrix that need no matrix algebra: those of donors, or of many groups.

Columns of zeros and ones that share no sample are the indicators of *blocks*. Whatever the weights, their part of
X'WX is diagonal, so they are eliminated by centring the other columns within each block (Frisch, Waugh and Lovell).
A fit then costs in line with the number of samples, and not with the cube of the number of donors.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

FEWEST_BLOCKS = 4
"""With fewer, centring costs more than it saves."""
_NEGLIGIBLE = 1e-8


@dataclass(frozen=True, eq=False)
class Elimination:
    dense: np.ndarray
    """Samples by the columns that are no block's indicator, in their order."""
    block_of: np.ndarray
    """Each sample's block; the number of blocks for a sample that is in none."""
    order: np.ndarray
    """For each column of the matrix, its position among the dense columns followed by the blocks."""

    @classmethod
    def of(cls, matrix: np.ndarray, tested: int = 0) -> Self:
        """Take the smallest blocks first. The last `tested` columns stay dense, since their covariance is needed."""
        size = matrix.shape[1]
        members = matrix[:, : size - tested].T == 1
        sizes = members.sum(axis=1)
        is_indicator = (sizes > 0) & (sizes == np.count_nonzero(matrix[:, : size - tested], axis=0))
        blocks: list[int] = []
        taken = np.zeros(len(matrix), bool)
        for column in np.argsort(sizes, kind="stable"):
            if is_indicator[column] and not (taken & members[column]).any():
                taken |= members[column]
                blocks.append(column)
        if len(blocks) < FEWEST_BLOCKS:
            blocks = []
        block_of = np.full(len(matrix), len(blocks))
        for block, column in enumerate(blocks):
            block_of[members[column]] = block
        dense = np.delete(np.arange(size), blocks)
        return cls(matrix[:, dense], block_of, np.argsort([*dense, *blocks]))

    @property
    def blocks(self) -> int:
        return len(self.order) - self.dense.shape[1]

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The matrix's distinct rows, block by block: their dense part, each sample's row, and each block's first row.

        The last array has one more entry, which is where the rows outside all blocks start.
        """
        keyed = np.column_stack([self.block_of, self.dense.round(12) + 0.0])
        cells, cell_of = np.unique(keyed, axis=0, return_inverse=True)
        starts = np.searchsorted(cells[:, 0], np.arange(self.blocks + 1))
        return np.ascontiguousarray(cells[:, 1:]), cell_of.ravel().astype(np.uint32), starts.astype(np.uint32)

    @property
    def centred(self) -> np.ndarray:
        """The dense columns less their means in each block."""
        return self.dense - self._spread(self.block_means(self.dense.T)).T

    @cached_property
    def qr(self) -> tuple[np.ndarray, np.ndarray]:
        return np.linalg.qr(self.centred)

    @cached_property
    def solver(self) -> np.ndarray:
        """The matrix's pseudo-inverse: coefficients by samples."""
        dense = np.linalg.solve(self.qr[1], self.qr[0].T)
        members = self.block_of == np.arange(self.blocks)[:, None]
        blocks = members / members.sum(axis=1, keepdims=True) - self.block_means(self.dense.T).T @ dense
        return np.vstack([dense, blocks])[self.order]

    def block_means(self, values: np.ndarray) -> np.ndarray:
        """Rows by blocks, from rows by samples."""
        sizes = np.bincount(self.block_of)[: self.blocks]
        members = np.argsort(self.block_of, kind="stable")[: sizes.sum()]
        return np.add.reduceat(values[:, members], np.cumsum(sizes) - sizes, axis=1) / sizes

    def coefficients(self, values: np.ndarray) -> np.ndarray:
        """Rows by columns of the matrix: the unweighted least-squares solution for each row of `values`."""
        basis, upper = self.qr
        dense = values @ np.linalg.solve(upper, basis.T).T
        return np.hstack([dense, self.block_means(values) - dense @ self.block_means(self.dense.T)])[:, self.order]

    def project(self, values: np.ndarray) -> np.ndarray:
        """The unweighted least-squares fit to each row of `values` (rows by samples)."""
        basis = self.qr[0]
        fitted = values @ basis @ basis.T
        return fitted + self._spread(self.block_means(values)) if self.blocks else fitted

    def _spread(self, by_block: np.ndarray) -> np.ndarray:
        """Give each sample its block's value, or zero."""
        return np.pad(by_block, [(0, 0), (0, 1)])[:, self.block_of]


def independent_columns(matrix: np.ndarray) -> np.ndarray:
    """Positions of the columns that are no linear combination of the columns before them."""
    parts = Elimination.of(matrix)
    if not parts.blocks or parts.dense.shape[1] > len(matrix):
        return _gram_schmidt(matrix)
    # Blocks cannot depend on each other, so the few dense columns tell every combination of columns that is zero.
    lengths = np.linalg.norm(parts.dense, axis=0)
    lengths[lengths == 0] = 1
    _, sizes, directions = np.linalg.svd(parts.centred / lengths, full_matrices=False)
    null = directions[sizes <= _NEGLIGIBLE]
    null = np.hstack([null, -(null / lengths) @ parts.block_means(parts.dense.T)])[:, parts.order]
    # Each combination makes the last of its columns dependent.
    involved = np.flatnonzero(np.linalg.norm(null, axis=0) > _NEGLIGIBLE)[::-1]
    return np.delete(np.arange(matrix.shape[1]), involved[_gram_schmidt(null[:, involved])])


def _gram_schmidt(matrix: np.ndarray) -> np.ndarray:
    basis = np.empty((min(matrix.shape), len(matrix)))
    kept: list[int] = []
    for position, column in enumerate(matrix.T):
        found = basis[: len(kept)]
        rest = column - (found @ column) @ found
        rest -= (found @ rest) @ found  # The second pass removes the rounding error of the first.
        if np.linalg.norm(rest) > _NEGLIGIBLE * np.linalg.norm(column) and len(kept) < len(basis):
            basis[len(kept)] = rest / np.linalg.norm(rest)
            kept.append(position)
    return np.array(kept, dtype=np.int64)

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
        is_indicator = sizes == np.count_nonzero(matrix[:, : size - tested], axis=0)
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

    @cached_property
    def qr(self) -> tuple[np.ndarray, np.ndarray]:
        """The QR decomposition of the dense columns, once they are centred within the blocks."""
        return np.linalg.qr(self.dense - self._spread(self.block_means(self.dense.T)).T)

    def block_means(self, values: np.ndarray) -> np.ndarray:
        """Rows by blocks, from rows by samples."""
        sizes = np.bincount(self.block_of)[: self.blocks]
        members = np.argsort(self.block_of, kind="stable")[: sizes.sum()]
        return np.add.reduceat(values[:, members], np.cumsum(sizes) - sizes, axis=1) / sizes

    def project(self, values: np.ndarray) -> np.ndarray:
        """The unweighted least-squares fit to each row of `values` (rows by samples)."""
        basis = self.qr[0]
        fitted = values @ basis @ basis.T
        return fitted + self._spread(self.block_means(values)) if self.blocks else fitted

    def _spread(self, by_block: np.ndarray) -> np.ndarray:
        """Give each sample its block's value, or zero."""
        return np.pad(by_block, [(0, 0), (0, 1)])[:, self.block_of]

"""Working through the rows of large arrays block by block, on threads."""

from collections.abc import Callable, Sequence

import numpy as np

from dtu_engine.compute.runtime import Runtime


def in_blocks(
    function: Callable[[slice], Sequence[np.ndarray]], rows: int, size: int, runtime: Runtime
) -> list[np.ndarray]:
    """Join the arrays that `function` gives for each slice of rows. There must be at least one row."""
    return [np.concatenate(parts) for parts in zip(*runtime.map_rows(function, rows, size), strict=True)]


def among(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Put values back at the rows that the mask `kept` marks, with NaN elsewhere."""
    full = np.full(len(kept), np.nan)
    full[kept] = values
    return full

"""The distribution of one negative-binomial count given its sum with another, for DESeq's and NBPSeq's exact tests."""

import numpy as np

from dtu_engine.compute.accelerate import bare_kernel

_NEGLIGIBLE = 1e-18
_OVERWHELMING = 1e290


def conditional_tails(sums: np.ndarray, means: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """For the first count: the chance of at most as much, of at least as much, and of anything no more likely.

    The arguments are two by rows; a count's variance is mean + mean^2 / shape. The result is three by rows.
    """
    odds = means / (means + shapes)
    tails = np.empty((3, sums.shape[1]))
    _sum_tails(np.ascontiguousarray(sums), np.ascontiguousarray(shapes), odds[0] / odds[1], tails)
    return tails


@bare_kernel
def _sum_tails(sums: np.ndarray, shapes: np.ndarray, odds: np.ndarray, tails: np.ndarray) -> None:
    """Move one read at a time from each count to the other, with probabilities relative to the observed split's."""
    for row in range(len(odds)):
        has_one_mode = min(shapes[0, row], shapes[1, row]) >= 1
        unlikely = 1.0
        for giver in range(2):
            own, other = sums[giver, row], sums[1 - giver, row]
            own_shape, other_shape = shapes[giver, row], shapes[1 - giver, row]
            factor = odds[row] if giver else 1 / odds[row]
            term = tail = 1.0
            while own > 0 and term < _OVERWHELMING and (term > _NEGLIGIBLE or not has_one_mode):
                term *= factor * own * (other + other_shape) / ((other + 1) * (own - 1 + own_shape))
                own, other = own - 1, other + 1
                tail += term
                if term <= 1 + 1e-7:
                    unlikely += term
            tails[giver, row] = tail
        tails[2, row] = unlikely
        total = tails[0, row] + tails[1, row] - 1
        for kind in range(3):
            tails[kind, row] /= total

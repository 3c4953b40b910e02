"""How far several results for the same genes agree."""

from collections.abc import Mapping

import pandas as pd

TOP = 500


def top_size(genes: int, top: int = TOP) -> int:
    """`top`, or a tenth of a ranking of so many genes if it is short, since lists that hold most genes agree."""
    return min(top, max(genes // 10, 1)) if genes < 4 * top else top


def usual_top(rankings: Mapping[str, pd.Index], top: int = TOP) -> int:
    """The `top_size` of the two longest rankings."""
    return top_size(min(sorted(filter(None, map(len, rankings.values())))[-2:], default=0), top)


def shared_top(first: pd.Index, second: pd.Index, size: int) -> float:
    """The share of their best `size` genes that two rankings have in common."""
    return len(set(first[:size]) & set(second[:size])) / size


def top_overlap(rankings: Mapping[str, pd.Index], top: int = TOP) -> tuple[int, list[list[float]]]:
    """For rankings of much the same genes: one size for all, and each pair's `shared_top`."""
    size = top_size(min(filter(None, map(len, rankings.values())), default=0), top)
    return size, [[shared_top(first, second, size) for second in rankings.values()] for first in rankings.values()]

"""Finding samples with a wrong label, by placing each between its group and another as the other samples define them.

Overall distances miss most swaps, since a batch or a sample's quality often weighs more than the groups do. So a sample
is judged only on the rows that best tell two groups apart, and these are chosen without it.
"""

from itertools import combinations

import numpy as np

FEWEST_REPLICATES = 3
"""In a smaller group, nobody can say which of two samples is the stray."""
MOST_STRAYS = 0.15
"""The share of a group, or else one sample. More are better explained by a batch that partly follows the groups."""
MARKERS = 50
"""The rows that a sample is judged on."""
STRAY = 0.75
"""A sample is suspected from this place on, where 0 is its own group and 1 the other."""
HOME = 0.25
"""With the suspects' labels changed, they and `SETTLED` of all samples must be this near to their groups."""
SETTLED = 0.9
_MOST_ROWS = 3000
_MOST_GROUPS = 8
"""Up to this many, every pair of groups is looked at."""


def places(values: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each sample (column), the median over its markers of where it lies from its group (0) to the other (1).

    `second` is the mask of one group. Markers are the rows with the largest t-statistic without the sample. Where the
    groups do not differ, places scatter around a half.
    """
    found = np.empty(len(second))
    for own in (second, ~second):
        inside, outside = values[:, own].T, values[:, ~own].T
        size, residuals = len(inside), inside - inside.mean(axis=0)
        home = inside.mean(axis=0) - residuals / (size - 1)
        squares = (residuals**2).sum(axis=0) - residuals**2 * size / (size - 1) + len(outside) * outside.var(axis=0)
        gap = outside.mean(axis=0) - home
        # The median variance is added, since among thousands of rows some have almost none by chance.
        merit = gap**2 / (squares + np.median(squares[0]) + 1e-12)
        markers = np.argpartition(-merit, MARKERS, axis=1)[:, :MARKERS]
        way, whole = (np.take_along_axis(each, markers, axis=1) for each in (inside - home, gap))
        found[own] = np.median(np.divide(way, whole, out=np.zeros_like(way), where=whole != 0), axis=1)
    return found


def _strays(values: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mask of the samples whose labels, when changed, leave two clean groups."""
    suspects = places(values, second) > STRAY
    mended = second ^ suspects
    sizes = np.bincount(second)
    allowed = np.maximum(MOST_STRAYS * sizes, sizes >= FEWEST_REPLICATES)
    if suspects.any() and (np.bincount(second, suspects) <= allowed).all():
        at_home = places(values, mended) < HOME
        if at_home.mean() >= SETTLED:
            return suspects & at_home
    return np.zeros(len(second), bool)


def _near_pairs(values: np.ndarray, groups: np.ndarray, large: list[int]) -> list[tuple[int, int]]:
    """Each sample's group, with the other group whose mean is nearest to that sample."""
    means = np.column_stack([values[:, groups == group].mean(axis=1) for group in large])
    remoteness = (means**2).sum(axis=0) - 2 * values.T @ means
    remoteness[groups[:, None] == np.array(large)] = np.inf
    pairs = zip(groups.tolist(), np.array(large)[remoteness.argmin(axis=1)].tolist(), strict=True)
    return sorted({(min(pair), max(pair)) for pair in pairs if pair[0] in large})


def swapped(values: np.ndarray, groups: np.ndarray) -> dict[int, int]:
    """By column, the group that a mislabelled sample belongs to. `groups` holds each column's; −1 leaves it out."""
    values = values[np.argsort(-values.var(axis=1), kind="stable")[:_MOST_ROWS]].astype(np.float32)
    large = np.flatnonzero(np.bincount(groups[groups >= 0]) >= 2).tolist()
    likely: dict[int, list[int]] = {}
    for pair in combinations(large, 2) if len(large) <= _MOST_GROUPS else _near_pairs(values, groups, large):
        columns = np.flatnonzero(np.isin(groups, pair))
        for column in columns[_strays(values[:, columns], groups[columns] == pair[1])].tolist():
            likely.setdefault(column, []).append(sum(pair) - groups[column])

    def distance(column: int, group: int) -> float:
        return float(np.abs(np.median(values[:, groups == group], axis=1) - values[:, column]).mean())

    return {column: min(others, key=lambda group: distance(column, group)) for column, others in likely.items()}

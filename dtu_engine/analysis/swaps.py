"""Finding samples with a wrong label, by placing each between its group and another as the other samples define them.

Overall distances miss most swaps, since a batch or a sample's quality often weighs more than the groups do. So a sample
is judged only on the rows that best tell two groups apart, and these are chosen without it. In a small
study too few samples remain for that, and one of them may be wrong too. There, every likely relabelling is tried.
"""

from itertools import combinations, product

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
MOST_RELABELLED = 12
"""Up to this many samples in two groups, relabellings are tried."""
FEWEST_CONFIRMED = 8
"""From this many samples on, enough remain to confirm a relabelling by `places`."""
BEST_ROWS, BEST_LEAD, BEST_OVER_MEDIAN = 10, 1.7, 3.0
"""A labelling's widest gaps must be so many times those of the next best, and of the median one. Batches make many
small gaps, and few wide ones."""
BROAD_ROW, BROAD_LEAD = 30, 1.6
"""It must also lead at its 30th gap, which is beyond the genes that tell the sexes apart."""
_TWOFOLD = 1.0
"""In log2. Ratios of smaller gaps say nothing."""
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


def _likely_moves(second: np.ndarray) -> list[np.ndarray]:
    """Masks of at most one sample of each group. The first moves nobody."""
    columns = np.arange(len(second))
    choices = ([-1, *columns[own]] if own.sum() >= FEWEST_REPLICATES else [-1] for own in (second, ~second))
    return [np.isin(columns, moved) for moved in product(*choices)]


def _gaps_after(moves: list[np.ndarray], values: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Moves by `BROAD_ROW`: the widest gaps that rows leave between all of one group and all of the other."""
    by_sample, widest = values.T.copy(), []
    for moved in moves:
        one, other = by_sample[second ^ moved], by_sample[second == moved]
        gaps = np.maximum(one.min(axis=0) - other.max(axis=0), other.min(axis=0) - one.max(axis=0))
        widest.append(np.sort(gaps.clip(0))[::-1][:BROAD_ROW])
    return np.array(widest)


def _relabelled(values: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mask of the samples whose move parts the groups far better than any other likely one."""
    moves = _likely_moves(second)
    gaps = _gaps_after(moves, values, second)
    widest, broad = gaps[:, :BEST_ROWS].mean(axis=1), gaps[:, -1]
    if not (best := int(widest.argmax())):
        return moves[0]
    rivals = np.arange(len(moves)) != best
    needed = max(BEST_LEAD * widest[rivals].max(), BEST_OVER_MEDIAN * np.median(widest[rivals]))
    return moves[best if widest[best] > needed and broad[best] > BROAD_LEAD * broad[rivals].max() else 0]


def _confirmed(values: np.ndarray, second: np.ndarray, suspects: np.ndarray) -> np.ndarray:
    """The mask of the suspects whose labels, when changed, leave two clean groups."""
    sizes = np.bincount(second)
    allowed = np.maximum(MOST_STRAYS * sizes, sizes >= FEWEST_REPLICATES)
    if suspects.any() and (np.bincount(second, suspects) <= allowed).all():
        at_home = places(values, second ^ suspects) < HOME
        if at_home.mean() >= SETTLED:
            return suspects & at_home
    return np.zeros(len(second), bool)


def _strays(values: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mask of the samples that belong to the other group."""
    if len(second) < FEWEST_CONFIRMED:
        return _relabelled(values, second)
    found = _confirmed(values, second, places(values, second) > STRAY)
    if found.any() or len(second) > MOST_RELABELLED:
        return found
    return _confirmed(values, second, _relabelled(values, second))


def is_outdone(values: np.ndarray, second: np.ndarray, moved: np.ndarray) -> bool:
    """Whether, in a small study, a likely labelling parts two groups clearly, and better than moving these samples."""
    if len(second) > MOST_RELABELLED:
        return False
    gaps = _gaps_after([moved, *_likely_moves(second)], _most_variable(values), second)
    widest = gaps[:, :BEST_ROWS].mean(axis=1)
    return bool(widest.max() > max(widest[0], BEST_OVER_MEDIAN * np.median(widest), _TWOFOLD))


def _most_variable(values: np.ndarray) -> np.ndarray:
    return values[np.argsort(-values.var(axis=1), kind="stable")[:_MOST_ROWS]].astype(np.float32)


def _near_pairs(values: np.ndarray, groups: np.ndarray, large: list[int]) -> list[tuple[int, int]]:
    """Each sample's group, with the other group whose mean is nearest to that sample."""
    means = np.column_stack([values[:, groups == group].mean(axis=1) for group in large])
    remoteness = (means**2).sum(axis=0) - 2 * values.T @ means
    remoteness[groups[:, None] == np.array(large)] = np.inf
    pairs = zip(groups.tolist(), np.array(large)[remoteness.argmin(axis=1)].tolist(), strict=True)
    return sorted({(min(pair), max(pair)) for pair in pairs if pair[0] in large})


def swapped(values: np.ndarray, groups: np.ndarray) -> dict[int, int]:
    """By column, the group that a mislabelled sample belongs to. `groups` holds each column's; −1 leaves it out."""
    values = _most_variable(values)
    large = np.flatnonzero(np.bincount(groups[groups >= 0]) >= 2).tolist()
    likely: dict[int, list[int]] = {}
    for pair in combinations(large, 2) if len(large) <= _MOST_GROUPS else _near_pairs(values, groups, large):
        columns = np.flatnonzero(np.isin(groups, pair))
        for column in columns[_strays(values[:, columns], groups[columns] == pair[1])].tolist():
            likely.setdefault(column, []).append(sum(pair) - groups[column])

    def distance(column: int, group: int) -> float:
        return float(np.abs(np.median(values[:, groups == group], axis=1) - values[:, column]).mean())

    return {column: min(others, key=lambda group: distance(column, group)) for column, others in likely.items()}

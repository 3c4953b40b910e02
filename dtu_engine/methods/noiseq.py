"""NOISeq (Tarazona et al. 2011): a gene's change against the changes between replicates, of all genes.

A change is a pair: the absolute log ratio M and the absolute difference D. The "p-value" is the share of the changes
within groups that exceed the gene's in M or in D. It is no error rate. The statistic is M, with its sign.
"""

import numpy as np

from dtu_engine.compute.accelerate import kernel
from dtu_engine.methods._pairs import replicate_pairs
from dtu_engine.methods._two_groups import Evidence, TwoGroups, by_contrast

ZERO_COUNT = 0.5
_PARTNERS = 15
_NOTE = (
    "NOISeq has no error rate. Its p-values and q-values are one minus its probability, "
    "and its authors call genes at 0.2 or less."
)


@by_contrast
def test(pair: TwoGroups) -> Evidence:
    scaled = np.where(pair.values > 0, pair.values / pair.sizes, ZERO_COUNT)
    before, after = pair.means(scaled)
    ratio, difference = np.abs(np.log2(after / before)), np.abs(after - before)
    by_ratio, differences = np.argsort(ratio), np.sort(difference)
    ratios, places = ratio[by_ratio], np.searchsorted(differences, difference[by_ratio])
    samples = np.ascontiguousarray(scaled.T)

    def exceeded(columns: tuple[int, int]) -> np.ndarray:
        first, second = samples[list(columns)]
        noise_ratio = np.abs(np.log2(first / second))
        order = np.argsort(noise_ratio)
        noise_places = np.searchsorted(differences, np.abs(first - second)[order])
        return _dominated(ratios, places, noise_ratio[order], noise_places)

    replicates = replicate_pairs([np.flatnonzero(group) for group in pair.groups], _PARTNERS)
    p = np.empty(len(ratio))
    p[by_ratio] = 1 - sum(map(exceeded, replicates)) / (len(replicates) * len(p))
    return Evidence(p, np.log2(after / before), p, note=_NOTE)


@kernel
def _dominated(x: np.ndarray, places: np.ndarray, noise_x: np.ndarray, noise_places: np.ndarray) -> np.ndarray:
    """For each point, the noise points with a smaller x and no later place, by a Fenwick tree. Both x are sorted."""
    tree, found, added = np.zeros(len(x) + 1, np.int64), np.zeros(len(x), np.int64), 0
    for point in range(len(x)):
        while added < len(noise_x) and noise_x[added] < x[point]:
            node = noise_places[added] + 1
            while node < len(tree):
                tree[node] += 1
                node += node & -node
            added += 1
        node = places[point] + 1
        while node > 0:
            found[point] += tree[node]
            node -= node & -node
    return found

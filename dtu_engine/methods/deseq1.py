"""The first DESeq (Anders and Huber 2010): an exact test at the larger of a gene's own and its fitted dispersion.

The null hypothesis is that both groups have the same mean count. The statistic is the tested group's share of the
reads less the share expected.
"""

import numpy as np

from dtu_engine.methods._conditional import conditional_tails
from dtu_engine.methods._two_groups import Evidence, TwoGroups, by_contrast
from dtu_engine.stats.glm import MIN_DISPERSION
from dtu_engine.stats.normalisation import median_of_ratios

SPAN = 0.7
_ANCHORS = 50
_BINS = 500


@by_contrast
def test(pair: TwoGroups) -> Evidence:
    sizes = median_of_ratios(pair.values)
    scaled = pair.values / sizes
    mean = scaled.mean(axis=1)
    variance = ((scaled - pair.per_sample(pair.means(scaled))) ** 2).sum(axis=1) / (len(sizes) - 2)
    fitted = _local_gamma_fit(np.log(mean), variance)
    dispersion = np.maximum((np.maximum(variance, fitted) - mean * np.mean(1 / sizes)) / mean**2, MIN_DISPERSION)
    sums, depths = pair.sums(pair.values), pair.sums(sizes)
    shapes = np.outer(depths**2 / pair.sums(sizes**2), 1 / dispersion)
    lower, upper, _ = conditional_tails(sums, np.outer(depths, mean), shapes)
    excess = sums[1] / sums.sum(axis=0) - depths[1] / depths.sum()
    return Evidence(np.minimum(2 * np.where(excess > 0, lower, upper), 1), excess, columns={"dispersion": dispersion})


def _local_gamma_fit(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Local likelihood (Loader 1999): around each anchor, log E(y) is a parabola in x, and y is gamma distributed."""
    if np.ptp(x) == 0:
        return np.full(len(x), y.mean())
    rows, edges = np.histogram(x, _BINS)
    sums, middles = np.histogram(x, edges, weights=y)[0], (edges[1:] + edges[:-1]) / 2
    anchors = np.linspace(x.min(), x.max(), _ANCHORS)
    widths = np.quantile(np.abs(x - anchors[:, None]), SPAN, axis=1) + edges[1] - edges[0]
    distance = (middles - anchors[:, None]) / widths[:, None]
    weights = rows * np.maximum(1 - np.abs(distance) ** 3, 0) ** 3
    basis = distance[:, None, :] ** np.arange(3)[:, None] * (weights > 0)[:, None, :]
    weighted = basis * weights[:, None, :]
    solver = np.linalg.pinv(weighted @ basis.swapaxes(1, 2)) @ weighted
    observed = np.maximum(sums / np.maximum(rows, 1), 1e-8)
    parabolas = solver @ np.log(observed)[:, None]
    for _ in range(30):
        ratios = observed[:, None] * np.exp(-basis.swapaxes(1, 2) @ parabolas)
        parabolas += np.clip(solver @ (ratios - 1), -1, 1)
    return np.exp(np.interp(x, anchors, parabolas[:, 0, 0]))

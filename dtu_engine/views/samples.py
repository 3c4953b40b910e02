"""Maps of the samples: principal components, distances and densities."""

from dataclasses import dataclass

import numpy as np

from dtu_engine.counts import Counts

MIN_READS_FOR_USAGE = 10
"""The mean count from which a gene's level, or the usage within it, counts as measured."""
MAP_ROWS = 1000
"""PCA and distances use this many of the most variable rows."""
_USAGE_ROWS = 20_000
_MOST_ORDERED = 250
"""Beyond this many leaves, finding their best order takes too long."""


@dataclass(frozen=True, eq=False)
class Components:
    scores: np.ndarray
    """Samples by components."""
    explained: np.ndarray
    """Each component's share of the variance."""
    rows: np.ndarray
    """The rows that were used."""
    loadings: np.ndarray
    """Those rows by components; each column has unit length."""


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` highest scores, best first, and the earlier of equal ones."""
    rows = np.flatnonzero(scores >= (np.sort(scores)[-count] if count < len(scores) else -np.inf))
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def measured_usage(counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    """The rows of up to 20,000 features whose usage is best measured, and that usage (NaN with few reads)."""
    depth = np.empty(len(counts.values))
    for rows in counts.chunks():
        own, total = counts.values[rows].mean(axis=1), counts.totals(rows).mean(axis=1)
        depth[rows] = np.where(total >= MIN_READS_FOR_USAGE, np.minimum(own, total - own), 0)
    least = MIN_READS_FOR_USAGE if np.count_nonzero(depth >= MIN_READS_FOR_USAGE) >= 200 else 1
    best = np.sort(highest(depth, min(_USAGE_ROWS, int(np.count_nonzero(depth >= least)))))
    return best, np.where(counts.totals(best) >= MIN_READS_FOR_USAGE, counts.usage(best), np.nan)


def stable_usage(usage: np.ndarray) -> np.ndarray:
    """The arcsine root of usage, whose counting noise does not depend on its mean. Gaps get their row's mean."""
    angles = np.arcsin(np.sqrt(np.clip(usage, 0, 1)))
    return np.where(np.isnan(angles), np.nanmean(angles, axis=1, keepdims=True), angles)


def stable_expression(normalised: np.ndarray) -> np.ndarray:
    """log2 of normalised counts, shifted so that the counting noise of weak genes does not dominate."""
    return np.log2(normalised + MIN_READS_FOR_USAGE)


def spread(values: np.ndarray) -> np.ndarray:
    """Each row's sum of squares around its mean."""
    # Products, because numpy's reductions along a few columns are several times slower.
    centred = values - (values @ np.ones(values.shape[1], values.dtype) / values.shape[1])[:, None]
    return np.einsum("fs,fs->f", centred, centred)


def _most_variable(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = highest(spread(values), MAP_ROWS)
    chosen = values[rows].astype(np.float64)
    return rows, chosen - chosen.mean(axis=1, keepdims=True)


def principal_components(values: np.ndarray, most: int = 10) -> Components:
    """PCA of the samples (columns) on the most variable rows, centred but not scaled."""
    rows, centred = _most_variable(values)
    loadings, lengths, scores = np.linalg.svd(centred, full_matrices=False)
    kept = min(most, int(np.count_nonzero(lengths > 1e-6 * lengths.max(initial=0))))
    loadings, scores = loadings[:, :kept], scores[:kept].T * lengths[:kept]
    # The sign of a component is arbitrary; fixing it keeps a plot the same on every machine.
    signs = np.where(scores[0] > 0, -1.0, 1.0)
    return Components(scores * signs, lengths[:kept] ** 2 / np.sum(lengths**2), rows, loadings * signs)


def sample_distances(values: np.ndarray, to: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The root mean square difference from each sample `to` all or some, over the most variable rows."""
    centred = _most_variable(values)[1]
    squares = (centred**2).sum(axis=0)
    distances = np.sqrt(
        np.maximum(squares[:, None] + squares[to] - 2 * centred.T @ centred[:, to], 0) / max(len(centred), 1)
    )
    distances[np.arange(len(squares))[to], np.arange(distances.shape[1])] = 0  # Rounding leaves a trace.
    return distances


def cluster_order(rows: np.ndarray) -> np.ndarray:
    """An order of the rows that puts similar ones side by side: the leaves of an average-linkage tree."""
    from scipy.spatial.distance import pdist, squareform

    return order_by_distance(squareform(pdist(np.nan_to_num(rows)))) if len(rows) > 2 else np.arange(len(rows))


def order_by_distance(distances: np.ndarray) -> np.ndarray:
    """The same, from a square matrix of distances."""
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    tree = linkage(squareform(distances, checks=False), "average", optimal_ordering=len(distances) <= _MOST_ORDERED)
    return leaves_list(tree)


def densities(values: np.ndarray, low: float, high: float, points: int = 120) -> tuple[np.ndarray, np.ndarray]:
    """A grid, and each column's smoothed density on it (grid by columns). NaN is left out."""
    edges = np.linspace(low, high, points + 1)
    grid = (edges[:-1] + edges[1:]) / 2
    tallies = np.column_stack([np.histogram(column[~np.isnan(column)], edges)[0] for column in values.T])
    kernel = np.exp(-0.5 * ((grid[:, None] - grid) / ((high - low) / 50)) ** 2)
    # Each bin's mass is spread inside the range only, so that the area stays 1.
    smooth = (kernel / kernel.sum(axis=0)) @ tallies
    return grid, smooth / np.maximum(tallies.sum(axis=0), 1) / (edges[1] - edges[0])


def row_z_scores(values: np.ndarray) -> np.ndarray:
    """Each row in standard deviations from its mean; 0 for a constant row."""
    known = (~np.isnan(values)).sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        centred = values - np.nansum(values, axis=1, keepdims=True) / known
        spread = np.sqrt(np.nansum(centred**2, axis=1, keepdims=True) / (known - 1))
    return centred / np.where(spread == 0, np.inf, spread)


@dataclass(frozen=True, eq=False)
class SampleViews:
    expression: np.ndarray
    """Genes by samples: normalised counts."""
    usage_rows: np.ndarray
    usage: np.ndarray
    """Those features by samples."""
    library_sizes: np.ndarray


def describe_samples(counts: Counts, size_factors: np.ndarray) -> SampleViews:
    """What the maps of the samples are drawn from."""
    expression = (counts.gene_levels / size_factors).astype(np.float32)
    return SampleViews(expression, *measured_usage(counts), counts.values.sum(axis=0))

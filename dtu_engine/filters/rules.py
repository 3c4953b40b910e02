"""What each filter keeps."""

import numpy as np

from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.stats.normalisation import median_of_ratios


def keep_all(counts: Counts, design: Design, threshold: float) -> np.ndarray:
    return np.ones(len(counts.values), bool)


def by_usage(counts: Counts, design: Design | None, threshold: float) -> np.ndarray:
    """Usage reaches the threshold in at least one sample."""
    return _samples_with_usage(counts, threshold) > 0


def by_count(counts: Counts, design: Design, threshold: float) -> np.ndarray:
    return _normalised(counts).mean(axis=1) >= threshold


def by_variance(counts: Counts, design: Design, threshold: float) -> np.ndarray:
    """Variance over all samples, whatever their group, so that the filter is blind to the comparison."""
    variance = _normalised(counts).var(axis=1)
    varies = variance > 0
    return varies & (variance >= np.quantile(variance[varies], threshold)) if varies.any() else varies


def by_expression(counts: Counts, design: Design, threshold: float) -> np.ndarray:
    """The rule of Chen, Lun and Smyth (2016): `threshold` reads at the median library size, in a group's worth of
    samples (70% of those beyond ten), and one and a half times as many reads in all."""
    reads = np.rint(counts.values)
    sizes = reads.sum(axis=0)
    needed = min(design.smallest_group, 10 + 0.7 * (design.smallest_group - 10))
    enough = (reads > 0) & (reads * np.median(sizes) >= threshold * sizes)
    return (enough.sum(axis=1) >= needed - 1e-9) & (reads.sum(axis=1) >= 1.5 * threshold)


def by_count_and_usage(counts: Counts, design: Design, threshold: float) -> np.ndarray:
    """The rule of Love, Soneson and Patro (2018)."""
    with_reads = (np.rint(counts.values) >= 10).sum(axis=1)
    with_usage = _samples_with_usage(counts, threshold)
    return (np.minimum(with_reads, with_usage) >= design.smallest_group) & (np.rint(counts.totals()).min(axis=1) >= 10)


def _samples_with_usage(counts: Counts, threshold: float) -> np.ndarray:
    return np.concatenate([np.count_nonzero(counts.usage(rows) >= threshold, axis=1) for rows in counts.chunks()])


def _normalised(counts: Counts) -> np.ndarray:
    return counts.values / median_of_ratios(counts.gene_totals)

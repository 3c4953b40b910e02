"""What the methods that compare two groups at a time have in common."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from dtu_engine.counts import Counts
from dtu_engine.design.model import Contrast, Design
from dtu_engine.filters.depth import too_few_reads
from dtu_engine.result import Tests
from dtu_engine.stats.multiple_testing import simes

_MANY_SAMPLES = 60


def compared_samples(design: Design) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each contrast, the columns of the reference group and of the tested group."""
    condition = design.sample_groups
    for contrast in design.contrasts:
        yield np.flatnonzero(condition == contrast.reference), np.flatnonzero(condition == contrast.tested)


def replicate_pairs(groups: Sequence[np.ndarray], partners: int) -> list[tuple[int, int]]:
    """Each sample with so many `partners` that follow it in its group. A large study has pairs enough with fewer."""
    partners = min(partners, math.ceil(partners * _MANY_SAMPLES / sum(map(len, groups))))
    return [(own, other) for group in groups for at, own in enumerate(group) for other in group[at + 1 :][:partners]]


def event_tests(counts: Counts, design: Design, contrast: Contrast, p: np.ndarray, statistic: np.ndarray) -> Tests:
    """Join each gene's events by Simes' rule. One with too few reads for a p-value must not get its gene called."""
    unfit = np.logical_or.reduce(list(too_few_reads(counts, design, contrast).values()))
    return Tests(p, statistic, simes(np.where(unfit, np.nan, p), counts.gene_offsets))


def mean_and_variance(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Along the last axis, without NaN. The variance divides by the number of values; both are NaN without any."""
    seen = (~np.isnan(values)).sum(axis=-1)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(values, axis=-1) / seen
        return mean, np.nansum((values - mean[..., None]) ** 2, axis=-1) / seen


def bayesian_fdr(unchanged: np.ndarray) -> np.ndarray:
    """For each entry, the mean chance of no change among those that are at least as sure."""
    ordered = np.sort(unchanged[~np.isnan(unchanged)])
    means = np.append(np.cumsum(ordered) / np.arange(1, len(ordered) + 1), np.nan)
    return np.where(np.isnan(unchanged), np.nan, means[np.searchsorted(ordered, unchanged, side="right") - 1])


def relabellings(tested: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Rows like the mask `tested`: every way to choose that many samples, or `most` random ones if there are more."""
    samples, chosen = len(tested), int(tested.sum())
    if math.comb(samples, chosen) > most:
        return rng.permuted(np.tile(tested, (most, 1)), axis=1)
    return np.array([np.isin(np.arange(samples), own) for own in itertools.combinations(range(samples), chosen)])

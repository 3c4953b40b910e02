"""What is tested: the usage of each feature, and the gap between the two most used features of each gene."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.methods.adaptive.tuning import Tuning
from dtu_engine.stats.nested import BlockModel
from dtu_engine.stats.normalisation import median_of_ratios

TINY = 1e-300
_TRAINING_ROWS, _TRAINING_CELLS = 12_000, 2_000_000
"""What is learnt about the whole study is learnt from so many rows, to bound time and memory."""
_PER_ROW = ("feature", "rival", "usage", "unit", "depth", "counting", "dispersion", "exposure", "offset")
_LEAST_LEVEL_VARIANCE = 1.5e-3
_LEAST_OVERDISPERSION = 0.05
"""Both keep a logarithm finite."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Responses, one per entry of the arrays. The matrices are built on demand, a chunk at a time.

    A dispersion is the variance of usage in a sample of mean depth, divided by `unit`.
    """

    counts: Counts
    feature: np.ndarray
    """The position in `counts`."""
    usage: np.ndarray
    """The feature's mean usage."""
    unit: np.ndarray
    """The response's variance for one read: p(1 - p) for a feature."""
    depth: np.ndarray
    """The mean of the positive totals."""
    counting: np.ndarray
    """The dispersion that sampling and assigning reads would give on their own."""
    dispersion: np.ndarray
    """The dispersion to expect, from rows like this one."""
    exposure: np.ndarray
    """How strongly hidden factors show in it, against the average row."""
    covariates: np.ndarray
    """Covariates by rows: what may predict the dispersion. None of them depends on the effect that is tested."""
    rival: np.ndarray | None = None
    """If given, the feature whose usage is subtracted."""
    offset: np.ndarray | None = None
    """If given, usage is taken on the scale log(p + offset) - log(1 - p + offset)."""

    def __len__(self) -> int:
        return len(self.feature)

    def take(self, rows: np.ndarray | slice) -> Self:
        arrays = {name: array[rows] for name in _PER_ROW if (array := getattr(self, name)) is not None}
        return replace(self, covariates=self.covariates[:, rows], **arrays)

    @cached_property
    def gene(self) -> np.ndarray:
        return self.counts.gene_index[self.feature]

    @property
    def gene_count(self) -> int:
        return int(np.count_nonzero(np.diff(self.gene, prepend=-1)))

    @cached_property
    def training(self) -> np.ndarray:
        """Positions to learn from, drawn by a hash of the data so that no order of rows or samples matters."""
        size = min(_TRAINING_ROWS, _TRAINING_CELLS // len(self.counts.samples), len(self))
        draw = (self.depth.astype(np.float32).astype(np.float64) * 7919 * np.sqrt(2) + self.usage.round(6) * 104729) % 1
        return np.sort(np.argpartition(draw, size - 1)[:size])

    @cached_property
    def totals(self) -> np.ndarray:
        return self.counts.totals(self.feature)

    @cached_property
    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows by samples: the usage of the feature and of its rival, or zero."""
        own = _share(self.counts.values[self.feature], self.totals)
        return own, np.zeros((1, 1)) if self.rival is None else _share(self.counts.values[self.rival], self.totals)

    @cached_property
    def response(self) -> np.ndarray:
        """Rows by samples: usage on the row's scale, in units whose variance is the dispersion."""
        usage, rival = self.shares
        if self.offset is not None:
            offset = self.offset[:, None]
            usage = np.log((usage + offset) / (1 - usage + offset)) / self._slope(self.usage[:, None])
        return (usage - rival) / np.sqrt(self.unit)[:, None]

    def variance_at(self, usage: np.ndarray, rival: np.ndarray) -> np.ndarray:
        """The response's variance at another usage (rows by anything), over that at the row's mean usage."""
        stretch = 1 if self.offset is None else self._slope(usage) / self._slope(self.usage[:, None])
        return unit_variance(usage, rival) / self.unit[:, None] * stretch**2

    def _slope(self, usage: np.ndarray) -> np.ndarray:
        assert self.offset is not None
        return 1 / (usage + self.offset[:, None]) + 1 / (1 - usage + self.offset[:, None])


def unit_variance(first: np.ndarray, second: np.ndarray | float) -> np.ndarray:
    """The multinomial variance, for one read, of the difference between two shares."""
    return first + second - (first - second) ** 2


def feature_rows(counts: Counts, kept: np.ndarray, model: BlockModel, tuning: Tuning, runtime: Runtime) -> Rows:
    """A row for each feature at the positions `kept`."""

    def describe(rows: slice) -> np.ndarray:
        values, totals = counts.values[kept[rows]], counts.totals(kept[rows])
        ones = np.ones(totals.shape[1])
        seen = (totals > 0) @ ones
        weights = totals / (1 + tuning.usual_dispersion * totals)
        usage = (weights * _share(values, totals)) @ ones / (weights @ ones)
        zeros = ((totals > 0) & (np.minimum(values, totals - values).round(3) < 0.5)) @ ones / seen
        level_variance = model.fit(np.log1p(totals) - libraries, np.ones(totals.shape)).variance
        return np.array([usage, totals @ ones / seen, zeros, level_variance])

    libraries = np.log(median_of_ratios(counts.gene_totals))
    usage, depth, zeros, level_variance = np.hstack(runtime.map_rows(describe, len(kept), counts.chunk_size))
    overdispersion = _overdispersion(counts, kept, usage)
    siblings = counts.sum_by_gene(counts.feature_sums > 0)[counts.gene_index[kept]]
    covariates = [
        special.logit(usage),
        np.log(depth),
        zeros,
        np.log(siblings),
        np.log(level_variance + _LEAST_LEVEL_VARIANCE),
    ]
    if np.any(overdispersion != 1):
        covariates.append(np.log(overdispersion))
    if counts.whole != "gene":
        # An event between two rare isoforms varies more than one between the main isoforms of a fainter gene.
        gene_depth = counts.gene_levels.mean(axis=1)[counts.gene_index[kept]]
        covariates.append(np.log(counts.totals(kept).mean(axis=1) / gene_depth))
    counting = overdispersion / depth
    dispersion = counting + tuning.usual_dispersion
    unit, exposure = unit_variance(usage, 0), np.ones(len(kept))
    return Rows(counts, kept, usage, unit, depth, counting, dispersion, exposure, np.array(covariates))


def switch_rows(rows: Rows) -> Rows:
    """The gap between each gene's two most used features.

    When one isoform replaces another, the gap shows it more clearly than either does against the whole gene.
    """
    order = np.lexsort((-rows.usage.round(10), rows.gene))
    gene = rows.gene[order]
    starts = np.flatnonzero((np.diff(gene, prepend=-1) != 0) & (np.diff(gene, append=-1) == 0))
    first, second = order[starts], order[starts + 1]
    # Where the two are the whole gene, their gap is the features' own test again. Events have no common whole.
    useful = ((rows.usage[first] + rows.usage[second]).round(2) < 1) & (rows.counts.whole == "gene")
    first, second = first[useful], second[useful]
    top, rival = rows.take(first), rows.take(second)
    covariates = np.vstack([top.covariates, np.log(rival.usage / top.usage), rival.covariates[2]])
    means = {name: (getattr(top, name) + getattr(rival, name)) / 2 for name in ("counting", "dispersion", "exposure")}
    unit = unit_variance(top.usage, rival.usage)
    return replace(top, rival=rival.feature, unit=unit, covariates=covariates, offset=None, **means)


def has_enough_reads(counts: Counts, design: Design, tuning: Tuning, runtime: Runtime) -> np.ndarray:
    """Step 1. Contrasts by features: whether the compared samples have enough reads of the feature and of the rest.

    A sample's reads count up to `min_reads`, so a few deep samples are not enough, and many sparse cells are.
    """
    compared = compared_groups(design)
    smallest = np.where(compared, design.members.sum(axis=0), np.inf).min(axis=1)
    needed = tuning.min_reads * np.minimum(smallest, min(tuning.most_samples, len(counts.samples) // 2))

    def of_rows(rows: slice) -> np.ndarray:
        values = counts.values[rows]
        sides = (side.clip(0, tuning.min_reads) @ design.members for side in (values, counts.totals(rows) - values))
        return np.minimum(*(compared @ side.T for side in sides)).round(6) >= needed[:, None]

    return np.hstack(runtime.map_rows(of_rows, len(counts.values), counts.chunk_size))


def compared_groups(design: Design) -> np.ndarray:
    """Contrasts by groups: whether the contrast is about that group."""
    return np.array(
        [[c.tested is None or group in (c.reference, c.tested) for group in design.groups] for c in design.contrasts]
    )


def _share(values: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return np.minimum(values, totals) / (totals + TINY)


def _overdispersion(counts: Counts, kept: np.ndarray, usage: np.ndarray) -> np.ndarray:
    """Variance over mean, from bootstraps or else from the scaling of reads, for the feature and the rest together."""
    values = counts.feature_sums
    if "variance" in counts.layers:
        variance = counts.layers["variance"].sum(axis=1)
    elif "reads" in counts.layers:
        variance = values**2 / (counts.layers["reads"].sum(axis=1) + 1e-9)
    else:
        return np.ones(len(kept))
    own = ((variance + 1) / (values + 1))[kept]
    if counts.whole != "gene":
        return own.clip(_LEAST_OVERDISPERSION)
    rest_variance, rest_values = ((counts.sum_by_gene(x)[counts.gene_index] - x)[kept] for x in (variance, values))
    return ((1 - usage) * own + usage * (rest_variance + 1) / (rest_values + 1)).clip(_LEAST_OVERDISPERSION)

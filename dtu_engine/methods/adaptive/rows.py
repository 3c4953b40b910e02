"""What is tested: the usage of each feature, and the gap between the two most used features of each gene."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Contrast, Design
from dtu_engine.stats.normalisation import median_of_ratios

MIN_SAMPLE_READS = 3
USUAL_NOISE = 0.01
"""Biological variance as a share of p(1 - p). It only sets the unit of variance; each row's own is estimated."""
_PER_ROW = ("feature", "usage", "unit", "depth", "ambiguity", "expected")


@dataclass(frozen=True, eq=False)
class Rows:
    """Responses, one per entry of the arrays. The matrices are built on demand, a chunk at a time."""

    counts: Counts
    others: np.ndarray
    """Samples by groups: who is in each group that the contrast does not compare."""
    feature: np.ndarray
    """The position in `counts`."""
    rival: np.ndarray | None
    """If given, the feature whose usage is subtracted."""
    usage: np.ndarray
    """The feature's mean usage in the compared samples."""
    unit: np.ndarray
    """The response's variance for one read: p(1 - p) for a feature."""
    depth: np.ndarray
    """The mean total."""
    ambiguity: np.ndarray
    """The variance of the counts as a multiple of Poisson's, as far as the quantifier tells."""
    covariates: np.ndarray
    """Covariates by rows: what may predict the variance. None of them depends on the effect that is tested."""
    expected: np.ndarray
    """A first guess of the residual variance, from rows like this one."""
    offset: np.ndarray | None = None
    """If given, usage is taken on the scale log(p + offset) - log(1 - p + offset)."""

    def __len__(self) -> int:
        return len(self.feature)

    def take(self, rows: np.ndarray | slice) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in _PER_ROW}
        rival, offset = (None if array is None else array[rows] for array in (self.rival, self.offset))
        return replace(self, rival=rival, offset=offset, covariates=self.covariates[:, rows], **arrays)

    @cached_property
    def gene(self) -> np.ndarray:
        return self.counts.gene_index[self.feature]

    @property
    def gene_count(self) -> int:
        return int(np.count_nonzero(np.diff(self.gene, prepend=-1)))

    @cached_property
    def precision(self) -> np.ndarray:
        """The weight of a sample of mean depth."""
        return 1 / (self.ambiguity / self.depth + USUAL_NOISE)

    @property
    def counting_variance(self) -> np.ndarray:
        """The residual variance that sampling reads would give on its own."""
        return self.precision * self.ambiguity / self.depth

    def matrices(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows by samples: the response, the total over its mean, and the weight at mean depth."""
        usage, totals = _usage(self.counts, self.feature)
        rival = np.zeros((1, 1)) if self.rival is None else _usage(self.counts, self.rival)[0]
        weights = (totals > 0) * self.precision[:, None]
        if self.others.size:
            # Variance follows usage. A group with another usage is rescaled, and one with almost no variance left,
            # as where the isoform is absent, says nothing about the compared groups.
            reads = totals @ self.others + 1e-300
            first, second = (usage * totals) @ self.others / reads, (rival * totals) @ self.others / reads
            ratio = _unit(first, second) / self.unit[:, None]
            weights *= 1 + (np.where(ratio > 0.25, 1 / ratio.clip(0.25), 0) - 1) @ self.others.T
        if self.offset is not None:
            offset, mean = self.offset[:, None], self.usage[:, None]
            usage = np.log((usage + offset) / (1 - usage + offset)) / (1 / (mean + offset) + 1 / (1 - mean + offset))
        return (usage - rival) / np.sqrt(self.unit)[:, None], totals / self.depth[:, None], weights

    def training(self, size: int) -> np.ndarray:
        """Up to `size` positions, drawn by a hash of the data so that no order of rows or samples matters."""
        draw = (self.depth.astype(np.float32).astype(np.float64) * 7919 * np.sqrt(2) + self.usage.round(6) * 104729) % 1
        return np.sort(np.argpartition(draw, min(size, len(self)) - 1)[:size])


def feature_rows(
    counts: Counts, design: Design, contrast: Contrast, runtime: Runtime
) -> tuple[Rows, dict[str, np.ndarray]]:
    """The features that can be tested, and the masks of the others by reason."""
    members = design.members
    compared = np.array([contrast.tested is None or g in (contrast.reference, contrast.tested) for g in design.groups])
    smallest = int(members.sum(axis=0)[compared].min())
    needed = max(min(smallest, 10), smallest // 2)
    libraries, basis = np.log(median_of_ratios(counts.gene_totals)), np.linalg.qr(design.matrix)[0]

    def describe(rows: slice) -> np.ndarray:
        return _summaries(counts, rows, members[:, compared], libraries, basis)

    parts = runtime.map_rows(describe, len(counts.values), counts.chunk_size)
    covered, groups_seen, usage, depth, zeros, unsteadiness = np.concatenate(parts, axis=1)
    whole = counts.kind if counts.kind in ("event", "module") else "gene"
    too_few = f"too few reads: it and the rest of its {whole} each need {MIN_SAMPLE_READS} in {needed} samples"
    heard = groups_seen >= min(2, len(design.groups))
    untested = {f"the {whole} is silent in one group": ~heard, too_few: covered < needed}
    kept = np.flatnonzero(heard & (covered >= needed))
    usage, depth, ambiguity = usage[kept], depth[kept], _ambiguity(counts, usage)[kept]
    siblings = counts.sum_by_gene(counts.feature_sums > 0)[counts.gene_index[kept]]
    covariates = [special.logit(usage), np.log(depth), zeros[kept], np.log(siblings), unsteadiness[kept]]
    if np.any(ambiguity != 1):
        covariates.append(np.log(ambiguity))
    described = usage, _unit(usage, 0), depth, ambiguity, np.array(covariates), np.ones(len(kept))
    rows = Rows(counts, members[:, ~compared], kept, None, *described)
    return rows, untested


def switch_rows(rows: Rows) -> tuple[Rows, np.ndarray, np.ndarray]:
    """The gap between each gene's two most used features, and their positions in `rows`.

    When one isoform replaces another, the gap shows it more clearly than either does against the whole gene.
    """
    order = np.lexsort((-rows.usage.round(10), rows.gene))
    gene = rows.gene[order]
    starts = np.flatnonzero((np.diff(gene, prepend=-1) != 0) & (np.diff(gene, append=-1) == 0))
    first, second = order[starts], order[starts + 1]
    # Where the two are the whole gene, their gap is the features' own test again. Events have no common whole.
    useful = (rows.usage[first] + rows.usage[second] < 0.99) & (rows.counts.kind not in ("event", "module"))
    first, second = first[useful], second[useful]
    top, rival = rows.take(first), rows.take(second)
    covariates = np.vstack([top.covariates, np.log(rival.usage / top.usage), rival.covariates[2]])
    means = {name: (getattr(top, name) + getattr(rival, name)) / 2 for name in ("ambiguity", "expected")}
    unit = _unit(top.usage, rival.usage)
    return replace(top, rival=rival.feature, unit=unit, covariates=covariates, offset=None, **means), first, second


def _unit(first: np.ndarray, second: np.ndarray | float) -> np.ndarray:
    """The multinomial variance, for one read, of the difference between two shares."""
    return first + second - (first - second) ** 2


def _usage(counts: Counts, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
    """Usage, which is zero where the total is, and the totals."""
    totals = counts.totals(rows)
    return np.minimum(counts.values[rows], totals) / (totals + 1e-300), totals


def _summaries(
    counts: Counts, rows: slice, members: np.ndarray, libraries: np.ndarray, basis: np.ndarray
) -> np.ndarray:
    """Per feature: samples with enough reads, groups with any, usage, depth, share of zeros, and how unsteady the
    gene's level is. Only the last looks beyond the compared groups in `members`."""
    usage, totals = _usage(counts, rows)
    values, compared = counts.values[rows], members.sum(axis=1)
    rest, seen = totals - values, totals > 0
    covered = np.minimum((values >= MIN_SAMPLE_READS - 1e-6) @ compared, (rest >= MIN_SAMPLE_READS - 1e-6) @ compared)
    samples = np.maximum(seen @ compared, 1)
    weights = totals / (1 + USUAL_NOISE * totals)
    mean_usage = ((weights * usage) @ compared / (weights @ compared + 1e-300)).clip(1e-9, 1 - 1e-9)
    zeros = (seen & (np.minimum(values, rest) < 0.499)) @ compared / samples
    levels = np.log1p(totals) - libraries
    levels -= levels @ basis @ basis.T
    unsteadiness = np.log(np.einsum("fs,fs->f", levels, levels) / len(libraries) + 1e-3)
    groups_seen = (totals @ members > 0) @ np.ones(members.shape[1])
    return np.array([covered, groups_seen, mean_usage, totals @ compared / samples, zeros, unsteadiness])


def _ambiguity(counts: Counts, usage: np.ndarray) -> np.ndarray:
    """Variance over mean, from bootstraps or else from the scaling of reads, for the feature and the rest together."""
    values = counts.values.sum(axis=1)
    if "variance" in counts.layers:
        variance = counts.layers["variance"].sum(axis=1)
    elif "reads" in counts.layers:
        variance = values**2 / (counts.layers["reads"].sum(axis=1) + 1e-9)
    else:
        return np.ones(len(values))
    own = (variance + 1) / (values + 1)
    if counts.kind == "event":
        return own.clip(0.05)
    rest_variance, rest_values = (counts.sum_by_gene(x)[counts.gene_index] - x for x in (variance, values))
    return ((1 - usage) * own + usage * (rest_variance + 1) / (rest_values + 1)).clip(0.05)

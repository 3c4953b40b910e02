"""Learning each sample's curve, and each gene's fragility, from read depth.

Depth is compared only within a *stretch*: the bases of a gene that the same expressed isoforms cover. A change in
usage lifts or lowers a whole stretch, so it cannot pass for decay, however many genes shorten.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from dtu_engine.counting.arrays import Lists, expand_ranges, offsets_of
from dtu_engine.counting.bias.curve import SCALES, TERMS, terms
from dtu_engine.counting.paths import PathTable
from dtu_engine.counting.quality import bases_per_read
from dtu_engine.counting.segments import EITHER, MINUS, GeneModels

FEWEST_GENES = 10
_EXPRESSED_USAGE, _GENE_FRAGMENTS, _WINDOW_FRAGMENTS = 0.03, 50, 6
_OWN_DEPTH = 0.8
"""A segment is used if the expressed isoforms of one gene give this share of its reads."""
_SPACING, _WINDOW, _MARGIN = 64, 250, 300
"""In bases: between the points at which depth is read, of a window of points, and left out at each transcript end."""
_EXTRA_VARIANCE = 0.01
"""Of log depth, beyond counting. It keeps a few deep genes from deciding the curve."""
_CORRELATED = 2.0
"""Fragments span neighbouring windows, which therefore say less than their number suggests."""
_PRIOR_SD = np.array([10.0, *[0.4] * len(SCALES), 0.4])
"""With little data, the curve is a plain exponential."""
_CLEAR, _SMALLEST = 5.0, 0.02
"""A curve is used if it is this many standard errors from flat, and its log coverage this far from zero."""
_FRAGILITY_SD, _FRAGILITY = (0.1, 0.6), (0.2, 3.0)


@dataclass(frozen=True, eq=False)
class Windows:
    """Where to compare depth."""

    positions: np.ndarray
    """Of the points, in ascending order of segment."""
    cells: np.ndarray
    bases: sparse.csr_array
    """Windows by points: the bases that a point stands for."""
    terms: np.ndarray
    """Windows by the curve's terms, averaged over the isoforms there."""
    stretch: np.ndarray
    locus: np.ndarray

    @classmethod
    def choose(cls, models: GeneModels, fragments: np.ndarray, molecules: np.ndarray) -> Self:
        """From the mean estimates for each transcript over the samples."""
        segments, locus, owner = models.segments, models.annotation.locus_index, models.exon_transcript
        expressed = molecules > _EXPRESSED_USAGE * np.bincount(locus, molecules)[locus]
        expressed &= (np.bincount(locus, fragments)[locus] >= _GENE_FRAGMENTS) & (models.transcript_strand != EITHER)
        exons = np.flatnonzero(expressed[owner])
        sizes = (models.exon_stop - models.exon_first)[exons]
        keys = expand_ranges(models.exon_first[exons], sizes) << 32 | np.repeat(locus[owner[exons]], sizes)
        rows, parts = pd.factorize(keys, sort=True)
        members = Lists.of_labels(rows, len(parts)).relabel(np.repeat(exons, sizes))

        steps = (np.bincount(at, molecules[owner], len(segments) + 1) for at in (models.exon_first, models.exon_stop))
        depth = np.cumsum(next(steps) - next(steps))[parts >> 32]
        own = np.bincount(members.owners, molecules[owner[members.items]], len(parts))
        widths = np.diff(segments.bounds)[parts >> 32]
        counts = np.where(own >= _OWN_DEPTH * depth, -(-widths // _SPACING), 0)
        part, number = np.repeat(np.arange(len(parts)), counts), expand_ranges(np.zeros_like(counts), counts)
        segment, bases = parts[part] >> 32, widths[part] / counts[part]
        into = ((number + 0.5) * bases).astype(np.int64)
        positions = segments.bounds[segment] + into

        at_points = members.take(part)
        point, exon = at_points.owners, at_points.items
        length, share = models.transcript_lengths[owner[exon]], molecules[owner[exon]] / own[part[point]]
        before = models.exon_before[exon] + positions[point] - segments.bounds[models.exon_first[exon]]
        distance = np.where(models.transcript_strand[owner[exon]] == MINUS, before, length - before)
        averaging = sparse.csr_array((share, np.arange(len(exon)), at_points.offsets), (len(part), len(exon)))
        inner = averaging @ (np.minimum(before, length - before) < _MARGIN) < 0.1
        at_point = (averaging @ terms(distance, length))[inner]
        part, segment, bases = part[inner], segment[inner], bases[inner]

        stretch = pd.factorize(members.relabel(owner).hashes())[0][part]
        window, found = pd.factorize(stretch << 32 | (at_point[:, 0] * 1000 // _WINDOW).astype(np.int64))
        adding = sparse.csr_array((bases, (window, np.arange(len(part)))), (len(found), len(part)))
        loci = np.zeros(len(found), np.int64)
        loci[window] = parts[part] & 0xFFFFFFFF
        cells = segments.cell_offsets[segment] + (into[inner] >> segments.cell_bits[segment])
        return cls(positions[inner], cells, adding, adding @ at_point / adding.sum(axis=1)[:, None], found >> 32, loci)

    def fragments(self, table: PathTable, unspliced: np.ndarray) -> np.ndarray:
        """A sample's spliced fragments in each window. `unspliced` is each locus's pre-mRNA, in fragments per base."""
        changes = np.searchsorted(table.span_cells, self.cells.astype(table.span_cells.dtype), side="right")
        depth = np.append(0, table.span_depths)[changes]
        by_end = np.argsort(table.junction_ends, kind="stable")
        depth -= offsets_of(table.junction_reads)[np.searchsorted(table.junction_starts, self.positions, "right")]
        depth += offsets_of(table.junction_reads[by_end])[
            table.junction_ends[by_end].searchsorted(self.positions, "right")
        ]
        paired, single = table.tallies["paired_reads"], table.tallies["single_reads"]
        per_fragment = bases_per_read(table) * (paired + single) / (paired / 2 + single)
        found = self.bases @ depth / per_fragment - unspliced[self.locus] * self.bases.sum(axis=1)
        return np.maximum(found, 0).astype(np.float32)


class Decay(NamedTuple):
    measured: np.ndarray
    """Samples by the coefficients of their curves."""
    used: np.ndarray
    """The same, without the common part or the samples' differences where those are not clear."""
    fragility: np.ndarray
    """For each locus."""


def learn_decay(windows: Windows, fragments: np.ndarray, loci: int) -> Decay | None:
    """`fragments` is windows by samples. None if too few genes have enough reads.

    The samples' differences are fitted apart from their mean, so the bumps that all of them share, such as those of
    sequence bias and wrongly annotated ends, leave the differences alone.
    """
    logs = np.log(fragments + np.float32(0.5))
    typical = np.exp(logs.mean(axis=1, dtype=float))
    kept = typical >= _WINDOW_FRAGMENTS
    kept &= np.bincount(windows.stretch, kept)[windows.stretch] > 1
    locus, stretch = windows.locus[kept], pd.factorize(windows.stretch[kept])[0]
    if len(set(locus.tolist())) < FEWEST_GENES:
        return None
    logs -= np.log(windows.bases.sum(axis=1))[:, None]
    weights = 1 / (1 / typical[kept] + _EXTRA_VARIANCE)
    averaging = sparse.csr_array((weights / np.bincount(stretch, weights)[stretch], (stretch, np.arange(len(stretch)))))
    x, y = (values[kept] - (averaging @ values[kept])[stretch] for values in (windows.terms, logs))
    shared = y.mean(axis=1, keepdims=True)
    y -= shared
    common, own = _fit(x, shared, weights, locus), _fit(x, y, weights, locus)
    departures = np.zeros(loci)
    if own.clear:
        # A gene that falls steeply in all samples may be fragile or wrongly annotated; the study tells which is usual.
        if common.clear:
            departures = _departures(shared, x @ common.coefficients.T, weights, locus, loci, departures)
        departures = _departures(y, x @ own.coefficients.T, weights, locus, loci, departures)
    used = common.coefficients * common.clear + own.coefficients * own.clear
    # Rounded, so that the order of the samples leaves no trace in the estimates.
    return Decay(common.coefficients + own.coefficients, used.round(4), np.clip(1 + departures, *_FRAGILITY).round(3))


class _Fit(NamedTuple):
    coefficients: np.ndarray
    clear: bool


def _fit(x: np.ndarray, y: np.ndarray, weights: np.ndarray, locus: np.ndarray) -> _Fit:
    """Ridge regression of each column of `y`, with Huber's weights for windows that fit badly."""
    coefficients, robust = np.zeros((TERMS, y.shape[1])), weights
    for _ in range(3):
        misfit = np.sqrt(weights * np.mean((y - x @ coefficients) ** 2, axis=1)) + 1e-9
        usual = np.median(misfit)
        robust = weights * np.minimum(3 * usual / misfit, 1)
        penalty = np.diag(_CORRELATED * np.mean(np.minimum(misfit, 3 * usual) ** 2) / _PRIOR_SD**2)
        coefficients = np.linalg.solve((x.T * robust) @ x + penalty, (x.T * robust) @ y)
    # Genes, not windows, are the independent evidence that there is any curve.
    fitted, by_gene = x @ coefficients, sparse.csr_array((robust, (pd.factorize(locus)[0], np.arange(len(x)))))
    signal, errors = robust @ fitted**2, np.linalg.norm(by_gene @ (fitted * (y - fitted)), axis=0)
    sizes = np.abs(terms(np.array([1000.0, 3000.0]), np.array(3000.0)) @ coefficients).max(axis=0)
    return _Fit(coefficients.T, bool(np.any((signal > _CLEAR * errors) & (sizes > _SMALLEST))))


def _departures(
    y: np.ndarray, fitted: np.ndarray, weights: np.ndarray, locus: np.ndarray, loci: int, hint: np.ndarray
) -> np.ndarray:
    """By how much each gene's multiple of the fitted curves exceeds 1, shrunk towards what the hint predicts."""
    score = np.bincount(locus, weights * np.einsum("ws,ws->w", fitted, y - fitted), loci)
    information = np.bincount(locus, weights * np.einsum("ws,ws->w", fitted, fitted), loci) + 1e-300
    genes = len(set(locus.tolist()))
    squares = weights @ np.sum((y - fitted) ** 2, axis=1) - np.sum(score**2 / information)
    noise = _CORRELATED * squares / max(len(y) * max(y.shape[1] - 1, 1) - genes, 1)
    expected = hint * np.clip(hint @ score / (hint**2 @ information + noise), 0, 1.5)
    score -= expected * information
    variance = (np.sum(score**2 / information) - genes * noise) / information.sum()
    return expected + score / (information + noise / np.clip(variance, *np.square(_FRAGILITY_SD)))

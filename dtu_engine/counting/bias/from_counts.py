"""Decay in transcript counts that a quantifier made on the assumption of even coverage.

Counts carry no positions, but the annotation and the mean usage say how such a quantifier would shift each isoform in
a degraded sample. A robust regression over genes on those shifts gives each sample's decay, relative to the study's
mean. A real shift to shorter isoforms could pass for it, so it is believed only as far as one of two things bears it
out: long genes have lost counts, or usage also follows that part of the shifts which no shortening would bring about.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from dtu_engine.annotation.models import Annotation
from dtu_engine.counting.abundance import ASSUMED_FRAGMENT, Evidence, Mixture
from dtu_engine.counting.arrays import Lists, expand_ranges, offsets_of, sorted_distinct
from dtu_engine.counting.segments import EITHER, MINUS, GeneModels
from dtu_engine.counts import Counts
from dtu_engine.quality_report import DEGRADED, DISTANCES, LibraryQuality, SampleQuality

FEWEST_GENES = 100
_FRAGMENT = ASSUMED_FRAGMENT[0]
_GENE_READS, _LOWEST_USAGE = 20, 0.005
_USUAL_NOISE, _USAGE_FLOOR = 0.01, 0.02
"""Biological variance as a share of usage; and the usage below which variance stops falling."""
_CLEAR, _SMALLEST = 5.0, 0.05
"""Samples differ if one is so many standard errors, and so much of the first shape, from the mean."""
_LEVEL_SLACK, _PATTERN_SLACK = 2.0, 1.25
"""Usage may show this many times the decay that gene levels do, or that its own pattern apart from shortening does."""
_FAR_END = 1000
"""Bases by which 3' ends differ, beyond which one is simply further downstream."""
_FRAGILITY_SD, _FRAGILITY = 0.35, (0.3, 2.0)
_LARGEST_FACTOR = 4.0


def shapes(distance: np.ndarray) -> np.ndarray:
    """Coverage by distance from the 3' end, in columns: molecules that break at random, and half of them shattered."""
    return np.column_stack([np.exp(-distance / 4000), 0.5 + 0.5 * np.exp(-distance / 1000)])


class CountDecay(NamedTuple):
    amounts: np.ndarray
    """Samples by `shapes`: the multiple of each shape's log coverage by which the sample departs from the mean."""
    corrected: Counts | None
    """None if the samples do not clearly differ."""

    def report(self, names: tuple[str, ...]) -> LibraryQuality:
        logs = self.amounts @ np.log(shapes(np.array(DISTANCES))).T
        samples = [SampleQuality(sample=name).with_curve(own) for name, own in zip(names, logs.tolist(), strict=True)]
        return LibraryQuality(source="counts", samples=samples, corrected=[DEGRADED] if self.corrected else [])


def correct_counts(counts: Counts, annotation: Annotation) -> CountDecay | None:
    """Move usage to what it would be at the study's mean decay; gene totals stay. None with too few genes."""
    transcript = pd.Index(annotation.transcripts["transcript_id"]).get_indexer(counts.features["feature_id"])
    known = np.flatnonzero(transcript >= 0)
    molecules, bases = _molecules(counts), np.zeros(len(transcript))
    bases[known] = annotation.transcript_lengths[transcript[known]]
    totals = counts.sum_by_gene(molecules)
    usage = molecules / (totals[counts.gene_index] + 1e-300)
    depth = counts.gene_totals.mean(axis=1)
    weights = 1 / (1 / (counts.gene_totals + 1e-300) + _USUAL_NOISE)
    mean = np.einsum("fs,fs->f", usage, weights[counts.gene_index]) / weights.sum(axis=1)[counts.gene_index]
    usable = (bases > _FRAGMENT) & (mean >= _LOWEST_USAGE) & (depth >= _GENE_READS)[counts.gene_index]
    genes = counts.sum_by_gene(mean * usable) > 0.8
    if genes.sum() < FEWEST_GENES or len(counts.samples) < 2:
        return None
    unchanged = CountDecay(np.zeros((len(counts.samples), 2)), None)
    rows = np.flatnonzero(usable & (genes & (counts.sum_by_gene(usable) > 1))[counts.gene_index])
    if len(set(counts.gene_index[rows].tolist())) < FEWEST_GENES // 2:
        return None

    rows = rows[np.argsort(transcript[rows], kind="stable")]
    models = GeneModels.cut(annotation.select(np.isin(np.arange(len(annotation.transcripts)), transcript[rows])))
    gene = pd.factorize(counts.gene_index[rows])[0]
    shifts = _expected_shifts(models, mean[rows], gene)
    changes = _Changes(usage[rows] - mean[rows, None], weights[counts.gene_index[rows]], mean[rows], gene)
    by_level = _LEVEL_SLACK * _from_levels(counts, totals, mean * usable, bases, genes)
    by_pattern = _PATTERN_SLACK * changes.apart_from(_shortening(models, mean[rows], gene), shifts[:, 0])
    if not (by_level.any() or by_pattern.any()):
        return unchanged
    amounts = changes.regress(shifts)[0]
    fragility = changes.multiples_of(shifts @ amounts.T)
    # On the scale of the first shape, by the shifts that each brings about.
    overall = amounts @ (shifts.T @ shifts[:, 0]) / (shifts[:, 0] @ shifts[:, 0] + 1e-300)
    amounts *= np.clip(np.maximum(by_level * overall, by_pattern * overall) / (overall**2 + 1e-300), 0, 1)[:, None]
    if np.abs(amounts).max() < _SMALLEST:
        return unchanged
    factors = np.ones(counts.values.shape)
    expected = 1 + fragility[gene, None] * (shifts @ amounts.T) / mean[rows, None]
    factors[rows] = 1 / expected.clip(1 / _LARGEST_FACTOR, _LARGEST_FACTOR)
    factors *= ((counts.gene_totals + 1e-300) / (counts.sum_by_gene(counts.values * factors) + 1e-300))[
        counts.gene_index
    ]
    layers = dict(counts.layers)
    if "variance" in layers:
        layers["variance"] = layers["variance"] * factors**2
    return CountDecay(amounts, replace(counts, values=counts.values * factors, layers=layers))


def _molecules(counts: Counts) -> np.ndarray:
    """Values in proportion to molecules. Without lengths they are taken to be so already, as scaled TPMs are."""
    if "length" not in counts.layers:
        return counts.values
    return counts.layers.get("reads", counts.values) / np.maximum(counts.layers["length"], 1)


def _from_levels(
    counts: Counts, totals: np.ndarray, usage: np.ndarray, bases: np.ndarray, genes: np.ndarray
) -> np.ndarray:
    """Each sample's amount of the first shape, from what long genes lose; zeros if none is clear."""
    distances = np.arange(_FRAGMENT // 2, bases.max() + 50, 50)
    kept = np.interp(
        bases - _FRAGMENT // 2, distances, np.cumsum(shapes(distances)[:, 0]) / (np.arange(len(distances)) + 1)
    )
    genes = genes & (np.mean(totals > 0, axis=1) == 1)
    if genes.sum() < FEWEST_GENES // 2:
        return np.zeros(totals.shape[1])
    loss = np.log(counts.sum_by_gene(usage * kept)[genes] / counts.sum_by_gene(usage)[genes])
    levels = np.log(totals[genes])
    levels -= levels.mean(axis=1, keepdims=True)
    x, slopes = (loss - loss.mean())[:, None], np.zeros(levels.shape[1])
    for _ in range(8):
        residuals = levels - x * slopes
        residuals -= np.median(residuals, axis=0)
        spread = 1.4826 * np.median(np.abs(residuals), axis=0) + 1e-9
        slopes += np.sum(x * residuals.clip(-1.5 * spread, 1.5 * spread), axis=0) / (0.87 * np.sum(x**2) + 1e-9)
    return _if_clear(slopes, spread / (np.linalg.norm(x) + 1e-9))


def _expected_shifts(models: GeneModels, usage: np.ndarray, gene: np.ndarray) -> np.ndarray:
    """Transcripts by shapes: the change in estimated usage, from running the EM on the expected fragments."""
    transcript, run, places, distance = _places(models)
    by_run = Lists.of_labels(run, run.max() + 1).relabel(transcript)
    classes, run_class = by_run.unique()
    lengths = np.bincount(transcript, places)
    mixture = Mixture.arrange(Evidence(classes, np.zeros(classes.rows), lengths))
    stranded = models.transcript_strand[transcript] != EITHER

    def estimated(coverage: np.ndarray) -> np.ndarray:
        fragments = np.bincount(run_class[run], usage[transcript] * places * coverage, classes.rows)
        molecules = mixture.estimate(fragments) / lengths
        return molecules * (np.bincount(gene, usage) / (np.bincount(gene, molecules) + 1e-300))[gene]

    even = estimated(np.ones(len(run)))
    return np.column_stack([estimated(shape) - even for shape in shapes(distance * stranded).T])


def _places(models: GeneModels) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each run of segments that a fragment of each transcript can cover.

    Gives the transcript, a number for the run, the places at which it can start, and their distance from the 3' end.
    """
    sizes, bases = models.exon_stop - models.exon_first, models.transcript_lengths
    segment, owner = expand_ranges(models.exon_first, sizes), np.repeat(models.exon_transcript, sizes)
    # The transcripts are laid end to end.
    cuts, origins = offsets_of(np.diff(models.segments.bounds)[segment]), offsets_of(bases)
    starts = sorted_distinct(np.concatenate([cuts, np.maximum(cuts - _FRAGMENT + 1, 0)]))
    starts, places = starts[:-1], np.diff(starts)
    first = np.searchsorted(cuts, starts, side="right") - 1
    whole = starts + _FRAGMENT <= origins[owner[first] + 1]
    starts, places, first = starts[whole], places[whole], first[whole]
    hashes = offsets_of(Lists.singles(segment).hashes())
    run = pd.factorize(hashes[np.searchsorted(cuts, starts + _FRAGMENT)] - hashes[first])[0]
    transcript = owner[first]
    middle = starts - origins[transcript] + (places + _FRAGMENT) / 2
    distance = np.where(models.transcript_strand[transcript] == MINUS, middle, bases[transcript] - middle)
    return transcript, run, places, distance


def _shortening(models: GeneModels, usage: np.ndarray, gene: np.ndarray) -> np.ndarray:
    """Transcripts by 2: how usage would move if shorter isoforms were favoured, and those that end further upstream."""
    annotation, total = models.annotation, np.bincount(gene, usage)
    ends = np.where(
        models.transcript_strand == MINUS,
        -annotation.exon_starts[annotation.exon_offsets[:-1]],
        annotation.exon_ends[annotation.exon_offsets[1:] - 1],
    )

    def centred(values: np.ndarray) -> np.ndarray:
        return values - (np.bincount(gene, usage * values) / total)[gene]

    traits = np.log(models.transcript_lengths), np.tanh(centred(ends) / _FAR_END)
    return np.column_stack([-usage * centred(trait) for trait in traits])


class _Changes:
    """Each usage less its mean over the samples, to be explained by expected shifts."""

    def __init__(self, changes: np.ndarray, weights: np.ndarray, usage: np.ndarray, gene: np.ndarray) -> None:
        self.changes, self.precision, self.gene = changes, weights / (usage[:, None] + _USAGE_FLOOR), gene
        self.by_gene = sparse.csr_array((np.ones(len(gene)), (gene, np.arange(len(gene)))))

    def _misfit(self, fitted: np.ndarray) -> np.ndarray:
        squares = np.einsum("ts,ts->t", self.precision, (self.changes - fitted) ** 2) / fitted.shape[1]
        return self.by_gene @ squares / (self.by_gene.sum(axis=1) - 1)

    def regress(self, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's multiples of the columns, and the standard error of the first if it is apart from the others.

        Genes whose usage really changes get Cauchy weights.
        """
        size = shifts.shape[1]
        products = np.einsum("ti,tj->tij", shifts, shifts).reshape(len(shifts), -1)
        amounts = np.zeros((self.changes.shape[1], size))
        for _ in range(6):
            misfit = self._misfit(shifts @ amounts.T)
            noise = np.median(misfit) + 1e-9
            weights = self.precision / (1 + misfit / (2 * noise))[self.gene, None]
            information = (weights.T @ products).reshape(-1, size, size) + noise * np.eye(size)
            amounts = np.linalg.solve(information, ((weights * self.changes).T @ shifts)[..., None])[..., 0]
        scores = self.by_gene @ (weights * (self.changes - shifts @ amounts.T) * shifts[:, :1])
        return amounts, np.linalg.norm(scores, axis=0) / information[:, 0, 0]

    def apart_from(self, others: np.ndarray, shift: np.ndarray) -> np.ndarray:
        """Each sample's multiple of the part of `shift` that `others` cannot give; zeros if none is clear."""
        root = np.sqrt(self.precision.mean(axis=1))
        own = shift - others @ np.linalg.lstsq(others * root[:, None], shift * root)[0]
        amounts, errors = self.regress(np.column_stack([own, others]))
        return _if_clear(amounts[:, 0], errors)

    def multiples_of(self, fitted: np.ndarray) -> np.ndarray:
        """Each gene's fragility: its multiple of the fitted changes, shrunk towards 1."""
        noise, weighted = np.median(self._misfit(fitted)) + 1e-9, self.precision * fitted
        score, information = ((self.by_gene @ (weighted * own)).sum(axis=1) for own in (self.changes - fitted, fitted))
        return np.clip(1 + score / (information + noise / _FRAGILITY_SD**2), *_FRAGILITY)


def _if_clear(amounts: np.ndarray, errors: np.ndarray) -> np.ndarray:
    return amounts * np.any(np.abs(amounts) > np.maximum(_CLEAR * errors, _SMALLEST))

"""Weighing long reads as if all samples were truncated alike, for the bins that count them where they lie.

A read either reaches its isoform's 5' end or stops short. That is survival data, with length as time: each sample has
a chance of stopping per base in each band of lengths, and each gene a multiple of those. A read's weight is its
likelihood under the samples' mean chances over that under its own sample's.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.compatibility import classify
from dtu_engine.counting.long_reads import AT_SITE, shortfalls
from dtu_engine.counting.overlap import count_junctions
from dtu_engine.counting.paths import PathTable
from dtu_engine.counting.segments import GeneModels

_BANDS = np.array([0, 300, 600, 1000, 1500, 2200, 3200, 5000, 1e7])
_PRIOR_STOPS = 10
"""A band's chance leans on the sample's overall one, and a gene's multiple on 1, by so many reads that stop."""
_CLEAR, _SMALLEST = 5.0, 2e-5
"""Samples differ if one's overall chance is so many standard errors, and so much per base, from the mean."""
_LARGEST_WEIGHT = 8.0


class _Reads(NamedTuple):
    """The rows of a table's `mates` that fit an isoform, judged by the one whose 5' end is nearest."""

    rows: np.ndarray
    gene: np.ndarray
    bases: np.ndarray
    stopped: np.ndarray

    @property
    def band(self) -> np.ndarray:
        return np.searchsorted(_BANDS, self.bases, side="right") - 1

    def risk(self, chances: np.ndarray) -> np.ndarray:
        """The chances of stopping, summed along each read."""
        return np.interp(self.bases, _BANDS, np.append(0, np.cumsum(chances * np.diff(_BANDS))))


class _Stops(NamedTuple):
    chances: np.ndarray
    overall: float
    error: float
    seen: np.ndarray
    """For each gene, the reads that stop short, and those that the chances predict."""
    expected: np.ndarray


def evenly_truncated(alignments: Alignments, models: GeneModels, runtime: Runtime) -> Alignments | None:
    """None if the samples do not clearly differ."""
    samples = alignments.map(partial(_stops, models), runtime.stage(0, 0.5, ""))
    mean = np.mean([sample.overall for sample in samples])
    if all(abs(sample.overall - mean) < max(_CLEAR * sample.error, _SMALLEST) for sample in samples):
        return None
    goal = np.mean([sample.chances for sample in samples], axis=0)
    seen, expected = np.sum([(sample.seen, sample.expected) for sample in samples], axis=0) + _PRIOR_STOPS
    recipes = [
        partial(_reweighted, models, report.strand or "none", sample.chances, goal, seen / expected)
        for sample, report in zip(samples, alignments.reports, strict=True)
    ]
    return alignments.altered(recipes, runtime.stage(0.5, 1, ""))


def _reads(models: GeneModels, table: PathTable, strand: str) -> _Reads:
    classes = classify(table, strand, models)
    rows = np.flatnonzero(classes.transcripts.sizes[classes.path_class])
    fits = classes.transcripts.take(classes.path_class[rows])
    five, three = shortfalls(table, models, fits.items, (table.mates[rows, 0] >> 1)[fits.owners])
    best = np.lexsort((np.abs(five), fits.owners))[fits.offsets[:-1]]
    bases = np.maximum(models.transcript_lengths[fits.items] - five - three, 1)
    return _Reads(rows, models.transcript_gene[fits.items[best]], bases[best], five[best] > AT_SITE)


def _stops(models: GeneModels, table: PathTable, strand: str) -> _Stops:
    reads = _reads(models, table, strand)
    counts = table.fragments[reads.rows]
    stops = np.bincount(reads.band, counts * reads.stopped, len(_BANDS) - 1)
    exposure = np.diff([counts @ np.minimum(reads.bases, limit) for limit in _BANDS])
    overall = (stops.sum() + 1) / (exposure.sum() + 1)
    chances = (stops + _PRIOR_STOPS) / (exposure + _PRIOR_STOPS / overall)
    seen, expected = (
        np.bincount(reads.gene, counts * each, len(models.genes)) for each in (reads.stopped, reads.risk(chances))
    )
    return _Stops(chances, overall, overall / np.sqrt(stops.sum() + 1), seen, expected)


def _reweighted(
    models: GeneModels, strand: str, own: np.ndarray, goal: np.ndarray, fragility: np.ndarray, table: PathTable
) -> PathTable:
    """Reads that fit no isoform keep their weight."""
    reads, fragments = _reads(models, table, strand), table.fragments.astype(float)
    logs = fragility[reads.gene] * reads.risk(own - goal) + reads.stopped * np.log(goal / own)[reads.band]
    fragments[reads.rows] *= np.exp(np.minimum(logs, np.log(_LARGEST_WEIGHT)))
    table = replace(table, fragments=fragments)
    return replace(table, junction_fragments=count_junctions(table))

"""From one sample's fragments to the weighted classes that the EM takes."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from dtu_engine.compute.accelerate import bare_kernel
from dtu_engine.counting._hashing import mix
from dtu_engine.counting.abundance import Evidence, effective_lengths
from dtu_engine.counting.arrays import Lists
from dtu_engine.counting.bias.curve import Curve
from dtu_engine.counting.bias.unspliced import could_be_unspliced
from dtu_engine.counting.compatibility import Classes, classify
from dtu_engine.counting.long_reads import end_weights
from dtu_engine.counting.paths import PathTable
from dtu_engine.counting.quality import is_long
from dtu_engine.counting.segments import GeneModels

_STEPS_PER_LOG = 1.5
"""Rows whose log weights agree to within such a step are averaged into one class, which keeps the EM quick."""


class Bias(NamedTuple):
    """How a library of short reads departs from even coverage of spliced RNA."""

    curve: Curve
    unspliced: np.ndarray
    """Each locus's fragments per base from pre-mRNA."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Fragments that fit the same isoforms at the same place. Those that fit none are left out."""

    transcripts: Lists
    places: np.ndarray
    """For each item of `transcripts`: the read path of a long read, or the spot of a short one (see `Curve`)."""
    fragments: np.ndarray
    unspliced: np.ndarray
    """Whether pre-mRNA could give the row's fragments."""
    path_row: np.ndarray
    """The row of each of the table's `mates`, or -1."""

    @classmethod
    def of(
        cls, table: PathTable, classes: Classes, places: np.ndarray, unspliced: np.ndarray, tied_places: np.ndarray
    ) -> Self:
        """`places` and `unspliced` describe each of the table's `mates`. Multimapped fragments come last."""
        fitted = np.flatnonzero(classes.transcripts.sizes[classes.path_class])
        keys = classes.path_class[fitted].astype(np.int64) << 32 | places[fitted] << 1 | unspliced[fitted]
        path_row = np.full(len(places), -1)
        path_row[fitted], distinct = pd.factorize(keys)
        example = np.empty(len(distinct), np.int64)
        example[path_row[fitted]] = fitted
        own, tied = classes.transcripts.take(distinct >> 32), np.flatnonzero(classes.tied.sizes)
        return cls(
            Lists.concatenate([own, classes.tied.take(tied)]),
            np.append(np.repeat(places[example], own.sizes), tied_places),
            np.append(np.bincount(path_row[fitted], table.fragments[fitted]), table.tie_fragments[tied]),
            np.append(unspliced[example], np.zeros(len(tied), bool)),
            path_row,
        )

    @classmethod
    def by_segment(cls, table: PathTable, strand: str, models: GeneModels) -> Self:
        """Short reads, placed by the segment in which the fragment starts."""
        classes, (left, right) = classify(table, strand, models), (table.mates >> 1).T
        first, last = np.ascontiguousarray(table.cores.T)
        spots = 2 * first[left] + (np.maximum(last[left], last[right]) > first[left])
        tied_spots = (2 * first + (last > first))[classes.tied_reads]
        return cls.of(table, classes, spots, could_be_unspliced(table, models), tied_spots)

    def weigh(self, table: PathTable, models: GeneModels, bias: Bias) -> Evidence:
        even, transcripts = effective_lengths(table, models.transcript_lengths), self.transcripts
        weights = bias.curve.mean_over(models, even, transcripts.items, self.places)
        lengths = even * bias.curve.mean_over(models, even, np.arange(len(even)), np.full(len(even), -1))
        background = self.unspliced * transcripts.reduce(np.maximum, bias.unspliced[models.annotation.locus_index])
        return Evidence(transcripts, self.fragments, lengths, weights, background)


def gather_evidence(table: PathTable, strand: str, models: GeneModels, bias: Bias | None = None) -> Evidence:
    """Without a bias, short reads are taken to cover spliced RNA evenly."""
    evidence, gene = _gather(table, strand, models, bias), models.transcript_gene
    classes, used = evidence.classes, np.flatnonzero(evidence.classes.sizes)
    first, last = gene[classes.items[classes.offsets[used]]], gene[classes.items[classes.offsets[used + 1] - 1]]
    own = np.bincount(first, evidence.fragments[used] * (first == last), len(models.genes))
    return evidence._replace(start=own[gene] + 1)


def _gather(table: PathTable, strand: str, models: GeneModels, bias: Bias | None) -> Evidence:
    if bias is not None:
        return _merged(Rows.by_segment(table, strand, models).weigh(table, models, bias))
    classes, lengths = classify(table, strand, models), effective_lengths(table, models.transcript_lengths)
    if is_long(table):
        rows = Rows.of(table, classes, table.mates[:, 0] >> 1, np.zeros(len(table.mates), bool), classes.tied_reads)
        weights = end_weights(table, models, rows.transcripts, rows.places, rows.fragments)
        return _merged(Evidence(rows.transcripts, rows.fragments, lengths, weights, np.zeros(len(rows.fragments))))
    used = np.flatnonzero(classes.tied.sizes)
    tied, tie_class = classes.tied.take(used).unique()
    fragments = np.append(classes.fragments, np.bincount(tie_class, table.tie_fragments[used]))
    return Evidence(Lists.concatenate([classes.transcripts, tied]), fragments, lengths)


def _merged(fine: Evidence) -> Evidence:
    """Only the ratios within a row matter, so rows are scaled to a largest weight of 1 and then compared."""
    assert fine.weights is not None and fine.background is not None
    keys, largest = np.empty(fine.classes.rows, np.int64), np.empty(fine.classes.rows)
    _row_keys(*fine.classes, fine.weights, fine.background, keys, largest)
    row_class, distinct = pd.factorize(keys)
    example = np.empty(len(distinct), np.int64)
    example[row_class] = np.arange(len(keys))
    classes, fragments = fine.classes.take(example), np.bincount(row_class, fine.fragments, len(distinct))
    shares = (fine.fragments + 1e-9) / np.bincount(row_class, fine.fragments + 1e-9)[row_class] / largest
    weights = np.zeros(len(classes.items))
    _add_rows(fine.classes.offsets, fine.weights, shares, classes.offsets[row_class], weights)
    background = np.bincount(row_class, shares * fine.background, len(distinct))
    return Evidence(classes, fragments, fine.lengths, weights, background)


@bare_kernel
def _row_keys(
    offsets: np.ndarray,
    items: np.ndarray,
    weights: np.ndarray,
    background: np.ndarray,
    keys: np.ndarray,
    largest: np.ndarray,
) -> None:
    for row in range(len(keys)):
        top = 0.0
        for at in range(offsets[row], offsets[row + 1]):
            top = max(top, weights[at])
        key = mix(-1, int(np.floor(_STEPS_PER_LOG * np.log(top)))) if background[row] > 0 else -1
        for at in range(offsets[row], offsets[row + 1]):
            key = mix(mix(key, items[at] + 1), int(_STEPS_PER_LOG * np.log(top / weights[at])))
        keys[row], largest[row] = key, top


@bare_kernel
def _add_rows(
    offsets: np.ndarray, weights: np.ndarray, shares: np.ndarray, targets: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(len(shares)):
        for at in range(offsets[row], offsets[row + 1]):
            sums[targets[row] + at - offsets[row]] += shares[row] * weights[at]

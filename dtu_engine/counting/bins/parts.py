"""Disjoint exon parts: DEXSeq's two kinds (Anders et al. 2012) and the flat bins of Soneson et al. (2016)."""

from dataclasses import replace

import numpy as np

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.bins._shared import as_matrix
from dtu_engine.counting.flatten import Sharing, flatten
from dtu_engine.counting.overlap import count_overlaps
from dtu_engine.counting.paths import PathTable
from dtu_engine.counts import Counts
from dtu_engine.settings import Settings


def count_merged(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    return _count(alignments, annotation, runtime, "merge", like_dexseq=True)


def count_separate(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    return _count(alignments, annotation, runtime, "drop", like_dexseq=True)


def count_flat(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    return _count(alignments, annotation, runtime, "drop-either-strand", like_dexseq=False)


def _count(
    alignments: Alignments, annotation: Annotation, runtime: Runtime, sharing: Sharing, like_dexseq: bool
) -> Counts:
    parts = flatten(alignments.models(annotation), sharing)
    targets = parts.targets(exclusive=like_dexseq)

    def count_sample(table: PathTable, strand: str) -> np.ndarray:
        return count_overlaps(_whole_pairs(table) if like_dexseq else table, strand, targets).bins

    columns, features = runtime.both(lambda: alignments.map(count_sample, runtime), parts.features)
    return Counts(features, alignments.samples, as_matrix(columns), "exon", shared_reads=True)


def _whole_pairs(table: PathTable) -> PathTable:
    """DEXSeq skips broken pairs. A file of little else has had one mate removed, and is counted as single reads."""
    whole = np.where(table.broken, 0, table.fragments)
    return replace(table, fragments=whole) if 2 * whole.sum() >= table.fragments.sum() else table

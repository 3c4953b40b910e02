"""Isoform abundances estimated from alignments, scaled so that usage is a share of molecules."""

import zlib
from typing import cast

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.abundance import Mixture, effective_lengths
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.bins._shared import as_matrix
from dtu_engine.counting.compatibility import classify
from dtu_engine.counting.scaling import scale
from dtu_engine.counting.segments import GeneModels
from dtu_engine.counts import Counts, Layer
from dtu_engine.settings import Settings


def count(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    """The layer `variance` is there with two or more bootstraps, which redraw each class's fragments."""
    models, bases = alignments.models(annotation), annotation.transcript_lengths

    def estimate(sample: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        table, report = alignments.table(sample), alignments.reports[sample]
        classes, lengths = classify(table, report.strand or "none", models), effective_lengths(table, bases)
        mixture = Mixture.arrange(classes.transcripts, lengths)
        reads = mixture.estimate(classes.fragments)
        rng = np.random.default_rng([settings.seed, zlib.crc32(report.sample.encode())])
        return reads, lengths, _bootstrap_variance(mixture, classes.fragments, reads, settings.bootstraps, rng)

    samples = runtime.map(estimate, range(len(alignments.samples)))
    reads, lengths, variance = (as_matrix(list(columns)) for columns in zip(*samples, strict=True))
    arrays = {"reads": reads, "length": lengths} | ({"variance": variance} if settings.bootstraps > 1 else {})
    if alignments.scaling == "none" or alignments.long_reads:
        arrays["values"] = reads
    else:
        arrays["abundance"] = reads / lengths
        scale(arrays, annotation.transcripts["gene_id"], alignments.scaling)
    values = arrays.pop("values")
    return Counts(
        _features(models), alignments.samples, values, "transcript", False, cast("dict[Layer, np.ndarray]", arrays)
    )


def _bootstrap_variance(
    mixture: Mixture, fragments: np.ndarray, reads: np.ndarray, rounds: int, rng: np.random.Generator
) -> np.ndarray:
    # Sums of differences from the estimate keep their precision where counts are large.
    total, squares = np.zeros((2, len(reads)))
    for _ in range(rounds if rounds > 1 else 0):
        difference = mixture.estimate(rng.poisson(fragments)) - reads
        total += difference
        squares += difference**2
    return np.maximum(squares - total**2 / max(rounds, 1), 0) / max(rounds - 1, 1)


def _features(models: GeneModels) -> pd.DataFrame:
    transcripts, segments = models.annotation.transcripts, models.segments
    first, stop = models.transcript_spans
    names = {
        "transcript_id": "feature_id",
        "gene_id": "gene_id",
        "gene_name": "gene_name",
        "transcript_name": "feature_name",
    }
    place = segments.coordinates(segments.bounds[first], segments.bounds[stop], models.transcript_strand)
    return transcripts[[*names]].rename(columns=names).assign(**place)

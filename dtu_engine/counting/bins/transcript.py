"""Isoform abundances estimated from alignments, scaled so that usage is a share of molecules."""

import zlib
from collections.abc import Callable
from typing import cast

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import NOVEL, Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.abundance import Mixture
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.bias.libraries import survey_libraries
from dtu_engine.counting.bias.prior import with_prior
from dtu_engine.counting.bins._shared import as_matrix
from dtu_engine.counting.evidence import gather_evidence
from dtu_engine.counting.scaling import scale
from dtu_engine.counting.segments import GeneModels
from dtu_engine.counts import Counts, Layer
from dtu_engine.settings import Settings


def count(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    """The layer `variance` is there with two or more bootstraps, which redraw each class's fragments."""
    models = alignments.models(annotation)
    libraries = survey_libraries(alignments, models, runtime.stage(0, 0.5, ""))

    def estimate(sample: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        library, report = libraries.samples[sample], alignments.reports[sample]
        bias = libraries.bias(sample) if settings.correction else None
        if bias is None and settings.bootstraps < 2:
            return library.reads, library.lengths, np.zeros(len(library.reads))
        evidence = gather_evidence(alignments.table(sample), report.strand or "none", models, bias)
        whole = evidence
        if bias is not None:
            gene = models.transcript_gene
            whole = with_prior(evidence, gene, libraries.usage, np.bincount(gene, library.reads))
        mixture, imaginary = Mixture.arrange(whole), whole.fragments[len(evidence.fragments) :]

        def reads_from(fragments: np.ndarray) -> np.ndarray:
            return mixture.estimate(np.append(fragments, imaginary)) * (evidence.lengths / whole.lengths)

        reads = reads_from(evidence.fragments)
        rng = np.random.default_rng([settings.seed, zlib.crc32(report.sample.encode())])
        variance = _bootstrap_variance(reads_from, evidence.fragments, reads, settings.bootstraps, rng)
        return reads, evidence.lengths, variance

    samples = runtime.stage(0.5, 1, "").map(estimate, range(len(alignments.samples)))
    reads, lengths, variance = (as_matrix(list(columns)) for columns in zip(*samples, strict=True))
    arrays = {"reads": reads, "length": lengths} | ({"variance": variance} if settings.bootstraps > 1 else {})
    if alignments.scaling == "none" or alignments.long_reads:
        # What a more degraded sample loses of a long isoform is no change in its usage.
        even = as_matrix([library.lengths for library in libraries.samples])
        arrays["values"] = reads * (factors := (lengths / even).mean(axis=1, keepdims=True) / (lengths / even))
        if "variance" in arrays:
            arrays["variance"] *= factors**2
    else:
        arrays["abundance"] = reads / lengths
        scale(arrays, annotation.transcripts["gene_id"], alignments.scaling)
    values = arrays.pop("values")
    return Counts(
        _features(models), alignments.samples, values, "transcript", False, cast("dict[Layer, np.ndarray]", arrays)
    )


def _bootstrap_variance(
    reads_from: Callable[[np.ndarray], np.ndarray],
    fragments: np.ndarray,
    reads: np.ndarray,
    rounds: int,
    rng: np.random.Generator,
) -> np.ndarray:
    # Sums of differences from the estimate keep their precision where counts are large.
    total, squares = np.zeros((2, len(reads)))
    for _ in range(rounds if rounds > 1 else 0):
        difference = reads_from(rng.poisson(fragments)) - reads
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
    if (novel := transcripts["transcript_biotype"] == NOVEL).any():
        place["novel"] = novel
    return transcripts[[*names]].rename(columns=names).assign(**place)

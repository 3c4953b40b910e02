"""Correcting a quantifier's transcript counts by what the alignments of the same samples show."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.bias.libraries import survey_libraries
from dtu_engine.counting.bins import transcript
from dtu_engine.counts import Counts
from dtu_engine.quality_report import LibraryQuality
from dtu_engine.settings import Settings

_GENE_READS = 50
"""Genes with fewer counts in a sample say little about how much of the bias the counts have."""
_LEAST_BIAS = 0.2


def with_shifts(
    counts: Counts, alignments: Alignments, annotation: Annotation, runtime: Runtime
) -> tuple[Counts, LibraryQuality]:
    """Add the layer `shift`: by how much allowing for RNA quality moves our own estimate of each usage.

    A quantifier may have allowed for some of it already, as salmon does with `--posBias`. So the shifts are scaled by
    the share of the bias that a regression over all transcripts and samples finds in its counts.
    """
    libraries = survey_libraries(alignments, alignments.models(annotation), runtime.stage(0, 0.5, "Checking coverage"))
    if not libraries.biased:
        return counts, libraries.report(alignments.samples, corrected=False)

    def our_usage(correction: bool) -> np.ndarray:
        ours = transcript.count(alignments, annotation, Settings(correction=correction), runtime.stage(0.5, 1, ""))
        rows = pd.Index(ours.features["feature_id"]).get_indexer(counts.features["feature_id"])
        return replace(counts, values=ours.values[rows] * (rows >= 0)[:, None], layers={}).usage()

    plain, corrected = our_usage(False), our_usage(True)
    known = np.isfinite(plain + corrected).all(axis=1) & (counts.totals().min(axis=1) >= _GENE_READS)
    bias, left = (usage[known] - corrected[known] for usage in (plain, counts.usage()))
    bias -= bias.mean(axis=1, keepdims=True)
    share = min(float(np.sum(bias * left) / (np.sum(bias**2) + 1e-300)), 1)
    if share < _LEAST_BIAS:
        return counts, libraries.report(alignments.samples, corrected=False)
    shifts = (share * np.nan_to_num(corrected - plain)).astype(np.float32)
    quality = libraries.report(alignments.samples, corrected=True)
    return replace(counts, layers={**counts.layers, "shift": shifts}), quality

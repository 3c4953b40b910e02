"""From a dataset to the counts to test: isoform prefiltering as in Soneson et al. (2016), then the bins."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dtu_engine.annotation.models import Annotation
from dtu_engine.catalog.bins import BINS
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.dataset import Dataset
from dtu_engine.filters.rules import by_usage
from dtu_engine.settings import Settings

if TYPE_CHECKING:
    from dtu_engine.counting.alignments import Alignments


@dataclass(frozen=True, eq=False)
class Prepared:
    counts: Counts
    dropped_isoforms: frozenset[str] = frozenset()


def rare_isoforms(transcripts: Counts, threshold: float) -> frozenset[str]:
    """Isoforms under `threshold` of their gene in every sample. A gene that would lose them all loses none."""
    keep = by_usage(transcripts, None, threshold)
    rare = ~keep & np.logical_or.reduceat(keep, transcripts.gene_offsets[:-1])[transcripts.gene_index]
    return frozenset(transcripts.features["feature_id"][rare].tolist())


def estimate_rare_isoforms(
    alignments: "Alignments", annotation: Annotation, threshold: float, runtime: Runtime
) -> frozenset[str]:
    """`rare_isoforms` by our own estimate of their abundance."""
    transcripts = BINS["transcript"].load()(alignments, annotation, Settings(bootstraps=0), runtime)
    return rare_isoforms(transcripts, threshold)


def build_counts(dataset: Dataset, samples: list[str], settings: Settings, runtime: Runtime) -> Prepared:
    """Count `settings.bins` in these samples, or take the imported counts where no bins are set.

    With the filter `isoform`, bins are built from the isoforms that pass it. Transcripts themselves all keep their
    rows, since the filter is applied to them when they are tested.
    """
    imported = dataset.counts.select_samples(samples) if dataset.counts is not None else None
    threshold = settings.filter_threshold if settings.filter == "isoform" else None
    if settings.bins is None:
        assert imported is not None
        return Prepared(imported, rare_isoforms(imported, threshold) if threshold else frozenset())
    assert dataset.annotation is not None
    bins, annotation, dropped = BINS[settings.bins], dataset.annotation, frozenset[str]()
    alignments = dataset.alignments.select_samples(samples) if dataset.alignments is not None else None
    if threshold and bins.kind != "transcript":
        if imported is not None:
            dropped = rare_isoforms(imported, threshold)
        elif alignments is not None:
            stage = runtime.stage(0, 0.6, "Estimating isoform usage")
            dropped = estimate_rare_isoforms(alignments, annotation, threshold, stage)
        annotation = annotation.without(dropped)
    stage = runtime.stage(0.6, 1, "Building the bins")
    if alignments is None:
        return Prepared(pkgutil.resolve_name(bins.derive)(imported, annotation), dropped)
    counts = bins.load()(alignments, annotation, settings, stage)
    return Prepared(counts, rare_isoforms(counts, threshold) if threshold and counts.kind == "transcript" else dropped)

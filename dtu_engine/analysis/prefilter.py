"""From a dataset to the counts to test: isoform prefiltering as in Soneson et al. (2016), then the bins."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from dtu_engine.annotation.models import Annotation
from dtu_engine.catalog.bins import BINS
from dtu_engine.catalog.methods import METHODS
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.dataset import Dataset
from dtu_engine.errors import Note
from dtu_engine.filters.rules import by_usage
from dtu_engine.import_report import ImportReport
from dtu_engine.quality_report import TRUNCATED, LibraryQuality
from dtu_engine.settings import Settings

if TYPE_CHECKING:
    from dtu_engine.counting.alignments import Alignments


@dataclass(frozen=True, eq=False)
class Prepared:
    counts: Counts
    dropped_isoforms: frozenset[str] = frozenset()
    quality: LibraryQuality | None = None
    uncorrected: Callable[[], Counts] | None = None
    """Builds the counts without their correction for RNA quality, if they have one."""
    ambiguous_genes: frozenset[str] = frozenset()
    """Genes whose estimates rest on reads that fit other genes too."""
    notes: tuple[Note, ...] = ()


def rare_isoforms(transcripts: Counts, threshold: float) -> frozenset[str]:
    """Isoforms under `threshold` of their gene in every sample. A gene that would lose them all loses none."""
    keep = by_usage(transcripts, None, threshold)
    rare = ~keep & np.logical_or.reduceat(keep, transcripts.gene_offsets[:-1])[transcripts.gene_index]
    return frozenset(transcripts.features["feature_id"][rare].tolist())


def build_counts(dataset: Dataset, samples: list[str], settings: Settings, runtime: Runtime) -> Prepared:
    """Count `settings.bins` in these samples, or take the imported counts where no bins are set.

    With the filter `isoform`, bins are built from the isoforms that pass it. Transcripts themselves all keep their
    rows, since the filter is applied to them when they are tested.
    """
    imported = dataset.counts.select_samples(samples) if dataset.counts is not None else None
    if settings.bins is None or dataset.alignments is None:
        assert imported is not None
        return _from_counts(imported, dataset.annotation, dataset.report, settings)
    assert dataset.annotation is not None
    return _from_alignments(dataset.alignments.select_samples(samples), imported, dataset.annotation, settings, runtime)


def _rare(transcripts: Counts, settings: Settings) -> frozenset[str]:
    threshold = settings.filter_threshold if settings.filter == "isoform" else None
    return rare_isoforms(transcripts, threshold) if threshold else frozenset()


def _from_counts(imported: Counts, annotation: Annotation | None, report: ImportReport, settings: Settings) -> Prepared:
    def binned(counts: Counts) -> Prepared:
        dropped = _rare(counts, settings)
        if settings.bins is None:
            return Prepared(counts, dropped)
        kept = annotation and annotation.without(dropped)
        return Prepared(pkgutil.resolve_name(BINS[settings.bins].derive)(counts, kept), dropped)

    plain = replace(imported, layers={name: layer for name, layer in imported.layers.items() if name != "shift"})
    if annotation is None or imported.kind != "transcript" or not METHODS[settings.method].of_usage:
        return binned(plain)
    from dtu_engine.readers.formats import has_long_reads

    if has_long_reads(report):
        return binned(plain)
    notes: tuple[Note, ...] = ()
    if report.quality:
        by_name = {sample.sample: sample for sample in report.quality.samples}
        quality = report.quality.model_copy(update={"samples": [by_name[name] for name in plain.samples]})
        corrected = _shifted(plain, imported.layers["shift"]) if "shift" in imported.layers else None
    else:
        from dtu_engine.counting.bias.from_counts import correct_counts

        if (decay := correct_counts(plain, annotation)) is None:
            return binned(plain)
        quality, corrected = decay.report(plain.samples), decay.corrected
        if report.unread_alignments:
            text = (
                "RNA quality was judged from the counts alone. The study's BAM files show it better, unspliced RNA "
                "too: import the folder again, without skipping them."
            )
            notes = (Note(text=text),)
    if corrected is None or not settings.correction:
        return replace(binned(plain), quality=quality.model_copy(update={"corrected": []}), notes=notes)
    return replace(binned(corrected), quality=quality, uncorrected=lambda: binned(plain).counts, notes=notes)


def _shifted(counts: Counts, shifts: np.ndarray) -> Counts:
    """Each gene keeps its total."""
    usage = np.maximum(np.nan_to_num(counts.usage()) + shifts, 0)
    return replace(
        counts, values=usage * (counts.gene_totals / (counts.sum_by_gene(usage) + 1e-300))[counts.gene_index]
    )


def _from_alignments(
    alignments: "Alignments", guide: Counts | None, annotation: Annotation, settings: Settings, runtime: Runtime
) -> Prepared:
    from dtu_engine.counting.bias.libraries import survey_libraries
    from dtu_engine.counting.bias.truncation import evenly_truncated

    bins = BINS[str(settings.bins)]
    if bins.kind == "gene":
        return Prepared(bins.load()(alignments, annotation, settings, runtime))
    libraries = survey_libraries(alignments, alignments.models(annotation), runtime.stage(0, 0.4, "Checking coverage"))
    quality, evened = libraries.report(alignments.samples, settings.correction), None
    of_isoforms = bins.kind == "transcript" or bins.derives_from == ("transcript",)
    if alignments.long_reads and settings.correction and not of_isoforms:
        evened = evenly_truncated(alignments, libraries.models, runtime.stage(0.4, 0.5, "Checking coverage"))
    if evened or (alignments.long_reads and of_isoforms):  # Isoforms from long reads always allow for it.
        quality = quality.model_copy(update={"corrected": [TRUNCATED]})

    def binned(settings: Settings, runtime: Runtime) -> Prepared:
        estimating, building = runtime.stage(0, 0.6, "Estimating isoform usage"), "Building the bins"
        only_estimates = settings if bins.kind == "transcript" else settings.model_copy(update={"bootstraps": 0})
        transcripts = BINS["transcript"].load()(alignments, annotation, only_estimates, estimating)
        if bins.kind == "transcript":
            return Prepared(transcripts, _rare(transcripts, settings))
        dropped, source = _rare(transcripts if guide is None else guide, settings), alignments
        if of_isoforms:  # Sums of isoforms, whose estimates are corrected already.
            return Prepared(pkgutil.resolve_name(bins.derive)(transcripts, annotation.without(dropped)), dropped)
        if settings.correction and libraries.biased:
            molecules = transcripts.layers["reads"] / transcripts.layers["length"]
            source = libraries.evened(alignments, molecules, runtime.stage(0.6, 0.8, building))
        elif settings.correction and evened:
            source = evened
        counts = bins.load()(source, annotation.without(dropped), settings, runtime.stage(0.8, 1, building))
        return Prepared(counts, dropped)

    prepared = replace(binned(settings, runtime.stage(0.5, 1, "")), quality=quality)
    if bins.kind == "transcript":
        prepared = replace(prepared, ambiguous_genes=libraries.ambiguous_genes(), notes=(*alignments.reread_notes(),))
    if not (evened or (settings.correction and libraries.biased)):
        return prepared
    plain, quiet = settings.model_copy(update={"correction": False}), Runtime(runtime.threads)
    return replace(prepared, uncorrected=lambda: binned(plain, quiet).counts)

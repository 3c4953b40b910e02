"""Measuring RNA quality in the alignments that lie beside a study's transcript counts."""

from dataclasses import replace

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting import scaling
from dtu_engine.counts import Counts
from dtu_engine.errors import InputError, Note
from dtu_engine.import_report import ImportReport
from dtu_engine.readers.locate import Locator

_FEWEST_FRAGMENTS = 0.25
"""Alignments with less than this share of a sample's counts are an excerpt, or of another library."""


def with_quality(
    counts: Counts, annotation: Annotation, locator: Locator, report: ImportReport, runtime: Runtime
) -> Counts:
    """Set `report.quality` and give the counts their correction. Alignments that cannot serve only cost a warning."""
    inputs = locator.inputs
    if inputs.skip_alignments or locator.data.format.long_reads:
        return counts
    from dtu_engine.counting.alignments import read_alignments
    from dtu_engine.counting.bias.beside_counts import with_shifts

    beside = replace(locator, inputs=inputs.model_copy(update={"source": report.unread_alignments, "counts": None}))
    beside.notes, beside.survey, beside.sheet = [], locator.survey, locator.sheet
    try:
        alignments = read_alignments(beside.data.samples, annotation, inputs, runtime.stage(0, 0.8, ""))
        counted = counts.layers.get("reads", counts.values).sum(axis=0)
        for sample, total in zip(alignments.reports, counted, strict=True):
            if sum(sample.reads.values()) < _FEWEST_FRAGMENTS * total:
                raise InputError(f"Those of '{sample.sample}' hold far fewer reads than its counts.")
    except InputError as error:
        text = f"The folder's alignments could not be used to measure RNA quality. {error}"
        report.notes.append(Note(text=text, level="warning"))
        return counts
    if report.scaling == scaling.LABELS["none"]:
        alignments = replace(alignments, scaling="none")
    counts, report.quality = with_shifts(counts, alignments, annotation, runtime.stage(0.8, 1, ""))
    report.checksums |= alignments.checksums
    report.notes.append(Note(text="RNA quality was measured in the folder's alignments."))
    return counts

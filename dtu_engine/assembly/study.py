"""The whole assembly of a study: StringTie on each sample, the merge, and the junctions that are still left."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from dtu_engine.annotation.models import Annotation
from dtu_engine.assembly.isoforms import MIN_SAMPLES, Isoform, isoforms_of, with_isoforms
from dtu_engine.assembly.junctions import complete_junctions
from dtu_engine.assembly.merge import merge_assemblies
from dtu_engine.assembly.stringtie import Assembler, find_stringtie
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments, check_alignments, read_alignments
from dtu_engine.counting.bins import junction, transcript
from dtu_engine.errors import InputError, Note, counted
from dtu_engine.import_report import ImportReport
from dtu_engine.inputs import ReadOptions
from dtu_engine.settings import Settings


def read_and_assemble(
    files: Mapping[str, Sequence[Path]],
    reference: Annotation | None,
    options: ReadOptions,
    report: ImportReport,
    runtime: Runtime,
) -> tuple[Alignments, Annotation]:
    """The alignments, read against the reference with its novel isoforms. Without a reference, all are novel.

    A first reading, against the reference alone, finds each library's strand and the novel junctions.
    """
    find_stringtie()
    first, known = None, []
    if reference is None:
        check_alignments(files, None, runtime)
    else:
        first = read_alignments(files, reference, options, runtime.stage(0, 0.1, "Reading the alignments"))
        known = isoforms_of(reference)
    samples = _run_stringtie(files, reference, first, options, runtime.stage(0.1, 0.85, "Assembling"))
    novel = merge_assemblies(samples, known, long_reads=first is not None and first.long_reads)
    assembled = len(novel)
    # Long reads miss splice sites by a few bases, which would pass for novel junctions.
    if first is not None and reference is not None and not first.long_reads:
        quiet = Runtime(runtime.threads)
        levels = transcript.count(first, reference, Settings(), quiet).feature_sums
        hosts = [known[row] for row in np.argsort(-levels, kind="stable")]
        novel += complete_junctions(junction.count(first, reference, Settings(), quiet), hosts + novel)
    report.novel_isoforms = len(novel)
    text = (
        f"The assembly added {counted(len(novel), 'novel isoform')}: {assembled:,} from StringTie, and "
        f"{len(novel) - assembled:,} for junctions that it left out."
    )
    report.notes.append(Note(text=text))
    if novel:
        annotation = with_isoforms(reference, novel)
        return read_alignments(files, annotation, options, runtime.stage(0.85, 1, "Counting again")), annotation
    if first is None or reference is None:
        raise InputError(
            f"StringTie found no spliced isoform that {MIN_SAMPLES} samples share. Add an annotation (--annotation), "
            "or declare the strand (--strand): spliced reads need that or an XS tag."
        )
    return first, reference


def _run_stringtie(
    files: Mapping[str, Sequence[Path]],
    reference: Annotation | None,
    first: Alignments | None,
    options: ReadOptions,
    runtime: Runtime,
) -> list[list[tuple[Isoform, float]]]:
    strands = {report.sample: report.strand for report in first.reports} if first else {}
    threads = max(runtime.threads // len(files), 1)
    with tempfile.TemporaryDirectory(prefix="dtu-assembly-") as scratch:
        assembler = Assembler(reference, first.segments if first else None, Path(scratch))
        for lanes in files.values():
            assembler.guide_for(lanes[0])  # Before the threads, which would write the same guide at once.
        return runtime.map(
            lambda sample: assembler.assemble(files[sample], strands.get(sample) or options.strand, threads), [*files]
        )

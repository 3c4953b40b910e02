"""Reading a study: from the files that a lab brought to a Dataset."""

import functools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.annotation.loci import describe_loci
from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.counting import scaling
from dtu_engine.counts import Counts
from dtu_engine.dataset import Dataset
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.import_report import MAX_LISTED, ImportReport, joined_report
from dtu_engine.inputs import Inputs, ReadOptions
from dtu_engine.io.files import checksum
from dtu_engine.readers.estimates import Estimates, join_samples
from dtu_engine.readers.features import Described, Reference, declared_kind, describe
from dtu_engine.readers.format import Reading, Source
from dtu_engine.readers.formats.alignments import ALIGNMENTS
from dtu_engine.readers.formats.fastq import FASTQ, quantify
from dtu_engine.readers.gene_map import read_gene_map
from dtu_engine.readers.genes import are_their_own_genes, group_lone_transcripts, split_copies
from dtu_engine.readers.lanes import lanes_note
from dtu_engine.readers.locate import Locator
from dtu_engine.readers.preview import IdMatch, Preview
from dtu_engine.readers.previewing import preview_files
from dtu_engine.readers.quality import with_quality
from dtu_engine.readers.sheet import Sheet, SheetRows

MAX_MATCHED_TABLE_BYTES = 100 * 2**20


def read_study(
    inputs: Inputs,
    runtime: Runtime | None = None,
    sheet: SheetRows | None = None,
    roots: Sequence[Path] | None = None,
    check_sheet: Callable[[pd.DataFrame], object] | None = None,
) -> Dataset:
    """Read the files that `inputs` names, and look for the others in its folder.

    `sheet` holds rows that replace the sample sheet. `inputs.annotation` may be a folder that `Annotation.save` wrote.
    With `roots`, even an empty list, the study is confined: a sheet's paths must stay within `inputs.folder`, and
    links there may lead only into that folder or the roots. The paths in `inputs` itself are trusted.
    `check_sheet` may refuse the samples before any long reading starts.
    """
    with _opened(inputs) as inputs:
        locator = Locator(inputs, sheet, roots)
        if check_sheet:
            check_sheet(_required_sheet(locator).samples)
        dataset = _read(locator, runtime or Runtime())
        _shorten_names(dataset.report, inputs)
        return dataset


def preview_study(inputs: Inputs, sheet: SheetRows | None = None, roots: Sequence[Path] | None = None) -> Preview:
    """Look at the first bytes of the files only. Bad input does not raise; it is listed under `problems`."""
    try:
        with _opened(inputs) as inputs:
            return preview_files(Locator(inputs, sheet, roots), functools.partial(as_known, inputs=inputs))
    except InputError as error:
        return Preview(problems=[str(error)])


def match_study(inputs: Inputs, sheet: SheetRows | None = None, roots: Sequence[Path] | None = None) -> IdMatch:
    """Match the IDs as the import will, from the first sample's file or the headers of alignments.

    It reads the whole annotation, so it takes seconds where `preview_study` takes none. FASTQ files have no IDs yet.
    """
    try:
        with _opened(inputs) as inputs:
            found = _match(Locator(inputs, sheet, roots))
            found.notes = [note.model_copy(update={"text": as_known(note.text, inputs)}) for note in found.notes]
            return found
    except InputError as error:
        return IdMatch(problem=str(error))


def _match(locator: Locator) -> IdMatch:
    sheet, data = _required_sheet(locator), locator.data
    if data.format is FASTQ or not (locator.annotation or locator.gene_map):
        return IdMatch()
    if sum(path.stat().st_size for path in data.tables) > MAX_MATCHED_TABLE_BYTES:
        return IdMatch(notes=[Note(text="The count table is large, so its IDs are matched only by the import.")])
    report = ImportReport()
    reference = _read_reference(locator, report, SERIAL)
    if data.format is ALIGNMENTS:
        from dtu_engine.counting.alignments import check_alignments

        notes = report.notes + check_alignments(data.samples, reference.annotation)
        return IdMatch(basis="the headers of the alignments", notes=notes)
    data = replace(data, samples=dict(list(data.samples.items())[:1]))
    _to_counts(
        _read_estimates(data, locator.reading(data, sheet, False), SERIAL), data, reference, locator.inputs, report
    )
    basis = "the count table" if data.table else f"the sample {listing(data.samples)}"
    return IdMatch(basis=basis, notes=report.notes, leftovers=report.leftovers, leftover_totals=report.leftover_totals)


def as_known(text: str, inputs: Inputs) -> str:
    """Name files as the user knows them: relative to the study's folder."""
    folder = str(inputs.folder or "")
    if not Path(folder).is_absolute() or folder == "/":
        return text
    return text.replace(f"{folder}/", "").replace(folder, "the study's folder")


@contextmanager
def _opened(inputs: Inputs) -> Iterator[Inputs]:
    """The inputs with an archive unpacked for the time being."""
    with ExitStack() as stack:
        if inputs.folder and inputs.folder.is_file():
            from dtu_engine.io.archives import unpack_archive

            target = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dtu-")))
            unpack_archive(inputs.folder, target)
            inputs = inputs.model_copy(update={"folder": target})
        try:
            yield inputs
        except InputError as error:
            error.args = (as_known(str(error), inputs),)
            raise


def _shorten_names(report: ImportReport, inputs: Inputs) -> None:
    base = inputs.folder or (inputs.samples.parent if inputs.samples else Path())

    def short(name: str) -> str:
        return Path(name).relative_to(base).as_posix() if Path(name).is_relative_to(base) else name

    report.notes = [note.model_copy(update={"text": as_known(note.text, inputs)}) for note in report.notes]
    report.checksums = {short(name): digest for name, digest in report.checksums.items()}
    for sample in report.samples:
        sample.files = [short(file) for file in sample.files]


def _required_sheet(locator: Locator) -> Sheet:
    if locator.sheet is None:
        raise InputError(
            "There is no sample sheet, and groups are never guessed. Give one (--samples); "
            "'dtu inspect FOLDER --write-sheet samples.tsv' writes a draft to check."
        )
    return locator.sheet


def _read(locator: Locator, runtime: Runtime) -> Dataset:
    inputs, sheet, data = locator.inputs, _required_sheet(locator), locator.data
    if inputs.assemble and data.format is not ALIGNMENTS:
        raise InputError("Isoforms are assembled (--assemble) from alignments only. Leave that out, or give BAM files.")
    named = [locator.sheet_file, locator.annotation, locator.gene_map, locator.transcriptome, *locator.companions]
    report = ImportReport(format=data.format.label, unread_alignments=locator.unread_alignments(data))
    report.notes = sheet.notes + locator.notes
    runtime.report(0, "Reading the annotation")
    reference = _read_reference(locator, report, runtime)
    named += data.files if data.format.read else []
    report.checksums = {str(path): checksum(path) for path in named if path and path.is_file()}
    if data.format is ALIGNMENTS:
        return _from_alignments(locator, sheet, reference, report, runtime.stage(0.05, 1, "Reading the alignments"))
    if inputs.quantifications:
        raise InputError("Quantifications (--quantifications) guide the prefilter of alignments only. Leave them out.")
    stage = runtime.stage(0.1, 0.9, "Reading the counts")
    if data.format is FASTQ:
        assert locator.transcriptome is not None
        estimates, reference = quantify(data.samples, locator.transcriptome, reference, inputs, stage, report)
    else:
        estimates = _read_estimates(data, locator.reading(data, sheet, peek=False), stage)
    runtime.report(0.9, "Matching the IDs")
    counts, annotation = _to_counts(estimates, data, reference, inputs, report)
    if report.unread_alignments and annotation is not None and counts.kind == "transcript":
        counts = with_quality(counts, annotation, locator, report, runtime.stage(0.9, 1, "Measuring RNA quality"))
    return Dataset(sheet.samples, counts, None, annotation, report)


def _read_reference(locator: Locator, report: ImportReport, runtime: Runtime) -> Reference:
    gene_map = read_gene_map(locator.gene_map, locator.gene_map_hints) if locator.gene_map else None
    if locator.annotation is None:
        return Reference(gene_map=gene_map)
    annotation, bins = _read_annotation(locator.annotation, locator, runtime)
    if gene_map is None and bins is None and _takes_genes_from(annotation, locator):
        annotation, notes = group_lone_transcripts(annotation, locator.inputs)
        report.notes += notes
    report.has_annotation = True
    report.notes += describe_loci(annotation)
    return Reference(annotation, bins, gene_map)


def _takes_genes_from(annotation: Annotation, locator: Locator) -> bool:
    """Whether an annotation with no genes of its own is all that there is to group the features."""
    table = annotation.transcripts
    if not are_their_own_genes(table["transcript_id"], table["gene_id"]):
        return False
    features = first.features if (first := locator.first_rows) else pd.DataFrame()
    return "gene_id" not in features or are_their_own_genes(features["feature_id"], features["gene_id"])


def _read_annotation(
    annotation_file: Path, locator: Locator, runtime: Runtime
) -> tuple[Annotation, pd.DataFrame | None]:
    """The gene models, and the bins if the file is a flattened one."""
    folder = locator.inputs.folder
    uploaded = locator.roots is not None and folder is not None and annotation_file.is_relative_to(folder)
    if (annotation_file / "parts.json").is_file() and not uploaded:
        return Annotation.load(annotation_file), None
    from dtu_engine.annotation import flattened, read, rows

    if rows.find_dialect(annotation_file) != "flattened":
        return read.read_annotation(annotation_file, runtime), None
    bins = flattened.read_bins(annotation_file)
    return flattened.bins_as_annotation(bins), bins


def _read_estimates(data: Source, reading: Reading, runtime: Runtime) -> Estimates:
    read = data.format.read
    assert read is not None
    if data.table:
        return read(data.table, reading)
    return join_samples(data.samples, lambda path: read(path, reading), data.format.omits_zeros, runtime)


def _to_counts(
    estimates: Estimates, data: Source, reference: Reference, options: ReadOptions, report: ImportReport
) -> tuple[Counts, Annotation | None]:
    """Assign genes, scale, set aside what has no gene, and write what was done into the report."""
    arrays, samples = estimates.arrays, [sample.sample for sample in estimates.reports]
    where = str(data.files[0])
    _refuse_empty(estimates, where)
    kind = declared_kind(estimates, data, options)
    if options.features not in (None, kind):
        report.notes.append(Note(text=f"The rows of {data.format.label} are known, so 'features' is not used."))
    found = describe(estimates, kind, reference, where)
    found.annotation, notes = split_copies(found.features, found.annotation)
    found.notes += notes
    report.scaling = _scale(estimates, found, data, options)

    features = found.features
    kept = np.flatnonzero(features["gene_id"] != "")
    order = kept[np.argsort(pd.factorize(features["gene_id"])[0][kept], kind="stable")]
    is_same = np.array_equal(order, np.arange(len(features)))
    # One array at a time, so that a large study is never held twice.
    rows = slice(None) if is_same else order
    layers = {name: np.ascontiguousarray(arrays.pop(name))[rows] for name in list(arrays)}
    features = features[["feature_id", "gene_id", *features.columns.drop(["feature_id", "gene_id"])]]
    shared = estimates.shared_reads
    if shared is None and found.kind != "unknown":
        shared = found.kind in ("exon", "junction", "exon-junction")
    values = layers.pop("values")
    counts = Counts.grouped(features if is_same else features.take(order), samples, values, found.kind, shared, layers)  # type: ignore[arg-type]

    if len(estimates.lanes) < len(samples):
        counts = counts.added_up(estimates.lanes)

    report.feature_kind, report.features, report.genes = counts.kind, len(values), len(counts.gene_sizes)
    by_lane = dict(zip(samples, estimates.reports, strict=True))
    report.samples = [joined_report(name, [by_lane[lane] for lane in own]) for name, own in estimates.lanes.items()]
    report.has_bootstraps = "variance" in layers
    report.notes += lanes_note(report.samples) + estimates.notes + found.notes
    report.leftovers = {heading: ids.head(MAX_LISTED).tolist() for heading, ids in found.leftovers.items()}
    report.leftover_totals = {heading: len(ids) for heading, ids in found.leftovers.items()}
    return counts, found.annotation


def _refuse_empty(estimates: Estimates, where: str) -> None:
    totals = estimates.arrays["reads"].sum(axis=0)
    files = {report.sample: report.file for report, total in zip(estimates.reports, totals, strict=True) if total == 0}
    if empty := [sample for sample, own in estimates.lanes.items() if files.keys() >= set(own)]:
        raise InputError(
            f"There is not one read for {listing(empty)} in {files[estimates.lanes[empty[0]][0]] or where}. "
            "Check the strand setting and the reference that they were counted with, or take them out of the sheet."
        )


def _scale(estimates: Estimates, found: Described, data: Source, options: ReadOptions) -> str | None:
    """Put `values` among the arrays, and say what they are."""
    arrays = estimates.arrays
    if "values" in arrays:
        return None
    if "abundance" in arrays and options.scaling != "none" and not data.format.long_reads:
        scaling.scale(arrays, found.features["gene_id"], options.scaling)
        return scaling.LABELS[options.scaling]
    had_abundance = arrays.pop("abundance", None) is not None
    arrays["values"] = arrays.pop("reads")
    if "unscaled" in arrays:
        arrays["reads"] = arrays.pop("unscaled")
        return "as scaled by 'dtu count'"
    if estimates.scaling:
        return estimates.scaling
    if data.format.long_reads:
        return "long reads, no length correction"
    return scaling.LABELS["none"] if had_abundance or data.format.kind == "transcript" else None


def _from_alignments(
    locator: Locator, sheet: Sheet, reference: Reference, report: ImportReport, runtime: Runtime
) -> Dataset:
    from dtu_engine.counting.alignments import read_alignments

    inputs, annotation, guide = locator.inputs, reference.annotation, None
    if inputs.quantifications:
        guide, annotation = _read_guide(
            inputs, sheet, reference, report, runtime.stage(0, 0.1, "Reading the estimates")
        )
        runtime = runtime.stage(0.1, 1, "Reading the alignments")
    else:
        annotation, notes = split_copies(None, annotation)
        report.notes += notes
    files = locator.data.samples
    if inputs.assemble:
        from dtu_engine.assembly.study import read_and_assemble

        alignments, annotation = read_and_assemble(files, annotation, inputs, report, runtime)
    else:
        assert annotation is not None
        alignments = read_alignments(files, annotation, inputs, runtime)
    report.has_alignments = report.has_annotation = True
    report.samples = [
        sample.model_copy(update={"files": [str(path) for path in lanes], "lanes": len(lanes)})
        for sample, lanes in zip(alignments.reports, files.values(), strict=True)
    ]
    report.features, report.genes = len(annotation.transcripts), annotation.transcripts["gene_id"].nunique()
    report.notes += lanes_note(report.samples) + alignments.notes
    report.checksums |= alignments.checksums
    return Dataset(sheet.samples, guide, alignments, annotation, report)


def _read_guide(
    inputs: Inputs, sheet: Sheet, reference: Reference, report: ImportReport, runtime: Runtime
) -> tuple[Counts, Annotation | None]:
    """Transcript estimates of the same samples, found by name in a folder or table."""
    place = inputs.quantifications
    assert place is not None
    own = Inputs(folder=place) if place.is_dir() else Inputs(counts=place)
    named = replace(sheet, paths={}, notes=[])
    finder = Locator(own)
    finder.given_sheet = named
    finder.sources = [source for source in finder.sources if source.format.kind == "transcript" or source.table]
    finder.sources = [source for source in finder.sources if source.format is not FASTQ]
    data = finder.data
    options = inputs.model_copy(update={"features": "transcript"})
    estimates = _read_estimates(data, replace(finder.reading(data, named, False), options=options), runtime)
    counts, annotation = _to_counts(estimates, data, Reference(reference.annotation), options, report)
    report.notes.append(Note(text=f"Isoform usage for the prefilter comes from the {data.format.label} estimates."))
    return counts, annotation

"""Reading a study: from the files that a lab brought to a Dataset."""

import functools
import pkgutil
import tempfile
from collections.abc import Iterator, Sequence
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
from dtu_engine.import_report import ImportReport
from dtu_engine.inputs import Inputs, ReadOptions
from dtu_engine.io.files import checksum
from dtu_engine.readers.estimates import Estimates, join_samples
from dtu_engine.readers.features import Described, Reference, describe
from dtu_engine.readers.folder import Source
from dtu_engine.readers.gene_map import read_gene_map
from dtu_engine.readers.lanes import joined_report, lanes_note
from dtu_engine.readers.locate import Locator
from dtu_engine.readers.matrices import read_matrix
from dtu_engine.readers.preview import IdMatch, Preview
from dtu_engine.readers.quality import with_quality
from dtu_engine.readers.sheet import Sheet, SheetRows

MAX_MATCHED_TABLE_BYTES = 100 * 2**20

_SAMPLE_READERS = {
    "salmon": "quantifiers:read_salmon",
    "kallisto": "quantifiers:read_kallisto",
    "rsem": "quantifiers:read_rsem",
    "stringtie": "quantifiers:read_stringtie",
    "oarfish": "quantifiers:read_oarfish",
    "featurecounts": "matrices:read_featurecounts_sample",
    "star": "counters:read_star",
} | dict.fromkeys(("dexseq", "qorts", "isoquant", "pairs"), "counters:read_pairs")


def read_study(
    inputs: Inputs, runtime: Runtime | None = None, sheet: SheetRows | None = None, roots: Sequence[Path] | None = None
) -> Dataset:
    """Read the files that `inputs` names, and look for the others in its folder.

    `sheet` holds rows that replace the sample sheet. `inputs.annotation` may be a folder that `Annotation.save` wrote.
    With `roots`, even an empty list, the study is confined: a sheet's paths must stay within `inputs.folder`, and
    links there may lead only into that folder or the roots. The paths in `inputs` itself are trusted.
    """
    with _opened(inputs) as inputs:
        dataset = _read(Locator(inputs, sheet, roots), runtime or Runtime())
        _shorten_names(dataset.report, inputs)
        return dataset


def preview_study(inputs: Inputs, sheet: SheetRows | None = None, roots: Sequence[Path] | None = None) -> Preview:
    """Look at the first bytes of the files only. Bad input does not raise; it is listed under `problems`."""
    from dtu_engine.readers.glance import glance

    try:
        with _opened(inputs) as inputs:
            return glance(Locator(inputs, sheet, roots), functools.partial(as_known, inputs=inputs))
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
    inputs, sheet, data = locator.inputs, _required_sheet(locator), locator.data
    annotation_file, map_file = locator.annotation_for(data.format), locator.tx2gene_for(data)
    if data.format.key == "fastq" or not (annotation_file or map_file):
        return IdMatch()
    if data.table and data.table.stat().st_size > MAX_MATCHED_TABLE_BYTES:
        return IdMatch(notes=[Note(text="The count table is large, so its IDs are matched only by the import.")])
    reference = _read_reference(annotation_file, map_file, locator, SERIAL)
    report = ImportReport(notes=describe_loci(reference.annotation) if reference.annotation else [])
    if data.format.key == "alignments":
        from dtu_engine.counting.alignments import check_alignments

        notes = report.notes + check_alignments(data.samples, reference.annotation)
        return IdMatch(basis="the headers of the alignments", notes=notes)
    data = replace(data, samples=dict(list(data.samples.items())[:1]))
    _to_counts(_read_estimates(data, sheet, inputs, SERIAL), data, reference, inputs, report)
    basis = "the count table" if data.table else f"the sample {listing(data.samples)}"
    return IdMatch(basis=basis, notes=report.notes, leftovers=report.leftovers)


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
        sample.file = sample.file and ", ".join(map(short, sample.file.split(", ")))


def _required_sheet(locator: Locator) -> Sheet:
    if locator.sheet is None:
        raise InputError(
            "There is no sample sheet, and groups are never guessed. Give one (--samples); "
            "'dtu inspect FOLDER --write-sheet samples.tsv' writes a draft to check."
        )
    return locator.sheet


def _read(locator: Locator, runtime: Runtime) -> Dataset:
    inputs, sheet, data = locator.inputs, _required_sheet(locator), locator.data
    annotation_file, map_file = locator.annotation_for(data.format), locator.tx2gene_for(data)
    fasta = locator.transcriptome_for(data.format)
    if inputs.assemble and data.format.key != "alignments":
        raise InputError("Isoforms are assembled (--assemble) from alignments only. Leave that out, or give BAM files.")
    if annotation_file is None and data.format.key == "alignments" and not inputs.assemble:
        raise InputError("Alignments are counted against gene models. Add a GTF or GFF3 annotation (--annotation).")
    runtime.report(0, "Reading the annotation")
    reference = _read_reference(annotation_file, map_file, locator, runtime)
    named = [locator.sheet_file, annotation_file, map_file, fasta, data.table]
    if data.format.key not in ("alignments", "fastq"):
        named += data.files
    report = ImportReport(format=data.format.label, has_annotation=reference.annotation is not None)
    report.unread_alignments = locator.unread_alignments(data)
    report.notes = sheet.notes + locator.notes + (describe_loci(reference.annotation) if reference.annotation else [])
    report.checksums = {str(path): checksum(path) for path in named if path and path.is_file()}
    if data.format.key == "alignments":
        return _from_alignments(locator, sheet, reference, report, runtime.stage(0.05, 1, "Reading the alignments"))
    if inputs.quantifications:
        raise InputError("Quantifications (--quantifications) guide the prefilter of alignments only. Leave them out.")
    stage = runtime.stage(0.1, 0.9, "Reading the counts")
    if data.format.key == "fastq":
        from dtu_engine.readers.fastq import quantify

        estimates, reference = quantify(data.samples, fasta, reference, inputs, stage, report)
    else:
        estimates = _read_estimates(data, sheet, inputs, stage)
    runtime.report(0.9, "Matching the IDs")
    counts, annotation = _to_counts(estimates, data, reference, inputs, report)
    if report.unread_alignments and annotation is not None and counts.kind == "transcript":
        counts = with_quality(counts, annotation, locator, report, runtime.stage(0.9, 1, "Measuring RNA quality"))
    return Dataset(sheet.samples, counts, None, annotation, report)


def _read_reference(
    annotation_file: Path | None, map_file: Path | None, locator: Locator, runtime: Runtime
) -> Reference:
    gene_map = read_gene_map(map_file) if map_file else None
    if annotation_file is None:
        return Reference(gene_map=gene_map)
    folder = locator.inputs.folder
    uploaded = locator.roots is not None and folder is not None and annotation_file.is_relative_to(folder)
    if (annotation_file / "parts.json").is_file() and not uploaded:
        return Reference(Annotation.load(annotation_file), None, gene_map)
    from dtu_engine.annotation import flattened, read, rows

    if rows.find_dialect(annotation_file) != "flattened":
        return Reference(read.read_annotation(annotation_file, runtime), None, gene_map)
    bins = flattened.read_bins(annotation_file)
    return Reference(flattened.bins_as_annotation(bins), bins, gene_map)


def _read_estimates(data: Source, sheet: Sheet, options: ReadOptions, runtime: Runtime) -> Estimates:
    if data.table:
        return read_matrix(data.table, sheet, data.format)
    read = pkgutil.resolve_name(f"dtu_engine.readers.{_SAMPLE_READERS[data.format.key]}")
    return join_samples(data.samples, lambda path: read(path, options), data.format.omits_zeros, runtime)


def _to_counts(
    estimates: Estimates, data: Source, reference: Reference, options: ReadOptions, report: ImportReport
) -> tuple[Counts, Annotation | None]:
    """Assign genes, scale, set aside what has no gene, and write what was done into the report."""
    if data.format.key == "qorts":
        _take_gene_totals(estimates)
    arrays, samples = estimates.arrays, [sample.sample for sample in estimates.reports]
    where = str(data.table or next(iter(data.samples.values()))[0])
    _refuse_empty(estimates, where)
    kind = data.format.kind if data.format.kind != "unknown" else estimates.kind
    if options.features and (data.table or kind == "unknown"):
        kind = options.features
    elif options.features not in (None, kind):
        report.notes.append(Note(text=f"The rows of {data.format.label} are known, so 'features' is not used."))
    found = describe(estimates.features, arrays["reads"].sum(axis=1), kind, reference, where)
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
    report.notes += lanes_note(estimates.lanes) + estimates.notes + found.notes
    report.leftovers = found.leftovers
    return counts, found.annotation


def _take_gene_totals(estimates: Estimates) -> None:
    """QoRTs puts each gene's total (`:A000`) among its bins. It becomes the denominator of their usage."""
    ids, reads = estimates.features["feature_id"], estimates.arrays["reads"]
    is_bin = ~ids.str.contains(r":A\d+$").to_numpy()
    gene = pd.factorize(ids.str.replace(r":[^:]*$", "", regex=True))[0]
    # QoRTs counts genes more strictly than bins, so a bin may pass its gene's total.
    totals = pd.DataFrame(reads).groupby(gene).max().to_numpy()
    estimates.features = estimates.features[is_bin].reset_index(drop=True)
    estimates.arrays = {"reads": reads[is_bin]} | ({} if is_bin.all() else {"total": totals[gene[is_bin]]})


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
    if "abundance" in arrays and options.scaling != "none" and not data.format.long_reads:
        scaling.scale(arrays, found.features["gene_id"], options.scaling)
        return scaling.LABELS[options.scaling]
    had_abundance = arrays.pop("abundance", None) is not None
    arrays["values"] = arrays.pop("reads")
    if "unscaled" in arrays:
        arrays["reads"] = arrays.pop("unscaled")
        return "as scaled by 'dtu count'"
    if data.format.long_reads:
        return "long reads, no length correction"
    if data.format.key in ("nf-core", "stringtie-table") and options.scaling != "none":
        text = (
            "These counts are not scaled by length, so usage is a share of reads and long isoforms seem more used. "
            "For shares of molecules, add the TPM table or use the per-sample files."
        )
        found.notes.append(Note(text=text, level="warning"))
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
    files = locator.data.samples
    if inputs.assemble:
        from dtu_engine.assembly.study import read_and_assemble

        alignments, annotation = read_and_assemble(files, annotation, inputs, report, runtime)
    else:
        assert annotation is not None
        alignments = read_alignments(files, annotation, inputs, runtime)
    report.has_alignments, report.has_annotation, report.samples = True, True, list(alignments.reports)
    report.features, report.genes = len(annotation.transcripts), annotation.transcripts["gene_id"].nunique()
    report.notes += lanes_note(files) + alignments.notes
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
    finder.sheet = named
    finder.sources = [source for source in finder.sources if source.format.kind == "transcript" or source.table]
    finder.sources = [source for source in finder.sources if source.format.key != "fastq"]
    data = finder.data
    options = inputs.model_copy(update={"features": "transcript"})
    estimates = _read_estimates(data, named, options, runtime)
    counts, annotation = _to_counts(estimates, data, Reference(reference.annotation), options, report)
    report.notes.append(Note(text=f"Isoform usage for the prefilter comes from the {data.format.label} estimates."))
    return counts, annotation

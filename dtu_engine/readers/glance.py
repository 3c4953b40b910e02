"""Building the preview of a study from the first bytes of its files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from dtu_engine.catalog.entries import FeatureKind
from dtu_engine.errors import InputError, Note
from dtu_engine.readers import columns, preview
from dtu_engine.readers.folder import Source
from dtu_engine.readers.formats import BIN_ID, identify
from dtu_engine.readers.gene_map import looks_like_genes
from dtu_engine.readers.lanes import library_of
from dtu_engine.readers.locate import Locator
from dtu_engine.readers.matrices import choose_columns, open_matrix, sample_columns
from dtu_engine.readers.naming import suggest_groups
from dtu_engine.readers.preview import FoundFile, Preview
from dtu_engine.readers.quantifiers import has_bootstraps
from dtu_engine.readers.questions import Question
from dtu_engine.readers.sheet import MAX_SAMPLES, Sheet, read_sheet_table, standard_names

MAX_OTHER_FILES = 200

_NEEDS = {
    "annotation": "These files do not say which gene a feature belongs to. Add a GTF or GFF3 annotation",
    "transcriptome": "FASTQ files are quantified against transcript sequences. Add a transcriptome FASTA",
    "read_length": "StringTie's coverage becomes counts only with the read length. Set it",
    "fragment_length": "Single-end FASTQ files do not show their fragment length. Set its mean",
}


def glance(locator: Locator, as_known: Callable[[str], str]) -> Preview:
    """Answer as many questions as the files allow; each failure becomes one problem."""
    seen = Preview()

    @contextmanager
    def step() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            seen.problems.append(str(error))
            if isinstance(error, Question):
                seen.questions[error.option] = as_known(str(error))
                seen.choices |= {error.option: error.choices} if error.choices else {}

    sheet = data = None
    with step():
        seen.samples = _text(locator.sheet_file)
        sheet = locator.sheet
        data = locator.data
        if sheet and data.table:
            seen.notes += choose_columns(open_matrix(data.table, sheet, peek=True), sheet)[1]
    if data is None:
        with step() if not seen.problems else suppress(InputError):
            data = locator.default_source
    if data:
        with step():
            seen.annotation = _text(locator.annotation_for(data.format))
        with step():
            seen.tx2gene = _text(locator.tx2gene_for(data))
        with step():
            seen.transcriptome = _text(locator.transcriptome_for(data.format))
        with step():
            _describe_data(seen, data, locator)
    with step() if not seen.problems else suppress(InputError):
        _fill_sheet(seen, locator, sheet, data)
    with step():
        _list_files(seen, locator, data)
    seen.needs = list(dict.fromkeys([*seen.needs, *seen.questions]))
    answered = [name for name in ("lanes",) if getattr(locator.inputs, name) != "ask"]
    seen.options = [*_options(seen), *answered, *seen.questions]
    notes = (sheet.notes if sheet else []) + locator.notes + seen.notes
    seen.notes = [Note(text=as_known(note.text), level=note.level) for note in notes]
    seen.problems = [as_known(problem) for problem in dict.fromkeys(seen.problems)]
    for name in ("samples", "counts", "annotation", "tx2gene", "transcriptome", "source"):
        if (path := getattr(seen, name)) is not None:
            setattr(seen, name, _relative(Path(path), locator))
    return seen


def _options(seen: Preview) -> list[str]:
    if seen.report.has_alignments:
        return ["strand", "force_strand", "min_mapq"]
    if seen.transcriptome or "transcriptome" in seen.needs:
        return ["scaling", "strand", "fragment_length", "fragment_sd", "fastq_bootstraps"]
    return ["features", "scaling", "read_length"]


def _text(path: Path | None) -> str | None:
    return None if path is None else str(path)


def _relative(path: Path, locator: Locator) -> str:
    folder = locator.inputs.folder
    if folder and path.is_relative_to(folder):
        return path.relative_to(folder).as_posix()
    return path.name if locator.roots is not None and path.is_absolute() else str(path)


def _describe_data(seen: Preview, data: Source, locator: Locator) -> None:
    inputs, key = locator.inputs, data.format.key
    seen.source, seen.format, seen.counts = data.key, data.format.label, _text(data.table)
    seen.report.format, seen.report.has_alignments = data.format.label, key == "alignments"
    seen.report.has_annotation = seen.annotation is not None
    seen.report.unread_alignments = locator.unread_alignments(data)
    first = data.table or next(iter(data.samples.values()))[0]
    kind, has_genes = _peek_features(first, data, seen)
    seen.report.feature_kind = inputs.features if inputs.features and (data.table or kind == "unknown") else kind
    if key == "fastq":
        seen.report.has_bootstraps = inputs.fastq_bootstraps > 1
    elif key in ("salmon", "kallisto", "oarfish"):
        seen.report.has_bootstraps = has_bootstraps(first)
    has_map = seen.tx2gene and key not in ("alignments", "star")
    assembled = inputs.assemble and key == "alignments"
    wanted: dict[str, object] = {
        "annotation": not (has_genes or seen.annotation or has_map or assembled or seen.report.feature_kind == "gene"),
        "transcriptome": key == "fastq" and not seen.transcriptome,
        "read_length": key == "stringtie" and not inputs.read_length,
        "fragment_length": key == "fastq" and _has_single_ends(data) and not inputs.fragment_length,
    }
    seen.needs = [need for need, missing in wanted.items() if missing]
    for need in seen.needs:
        if not any(problem.startswith("There are several") for problem in seen.problems) or "_" in need:
            other = " or a transcript-to-gene table" * (need == "annotation" and key not in ("alignments", "star"))
            seen.problems.append(f"{_NEEDS[need]}{other} (--{need.replace('_', '-')}).")
    if key == "fastq":
        from dtu_engine.readers.fastq import find_kallisto

        find_kallisto()
    elif key == "alignments":
        from dtu_engine.counting.alignments import check_alignments

        check_alignments(data.samples, None)
        if assembled:
            from dtu_engine.assembly.stringtie import find_stringtie

            find_stringtie()
    if seen.annotation and Path(seen.annotation).is_file() and identify(Path(seen.annotation)).role != "annotation":
        raise InputError(f"{seen.annotation} is no GTF or GFF3 file. Choose the annotation of the genome.")


def _has_single_ends(data: Source) -> bool:
    from dtu_engine.readers.fastq import as_pairs, refuse_long_reads

    refuse_long_reads(data.files)
    return any(as_pairs(files) is None for files in data.samples.values())


def _peek_features(path: Path, data: Source, seen: Preview) -> tuple[FeatureKind, bool]:
    """The likely kind of the rows, and whether the files name their genes."""
    key, kind = data.format.key, data.format.kind
    if key == "fastq":
        from dtu_engine.readers.fastq import names_genes

        return kind, seen.transcriptome is not None and names_genes(Path(seen.transcriptome))
    if key in ("alignments", "star") or path.suffix == ".h5":
        return kind, False
    table = open_matrix(path, peek=True)
    ids = table.text(table.find(*columns.FEATURE) or table.columns[0]).str.replace('"', "")
    are_bins, is_gencode = ids.str.contains(BIN_ID).mean() > 0.5, ids.str.contains(r"\|ENS[A-Z]*G").any()
    has_column, has_reference = bool(table.find(*columns.GENE)), seen.annotation or seen.tx2gene
    if kind == "unknown" and key.startswith("featurecounts"):
        kind = "gene" if ids.is_unique else "exon"
    elif kind == "unknown" and are_bins:
        kind = "exon" if seen.annotation or not has_column else kind
    elif kind == "unknown" and not has_column and looks_like_genes(ids):
        kind = "gene"
    elif kind == "unknown" and (is_gencode or (has_reference and not table.find("start"))):
        kind = "transcript"
    return kind, bool(has_column or are_bins or is_gencode)


def _fill_sheet(seen: Preview, locator: Locator, sheet: Sheet | None, data: Source | None) -> None:
    """The sheet as far as it can be read, or else one drafted from the names."""
    files = data.samples if data else {}
    paths = {name: ";".join(_relative(path, locator) for path in parts) for name, parts in files.items()}
    if sheet is not None:
        is_resolved = list(files) == list(sheet.samples.index)
        rows = (replace(sheet, lanes=None) if is_resolved else sheet).rows()
        seen.sheet = [row | {"path": paths[row["sample"]]} for row in rows] if is_resolved else rows
        return
    if locator.rows is not None:
        seen.sheet = [{name: "" if cell is None else str(cell) for name, cell in row.items()} for row in locator.rows]
        return
    if seen.samples:
        with suppress(InputError):
            table = read_sheet_table(Path(seen.samples))
            frame = table.frame().rename(columns=standard_names(table))
            if "sample" in frame and 0 < len(frame) <= MAX_SAMPLES:
                seen.sheet = [{"sample": "", "condition": ""} | row for row in frame.to_dict("records")]
                return
    if data is None:
        return
    names = list(sample_columns(open_matrix(data.table, peek=True))) if data.table else list(files)
    groups = suggest_groups([library_of(name) for name in names], [Path(path.split(";")[0]) for path in paths.values()])
    seen.sheet = [
        {"sample": name, "condition": group} | ({"path": paths[name]} if paths else {})
        for name, group in zip(names, groups, strict=True)
    ]
    seen.suggested = True


def _list_files(seen: Preview, locator: Locator, data: Source | None) -> None:
    if (survey := locator.survey) is None:
        return
    used = {
        Path(name) for name in (seen.samples, seen.counts, seen.annotation, seen.tx2gene, seen.transcriptome) if name
    }
    used |= {path for paths in (data.samples.values() if data else ()) for path in paths}
    files = [
        FoundFile(name=survey.name(path), role=found.role, format=found.label, used=path in used)
        for path, found in survey.formats.items()
    ]
    seen.files = [file for file in files if file.format] + [file for file in files if not file.format][:MAX_OTHER_FILES]
    for source in locator.sources:
        samples = len(source.samples)
        if source.table:
            with suppress(InputError):
                samples = len(sample_columns(open_matrix(source.table, peek=True)))
        seen.sources.append(preview.Source(key=source.key, format=source.format.label, samples=samples))
    unread = [problem for problem in survey.unreadable.values() if problem not in seen.problems]
    seen.notes += [Note(text=f"Skipped: {problem}", level="warning") for problem in unread[:10]]

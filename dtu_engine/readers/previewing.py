"""Building the preview of a study from the first bytes of its files."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from dtu_engine.errors import InputError, Note
from dtu_engine.inputs import ReadOptions
from dtu_engine.io.files import read_head
from dtu_engine.readers import gene_map, preview
from dtu_engine.readers.features import expected_kind
from dtu_engine.readers.format import Source
from dtu_engine.readers.formats import fastq, identify
from dtu_engine.readers.formats.alignments import ALIGNMENTS
from dtu_engine.readers.lanes import library_of
from dtu_engine.readers.locate import Locator
from dtu_engine.readers.naming import suggest_groups
from dtu_engine.readers.preview import FoundFile, Preview
from dtu_engine.readers.questions import Question
from dtu_engine.readers.sheet import MAX_SAMPLES, Sheet, read_sheet_table, standard_names

MAX_OTHER_FILES = 200

_OWN_GENE = re.compile(rb'gene_id ("[^"]+"); transcript_id \1')
_ANSWERS = ("lanes", "sample_column", "id_column", "gene_column", "genes_by_overlap", "library_sizes")
"""Options that stay in sight once they are set."""


def preview_files(locator: Locator, as_known: Callable[[str], str]) -> Preview:
    """Answer as many questions as the files allow; each failure becomes one problem."""
    seen = Preview()

    @contextmanager
    def step() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            seen.problems.append(str(error))
            if isinstance(error, Question):
                seen.needs.append(error.option)
                if error.option in ReadOptions.model_fields:
                    seen.questions[error.option] = as_known(str(error))
                    seen.choices |= {error.option: error.choices} if error.choices else {}

    sheet = data = None
    with step():
        seen.samples = _text(locator.sheet_file)
        sheet = locator.given_sheet
        sheet = locator.sheet
    with step() if not seen.problems else suppress(InputError):
        data = locator.source
    if data:
        with step():
            seen.annotation = _text(locator.annotation)
        with step():
            seen.tx2gene = _text(locator.gene_map)
        with step():
            seen.transcriptome = _text(locator.transcriptome)
        with step():
            _describe_source(seen, data, locator)
        with step():
            _describe_features(seen, data, locator)
    with step() if not seen.problems else suppress(InputError):
        _fill_sheet(seen, locator, sheet, data)
    with step():
        _list_files(seen, locator, data)
    answered = [name for name in _ANSWERS if getattr(locator.inputs, name) != ReadOptions.model_fields[name].default]
    seen.options = list(dict.fromkeys([*seen.options, *answered, *seen.questions]))
    seen.needs = list(dict.fromkeys(seen.needs))
    notes = (sheet.notes if sheet else []) + locator.notes + seen.notes
    seen.notes = [Note(text=as_known(note.text), level=note.level) for note in notes]
    seen.problems = [as_known(problem) for problem in dict.fromkeys(seen.problems)]
    for name in ("samples", "counts", "annotation", "tx2gene", "transcriptome", "source"):
        if (path := getattr(seen, name)) is not None:
            setattr(seen, name, _relative(Path(path), locator))
    return seen


def _text(path: Path | None) -> str | None:
    return None if path is None else str(path)


def _relative(path: Path, locator: Locator) -> str:
    folder = locator.inputs.folder
    if folder and path.is_relative_to(folder):
        return path.relative_to(folder).as_posix()
    return path.name if locator.roots is not None and path.is_absolute() else str(path)


def _describe_source(seen: Preview, data: Source, locator: Locator) -> None:
    found, report = data.format, seen.report
    seen.source, seen.format, seen.counts = data.key, found.label, _text(data.table)
    seen.options += found.options
    report.format, report.feature_kind, report.has_alignments = found.label, found.kind, found is ALIGNMENTS
    report.has_annotation, report.unread_alignments = seen.annotation is not None, locator.unread_alignments(data)
    if report.unread_alignments and found.kind == "transcript":
        seen.options.append("skip_alignments")
    if found.choices and data.table:
        seen.choices |= found.choices(data.table, locator.reading(data))
    if found.check:
        found.check(data.samples, locator.inputs)
    if seen.annotation and (annotation := Path(seen.annotation)).is_file():
        if identify(annotation).role != "annotation":
            raise InputError(f"{annotation} is no GTF or GFF3 file. Choose the annotation of the genome.")
        if _OWN_GENE.search(read_head(annotation, 4096)):
            seen.options.append("genes_by_overlap")


def _describe_features(seen: Preview, data: Source, locator: Locator) -> None:
    """What the rows are and whether they will have genes, as far as their first ones show."""
    inputs = locator.inputs
    # An annotation that is still to be chosen is a problem of its own.
    has_annotation = bool(seen.annotation or "annotation" in seen.needs)
    has_map = bool(seen.tx2gene or "tx2gene" in seen.needs)
    if data.format is fastq.FASTQ:
        seen.report.has_bootstraps = inputs.fastq_bootstraps > 1
        if seen.transcriptome and not (has_annotation or has_map or fastq.names_genes(Path(seen.transcriptome))):
            raise fastq.without_genes(Path(seen.transcriptome))
    elif (first := locator.first_rows) is not None:
        seen.notes += first.notes
        seen.report.has_bootstraps = "variance" in first.arrays
        seen.report.feature_kind = expected_kind(first, data, inputs, has_annotation, has_map)
    if seen.tx2gene:
        table = gene_map.open_gene_map(Path(seen.tx2gene), peek=True)
        seen.options.append("gene_column")
        seen.choices["gene_column"] = table.columns
        gene_map.choose_columns(table, locator.gene_map_hints)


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
    names = locator.sample_names(data)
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
    used |= {*(data.files if data else ()), *locator.companions}
    files = [
        FoundFile(name=survey.name(path), role="other", format="names of rows or columns", used=True)
        if path in locator.companions
        else FoundFile(name=survey.name(path), role=found.role, format=found.label, used=path in used)
        for path, found in survey.formats.items()
    ]
    seen.files = [file for file in files if file.format] + [file for file in files if not file.format][:MAX_OTHER_FILES]
    for source in locator.sources:
        samples = 0
        with suppress(InputError):
            samples = len(locator.sample_names(source))
        seen.sources.append(preview.Source(key=source.key, format=source.format.label, samples=samples))
    unread = [problem for problem in survey.unreadable.values() if problem not in seen.problems]
    seen.notes += [Note(text=f"Skipped: {problem}", level="warning") for problem in unread[:10]]

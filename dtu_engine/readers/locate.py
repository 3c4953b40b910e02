"""From what the user named, and what a folder holds, to the files of each sample."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from dtu_engine.annotation.rows import has_rows
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.inputs import Inputs
from dtu_engine.io.files import plain_name, read_head
from dtu_engine.readers.estimates import Estimates
from dtu_engine.readers.folder import Survey, confine, survey_folder
from dtu_engine.readers.format import Format, Reading, Source
from dtu_engine.readers.formats import identify, identify_sample, references, stringtie, tables
from dtu_engine.readers.formats.alignments import ALIGNMENTS
from dtu_engine.readers.formats.fastq import FASTQ
from dtu_engine.readers.gene_map import Hints
from dtu_engine.readers.lanes import find_lanes, library_of
from dtu_engine.readers.questions import Question
from dtu_engine.readers.sheet import (
    MissingSamples,
    Sheet,
    SheetRows,
    find_samples,
    read_sheet,
    read_sheet_table,
    sheet_from_rows,
)


@dataclass(eq=False)
class Locator:
    """Answers each question about a study's files on demand, so that one wrong file does not hide the others."""

    inputs: Inputs
    rows: SheetRows | None = None
    roots: Sequence[Path] | None = None
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.roots is not None:
            if self.inputs.folder is None:
                raise ValueError("Only a study with a folder can be confined.")
            confine(self.inputs.folder, self.roots)

    @cached_property
    def survey(self) -> Survey | None:
        return survey_folder(self.inputs.folder) if self.inputs.folder else None

    @cached_property
    def sources(self) -> list[Source]:
        return self.survey.sources() if self.survey else []

    def _found(self, role: str) -> list[Path]:
        found = self.survey.with_role(role) if self.survey else []
        return [path for path in found if path not in self.companions] if found else []

    def _only(self, paths: list[Path], what: str, option: str) -> Path | None:
        if len(paths) > 1:
            raise Question(f"There are several {what}: {listing(paths)}. Choose one (--{option}).", option)
        return paths[0] if paths else None

    def reading(self, source: Source, sheet: Sheet | None = None, peek: bool = True) -> Reading:
        """What the source's reader is given."""
        return Reading(self.inputs, sheet, peek, source.tables, self._other_tables, self._has_gene_map)

    @cached_property
    def _other_tables(self) -> tuple[Path, ...]:
        found = self.survey.formats if self.survey else {}
        paths = [path for path in found if plain_name(path).lower().endswith((".tsv", ".csv", ".txt", ".xlsx"))]
        return (*filter(None, [self.inputs.samples]), *(path for path in paths if found[path].role != "sample"))

    @property
    def _has_gene_map(self) -> bool:
        found = self.survey.with_role("tx2gene") if self.survey and not self.inputs.annotation else []
        return bool(self.inputs.tx2gene or found)

    @cached_property
    def companions(self) -> list[Path]:
        """The files that name and describe the rows and columns of the counts."""
        with suppress(InputError):  # It is raised again where the data are read.
            source = self.default_source
            if find := source.format.companions:
                return [other for path in source.tables for other in find(path, self.reading(source))]
        return []

    @cached_property
    def sheet_file(self) -> Path | None:
        if self.inputs.samples or self.rows is not None:
            return None if self.inputs.samples in self.companions else self.inputs.samples
        found = self._found("sheet")
        found = [path for path in found if self.survey and self.survey.formats[path] is references.SHEET] or [
            path for path in found if self._column_of_samples(path)
        ]
        if len(found) > 1:
            found = [path for path in found if _is_valid_sheet(path)] or found
            found = [path for path in found if path.name.lower().startswith("samples.")] or found
        return self._only(found, "sample sheets", "samples")

    def sample_names(self, source: Source) -> list[str]:
        if source.table is None or source.format.samples is None:
            return list(source.samples)
        return source.format.samples(source.table, self.reading(source))

    def _column_of_samples(self, path: Path) -> str | None:
        """The first column of a table that holds the names of the data's samples."""
        with suppress(InputError):
            table, names = read_sheet_table(path), self.sample_names(self.default_source)
            known = {*names, *map(library_of, names)}
            return next((name for name in table.columns if table.text(name).isin(known).mean() > 0.5), None)
        return None

    @cached_property
    def given_sheet(self) -> Sheet | None:
        """None if the user has neither written nor confirmed one."""
        inputs = self.inputs
        if self.rows is not None:
            return sheet_from_rows(self.rows, inputs.lanes)
        if self.sheet_file is None:
            return None
        try:
            return read_sheet(self.sheet_file, inputs.lanes, inputs.sample_column)
        except Question as question:
            if question.option != "sample_column" or inputs.sample_column:
                raise
            if (column := self._column_of_samples(self.sheet_file)) is None:
                raise
        self.notes.append(Note(text=f"The sheet's column '{column}' has the samples' names, and is taken as 'sample'."))
        return read_sheet(self.sheet_file, inputs.lanes, column)

    @cached_property
    def sheet(self) -> Sheet | None:
        """The user's sheet, with what the data themselves say about their samples."""
        return self.given_sheet if self.data.format.sheet is None else self._sheet_for(self.data)

    def _sheet_for(self, source: Source) -> Sheet | None:
        if source.table is None or source.format.sheet is None:
            return self.given_sheet
        return source.format.sheet(source.table, self.reading(source, self.given_sheet))

    @cached_property
    def first_rows(self) -> Estimates | None:
        """The start of the counts, through the reader that the import uses. None for reads."""
        data, sheet = self.data, self.sheet
        if data.format.read is None:
            return None
        if sheet is None and data.table:
            if not (names := self.sample_names(data)):
                raise InputError(f"{data.table} has no column of numbers. Give a table with a column per sample.")
            sheet = sheet_from_rows([{"sample": name} for name in names])
        return data.format.read(data.files[0], self.reading(data, sheet))

    @cached_property
    def default_source(self) -> Source:
        """The data to use where no sheet gives paths."""
        inputs = self.inputs
        if inputs.counts:
            found = identify(inputs.counts)
            if found.role in ("annotation", "transcriptome") or (
                found.role == "sample" and (found.read is None or found.header)
            ):
                raise InputError(
                    f"{inputs.counts} is no count table: its format is {found.label}. Give a table with a column per "
                    "sample, or name each sample's file in the sheet's column 'path'."
                )
            return Source(str(inputs.counts), found if found.role == "counts" else tables.TABLE, {}, (inputs.counts,))
        if inputs.source:
            chosen = [source for source in self.sources if source.key == inputs.source]
            if not chosen:
                choices = listing([source.key for source in self.sources], 12) or "nothing, as no data were found"
                raise InputError(f"There is no source '{inputs.source}'. Choose from {choices}.")
            return chosen[0]
        if self.sources:
            return self.sources[0]
        if self.survey is None:
            raise InputError(
                "No counts or reads were given. Add a column 'path' to the sample sheet, or name a count table "
                "(--counts) or a folder (--folder)."
            )
        for path, found in self.survey.formats.items():
            if found.refusal:
                raise InputError(f"Only {found.label} such as {path} were found. Add the transcript or exon counts.")
        raise InputError(
            next(iter(self.survey.unreadable.values()), "")
            or "No alignments, quantifications, count tables or FASTQ files were found. Check the folder's content."
        )

    @cached_property
    def data(self) -> Source:
        """The count table, or the files of the sheet's samples in its order."""
        sheet = self.given_sheet
        if sheet is None or self.inputs.counts:
            return self.default_source
        if sheet.paths and not self.inputs.source:
            try:
                return self._from_paths(sheet)
            except FileNotFoundError as missing:
                # The sheet may name the BAM or FASTQ files that the folder's counts were made from.
                if not self.sources or not self._has_samples(self.sources[0], sheet):
                    raise InputError(str(missing)) from None
                text = "Some of the sheet's paths were not found, so its samples were matched to files by name."
                self.notes.append(Note(text=text, level="warning"))
        source = self.default_source
        if not self.inputs.source and len(self.sources) > 1:
            source = next((other for other in self.sources if self._has_samples(other, sheet)), source)
        if others := [other.key for other in self.sources if other.key != source.key and not self.inputs.source]:
            self.notes.append(Note(text=f"The source '{source.key}' is used. The folder also has {listing(others)}."))
        if self.survey and self.survey.keeps_duplicates(source):
            text = f"The libraries have UMIs, but the duplicates in '{source.key}' were not removed and add noise."
            self.notes.append(Note(text=text, level="warning"))
        return source if source.table else self._by_name(source, sheet)

    @cached_property
    def source(self) -> Source:
        """`data`, or where the sheet is at fault the likeliest source, so that a preview can go on."""
        try:
            return self.data
        except InputError:
            return self.default_source

    def unread_alignments(self, data: Source) -> str | None:
        keys = (source.key for source in self.sources if source.format is ALIGNMENTS)
        return None if data.format is ALIGNMENTS else next(keys, None)

    def _has_samples(self, source: Source, sheet: Sheet) -> bool:
        if source.table is None or source.format.read is None:
            return len(find_lanes(sheet.written, sheet.paths, list(source.samples))[0]) == len(sheet.samples)
        try:
            source.format.read(source.table, self.reading(source, self._sheet_for(source)))
        except InputError as error:  # Any other fault of a table is to be shown, and not passed over.
            return not isinstance(error, MissingSamples)
        return True

    def _by_name(self, source: Source, sheet: Sheet) -> Source:
        assert self.survey is not None
        by_path = {self.survey.name(files[0]): name for name, files in source.samples.items()}
        if sheet.paths and all(paths[0] in by_path for paths in sheet.paths.values()):
            return self._from_paths(sheet)
        if not self._has_samples(source, sheet):
            for problem in self.survey.unreadable.values():
                if any(
                    f"{name}{end}" in problem for name in set(sheet.samples.index) - set(source.samples) for end in "/."
                ):
                    raise InputError(problem)
        found, notes = find_samples(sheet, list(source.samples), f"the folder's {source.format.label} data")
        self.notes += notes
        files = {sample: [path for name in own for path in source.samples[name]] for sample, own in found.items()}
        return Source(source.key, source.format, files)

    def _from_paths(self, sheet: Sheet) -> Source:
        files = {}
        for sample, written in sheet.paths.items():
            places = [self._existing(text, sample, sheet) for text in written]
            files[sample] = [path for place in places for path in (_files_in(place) if place.is_dir() else [place])]
        formats = {path: identify_sample(path) for paths in files.values() for path in paths}
        usual = Counter(formats.values()).most_common(1)[0][0]
        if odd := [path for path, found in formats.items() if found != usual]:
            raise InputError(
                f"{odd[0]} is in the format '{formats[odd[0]].label}', and other samples in '{usual.label}'. "
                "Differences between tools would look like changes in usage; process all samples in one way."
            )
        owners: dict[Path, str] = {}
        for sample, paths in files.items():
            for path in paths:
                if (owner := owners.setdefault(path.resolve(), sample)) != sample or paths.count(path) > 1:
                    raise InputError(f"{sheet.name} names {path} for '{owner}' and '{sample}'. Use each file once.")
        first = next(iter(files.values()))
        key = next((source.key for source in self.sources if first[0] in source.files), usual.key)
        return Source(key, usual, files)

    def _existing(self, written: str, sample: str, sheet: Sheet) -> Path:
        """The file that a sheet's path means: beside the sheet, in the folder, or the one found file that ends so."""
        relative = PurePosixPath(written.replace("\\", "/"))
        folder = self.inputs.folder
        bases = [base for base in (self.sheet_file and self.sheet_file.parent, folder) if base] or [Path()]
        for base in bases:
            path = base / relative
            if self.roots is not None and folder is not None:
                path = Path(os.path.normpath(path))
                if not path.is_relative_to(os.path.normpath(folder)):
                    continue
            for candidate in (path, Path(f"{path}.gz")):
                if os.path.isfile(candidate) or os.path.isdir(candidate):  # noqa: PTH112, PTH113 - never raises
                    return candidate
        # Uploads lose the folders above them, but every folder that both paths name must agree.
        fitting = [
            path
            for path, parts in self._places.items()
            if all(ours == theirs for ours, theirs in zip(parts[::-1], relative.parts[::-1], strict=False))
        ]
        if len(fitting) == 1 and relative.parts:
            return fitting[0]
        where = "among the study's files" if self.roots is not None else "(paths are relative to the sheet)"
        raise FileNotFoundError(
            f"{sheet.name} gives '{sample}' the path '{written}', which is not there {where}. "
            "Correct the path or add the file."
        )

    @cached_property
    def _places(self) -> dict[Path, tuple[str, ...]]:
        """The samples' files and folders, each with its path below the folder that its source's files share."""
        places: dict[Path, tuple[str, ...]] = {}
        for source in self.sources:
            files = [path for paths in source.samples.values() for path in paths]
            shared = Path(os.path.commonpath([path.parent for path in files])) if files else Path()
            below = [path.relative_to(shared) for path in files]
            places |= {shared / path: path.parts for file in below for path in (file, *file.parents) if path.parts}
        return places

    @cached_property
    def annotation(self) -> Path | None:
        found = self._annotation(self.source.format)
        if found is None and self.source.format is ALIGNMENTS and not self.inputs.assemble:
            text = "Alignments are counted against gene models. Add a GTF or GFF3 annotation (--annotation)."
            raise Question(text, "annotation")
        return found

    def _annotation(self, data: Format) -> Path | None:
        if self.inputs.annotation or self.survey is None:
            return self.inputs.annotation
        found = [path for path in self._found("annotation") if has_rows(path, "exon", "CDS", "exonic_part")]
        if data.annotations:
            found = data.annotations(found)
        else:
            found = [path for path in found if not stringtie.is_of_one_sample(path)]
        full = [path for path in found if self.survey.formats[path] is not references.FLATTENED]
        if full or (data.role == "sample" and data.kind not in ("exon", "exon-junction")):
            found = full
        # bambu and IsoQuant add their novel isoforms to the reference.
        for word in ("extendedAnnotations", "extended_annotation"):
            found = [path for path in found if word in path.name] or found
        found = [path for path in found if path.name.endswith(".filtered.gtf")] or found
        if len(found) > 1 and data.kind in ("exon", "exon-junction", "gene", "event"):
            text = f"There are several annotations ({listing(found)}), so none is used. Choose one to add gene models."
            self.notes.append(Note(text=text, level="warning"))
            return None
        return self._only(found, "annotations", "annotation")

    @cached_property
    def gene_map(self) -> Path | None:
        data = self.source
        if self.inputs.tx2gene or self.inputs.annotation or data.format is ALIGNMENTS:
            return self.inputs.tx2gene
        if data.format.kind not in ("transcript", "unknown"):
            return None
        found = self._found("tx2gene")
        near = [path for path in found if data.files[0].is_relative_to(path.parent)]
        return max(near, key=lambda path: len(path.parts)) if near else self._only(found, "gene maps", "tx2gene")

    @cached_property
    def gene_map_hints(self) -> Hints:
        """What the other inputs show of the gene map's columns."""
        first, annotation = self.first_rows, self.annotation
        head = read_head(annotation, 1 << 20) if annotation and annotation.is_file() else b""
        genes = {name.decode(errors="replace") for name in re.findall(rb'gene_id[ =]"?([^";\s]+)', head)}
        return Hints(self.inputs.gene_column, first and first.features["feature_id"], genes)

    @cached_property
    def transcriptome(self) -> Path | None:
        if self.inputs.transcriptome or self.source.format is not FASTQ:
            return self.inputs.transcriptome
        found = self._found("transcriptome")
        found = [path for path in found if any(word in path.name.lower() for word in ("transcript", "cdna"))] or found
        if not found:
            text = (
                "FASTQ files are quantified against transcript sequences. Add a transcriptome FASTA (--transcriptome)."
            )
            raise Question(text, "transcriptome")
        return self._only(found, "FASTA files", "transcriptome")


def _is_valid_sheet(path: Path) -> bool:
    try:
        read_sheet(path)
    except InputError:
        return False
    return True


def _files_in(folder: Path) -> list[Path]:
    """The files of the one sample whose folder this is."""
    if (folder / "quant.sf").is_file():
        return [folder / "quant.sf"]
    survey = survey_folder(folder)
    sources = sorted((source for source in survey.sources() if source.samples), key=lambda one: one.format.rank)
    if sources and len(set(map(library_of, sources[0].samples))) == 1:
        return sources[0].files
    if sources:
        raise InputError(f"{folder} holds the files of {len(sources[0].samples)} samples. Give each sample's own path.")
    for path, found in survey.formats.items():
        if found.refusal:
            return [path]
    raise InputError(
        next(iter(survey.unreadable.values()), "")
        or f"{folder} holds no quant.sf, abundance.tsv or other file of a sample. Did the quantifier finish?"
    )

"""From what the user named, and what a folder holds, to the files of each sample."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from dtu_engine.annotation.rows import has_rows
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.inputs import Inputs
from dtu_engine.readers.folder import Source, Survey, confine, survey_folder
from dtu_engine.readers.formats import FORMATS, Format, identify, identify_sample
from dtu_engine.readers.lanes import find_lanes, library_of
from dtu_engine.readers.sheet import Sheet, SheetRows, find_samples, read_sheet, sheet_from_rows

_NO_TABLES = ("gtf", "gff3", "flattened", "fasta", "alignments", "fastq", "salmon", "kallisto", "rsem")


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
        return self.survey.with_role(role) if self.survey else []

    def _only(self, paths: list[Path], what: str, option: str) -> Path | None:
        if len(paths) > 1:
            raise InputError(f"There are several {what}: {listing(paths)}. Choose one (--{option}).")
        return paths[0] if paths else None

    @cached_property
    def sheet_file(self) -> Path | None:
        if self.inputs.samples or self.rows is not None:
            return self.inputs.samples
        found = self._found("sheet")
        if len(found) > 1:
            found = [path for path in found if _is_valid_sheet(path)] or found
            found = [path for path in found if path.name.lower().startswith("samples.")] or found
        return self._only(found, "sample sheets", "samples")

    @cached_property
    def sheet(self) -> Sheet | None:
        """None if the user has neither written nor confirmed one."""
        if self.rows is not None:
            return sheet_from_rows(self.rows, self.inputs.lanes)
        return read_sheet(self.sheet_file, self.inputs.lanes) if self.sheet_file else None

    @cached_property
    def default_source(self) -> Source:
        """The data to use where no sheet gives paths."""
        inputs = self.inputs
        if inputs.counts:
            found = identify(inputs.counts)
            if found.key in _NO_TABLES:
                raise InputError(
                    f"{inputs.counts} is no count table: its format is {found.label}. Give a table with a column per "
                    "sample, or name each sample's file in the sheet's column 'path'."
                )
            return Source(str(inputs.counts), found if found.role == "counts" else FORMATS["table"], {}, inputs.counts)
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
            if found.key in ("gene-estimates", "abundances", "own-models"):
                raise InputError(f"Only {found.label} such as {path} were found. Add the transcript or exon counts.")
        raise InputError(
            next(iter(self.survey.unreadable.values()), "")
            or "No alignments, quantifications, count tables or FASTQ files were found. Check the folder's content."
        )

    @cached_property
    def data(self) -> Source:
        """The count table, or the files of the sheet's samples in its order."""
        sheet = self.sheet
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
        if not self.inputs.source:
            source = next((other for other in self.sources if self._has_samples(other, sheet)), source)
        if others := [other.key for other in self.sources if other.key != source.key and not self.inputs.source]:
            self.notes.append(Note(text=f"The source '{source.key}' is used. The folder also has {listing(others)}."))
        return source if source.table else self._by_name(source, sheet)

    def unread_alignments(self, data: Source) -> str | None:
        keys = (source.key for source in self.sources if source.format.key == "alignments")
        return None if data.format.key == "alignments" else next(keys, None)

    def _has_samples(self, source: Source, sheet: Sheet) -> bool:
        from dtu_engine.readers.matrices import choose_columns, open_matrix

        if source.table is None:
            return len(find_lanes(sheet.written, list(source.samples))[0]) == len(sheet.samples)
        try:
            choose_columns(open_matrix(source.table, sheet, peek=True), sheet)
        except InputError:
            return False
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

    def annotation_for(self, data: Format) -> Path | None:
        if self.inputs.annotation or self.survey is None:
            return self.inputs.annotation
        formats = self.survey.formats
        found = [path for path in self._found("annotation") if has_rows(path, "exon", "CDS", "exonic_part")]
        flat = [path for path in found if formats[path].key == "flattened"]
        if data.key in ("dexseq", "qorts") and flat:
            found = [path for path in flat if has_rows(path, "splice_site") == (data.key == "qorts")] or flat
        elif data.role == "sample" or len(flat) < len(found):
            found = [path for path in found if path not in flat]
        # StringTie writes a GTF beside each sample's tables; bambu and IsoQuant add their novel isoforms to one.
        of_samples = {path.parent for path, kind in formats.items() if kind.key == "stringtie"}
        found = [path for path in found if path.parent not in of_samples] or found[: data.key.startswith("stringtie")]
        for word in ("extendedAnnotations", "extended_annotation"):
            found = [path for path in found if word in path.name] or found
        found = [path for path in found if path.name.endswith(".filtered.gtf")] or found
        if len(found) > 1 and data.kind in ("exon", "exon-junction", "gene"):
            text = f"There are several annotations ({listing(found)}), so none is used. Choose one to add gene models."
            self.notes.append(Note(text=text, level="warning"))
            return None
        return self._only(found, "annotations", "annotation")

    def tx2gene_for(self, data: Source) -> Path | None:
        if self.inputs.tx2gene or self.inputs.annotation or data.format.key == "alignments":
            return self.inputs.tx2gene
        if data.format.kind not in ("transcript", "unknown"):
            return None
        found = self._found("tx2gene")
        first = data.table or next(iter(data.samples.values()))[0]
        near = [path for path in found if first.is_relative_to(path.parent)]
        return max(near, key=lambda path: len(path.parts)) if near else self._only(found, "gene maps", "tx2gene")

    def transcriptome_for(self, data: Format) -> Path | None:
        if self.inputs.transcriptome or data.key != "fastq":
            return self.inputs.transcriptome
        found = self._found("transcriptome")
        found = [path for path in found if any(word in path.name.lower() for word in ("transcript", "cdna"))] or found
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
    sources = sorted(
        (source for source in survey.sources() if source.samples), key=lambda one: list(FORMATS).index(one.format.key)
    )
    if sources and len(set(map(library_of, sources[0].samples))) == 1:
        return sources[0].files
    if sources:
        raise InputError(f"{folder} holds the files of {len(sources[0].samples)} samples. Give each sample's own path.")
    for path, found in survey.formats.items():
        if found.key == "gene-estimates":
            return [path]
    raise InputError(
        next(iter(survey.unreadable.values()), "")
        or f"{folder} holds no quant.sf, abundance.tsv or other file of a sample. Did the quantifier finish?"
    )

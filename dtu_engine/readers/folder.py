"""Finding out what a folder holds, and keeping within it."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dtu_engine.errors import InputError
from dtu_engine.io.files import plain_name
from dtu_engine.readers.formats import FORMATS, Format, identify
from dtu_engine.readers.naming import fastq_samples, sample_names

MAX_FILES = 200_000

_SUFFIXES = frozenset(
    ".bam .sam .cram .fastq .fq .fa .fasta .fna .gtf .gff .gff3 .h5 .sf .results .ctab .quant .tab .tsv .csv .txt "
    ".xlsx .xls .ods .counts .count .out .map".split()
) | {""}
_QC_FOLDERS = frozenset(
    "aux_info aux libParams logs log multiqc fastqc pipeline_info qualimap rseqc dupradar deseq2_qc picard_metrics "
    "samtools_stats preseq trimgalore fastp rustqc fq_lint contaminants __MACOSX".split()
)
_BY_PRODUCTS = re.compile(
    r"""^(?:~\$|LICEN[SC]E|README)
    | ^bs_abundance_  # kallisto
    | \.ambig_info\.tsv$  # oarfish
    | (?:CPM|fullLengthCounts|uniqueCounts)_transcript\.  # bambu
    | (?:^|\.)Log\. | (?:toTranscriptome\.out|\.transcript(?:ome)?(?:\.sorted)?)\.bam$  # STAR and RSEM
    | \.(?:coverage|transcripts)\.gtf$  # StringTie
    | ^QC\.(?!exonCounts\.form|spliceJunctionAndExon)  # QoRTs
    """,
    re.VERBOSE,
)
_PIPELINE_FOLDERS = ("star_salmon", "star_rsem", "bowtie2_salmon", "salmon", "kallisto", "hisat2")
"""nf-core/rnaseq may quantify the same samples once in each of these."""


@dataclass(frozen=True)
class Source:
    """One set of files that could be the study's data."""

    key: str
    format: Format
    samples: dict[str, list[Path]]
    """Empty for a count table."""
    table: Path | None = None

    @property
    def files(self) -> list[Path]:
        return [path for paths in self.samples.values() for path in paths]


@dataclass(frozen=True)
class Survey:
    folder: Path
    formats: dict[Path, Format]
    unreadable: dict[Path, str]

    def with_role(self, role: str) -> list[Path]:
        return [path for path, found in self.formats.items() if found.role == role]

    def name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def sources(self) -> list[Source]:
        """The alternatives, the most useful first."""
        groups: dict[tuple[str, str], list[Path]] = {}
        for path in self.with_role("sample"):
            parts = path.relative_to(self.folder).parts
            place = next(
                (part for part in parts[:-2] + parts[-2:-1] * (path.suffix == ".bam") if part in _PIPELINE_FOLDERS), ""
            )
            variant = "withNovel" if "withNovel" in path.name else place
            groups.setdefault((self.formats[path].key, variant), []).append(path)
        sources = []
        for (key, variant), paths in sorted(groups.items(), key=lambda item: item[0][1] != "star_salmon"):
            several = sum(other == key for other, _ in groups) > 1
            sources.append(
                Source(f"{variant}/{key}" if several and variant else key, FORMATS[key], self._samples(key, paths))
            )
        tables = sorted(self.with_role("counts"), key=lambda path: ("star_salmon" not in path.parts, len(path.name)))
        sources += [Source(self.name(path), self.formats[path], {}, path) for path in tables]
        # A lone file beside a count table is a by-product, not a study.
        return sorted(sources, key=lambda source: (len(source.samples) == 1, list(FORMATS).index(source.format.key)))

    def _samples(self, key: str, paths: list[Path]) -> dict[str, list[Path]]:
        known = set(paths)
        paths = [path for path in paths if not _is_copy(path, known)]
        relative = [Path(self.folder.name) / path.relative_to(self.folder) for path in paths]
        if key == "fastq":
            full = dict(zip(relative, paths, strict=True))
            return {name: [full[path] for path in files] for name, files in fastq_samples(relative).items()}
        return {name: [path] for name, path in zip(sample_names(relative), paths, strict=True)}


def _is_copy(path: Path, known: set[Path]) -> bool:
    """Whether the same sample is there in a better form: kallisto's HDF5, or the file not gzipped."""
    name = plain_name(path)
    return any(other in known for other in {path.with_name(name), path.with_name(name.replace(".tsv", ".h5"))} - {path})


def walk(folder: Path, skip: frozenset[str] = frozenset(), roots: Sequence[Path] | None = None) -> Iterator[Path]:
    """The files below `folder`, following links but not in circles. With `roots`, links may lead only into those."""
    pending, seen, count = [folder], set(), 0
    while pending:
        if (real := (current := pending.pop()).resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(current), key=lambda entry: natural_order(entry.name))
        except OSError as error:
            raise InputError(f"{current} cannot be listed: {error.strerror}. Check the path and its rights.") from None
        if (count := count + len(entries)) > MAX_FILES:
            raise InputError(f"{folder} holds more than the limit of {MAX_FILES:,} files. Name a folder within it.")
        below = []
        for entry in entries:
            path = Path(entry.path)
            if roots is not None and entry.is_symlink():
                target = Path(os.path.realpath(path))
                if not any(target.is_relative_to(root) for root in roots):
                    raise InputError(f"{path} is a link that leads outside the allowed folders. Use the file itself.")
            if entry.name in skip or (skip and entry.name.startswith(".")):
                continue
            if os.path.isdir(path):  # noqa: PTH112 - a circular link is neither a file nor a folder
                below.append(path)
            elif os.path.isfile(path):  # noqa: PTH113
                yield path
        pending += reversed(below)


def confine(folder: Path, roots: Sequence[Path]) -> None:
    """Refuse a folder in which any link leads outside it and `roots`. Readers open nothing above a file's folder."""
    for _ in walk(folder, roots=[root.resolve() for root in (folder, *roots)]):
        pass


def natural_order(name: str) -> list[str]:
    """A sort key that puts sample2 before sample10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def survey_folder(folder: Path) -> Survey:
    """Identify every file that could matter, from its first bytes."""
    formats, unreadable = {}, {}
    skip = _QC_FOLDERS | ({"work"} if (folder / ".nextflow").exists() else set())
    for path in walk(folder, skip):
        formats[path] = FORMATS["unknown"]
        if Path(plain_name(path)).suffix.lower() in _SUFFIXES and not _BY_PRODUCTS.search(plain_name(path)):
            try:
                formats[path] = identify(path)
            except InputError as error:
                unreadable[path] = str(error)
    return Survey(folder, formats, unreadable)

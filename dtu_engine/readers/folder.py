"""Finding out what a folder holds, and keeping within it."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dtu_engine.errors import InputError
from dtu_engine.io.files import plain_name
from dtu_engine.readers.format import Format, Rank, Source
from dtu_engine.readers.formats import FORMATS, identify
from dtu_engine.readers.formats.references import UNKNOWN
from dtu_engine.readers.formats.tables import TPM

MAX_FILES = 200_000

_SUFFIXES = frozenset(
    ".bam .sam .cram .fastq .fq .fa .fasta .fna .gtf .gff .gff3 .h5 .sf .results .ctab .quant .tab .tsv .csv .txt "
    ".xlsx .xls .ods .counts .count .out .map .h5ad .mtx .junc .bed .esp".split()
) | {""}
_QC_FOLDERS = frozenset(
    "aux_info aux libParams logs log multiqc fastqc pipeline_info qualimap rseqc dupradar deseq2_qc picard_metrics "
    "samtools_stats preseq trimgalore fastp rustqc fq_lint contaminants __MACOSX".split()
)
_BY_PRODUCTS = re.compile(
    r"""^(?:~\$|LICEN[SC]E|README)
    | ^bs_abundance_ | \.(?:tpm|efflens)\.mtx$  # kallisto
    | ^fromGTF\. | \.raw\.input\. | ^(?:individualCounts|summary)\.  # rMATS
    | \.bad_coverage\.csv$  # FLAMES
    | \.ambig_info\.tsv$  # oarfish
    | (?:CPM|fullLengthCounts|uniqueCounts)_transcript\. | (?:counts_gene|incompatibleCounts)\.mtx  # bambu
    | (?:^|\.)Log\. | (?:toTranscriptome\.out|\.transcript(?:ome)?(?:\.\w+)*|realign2transcript)\.bam$  # STAR and RSEM
    | \.(?:coverage|transcripts)\.gtf$  # StringTie
    | ^QC\.(?!exonCounts\.form|spliceJunctionAndExon)  # QoRTs
    """,
    re.VERBOSE,
)
_PIPELINE_FOLDERS = ("star_salmon", "star_rsem", "bowtie2_salmon", "salmon", "kallisto", "hisat2")
"""nf-core/rnaseq may quantify the same samples once in each of these."""
_FROM_READS = ("salmon", "kallisto")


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
        groups: dict[Format, dict[str, list[Path]]] = {}
        for path in self.with_role("sample"):
            variant = "withNovel" if "withNovel" in path.name else self._pipeline_folder(path)
            groups.setdefault(self.formats[path], {}).setdefault(variant, []).append(path)
        sources = [
            Source(
                f"{variant}/{found.key}" if variant and len(variants) > 1 else found.key,
                found,
                self._samples(found, paths),
            )
            for found, variants in groups.items()
            for variant, paths in variants.items()
        ]
        tables: dict[Format, list[Path]] = {}
        for path in self.with_role("counts"):
            tables.setdefault(self.formats[path], []).append(path)
        for found, paths in tables.items():
            if found.gather:
                sources += [Source(key, found, {}, tuple(own)) for key, own in found.gather(paths).items()]
            else:
                paths.sort(key=lambda path: len(path.name))
                sources += [Source(self.name(path), found, {}, (path,)) for path in paths]

        if any(source.format.rank <= Rank.MERGED for source in sources):
            sources = [source for source in sources if source.format is not TPM]  # It lies beside its counts.

        def order(source: Source) -> tuple[bool, bool, int, bool, int]:
            # A lone file beside a count table is a by-product, not a study.
            is_lone, place = len(source.samples) == 1, self._pipeline_folder(source.files[0])
            rank = source.format.rank
            return is_lone, self.keeps_duplicates(source), rank, place != "star_salmon", FORMATS.index(source.format)

        return sorted(sources, key=order)

    def keeps_duplicates(self, source: Source) -> bool:
        """With UMIs, nf-core/rnaseq removes duplicates from the alignments; pseudo-aligners still count them all."""
        return self._has_umis and (
            self._pipeline_folder(source.files[0]) in _FROM_READS or source.format.rank == Rank.SEQUENCED
        )

    @cached_property
    def _has_umis(self) -> bool:
        return any(re.search("umi_dedup|umitools|umicollapse", self.name(path)) for path in self.formats)

    def _pipeline_folder(self, path: Path) -> str:
        return next((part for part in path.relative_to(self.folder).parts[:-1] if part in _PIPELINE_FOLDERS), "")

    def _samples(self, found: Format, paths: list[Path]) -> dict[str, list[Path]]:
        known = set(paths)
        once = [
            path for path in paths if path.name == plain_name(path) or path.with_name(plain_name(path)) not in known
        ]
        full = {Path(self.folder.name) / path.relative_to(self.folder): path for path in once}
        return {name: [full[path] for path in files] for name, files in found.name_files(list(full)).items()}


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
        formats[path] = UNKNOWN
        if Path(plain_name(path)).suffix.lower() in _SUFFIXES and not _BY_PRODUCTS.search(plain_name(path)):
            try:
                formats[path] = identify(path)
            except InputError as error:
                unreadable[path] = str(error)
    return Survey(folder, formats, unreadable)

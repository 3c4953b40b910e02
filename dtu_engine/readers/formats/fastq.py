"""FASTQ files, quantified by running kallisto (Bray et al. 2016)."""

import hashlib
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import psutil

from dtu_engine.compute.runtime import SERIAL, Runtime, user_cache
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.import_report import ImportReport, SampleReport
from dtu_engine.inputs import ReadOptions
from dtu_engine.io.files import checksum, decode, open_bytes, read_head
from dtu_engine.io.storage import load_parts, save_parts
from dtu_engine.readers.estimates import Estimates, join_samples
from dtu_engine.readers.features import Reference
from dtu_engine.readers.format import Format, Rank, Reading
from dtu_engine.readers.formats.kallisto import read_kallisto
from dtu_engine.readers.ids import match_ids
from dtu_engine.readers.naming import fastq_samples, mate_of
from dtu_engine.readers.quantifiers import ASSIGNED
from dtu_engine.readers.questions import Question
from dtu_engine.thresholds import LONG_READ, LONG_SHARE

MAX_TRANSCRIPT_BASES = 2_000_000
MAX_FASTA_BYTES = 10 * 10**9

_GENE_IN_HEADER = re.compile(r"\sgene[:=](\S+)|\|(ENS[A-Z]*G[^|]*)\|")
_NAME_IN_HEADER = re.compile(r"\sgene_symbol:(\S+)")


def find_kallisto() -> str:
    if (program := shutil.which("kallisto")) is None:
        raise InputError(
            "FASTQ files are quantified with kallisto, which is not on the PATH. Install it (the Debian or Bioconda "
            "package 'kallisto'), use the Docker image, or bring alignments or quantifications."
        )
    return program


def names_genes(fasta: Path) -> bool:
    """Whether the headers name each transcript's gene, as those of Ensembl and GENCODE do."""
    return bool(_GENE_IN_HEADER.search(decode(read_head(fasta).split(b"\n")[0], fasta)))


def without_genes(fasta: Path) -> Question:
    return Question(
        f"{fasta} names no genes. Add an annotation (--annotation) or a gene map (--tx2gene).", "annotation"
    )


def as_pairs(files: Sequence[Path]) -> list[Path] | None:
    """The files as first mate, second mate, first mate...; None if the sample is single-end."""
    marked = sorted((mate_of(path), path) for path in files)
    if [mate for (_, mate), _ in marked] == [1, 2] * (len(files) // 2):
        ordered = [path for _, path in marked]
    else:
        ordered = list(files)
    if len(ordered) % 2:
        return None
    first = [_first_read(path) for path in ordered]
    if first[::2] == first[1::2]:
        return ordered
    if any(mate == 2 for (_, mate), _ in marked):
        raise InputError(
            f"{listing(ordered, 2)} are named like mates but start with different reads. "
            "Give each sample its own pair of files, in their original order."
        )
    return None


def refuse_long_reads(files: Sequence[Path]) -> None:
    """kallisto's model of short fragments gives long reads to the wrong isoforms."""
    for path in files:
        lengths = [len(line) for line in read_head(path, 1 << 19).splitlines()[1::4]]
        if sum(length > LONG_READ for length in lengths) > LONG_SHARE * len(lengths):
            raise InputError(
                f"{path} holds long reads, of up to {max(lengths):,} bases among the first, and FASTQ files can be "
                "quantified here only as short reads. Align them to the genome (minimap2 -ax splice) and give the BAM "
                "files, or give the counts of oarfish, IsoQuant, bambu or FLAIR."
            )


def _first_read(path: Path) -> bytes:
    name = read_head(path, 1000).split(maxsplit=1)[:1]
    return re.sub(rb"/[12]$|(?<=\.\d)\.[12]$", b"", b"".join(name))


def quantify(
    samples: Mapping[str, list[Path]],
    fasta: Path,
    reference: Reference,
    options: ReadOptions,
    runtime: Runtime,
    report: ImportReport,
) -> tuple[Estimates, Reference]:
    """Check everything that is quick to check, then index and quantify. The FASTA may add a gene map."""
    kallisto = find_kallisto()
    arguments = {name: _read_arguments(files, options) for name, files in samples.items()}
    reference = _with_genes(reference, _read_headers(fasta), fasta)
    for digests in runtime.stage(0, 0.1, "Checking the reads").map(_check_reads, list(samples.values())):
        report.checksums |= digests
    with tempfile.TemporaryDirectory(prefix="dtu-kallisto-") as scratch:
        runtime.report(0.1, "Indexing the transcriptome")
        version = _run([kallisto, "version"], "say its version").strip()
        key = hashlib.sha256(f"{version} {report.checksums[str(fasta)]}".encode()).hexdigest()[:32]
        cache = runtime.cache or user_cache()
        index = _index(kallisto, fasta, (cache or Path(scratch)) / "kallisto-index" / f"{key}.idx")
        job = _Kallisto(kallisto, index, options, Path(scratch), runtime.cache, report.checksums)
        # Each kallisto holds the index in memory, at about twice its size on disk.
        at_once = psutil.virtual_memory().available // (2 * index.stat().st_size + 1)
        stage = replace(runtime.stage(0.2, 0.95, "Quantifying"), threads=max(1, min(runtime.threads, at_once)))
        first_files = {name: files[0] for name, files in samples.items()}
        results = dict(zip(first_files.values(), stage.map(job.estimate, list(arguments.items())), strict=True))
    estimates = join_samples({name: [path] for name, path in first_files.items()}, results.pop, False, SERIAL)
    for sample, files in zip(estimates.reports, samples.values(), strict=True):
        sample.files, is_single = [str(path) for path in files], "--single" in arguments[sample.sample]
        sample.layout, sample.lanes = ("single", len(files)) if is_single else ("paired", len(files) // 2)
        sample.strand = "none" if options.strand == "auto" else options.strand
    estimates.notes += [Note(text=f"The reads were quantified by {version.replace(',', '')}."), *_poor(estimates)]
    if cache and not runtime.cache:
        estimates.notes.append(Note(text=f"The index is kept for later runs in {index.parent}; it may be deleted."))
    return estimates, reference


@dataclass(frozen=True)
class _Kallisto:
    program: str
    index: Path
    options: ReadOptions
    scratch: Path
    cache: Path | None
    checksums: dict[str, str]

    def estimate(self, sample: tuple[str, list[object]]) -> Estimates:
        """The estimates for a sample's name and read arguments: from the cache, or else from a run."""
        if self.cache is None:
            return self._quantify(*sample)
        content = [self.checksums[str(word)] if isinstance(word, Path) else word for word in sample[1]]
        key = repr([self.index.name, self.options.fastq_bootstraps, content])
        kept = self.cache / "kallisto" / hashlib.sha256(key.encode()).hexdigest()[:32]
        if (kept / "parts.json").is_file():
            parts = load_parts(kept)
            features, report = parts.pop("features"), SampleReport(**parts.pop("report"))
            return Estimates(features, parts, [report], "transcript", False)
        found = self._quantify(*sample)
        save_parts(kept, {"features": found.features, "report": found.reports[0].model_dump(), **found.arrays})
        return found

    def _quantify(self, name: str, arguments: list[object]) -> Estimates:
        """On one thread, so that the estimates cannot depend on the number of threads."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as out:
            # Many builds lack HDF5, and then keep the bootstraps only as plain text.
            settings = ["-i", self.index, "-o", out, "-b", self.options.fastq_bootstraps, "--plaintext"]
            _run([self.program, "quant", *settings, *arguments], f"quantify '{name}'")
            return read_kallisto(Path(out, "abundance.tsv"), Reading(self.options))


def _poor(estimates: Estimates) -> list[Note]:
    poor = [sample.sample for sample in estimates.reports if sample.reads[ASSIGNED] < sum(sample.reads.values()) / 3]
    text = f"Under a third of the reads of {listing(poor)} match a transcript. Check the species and strand setting."
    return [Note(text=text, level="warning")] if poor else []


def _read_arguments(files: list[Path], options: ReadOptions) -> list[object]:
    refuse_long_reads(files)
    strand = {"forward": ["--fr-stranded"], "reverse": ["--rf-stranded"]}.get(options.strand, [])
    if pairs := as_pairs(files):
        return [*strand, *pairs]
    if options.fragment_length is None:
        raise Question(
            f"{files[0]} is single-end, so kallisto cannot learn the fragment length from it. "
            "Set the library's mean, as in --fragment-length 200.",
            "fragment_length",
        )
    single = ["--single", "-l", options.fragment_length, "-s", options.fragment_sd]
    return [*strand, *single, *files]


def _check_reads(files: list[Path]) -> dict[str, str]:
    """The checksums of whole files. kallisto stops without a word at the end of a damaged one or a shorter mate."""
    lines = {}
    for path in files:
        count, last = 0, b""
        with open_bytes(path) as file:
            while piece := file.read(1 << 22):
                count, last = count + piece.count(b"\n"), last[-100:] + piece[-100:]
        lines[path] = count - last[len(last.rstrip()) :].count(b"\n") + 1
        if lines[path] % 4:
            raise InputError(f"{path} does not end with a whole read of four lines. Copy it again.")
    pairs = as_pairs(files) or []
    for first, second in zip(pairs[::2], pairs[1::2], strict=True):
        if lines[first] != lines[second]:
            raise InputError(
                f"{first} has {lines[first] // 4:,} reads and its mate {second} has {lines[second] // 4:,}. "
                "Copy them again, or trim both mates together."
            )
    return {str(path): checksum(path) for path in files}


def _read_headers(fasta: Path) -> list[str]:
    if not read_head(fasta, 1).startswith(b">"):
        raise InputError(f"{fasta} is no FASTA file. Give the transcript sequences, such as Ensembl's cdna.all.fa.gz.")
    headers, size = [], 0
    with open_bytes(fasta) as file:
        while piece := file.read(2 * MAX_TRANSCRIPT_BASES):
            found = re.findall(rb"\n>([^\r\n]*)", b"\n" + piece + file.readline(1 << 16))
            if (not found and len(piece) > MAX_TRANSCRIPT_BASES) or (size := size + len(piece)) > MAX_FASTA_BYTES:
                raise InputError(
                    f"{fasta} has sequences as long as chromosomes, or passes the limit of 10 GB. "
                    "Give the transcript sequences, not the genome."
                )
            headers += found
    return decode(b"\n".join(headers), fasta).split("\n")


def _with_genes(reference: Reference, headers: list[str], fasta: Path) -> Reference:
    ids = pd.Series([header.split(" ")[0].split("\t")[0] for header in headers], dtype="str")
    if not ids.is_unique:
        raise InputError(f"{fasta} has {listing(ids[ids.duplicated()].unique(), 3)} twice. Keep each transcript once.")
    known = reference.gene_map if reference.gene_map is not None else getattr(reference.annotation, "transcripts", None)
    if known is not None:
        if not match_ids(ids, known["transcript_id"]).found.any():
            raise InputError(
                f"No sequence of {fasta} (such as '{ids[0]}') is a transcript of the annotation or gene map. "
                "Give the transcript sequences of the same release, not the genome."
            )
        return reference
    genes = [(found[1] or found[2]) if (found := _GENE_IN_HEADER.search(header)) else "" for header in headers]
    if not any(genes):
        raise without_genes(fasta)
    if "|" in ids[0]:
        return reference  # GENCODE's names are taken apart like those in any quantification.
    names = [found[1] if (found := _NAME_IN_HEADER.search(header)) else "" for header in headers]
    return replace(reference, gene_map=pd.DataFrame({"transcript_id": ids, "gene_id": genes, "gene_name": names}))


def _index(kallisto: str, fasta: Path, index: Path) -> Path:
    if not index.is_file():
        index.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=index.parent) as scratch:
            _run([kallisto, "index", "-i", "index", fasta], f"index {fasta}", Path(scratch))
            (Path(scratch) / "index").replace(index)
    return index


def _run(command: Sequence[object], purpose: str, folder: Path | None = None) -> str:
    # An absolute path cannot be taken for an option.
    words = [str(word.absolute() if isinstance(word, Path) else word) for word in command]
    done = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode or "zero reads pseudoaligned" in done.stderr:
        said = [line.strip() for line in done.stderr.splitlines() if re.search("Error|zero reads|bad_alloc", line)]
        cause = " ".join(said[:3])[:300] or f"it ended with status {done.returncode}, perhaps for lack of memory"
        raise InputError(f"kallisto could not {purpose}: {cause}. Check that the reads and the FASTA belong together.")
    return done.stdout


def _check(samples: dict[str, list[Path]], options: ReadOptions) -> None:
    for files in samples.values():
        _read_arguments(files, options)
    find_kallisto()


FASTQ = Format(
    "fastq",
    "FASTQ, quantified by kallisto",
    "sample",
    lambda head: head.start.startswith(b"@"),
    kind="transcript",
    rank=Rank.SEQUENCED,
    options=("scaling", "strand", "fragment_length", "fragment_sd", "fastq_bootstraps"),
    name_files=fastq_samples,
    check=_check,
)

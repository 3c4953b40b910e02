"""What other tools found in the proteins: pfam_scan, InterProScan, SignalP, DeepTMHMM, IUPred and UniProt tracks."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from dtu_engine.errors import InputError
from dtu_engine.io.files import decode, open_bytes, read_head
from dtu_engine.views.structures import Span

Kind = Literal["domain", "signal peptide", "membrane segment", "disordered region"]
KINDS: tuple[Kind, ...] = ("domain", "signal peptide", "membrane segment", "disordered region")

DISORDER_SCORE = 0.5
SHORTEST_DISORDER = 30
"""A disordered region is a run of so many residues that IUPred scores above `DISORDER_SCORE`."""
MAX_LINES = 200_000_000

_INTERPRO_KINDS: dict[str, Kind] = {
    "SIGNAL_PEPTIDE": "signal peptide",
    "SignalP-noTM": "signal peptide",
    "SignalP-TM": "signal peptide",
    "TRANSMEMBRANE": "membrane segment",
    "TMhelix": "membrane segment",
    "mobidb-lite": "disordered region",
}
"""By signature."""
_NO_DOMAINS = ("Phobius", "Coils", "TMHMM", "MobiDBLite")
_UNIPROT_KINDS: dict[str, Kind] = {
    "domain": "domain",
    "zinc finger region": "domain",
    "dna-binding region": "domain",
    "repeat": "domain",
    "signal peptide": "signal peptide",
    "transmembrane region": "membrane segment",
    "transmembrane": "membrane segment",
}
_BED_COLUMNS = {"chrom": 0, "chromStart": 1, "name": 3, "strand": 5, "blockSizes": 10, "chromStarts": 11}


class _Unnamed(Exception):
    """IUPred's own program writes no name above its scores."""


class Part(NamedTuple):
    """Of the protein that the file calls `protein`; residues are zero-based and half-open."""

    protein: str
    kind: Kind
    name: str
    accession: str
    start: int
    end: int


class GenomicPart(NamedTuple):
    """Of whichever protein reads these bases in frame."""

    chrom: str
    strand: str
    kind: Kind
    name: str
    blocks: list[Span]


@dataclass
class Predictions:
    tool: str
    parts: list[Part] = field(default_factory=list)
    genomic_parts: list[GenomicPart] = field(default_factory=list)
    kinds: set[Kind] = field(default_factory=set)
    """What the tool looked for."""
    proteins: dict[str, int | None] = field(default_factory=dict)
    """The proteins that the file names, with their length where it says so."""
    lists_all: bool = False
    """Whether it also names the proteins in which nothing was found."""

    def add(self, protein: str, kind: Kind, start: str | int, end: str | int, name: str = "", id: str = "") -> None:
        """`start` is one-based."""
        if not 1 <= int(start) <= int(end):
            raise ValueError
        self.proteins.setdefault(protein, None)
        self.kinds.add(kind)
        self.parts.append(Part(protein, kind, name or kind, id, int(start) - 1, int(end)))


def _pfam_scan(lines: Iterator[str]) -> Predictions:
    found = Predictions("pfam_scan", kinds={"domain"})
    for cells in (line.split() for line in lines if not line.startswith(("#", "<", "seq_id"))):
        if cells[13] != "0":  # The column `significance`.
            found.add(cells[0], "domain", cells[1], cells[2], cells[6], cells[5])
    return found


def _interproscan(lines: Iterator[str]) -> Predictions:
    """Its member databases describe one domain many times over, so where there are Pfam hits, only those count."""
    found, from_pfam = Predictions("InterProScan"), set()
    for line in (line for line in lines if not line.startswith("#")):
        protein, _, length, analysis, signature, description, start, end, *_ = line.split("\t")
        if signature in _INTERPRO_KINDS:
            found.add(protein, _INTERPRO_KINDS[signature], start, end)
        elif analysis not in _NO_DOMAINS:
            found.add(protein, "domain", start, end, description.strip("-") or signature, signature)
        if analysis == "Pfam":
            from_pfam.add(signature)
        found.proteins[protein] = int(length)
    if from_pfam:
        found.parts = [part for part in found.parts if part.kind != "domain" or part.accession in from_pfam]
    return found


def _signalp(lines: Iterator[str]) -> Predictions:
    """The summary of versions 5 and 6, and the long and short forms of version 4."""
    found = Predictions("SignalP", kinds={"signal peptide"}, lists_all=True)
    for line in lines:
        if line.startswith(("#", ">", " ")):
            continue
        cells = line.split()
        protein = cells[0].removeprefix("Name=")
        found.proteins[protein] = None
        if site := re.search(r"(?:CS pos:|between pos\.) (\d+)", line):
            found.add(protein, "signal peptide", 1, site[1])
        elif len(cells) == 12 and cells[9] == "Y":
            found.add(protein, "signal peptide", 1, int(cells[4]) - 1)
        elif "signal_peptide" in cells:  # Its GFF3 file, which leaves out the other proteins.
            found.lists_all = False
            found.add(protein, "signal peptide", *line.split("\t")[3:5])
    return found


def _deeptmhmm(lines: Iterator[str]) -> Predictions:
    found = Predictions("DeepTMHMM", kinds={"signal peptide", "membrane segment"}, lists_all=True)
    for line in (line for line in lines if not line.startswith(("#", "//"))):
        name, region, start, end, *_ = line.split("\t")
        protein = name.split()[0]
        found.proteins[protein] = int(end)  # The regions cover the protein, in order.
        if region in ("signal", "TMhelix", "Beta sheet"):
            found.add(protein, "signal peptide" if region == "signal" else "membrane segment", start, end)
    return found


def _iupred(lines: Iterator[str]) -> Predictions:
    found = Predictions("IUPred", kinds={"disordered region"}, lists_all=True)
    protein, run = None, 0
    for line in lines:
        if line.startswith(">"):
            protein, run = line[1:].split()[0], 0
        elif not line.startswith("#"):
            if protein is None:
                raise _Unnamed
            position, _, score, *_ = line.split()
            found.proteins[protein] = end = int(position)
            run = run + 1 if float(score) > DISORDER_SCORE else 0
            if run > SHORTEST_DISORDER:
                found.parts.pop()
            if run >= SHORTEST_DISORDER:
                found.add(protein, "disordered region", end - run + 1, end)
    return found


def _uniprot_track(lines: Iterator[str]) -> Predictions:
    """BED12, or the UCSC Table Browser's table of a UniProt track, whose header says what each row is."""
    found, columns = Predictions("UniProt track"), _BED_COLUMNS
    for line in lines:
        cells = line.split("\t")
        if "chromStart" in cells:
            columns = {name.lstrip("#"): at for at, name in enumerate(cells)}
        elif not line.startswith(("#", "track ", "browser ")):
            chrom, origin, name, strand, sizes, starts = (cells[columns[column]] for column in _BED_COLUMNS)
            if "annotationType" in columns:
                kind = _UNIPROT_KINDS.get(cells[columns["annotationType"]].lower())
            else:
                kind = _UNIPROT_KINDS.get(name.lower(), "domain")
            lefts = [int(origin) + int(start) for start in starts.strip('",').split(",")]
            blocks = [(at, at + int(size)) for at, size in zip(lefts, sizes.strip('",').split(","), strict=True)]
            if kind is not None:
                found.kinds.add(kind)
                name = re.sub(r" \d+$", "", name) if kind == "domain" else kind  # UniProt numbers the copies.
                found.genomic_parts.append(GenomicPart(chrom, strand, kind, name, blocks))
    return found


_FORMATS: tuple[tuple[str, str, Callable[[Iterator[str]], Predictions]], ...] = (
    ("InterProScan", r"^[^\t\n]+\t[0-9a-fA-F]{32}\t\d+\t", _interproscan),
    ("pfam_scan", r"^# pfam_scan|^\S+(\s+\d+){4}\s+P[FB]\d+", _pfam_scan),
    ("SignalP", r"^# ?SignalP-\d|\tSignalP-\d\S*\tsignal_peptide\t", _signalp),
    ("DeepTMHMM", r"Number of predicted TMRs", _deeptmhmm),
    ("IUPred", r"(?i)^# *(IUPred|AIUPred)", _iupred),
    (
        "UniProt track",
        r"chromStart\t.*\tblockSizes\t|^\S+\t\d+\t\d+\t[^\t]*\t\S+\t[-+]\t(\S+\t){4}[\d,]+\t",
        _uniprot_track,
    ),
)


def recognise(path: Path) -> tuple[str, Callable[[Iterator[str]], Predictions]]:
    """The tool that wrote a file, and the reader of its lines."""
    head = read_head(path).decode("utf-8-sig", "replace")
    for tool, pattern, reader in _FORMATS:
        if re.search(pattern, head, re.MULTILINE):
            return tool, reader
    raise InputError(
        f"{path} is no domain file that can be read. Give an HMM library such as Pfam-A.hmm, or as the tool wrote it, "
        "the output of pfam_scan, InterProScan (TSV), SignalP, DeepTMHMM (GFF3) or IUPred, or a UniProt track as BED12."
    )


def read_predictions(path: Path) -> Predictions:
    tool, reader = recognise(path)
    number, line = 0, ""

    def lines() -> Iterator[str]:
        nonlocal number, line
        with open_bytes(path) as file:
            for number, raw in enumerate(chain.from_iterable(map(bytes.splitlines, file)), 1):
                if number > MAX_LINES:
                    raise InputError(f"{path} passes the limit of {MAX_LINES:,} lines. Is it the right file?")
                if line := decode(raw, path, number).rstrip():
                    yield line

    try:
        return reader(lines())
    except _Unnamed:
        raise InputError(f"{path}, line {number}: these scores have no protein. Put a line '>ID' above each.") from None
    except (ValueError, IndexError, KeyError):
        raise InputError(
            f"{path}, line {number}: '{line[:60]}' is no row of {tool} output. Give the file as the tool wrote it."
        ) from None

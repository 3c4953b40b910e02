"""The sequences of transcripts, from a FASTA file of the genome or of the transcripts, if that fits the annotation."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from dtu_engine.annotation.models import Annotation
from dtu_engine.counting.contigs import plain_contig
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.proteins import fasta
from dtu_engine.proteins.code import STOP, reverse_complement, translate
from dtu_engine.proteins.frames import annotated_frames
from dtu_engine.proteins.names import TranscriptNames

CHECKED_TRANSCRIPTS = 400
"""So many, spread over the annotation, are read to see whether the file fits it."""
LEAST_FOUND = 0.5
LEAST_FIT = 0.7
"""The share of introns or coding regions that must look right. The right genome gives over 0.95, another under 0.3."""
FEWEST_TO_JUDGE = 5

_SPLICE_SITES = {b"GTAG", b"GCAG", b"ATAC", b"CTAC", b"CTGC", b"GTAT"}
"""The two ends of an intron, on either strand."""
_AS_DNA = bytes(ord("T") if byte in b"Uu" else byte if byte < 128 else ord("N") for byte in range(256)).upper()
_REMEDY = "Give the FASTA file of the build and release that the annotation was made for."


@dataclass
class _Found:
    """What a file holds of some transcripts. The keys are their rows."""

    annotation: Annotation
    sequences: dict[int, str] = field(default_factory=dict)
    splice_sites: list[bool] = field(default_factory=list)
    misfits: dict[int, str] = field(default_factory=dict)
    """The evidence, for each transcript that cannot lie in its record."""

    def take_contig(self, name: str, rows: np.ndarray, pieces: Iterator[bytes], judged: int) -> None:
        """The introns of the first `judged` transcripts are looked at too."""
        annotation = self.annotation
        exons = [annotation.exons(row) for row in rows]
        contig, length = _read_around(pieces, np.concatenate(exons))
        strands = annotation.transcripts["strand"].take(rows).tolist()
        for row, own, strand in zip(rows.tolist(), exons, strands, strict=True):
            if own[-1][1] > length:
                self.misfits[row] = f"'{name}' has {length:,} bases, but an exon there ends at {own[-1][1]:,}"
                continue
            text = b"".join([contig[start:end] for start, end in own]).translate(_AS_DNA).decode()
            self.sequences[row] = reverse_complement(text) if strand == "-" else text
            for (_, start), (end, _) in pairwise(own) if row < judged else ():
                sites = b"".join([contig[start : start + 2], contig[end - 2 : end]])
                self.splice_sites.append(sites.upper() in _SPLICE_SITES)

    def take_transcript(self, name: str, rows: np.ndarray, length: int, pieces: Iterator[bytes]) -> None:
        text = fasta.bases(b"".join(pieces)).translate(_AS_DNA).decode()
        if len(text) >= length and not text[length:].strip("A"):  # RefSeq keeps the poly(A) tail.
            self.sequences |= dict.fromkeys(rows, text[:length])
        else:
            self.misfits |= dict.fromkeys(rows, f"'{name}' has {len(text):,} bases, but its exons have {length:,}")


def _read_around(pieces: Iterator[bytes], exons: np.ndarray) -> tuple[memoryview, int]:
    """A contig and its length. Only the pieces near the exons are filled in; the rest takes no memory."""
    order = np.argsort(exons[:, 0])
    starts, reach = exons[order, 0] - 2, np.maximum.accumulate(exons[order, 1]) + 2
    contig, at = memoryview(mmap.mmap(-1, min(int(reach[-1]), 1 << 32), mmap.MAP_PRIVATE)), 0
    for piece in pieces:
        size = fasta.count_bases(piece)
        before = starts.searchsorted(at + size)
        if before and reach[before - 1] > at:
            contig[at : at + size] = fasta.bases(piece)[: max(len(contig) - at, 0)]
        at += size
    return contig, at


def read_sequences(path: Path, wanted: Annotation, whole: Annotation) -> tuple[list[str], list[Note]]:
    """The sequence of each `wanted` transcript, empty where the file has none.

    Raises InputError, with the evidence, if the file does not fit the `whole` annotation.
    """
    checked = whole.select(np.arange(len(whole.transcripts)) % -(-len(whole.transcripts) // CHECKED_TRANSCRIPTS) == 0)
    found = _Found(Annotation.concatenate([checked, wanted]))
    table, judged = found.annotation.transcripts, len(checked.transcripts)
    on_contig, of_id = table.groupby("chrom").indices, table.groupby("transcript_id").indices
    spellings = {plain_contig(name): name for name in on_contig}
    known_contigs, lengths = set(whole.transcripts["chrom"].unique()), found.annotation.transcript_lengths
    ids: TranscriptNames | None = None
    seen: list[str] = []
    for name, pieces in fasta.records(path):
        if len(seen) < 3:
            seen.append(name)
        contig = name if name in known_contigs else spellings.get(plain_contig(name))
        if contig is not None:
            if contig in on_contig:
                found.take_contig(name, on_contig.pop(contig), pieces, judged)
            continue
        ids = ids or TranscriptNames(whole.transcripts["transcript_id"].tolist())
        if (rows := of_id.get(ids.find(name))) is not None:
            found.take_transcript(name, rows, int(lengths[rows[0]]), pieces)
    sequences = [found.sequences.get(row, "") for row in range(len(table))]
    _refuse_misfit(path, checked, sequences[:judged], found, seen)
    lacking = wanted.transcripts[[not sequence for sequence in sequences[judged:]]]
    missing, texts = lacking["transcript_id"][lacking["template"] == ""], []
    if len(missing):
        texts.append(f"{path.name} has no fitting sequence for {listing(missing, 3)}, whose proteins are unknown.")
    if ids and not found.splice_sites and (lacking["template"] != "").any():
        texts.append(f"{path.name} holds transcripts. New stop codons in unannotated forms need the genome itself.")
    return sequences[judged:], [Note(text=text, level="warning") for text in texts]


def _refuse_misfit(path: Path, checked: Annotation, sequences: list[str], found: _Found, seen: list[str]) -> None:
    table, evidence = checked.transcripts, []
    misfits = [text for row, text in found.misfits.items() if row < len(table)]
    present = sum(map(bool, sequences)) + len(misfits)
    if present < LEAST_FOUND * len(table):
        evidence.append(
            f"it has the sequence of only {present:,} of {len(table):,} transcripts checked. Its records have names "
            f"such as {listing(seen)}, and the annotation has the chromosomes "
            f"{listing(table['chrom'].unique(), 3)} and transcripts such as '{table['transcript_id'].iat[0]}'"
        )
    if len(misfits) > (1 - LEAST_FIT) * present:
        evidence.append(f"{len(misfits):,} of {present:,} transcripts checked do not fit their record ({misfits[0]})")
    clean = [
        STOP not in translate(sequence[first:stop])[:-1]
        for sequence, first, stop in zip(sequences, *annotated_frames(checked), strict=True)
        if sequence and first >= 0
    ]
    for fits, what in (
        (found.splice_sites, "introns checked have the ends GT-AG, GC-AG or AT-AC"),
        (clean, "coding regions checked are free of stop codons"),
    ):
        if len(fits) >= FEWEST_TO_JUDGE and sum(fits) < LEAST_FIT * len(fits):
            evidence.append(f"only {sum(fits):,} of {len(fits):,} {what}")
    if evidence:
        raise InputError(f"{path} does not fit the annotation: {'; '.join(evidence)}. {_REMEDY}")

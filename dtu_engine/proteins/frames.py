"""Reading frames: where the annotated one lies in a transcript, and the likeliest one where none is annotated.

Offsets count the bases of the spliced transcript from its 5′ end. A frame includes its stop codon.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from operator import itemgetter
from typing import Literal, NamedTuple

import numpy as np

from dtu_engine.annotation.models import Annotation
from dtu_engine.proteins.code import STOP, STOP_CODONS, translate
from dtu_engine.views.structures import Span, Structure

Source = Literal["annotation", "annotated start", "annotated frame", "longest frame"]

SHORTEST_FRAME = 100
"""In bases, for a frame that nothing in the annotation supports."""
LEAST_SHARED = 30
"""The bases that a frame must share with an annotated one to count as the same protein's."""

LEAST_EXTENSION = 30
"""In residues, for a protein to begin upstream of the annotated start codon."""

_START_CODONS = ("ATG", "CTG", "GTG", "TTG", "ACG", "ATT", "ATC", "ATA")
"""All but the first are taken only where the annotation has a protein start."""
_OPEN_FRAME = re.compile(r"M[^*]*\*?")


class Frame(NamedTuple):
    first: int
    stop: int
    source: Source


@dataclass(frozen=True)
class Template:
    """An isoform with an annotated coding region."""

    structure: Structure
    first: int
    stop: int
    has_start: bool

    @cached_property
    def start_codon(self) -> int:
        """The genomic position of its first base."""
        return self.structure.on_genome(self.first, self.first + 1)[0][0]

    @cached_property
    def pieces(self) -> list[tuple[int, int, int]]:
        """Its coding spans `_as_transcribed`, each with the number of coding bases before it."""
        spans = _as_transcribed(self.structure.on_genome(self.first, self.stop), self.structure.strand)
        before = accumulate((right - left for left, right in spans), initial=0)
        return [(left, right, coded) for (left, right), coded in zip(spans, before, strict=False)]


def annotated_frames(annotation: Annotation) -> tuple[np.ndarray, np.ndarray]:
    """The offsets of each transcript's first whole codon and of the end of its coding region; -1 without one."""
    table, lengths = annotation.transcripts, annotation.transcript_lengths
    left, right = (annotation.bases_before(table[name].to_numpy()) for name in ("cds_start", "cds_end"))
    minus = (table["strand"] == "-").to_numpy()
    first = np.where(minus, lengths - right, left) + np.asarray(table.get("cds_phase", 0))
    stop = np.where(minus, lengths - left, right)
    return np.where(first < stop, first, -1), np.where(first < stop, stop, -1)


def with_stop_codon(sequence: str, first: int, stop: int) -> int:
    """The end of an annotated frame. Some files leave the stop codon out of it."""
    if (stop - first) % 3 == 0 and sequence[stop - 3 : stop] not in STOP_CODONS:
        return stop + 3 if sequence[stop : stop + 3] in STOP_CODONS else stop
    return stop


def predict_frame(sequence: str, structure: Structure, templates: Sequence[Template]) -> Frame | None:
    """The frame of an isoform without an annotated one, given the coding isoforms of its gene.

    Translation begins at the first annotated start codon that the isoform has, even if a stop follows soon: that is
    how a poison exon or a retained intron causes decay. Only a new 5′ part that continues the frame to an earlier ATG
    moves the start. Without an annotated start, the frame is the one from an ATG that shares
    most with an annotated protein, and failing that, the longest.
    """
    starts = ((structure.offset(template.start_codon), template) for template in templates if template.has_start)
    usable = [(at, template) for at, template in starts if at is not None and sequence[at : at + 3] in _START_CODONS]
    if usable:
        first = _extended(sequence, structure, *min(usable, key=itemgetter(0)))
        protein = translate(sequence[first:])
        return Frame(first, first + 3 * (protein.find(STOP) + 1 or len(protein)), "annotated start")
    frames = list(_open_frames(sequence))
    coded = np.zeros((3, len(sequence)), bool)
    for template in templates:
        for start, end, shift in coded_pieces(structure, template):
            coded[shift, start:end] = True
    shared = [np.count_nonzero(coded[first % 3, first:stop]) for first, stop in frames]
    if max(shared, default=0) >= LEAST_SHARED:
        return Frame(*frames[np.argmax(shared)], "annotated frame")
    ended = [(first, stop) for first, stop in frames if sequence[stop - 3 : stop] in STOP_CODONS]
    first, stop = max(ended, key=lambda frame: (frame[1] - frame[0], -frame[0]), default=(0, 0))
    return Frame(first, stop, "longest frame") if stop - first >= SHORTEST_FRAME else None


def _extended(sequence: str, structure: Structure, first: int, template: Template) -> int:
    """An ATG further upstream in the same open frame, if the template cannot use it and it adds enough."""
    upstream = translate(sequence[first % 3 : first]).rpartition(STOP)[2]
    for found in re.finditer("M", upstream[: max(len(upstream) - LEAST_EXTENSION + 1, 0)]):
        at = first - 3 * (len(upstream) - found.start())
        in_template = template.structure.offset(structure.on_genome(at, at + 1)[0][0])
        if in_template is None or template.first - in_template != first - at:
            return at
    return first


def _open_frames(sequence: str) -> Iterator[tuple[int, int]]:
    """From each first ATG after a stop codon to the next stop codon, or to the end."""
    for shift in range(3):
        for found in _OPEN_FRAME.finditer(translate(sequence[shift:])):
            if 3 * len(found[0]) >= LEAST_SHARED:
                yield shift + 3 * found.start(), shift + 3 * found.end()


def coded_pieces(structure: Structure, template: Template) -> Iterator[tuple[int, int, int]]:
    """The stretches of `structure` that code in the template: two offsets, and the offset of their codons modulo 3."""
    pieces, before, passed = template.pieces, 0, 0
    for start, end in _as_transcribed(structure.exons, structure.strand):
        while passed < len(pieces) and pieces[passed][1] <= start:
            passed += 1
        shift = before - start
        for left, right, coded in pieces[passed:]:
            if left >= end:
                break
            yield max(start, left) + shift, min(end, right) + shift, (left - coded + shift) % 3
        before += end - start


def _as_transcribed(spans: Sequence[Span], strand: str) -> Sequence[Span]:
    """On the minus strand, positions are negated, so that they rise from the 5′ end."""
    return [(-end, -start) for start, end in reversed(spans)] if strand == "-" else spans

"""What differs between two isoforms of a gene. Coordinates are zero-based and half-open."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Literal, Self

from dtu_engine.annotation.models import Annotation

Span = tuple[int, int]
EventType = Literal["SE", "MSE", "MXE", "A5", "A3", "RI", "AF", "AL", "TSS", "TES", "complex"]

EVENT_NAMES: dict[EventType, str] = {
    "SE": "skipped exon",
    "MSE": "several skipped exons",
    "MXE": "mutually exclusive exons",
    "A5": "alternative 5′ splice site",
    "A3": "alternative 3′ splice site",
    "RI": "retained intron",
    "AF": "alternative first exon",
    "AL": "alternative last exon",
    "TSS": "alternative start",
    "TES": "alternative end",
    "complex": "complex splicing change",
}

NMD_DISTANCE = 50


@dataclass(frozen=True)
class Structure:
    exons: Sequence[Span]
    """In ascending genomic order."""
    strand: str = "+"
    cds: Span | None = None
    """From the start codon to the end of the stop codon."""
    incomplete_start: bool = False
    incomplete_end: bool = False
    """Whether the model only breaks off at its 5′ or 3′ end."""

    @classmethod
    def of(cls, annotation: Annotation, transcript: int) -> Self:
        """The structure of one row of `annotation.transcripts`."""
        table = annotation.transcripts
        start, end = int(table["cds_start"].iat[transcript]), int(table["cds_end"].iat[transcript])
        return cls(annotation.exons(transcript), table["strand"].iat[transcript], (start, end) if start >= 0 else None)

    def bases_in(self, start: int, end: int) -> int:
        return sum(min(end, b) - max(start, a) for a, b in self.exons if a < end and start < b) if start < end else 0

    @cached_property
    def length(self) -> int:
        return sum(end - start for start, end in self.exons)

    @cached_property
    def introns(self) -> list[Span]:
        return [(left[1], right[0]) for left, right in pairwise(self.exons)]

    @property
    def incomplete(self) -> bool:
        return self.incomplete_start or self.incomplete_end

    @property
    def first_base(self) -> int:
        return self.exons[-1][1] - 1 if self.strand == "-" else self.exons[0][0]

    @property
    def last_base(self) -> int:
        return self.exons[0][0] if self.strand == "-" else self.exons[-1][1] - 1

    def is_before(self, one: int, other: int) -> bool:
        """Whether a position of the genome is transcribed before another."""
        return one > other if self.strand == "-" else one < other

    def offset(self, position: int) -> int | None:
        """How many bases of the transcript come before a base of the genome; None if that is not exonic."""
        if not any(start <= position < end for start, end in self.exons):
            return None
        return self.bases_in(position + 1, self.exons[-1][1]) if self.strand == "-" else self.bases_in(0, position)

    def on_genome(self, first: int, stop: int) -> list[Span]:
        """Where the transcript's bases from `first` up to `stop` lie, in ascending order."""
        if self.strand == "-":
            first, stop = self.length - stop, self.length - first
        spans = []
        for start, end in self.exons:
            if max(first, 0) < min(stop, end - start):
                spans.append((start + max(first, 0), min(start + stop, end)))
            first, stop = first - (end - start), stop - (end - start)
        return spans

    def of_residues(self, first_codon: int, first: int, last: int) -> list[Span]:
        """Where residues, counted from 1, lie on the genome. `first_codon` is an offset in the transcript."""
        return self.on_genome(first_codon + 3 * (first - 1), first_codon + 3 * last)

    @property
    def coding_length(self) -> int:
        """In bases, with the stop codon; 0 without a coding region."""
        return self.bases_in(*self.cds) if self.cds else 0

    @property
    def likely_nmd(self) -> bool:
        """Whether the stop codon lies more than 50 bases before the last junction (Nagy and Maquat 1998)."""
        if self.cds is None or len(self.exons) < 2:
            return False
        if self.strand == "-":
            return self.bases_in(self.exons[1][0], self.cds[0]) > NMD_DISTANCE
        return self.bases_in(self.cds[1], self.exons[-2][1]) > NMD_DISTANCE


def structures_of(annotation: Annotation) -> list[Structure]:
    """Of all transcripts, with their incomplete ends if the table has the columns for them."""
    table = annotation.transcripts
    exons = list(zip(annotation.exon_starts.tolist(), annotation.exon_ends.tolist(), strict=True))
    names = [
        "strand",
        "cds_start",
        "cds_end",
        *(name for name in ("incomplete_start", "incomplete_end") if name in table),
    ]
    rows = zip(pairwise(annotation.exon_offsets.tolist()), *(table[name].tolist() for name in names), strict=True)
    return [
        Structure(exons[first:stop], strand, (start, end) if start >= 0 else None, *incomplete)
        for (first, stop), strand, start, end, *incomplete in rows
    ]


@dataclass(frozen=True)
class Difference:
    type: EventType
    start: int
    end: int
    """The region in which the two differ."""
    extra_bases: int
    """How many more bases the second isoform has there than the first."""


def compare_structures(first: Structure, second: Structure) -> list[Difference]:
    """Every place where two isoforms on one strand differ, from 5′ to 3′.

    The stretches that are exonic in both act as anchors. Each gap between two anchors holds one splicing event, and
    what lies outside them is a change of start or end. Isoforms that share no base have other first and last exons.
    Nothing is reported at an end where either isoform is incomplete.
    """
    hidden: list[EventType] = []
    if first.incomplete_start or second.incomplete_start:
        hidden += ["TSS", "AF"]
    if first.incomplete_end or second.incomplete_end:
        hidden += ["TES", "AL"]
    return [difference for difference in _differences(first, second) if difference.type not in hidden]


def _differences(first: Structure, second: Structure) -> list[Difference]:
    shared = _shared_spans(first.exons, second.exons)
    left, right = min(first.exons[0][0], second.exons[0][0]), max(first.exons[-1][1], second.exons[-1][1])
    if not shared:
        extra = second.bases_in(left, right) - first.bases_in(left, right)
        return [Difference("AF", left, right, extra), Difference("AL", left, right, extra)]
    forward, found = first.strand != "-", []
    gaps = [(left, shared[0][0]), *((a[1], b[0]) for a, b in pairwise(shared)), (shared[-1][1], right)]
    common = set(first.introns) & set(second.introns)
    for position, gap in enumerate(gaps):
        if gap in common:
            continue
        pieces = clip(first.exons, gap), clip(second.exons, gap)
        if not (own := pieces[0] + pieces[1]):
            continue
        if 0 < position < len(gaps) - 1:
            kind = _inner_event(gap, *pieces, forward)
        else:
            kind = _terminal_event(gap, own, at_left=position == 0, forward=forward)
        extra = second.bases_in(*gap) - first.bases_in(*gap)
        found.append(Difference(kind, min(start for start, _ in own), max(end for _, end in own), extra))
    return found if forward else found[::-1]


def _shared_spans(first: Sequence[Span], second: Sequence[Span]) -> list[Span]:
    shared, at, other = [], 0, 0
    while at < len(first) and other < len(second):
        (a, b), (c, d) = first[at], second[other]
        if max(a, c) < min(b, d):
            shared.append((max(a, c), min(b, d)))
        at, other = at + (b <= d), other + (d <= b)
    return shared


def own_spans(structure: Structure, other: Structure) -> list[Span]:
    """The stretches that are exonic in `structure` but not in `other`."""
    return _shared_spans(sorted(set(structure.exons) - set(other.exons)), private_spans(structure, other))


def private_spans(first: Structure, second: Structure) -> list[Span]:
    """The stretches that are exonic in exactly one of two isoforms: it changes at every boundary of either."""
    edges = sorted(chain.from_iterable(set(first.exons) ^ set(second.exons)))
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]


def clip(exons: Sequence[Span], gap: Span) -> list[Span]:
    """The parts of the exons that lie in the gap."""
    left, right = gap
    return [
        (max(start, left), min(end, right)) for start, end in exons if start < right and left < end and left < right
    ]


def _terminal_event(gap: Span, pieces: list[Span], at_left: bool, forward: bool) -> EventType:
    same_exon = pieces == [gap]
    if at_left == forward:
        return "TSS" if same_exon else "AF"
    return "TES" if same_exon else "AL"


def _inner_event(gap: Span, first: list[Span], second: list[Span], forward: bool) -> EventType:
    pieces = first + second
    if pieces == [gap]:
        return "RI"
    extends_left = any(start == gap[0] for start, _ in pieces)
    extends_right = any(end == gap[1] for _, end in pieces)
    if extends_left or extends_right:
        return "complex" if len(pieces) > 1 else "A5" if extends_left == forward else "A3"
    if first and second:
        return "MXE" if len(pieces) == 2 else "complex"
    return "SE" if len(pieces) == 1 else "MSE"

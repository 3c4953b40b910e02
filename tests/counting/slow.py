"""A slow, obvious counter on pysam and sets of bases. It shares no code with the engine."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby, pairwise

import pysam

TRIM = 3


@dataclass(frozen=True)
class Mate:
    chrom: str
    bases: tuple
    introns: tuple
    strands: str
    """The strands of the genes that it may come from."""

    @property
    def core(self):
        """Its first and last base without the untrusted ends."""
        first, last = self.bases[0], self.bases[-1]
        trim = min(TRIM, (last - first) // 2)
        return (
            min([first + trim] + [start - 1 for start, _ in self.introns]),
            max([last - trim] + [end for _, end in self.introns]),
        )

    def touches(self, chrom, start, end, strand):
        return chrom == self.chrom and strand in self.strands and any(start <= base < end for base in self.bases)

    def fitting(self, isoforms):
        loose = [one for one in isoforms if one.chrom == self.chrom and self._follows(one)]
        within = [one for one in loose if not self._sticks_out(one)]
        return [one for one in within or loose if one.strand in self.strands]

    def _sticks_out(self, isoform):
        return self.bases[0] < isoform.bases[0] or self.bases[-1] > isoform.bases[-1]

    def _follows(self, isoform):
        first, last = self.core
        expected = set(range(first, last + 1)).difference(*(range(*intron) for intron in self.introns))
        return expected == {base for base in isoform.bases if first <= base <= last}


def _mate(record, library):
    introns, position = [], record.reference_start
    for kind, length in record.cigartuples:
        if kind == pysam.CREF_SKIP:
            introns.append((position, position + length))
        position += length * (kind in (pysam.CMATCH, pysam.CDEL, pysam.CREF_SKIP, pysam.CEQUAL, pysam.CDIFF))
    minus = record.is_reverse ^ record.is_read2 ^ (library == "reverse")
    strands = "+-." if library == "none" else "-." if minus else "+."
    return Mate(record.reference_name, tuple(record.get_reference_positions()), tuple(introns), strands)


def read_fragments(path, library):
    """The uniquely mapped fragments as (mates, whether the pair is whole), and the number of all fragments."""
    by_name = defaultdict(list)
    for record in pysam.AlignmentFile(path):
        if not (record.is_secondary or record.is_supplementary):
            by_name[record.query_name.removesuffix("/1").removesuffix("/2")].append(record)
    fragments = []
    for records in by_name.values():
        mapped = [record for record in records if not record.is_unmapped]
        if mapped and not any(record.has_tag("NH") and record.get_tag("NH") > 1 for record in mapped):
            whole = not mapped[0].is_paired or (len(mapped) == 2 and mapped[0].reference_id == mapped[1].reference_id)
            fragments.append(([_mate(record, library) for record in mapped], whole))
    return fragments, len(by_name)


def multimapped_fragments(path, library):
    """For each fragment with several places, the alignments of each of its mates."""
    by_name = defaultdict(lambda: defaultdict(list))
    for record in pysam.AlignmentFile(path):
        if record.has_tag("NH") and record.get_tag("NH") > 1:
            by_name[record.query_name][record.is_read2].append(_mate(record, library))
    return [list(mates.values()) for mates in by_name.values()]


def runs(bases):
    """Ascending bases as half-open intervals."""
    groups = [[base for _, base in run] for _, run in groupby(enumerate(bases), lambda pair: pair[1] - pair[0])]
    return [(group[0], group[-1] + 1) for group in groups]


def introns_of(isoform):
    return [(a[1], b[0]) for a, b in pairwise(runs(isoform.bases))]


def parts(isoforms, sharing):
    """Maps (gene, chrom, start, end, strand) to the isoforms that contain the part."""
    cover = defaultdict(set)
    for isoform in isoforms:
        for base in isoform.bases:
            cover[isoform.chrom, isoform.strand, base].add(isoform)
            cover[isoform.chrom, "any", base].add(isoform)
    wide = sharing.endswith("either-strand")
    group = {one: {other for other in isoforms if _locus(other) == _locus(one)} for one in isoforms}
    pieces = defaultdict(list)
    for (chrom, strand, base), own in sorted(cover.items(), key=lambda item: item[0]):
        if (strand == "any") != (sharing == "merge-either-strand"):
            continue
        rivals = cover[chrom, "any", base] if wide else own
        if sharing.startswith("merge"):
            joined = set().union(*(group[one] for one in rivals))
            group |= dict.fromkeys(joined, joined)
        elif len({one.gene for one in rivals}) > 1:
            continue
        pieces[chrom, frozenset(own), frozenset(rivals)].append(base)
    found = {}
    for (chrom, own, _), bases in pieces.items():
        gene = "+".join(sorted({one.gene for one in group[next(iter(own))]}))
        strands = {one.strand for one in own}
        strand = strands.pop() if len(strands) == 1 else "."
        found |= {(gene, chrom, *run, strand): own for run in runs(bases)}
    return found


def _locus(isoform):
    return isoform.gene, isoform.chrom, isoform.strand


def whole_exons(isoforms):
    found = defaultdict(set)
    for one in isoforms:
        for exon in one.exons:
            found[one.gene, one.chrom, *exon, one.strand].add(one)
    return found


def overlaps(fragments, bins, exclusive):
    counts = Counter()
    for mates, _ in fragments:
        touched = {key for key in bins if any(mate.touches(*key[1:]) for mate in mates)}
        if not exclusive or len({key[0] for key in touched}) == 1:
            counts.update(touched)
    return counts


def genes(fragments, isoforms):
    exons = whole_exons(isoforms)
    touched = [{key[0] for key in exons if any(mate.touches(*key[1:]) for mate in mates)} for mates, _ in fragments]
    return Counter(found.pop() for found in touched if len(found) == 1)


def junction_fragments(fragments, chrom, start, end, strand):
    return sum(
        any(mate.chrom == chrom and (start, end) in mate.introns and strand in mate.strands for mate in mates)
        for mates, _ in fragments
    )


def fitted(mates, isoforms):
    return [one for one in mates[0].fitting(isoforms) if one in mates[-1].fitting(isoforms)]


def _fitting(mates, isoforms):
    fitting = fitted(mates, isoforms)
    return fitting if len({one.gene for one in fitting}) == 1 else []


def isoform_classes(fragments, isoforms):
    counts = Counter(",".join(one.name for one in _fitting(mates, isoforms)) for mates, _ in fragments)
    del counts[""]
    return counts


def graph_edges(fragments, isoforms):
    """By (feature type, gene, chrom, start, end, strand)."""
    counts = Counter()
    for mates, _ in fragments:
        edges = set()
        for one in _fitting(mates, isoforms):
            for mate in mates:
                first, last = mate.core
                exons = [("exon", exon) for exon in runs(one.bases) if exon[0] <= last and first < exon[1]]
                introns = [("junction", intron) for intron in mate.introns]
                edges |= {(kind, one.gene, one.chrom, *span, one.strand) for kind, span in exons + introns}
        counts.update(edges)
    return counts


def exon_paths(fragments, isoforms):
    """By the gene and the set of its mates' routes, each a tuple of part names."""
    ordered = sorted(
        parts(isoforms, "merge-either-strand"), key=lambda key: (key[0], key[1] != isoforms[0].chrom, key[2])
    )
    names = {key: f"E{n:03}" for _, own in groupby(ordered, lambda key: key[0]) for n, key in enumerate(own, 1)}
    part_at = {(key[1], base): key for key in ordered for base in range(key[2], key[3])}
    counts = Counter()
    for mates, _ in fragments:
        routes = [_route(mate, part_at) for mate in mates]
        if all(routes) and len({key[:2] for route in routes for key in route}) == 1:
            counts[routes[0][0][0], frozenset(tuple(names[key] for key in route) for route in routes)] += 1
    return counts


def _route(mate, part_at):
    first, last = mate.core
    route = []
    for start, end in runs(sorted(set(range(first, last + 1)).difference(*(range(*gap) for gap in mate.introns)))):
        route += [key for key, _ in groupby(part_at.get((mate.chrom, base)) for base in range(start, end))]
    return route if all(key and key[4] in mate.strands for key in route) else None

"""Isoforms for the novel junctions that no assembled transcript has.

StringTie leaves out the junctions of unstranded reads without an XS tag, and those of rarer isoforms. Each is spliced
into the most used isoforms that hold its ends, so only the junction itself is observed, and the rest is a guess.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dtu_engine.assembly.isoforms import MIN_SAMPLES, MIN_SHARE, Isoform, Span
from dtu_engine.counts import Counts
from dtu_engine.events.graph import LONGEST_NOVEL_EXON, LONGEST_NOVEL_EXTENSION

MIN_READS = 3


def complete_junctions(junctions: Counts, hosts: Sequence[Isoform]) -> list[Isoform]:
    """`hosts` are all isoforms so far, the most used first."""
    strongest = np.maximum.reduceat(junctions.values, junctions.gene_offsets[:-1], axis=0)[junctions.gene_index]
    votes = (junctions.values >= np.maximum(MIN_SHARE * strongest, MIN_READS)).sum(axis=1)
    table = junctions.features.assign(reads=junctions.feature_sums)
    table = table[(votes >= MIN_SAMPLES) & table["novel"]].sort_values("reads", ascending=False, kind="stable")
    wanted, by_gene = defaultdict(list), defaultdict(list)
    for gene, chrom, start, end in table[["gene_id", "chrom", "start", "end"]].itertuples(index=False):
        wanted[gene, chrom].append((start, end))
    for host in hosts:
        by_gene[host.gene_id, host.chrom].append(host)
    novel = []
    for locus, introns in wanted.items():
        own = by_gene[locus]
        held = {intron for host in own for intron in host.introns}
        for intron in introns:
            if intron not in held and (isoform := _with_intron(intron, introns, own)):
                held.update(isoform.introns)
                novel.append(isoform)
    return novel


def _with_intron(intron: Span, introns: list[Span], hosts: list[Isoform]) -> Isoform | None:
    """On annotated exons if possible; else around a new exon that a second junction closes; else on longer exons."""
    start, end = intron
    ways: list[tuple[tuple[Span, ...], int]] = [((intron,), 0)]
    ways += [((intron, other), 0) for other in introns if 0 < other[0] - end <= LONGEST_NOVEL_EXON]
    ways += [((other, intron), 0) for other in introns if 0 < start - other[1] <= LONGEST_NOVEL_EXON]
    for series, slack in [*ways, ((intron,), LONGEST_NOVEL_EXTENSION)]:
        for strand in dict.fromkeys(host.strand for host in hosts):
            own = [host for host in hosts if host.strand == strand]
            left, right = _left_of(series[0][0], own, slack), _right_of(series[-1][1], own, slack)
            if left and right:
                between = [(series[0][1], series[1][0])] if len(series) > 1 else []
                return own[0]._replace(exons=(*left, *between, *right))
    return None


def _left_of(site: int, hosts: list[Isoform], slack: int) -> list[Span]:
    for host in hosts:
        exons = [exon for exon in host.exons if exon[0] < site]
        if exons and site <= exons[-1][1] + slack:
            return [*exons[:-1], (exons[-1][0], site)]
    return []


def _right_of(site: int, hosts: list[Isoform], slack: int) -> list[Span]:
    for host in hosts:
        exons = [exon for exon in host.exons if exon[1] > site]
        if exons and site >= exons[0][0] - slack:
            return [(site, exons[0][1]), *exons[1:]]
    return []

"""Merging the samples' assemblies into novel isoforms of the reference's genes, or of new ones."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from dtu_engine.annotation.models import NOVEL
from dtu_engine.assembly.isoforms import MIN_SAMPLES, Isoform, Span

ENOUGH_LONG_READS = 10
"""Long reads show an isoform whole, so this many in one sample need no second."""
_WINDOW_BITS = 14

Site = tuple[str, str, int]


def merge_assemblies(
    samples: Iterable[Sequence[tuple[Isoform, float]]], known: Sequence[Isoform], long_reads: bool = False
) -> list[Isoform]:
    """The isoforms that several samples have and that are no mere piece of another. Genes are never joined.

    From short reads, an isoform needs an intron that the reference lacks. New combinations of known introns are mostly
    wrong, as no read spans them, and retained introns are often just unspliced RNA.
    """
    introns = {(isoform.chrom, intron) for isoform in known for intron in isoform.introns}
    index = _Index(known)
    novel: list[Isoform] = []
    # Longer ones go first, so that their pieces are recognised.
    for isoform in sorted(_supported(samples, long_reads), key=lambda own: (-len(own.exons), own)):
        if not long_reads and all((isoform.chrom, intron) in introns for intron in isoform.introns):
            continue
        gene = index.gene_of(isoform)
        if gene is not None and not index.has_piece(isoform):
            isoform = isoform._replace(gene_id=gene or _new_gene(isoform))
            index.add(isoform)
            novel.append(isoform)
    return novel


def _supported(samples: Iterable[Sequence[tuple[Isoform, float]]], long_reads: bool) -> list[Isoform]:
    """One isoform for each series of introns, with the ends that it has in the sample where it is deepest."""
    votes: Counter[tuple[str, str, tuple[Span, ...]]] = Counter()
    deepest: dict[tuple[str, str, tuple[Span, ...]], tuple[float, Isoform]] = {}
    for assembled in samples:
        seen = set()
        for isoform, depth in assembled:
            seen.add(key := (isoform.chrom, isoform.strand, isoform.introns))
            deepest[key] = max(deepest.get(key, (0, isoform)), (depth, isoform))
        votes.update(seen)
    return [
        isoform
        for key, (depth, isoform) in deepest.items()
        if votes[key] >= MIN_SAMPLES or (long_reads and depth >= ENOUGH_LONG_READS)
    ]


def _new_gene(isoform: Isoform) -> str:
    return isoform.name.replace(NOVEL, f"{NOVEL}-gene")


def _sites(isoform: Isoform) -> Iterator[Site]:
    return ((isoform.chrom, isoform.strand, site) for intron in isoform.introns for site in intron)


def _windows(isoform: Isoform) -> set[tuple[str, int]]:
    spans = (range(start >> _WINDOW_BITS, (end >> _WINDOW_BITS) + 1) for start, end in isoform.exons)
    return {(isoform.chrom, window) for span in spans for window in span}


def _overlap(first: Isoform, second: Isoform) -> bool:
    opposite = {first.strand, second.strand} == {"+", "-"}
    return not opposite and any(a[0] < b[1] and b[0] < a[1] for a in first.exons for b in second.exons)


class _Index:
    """Isoforms by their splice sites, and by the windows of the genome that they reach into."""

    def __init__(self, isoforms: Iterable[Isoform]) -> None:
        self.by_site: defaultdict[Site, list[Isoform]] = defaultdict(list)
        self.by_window: defaultdict[tuple[str, int], list[Isoform]] = defaultdict(list)
        for isoform in isoforms:
            self.add(isoform)

    def add(self, isoform: Isoform) -> None:
        for site in _sites(isoform):
            self.by_site[site].append(isoform)
        for window in _windows(isoform):
            self.by_window[window].append(isoform)

    def gene_of(self, isoform: Isoform) -> str | None:
        """The gene that shares its splice sites, or else its exons; empty if there is none; None if it spans two."""
        owners = [{other.gene_id for other in self.by_site.get(site, ())} for site in _sites(isoform)]
        shared = Counter(gene for genes in owners for gene in sorted(genes))
        if not shared:
            near = (other for window in _windows(isoform) for other in self.by_window.get(window, ()))
            overlapped = {other.gene_id for other in near if _overlap(isoform, other)}
            return None if len(overlapped) > 1 else "".join(overlapped)
        ((gene, _),) = shared.most_common(1)
        return gene if all(gene in genes for genes in owners if genes) else None

    def has_piece(self, isoform: Isoform) -> bool:
        """Whether another has all its introns, and no intron in between or within its outer exons."""
        introns, start, end = isoform.introns, isoform.exons[0][0], isoform.exons[-1][1]
        return any(
            tuple(own for own in other.introns if own[1] > start and own[0] < end) == introns
            for other in self.by_site.get(next(_sites(isoform)), ())
        )

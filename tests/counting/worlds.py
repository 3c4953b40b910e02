"""Tiny annotations and alignment files, written by hand or drawn at random."""

from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
import pysam

from dtu_engine.annotation.assemble import assemble
from dtu_engine.catalog.bins import BINS
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.counting.alignments import read_alignments
from dtu_engine.inputs import ReadOptions
from dtu_engine.settings import Settings

CONTIGS = {"1": 50_000, "2": 50_000, "spare": 50_000}


@dataclass(frozen=True)
class Isoform:
    name: str
    gene: str
    chrom: str
    strand: str
    exons: tuple

    @property
    def bases(self):
        return [base for start, end in self.exons for base in range(start, end)]


@dataclass(frozen=True)
class Read:
    name: str
    start: int
    cigar: str = "20M"
    flag: int = 0
    chrom: str = "1"
    mate_chrom: str = "*"
    mate_start: int = -1
    template: int = 0
    mapq: int = 60
    tags: str = "NH:i:1"

    def line(self):
        place = [self.chrom, self.start + 1, self.mapq, self.cigar, self.mate_chrom, self.mate_start + 1]
        return "\t".join(map(str, [self.name, self.flag, *place, self.template, "*", "*", self.tags])).rstrip("\t")


def annotation_of(isoforms):
    rows = [(one.name, one.gene, one.chrom, one.strand) for one in isoforms]
    table = pd.DataFrame(rows, columns=["transcript_id", "gene_id", "chrom", "strand"])
    owner, starts, ends = np.array([(i, *exon) for i, one in enumerate(isoforms) for exon in one.exons]).T
    return assemble(table, owner, np.zeros(len(owner), bool), starts, ends)


def mated(first, second, reverse=False):
    """Two reads as a pair whose read 1 runs forward, or backward with `reverse`."""
    flags = (83, 163) if reverse else (99, 147)
    return [
        replace(read, name=first.name, flag=flag | read.flag, mate_chrom=mate.chrom, mate_start=mate.start)
        for read, mate, flag in zip((first, second), (second, first), flags, strict=True)
    ]


def over(name, bases, chrom="1"):
    """A read that covers these ascending bases, with a junction at each gap."""
    runs = [[base for _, base in run] for _, run in groupby(enumerate(bases), lambda pair: pair[1] - pair[0])]
    cigar = f"{len(runs[0])}M" + "".join(f"{b[0] - a[-1] - 1}N{len(b)}M" for a, b in pairwise(runs))
    return Read(name, bases[0], cigar, chrom=chrom)


def sequenced(isoform, count, rng, length=50, fragment=(200, 20)):
    """Forward-stranded pairs from evenly placed fragments."""
    bases, reads = isoform.bases, []
    for number in range(count):
        size = int(np.clip(rng.normal(*fragment), length, len(bases)))
        piece = bases[(start := rng.integers(len(bases) - size + 1)) : start + size]
        left, right = (
            over(f"{isoform.name}.{number}", part, isoform.chrom) for part in (piece[:length], piece[-length:])
        )
        left = replace(left, template=piece[-1] + 1 - piece[0])
        reads += mated(right, left, reverse=True) if isoform.strand == "-" else mated(left, right)
    return reads


def write_bam(path, reads, contigs=CONTIGS, mode="wb"):
    header = pysam.AlignmentHeader.from_references(list(contigs), list(contigs.values()))
    with pysam.AlignmentFile(path, mode, header=header) as file:
        for read in reads:
            file.write(pysam.AlignedSegment.fromstring(read.line(), header))
    return path


def load(annotation, *paths, runtime=SERIAL, **options):
    return read_alignments({path.name: path for path in paths}, annotation, ReadOptions(**options), runtime)


def count(kind, alignments, annotation, **settings):
    return BINS[kind].load()(alignments, annotation, Settings(**settings), SERIAL)


def random_isoforms(rng):
    """A few crowded genes: they overlap, share splice sites, lie on both strands and have tiny or touching exons."""
    sites = np.sort(rng.choice(np.arange(20, 420), 26, replace=False))
    isoforms = []
    for gene in range(rng.integers(2, 6)):
        chrom, strand, first = rng.choice(["1", "1", "2"]), rng.choice(list("++--.")), rng.integers(16)
        for number in range(rng.integers(1, 5)):
            ends = np.sort(rng.choice(sites[first : first + 11], 2 * rng.integers(1, 5), replace=False)).tolist()
            if len(ends) > 2 and rng.random() < 0.1:
                ends[2] = ends[1]
            own_strand = "-" if rng.random() < 0.1 else strand
            exons = tuple(zip(ends[::2], ends[1::2], strict=True))
            isoforms.append(Isoform(f"g{gene}.{number}", f"g{gene}", str(chrom), str(own_strand), exons))
    return isoforms


def _random_read(name, isoform, rng):
    if rng.random() < 0.65:
        start = rng.integers(len(isoform.bases))
        bases = isoform.bases[start : start + rng.integers(1, 50)]
        overhang = list(range(bases[-1] + 1, bases[-1] + 1 + rng.choice([0, 0, 0, 2, 5])))
        return over(name, bases + overhang, isoform.chrom)
    parts = [f"{rng.integers(1, 25)}{rng.choice(list('M=X'))}" for _ in range(rng.integers(1, 4))]
    cigar = parts[0] + "".join(f"{rng.integers(1, 30)}{rng.choice(list('NNDI'))}{part}" for part in parts[1:])
    chrom = rng.choice([isoform.chrom] * 8 + ["2", "spare"])
    return Read(name, int(rng.integers(430)), rng.choice(["", "4S", "2H"]) + cigar, chrom=str(chrom))


def random_reads(isoforms, rng, fragments=150):
    """Pairs, single reads, orphans, unmapped mates, multimappers, duplicates and secondary records."""
    reads = []
    for number in range(fragments):
        isoform, reverse = isoforms[rng.integers(len(isoforms))], rng.random() < 0.5
        first, second = (_random_read(f"read{number}", isoform, rng) for _ in range(2))
        pair = mated(first, second, reverse)
        match rng.integers(20):
            case 0 | 1 | 2:
                pair = [replace(first, flag=16 * reverse)]
            case 3:
                pair = pair[rng.integers(2) :][:1]
            case 4:
                lone = replace(pair[0], flag=pair[0].flag | 8)
                pair = [lone, replace(pair[1], flag=pair[1].flag | 4, cigar="*")][: rng.integers(1, 3)]
            case 5:
                pair = [replace(read, flag=read.flag | 12, cigar="*") for read in pair]
            case 6:
                pair = [
                    replace(read, flag=read.flag | extra, tags="XA:Z:ab\tNH:i:300")
                    for read in pair
                    for extra in (0, 256)
                ]
            case 7:
                pair = [replace(read, flag=read.flag | 1024, name=f"{read.name}/{i}") for i, read in enumerate(pair, 1)]
            case 8:
                pair = [*pair, replace(pair[0], flag=pair[0].flag | 2048, start=5)]
            case 9:
                pair = [pair[0], replace(pair[1], flag=pair[1].flag ^ 16, tags="")]
        reads += pair
    return reads

"""A novel isoform, and how such isoforms join an annotation."""

import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from dtu_engine.annotation.assemble import assemble
from dtu_engine.annotation.models import NOVEL, Annotation

MIN_SHARE = 0.05
MIN_SAMPLES = 2
"""A novel isoform or junction needs that share of its gene in this many samples, of whichever groups."""

Span = tuple[int, int]


class Isoform(NamedTuple):
    chrom: str
    strand: str
    exons: tuple[Span, ...]
    gene_id: str = ""

    @property
    def introns(self) -> tuple[Span, ...]:
        return tuple((left[1], right[0]) for left, right in pairwise(self.exons))

    @property
    def name(self) -> str:
        """The same for the same introns, in any study."""
        return f"{NOVEL}-{zlib.crc32(repr((self.chrom, self.introns)).encode()):08x}"


def isoforms_of(annotation: Annotation) -> list[Isoform]:
    exons = list(zip(annotation.exon_starts.tolist(), annotation.exon_ends.tolist(), strict=True))
    columns = (annotation.transcripts[name].tolist() for name in ("chrom", "strand", "gene_id"))
    spans = pairwise(annotation.exon_offsets.tolist())
    return [
        Isoform(chrom, strand, tuple(exons[first:stop]), gene)
        for chrom, strand, gene, (first, stop) in zip(*columns, spans, strict=True)
    ]


def with_isoforms(reference: Annotation | None, novel: Sequence[Isoform]) -> Annotation:
    """The reference as it is, with each novel isoform after the others of its gene. They have no coding region."""
    table = pd.DataFrame(
        [(own.gene_id, own.chrom, own.strand) for own in novel], columns=["gene_id", "chrom", "strand"]
    )
    table = table.assign(transcript_name=[own.name for own in novel], transcript_biotype=NOVEL).astype("str")
    table["transcript_id"] = table["gene_id"] + "." + table["transcript_name"]
    table["gene_name"], table["gene_biotype"] = "", NOVEL
    if reference is not None:
        genes = reference.transcripts.drop_duplicates("gene_id").set_index("gene_id")
        for name in ("gene_name", "gene_biotype"):
            table[name] = table["gene_id"].map(genes[name]).fillna(table[name]).astype("str")
    owner = np.repeat(np.arange(len(novel)), [len(own.exons) for own in novel])
    starts, ends = np.array([exon for own in novel for exon in own.exons], np.int64).T
    blank = table.assign(tags="", support_level="")
    added = assemble(blank, owner, np.zeros(len(owner), bool), starts, ends, phases=np.zeros(len(owner), np.int64))
    if reference is None:
        return added
    both = Annotation.concatenate([reference, added])
    return both.take(np.argsort(pd.factorize(both.transcripts["gene_id"])[0], kind="stable"))

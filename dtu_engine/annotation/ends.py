"""Which ends of the transcripts are real ends, and which only mark where the evidence for a model ran out."""

from typing import NamedTuple

import numpy as np

from dtu_engine.annotation.models import Annotation

START_SITE_RADIUS = 100
"""Isoforms share a start site if a chain of starts, each this close to the next, joins them."""
POLYA_SITE_RADIUS = 50
FRAGMENT_LENGTH = 1000
"""Under this length, an isoform of one of `FRAGMENT_BIOTYPES` is taken for the piece that one sequenced tag covered."""
FRAGMENT_BIOTYPES = ("processed_transcript", "retained_intron", "protein_coding_CDS_not_defined")
"""Ensembl and GENCODE rarely flag the ends of these."""

_BEYOND = 1 << 40


class Ends(NamedTuple):
    """A mask of the transcripts for each end."""

    start: np.ndarray
    end: np.ndarray


def flagged_ends(annotation: Annotation) -> Ends:
    """The 5′ and 3′ ends that the annotation itself calls incomplete."""
    return Ends(annotation.tagged("mRNA_start_NF", "cds_start_NF"), annotation.tagged("mRNA_end_NF", "cds_end_NF"))


def incomplete_ends(annotation: Annotation) -> Ends:
    """The flagged ends, and two kinds that annotators do not always flag.

    One is an end without a UTR that lies within an exon which another isoform goes on from (a coding one, if the
    gene has any). The other is both ends of a short isoform of a coding gene with one of `FRAGMENT_BIOTYPES`.
    """
    table, locus, owner = annotation.transcripts, annotation.locus_index, annotation.exon_transcript
    coding, minus = (table["cds_start"] >= 0).to_numpy(), (table["strand"] == "-").to_numpy()
    coding_gene = np.bincount(locus, coding)[locus] > 0
    first, last = annotation.exon_offsets[:-1], annotation.exon_offsets[1:] - 1
    starts, ends = (edges + locus[owner] * _BEYOND for edges in (annotation.exon_starts, annotation.exon_ends))

    def within(bases: np.ndarray, outermost: np.ndarray) -> np.ndarray:
        hosts = (coding | ~coding_gene)[owner]
        hosts[outermost] = False
        order = np.argsort(starts[hosts])
        reach = np.append(-1, np.maximum.accumulate(ends[hosts][order]))
        return reach[np.searchsorted(starts[hosts][order], bases, side="right")] > bases

    left = within(starts[first], first) & (table["cds_start"].to_numpy() <= annotation.exon_starts[first])
    right = within(ends[last] - 1, last) & (~coding | (table["cds_end"].to_numpy() >= annotation.exon_ends[last]))
    short = annotation.transcript_lengths < FRAGMENT_LENGTH
    piece = coding_gene & ~coding & short & table["transcript_biotype"].isin(FRAGMENT_BIOTYPES).to_numpy()
    flagged = flagged_ends(annotation)
    return Ends(
        flagged.start | piece | np.where(minus, right, left), flagged.end | piece | np.where(minus, left, right)
    )

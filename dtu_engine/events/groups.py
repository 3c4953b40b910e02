"""Isoforms added up by coding sequence or start site, as cuffdiff does (Trapnell et al. 2010), or by poly(A) site."""

import numpy as np
import pandas as pd

from dtu_engine.annotation.ends import POLYA_SITE_RADIUS, START_SITE_RADIUS, incomplete_ends
from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.arrays import Lists, as_text, offsets_of
from dtu_engine.counting.bins import transcript
from dtu_engine.counts import Counts
from dtu_engine.errors import InputError
from dtu_engine.settings import Settings


def by_coding_sequence(counts: Counts, annotation: Annotation) -> Counts:
    """Isoforms without a coding region are left out."""
    table, owner = annotation.transcripts, annotation.exon_transcript
    starts = np.maximum(annotation.exon_starts, table["cds_start"].to_numpy()[owner])
    ends = np.minimum(annotation.exon_ends, table["cds_end"].to_numpy()[owner])
    pieces = pd.util.hash_array(starts << 32 | ends & 0xFFFFFFFF) * (starts < ends)
    sequence = pd.Series(np.add.reduceat(pieces, annotation.exon_offsets[:-1]))
    group = sequence.groupby([annotation.locus_index, sequence], sort=False).ngroup().where(table["cds_start"] >= 0, -1)
    if (group < 0).all():
        raise InputError("The annotation has no coding regions. Use one with CDS rows, or other bins.")
    return _grouped(counts, annotation, group.to_numpy(), "CDS")


def by_start_site(counts: Counts, annotation: Annotation) -> Counts:
    """Isoforms whose 5′ end is incomplete are left out."""
    group = _sites(
        annotation, annotation.transcripts["strand"] != "-", START_SITE_RADIUS, incomplete_ends(annotation).start
    )
    return _grouped(counts, annotation, group, "TSS")


def by_polya_site(counts: Counts, annotation: Annotation) -> Counts:
    """Isoforms whose 3′ end is incomplete are left out."""
    group = _sites(
        annotation, annotation.transcripts["strand"] == "-", POLYA_SITE_RADIUS, incomplete_ends(annotation).end
    )
    return _grouped(counts, annotation, group, "PAS")


def _sites(annotation: Annotation, at_left: pd.Series, radius: int, incomplete: np.ndarray) -> np.ndarray:
    """The number of each transcript's site, which is at its left or its right end; -1 for the `incomplete`."""
    first, last = annotation.exon_offsets[:-1], annotation.exon_offsets[1:] - 1
    site = annotation.locus_index << 32 | np.where(at_left, annotation.exon_starts[first], annotation.exon_ends[last])
    order, group = np.flatnonzero(~incomplete), np.full(len(site), -1)
    order = order[np.argsort(site[order])]
    group[order] = np.cumsum(np.diff(site[order], prepend=site.min()) > radius)
    return group


def count_coding(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    return by_coding_sequence(transcript.count(alignments, annotation, settings, runtime), annotation)


def count_starts(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    return by_start_site(transcript.count(alignments, annotation, settings, runtime), annotation)


def count_polya_sites(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    return by_polya_site(transcript.count(alignments, annotation, settings, runtime), annotation)


def _grouped(counts: Counts, annotation: Annotation, group: np.ndarray, prefix: str) -> Counts:
    """`group` numbers the annotation's transcripts; -1 leaves one out."""
    table = annotation.transcripts
    rows = pd.Index(counts.features["feature_id"]).get_indexer(table["transcript_id"])
    kept = np.flatnonzero((group >= 0) & (rows >= 0))
    if not len(kept):
        raise InputError(f"No counted isoform has a complete {prefix}. Check the annotation, or use other bins.")
    label = pd.factorize(group[kept])[0]
    members = Lists(offsets_of(np.bincount(label)), kept[np.argsort(label, kind="stable")].astype(np.int32))
    features = table.loc[members.heads, ["gene_id", "gene_name"]].reset_index(drop=True)
    names = prefix + as_text(features.groupby("gene_id").cumcount().to_numpy() + 1)
    features = features.assign(
        feature_id=features["gene_id"] + ":" + names,
        feature_name=names,
        transcripts=members.joined(table["transcript_id"], ","),
    )
    values = np.add.reduceat(counts.values[rows[members.items]], members.offsets[:-1], axis=0)
    return Counts.grouped(features, counts.samples, values, "class", shared_reads=False)

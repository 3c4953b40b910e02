"""The bin definitions. A new one is one file in `dtu_engine.counting.bins` and one entry in `BINS`.

A definition is `count(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts`.
`annotation` is the one that the alignments were read with, or a prefiltered subset of it.
"""

from dataclasses import dataclass

from dtu_engine.catalog.entries import Catalog, Entry, FeatureKind


@dataclass(frozen=True)
class Bins(Entry):
    kind: FeatureKind
    derives_from: tuple[FeatureKind, ...] = ()
    """The imported counts that these bins also follow from, given an annotation."""
    derive: str = ""
    """`derive(counts: Counts, annotation: Annotation) -> Counts`, as `package.module:name`."""
    needs_annotation: bool = True
    """Whether `derive` does."""


DEFAULT_BINS = "dexseq-noaggreg"
"""Of `dtu count`. An analysis counts the first bins of the kind that its method prefers."""

RECOMMENDED_BINS = ("transcript", "event", "dexseq-noaggreg", "junction", "cds", "tss", "polya")
"""Each answers a question of its own. The other bins are there to repeat what other programs count."""


def _bins(function: str, label: str, kind: FeatureKind, summary: str) -> Bins:
    return Bins(f"dtu_engine.counting.bins.{function}", label, summary, kind)


BINS: dict[str, Bins] = Catalog(lambda name: Bins("", name, "", "unknown")) | {
    "dexseq-noaggreg": _bins(
        "parts:count_separate",
        "Exon bins",
        "exon",
        "Disjoint exon parts, without those that genes on one strand share.",
    ),
    "dexseq": _bins(
        "parts:count_merged", "Exon bins, genes merged", "exon", "Disjoint exon parts; genes that share any are merged."
    ),
    "flat": _bins(
        "parts:count_flat", "Flat exon bins", "exon", "Disjoint exon parts, without those shared on either strand."
    ),
    "exon": _bins("exon:count", "Whole exons", "exon", "The annotated exons, which may overlap."),
    "splice-graph": _bins(
        "splice_graph:count", "Splicing graph edges", "exon", "Exons and introns, from reads that fit an isoform."
    ),
    "junction": _bins("junction:count", "Junctions", "junction", "Splice junctions, annotated and novel."),
    "isoform-class": _bins(
        "isoform_class:count", "Isoform classes", "class", "The combinations of isoforms that reads fit."
    ),
    "exon-path": _bins("exon_path:count", "Exon paths", "class", "The exon parts that the two mates run through."),
    "transcript": _bins(
        "transcript:count", "Transcripts", "transcript", "Isoform abundances by expectation maximisation."
    ),
    "exon-junction": _bins(
        "junction:count_with_exons", "Exons and junctions", "exon-junction", "Exon parts and junctions together."
    ),
    "event": Bins(
        "dtu_engine.events.quantify:count",
        "Splicing events",
        "Seven kinds of local event, annotated and novel, with PSI from junction reads or transcript abundances.",
        "event",
        ("transcript", "junction"),
        "dtu_engine.events.quantify:from_counts",
    ),
    "event-body": Bins(
        "dtu_engine.events.quantify:count_with_bodies",
        "Splicing events, with body reads",
        "The same events, with PSI from the reads on their exons and introns too.",
        "event",
    ),
    "event-flanks": Bins(
        "dtu_engine.events.flanks:count",
        "Splicing events, by coverage",
        "Five kinds of annotated event, with PSI from the depth on the alternative part over that on its flanks.",
        "event",
    ),
    "module": Bins(
        "dtu_engine.events.modules:count",
        "Splicing modules",
        "The paths through each fork of the splice graph, however many. From junctions, with or without annotation.",
        "module",
        ("junction",),
        "dtu_engine.events.modules:from_junctions",
        needs_annotation=False,
    ),
    "cds": Bins(
        "dtu_engine.events.groups:count_coding",
        "Coding sequences",
        "Isoforms added up by the protein that they code for.",
        "class",
        ("transcript",),
        "dtu_engine.events.groups:by_coding_sequence",
    ),
    "tss": Bins(
        "dtu_engine.events.groups:count_starts",
        "Start sites",
        "Isoforms added up by their transcription start site.",
        "class",
        ("transcript",),
        "dtu_engine.events.groups:by_start_site",
    ),
    "polya": Bins(
        "dtu_engine.events.groups:count_polya_sites",
        "Poly(A) sites",
        "Isoforms added up by their 3′ end.",
        "class",
        ("transcript",),
        "dtu_engine.events.groups:by_polya_site",
    ),
    "gene": _bins("gene:count", "Genes", "gene", "Whole genes, for expression tests."),
}

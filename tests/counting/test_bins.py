"""Every kind of bin against the slow counter, on random crowded genes and messy alignments."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from dtu_engine.catalog.bins import BINS
from tests.counting import slow
from tests.counting.worlds import Isoform, annotation_of, count, load, over, random_isoforms, random_reads, write_bam

PLACE = ["gene_id", "chrom", "start", "end", "strand"]

KINDS = [name for name, bins in BINS.items() if bins.function.startswith("dtu_engine.counting.")]
"""Events and isoform groups are refused where an annotation has none; they have their own tests."""


@pytest.fixture(scope="module", params=range(12))
def world(request, tmp_path_factory):
    """Every other world is counted with a prefiltered annotation."""
    rng, strand = np.random.default_rng(request.param), ["none", "forward", "reverse"][request.param % 3]
    everything = random_isoforms(rng)
    reads = random_reads(everything, rng)
    path = write_bam(tmp_path_factory.mktemp("world") / "a.bam", [reads[i] for i in rng.permutation(len(reads))])
    annotation = annotation_of(everything)
    alignments = load(annotation, path, strand=strand, force_strand=True)
    keep = (rng.random(len(everything)) < 0.7) | (request.param % 2 == 0) | (np.arange(len(everything)) == 0)
    fragments, total = slow.read_fragments(path, strand)
    return SimpleNamespace(
        everything=everything,
        isoforms=[one for one, kept in zip(everything, keep, strict=True) if kept],
        fragments=fragments,
        multimapped=slow.multimapped_fragments(path, strand),
        total=total,
        report=alignments.reports[0],
        count=lambda kind: count(kind, alignments, annotation.select(keep), correction=False),
    )


def by(counts, columns, values=None):
    keys = list(counts.features[columns].itertuples(index=False, name=None))
    assert len(set(keys)) == len(keys)
    return dict(zip(keys, counts.values[:, 0] if values is None else values, strict=True))


def seen(counts):
    return {key: value for key, value in counts.items() if value}


@pytest.mark.parametrize(
    ("kind", "sharing"),
    [("dexseq", "merge"), ("dexseq-noaggreg", "drop"), ("flat", "drop-either-strand"), ("exon", None)],
)
def test_exon_bins(world, kind, sharing):
    counts, like_dexseq = world.count(kind), kind.startswith("dexseq")
    bins = slow.parts(world.isoforms, sharing) if sharing else slow.whole_exons(world.isoforms)
    members = {key: ",".join(sorted(one.name for one in own)) for key, own in bins.items()}
    assert by(counts, PLACE, counts.features["transcripts"]) == members
    fragments = [fragment for fragment in world.fragments if fragment[1] or not like_dexseq]
    assert seen(by(counts, PLACE)) == slow.overlaps(fragments, bins, exclusive=like_dexseq)


def test_genes(world):
    expected = slow.genes(world.fragments, world.isoforms)
    assert {key[0]: value for key, value in seen(by(world.count("gene"), ["gene_id"])).items()} == expected


def test_every_fragment_has_one_fate(world):
    reads = world.report.reads
    assert sum(reads.values()) == world.total
    assert min(reads.values()) >= 0
    assert reads["In the exons of one gene"] == slow.genes(world.fragments, world.everything).total()
    assert reads["Unmapped"] + reads["Mapped to several places"] == world.total - len(world.fragments)


def test_junctions(world):
    counts = world.count("junction")
    found = by(counts, PLACE[1:])
    assert found == {key: slow.junction_fragments(world.fragments, *key) for key in found}
    novel = by(counts, PLACE[1:4], counts.features["novel"])
    kept, annotated = (
        {(one.chrom, *intron) for one in isoforms for intron in slow.introns_of(one)}
        for isoforms in (world.isoforms, world.everything)
    )
    assert {key for key in novel if not novel[key]} == kept
    assert annotated.isdisjoint(key for key in novel if novel[key])
    if world.report.strand == "none":
        shown = {(mate.chrom, *intron) for mates, _ in world.fragments for mate in mates for intron in mate.introns}
        spans = [(one.chrom, one.exons[0][0], one.exons[-1][1]) for one in world.isoforms]
        inside = {key for key in shown if any(key[0] == c and s < key[1] and key[2] < e for c, s, e in spans)}
        assert inside - annotated <= set(novel)


def test_exons_with_junctions(world):
    counts = world.count("exon-junction")
    found, expected, totals = by(counts, ["feature_type", *PLACE]), Counter(), Counter()
    assert {key[1:] for key in found if key[0] == "exon"} == set(slow.parts(world.isoforms, "drop"))
    for fragment in world.fragments:
        touched = {key for key in found if key[0] == "junction" and slow.junction_fragments([fragment], *key[2:])}
        touched |= {key for key in found if key[0] == "exon" and any(mate.touches(*key[2:]) for mate in fragment[0])}
        if len(genes := {key[1] for key in touched}) == 1:
            expected.update(touched)
            totals.update(genes)
    assert seen(found) == expected
    assert counts.layers["total"][:, 0].tolist() == [totals[gene] for gene in counts.features["gene_id"]]


def test_isoform_classes(world):
    found = {key[0]: value for key, value in by(world.count("isoform-class"), ["transcripts"]).items()}
    assert found == slow.isoform_classes(world.fragments, world.isoforms)


def test_splice_graph(world):
    found = by(world.count("splice-graph"), ["feature_type", *PLACE])
    assert seen(found) == slow.graph_edges(world.fragments, world.isoforms)


def test_exon_paths(world):
    found = by(world.count("exon-path"), ["gene_id", "feature_name"])
    routes = {
        (gene, frozenset(tuple(mate.split(".")) for mate in name.split("-"))): n for (gene, name), n in found.items()
    }
    assert routes == slow.exon_paths(world.fragments, world.isoforms)


def test_transcripts_share_out_the_fragments_that_fit(world):
    fitting = sum(bool(slow.fitted(mates, world.isoforms)) for mates, _ in world.fragments)
    for mates in world.multimapped:
        fits = [{one for place in places for one in place.fitting(world.isoforms)} for places in mates]
        fitting += bool(set.intersection(*fits))
    assert world.count("transcript").layers["reads"].sum() == pytest.approx(fitting, abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_tables_are_well_formed_even_when_nearly_empty(kind, tmp_path):
    annotation = annotation_of([Isoform("a", "A", "1", "+", ((100, 200),)), Isoform("b", "B", "1", "+", ((100, 200),))])
    paths = [write_bam(tmp_path / name, [over("r", range(start, 210))]) for name, start in (("a", 150), ("b", 190))]
    counts = count(kind, load(annotation, *paths), annotation)
    assert counts.values.shape == (len(counts.features), 2)
    assert counts.kind == BINS[kind].kind


def test_features_are_unique_and_grouped_by_gene(world):
    for kind in KINDS:
        counts = world.count(kind)
        assert counts.features["feature_id"].is_unique
        assert np.all(np.diff(counts.gene_index) >= 0)
        assert counts.features.index.tolist() == list(range(len(counts.values)))
        assert counts.values.flags.c_contiguous

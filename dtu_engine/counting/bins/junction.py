"""Splice junctions, annotated and novel, alone or beside exon parts as in JunctionSeq (Hartley and Mullikin 2016)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.arrays import Lists, distinct_intervals, find_intervals, find_sorted, offsets_of, run_starts
from dtu_engine.counting.bins._shared import as_matrix
from dtu_engine.counting.flatten import feature_table, flatten
from dtu_engine.counting.overlap import SENSE, Targets, count_overlaps
from dtu_engine.counting.paths import PathTable
from dtu_engine.counting.segments import EITHER, MINUS, PLUS, GeneModels
from dtu_engine.counts import Counts
from dtu_engine.settings import Settings


@dataclass(frozen=True, eq=False)
class Junctions:
    """The annotation's introns and the novel ones that reads show within its genes, in ascending order."""

    models: GeneModels
    starts: np.ndarray
    ends: np.ndarray
    strands: np.ndarray
    loci: Lists
    """The loci that each junction belongs to; never none."""
    transcripts: Lists
    """None for a novel junction."""

    def rows_of(self, table: PathTable) -> np.ndarray:
        """For each of a table's junctions, its row here or -1."""
        return find_intervals(table.junction_starts, table.junction_ends, (self.starts, self.ends))

    def fragments(self, table: PathTable, strand: str) -> np.ndarray:
        """A sample's fragments for each junction, on the junction's strand if the library is stranded."""
        rows, counts = self.rows_of(table), np.zeros(len(self.starts))
        seen = np.flatnonzero(rows >= 0)
        forward, backward = SENSE[strand][:, None] & self.strands[rows[seen]] > 0
        counts[rows[seen]] = table.junction_fragments[seen, forward + 2 * backward - 1]
        return counts

    def features(self, rows: np.ndarray, genes: pd.DataFrame, gene: np.ndarray) -> pd.DataFrame:
        """Some junctions, named by their introns, so that a name never depends on what other samples show."""
        place = self.models.segments.coordinates(self.starts[rows], self.ends[rows], self.strands[rows])
        names = self.models.segments.interval_names(self.starts[rows], self.ends[rows])
        transcripts = self.transcripts.take(rows)
        about = {"novel": transcripts.sizes == 0, "transcripts": self.models.transcript_names(transcripts)}
        return feature_table(genes, gene, names, **place, feature_type="junction", **about)


def collect_junctions(alignments: Alignments, models: GeneModels, runtime: Runtime) -> Junctions:
    """Junctions that only dropped isoforms have are left out; they do not come back as novel."""
    return junctions_with(models, *_novel_junctions(alignments, runtime))


def junctions_with(
    models: GeneModels, novel_starts: np.ndarray, novel_ends: np.ndarray, novel_strands: np.ndarray
) -> Junctions:
    """The models' introns and those of the given novel ones (positions and strand masks) that a gene can claim."""
    segments = models.segments
    known = np.flatnonzero(models.junction_exons.sizes)
    transcripts = models.junction_exons.take(known).relabel(models.exon_transcript)
    loci = transcripts.relabel(models.annotation.locus_index).distinct()
    novel_loci = _host_loci(models, novel_starts, novel_ends, novel_strands)
    loci = Lists.concatenate([loci, novel_loci])
    transcripts = Lists(np.pad(transcripts.offsets, (0, novel_loci.rows), "edge"), transcripts.items)
    starts = np.append(segments.junction_starts[known], novel_starts)
    ends = np.append(segments.junction_ends[known], novel_ends)
    order = np.lexsort((ends, starts))
    order = order[loci.sizes[order] > 0]
    loci = loci.take(order)
    strands = loci.reduce(np.bitwise_or, models.locus_strand)
    return Junctions(models, starts[order], ends[order], strands, loci, transcripts.take(order))


def _novel_junctions(alignments: Alignments, runtime: Runtime) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Starts, ends, and the strands that the reads allow: that of most of them, where libraries are stranded."""
    known = alignments.segments.junction_starts, alignments.segments.junction_ends

    def novel(table: PathTable, strand: str) -> np.ndarray:
        fragments = table.junction_fragments
        rows = (find_intervals(table.junction_starts, table.junction_ends, known) < 0) & (fragments[:, 2] > 0)
        lean = {"none": 0, "forward": 1, "reverse": -1}[strand] * (fragments[rows, 0] - fragments[rows, 1])
        return np.stack([table.junction_starts[rows], table.junction_ends[rows], np.rint(lean).astype(int)])

    starts, ends, leans = np.concatenate(alignments.map(novel, runtime), axis=1)
    starts, ends, rows = distinct_intervals(starts, ends)
    lean = np.bincount(rows, leans, len(starts))
    return starts, ends, np.select([lean > 0, lean < 0], [PLUS, MINUS], EITHER)


def _host_loci(models: GeneModels, starts: np.ndarray, ends: np.ndarray, strands: np.ndarray) -> Lists:
    """For each novel junction, the loci that fit it best: by splice sites shared, then by ends within the locus."""
    segments = models.segments
    spans = Lists.of_ranges(*models.locus_spans, len(segments))
    spliced = np.flatnonzero(models.exon_junction >= 0)
    intron_locus = models.annotation.locus_index[models.exon_transcript[spliced]]
    keys, scores = [], []
    for site, outside, cuts in (
        (starts, starts - 1, models.exon_stop[spliced]),
        (ends, ends, models.exon_first[spliced + 1]),
    ):
        hosts = spans.take(segments.locate(outside))
        cut = find_sorted(site, segments.bounds)[hosts.owners]
        shared = find_sorted(cut << 32 | hosts.items, np.sort(cuts << 32 | intron_locus)) >= 0
        allowed = models.locus_strand[hosts.items] & strands[hosts.owners] > 0
        keys.append((hosts.owners << 32 | hosts.items)[allowed])
        scores.append(1 + 4 * shared[allowed])
    rows, pairs = pd.factorize(np.concatenate(keys), sort=True)
    score, junction = np.bincount(rows, np.concatenate(scores), len(pairs)), pairs >> 32
    fresh = run_starts(junction)
    best = score == np.maximum.reduceat(score, np.flatnonzero(fresh))[np.cumsum(fresh) - 1]
    best &= score > 1
    return Lists(offsets_of(np.bincount(junction[best], minlength=len(starts))), pairs[best].astype(np.int32))


def count(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    """A junction that genes share forms a group of its own, `A+B`, since its reads follow the levels of both."""
    models = alignments.models(annotation)
    junctions = collect_junctions(alignments, models, runtime.stage(0, 0.5, ""))
    values = as_matrix(alignments.map(junctions.fragments, runtime.stage(0.5, 1, "")))
    genes, gene = models.gene_groups(junctions.loci.relabel(models.locus_gene))
    order = np.argsort(gene, kind="stable")
    features = junctions.features(order, genes, gene[order])
    return Counts(features, alignments.samples, values[order], "junction", shared_reads=True)


def count_with_exons(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    """Usage is a bin's share of the gene's fragments, each counted once. What genes share is left out."""
    models = alignments.models(annotation)
    parts, junctions = flatten(models, "drop"), collect_junctions(alignments, models, runtime.stage(0, 0.3, ""))
    owners = junctions.loci.relabel(models.locus_gene).distinct()
    own = np.flatnonzero(owners.sizes == 1)
    gene = np.append(parts.gene, owners.heads[own])
    targets = Targets(np.append(parts.strands, junctions.strands[own]), parts.targets(True).by_segment, gene)

    def count_sample(table: PathTable, strand: str) -> tuple[np.ndarray, np.ndarray]:
        rows = find_sorted(junctions.rows_of(table), own)
        by_junction = Lists(offsets_of(rows >= 0), (len(parts.gene) + rows[rows >= 0]).astype(np.int32))
        overlaps = count_overlaps(table, strand, targets, by_junction)
        return overlaps.bins, overlaps.groups[gene]

    values, totals = zip(*alignments.map(count_sample, runtime.stage(0.3, 1, "")), strict=True)
    features = [parts.features().assign(novel=False), junctions.features(own, models.genes, owners.heads[own])]
    layers = {"total": as_matrix(list(totals))}
    counts = Counts(pd.concat(features), alignments.samples, as_matrix(list(values)), "exon-junction", True, layers)  # type: ignore[arg-type]
    return counts.select(np.argsort(gene, kind="stable"))

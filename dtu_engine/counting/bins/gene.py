"""Whole genes, for expression tests: the fragments that touch the exons of one gene alone, as in htseq-count."""

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.arrays import run_starts
from dtu_engine.counting.bins._shared import as_matrix
from dtu_engine.counting.overlap import count_overlaps
from dtu_engine.counting.quality import gene_targets
from dtu_engine.counts import Counts
from dtu_engine.settings import Settings


def count(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    models = alignments.models(annotation)
    targets = gene_targets(models)
    values = as_matrix(alignments.map(lambda table, strand: count_overlaps(table, strand, targets).groups, runtime))
    # A gene with several loci is shown at its first.
    shown = run_starts(models.locus_gene)
    first, stop = models.locus_spans
    bounds = models.segments.bounds
    place = models.segments.coordinates(bounds[first[shown]], bounds[stop[shown]], targets.strands[shown])
    features = models.genes.assign(**place)
    features.insert(0, "feature_id", features["gene_id"])
    return Counts(features, alignments.samples, values, "gene", shared_reads=False)

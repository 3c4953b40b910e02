"""The annotation's own exons, overlapping or not, as featureCounts counts them with `-f -O`."""

import numpy as np

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.arrays import Lists, run_starts
from dtu_engine.counting.bins._shared import as_matrix
from dtu_engine.counting.flatten import Parts
from dtu_engine.counting.overlap import count_overlaps
from dtu_engine.counting.segments import GeneModels, exon_positions
from dtu_engine.counts import Counts
from dtu_engine.settings import Settings


def count(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    models = alignments.models(annotation)
    first, stop = models.exon_first, models.exon_stop
    if len(first) < len(annotation.exon_starts):  # The models join exons that touch.
        first, stop = map(models.segments.locate, exon_positions(annotation, models.segments.contigs))
    exons, _ = distinct_ranges(models, annotation.exon_transcript, first, stop)
    targets = exons.targets(exclusive=False)
    values = as_matrix(alignments.map(lambda table, strand: count_overlaps(table, strand, targets).bins, runtime))
    return Counts(exons.features(), alignments.samples, values, "exon", shared_reads=True)


def distinct_ranges(
    models: GeneModels, transcript: np.ndarray, first: np.ndarray, stop: np.ndarray
) -> tuple[Parts, np.ndarray]:
    """Each gene's different ranges of segments, given those of its transcripts, and the row of each given one."""
    gene, strands = models.transcript_gene[transcript], models.transcript_strand[transcript]
    begin, finish = gene << 32 | first, stop << 2 | strands
    order = np.lexsort((finish, begin))
    fresh = run_starts(begin[order]) | run_starts(finish[order])
    rows = np.empty(len(order), np.int64)
    rows[order] = np.cumsum(fresh) - 1
    transcripts = Lists(np.append(np.flatnonzero(fresh), len(order)), transcript[order].astype(np.int32))
    heads = order[fresh]
    return Parts(models, first[heads], stop[heads], strands[heads], transcripts, models.genes, gene[heads]), rows

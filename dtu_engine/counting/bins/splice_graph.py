"""The edges of each gene's splicing graph (Heber et al. 2002), counted in the manner of SplicingGraphs.

An edge is an exon or an intron. A fragment counts for the edges that it runs along in the isoforms that it fits.
"""

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.accelerate import bare_kernel
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.bins._shared import as_matrix
from dtu_engine.counting.bins.exon import distinct_ranges
from dtu_engine.counting.compatibility import classify
from dtu_engine.counting.paths import BLOCK_FIRST, BLOCK_JUNCTION, BLOCK_LAST, PathTable
from dtu_engine.counts import Counts
from dtu_engine.settings import Settings


def count(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    models = alignments.models(annotation)
    transcript, spliced = models.exon_transcript, np.flatnonzero(models.exon_junction >= 0)
    exons, exon_rows = distinct_ranges(models, transcript, models.exon_first, models.exon_stop)
    introns, rows = distinct_ranges(
        models, transcript[spliced], models.exon_stop[spliced], models.exon_first[spliced + 1]
    )
    edges = np.stack([transcript, exon_rows, np.full(len(transcript), -1)], axis=1).astype(np.int32)
    edges[spliced, 2] = len(exons.gene) + rows
    gene = np.append(exons.gene, introns.gene)

    def count_sample(table: PathTable, strand: str) -> np.ndarray:
        classes = classify(table, strand, models)
        path_class = np.where(classes.genes(models) >= 0, np.arange(len(classes.fragments)), -1)[classes.path_class]
        counts, fits = np.full((len(gene), 2), [0.0, -1.0]), np.full(len(annotation.transcripts), -1)
        paths = table.block_offsets, table.blocks, table.cores, table.mates, table.fragments
        _count_edges(*paths, path_class, *classes.transcripts, *models.segment_exons, edges, fits, counts)
        return counts[:, 0]

    values = as_matrix(alignments.map(count_sample, runtime))
    features = pd.concat([exons.features(), introns.features("J", "junction")])
    counts = Counts(features, alignments.samples, values, "exon", shared_reads=True)
    return counts.select(np.argsort(gene, kind="stable"))


@bare_kernel
def _count_edges(
    block_offsets: np.ndarray,
    blocks: np.ndarray,
    cores: np.ndarray,
    mates: np.ndarray,
    fragments: np.ndarray,
    path_class: np.ndarray,
    class_offsets: np.ndarray,
    class_transcripts: np.ndarray,
    segment_offsets: np.ndarray,
    segment_exons: np.ndarray,
    edges: np.ndarray,
    fits: np.ndarray,
    counts: np.ndarray,
) -> None:
    """A row of `edges` holds an exon's transcript, its edge and that of the next intron.

    `fits` and the second column of `counts` remember the last fragment path that each transcript and edge met.
    """
    for path in range(len(mates)):
        if path_class[path] < 0:
            continue
        for at in range(class_offsets[path_class[path]], class_offsets[path_class[path] + 1]):
            fits[class_transcripts[at]] = path
        for side in range(1 + (mates[path, 0] != mates[path, 1])):
            read = mates[path, side] >> 1
            for block in range(block_offsets[read], block_offsets[read + 1]):
                # A block lies within one exon of each isoform that fits, so one segment from its middle finds it.
                first, last = (
                    max(blocks[block, BLOCK_FIRST], cores[read, 0]),
                    min(blocks[block, BLOCK_LAST], cores[read, 1]),
                )
                middle = (first + last) >> 1
                for at in range(segment_offsets[middle], segment_offsets[middle + 1]):
                    exon = segment_exons[at]
                    if fits[edges[exon, 0]] != path:
                        continue
                    for column in range(1, 3 if blocks[block, BLOCK_JUNCTION] >= 0 else 2):
                        edge = edges[exon, column]
                        if edge >= 0 and counts[edge, 1] != path:
                            counts[edge, 0] += fragments[path]
                            counts[edge, 1] = path

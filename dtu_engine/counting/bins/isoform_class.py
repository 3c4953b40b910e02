"""The combinations of a gene's isoforms that fragments fit, as in MISO (Katz et al. 2010)."""

import numpy as np

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.arrays import Lists
from dtu_engine.counting.bins._shared import scattered
from dtu_engine.counting.compatibility import classify
from dtu_engine.counting.flatten import feature_table, numbered
from dtu_engine.counting.paths import PathTable
from dtu_engine.counts import Counts
from dtu_engine.settings import Settings


def count(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    """A row for each combination that some sample shows. Fragments that fit two genes are left out."""
    models = alignments.models(annotation)

    def classes_of(table: PathTable, strand: str) -> tuple[Lists, np.ndarray]:
        classes = classify(table, strand, models)
        own = np.flatnonzero(classes.genes(models) >= 0)
        return classes.transcripts.take(own), classes.fragments[own]

    lists, fragments = zip(*alignments.map(classes_of, runtime), strict=True)
    transcripts, rows = Lists.concatenate(lists).unique()
    gene = models.transcript_gene[transcripts.heads]
    features = feature_table(models.genes, gene, numbered("C", gene), transcripts=models.transcript_names(transcripts))
    values = scattered(rows, list(fragments), transcripts.rows)
    return Counts(features, alignments.samples, values, "class", shared_reads=False)

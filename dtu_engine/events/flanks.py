"""The depth of reads on each event's alternative part, over that on the exons on both sides of it.

`values / total` of the counts is that ratio, cut at 1, as an estimate of PSI. `total` holds the fragments on the
flanks, the layer `reads` those on the alternative part, and `length` the ratio of the two at a PSI of 1. The flanks of
a mutually exclusive exon are itself and the other one.
"""

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.arrays import Lists
from dtu_engine.counting.overlap import Targets, count_overlaps
from dtu_engine.counting.paths import PathTable
from dtu_engine.counting.segments import CONTIG_SHIFT
from dtu_engine.counts import Counts, Layer
from dtu_engine.errors import InputError
from dtu_engine.events.catalogue import ABSENT, find_events
from dtu_engine.events.quantify import reach
from dtu_engine.settings import Settings

TYPES = ("SE", "RI", "A5", "A3", "MXE")


def count(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    events, segments = find_events(annotation), alignments.segments
    rows = np.flatnonzero(events.features["feature_type"].isin(TYPES)) if len(events.features) else np.empty(0, int)
    if not len(rows):
        raise InputError("The annotation holds no splicing event within a gene. Use one with isoforms, or exon bins.")
    features = events.features.take(rows).reset_index(drop=True)
    origin = pd.Index(segments.contigs).get_indexer(features["chrom"]) << CONTIG_SHIFT
    introns = events.introns[:, rows]
    left = segments.locate(origin + np.where(introns == ABSENT, introns.max(), introns).min(axis=(0, 2, 3)) - 1)
    right = segments.locate(origin + introns.max(axis=(0, 2, 3)))
    body, other = segments.locate(origin[:, None] + events.bodies[:, rows])
    flanks = np.stack([np.column_stack([left, left + 1]), np.column_stack([right, right + 1])])
    exclusive = (features["feature_type"] == "MXE").to_numpy()[:, None]
    first, stop = np.concatenate([body, *np.where(exclusive, [body, other], flanks)]).T
    strands = np.tile(alignments.models(annotation).locus_strand[events.locus[rows]], 3)
    targets = Targets(strands, Lists.of_ranges(first, stop, len(segments)))

    def measure(table: PathTable, strand: str) -> list[np.ndarray]:
        fragments = count_overlaps(table, strand, targets).bins.reshape(3, -1)
        places = reach(table, segments.bounds[stop] - segments.bounds[first]).reshape(3, -1)
        # Two exclusive exons add up to the gene's depth, whereas each flank has all of it.
        relative = places[0] / places[1:].sum(axis=0) * np.where(exclusive[:, 0], 2, 1)
        return [fragments[0], fragments[1:].sum(axis=0), relative]

    reads, total, length = np.ascontiguousarray(np.stack(alignments.map(measure, runtime), axis=-1), float)
    layers: dict[Layer, np.ndarray] = {"total": total, "reads": reads, "length": length}
    return Counts(features, alignments.samples, np.minimum(reads / length, total), "event", True, layers)

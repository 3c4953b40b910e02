"""Inclusion of events from junction reads, from junction and body reads, or from transcript abundances.

`values / total` of the counts is PSI, and `total` the reads behind both forms.
"""

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.arrays import Lists
from dtu_engine.counting.bins import junction
from dtu_engine.counting.overlap import Targets, count_overlaps
from dtu_engine.counting.paths import PathTable
from dtu_engine.counting.quality import bases_per_read
from dtu_engine.counting.segments import CONTIG_SHIFT
from dtu_engine.counts import Counts, Layer
from dtu_engine.errors import InputError
from dtu_engine.events.catalogue import ABSENT, Events, find_events
from dtu_engine.settings import Settings

MIN_NOVEL_READS = 5
"""A novel junction makes events if it has this many reads in all, and one for every other sample."""


def count(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    """Each junction of a form, and each end of a retained intron, is one place at which reads can show it.

    All places catch reads at the same rate, so PSI needs no read length.
    """
    return _from_alignments(alignments, annotation, settings, runtime, bodies=False)


def count_with_bodies(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    """Like `count`, but a form with annotated bases of its own is shown by every fragment that touches them."""
    return _from_alignments(alignments, annotation, settings, runtime, bodies=True)


def from_counts(counts: Counts, annotation: Annotation) -> Counts:
    """From imported transcripts, or from imported junctions, which cannot show retained introns."""
    if counts.kind == "junction":
        events, reads, places = _from_junctions(counts, annotation)
        found = _as_counts(events, counts.samples, reads, places)
        return found.select((found.features["feature_type"] != "RI").to_numpy())
    events = _some(find_events(annotation))
    rows = pd.Index(counts.features["feature_id"]).get_indexer(annotation.transcripts["transcript_id"])
    included, excluded = (_sums(counts.values, own.relabel(rows)) for own in events.transcripts)
    return Counts(events.features, counts.samples, included, "event", True, {"total": included + excluded})


def _sums(values: np.ndarray, rows: Lists) -> np.ndarray:
    """Add up each list's rows of `values`; the row -1 is empty."""
    # Sample by sample, since a transcript is in many events and all its copies at once would fill gigabytes.
    return np.column_stack([rows.reduce(np.add, np.append(sample, 0)) for sample in values.T])


def _some(events: Events) -> Events:
    if events.features.empty:
        raise InputError(
            "The annotation and the junctions hold no splicing event: no gene has two isoforms that differ locally. "
            "Use an annotation with isoforms, or test exon bins."
        )
    return events


def _from_junctions(junctions: Counts, annotation: Annotation) -> tuple[Events, np.ndarray, np.ndarray]:
    """The events, and for each form (by events, by samples) its junction reads and its number of junctions."""
    table = junctions.features
    if not {"chrom", "start", "end"} <= set(table):
        raise InputError("Events need the junctions' coordinates. Add the columns chrom, start and end to the table.")
    placed = table["start"].notna().to_numpy()
    table, values = table[placed].astype({"start": np.int64, "end": np.int64}), junctions.values[placed]
    supported = values.sum(axis=1) >= max(MIN_NOVEL_READS, len(junctions.samples) / 2)
    loci = annotation.transcripts[["gene_id", "chrom"]].assign(locus=annotation.locus_index).drop_duplicates("locus")
    novel = table[supported & table["novel"].to_numpy(bool)] if "novel" in table else table[:0]
    events = _some(find_events(annotation, novel.merge(loci)[["locus", "start", "end"]], by_introns=True))
    known = pd.MultiIndex.from_frame(table[["chrom", "start", "end"]])
    values, known = values[~known.duplicated()], known.drop_duplicates()
    reads = np.zeros((2, len(events.locus), len(junctions.samples)))
    for form, introns in enumerate(events.introns):
        for start, end in introns.transpose(1, 2, 0):
            rows = known.get_indexer(pd.MultiIndex.from_arrays([events.features["chrom"], start, end]))
            reads[form, rows >= 0] += values[rows[rows >= 0]]
    places = (events.introns[..., 0] != ABSENT).sum(axis=2, dtype=float)
    return events, reads, np.repeat(places[..., None], len(junctions.samples), axis=2)


def _from_alignments(
    alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime, bodies: bool
) -> Counts:
    junctions = junction.count(alignments, annotation, settings, runtime.stage(0, 0.6, ""))
    events, reads, places = _from_junctions(junctions, annotation)
    segments, strands = alignments.segments, alignments.models(annotation).locus_strand[events.locus]
    origin = pd.Index(segments.contigs).get_indexer(events.features["chrom"]) << CONTIG_SHIFT
    edges = segments.locate(origin[:, None] + events.bodies)
    if bodies:
        # The path table knows only annotated boundaries, so a body with a novel one is left to its junctions.
        whole = (segments.bounds[edges] == origin[:, None] + events.bodies).all(axis=2)
        form, event = np.nonzero(whole & (events.bodies[..., 0] != ABSENT))
        targets = Targets(strands[event], Lists.of_ranges(edges[form, event, 0], edges[form, event, 1], len(segments)))
    else:
        form, event = np.nonzero(places[..., 0] == 0)
        cuts = edges[form, event].ravel()
        targets = Targets(np.repeat(strands[event], 2), Lists.of_ranges(cuts, cuts + 1, len(segments)), across=True)
    sizes = np.diff(events.bodies[form, event])[:, 0]

    def measure(table: PathTable, strand: str) -> tuple[np.ndarray, np.ndarray]:
        fragments = count_overlaps(table, strand, targets).bins
        if bodies:
            return fragments, reach(table, sizes) / reach(table, np.zeros(1))
        return fragments.reshape(-1, 2).sum(axis=1), np.full(len(event), 2.0)

    for sample, measured in enumerate(alignments.map(measure, runtime.stage(0.6, 1, ""))):
        reads[form, event, sample], places[form, event, sample] = measured
    return _as_counts(events, alignments.samples, reads, places)


def reach(table: PathTable, sizes: np.ndarray) -> np.ndarray:
    """At how many positions one of this sample's fragments would touch a stretch of each size with either mate."""
    read = bases_per_read(table)
    window, shares = sizes + read - 1, table.fragment_lengths
    if not shares.any():
        return window
    # The second mate adds its own window, less what it shares with the first: E[min(shift, window)].
    shifts = np.maximum(np.arange(len(shares)) - read, 0)
    added = np.cumsum(shares * shifts) + shifts * (shares.sum() - np.cumsum(shares))
    return window + np.interp(window, shifts, added) / shares.sum()


def _as_counts(events: Events, samples: tuple[str, ...], reads: np.ndarray, places: np.ndarray) -> Counts:
    rates, total = reads / np.maximum(places, 1), reads.sum(axis=0)
    values = np.divide(rates[0] * total, rates.sum(axis=0), out=np.zeros(total.shape), where=total > 0)
    layers: dict[Layer, np.ndarray] = {"total": total, "reads": reads[0], "rest_reads": reads[1]}
    layers["length"], layers["rest_length"] = places
    return Counts(events.features, samples, values, "event", True, layers)

"""The exon parts that each mate of a fragment runs through, as in casper (Rossell et al. 2014).

Genes that share exon parts on either strand are merged. `E001.E002-E004` is a pair whose left mate runs through the
first two parts and whose right mate lies in the fourth.
"""

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.arrays import Lists, expand_ranges, offsets_of
from dtu_engine.counting.bins._shared import scattered
from dtu_engine.counting.flatten import Parts, feature_table, flatten, numbered
from dtu_engine.counting.overlap import SENSE
from dtu_engine.counting.paths import BLOCK_FIRST, BLOCK_JUNCTION, BLOCK_LAST, PathTable
from dtu_engine.counting.segments import CONTIG_SHIFT
from dtu_engine.counts import Counts
from dtu_engine.settings import Settings


def count(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    """A row for each path that some sample shows. Fragments that leave the exons of their gene are left out."""
    parts = flatten(alignments.models(annotation), "merge-either-strand")
    samples = alignments.map(lambda table, strand: _sample_paths(table, strand, parts), runtime)
    routes, numbers = Lists.concatenate([own for own, _, _ in samples]).unique()
    by_sample = np.split(numbers, np.cumsum([own.rows for own, _, _ in samples])[:-1])
    keys = [
        number[pairs >> 32] << 32 | number[pairs & 0xFFFFFFFF]
        for number, (_, pairs, _) in zip(by_sample, samples, strict=True)
    ]
    pairs, rows = np.unique(np.concatenate(keys), return_inverse=True)
    values = scattered(rows, [fragments for _, _, fragments in samples], len(pairs))
    features = _features(parts, routes, pairs >> 32, pairs & 0xFFFFFFFF)
    return Counts(features, alignments.samples, values, "class", shared_reads=False)


def _read_routes(table: PathTable, parts: Parts) -> tuple[Lists, np.ndarray]:
    """The different series of parts that reads run through, and each read path's: -1 if it leaves a gene's exons."""
    segments = parts.models.segments
    part = np.full(len(segments), -1)
    part[expand_ranges(parts.first, parts.stop - parts.first)] = np.repeat(
        np.arange(len(parts.first)), parts.stop - parts.first
    )
    # A deletion does not interrupt a route, so only junctions and the ends of reads delimit its stretches.
    ending = table.blocks[:, BLOCK_JUNCTION] >= 0
    ending[table.block_offsets[1:] - 1] = True
    first, last = (
        table.blocks[np.roll(ending, 1), BLOCK_FIRST].astype(np.intp),
        table.blocks[ending, BLOCK_LAST].astype(np.intp),
    )
    stretches = offsets_of(ending)[table.block_offsets]
    opens, closes = stretches[:-1], stretches[1:] - 1
    first[opens], last[closes] = table.cores.T
    outside, low, high = offsets_of(part < 0), part[first], part[last]
    stray = (outside[last + 1] > outside[first]) | (parts.gene[low] != parts.gene[high])
    stray |= parts.gene[low] != np.repeat(parts.gene[low[opens]], closes + 1 - opens)
    usable = ~np.logical_or.reduceat(stray, opens)
    # Two stretches in one part, around a junction that the annotation lacks, name that part twice.
    sizes = (high - low + 1) * np.repeat(usable, closes + 1 - opens)
    offsets = offsets_of(sizes)[np.append(opens[usable], len(sizes))]
    routes, numbers = Lists(offsets, expand_ranges(low, sizes).astype(np.int32)).unique()
    route = np.full(len(usable), -1)
    route[usable] = numbers
    return routes, route


def _sample_paths(table: PathTable, strand: str, parts: Parts) -> tuple[Lists, np.ndarray, np.ndarray]:
    """A sample's routes, its different pairs of them (the left one in the high half), and their fragments."""
    routes, route = _read_routes(table, parts)
    strands = np.append(routes.reduce(np.bitwise_and, parts.strands), 0)[route]
    mate_route = np.where(strands[:, None] & SENSE[strand], route[:, None], -1).ravel()
    one, other = mate_route[table.mates[:, 0]], mate_route[table.mates[:, 1]]
    left, right = np.minimum(one, other), np.maximum(one, other)
    contig = parts.models.segments.bounds[parts.first] >> CONTIG_SHIFT
    home = np.append((parts.gene << 32 | contig)[routes.heads], -1)
    kept = (left >= 0) & (home[left] == home[right])
    pairs, rows = np.unique(left[kept] << 32 | right[kept], return_inverse=True)
    return routes, pairs, np.bincount(rows, table.fragments[kept], len(pairs))


def _features(parts: Parts, routes: Lists, left: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    words = routes.joined(numbered("E", parts.gene), ".")
    sizes = 1 + (left != right)
    sides = np.stack([left, right], axis=1)[np.arange(2) < sizes[:, None]]
    names = Lists(offsets_of(sizes), sides).joined(words, "-")
    first, stop = parts.first[routes.heads], routes.reduce(np.maximum, parts.stop)
    strands, bounds = routes.reduce(np.bitwise_and, parts.strands), parts.models.segments.bounds
    ends = bounds[np.maximum(stop[left], stop[right])]
    place = parts.models.segments.coordinates(bounds[first[left]], ends, strands[left] & strands[right])
    return feature_table(parts.genes, parts.gene[routes.heads][left], names, **place)

"""Which isoforms each fragment could have come from.

A read fits an isoform if its junctions are consecutive introns of the isoform and its ends, less a few bases, lie in
the exons on either side. Those bases may stick out of an isoform's very ends only if no isoform holds them: they are
all that tells apart isoforms whose ends differ by little. Long reads may also miss splice sites by a few bases and run
past the isoform's ends; `long_reads` then weighs where they end.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from dtu_engine.compute.accelerate import bare_kernel
from dtu_engine.counting._hashing import mix
from dtu_engine.counting.arrays import Lists, expand_ranges, find_intervals, offsets_of, run_starts
from dtu_engine.counting.overlap import SENSE
from dtu_engine.counting.paths import BLOCK_FIRST, BLOCK_JUNCTION, BLOCK_LAST, PathTable
from dtu_engine.counting.quality import is_long
from dtu_engine.counting.segments import GeneModels, Segments

_WOBBLE = 6


class Classes(NamedTuple):
    """The different sets of isoforms that a sample's fragments fit."""

    transcripts: Lists
    """Each class's transcripts in ascending order; one class may be empty."""
    fragments: np.ndarray
    path_class: np.ndarray
    """The class of each row of the table's `mates`."""
    tied: Lists
    """For each of the table's sets of alignments, the transcripts that any of them fits."""
    tied_reads: np.ndarray
    """For each item of `tied`, the leftmost read path that fits it."""

    def genes(self, models: GeneModels) -> np.ndarray:
        """For each class, the gene of all its transcripts, or -1 if there is no such gene."""
        genes = np.append(models.transcript_gene[self.transcripts.items], -1)
        first, last = genes[self.transcripts.offsets[:-1]], genes[self.transcripts.offsets[1:] - 1]
        return np.where((self.transcripts.sizes > 0) & (first == last), first, -1)


def known_junctions(table: PathTable, segments: Segments) -> np.ndarray:
    """For each of a table's junctions, the annotated one that it stands for, or -1."""
    starts, ends = table.junction_starts, table.junction_ends
    known = find_intervals(starts, ends, (segments.junction_starts, segments.junction_ends))
    if is_long(table):
        low, high = (np.searchsorted(segments.junction_starts, starts + shift) for shift in (-_WOBBLE, _WOBBLE + 1))
        own, near = np.repeat(np.arange(len(starts)), high - low), expand_ranges(low, high - low)
        misses = np.abs([segments.junction_starts[near] - starts[own], segments.junction_ends[near] - ends[own]])
        order = np.argsort(-misses.sum(axis=0), kind="stable")
        order = order[misses[1, order] <= _WOBBLE]
        known[own[order]] = near[order]  # The nearest comes last and stays.
    return known


_latest: WeakKeyDictionary[PathTable, tuple[str, GeneModels, Classes]] = WeakKeyDictionary()


def classify(table: PathTable, strand: str, models: GeneModels) -> Classes:
    """Several kinds of bin start here, so the answer is kept for as long as the table is in memory."""
    latest = _latest.get(table)
    if latest is None or latest[:2] != (strand, models):
        latest = _latest[table] = strand, models, _classify(table, strand, models)
    return latest[2]


def _classify(table: PathTable, strand: str, models: GeneModels) -> Classes:
    exons = np.stack([models.exon_first, models.exon_stop, models.exon_junction, models.exon_transcript], axis=1)
    reads = table.block_offsets, table.blocks, table.cores, known_junctions(table, models.segments)
    index = *models.segment_exons, *models.junction_exons, exons.astype(np.int32)
    offsets = np.zeros(len(table.cores) + 1, np.int64)
    items = np.empty(4 * len(table.cores) + len(exons), np.int32)
    while (done := _fit_reads(*reads, *index, is_long(table), offsets, items)) < len(table.cores):
        items = np.empty(int(1.2 * len(items) * len(table.cores) / (done + 1)) + len(exons), np.int32)
    rule = offsets, items, models.transcript_strand, SENSE[strand]
    keys, sizes = np.empty((2, len(table.mates)), np.int64)
    _intersect(table.mates, *rule, keys, sizes, np.empty(len(exons), np.int32), False)
    path_class, distinct = pd.factorize(keys)
    example = np.empty(len(distinct), np.int64)
    example[path_class] = np.arange(len(keys))
    transcripts = Lists(offsets_of(sizes[example]), np.empty(sizes[example].sum(), np.int32))
    _intersect(table.mates[example], *rule, keys, sizes, transcripts.items, True)
    fragments = np.bincount(path_class, table.fragments, len(distinct))
    tied = _fit_ties(table, Lists(offsets, items), models.transcript_strand, SENSE[strand])
    return Classes(transcripts, fragments, path_class.astype(np.int32), *tied)


def _fit_ties(table: PathTable, fits: Lists, strands: np.ndarray, sense: np.ndarray) -> tuple[Lists, np.ndarray]:
    """A transcript must fit some alignment of each mate."""
    ties = Lists(table.tie_offsets, table.ties)
    mate, read, owner = 1 << (table.ties & 1), table.ties >> 2, ties.owners
    found = fits.take(read)
    alignment = found.owners
    allowed = strands[found.items] & sense[table.ties[alignment] >> 1 & 1] > 0
    alignment, keys = alignment[allowed], (owner[alignment] << 32 | found.items)[allowed]
    order = np.argsort(keys, kind="stable")
    heads = np.flatnonzero(run_starts(keys[order]))
    mates_fitted = np.bitwise_or.reduceat(mate[alignment[order]], heads)
    mates_seen = np.bitwise_or.reduceat(mate, ties.offsets[:-1])
    kept = order[heads[mates_fitted == mates_seen[keys[order[heads]] >> 32]]]
    sizes = np.bincount(keys[kept] >> 32, minlength=ties.rows)
    return Lists(offsets_of(sizes), (keys[kept] & 0xFFFFFFFF).astype(np.int32)), read[alignment[kept]]


@bare_kernel
def _fit_reads(
    block_offsets: np.ndarray,
    blocks: np.ndarray,
    cores: np.ndarray,
    known: np.ndarray,
    segment_offsets: np.ndarray,
    segment_exons: np.ndarray,
    junction_offsets: np.ndarray,
    junction_exons: np.ndarray,
    exons: np.ndarray,
    long_reads: bool,
    offsets: np.ndarray,
    items: np.ndarray,
) -> int:
    """List the transcripts that each read path fits. Gives the paths done, which is fewer than all if room ran out.

    A row of `exons` holds the first segment, the segment after the last, the next junction and the transcript.
    """
    for read in range(len(cores)):
        first, last = cores[read, 0], cores[read, 1]
        lead, stop = block_offsets[read], block_offsets[read + 1] - 1
        while lead < stop and blocks[lead, BLOCK_JUNCTION] < 0:
            lead += 1
        spliced = lead < stop
        if spliced:
            junction = known[blocks[lead, BLOCK_JUNCTION]]
            low, high = junction_offsets[max(junction, 0)], junction_offsets[junction + 1]
        else:
            anchor = first if segment_offsets[first + 1] > segment_offsets[first] else last
            low, high = segment_offsets[anchor], segment_offsets[anchor + 1]
        stored, best = offsets[read], 0
        if stored + high - low > len(items):
            return read
        for at in range(low, high):
            start = end = junction_exons[at] if spliced else segment_exons[at]
            for block in range(lead, stop):
                junction = blocks[block, BLOCK_JUNCTION]
                if junction >= 0:
                    if known[junction] < 0 or exons[end, 2] != known[junction]:
                        end = -1
                        break
                    end += 1
            if end < 0:
                continue
            starts_inside, ends_inside = first >= exons[start, 0], last < exons[end, 1]
            score = 1 if starts_inside and ends_inside else 0
            opens, closes = start == 0 or exons[start - 1, 2] < 0, exons[end, 2] < 0
            if long_reads:
                score = 1 if (starts_inside or opens) and (ends_inside or closes) else 0
            elif score:
                early = opens and blocks[block_offsets[read], BLOCK_FIRST] < exons[start, 0]
                late = closes and blocks[stop, BLOCK_LAST] >= exons[end, 1]
                score += 0 if early or late else 1
            if score > best:
                stored, best = offsets[read], score
            if score == best and score > 0:
                items[stored] = exons[start, 3]
                stored += 1
        offsets[read + 1] = stored
    return len(cores)


@bare_kernel
def _intersect(
    mates: np.ndarray,
    offsets: np.ndarray,
    items: np.ndarray,
    strands: np.ndarray,
    sense: np.ndarray,
    keys: np.ndarray,
    sizes: np.ndarray,
    shared: np.ndarray,
    keep: bool,
) -> None:
    """Hash the transcripts that both mates fit; with `keep`, also list them end to end in `shared`."""
    stored = 0
    for path in range(len(mates)):
        one, other = mates[path, 0], mates[path, 1]
        allowed_one, allowed_other = sense[one & 1], sense[other & 1]
        at, at_stop = offsets[other >> 1], offsets[(other >> 1) + 1]
        key, size = 1, 0
        for item in range(offsets[one >> 1], offsets[(one >> 1) + 1]):
            transcript = items[item]
            while at < at_stop and items[at] < transcript:
                at += 1
            strand = strands[transcript]
            if at < at_stop and items[at] == transcript and strand & allowed_one and strand & allowed_other:
                shared[stored + size] = transcript
                key ^= mix(-1, transcript)
                size += 1
        keys[path], sizes[path] = key, size
        stored += size * keep

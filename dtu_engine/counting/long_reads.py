"""How well the two ends of a long read suit each isoform whose introns it has.

A read either reaches an end of its molecule, give or take the scatter of start and poly(A) sites, or stops short of it.
Stopping short is equally likely at every base, at a rate that is learnt for each end from the sample. The chance of
getting as far as the read does is the same for all its isoforms, so only the last step tells them apart.
"""

import numpy as np

from dtu_engine.counting.arrays import Lists
from dtu_engine.counting.paths import PathTable
from dtu_engine.counting.quality import bases_per_read
from dtu_engine.counting.segments import COORDINATE, MINUS, GeneModels

SCATTER = ((0.85, 12.0), (0.15, 50.0))
"""The share and mean distance in bases of the sharp and the loose part of a site's scatter."""
AT_SITE = 50
"""A read that ends within so many bases of a site counts as complete when the rates are learnt."""
_STRAY = 1e-8
"""The density of ends far beyond an isoform. It keeps the read where no isoform is long enough."""
_RAREST_STOP = 1e-5


def end_weights(
    table: PathTable, models: GeneModels, fits: Lists, reads: np.ndarray, fragments: np.ndarray
) -> np.ndarray:
    """The likelihood of the read's ends for each item of `fits`, whose read paths are `reads`. No list is empty."""
    weights = np.ones(len(reads))
    for short in shortfalls(table, models, fits.items, reads):
        stopped = np.minimum.reduceat(np.abs(short), fits.offsets[:-1]) > AT_SITE
        rate = max(fragments @ stopped / max(fragments.sum(), 1) / bases_per_read(table), _RAREST_STOP)
        at_site = sum(share / (2 * scale) * np.exp(-np.abs(short) / scale) for share, scale in SCATTER)
        weights *= at_site + np.where(short > 0, rate, _STRAY)
    return weights


def shortfalls(
    table: PathTable, models: GeneModels, transcripts: np.ndarray, reads: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The bases of the isoform that lie beyond the read's 5' and 3' end; negative where the read overruns it."""
    bounds, minus = models.segments.bounds, models.transcript_strand[transcripts] == MINUS
    first, last = table.cores[reads].T.astype(np.int64)
    # Where the ends were not kept, the 3' end is taken to fill its segment and the 5' end barely to enter its own.
    left = np.where(minus, bounds[first], bounds[first + 1] - 1)
    right = np.where(minus, bounds[last], bounds[last + 1] - 1)
    if table.ends is not None:
        ends, origin = table.ends[reads], left & ~COORDINATE
        left, right = np.where(ends.T >= 0, origin + ends.T, [left, right])
    keys = models.exon_transcript << 32 | models.exon_first

    def bases_before(position: np.ndarray, segment: np.ndarray) -> np.ndarray:
        exon = np.searchsorted(keys, transcripts.astype(np.int64) << 32 | segment, side="right") - 1
        exon = np.maximum(exon, models.exon_offsets[transcripts])
        return models.exon_before[exon] + position - bounds[models.exon_first[exon]]

    before, after = bases_before(left, first), models.transcript_lengths[transcripts] - 1 - bases_before(right, last)
    return np.where(minus, after, before), np.where(minus, before, after)

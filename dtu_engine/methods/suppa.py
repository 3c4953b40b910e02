"""The empirical test of SUPPA2 (Trincado et al. 2018).

The null hypothesis is that the change in mean PSI between the groups is no larger than the differences between
replicates, among events of similar abundance. As in SUPPA, p-values are adjusted within each gene and no further: the
smallest possible one is 1 in 2,000, so an adjustment over all genes would leave nothing to call.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.errors import Note
from dtu_engine.filters.depth import too_few_reads
from dtu_engine.methods._pairs import compared_samples, event_tests, mean_and_variance, replicate_pairs
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import among, in_blocks
from dtu_engine.stats.multiple_testing import ranked_within_genes, tested_per_gene

NEIGHBOURS = 1000
_PARTNERS = 5
_NO_FDR = (
    "As in SUPPA, q-values are adjusted within each gene only. They do not bound the share of false calls: "
    "some genes are called even where nothing changes."
)


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    psi, totals = counts.usage(), counts.totals()
    with np.errstate(divide="ignore", invalid="ignore"):  # Rarity is minus the log of an event's share of all reads.
        rarity = np.where(totals > 0, np.log10(totals.sum(axis=0) / totals), np.nan)
    found = []
    steps = runtime.shares(len(design.contrasts))
    for contrast, groups, step in zip(design.contrasts, compared_samples(design), steps, strict=True):
        before, after = (mean_and_variance(psi[:, group])[0] for group in groups)
        own_rarity = sum(mean_and_variance(rarity[:, group])[0] for group in groups) / 2
        pairs = np.array(replicate_pairs(groups, _PARTNERS), np.int64).reshape(-1, 2)
        noise, noise_rarity = _between_replicates(psi, rarity, pairs, counts.chunks())
        tested = ~np.isnan(after - before) & (len(noise) > 0)
        change = np.abs(after - before)[tested]
        p = among(_local_tail(change, np.asarray(own_rarity)[tested], noise, noise_rarity, step), tested)
        tests = event_tests(counts, design, contrast, p, after - before)
        unfit = np.logical_or.reduce(list(too_few_reads(counts, design, contrast).values()))
        q = _adjusted_within_genes(np.where(unfit, np.nan, p), counts.gene_offsets)
        found.append(replace(tests, q_value=q, gene_q_value=tests.gene_p_value, notes=[Note(text=_NO_FDR)]))
    return found


def _between_replicates(
    psi: np.ndarray, rarity: np.ndarray, pairs: np.ndarray, chunks: Iterable[slice]
) -> tuple[np.ndarray, np.ndarray]:
    """The differences in PSI within all `pairs` of samples, and the mean rarity of each, by which they are sorted."""
    first, second = pairs.T
    keys, filled = np.empty(len(psi) * len(pairs), np.uint64), 0
    for rows in chunks:
        difference = np.abs(psi[rows][:, first] - psi[rows][:, second])
        known = ~np.isnan(difference)
        mean = (rarity[rows][:, first] + rarity[rows][:, second])[known] / 2
        # Positive floats sort as their bits do, and sorting both in one number is far quicker than an argsort.
        both = np.column_stack([difference[known], mean]).astype("<f4").view("<u8").ravel()
        keys[filled : filled + len(both)] = both
        filled += len(both)
    keys[:filled].sort()
    noise, rarities = keys[:filled].view("<f4").reshape(-1, 2).T
    return noise.copy(), rarities


def _adjusted_within_genes(p: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjustment of each gene's events. A gene's smallest is its Simes p-value."""
    order, gene, rank = ranked_within_genes(p, offsets)
    scaled = pd.Series(p[order] * tested_per_gene(p, offsets)[gene] / (rank + 1))
    q = np.empty(len(p))
    q[order] = scaled[::-1].groupby(gene[::-1]).cummin()[::-1]
    return q


def _local_tail(
    change: np.ndarray, rarity: np.ndarray, noise: np.ndarray, noise_rarity: np.ndarray, runtime: Runtime
) -> np.ndarray:
    """Half the share of the nearest replicate differences that exceed each change, as the paper has it."""
    if not len(change):
        return change
    width = min(NEIGHBOURS, len(noise))
    windows = sliding_window_view(noise, width)
    starts = (np.searchsorted(noise_rarity, rarity.astype(np.float32)) - width // 2).clip(0, len(windows) - 1)

    def exceeding(rows: slice) -> tuple[np.ndarray]:
        # Ties count against the event, so that one which never changes is not called among others that never do.
        return (np.count_nonzero(windows[starts[rows]] >= change[rows, None].astype(np.float32), axis=1),)

    return (in_blocks(exceeding, len(change), 256, runtime)[0] + 0.5) / (width + 0.5) / 2

"""The empirical test of SUPPA2 (Trincado et al. 2018).

The null hypothesis is that the change in mean PSI between the groups is no larger than the differences between
replicates, among events of similar abundance.
"""

import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.methods._pairs import compared_samples, event_tests, mean_and_variance
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import among, in_blocks

NEIGHBOURS = 1000
_PARTNERS = 5
"""Each replicate is compared with this many that follow it, so that the cost stays linear in the samples."""


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    psi, totals = counts.usage(), counts.totals()
    with np.errstate(divide="ignore", invalid="ignore"):
        level = np.where(totals > 0, np.log10(totals / totals.sum(axis=0)), np.nan)
    found = []
    for contrast, groups in zip(design.contrasts, compared_samples(design), strict=True):
        before, after = (mean_and_variance(psi[:, group])[0] for group in groups)
        abundance = sum(mean_and_variance(level[:, group])[0] for group in groups) / 2
        pairs = [
            (a, b)
            for group in groups
            for at, a in enumerate(group)
            for b in itertools.islice(group[at + 1 :], _PARTNERS)
        ]
        first, second = np.array(pairs, np.int64).reshape(-1, 2).T
        noise, noise_level = np.abs(psi[:, first] - psi[:, second]), (level[:, first] + level[:, second]) / 2
        known = ~np.isnan(noise)
        tested = ~np.isnan(after - before) & known.any()
        change = np.abs(after - before)[tested]
        p = among(_local_tail(change, np.asarray(abundance)[tested], noise[known], noise_level[known], runtime), tested)
        found.append(event_tests(counts, design, contrast, p, after - before))
    return found


def _local_tail(
    change: np.ndarray, level: np.ndarray, noise: np.ndarray, noise_level: np.ndarray, runtime: Runtime
) -> np.ndarray:
    """Half the share of the nearest replicate differences that exceed each change, as the paper has it."""
    if not len(change):
        return change
    order, width = np.argsort(noise_level), min(NEIGHBOURS, len(noise))
    windows = sliding_window_view(noise[order].astype(np.float32), width)
    starts = (np.searchsorted(noise_level[order], level) - width // 2).clip(0, len(windows) - 1)

    def exceeding(rows: slice) -> tuple[np.ndarray]:
        # Ties count against the event, so that one which never changes is not called among others that never do.
        return (np.count_nonzero(windows[starts[rows]] >= change[rows, None].astype(np.float32), axis=1),)

    return (in_blocks(exceeding, len(change), 256, runtime)[0] + 0.5) / (width + 0.5) / 2

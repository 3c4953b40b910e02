"""Summaries of a whole result table: its p-values, and what became of each row."""

import numpy as np
import pandas as pd

FATES = ("hit", "tested, no hit", "not tested", "filtered")
_HALF_WEIGHT_READS = 100
_SMALLEST_P = 1e-300


def evidence(p_values: np.ndarray) -> np.ndarray:
    """−log10 p, finite even where p has underflowed to 0."""
    return -np.log10(np.maximum(np.asarray(p_values, dtype=np.float64), _SMALLEST_P))


def by_measured_change(changes: np.ndarray, gene_reads: np.ndarray) -> np.ndarray:
    """An order for results without p-values: large changes first, discounted where a few reads could explain them."""
    return np.argsort(-np.abs(changes) * gene_reads / (gene_reads + _HALF_WEIGHT_READS), kind="stable")


def p_value_histogram(p_values: np.ndarray, bins: int = 40) -> pd.DataFrame:
    """Columns `low`, `high` and `count`."""
    tallies, edges = np.histogram(p_values[~np.isnan(p_values)], bins, (0, 1))
    return pd.DataFrame({"low": edges[:-1], "high": edges[1:], "count": tallies})


def qq_points(p_values: np.ndarray, points: int = 1500) -> pd.DataFrame:
    """Observed against expected −log10 p, with the 95% range of independent uniform p-values at each rank.

    Ranks are spaced evenly on a log scale, which keeps all of the smallest p-values.
    """
    from scipy.special import betaincinv  # Here, so that the server starts without scipy.

    ordered = np.sort(p_values[~np.isnan(p_values)])
    total = len(ordered)
    ranks = (
        np.arange(1, total + 1) if total <= points else np.unique(np.geomspace(1, total, points).round().astype(int))
    )
    low, high = (evidence(betaincinv(ranks, total + 1 - ranks, level)) for level in (0.975, 0.025))
    expected, observed = evidence((ranks - 0.5) / max(total, 1)), evidence(ordered[ranks - 1])
    return pd.DataFrame({"rank": ranks, "expected": expected, "observed": observed, "low": low, "high": high})


def fates(table: pd.DataFrame, hits: np.ndarray, weights: np.ndarray | None = None) -> pd.DataFrame:
    """The `number` of rows (or their summed weights) by `fate` and `reason`. Each row is counted once."""
    codes, reasons = pd.factorize(table["reason"].fillna(""))
    tallies = np.bincount(np.where(hits, len(reasons), codes), weights, len(reasons) + 1)
    kinds = [FATES[1] if not reason else FATES[3] if reason.startswith("filtered") else FATES[2] for reason in reasons]
    words = [reason.removeprefix("filtered").lstrip(": ") for reason in reasons]
    found = pd.DataFrame({"fate": [*kinds, FATES[0]], "reason": [*words, ""], "number": tallies.round().astype(int)})
    found = found[found["number"] > 0].sort_values("number", ascending=False)
    return found.sort_values("fate", key=lambda fate: fate.map(FATES.index), kind="stable", ignore_index=True)


def running_median(x: np.ndarray, y: np.ndarray, bins: int = 25) -> tuple[np.ndarray, np.ndarray]:
    """The medians of x and y in runs of equally many points along x; empty with too few points for a trend."""
    usable = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(usable) < 60:
        return np.empty(0), np.empty(0)
    runs = np.array_split(usable[np.argsort(x[usable])], min(bins, len(usable) // 20))
    return np.array([np.median(x[run]) for run in runs]), np.array([np.median(y[run]) for run in runs])

"""Library sizes by the trimmed mean of M-values (Robinson and Oshlack 2010, Genome Biology 11:R25)."""

import numpy as np

from dtu_engine.compute.runtime import SERIAL, Runtime


def tmm_library_sizes(values: np.ndarray, runtime: Runtime = SERIAL) -> np.ndarray:
    """Each column's sum times its TMM factor; the factors multiply to 1. An empty column gets the size 1."""
    columns = np.ascontiguousarray(values[values @ np.ones(values.shape[1]) > 0].T)
    totals = columns.sum(axis=1)
    totals[totals == 0] = 1
    if not columns.size:
        return totals
    quartiles = np.quantile(columns, 0.75, axis=1) / totals
    if np.median(quartiles) > 0:
        reference = np.argmin(np.abs(quartiles - quartiles.mean()))
    else:
        reference = np.argmax(np.sqrt(columns).sum(axis=1))
    logs = Runtime(runtime.threads).map(
        lambda sample: _log2_factor(columns[sample], totals[sample], columns[reference], totals[reference]),
        range(len(totals)),
    )
    return totals * np.exp2(np.subtract(logs, np.mean(logs)))


def _log2_factor(counts: np.ndarray, total: float, reference: np.ndarray, reference_total: float) -> float:
    both = np.flatnonzero(counts * reference > 0)
    if len(both) < 2:
        return 0.0
    own, other = counts[both] / total, reference[both] / reference_total
    ratios = own / other
    kept = np.flatnonzero(_central(ratios, 0.3) & _central(own * other, 0.05))
    own, other = own[kept], other[kept]
    weights = 1 / ((1 / own - 1) / total + (1 / other - 1) / reference_total)
    return float(np.sum(np.log2(ratios[kept]) * weights) / weights.sum()) if len(kept) else 0.0


def _central(values: np.ndarray, trim: float) -> np.ndarray:
    """The values whose rank, with ties averaged, is not among the lowest or the highest `trim` share."""
    cut = int(len(values) * trim)
    ordered = np.sort(values)
    low, high = ordered[cut], ordered[-1 - cut]
    low_rank, high_rank = (ordered.searchsorted([low, high]) + ordered.searchsorted([low, high], "right") - 1) / 2
    above = values >= low if low_rank >= cut else values > low
    return above & (values <= high if high_rank <= len(values) - 1 - cut else values < high)

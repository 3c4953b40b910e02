"""sleuth's response-error model (Pimentel et al. 2017).

A transcript's log count follows the design, with biological noise and the technical noise of its estimation. The
second is known from the bootstraps; the first is what remains of the residual variance, or its trend if that is
larger. The null hypothesis is that the contrast does not change the mean log count. Genes join their transcripts'
p-values by Lancaster's method, weighted by mean log count (Yi et al. 2018, Genome Biology 19:53).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import among
from dtu_engine.stats.distributions import chi_square_tail
from dtu_engine.stats.linear import LinearFit, Model, codings, quadratic_form
from dtu_engine.stats.multiple_testing import benjamini_hochberg
from dtu_engine.stats.normalisation import median_of_ratios
from dtu_engine.stats.smoothing import local_quadratic

MIN_TRANSCRIPT_READS = 5
MIN_SHARE = 0.47
"""A transcript is tested if it has `MIN_TRANSCRIPT_READS` in this share of the samples."""
FEWEST_FOR_TREND = 20


@dataclass(frozen=True, eq=False)
class _Fit:
    linear: LinearFit
    raw: np.ndarray
    """The residual variance less the technical variance; it can be negative."""
    shrunk: np.ndarray
    total: np.ndarray


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Wald tests; likelihood-ratio tests for contrasts of several coefficients."""
    return _test(counts, design, by_likelihood=False)


def test_lrt(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Likelihood-ratio tests, in which each model has its own variances."""
    return _test(counts, design, by_likelihood=True)


def _test(counts: Counts, design: Design, by_likelihood: bool) -> list[Tests]:
    kept = (counts.values >= MIN_TRANSCRIPT_READS).mean(axis=1) >= MIN_SHARE
    untested = {f"under {MIN_TRANSCRIPT_READS} reads in most samples": ~kept}
    if not kept.any():
        nothing = among(np.empty(0), kept)
        return [Tests(nothing, nothing, nothing[counts.gene_offsets[:-1]], untested=untested)] * len(design.contrasts)
    sizes = median_of_ratios(np.rint(counts.values[kept]))
    scaled = counts.values[kept] / sizes
    logs = np.log(scaled + 0.5)
    technical = _variance_of_logs(scaled, counts.layers["variance"][kept] / sizes**2).mean(axis=1)
    results = []
    for coding, tested in codings(design):
        full = _fit(coding, logs, technical, tested)
        change = full.linear.coefficients[:, -tested:]
        if by_likelihood or tested > 1:
            reduced = _fit(coding.without_last(tested), logs, technical, 0)
            statistic = squared = _deviance(reduced, len(sizes)) - _deviance(full, len(sizes))
        else:
            squared = quadratic_form(full.linear.information, change) / full.total
            statistic = np.sign(change[:, 0]) * np.sqrt(squared)
        columns = {"technical_variance": technical, "biological_variance": full.raw, "shrunk_variance": full.shrunk}
        if tested == 1:
            columns["log2_fold_change"] = change[:, 0] / np.log(2)
        p = among(chi_square_tail(squared, tested), kept)
        gene_p = _lancaster(p, among(logs.mean(axis=1).clip(min=0.01), kept), counts)
        columns = {name: among(values, kept) for name, values in columns.items()}
        results.append(Tests(p, among(statistic, kept), gene_p, None, benjamini_hochberg(p), untested, columns))
    return results


def _variance_of_logs(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The variance of log(count + 0.5) over bootstraps, which are taken to be normal and cut off at zero.

    On real kallisto and salmon output this is closer than a log-normal or a gamma, which both understate it.
    """
    deviation, centre = np.sqrt(variance), mean + 0.5
    first, second = np.zeros((2, *mean.shape))
    nodes, weights = np.polynomial.hermite_e.hermegauss(9)
    for node, weight in zip(nodes, weights / weights.sum(), strict=True):
        logs = np.log(np.maximum(centre + node * deviation, 0.5) / centre)
        first += weight * logs
        second += weight * logs * logs
    return second - first * first


def _fit(model: Model, logs: np.ndarray, technical: np.ndarray, tested: int) -> _Fit:
    linear = model.ordinary_least_squares(logs, tested)
    raw = linear.squares / linear.df - technical
    shrunk = np.maximum(raw, _variance_trend(logs.mean(axis=1), raw))
    total = shrunk + technical
    return _Fit(linear, raw, shrunk, np.where(total > 0, total, np.nan))


def _variance_trend(level: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Local parabolas through the fourth roots of the middle half of the positive variances in each of 100 windows."""
    window = np.ceil(100 * np.searchsorted(np.sort(level), level, side="right") / len(level) - 1e-9).astype(np.int64)
    rows = np.flatnonzero(variance > 0)
    rows = rows[np.lexsort((variance[rows], window[rows]))]
    members = np.bincount(window[rows], minlength=101)
    share = (np.arange(1, len(rows) + 1) - (np.cumsum(members) - members)[window[rows]]) / members[window[rows]]
    rows = rows[(share >= 0.25) & (share <= 0.75)]
    if len(rows) < FEWEST_FOR_TREND:
        return np.full(len(level), np.maximum(variance, 0).mean())
    anchors = np.linspace(level[rows].min(), level[rows].max(), 100)
    return (
        np.interp(
            level, anchors, local_quadratic(level[rows], variance[rows] ** 0.25, np.ones(len(rows)), anchors, 0.75)
        )
        ** 4
    )


def _deviance(fit: _Fit, samples: int) -> np.ndarray:
    """Minus twice the normal log likelihood, up to a constant."""
    return samples * np.log(fit.total) + fit.linear.squares / fit.total


def _lancaster(p: np.ndarray, weights: np.ndarray, counts: Counts) -> np.ndarray:
    """Per gene, turn each p-value into a chi-square with its weight as degrees of freedom, and test their sum."""
    tested = ~np.isnan(p)
    gene_p, members = np.fmin.reduceat(p, counts.gene_offsets[:-1]), counts.sum_by_gene(tested)
    joined = tested & (members > 1)[counts.gene_index]
    squares = np.zeros(len(p))
    squares[joined] = special.chdtri(weights[joined], np.maximum(p[joined], 1e-300))
    df = counts.sum_by_gene(np.where(joined, weights, 0))
    gene_p[members > 1] = special.chdtrc(df[members > 1], counts.sum_by_gene(squares)[members > 1])
    return gene_p

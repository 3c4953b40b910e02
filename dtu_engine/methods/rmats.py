"""The hierarchical model of rMATS (Shen et al. 2014).

In each sample, the inclusion reads are binomial with odds PSI / (1 - PSI) times the ratio of the forms' effective
lengths. The logit of PSI is normal around its group's mean; for paired samples, bivariate normal. The null hypothesis
is that the groups' PSI differ by at most a cut-off. The likelihood is taken at the mode of the samples'
own PSI, with all PSI kept between 0.01 and 0.99: that is the variant that reproduces the program's p-values.
"""

import math

import numpy as np
from scipy.special import expit, logit

from dtu_engine.compute.accelerate import bare_kernel, inline, kernel
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.methods._pairs import compared_samples, event_tests, mean_and_variance
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.distributions import chi_square_tail

VARIANCE_SCALE, LEAST_VARIANCE = 10, 0.01
"""A group's variance of logit PSI is this multiple of the variance of its PSI, and at least this much."""
_MOST_CORRELATION = 0.9
_EDGE = 0.01
_BOUND = math.log((1 - _EDGE) / _EDGE)
_ROUNDS, _SETTLED = 25, 1e-5
"""A fit ends after this many steps, or with one that moves no logit this far."""

_Pair = tuple[float, float]
_Curvature = tuple[float, float, float]


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    donors, found = design.pairs, []
    shares = runtime.shares(len(design.contrasts))
    for contrast, groups, share in zip(design.contrasts, compared_samples(design), shares, strict=True):
        columns = _side_by_side(groups, donors)

        def of_rows(rows: slice, columns: np.ndarray = columns) -> np.ndarray:
            included, reads, bias = (each.take(columns, axis=1) * (columns >= 0) for each in _reads(counts, rows))
            return _likelihood_ratios(included, reads, bias, donors is not None, settings.min_delta or 0.0)

        statistic = np.concatenate(share.map_rows(of_rows, len(counts.values), counts.chunk_size))
        found.append(event_tests(counts, design, contrast, chi_square_tail(statistic, 1), statistic))
    return found


def _reads(counts: Counts, rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Events by samples: the reads of the included form and of both, and the log ratio of the forms' lengths."""
    layers = {name: layer[rows] for name, layer in counts.layers.items()}
    if "rest_reads" not in layers:
        return counts.values[rows], counts.totals(rows), np.zeros(counts.values[rows].shape)
    return layers["reads"], layers["reads"] + layers["rest_reads"], np.log(layers["length"] / layers["rest_length"])


def _side_by_side(groups: tuple[np.ndarray, np.ndarray], donors: np.ndarray | None) -> np.ndarray:
    """Two rows of sample columns, a donor's samples one above the other; -1 fills the gaps."""
    places = [np.arange(len(group)) if donors is None else donors[group] for group in groups]
    columns = np.full((2, max(place.max() for place in places) + 1), -1)
    for side, (group, place) in enumerate(zip(groups, places, strict=True)):
        columns[side, place] = group
    return columns


def _likelihood_ratios(
    included: np.ndarray, reads: np.ndarray, bias: np.ndarray, paired: bool, cutoff: float
) -> np.ndarray:
    """Arrays are events by groups (2) by pairs. Unpaired samples are pairs without correlation."""
    start = (logit((included + 0.5) / (reads + 1)) - bias).clip(-_BOUND, _BOUND)
    variance, covariance = _spread(included, reads, bias, paired)

    def fit(means: np.ndarray, gap: np.ndarray) -> np.ndarray:
        """Move `means` to their estimates, and return the log likelihood there."""
        logits = start.copy()
        _fit_events(included, reads, np.exp(bias), variance, covariance, gap, means, logits)
        away = logits - means[..., None]
        squares = np.einsum("egp,egp,eg->e", away, away, variance[:, ::-1])
        products = np.einsum("ep,ep,e->e", away[:, 0], away[:, 1], covariance)
        prior = (squares - 2 * products) / (variance[:, 0] * variance[:, 1] - covariance**2)
        binomial = included * (logits + bias) - reads * np.log1p(np.exp(logits + bias))
        # The logit-normal density is one of PSI, not of its logit.
        jacobian = 2 * np.log(2 * np.cosh(logits / 2)) * (reads > 0)
        return np.einsum("egp->e", binomial + jacobian) - prior / 2

    means = start.mean(axis=2)
    free = fit(means, np.full(len(means), np.nan))
    change = expit(means[:, 1]) - expit(means[:, 0])
    beyond = np.abs(change) > cutoff
    statistic = np.maximum(2 * (free - fit(means, beyond * np.sign(change) * cutoff)), 0) * beyond
    return np.where(reads.sum(axis=2).min(axis=1) > 0, statistic, np.nan)


def _spread(included: np.ndarray, reads: np.ndarray, bias: np.ndarray, paired: bool) -> tuple[np.ndarray, np.ndarray]:
    """Of logit PSI between replicates: each group's variance, and the covariance within a pair."""
    with np.errstate(invalid="ignore", divide="ignore"):
        psi = expit(logit(included / reads) - bias)
        mean, observed = mean_and_variance(psi)
        variance = np.fmax(VARIANCE_SCALE * observed, LEAST_VARIANCE)
        if not paired:
            return variance, np.zeros(len(psi))
        products = (psi - mean[..., None]).prod(axis=1)
        correlation = np.nan_to_num(mean_and_variance(products)[0] / np.sqrt(observed.prod(axis=1)))
    return variance, correlation.clip(-_MOST_CORRELATION, _MOST_CORRELATION) * np.sqrt(variance.prod(axis=1))


@inline
def _clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@bare_kernel
def _onto_boundary(first: float, second: float, slopes: _Pair, curvature: _Curvature, gap: float) -> _Pair:
    """Two means, as logits, whose PSI lie `gap` apart: a Newton step of their middle away from the given ones."""
    first, second = 1 / (1 + math.exp(-first)), 1 / (1 + math.exp(-second))
    middle = (first + second) / 2
    a, b = middle * (1 - middle) / (first * (1 - first)), middle * (1 - middle) / (second * (1 - second))
    step = (a * slopes[0] + b * slopes[1]) / (a * a * curvature[0] + b * b * curvature[1] + 2 * a * b * curvature[2])
    middle /= middle + (1 - middle) * math.exp(-_clip(step, 1.0))
    middle = 0.5 + _clip(middle - 0.5, 0.5 - _EDGE - abs(gap) / 2)
    first, second = middle - gap / 2, middle + gap / 2
    return math.log(first / (1 - first)), math.log(second / (1 - second))


@inline
def _working(included: float, reads: float, bias: float, own: float, mean: float) -> _Pair:
    """A sample's weight, and its working residual times that weight, so that a sample without reads drops out."""
    odds = math.exp(own)
    share = odds * bias / (1 + odds * bias)
    weight = reads * share * (1 - share)
    jacobian = (odds - 1) / (odds + 1) if reads > 0 else 0.0
    return weight, weight * (own - mean) + included - reads * share + jacobian


@kernel
def _fit_events(
    included: np.ndarray,
    reads: np.ndarray,
    bias: np.ndarray,
    variance: np.ndarray,
    covariance: np.ndarray,
    gap: np.ndarray,
    means: np.ndarray,
    logits: np.ndarray,
) -> None:
    """Newton steps on each event's group `means` and its samples' own `logits` together.

    Unless its `gap` is NaN, the means' PSI are kept that far apart. `bias` multiplies the odds.
    """
    pairs = included.shape[2]
    # Per pair, with its logits eliminated: the scores of the two means, and their information matrix.
    scores, information = np.empty((pairs, 2)), np.empty((pairs, 3))
    for e in range(len(included)):
        v0, v1, c, m0, m1 = variance[e, 0], variance[e, 1], covariance[e], means[e, 0], means[e, 1]
        if not math.isnan(gap[e]):
            m0, m1 = _onto_boundary(m0, m1, (0.0, 0.0), (1.0, 1.0, 0.0), gap[e])
        for _ in range(_ROUNDS):
            s0, s1, i00, i11, i01 = 0.0, 0.0, 1e-12, 1e-12, 0.0
            for p in range(pairs):
                w0, r0 = _working(included[e, 0, p], reads[e, 0, p], bias[e, 0, p], logits[e, 0, p], m0)
                w1, r1 = _working(included[e, 1, p], reads[e, 1, p], bias[e, 1, p], logits[e, 1, p], m1)
                scale = 1 / ((1 + w0 * v0) * (1 + w1 * v1) - w0 * w1 * c * c)
                own0, own1, cross = (1 + w1 * v1) * scale, (1 + w0 * v0) * scale, -c * scale
                scores[p, 0], scores[p, 1] = own0 * r0 + cross * w0 * r1, own1 * r1 + cross * w1 * r0
                information[p, 0], information[p, 1], information[p, 2] = own0 * w0, own1 * w1, cross * w0 * w1
                s0, s1 = s0 + scores[p, 0], s1 + scores[p, 1]
                i00, i11, i01 = i00 + information[p, 0], i11 + information[p, 1], i01 + information[p, 2]
            if math.isnan(gap[e]):
                determinant = i00 * i11 - i01 * i01
                new0 = _clip(m0 + _clip((i11 * s0 - i01 * s1) / determinant, 2.0), _BOUND)
                new1 = _clip(m1 + _clip((i00 * s1 - i01 * s0) / determinant, 2.0), _BOUND)
            else:
                new0, new1 = _onto_boundary(m0, m1, (s0, s1), (i00, i11, i01), gap[e])
            d0, d1, m0, m1 = new0 - m0, new1 - m1, new0, new1
            moved = abs(d0) + abs(d1)
            for p in range(pairs):
                s0 = scores[p, 0] - information[p, 0] * d0 - information[p, 2] * d1
                s1 = scores[p, 1] - information[p, 1] * d1 - information[p, 2] * d0
                for g in range(2):
                    target = m1 + v1 * s1 + c * s0 if g else m0 + v0 * s0 + c * s1
                    own = _clip(logits[e, g, p] + _clip(target - logits[e, g, p], 2.0), _BOUND)
                    moved, logits[e, g, p] = max(moved, abs(own - logits[e, g, p])), own
            if moved < _SETTLED:
                break
        means[e, 0], means[e, 1] = m0, m1

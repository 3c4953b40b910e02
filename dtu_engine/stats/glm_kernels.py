"""Negative-binomial GLMs with a log link, one row of counts at a time. `dtu_engine.stats.glm` is the interface.

A row holds n counts with log means `offset + X b`, or 2n counts: a feature, then the rest of its gene. In the second
case each sample has a coefficient of its own and `X b` is the log ratio of the two. Those n coefficients form a
diagonal block of the information matrix and are eliminated: with weights w1 and w2 for a sample's two counts, b sees
the weight w1 w2 / (w1 + w2), and the log determinant gains log(w1 + w2). The cost is then linear in n.
"""

import math
from typing import NamedTuple

import numpy as np

from dtu_engine.compute.accelerate import bare_kernel, inline
from dtu_engine.stats.linear_kernels import System, cell_variances, factorise, last_information, log_determinant, solve

MAX_STEPS = 100
MAX_COEFFICIENT = 30 * math.log(2)
LOG_ZERO_DISPERSION = math.log(1e-7)
SHARP, STOPPED, UNFINISHED = range(3)


class Work(NamedTuple):
    """The state of one row's fit, and scratch space. Each thread has its own."""

    system: System
    y: np.ndarray
    mean: np.ndarray
    weight: np.ndarray
    score: np.ndarray
    """The four above are per count."""
    level: np.ndarray
    """Per sample: the log offset, or the log mean of the rest of the gene."""
    scale: np.ndarray
    """exp(level). Zero leaves the sample out."""
    level_step: np.ndarray
    beta: np.ndarray
    beta_step: np.ndarray
    linear: np.ndarray
    """Per cell, X b."""
    linear_step: np.ndarray
    cell_weight: np.ndarray
    cell_value: np.ndarray


@inline
def _exp_of_step(x: float) -> float:
    """exp(x). Most steps of a search are so short that five terms of its series are exact to 1e-12, and quicker."""
    if abs(x) < 0.01:
        square = x * x
        return 1.0 + x + square * (1 / 2 + x * (1 / 6) + square * (1 / 24))
    return math.exp(x)


@inline
def _weigh_cells(work: Work) -> int:
    """Factorise the information of b for the current weights, and return its rank."""
    n = len(work.level)
    for cell in range(len(work.linear)):
        work.cell_weight[cell] = work.cell_value[cell] = 0.0
    for i in range(n):
        weight, score = work.weight[i], work.score[i]
        if len(work.y) > n:
            share = weight / (weight + work.weight[n + i])
            weight, score = share * work.weight[n + i], score - share * (score + work.score[n + i])
        work.cell_weight[work.system.cell_of[i]] += weight
        work.cell_value[work.system.cell_of[i]] += score
    return factorise(work.system, work.cell_weight)


@bare_kernel
def _step(work: Work, longest: float) -> tuple[float, float]:
    """Take a Newton step for the current weights and scores, damped if it would be longer than `longest`.

    Returns the largest change in a log mean, and twice the expected gain in log likelihood.
    """
    n = len(work.level)
    paired = len(work.y) > n
    _weigh_cells(work)
    solve(work.system, work.cell_value, work.beta_step, work.linear_step)
    largest = gain = 0.0
    for i in range(n):
        change = work.linear_step[work.system.cell_of[i]]
        if paired:
            both = work.weight[i] + work.weight[n + i]
            shift = (work.score[i] + work.score[n + i] - work.weight[i] * change) / both
            work.level_step[i] = shift
            change += shift
            largest = max(largest, abs(shift))
            gain += work.score[n + i] * shift
        if work.scale[i] > 0.0:
            largest = max(largest, abs(change))
            gain += work.score[i] * change
    # The third derivative of the log likelihood is bounded by the second, so a step this long always climbs.
    length = math.log1p(largest) / largest if largest > longest else 1.0
    for a in range(len(work.beta)):
        work.beta[a] += length * work.beta_step[a]
    for cell in range(len(work.linear)):
        work.linear[cell] += length * work.linear_step[cell]
        work.cell_value[cell] = math.exp(work.linear[cell])
    for i in range(n):
        if paired:
            work.level[i] += length * work.level_step[i]
            work.mean[n + i] = work.scale[i] = math.exp(work.level[i])
        work.mean[i] = work.scale[i] * work.cell_value[work.system.cell_of[i]]
    return largest, gain


@bare_kernel
def _start(work: Work, counts: np.ndarray, sizes: np.ndarray, log_sizes: np.ndarray, row: int) -> None:
    """Load a row and start from the linear model of its log counts."""
    n = len(work.level)
    size_row = min(row, len(sizes) - 1)
    for i in range(n):
        size = sizes[size_row, i]
        work.level[i], work.scale[i] = log_sizes[size_row, i], size
        for j in range(i, len(work.y), n):
            work.y[j] = counts[row, j]
            work.weight[j] = 1.0 if size > 0.0 else 0.0
            work.score[j] = math.log(work.y[j] + 0.1) - work.level[i] if size > 0.0 else 0.0
    for a in range(len(work.beta)):
        work.beta[a] = 0.0
    for cell in range(len(work.linear)):
        work.linear[cell] = 0.0
    _step(work, math.inf)


@bare_kernel
def _maximise(work: Work, alpha: float, tolerance: float) -> None:
    """Maximum likelihood by damped Newton steps, from the current means."""
    for _ in range(MAX_STEPS):
        for j in range(len(work.y)):
            shrink = 1.0 / (1.0 + alpha * work.mean[j])
            work.weight[j] = work.mean[j] * (1.0 + alpha * work.y[j]) * shrink * shrink
            work.score[j] = (work.y[j] - work.mean[j]) * shrink
        if not _step(work, 1.5)[1] > tolerance:
            break


@inline
def _score_with_floor(work: Work, alpha: float, floor: float) -> bool:
    """Fisher scoring in which means below `floor` count as `floor`, as in DESeq2. Returns whether it settled."""
    n = len(work.level)
    log_floor = math.log(floor)
    for _ in range(MAX_STEPS):
        for j in range(len(work.y)):
            mean = max(work.mean[j], floor)
            shrink = 1.0 / (1.0 + alpha * mean)
            work.weight[j] = mean * shrink
            work.score[j] = (work.y[j] - mean) * shrink
            if work.mean[j] < floor:
                log_mean = work.level[j] + work.linear[work.system.cell_of[j]] if j < n else work.level[j - n]
                work.score[j] += work.weight[j] * (log_floor - log_mean)
        largest, gain = _step(work, math.inf)
        if not largest < MAX_COEFFICIENT or not math.isfinite(gain):
            return False
        if largest < 1e-4:
            return True
    return False


@inline
def _expected_weights(work: Work, alpha: float, floor: float) -> int:
    for j in range(len(work.y)):
        mean = max(work.mean[j], floor)
        work.weight[j] = mean / (1.0 + alpha * mean)
    return _weigh_cells(work)


@inline
def _deviance(work: Work, alpha: float) -> float:
    total = 0.0
    for j in range(len(work.y)):
        y, mean = work.y[j], work.mean[j]
        if y > 0.0:
            total += y * math.log(y / mean)
        total -= (y + 1.0 / alpha) * math.log1p(alpha * (y - mean) / (1.0 + alpha * mean))
    return max(2.0 * total, 0.0)


@bare_kernel
def fit_rows(
    work: Work,
    counts: np.ndarray,
    sizes: np.ndarray,
    log_sizes: np.ndarray,
    dispersion: np.ndarray,
    floor: float,
    coefficients: np.ndarray,
    means: np.ndarray,
    deviance: np.ndarray,
    information: np.ndarray,
    leverage: np.ndarray,
) -> None:
    """Fit each row at its dispersion. `deviance`, or `information` with `leverage`, is skipped if it has no rows."""
    for row in range(len(counts)):
        alpha = dispersion[row]
        _start(work, counts, sizes, log_sizes, row)
        if floor == 0.0:
            _maximise(work, alpha, 1e-8)
        elif not _score_with_floor(work, alpha, floor):
            _start(work, counts, sizes, log_sizes, row)
            _maximise(work, alpha, 1e-8)
        for a in range(len(work.beta)):
            coefficients[row, a] = work.beta[a]
        for j in range(len(work.y)):
            means[row, j] = work.mean[j]
        if len(deviance):
            deviance[row] = _deviance(work, alpha)
        if len(information):
            _expected_weights(work, alpha, floor)
            last_information(work.system.lower, information, row)
            cell_variances(work.system, work.beta_step, work.cell_value)
            for i in range(len(work.level)):
                leverage[row, i] = work.weight[i] * work.cell_value[work.system.cell_of[i]]


@inline
def _digamma_parts(x: float) -> tuple[float, float]:
    """(z, rest) with digamma(x) = log(z) + rest, so that a sum of digammas needs only one logarithm."""
    rest = 0.0
    if x < 6.0:
        # The six terms of the recurrence, two at a time.
        product = x * (x + 5.0)
        rest = -(2.0 * x + 5.0) * (1.0 / product + (2.0 * product + 10.0) / ((product + 4.0) * (product + 6.0)))
        x += 6.0
    inverse = 1.0 / x
    square = inverse * inverse
    return x, rest - 0.5 * inverse - square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))


@bare_kernel
def _slope(work: Work, log_alpha: float, prior_mean: float, prior_precision: float) -> float:
    """The derivative in log dispersion of the Cox-Reid adjusted log likelihood plus a normal log prior."""
    n = len(work.level)
    alpha = math.exp(log_alpha)
    size = 1.0 / alpha
    base, base_rest = _digamma_parts(size)
    product, logs, linear = 1.0, 0.0, 0.0
    for j in range(len(work.y)):
        y, mean = work.y[j], work.mean[j]
        spread = 1.0 + alpha * mean
        shrink = 1.0 / spread
        work.weight[j] = mean * shrink
        linear += (y - mean) * shrink
        shifted, rest = _digamma_parts(y + size)
        logs += base_rest - rest
        product *= spread * base / shifted
        if not 1e-100 < product < 1e100:
            logs += math.log(product)
            product = 1.0
    _weigh_cells(work)
    cell_variances(work.system, work.beta_step, work.cell_value)
    adjustment = 0.0
    for i in range(n):
        first = work.weight[i]
        if len(work.y) > n:
            second = work.weight[n + i]
            inverse = 1.0 / (first + second)
            joint = first * second * inverse
            adjustment += (first * first + second * second) * inverse
            adjustment += 2.0 * joint * joint * work.cell_value[work.system.cell_of[i]]
        else:
            adjustment += first * first * work.cell_value[work.system.cell_of[i]]
    likelihood = size * (logs + math.log(product)) + linear
    return likelihood + 0.5 * alpha * adjustment - (log_alpha - prior_mean) * prior_precision


@bare_kernel
def _climb(work: Work, start: float, highest: float, prior_mean: float, prior_precision: float) -> float:
    """The nearest maximum in log dispersion uphill from `start`: bracket it, then regula falsi (Anderson-Bjorck)."""
    near = far = start
    near_slope = far_slope = _slope(work, start, prior_mean, prior_precision)
    stride = math.copysign(0.4, near_slope)
    while near_slope * far_slope > 0.0:
        near, near_slope = far, far_slope
        far = min(max(near + stride, LOG_ZERO_DISPERSION), highest)
        if far == near:
            return far if stride > 0.0 else -math.inf
        far_slope = _slope(work, far, prior_mean, prior_precision)
        stride *= 1.6
    for _ in range(MAX_STEPS):
        if far_slope == 0.0:
            break
        guess = far - far_slope * (far - near) / (far_slope - near_slope)
        if not abs(guess - far) > 1e-4:
            return guess
        slope = _slope(work, guess, prior_mean, prior_precision)
        if slope * far_slope < 0.0:
            near, near_slope = far, far_slope
        else:
            factor = 1.0 - slope / far_slope
            near_slope *= factor if factor > 0.0 else 0.5
        far, far_slope = guess, slope
    return far


@inline
def _creep(work: Work, start: float, slope: float, highest: float) -> tuple[float, int]:
    """Where DESeq2's gradient ascent in log dispersion stops, and whether that counts as convergence.

    Its steps shrink, and it stops at a gain under 1e-6, so on a flat likelihood it ends short of the maximum. Those
    estimates shape the trend and the prior, and p-values differ by far without them. The slope is interpolated here
    between points 0.3 apart; once the maximum is near and sharp, `_climb` takes over.
    """
    point, rate = start, 1.0
    stride = math.copysign(0.3, slope)
    near = far = start
    near_value = far_value = slope
    # Towards zero the slope is proportional to the dispersion, so their ratio is what is interpolated.
    alpha = math.exp(start)
    near_ratio = far_ratio = slope / alpha
    incline = 0.0
    for step in range(1, MAX_STEPS):
        move = rate * slope
        point += move
        if not LOG_ZERO_DISPERSION < point < highest:
            return point - move, SHARP
        if (point - far) * stride > 0.0:
            near, near_value, near_ratio = far, far_value, far_ratio
            far = point if (point - far) / stride > 1.0 else far + stride
            far_value = _slope(work, far, 0.0, 0.0)
            if far_value * stride < 0.0 and abs(near_value - far_value) > 0.5 * abs(far - near):
                return near + (far - near) * near_value / (near_value - far_value), SHARP
            far_ratio = far_value * math.exp(-far)
            incline = (far_ratio - near_ratio) / (far - near)
        alpha *= _exp_of_step(move)
        next_slope = (near_ratio + incline * (point - near)) * alpha
        if next_slope * stride < 0.0:
            return point, SHARP
        if move * (slope + next_slope) < 2e-6:
            return point, STOPPED if step > 1 else UNFINISHED
        slope = next_slope
        rate = min(1.1 * rate, 1.0) * (0.5 if step % 5 == 0 else 1.0)
    return point, UNFINISHED


@inline
def _load(work: Work, counts: np.ndarray, means: np.ndarray, row: int) -> float:
    """Load a row with its means, and return its sum."""
    reads = 0.0
    for j in range(len(work.y)):
        work.y[j], work.mean[j] = counts[row, j], means[row, j]
        reads += work.y[j]
    return reads


@bare_kernel
def maximise_rows(
    work: Work,
    counts: np.ndarray,
    means: np.ndarray,
    highest: float,
    log_dispersion: np.ndarray,
    prior_mean: np.ndarray,
    prior_precision: float,
) -> None:
    """Move each `log_dispersion` to the mode of its posterior at fixed means; minus infinity stands for Poisson."""
    for row in range(len(counts)):
        _load(work, counts, means, row)
        start = max(log_dispersion[row], LOG_ZERO_DISPERSION)
        log_dispersion[row] = _climb(work, start, highest, prior_mean[row], prior_precision)


@bare_kernel
def ascend_rows(
    work: Work,
    counts: np.ndarray,
    means: np.ndarray,
    highest: float,
    log_dispersion: np.ndarray,
    least_gain: float,
    unfinished: np.ndarray,
) -> None:
    """Move each `log_dispersion` as `_creep` does, unless the log likelihood gains under `least_gain` per read."""
    for row in range(len(counts)):
        reads = _load(work, counts, means, row)
        start = max(log_dispersion[row], LOG_ZERO_DISPERSION)
        slope = _slope(work, start, 0.0, 0.0)
        point, state = _creep(work, start, slope, highest)
        if state == SHARP:
            point = _climb(work, point, highest, 0.0, 0.0)
        unfinished[row] = state == UNFINISHED
        if abs(slope) * min(abs(point - start) / 2, 1.0) >= least_gain * reads:
            log_dispersion[row] = point


@inline
def _log_gamma(x: float) -> float:
    """Stirling's series, up to a constant. The C library's function writes to a global, which stalls other threads."""
    shifted = 0.0
    if x < 6.0:
        product = x * (x + 5.0)
        shifted = math.log(product * (product + 4.0) * (product + 6.0))
        x += 6.0
    inverse = 1.0 / x
    square = inverse * inverse
    return (x - 0.5) * math.log(x) - x + inverse * (1 / 12 - square * (1 / 360 - square / 1260)) - shifted


@bare_kernel
def profile_rows(
    work: Work, counts: np.ndarray, sizes: np.ndarray, log_sizes: np.ndarray, grid: np.ndarray, profile: np.ndarray
) -> None:
    """The Cox-Reid adjusted profile log likelihood of each row of n counts at each dispersion, up to a constant."""
    for row in range(len(counts)):
        _start(work, counts, sizes, log_sizes, row)
        for point in range(len(grid)):
            alpha = grid[point]
            size, log_alpha = 1.0 / alpha, math.log(alpha)
            _maximise(work, alpha, 1e-4)
            _expected_weights(work, alpha, 0.0)
            base = _log_gamma(size)
            total = 0.0
            for i in range(len(work.y)):
                y = work.y[i]
                total -= (y + size) * math.log(1.0 + alpha * work.mean[i])
                if y > 0.0:
                    total += _log_gamma(y + size) - base + y * (work.linear[work.system.cell_of[i]] + log_alpha)
            profile[row, point] = total - 0.5 * log_determinant(work.system)

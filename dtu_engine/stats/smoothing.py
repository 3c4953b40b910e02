"""Local regression: Cleveland's (1979) lowess and Loader's (1999) local fit. Both weigh neighbours by the tricube."""

import numpy as np

from dtu_engine.compute.accelerate import kernel


@kernel
def _moments(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, anchors: np.ndarray, widths: np.ndarray, sums: np.ndarray
) -> None:
    """Per anchor, the weighted sums of u^0 to u^4 and of y u^0 to y u^2, where u is the distance over the width."""
    for anchor in range(len(anchors)):
        s0 = s1 = s2 = s3 = s4 = t0 = t1 = t2 = 0.0
        inverse = 1.0 / widths[anchor]
        for i in range(len(x)):
            u = (x[i] - anchors[anchor]) * inverse
            if abs(u) < 1.0:
                near = 1.0 - abs(u * u * u)
                w = weights[i] * near * near * near
                s0, s1, s2, s3, s4 = s0 + w, s1 + w * u, s2 + w * u * u, s3 + w * u * u * u, s4 + w * u * u * u * u
                t0, t1, t2 = t0 + w * y[i], t1 + w * u * y[i], t2 + w * u * u * y[i]
        for position, value in enumerate((s0, s1, s2, s3, s4, t0, t1, t2)):
            sums[anchor, position] = value


def _widths(x: np.ndarray, anchors: np.ndarray, span: float) -> np.ndarray:
    """The distance from each anchor to the farthest of its nearest `span` share of the sorted `x`."""
    count = min(max(int(span * len(x) + 1e-7), 2), len(x))
    lefts, rights = x[: len(x) - count + 1], x[count - 1 :]
    first = np.searchsorted(lefts + rights, 2 * anchors)
    choices = np.clip([first - 1, first], 0, len(lefts) - 1)
    return np.maximum(np.maximum(anchors - lefts[choices], rights[choices] - anchors).min(axis=0), 1e-12)


def _local_polynomial(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, anchors: np.ndarray, span: float, degree: int
) -> np.ndarray:
    sums = np.empty((len(anchors), 8))
    _moments(x, y, weights, anchors, _widths(x, anchors, span), sums)
    powers = np.arange(degree + 1)
    normal = sums[:, powers[:, None] + powers]
    # A little ridge on the slopes turns the fit into a mean where all neighbours are tied.
    normal[:, powers[1:], powers[1:]] += 1e-10 * sums[:, :1]
    fitted = np.interp(anchors, x, y)
    usable = sums[:, 0] > 0
    fitted[usable] = np.linalg.solve(normal[usable], sums[usable][:, 5 + powers, None])[:, 0, 0]
    return fitted


def lowess(
    x: np.ndarray, y: np.ndarray, span: float, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Robust local lines, as the corners of a curve for `np.interp`. The corners are about 1% of the range apart."""
    order = np.argsort(x)
    x, y = x[order], y[order].astype(np.float64)
    prior = np.ones(len(x)) if weights is None else weights[order]
    corners = [0]
    while x[corners[-1]] < x[-1]:
        tied, within = np.searchsorted(x, x[corners[-1]] + np.array([0, 0.01 * (x[-1] - x[0])]), side="right")
        corners.append(max(tied, within - 1))
    anchors = x[corners]
    fitted = _local_polynomial(x, y, prior, anchors, span, 1)
    for _ in range(3):
        residuals = np.abs(y - np.interp(x, anchors, fitted))
        scale = 6 * np.median(residuals)
        if scale <= 1e-7 * residuals.mean():
            break
        robust = (1 - np.minimum(residuals / scale, 1) ** 2) ** 2
        fitted = _local_polynomial(x, y, prior * robust, anchors, span, 1)
    return anchors, fitted


def local_quadratic(x: np.ndarray, y: np.ndarray, weights: np.ndarray, anchors: np.ndarray, span: float) -> np.ndarray:
    """Weighted local parabolas, evaluated at `anchors`."""
    order = np.argsort(x)
    return _local_polynomial(x[order], y[order], weights[order], anchors, span, 2)


def local_means(x: np.ndarray, columns: np.ndarray, span: float) -> np.ndarray:
    """Moving averages of each column (rows follow `x`), interpolated between the points of Loader's adaptive tree."""
    ordered = np.sort(x)
    anchors = np.unique(ordered[[0, -1]])
    while True:
        widths, gaps = _widths(ordered, anchors, span), np.diff(anchors)
        split = gaps > np.maximum(0.8 * np.minimum(widths[1:], widths[:-1]), 1e-3 * np.ptp(anchors))
        if not split.any():
            break
        anchors = np.sort(np.append(anchors, (anchors[:-1] + gaps / 2)[split]))
    means = np.empty((len(anchors), columns.shape[1]))
    for position, (anchor, width) in enumerate(zip(anchors, widths, strict=True)):
        distance = np.minimum(np.abs(x - anchor) / (width * (1 + 1e-9)), 1)
        near = 1 - distance * distance * distance
        near *= near * near
        means[position] = near @ columns / near.sum()
    if len(anchors) == 1:
        return means.repeat(len(x), axis=0)
    left = np.clip(np.searchsorted(anchors, x) - 1, 0, len(gaps) - 1)
    return means[left] + ((x - anchors[left]) / gaps[left])[:, None] * np.diff(means, axis=0)[left]

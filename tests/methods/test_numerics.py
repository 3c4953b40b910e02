"""The kernels against slow, obvious versions: dense model matrices, general optimisers and scipy's distributions."""

import numpy as np
import pytest
from scipy import interpolate, optimize, stats

from dtu_engine.stats import profile_dispersion
from dtu_engine.stats.exact_test import exact_test
from dtu_engine.stats.glm import fit_glm, informative_counts, maximise_dispersion, profile_likelihood
from dtu_engine.stats.linear import Model
from dtu_engine.stats.moderation import moderate
from dtu_engine.stats.tmm import tmm_library_sizes

X = np.column_stack([np.ones(8), np.linspace(-1, 1, 8) ** 2, [0, 1] * 4, [0] * 4 + [1] * 4])
SIZES = np.linspace(0.6, 1.5, 8)


def dense(paired):
    """The model matrix and sizes, with a column for each sample in DEXSeq's model."""
    return (np.block([[np.eye(8), X], [np.eye(8), 0 * X]]), np.tile(SIZES, 2)) if paired else (X, SIZES)


def log_likelihood(y, mean, dispersion):
    return stats.nbinom.logpmf(y, 1 / dispersion, 1 / (1 + dispersion * mean)).sum()


def adjusted_likelihood(y, mean, dispersion, matrix):
    weights = mean / (1 + dispersion * mean)
    return log_likelihood(y, mean, dispersion) - np.linalg.slogdet(matrix.T * weights @ matrix)[1] / 2


def draw(columns):
    return np.random.default_rng(0).negative_binomial(3, 3 / (3 + np.array([[15], [80], [5000]])), (3, columns)) * 1.0


@pytest.mark.parametrize("paired", [False, True])
def test_fit_solves_the_score_equations_of_the_dense_model(paired):
    matrix, sizes = dense(paired)
    counts = draw(len(matrix))
    fit = fit_glm(Model(X), counts, SIZES, 0.2, tested=2)
    for y, mean, deviance, information in zip(counts, fit.means, fit.deviance, fit.information, strict=True):
        coefficients = np.linalg.lstsq(matrix, np.log(mean / sizes))[0]
        assert sizes * np.exp(matrix @ coefficients) == pytest.approx(mean)
        assert matrix.T @ ((y - mean) / (1 + 0.2 * mean)) == pytest.approx(0, abs=1e-6)
        assert deviance == pytest.approx(2 * (log_likelihood(y, y, 0.2) - log_likelihood(y, mean, 0.2)))
        covariance = np.linalg.inv(matrix.T * (mean / (1 + 0.2 * mean)) @ matrix)
        assert np.linalg.inv(information) == pytest.approx(covariance[-2:, -2:])


@pytest.mark.parametrize("paired", [False, True])
def test_dispersion_is_the_mode_of_the_dense_cox_reid_posterior(paired):
    matrix, _ = dense(paired)
    counts = draw(len(matrix))
    means = fit_glm(Model(X), counts, SIZES, 0.2).means
    found = maximise_dispersion(Model(X), counts, means, np.full(3, 1e-3), np.full(3, 0.1), 2.0)

    def loss(log, y, mean):
        return (log - np.log(0.1)) ** 2 / 4 - adjusted_likelihood(y, mean, np.exp(log), matrix)

    best = [optimize.minimize_scalar(loss, bounds=(-8, 2), args=row).x for row in zip(counts, means, strict=True)]
    assert np.log(found) == pytest.approx(best, abs=1e-3)


def test_profile_likelihood_refits_at_each_dispersion():
    counts, grid = draw(8), np.array([0.001, 0.1, 10])
    slow = [
        [adjusted_likelihood(y, fit_glm(Model(X), y[None], SIZES, point).means[0], point, X) for point in grid]
        for y in counts
    ]
    assert np.diff(profile_likelihood(Model(X), counts, SIZES, grid)) == pytest.approx(np.diff(slow), abs=2e-3)


def test_peaks_are_those_of_a_cubic_spline():
    steps = np.arange(21)
    curves = np.array([-np.cosh((steps - top) / 4) + steps / 20 for top in (-5, 6.3, 11.9, 30)])
    fine = np.linspace(0, 20, 20001)
    expected = fine[interpolate.CubicSpline(steps, curves.T)(fine).argmax(axis=0)]
    assert np.log2(profile_dispersion._peaks(curves) / profile_dispersion.GRID[0]) == pytest.approx(expected, abs=2e-3)


def test_a_silent_group_gives_no_degrees_of_freedom():
    counts = np.array([[0, 0, 0, 0, 5e6, 4e6, 6e6, 5e6], [3, 0, 0, 0, 9, 0, 2, 1], [0] * 8])
    informative, df = informative_counts(Model(X[:, [0, 3]]), counts, SIZES)
    assert informative.sum(axis=1).tolist() == [4, 8, 0]
    assert df.tolist() == [3, 6, 0]


def test_weighted_least_squares_matches_lstsq():
    rng = np.random.default_rng(1)
    values, weights = rng.normal(size=(1, 8)), rng.uniform(size=(1, 8))
    fit, root = Model(X).least_squares(values, weights, tested=2), np.sqrt(weights[0])
    coefficients, squares, *_ = np.linalg.lstsq(X * root[:, None], values[0] * root)
    assert fit.coefficients[0] == pytest.approx(coefficients)
    assert fit.squares == pytest.approx(squares)
    assert np.linalg.inv(fit.information[0]) == pytest.approx(np.linalg.inv(X.T * weights @ X)[-2:, -2:])


def test_exact_test_is_a_beta_binomial_tail_at_equal_library_sizes():
    counts, first = np.array([[3, 5, 20, 31, 12], [40, 55, 2, 0, 9]]) * 1.0, np.arange(5) < 2
    expected = [2 * stats.betabinom.cdf(8, 71, 20, 30), 2 * stats.betabinom.sf(94, 106, 20, 30)]
    assert exact_test(counts, np.full(5, 1e6), np.full(2, 0.1), first) == pytest.approx(expected)


def test_moderation_finds_the_prior():
    rng = np.random.default_rng(2)
    df = rng.choice([4.0, 8.0], 8000)
    assert moderate(2 * rng.f(df, 6), df).prior_df == pytest.approx(6, rel=0.15)


def test_tmm_ignores_a_few_rows_that_take_half_the_reads():
    counts = np.random.default_rng(4).poisson(np.geomspace(50, 5000, 1000)[:, None] * [1, 2]).astype(float)
    counts[-50:, 0] *= 6
    first, second = tmm_library_sizes(counts)
    assert second / first == pytest.approx(2, rel=0.02)

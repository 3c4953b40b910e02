"""Fits that eliminate the donors' coefficients, against the same model in a coding that hides the donors."""

import numpy as np
import pytest

from dtu_engine.design.elimination import independent_columns
from dtu_engine.stats.glm import fit_glm, informative_counts, maximise_dispersion, profile_likelihood
from dtu_engine.stats.linear import Model

RNG = np.random.default_rng(0)
DONOR = RNG.permutation(np.repeat(np.arange(7), [3, 3, 2, 4, 3, 1, 4]))
SAMPLES = len(DONOR)
MATRIX = np.column_stack(
    [np.ones(SAMPLES), RNG.normal(size=SAMPLES), np.eye(7)[DONOR, 1:], np.eye(3)[np.arange(SAMPLES) % 3, 1:]]
)
SIZES = RNG.uniform(0.5, 2, SAMPLES)
PAIRED, DENSE = Model(MATRIX), Model(-MATRIX)


def draw(columns):
    return np.random.default_rng(1).negative_binomial(3, 3 / (3 + np.array([[15], [80], [5000]])), (3, columns)) * 1.0


def test_the_donors_are_found_and_the_tested_columns_are_kept():
    assert (PAIRED.eliminated(2).blocks, DENSE.eliminated(2).blocks) == (6, 0)
    one_way = Model(np.column_stack([np.ones(SAMPLES), np.eye(7)[DONOR, 1:]]))
    assert [one_way.eliminated(tested).blocks for tested in (0, 1, 6)] == [6, 5, 0]
    assert one_way.is_one_way and not PAIRED.is_one_way


@pytest.mark.parametrize("columns", [SAMPLES, 2 * SAMPLES])
def test_glms_and_dispersions_are_those_of_the_dense_model(columns):
    counts = draw(columns)
    ours, dense = (fit_glm(model, counts, SIZES, 0.2, tested=2) for model in (PAIRED, DENSE))
    assert ours.coefficients == pytest.approx(-dense.coefficients)
    for name in ("means", "deviance", "information", "leverage"):
        assert getattr(ours, name) == pytest.approx(getattr(dense, name))
    found = [maximise_dispersion(model, counts, ours.means, np.full(3, 0.01)) for model in (PAIRED, DENSE)]
    assert found[0] == pytest.approx(found[1])


@pytest.mark.parametrize("silent", [[], [0], [3], [0, 1, 2]])
def test_donors_without_reads_drop_out(silent):
    counts, grid = draw(SAMPLES) * ~np.isin(DONOR, silent), np.array([0.01, 0.1, 1])
    (informative, df), expected = (informative_counts(model, counts, SIZES) for model in (PAIRED, DENSE))
    assert (informative == expected[0]).all() and (df == expected[1]).all()
    ours, dense = (profile_likelihood(model, counts, SIZES * informative, grid) for model in (PAIRED, DENSE))
    assert np.diff(ours) == pytest.approx(np.diff(dense))


def test_least_squares_match_lstsq():
    values, weights = np.log(draw(SAMPLES)[2:]), np.random.default_rng(2).uniform(size=(1, SAMPLES))
    fits = PAIRED.least_squares(values, weights, 2), PAIRED.ordinary_least_squares(values, 2)
    for fit, own in zip(fits, (weights[0], np.ones(SAMPLES)), strict=True):
        coefficients, squares, *_ = np.linalg.lstsq(MATRIX * np.sqrt(own)[:, None], values[0] * np.sqrt(own))
        assert fit.coefficients[0] == pytest.approx(coefficients)
        assert (fit.squares[0], fit.df[0]) == pytest.approx((squares[0], SAMPLES - MATRIX.shape[1]))
        assert np.linalg.inv(fit.information[0]) == pytest.approx(np.linalg.inv(MATRIX.T * own @ MATRIX)[-2:, -2:])
    assert PAIRED.project(values)[0] == pytest.approx(MATRIX @ coefficients)
    assert PAIRED.eliminated().solver == pytest.approx(np.linalg.pinv(MATRIX))


@pytest.mark.parametrize("seed", range(20))
def test_independent_columns_are_those_that_raise_the_rank(seed):
    of_donors = np.column_stack([DONOR < 3, DONOR % 2, 1e4 * np.sin(DONOR), DONOR == 0, DONOR == 2, DONOR < 0])
    matrix = np.random.default_rng(seed).permutation(np.hstack([MATRIX, of_donors]), axis=1)
    ranks = [0, *(np.linalg.matrix_rank(matrix[:, : end + 1]) for end in range(matrix.shape[1]))]
    assert independent_columns(matrix).tolist() == np.flatnonzero(np.diff(ranks)).tolist()

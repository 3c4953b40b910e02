"""The default test's parts against slow, obvious calculations."""

import numpy as np
import pytest
from scipy import stats

from dtu_engine import Settings
from dtu_engine.design.formula import build_design
from dtu_engine.methods.adaptive import adaptive_q_values, cauchy_combination
from dtu_engine.stats.hidden_factors import complete_factors, residual_spectrum
from dtu_engine.stats.multiple_testing import benjamini_hochberg
from dtu_engine.stats.nested import NestedModels
from dtu_engine.stats.variance_prior import fit_prior, information, scores
from tests.core.studies import sheet


@pytest.mark.parametrize("factor_count", [0, 2])
def test_nested_fits_equal_generalised_least_squares(factor_count):
    rng = np.random.default_rng(0)
    table = sheet("ABC" * 4, donor=np.repeat(list("wxyz"), 3), age=rng.uniform(20, 60, 12).round(2))
    design = build_design(table, Settings(design="~ donor + age + condition"))
    values, weights, factors = (
        rng.normal(size=(5, 12)),
        rng.uniform(0.2, 3, (5, 12)),
        rng.normal(size=(12, factor_count)),
    )
    weights[1, 4] = weights[2, :3] = weights[3, 2::3] = 0
    for contrast in design.contrasts:
        models = NestedModels.of(design, contrast)
        assert models.blocks.max() == 3
        fit = models.fit(values, weights, factors, np.full(5, 0.7))
        for row, seen in enumerate(weights > 0):
            covariance = np.diag(1 / weights[row, seen]) + 0.7 * factors[seen] @ factors[seen].T
            whiten = np.linalg.inv(np.linalg.cholesky(covariance))
            y, squares, ranks = whiten @ values[row, seen], [], []
            for matrix in (design.matrix, design.reduced_matrix(contrast)):
                x = whiten @ matrix[seen]
                coefficients, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-10)
                squares.append(np.sum((y - x @ coefficients) ** 2))
                ranks.append(rank)
            assert fit.residual_squares[row] == pytest.approx(squares[0])
            assert fit.explained_squares[row] == pytest.approx(squares[1] - squares[0], abs=1e-9)
            assert (fit.residual_df[row], fit.explained_df[row]) == (seen.sum() - ranks[0], ranks[0] - ranks[1])


def test_scores_and_information_are_those_of_the_f_density():
    df, prior_df, step = np.array(4.0), np.array(7.0), 1e-6
    ratio = stats.f.ppf((np.arange(200_000) + 0.5) / 200_000, df, prior_df)
    by_scale, by_df = scores(ratio, df, prior_df)
    density = stats.f.logpdf(ratio, df, prior_df)
    assert np.allclose((stats.f.logpdf(ratio, df, prior_df, scale=1 + step) - density) / step, by_scale, atol=1e-4)
    assert np.allclose((stats.f.logpdf(ratio, df, prior_df * (1 + step)) - density) / step, by_df, atol=1e-4)
    products = [np.mean(by_scale**2), np.mean(by_scale * by_df), np.mean(by_df**2)]
    assert information(df, prior_df) == pytest.approx(products, rel=0.01)


def test_the_prior_recovers_its_parameters():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (3, 30_000))
    scale, prior_df = np.exp(x[0] ** 2 - x[1] + 0.5 * x[0] * x[2]), 6 * np.exp(0.7 * x[2])
    prior = fit_prior(scale * rng.f(4, prior_df), np.full(30_000, 4.0), x, np.arange(30_000), 30_000)
    assert np.abs(np.log(prior.scale / scale)).mean() < 0.04
    assert np.abs(np.log(prior.df / prior_df)).mean() < 0.1


def factor_of(pattern, loading_sd):
    rng = np.random.default_rng(0)
    contrast = np.repeat([-1, 1], 5) / np.sqrt(10)
    values = rng.normal(size=(5000, 10)) + np.outer(rng.normal(0, loading_sd, 5000), pattern)
    effects = np.outer(values @ contrast, contrast)
    residuals = values - effects - values.mean(axis=1, keepdims=True)
    return complete_factors(residual_spectrum(residuals, 8, 5000), residuals, effects, np.ones(5000), 8), contrast


def test_a_factor_is_found_with_its_part_along_the_contrast():
    pattern = np.array([1, 1, 1, 1, -1, 1, -1, -1, -1, -1])
    factors, _ = factor_of(pattern, 0.7)
    assert factors.shape == (10, 1)
    assert abs(np.corrcoef(factors[:, 0], pattern)[0, 1]) > 0.98
    assert factor_of(pattern, 0)[0].shape == (10, 0)


def test_a_factor_that_follows_the_contrast_is_cut_to_what_chance_allows():
    factors, contrast = factor_of(np.array([0, 0, 0, 0, 0, 0.8, 0.9, 1, 1.1, 1.2]), 10)
    along = factors[:, 0] @ contrast
    assert abs(along) / np.sqrt(np.sum(factors**2) - along**2) == pytest.approx(stats.t.isf(0.0005, 8) / np.sqrt(8))


def test_the_cauchy_combination_of_equal_p_values_is_that_value():
    p = np.array([1e-40, 1e-40, 0.3, np.nan, 0.3, np.nan])
    combined = cauchy_combination(p, np.arange(1.0, 7), np.array([0, 0, 1, 1, 1, 2]), 4)
    np.testing.assert_allclose(combined, [1e-40, 0.3, np.nan, np.nan])


def test_q_values_gain_only_when_many_genes_change():
    null = (np.arange(1000) + 0.5) / 1000
    np.testing.assert_allclose(adaptive_q_values(null), benjamini_hochberg(null))
    crowded = np.append(np.full(1000, 1e-8), null)
    assert adaptive_q_values(crowded)[1020] / benjamini_hochberg(crowded)[1020] == pytest.approx(0.5, abs=0.02)

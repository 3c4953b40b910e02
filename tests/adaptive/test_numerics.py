"""The default test's parts against slow, obvious calculations."""

import numpy as np
import pytest
from scipy import stats

from dtu_engine import Settings
from dtu_engine.design.formula import build_design
from dtu_engine.stats import nested
from dtu_engine.stats.hidden_factors import residual_factors, robust_slopes
from dtu_engine.stats.hypothesis_weights import call_weights, weighted_q_values
from dtu_engine.stats.multiple_testing import benjamini_hochberg, cauchy_combination
from dtu_engine.stats.variance_prior import fit_prior, information, scores
from tests.core.studies import sheet


@pytest.mark.parametrize(("formula", "blocks"), [("~ donor + age + condition", 4), ("~ age + condition", 3)])
def test_nested_fits_equal_weighted_least_squares(formula, blocks):
    rng = np.random.default_rng(0)
    table = sheet("ABC" * 4, donor=np.repeat(list("wxyz"), 3), age=rng.uniform(20, 60, 12).round(2))
    design = build_design(table, Settings(design=formula))
    values, weights = rng.normal(size=(5, 12)), rng.uniform(0.2, 3, (5, 12))
    weights[1, 4] = weights[2, :3] = weights[3, 2::3] = 0
    model = nested.BlockModel.of(design)
    assert model.blocks.max() + 1 == blocks
    nulls = zip(map(model.without, nested.tested_directions(design)), design.contrasts, strict=True)
    for fitted, matrix in [(model, design.matrix), *((null, design.reduced_matrix(c)) for null, c in nulls)]:
        fit = fitted.fit(values, weights)
        for row, roots in enumerate(np.sqrt(weights)):
            x, y = roots[:, None] * matrix, roots * values[row]
            coefficients, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-10)
            assert fit.residuals[row] == pytest.approx(y - x @ coefficients, abs=1e-9)
            assert fit.df[row] == np.count_nonzero(roots) - rank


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
    prior = fit_prior(scale * rng.f(4, prior_df), np.full(30_000, 4.0), x, np.arange(30_000), ridge=40)
    assert np.abs(np.log(prior.scale / scale)).mean() < 0.04
    assert np.abs(np.log(prior.df / prior_df)).mean() < 0.1


def test_a_factor_is_found_with_its_part_along_the_contrast():
    rng, contrast = np.random.default_rng(0), np.repeat([-1, 1], 5) / np.sqrt(10)
    pattern = np.array([1, 1, 1, 1, -1, 1, -1, -1, -1, -1])
    plain = rng.normal(size=(5000, 10))
    centring = np.eye(10) - 0.1 - np.outer(contrast, contrast)
    assert len(residual_factors(plain @ centring, 8, 5000, 10)) == 0
    values = plain + np.outer(rng.normal(0, 0.7, 5000), pattern)
    factors = residual_factors(values @ centring, 8, 5000, 10)
    (strength,) = factors.strengths
    loadings = values @ factors.directions * strength / (1 + strength)
    effects = values @ contrast + rng.normal(0, 10, 5000) * (np.arange(5000) < 500)
    whole = factors.directions[:, 0] + robust_slopes(loadings, effects[:, None])[0] * contrast
    assert abs(np.corrcoef(whole, pattern)[0, 1]) > 0.99


def test_the_cauchy_combination_of_equal_p_values_is_that_value():
    p = np.array([1e-40, 1e-40, 0.3, np.nan, 0.3, np.nan])
    combined = cauchy_combination(p, np.arange(1.0, 7), np.array([0, 0, 1, 1, 1, 2]), 4)
    np.testing.assert_allclose(combined, [1e-40, 0.3, np.nan, np.nan])


def test_q_values_gain_only_when_many_genes_change():
    null = (np.arange(1000) + 0.5) / 1000
    np.testing.assert_allclose(weighted_q_values(null, np.zeros((1, 1000)), 0.1), benjamini_hochberg(null))
    crowded = np.append(np.full(1000, 1e-8), null)
    gain = weighted_q_values(crowded, np.zeros((1, 2000)), 0.1)[1020] / benjamini_hochberg(crowded)[1020]
    assert gain == pytest.approx(0.5, abs=0.02)


def test_weights_find_more_at_the_same_fdr_where_a_trait_predicts_changes():
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(3, 20_000))
    changed = (traits[0] > 0.8) & (rng.random(20_000) < 0.4)
    p = stats.norm.sf(rng.normal(size=20_000) + 2.5 * changed)
    plain, weighted = benjamini_hochberg(p) <= 0.05, weighted_q_values(p, traits, 0.1) <= 0.05
    assert np.mean(~changed[weighted]) < 0.065
    assert weighted.sum() > 1.4 * plain.sum()


def test_a_lone_call_does_not_raise_its_own_weight():
    traits = np.random.default_rng(0).normal(size=(3, 2000))
    assert max(call_weights(np.arange(2000) == lucky, traits)[lucky] for lucky in range(30)) < 1.1


@pytest.mark.parametrize("is_call", [True, False])
def test_one_exception_with_extreme_traits_leaves_the_weights_sound(is_call):
    traits = np.random.default_rng(0).exponential(size=(3, 3000))
    traits[:, 0] = 20
    weights = call_weights((np.arange(3000) == 0) == is_call, traits)
    assert weights.mean() == pytest.approx(1) and np.median(weights) > 0.5

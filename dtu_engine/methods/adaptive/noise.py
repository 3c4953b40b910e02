"""What the whole study says about its noise: how it falls with depth, which samples have more, and what they share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dtu_engine.design.model import Contrast, Design
from dtu_engine.methods.adaptive.rows import Rows
from dtu_engine.stats.hidden_factors import complete_factors, residual_spectrum
from dtu_engine.stats.nested import NestedFit, NestedModels
from dtu_engine.stats.sample_weights import log_sample_variances, standardised, typical_weights
from dtu_engine.stats.variance_prior import USUAL_DF, VariancePrior, fit_prior

ENOUGH_GENES = 50
"""With fewer, nothing is learnt about the samples."""
TECHNICAL_SHARES = (0.0, 0.15, 0.3, 0.5, 0.75)
_TRAINING_ROWS = 10_000
_TRAINING_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Noise:
    design: Design
    models: NestedModels
    technical_share: float
    """The part of the variance beyond counting noise that still falls with depth, as that of ambiguous reads does."""
    sample_variances: np.ndarray
    factors: np.ndarray
    """Samples by hidden factors."""

    def summarise(self, rows: Rows, exposure: np.ndarray) -> np.ndarray:
        """Per row: the effect's mean square and df, and the residual variance and df."""
        response, depth, base = rows.matrices()
        counting = _counting_share(rows, *_first_variance(self.models, rows, response, depth, base))
        weights = _by_depth(depth, base, counting, self.technical_share) / self.sample_variances
        fit = self.models.fit(response, weights, self.factors, exposure / rows.precision)
        variance, df = _variance(fit, rows)
        # Where a few samples decide the contrast, as in 3 against 80, one outlier among them would barely show in the
        # pooled variance. So their own scatter counts for more, if it is clearly larger.
        squares = fit.residuals**2
        excess = squares @ self._influence / (squares @ np.ones(squares.shape[1]) + 1e-300) * self.design.residual_df
        variance *= 1 + np.maximum(excess - 1.5, 0) / 2
        return np.array([fit.explained_squares / np.maximum(fit.explained_df, 1), fit.explained_df, variance, df])

    @cached_property
    def _influence(self) -> np.ndarray:
        """Weights of the squared residuals in the contrast's sandwich variance (HC2)."""
        free = self.models.residual_shares(np.ones(len(self.design.matrix)))
        share = np.where(free > 1e-6, (self.models.tested**2).sum(axis=1), 0)
        return share / (share.sum() + 1e-300) / free.clip(1e-6)


def learn_noise(rows: Rows, design: Design, contrast: Contrast) -> tuple[Noise, Rows, np.ndarray]:
    """The noise model, the rows on the scale that suits their noise, and their exposure to hidden factors."""
    samples, models = len(design.matrix), NestedModels.of(design, contrast)
    noise = Noise(design, models, 0.3, np.ones(samples), np.empty((samples, 0)))
    if rows.gene_count < ENOUGH_GENES:
        return noise, rows, np.ones(len(rows))
    chosen = rows.training(min(_TRAINING_ROWS, _TRAINING_CELLS // samples))
    some = rows.take(chosen)
    response, depth, base = some.matrices()
    first = _first_variance(models, some, response, depth, base)
    whole_prior = fit_prior(*first, rows.covariates, chosen, some.gene_count)
    prior = VariancePrior(whole_prior.scale[chosen], whole_prior.df[chosen])
    rows, some = replace(rows, expected=whole_prior.scale), replace(some, expected=prior.scale)
    counting = _counting_share(some, *first)
    technical_share = min(
        TECHNICAL_SHARES, key=lambda share: _deviance(models, some, response, _by_depth(depth, base, counting, share))
    )
    weights = _by_depth(depth, base, counting, technical_share)
    # A batch shifts log odds by much the same everywhere, which stands out most in deep, balanced, quiet features.
    exposure = rows.precision * rows.unit / whole_prior.scale
    exposure /= exposure[chosen].mean()

    # Log odds show a loss or gain of a minor feature best, but the mean of a log depends on the noise, which may differ
    # between groups. So the offset grows with the noise, and with the number of samples that could detect the bias.
    if all(len(term) == 1 for term in design.terms):
        rows = replace(rows, offset=2 * samples * whole_prior.scale / rows.precision)
        response = rows.take(chosen).matrices()[0]

    logs = log_sample_variances(models, response, weights, prior)
    sample_variances = np.exp(_clear_departures(logs, design.residual_df, some.gene_count))
    weights /= sample_variances
    residuals, effects = standardised(models.fit(response, weights), prior)
    spectrum = residual_spectrum(residuals, design.residual_df, some.gene_count)
    factors = complete_factors(spectrum, residuals, effects, exposure[chosen], design.residual_df)
    factors /= np.sqrt(typical_weights(weights))[:, None]
    noise = replace(noise, technical_share=technical_share, sample_variances=sample_variances)
    return replace(noise, factors=factors), rows, exposure


def _by_depth(depth: np.ndarray, base: np.ndarray, counting: np.ndarray, technical_share: float) -> np.ndarray:
    """Inverse variances, when the share `counting` and `technical_share` of the rest go with 1 / depth."""
    falling = (counting + technical_share * (1 - counting))[:, None]
    return base * depth / (falling + (1 - falling) * depth)


def _first_variance(
    models: NestedModels, rows: Rows, response: np.ndarray, depth: np.ndarray, base: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The residual variance and its degrees of freedom, with weights that suit the usual biological noise."""
    return _variance(models.fit(response, _by_depth(depth, base, rows.counting_variance, 0)), rows)


def _counting_share(rows: Rows, variance: np.ndarray, df: np.ndarray) -> np.ndarray:
    """The share of each row's variance that sampling reads explains."""
    moderated = VariancePrior(rows.expected, np.array(USUAL_DF)).posterior(variance, df)
    return np.minimum(rows.counting_variance / moderated, 1)


def _variance(fit: NestedFit, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The residual variance, kept off zero because small counts can agree exactly, and its degrees of freedom."""
    variance = fit.residual_squares / np.maximum(fit.residual_df, 1) + 0.05 * rows.counting_variance
    return variance, fit.residual_df


def _deviance(models: NestedModels, rows: Rows, response: np.ndarray, weights: np.ndarray) -> float:
    """Minus twice the restricted log likelihood of the weights, with each row's variance profiled out."""
    fit = models.fit(response, weights)
    of_rows = fit.residual_df @ np.log(_variance(fit, rows)[0]) + fit.log_determinant.sum()
    return round((of_rows - np.log(weights[weights > 0]).sum()) / len(rows), 8)


def _clear_departures(logs: np.ndarray, df: int, genes: int) -> np.ndarray:
    """Among few samples a noisy one and a batch look alike, and factors deal with a batch better. So a sample's log
    variance is shrunk, to zero unless it stands out."""
    unclear = max(3 / df, 4 / np.sqrt(genes))
    return logs * np.maximum(1 - (unclear / (np.abs(logs) + 1e-9)) ** 2, 0)

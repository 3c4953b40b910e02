"""What the whole study says about its noise: how much rows of a kind have, which samples have more, what they share."""

from dataclasses import dataclass, replace

import numpy as np

from dtu_engine.design.model import Design
from dtu_engine.methods.adaptive.rows import Rows
from dtu_engine.methods.adaptive.tuning import Tuning
from dtu_engine.stats.hidden_factors import Factors, residual_factors
from dtu_engine.stats.nested import BlockModel, Fit
from dtu_engine.stats.sample_weights import log_sample_variances, moderated_deviation, typical_weights
from dtu_engine.stats.variance_prior import USUAL_DF, VariancePrior, fit_prior

_STANDARD_ERRORS = 4
"""Below this over the root of the number of genes, a sample's log variance may be chance."""


@dataclass(frozen=True, eq=False)
class Noise:
    model: BlockModel
    tuning: Tuning
    technical_share: float
    """The share of the dispersion beyond counting noise that still falls with depth, as with ambiguous reads."""
    sample_variances: np.ndarray
    """Against the median sample, at equal depth."""
    typical_weights: np.ndarray
    """Each sample's weight in the average row."""
    factors: Factors

    def weights(self, rows: Rows) -> np.ndarray:
        """Rows by samples: inverse variances."""
        return depth_weights(rows, counting_shares(rows, self.model), self.technical_share) / self.sample_variances

    def factor_shares(self, rows: Rows) -> np.ndarray:
        """Rows by factors: the share of the variance along each factor's direction that the factor explains."""
        variance = np.outer(rows.exposure, self.factors.strengths)
        return variance / (1 + variance)

    def loadings(self, rows: Rows, fit: Fit) -> np.ndarray:
        """Rows by factors: the best linear prediction of how much of each factor is in the row."""
        return fit.residuals @ self.factors.directions * self.factor_shares(rows)

    def without_factors(self, rows: Rows, fit: Fit) -> Fit:
        """Shrink the residuals along each factor to the size that they have in other directions."""
        excess = fit.residuals @ self.factors.directions * (1 - np.sqrt(1 - self.factor_shares(rows)))
        return replace(fit, residuals=fit.residuals - excess @ self.factors.directions.T)


def learn_noise(rows: Rows, design: Design, model: BlockModel, tuning: Tuning) -> tuple[Noise, Rows]:
    """Steps 2 to 5: the noise of the study, and the rows with their expected dispersion, scale and exposure."""
    ones = np.ones(len(design.matrix))
    noise = Noise(model, tuning, float(np.median(tuning.technical_shares)), ones, ones, Factors.none(len(ones)))
    if rows.gene_count < tuning.enough_genes:
        return noise, rows
    training, first = rows.training, dispersion_prior(rows, noise)
    # A batch shifts log odds by much the same everywhere, which stands out most in deep, balanced, quiet features.
    exposure = rows.unit / first.scale
    rows = replace(rows, dispersion=first.scale, exposure=exposure / exposure[training].mean())
    rows = on_log_scale(rows, design, tuning)
    some, prior = rows.take(training), first.take(training)
    noise = replace(noise, technical_share=technical_share(some, model, tuning))
    noise = replace(noise, sample_variances=sample_variances(some, prior, noise, design.residual_df))
    weights = noise.weights(some)
    fit = model.fit(some.response, weights)
    residuals = fit.residuals / moderated_deviation(fit, prior)
    factors = residual_factors(residuals, design.residual_df, some.gene_count, tuning.most_factors)
    return replace(noise, typical_weights=typical_weights(weights), factors=factors), rows


def depth_weights(rows: Rows, counting_share: np.ndarray, technical_share: float) -> np.ndarray:
    """Step 2. Rows by samples: inverse variances, against a sample of mean depth.

    Counting noise falls with depth, and so does `technical_share` of the rest.
    """
    falling = (counting_share + technical_share * (1 - counting_share))[:, None]
    depth = rows.totals / rows.depth[:, None]
    return depth / (falling + (1 - falling) * depth)


def counting_shares(rows: Rows, model: BlockModel) -> np.ndarray:
    """Step 2. The share of each row's own variance that counting explains, from a first fit.

    A beta-binomial dispersion is (1 - r) / depth + r: in a single read, all noise looks like counting noise.
    """
    fit = model.fit(rows.response, depth_weights(rows, np.minimum(rows.counting / rows.dispersion, 1), 0))
    dispersion = np.maximum(rough_prior(rows).posterior(fit.variance, fit.df), rows.counting)
    correlation = (dispersion - rows.counting) / np.maximum(1 - rows.counting, dispersion)
    return (1 - correlation) * rows.counting / dispersion


def rough_prior(rows: Rows) -> VariancePrior:
    return VariancePrior(rows.dispersion, np.array(USUAL_DF))


def technical_share(rows: Rows, model: BlockModel, tuning: Tuning) -> float:
    """Step 2. The candidate of highest restricted likelihood, with each row's variance profiled out."""

    counting = counting_shares(rows, model)

    def deviance(share: float) -> float:
        weights = depth_weights(rows, counting, share)
        fit = model.fit(rows.response, weights)
        of_rows = fit.df @ np.log(fit.variance_above(rows.counting)) + fit.log_determinant.sum()
        return round((of_rows - np.log(weights[weights > 0]).sum()) / len(rows), 8)

    return min(tuning.technical_shares, key=deviance)


def sample_variances(rows: Rows, prior: VariancePrior, noise: Noise, df: int) -> np.ndarray:
    """Step 2. Among few samples a noisy one and a batch look alike, and factors deal with a batch better. So a sample's
    log variance is shrunk, to zero unless it stands out."""
    logs = log_sample_variances(noise.model, rows.response, noise.weights(rows), prior)
    unclear = max(noise.tuning.sample_doubt / df, _STANDARD_ERRORS / np.sqrt(rows.gene_count))
    return np.exp(logs * (1 - np.minimum(unclear / (np.abs(logs) + 1e-9), 1) ** 2))


def on_log_scale(rows: Rows, design: Design, tuning: Tuning) -> Rows:
    """Step 3. Log odds show a loss or gain of a minor feature best, but the mean of a log depends on the noise, which
    may differ between groups. So the offset grows with the noise, and with the samples that could detect the bias.

    An interaction depends on the scale, so its design keeps the plain share, in which effects are reported.
    """
    if any(len(term) > 1 for term in design.terms):
        return rows
    group_size = len(design.matrix) / max(len(design.groups), 2)
    return replace(rows, offset=tuning.log_offset * group_size * rows.dispersion)


def dispersion_prior(rows: Rows, noise: Noise) -> VariancePrior:
    """Step 4. Each row's prior, from the residual variances of the rows that resemble it."""
    some, tuning = rows.take(rows.training), noise.tuning
    fit = noise.without_factors(some, noise.model.fit(some.response, noise.weights(some)))
    baseline = rows.counting + tuning.usual_dispersion
    variance = fit.variance_above(some.counting) / baseline[rows.training]
    prior = fit_prior(variance, fit.df, rows.covariates, rows.training, tuning.ridge)
    # A prior that was learnt from a handful of genes is itself uncertain, and one gene has nobody to learn from.
    others = rows.gene_count - 1
    return VariancePrior(prior.scale * baseline, prior.df * others / (others + tuning.few_genes))


def with_heavy_tails(prior: VariancePrior, rows: Rows, tuning: Tuning) -> VariancePrior:
    """Step 4. Very noisy usage is far from normal: samples sit near 0 or 1, and a few can split by group by chance."""
    biological = np.maximum(prior.scale - rows.counting, 0)
    return VariancePrior(prior.scale, prior.df / (1 + tuning.tail_weight * biological * prior.df))

"""Checks of the residuals and p-values that warn of a hidden batch, an outlying sample or a wrong label.

They look at one well-covered feature of each gene, and work the same after any usage method. `sample_checks` puts
what they find about single samples into words.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special

from dtu_engine.counts import Counts
from dtu_engine.design.model import Contrast, Design
from dtu_engine.errors import Note, listing
from dtu_engine.result import Tests
from dtu_engine.stats.hidden_factors import Spectrum, residual_spectrum
from dtu_engine.stats.nested import NestedModels
from dtu_engine.stats.sample_weights import log_sample_variances, standardised
from dtu_engine.stats.variance_prior import fit_prior
from dtu_engine.thresholds import CALL_LEVEL

FEWEST_GENES = 50
MOST_GENES = 2000
OUTLIER_RATIO = 3.0
"""A sample's variance over the median sample's."""
BATCH_STRENGTH = 1.0
BATCH_SHARE = 0.1
"""A pattern is reported if it doubles the variance in its direction and makes up a tenth of all residual variance."""


@dataclass(frozen=True)
class Diagnosis:
    notes: list[Note] = field(default_factory=list)
    """Warnings about the study as a whole."""
    noisy: dict[str, float] = field(default_factory=dict)
    """The outlying samples, each with its variance over the median sample's."""
    mislabelled: dict[str, str] = field(default_factory=dict)
    """The samples that side with another group in most of the genes that were called, each with that group."""


def diagnose(counts: Counts, design: Design, tests: list[Tests], sharp_null: bool = True) -> Diagnosis:
    """`tests` has one entry per contrast, over all of `counts` and with q-values.

    Without `sharp_null` the test is for a change beyond a cut-off, and large p-values are as they should be.
    """
    if design.residual_df < 2:
        return Diagnosis()
    rows = _informative_features(counts)
    texts, noisy = _check_residuals(counts, design, rows) if len(rows) >= FEWEST_GENES else ([], {})
    mislabelled: dict[str, str] = {}
    for contrast, found in zip(design.contrasts, tests, strict=True):
        texts += _p_value_warnings(contrast, found.p_value[rows]) if sharp_null else []
        mislabelled |= _mislabelled(counts, design, contrast, found)
    return Diagnosis([Note(text=text, level="warning") for text in texts], noisy, mislabelled)


def _best_of_genes(counts: Counts, merit: np.ndarray, most: int) -> np.ndarray:
    """The feature of highest positive merit in each gene, for the `most` best genes."""
    rows = counts.best_in_gene(merit)
    rows = rows[merit[rows] > 0]
    return rows[np.argsort(-merit[rows], kind="stable")[:most]]


def _informative_features(counts: Counts) -> np.ndarray:
    reads = counts.feature_sums / len(counts.samples)
    own_totals = "total" in counts.layers
    totals = counts.layers["total"].mean(axis=1) if own_totals else counts.sum_by_gene(reads)[counts.gene_index]
    smaller_side = np.minimum(reads, totals - reads).round(6)
    return _best_of_genes(counts, np.where(smaller_side >= 10, smaller_side, 0), MOST_GENES)


def _weighted_usage(counts: Counts, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shallow samples are excused their noise in full, so that a small library is not taken for a bad one."""
    totals = counts.totals(rows)
    return np.nan_to_num(counts.usage(rows), posinf=0), np.minimum(totals / totals.mean(axis=1, keepdims=True), 1)


def _check_residuals(counts: Counts, design: Design, rows: np.ndarray) -> tuple[list[str], dict[str, float]]:
    """Warnings of a batch, and the outlying samples."""
    models = NestedModels.of(design, design.contrasts[0])
    usage, weights = _weighted_usage(counts, rows)
    fit = models.fit(usage, weights)
    depth = counts.totals(rows).mean(axis=1)
    mean = (counts.values[rows].mean(axis=1) / depth).clip(1e-6, 1 - 1e-6)
    variance = fit.residual_squares / np.maximum(fit.residual_df, 1) + 0.05 * mean * (1 - mean) / depth
    covariates = np.array([special.logit(mean), np.log(depth)])
    prior = fit_prior(variance, fit.residual_df, covariates, np.arange(len(rows)), len(rows))

    ratios = np.exp(log_sample_variances(models, usage, weights, prior))
    outlying = ratios >= OUTLIER_RATIO
    # Unequal noise is no batch. It is evened out where it is clear, so that it does not show as a pattern.
    uneven = outlying | (weights.mean(axis=0) < 0.5)
    residuals, _ = standardised(models.fit(usage, weights / np.where(uneven, ratios, 1)), prior)
    texts = _batch_warnings(design, residual_spectrum(residuals, design.residual_df, len(rows)))
    return texts, dict(zip(design.samples.index[outlying], ratios[outlying], strict=True))


def _batch_warnings(design: Design, spectrum: Spectrum) -> list[str]:
    if not len(spectrum.strengths):
        return []
    strength, pattern = spectrum.strengths[0], spectrum.directions[:, 0]
    share = strength / (design.residual_df + spectrum.strengths.sum())
    if strength < BATCH_STRENGTH or share < BATCH_SHARE:
        return []
    pattern = pattern * np.sign(pattern[np.abs(pattern).argmax()])
    high, low = (listing(design.samples.index[side * pattern > 0.3 * pattern.std()]) for side in (1, -1))
    column = _matching_column(design, pattern)
    remedy = (
        f"It follows the sheet's column '{column}': add that to the design."
        if column
        else "If you know what set them apart (date, lane, kit, sex), add it to the sheet and the design."
    )
    return [
        f"A hidden batch is likely: one pattern makes up {share:.0%} of the variation between replicates, with {high} "
        f"on one side and {low} on the other. {remedy}"
    ]


def _matching_column(design: Design, pattern: np.ndarray) -> str | None:
    """The unused column of the sheet that explains the pattern best, if any explains most of it."""
    basis = np.linalg.qr(design.matrix)[0]
    explained = {}
    for name in design.samples.columns.difference(["condition", *design.covariates]):
        columns = pd.get_dummies(design.samples[[name]]).to_numpy(float)
        if not np.isfinite(columns).all():
            continue
        directions, sizes, _ = np.linalg.svd(columns - basis @ (basis.T @ columns), full_matrices=False)
        directions = directions[:, sizes > 1e-8 * np.abs(columns).max(initial=1)]
        if left := design.residual_df - directions.shape[1]:
            # Adjusted R², since a column with many levels explains much of anything.
            explained[name] = 1 - (1 - np.sum((pattern @ directions) ** 2)) * design.residual_df / left
    best = max(explained, key=explained.__getitem__, default=None)
    return best if best is not None and explained[best] >= 0.6 else None


def _p_value_warnings(contrast: Contrast, p: np.ndarray) -> list[str]:
    p = p[~np.isnan(p)]
    if len(p) < FEWEST_GENES or (large := np.mean(p > 0.5)) < 0.65 + 1.5 / np.sqrt(len(p)):
        return []
    return [
        f"{contrast.name}: {large:.0%} of the well-covered genes have a p-value above 0.5, where half should at most. "
        "A batch or a pairing that the design lacks has this effect, and costs power."
    ]


def _mislabelled(counts: Counts, design: Design, contrast: Contrast, found: Tests) -> dict[str, str]:
    if contrast.reference is None or contrast.tested is None or found.gene_q_value is None:
        return {}
    called = (found.gene_q_value <= CALL_LEVEL)[counts.gene_index] & ~np.isnan(found.p_value)
    rows = _best_of_genes(counts, np.where(called, -np.log(found.p_value + 1e-300), 0), 200)
    if len(rows) < 20:
        return {}
    usage, weights = _weighted_usage(counts, rows)
    fit = NestedModels.of(design, contrast).fit(usage, weights)
    against = np.mean((fit.explained + fit.residuals) * fit.explained < 0, axis=0)
    other = {contrast.reference: contrast.tested, contrast.tested: contrast.reference}
    groups = design.sample_groups[against >= 0.7 + 1 / np.sqrt(len(rows))]
    return {sample: other[group] for sample, group in groups.items() if group in other}

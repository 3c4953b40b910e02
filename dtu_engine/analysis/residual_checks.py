"""Checks of the residuals and p-values that warn of a hidden batch, an outlying sample or a wrong label.

They look at one well-covered feature of each gene, and work the same after any usage method. `sample_checks` puts
what they find about single samples into words.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special

from dtu_engine.analysis.sample_checks import isolation
from dtu_engine.counts import Counts
from dtu_engine.design.model import Contrast, Design
from dtu_engine.design.terms import quoted
from dtu_engine.errors import Note, listing
from dtu_engine.methods.adaptive.tuning import TUNING
from dtu_engine.result import Tests
from dtu_engine.stats.hidden_factors import Factors, residual_factors
from dtu_engine.stats.multiple_testing import null_share
from dtu_engine.stats.nested import BlockModel, tested_directions
from dtu_engine.stats.sample_weights import log_sample_variances, moderated_deviation
from dtu_engine.stats.variance_prior import fit_prior
from dtu_engine.thresholds import CALL_LEVEL
from dtu_engine.views.samples import MAP_ROWS, stable_usage

FEWEST_GENES = 50
MOST_GENES = 2000
OUTLIER_RATIO = 3.0
"""A sample's variance over the median sample's."""
OUTLIER_ISOLATION = 1.6
"""An outlier is also far from every sample. One that only differs from its group's is usually of another batch."""
BATCH_STRENGTH = 1.0
BATCH_SHARE = 0.1
"""A pattern is reported if it doubles the variance in its direction and makes up a tenth of all residual variance."""
SLIGHT, UNMOVED = (0.05, 0.35), (0.7, 1.0)
"""Two ranges of p-values of equal width. A few large changes leave them equally full; many slight ones do not."""
WIDESPREAD_RATIO = 1.2
"""Slight changes are widespread if the first range is surely this much fuller than the second."""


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
    rows, model = _informative_features(counts), BlockModel.of(design)
    factors, noisy = Factors.none(len(design.matrix)), dict[str, float]()
    if len(rows) >= FEWEST_GENES:
        factors, noisy = _check_residuals(counts, design, model, rows)
    p_values = {contrast.name: found.p_value[rows] for contrast, found in zip(design.contrasts, tests, strict=True)}
    p_values = {name: p[~np.isnan(p)] for name, p in p_values.items() if sharp_null and np.sum(p >= 0) >= FEWEST_GENES}
    texts = _confounding_warnings(p_values, factors) + _batch_warnings(design, factors) + _p_value_warnings(p_values)
    mislabelled: dict[str, str] = {}
    for contrast, tested, found in zip(design.contrasts, tested_directions(design), tests, strict=True):
        mislabelled |= _mislabelled(counts, design, model, contrast, tested, found)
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


def _check_residuals(
    counts: Counts, design: Design, model: BlockModel, rows: np.ndarray
) -> tuple[Factors, dict[str, float]]:
    """The patterns that replicates share, and the outlying samples."""
    usage, weights = _weighted_usage(counts, rows)
    fit = model.fit(usage, weights)
    depth = counts.totals(rows).mean(axis=1)
    mean = (counts.values[rows].mean(axis=1) / depth).clip(1e-6, 1 - 1e-6)
    variance = fit.variance_above(mean * (1 - mean) / depth)
    covariates = np.array([special.logit(mean), np.log(depth)])
    prior = fit_prior(variance, fit.df, covariates, np.arange(len(rows)), TUNING.ridge)

    ratios = np.exp(log_sample_variances(model, usage, weights, prior))
    outlying = ratios >= OUTLIER_RATIO
    if outlying.any():
        best = stable_usage(np.where(weights > 0, usage, np.nan)[:MAP_ROWS])
        outlying &= isolation(best, design) >= OUTLIER_ISOLATION
    # Unequal noise is no batch. It is evened out where it is clear, so that it does not show as a pattern.
    uneven = outlying | (weights.mean(axis=0) < 0.5)
    fit = model.fit(usage, weights / np.where(uneven, ratios, 1))
    residuals = fit.residuals / moderated_deviation(fit, prior)
    factors = residual_factors(residuals, design.residual_df, len(rows), TUNING.most_factors)
    return factors, dict(zip(design.samples.index[outlying], ratios[outlying], strict=True))


def _confounding_warnings(p_values: dict[str, np.ndarray], factors: Factors) -> list[str]:
    """A batch that equals the groups leaves no residuals. All it shows is a slight change in very many genes."""

    def is_widespread(p: np.ndarray) -> bool:
        slight, unmoved = (np.sum((low < p) & (p <= high)) + 1 for low, high in (SLIGHT, UNMOVED))
        return bool(np.log(slight / unmoved / WIDESPREAD_RATIO) > 2 * np.sqrt(1 / slight + 1 / unmoved))

    shares = {name: 1 - null_share(p, np.ones(len(p))) for name, p in p_values.items() if is_widespread(p)}
    if not shares:
        return []
    amount = "about" if len(shares) == 1 else "up to"
    between = " Replicates also differ among themselves in a pattern that many genes share." if len(factors) else ""
    return [
        f"A batch may coincide with the groups. In {listing(shares, 3)}, {amount} {max(shares.values()):.0%} of the "
        f"well-covered genes change, many of them only slightly.{between} A strong treatment does this, and so does "
        "preparing or sequencing the groups apart; no test can tell which. If the groups were handled together, the "
        "calls stand. If not, many may be false: confirm them in samples that were."
    ]


def _batch_warnings(design: Design, factors: Factors) -> list[str]:
    if not len(factors):
        return []
    strength, pattern = factors.strengths[0], factors.directions[:, 0]
    share = strength / (design.residual_df + factors.strengths.sum())
    if strength < BATCH_STRENGTH or share < BATCH_SHARE:
        return []
    pattern = pattern * np.sign(pattern[np.abs(pattern).argmax()])
    high, low = (listing(design.samples.index[side * pattern > 0.3 * pattern.std()]) for side in (1, -1))
    remedy = _batch_remedy(design, _matching_column(design, pattern))
    return [
        f"A hidden batch is likely: one pattern makes up {share:.0%} of the variation between replicates, with {high} "
        f"on one side and {low} on the other. {remedy}"
    ]


def _batch_remedy(design: Design, column: str | None) -> str:
    if column is None:
        return "If you know what set them apart (date, lane, kit, sex, donor), add it to the sheet and run again."
    found, values = f"It follows the sheet's column '{column}'", design.samples[column]
    groups_of_values = design.sample_groups.groupby(values, observed=True).nunique()
    if values.dtype == "category" and groups_of_values.max() == 1 and "|" not in design.formula:
        # As a plain covariate it would take the groups' difference with it.
        return f"{found}. Samples that share it are not independent: add (1|{quoted(column)}) to the design."
    return f"{found}: add that to the design, unless it is itself a result of what you compare."


def _matching_column(design: Design, pattern: np.ndarray) -> str | None:
    """The unused column of the sheet that explains the pattern best, if any explains most of it."""
    explained = {}
    for name in design.samples.columns.difference([*design.grouping.columns, *design.covariates]):
        values = design.samples[name]
        if values.dtype == "category" and values.nunique() == len(values):
            continue
        columns = pd.get_dummies(values.to_frame()).to_numpy(float)
        if not np.isfinite(columns).all():
            continue
        directions, sizes, _ = np.linalg.svd(columns - design.least_squares.project(columns.T).T, full_matrices=False)
        directions = directions[:, sizes > 1e-8 * np.abs(columns).max(initial=1)]
        if left := design.residual_df - directions.shape[1]:
            # Adjusted R², since a column with many levels explains much of anything.
            explained[name] = 1 - (1 - np.sum((pattern @ directions) ** 2)) * design.residual_df / left
    best = max(explained, key=explained.__getitem__, default=None)
    return best if best is not None and explained[best] >= 0.6 else None


def _p_value_warnings(p_values: dict[str, np.ndarray]) -> list[str]:
    large = {name: share for name, p in p_values.items() if (share := np.mean(p > 0.5)) >= 0.65 + 1.5 / np.sqrt(len(p))}
    if not large:
        return []
    return [
        f"In {listing(large, 3)}, {min(large.values()):.0%} of the well-covered genes have a p-value above 0.5, where "
        "half should at most. A batch or a pairing that the design lacks has this effect, and costs power."
    ]


def _mislabelled(
    counts: Counts, design: Design, model: BlockModel, contrast: Contrast, tested: np.ndarray, found: Tests
) -> dict[str, str]:
    if contrast.reference is None or contrast.tested is None or found.gene_q_value is None:
        return {}
    called = (found.gene_q_value <= CALL_LEVEL)[counts.gene_index] & ~np.isnan(found.p_value)
    rows = _best_of_genes(counts, np.where(called, -np.log(found.p_value + 1e-300), 0), 200)
    if len(rows) < 20:
        return {}
    usage, weights = _weighted_usage(counts, rows)
    unexplained = model.without(tested).fit(usage, weights).residuals
    against = np.mean(unexplained * (unexplained - model.fit(usage, weights).residuals) < 0, axis=0)
    other = {contrast.reference: contrast.tested, contrast.tested: contrast.reference}
    groups = design.sample_groups[against >= 0.7 + 1 / np.sqrt(len(rows))]
    return {sample: other[group] for sample, group in groups.items() if group in other}

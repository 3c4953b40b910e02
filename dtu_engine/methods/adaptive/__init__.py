"""The default test: moderated weighted least squares on usage, with the noise learnt from the whole study.

The null hypothesis is that a feature's mean share of its gene (an event's PSI) does not change. docs/methods.md has
the model.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Contrast, Design
from dtu_engine.errors import Note
from dtu_engine.methods.adaptive.noise import Noise, learn_noise
from dtu_engine.methods.adaptive.rows import Rows, feature_rows, switch_rows
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.distributions import f_tail
from dtu_engine.stats.multiple_testing import benjamini_hochberg
from dtu_engine.stats.variance_prior import VariancePrior, fit_prior

WEIGHT_POWER = 2 / 3
SWITCH_WEIGHT = 3.0
"""In a gene's p-value, features near half usage count most, and a switch counts as much as three of them."""
TOLERATED_WIDTH = 0.05
"""Real but small changes widen the centre of the statistics too, so this much is left alone."""
_TRAINING_ROWS = 12_000


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Test each contrast of the design."""
    return [_test_contrast(counts, design, contrast, runtime) for contrast in design.contrasts]


def _test_contrast(counts: Counts, design: Design, contrast: Contrast, runtime: Runtime) -> Tests:
    features, untested = feature_rows(counts, design, contrast, runtime)
    p_value, statistic = np.full((2, len(counts.values)), np.nan)
    genes = len(counts.gene_sizes)
    if not len(features):
        return Tests(p_value, statistic, np.full(genes, np.nan), untested=untested)

    noise, features, exposure = learn_noise(features, design, contrast)
    found = _Statistics.of(features, noise, exposure, runtime)
    width = _null_width(found, features, noise)
    p_value[features.feature] = found.p_value(width)
    statistic[features.feature] = found.widened(width)
    parts = [(features.gene, p_value[features.feature], features.unit**WEIGHT_POWER)]

    switches, first, second = switch_rows(features)
    if len(switches):
        gaps = _Statistics.of(switches, noise, (exposure[first] + exposure[second]) / 2, runtime)
        top, rival = features.usage[first], features.usage[second]
        parts.append(
            (switches.gene, gaps.p_value(width), SWITCH_WEIGHT * (top * rival * (top + rival)) ** WEIGHT_POWER)
        )

    gene, p, weight = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    gene_p = cauchy_combination(p, weight, gene, genes)
    untested["too few samples have reads to fit the design"] = np.isnan(p_value)
    notes = _notes(contrast, noise, width)
    return Tests(p_value, statistic, gene_p, adaptive_q_values(gene_p), untested=untested, notes=notes)


@dataclass(frozen=True, eq=False)
class _Statistics:
    """Moderated F statistics; NaN where the samples with reads cannot give one."""

    f: np.ndarray
    effect_df: np.ndarray
    df: np.ndarray
    exposure: np.ndarray

    @classmethod
    def of(cls, rows: Rows, noise: Noise, exposure: np.ndarray, runtime: Runtime) -> Self:
        def summarise(chunk: slice) -> np.ndarray:
            return noise.summarise(rows.take(chunk), exposure[chunk])

        effect, effect_df, variance, df = np.hstack(runtime.map_rows(summarise, len(rows), rows.counts.chunk_size))
        effect[(effect_df == 0) | (df == 0)] = np.nan
        training = rows.training(_TRAINING_ROWS)
        prior = fit_prior(variance[training], df[training], rows.covariates, training, rows.gene_count)
        # Very noisy usage is far from normal: samples sit near 0 or 1, and a few can split by group by chance.
        wildness = np.maximum(prior.scale - rows.counting_variance, 0) / rows.precision
        prior = VariancePrior(prior.scale, prior.df / (1 + 0.3 * wildness * prior.df))
        # Replicates that agree better than counting allows are luck, or copies.
        moderated = np.maximum(prior.posterior(variance, df + 1e-9), rows.counting_variance)
        return cls(effect / moderated, effect_df, prior.df + df, exposure)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.f[rows], self.effect_df[rows], self.df[rows], self.exposure[rows])

    def widened(self, width: float) -> np.ndarray:
        return self.f / (1 + width * self.exposure)

    def p_value(self, width: float) -> np.ndarray:
        return f_tail(self.widened(width), self.effect_df, self.df)


def _null_width(found: _Statistics, rows: Rows, noise: Noise) -> float:
    """The extra variance that a batch which coincides with the contrast, and so left no residuals, seems to add.

    The centre of the p-values suggests a value (Efron 2004), but so do many small real changes. It is therefore
    limited by how much the residuals show of batches, and by the chance that one hides so well among so many samples.
    """
    limit = max(3.5 * noise.spread * min(4 / noise.design.residual_df, 1) ** 4, min(noise.spread / 2, 0.1))
    if limit <= TOLERATED_WIDTH:
        return 0.0
    some = found.take(rows.training(4000))

    def too_narrow(width: float) -> bool:
        p = some.p_value(width)
        central = p > 0.15
        exposure = some.exposure[central]
        return bool(exposure / (1 + width * exposure) @ (p[central] - 0.575) < 0)

    if not too_narrow(TOLERATED_WIDTH):
        return 0.0
    low, high = TOLERATED_WIDTH, limit
    for _ in range(7):
        middle = (low + high) / 2
        low, high = (middle, high) if too_narrow(middle) else (low, middle)
    return high - TOLERATED_WIDTH


def cauchy_combination(p: np.ndarray, weight: np.ndarray, gene: np.ndarray, genes: int) -> np.ndarray:
    """Per gene, the p-value of Liu and Xie (2020), whose tail holds however the features are correlated."""
    tested = ~np.isnan(p)
    # Without the upper limit, one p-value of almost 1 would cancel any evidence.
    cauchy = 1 / np.tan(np.pi * p[tested].clip(1e-290, 0.99))
    total = np.bincount(gene[tested], weight[tested], genes)
    combined = np.arctan2(total, np.bincount(gene[tested], weight[tested] * cauchy, genes)) / np.pi
    return np.where(total > 0, combined, np.nan)


def adaptive_q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini-Hochberg, counting as null only the genes that a first pass at 5% leaves (Benjamini et al. 2006)."""
    q = benjamini_hochberg(p)
    tested = int(np.count_nonzero(~np.isnan(p)))
    null_share = 1.05 * (tested + 1 - np.sum(q <= 0.05 / 1.05)) / max(tested, 1)
    return np.maximum(q * min(null_share, 1), p)


def _notes(contrast: Contrast, noise: Noise, width: float) -> list[Note]:
    notes = []
    if count := noise.factors.shape[1]:
        patterns = "1 pattern" if count == 1 else f"{count} patterns"
        notes.append(Note(text=f"The test allowed for {patterns} of usage that samples share outside the design."))
    if width > 0.05:
        text = (
            f"{contrast.name}: small changes are so common that a batch may coincide with the comparison. To allow for "
            f"one, the test widened standard errors by about {np.sqrt(1 + width) - 1:.0%}; more replicates would tell."
        )
        notes.append(Note(text=text))
    return notes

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
    p_value[features.feature] = found.p_value
    statistic[features.feature] = found.f
    parts = [(features.gene, p_value[features.feature], features.unit**WEIGHT_POWER)]

    switches, first, second = switch_rows(features)
    if len(switches):
        gaps = _Statistics.of(switches, noise, (exposure[first] + exposure[second]) / 2, runtime)
        top, rival = features.usage[first], features.usage[second]
        parts.append((switches.gene, gaps.p_value, SWITCH_WEIGHT * (top * rival * (top + rival)) ** WEIGHT_POWER))

    gene, p, weight = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    gene_p = cauchy_combination(p, weight, gene, genes)
    untested["too few samples have reads to fit the design"] = np.isnan(p_value)
    notes = _notes(noise)
    return Tests(p_value, statistic, gene_p, adaptive_q_values(gene_p), untested=untested, notes=notes)


@dataclass(frozen=True, eq=False)
class _Statistics:
    """Moderated F statistics; NaN where the samples with reads cannot give one."""

    f: np.ndarray
    effect_df: np.ndarray
    df: np.ndarray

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
        return cls(effect / moderated, effect_df, prior.df + df)

    @property
    def p_value(self) -> np.ndarray:
        return f_tail(self.f, self.effect_df, self.df)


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


def _notes(noise: Noise) -> list[Note]:
    notes = []
    if count := noise.factors.shape[1]:
        patterns = "1 pattern" if count == 1 else f"{count} patterns"
        notes.append(Note(text=f"The test allowed for {patterns} of usage that samples share outside the design."))
    return notes

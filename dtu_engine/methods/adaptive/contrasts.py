"""The moderated F-test of each contrast, from one fit of the design."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from dtu_engine.compute.runtime import Runtime
from dtu_engine.design.model import Design
from dtu_engine.methods.adaptive.noise import Noise, dispersion_prior, rough_prior, with_heavy_tails
from dtu_engine.methods.adaptive.rows import TINY, Rows, compared_groups, unit_variance
from dtu_engine.stats.distributions import f_tail
from dtu_engine.stats.hidden_factors import robust_slopes
from dtu_engine.stats.nested import BlockModel, tested_directions
from dtu_engine.stats.sample_weights import moderated_deviation
from dtu_engine.stats.variance_prior import VariancePrior

_NO_FREEDOM = 1e-6
"""Fewer degrees of freedom than this are rounding error."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    null: BlockModel
    compared: np.ndarray
    """For each group, whether the contrast is about it."""
    directions: np.ndarray
    """Samples by the contrast's degrees of freedom, orthonormal: what the null model cannot fit in the average row."""
    leaning: np.ndarray
    """Factors by `directions`: each hidden factor's part along them, against a part of length 1 in the residuals."""


def hypotheses(rows: Rows, design: Design, noise: Noise, runtime: Runtime) -> list[Hypothesis]:
    """The null hypothesis of each contrast, with what the hidden factors add to it."""
    some = rows.take(rows.training)
    weights = noise.weights(some)
    fit = noise.model.fit(some.response, weights)
    deviation = moderated_deviation(fit, rough_prior(some))
    loadings = noise.loadings(some, fit) / deviation

    def hypothesis(contrast: tuple[np.ndarray, np.ndarray]) -> Hypothesis:
        tested, compared = contrast
        null = noise.model.without(tested)
        typical = np.tile(noise.typical_weights, (tested.shape[1], 1))
        directions = np.linalg.qr(null.fit(tested.T, typical).residuals.T)[0]
        effects = (null.fit(some.response, weights).residuals - fit.residuals) @ directions / deviation
        return Hypothesis(null, compared, directions, factor_leaning(loadings, effects, noise, design.residual_df))

    return runtime.map(hypothesis, list(zip(tested_directions(design), compared_groups(design), strict=True)))


def factor_leaning(loadings: np.ndarray, effects: np.ndarray, noise: Noise, df: int) -> np.ndarray:
    """Step 5. The regression of the rows' effects on their loadings, held back in two ways.

    A slope is in effect divided by its factor's strength. A weak factor may be no batch at all, only a trace of the
    response, which differs a little between replicates; taken in full, it would explain the response away. A factor
    that follows the contrast more closely than chance allows may be the response too, however strong.
    """
    strengths, tuning, size = noise.factors.strengths[:, None], noise.tuning, effects.shape[1]
    leaning = robust_slopes(loadings, effects) * strengths / (strengths + tuning.factor_doubt)
    limit = min(np.sqrt(size * special.fdtri(size, df, 1 - tuning.leaning_chance) / df), tuning.most_leaning)
    return leaning / np.maximum(np.linalg.norm(leaning, axis=1, keepdims=True) / limit, 1)


def f_tests(rows: Rows, design: Design, noise: Noise, nulls: list[Hypothesis], runtime: Runtime) -> np.ndarray:
    """Step 6. F statistics and p-values: 2 by contrasts by rows. NaN where the samples with reads cannot give one."""
    if not len(rows):
        return np.empty((2, len(nulls), 0))
    prior = with_heavy_tails(dispersion_prior(rows, noise), rows, noise.tuning)
    free = noise.model.residual_shares(noise.typical_weights)

    def of_chunk(chunk: slice) -> np.ndarray:
        fitted = _Fitted(rows.take(chunk), design, noise, free)
        return np.stack([fitted.f_test(null, prior.take(chunk)) for null in nulls], axis=1)

    return np.concatenate(runtime.map_rows(of_chunk, len(rows), rows.counts.chunk_size), axis=2)


class _Fitted:
    """Some rows under the whole design: all that their contrasts share. `free` is one minus each sample's leverage."""

    def __init__(self, rows: Rows, design: Design, noise: Noise, free: np.ndarray) -> None:
        self.rows, self.members, self.tuning, self.free = rows, design.members, noise.tuning, free
        self.weights = noise.weights(rows)
        self.fit = noise.model.fit(rows.response, self.weights)
        self.factor_shares, self.loadings = noise.factor_shares(rows), noise.loadings(rows, self.fit)
        self.squares = noise.without_factors(rows, self.fit).residuals ** 2

    def f_test(self, hypothesis: Hypothesis, prior: VariancePrior) -> np.ndarray:
        null = hypothesis.null.fit(self.rows.response, self.weights)
        explained, effect_df = null.residuals - self.fit.residuals, null.df - self.fit.df
        pooled, df, scale = self.pooled_variance(hypothesis.compared)
        variance = np.maximum(pooled, self.sandwich_variance(explained) / scale / self.tuning.sandwich_ratio)
        # Replicates that agree better than counting allows are luck, or copies.
        moderated = np.maximum(prior.posterior(variance, df + TINY), self.rows.counting) * scale
        f = self.effect_squares(explained, hypothesis) / np.maximum(effect_df, 1) / moderated
        f[(effect_df == 0) | (df < _NO_FREEDOM)] = np.nan
        return np.array([f, f_tail(f, effect_df, prior.df + df)])

    def effect_squares(self, explained: np.ndarray, hypothesis: Hypothesis) -> np.ndarray:
        """The contrast's sum of squares without the factors' predicted part, allowing for that prediction's error."""
        shift = self.loadings @ hypothesis.leaning
        squares = np.einsum("fs,fs->f", explained, explained)
        squares += (shift * (shift - 2 * explained @ hypothesis.directions)).sum(axis=1)
        return squares.clip(0) / (1 + self.factor_shares @ (hypothesis.leaning**2).mean(axis=1))

    def sandwich_variance(self, explained: np.ndarray) -> np.ndarray:
        """The residual variance of the samples that decide the contrast (HC2).

        In 3 against 80, one outlier among the three would barely show in the pooled variance.
        """
        influence = explained**2
        return np.einsum("fs,fs->f", influence, self._unbiased_squares) / (influence.sum(axis=1) + TINY)

    def pooled_variance(self, compared: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | float]:
        """The dispersion, its degrees of freedom, and the factor that turns it into the compared groups' variance.

        Variance follows usage, so each other group's residuals are rescaled. One with almost no variance left, as where
        the isoform is absent, says nothing about the compared groups.
        """
        if compared.all():
            return self.squares.sum(axis=1) / np.maximum(self.fit.df, 1), self.fit.df, 1.0
        squares, df, mass, sums, units, scales = self._groups
        usage = [(part @ compared / (mass @ compared))[:, None] for part in sums]
        scale = self.rows.variance_at(*usage) + TINY
        lends = ~compared & (units > self.tuning.lender_ratio * unit_variance(*usage))
        total = squares @ compared / scale[:, 0] + (lends * squares / scales).sum(axis=1)
        df = ((lends | compared) * df).sum(axis=1)
        return total / np.maximum(df, 1), df, scale[:, 0]

    @cached_property
    def _unbiased_squares(self) -> np.ndarray:
        return self.squares / np.where(self.free > _NO_FREEDOM, self.free, np.inf)

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[np.ndarray], np.ndarray, np.ndarray]:
        """Rows by groups: residual squares, their degrees of freedom, weights, weighted sums of the two shares, and the
        variance at the group's usage, for one read and against the row's."""
        df = (self.weights > 0) * self.free @ self.members
        df *= (self.fit.df / (df.sum(axis=1) + _NO_FREEDOM))[:, None]
        mass = self.weights @ self.members + TINY
        sums = [(self.weights * share) @ self.members for share in self.rows.shares]
        usage = [part / mass for part in sums]
        scales = self.rows.variance_at(*usage).clip(_NO_FREEDOM**2)
        return self.squares @ self.members, df, mass, sums, unit_variance(*usage), scales

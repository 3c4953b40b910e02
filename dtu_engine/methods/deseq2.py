"""DESeq2 (Love, Huber and Anders 2014): negative-binomial GLMs with shrunken dispersions.

The null hypothesis is that the contrast does not change the mean count. Fold changes are not shrunk.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.errors import Note
from dtu_engine.methods.expression_counts import expression_tests, relative_lengths
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import in_blocks
from dtu_engine.stats.dispersion import MEAN_FLOOR, Prior, estimate_dispersions
from dtu_engine.stats.distributions import chi_square_tail
from dtu_engine.stats.glm import fit_glm, of_rows
from dtu_engine.stats.independent_filtering import passes_independent_filter
from dtu_engine.stats.linear import Model, codings, quadratic_form
from dtu_engine.stats.normalisation import median_of_ratios

REPLICATES_TO_JUDGE = 3
REPLICATES_TO_REPLACE = 7
"""An outlying count withdraws its gene's p-value in a group of the first size, and is replaced in one of the second."""
OUTLIER = "one sample's count is an outlier (Cook's distance)"


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Wald tests; likelihood-ratio tests for contrasts of several coefficients."""
    return _Analysis(counts, design, by_likelihood=False).run(runtime)


def test_lrt(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Likelihood-ratio tests."""
    return _Analysis(counts, design, by_likelihood=True).run(runtime)


def normalised_sizes(counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    """Whole counts, and their median-of-ratios size factors: per sample, or rows by samples with length offsets."""
    values, lengths = np.rint(counts.values), relative_lengths(counts)
    sizes = median_of_ratios(values / lengths)
    return values, sizes if lengths.ndim == 1 else lengths * sizes / np.exp(np.log(sizes).mean())


@dataclass(eq=False)
class _Analysis:
    counts: Counts
    design: Design
    by_likelihood: bool

    def __post_init__(self) -> None:
        self.values, self.sizes = normalised_sizes(self.counts)
        self.model = Model(self.design.matrix)
        self.base_mean = (self.values / self.sizes).mean(axis=1)
        rows = len(self.values)
        self.raw, self.trend, self.dispersion = np.full((3, rows), np.nan)
        self.cooks = np.zeros(self.values.shape)
        self.statistics = np.full((len(self.design.contrasts), rows), np.nan)
        self.changes = [np.full((rows, contrast.df), np.nan) for contrast in self.design.contrasts]

    def run(self, runtime: Runtime) -> list[Tests]:
        prior = self._fit(np.flatnonzero(self.base_mean > 0), None, runtime.stage(0, 0.9, "Estimating dispersions"))
        cell_of = self.model.cell_of
        replicates = np.bincount(cell_of)[cell_of]
        outlying = self.cooks > special.fdtri(len(self.design.columns), self.model.residual_df, 0.99)
        replaceable = replicates >= REPLICATES_TO_REPLACE
        replaced = self._replace(outlying & replaceable)
        self.statistics[:, replaced] = 0
        self._fit(replaced[self.base_mean[replaced] > 0], prior, runtime.stage(0.9, 1, "Refitting without outliers"))
        withdrawn = self._withdrawn(outlying & (replicates >= REPLICATES_TO_JUDGE) & ~replaceable)
        text = f"In {len(replaced):,} rows an outlying count was replaced by the trimmed mean before testing."
        columns = {"dispersion": self.dispersion, "dispersion_raw": self.raw, "dispersion_trend": self.trend}
        results = []
        for statistic, change, contrast in zip(self.statistics, self.changes, self.design.contrasts, strict=True):
            p = np.where(withdrawn, np.nan, chi_square_tail(statistic, contrast.df))
            shown = statistic if self.by_likelihood or contrast.df > 1 else np.sign(change[:, 0]) * np.sqrt(statistic)
            tests = expression_tests(
                self.counts, p, shown, change, columns, passes_independent_filter(p, self.base_mean)
            )
            untested = {"no reads": np.isnan(statistic), OUTLIER: withdrawn}
            results.append(replace(tests, untested=untested, notes=[Note(text=text)] if len(replaced) else []))
        return results

    def _fit(self, rows: np.ndarray, prior: Prior | None, runtime: Runtime) -> Prior | None:
        """Estimate the dispersions of some rows and test them."""
        if not len(rows):
            return prior

        def block(part: slice) -> tuple[np.ndarray, np.ndarray]:
            return self.values[rows[part]], of_rows(self.sizes, rows[part])

        found = estimate_dispersions(self.model, block, self.base_mean[rows], runtime.stage(0, 0.6, ""), prior=prior)
        self.raw[rows], self.trend[rows], self.dispersion[rows] = found.raw, found.trend, found.final
        models = codings(self.design)

        def test_block(part: slice) -> list[np.ndarray]:
            (y, sizes), dispersion, own = block(part), found.final[part], rows[part]
            for position, (model, tested) in enumerate(models):
                fit = fit_glm(model, y, sizes, dispersion, floor=MEAN_FLOOR, deviance=False, tested=tested)
                change = fit.coefficients[:, -tested:]
                self.changes[position][own] = change / np.log(2)
                if self.by_likelihood or tested > 1:
                    reduced = _reduced_means(model.without_last(tested), y, sizes, dispersion)
                    self.statistics[position, own] = _likelihood_ratio(y, fit.means, reduced, dispersion[:, None])
                else:
                    self.statistics[position, own] = quadratic_form(fit.information, change)
            return [_cooks_distances(self.model, y, sizes, fit.means, fit.leverage)]

        (cooks,) = in_blocks(test_block, len(rows), self.model.block_size, runtime.stage(0.6, 1, "Testing"))
        if prior is None:
            self.cooks[rows] = cooks
        return found.prior

    def _replace(self, outlying: np.ndarray) -> np.ndarray:
        """Put the row's trimmed mean in place of the marked counts, and return the rows that changed."""
        rows = np.flatnonzero(outlying.any(axis=1))
        y, sizes = self.values[rows], of_rows(self.sizes, rows)
        self.values[rows] = np.where(outlying[rows], np.floor(_trimmed_mean(y / sizes, 0.2) * sizes), y)
        self.base_mean[rows] = (self.values[rows] / sizes).mean(axis=1)
        return rows

    def _withdrawn(self, outlying: np.ndarray) -> np.ndarray:
        """The rows with a marked count. Between two plain groups, one that three other counts exceed is excused."""
        withdrawn = outlying.sum(axis=1) > 0
        if len(self.design.columns) == len(self.design.groups) == 2:
            y = self.values[withdrawn]
            worst = np.take_along_axis(y, self.cooks[withdrawn].argmax(axis=1, keepdims=True), axis=1)
            withdrawn[withdrawn] = (y > worst).sum(axis=1) < 3
        return withdrawn


def _reduced_means(model: Model, counts: np.ndarray, sizes: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    """For a lone intercept DESeq2 takes the mean of the normalised counts, not the maximum of the likelihood."""
    if model.matrix.shape[1] == 1:
        return (counts / sizes).mean(axis=1, keepdims=True) * sizes
    return fit_glm(model, counts, sizes, dispersion, floor=MEAN_FLOOR, deviance=False).means


def _likelihood_ratio(counts: np.ndarray, full: np.ndarray, reduced: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    spreads = np.log1p(dispersion * full) - np.log1p(dispersion * reduced)
    return 2 * np.sum(special.xlogy(counts, full / reduced) - (counts + 1 / dispersion) * spreads, axis=1)


def _cooks_distances(
    model: Model, counts: np.ndarray, sizes: np.ndarray, means: np.ndarray, leverage: np.ndarray
) -> np.ndarray:
    """Each count's influence on its row's fit, under a dispersion that an outlier cannot inflate."""
    cell_of, scaled = model.cell_of, counts / sizes
    judged = np.flatnonzero(np.bincount(cell_of) >= REPLICATES_TO_JUDGE)
    if not len(judged):
        return np.zeros(counts.shape)
    variance = np.max([_trimmed_variance(scaled[:, cell_of == cell]) for cell in judged], axis=0)
    mean = scaled.mean(axis=1, keepdims=True)
    dispersion = np.maximum((variance - mean) / mean**2, 0.04)
    with np.errstate(divide="ignore", invalid="ignore"):
        pearson = (counts - means) ** 2 / (means + dispersion * means**2)
        return np.nan_to_num(pearson / model.matrix.shape[1] * leverage / (1 - leverage) ** 2)


def _trimmed_variance(values: np.ndarray) -> np.ndarray:
    """A robust variance of each row. Small groups are trimmed more, and the factor makes up for the trimming."""
    size = values.shape[1]
    trim, factor = (1 / 3, 2.04) if size <= 3 else (1 / 4, 1.86) if size <= 23 else (1 / 8, 1.51)
    return factor * _trimmed_mean((values - _trimmed_mean(values, trim)) ** 2, trim)


def _trimmed_mean(values: np.ndarray, trim: float) -> np.ndarray:
    """A column of the rows' means without their lowest and highest `trim` share."""
    cut = int(values.shape[1] * trim)
    return np.sort(values, axis=1)[:, cut : values.shape[1] - cut].mean(axis=1, keepdims=True)

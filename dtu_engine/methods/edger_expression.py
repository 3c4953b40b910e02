"""edgeR 3.40's tests of expression, with TMM library sizes and the dispersions of `stats.profile_dispersion`.

The null hypothesis is that the contrast does not change the mean count.
"""

from collections.abc import Callable, Iterator

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.methods._pairs import compared_samples
from dtu_engine.methods.expression_counts import effective_libraries, expression_tests
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import in_blocks
from dtu_engine.stats.distributions import chi_square_tail, f_tail
from dtu_engine.stats.exact_test import exact_test
from dtu_engine.stats.glm import MIN_DISPERSION, fit_glm, of_rows
from dtu_engine.stats.linear import Model, codings
from dtu_engine.stats.profile_dispersion import fit_trend, quasi_dispersions, shrink_to_trend, shrunken_coefficients

_TREND_COST = 8
"""For the progress bar: the trend takes about as long as this many contrasts."""


def test_exact(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """The exact test of two groups (Robinson and Smyth 2008). Its statistic is the log2 fold change.

    Other groups enter the dispersions only.
    """
    study = _Study(counts, design, runtime)
    dispersion = shrink_to_trend(study.model, study.trend, study.deviance)

    def of_pair(reference: np.ndarray, tested: np.ndarray) -> np.ndarray:
        columns = np.append(reference, tested)

        def block(rows: slice) -> list[np.ndarray]:
            y, libraries = study.block(rows)
            return [exact_test(y[:, columns], libraries[..., columns], dispersion[rows], np.isin(columns, reference))]

        return study.map(block)[0]

    results = []
    for groups, (coding, tested) in zip(compared_samples(design), study.codings(), strict=True):
        change = study.changes(coding, tested, dispersion)
        results.append(expression_tests(counts, of_pair(*groups), change[:, 0], change, study.columns(dispersion)))
    return results


def test_lrt(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Likelihood-ratio tests at each row's shrunken dispersion (McCarthy, Chen and Smyth 2012)."""
    study = _Study(counts, design, runtime)
    dispersion = shrink_to_trend(study.model, study.trend, study.deviance)
    full = study.deviances(study.model, dispersion)
    results = []
    for coding, tested in study.codings():
        ratio = np.maximum(study.deviances(coding.without_last(tested), dispersion) - full, 0)
        change = study.changes(coding, tested, dispersion)
        results.append(
            expression_tests(counts, chi_square_tail(ratio, tested), ratio, change, study.columns(dispersion))
        )
    return results


def test_ql(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Quasi-likelihood F-tests at the trend's dispersion (Lund et al. 2012)."""
    study = _Study(counts, design, runtime)
    dispersion = study.trend.dispersion
    noise = quasi_dispersions(study.deviance, study.trend.df, study.trend.abundance)
    # No row may be more significant than it would be with Poisson noise alone.
    below = np.flatnonzero(noise.variance * (1 + dispersion * study.lowest_mean) < 1)
    y, libraries = study.block(below)
    poisson = fit_glm(study.model, y, libraries, MIN_DISPERSION).deviance
    results = []
    for coding, tested in study.codings():
        reduced = coding.without_last(tested)
        f = np.maximum(study.deviances(reduced, dispersion) - study.deviance, 0) / tested / noise.variance
        p = f_tail(f, tested, noise.df)
        p[below] = np.maximum(
            p[below], chi_square_tail(fit_glm(reduced, y, libraries, MIN_DISPERSION).deviance - poisson, tested)
        )
        results.append(
            expression_tests(counts, p, f, study.changes(coding, tested, dispersion), study.columns(dispersion))
        )
    return results


class _Study:
    """What the three tests share: library sizes, the dispersion trend and the fit at that trend."""

    def __init__(self, counts: Counts, design: Design, runtime: Runtime) -> None:
        self.values, self.libraries = counts.values, effective_libraries(counts, runtime)
        self.model, self.quiet = Model(design.matrix), Runtime(runtime.threads)
        share = _TREND_COST / (_TREND_COST + len(design.contrasts))
        self.trend = fit_trend(
            self.model, self.values, self.libraries, runtime.stage(0, share, "Estimating dispersions")
        )
        self.design, self.testing = design, runtime.stage(share, 1, "Testing")

        def at_trend(rows: slice) -> list[np.ndarray]:
            fit = fit_glm(self.model, *self.block(rows), self.trend.dispersion[rows])
            return [fit.deviance, fit.means.min(axis=1)]

        self.deviance, self.lowest_mean = self.map(at_trend)

    def codings(self) -> Iterator[tuple[Model, int]]:
        return self.testing.each(codings(self.design))

    def block(self, rows: slice | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.values[rows], of_rows(self.libraries, rows)

    def map(self, function: Callable[[slice], list[np.ndarray]]) -> list[np.ndarray]:
        return in_blocks(function, len(self.values), self.model.block_size, self.quiet)

    def deviances(self, model: Model, dispersion: np.ndarray) -> np.ndarray:
        return self.map(lambda rows: [fit_glm(model, *self.block(rows), dispersion[rows]).deviance])[0]

    def changes(self, coding: Model, tested: int, dispersion: np.ndarray) -> np.ndarray:
        """The contrast's log2 values."""
        (coefficients,) = self.map(lambda rows: [shrunken_coefficients(coding, *self.block(rows), dispersion[rows])])
        return coefficients[:, -tested:] / np.log(2)

    def columns(self, dispersion: np.ndarray) -> dict[str, np.ndarray]:
        return {"dispersion": dispersion, "dispersion_trend": self.trend.dispersion}

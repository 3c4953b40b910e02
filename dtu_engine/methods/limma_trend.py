"""limma's moderated t- and F-tests (Smyth 2004) of log counts, with a variance trend.

The null hypothesis is that the contrast does not change the mean log count. Every test of usage reports this one for
the genes' levels, so it imports no compiled kernel.
"""

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.methods.expression_counts import effective_libraries, expression_tests
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import among
from dtu_engine.stats.distributions import f_tail
from dtu_engine.stats.linear import LinearFit, codings, quadratic_form
from dtu_engine.stats.moderation import moderate
from dtu_engine.stats.multiple_testing import benjamini_hochberg
from dtu_engine.stats.normalisation import with_prior_count
from dtu_engine.stats.tmm import tmm_library_sizes

PRIOR_COUNT = 3
"""Added before limma-trend takes logs, as limma's guide advises."""
MIN_LEVEL = 10
"""`level_q_values` needs this many reads in as many samples as the smallest group has."""


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Log counts, with a prior variance that follows their mean (Law et al. 2014)."""
    logs = _log_rates(counts.values, effective_libraries(counts, runtime))
    return moderated_tests(counts, unweighted(logs, design), logs.mean(axis=1))


def level_q_values(levels: np.ndarray, design: Design) -> list[np.ndarray]:
    """For each contrast, limma-trend's q-values of the genes (rows of `levels`) that have enough reads, else NaN."""
    kept = (levels >= MIN_LEVEL).sum(axis=1) >= design.smallest_group
    if not kept.any() or design.residual_df == 0:
        return [np.full(len(levels), np.nan) for _ in design.contrasts]
    logs = _log_rates(levels[kept], tmm_library_sizes(levels[kept]))
    found = _moderated(unweighted(logs, design), logs.mean(axis=1))
    return [among(benjamini_hochberg(p), kept) for p, _, _ in found]


def _log_rates(values: np.ndarray, libraries: np.ndarray) -> np.ndarray:
    return np.log2(np.divide(*with_prior_count(values, libraries, PRIOR_COUNT)))


def unweighted(values: np.ndarray, design: Design) -> list[LinearFit]:
    return [coding.ordinary_least_squares(values, tested) for coding, tested in codings(design)]


def moderated_tests(counts: Counts, fits: list[LinearFit], covariate: np.ndarray | None = None) -> list[Tests]:
    return [expression_tests(counts, *found) for found in _moderated(fits, covariate)]


def _moderated(fits: list[LinearFit], covariate: np.ndarray | None) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each contrast's fit, the p-values, the moderated t or F, and the tested coefficients."""
    noise = moderate(fits[0].squares / fits[0].df, fits[0].df, covariate)
    results = []
    for fit in fits:
        tested = fit.information.shape[1]
        change = fit.coefficients[:, -tested:]
        f = quadratic_form(fit.information, change) / tested / noise.variance
        statistic = np.sign(change[:, 0]) * np.sqrt(f) if tested == 1 else f
        results.append((f_tail(f, tested, noise.df), statistic, change))
    return results

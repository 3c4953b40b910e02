"""edgeR's diffSplice on a quasi-likelihood fit of divided counts (Baldoni et al. 2025).

The null hypothesis is that all features of a gene have the same log fold change. A gene's features share one moderated
quasi-dispersion.
"""

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.filters.divided import divided_counts
from dtu_engine.methods.limma import ALONE, against_rest, consensus
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.adjusted_deviance import fit_quasi_likelihood
from dtu_engine.stats.blocks import in_blocks
from dtu_engine.stats.distributions import f_tail
from dtu_engine.stats.glm import fit_glm
from dtu_engine.stats.linear import Model, codings
from dtu_engine.stats.moderation import moderate
from dtu_engine.stats.profile_dispersion import shrunken_coefficients
from dtu_engine.stats.tmm import tmm_library_sizes

_STEPS = 4
_LONGEST_STEP = 1.0
"""Of a gene's log fold change, in natural logs."""
_ROUNDING_ERROR = 1e-8
"""Of a deviance. Where replicates agree exactly, the variance is as small, and their ratio would be a call."""


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    counts = divided_counts(counts)
    libraries, model = tmm_library_sizes(counts.values, runtime), Model(design.matrix)
    fit = fit_quasi_likelihood(model, counts.values, libraries, runtime.stage(0, 0.4, "Estimating dispersions"))
    gene, sizes = counts.gene_index, counts.gene_sizes
    df = counts.sum_by_gene(fit.adjusted_df) * (sizes > 1)
    noise = moderate(counts.sum_by_gene(fit.adjusted_deviance) / np.maximum(df, 1e-8), df * (df >= 1))
    variance = np.where(sizes > 1, noise.variance, np.nan)
    columns = {"dispersion": np.full(len(gene), fit.dispersion)}
    results, share = [], 0.6 / len(design.contrasts)
    for at, (coding, tested) in enumerate(codings(design)):
        stage = runtime.stage(0.4 + at * share, 0.4 + (at + 1) * share, "Testing")
        deviance, relief = _fit_one_fold_change(counts, libraries, fit.dispersion, coding, tested, stage)
        ratio = np.where(deviance - fit.deviance < _ROUNDING_ERROR, 0, deviance - fit.deviance)
        gene_ratio = counts.sum_by_gene(ratio)
        # Setting one of two features free fits both. No feature can gain more than that.
        ratio = np.where(sizes[gene] == 2, gene_ratio[gene], np.minimum(ratio + relief, gene_ratio[gene]))
        f, gene_df = ratio / tested / variance[gene], np.maximum(sizes - 1, 1) * tested
        p, gene_p = f_tail(f, tested, noise.df[gene]), f_tail(gene_ratio / gene_df / variance, gene_df, noise.df)
        results.append(Tests(p, f, gene_p, untested={ALONE: sizes[gene] == 1}, columns=columns))
    return results


def _fit_one_fold_change(
    counts: Counts, libraries: np.ndarray, dispersion: float, model: Model, tested: int, runtime: Runtime
) -> tuple[np.ndarray, np.ndarray]:
    """Fit the null model, in which a gene's features share the last `tested` coefficients, by Fisher scoring.

    Returns each feature's deviance, and what that of its gene's other features would lose without it, to second order.
    """
    change = shrunken_coefficients(model, counts.gene_totals, libraries, dispersion)[:, -tested:]

    def at_shared_change(rows: slice) -> list[np.ndarray]:
        y, sizes = (
            counts.values[rows],
            libraries * np.exp(change[counts.gene_index[rows]] @ model.matrix[:, -tested:].T),
        )
        null = fit_glm(model.without_last(tested), y, sizes, dispersion)
        means = null.means.clip(1e-8)
        own = model.least_squares(y / means - 1, means / (1 + dispersion * means), tested)
        return [null.deviance, own.coefficients[:, -tested:], own.information]

    for step in range(_STEPS):
        stage = runtime.stage(step / _STEPS, (step + 1) / _STEPS, "")
        deviance, own_steps, information = in_blocks(at_shared_change, len(counts.values), model.block_size, stage)
        shared_step = consensus(counts, own_steps, information)
        change += shared_step.clip(-_LONGEST_STEP, _LONGEST_STEP)
    return deviance, against_rest(counts, own_steps - shared_step[counts.gene_index], information)

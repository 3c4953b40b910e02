"""limma's diffSplice on voom's weighted linear models (Ritchie et al. 2015).

The null hypothesis is that all features of a gene have the same log fold change. A gene's features share one
moderated variance.
"""

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.distributions import f_tail
from dtu_engine.stats.linear import LinearFit, codings, quadratic_form
from dtu_engine.stats.moderation import moderate
from dtu_engine.stats.multiple_testing import ranked_within_genes
from dtu_engine.stats.tmm import tmm_library_sizes
from dtu_engine.stats.voom import voom

ALONE = "the only feature left in its gene"


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Genes are tested by the F-test over their features."""
    return _test(counts, design, runtime, by_simes=False)


def test_simes(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Genes are tested by Simes' rule, which finds a change in one feature among many more easily."""
    return _test(counts, design, runtime, by_simes=True)


def _test(counts: Counts, design: Design, runtime: Runtime, by_simes: bool) -> list[Tests]:
    values = np.rint(counts.values)
    fits = voom(values, tmm_library_sizes(values, runtime), codings(design), runtime, skip_zeros=True)
    gene, several = counts.gene_index, counts.gene_sizes > 1
    df = counts.sum_by_gene(fits[0].df) * several
    pooled = counts.sum_by_gene(fits[0].squares * (fits[0].df > 0)) / np.maximum(df, 1)
    noise = moderate(pooled, df, typical=complete_genes(counts, fits[0].df))
    variance = np.where(several, noise.variance, np.nan)
    results = []
    for fit, contrast in zip(fits, design.contrasts, strict=True):
        against_gene, against_rest, sign = _departures(counts, fit)
        f = against_rest / contrast.df / variance[gene]
        p = f_tail(f, contrast.df, noise.df[gene])
        gene_df = np.maximum(counts.gene_sizes - 1, 1) * contrast.df
        gene_f = counts.sum_by_gene(against_gene) / gene_df / variance
        gene_p = _simes(p, counts) if by_simes else f_tail(gene_f, gene_df, noise.df)
        statistic = sign * np.sqrt(f) if contrast.df == 1 else f
        results.append(Tests(p, statistic, gene_p, untested={ALONE: ~several[gene]}))
    return results


def complete_genes(counts: Counts, df: np.ndarray) -> np.ndarray:
    """The genes whose features all have residual degrees of freedom. As in R, only these shape the prior."""
    return np.minimum.reduceat(df, counts.gene_offsets[:-1]) > 0


def _departures(counts: Counts, fit: LinearFit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each feature's squared, precision-weighted distance from its gene and from the rest of its gene, and its sign."""
    gene, own = counts.gene_index, fit.information
    tested = fit.coefficients[:, -own.shape[1] :]
    whole = counts.sum_by_gene(own)
    mean = _solve(whole, counts.sum_by_gene(np.einsum("rab,rb->ra", own, tested)))
    gap = tested - mean[gene]
    score = np.einsum("rab,rb->ra", own, gap)
    rest = whole[gene] - own * (counts.gene_sizes > 1)[gene, None, None]
    against_gene = quadratic_form(own, gap)
    return against_gene, against_gene + np.sum(score * _solve(rest, score), axis=1), np.sign(gap[:, 0])


def _solve(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    if vectors.shape[1] == 1:
        return vectors / matrices[:, 0]
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def _simes(p: np.ndarray, counts: Counts) -> np.ndarray:
    """Simes' rule for k features that hold k - 1 independent comparisons: the largest p-value is left out."""
    order, gene, rank = ranked_within_genes(p, counts.gene_offsets)
    factor = np.maximum((counts.gene_sizes[gene] - 1) / (rank + 1), 1)
    return np.fmin.reduceat(p[order] * factor, counts.gene_offsets[:-1])

"""limma's diffSplice on voom's linear models (Ritchie et al. 2015), with divided counts (Baldoni et al. 2025).

The null hypothesis is that all features of a gene have the same log fold change. A gene's features share one
moderated variance.
"""

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.filters.divided import divided_counts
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
    values = divided_counts(counts).values
    fits = voom(values, tmm_library_sizes(values, runtime), codings(design), runtime, skip_zeros=True)
    gene, several = counts.gene_index, counts.gene_sizes > 1
    df = counts.sum_by_gene(fits[0].df) * several
    pooled = counts.sum_by_gene(fits[0].squares * (fits[0].df > 0)) / np.maximum(df, 1)
    noise = moderate(pooled, df, typical=_complete_genes(counts, fits[0].df))
    variance = np.where(several, noise.variance, np.nan)
    results = []
    for fit, contrast in zip(fits, design.contrasts, strict=True):
        from_gene, from_rest, sign = _departures(counts, fit)
        f = from_rest / contrast.df / variance[gene]
        p = f_tail(f, contrast.df, noise.df[gene])
        gene_df = np.maximum(counts.gene_sizes - 1, 1) * contrast.df
        gene_f = counts.sum_by_gene(from_gene) / gene_df / variance
        gene_p = _simes(p, counts) if by_simes else f_tail(gene_f, gene_df, noise.df)
        statistic = sign * np.sqrt(f) if contrast.df == 1 else f
        results.append(Tests(p, statistic, gene_p, untested={ALONE: ~several[gene]}))
    return results


def _complete_genes(counts: Counts, df: np.ndarray) -> np.ndarray:
    """The genes whose features all have residual degrees of freedom. As in R, only these shape the prior."""
    return np.minimum.reduceat(df, counts.gene_offsets[:-1]) > 0


def _departures(counts: Counts, fit: LinearFit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each feature's squared, precision-weighted distance from its gene and from the rest of its gene, and its sign."""
    tested = fit.coefficients[:, -fit.information.shape[1] :]
    gap = tested - consensus(counts, tested, fit.information)[counts.gene_index]
    from_gene = quadratic_form(fit.information, gap)
    return from_gene, from_gene + against_rest(counts, gap, fit.information), np.sign(gap[:, 0])


def consensus(counts: Counts, coefficients: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Genes by k: the precision-weighted mean of the features' coefficients."""
    return _solve(
        counts.sum_by_gene(information), counts.sum_by_gene(np.einsum("rab,rb->ra", information, coefficients))
    )


def against_rest(counts: Counts, gap: np.ndarray, information: np.ndarray) -> np.ndarray:
    """What a feature's squared distance from the consensus, `gap`, gains when the consensus leaves the feature out."""
    gene, score = counts.gene_index, np.einsum("rab,rb->ra", information, gap)
    rest = counts.sum_by_gene(information)[gene] - information * (counts.gene_sizes > 1)[gene, None, None]
    return np.sum(score * _solve(rest, score), axis=1)


def _solve(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Where reads leave a coefficient undetermined, it comes out as zero."""
    matrices = matrices + 1e-10 * np.eye(vectors.shape[1])
    if vectors.shape[1] == 1:
        return vectors / matrices[:, 0]
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def _simes(p: np.ndarray, counts: Counts) -> np.ndarray:
    """Simes' rule for k features that hold k - 1 independent comparisons: the largest p-value is left out."""
    order, gene, rank = ranked_within_genes(p, counts.gene_offsets)
    factor = np.maximum((counts.gene_sizes[gene] - 1) / (rank + 1), 1)
    return np.fmin.reduceat(p[order] * factor, counts.gene_offsets[:-1])

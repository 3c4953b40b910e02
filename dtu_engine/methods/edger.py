"""edgeR 3.40's diffSpliceDGE on a quasi-likelihood fit (Lund et al. 2012).

The null hypothesis is that a feature's log fold change is that of its gene's summed counts. A gene's features share
one quasi-dispersion, which is moderated robustly.
"""

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.methods.limma import ALONE, complete_genes
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import in_blocks
from dtu_engine.stats.distributions import chi_square_tail, f_tail
from dtu_engine.stats.glm import fit_glm
from dtu_engine.stats.linear import Model, codings
from dtu_engine.stats.moderation import moderate
from dtu_engine.stats.profile_dispersion import fit_trend, shrunken_coefficients
from dtu_engine.stats.tmm import tmm_library_sizes

GENE_DISPERSION = 0.05
"""Assumed where a gene's own fold change is estimated."""


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    values = np.rint(counts.values)
    libraries, model = tmm_library_sizes(values, runtime), Model(design.matrix)
    trend = fit_trend(model, values, libraries, runtime.stage(0, 0.8, "Estimating dispersions"))
    gene, several, totals = counts.gene_index, counts.gene_sizes > 1, counts.sum_by_gene(values)
    models = codings(design)

    def deviances(rows: slice) -> list[np.ndarray]:
        y, dispersion = values[rows], trend.dispersion[rows]
        first, last = gene[rows][[0, -1]]
        found = [fit_glm(model, y, libraries, dispersion).deviance]
        for coding, tested in models:
            change = shrunken_coefficients(coding, totals[first : last + 1], libraries, GENE_DISPERSION)[:, -tested:]
            sizes = libraries * np.exp(change @ coding.matrix[:, -tested:].T)[gene[rows] - first]
            found.append(fit_glm(coding.without_last(tested), y, sizes, dispersion).deviance)
        return found

    full, *reduced = in_blocks(deviances, len(values), model.block_size, runtime.stage(0.8, 1, "Testing"))
    informative = trend.df > 0
    mean_deviance = np.where(informative, full / np.maximum(trend.df, 1), 0)
    pooled = counts.sum_by_gene(mean_deviance) / np.maximum(counts.sum_by_gene(informative), 1)
    df = counts.sum_by_gene(trend.df) * several
    noise = moderate(pooled, df, robust=True, typical=complete_genes(counts, trend.df))
    variance = np.where(several, noise.variance, np.nan)
    results = []
    for deviance, contrast in zip(reduced, design.contrasts, strict=True):
        ratio = np.maximum(deviance - full, 0)
        f = ratio / contrast.df / variance[gene]
        p = f_tail(f, contrast.df, noise.df[gene])
        # A quasi-dispersion under 1 must not make a feature more significant than the likelihood ratio does.
        p = np.where(variance[gene] < 1, np.maximum(p, chi_square_tail(ratio, contrast.df)), p)
        gene_df = np.maximum(counts.gene_sizes - 1, 1) * contrast.df
        gene_p = f_tail(counts.sum_by_gene(ratio) / gene_df / variance, gene_df, noise.df)
        results.append(Tests(p, f, gene_p, untested={ALONE: ~several[gene]}, columns={"dispersion": trend.dispersion}))
    return results

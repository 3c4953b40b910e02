"""DEXSeq (Anders, Reyes and Huber 2012) and its use on exons and junctions together (Hartley and Mullikin 2016).

Each feature's counts and those of the rest of its gene are negative binomial, with a coefficient for each sample and
the design acting on their log ratio. The null hypothesis is that the contrast does not change that ratio.
"""

from collections.abc import Callable

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Contrast, Design
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import among, in_blocks
from dtu_engine.stats.dispersion import MEAN_FLOOR, estimate_dispersions
from dtu_engine.stats.distributions import chi_square_tail
from dtu_engine.stats.glm import fit_glm
from dtu_engine.stats.independent_filtering import passes_independent_filter
from dtu_engine.stats.linear import Model
from dtu_engine.stats.multiple_testing import benjamini_hochberg, sidak, tested_per_gene
from dtu_engine.stats.normalisation import median_of_ratios

ROUNDS = 10
"""Means and dispersion are fitted in turn at most this often."""
_DISPERSION_COST = 10
"""For the progress bar: the dispersions take about as long as this many contrasts."""


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Likelihood-ratio tests with one dispersion trend, and size factors from the features."""
    values = np.rint(counts.values)
    return _test_features(counts, values, median_of_ratios(values), np.zeros(len(values), bool), design, runtime)


def test_junctionseq(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """The same with a trend for exons and one for junctions, and size factors from the genes."""
    is_junction = np.zeros(len(counts.values), bool)
    if "feature_type" in counts.features:
        is_junction = counts.features["feature_type"].str.contains("junction", na=False).to_numpy(bool)
    sizes = median_of_ratios(np.rint(counts.gene_levels))
    return _test_features(counts, np.rint(counts.values), sizes, is_junction, design, runtime)


def _test_features(
    counts: Counts, values: np.ndarray, sizes: np.ndarray, classes: np.ndarray, design: Design, runtime: Runtime
) -> list[Tests]:
    """Test the rounded `values`; each of the `classes` of features has its own dispersion prior."""
    if "total" in counts.layers:
        totals, total_of = np.maximum(np.rint(counts.layers["total"]), values), np.arange(len(values))
    else:
        totals, total_of = counts.sum_by_gene(values), counts.gene_index
    ones = np.ones(len(sizes))
    reads, base_mean = values @ ones, values @ (1 / sizes) / len(sizes)
    untested = {"no reads": reads == 0, "the rest of its gene has no reads": (totals @ ones)[total_of] == reads}
    testable = ~np.logical_or(*untested.values())

    def blocks_of(rows: np.ndarray) -> Callable[[slice], tuple[np.ndarray, np.ndarray]]:
        def block(part: slice) -> tuple[np.ndarray, np.ndarray]:
            own = values[rows[part]]
            return np.hstack([own, totals[total_of[rows[part]]] - own]), sizes

        return block

    model = Model(design.matrix)
    raw, trend, dispersion = np.full((3, len(values)), np.nan)
    statistics = np.full((len(design.contrasts), len(values)), np.nan)
    done, share = 0.0, _DISPERSION_COST / (_DISPERSION_COST + len(design.contrasts))
    for rows in filter(len, (np.flatnonzero(testable & (classes == value)) for value in (False, True))):
        stage = runtime.stage(done, done := done + len(rows) / testable.sum(), "Estimating dispersions")
        found = estimate_dispersions(model, blocks_of(rows), base_mean[rows], stage.stage(0, share, ""), rounds=ROUNDS)
        raw[rows], trend[rows], dispersion[rows] = found.raw, found.trend, found.final
        statistics[:, rows] = _likelihood_ratios(blocks_of(rows), found.final, design, stage.stage(share, 1, "Testing"))
    columns = {"dispersion": dispersion, "dispersion_raw": raw, "dispersion_trend": trend}

    def finish(statistic: np.ndarray, contrast: Contrast) -> Tests:
        p = chi_square_tail(statistic, contrast.df)
        counted = np.where(passes_independent_filter(p, base_mean), p, np.nan)
        gene_q = gene_q_values(counted, counts.gene_offsets, runtime)
        own = columns | {"dexseq_padj": benjamini_hochberg(counted)}
        return Tests(p, statistic, sidak(counted, counts.gene_offsets), gene_q, untested=untested, columns=own)

    return list(map(finish, statistics, design.contrasts))


def _likelihood_ratios(
    block: Callable[[slice], tuple[np.ndarray, np.ndarray]], dispersion: np.ndarray, design: Design, runtime: Runtime
) -> list[np.ndarray]:
    models = [Model(design.matrix), *(Model(design.reduced_matrix(contrast)) for contrast in design.contrasts)]

    def ratios(rows: slice) -> list[np.ndarray]:
        counts, sizes = block(rows)
        full, *reduced = (fit_glm(model, counts, sizes, dispersion[rows], floor=MEAN_FLOOR) for model in models)
        return [fit.deviance - full.deviance for fit in reduced]

    return in_blocks(ratios, len(dispersion), models[0].block_size, runtime)


def gene_q_values(p: np.ndarray, offsets: np.ndarray, runtime: Runtime) -> np.ndarray:
    """Per gene, the FDR of calling every gene with a p-value as small as its smallest (Reyes et al. 2012).

    That is the number of genes expected to have one by chance, over the number that do.
    """
    smallest = np.fmin.reduceat(p, offsets[:-1])
    tested = ~np.isnan(smallest)
    if not tested.any():
        return smallest
    sizes, genes = np.unique(tested_per_gene(p, offsets)[tested], return_counts=True)
    levels, level_of, ties = np.unique(smallest[tested], return_inverse=True, return_counts=True)
    with np.errstate(divide="ignore"):
        logs = np.log1p(-levels)
    quiet = Runtime(runtime.threads)
    (expected,) = in_blocks(lambda rows: [-np.expm1(logs[rows, None] * sizes) @ genes], len(logs), 2048, quiet)
    return among(np.minimum(expected / np.cumsum(ties), 1)[level_of], tested)

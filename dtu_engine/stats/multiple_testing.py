"""Adjusting and combining p-values. NaN marks a hypothesis that was not tested, and stays NaN.

`offsets` delimit genes as in `Counts.gene_offsets`.
"""

import numpy as np


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """Q-values by Benjamini and Hochberg (1995)."""
    tested = np.flatnonzero(~np.isnan(p))
    descending = tested[np.argsort(-p[tested])]
    q = np.full(len(p), np.nan)
    q[descending] = np.minimum.accumulate(p[descending] * len(tested) / np.arange(len(tested), 0, -1)).clip(max=1)
    return q


def null_share(p: np.ndarray, weights: np.ndarray) -> float:
    """The weighted share of true null hypotheses, from the p-values above a half (Storey, Taylor and Siegmund 2004)."""
    return min(2 * (weights[p > 0.5].sum() + weights.max()) / weights.sum(), 1.0)


def tested_per_gene(p: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.add.reduceat(~np.isnan(p), offsets[:-1], dtype=np.int64)


def sidak(p: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Per gene, the chance that the smallest of its p-values would be this small if they were independent."""
    with np.errstate(divide="ignore"):
        return -np.expm1(tested_per_gene(p, offsets) * np.log1p(-np.fmin.reduceat(p, offsets[:-1])))


def cauchy_combination(p: np.ndarray, weight: np.ndarray, gene: np.ndarray, genes: int) -> np.ndarray:
    """Per gene, the p-value of Liu and Xie (2020), whose tail holds however the features are correlated."""
    tested = ~np.isnan(p)
    # Without the upper limit, one p-value of almost 1 would cancel any evidence.
    cauchy = 1 / np.tan(np.pi * p[tested].clip(1e-290, 0.99))
    total = np.bincount(gene[tested], weight[tested], genes)
    combined = np.arctan2(total, np.bincount(gene[tested], weight[tested] * cauchy, genes)) / np.pi
    return np.where(total > 0, combined, np.nan)


def ranked_within_genes(p: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order that sorts each gene's p-values (NaN last); for each place, its gene and its rank from 0."""
    gene = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    place = np.empty(len(p), np.int64)
    place[np.argsort(np.nan_to_num(p, nan=np.inf))] = np.arange(len(p))
    return np.argsort(gene * len(p) + place), gene, np.arange(len(p)) - offsets[gene]


def simes(p: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Per gene, the p-value of Simes (1986) for the hypothesis that all its features are null."""
    order, gene, rank = ranked_within_genes(p, offsets)
    return np.fmin.reduceat(p[order] * tested_per_gene(p, offsets)[gene] / (rank + 1), offsets[:-1])


def two_stage(p: np.ndarray, gene_q: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Feature q-values that hold the overall FDR: the share of called genes with any false claim about them.

    Genes are screened by `gene_q`. If R of G genes pass at level a, the features of each are confirmed by Holm's
    procedure at a R / G (Heller et al. 2009; Van den Berge et al. 2017). A gene that passed has at least one changed
    feature, which Shaffer's refinement uses. The q-value is the lowest a at which a feature passes both stages.
    """
    screened = np.sort(gene_q[~np.isnan(gene_q)])
    if not len(screened):
        return np.full(len(p), np.nan)
    order, gene, rank = ranked_within_genes(p, offsets)
    holm = p[order] * (tested_per_gene(p, offsets)[gene] - np.maximum(rank, 1))
    for place in np.split(np.argsort(rank, kind="stable"), np.cumsum(np.bincount(rank)))[1:-1]:
        holm[place] = np.maximum(holm[place], holm[place - 1])
    # a R(a) / G grows with a, in jumps at each gene's q-value and linearly between them.
    passed = np.searchsorted(screened * np.arange(1, len(screened) + 1) / len(screened), holm)
    with np.errstate(divide="ignore", invalid="ignore"):
        level = np.fmin(np.append(screened, 1)[passed], holm * len(screened) / passed)
    q = np.empty(len(p))
    q[order] = np.maximum(level, gene_q[gene])
    return np.where(np.isnan(p), np.nan, q)

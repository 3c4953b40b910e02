"""Local splicing variations, after MAJIQ (Vaquero-Garcia et al. 2016).

An LSV is the set of junctions that leave, or enter, one splice site. Each junction's PSI within it has a beta posterior
from a group's summed reads, and the two groups' PSI share a prior under which most changes are near zero. The
"p-value" is the posterior probability that the change is under the cut-off.
"""

import numpy as np
import pandas as pd

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.errors import InputError
from dtu_engine.methods._pairs import bayesian_fdr, compared_samples
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import among, in_blocks

MIN_LSV_READS = 10
"""In each group, over the LSV's junctions."""

_PSI = (np.arange(80) + 0.5) / 80
_CHANGE = _PSI[None, :] - _PSI[:, None]
_PRIOR = sum(
    weight * np.exp(-0.5 * (_CHANGE / spread) ** 2) / spread
    for weight, spread in ((0.4, 0.02), (0.5, 0.08), (0.1, 0.6))
)
"""Over the reference's and the tested group's PSI: a spike, a narrow part and a slab for their difference."""


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    if not {"start", "end"} <= set(counts.features):
        raise InputError(
            "The method 'lsv' needs the junctions' coordinates. Add the columns start and end to the table."
        )
    cutoff, found = settings.min_delta or 0.0, []
    for groups in runtime.each([*compared_samples(design)]):
        reads = np.stack([counts.values[:, group].sum(axis=1) for group in groups], axis=1)
        left, right = (_at_sites(counts, reads, side, cutoff, Runtime(runtime.threads)) for side in ("start", "end"))
        # A junction lies in up to two LSVs, and shows the one in which it changes more surely.
        takes_right = np.isnan(left[0]) | (right[0] < left[0])
        unchanged, before, after = np.where(takes_right, right, left)
        site = counts.features["end"].where(takes_right, counts.features["start"] + 1).to_numpy(float, na_value=np.nan)
        gene_p = np.fmin.reduceat(unchanged, counts.gene_offsets[:-1])
        gene_q = bayesian_fdr(gene_p)
        columns = {"probability": 1 - unchanged, "psi_reference": before, "psi_tested": after}
        found.append(
            Tests(
                p_value=unchanged,
                statistic=after - before,
                gene_p_value=gene_p,
                gene_q_value=gene_q,
                q_value=np.maximum(bayesian_fdr(unchanged), gene_q[counts.gene_index]),
                untested={f"in no LSV with {MIN_LSV_READS} reads in each group": np.isnan(unchanged)},
                columns=columns | {"lsv_site": np.where(np.isnan(unchanged), np.nan, site)},
            )
        )
    return found


def _at_sites(counts: Counts, reads: np.ndarray, side: str, cutoff: float, runtime: Runtime) -> np.ndarray:
    """Three rows for the LSVs at the junctions' `side`: the chance of no change, and the two posterior mean PSI."""
    sites = pd.DataFrame(reads).groupby([counts.gene_index, counts.features[side]])
    totals, ways = sites.transform("sum").to_numpy(float), sites[0].transform("size").to_numpy(float)
    tested = (ways > 1) & (totals.min(axis=1) >= MIN_LSV_READS)
    if not tested.any():
        return np.full((3, len(reads)), np.nan)
    # The marginal of Jeffreys' Dirichlet prior, with one read in all.
    own, rest = (reads + 1 / ways[:, None])[tested], (totals - reads + 1 - 1 / ways[:, None])[tested]
    within = _PRIOR * (np.abs(_CHANGE) < cutoff + 1e-9)

    def posterior(rows: slice) -> tuple[np.ndarray, ...]:
        logs = (own[rows, :, None] - 1) * np.log(_PSI) + (rest[rows, :, None] - 1) * np.log1p(-_PSI)
        before, after = np.exp(np.maximum(logs - logs.max(axis=2, keepdims=True), -100)).swapaxes(0, 1)
        tested_side, reference_side = before @ _PRIOR * after, after @ _PRIOR * before
        evidence = tested_side.sum(axis=1)
        return (
            (before @ within * after).sum(axis=1) / evidence,
            reference_side @ _PSI / evidence,
            tested_side @ _PSI / evidence,
        )

    return np.stack([among(values.clip(0, 1), tested) for values in in_blocks(posterior, len(own), 1024, runtime)])

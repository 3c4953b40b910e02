"""Which features gain and lose in each hit, with their usage and the reads behind it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.counts import Counts
from dtu_engine.design.model import Contrast, Design
from dtu_engine.result import Result
from dtu_engine.stats.effects import certain_change
from dtu_engine.switches.table import DESCRIBED_LEVEL
from dtu_engine.thresholds import CALL_LEVEL
from dtu_engine.views.sentences import exchanged

WELL_USED = 0.05
"""An isoform with this share of its gene in some group is described even if it takes no part in a switch."""

OWN_SHARE = 0.5
"""Of a bin's log ratio, so much must remain after that of its gene's median bin is taken off."""

Row = dict[str, Any]


class Hits:
    """The genes of one contrast up to `DESCRIBED_LEVEL`, with their features."""

    def __init__(self, result: Result, position: int) -> None:
        self.contrast: Contrast = result.design.contrasts[position]
        counts, design = result.counts, result.design.focused(self.contrast)
        genes = result.genes.iloc[position * len(counts.gene_sizes) :][: len(counts.gene_sizes)]
        is_hit = (genes["q_value"] <= DESCRIBED_LEVEL).to_numpy()
        rows = np.flatnonzero(is_hit[counts.gene_index])
        self.genes: list[Row] = genes[is_hit][["gene_id", "gene_name", "contrast", "q_value"]].to_dict("records")
        self.features: pd.DataFrame = result.features.take(rows + position * len(counts.values))
        self.offsets = np.append(0, np.cumsum(counts.gene_sizes[is_hit]))
        self.counts: Counts = counts.select(rows)
        self.design: Design = design
        self.ids: list[str] = self.features["feature_id"].tolist()
        self.delta, self.before, self.after, self.q = (
            self.features[name].to_numpy(float)
            for name in ("delta_usage", "usage_reference", "usage_tested", "q_value")
        )
        self.bound = certain_change(self.features["delta_low"].to_numpy(), self.features["delta_high"].to_numpy())

    def _group_means(self, values: np.ndarray) -> np.ndarray:
        """Features by groups: the reference and the tested one, or all if the contrast does not name two."""
        members = self.design.members
        if self.contrast.reference is not None and self.contrast.tested is not None:
            members = members[
                :, [self.design.groups.index(self.contrast.reference), self.design.groups.index(self.contrast.tested)]
            ]
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(values) @ members / (~np.isnan(values) @ members)

    def well_used(self) -> list[str]:
        used = np.fmax.reduce(self._group_means(self.counts.usage()), axis=1) >= WELL_USED if self.ids else []
        return [id for id, is_used in zip(self.ids, used, strict=True) if is_used]

    def pairs(self) -> Iterator[tuple[Row, int, int]]:
        """For features that share out their gene: each gene's row, and the features that lose and gain."""
        if not self.genes:
            return
        reads = self.counts.layers.get("reads", self.counts.values)
        most, shares = self._group_means(reads).max(axis=1), np.full((len(reads), 2), np.nan)
        if "reads" in self.counts.layers and self.contrast.reference is not None:
            with np.errstate(invalid="ignore"):
                shares = self._group_means(reads / self.counts.sum_by_gene(reads)[self.counts.gene_index])
        usage = self.counts.usage() if self.contrast.df > 1 else None
        for gene, first, stop in zip(self.genes, self.offsets[:-1].tolist(), self.offsets[1:].tolist(), strict=True):
            own = slice(first, stop)
            pair = exchanged(self.delta[own]) if usage is None else _opposed(self.delta[own], usage[own])
            if pair is None:
                continue
            old, new = first + pair[0], first + pair[1]
            called = [at for at in range(first, stop) if self.q[at] <= CALL_LEVEL and at not in (old, new)]
            row = gene | {
                "also_gaining": ";".join(self.ids[at] for at in called if usage is None and self.delta[at] > 0),
                "also_losing": ";".join(self.ids[at] for at in called if usage is None and self.delta[at] < 0),
                "delta_usage": max(abs(self.delta[old]), abs(self.delta[new])),
                "delta_bound": np.fmax(self.bound[old], self.bound[new]),
            }
            for side, at in (("gaining", new), ("losing", old)):
                row |= {side: self.ids[at], f"{side}_reads": most[at]}
                if usage is None:
                    row |= {f"{side}_usage_reference": self.before[at], f"{side}_usage_tested": self.after[at]}
                    row |= {f"{side}_read_share_reference": shares[at, 0], f"{side}_read_share_tested": shares[at, 1]}
            yield row, old, new

    def _stand_out(self, tested: np.ndarray) -> np.ndarray:
        """The mask of the bins that change by themselves. When one bin rises, the shares of all others fall alike."""
        ratio = self.features["log2_fold_change"].astype(float).reset_index(drop=True)
        usual = ratio.where(tested).groupby(self.counts.gene_index).transform("median")
        return ~((ratio - usual) / ratio < OWN_SHARE).to_numpy()

    def local(self) -> Iterator[tuple[Row, Row]]:
        """For events, exons and junctions: the row of each called one, the best first in its gene, and the feature.

        A gene of which no feature is called is represented by the one with the lowest p-value.
        """
        if not self.genes:
            return
        p = np.nan_to_num(self.features["p_value"].to_numpy(float), nan=2)
        own = (np.nan_to_num(self.delta) != 0) & (self.counts.kind == "event" or self._stand_out(p <= 1))
        best = self.counts.best_in_gene(np.where(own, -p, np.nan))
        gene_q = np.array([gene["q_value"] for gene in self.genes])
        q = np.nan_to_num(self.q, nan=1)
        q[best] = gene_q
        chosen = np.flatnonzero((q <= DESCRIBED_LEVEL) & own)
        chosen = chosen[np.lexsort((p[chosen], q[chosen]))]
        # An event's reads are those of both forms. Fewest, as the share must be measured in every group.
        if self.counts.kind == "event":
            reads = self._group_means(self.counts.totals()).min(axis=1)
        else:
            reads = self._group_means(self.counts.values).max(axis=1)
        for at, feature in zip(chosen.tolist(), self.counts.features.take(chosen).to_dict("records"), strict=True):
            side = "gaining" if self.delta[at] > 0 else "losing"
            row = {
                "feature_id": self.ids[at],
                "q_value": q[at],
                "delta_usage": self.delta[at],
                "delta_bound": self.bound[at],
            }
            row |= {f"{side}_usage_reference": self.before[at], f"{side}_usage_tested": self.after[at]}
            yield self.genes[self.counts.gene_index[at]] | row | {f"{side}_reads": reads[at]}, feature


def _opposed(delta: np.ndarray, usage: np.ndarray) -> tuple[int, int] | None:
    """Without one direction: the feature that changes most, and the one whose usage most runs against it."""
    delta, usage = np.nan_to_num(delta), usage[:, ~np.isnan(usage[0])]
    if not delta.any() or not usage.size:
        return None
    top, centred = int(np.abs(delta).argmax()), usage - usage.mean(axis=1, keepdims=True)
    other = int((centred @ centred[top]).argmin())
    if other == top:
        return None
    return (other, top) if delta[top] > 0 else (top, other)

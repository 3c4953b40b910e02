"""Effect sizes that mean the same whichever method gave the p-values.

Each sample's usage is regressed on the design by least squares. So a group's usage is the mean over its samples,
adjusted for covariates, and the change is a difference of such means.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Contrast, Design


def usage_effects(counts: Counts, design: Design, runtime: Runtime) -> list[dict[str, np.ndarray]]:
    """For each contrast, the columns `delta_usage` to `log2_fold_change` of the feature table."""
    quantiles = np.append(np.nan, stdtrit(np.arange(1, len(design.matrix) + 1), 0.975))

    def of_rows(rows: slice) -> list[dict[str, np.ndarray]]:
        with np.errstate(divide="ignore", invalid="ignore"):
            fit = _UsageFit(counts.values[rows], counts.totals(rows), design, quantiles)
            return [fit.effects(contrast) for contrast in design.contrasts]

    chunks = runtime.map_rows(of_rows, len(counts.values), counts.chunk_size)
    return [
        {name: np.concatenate([chunk[name] for chunk in parts], dtype=np.float32) for name in parts[0]}
        for parts in zip(*chunks, strict=True)
    ]


class _UsageFit:
    def __init__(self, values: np.ndarray, totals: np.ndarray, design: Design, quantiles: np.ndarray) -> None:
        self.design, self.solver = design, design.least_squares.solver
        members, ones = design.members, np.ones(len(design.members))
        seen = totals > 0
        usage = np.where(seen, values / totals, 0)
        group_seen = seen @ members
        self.silent = group_seen == 0
        if not seen.all():
            # A sample in which the gene has no reads takes its group's mean, and gives up its degree of freedom.
            usage = np.where(seen, usage, (usage @ members / np.maximum(group_seen, 1))[:, design.group_index])
        self.coefficients = design.least_squares.coefficients(usage)
        df = (seen @ ones - design.matrix.shape[1] + self.silent.sum(axis=1)).clip(0).astype(np.int64)
        residual = (usage - design.least_squares.project(usage)) ** 2 @ ones / df
        # Replicates that agree by chance must not give a narrower interval than counting noise alone allows.
        smoothed = (values + 0.5) / (totals + 1)
        counting = (seen * smoothed * (1 - smoothed) / (totals + 1)) @ ones / (seen @ ones)
        self.half_width = quantiles[df] * np.sqrt(np.maximum(residual, counting) * len(ones) / (seen @ ones))
        self.half_read = 0.5 / (totals @ ones / len(ones))
        self.groups = np.where(self.silent, np.nan, (self.coefficients @ design.group_rows.T).clip(0, 1))

    def effects(self, contrast: Contrast) -> dict[str, np.ndarray]:
        rows = np.arange(len(self.groups))
        if contrast.reference is None and not contrast.among:
            changes = self.coefficients @ contrast.matrix.T
            largest = np.abs(changes).argmax(axis=1)
            delta = np.where(self.silent.any(axis=1), np.nan, changes[rows, largest])
            scale = np.linalg.norm(contrast.matrix @ self.solver, axis=1)[largest]
            reference = tested = np.full(len(rows), np.nan)
        else:
            first, second = self._compared_groups(contrast)
            reference, tested = self.groups[rows, first], self.groups[rows, second]
            delta = tested - reference
            weights = self.design.group_rows @ self.solver
            covariance = weights @ weights.T
            scale = np.sqrt(covariance[first, first] + covariance[second, second] - 2 * covariance[first, second])
        delta = delta.round(12) + 0.0  # Rounding error would give unchanged features a sign.
        bound = 1 if contrast.reference or contrast.among else np.inf
        scale = scale * np.sqrt(1 + contrast.inflation)
        return {
            "delta_usage": delta,
            "delta_low": np.maximum(delta - self.half_width * scale, -bound),
            "delta_high": np.minimum(delta + self.half_width * scale, bound),
            "usage_reference": reference.round(12),
            "usage_tested": tested.round(12),
            "log2_fold_change": np.log2((tested + self.half_read) / (reference + self.half_read)).round(12) + 0.0,
        }

    def _compared_groups(self, contrast: Contrast) -> tuple[np.ndarray, np.ndarray]:
        if contrast.reference is not None and contrast.tested is not None:
            groups = self.design.groups
            return np.array(groups.index(contrast.reference)), np.array(groups.index(contrast.tested))
        left_out = self.silent | ~np.isin(self.design.groups, contrast.among)
        lowest = np.where(left_out, np.inf, self.groups).argmin(axis=1)
        highest = np.where(left_out, -np.inf, self.groups).argmax(axis=1)
        return np.minimum(lowest, highest), np.maximum(lowest, highest)


def certain_change(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """How far each interval stays from 0; NaN where there is none."""
    return np.maximum(np.maximum(low, -high), 0)


def main_feature_changes(counts: Counts, features: pd.DataFrame, contrast: Contrast) -> np.ndarray:
    """The mask of the genes whose most used isoform differs between the contrast's two groups."""
    if contrast.reference is None or counts.kind not in ("transcript", "unknown") or counts.shared_reads:
        return np.zeros(len(counts.gene_sizes), bool)
    before, after = (counts.best_in_gene(features[name].to_numpy()) for name in ("usage_reference", "usage_tested"))
    delta = features["delta_usage"].to_numpy()
    return (before != after) & (delta[before] < 0) & (delta[after] > 0)


def level_changes(normalised: np.ndarray, design: Design, contrast: Contrast) -> np.ndarray:
    """The log2 fold change of each row of normalised counts; the largest one, for a contrast with several."""
    changes = np.log2(normalised + 0.5) @ (contrast.matrix @ design.least_squares.solver).T
    return changes[np.arange(len(changes)), np.abs(changes).argmax(axis=1)].round(12).astype(np.float32) + 0

"""How much of each feature's scatter between replicates is technical, and how much is biological."""

import numpy as np
import pandas as pd

from dtu_engine.counts import Counts
from dtu_engine.design.model import Design


def technical_usage_variance(values: np.ndarray, totals: np.ndarray, variance: np.ndarray | None) -> np.ndarray:
    """The variance of `values / totals` from counting alone, plus any bootstrap variance beyond Poisson's."""
    with np.errstate(invalid="ignore", divide="ignore"):
        usage = values / totals
        counting = np.clip(usage * (1 - usage), 0, None) / totals
        return counting if variance is None else counting + np.maximum(variance - values, 0) / totals**2


def variance_components(counts: Counts, design: Design, size_factors: np.ndarray, of_usage: bool) -> pd.DataFrame:
    """Per feature: `mean_usage`, the `observed` residual variance under the design, and its `technical` part.

    Variances are those of usage, or else of the natural log of normalised counts plus 0.5. The technical part is
    binomial (Poisson) noise, or the bootstrap variance where that is larger. `observed` is NaN without replicates.
    """
    columns = np.empty((3, len(counts.values)), np.float32)
    for rows in counts.chunks():
        values, totals = counts.values[rows], counts.totals(rows)
        variance = counts.layers["variance"][rows] if "variance" in counts.layers else None
        present = totals > 0
        usage = np.divide(values, totals, out=np.zeros_like(values), where=present)
        with np.errstate(invalid="ignore", divide="ignore"):
            mean_usage = usage.sum(axis=1) / present.sum(axis=1)
            if of_usage:
                response = np.where(present, usage, mean_usage[:, None])
                # The mean usage stands in for each sample's own, which would give a count of 0 no noise at all.
                noise = (mean_usage * (1 - mean_usage))[:, None] / totals
                if variance is not None:
                    noise += np.maximum(variance - values, 0) / totals**2
                technical = np.where(present, noise, 0).sum(axis=1) / present.sum(axis=1)
            else:
                response = np.log(values / size_factors + 0.5)
                noise = values if variance is None else np.maximum(variance, values)
                technical = (noise / (values + 0.5 * size_factors) ** 2).mean(axis=1)
            residuals = response - design.least_squares.project(response)
            observed = np.einsum("ij,ij->i", residuals, residuals) / (design.residual_df or np.nan)
        columns[:, rows] = mean_usage, observed, technical
    return pd.DataFrame(dict(zip(("mean_usage", "observed", "technical"), columns, strict=True)))

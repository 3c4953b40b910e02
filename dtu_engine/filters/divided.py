"""Divided counts (Baldoni et al. 2024, Nucleic Acids Research 52:e13): reads over their variance-to-mean ratio."""

from dataclasses import replace

import numpy as np

from dtu_engine.counts import Counts


def divided_counts(counts: Counts) -> Counts:
    """Counts that vary as if no read were ambiguous, if there are bootstraps or Gibbs samples; else whole counts.

    A transcript's overdispersion is the same in all samples and at least 1, so its fold changes stay as they are.
    """
    if "variance" not in counts.layers:
        return replace(counts, values=np.rint(counts.values))
    values = counts.feature_sums
    reads = counts.layers["reads"].sum(axis=1) if "reads" in counts.layers else values
    # Values and their variance may have been scaled by length. `per_read` is then their ratio for unambiguous reads.
    per_read = np.divide(values, reads, out=np.ones(len(values)), where=values * reads > 0)
    ratio = np.divide(counts.layers["variance"].sum(axis=1), values, out=np.ones(len(values)), where=values > 0)
    return replace(counts, values=counts.values / np.maximum(ratio, per_read)[:, None], layers={})

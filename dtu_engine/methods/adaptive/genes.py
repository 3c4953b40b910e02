"""From rows to genes: one p-value for each, and the traits that predict its chance of a call."""

import numpy as np

from dtu_engine.methods.adaptive.rows import Rows
from dtu_engine.methods.adaptive.tuning import Tuning
from dtu_engine.stats.multiple_testing import cauchy_combination


def gene_p_values(p: np.ndarray, features: Rows, switch_p: np.ndarray, switches: Rows, tuning: Tuning) -> np.ndarray:
    """Step 7. `p` has an entry for every feature of the counts, and `switch_p` one for each of `switches`.

    Features near half usage count most, and so does a switch between two common ones.
    """
    assert switches.rival is not None
    switch_p = np.where(np.isnan(p[switches.feature] + p[switches.rival]), np.nan, switch_p)
    top, rival = switches.usage, features.usage[np.searchsorted(features.feature, switches.rival)]
    return cauchy_combination(
        np.append(p[features.feature], switch_p),
        np.append(np.sqrt(features.unit), tuning.switch_weight * np.sqrt(top * rival * (top + rival))),
        np.append(features.gene, switches.gene),
        len(features.counts.gene_sizes),
    )


def gene_traits(features: Rows) -> np.ndarray:
    """Three by genes: the logs of depth, of the diversity of usage and of the dispersion to expect. NaN without rows.

    They ignore which sample is in which group, and the gene's own variance.
    """

    def summed(values: np.ndarray) -> np.ndarray:
        return np.bincount(features.gene, values, len(features.counts.gene_sizes))

    diversity = summed(features.unit)
    diversity[diversity == 0] = np.nan
    depth, dispersion = (summed(features.unit * trait) / diversity for trait in (features.depth, features.dispersion))
    return np.log([depth, diversity, dispersion])


def feature_traits(features: Rows) -> np.ndarray:
    """The same for each feature of the counts."""
    traits = np.full((3, len(features.counts.values)), np.nan)
    traits[:, features.feature] = np.log([features.depth, features.unit, features.dispersion])
    return traits

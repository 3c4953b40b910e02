"""A weak pull of each sample's isoform estimates towards the study's mean usage.

A degraded sample may have no reads where two isoforms differ. The likelihood is then nearly flat, and its maximum lies
wherever noise puts it, often at zero for one of them. So each gene gets a few imaginary fragments, as if every isoform
had a short stretch of its own that was read at the study's mean usage. The pull is the same in every group.
"""

import numpy as np

from dtu_engine.counting.abundance import Evidence
from dtu_engine.counting.arrays import Lists

PRIOR_FRAGMENTS, _LARGEST_SHARE = 4.0, 0.1
"""For each gene, and at most this share of the fragments that it has."""
_LOWEST_USAGE = 1e-3


def with_prior(evidence: Evidence, gene: np.ndarray, usage: np.ndarray, gene_fragments: np.ndarray) -> Evidence:
    """The imaginary fragments are the last classes, and their stretches are added to the lengths."""
    assert evidence.weights is not None and evidence.background is not None
    strength = np.minimum(PRIOR_FRAGMENTS, _LARGEST_SHARE * gene_fragments)
    stretch = np.bincount(gene, usage * evidence.lengths) * strength / (gene_fragments + 1e-300)
    used = np.flatnonzero((usage > _LOWEST_USAGE) & (strength[gene] > 0))
    return evidence._replace(
        classes=Lists.concatenate([evidence.classes, Lists.singles(used.astype(np.int32))]),
        fragments=np.append(evidence.fragments, (strength[gene] * usage)[used]),
        lengths=evidence.lengths + stretch[gene],
        weights=np.append(evidence.weights, np.ones(len(used))),
        background=np.append(evidence.background, np.zeros(len(used))),
    )

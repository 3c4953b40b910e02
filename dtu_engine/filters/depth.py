"""The least depth at which any method may test usage."""

import numpy as np

from dtu_engine.counts import Counts
from dtu_engine.design.model import Contrast, Design

MIN_READS_IN_ALL = 20
"""Usage is not tested where the gene or event has fewer reads than this in all compared samples together."""


def too_few_reads(counts: Counts, design: Design, contrast: Contrast) -> dict[str, np.ndarray]:
    """The features whose usage no method may test in this contrast, by reason."""
    own_totals = "total" in counts.layers
    totals = counts.layers["total"] if own_totals else counts.gene_totals
    by_group = totals @ design.members
    if contrast.reference is not None and contrast.tested is not None:
        by_group = by_group[:, [design.groups.index(contrast.reference), design.groups.index(contrast.tested)]]
    rows = slice(None) if own_totals else counts.gene_index
    shallow = by_group.sum(axis=1) < MIN_READS_IN_ALL
    silent = (by_group > 0).sum(axis=1) < min(2, by_group.shape[1])
    return {
        f"the {counts.whole} has under {MIN_READS_IN_ALL} reads in all": shallow[rows],
        f"the {counts.whole} is silent in one group": silent[rows],
    }

"""What the switches of a contrast have in common: for each change, the genes that go one way against the other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtr, betaincinv

from dtu_engine.stats.multiple_testing import benjamini_hochberg
from dtu_engine.switches.changes import BOTH, CHANGES

_COUNTS = ["genes", "up", "down", "both"]


def summarise(switches: pd.DataFrame, contrasts: Sequence[str]) -> pd.DataFrame:
    """A row for each contrast and each change that any of its genes has, the strongest evidence first.

    A gene counts once: as `up`, as `down`, or if it has both directions, as `both`. `genes` are those for which the
    change is known. The null hypothesis is that up and down are equally likely: an exact two-sided binomial test,
    adjusted by Benjamini-Hochberg within the contrast. `share` is up / (up + down), with the 95% interval of Clopper
    and Pearson (1934).
    """
    rows = []
    for contrast in contrasts:
        own = switches[switches["contrast"] == contrast]
        gene = pd.factorize(own["gene_id"])[0]
        for name, change in CHANGES.items():
            known, up, down = (
                np.bincount(gene, mask.to_numpy()) > 0
                for mask in (own[name] != "", own[name].isin([change.up, BOTH]), own[name].isin([change.down, BOTH]))
            )
            if (up | down).any():
                counts = known.sum(), (up & ~down).sum(), (down & ~up).sum(), (up & down).sum()
                rows.append((contrast, name, change.group, change.up, change.down, *counts))
    table = pd.DataFrame(rows, columns=["contrast", "change", "group", "up_means", "down_means", *_COUNTS])
    table = table.astype(dict.fromkeys(table.columns, "str") | dict.fromkeys(_COUNTS, np.int64))
    up, down = table["up"].to_numpy(), table["down"].to_numpy()
    table = table.assign(
        share=table["up"] / (table["up"] + table["down"]),
        share_low=np.where(up == 0, 0, betaincinv(up, down + 1, 0.025)),
        share_high=np.where(down == 0, 1, betaincinv(up + 1, down, 0.975)),
        p_value=np.minimum(2 * bdtr(np.minimum(up, down), up + down, 0.5), 1),
    )
    table["q_value"] = table.groupby("contrast")["p_value"].transform(lambda p: benjamini_hochberg(p.to_numpy()))
    position = table["contrast"].map(list(contrasts).index).to_numpy(np.int64)
    return table.take(np.lexsort((table["p_value"].to_numpy(), position))).reset_index(drop=True)

"""Junctions without an annotation, grouped by the splice sites that they share, as in LeafCutter (Li et al. 2018)."""

import numpy as np
import pandas as pd

MIN_READS = 5
MIN_SHARE = 0.001
"""A junction with fewer reads in all, or a smaller share of either site's, is noise that would chain clusters."""
MAX_INTRON = 500_000


def find_clusters(features: pd.DataFrame, reads: np.ndarray) -> pd.Series:
    """For each junction the place of its cluster, as `chrom:start-end`; empty where it has no alternative."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    starts, ends = (features[name].fillna(0).to_numpy(np.int64) for name in ("start", "end"))
    # Strands are not told apart: they hardly ever share a site, and files often leave them open.
    origin = pd.factorize(features["chrom"])[0].astype(np.int64) << 42
    site = pd.factorize(np.concatenate([origin + 2 * starts, origin + 2 * ends + 1]))[0].reshape(2, -1)
    at_site = np.bincount(site.ravel(), np.tile(reads, 2))
    kept = (reads >= np.maximum(MIN_READS, MIN_SHARE * at_site[site].max(axis=0))) & (ends > starts)
    kept &= ends - starts <= MAX_INTRON
    links = coo_array((np.ones(kept.sum()), tuple(site[:, kept])), shape=(len(at_site), len(at_site)))
    cluster = connected_components(links, directed=False)[1][site[0]]
    kept &= np.bincount(cluster[kept], minlength=len(at_site))[cluster] > 1
    spans = pd.DataFrame({"start": starts + 1, "end": ends}, features.index)[kept].groupby(cluster[kept])
    place = spans["start"].transform("min").astype("str") + "-" + spans["end"].transform("max").astype("str")
    return (features["chrom"][kept] + ":" + place).reindex(features.index, fill_value="")

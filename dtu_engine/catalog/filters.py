"""The filters. Each takes counts, a design and a threshold, and returns the mask of the features to keep."""

from dataclasses import dataclass

from dtu_engine.catalog.entries import Catalog, Entry


@dataclass(frozen=True)
class Filter(Entry):
    threshold: float = 0
    reason: str = ""
    """Shown for a dropped feature, with the threshold filled in."""
    is_fraction: bool = False
    """Whether the threshold lies between 0 and 1."""
    citation: str = ""


_RULES = "dtu_engine.filters.rules"

FILTERS: dict[str, Filter] = Catalog(lambda name: Filter("", name, "", reason="at {:g}")) | {
    "none": Filter(f"{_RULES}:keep_all", "None", "Drop nothing."),
    "isoform": Filter(
        f"{_RULES}:by_usage",
        "Isoform prefilter",
        "Drop isoforms under a share of their gene in every sample, then build the bins (Soneson et al. 2016).",
        0.05,
        "filtered: isoform under {:.3g} of its gene in every sample",
        is_fraction=True,
        citation="Soneson et al. (2016), Genome Biology 17:12",
    ),
    "bin-count": Filter(
        f"{_RULES}:by_count",
        "Bin count",
        "Drop features whose mean normalised count is under the threshold.",
        10,
        "filtered: mean count under {:g}",
    ),
    "bin-variance": Filter(
        f"{_RULES}:by_variance",
        "Bin variance",
        "Drop this fraction of the expressed features: those whose normalised counts vary least.",
        0.25,
        "filtered: among the {:.0%} of features that vary least",
        is_fraction=True,
    ),
    "bin-share": Filter(
        f"{_RULES}:by_usage",
        "Bin share",
        "Drop features under a share of their gene's counts in every sample.",
        0.01,
        "filtered: under {:.3g} of its gene in every sample",
        is_fraction=True,
    ),
    "expr": Filter(
        f"{_RULES}:by_expression",
        "Expression",
        "Keep features with about this many reads in as many samples as the smallest group has (Chen et al. 2016).",
        10,
        "filtered: under about {:g} reads in too many samples",
        citation="Chen, Lun and Smyth (2016), F1000Research 5:1438",
    ),
    "love": Filter(
        f"{_RULES}:by_count_and_usage",
        "Count and usage",
        "Keep features with 10 reads and this usage in a group's worth of samples, in genes that always have 10 reads "
        "(Love et al. 2018).",
        0.1,
        "filtered: under 10 reads or {:.3g} of its gene in too many samples",
        is_fraction=True,
        citation="Love, Soneson and Patro (2018), F1000Research 7:952",
    ),
}

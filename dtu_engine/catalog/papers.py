"""The methods of two published comparisons, for the forms that rerun them."""

DISSERTATION_METHODS = (
    *("deseq1", "edger-exact", "nbpseq", "tspm", "voom", "vst-limma"),
    *("bayseq", "ebseq", "noiseq", "samseq", "shrinkseq"),
)
"""The eleven of Soneson and Delorenzi (2013), which the dissertation repeats."""
DISSERTATION_REPLICATES = (2, 5, 10)

MEHMOOD_METHODS = (
    "jsd",
    "diffsplice",
    "dexseq",
    "edger",
    "junctionseq",
    "limma",
    "dsplicetype",
    "lsv",
    "rmats",
    "suppa",
)
"""The ten of Mehmood et al. (2020): `jsd` stands for cuffdiff, and `lsv` for MAJIQ."""

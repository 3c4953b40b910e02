"""Store the originals' results on the study `genes-two-groups`: `python -m tests.methods.reference.older`.

They are from DESeq 1.39, NBPSeq 0.3.1, TSPM, baySeq 2.41, EBSeq 1.38, NOISeq 2.42 and samr 3.0.
"""

import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from tests.methods.reference.studies import HERE, STUDIES, load

WITH_ORIGINAL = ("deseq1", "nbpseq", "tspm", "bayseq", "ebseq", "noiseq", "samseq")
OLDER = (*WITH_ORIGINAL, "shrinkseq")
FROZEN = HERE / "older.tsv.gz"


def study():
    counts, _ = load("genes-two-groups")
    return counts.select(counts.feature_sums >= 10), STUDIES["genes-two-groups"].sheet


def freeze(folder):
    counts, sheet = study()
    pd.DataFrame(counts.values, counts.gene_ids, counts.samples).to_csv(folder / "counts.tsv", sep="\t")
    sheet.to_csv(folder / "samples.tsv", sep="\t", index_label="sample")
    arguments = [folder / "counts.tsv", folder / "samples.tsv", folder, ",".join(WITH_ORIGINAL)]
    subprocess.run(["Rscript", HERE.parents[2] / "benchmarks/dissertation.R", *arguments], check=True)
    tables = [
        pd.read_csv(folder / f"{name}.tsv", sep="\t", index_col=0).add_prefix(f"{name}:") for name in WITH_ORIGINAL
    ]
    packing = {"method": "gzip", "mtime": 0}
    pd.concat(tables, axis=1).to_csv(FROZEN, sep="\t", index=False, float_format="%.4g", compression=packing)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        freeze(Path(scratch))

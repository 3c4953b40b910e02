"""The default test's FDR and TPR with and without an assembly, on the panel's alignments."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks._libraries import study
from benchmarks.harness import Bench, Figure

SEEDS = (0, 1)


def measure(bench: Bench) -> Iterator[Figure]:
    for name in ("clean", "missing-isoforms"):
        for seed in SEEDS:
            folder = study(bench, name, seed)
            truth = pd.read_csv(folder / "truth.tsv", sep="\t", index_col="gene_id")["status"]
            files = ["--samples", folder / "samples.tsv", "--annotation", folder / "annotation.gtf"]
            for option in ("--no-assemble", "--assemble"):
                out = Path(tempfile.mkdtemp(prefix="assembly-", dir=bench.scratch))
                cost = bench.dtu("run", *files, option, "--out", out)
                called = pd.read_csv(out / "genes.tsv", sep="\t").query("q_value <= 0.05")["gene_id"]
                true = truth.reindex(called, fill_value=0)
                detail = f"TPR {true.sum() / truth.sum():.3f}; {cost}"
                yield Figure(f"{name}, seed {seed}, {option}", 1 - true.mean(), "FDR", "0.07 or less", detail)

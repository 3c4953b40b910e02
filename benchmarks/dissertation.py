"""The dissertation's expression methods: beside their originals, and in its comparison of eleven.

The originals are DESeq, NBPSeq, baySeq, EBSeq, NOISeq and samr; the variable TSPM names that script.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._peers import read_counts, timed_analysis, write_counts
from benchmarks.harness import Bench, Figure, attempt, command_in, speedup
from dtu_engine.catalog.papers import DISSERTATION_METHODS, DISSERTATION_REPLICATES
from dtu_engine.dataset import Dataset
from dtu_engine.methods.expression_counts import counts_for_expression
from dtu_engine.settings import Settings

WITH_ORIGINAL = ("deseq1", "nbpseq", "tspm", "bayseq", "ebseq", "noiseq", "samseq")
RANDOM = ("nbpseq", "samseq")
SEEDS = (3, 2)
"""With the seed 1, samr does not finish on bottomly."""
BAYSEQ_GENES = 2000
"""The original's time grows with the square of the genes."""
PRESETS = ("de-1250-both", "de-random", "de-null")


def measure(bench: Bench) -> Iterator[Figure]:
    for preset in PRESETS:
        yield from attempt(f"Eleven methods, {preset}", compare_eleven(bench, preset))
    for study in ("simulated", "bottomly"):
        for method in WITH_ORIGINAL:
            yield from attempt(f"{method}, {study}", _against_original(bench, method, study))


def compare_eleven(bench: Bench, preset: str) -> Iterator[Figure]:
    out = Path(tempfile.mkdtemp(prefix="eleven-", dir=bench.scratch))
    grid = [f"--method={name}" for name in DISSERTATION_METHODS] + [f"--subset={n}" for n in DISSERTATION_REPLICATES]
    bench.dtu("benchmark", "--preset", preset, "--replicates", max(DISSERTATION_REPLICATES), *grid, "--out", out)
    for row in (
        pd.read_csv(out / "summary.tsv", sep="\t").query("stratum == 'overall' and threshold == 0.05").itertuples()
    ):
        detail = f"{row.called} called; TPR {row.tpr:.2f}, AUC {row.auc:.3f}, type I error {row.type1_error:.3f}"
        yield Figure(f"{preset}: {row.method}", row.fdr, "FDR", detail=detail)


def _genes(bench: Bench, study: str, most: int | None) -> Dataset:
    """Whole counts of the genes with ten reads or more, as in the dissertation."""
    if study == "bottomly":
        dataset = read_counts(*bench.study(study))
    else:
        folder = bench.generated("de-genes", lambda out: bench.dtu("simulate", "--preset", PRESETS[0], "--out", out))
        dataset = read_counts(folder / "counts.tsv", folder / "samples.tsv")
    assert dataset.counts is not None
    counts = counts_for_expression(dataset.counts, "gene")
    counts = replace(counts, values=np.rint(counts.values))
    rows = np.flatnonzero(counts.feature_sums >= 10)
    return replace(dataset, counts=counts.select(np.sort(np.random.default_rng(0).permutation(rows)[:most])))


def _against_original(bench: Bench, method: str, study: str) -> Iterator[Figure]:
    if method == "tspm":
        command_in("TSPM")
    dataset = _genes(bench, study, BAYSEQ_GENES if method == "bayseq" else None)
    folder = Path(tempfile.mkdtemp(prefix=f"{method}-", dir=bench.scratch))
    files, runs = write_counts(dataset, folder), []
    for seed in SEEDS if method in RANDOM else SEEDS[:1]:
        bench.run("Rscript", Path(__file__).with_suffix(".R"), *files, folder, method, seed)
        runs.append(pd.read_csv(folder / f"{method}.tsv", sep="\t", index_col=0))
    result, cost = timed_analysis(dataset, Settings(method=method, filter="none"))
    ours = result.genes.set_index("gene_id")

    def agreement(table: pd.DataFrame) -> tuple[float, float]:
        one, other = (
            own["p_value"] <= 0.2 if method == "noiseq" else own["q_value"] <= 0.05 for own in (table, runs[0])
        )
        return table["p_value"].corr(runs[0]["p_value"], "spearman"), (one & other).sum() / (one | other).sum()

    targets = [f"{value:.3f}, as two seeds" for value in agreement(runs[1])] if runs[1:] else ["0.98", "0.9"]
    for value, unit, target in zip(agreement(ours), ("Spearman", "Jaccard"), targets, strict=True):
        yield Figure(f"{method}, {study}: against the original", value, unit, target)
    seconds = pd.read_csv(folder / "seconds.tsv", sep="\t", header=None)[1].min()
    yield speedup(f"{method}, {study}: the analysis against R", cost.cpu, seconds, "2 or more")

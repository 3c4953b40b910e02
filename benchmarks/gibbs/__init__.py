"""The default test against limma and edgeR with divided counts, swish and satuRn, on salmon's Gibbs samples."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.gibbs.reads import SAMPLES_PER_GROUP, write_study
from benchmarks.harness import Bench, Figure, attempt
from dtu_engine.analysis.pipeline import analyse
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.dataset import Dataset
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import read_study
from dtu_engine.settings import Settings

SIZES = (3, 5, 10)
MOST_FDR = 0.06
OURS = {
    "adaptive": Settings(),
    "limma": Settings(method="limma", filter="expr"),
    "edger": Settings(method="edger", filter="expr"),
}


def measure(bench: Bench) -> Iterator[Figure]:
    study = bench.generated("gibbs", partial(write_study, bench))
    for size in SIZES:
        yield from attempt(f"Gibbs samples, {size} a group", _compare(bench, study, size))


def disjoint_sets(size: int) -> list[list[str]]:
    starts = range(0, SAMPLES_PER_GROUP - size + 1, size)
    return [[f"{group}{number}" for group in "AB" for number in range(start, start + size)] for start in starts]


def read_samples(study: Path, samples: list[str]) -> Dataset:
    sheet = study / "samples.tsv"
    rows = {"sample": samples, "condition": [name[0] for name in samples], "path": samples}
    pd.DataFrame(rows).to_csv(sheet, sep="\t", index=False)
    return read_study(Inputs(samples=sheet, tx2gene=study / "genes.tsv"), SERIAL)


def _gene_tables(bench: Bench, study: Path, samples: list[str]) -> dict[str, pd.DataFrame]:
    script = Path(__file__).with_name("peers.R")
    name = f"gibbs-peers/{samples[0]}-{samples[-1]}"
    folder = bench.generated(name, lambda out: bench.run("Rscript", script, study, out, *samples))
    tables = {f"R's {file.stem}": pd.read_csv(file, sep="\t") for file in sorted(folder.glob("*.tsv"))}
    dataset = read_samples(study, samples)
    tables |= {method: analyse(dataset, settings, SERIAL).genes for method, settings in OURS.items()}
    return {method: table.set_index("gene_id") for method, table in tables.items()}


def _compare(bench: Bench, study: Path, size: int) -> Iterator[Figure]:
    changed = (study / "changed.txt").read_text().split()
    runs = [_gene_tables(bench, study, samples) for samples in disjoint_sets(size)]
    scores = {}
    for method in runs[0]:
        true = np.concatenate([run[method].query("q_value <= 0.05").index.isin(changed) for run in runs])
        scores[method] = np.sum(~true) / max(len(true), 1), true.sum() / len(changed) / len(runs)
    best = max((tpr for method, (fdr, tpr) in scores.items() if method not in OURS and fdr <= MOST_FDR), default=0)
    for method, (fdr, tpr) in scores.items():
        target = f"over {best:.3f}, as the best peer that holds its FDR" if method == "adaptive" else ""
        yield Figure(f"{method}, {size} a group", tpr, "TPR", target, f"FDR {fdr:.3f}")
    for method in OURS:
        if (peer := f"R's {method}") in runs[0]:
            logs = np.log(pd.concat([runs[0][name]["p_value"] for name in (method, peer)], axis=1).dropna())
            yield Figure(f"{method}, {size} a group: log p-values against R", logs.corr().iloc[0, 1], "correlation")

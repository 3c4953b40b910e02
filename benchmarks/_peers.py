"""What the comparisons with R's methods share: loading a table, timing an analysis, and measuring agreement."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Cost, Figure, timed
from dtu_engine.analysis.pipeline import analyse
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.dataset import Dataset
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import read_study
from dtu_engine.result import Result
from dtu_engine.settings import Settings


def read_counts(counts: Path, samples: Path) -> Dataset:
    return read_study(Inputs(counts=counts, samples=samples), SERIAL)


def write_counts(dataset: Dataset, folder: Path) -> tuple[Path, Path]:
    """Write a count table and a sample sheet that the R scripts can read."""
    assert dataset.counts is not None
    folder.mkdir(parents=True, exist_ok=True)
    values = pd.DataFrame(dataset.counts.values, columns=dataset.counts.samples)
    dataset.counts.features[["feature_id", "gene_id"]].join(values).to_csv(folder / "counts.tsv", sep="\t", index=False)
    dataset.samples.to_csv(folder / "samples.tsv", sep="\t", index_label="sample")
    return folder / "counts.tsv", folder / "samples.tsv"


def timed_analysis(dataset: Dataset, settings: Settings, threads: int = 1) -> tuple[Result, Cost]:
    """The whole analysis of counts in memory: filter, test, effect sizes, diagnostics and tables."""
    runtime = Runtime(threads)
    return analyse(dataset, settings, runtime), timed(lambda: analyse(dataset, settings, runtime))


def agreement(what: str, result: Result, features: pd.DataFrame, genes: pd.DataFrame) -> Iterator[Figure]:
    """Compare with a peer's tables, which are indexed by feature and by gene."""
    ours = result.features.set_index("feature_id")["p_value"]
    logs = np.log(pd.concat([ours, features["p_value"]], axis=1).dropna().clip(lower=1e-300).to_numpy())
    correlation = np.corrcoef(logs.T)[0, 1]
    detail = f"{correlation:.5f} over {len(logs):,} rows"
    yield Figure(f"{what}: log p-values against R", correlation, "correlation", "0.999 or more", detail)
    called = set(result.genes["gene_id"][result.genes["q_value"] <= 0.05])
    theirs = set(genes.index[genes["q_value"] <= 0.05])
    overlap, detail = len(called & theirs) / len(called | theirs), f"{len(called):,} genes against {len(theirs):,}"
    yield Figure(f"{what}: genes called against R", overlap, "Jaccard", "0.98 or more", detail)


def usage_agreement(what: str, result: Result, folder: Path) -> Iterator[Figure]:
    """Compare with the folder that `Bench.r_peer` wrote."""
    features, genes = (pd.read_csv(folder / f"{name}.tsv", sep="\t", index_col=0) for name in ("features", "genes"))
    return agreement(what, result, features, genes)

"""How often the warnings of swapped labels and of outliers are right, on real samples with planted faults."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Figure
from dtu_engine.analysis.pipeline import analyse
from dtu_engine.counts import Counts
from dtu_engine.dataset import Dataset
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import read_study
from dtu_engine.settings import Settings

DRAWS = 40
OUTLIER_SD = 0.5
"""An outlier's counts are each multiplied by a log-normal factor with this SD."""
STUDIES = (
    ("bottomly", 10),
    ("bottomly", 5),
    ("bottomly", 3),
    ("ls2-fly", 3),
    ("pasilla-exons", 3),
    ("yeast-kallisto", 3),
)
"""With the replicates a group."""
ONE_GROUP = (("bottomly", 3), ("bottomly", 5), ("geuvadis-chr19", 3), ("geuvadis-chr19", 10))


def measure(bench: Bench) -> Iterator[Figure]:
    rng = np.random.default_rng(1)
    for name, size in STUDIES:
        counts, groups = _study(bench, name)
        tallies = pd.DataFrame([_trial(counts, _two_groups(groups, size, rng), rng) for _ in range(DRAWS)]).sum()
        for what, number in tallies.items():
            yield Figure(f"{name}, {size} against {size}: {what}", number, f"of {DRAWS} studies")
    for name, size in ONE_GROUP:
        counts, groups = _study(bench, name)
        pool = groups.index[groups == groups.iloc[0]]
        splits = (pd.Series(np.repeat(["A", "B"], size), rng.choice(pool, 2 * size, False)) for _ in range(DRAWS))
        named = [_named(counts.select_samples(list(labels.index)), labels) for labels in splits]
        for what, found in zip(("swapped", "an outlier"), zip(*named, strict=True), strict=True):
            title = f"{name}, one group split into {size} and {size}: any sample is called {what}"
            yield Figure(title, sum(map(bool, found)), f"of {DRAWS} studies")


def _study(bench: Bench, name: str) -> tuple[Counts, pd.Series]:
    if name == "yeast-kallisto":
        folder = bench.given("data", "quant", name)
        sheet = folder / "study_design.txt"
        inputs = Inputs(samples=sheet, sample_column="run", folder=folder, tx2gene=folder / "target_mappings.txt")
        study = read_study(inputs)
        return study.counts, study.samples["condition"]
    folder = bench.given("data", "counts", name)
    table = pd.read_csv(folder / "counts.tsv.gz", sep="\t").dropna(subset="gene_id").reset_index(drop=True)
    table = table[table.select_dtypes("number").mean(axis=1) >= 1].reset_index(drop=True)
    values = table.select_dtypes("number")
    groups = pd.Series("all", values.columns)
    if (folder / "samples.tsv").exists():
        groups = pd.read_csv(folder / "samples.tsv", sep="\t", index_col="sample")["condition"]
    return Counts.grouped(table[["feature_id", "gene_id"]], values.columns, values.to_numpy(float)), groups


def _two_groups(groups: pd.Series, size: int, rng: np.random.Generator) -> pd.Series:
    pair = rng.choice(groups.unique(), 2, replace=False)
    return pd.concat([groups[groups == group].sample(size, random_state=rng) for group in pair])


def _trial(counts: Counts, labels: pd.Series, rng: np.random.Generator) -> dict[str, bool]:
    counts = counts.select_samples(list(labels.index))
    first, last = labels.index[[0, -1]]
    exchanged, wrong, noisy = labels.copy(), labels.copy(), counts.values.copy()
    exchanged[first], exchanged[last], wrong[first] = labels[last], labels[first], labels[last]
    noisy[:, 0] *= rng.lognormal(0, OUTLIER_SD, len(noisy))
    swaps, outliers = _named(counts, labels)
    of_exchange, of_wrong = _named(counts, exchanged)[0], _named(counts, wrong)[0]
    return {
        "two exchanged labels are both named": {first, last} <= of_exchange,
        "one wrong label is named": first in of_wrong,
        "beside either, a right label is accused": bool(of_exchange - {first, last} or of_wrong - {first}),
        "with right labels, one is accused": bool(swaps),
        "a planted outlier is named": first in _named(replace(counts, values=noisy), labels)[1],
        "without one, a sample is called an outlier": bool(outliers),
    }


def _named(counts: Counts, labels: pd.Series) -> tuple[set[str], set[str]]:
    """The samples that are called swapped, and those called outliers."""
    dataset = Dataset(labels.rename_axis("sample").to_frame("condition"), counts)
    one_isoform_each = len(counts.values) == len(counts.gene_levels)
    notes = analyse(dataset, Settings(method="limma-trend") if one_isoform_each else Settings()).record.sample_notes
    swaps, outliers = (" ".join(note.text for note in notes if word in note.text) for word in ("resemble", "outlier"))
    return {name for name in labels.index if f"'{name}'" in swaps}, {
        name for name in labels.index if f"'{name}'" in outliers
    }

"""FDR and power with donors and lanes, on simulated counts and on real people whose samples are simulated."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Figure, attempt
from dtu_engine import Counts, Dataset, Settings, analyse
from dtu_engine.errors import InputError
from dtu_engine.simulation.expression import sample_sheet
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate
from dtu_engine.thresholds import CALL_LEVEL

Study = tuple[Dataset, set[str]]
"""With the genes that truly change."""

SEEDS = range(100, 106)
SHAPES = {
    "3 donors x 4": {"replicates": 3, "samples_per_donor": 4},
    "5 donors x 2 on 2 lanes": {"replicates": 5, "samples_per_donor": 2, "lanes": 2},
    "8 donors x 1 to 6": {"replicates": 8, "samples_per_donor": 6, "unbalanced": True},
    "20 donors x 1 to 3": {"replicates": 20, "samples_per_donor": 3, "unbalanced": True},
}
DESIGN = "~ (1|donor) + visit + condition"
VISIT_SD, SAMPLE_SD = 0.15, 0.15
"""On the log abundance of real people's isoforms: what a visit does to all donors, and what is a sample's own."""


def measure(bench: Bench) -> Iterator[Figure]:
    yield from attempt("Simulated donors", _between("Simulated", _simulated))
    yield from attempt("Real donors", _real_figures(bench))
    yield from attempt("Within donors", _within())


def _simulated(shape: dict, seed: int, changed: bool) -> Study:
    study = simulate(Scenario.model_validate(shape | {"genes": 2000, "dtu_genes": 150 * changed, "seed": seed}))
    return study.count_dataset(), set(study.truth.query("status == 1")["gene_id"])


def _real_figures(bench: Bench) -> Iterator[Figure]:
    table = pd.read_csv(bench.shared / "data/counts/geuvadis-chr19/counts.tsv.gz", sep="\t")
    features, values = table[["feature_id", "gene_id"]], table.drop(columns=["feature_id", "gene_id"])
    people = Counts.grouped(features, list(values), values.to_numpy(float), "transcript")
    yield from _between("GEUVADIS", partial(_real, people))
    yield _stops(people)


def _real(people: Counts, shape: dict, seed: int, changed: bool) -> Study:
    """Each donor is a real person. In a tenth of the deeper genes, the treated ones' top two isoforms trade reads."""
    rng, sheet = np.random.default_rng(seed), sample_sheet(Scenario.model_validate(shape | {"seed": seed}))
    values = people.values[:, rng.permutation(len(people.samples))[pd.factorize(sheet["donor"])[0]]]
    first = people.best_in_gene(people.feature_sums)
    second = people.best_in_gene(np.where(np.isin(np.arange(len(values)), first), -1, people.feature_sums))
    deep = np.flatnonzero((first != second) & (people.values[second].mean(axis=1) > 20))
    genes = rng.choice(deep, changed * len(deep) // 10, replace=False)
    treated = np.flatnonzero(sheet["condition"] != "control")
    values[np.ix_([*first[genes], *second[genes]], treated)] = values[np.ix_([*second[genes], *first[genes]], treated)]
    for labels, spread in ((sheet["visit"], VISIT_SD), (sheet.get("library", sheet.index), SAMPLE_SD)):
        codes = pd.factorize(labels)[0]
        values = values * rng.lognormal(0, spread, (len(values), codes.max() + 1))[:, codes]
    values = rng.poisson(values * rng.uniform(0.3, 1, len(sheet))).astype(float)
    return Dataset(sheet, replace(people, samples=tuple(sheet.index), values=values)), set(people.gene_ids[genes])


def _calls(dataset: Dataset, design: str) -> set[str]:
    genes = analyse(dataset, Settings(design=design, related_samples="keep")).genes
    return set(genes["gene_id"][genes["q_value"] <= CALL_LEVEL])


def _added_up(dataset: Dataset) -> Dataset:
    assert dataset.counts is not None
    members = {str(donor): list(own.index) for donor, own in dataset.samples.groupby("donor", sort=False)}
    return Dataset(
        dataset.samples.groupby("donor", sort=False)[["condition"]].first(), dataset.counts.added_up(members)
    )


def _between(source: str, make: Callable[[dict, int, bool], Study]) -> Iterator[Figure]:
    for name, shape in SHAPES.items():
        false = true = summed = possible = unchanged = 0
        for seed in SEEDS:
            dataset, truth = make(shape, seed, True)
            calls = _calls(dataset, DESIGN)
            false, true, possible = false + len(calls - truth), true + len(calls & truth), possible + len(truth)
            summed += len(_calls(_added_up(dataset), "~ condition") & truth)
            unchanged += len(_calls(make(shape, seed, False)[0], DESIGN))
        detail = f"{unchanged / len(SEEDS):.1f} calls a study with nothing planted"
        yield Figure(f"{source}, {name}: FDR", false / max(false + true, 1), "", "at most 0.07", detail)
        yield Figure(f"{source}, {name}: TPR", true / possible, "", f"{summed / possible:.3f}, of added-up samples")


def _within() -> Iterator[Figure]:
    for donors in (3, 8):
        found = {"~ (1|donor) + condition": 0, "~ donor + condition": 0}
        for seed in SEEDS:
            dataset, truth = _simulated({"replicates": donors, "donors": True}, seed, True)
            found = {design: hits + len(_calls(dataset, design) & truth) for design, hits in found.items()}
        ours, paired = found.values()
        yield Figure(f"{donors} pairs: true calls over the paired fit's", ours / paired, "", "at least 0.95")


def _stops(people: Counts, draws: int = 20) -> Figure:
    """Six people, as they are and with each one's reads dealt to two unlabelled lanes."""
    rng, stops = np.random.default_rng(0), {1: 0, 2: 0}
    for lanes in [*stops] * draws:
        whole = people.values[:, rng.choice(len(people.samples), 6, replace=False)].round().astype(int)
        values = rng.multinomial(whole, [1 / lanes] * lanes).reshape(len(whole), -1).astype(float)
        sheet = pd.DataFrame({"condition": np.repeat(["a", "b"], 3 * lanes)}).rename("s{}".format)
        try:
            analyse(Dataset(sheet, replace(people, samples=tuple(sheet.index), values=values)))
        except InputError:
            stops[lanes] += 1
    detail = f"{stops[1]} of {draws} without lanes were stopped"
    return Figure("GEUVADIS on unlabelled lanes: runs stopped", stops[2], f"of {draws}", "all", detail)

"""FDR and power on reads with the faults of real libraries, beside salmon's bias correction with limma and DEXSeq."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._libraries import REAL_CHANGES, SHAPES, panel, study
from benchmarks._peers import write_counts
from benchmarks._salmon import quantified
from benchmarks.harness import Bench, Figure, attempt
from dtu_engine.analysis.pipeline import analyse
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.dataset import Dataset
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import read_study
from dtu_engine.settings import Settings
from dtu_engine.thresholds import CALL_LEVEL

HELD_OUT_SEEDS = (9101, 9102, 9103, 9104)
_BINS = {"exons": "dexseq-noaggreg", "junctions": "junction", "events": "event"}
_TARGETS = {"transcripts": 0.06, "counts": 0.15} | dict.fromkeys(_BINS, 0.1)


def measure(bench: Bench) -> Iterator[Figure]:
    for name in (*panel(bench).SCENARIOS, *SHAPES, *REAL_CHANGES):
        yield from attempt(name, pooled(bench, name, HELD_OUT_SEEDS))
    yield from attempt("salmon", against_salmon(bench, "degraded-group", HELD_OUT_SEEDS[0]))


def _read(bench: Bench, folder: Path) -> Dataset:
    (cache := bench.scratch / "cache").mkdir(exist_ok=True)
    inputs = Inputs(samples=folder / "samples.tsv", annotation=folder / "annotation.gtf")
    return read_study(inputs, Runtime(1, cache=cache))


def _outcomes(genes: pd.DataFrame, folder: Path) -> np.ndarray:
    """The false calls, the true calls, and the genes that change."""
    truth = pd.read_csv(folder / "truth.tsv", sep="\t")
    changed, called = set(truth["gene_id"][truth["status"] == 1]), set(genes["gene_id"][genes["q_value"] <= CALL_LEVEL])
    return np.array([len(called - changed), len(called & changed), len(changed)])


def _figure(what: str, outcomes: np.ndarray, most: float | None = None) -> Figure:
    false, true, changed = outcomes.tolist()
    detail = f"TPR {true / changed:.3f}; {false + true:,} calls"
    return Figure(what, false / max(false + true, 1), "FDR", f"{most} or less" if most else "", detail)


def pooled(bench: Bench, name: str, seeds: Sequence[int]) -> Iterator[Figure]:
    """The default test on each kind of input. `counts` are our estimates at even coverage, with the annotation."""
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3, int))
    for seed in seeds:
        dataset = _read(bench, folder := study(bench, name, seed))
        results = {"transcripts": analyse(dataset, Settings(), SERIAL)}
        results["uncorrected"] = analyse(dataset, Settings(correction=False), SERIAL)
        counts = Dataset(dataset.samples, results["uncorrected"].counts, None, dataset.annotation)
        results["counts"] = analyse(counts, Settings(), SERIAL)
        results |= {kind: analyse(dataset, Settings(bins=bins), SERIAL) for kind, bins in _BINS.items()}
        for kind, result in results.items():
            sums[kind] += _outcomes(result.genes, folder)
    targets = _TARGETS | ({"transcripts": 0.08} if name == "degraded-group" or name in SHAPES else {})
    for kind, outcomes in sums.items():
        yield _figure(f"{name}, {kind}", outcomes, targets.get(kind))


def against_salmon(bench: Bench, name: str, seed: int) -> Iterator[Figure]:
    folder, estimates = study(bench, name, seed), quantified(bench, name, seed, "--posBias", "--gcBias")
    dataset, what = _read(bench, folder), f"{name}, seed {seed}"
    yield _figure(f"{what}: the default, from alignments", _outcomes(analyse(dataset).genes, folder))
    rows = dataset.samples.reset_index(names="sample")[["sample", "condition"]].to_dict("records")
    salmon = read_study(Inputs(folder=estimates, annotation=folder / "annotation.gtf"), SERIAL, rows)
    yield _figure(f"{what}: salmon and the default", _outcomes(analyse(salmon).genes, folder))
    files = write_counts(salmon, bench.scratch / "salmon-counts")
    for method in ("limma", "dexseq"):
        genes = pd.read_csv(bench.r_peer(method, "love", *files)[2] / "genes.tsv", sep="\t")
        yield _figure(f"{what}: salmon and R's {method}", _outcomes(genes, folder))

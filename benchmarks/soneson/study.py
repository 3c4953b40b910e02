"""Simulating, counting and testing. Counted reads and each row's scores are kept in the scratch folder."""

import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from benchmarks.harness import Bench
from dtu_engine.annotation.read import read_annotation
from dtu_engine.catalog.bins import BINS
from dtu_engine.compute.runtime import Runtime
from dtu_engine.dataset import Dataset
from dtu_engine.evaluation.grid import run_grid
from dtu_engine.evaluation.metrics import summary
from dtu_engine.evaluation.options import Grid
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import read_study
from dtu_engine.settings import Settings
from dtu_engine.simulation.files import read_simulation, simulate_like
from dtu_engine.simulation.scenario import Scenario, SimulationRecord
from dtu_engine.thresholds import SCORED_LEVELS

ORGANISMS = {"fly": "Drosophila_melanogaster.BDGP6.84.gtf.gz", "human": "human.GRCh37.chr1.gtf.gz"}
HUMAN_SEEDS = 6
"""Chromosome 1 has only about 100 true genes, so the calls of several seeds are pooled."""


@dataclass(frozen=True)
class Row:
    bins: str
    method: str = "dexseq"
    filter: str = "none"
    annotation: str = "complete"

    @property
    def key(self) -> str:
        return f"{self.method}_{self.bins}_{self.filter}_{self.annotation}"


def run_study(
    bench: Bench, rows: list[Row], keep: frozenset[str] = frozenset(), human_seeds: int = HUMAN_SEEDS
) -> pd.DataFrame:
    """FDR and TPR by organism, row, stratum and threshold. Methods in `keep` reuse their scores from the last run."""
    parts = []
    for organism in ORGANISMS:
        for seed in range(human_seeds if organism == "human" else 1):
            folder = bench.scratch / "soneson" / f"{organism}-{seed}"
            if not (folder / "complete" / "parts.json").exists():
                _simulate(bench.given("data"), organism, seed, folder)
            _score(folder, [row for row in rows if row.method not in keep or not _scores_file(folder, row).exists()])
            parts += [pd.read_parquet(_scores_file(folder, r)).assign(organism=organism, row=r.key) for r in rows]
    pooled = pd.concat(parts).groupby(["organism", "row", "stratum", "threshold"], sort=False)[["tp", "fp", "fn"]].sum()
    tp, fp, fn = (pooled[name].astype(float) for name in pooled)
    return pooled.assign(fdr=fp / (tp + fp).clip(lower=1), tpr=tp / (tp + fn)).reset_index()


def _scores_file(folder: Path, row: Row) -> Path:
    return folder / "scores" / f"{row.key}.parquet"


def _simulate(data: Path, organism: str, seed: int, folder: Path) -> None:
    """Expression comes from the paper's own samples of its first condition; all else is the simulator's default."""
    print(f"Simulating {folder.name}", file=sys.stderr, flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    runtime, samples = Runtime(), data / "counts" / f"soneson2016-{organism}"
    inputs = Inputs(samples=samples / "samples.tsv", counts=samples / "counts.tsv.gz", features="transcript")
    scenario = Scenario(organism=organism, output="bam", protein_coding=True, missing_transcripts=0.2, seed=seed)
    annotation = read_annotation(data / "annotation" / ORGANISMS[organism])
    simulation = simulate_like(scenario, read_study(inputs, runtime), annotation, None, runtime)
    simulation.write(folder, runtime)
    read_simulation(folder, runtime)[1].save(folder / "incomplete")
    simulation.full_annotation.save(folder / "annotation")
    complete = read_study(Inputs(samples=folder / "samples.tsv", annotation=folder / "annotation"), runtime)
    complete.save(folder / "complete")
    for bam in folder.glob("*.bam"):
        bam.unlink()


def _score(folder: Path, rows: list[Row]) -> None:
    record = SimulationRecord.model_validate_json((folder / "simulation.json").read_bytes())
    (folder / "scores").mkdir(exist_ok=True)
    for annotation in {row.annotation for row in rows}:
        print(f"Testing {folder.name} with the {annotation} annotation", file=sys.stderr, flush=True)
        dataset, groups = Dataset.load(folder / annotation), {}
        if any(row.filter.startswith("isoform") for row in rows):
            # Estimated once here, the isoform counts guide every prefilter below.
            estimated = BINS["transcript"].load()(dataset.alignments, dataset.annotation, Settings(), Runtime())
            dataset = replace(dataset, counts=estimated)
        for row in rows:
            if row.annotation == annotation:
                groups.setdefault((row.bins, row.filter), []).append(row)
        for (bins, rule), group in groups.items():
            grid = Grid(bins=[bins], filter=[rule], method=[row.method for row in group])
            comparison, _ = run_grid(grid, folder, record, dataset, Runtime())
            for row in group:
                scores = summary(comparison.select([row.method]), comparison.truth.usual_splits, SCORED_LEVELS)
                scores.to_parquet(_scores_file(folder, row))

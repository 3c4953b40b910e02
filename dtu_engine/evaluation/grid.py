"""A benchmark: bins by filters by methods on one simulation, with the time and memory of each."""

import itertools
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
from pydantic import BaseModel

from dtu_engine.analysis.apply import apply_method
from dtu_engine.analysis.pipeline import prepare_counts
from dtu_engine.analysis.plan import Plan, plan_analysis
from dtu_engine.catalog.filters import FILTERS
from dtu_engine.catalog.methods import METHODS
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.dataset import Dataset
from dtu_engine.errors import InputError, Note
from dtu_engine.evaluation.against_truth import Evaluation, line_up_with_truth
from dtu_engine.evaluation.options import NAME_SEPARATOR, TRUE_FILTER, Grid, Run, check_grid, parse_filter
from dtu_engine.evaluation.results import MAX_METHODS, Results
from dtu_engine.evaluation.truth import read_truth
from dtu_engine.import_report import ImportReport
from dtu_engine.io.table import read_table
from dtu_engine.io.tsv import write_tsv
from dtu_engine.settings import Settings
from dtu_engine.simulation.scenario import SimulationRecord

_USUAL_METHODS = ("adaptive", "dexseq", "limma", "edger")
_USUAL_BINS = ("dexseq-noaggreg", "junction", "transcript")
_WARM_UP_GENES = 300


@dataclass(frozen=True, eq=False)
class Cell:
    """One analysis of the grid."""

    name: str
    plan: Plan
    true_threshold: float | None = None
    """Isoforms whose true usage is under this in every group are taken out of the annotation first."""
    subset: int | None = None

    @property
    def counts_key(self) -> tuple[object, ...]:
        """Cells with equal keys test the same counts."""
        settings = self.plan.settings
        prefilter = settings.filter_threshold if settings.filter == "isoform" else None
        return settings.bins, settings.level, settings.bootstraps, prefilter, self.true_threshold, self.subset


def plan_grid(
    grid: Grid, record: SimulationRecord, sheet: pd.DataFrame, report: ImportReport
) -> tuple[list[Cell], list[Note]]:
    """The analyses to run, and notes on the combinations that do not go together."""
    check_grid(grid, record.scenario)
    of_genes = record.scenario.level == "gene"
    for_genes = [name for name, method in METHODS.items() if "gene" in method.kinds and not method.needs_bootstraps]
    methods = grid.method or (for_genes if of_genes else _USUAL_METHODS)
    of_usage = METHODS[methods[0]].question == "usage"
    all_bins: Sequence[str | None] = grid.bins or (_USUAL_BINS if report.has_alignments and of_usage else [None])
    filters = grid.filter or (["none", "isoform"] if of_usage else ["none"])
    shared = Settings(design=record.design, contrast=["any"] if record.scenario.groups > 2 else [])
    cells, problems = {}, {}
    subsets: Sequence[int | None] = sorted(set(grid.subset)) or [None]
    for subset, bins, choice, method in dict.fromkeys(itertools.product(subsets, all_bins, filters, methods)):
        varied = [(bins, all_bins), (choice, filters), (f"{subset} replicates", subsets)]
        name = NAME_SEPARATOR.join([method, *(str(own) for own, choices in varied if len(choices) > 1)])
        rule, threshold = parse_filter(choice)
        chosen = {"method": method, "bins": bins, "filter": rule, "filter_threshold": threshold}
        try:
            cell = _cell(name, shared.model_copy(update=chosen | {"exclude": _beyond(sheet, subset)}), sheet, report)
            cells[name] = replace(cell, subset=subset if len(subsets) > 1 else None)
        except InputError as error:
            problems[str(error)] = Note(text=f"Skipped: {error}")
    if not cells:
        raise InputError(next(iter(problems)))
    if len(cells) > MAX_METHODS:
        raise InputError(f"The grid has {len(cells)} analyses, past the limit of {MAX_METHODS}. Choose fewer.")
    return list(cells.values()), list(problems.values())


def _beyond(sheet: pd.DataFrame, replicates: int | None) -> list[str]:
    """The samples after each group's first `replicates`. A donor's samples are one replicate."""
    if replicates is None:
        return []
    units = sheet["donor"] if "donor" in sheet else sheet.index.to_series()
    number = units.groupby(sheet["condition"]).transform(lambda own: pd.factorize(own)[0])
    return sheet.index[number >= replicates].tolist()


def _cell(name: str, settings: Settings, sheet: pd.DataFrame, report: ImportReport) -> Cell:
    if settings.filter != TRUE_FILTER:
        return Cell(name, plan_analysis(sheet, report, settings))
    estimated = plan_analysis(sheet, report, settings.model_copy(update={"filter": "isoform"}))
    unfiltered = estimated.settings.model_copy(update={"filter": "none", "filter_threshold": FILTERS["none"].threshold})
    return Cell(name, replace(estimated, settings=unfiltered), estimated.settings.filter_threshold)


def run_grid(
    grid: Grid, folder: Path, record: SimulationRecord, dataset: Dataset, runtime: Runtime
) -> tuple[Evaluation, list[Run]]:
    """Run the grid on the simulation in `folder`, whose samples `dataset` holds, and line it up with the truth."""
    cells, notes = plan_grid(grid, record, dataset.samples, dataset.report)
    truth = read_truth(folder / "truth.tsv", "expression_status" if cells[0].plan.settings.level else "status")
    true_usage = None
    if any(cell.true_threshold is not None for cell in cells):
        table = read_table(folder / "truth-transcripts.tsv")
        true_usage = pd.Series(table.matrix(["usage_reference", "usage_tested"]).max(axis=1), table.text("feature_id"))
    groups: dict[object, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(cell.counts_key, []).append(cell)
    # One group at a time on this machine, so that its time and memory are its own.
    task = partial(_run_group, dataset, true_usage, 1 if runtime.scheduler else runtime.threads)
    done = replace(runtime, threads=1).distribute(task, list(groups.values()), "Running the analyses")
    runs = {run.name: run for group in done for run, _ in group}
    found: Results = {run.name: table for group in done for run, table in group}
    evaluation = line_up_with_truth(truth, {cell.name: found[cell.name] for cell in cells})
    return replace(evaluation, notes=notes + evaluation.notes), [runs[cell.name] for cell in cells]


def _run_group(
    dataset: Dataset, true_usage: pd.Series | None, threads: int, cells: list[Cell]
) -> list[tuple[Run, pd.DataFrame]]:
    runtime = Runtime(threads)
    if true_usage is not None and cells[0].true_threshold is not None:
        dataset = _with_isoforms(dataset, true_usage.index[true_usage >= cells[0].true_threshold])
    with _measured() as counting:
        counts = prepare_counts(dataset, cells[0].plan, runtime).counts
    done = []
    for cell in cells:
        _warm_up(counts, cell.plan)
        with _measured() as testing:
            (tests,) = apply_method(counts, cell.plan.design, cell.plan.settings, runtime)
        run = Run(
            name=cell.name,
            settings=cell.plan.settings,
            true_threshold=cell.true_threshold,
            subset=cell.subset,
            features=len(counts.values),
            count_seconds=counting.cpu_seconds,
            test_seconds=testing.cpu_seconds,
            peak_mb=max(counting.peak_mb, testing.peak_mb),
        )
        done.append(
            (run, pd.DataFrame({"p_value": tests.gene_p_value, "q_value": tests.gene_q_value}, counts.gene_ids))
        )
    return done


def _with_isoforms(dataset: Dataset, kept: pd.Index) -> Dataset:
    counts, annotation = dataset.counts, dataset.annotation
    if counts is not None:
        counts = counts.select(counts.features["feature_id"].isin(kept).to_numpy())
    if annotation is not None:
        annotation = annotation.select(annotation.transcripts["transcript_id"].isin(kept).to_numpy())
    return replace(dataset, counts=counts, annotation=annotation)


_warm: set[str] = set()


def _warm_up(counts: Counts, plan: Plan) -> None:
    """Run a method once on a few genes, so that its time does not include importing and compiling it."""
    if plan.settings.method not in _warm:
        _warm.add(plan.settings.method)
        with suppress(InputError):
            apply_method(counts.select(counts.gene_index < _WARM_UP_GENES), plan.design, plan.settings)


class _Cost(BaseModel):
    cpu_seconds: float = 0
    peak_mb: float = 0


@contextmanager
def _measured() -> Iterator[_Cost]:
    """This process's CPU time in the block, and its highest resident memory, looked at every 10 ms."""
    cost, process, finished = _Cost(), psutil.Process(), threading.Event()

    def watch() -> None:
        while True:
            cost.peak_mb = max(cost.peak_mb, round(process.memory_info().rss / 2**20))
            if finished.wait(0.01):
                return

    watcher, started = threading.Thread(target=watch), time.process_time()
    watcher.start()
    try:
        yield cost
    finally:
        finished.set()
        watcher.join()
        cost.cpu_seconds = round(time.process_time() - started, 3)


def write_costs(runs: list[Run], folder: Path) -> None:
    costs = pd.DataFrame(
        {"method": run.name, "test": run.settings.method, "bins": run.settings.bins, "filter": run.filter}
        | run.model_dump(include={"features", "count_seconds", "test_seconds", "peak_mb"})
        for run in runs
    )
    write_tsv(costs, folder / "costs.tsv")

"""Starting simulations and benchmarks, and opening what they found in the explorer."""

from pathlib import Path
from typing import Any

from pydantic import Field

from backend.context import Context
from backend.errors import NotFound
from backend.kinds import Kind, analysis, annotation, benchmark, dataset, simulation
from backend.kinds.evaluation import Scores
from backend.schemas import UNFINISHED, Files, Id, Item, ItemHead, Name, Request
from backend.services import analyses, datasets, items
from dtu_engine.errors import InputError, listing
from dtu_engine.evaluation.options import Grid
from dtu_engine.settings import Settings
from dtu_engine.simulation.scenario import Scenario, check_sources

Simulation = Item[Scenario, simulation.SimulationSummary]
Benchmark = Item[Grid, Scores]

_USABLE = (*UNFINISHED, "ready")


class SimulationRequest(Request):
    name: Name | None = Field(None, description="Left out, it is made from the scenario.")
    scenario: Scenario = Scenario.model_validate({})
    annotation_id: Id | None = Field(None, description="A stored annotation, in place of generated genes.")
    dataset_id: Id | None = Field(None, description="A dataset to take expression from, or to plant switches in.")
    genome: Files = Field(Files.model_validate({}), description="The annotation's genome, as one FASTA file.")


class BenchmarkRequest(Request):
    name: Name | None = Field(None, description="Left out, it is made from the simulation.")
    simulation_id: Id
    grid: Grid = Grid.model_validate({})


def create_simulation(ctx: Context, request: SimulationRequest) -> Simulation:
    ctx.require_member()
    scenario = request.scenario
    parents = [items.get_head(ctx, request.annotation_id, annotation.KIND)] if request.annotation_id else []
    parents += [items.get_head(ctx, request.dataset_id, dataset.KIND)] if request.dataset_id else []
    has_genome = bool(request.genome.uploads or request.genome.server_paths)
    check_sources(scenario, has_samples=bool(request.dataset_id), has_models=bool(parents), has_genome=has_genome)
    source = parents[-1].name[:150] if parents else scenario.preset or f"{scenario.organism}-like genes"
    name = request.name or f"Simulated from {source}, {scenario.replicates} replicates"
    return items.create_item(ctx, simulation.KIND, name, scenario, [parent.id for parent in parents], request.genome)


def create_benchmark(ctx: Context, request: BenchmarkRequest) -> Benchmark:
    """Queue a grid. It is checked at once, or by its job if the simulation is still running."""
    from dtu_engine.evaluation.grid import plan_grid

    ctx.require_member()
    source = items.get_head(ctx, request.simulation_id, simulation.KIND)
    if source.state not in UNFINISHED:
        summary = items.get_summary(ctx, source.id, simulation.KIND)
        plan_grid(request.grid, summary, dataset.sheet_frame(summary.sheet), summary.report)
    name = request.name or f"Benchmark: {source.name[:180]}"
    return items.create_item(ctx, benchmark.KIND, name, request.grid, [source.id])


def item_file(ctx: Context, kind: Kind[Any, Any], item_id: str, name: str) -> Path:
    """One of the files that a simulation, evaluation or benchmark offers."""
    files = {path.name: path for path in (items.item_folder(ctx, item_id, kind) / simulation.FILES).iterdir()}
    if name not in files:
        raise NotFound(f"There is no file '{name}'. Choose from {listing(sorted(files), 20)}.")
    return files[name]


def simulated_dataset(ctx: Context, simulation_id: str) -> ItemHead:
    """The simulation as a dataset to analyse; it is made the first time."""
    source = items.get_head(ctx, simulation_id, simulation.KIND)
    if found := _usable(items.list_items(ctx, dataset.KIND, source.id)):
        return found[-1]
    return datasets.create_dataset(ctx, datasets.DatasetRequest(name=source.name, source_id=source.id))


def find_analysis(ctx: Context, benchmark_id: str, method: str) -> ItemHead | None:
    """An analysis that repeats one method of a benchmark, if the caller can see one."""
    simulation_id, settings = _repetition(ctx, benchmark_id, method)
    for data in items.list_items(ctx, dataset.KIND, simulation_id) if simulation_id else ():
        for head in _usable(items.list_items(ctx, analysis.KIND, data.id)):
            found = items.get_item(ctx, head.id, analysis.KIND)
            if (found.summary or found).settings == settings and found.sheet_version == 1:
                return head
    return None


def open_analysis(ctx: Context, benchmark_id: str, method: str) -> ItemHead:
    """Like `find_analysis`, but the analysis is queued if there is none."""
    if found := find_analysis(ctx, benchmark_id, method):
        return found
    simulation_id, settings = _repetition(ctx, benchmark_id, method)
    if simulation_id is None:
        raise InputError("The simulation behind this benchmark was deleted or is not shared, so its genes cannot open.")
    data = simulated_dataset(ctx, simulation_id)
    request = analyses.AnalysisRequest(
        name=f"{data.name[:120]}: {method}"[:200], dataset_id=data.id, sheet_version=1, settings=settings
    )
    return analyses.create_analysis(ctx, request)


def _repetition(ctx: Context, benchmark_id: str, method: str) -> tuple[str | None, Settings]:
    """The simulation and the settings to analyse it with. An analysis cannot know the true usage and estimates it."""
    runs = {run.name: run for run in items.get_summary(ctx, benchmark_id, benchmark.KIND).runs}
    if method not in runs:
        raise NotFound(f"The benchmark has no method '{method}'. Choose from {listing(runs, 20)}.")
    run = runs[method]
    estimated = {} if run.true_threshold is None else {"filter": "isoform", "filter_threshold": run.true_threshold}
    source = next((parent.id for parent in items.get_head(ctx, benchmark_id).parents), None)
    return source, run.settings.model_copy(update=estimated)


def _usable(heads: list[ItemHead]) -> list[ItemHead]:
    return [head for head in heads if head.state in _USABLE]

"""`dtu benchmark`: run a grid of bins, filters and methods on one simulation, and score it."""

from pathlib import Path

import click

from app.cli._options import model_options, out_folder, runtime_options
from app.cli._outputs import BENCHMARK
from app.cli._scores import show_scores
from app.cli.simulate import WithPresets, write_simulation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError
from dtu_engine.evaluation.options import Grid, Scoring, check_grid
from dtu_engine.io.output import whole_folder
from dtu_engine.simulation.scenario import Scenario, Sources


@click.command(cls=WithPresets)
@model_options("grid", Grid)
@model_options("scoring", Scoring, only=("threshold", "shared_only"))
@click.option(
    "--simulation",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder that dtu simulate wrote. Left out, the options below make one in OUT/simulation.",
)
@model_options("scenario", Scenario)
@model_options("sources", Sources)
@out_folder
@runtime_options
def command(
    grid: Grid,
    scoring: Scoring,
    simulation: Path | None,
    scenario: Scenario,
    sources: Sources,
    out: Path,
    runtime: Runtime,
) -> None:
    """Find the bins, filter and method that work best: FDR, TPR, time and memory of each on simulated data."""
    from dtu_engine.evaluation.grid import run_grid, write_costs
    from dtu_engine.evaluation.metrics import write_tables
    from dtu_engine.simulation.files import read_simulation

    if simulation is None:
        check_grid(grid, scenario)
    elif given := sorted(scenario.model_fields_set | sources.model_fields_set):
        raise InputError(
            f"{simulation} is simulated already, so --{given[0].replace('_', '-')} cannot apply. Drop one."
        )
    with whole_folder(out, BENCHMARK, inputs=[simulation] if simulation else []) as staged:
        if simulation is None:
            simulation = staged / "simulation"
            write_simulation(scenario, sources, simulation, runtime.stage(0, 0.3, "Simulating"))
        record, dataset = read_simulation(simulation, runtime.stage(0.3, 0.5, "Reading the simulation"))
        running = runtime.stage(0.5, 0.95, "Running the analyses")
        evaluation, runs = run_grid(grid, simulation, record, dataset, running)
        summary = write_tables(evaluation, scoring, staged)
        write_costs(runs, staged)
    show_scores(summary, evaluation.notes, out)

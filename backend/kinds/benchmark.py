"""A grid of bins, filters and methods on one simulation. Its folder is that of an evaluation, with costs.tsv."""

from backend.kinds import Job, Kind
from backend.kinds.evaluation import Scores, headline, store
from backend.kinds.simulation import FILES, SimulationSummary
from dtu_engine.dataset import Dataset
from dtu_engine.evaluation.options import Grid


def run(job: Job[Grid]) -> Scores:
    from dtu_engine.evaluation.grid import run_grid, write_costs

    simulation = job.parent("simulation")
    record, dataset = SimulationSummary(**simulation.summary), Dataset.load(simulation.folder / "dataset")
    running = job.runtime.stage(0.02, 0.9, "Running the analyses")
    evaluation, runs = run_grid(job.settings, simulation.folder / FILES, record, dataset, running)
    job.runtime.report(0.9, "Scoring")
    scores = store(evaluation, job.folder)
    write_costs(runs, job.folder / FILES)
    return scores.model_copy(update={"runs": runs})


KIND = Kind("benchmark", "Benchmark", Grid, Scores, run, headline)

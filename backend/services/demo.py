"""The simulated study that `dtu serve --demo` starts with: reads, an analysis of them, and a benchmark."""

from backend.context import Context
from backend.services import analyses, proteins, simulations
from dtu_engine.evaluation.options import Grid
from dtu_engine.settings import Settings
from dtu_engine.simulation.scenario import Scenario

SCENARIO = Scenario(
    output="bam",
    genes=1200,
    replicates=4,
    depth=1_200_000,
    depth_spread=0.2,
    dtu_genes=120,
    min_count=300,
    expression_genes=120,
    degraded_samples=1,
    strand="reverse",
    background=0.04,
    aligned_background=True,
)


def create_demo(ctx: Context) -> None:
    """Queue the demo's jobs. The server answers meanwhile, and its pages show their progress."""
    request = simulations.SimulationRequest(name="Demo: simulated human-like study", scenario=SCENARIO)
    study = simulations.create_simulation(ctx, request)
    data = simulations.simulated_dataset(ctx, study.id)
    domains = proteins.simulated_domains(ctx, study.id, "Demo (simulated): invented domains")
    for name, settings in (("isoforms", Settings(bins="transcript")), ("exon bins", Settings(bins="dexseq-noaggreg"))):
        made = {"name": f"Demo (simulated): {name}", "dataset_id": data.id, "domain_ids": [domains.id]}
        analyses.create_analysis(ctx, analyses.AnalysisRequest.model_validate(made | {"settings": settings}))
    grid = Grid(method=["adaptive", "dexseq", "limma"])
    simulations.create_benchmark(
        ctx, simulations.BenchmarkRequest(name="Demo (simulated): benchmark", simulation_id=study.id, grid=grid)
    )

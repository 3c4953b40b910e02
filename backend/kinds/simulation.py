"""A simulated study. Its folder holds the files that `dtu simulate` writes, and the same study as a dataset."""

from pydantic import Field

from backend.kinds import Job, Kind
from backend.kinds.dataset import load_dataset, sheet_rows
from dtu_engine.annotation.models import Annotation
from dtu_engine.errors import InputError, listing
from dtu_engine.import_report import ImportReport
from dtu_engine.simulation.scenario import Scenario, SimulationRecord

FILES = "files"


class SimulationSummary(SimulationRecord):
    sheet: list[dict[str, str]]
    report: ImportReport
    files: dict[str, int] = Field(description="What can be downloaded, with its size in bytes.")


def run(job: Job[Scenario]) -> SimulationSummary:
    from dtu_engine.simulation.files import read_simulation, simulate_like

    parents = {parent.kind: parent for parent in job.parents}
    annotation = Annotation.load(parents["annotation"].folder / "annotation") if "annotation" in parents else None
    like = load_dataset(parents["dataset"]) if "dataset" in parents else None
    genomes = sorted(path for path in job.inputs.rglob("*") if path.is_file())
    if len(genomes) > 1:
        raise InputError(f"A genome is one FASTA file, not {listing(path.name for path in genomes)}. Give just one.")
    drawing = job.runtime.stage(0, 0.15, "Drawing genes and counts")
    simulation = simulate_like(job.settings, like, annotation, genomes[0] if genomes else None, drawing)
    folder = job.folder / FILES
    simulation.write(folder, job.runtime.stage(0.15, 0.55, "Writing the files"))
    record, dataset = read_simulation(folder, job.runtime.stage(0.55, 0.95, "Reading them as a dataset"))
    dataset.save(job.folder / "dataset")
    sizes = {path.name: path.stat().st_size for path in sorted(folder.iterdir())}
    return SimulationSummary(**dict(record), sheet=sheet_rows(dataset.samples), report=dataset.report, files=sizes)


def _headline(summary: SimulationSummary) -> str:
    what = "counts" if summary.scenario.output == "counts" else "reads"
    return f"Simulated {what}: {summary.samples} samples, {summary.true_genes:,} of {summary.genes:,} genes change"


KIND = Kind("simulation", "Simulation", Scenario, SimulationSummary, run, _headline)

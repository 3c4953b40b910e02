"""Simulations that start from a user's data, and reading a written simulation back."""

from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from dtu_engine.annotation.models import Annotation
from dtu_engine.annotation.read import read_annotation
from dtu_engine.catalog.bins import BINS
from dtu_engine.compute.runtime import Runtime
from dtu_engine.dataset import Dataset
from dtu_engine.errors import InputError, Note
from dtu_engine.inputs import Inputs
from dtu_engine.readers.formats import identify
from dtu_engine.readers.study import preview_study, read_study
from dtu_engine.settings import Settings
from dtu_engine.simulation.planting import plant_switches
from dtu_engine.simulation.scenario import Scenario, SimulationRecord, Sources, check_sources
from dtu_engine.simulation.study import RECORD_FILE, Simulation, simulate


def simulate_from_files(scenario: Scenario, sources: Sources, runtime: Runtime) -> Simulation:
    check_sources(
        scenario,
        has_samples=sources.samples is not None,
        has_models=sources.annotation is not None,
        has_genome=sources.genome is not None,
    )
    if sources.samples is None and sources.profile is None:
        annotation = read_annotation(sources.annotation) if sources.annotation else None
        return simulate_like(scenario, None, annotation, sources.genome, runtime)
    return simulate_like(scenario, _read_profile(sources, runtime), None, sources.genome, runtime)


def _read_profile(sources: Sources, runtime: Runtime) -> Dataset:
    """The study that the sheet describes, or without a sheet all samples of the profile as one group."""
    inputs, profile = Inputs(samples=sources.samples, annotation=sources.annotation), sources.profile
    if profile is not None and profile.is_file() and identify(profile).role == "sample":
        rows = [{"sample": "profile", "condition": "all", "path": str(profile.absolute())}]
        return read_study(inputs.model_copy(update={"samples": None}), runtime, rows)
    if profile is not None:
        inputs = inputs.model_copy(update={"folder" if profile.is_dir() else "counts": profile})
    if sources.samples is not None:
        return read_study(inputs, runtime)
    preview = preview_study(inputs)
    if not preview.sheet:
        raise InputError(" ".join(preview.problems))
    return read_study(inputs, runtime, [row | {"condition": "all"} for row in preview.sheet])


def simulate_like(
    scenario: Scenario, study: Dataset | None, annotation: Annotation | None, genome: Path | None, runtime: Runtime
) -> Simulation:
    """Take the expression of a study's first group, or plant switches in its samples. `annotation` replaces its own."""
    if study is None:
        return simulate(scenario, annotation, None, genome)
    counts, conditions = study.counts, study.samples["condition"]
    if counts is None:
        counts = BINS["transcript"].load()(study.alignments, study.annotation, Settings(), runtime)
    annotation = annotation or study.annotation
    if counts.kind not in ("transcript", "unknown") and scenario.level != "gene":
        raise InputError(
            f"Isoform switches are simulated from transcript counts, and these rows are of the kind '{counts.kind}'. "
            "Bring transcript counts, quantifications or alignments."
        )
    if scenario.plant:
        return plant_switches(scenario, counts, conditions, annotation)
    first_group = conditions.index[conditions == conditions.iloc[0]]
    return simulate(scenario, annotation, counts.select_samples(list(first_group)), genome)


def read_simulation(folder: Path, runtime: Runtime) -> tuple[SimulationRecord, Dataset]:
    """Read what `Simulation.write` wrote, as any study is read."""
    try:
        record = SimulationRecord.model_validate_json((folder / RECORD_FILE).read_bytes())
    except (FileNotFoundError, ValidationError):
        raise InputError(
            f"{folder} has no simulation.json that this version can read. Give a folder that dtu simulate wrote."
        ) from None
    scenario, annotation = record.scenario, folder / "annotation.gtf"
    inputs = Inputs(samples=folder / "samples.tsv", annotation=annotation if annotation.exists() else None)
    if scenario.output == "counts":
        inputs = inputs.model_copy(update={"counts": folder / "counts.tsv", "features": scenario.level})
    dataset = read_study(inputs, runtime)
    label = "Switches were planted in these samples." if scenario.plant else "These data are simulated."
    notes = [Note(text=label), *dataset.report.notes]
    return record, replace(dataset, report=dataset.report.model_copy(update={"notes": notes}))

"""`dtu simulate`: write a study whose truth is known."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli._options import model_options, out_folder, runtime_options, say, say_notes
from app.cli._outputs import SIMULATE
from dtu_engine.compute.runtime import Runtime
from dtu_engine.io.output import whole_folder
from dtu_engine.simulation.scenario import PRESETS, Scenario, Sources

if TYPE_CHECKING:
    from dtu_engine.simulation.study import Simulation


class WithPresets(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Presets"):
            formatter.write_dl([(name, preset.summary) for name, preset in PRESETS.items()])


@click.command(cls=WithPresets)
@model_options("scenario", Scenario)
@model_options("sources", Sources)
@out_folder
@runtime_options
def command(scenario: Scenario, sources: Sources, out: Path, runtime: Runtime) -> None:
    """Simulate counts or reads with known isoform switches, and write them with their truth."""
    simulation = write_simulation(scenario, sources, out, runtime)
    record, words = simulation.record, ["dtu", "run", "--samples", out / "samples.tsv"]
    if scenario.output == "counts":
        words += ["--counts", out / "counts.tsv"]
    words += ["--annotation", out / "annotation.gtf"] if simulation.full_annotation else ["--features", scenario.level]
    if scenario.level == "gene":
        words += ["--method", "deseq2"]
    if record.design != "~ condition":
        words += ["--design", record.design]
    say(f"{record.true_genes:,} of {record.genes:,} genes change in {record.samples} samples. To analyse them:")
    say("  " + shlex.join(map(str, [*words, "--out", out / "results"])))


def write_simulation(scenario: Scenario, sources: Sources, out: Path, runtime: Runtime) -> "Simulation":
    from dtu_engine.simulation.files import simulate_from_files

    with whole_folder(out, SIMULATE) as staged:
        simulation = simulate_from_files(scenario, sources, runtime.stage(0, 0.2, "Drawing genes and counts"))
        simulation.write(staged, runtime.stage(0.2, 1, "Writing the files"))
    say_notes(simulation.record.notes)
    return simulation

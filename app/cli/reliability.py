"""`dtu reliability`: how far a result can be trusted, judged on the study's own samples."""

from pathlib import Path

import click

from app.cli._options import analysis_options, model_options, out_folder, runtime_options, say, say_notes
from app.cli._outputs import RELIABILITY
from dtu_engine.compute.runtime import Runtime
from dtu_engine.inputs import Inputs
from dtu_engine.io.output import whole_folder
from dtu_engine.reliability.options import Resampling
from dtu_engine.settings import Settings


@click.command()
@analysis_options
@model_options("options", Resampling)
@out_folder
@runtime_options
def command(inputs: Inputs, settings: Settings, options: Resampling, out: Path, runtime: Runtime) -> None:
    """Repeat an analysis on subsets, mock comparisons and fewer reads, to see how far to trust it."""
    from dtu_engine.analysis.pipeline import read_for
    from dtu_engine.reliability.resampling import check_reliability

    with whole_folder(out, RELIABILITY) as staged:
        dataset = read_for(settings, inputs, runtime.stage(0, 0.2, "Reading the files"))
        checked = check_reliability(dataset, settings, options, runtime.stage(0.2, 1, "Resampling"))
        checked.write(staged)
    say_notes(dataset.report.notes + checked.findings.summary)
    say(f"The tables are in {out}.")

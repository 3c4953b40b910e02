"""`dtu run`: from a study's files to result tables."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli._figures import Figures, figure_options
from app.cli._options import analysis_options, model_options, out_folder, runtime_options, say, say_notes
from app.cli._outputs import RELIABILITY
from dtu_engine.catalog.methods import METHODS, QUESTIONS
from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError
from dtu_engine.inputs import Inputs
from dtu_engine.io.output import whole_folder
from dtu_engine.proteins.files import ProteinFiles
from dtu_engine.settings import Settings
from dtu_engine.thresholds import CALL_LEVEL

if TYPE_CHECKING:
    from dtu_engine.dataset import Dataset
    from dtu_engine.reliability.options import Findings
    from dtu_engine.result import RunRecord


class _WithMethods(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for question, words in QUESTIONS.items():
            if rows := [(name, method.summary) for name, method in METHODS.items() if method.question == question]:
                with formatter.section(f"Methods: {words}"):
                    formatter.write_dl(rows)


@click.command(cls=_WithMethods)
@analysis_options
@model_options("proteins", ProteinFiles)
@click.option("--report", is_flag=True, help="Also write report.html, with figures and a methods paragraph.")
@click.option("--reliability", is_flag=True, help="Also do 'dtu reliability', into reliability/ and the report.")
@click.option("--anndata", is_flag=True, help="Also write the counts and results as anndata.h5ad.")
@click.option("--archive", is_flag=True, help="Also write archive.zip, for 'dtu share' or a server's import page.")
@click.option("--gzip", is_flag=True, help="Write the large feature table as features.tsv.gz.")
@figure_options
@out_folder
@runtime_options
def command(
    inputs: Inputs,
    settings: Settings,
    proteins: ProteinFiles,
    report: bool,
    reliability: bool,
    anndata: bool,
    archive: bool,
    gzip: bool,
    figures: Figures,
    out: Path,
    runtime: Runtime,
) -> None:
    """Test a study for changes in usage, and write genes.tsv, features.tsv and run.json.

    With an annotation, switches.tsv says what each change does to the RNA and the protein.
    """
    from dtu_engine.analysis.pipeline import run
    from dtu_engine.design.doubts import reference_doubts
    from dtu_engine.result import RUN
    from dtu_engine.switches.find import with_switches

    proteins.check()
    analysed, failures = 0.25 if reliability else 0.95, []
    tested = analysed * (0.5 if proteins.domains else 0.95)
    with whole_folder(out, RUN) as staged:
        result = run(inputs, settings, runtime.stage(0, tested, ""))
        try:
            result = with_switches(result, proteins, runtime.stage(tested, analysed, "Describing the switches"))
        except InputError as error:  # A wrong genome must not cost the analysis.
            failures.append(f"The switches were not described. {error}")
        assert result.dataset is not None
        runtime.report(analysed, "Writing the tables")
        result.write(staged, gzip)
        if anndata:
            from dtu_engine.export.anndata import write_anndata

            write_anndata(result, staged / "anndata.h5ad")
        if settings.reference is None and not settings.contrast:
            say_notes(reference_doubts(result.record.groups))
        _say_summary(result.record)
        say_notes(result.switches.notes if result.switches else [])
        findings = None
        if reliability:
            resampling = runtime.stage(analysed, 0.95, "Resampling")
            findings = _check(result.dataset, settings, staged / "reliability", resampling)
        if report or archive or figures:
            from app.report.build import stored
            from backend.storage.archive import pack_analysis

            runtime.report(0.97, "Writing the other files")
            with stored(result, result.dataset.alignments if report or figures else None) as kept:
                if report:
                    kept.write_report(staged / "report.html", inputs, findings, proteins)
                if archive:
                    name, checks = out.resolve().name[:200] or "Analysis", [staged / "reliability"] if findings else []
                    pack_analysis(name, settings, kept.file, staged / "archive.zip", checks)
                if figures:
                    try:
                        figures.write(kept, staged)
                    except InputError as error:  # A misspelt gene must not cost the analysis.
                        failures.append(f"No figure was drawn. {error}")
    say(f"The results are in {out}.")
    if failures:
        raise InputError(" ".join(failures))


def _say_summary(record: "RunRecord") -> None:
    say_notes(record.imported.notes + record.notes + record.sample_notes)
    for contrast in record.contrasts:
        called = f"{contrast.genes_called:,} of {contrast.genes_tested:,} tested genes at q <= {CALL_LEVEL}."
        say(f"{contrast.in_words}\n  {called}")


def _check(dataset: "Dataset", settings: Settings, folder: Path, runtime: Runtime) -> "Findings | None":
    """A study that cannot be resampled, as without replicates, still gets its other files."""
    from dtu_engine.reliability.resampling import check_reliability

    try:
        checked = check_reliability(dataset, settings, runtime=runtime)
    except InputError as error:
        say(f"Warning: reliability was not checked. {error}")
        return None
    with whole_folder(folder, RELIABILITY) as staged:
        checked.write(staged)
    say_notes(checked.findings.summary)
    return checked.findings

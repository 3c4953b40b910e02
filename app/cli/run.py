"""`dtu run`: from a study's files to result tables."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli._options import analysis_options, out_folder, runtime_options, say, say_notes
from dtu_engine.catalog.methods import METHODS, QUESTIONS
from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError
from dtu_engine.inputs import Inputs
from dtu_engine.settings import Settings
from dtu_engine.thresholds import CALL_LEVEL

if TYPE_CHECKING:
    from app.report.build import Stored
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
@click.option("--report", is_flag=True, help="Also write report.html, with figures and a methods paragraph.")
@click.option("--reliability", is_flag=True, help="Also do 'dtu reliability', into reliability/ and the report.")
@click.option("--anndata", is_flag=True, help="Also write the counts and results as anndata.h5ad.")
@click.option("--archive", is_flag=True, help="Also write archive.zip, for 'dtu share' or a server's import page.")
@click.option(
    "--figure", "genes", multiple=True, metavar="GENE", help="Draw this gene in each contrast. May be repeated."
)
@click.option(
    "--figure-format",
    type=click.Choice(["svg", "png", "html"], case_sensitive=False),
    default="svg",
    help="svg and png need the package kaleido, and Chrome or Chromium.  [default: svg]",
)
@click.option("--figure-width", type=click.FloatRange(60, 600), default=180, help="In millimetres.  [default: 180]")
@out_folder
@runtime_options
def command(
    inputs: Inputs,
    settings: Settings,
    report: bool,
    reliability: bool,
    anndata: bool,
    archive: bool,
    genes: tuple[str, ...],
    figure_format: str,
    figure_width: float,
    out: Path,
    runtime: Runtime,
) -> None:
    """Test a study for changes in usage, and write genes.tsv, features.tsv and run.json."""
    from dtu_engine.analysis.pipeline import run

    analysed = 0.25 if reliability else 0.95
    result = run(inputs, settings, runtime.stage(0, analysed, ""))
    assert result.dataset is not None
    runtime.report(analysed, "Writing the tables")
    result.write(out)
    if anndata:
        from dtu_engine.export.anndata import write_anndata

        write_anndata(result, out / "anndata.h5ad")
    _say_summary(result.record, out)
    findings = None
    if reliability:
        findings = _check(result.dataset, settings, out / "reliability", runtime.stage(analysed, 0.95, "Resampling"))
    if report or archive or genes:
        from app.report.build import stored
        from backend.storage.archive import pack_analysis

        runtime.report(0.97, "Writing the other files")
        with stored(result, result.dataset.alignments if report or genes else None) as kept:
            if report:
                kept.write_report(out / "report.html", inputs, reliability=findings)
            if archive:
                pack_analysis(out.resolve().name[:200] or "Analysis", settings, kept.file, out / "archive.zip")
            if genes:
                _write_figures(kept, genes, figure_format, figure_width, out)


def _say_summary(record: "RunRecord", out: Path) -> None:
    say_notes(record.imported.notes + record.notes + record.sample_notes)
    for contrast in record.contrasts:
        called = f"{contrast.genes_called:,} of {contrast.genes_tested:,} tested genes at q <= {CALL_LEVEL}."
        say(f"{contrast.description}\n  {called}")
    say(f"The results are in {out}.")


def _check(dataset: "Dataset", settings: Settings, folder: Path, runtime: Runtime) -> "Findings | None":
    """A study that cannot be resampled, as without replicates, still gets its other files."""
    from dtu_engine.reliability.resampling import check_reliability

    try:
        checked = check_reliability(dataset, settings, runtime=runtime)
    except InputError as error:
        say(f"Warning: reliability was not checked. {error}")
        return None
    checked.write(folder)
    say_notes(checked.findings.summary)
    return checked.findings


def _write_figures(kept: "Stored", names: tuple[str, ...], format: str, width_mm: float, out: Path) -> None:
    """`gene-NAME` for the first contrast, and `gene-NAME-CONTRAST` for each further one."""
    from app.report.figure import gene_figure_files
    from dtu_engine.results.file import open_result
    from dtu_engine.results.gene import load_gene
    from dtu_engine.results.rows import Thresholds

    result, wanted = open_result(kept.file), {}
    for name in names:
        first, *others = (load_gene(result, name, Thresholds(contrast=each.name)) for each in result.record.contrasts)
        tracks = kept.tracks(first)
        for gene in (first, *others):
            words = [name] if gene is first else [name, gene.contrast.name]
            wanted["-".join(re.sub(r"[^\w.+-]+", "_", word)[:100] for word in words)] = gene, tracks
    for stem, content in zip(wanted, gene_figure_files(list(wanted.values()), format, width_mm), strict=True):
        (out / f"gene-{stem}.{format}").write_bytes(content)

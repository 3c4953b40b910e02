"""`dtu annotate`: what each isoform of an annotation codes for."""

from pathlib import Path

import click

from app.cli._options import model_options, out_folder, runtime_options, say, say_notes
from app.cli._outputs import ANNOTATE
from dtu_engine.compute.runtime import Runtime
from dtu_engine.io.output import whole_folder
from dtu_engine.proteins.files import ProteinFiles


@click.command()
@click.option(
    "--annotation",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Gene models as GTF or GFF3.",
)
@model_options("files", ProteinFiles)
@out_folder
@runtime_options
def command(annotation: Path, files: ProteinFiles, out: Path, runtime: Runtime) -> None:
    """Describe every isoform: reading frame, UTRs, NMD and domains.

    It writes isoforms.tsv; with a genome also proteins.fa and transcripts.fa, and with domains, domains.tsv.
    """
    from dtu_engine.annotation.read import read_annotation
    from dtu_engine.proteins.isoforms import describe_isoforms, with_ends

    files.check()
    models = read_annotation(annotation, runtime.stage(0, 0.2, "Reading the gene models"))
    isoforms, _, notes = describe_isoforms(with_ends(models), models, files, runtime.stage(0.2, 0.95, ""))
    with whole_folder(out, ANNOTATE, [annotation, *filter(None, [files.genome]), *files.domains]) as staged:
        isoforms.write(staged)
    say_notes(notes)
    table = isoforms.table
    found = (table["coding"] & (table["cds_source"] != "annotation")).sum()
    predicted = f" ({found:,} by a frame found here)" if files.genome else ""
    say(
        f"{table['coding'].sum():,} of {len(table):,} isoforms code{predicted}; {table['nmd'].sum():,} are NMD targets."
    )
    say(f"The results are in {out}.")

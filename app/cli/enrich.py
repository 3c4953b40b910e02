"""`dtu enrich`: the gene sets in which a result's genes gather."""

from pathlib import Path

import click

from app.cli._lineup import read_lineup, results_argument, sets_option, write_enrichment
from app.cli._options import model_options, out_folder, say, say_notes
from app.cli._outputs import ENRICH
from dtu_engine.comparison.options import Comparing
from dtu_engine.enrichment.options import Enriching
from dtu_engine.io.output import whole_folder


@click.command()
@results_argument
@sets_option(required=True)
@model_options("calling", Comparing, only=["threshold"])
@click.option("--top", type=click.IntRange(1), help="Test this many of the best genes instead of the called ones.")
@model_options("options", Enriching)
@out_folder
def command(
    results: tuple[str, ...], sets: tuple[Path, ...], calling: Comparing, top: int | None, options: Enriching, out: Path
) -> None:
    """Test gene sets for enrichment among the called genes, against the tested genes.

    A result is a folder from dtu run, another splicing tool's output, or any table of genes with p- or q-values.
    """
    lineup = read_lineup(results)
    say_notes(lineup.notes)
    with whole_folder(out, ENRICH) as staged:
        write_enrichment(lineup, sets, calling.threshold, top, options, staged)
    say(f"The table is {out / 'enrichment.tsv'}.")

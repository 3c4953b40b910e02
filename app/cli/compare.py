"""`dtu compare`: several results for one study, side by side."""

from pathlib import Path

import click

from app.cli._lineup import read_lineup, results_argument, sets_option, write_enrichment
from app.cli._options import model_options, out_folder, say, say_notes
from app.cli._outputs import COMPARE
from dtu_engine.comparison.options import Comparing
from dtu_engine.enrichment.options import Enriching
from dtu_engine.errors import listing
from dtu_engine.io.output import whole_folder


@click.command()
@results_argument
@click.option(
    "--validated",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A list of genes known to change, by ID or symbol.",
)
@model_options("options", Comparing)
@sets_option(required=False)
@model_options("enriching", Enriching)
@out_folder
def command(
    results: tuple[str, ...],
    validated: Path | None,
    options: Comparing,
    sets: tuple[Path, ...],
    enriching: Enriching,
    out: Path,
) -> None:
    """Compare results where no truth is known: overlap, rank agreement, and each gene's calls.

    A result is a folder from dtu run, another splicing tool's output, or any table of genes with p- or q-values.
    """
    from dtu_engine.comparison.measures import agreement, recovery
    from dtu_engine.comparison.names import read_names
    from dtu_engine.comparison.outputs import comparison_tables
    from dtu_engine.io.tsv import write_tsv

    lineup = read_lineup(results)
    found = agreement(lineup, options)
    recovered = recovery(lineup, read_names(validated), options.threshold) if validated else None
    say_notes(found.notes)
    tables = comparison_tables(lineup, found, recovered)
    with whole_folder(out, COMPARE, inputs=[validated] if validated else []) as staged:
        if sets:
            write_enrichment(lineup, sets, options.threshold, options.top, enriching, staged)
        for name, table in tables.items():
            write_tsv(table, staged / f"{name}.tsv")
    shown = tables["results"][["result", "tested", "called", "called_alone"]].astype({"called": "Int64"})
    if recovered:
        shown = shown.assign(validated=[f"{row.recovered} of {row.validated}" for row in recovered.results])
    say(f"At q <= {options.threshold:g}:\n{shown.to_string(index=False)}")
    if recovered and recovered.not_found:
        say(f"Warning: these validated genes fit no gene of the results, or several: {listing(recovered.not_found)}.")
    say(f"The tables are in {out}.")

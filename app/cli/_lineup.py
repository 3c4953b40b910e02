"""What `dtu compare` and `dtu enrich` share."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli._options import Command, say, say_notes
from app.cli.evaluate import path_and_name
from dtu_engine.enrichment.options import Enriching
from dtu_engine.thresholds import CALL_LEVEL

if TYPE_CHECKING:
    from dtu_engine.comparison.lineup import Lineup


def results_argument(command: Command) -> Command:
    """Give a command `results`, written as arguments or, as for `dtu evaluate`, after --results."""

    @click.option("--results", multiple=True, metavar="[NAME=]RESULT...", help="The same as the arguments.")
    @click.argument("more_results", nargs=-1, metavar="[NAME=]RESULT...")
    @functools.wraps(command)
    def with_results(results: tuple[str, ...], more_results: tuple[str, ...], **arguments: Any) -> Any:
        if not results + more_results:
            raise click.UsageError("Name the results: folders from dtu run, or tables.")
        return command(results=results + more_results, **arguments)

    return with_results


def sets_option(required: bool) -> Callable[[Command], Command]:
    return click.option(
        "--sets",
        multiple=True,
        required=required,
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Gene sets: a GMT file, or GO's OBO file and a GAF file. May be repeated.",
    )


def read_lineup(results: Sequence[str]) -> "Lineup":
    from dtu_engine.comparison.lineup import line_up
    from dtu_engine.comparison.members import read_members

    return line_up([member for word in results for member in read_members(*path_and_name(word))])


def write_enrichment(
    lineup: "Lineup", files: Sequence[Path], threshold: float, top: int | None, options: Enriching, out: Path
) -> None:
    from dtu_engine.enrichment.enrich import all_sets, enrich, pick_genes
    from dtu_engine.enrichment.read import read_gene_sets
    from dtu_engine.io.tsv import write_tsv

    sets = read_gene_sets(files)
    found = enrich(lineup, pick_genes(lineup, threshold, top), sets, options)
    write_tsv(all_sets(found), out / "enrichment.tsv")
    say_notes(sets.notes)
    for name, each in found.items():
        enriched = (each.sets["q_value"] <= CALL_LEVEL).sum()
        say(f"{name}: {enriched:,} sets at q <= {CALL_LEVEL} among {each.picked:,} {'top' if top else 'called'} genes.")
        say_notes(each.notes)

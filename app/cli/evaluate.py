"""`dtu evaluate`: score result tables against a truth table."""

from pathlib import Path

import click

from app.cli._options import model_options, out_folder
from app.cli._outputs import EVALUATE
from app.cli._scores import show_scores
from dtu_engine.evaluation.options import Scoring
from dtu_engine.io.output import whole_folder


@click.command()
@click.option(
    "--truth",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Table of IDs, their status (1 or 0), and any columns to stratify by.",
)
@click.option(
    "--results",
    required=True,
    multiple=True,
    metavar="[NAME=]TABLE...",
    help="Output of dtu run or other splicing tools, iCOBRA files, or any tables of IDs with p- or q-values.",
)
@click.argument("more_results", nargs=-1, metavar="")
@click.option("--status", help="The truth column that says what changed.  [default: status]")
@model_options("scoring", Scoring)
@out_folder
def command(
    truth: Path,
    results: tuple[str, ...],
    more_results: tuple[str, ...],
    status: str | None,
    scoring: Scoring,
    out: Path,
) -> None:
    """Score results against a known truth: FDR, TPR, ROC and more, overall and by stratum."""
    from dtu_engine.evaluation.against_truth import line_up_with_truth
    from dtu_engine.evaluation.metrics import write_tables
    from dtu_engine.evaluation.origin import fitting_truth
    from dtu_engine.evaluation.results import gather, read_results
    from dtu_engine.evaluation.truth import read_truth

    known = read_truth(truth, status)
    found = gather(read_results(*path_and_name(word), known.of_features) for word in results + more_results)
    known, notes = fitting_truth(known, truth, status, found)
    evaluation = line_up_with_truth(known, found, notes)
    with whole_folder(out, EVALUATE) as staged:
        summary = write_tables(evaluation, scoring, staged)
    show_scores(summary, evaluation.notes, out)


def path_and_name(word: str) -> tuple[Path, str | None]:
    name, _, path = word.partition("=")
    return (Path(word), None) if not path or Path(word).exists() else (Path(path), name)

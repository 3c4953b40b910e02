"""Which truth an analysis of ours answers to: that of usage or of expression, and that of its own simulation."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath

import pandas as pd

from dtu_engine.errors import InputError, Note, listing
from dtu_engine.evaluation.truth import Truth, read_truth
from dtu_engine.io.files import checksum

EXPRESSION_STATUS = "expression_status"


@dataclass(frozen=True)
class Origin:
    of_usage: bool
    checksums: dict[str, str]
    """Of the files that were analysed, by path."""


def with_origin(table: pd.DataFrame, origin: Origin | None) -> pd.DataFrame:
    table.attrs["origin"] = origin
    return table


def fitting_truth(
    truth: Truth, path: Path, status: str | None, results: Mapping[str, pd.DataFrame]
) -> tuple[Truth, list[Note]]:
    """The truth that these results answer to. `truth` was read from `path`, by the `status` that the user gave."""
    origins = {name: origin for name, table in results.items() if (origin := table.attrs.get("origin"))}
    _check_simulation(path, origins)
    of_expression = [name for name, origin in origins.items() if not origin.of_usage]
    if status == EXPRESSION_STATUS and (of_usage := [name for name in origins if name not in of_expression]):
        raise InputError(f"{listing(of_usage)} tested usage, not expression. Leave the status column out.")
    if status or not of_expression:
        return truth, []
    if EXPRESSION_STATUS not in truth.columns:
        if "usage_reference" in truth.columns:
            raise InputError(
                f"{listing(of_expression)} tested expression, but this truth says which isoforms change their usage. "
                "Score expression methods against the simulation's truth.tsv."
            )
        return truth, []
    expression = read_truth(path, EXPRESSION_STATUS)
    if expression.status.equals(truth.status):  # As in a simulation of gene counts.
        return truth, []
    if len(of_expression) < len(origins):
        raise InputError(
            f"{listing(of_expression)} tested expression and the other analyses usage, so they answer to different "
            "truths. Score each kind on its own."
        )
    text = f"{listing(of_expression)} tested expression, so all results are scored against '{EXPRESSION_STATUS}'."
    return expression, [Note(text=text, level="warning" if len(results) > len(origins) else "info")]


def _check_simulation(truth: Path, origins: Mapping[str, Origin]) -> None:
    """Simulations share their gene IDs, so only the files can tell them apart."""
    if not truth.with_name("simulation.json").is_file():
        return
    files = [file for file in map(truth.with_name, ("counts.tsv", "annotation.gtf")) if file.is_file()][:1]
    for file in files if origins else ():
        own = checksum(file)
        for name, origin in origins.items():
            used = [digest for path, digest in origin.checksums.items() if PurePath(path).name == file.name]
            if used and own not in used:
                raise InputError(
                    f"'{name}' analysed another {file.name} than this simulation's. Score it against the truth of "
                    "its own simulation. If you only edited this simulation's file, give your copy another name and "
                    "analyse that."
                )

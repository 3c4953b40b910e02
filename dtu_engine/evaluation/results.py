"""Result tables to score: ours, other splicing tools', iCOBRA's, and any with IDs and p-values or scores."""

import json
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError, listing
from dtu_engine.evaluation.origin import Origin, with_origin
from dtu_engine.evaluation.truth import ID_COLUMNS, STATUS_NAMES, read_ids
from dtu_engine.io.files import beside, plain_name
from dtu_engine.io.table import Table, name_key, read_table
from dtu_engine.readers.folder import walk
from dtu_engine.readers.results import TOOLS, read_foreign, reader_for
from dtu_engine.result import RUN
from dtu_engine.stats.multiple_testing import benjamini_hochberg

Results = dict[str, pd.DataFrame]
"""By method name, a table indexed by ID with any of `p_value`, `q_value` and `score` (high is significant)."""

ICOBRA_SUFFIXES = {"p_value": "P", "q_value": "adjP", "score": "score"}
MAX_METHODS = 200

_MEASURES = {
    "p_value": ("p_value", "pval", "p"),
    "q_value": ("q_value", "qval", "padj", "adjP", "adj.P.Val", "adj_pvalue", "FDR", "q"),
    "score": ("score",),
}


def read_results(path: Path, name: str | None = None, of_features: bool = False) -> Results:
    """Read a table, or a folder that `dtu run` or another tool wrote. Each contrast counts as a method of its own."""
    own = path / run_table(of_features)
    if table := beside(own, own.name):
        return _read_table(table, name)
    if found := read_foreign(path):
        return _renamed(found, name)
    if path.is_dir():
        raise InputError(
            f"{path} holds no {own.name} and no results of {listing(TOOLS, 10)}. Name the tables themselves."
        )
    return _read_table(path, name)


def _renamed(found: Results, name: str | None) -> Results:
    if name is None:
        return found
    return {name if len(found) == 1 else f"{name}, {method}": table for method, table in found.items()}


def read_all_results(folder: Path, of_features: bool, skip: Path) -> list[Results]:
    """Everything in a folder of uploads. The other files that a tool writes beside its results are passed over."""
    files = [path for path in walk(folder) if path != skip and not path.name.startswith(".")]
    foreign = {path for path in files if reader_for(path)}
    of_runs = {path.parent for path in files if plain_name(path) == run_table(of_features)}

    def is_spare(path: Path) -> bool:
        """Whether it is another of the files of a run whose table is read."""
        names = [str(path.relative_to(run).with_name(plain_name(path))) for run in of_runs if path.is_relative_to(run)]
        return any(name != run_table(of_features) and fnmatch(name, own) for name in names for own in RUN.marks)

    parts = [read_foreign(folder)]
    for path in files:
        if path not in foreign and not is_spare(path):
            try:
                parts.append(_read_table(path))
            except InputError:
                if path.parent == folder or not any(path.is_relative_to(other.parent) for other in foreign):
                    raise
    return parts


def peek_unless_results(path: Path, expect: tuple[str, ...]) -> Table | None:
    """The start of a table that holds no results. None for results, and for what is no table."""
    try:
        table = read_table(path, expect=expect, header=None, peek=True)
        has_results = reader_for(path) or _icobra_columns(table) or any(table.find(*own) for own in _MEASURES.values())
    except InputError:
        return None
    return None if has_results else table


def fitting_files(fits: Callable[[Path], bool], files: Mapping[str, Path]) -> list[str]:
    return [name for name, path in files.items() if fits(path)]


def is_truth(path: Path) -> bool:
    table = peek_unless_results(path, (*ID_COLUMNS, *STATUS_NAMES))
    return table is not None and table.find(*STATUS_NAMES) is not None


def run_table(of_features: bool) -> str:
    return "features.tsv" if of_features else "genes.tsv"


def _read_table(path: Path, name: str | None = None) -> Results:
    table = read_table(path, expect=(*ID_COLUMNS, *_MEASURES["p_value"], *_MEASURES["q_value"]))
    id_column = table.find(*ID_COLUMNS) or table.columns[0]
    if methods := _icobra_columns(table):
        return _renamed({method: _measures(table, id_column, own) for method, own in methods.items()}, name)
    columns = {measure: column for measure, names in _MEASURES.items() if (column := table.find(*names))}
    if not columns:
        raise InputError(
            f"{path} has no column 'q_value', 'p_value' or 'score', nor any like iCOBRA's 'METHOD:adjP'. "
            f"Its columns are {listing(table.columns, 8)}. Add or rename a column."
        )
    name = name or _name_of(path)
    contrasts = table.text(column) if (column := table.find("contrast")) else pd.Series([""])
    _check_count(contrasts.nunique())
    parts = {name: table}
    if contrasts.nunique() > 1:
        parts = {f"{name}, {each}": table.select((contrasts == each).to_numpy()) for each in contrasts.unique()}
    origin = _origin(path)
    return {name: with_origin(_measures(part, id_column, columns), origin) for name, part in parts.items()}


def _origin(table: Path) -> Origin | None:
    """From the record that `dtu run` wrote beside its tables."""
    if plain_name(table) not in (run_table(True), run_table(False)):
        return None
    try:
        record = json.loads(table.with_name("run.json").read_bytes())
        return Origin(record["settings"]["level"] is None, dict(record["imported"]["checksums"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def gather(parts: Iterable[Results]) -> Results:
    """Join several sets of results, numbering the names that repeat."""
    results: Results = {}
    for part in parts:
        for name, table in part.items():
            names = (name if number == 1 else f"{name} ({number})" for number in range(1, len(results) + 2))
            results[next(free for free in names if free not in results)] = table
        _check_count(len(results))
    return results


def _check_count(methods: int) -> None:
    if methods > MAX_METHODS:
        raise InputError(f"These results hold more than the limit of {MAX_METHODS} methods. Score fewer at a time.")


def _name_of(path: Path) -> str:
    stem = Path(plain_name(path)).stem
    return path.absolute().parent.name if stem in ("genes", "features") else stem


def _icobra_columns(table: Table) -> dict[str, dict[str, str]]:
    measures = {name_key(suffix): measure for measure, suffix in ICOBRA_SUFFIXES.items()}
    methods: dict[str, dict[str, str]] = {}
    for column in table.columns:
        method, _, suffix = (part.strip() for part in column.rpartition(":"))
        if method and name_key(suffix) in measures:
            methods.setdefault(method, {})[measures[name_key(suffix)]] = column
    _check_count(len(methods))
    return methods


def _measures(table: Table, id_column: str, columns: dict[str, str]) -> pd.DataFrame:
    """P-values that come without q-values are adjusted over all the table's rows, as iCOBRA does."""
    values = {
        measure: table.numbers(column, missing_ok=True) if measure == "score" else table.probabilities(column)
        for measure, column in columns.items()
    }
    if "p_value" in values and np.isnan(values.get("q_value", np.nan)).all():
        values["q_value"] = benjamini_hochberg(values["p_value"])
    return pd.DataFrame(values, read_ids(table, id_column))

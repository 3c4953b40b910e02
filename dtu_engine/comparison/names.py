"""Genes as people name them: by ID, with or without its version, or by symbol."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.comparison.options import MAX_VALIDATED
from dtu_engine.errors import InputError
from dtu_engine.evaluation.results import peek_unless_results
from dtu_engine.evaluation.truth import STATUS_NAMES
from dtu_engine.io.table import name_key, read_table
from dtu_engine.readers.ids import match_ids, positions

_HEADINGS = (
    *("gene_id", "ensembl_gene_id", "ensembl_id", "gene_name", "gene_symbol", "symbol"),
    *("gene", "genes", "validated_genes", "id", "name"),
)


def find_genes(names: pd.Series, genes: pd.DataFrame) -> np.ndarray:
    """For each name, its row of `genes` (which has `gene_id` and `gene_name`), or -1.

    IDs come before symbols, and a symbol that several genes share matches none. Letter case is ignored last, so that
    human gene sets find mouse genes, but not where the names hold both spellings: the fly's `Dl` is not its `dl`.
    """
    codes, unique = pd.factorize(names)
    distinct = pd.Series(unique, dtype="str")
    if distinct.empty or genes.empty:
        return np.full(len(names), -1)
    ids, symbols = genes["gene_id"].astype("str"), genes["gene_name"].astype("str")
    rows = match_ids(distinct, ids).index
    rows = np.where(rows < 0, _only_match(distinct, symbols), rows)
    capitals = distinct.str.upper()
    for known in (ids, symbols):
        if (rows < 0).any():
            found = _only_match(capitals, known.str.upper())
            taken = (positions(known, distinct) >= 0)[found] & (distinct != capitals).to_numpy()
            rows = np.where((rows < 0) & ~taken, found, rows)
    return rows[codes]


def _only_match(names: pd.Series, known: pd.Series) -> np.ndarray:
    found = positions(names, known)
    return np.where((known.duplicated(keep=False) | (known == "")).to_numpy()[found], -1, found)


def split_names(text: str) -> list[str]:
    """The names in pasted text, however they are separated."""
    names = [name for word in re.split(r"[\s,;]+", text) if (name := word.strip("\"'`"))]
    headed = bool(names) and name_key(names[0]) in map(name_key, _HEADINGS)
    return _within_limit(names[headed:], "The list")


def read_names(path: Path) -> list[str]:
    """The genes in a list or table: its column of IDs or symbols, else its first column, or its only line."""
    table = read_table(path, expect=_HEADINGS, header=None)
    if len(table) == 1 and not table.has_header:
        cells = table.frame().iloc[0]
    else:
        cells = table.text(table.find(*_HEADINGS) or table.columns[0])
    if not (names := _within_limit(cells[cells != ""].tolist(), str(path))):
        raise InputError(f"{path} names no gene. List an ID or symbol on each line.")
    return names


def is_gene_list(path: Path) -> bool:
    """Whether a file holds names and no results: a single column, or a few under a heading such as `gene`."""
    table = peek_unless_results(path, _HEADINGS)
    if table is None or table.find(*STATUS_NAMES):
        return False
    if table.find(*_HEADINGS):
        return len(table.columns) <= 3
    return len(table.columns) == 1 and bool(table.text(table.columns[0]).str.fullmatch(r"[\w.+-]*").all())


def _within_limit(names: list[str], source: str) -> list[str]:
    if len(names) > MAX_VALIDATED:
        raise InputError(f"{source} has more than the limit of {MAX_VALIDATED:,} genes. Give only the validated ones.")
    return list(dict.fromkeys(names))

"""Tables that give each transcript its gene."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError
from dtu_engine.io.table import Table, name_key, read_table
from dtu_engine.readers import columns
from dtu_engine.readers.ids import all_distinct, match_ids
from dtu_engine.readers.questions import Question, named_column

NO_GENE = ("", "NA", "N/A", "#N/A", "NaN", "nan", "<NA>", "None", "NULL", ".", "-")

_GENE_ID = r"^(?:ENS[A-Z]*G|FBgn|WBGene)\d"
_TRANSCRIPT_ID = r"^(?:ENS[A-Z]*T|FBtr|[NX][MR]_)\d"
_NOT_AN_ID = r"(?i)^(?:chr\w{1,4}|[23][LR]|[-+.]|protein_coding|lncRNA|lincRNA|\w*pseudogene|\w+splice_match)$"
_PLACES = ("seqid", "seqname", "contig", "scaffold", "chromosome_name")
_NOT_IDS = {
    name_key(name) for names in (*columns.DESCRIPTIONS.values(), columns.NOT_SAMPLES, _PLACES) for name in names
}
_MOST_ISOFORMS = 100
"""A column with more rows than this for each of its values, on average, holds no genes."""
_MONTH = "(?:Mar|Sep|Dec|Oct|Nov|Apr|Feb)"
_DATE = rf"^(?:\d\d?[-. ]+{_MONTH}|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d(?:T.*)?|\d\d?[/.]\d\d?[/.]\d{{4}})$"


@dataclass(frozen=True, eq=False)
class Hints:
    """What tells a gene map's columns apart where their names do not."""

    gene_column: str | None = None
    """As the user has named it."""
    counted: pd.Series | None = None
    """Some IDs of the counts."""
    genes: Collection[str] = ()
    """Some gene IDs of the annotation."""


def looks_like_genes(ids: pd.Series) -> bool:
    return bool(ids.head(200).str.contains(_GENE_ID).mean() > 0.5)


def looks_like_transcripts(ids: pd.Series) -> bool:
    return bool(ids.head(200).str.contains(_TRANSCRIPT_ID).mean() > 0.5)


def gene_column(table: Table, column: str) -> pd.Series:
    """Gene IDs, empty where there is none. Names that became dates are refused: MARCH1 and MARC1 become one."""
    genes = table.text(column)
    if len(dates := np.flatnonzero(genes.str.contains(_DATE))):
        problem = "is a date: a spreadsheet changed a gene name. Restore the name, and import that column as text"
        raise table.error(dates[0], column, problem)
    return genes.mask(genes.isin(NO_GENE), "")


def open_gene_map(path: Path, peek: bool = False) -> Table:
    expected = (*columns.FEATURE, *columns.GENE, *columns.GENE_NAME, "V1")
    table = read_table(path, expected, header=None, peek=peek)
    is_named = table.find(*columns.FEATURE) and table.find(*columns.GENE)
    return read_table(path, expected, header=None) if peek and not is_named else table


def read_gene_map(path: Path, hints: Hints | None = None) -> pd.DataFrame:
    """`transcript_id` (unique), `gene_id` and `gene_name`."""
    table = open_gene_map(path)
    transcript, gene, name = choose_columns(table, hints or Hints())
    genes = gene_column(table, gene)
    found = pd.DataFrame(
        {"transcript_id": table.text(transcript), "gene_id": genes, "gene_name": table.text(name) if name else ""}
    )
    found["gene_name"] = found["gene_name"].mask(found["gene_name"].isin(NO_GENE), "")
    found = found[(genes != "") & ~found["transcript_id"].isin(("", "."))]
    if not all_distinct(found["transcript_id"]):
        found = found.drop_duplicates(["transcript_id", "gene_id"])
        if len(twice := found.index[found["transcript_id"].duplicated()]):
            raise table.error(twice[0], transcript, "has a second gene here. Keep one row for each transcript")
    return found.reset_index(drop=True)


def choose_columns(table: Table, hints: Hints) -> tuple[str, str, str | None]:
    """The columns of the transcripts, genes and gene names: by their names, by their values, or else by asking."""
    if len(table.columns) < 2 or not len(table):
        raise InputError(
            f"{table.path} is no gene map. Give two columns, transcript_id and gene_id, and a row a transcript."
        )
    name = table.find(*columns.GENE_NAME)
    gene = named_column(table, hints.gene_column, "gene_column") if hints.gene_column else table.find(*columns.GENE)
    transcript = table.find(*columns.FEATURE)
    if transcript and gene:
        return transcript, gene, name
    possible = [
        column for column in table.columns if column not in (gene, name, transcript) and _may_be_ids(table, column)
    ]
    if transcript is None:
        transcript = _transcript_column(table, possible, hints.counted)
    others = [column for column in possible if column != transcript]
    gene = gene or _gene_by_values(table, transcript, others, hints.genes) or (None if others else name)
    if gene is None:
        choices = [column for column in table.columns if column != transcript]
        shown = ", ".join(f"'{column}' (with '{table.text(column).iloc[-1][:30]}')" for column in choices[:12])
        text = f"{table.path} has no column 'gene_id'. Which column holds the genes (--gene-column)? It has {shown}."
        raise Question(text, "gene_column", choices)
    if not table.has_header and {transcript, gene} == {"1", "2"} and "3" in others:
        name = "3"
    return transcript, gene, name


def _gene_by_values(table: Table, transcript: str, others: list[str], known: Collection[str]) -> str | None:
    first = table.text(transcript).head(200)
    for column in others:
        ids = table.text(column)
        is_stem = np.mean([*map(str.startswith, first, ids.head(200))]) > 0.9
        if looks_like_genes(ids) or is_stem or 2 * len(set(known).intersection(ids.unique())) > len(known):
            return column
    if len(others) == 1 and len(table.columns) - (table.columns[0] in columns.ROW_LABELS) == 2:
        return others[0]
    # kallisto's t2g has no header: transcript, gene, name and more. No later column splits its genes.
    if not table.has_header and transcript == "1" and others[:1] == ["2"]:
        levels = [
            table.text(column).nunique() for column in others if column == "2" or not columns.is_numeric(table, column)
        ]
        return None if any(1.02 * levels[0] < count < 0.9 * len(table) for count in levels) else "2"
    return None


def _may_be_ids(table: Table, column: str) -> bool:
    """Not row numbers, chromosomes, strands or biotypes."""
    cells = table.text(column).head(200)
    is_row_number = column in columns.ROW_LABELS and cells.str.isdigit().all()
    is_described = name_key(column) in _NOT_IDS or cells.str.contains(_NOT_AN_ID).mean() > 0.5
    return not (is_row_number or is_described or len(table) > _MOST_ISOFORMS * table.text(column).nunique())


def _transcript_column(table: Table, possible: list[str], counted: pd.Series | None) -> str:
    if not possible:
        return table.require("transcript_id")
    if counted is not None:
        matched = {column: match_ids(counted, table.text(column).drop_duplicates()).found.sum() for column in possible}
        if max(matched.values()):
            return max(possible, key=matched.__getitem__)
    # RSEM and Trinity put the gene first.
    return max(possible[:2], key=lambda name: (not looks_like_genes(table.text(name)), table.text(name).nunique()))

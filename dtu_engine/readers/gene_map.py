"""Tables that give each transcript its gene."""

from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError
from dtu_engine.io.table import ROW_NAMES, Table, read_table
from dtu_engine.readers import columns
from dtu_engine.readers.ids import all_distinct

NO_GENE = ("", "NA", "N/A", "#N/A", "NaN", "nan", "<NA>", "None", "NULL", ".", "-")

_GENE_ID = r"^(?:ENS[A-Z]*G|FBgn|WBGene)\d"
_MONTH = "(?:Mar|Sep|Dec|Oct|Nov|Apr|Feb)"
_DATE = rf"^(?:\d\d?[-. ]+{_MONTH}|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d(?:T.*)?|\d\d?[/.]\d\d?[/.]\d{{4}})$"


def looks_like_genes(ids: pd.Series) -> bool:
    return bool(ids.head(200).str.contains(_GENE_ID).mean() > 0.5)


def gene_column(table: Table, column: str) -> pd.Series:
    """Gene IDs, empty where there is none. Names that became dates are refused: MARCH1 and MARC1 become one."""
    genes = table.text(column)
    if len(dates := np.flatnonzero(genes.str.contains(_DATE))):
        problem = "is a date: a spreadsheet changed a gene name. Restore the name, and import that column as text"
        raise table.error(dates[0], column, problem)
    return genes.mask(genes.isin(NO_GENE), "")


def read_gene_map(path: Path) -> pd.DataFrame:
    """`transcript_id` (unique), `gene_id` and `gene_name`. The header may be absent, and the gene may come first."""
    table = read_table(path, (*columns.FEATURE, *columns.GENE, *columns.GENE_NAME, "V1"), header=None)
    if len(table.columns) < 2 or not len(table):
        raise InputError(f"{path} is no gene map. Give two columns, transcript_id and gene_id, and a row a transcript.")
    transcript, gene, name = _choose_columns(table)
    genes = gene_column(table, gene)
    found = pd.DataFrame(
        {"transcript_id": table.text(transcript), "gene_id": genes, "gene_name": table.text(name) if name else ""}
    )
    found["gene_name"] = found["gene_name"].mask(found["gene_name"].isin(NO_GENE), "")
    found = found[(genes != "") & (found["transcript_id"] != "")]
    if not all_distinct(found["transcript_id"]):
        found = found.drop_duplicates(["transcript_id", "gene_id"])
        if len(twice := found.index[found["transcript_id"].duplicated()]):
            raise table.error(twice[0], transcript, "has a second gene here. Keep one row for each transcript")
    return found.reset_index(drop=True)


def _choose_columns(table: Table) -> tuple[str, str, str | None]:
    if table.has_header:
        name = table.find(*columns.GENE_NAME)
        transcript, gene = table.find(*columns.FEATURE), table.find(*columns.GENE) or name
        others = [column for column in table.columns if column not in (transcript, gene, name)]
        others.sort(key=lambda column: column == ROW_NAMES)
        transcript = transcript or (others.pop(0) if others else table.require("transcript_id"))
        return transcript, gene or (others[0] if others else table.require("gene_id")), name
    first, second, *rest = table.columns
    ones, twos = table.text(first), table.text(second)
    # RSEM and Trinity put the gene first.
    if (looks_like_genes(ones) and not looks_like_genes(twos)) or ones.nunique() < twos.nunique():
        first, second = second, first
    return first, second, rest[0] if rest else None

"""Finding genes by symbol, ID, feature or region."""

import re

import numpy as np
import pandas as pd
from pydantic import BaseModel

from dtu_engine.errors import UnknownName
from dtu_engine.results.file import Level, ResultFile
from dtu_engine.results.names import feature_names

_REGION = re.compile(r"([^\s:]+):\s*([\d,]{1,15})(?:\s*(?:-|–|\.\.)\s*([\d,]{1,15}))?")
_VERSION = r"\.\d+$"


class Match(BaseModel):
    gene_id: str
    gene_name: str | None
    q_value: float | None


def _lowered(result: ResultFile, level: Level, column: str) -> pd.Series:
    return result.cached(
        ("lowered", level, column), lambda: result.table(level)[column].astype("str").fillna("").str.lower()
    )


def _aliases(result: ResultFile) -> dict[str, int]:
    """Gene rows by lower-case ID, symbol, unversioned ID, and member of a merged gene A+B, in that order of rank."""
    ids, names = _lowered(result, "genes", "gene_id"), _lowered(result, "genes", "gene_name")
    members = pd.concat([ids, names])
    members = members[members.str.contains("+", regex=False)].str.split("+").explode()
    aliases = pd.concat([ids, names, ids.str.replace(_VERSION, "", regex=True), members])[::-1]
    return dict(zip(aliases.tolist(), aliases.index.tolist(), strict=True))


def find_gene(result: ResultFile, name: str) -> int | None:
    """The row of the gene with this ID or symbol, or with a feature of this ID."""
    ids = result.table("genes")["gene_id"]
    exact = result.cached("gene_rows", lambda: {gene: row for row, gene in enumerate(ids.tolist())})
    if name in exact:
        return exact[name]
    if not (name := name.strip().lower()):
        return None
    aliases = result.cached("aliases", lambda: _aliases(result))
    if (row := aliases.get(name, aliases.get(re.sub(_VERSION, "", name)))) is not None:
        return row
    features = np.flatnonzero(_lowered(result, "features", "feature_id") == name)
    if not len(features):
        features = np.flatnonzero(_in_any_version(result, "features", name))
    return int(result.gene_index[features[0]]) if len(features) else None


def _in_any_version(result: ResultFile, level: Level, name: str) -> np.ndarray:
    """The mask of the rows whose lower-case ID is this one, but for the version of either."""
    column = "gene_id" if level == "genes" else "feature_id"
    ids = result.cached(
        ("unversioned", level), lambda: _lowered(result, level, column).str.replace(_VERSION, "", regex=True)
    )
    return (ids == re.sub(_VERSION, "", name)).to_numpy(bool, copy=True)


def gene_row(result: ResultFile, name: str) -> int:
    if (row := find_gene(result, name)) is None:
        raise UnknownName(f"This analysis has no gene '{name}'. Search by symbol, ID or region.")
    return row


def matches(result: ResultFile, level: Level, text: str) -> np.ndarray:
    """The mask of the rows whose ID or symbol contains the text, or that overlap it if it is a region."""
    text = text.strip().lower()
    genes = _contains(result, "genes", "gene_id", text) | _contains(result, "genes", "gene_name", text)
    features = np.zeros(len(result.gene_index), bool)
    if (region := _REGION.fullmatch(text)) and result.has("loci"):
        if level == "features" and "start" in result.table("features"):
            features = _overlaps(result.table("features"), region)
        else:
            genes[result.part("loci")["gene"][_overlaps(result.part("loci"), region)]] = True
    if level == "features" or not genes.any():
        for column in result.table("features").columns.intersection(["feature_id", "feature_name"]):
            features |= _contains(result, "features", column, text)
        if result.record.feature_kind in ("transcript", "event"):
            features |= feature_names(result).str.contains(text, case=False, regex=False).to_numpy(bool)
    if re.search(_VERSION, text) and not (genes.any() or features.any()):
        genes, features = _in_any_version(result, "genes", text), _in_any_version(result, "features", text)
    if level == "features":
        return features | genes[result.gene_index]
    genes[result.gene_index[features]] = True
    return genes


def _contains(result: ResultFile, level: Level, column: str, text: str) -> np.ndarray:
    return _lowered(result, level, column).str.contains(text, regex=False).to_numpy(bool)


def _overlaps(spans: pd.DataFrame, region: re.Match[str]) -> np.ndarray:
    first, last = sorted(int(number.replace(",", "") or 0) for number in (region[2], region[3] or region[2]))
    chrom = region[1].removeprefix("chr")
    near = ((spans["start"] < last) & (spans["end"] >= first)).fillna(False).to_numpy(bool, copy=True)
    near[near] = spans["chrom"][near].astype("str").str.lower().isin([chrom, f"chr{chrom}"])
    return near


def search_genes(result: ResultFile, text: str, contrast: str | None = None, limit: int = 12) -> list[Match]:
    """The exact match first, then the others by evidence."""
    if not text.strip():
        return []
    genes, exact = result.table("genes", contrast), find_gene(result, text)
    order = result.order("genes", contrast, "q_value")
    order = np.maximum(order, ~order)
    rows = dict.fromkeys([*([] if exact is None else [exact]), *order[matches(result, "genes", text)[order]][:limit]])
    found = genes.iloc[list(rows)[:limit]][["gene_id", "gene_name", "q_value"]].astype(object)
    return [Match(**row) for row in found.where(found.notna(), None).to_dict("records")]

"""The switches of a stored analysis: filtered, paged, summed up, and as files."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from dtu_engine.errors import InputError, listing
from dtu_engine.proteins.isoforms import Isoforms
from dtu_engine.results.file import ResultFile, read_result
from dtu_engine.results.rows import Page, Thresholds, records
from dtu_engine.results.search import matches
from dtu_engine.switches.changes import parse_filter
from dtu_engine.switches.find import has_switches, with_switches
from dtu_engine.switches.summary import summarise
from dtu_engine.switches.table import SWITCH_COLUMNS, Switches, bed_lines

Doubtful = Literal["show", "hide", "only"]
SwitchFile = Literal["proteins.fa", "transcripts.fa", "changed_regions.bed"]


class SummaryQuery(Thresholds, frozen=True):
    doubtful: Doubtful = Field(
        default="show", description="What to do with hits that rest on fragments, on few reads or on alike isoforms."
    )


class SwitchFilter(SummaryQuery, frozen=True):
    change: tuple[str, ...] = Field(
        default=(), max_length=20, description="A column such as domains, or one with a value: utr3=shorter."
    )
    search: str = Field(default="", max_length=200, description="Part of a gene's symbol or ID, or a region.")
    sort: str = Field(default="q_value", description="A column, such as delta_bound.")
    descending: bool = False


class SwitchQuery(SwitchFilter, frozen=True):
    offset: int = Field(default=0, ge=0, lt=2**31)
    limit: int = Field(default=100, ge=1, le=10_000)


def switches_of(result: ResultFile) -> Switches:
    """An analysis that was stored without its switches gets those that its gene models alone give."""
    if not has_switches(result.record):
        raise InputError(
            "This analysis has no switches. They need a test of the usage of isoforms, exons or events, "
            "and a dataset that was imported with an annotation."
        )
    found = result.switches or result.cached("switches/found", lambda: with_switches(read_result(result.path)).switches)
    assert found is not None
    return found


def _hits(result: ResultFile, query: SummaryQuery) -> pd.DataFrame:
    """Of all contrasts."""
    table = switches_of(result).table
    keep = (table["q_value"] <= query.q) & (table["delta_usage"].abs() >= query.effect)
    if query.doubtful != "show":
        keep &= (table["doubtful"] != "") == (query.doubtful == "only")
    return table[keep]


def switch_rows(result: ResultFile, query: SwitchFilter) -> pd.DataFrame:
    """Of one contrast. Rows without a value to sort by come last."""
    if query.sort not in SWITCH_COLUMNS:
        raise InputError(f"There is no column '{query.sort}' to sort by. Choose from {listing(SWITCH_COLUMNS, 60)}.")
    table = _hits(result, query)
    keep = table["contrast"] == result.contrast(query.contrast).name
    for name, values in map(parse_filter, query.change):
        keep &= table[name].isin(values)
    if query.search.strip():
        keep &= table["gene_id"].isin(result.table("genes")["gene_id"][matches(result, "genes", query.search)])

    def key(column: pd.Series) -> pd.Series:
        return column.str.lower().replace("", np.nan) if column.dtype == "str" else column

    return table[keep].sort_values(query.sort, ascending=not query.descending, kind="stable", key=key)


def switch_page(result: ResultFile, query: SwitchQuery) -> Page:
    rows = switch_rows(result, query)
    shown = records(rows[query.offset : query.offset + query.limit])
    return Page(total=len(rows), offset=query.offset, columns=list(rows.columns), rows=shown)


def switch_summary(result: ResultFile, query: SummaryQuery) -> pd.DataFrame:
    """Of all contrasts, whichever is chosen; see `dtu_engine.switches.summary.summarise`."""
    key = "switch_summary", query.q, query.effect, query.doubtful
    return result.cached(key, lambda: summarise(_hits(result, query), switches_of(result).directed))


def gene_switches(result: ResultFile, gene_id: str, thresholds: Thresholds) -> pd.DataFrame:
    rows = switch_rows(result, SwitchFilter(contrast=thresholds.contrast, q=thresholds.q, effect=thresholds.effect))
    return rows[rows["gene_id"] == gene_id]


def switch_isoforms(result: ResultFile, query: SwitchFilter) -> Isoforms:
    """The isoforms that gain or lose in the chosen switches."""
    rows, isoforms = switch_rows(result, query), switches_of(result).isoforms
    ids = {
        id
        for name in ("gaining", "losing", "also_gaining", "also_losing")
        for ids in rows[name]
        for id in ids.split(";")
    }
    return Isoforms(*(table[table["transcript_id"].isin(ids)] for table in (isoforms.table, isoforms.domains)))


def switch_file(result: ResultFile, name: SwitchFile, query: SwitchFilter) -> Iterator[str]:
    if name == "changed_regions.bed":
        return bed_lines(switch_rows(result, query))
    if switches_of(result).genome is None:
        raise InputError("This analysis has no sequences. Run it again with a genome.")
    return switch_isoforms(result, query).fasta("protein" if name == "proteins.fa" else "sequence")

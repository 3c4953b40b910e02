"""Paged, sorted and filtered views of the gene and feature tables."""

import operator
import re
from collections.abc import Iterable, Iterator
from itertools import chain, count, pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, Field

from dtu_engine.counts import Counts
from dtu_engine.errors import InputError, listing
from dtu_engine.io.tsv import for_users
from dtu_engine.results.file import Level, ResultFile
from dtu_engine.results.search import matches
from dtu_engine.stats.effects import main_feature_changes
from dtu_engine.thresholds import CALL_LEVEL
from dtu_engine.views.outcomes import by_measured_change

Cell = str | bool | int | float | None

FILE_WORD_BYTES = 100
"""Two such words fit in the 255 bytes that a file's name may have."""
BLOCK_VALUES = 2**20
_CONDITION = re.compile(r"\s*(\w+)\s*(<=|>=|!=|<|>|=)\s*(.*?)\s*")
_OPERATORS = {"<=": operator.le, ">=": operator.ge, "!=": operator.ne, "<": operator.lt, ">": operator.gt}


class Thresholds(BaseModel, frozen=True, allow_inf_nan=False):
    """Which comparison is looked at, and what counts as a hit."""

    contrast: str | None = Field(default=None, description="A contrast's name. Left out, the first.")
    q: float = Field(default=CALL_LEVEL, ge=0, le=1, description="A hit has at most this q-value.")
    effect: float = Field(
        default=0, ge=0, description="A hit changes by at least this much: usage, or log2 fold change."
    )


class RowFilter(Thresholds, frozen=True):
    show: Literal["all", "tested", "hits"] = Field(default="all", description="Which rows to keep.")
    search: str = Field(
        default="", max_length=200, description="Part of a symbol or ID, or a region such as chr2:1000-5000."
    )
    where: tuple[str, ...] = Field(
        default=(), max_length=20, description="A condition such as mean_count>=10 or switch=true."
    )
    sort: str | None = Field(default=None, description="A column. Left out, the best evidence comes first.")
    descending: bool = False


class TableQuery(RowFilter, frozen=True):
    offset: int = Field(default=0, ge=0, lt=2**31)
    limit: int = Field(default=100, ge=1, le=10_000)


class Page(BaseModel):
    total: int
    """The number of rows that pass the filters."""
    offset: int
    columns: list[str]
    rows: list[dict[str, Cell]]


def has_tests(result: ResultFile, contrast: str | None, level: Level = "genes") -> bool:
    """False where nothing has a p-value, as without replicates. Some methods test genes only."""
    return bool(result.order(level, contrast, "p_value")[0] >= 0)


def finest_level(result: ResultFile, contrast: str | None) -> Level:
    """Features, unless they are the genes or only the genes were tested."""
    genes_only = has_tests(result, contrast) and not has_tests(result, contrast, "features")
    return "genes" if genes_only or result.record.feature_kind == "gene" else "features"


def hit_mask(table: pd.DataFrame, effect_column: str, thresholds: Thresholds) -> np.ndarray:
    hits = table["q_value"].to_numpy() <= thresholds.q
    return hits & (np.abs(table[effect_column].to_numpy()) >= thresholds.effect) if thresholds.effect else hits


def hits(result: ResultFile, level: Level, thresholds: Thresholds) -> np.ndarray:
    """The mask of the rows that pass the thresholds. A gene changes by enough if any feature that is a hit does."""
    found = hit_mask(result.table(level, thresholds.contrast), result.effect_column, thresholds)
    if level == "genes" and thresholds.effect:
        called = result.table(level, thresholds.contrast)["q_value"].to_numpy() <= thresholds.q
        found = found | called & np.logical_or.reduceat(hits(result, "features", thresholds), result.gene_offsets[:-1])
    return found


def table_at(result: ResultFile, level: Level, thresholds: Thresholds) -> pd.DataFrame:
    """The table, with `switch` also marking the genes that are only called at a q-value above the usual one."""
    table = result.table(level, thresholds.contrast)
    if level != "genes" or thresholds.q <= CALL_LEVEL:
        return table

    def differs() -> np.ndarray:
        features, shared = result.table("features", thresholds.contrast), result.part("counts")["shared_reads"]
        layout = Counts(features, (), np.empty((len(features), 0)), result.record.feature_kind, shared)
        return main_feature_changes(layout, features, result.contrast(thresholds.contrast))

    return table.assign(
        switch=result.cached(("main", thresholds.contrast), differs) & (table["q_value"] <= thresholds.q)
    )


def _condition(table: pd.DataFrame, text: str) -> np.ndarray:
    found = _CONDITION.fullmatch(text)
    if found is None or found[1] not in table:
        raise InputError(
            f"Cannot filter by '{text}'. Write a condition such as mean_count>=10 on {listing(table, 30)}."
        )
    column, compare = table[found[1]], _OPERATORS.get(found[2], operator.eq)
    if pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column):
        return compare(column.astype("str").fillna("").str.lower(), found[3].lower()).to_numpy(bool)
    try:
        return compare(column.to_numpy(float, na_value=np.nan) + (found[1] == "start"), float(found[3]))
    except ValueError:
        raise InputError(f"Cannot filter by '{text}': '{found[1]}' holds numbers.") from None


def row_mask(result: ResultFile, level: Level, query: RowFilter) -> np.ndarray | None:
    """None where nothing is filtered."""
    table = table_at(result, level, query)
    masks = [_condition(table, text) for text in query.where]
    if query.show != "all":
        masks.append(hits(result, level, query) if query.show == "hits" else table["p_value"].notna().to_numpy())
    if query.search.strip():
        masks.append(matches(result, level, query.search))
    return np.logical_and.reduce(masks) if masks else None


def _order(result: ResultFile, level: Level, query: RowFilter) -> np.ndarray:
    if query.sort is None and not has_tests(result, query.contrast, level):
        effect = result.table(level, query.contrast)[result.effect_column].to_numpy()
        reads = result.table("genes", query.contrast)["mean_count"].to_numpy()
        return by_measured_change(effect, reads if level == "genes" else reads[result.gene_index])
    order = result.order(level, query.contrast, query.sort or "q_value")
    present = np.count_nonzero(order >= 0)
    return np.concatenate([order[:present][:: -1 if query.descending else 1], ~order[present:]])


def select_rows(result: ResultFile, level: Level, query: RowFilter) -> np.ndarray:
    """The positions of the rows that pass the filters, sorted. Rows without a value come last in both directions."""

    def select() -> np.ndarray:
        order, mask = _order(result, level, query), row_mask(result, level, query)
        return order if mask is None else order[mask[order]]

    return result.cached(("rows", level, *(getattr(query, name) for name in RowFilter.model_fields)), select)


def hit_rows(result: ResultFile, level: Level, thresholds: Thresholds) -> np.ndarray:
    """The hits, best first. Without any p-value, all rows by the size of their change."""
    show: Any = "hits" if has_tests(result, thresholds.contrast) else "all"
    return select_rows(
        result, level, RowFilter(contrast=thresholds.contrast, q=thresholds.q, effect=thresholds.effect, show=show)
    )


def records(table: pd.DataFrame) -> list[dict[str, Cell]]:
    """Rows as JSON allows them: one-based coordinates, and None for what is missing or infinite."""
    rows = pa.Table.from_pandas(for_users(table), preserve_index=False, nthreads=1).to_pylist()
    return [{name: None if value in (np.inf, -np.inf) else value for name, value in row.items()} for row in rows]


def table_page(result: ResultFile, level: Level, query: TableQuery) -> Page:
    rows, table = select_rows(result, level, query), table_at(result, level, query)
    shown = table.take(rows[query.offset : query.offset + query.limit])
    return Page(total=len(rows), offset=query.offset, columns=list(table.columns), rows=records(shown))


def whole_table(result: ResultFile, level: Level, query: RowFilter) -> pd.DataFrame:
    return table_at(result, level, query).take(select_rows(result, level, query))


def file_stem(result: ResultFile, table: str, query: RowFilter) -> str:
    """A name that tells downloads apart, such as `genes-hits-q0.01-change0.1`."""
    contrasts = contrast_file_words(result)
    words = [table, contrasts[result.contrast(query.contrast).name]] if len(contrasts) > 1 else [table]
    if query.show == "hits":
        words += ["hits", f"q{query.q:g}", f"change{query.effect:g}" if query.effect else ""]
    elif query.show == "tested":
        words.append("tested")
    words += [text.replace(">=", "_from_").replace("<=", "_to_") for text in query.where] + [query.search.strip()]
    return "-".join(file_word(word, FILE_WORD_BYTES + 10) for word in words if word)[:180]


def file_word(text: str, most_bytes: int = FILE_WORD_BYTES) -> str:
    """Users' text as a part of a file's name."""
    return re.sub(r"[^\w.+-]+", "_", text).encode()[:most_bytes].decode(errors="ignore")


def distinct_names(names: Iterable[str]) -> list[str]:
    """With a number after those that repeat an earlier one, in any letter case, as macOS and Windows ignore that."""
    taken: dict[str, str] = {}
    for name in names:
        numbered = chain([name], (f"{name}-{number}" for number in count(2)))
        free = next(each for each in numbered if each.casefold() not in taken)
        taken[free.casefold()] = free
    return list(taken.values())


def contrast_file_words(result: ResultFile) -> dict[str, str]:
    names = [contrast.name for contrast in result.record.contrasts]
    return dict(zip(names, distinct_names(map(file_word, names)), strict=True))


def filter_table(result: ResultFile, query: RowFilter) -> pd.DataFrame:
    """What a download was filtered and sorted by. Thresholds count only for hits."""
    chosen = query.model_dump(exclude=None if query.show == "hits" else {"q", "effect"})
    chosen |= {"contrast": result.contrast(query.contrast).name, "where": "; ".join(query.where)}
    rows = [(name, str(value), RowFilter.model_fields[name].description) for name, value in chosen.items() if value]
    return pd.DataFrame(rows, columns=["filter", "value", "meaning"])


def count_blocks(result: ResultFile, values: Literal["counts", "normalised", "usage"]) -> Iterator[pd.DataFrame]:
    """Every feature by sample, in the layout that `dtu run --counts` reads, some whole genes at a time."""
    offsets, samples = result.gene_offsets, result.design.samples.index.tolist()
    names = result.table("features")[["feature_id", "gene_id"]]
    firsts = np.unique(result.gene_index[:: max(BLOCK_VALUES // len(samples), 1)])
    for first, end in pairwise([*firsts.tolist(), len(offsets) - 1]):
        counts = result.counts(first, end - first)
        matrix = counts.usage() if values == "usage" else counts.values
        if values == "normalised":
            matrix = matrix / result.part("size_factors")
        rows = names.iloc[offsets[first] : offsets[end]]
        yield pd.concat([rows, pd.DataFrame(matrix, rows.index, samples)], axis=1)

"""The gene and feature tables as grids: their columns in plain words, and rows with links to the gene page."""

import uuid
from collections.abc import Iterable
from html import unescape
from typing import Any
from urllib.parse import parse_qs, urlencode

import numpy as np
import pandas as pd
from dash import Input, Output, State, dcc, html, no_update
from dash.development.base_component import Component

from app.components.grid import BLOCK, column, server_grid, text_width
from app.figures.parts import capital, short
from app.pages.analysis.frame import View, view_callback
from app.routing import remember
from dtu_engine.result import FEATURE_COLUMNS, GENE_COLUMNS
from dtu_engine.results.file import Level
from dtu_engine.results.names import feature_names, gene_labels
from dtu_engine.results.plots import top_features
from dtu_engine.results.rows import RowFilter, Thresholds, records, select_rows, table_at
from dtu_engine.views.gene import without_gene

_MOST_ROWS = 500


Column = dict[str, Any]


def _shown_by(function: str) -> dict[str, Any]:
    """Format cells with a function of static/explorer.js."""
    return {"valueFormatter": {"function": function}}


def _either(field: str, otherwise: str) -> dict[str, Any]:
    return {"valueGetter": {"function": f"params.data && (params.data.{field} || params.data.{otherwise})"}}


def _width(names: Iterable[str]) -> int:
    """Enough pixels for all but the longest tenth of these names."""
    return text_width(float(np.quantile([len(name) for name in names], 0.9)))


def _name_columns(view: View) -> tuple[Column, int]:
    """The gene's column, and the width of a feature's. Both are judged from an even sample of the genes."""
    genes = view.result.table("genes")[["gene_id", "gene_name"]]
    genes = genes[:: len(genes) // 200 + 1]
    tops = feature_names(view.result)[:: len(view.result.gene_index) // 200 + 1].tolist()
    field = "gene_name" if (genes["gene_name"] != "").any() else "gene_id"
    look: dict[str, Any] = {
        "pinned": "left",
        "flex": 0,
        "width": _width(gene_labels(genes).tolist()),
        "tooltipField": "gene_id",
    }
    return column(field, "Gene", link="href", **look, **_either("gene_name", "gene_id")), _width(tops)


def _change_column(view: View) -> Column:
    if not view.result.of_usage:
        return column("log2_fold_change", "log₂ fold change", "signed")
    measure = "PSI" if view.result.record.feature_kind == "event" else "usage"
    return column("delta_usage", f"Change in {measure}", "percent", **_shown_by("formatChange(params.value)"))


def _gene_details(view: View, named: bool) -> list[Column]:
    columns = []
    if view.result.of_usage:
        if view.tested and "delta_bound" in view.result.table("genes"):
            columns.append(column("delta_bound", "Change, at least", "percent", minWidth=100))
        if view.result.can_switch and view.tested:
            columns.append(column("switch", "Switch", minWidth=85, **_shown_by("params.value ? 'Yes' : ''")))
        if "needs_correction" in view.result.table("genes"):
            mark = _shown_by("params.value ? 'Yes' : ''")
            columns.append(column("needs_correction", "Needs quality correction", minWidth=130, **mark))
        columns.append(column("log2_fold_change", "Expression, log₂ fold", "signed", minWidth=115))
        if view.tested:
            columns.append(column("expression_q_value", "Expression q\u2011value", "p_value", minWidth=115))
    if named:
        columns.append(column("gene_id", "Gene ID", minWidth=180))
    return columns


def _feature_details(view: View) -> list[Column]:
    result, columns = view.result, []
    contrast, table = result.contrast(view.thresholds.contrast), result.table("features", view.thresholds.contrast)
    if result.of_usage and view.tested:
        interval = _shown_by("formatInterval(params.data)")
        columns.append(column("delta_low", "95% interval", "percent", minWidth=155, sortable=False, **interval))
    if result.of_usage and contrast.reference is not None:
        measure = "PSI" if result.record.feature_kind == "event" else "Usage"
        for field, group in (("usage_reference", contrast.reference), ("usage_tested", contrast.tested)):
            heading, look = f"{measure} in {unescape(short(str(group), 24))}", _shown_by("formatShare(params.value)")
            columns.append(
                column(field, heading, "percent", minWidth=115, headerTooltip=f"{measure} in {group}", **look)
            )
    if "event_q_value" in table and view.tested:
        columns.append(column("event_q_value", "q\u2011value among events", "p_value", minWidth=130))
    if "feature_type" in table and result.record.feature_kind in ("exon-junction", "event"):
        columns.append(column("feature_type", "Type"))
    if "start" in table and result.record.feature_kind != "transcript":
        columns.append(column("start", "Position", minWidth=240, **_shown_by("formatPlace(params.data)")))
    return columns


def result_columns(view: View, level: Level, *, one_gene: bool = False, brief: bool = False) -> list[Column]:
    """`brief` keeps only the names, the change and the q-value."""
    result = view.result
    gene, width = result.cached("name_columns", lambda: _name_columns(view))
    columns = [] if one_gene else [gene]
    if level == "features":
        width += 24 if one_gene else 0  # Hits are bold there.
        own = column("feature_id", capital(result.noun), minWidth=width, tooltipField="feature_id")
        columns.append(own | _either("label", "feature_id"))
    elif result.record.feature_kind != "gene":
        top = column("top_feature", f"Top {result.noun}", minWidth=width, tooltipField="top_feature")
        columns.append(top | _either("label", "top_feature"))
    columns.append(_change_column(view))
    if view.tested:
        columns.append(column("q_value", "q-value", "p_value", minWidth=90))
    if not brief:
        columns += _gene_details(view, gene["field"] == "gene_name") if level == "genes" else _feature_details(view)
    if not (brief and view.tested):
        columns.append(column("mean_count", "Mean count", "number"))
    if not brief:
        if view.tested:
            columns.append(column("p_value", "p-value", "p_value"))
        columns.append(column("reason", "Why not tested", minWidth=220, flex=2, tooltipField="reason"))
    meanings = GENE_COLUMNS if level == "genes" else FEATURE_COLUMNS
    tips = {field: text.replace("`top_feature`", f"the top {result.noun}") for field, text in meanings.items()}
    wrap = {"wrapHeaderText": True, "autoHeaderHeight": True}
    return [{"headerTooltip": tips.get(each["field"], "")} | each | wrap for each in columns]


def table_address(level: Level, query: RowFilter) -> str:
    """A table's filters and order, for the links to its genes. Empty for the hits in their usual order."""
    own = query.model_dump(exclude_defaults=True, exclude=set(Thresholds.model_fields))
    return "" if (level, own) == ("genes", {"show": "hits"}) else urlencode({"level": level} | own, doseq=True)


def genes_of_table(view: View, address: str) -> np.ndarray:
    """The rows of the genes of that table, each where it first appears."""
    given = {name: values if name == "where" else values[-1] for name, values in parse_qs(address).items()}
    level: Level = "features" if given.pop("level", "") == "features" else "genes"
    rows = select_rows(view.result, level, RowFilter.model_validate(given | view.query))
    return rows if level == "genes" else pd.unique(view.result.gene_index[rows])


def linked_rows(view: View, table: pd.DataFrame, among: str = "") -> list[dict[str, Any]]:
    """`table` holds rows of the gene or feature table, with their positions there as its index."""
    features = table.index.to_numpy()
    if "top_feature" in table:
        features = top_features(view.result, view.thresholds.contrast, features)
    rows: list[dict[str, Any]] = records(table.assign(label=feature_names(view.result).take(features).to_numpy()))
    for row in rows:
        row["href"] = view.gene_url(row["gene_id"], feature=row.get("feature_id"), among=among)
        for name in ("top_feature", "feature_id"):
            if name in row:
                row[name] = without_gene(row[name], row["gene_id"])
    return rows


def paged_grid(view: View, level: Level, query: RowFilter, height: int | str = 560) -> Component:
    """A grid that fetches its rows as they scroll into view. A page has at most one."""
    columns = result_columns(view, level)
    for each in columns:
        if each["field"] == query.sort:
            each["sort"] = "desc" if query.descending else "asc"
    if query.show != "all":
        columns = [each for each in columns if each["field"] != "reason"]
    own = query.model_dump(include={"show", "search", "where"})
    parts = [
        server_grid("analysis-grid", columns, _rows(view, level, query, 0, BLOCK), height),
        dcc.Store(id="analysis-rows", data={"level": level, **own}),
    ]
    # A new key makes the grid start afresh, with none of the earlier filter's rows.
    return html.Div(parts, key=uuid.uuid4().hex)


@view_callback(
    Output("analysis-grid", "getRowsResponse"), Input("analysis-grid", "getRowsRequest"), State("analysis-rows", "data")
)
def fetch_rows(view: View, request: dict[str, Any] | None, chosen: dict[str, Any]) -> Any:
    if not request:
        return no_update
    sort: dict[str, str] = next(iter(request.get("sortModel") or []), {})
    level: Level = "features" if chosen.pop("level") == "features" else "genes"
    query = RowFilter(**view.query, **chosen, sort=sort.get("colId"), descending=sort.get("sort") == "desc")
    if request["startRow"] == 0:
        remember(sort=query.sort, descending="true" if query.descending else None)
    return _rows(view, level, query, request["startRow"], request["endRow"])


def _rows(view: View, level: Level, query: RowFilter, start: int, end: int) -> dict[str, Any]:
    rows = select_rows(view.result, level, query)
    table = table_at(view.result, level, query).take(rows[start:end][:_MOST_ROWS])
    return {"rowData": linked_rows(view, table, table_address(level, query)), "rowCount": len(rows)}

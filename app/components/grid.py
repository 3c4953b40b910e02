"""The data grid. Its cell formats and its link cell are in static/grid.js."""

from typing import Any, Literal

import dash_ag_grid as dag
from dash.development.base_component import Component

from app.components.scripted import PagedGrid

Kind = Literal["text", "count", "number", "signed", "percent", "p_value"]

_WIDEST = 210
_TWO_LINES = 24
"""The characters of a heading that fit in two lines."""
BLOCK = 50
"""The rows that a paged grid fetches at a time."""
EXCERPT = {"context": {"isExcerpt": True}}
"""The options of a grid that holds the top of a longer list, through which its links go on stepping."""


def column(field: str, heading: str, kind: Kind = "text", *, link: str | None = None, **options: Any) -> dict[str, Any]:
    """A column definition. `link` names the field that holds each row's href; `options` are AG Grid's."""
    definition: dict[str, Any] = {"field": field, "headerName": heading, "cellDataType": "text"}
    if kind != "text":
        definition |= {
            "cellDataType": "number",
            "type": "rightAligned",
            "valueFormatter": {"function": f"formatCell('{kind}', params.value)"},
        }
    if link:
        definition |= {"cellRenderer": "Link", "cellRendererParams": {"hrefField": link}}
    return definition | options


def text_width(length: float) -> int:
    """The pixels of a column for texts of this many characters."""
    return int(min(max(28 + 8.4 * length, 110), _WIDEST))


def _fitted(definition: dict[str, Any], rows: list[dict[str, Any]]) -> dict[str, Any]:
    """A text column without a width of its own gets room for its texts, and shows those that are cut on hover."""
    if definition["cellDataType"] != "text" or "width" in definition or "minWidth" in definition:
        return definition
    longest = max((len(str(row.get(definition["field"]) or "")) for row in rows), default=0)
    width = text_width(longest)
    tip = {"tooltipField": definition["field"]} if width == _WIDEST else {}
    return tip | definition | {"minWidth": width}


def _properties(columns: list[dict[str, Any]], height: int | str, options: dict[str, Any]) -> dict[str, Any]:
    defaults = {
        "animateRows": False,
        "enableCellTextSelection": True,
        "ensureDomOrder": True,
        "rowBuffer": 2,
        "suppressContentVisibilityAuto": True,  # Else a grid below the fold is blank in a capture of the whole page.
        "suppressFieldDotNotation": True,
        "tabToNextCell": {"function": "tabToNextCell(params)"},
        "tabToNextHeader": {"function": "tabToNextHeader(params)"},
        "tooltipShowDelay": 300,
    }
    return {
        "columnDefs": columns,
        "defaultColDef": {"flex": 1, "minWidth": 100, "sortable": True, "resizable": True},
        "dashGridOptions": defaults | options,
        "className": "grid",
        "style": {"height": height, "width": "100%"},
    }


def data_grid(
    id: Any,
    columns: list[dict[str, Any]],
    rows: list[dict[str, Any]],
    *,
    height: int | str | None = None,
    options: dict[str, Any] | None = None,
    **props: Any,
) -> Component:
    """A sortable grid that fits up to 12 rows and scrolls beyond."""
    options = options or {}
    if height is None and len(rows) <= 12:
        options, height = {"domLayout": "autoHeight"} | options, "auto"
    columns = [_fitted(each, rows) for each in columns]
    return dag.AgGrid(id=id, rowData=rows, **_properties(columns, height or 480, options), **props)


def server_grid(id: str, columns: list[dict[str, Any]], first: dict[str, Any], height: int | str) -> Component:
    """A grid that pages from the server: answer its `getRowsRequest` with a `getRowsResponse`.

    `first` is the answer for the first `BLOCK` rows.
    """
    options = {"cacheBlockSize": BLOCK, "maxBlocksInCache": 40, "maxConcurrentDatasourceRequests": 1}
    # Measuring the headings would lay the grid out once more.
    options["headerHeight"] = 48 if all(len(each["headerName"]) <= _TWO_LINES for each in columns) else 64
    columns = [each | {"autoHeaderHeight": False} for each in columns]
    return PagedGrid(id=id, grid=_properties(columns, height, options), firstRows=first)

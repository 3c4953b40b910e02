"""The sample sheet as a grid to edit. The edits run in the browser: see static/sheet.js."""

import uuid
from typing import Any

import dash_mantine_components as dmc
from dash import ClientsideFunction, Input, State, html
from dash.development.base_component import Component

from app.components.grid import column, data_grid
from app.components.layout import button, muted, row, stack
from app.components.sheet_edits import KEY
from app.components.sheet_edits import Rows as Rows
from app.routing import clientside_callback

UNDO: Rows = []
"""What a page's store gets when the user wants all edits undone."""

_TOOLS = ("fill", "remove", "add", "undo")


def sheet_columns(rows: Rows) -> list[str]:
    """The sample first, and the path last."""
    names = dict.fromkeys(["sample", *(name for entry in rows for name in entry if name != KEY)])
    return sorted(names, key=lambda name: name == "path")


def sheet_view(rows: Rows) -> Component:
    return data_grid("sheet-view", [column(name, name) for name in sheet_columns(rows)], rows)


def sheet_editor(rows: Rows, store: str, *, fixed_samples: bool = False) -> Component:
    """The page's `store` gets the rows after each edit. With `fixed_samples`, none can be renamed or removed."""
    names = sheet_columns(rows)
    editable = [name for name in names if name != "sample" or not fixed_samples]
    definitions = [
        column(name, name, editable=name in editable, tooltipField=name, flex=2 if name in ("sample", "path") else 1)
        for name in names
    ]
    options = {
        "rowSelection": {"mode": "multiRow"},
        "selectionColumnDef": {"width": 42, "minWidth": 42, "maxWidth": 42},
        "singleClickEdit": True,
        "stopEditingWhenCellsLoseFocus": True,
        "enterNavigatesVerticallyAfterEdit": True,
        "suppressMovableColumns": True,
    }
    settable: Any = [name for name in editable if name not in ("sample", "path")]
    small: dict[str, Any] = {"size": "xs", "w": 130}
    for_ticked = row(
        dmc.Select(
            id="sheet-column",
            label="For ticked rows, set",
            data=settable,
            value="condition" if "condition" in settable else next(iter(settable), None),
            allowDeselect=False,
            **small,
        ),
        dmc.TextInput(id="sheet-value", label="to", **small),
        button("Set", "sheet-fill", variant="default", size="xs"),
        button("Leave out", "sheet-remove", variant="default", size="xs", display="none" if fixed_samples else None),
    )
    adding = row(
        dmc.TextInput(id="sheet-new-column", label="New column", placeholder="batch", **small),
        button("Add", "sheet-add", variant="default", size="xs"),
    )
    hint = muted("Click a cell to change it, or paste a block of cells from a spreadsheet.")
    target: dict[str, Any] = {"data-store": store}
    return stack(
        html.Div(data_grid("sheet-grid", definitions, rows, options=options), className="sheet", **target),
        html.Div([for_ticked, adding], className="sheet-tools"),
        html.Div(
            [hint, button("Undo all edits", "sheet-undo", symbol="retry", variant="subtle", size="xs")],
            className="sheet-tools",
        ),
        key=uuid.uuid4().hex,  # So that a grid that replaces another keeps nothing of it.
    )


clientside_callback(
    ClientsideFunction("dtu", "editSheet"),
    [Input(f"sheet-{tool}", "n_clicks") for tool in _TOOLS],
    Input("sheet-grid", "cellValueChanged"),
    [State(f"sheet-{name}", "value") for name in ("column", "value", "new-column")],
    prevent_initial_call=True,
)

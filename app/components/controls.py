"""The small controls above tables and figures."""

from collections.abc import Iterable, Sequence
from typing import Any

import dash_mantine_components as dmc
from dash.development.base_component import Component

from app.components.layout import icon


def switch(id: str, choices: Iterable[tuple[str, str]], value: str) -> Component:
    """A small control for one of a few (value, label)."""
    data: Any = [{"value": choice, "label": label} for choice, label in choices]
    return dmc.SegmentedControl(id=id, data=data, value=value, size="xs")


def picker(id: str, label: str, choices: Sequence[Any], value: str | None, width: int = 150, **props: Any) -> Component:
    """A small list to choose from, with its label inside."""
    look = {"allowDeselect": False} | label_inside(label, 18 + 6 * len(label)) | props
    return dmc.Select(id=id, data=choices, value=value, size="xs", w=width, className="picker", **look)


def filter_box(id: str, label: str, value: str) -> Component:
    """A small field whose text picks the rows of a table by their gene."""
    look: dict[str, Any] = {"leftSection": icon("filter", 14), "size": "xs", "w": 260, "aria-label": label}
    return dmc.TextInput(id=id, value=value, placeholder="Filter by symbol, ID or region", debounce=250, **look)


def label_inside(label: str, width: int) -> dict[str, Any]:
    """The properties that put a field's label within it."""
    return {"leftSection": label, "leftSectionWidth": width, "leftSectionPointerEvents": "none", "aria-label": label}

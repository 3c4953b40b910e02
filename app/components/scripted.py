"""Dash components that are written in our own scripts, under static/."""

import hashlib
from typing import Any

from dash.development.base_component import Component
from plotly.io.json import to_json_plotly


class _Scripted(Component):
    _namespace = "dtuComponents"
    _properties: tuple[str, ...]

    def __init__(self, **values: Any) -> None:
        self._prop_names = self.available_properties = list(self._properties)
        self._valid_wildcard_attributes = self.available_wildcard_properties = []
        super().__init__(**values)


class Graph(_Scripted):
    """Callbacks may set `figure`, and take `clickData` (with `points`) and `selectedData` (with a `range`)."""

    _type = "Graph"
    _properties = ("id", "figure", "config", "height", "label", "clickData", "selectedData")


class Later(_Scripted):
    """A block that is only built once those in view are drawn, and anew whenever its `stamp` changes."""

    _type = "Later"
    _properties = ("children", "stamp")


class Kept(_Scripted):
    """A block that is left alone when the next page brings the same one."""

    _type = "Kept"
    _properties = ("children", "stamp")

    def __init__(self, block: Component) -> None:
        super().__init__(children=block, stamp=hashlib.sha256(to_json_plotly(block).encode()).hexdigest()[:16])


class Steps(_Scripted):
    """A gene's place in a list, and links to its neighbours there."""

    _type = "Steps"
    _properties = ("previous", "next", "position")


class PagedGrid(_Scripted):
    """An AG Grid with the properties `grid`. It starts with `firstRows`, and asks a callback for the others."""

    _type = "PagedGrid"
    _properties = ("id", "grid", "firstRows", "getRowsRequest", "getRowsResponse")

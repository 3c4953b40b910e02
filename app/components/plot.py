"""A figure in a card, with export. The export itself runs in the browser: see static/export.js."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
import plotly.graph_objects as go
from dash import ClientsideFunction, Input, State, html
from dash.development.base_component import Component

from app.components.layout import button, card, icon, muted, row, stack
from app.components.scripted import Graph
from app.figures.theme import message_figure
from app.routing import clientside_callback

_CONFIG = {
    "displaylogo": False,
    "showTips": False,
    "doubleClick": "reset",
}


def graph(id: Any, figure: go.Figure | None = None, *, height: int | None = None, label: str = "") -> Component:
    """A bare figure. Without `height` it is as tall as its layout says, or 400 pixels."""
    figure = message_figure("") if figure is None else figure
    layout = figure["layout"]
    selects = "dragmode" in layout and layout["dragmode"] == "select"
    tools = ["zoom2d", "pan2d", "resetScale2d"]
    config = _CONFIG | {"modeBarButtons": [["select2d", *tools] if selects else tools]}
    return Graph(id=id, figure=figure, config=config, height=height, label=label)


def export_button(label: str, name: str, source: str = "", page: str = "") -> Component:
    """Opens the export dialog for its card's figure, or for the figures at the address `page`."""
    return html.Button(
        [icon("download"), label],
        className="link-button export-page" if page else "link-button quiet export-figure",
        **{"data-name": name, "data-source": source, "data-page": page},  # type: ignore[arg-type]
    )


def plot_card(
    id: Any,
    figure: go.Figure | None = None,
    *,
    title: str,
    subtitle: Any = None,
    controls: Sequence[Any] = (),
    caption: Any = None,
    height: int | None = None,
    file_name: str | None = None,
    data_url: str | None = None,
) -> Component:
    """A card around the graph `id`, whose `figure` a callback may set.

    Its source data are the file at the figure's `layout.meta.source` or at `data_url`, or else its traces' values.
    """
    export = export_button("Export", file_name or title, data_url or "")
    plot = graph(id, figure, height=height, label=title)
    return card(
        plot, None if caption is None else muted(caption), title=title, subtitle=subtitle, actions=[*controls, export]
    )


def export_dialog() -> Component:
    """The one dialog that serves every plot card."""
    size = {"min": 30, "max": 600, "suffix": " mm", "allowDecimal": False, "flex": 1}
    content = stack(
        row(
            dmc.NumberInput(id="export-width", label="Width", value=180, **size),
            dmc.NumberInput(id="export-height", label="Height", placeholder="As needed", **size),
            dmc.Select(
                id="export-dpi",
                label="PNG resolution",
                data=[{"value": dpi, "label": f"{dpi} dpi"} for dpi in ("150", "300", "600")],
                value="300",
                allowDeselect=False,
                flex=1,
            ),
        ),
        muted(
            "A journal column is about 89 mm wide, and a page 180 mm. Text stays editable in SVG and PDF. "
            "If PDF opens the print dialog, choose Save as PDF there."
        ),
        row(
            button("SVG", "export-svg", symbol="download"),
            button("PNG", "export-png", symbol="download"),
            button("PDF", "export-pdf", symbol="download"),
            button("Source data", "export-data", symbol="table", variant="default"),
        ),
    )
    return dmc.Modal(
        content, id="export-dialog", title="Export this figure", size=500, closeButtonProps={"aria-label": "Close"}
    )


clientside_callback(
    ClientsideFunction("dtu", "exportFigure"),
    [Input(f"export-{kind}", "n_clicks") for kind in ("svg", "png", "pdf", "data")],
    [State(f"export-{name}", "value") for name in ("width", "height", "dpi")],
    prevent_initial_call=True,
)

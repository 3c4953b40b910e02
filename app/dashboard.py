"""The Dash application: the frame around every page, and the callback that draws the page at an address."""

import importlib
import pkgutil
import uuid
from typing import Any

import dash
import dash_mantine_components as dmc
from dash import ClientsideFunction, Input, Output, dcc, html
from dash.development.base_component import Component

import app.pages
from app.components.actions import action_parts
from app.components.layout import empty_state, error_state, link_button, stack
from app.components.plot import export_dialog
from app.components.scripted import Kept
from app.components.top_bar import top_bar
from app.routing import (
    CALLBACKS,
    Page,
    callback,
    clientside_callback,
    find_page,
    in_words,
    navigate,
    set_title,
    url,
)
from app.scripts import LOGO_PATH, PLOTLY_PATH, STATIC, CompressedScripts
from backend.context import Context
from backend.errors import NotFound, Unauthorized
from dtu_engine.errors import UnknownName

_FONT = (
    "-apple-system, BlinkMacSystemFont, 'Segoe UI', Inter, Roboto, 'Noto Sans', Cantarell, 'Liberation Sans', "
    "'DejaVu Sans Condensed', sans-serif"
)
_BRAND = "#e9f6f4 #d3eeea #a8dad5 #79c5bd #52b2a8 #31a095 #0f766e #115e59 #134e4a #073b3a".split()
_THEME: Any = {
    "colors": {"brand": _BRAND},
    "primaryColor": "brand",
    "primaryShade": 6,
    "black": "#1f2933",
    "fontFamily": _FONT,
    "defaultRadius": 7,
    "cursorType": "pointer",
    "respectReducedMotion": True,
}
_INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<meta name="plotly" content="PLOTLY"><meta name="color-scheme" content="light dark">
<title>{%title%}</title><link rel="icon" href="LOGO" type="image/svg+xml">{%css%}</head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer></body>
</html>"""


def create_dashboard(prefix: str = "") -> dash.Dash:
    """`prefix` is the path under which a proxy shows the server, such as `/dtu`."""
    for module in pkgutil.walk_packages(app.pages.__path__, "app.pages."):
        importlib.import_module(module.name)
    dashboard = dash.Dash(
        __name__,
        backend="fastapi",
        title="DTU Explorer",
        update_title=None,
        index_string=_INDEX.replace("LOGO", prefix + LOGO_PATH).replace("PLOTLY", prefix + PLOTLY_PATH),
        assets_folder=str(STATIC),
        routes_pathname_prefix="/",
        requests_pathname_prefix=f"{prefix}/",
        suppress_callback_exceptions=True,
        add_log_handler=False,
        enable_mcp=False,
        shared_storage=None,
    )
    dashboard.server.add_middleware(CompressedScripts)
    dashboard.layout = _frame()
    for add_to in CALLBACKS:
        add_to(dashboard)
    return dashboard


def _frame() -> Component:
    return dmc.MantineProvider(
        [
            *(dcc.Store(id=name) for name in ("route", "command", "title")),
            html.Header(id="top-bar", className="top-bar", disable_n_clicks=True),
            html.Main(id="page", tabIndex=-1, disable_n_clicks=True),
            dmc.NotificationContainer(id="notifications", position="bottom-right", limit=3),
            export_dialog(),
            *action_parts(),
        ],
        theme=_THEME,
        defaultColorScheme="auto",
    )


clientside_callback(ClientsideFunction("dtu", "firstRoute"), Output("route", "data"), Input("route", "id"))
clientside_callback(ClientsideFunction("dtu", "command"), Input("command", "data"), prevent_initial_call=True)
clientside_callback(ClientsideFunction("dtu", "arrived"), Input("title", "data"), prevent_initial_call=True)


@callback(Output("top-bar", "children"), Output("page", "children"), Input("route", "data"))
def draw_page(context: Context, route: dict[str, Any]) -> tuple[Any, Any]:
    address = route["address"].removeprefix(context.config.prefix)
    path, _, query = address.partition("?")
    found = find_page(path)
    set_title(found.title if found else "Not found")
    content = _content(context, found, path, query, address)
    # A new key makes React start afresh, so that no control keeps a value from the page before. A page that brings its
    # own key is updated in place for as long as that stays the same.
    if not hasattr(content, "key"):
        content = stack(*(content if isinstance(content, list) else [content]), key=uuid.uuid4().hex)
    return Kept(top_bar(context, found.section if found else None)), content


def _content(context: Context, found: Page | None, path: str, query: str, address: str) -> Any:
    home = link_button("Go to the home page", url("/"))
    try:
        if found is None:
            raise NotFound("There is no page at this address.")
        if not (found.public or context.caller.linked):
            context.require_member()
        return found.draw(context, path, query)
    except Unauthorized:
        navigate(url("/login", next=address if address != "/" else None), replace=True)
        return None
    except (NotFound, UnknownName) as error:
        return empty_state("Not found", str(error), home, symbol="search")
    except Exception as error:
        return error_state(in_words(error), action=home)

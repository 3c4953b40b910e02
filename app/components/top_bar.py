"""The bar above every page."""

from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html
from dash.development.base_component import Component

from app.components.actions import action, calls
from app.components.layout import icon, link_button
from app.routing import PAGES, navigate, url
from app.scripts import LOGO_PATH
from backend.context import Context
from backend.services import accounts


def top_bar(context: Context, section: str | None) -> Component:
    """`section` is the label of the entry to light up."""
    brand = [html.Img(src=url(LOGO_PATH), width=28, height=28, alt=""), html.Span("DTU Explorer")]
    entries = sorted(((page.nav, page.path) for page in PAGES if page.nav), key=lambda entry: entry[0].order)
    links = [
        dcc.Link([icon(nav.icon), nav.label], href=url(path), className="active" if nav.label == section else "")
        for nav, path in entries
        if context.caller.signed_in
    ]
    return html.Div([dcc.Link(brand, href=url("/"), className="brand"), html.Nav(links), _menu(context)])


def _menu(context: Context) -> Component | None:
    caller = context.caller
    if not caller.signed_in:
        return link_button("Sign in", url("/login")) if caller.linked else None
    entries: list[tuple[bool, str, str, dict[str, Any]]] = [
        (not caller.local, "Account and API tokens", "key", {"href": url("/account")}),
        (not caller.local, "Read-only links", "users", {"href": url("/links")}),
        (caller.is_admin and not caller.local, "Members", "users", {"href": url("/members")}),
        (caller.is_admin, "Server folders", "server", {"href": url("/folders")}),
        (True, "Import an analysis", "upload", {"href": url("/analyses/import")}),
        (True, "REST API", "book", {"href": url("/docs"), "target": "_blank"}),
        (not caller.local, "Sign out", "logout", calls(sign_out)),
    ]
    choices = [
        dmc.MenuItem(label, leftSection=icon(symbol), **props) for shown, label, symbol, props in entries if shown
    ]
    name = html.Span(caller.name or "More", className="user-name")
    target = html.Button(
        [icon("settings" if caller.local else "user"), name, icon("down", 14)],
        className="link-button quiet",
        title=caller.name or "More",
    )
    return dmc.Menu([dmc.MenuTarget(target), dmc.MenuDropdown(choices)], position="bottom-end", shadow="md")


@action
def sign_out(context: Context) -> None:
    accounts.log_out(context)
    navigate(url("/login"))

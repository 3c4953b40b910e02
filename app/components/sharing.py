"""The dialog that shares an item with the lab or by link, and the parts that links and API tokens have in common."""

from collections.abc import Callable, Sequence
from typing import Any

import dash
import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component

from app.components.actions import action, action_button, action_form, show_dialog, text_field
from app.components.layout import alert, link_button, muted, row, table, when
from app.routing import redraw, url
from backend.context import Context
from backend.schemas import ItemChange
from backend.services import items, links
from backend.services.accounts import Token, TokenRequest

TOKEN_HEADINGS = ("Name", "Created", "Expires")
_LIFETIMES = {"7": "7 days", "30": "30 days", "365": "A year", "0": "Until revoked"}
_OF_A_COMPARISON = "A link shows the gene results of your own analyses here. The lab sees only the shared ones."


def token_fields(label: str, placeholder: str) -> Component:
    """The fields `name` and `days` of a new link or API token."""
    lifetimes: Any = [{"value": days, "label": words} for days, words in _LIFETIMES.items()]
    return row(
        text_field("name", label, placeholder=placeholder, required=False, flex=2),
        dmc.Select(name="days", label="Works for", data=lifetimes, value="30", allowDeselect=False, flex=1),
    )


def token_request(name: str, days: int) -> TokenRequest:
    return TokenRequest(name=name.strip() or "Unnamed", days=days or None)


def token_cells(token: Token) -> list[Any]:
    return [token.name, when(token.created), f"{token.expires:%d %b %Y}" if token.expires else "Never"]


def token_table(tokens: Sequence[Token], revoke: Callable[..., None], **values: Any) -> Component | None:
    rows = [
        [
            *token_cells(token),
            html.Div(action_button("Revoke", revoke, look="quiet", token_id=token.id, **values), className="actions"),
        ]
        for token in tokens
    ]
    return table([*TOKEN_HEADINGS, ""], rows, numeric=[3]) if rows else None


def shown_once(secret: str) -> Component:
    copy = dmc.CopyButton("Copy", value=secret, copiedChildren="Copied", size="xs")
    return alert(
        ["Copy it now: it is shown only this once.", row(html.Code(secret, className="secret"), copy)], "success"
    )


@action
def open_sharing(context: Context, item_id: str) -> None:
    if context.server.accounts_required:
        _show(context, item_id)
    else:
        _show_without_accounts(context, item_id)


def _show_without_accounts(context: Context, item_id: str) -> None:
    item = items.get_head(context, item_id)
    files = [
        link_button(label, url("/api/analyses", item.id, *path), symbol="download", download=True)
        for label, path in (("The report", ["report.html"]), ("The whole analysis", ["export", "archive.zip"]))
    ]
    send = "The report opens in any browser. The whole analysis can be imported on a lab's server and linked to there."
    show_dialog(
        f"Share {item.name}",
        html.Div("This server runs for this computer alone, so a link would work nowhere else."),
        *([muted(send), row(*files)] if item.kind == "analysis" and item.state == "ready" else []),
        muted("To serve a lab, with accounts and links, see docs/deployment.md."),
    )


def _show(context: Context, item_id: str, new_link: str | None = None) -> None:
    item, made = items.get_head(context, item_id), links.list_links(context, item_id)
    state = (
        "Every member can see it and build on it. Only you can change it."
        if item.shared
        else "No other member can see it."
    )
    switch = "Make private" if item.shared else "Share with the lab"
    show_dialog(
        f"Share {item.name}",
        html.Div([html.H3("The lab"), muted(state)]),
        html.Div(
            action_button(
                switch, share, symbol="lock" if item.shared else "users", item_id=item_id, shared=not item.shared
            )
        ),
        dmc.Divider(),
        html.Div([html.H3("Read-only links"), muted("Anyone with a link can see and download this, with no account.")]),
        muted(_OF_A_COMPARISON) if item.kind == "comparison" else None,
        new_link and shown_once(new_link),
        token_table(made, revoke_link, item_id=item_id),
        action_form(add_link, token_fields("For whom", "Reviewers"), submit="Create a link", look="", item_id=item_id),
        size=580,
    )


@action
def share(context: Context, item_id: str, shared: bool) -> None:
    items.update_item(context, item_id, ItemChange(shared=shared))
    _show(context, item_id)
    redraw()


@action
def add_link(context: Context, item_id: str, name: str, days: int) -> None:
    address = links.create_link(context, item_id, token_request(name, days)).url
    # The guard has checked that the request's origin is this server.
    _show(context, item_id, address if context.config.public_url else f"{dash.ctx.origin or ''}{address}")
    redraw()


@action
def revoke_link(context: Context, item_id: str, token_id: str) -> None:
    links.revoke_link(context, item_id, token_id)
    _show(context, item_id)
    redraw()

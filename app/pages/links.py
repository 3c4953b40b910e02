"""All the read-only links to a member's work."""

from typing import Any

from dash import html

from app.components.actions import action, action_button
from app.components.items import item_url
from app.components.layout import card, empty_state, link, page_header, table
from app.components.sharing import TOKEN_HEADINGS, token_cells
from app.pages.account import without_accounts
from app.routing import page, redraw
from backend.context import Context
from backend.services import links


@page("/links", "Links")
def links_page(context: Context) -> Any:
    if context.caller.local:
        return without_accounts()
    rows = [
        [
            link(each.item.name, item_url(each.item), fw=500),
            *token_cells(each),
            html.Div(
                action_button("Revoke", revoke, look="quiet", item_id=each.item.id, link_id=each.id),
                className="actions",
            ),
        ]
        for each in links.list_all_links(context)
    ]
    none = empty_state("No links", "Make one with Share, in the menu of an analysis.", symbol="users")
    return [
        page_header("Read-only links", "Whoever has one of these can see and download its item, with no account."),
        card(table(["Item", *TOKEN_HEADINGS, ""], rows, numeric=[4]) if rows else none),
    ]


@action
def revoke(context: Context, item_id: str, link_id: str) -> None:
    links.revoke_link(context, item_id, link_id)
    redraw()

"""A member's own password and API tokens."""

from typing import Any

from dash import html

from app.components.actions import action, action_form, password_field, show_dialog
from app.components.layout import card, columns, empty_state, link, muted, page_header
from app.components.sharing import shown_once, token_fields, token_request, token_table
from app.pages.sign_in import confirmed, new_password_fields
from app.routing import notify, page, redraw, url
from backend.context import Context
from backend.services import accounts


def without_accounts() -> Any:
    words = "It answers only on this machine. Start it with DTU_ACCOUNTS=true, or on a network address, to use them."
    return empty_state("This server runs without accounts", words, symbol="users")


@page("/account", "Account")
def account_page(context: Context) -> Any:
    tokens = accounts.list_tokens(context)
    if context.caller.local:
        return without_accounts()
    change = action_form(
        change_password,
        password_field("current", "Current password"),
        *new_password_fields(),
        submit="Change the password",
    )
    create = action_form(add_token, token_fields("What it is for", "Cluster pipeline"), submit="Create a token")
    about = ["A token lets a script use the ", link("REST API", url("/docs"), target="_blank"), " with your rights."]
    return [
        page_header(context.caller.name, "Admin" if context.caller.is_admin else "Member"),
        columns(
            card(
                change,
                title="Password",
                subtitle="Changing it signs you out everywhere else, and revokes your API tokens.",
            ),
            card(token_table(tokens, revoke_token), create, title="API tokens", subtitle=about),
        ),
    ]


@action
def change_password(context: Context, current: str, password: str, again: str) -> None:
    accounts.change_password(context, accounts.PasswordChange(current=current, new=confirmed(password, again)))
    notify("Your password was changed.")
    redraw()


@action
def add_token(context: Context, name: str, days: int) -> None:
    token = accounts.create_token(context, token_request(name, days))
    usage = muted(["Send it in the header ", html.Code("Authorization: Bearer TOKEN"), "."])
    show_dialog("Your new API token", shown_once(token.secret), usage, size=620)
    redraw()


@action
def revoke_token(context: Context, token_id: str) -> None:
    accounts.revoke_token(context, token_id)
    redraw()

"""Signing in, and the set-up of a server's first admin."""

import re
from typing import Any

from dash import html

from app.components.actions import action, action_form, password_field, text_field
from app.components.layout import card, empty_state, muted
from app.routing import navigate, page, url
from backend.context import OWN_USER_ONLY, Context
from backend.services import accounts
from dtu_engine.errors import InputError


def new_password_fields() -> list[Any]:
    """The fields `password` and `again`. There is no reset by mail, so a typing error would lock its owner out."""
    hint = f"At least {accounts.MIN_PASSWORD_LENGTH} characters."
    return [
        password_field("password", "New password", new=True, description=hint),
        password_field("again", "Repeat it", new=True),
    ]


def confirmed(password: str, again: str) -> str:
    if password != again:
        raise InputError("The two passwords differ. Type them again.")
    return password


def _on_this_site(address: str) -> str:
    return url(address if re.match(r"/\w", address) else "/")


@page("/login", "Sign in", public=True)
def login_page(context: Context, next: str = "/") -> Any:
    if context.caller.signed_in or accounts.needs_setup(context):
        navigate(_on_this_site(next) if context.caller.signed_in else url("/setup"), replace=True)
        return None
    if not context.server.accounts_required:
        return empty_state("This server is private", OWN_USER_ONLY, symbol="lock")
    fields = [text_field("name", "Name", autoComplete="username"), password_field("password", "Password")]
    form = action_form(sign_in, *fields, submit="Sign in", next=next)
    hint = muted("No account, or forgot your password? Ask an admin of this server.")
    return html.Div(card(html.H1("Sign in"), form, hint), className="doorway")


@action
def sign_in(context: Context, name: str, password: str, next: str) -> None:
    accounts.log_in(context, accounts.Credentials(name=name, password=password))
    navigate(_on_this_site(next), replace=True)


@page("/setup", "Set up", public=True)
def setup_page(context: Context) -> Any:
    if not accounts.needs_setup(context):
        navigate(url("/"), replace=True)
        return None
    where = "The server writes it to its log when it starts: look in its terminal, or run 'docker compose logs'."
    form = action_form(
        set_up,
        text_field("code", "Set-up code", description=where),
        text_field("name", "Name", autoComplete="username"),
        *new_password_fields(),
        submit="Create the admin account",
    )
    words = muted("Create the first account. It is an admin's, and can add the other members of your lab.")
    return html.Div(card(html.H1("Welcome"), words, form), className="doorway")


@action
def set_up(context: Context, code: str, name: str, password: str, again: str) -> None:
    accounts.set_up(context, accounts.SetupRequest(code=code, name=name, password=confirmed(password, again)))
    navigate(url("/"), replace=True)

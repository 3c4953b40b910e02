"""An admin's list of accounts."""

from typing import Any

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component

from app.components.actions import (
    Action,
    action,
    action_button,
    action_form,
    close_dialog,
    show_dialog,
    text_field,
    tick_box,
)
from app.components.layout import badge, card, muted, page_header, table, when
from app.pages.account import without_accounts
from app.pages.sign_in import confirmed, new_password_fields
from app.routing import notify, page, redraw
from backend.context import Context
from backend.services import accounts
from dtu_engine.errors import InputError, counted


@page("/members", "Members")
def members_page(context: Context) -> Any:
    users = accounts.list_users(context)
    if context.caller.local:
        return without_accounts()
    add = action_button("Add a member", ask_for_member, symbol="plus", look="primary")
    return [
        page_header(
            "Members",
            "Admins manage accounts and the queue. They do not see others' private work.",
            actions=[add],
        ),
        card(table(["Name", "Role", "Added", ""], [_row(context, user) for user in users], numeric=[3])),
    ]


def _row(context: Context, user: accounts.User) -> list[Any]:
    def opener(label: str, function: Action, **values: Any) -> Any:
        return action_button(label, function, look="quiet", user_id=user.id, **values)

    role = badge("Admin", "blue") if user.is_admin else badge("Member")
    if user.active:
        other_role = "Make a member" if user.is_admin else "Make an admin"
        buttons = [
            opener("Set a new password", ask_for_password, name=user.name),
            opener(other_role, change_member, change={"is_admin": not user.is_admin}),
            opener("Deactivate", ask_to_deactivate, name=user.name) if user.id != context.caller.user_id else None,
        ]
    else:
        role = badge("Deactivated", "yellow")
        has_work = accounts.holdings(context, user.id).items
        buttons = [
            opener("Hand over the work", ask_to_hand_over, name=user.name) if has_work else None,
            opener("Reactivate", change_member, change={"active": True}),
        ]
    return [user.name, role, when(user.created), html.Div(buttons, className="actions")]


def _heir_field(context: Context, user_id: str, **props: Any) -> Component:
    others = [user for user in accounts.list_users(context) if user.active and user.id != user_id]
    choices: Any = [{"value": user.id, "label": user.name} for user in others]
    about = "They will own it, private work included, and its links go on working. This cannot be undone."
    return dmc.Select(name="to", label="Hand the work to", description=about, data=choices, **props)


@action
def ask_to_deactivate(context: Context, user_id: str, name: str) -> None:
    held = accounts.holdings(context, user_id)
    effects = [
        f"{name} is signed out and cannot sign in.",
        held.tokens and f"{counted(held.tokens, 'API token')} will be revoked for good.",
        held.links and f"{counted(held.links, 'read-only link')} will stop working, unless the work is handed over.",
        held.items and f"Of their {counted(held.items, 'item')}, what is private stays, but nobody can open it.",
    ]
    heir = _heir_field(context, user_id, placeholder="Nobody, for now", clearable=True) if held.items else None
    listed = html.Ul([html.Li(effect) for effect in effects if effect], className="doomed")
    form = action_form(deactivate, listed, heir, submit="Deactivate", look="danger", user_id=user_id)
    show_dialog(f"Deactivate {name}?", form)


@action
def deactivate(context: Context, user_id: str, to: str = "") -> None:
    accounts.update_user(context, user_id, accounts.UserChange(active=False))
    close_dialog()
    redraw()
    if to:
        hand_over(context, user_id, to)


@action
def ask_to_hand_over(context: Context, user_id: str, name: str) -> None:
    held = accounts.holdings(context, user_id)
    words = html.Div(f"{name} has {counted(held.items, 'item')} and {counted(held.links, 'read-only link')}.")
    heir = _heir_field(context, user_id, placeholder="Choose a member")
    show_dialog(
        f"Hand over the work of {name}", action_form(hand_over, words, heir, submit="Hand over", user_id=user_id)
    )


@action
def hand_over(context: Context, user_id: str, to: str) -> None:
    if not to:
        raise InputError("Choose the member who gets the work.")
    heir = accounts.hand_over(context, user_id, accounts.HandOver(to=to))
    notify(f"The work and its links now belong to {heir.name}.")
    close_dialog()
    redraw()


@action
def ask_for_member(context: Context) -> None:
    context.require_admin()
    fields = [text_field("name", "Name"), *new_password_fields(), tick_box("is_admin", "Make them an admin")]
    hint = muted("Give them the password yourself. They can change it on their account page.")
    show_dialog("Add a member", action_form(add_member, *fields, hint, submit="Add"))


@action
def add_member(context: Context, name: str, password: str, again: str, is_admin: bool = False) -> None:
    accounts.create_user(context, accounts.NewUser(name=name, password=confirmed(password, again), is_admin=is_admin))
    close_dialog()
    redraw()


@action
def change_member(context: Context, user_id: str, change: accounts.UserChange) -> None:
    accounts.update_user(context, user_id, change)
    redraw()


@action
def ask_for_password(context: Context, user_id: str, name: str) -> None:
    context.require_admin()
    effect = muted(f"This signs {name} out everywhere, revokes their API tokens and ends any lock-out.")
    form = action_form(set_password, *new_password_fields(), effect, submit="Set the password", user_id=user_id)
    show_dialog(f"A new password for {name}", form)


@action
def set_password(context: Context, user_id: str, password: str, again: str) -> None:
    user = accounts.update_user(context, user_id, accounts.UserChange(password=confirmed(password, again), active=None))
    notify(f"The password of '{user.name}' was changed.")
    redraw()
    close_dialog()

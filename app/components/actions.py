"""Buttons and forms that call a function on the server, and the dialog that such a function can open.

A list of rows with a button each needs no pattern-matching callback this way, and a form is a real one, which
submits on Enter and which password managers understand. The browser's side is in static/app.js.
"""

import json
from collections.abc import Callable
from typing import Any

import dash
import dash_mantine_components as dmc
from dash import Input, Output, dcc, html
from dash.development.base_component import Component

from app.components.layout import icon, stack
from app.routing import Function, arguments_model, callback
from backend.context import Context
from backend.errors import NotFound

Action = Callable[..., object]

ACTIONS: dict[str, Action] = {}


def _name(function: Action) -> str:
    return f"{function.__module__.removeprefix('app.')}.{function.__name__}"


def action(function: Function) -> Function:
    """Let the browser call `function(context, ...)`. Its arguments come from the network, checked for type alone."""
    ACTIONS[_name(function)] = function
    return function


def calls(function: Action, /, **values: Any) -> dict[str, Any]:
    """The properties that make any button or form call an action with these arguments."""
    return {"data-action": _name(function), "data-values": json.dumps(values)}


def action_button(
    label: str, function: Action, /, *, symbol: str | None = None, look: str = "", **values: Any
) -> Component:
    """`look` is primary, danger, quiet or empty."""
    content: Any = [icon(symbol), label] if symbol else label
    return html.Button(content, type="button", className=f"link-button {look}", **calls(function, **values))


def action_form(function: Action, /, *fields: Any, submit: str, look: str = "primary", **values: Any) -> Component:
    """A form that passes each field to the action under the field's `name`."""
    send = html.Button(submit, type="submit", className=f"link-button {look}")
    return html.Form([*fields, send], method="post", className="action-form", **calls(function, **values))


def text_field(name: str, label: str, value: str = "", **props: Any) -> Component:
    return dmc.TextInput(name=name, label=label, value=value, withAsterisk=False, **{"required": True} | props)


def password_field(name: str, label: str, *, new: bool = False, **props: Any) -> Component:
    purpose = "new-password" if new else "current-password"
    return dmc.PasswordInput(name=name, label=label, required=True, withAsterisk=False, autoComplete=purpose, **props)


def tick_box(name: str, label: str, value: str = "on") -> Component:
    """Its parameter needs a default, because a form leaves out a box that is not ticked."""
    return dmc.Checkbox(label=label, checked=False, value=value, attributes={"input": {"name": name}})


def show_dialog(title: str, *children: Any, size: int = 480) -> None:
    dash.set_props("dialog", {"opened": True, "title": title, "size": size, "children": stack(*children)})


def close_dialog() -> None:
    dash.set_props("dialog", {"opened": False})


def action_parts() -> list[Component]:
    """What the frame must hold for actions to work."""
    return [
        dcc.Store(id="action"),
        html.Span(id="acting"),
        dmc.Modal(id="dialog", closeButtonProps={"aria-label": "Close"}),
    ]


@callback(Input("action", "data"), prevent_initial_call=True, running=[(Output("acting", "className"), "acting", "")])
def run_action(context: Context, request: dict[str, Any]) -> None:
    function = ACTIONS.get(request["name"])
    if function is None:
        raise NotFound("This page is from another version of the application. Reload it.")
    function(context, **dict(arguments_model(function).model_validate(request["values"])))

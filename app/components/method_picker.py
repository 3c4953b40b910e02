"""The methods, grouped by the question that they answer and led by the default."""

from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component

from app.components.layout import badge, disclosure, muted, stack
from app.routing import without_flags
from dtu_engine.catalog.methods import DEFAULT_METHOD, METHODS, QUESTIONS


def method_picker(id: Any, problems: Mapping[str, str | None], chosen: str) -> Component:
    """`problems` says why the data rule a method out. If they rule out `chosen`, the first that they allow is."""
    allowed = [name for name in METHODS if problems[name] is None]
    chosen = chosen if chosen in allowed or not allowed else allowed[0]
    groups = []
    for question, words in QUESTIONS.items():
        names = [name for name, method in METHODS.items() if method.question == question and name != DEFAULT_METHOD]
        choices = [_choice(name, problems[name]) for name in sorted(names, key=lambda name: name not in allowed)]
        groups += [html.H3(words), html.Div(choices, className="methods")] if choices else []
    others = disclosure("Other methods and other questions", *groups, opened=chosen != DEFAULT_METHOD)
    return dmc.RadioGroup(stack(_choice(DEFAULT_METHOD, problems[DEFAULT_METHOD]), others), id=id, value=chosen)


def _choice(name: str, problem: str | None) -> Component:
    method = METHODS[name]
    label: Any = [
        html.B(method.label),
        " ",
        badge("Recommended", "teal") if name == DEFAULT_METHOD and not problem else None,
    ]
    words = html.Div([html.Div(label), muted(without_flags(problem) if problem else method.summary)])
    return html.Div(
        dmc.Radio(value=name, label=words, disabled=problem is not None), className="method", title=method.citation
    )

"""The methods: the recommended ones, and those for comparison by the question that they answer."""

from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component

from app.components.layout import badge, disclosure, muted, stack
from app.routing import without_flags
from dtu_engine.catalog.methods import METHODS, QUESTIONS, RECOMMENDED_METHODS


def method_picker(id: Any, problems: Mapping[str, str | None], chosen: str) -> Component:
    """`problems` says why the data rule a method out. If they rule out `chosen`, the first that they allow is."""
    allowed = [name for name in METHODS if problems[name] is None]
    chosen = chosen if chosen in allowed or not allowed else allowed[0]
    groups = []
    for question, words in QUESTIONS.items():
        names = [
            name for name, method in METHODS.items() if method.question == question and name not in RECOMMENDED_METHODS
        ]
        choices = [_choice(name, problems[name]) for name in sorted(names, key=lambda name: name not in allowed)]
        groups += [html.H3(words), html.Div(choices, className="methods")] if choices else []
    others = disclosure("Other methods, for comparison", *groups, opened=chosen not in RECOMMENDED_METHODS)
    recommended = html.Div([_choice(name, problems[name]) for name in RECOMMENDED_METHODS], className="methods")
    return dmc.RadioGroup(stack(recommended, others), id=id, value=chosen)


def _choice(name: str, problem: str | None) -> Component:
    method = METHODS[name]
    summary = f"{RECOMMENDED_METHODS[name]}. {method.summary}" if name in RECOMMENDED_METHODS else method.summary
    label: Any = [
        html.B(method.label),
        " ",
        badge("Recommended", "teal") if name in RECOMMENDED_METHODS and not problem else None,
    ]
    words = html.Div([html.Div(label), muted(without_flags(problem) if problem else summary)])
    return html.Div(
        dmc.Radio(value=name, label=words, disabled=problem is not None), className="method", title=method.citation
    )

"""Forms built from pydantic models, so that they offer what the CLI and the API accept."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import dash
import dash_mantine_components as dmc
from dash import ALL, html
from dash.development.base_component import Component
from pydantic import BaseModel

from app.routing import form_labels

Model = TypeVar("Model", bound=BaseModel)


def field_id(form: str, name: Any = ALL) -> dict[str, Any]:
    """The ID of one field. Without `name` it matches them all: use it as a State or Input of "value"."""
    return {"form": form, "field": name}


def model_form(
    form: str,
    model: type[BaseModel],
    values: Mapping[str, Any] | None = None,
    *,
    only: Sequence[str] | None = None,
    choices: Mapping[str, Sequence[Any]] | None = None,
    labels: Mapping[str, str] | None = None,
    props: Mapping[str, Mapping[str, Any]] | None = None,
) -> Component:
    """A control per field, labelled by its title and explained by its description.

    `choices` turns a field into a list to pick from, given as strings or as dictionaries of value, label and
    perhaps description. `props` are properties to set on a field's control, such as its placeholder.
    """
    schemas = model.model_json_schema()["properties"]
    controls = []
    for name in only or schemas:
        schema = schemas[name]
        label = (labels or {}).get(name) or model.model_fields[name].title or name.replace("_", " ").capitalize()
        form_labels({name: label})
        value = (values or {}).get(name, schema.get("default"))
        control = _control(field_id(form, name), label, schema, value, (choices or {}).get(name))
        for key, setting in (props or {}).get(name, {}).items():
            setattr(control, key, setting)
        controls.append(control)
    return html.Div(controls, className="form")


def read_form(form: str, model: type[Model], **others: Any) -> Model:
    """Inside a callback that listens to `field_id(form)`: the validated model. Empty fields take their defaults."""
    schemas = model.model_json_schema()["properties"]
    given = {
        name: bool(value) if _value_schema(schemas[name]).get("type") == "boolean" else value
        for name, value in form_values(form).items()
        if name in schemas and value not in (None, "")
    }
    return model(**given | others)


def form_values(form: str) -> dict[str, Any]:
    """Inside a callback that listens to `field_id(form)`: what each control holds."""
    groups = [group for group in [*dash.ctx.inputs_list, *dash.ctx.states_list] if isinstance(group, list)]
    return {
        item["id"]["field"]: item.get("value") for group in groups for item in group if item["id"].get("form") == form
    }


def _value_schema(schema: dict[str, Any]) -> dict[str, Any]:
    return next(choice for choice in schema.get("anyOf", [schema]) if choice.get("type") != "null")


def _control(id: Any, label: str, schema: dict[str, Any], value: Any, choices: Sequence[Any] | None) -> Component:
    inner = _value_schema(schema)
    kind, optional = inner.get("type"), "anyOf" in schema
    words = {"label": label, "description": schema.get("description")}
    if kind == "boolean":
        # A group of one, so that this control has a `value` like all the others.
        return dmc.CheckboxGroup(dmc.Checkbox(value="on", **words), id=id, value=["on"] if value else [])
    shared = {"id": id, "inputWrapperOrder": ["label", "input", "description", "error"], **words}
    choices = choices if choices is not None else inner.get("items", inner).get("enum")
    data = [choice if isinstance(choice, dict) else str(choice) for choice in choices or ()]
    if kind == "array":
        control = dmc.TagsInput if choices is None else dmc.MultiSelect
        return control(data=data, value=[str(item) for item in value or ()], **shared)
    shared["placeholder"] = "Automatic" if optional else None
    if choices is not None:
        shared["renderOption"] = {"function": "describedOption"}
        return dmc.Select(data=data, value=None if value is None else str(value), allowDeselect=optional, **shared)
    if kind in ("integer", "number"):
        limits = {end: inner[key] for end, key in (("min", "minimum"), ("max", "maximum")) if key in inner}
        return dmc.NumberInput(
            value="" if value is None else value,
            allowDecimal=kind == "number",
            hideControls=kind == "number",
            clampBehavior="none",
            **limits,
            **shared,
        )
    return dmc.TextInput(value=value or "", **shared)

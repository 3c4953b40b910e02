"""Requests for every route, page, callback and action that the application has, aimed at given IDs."""

import json
import re
from dataclasses import dataclass, field

from app.components.actions import ACTIONS
from app.routing import PAGES, arguments_model
from tests.backend.servers import PASSWORD, TUS_TYPE

CALLBACK_PATH = "/_dash-update-component"


@dataclass
class Call:
    label: str
    """The route, page, callback or action."""
    method: str
    path: str
    options: dict = field(default_factory=dict)

    def send(self, api):
        options = self.options | {"headers": api.headers | self.options.get("headers", {})}
        response = api.http.request(self.method, self.path, follow_redirects=False, **options)
        api.http.cookies.clear()
        return response

    def mentions(self, text):
        return text in self.path or text in repr(self.options)


def example(schema, name, values, document):
    """A valid value for a JSON schema. Fields named in `values` take those, and other `*_id` fields `item_id`."""
    while "$ref" in schema or "anyOf" in schema:
        if "anyOf" in schema:
            schema = schema["anyOf"][0]
        else:
            *_, group, key = schema["$ref"].split("/")
            schema = (document["$defs"] if group == "$defs" else document["components"][group])[key]
    if "enum" in schema:
        return schema["enum"][0]
    if name in values:
        return values[name]
    kind = schema.get("type")
    if kind == "object":
        if "properties" not in schema:
            return {"sample": "c1", "condition": "changed"}
        fields = {key: value for key, value in schema["properties"].items() if _wanted(key, schema, values)}
        return {key: example(value, key, values, document) for key, value in fields.items()}
    if kind == "array":
        return [example(schema.get("items", {}), name.removesuffix("s"), values, document)]
    text = values["item_id"] if name.endswith("_id") else PASSWORD
    return {"integer": 1, "number": 0.05, "boolean": True}.get(kind, text)


def _wanted(name, schema, values):
    return name in schema.get("required", ()) or name in values or name.endswith(("_id", "_ids")) or name == "shared"


def route_calls(document, values):
    for template, operations in document["paths"].items():
        for method, operation in operations.items():
            given = {"path": {}, "query": {}, "header": {}}
            for parameter in operation.get("parameters", ()):
                if parameter.get("required") or parameter["name"] in values:
                    given[parameter["in"]][parameter["name"]] = example(
                        parameter["schema"], parameter["name"], values, document
                    )
            options = {"params": given["query"], "headers": {key: str(value) for key, value in given["header"].items()}}
            for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
                if media_type == TUS_TYPE["Content-Type"]:
                    options |= {"content": b"x", "headers": options["headers"] | TUS_TYPE}
                else:
                    options["json"] = example(content["schema"], "", values, document)
            yield Call(f"{method.upper()} {template}", method.upper(), template.format(**given["path"]), options)


class Dashboard:
    """Plays the browser: opens pages as one user, and builds the requests that those pages could send."""

    def __init__(self, api):
        self.api = api
        listed = api.http.get("/_dash-dependencies").json()
        self.callbacks = [callback for callback in listed if not callback.get("clientside_function")]

    def page_calls(self, values):
        for page in PAGES:
            names = arguments_model(page.layout).model_fields
            filled = {name: values.get(name, values["item_id"]) for name in names if _wanted(name, {}, values)}
            path = re.sub(r"{(\w+)}", lambda found, filled=filled: filled.pop(found[1], "x"), page.path)
            address = path + "?" + "&".join(f"{name}={value}" for name, value in filled.items())
            yield self.page_call(address, page.path)

    def page_call(self, address, template=""):
        return self._with_input("route", {"address": address}, f"page {template}")

    def action_calls(self, values):
        for name, function in ACTIONS.items():
            schema = arguments_model(function).model_json_schema()
            yield self._with_input("action", {"name": name, "values": example(schema, "", values, schema)}, name)

    def calls_on(self, page_call):
        """The callbacks of a page, with the values that its components hold for this user."""
        components = components_of(page_call.send(self.api).json())
        for callback in self.callbacks:
            if any(_matching(wanted["id"], components) for wanted in callback["inputs"]):
                yield self.call(callback, components)

    def _with_input(self, store, data, label):
        callback = next(callback for callback in self.callbacks if callback["inputs"][0]["id"] == store)
        return self.call(callback, {store: {"id": store, "data": data}}, label)

    def call(self, callback, components, label=None):
        def filled(wanted):
            found = _matching(wanted["id"], components)
            name = wanted["property"].split("@")[0]
            unset = 1 if name.startswith("n_") else _EVENTS.get(name)
            entries = [{"id": props["id"], "property": name, "value": props.get(name) or unset} for props in found]
            if '["ALL"]' in wanted["id"]:
                return entries
            return entries[0] if entries else {"id": _concrete(wanted["id"]), "property": name, "value": unset}

        several = callback["output"].startswith("..")
        names = [] if callback.get("no_output") else callback["output"].strip(".").split("...")
        outputs = [filled(dict(zip(("id", "property"), name.rsplit(".", 1), strict=True))) for name in names]
        inputs = [filled(wanted) for wanted in callback["inputs"]]
        first = next((entry for entry in inputs if isinstance(entry, dict)), None)
        body = {
            "output": callback["output"],
            "outputs": outputs if several or not outputs else outputs[0],
            "inputs": inputs,
            "state": [filled(wanted) for wanted in callback["state"]],
            "changedPropIds": [f"{_key(first['id'])}.{first['property']}"] if first else [],
        }
        return Call(label or f"callback {callback['output']}", "POST", CALLBACK_PATH, {"json": body})


_EVENTS = {"getRowsRequest": {"startRow": 0, "endRow": 100, "sortModel": [], "filterModel": {}}, "searchValue": "G"}


def _key(component_id):
    return component_id if isinstance(component_id, str) else json.dumps(component_id, sort_keys=True, separators=",:")


def _concrete(wanted):
    if not wanted.startswith("{"):
        return wanted
    return {key: "x" if isinstance(value, list) else value for key, value in json.loads(wanted).items()}


def components_of(answer):
    """By ID, the properties of the components in a callback's answer."""
    _collect(answer, components := {})
    return components


def _collect(tree, components):
    if isinstance(tree, dict) and "id" in tree.get("props", ()):
        components[_key(tree["props"]["id"])] = tree["props"]
    for branch in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        _collect(branch, components)


def _matching(wanted, components):
    if not wanted.startswith("{"):
        return [components[wanted]] if wanted in components else []
    pattern = json.loads(wanted)
    shaped = [
        props for props in components.values() if isinstance(props["id"], dict) and set(props["id"]) == set(pattern)
    ]
    return [
        props
        for props in shaped
        if all(isinstance(value, list) or props["id"][key] == value for key, value in pattern.items())
    ]

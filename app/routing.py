"""How a module registers its pages and callbacks, and how they address and move between pages."""

import functools
import inspect
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, get_origin
from urllib.parse import parse_qs, quote, unquote, urlencode

import dash
from dash.exceptions import PreventUpdate
from pydantic import BaseModel, ValidationError, create_model

from backend.context import Context, current_context
from backend.errors import Outdated
from backend.wording import problem_in_words
from dtu_engine.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Nav:
    """An entry of the top bar. Lower `order` stands further left."""

    label: str
    icon: str
    order: int


@dataclass(frozen=True)
class Page:
    path: str
    layout: Callable[..., Any]
    title: str
    nav: Nav | None
    section: str | None
    public: bool

    def match(self, path: str) -> dict[str, str] | None:
        """The values of the placeholders, if `path` is an address of this page."""
        pattern, parts = self.path.strip("/").split("/"), [unquote(part) for part in path.strip("/").split("/")]
        pairs = list(zip(pattern, parts, strict=False))
        if len(pattern) != len(parts) or any(want != part and not want.startswith("{") for want, part in pairs):
            return None
        return {want.strip("{}"): part for want, part in pairs if want.startswith("{")}

    def draw(self, context: Context, path: str, query: str) -> Any:
        given = parse_qs(query) | {name: [value] for name, value in (self.match(path) or {}).items()}
        model = arguments_model(self.layout)
        lists = {name for name, field in model.model_fields.items() if get_origin(field.annotation) in (list, tuple)}
        try:
            arguments = model(**{name: values if name in lists else values[-1] for name, values in given.items()})
        except ValidationError as error:
            raise InputError(f"This address is incomplete or mistyped. {in_words(error)}") from None
        return self.layout(context, **dict(arguments))


@functools.cache
def arguments_model(function: Callable[..., Any]) -> type[BaseModel]:
    """A model that checks and converts the parameters of a function, but for its first."""
    _context, *parameters = inspect.signature(function, eval_str=True).parameters.values()
    fields: dict[str, Any] = {p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters}
    return create_model("Arguments", **fields)


_LABELS: dict[str, str] = {}
PAGES: list[Page] = []
CALLBACKS: list[Callable[[dash.Dash], Any]] = []
"""Each adds one callback to an application. Dash's own global list would serve only the first one made."""


def page(
    path: str, title: str, *, nav: Nav | None = None, section: str | None = None, public: bool = False
) -> Callable[[Function], Function]:
    """Register `layout(context, ...)`, which returns a component or a list of blocks, as the page at `path`.

    Its other parameters are filled, and converted to their types, from `{placeholders}` and the query string.
    `section` is the label of the top bar's entry to light up. Only a `public` page opens for strangers.
    """

    def register(layout: Function) -> Function:
        PAGES.append(Page(path, layout, title, nav, section or (nav.label if nav else None), public))
        return layout

    return register


def find_page(path: str) -> Page | None:
    """Fixed words win over placeholders, so `/datasets/new` is not a dataset named `new`."""
    matches = [each for each in PAGES if each.match(path) is not None]
    return min(matches, key=lambda each: each.path.count("{"), default=None)


def callback(*dependencies: Any, **options: Any) -> Callable[[Function], Function]:
    """Like `dash.callback`, for a function that takes the service context first.

    It runs in a worker thread. If it raises, its outputs stay as they are and the user is told why.
    """

    def register(function: Function) -> Function:
        @functools.wraps(function)
        def guarded(*arguments: Any, **named: Any) -> Any:
            try:
                return function(current_context(), *arguments, **named)
            except PreventUpdate:
                raise
            except Outdated as error:
                notify(str(error), "warning")
                redraw()
                raise PreventUpdate from None
            except Exception as error:
                notify(in_words(error), "error")
                raise PreventUpdate from None

        CALLBACKS.append(lambda application: application.callback(*dependencies, **options)(guarded))
        return function

    return register


def clientside_callback(function: str | dash.ClientsideFunction, *dependencies: Any, **options: Any) -> None:
    CALLBACKS.append(lambda application: application.clientside_callback(function, *dependencies, **options))


def in_words(error: Exception) -> str:
    """What to tell the user. The cause of an unexpected error goes to the log alone."""
    if isinstance(error, InputError):
        return without_flags(str(error))
    if isinstance(error, ValidationError):
        return without_flags(" ".join(problem_in_words(found, _LABELS) for found in error.errors()))
    logger.error("A page failed", exc_info=error)
    return "Something went wrong on the server. Try again; if it happens again, the server's log has the cause."


def without_flags(message: str) -> str:
    """The engine names command-line options in brackets and settings as programs do. A form has labels instead."""
    message = re.sub(r" \(--[a-z](?:[^()]|\([^()]*\))*\)", "", message)
    # Users' own names stand in quotes.
    return re.sub(r"(?<!\w)'[^']*'|`?\b([a-z]+(?:_[a-z]+)+)\b`?(?![./]\w)", _as_labelled, message)


def _as_labelled(found: re.Match[str]) -> str:
    return f"'{_LABELS[found[1]]}'" if found[1] in _LABELS else found[0]


def form_labels(labels: dict[str, str]) -> dict[str, str]:
    """Make messages call these fields what their form calls them. Returns the labels, to draw the form with."""
    _LABELS.update(labels)
    return labels


def url(*parts: object, **query: Any) -> str:
    """The address of a page or file of this server, behind any proxy prefix.

    The first part is a path as written; later ones are values, and are quoted. Empty query values are left out:
    `url("/analyses", id, "genes", gene, contrast=name)`.
    """
    first, *values = parts or ("/",)
    path = "/".join([str(first).rstrip("/"), *(quote(str(value), safe="") for value in values)]) or "/"
    search = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
    return current_context().config.prefix + path + (f"?{search}" if search else "")


def navigate(address: str, *, replace: bool = False, steps: Sequence[str] = ()) -> None:
    """From a callback or a layout: open another page. With `replace`, Back skips the present one.

    `steps` are the addresses of a list of genes that holds this one, for Previous and Next to follow.
    """
    place = {"steps": steps, "at": steps.index(address)} if address in steps else {}
    _command("go", {"address": address, "replace": replace, **place})


def redraw() -> None:
    """From a callback: draw the present page afresh."""
    _command("redraw", None)


def leave(item_id: str) -> None:
    """From a callback: go home if the address names this item, which is gone, and else draw the page afresh."""
    _command("leave", item_id)


def remember(**query: Any) -> None:
    """From a callback: put the state of controls into the address, without drawing the page again."""
    _command("remember", query)


def _command(name: str, argument: Any) -> None:
    dash.set_props("command", {"data": {"name": name, "argument": argument}})


def set_title(title: str) -> None:
    """From a layout: name the browser's tab after what the page shows."""
    dash.set_props("title", {"data": f"{title} · DTU Explorer"})


def notify(message: str, level: str = "success") -> None:
    """From a callback: show a passing message. `level` is success, warning or error."""
    colour = {"error": "red", "warning": "yellow"}.get(level, "brand")
    look = {"color": colour, "autoClose": 4000 if level == "success" else 15000}
    note = {"action": "show", "id": message, "message": message, "className": f"notification-{level}", **look}
    dash.set_props("notifications", {"sendNotifications": [note]})

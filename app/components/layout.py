"""Headers, cards and other building blocks of a page. Strings given to them are always shown as text."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import dash_mantine_components as dmc
from dash import Output, dcc, html
from dash.development.base_component import Component

from app.routing import without_flags
from dtu_engine.errors import Note
from dtu_engine.errors import counted as counted


def icon(name: str, size: int = 16) -> Component:
    """An icon of static/icons.css, in the colour of the text around it."""
    return html.Span(className=f"icon icon-{name}", style={"fontSize": size})


def link(label: Any, href: str, **props: Any) -> Component:
    """A link to another page. Build `href` with `app.routing.url`."""
    return dmc.Anchor(label, href=href, inherit=True, **props)


def button(label: Any, id: Any, *, symbol: str | None = None, variant: str = "filled", **props: Any) -> Component:
    return dmc.Button(label, id=id, leftSection=icon(symbol) if symbol else None, variant=variant, **props)


def spinning(*buttons: Any) -> list[tuple[Output, bool, bool]]:
    """For a callback's `running`: its buttons take no second click, which would start the same job again."""
    return [(Output(id, "loading"), True, False) for id in buttons]


def link_button(
    label: str,
    href: str,
    *,
    symbol: str | None = None,
    primary: bool = False,
    download: bool = False,
    look: str = "",
    grid: str | None = None,
) -> Component:
    """A link that looks like a button. With `download` it fetches a file instead of opening a page.

    static/explorer.js asks for that file in the order that the grid with the ID `grid` has at the time.
    """
    content: Any = [icon(symbol), label] if symbol else label
    style = "link-button primary" if primary else f"link-button {look}"
    if download:
        order: dict[str, Any] = {"data-grid": grid} if grid else {}
        return html.A(content, href=href, download="", className=style, **order)
    return dcc.Link(content, href=href, className=style)


def page_header(
    title: Any, subtitle: Any = None, *, actions: Sequence[Any] = (), crumbs: Sequence[tuple[str, str]] = ()
) -> Component:
    """`crumbs` are the (label, href) of the pages above this one."""
    trail = html.Nav([link(label, href) for label, href in crumbs], className="crumbs") if crumbs else None
    words = html.Div([trail, html.H1(title), html.Div(subtitle, className="subtitle") if subtitle else None])
    return html.Div([words, html.Div(list(actions), className="actions")], className="page-header")


def tabs(entries: Iterable[tuple[str, str]], active: str) -> Component:
    """A row of links between the views of one thing, as (label, href); `active` is the label of the present one."""
    links = [dcc.Link(label, href=href, className="active" if label == active else "") for label, href in entries]
    return html.Nav(links, className="tabs")


def card(
    *children: Any, title: Any = None, subtitle: Any = None, actions: Sequence[Any] = (), **props: Any
) -> Component:
    head = None
    if title or subtitle or actions:
        words = [html.H2(title) if title else None, html.Div(subtitle, className="subtitle") if subtitle else None]
        head = html.Div([html.Div(words), html.Div(list(actions), className="actions")], className="card-head")
    return html.Section([head, *children], className="card", **props)


def stack(*children: Any, **props: Any) -> Component:
    """Blocks one above the other, evenly spaced. None is skipped."""
    return html.Div(list(children), className="stack", **props)


def columns(*children: Any, least: int = 440) -> Component:
    """Blocks side by side, wrapping where one would get under `least` pixels."""
    return html.Div(list(children), className="columns", style={"--least": f"{least}px"})


def row(*children: Any, **props: Any) -> Component:
    """Controls in a line that wraps."""
    return html.Div(list(children), className="row", **props)


def muted(text: Any) -> Component:
    return html.Div(text, className="muted")


def stat(label: str, value: Any, hint: Any = None) -> Component:
    """A headline number. Put several in `columns(..., least=160)`."""
    return html.Div([muted(label), html.Div(value, className="stat-value"), hint and muted(hint)], className="stat")


def facts(pairs: Iterable[tuple[str, Any]]) -> Component:
    """Labels and their values. Pairs without a value are left out."""
    items = [part for label, value in pairs if value not in (None, "") for part in (html.Dt(label), html.Dd(value))]
    return html.Dl(items, className="facts")


def table(headings: Sequence[Any], rows: Iterable[Sequence[Any]], *, numeric: Sequence[int] = ()) -> Component:
    """A short table whose cells may be components. `numeric` are the positions of columns aligned to the right."""

    def line(values: Sequence[Any], cell: type) -> Component:
        return html.Tr([cell(value, className="number" if at in numeric else "") for at, value in enumerate(values)])

    body = html.Tbody([line(values, html.Td) for values in rows])
    return html.Div(html.Table([html.Thead(line(headings, html.Th)), body]), className="table")


def disclosure(summary: Any, *children: Any, opened: bool = False, **props: Any) -> Component:
    """Content that stays folded until it is asked for."""
    return html.Details([html.Summary(summary), stack(*children)], open=opened, className="disclosure", **props)


def badge(text: str, colour: str = "gray") -> Component:
    """`colour` is gray, teal, blue, yellow or red."""
    return html.Span(text, className=f"badge {colour}")


def alert(text: Any, level: str = "info") -> Component:
    """`level` is info, success, warning or error."""
    symbol = {"info": "info", "success": "check"}.get(level, "warning")
    role = "alert" if level == "error" else "note"
    return html.Div([icon(symbol, 18), html.Div(text)], className=f"alert {level}", role=role)


def notes(entries: Iterable[Note]) -> Component:
    """The engine's notes: each warning stands out, and the rest share one list."""
    entries = list(entries)
    plain = [html.Li(without_flags(note.text)) for note in entries if note.level != "warning"]
    warnings = [alert(without_flags(note.text), "warning") for note in entries if note.level == "warning"]
    return html.Div([*warnings, html.Ul(plain)] if plain else warnings, className="notes")


def empty_state(title: str, text: Any = None, action: Any = None, *, symbol: str = "inbox") -> Component:
    return html.Div([icon(symbol, 36), html.H2(title), text and muted(text), action], className="empty")


def error_state(text: str, title: str = "This cannot be shown", action: Any = None) -> Component:
    return html.Div(empty_state(title, text, action, symbol="warning"), className="error-state", role="alert")


def file_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.{int(size < 10 and unit != 'bytes')}f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"


def when(moment: datetime | None) -> Component | str:
    """A time relative to now, which needs no time zone; the exact time shows on hover."""
    if moment is None:
        return ""
    moment = moment.replace(tzinfo=moment.tzinfo or UTC)
    minutes = int((datetime.now(UTC) - moment).total_seconds() // 60)
    if minutes < 60:
        words = f"{minutes} min ago" if minutes > 0 else "just now"
    else:
        words = f"{minutes // 60} h ago" if minutes < 24 * 60 else f"{moment.day} {moment:%b %Y}"
    return html.Time(words, title=f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC")

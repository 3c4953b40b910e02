"""What the pages of datasets, analyses and other stored items share: lists, progress, and the menu of actions."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component

from app.components.actions import (
    action,
    action_button,
    action_form,
    calls,
    close_dialog,
    show_dialog,
    text_field,
    tick_box,
)
from app.components.layout import (
    alert,
    badge,
    card,
    counted,
    icon,
    link,
    link_button,
    muted,
    page_header,
    table,
    when,
)
from app.components.progress import job_buttons, progress_bar, state_badge, watcher
from app.components.sharing import open_sharing
from app.routing import leave, notify, redraw, set_title, url, without_flags
from backend.context import Context, current_context
from backend.kinds import kind_named
from backend.schemas import UNFINISHED, ItemChange, ItemHead, ItemRef
from backend.services import items, jobs

_FORMS = {
    "analysis": "/analyses/new",
    "benchmark": "/simulations/new",
    "comparison": "/comparisons/new",
    "evaluation": "/evaluations/new",
    "simulation": "/simulations/new",
}
"""By kind of item, the page that is filled in from the one that its address gives as `like`."""


def item_url(item: ItemRef | jobs.JobInfo) -> str:
    return url(kind_named(item.kind).page_of(item.id))


def item_crumbs(item: ItemHead) -> list[tuple[str, str]]:
    """The way to an item: home, and the dataset that it was made from."""
    home = [("Home", url("/"))] if current_context().caller.signed_in else []
    return home + [(parent.name, item_url(parent)) for parent in item.parents if parent.kind == "dataset"][:1]


def item_table(listed: Sequence[ItemHead], *, watch: bool = True) -> Component:
    """A row per item. A page with several tables passes `watch=False` and adds one `watcher` of all their items."""
    rows = [
        [item_name(item), item_status(item), muted(when(item.created)), html.Div(item_menu(item), className="actions")]
        for item in listed
    ]
    return html.Div([table(["Name", "", "Created", ""], rows, numeric=[2, 3]), watcher(listed) if watch else None])


def item_name(item: ItemHead) -> Component:
    mark = badge("Shared", "teal") if item.can_edit else badge(f"by {item.owner}")
    marks = [mark if item.shared else None, *_marks(item)]
    return html.Span(
        [link(item.name, item_url(item), fw=500), *(part for each in marks if each is not None for part in (" ", each))]
    )


def _marks(item: ItemHead) -> list[Component | None]:
    return [
        badge(counted(item.links, "live link"), "blue") if item.links else None,
        badge("Earlier sample sheet", "yellow") if item.sheet_outdated else None,
    ]


def item_status(item: ItemHead) -> Component:
    if item.state in UNFINISHED:
        return progress_bar(item)
    return muted(item.headline) if item.state == "ready" else state_badge(item)


def unfinished_page(context: Context, item: ItemHead) -> list[Any]:
    """The whole page of an item that is not ready. It is drawn again, as the finished item, when the job ends."""
    set_title(item.name)
    header = page_header(
        item.name,
        kind_named(item.kind).label.capitalize(),
        crumbs=item_crumbs(item),
        actions=[item_menu(item, look="")],
    )
    return [header, job_progress(item)]


def job_progress(item: ItemHead) -> Component:
    """How an item's job stands, below the jobs that it waits for."""
    context = current_context()
    parents = [items.get_head(context, parent.id) for parent in item.parents]
    steps = [*(parent for parent in parents if parent.state != "ready"), item]
    waiting = item.state in UNFINISHED
    return card(
        *(
            _step(context, step, explain=not any(s.state == "failed" for s in steps[:at]))
            for at, step in enumerate(steps)
        ),
        muted("You can leave this page or close the browser: the job runs on the server.") if waiting else None,
        watcher(steps),
    )


def _step(context: Context, item: ItemHead, explain: bool) -> Component:
    buttons = [_change_link(context, item), *job_buttons(jobs.get_job(context, item.id))]
    title = html.H2([f"{kind_named(item.kind).label.capitalize()}: {item.name} ", state_badge(item)])
    parts = [
        html.Div([html.Div(title), html.Div(buttons, className="actions")], className="card-head"),
        progress_bar(item) if item.state in UNFINISHED else None,
        alert(without_flags(item.error), "error") if item.error and explain else None,
    ]
    return html.Div(parts, className="job-step")


def _change_link(context: Context, item: ItemHead) -> Component | None:
    """After a failure, the form that the item came from, filled in as it was."""
    if item.state in UNFINISHED or not item.can_edit:
        return None
    origin = items.origin_of(context, item.id)
    if origin.imported:
        return link_button("Import another file", url("/analyses/import"), symbol="upload")
    if item.kind == "dataset" and (origin.files.uploads or origin.files.server_paths):
        return link_button("Change files or samples", url("/datasets/new", like=item.id), symbol="edit", primary=True)
    if item.kind in _FORMS:
        return link_button("Change settings", url(_FORMS[item.kind], like=item.id), symbol="edit")
    return None


def item_actions(context: Context, item: ItemHead) -> Component:
    """For the `actions` of an item's page header."""
    can_rerun = item.kind == "analysis" and context.caller.signed_in and any(p.kind == "dataset" for p in item.parents)
    buttons = [
        *_marks(item),
        link_button("Change and rerun", url("/analyses/new", like=item.id), symbol="retry") if can_rerun else None,
        action_button("Share", open_sharing, symbol="users", item_id=item.id) if item.can_edit else None,
        item_menu(item, look=""),
    ]
    return html.Div(buttons, className="actions")


def item_menu(item: ItemHead, look: str = "quiet") -> Component | None:
    def entry(label: str, symbol: str, **props: Any) -> Component:
        return dmc.MenuItem(label, leftSection=icon(symbol), **props)

    entries = []
    if item.kind == "analysis" and item.state == "ready":
        for words, file in (("Export for another server", "archive.zip"), ("Download as AnnData", "anndata.h5ad")):
            entries.append(entry(words, "download", **{"data-download": url("/api/analyses", item.id, "export", file)}))
    if item.can_edit:
        entries.append(entry("Rename", "edit", **calls(ask_name, item_id=item.id)))
        entries.append(entry("Share", "users", **calls(open_sharing, item_id=item.id)))
        entries.append(entry("Delete", "trash", color="red", **calls(ask_to_delete, item_id=item.id)))
    if not entries:
        return None
    label: dict[str, Any] = {"aria-label": f"Actions for {item.name}"}
    target = html.Button(icon("more", 18), className=f"link-button square {look}", **label)
    return dmc.Menu([dmc.MenuTarget(target), dmc.MenuDropdown(entries)], position="bottom-end", shadow="md")


@action
def ask_name(context: Context, item_id: str) -> None:
    item = items.get_head(context, item_id)
    field = text_field("name", "Name", item.name, inputProps={"data-autofocus": True})
    show_dialog(
        f"Rename this {kind_named(item.kind).label.lower()}",
        action_form(rename, field, submit="Rename", item_id=item_id),
    )


@action
def rename(context: Context, item_id: str, name: str) -> None:
    items.update_item(context, item_id, ItemChange(name=name))
    close_dialog()
    redraw()


@action
def ask_to_delete(context: Context, item_id: str) -> None:
    item = items.get_head(context, item_id)
    made = items.list_dependents(context, item_id)
    words = html.Div([html.B(item.name), " and its files will be removed from the server. This cannot be undone."])
    parts: list[Any] = [
        words,
        html.Div(f"Its {counted(item.links, 'link')} will stop working.") if item.links else None,
    ]
    if made:
        lines = [
            html.Li([f"{kind_named(each.kind).label.capitalize()}: {each.name} ", *_marks(each)[:1]]) for each in made
        ]
        parts += [
            tick_box("dependents", f"Also delete the {counted(len(made), 'item')} made from it"),
            html.Ul(lines, className="doomed"),
            muted("What you keep stays readable. An analysis without its dataset cannot be rerun, and shows no reads."),
        ]
    form = action_form(
        delete, *parts, submit="Delete", look="danger", item_id=item_id, named=[each.id for each in made]
    )
    show_dialog(f"Delete this {kind_named(item.kind).label.lower()}?", form)


@action
def delete(context: Context, item_id: str, named: list[str], dependents: bool = False) -> None:
    name = items.get_head(context, item_id).name
    if dependents and {each.id for each in items.list_dependents(context, item_id)} - set(named):
        ask_to_delete(context, item_id)
        notify(f"More has been made from '{name}' meanwhile. Check the list again.", "warning")
        return
    items.delete_item(context, item_id, dependents)
    notify(f"'{name}' was deleted.")
    close_dialog()
    leave(item_id)

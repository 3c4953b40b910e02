"""The home page: where a new study starts, and the datasets with their analyses."""

from collections import defaultdict
from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, html
from dash.development.base_component import Component

from app.components.actions import action, action_button, action_form, close_dialog, show_dialog
from app.components.folder_picker import picker_button
from app.components.items import item_menu, item_name, item_status
from app.components.layout import (
    alert,
    card,
    counted,
    empty_state,
    file_size,
    icon,
    link,
    link_button,
    muted,
    page_header,
    table,
    when,
)
from app.components.progress import watcher
from app.components.upload import STUDY_FILES, dropzone, new_batch
from app.pages.new_study.draft import Draft, as_study, load_draft
from app.routing import Nav, callback, navigate, page, redraw, remember, url
from backend.context import Context
from backend.schemas import ItemHead
from backend.services import drafts, items, uploads
from dtu_engine.errors import listing

SHOWN = 15
Family = tuple[ItemHead, list[ItemHead]]


@page("/", "Home", nav=Nav("Home", "home", 0))
def home_page(context: Context, search: str = "", shown: int = SHOWN) -> list[Any]:
    context.require_member()
    batch, families = new_batch("study"), _families(context)
    start = url("/datasets/new")
    other_ways = [picker_button(context, "home-upload")]
    zone = dropzone(
        "home-upload", batch, "Drop files or a folder to start a study", STUDY_FILES, leads_to=start, extra=other_ways
    )
    if not families:
        about = "Find the genes that change their isoform usage, see how far to trust that, and what it looks like."
        return [
            page_header("Welcome to DTU Explorer", about),
            *_begun_studies(context),
            html.Div(zone, className="roomy"),
        ]
    label: dict[str, Any] = {"aria-label": "Search"}
    box = dmc.TextInput(
        id="home-search", value=search, placeholder="Search", leftSection=icon("search"), debounce=200, **label
    )
    listed = html.Div(_listing(families, search, shown), id="home-listing")
    return [zone, *_begun_studies(context), card(listed, title="Datasets and analyses", actions=[box])]


@callback(Input("home-upload", "data"), prevent_initial_call=True)
def start_from_server(_context: Context, change: dict[str, Any]) -> None:
    if "add" in change:
        navigate(url("/datasets/new", path=change["add"]))


@callback(Output("home-listing", "children"), Input("home-search", "value"), prevent_initial_call=True)
def search_items(context: Context, search: str) -> Any:
    remember(search=search, shown=None)
    return _listing(_families(context), search, SHOWN)


def _families(context: Context) -> list[Family]:
    """Each dataset with its analyses, last used first. An analysis whose dataset is not there stands alone."""
    listed = [item for item in items.list_items(context) if item.kind in ("dataset", "analysis")]
    by_id = {item.id: item for item in listed}
    children: dict[str, list[ItemHead]] = defaultdict(list)
    for item in listed:
        parent = next((each.id for each in item.parents if each.kind == "dataset" and item.kind == "analysis"), None)
        children[parent or item.id] += [item] if parent else []
    return [(by_id[head], analyses) for head, analyses in children.items()]


def _listing(families: list[Family], search: str, shown: int) -> Any:
    words = search.casefold().split()
    found = [
        (head, analyses)
        for head, analyses in families
        if all(
            any(word in f"{item.name} {item.owner or ''}".casefold() for item in (head, *analyses)) for word in words
        )
    ]
    if not found:
        return empty_state("Nothing matches", "Search looks at names and owners.", symbol="search")
    visible = [(item, item is not head) for head, analyses in found[:shown] for item in (head, *analyses)]
    more = link(f"Show more ({len(found) - shown} left)", url("/", search=search, shown=2 * shown))
    rows = table(["Name", "", "Created", ""], [_row(*each) for each in visible], numeric=[2, 3])
    return [rows, more if len(found) > shown else None, watcher(item for item, _ in visible)]


def _row(item: ItemHead, nested: bool) -> list[Any]:
    is_data = item.kind == "dataset"
    name = html.Div(
        [icon("table" if is_data else "chart"), item_name(item)], className="item nested" if nested else "item"
    )
    analyse = link_button("New analysis", url("/analyses/new", dataset=item.id), symbol="plus", look="quiet")
    buttons = [analyse if is_data and item.state == "ready" else None, item_menu(item)]
    return [name, item_status(item), muted(when(item.created)), html.Div(buttons, className="actions")]


def _begun_studies(context: Context) -> list[Component]:
    """A way back to each study that was begun and not imported."""
    batches = defaultdict(list)
    for upload in uploads.list_uploads(context):
        if upload.batch.startswith("study-") and not upload.in_use:
            batches[upload.batch].append(upload)
    stored = {each.key: as_study(each) for each in drafts.list_drafts(context) if each.key.startswith("study-")}
    reminders = []
    for batch in dict.fromkeys([*batches, *stored]):
        draft, files = stored.get(batch, Draft(batch=batch)), batches[batch]
        # To have opened a dataset's files again is not yet to have begun something.
        if not draft.made and (files or (draft.edits if draft.like else draft.paths)):
            words = html.Div([html.B(draft.name), ": " if draft.name else None, *_holding(draft, files)])
            buttons = [
                link_button("Continue", url("/datasets/new", batch=batch), look="quiet"),
                action_button("Discard", ask_to_discard, look="quiet", batch=batch),
            ]
            reminders.append(alert(html.Div([words, html.Div(buttons, className="actions")], className="reminder")))
    return reminders


def _holding(draft: Draft, files: list[uploads.Upload]) -> list[Any]:
    if not files:
        return [listing(draft.paths, 2) or "Your edits", ", not imported yet."]
    missing = sum(not file.complete for file in files)
    state = f"{missing:,} still to be uploaded." if missing else "not imported yet."
    size = file_size(sum(file.size for file in files))
    return [
        f"{counted(len(files), 'file')} ({size}) from ",
        when(files[0].created),
        f", such as {files[0].path}: {state}",
    ]


@action
def ask_to_discard(context: Context, batch: str) -> None:
    files = [upload.path for upload in uploads.list_uploads(context, batch) if not upload.in_use]
    words = "What you entered for it will be lost. This cannot be undone."
    uploaded = html.Div(f"{counted(len(files), 'uploaded file')} will be deleted: {listing(files)}.") if files else None
    form = action_form(discard, uploaded, html.Div(words), submit="Discard", look="danger", batch=batch)
    show_dialog(f"Discard {load_draft(context, batch).name or 'this study'}?", form)


@action
def discard(context: Context, batch: str) -> None:
    for upload in uploads.list_uploads(context, batch):
        if not upload.in_use:
            uploads.delete_upload(context, upload.id)
    drafts.close(context, drafts.get_draft(context, batch).new_tab())
    close_dialog()
    redraw()

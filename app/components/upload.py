"""The place where files are dropped. The transfer itself runs in the browser: see static/upload.js."""

import secrets
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import dash
from dash import dcc, html
from dash.development.base_component import Component

from app.components.actions import Action, action, action_button, calls
from app.components.layout import card, file_size, icon, muted, table
from backend.context import Context
from backend.jobs.apart import FIRST_LOOK, read_apart
from backend.services import items, uploads
from dtu_engine.errors import InputError
from dtu_engine.evaluation.results import fitting_files

STUDY_FILES = (
    "BAM, FASTQ, count tables, or salmon, kallisto or nf-core output, with any sample sheet and GTF. Zipped or not."
)

_MOST_PEEKED = 50


def new_batch(purpose: str) -> str:
    """A label for the files that are uploaded together. A page keeps it in its address, to find them again."""
    return f"{purpose}-{secrets.token_hex(6)}"


def dropzone(
    id: str,
    batch: str,
    title: str,
    hint: Any = None,
    *,
    folders: bool = True,
    leads_to: str = "",
    elsewhere: Action | None = None,
    extra: Sequence[Any] = (),
) -> Component:
    """Uploads files under `batch`. The `data` of the store `id` changes whenever the queue has run empty.

    With `leads_to`, that page opens as soon as the upload starts, with the batch in its address; files that an
    unfinished batch of the same purpose waits for go on there. `elsewhere` is an action to call instead of changing
    the store, if the user is on another page by then. `extra` are further buttons.
    """
    choices = [
        _button("files", "Choose files", "file"),
        _button("folder", "Choose a folder", "folder") if folders else None,
    ]
    words = html.Div([html.H2(title), hint and muted(hint)], className="dropzone-words")
    progress = [html.Div(className="upload-words", role="status"), html.Progress(), _button("stop", "Stop", "close")]
    data: dict[str, Any] = {"data-batch": batch, "data-store": id, "data-next": leads_to}
    if elsewhere:
        data["data-elsewhere"] = calls(elsewhere)["data-action"]
    return html.Div(
        [
            icon("upload", 30),
            words,
            html.Div([*choices, *extra], className="actions"),
            html.Div(progress, className="upload-progress"),
            dcc.Store(id=id),
        ],
        className="dropzone",
        **data,
    )


def _button(purpose: str, label: str, symbol: str) -> Component:
    data: dict[str, Any] = {"data-upload": purpose}
    return html.Button([icon(symbol), label], className="link-button", **data)


def batch_of(context: Context, item_id: str | None, purpose: str) -> str:
    """For the form of a failed item: the batch of its uploads, or else a new one."""
    used = set(items.origin_of(context, item_id).files.uploads) if item_id else set()
    batches = (each.batch for each in uploads.list_uploads(context) if each.id in used)
    return next((batch for batch in batches if batch.startswith(f"{purpose}-")), new_batch(purpose))


def current_uploads(context: Context, batch: str) -> list[uploads.Upload]:
    """Where a file was added again, the newer one counts."""
    return list({upload.path: upload for upload in uploads.list_uploads(context, batch)}.values())


def file_row(file: uploads.Upload, remove: Action, **values: str) -> list[Any]:
    """Its name, its size, and a button that calls `remove` with its `path` and `values`."""
    size = file_size(file.size) if file.complete else f"{file_size(file.offset)} of {file_size(file.size)}"
    return [
        file.path,
        muted(size),
        action_button("Remove", remove, symbol=None, look="quiet", path=file.path, **values),
    ]


def file_card(files: Sequence[uploads.Upload], store: str) -> Component | None:
    rows = [file_row(file, remove_upload, batch=file.batch, store=store) for file in files]
    return card(table(["File", "Size", ""], rows, numeric=[1, 2])) if rows else None


def file_choice(
    context: Context, files: Sequence[uploads.Upload], chosen: str | None, fits: Callable[[Path], bool] | None
) -> tuple[list[str], str | None]:
    """A select's `data` and `value`: the chosen file while it is there, else the only one whose content fits."""
    paths = [file.path for file in files]
    if chosen in paths or fits is None:
        return paths, chosen if chosen in paths else None
    whole = [file for file in files if file.complete][:_MOST_PEEKED]
    stored = {file.path: context.config.uploads_dir / file.id for file in whole}
    try:
        likely = read_apart(FIRST_LOOK, fitting_files, fits, stored) if stored else []
    except InputError:  # The job will say what is wrong with them.
        likely = []
    return paths, likely[0] if len(likely) == 1 else None


@action
def remove_upload(context: Context, batch: str, path: str, store: str) -> None:
    for upload in uploads.list_uploads(context, batch):
        if upload.path == path:
            uploads.delete_upload(context, upload.id)
    dash.set_props(store, {"data": {"at": time.time()}})

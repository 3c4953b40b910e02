"""The place where files are dropped. The transfer itself runs in the browser: see static/upload.js."""

import secrets
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import dash
from dash import dcc, html
from dash.development.base_component import Component

from app.components.actions import action, action_button
from app.components.layout import card, file_size, icon, muted, table
from backend.context import Context
from backend.services import uploads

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
    extra: Sequence[Any] = (),
) -> Component:
    """Uploads files under `batch`. The `data` of the store `id` changes whenever the queue has run empty.

    With `leads_to`, that page opens as soon as the upload starts. `extra` are further buttons.
    """
    choices = [
        _button("files", "Choose files", "file"),
        _button("folder", "Choose a folder", "folder") if folders else None,
    ]
    words = html.Div([html.H2(title), hint and muted(hint)], className="dropzone-words")
    progress = [html.Div(className="upload-words", role="status"), html.Progress(), _button("stop", "Stop", "close")]
    data: dict[str, Any] = {"data-batch": batch, "data-store": id, "data-next": leads_to}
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


def current_uploads(context: Context, batch: str) -> list[uploads.Upload]:
    """Where a file was added again, the newer one counts."""
    return list({upload.path: upload for upload in uploads.list_uploads(context, batch)}.values())


def file_row(file: uploads.Upload, store: str) -> list[Any]:
    """Its name, its size, and a button that removes it and then changes its dropzone's `store`."""
    size = file_size(file.size) if file.complete else f"{file_size(file.offset)} of {file_size(file.size)}"
    remove = action_button("Remove", remove_upload, look="quiet", batch=file.batch, path=file.path, store=store)
    return [file.path, muted(size), remove]


def file_card(files: Sequence[uploads.Upload], store: str) -> Component | None:
    rows = [file_row(file, store) for file in files]
    return card(table(["File", "Size", ""], rows, numeric=[1, 2])) if rows else None


def file_choice(
    context: Context, files: Sequence[uploads.Upload], chosen: str | None, fits: Callable[[Path], bool] | None
) -> tuple[list[str], str | None]:
    """A select's `data` and `value`: the chosen file while it is there, else the only one whose content fits."""
    paths = [file.path for file in files]
    if chosen in paths or fits is None:
        return paths, chosen if chosen in paths else None
    whole = [file for file in files if file.complete][:_MOST_PEEKED]
    likely = [file.path for file in whole if fits(context.config.uploads_dir / file.id)]
    return paths, likely[0] if len(likely) == 1 else None


@action
def remove_upload(context: Context, batch: str, path: str, store: str) -> None:
    for upload in uploads.list_uploads(context, batch):
        if upload.path == path:
            uploads.delete_upload(context, upload.id)
    dash.set_props(store, {"data": {"at": time.time()}})

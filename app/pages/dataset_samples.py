"""A dataset's sample sheet: edits wait in a draft, and saving them makes a new version."""

from typing import Any

from dash import Input, Output, State, dcc, html

from app.components.drafts import draft_parts, keeps_draft, tab_state
from app.components.items import unfinished_page
from app.components.layout import alert, button, card, spinning
from app.components.sheet_editor import UNDO, sheet_editor, sheet_view
from app.components.sheet_edits import KEY, Edits, Rows, with_keys, without
from app.components.upload import dropzone
from app.pages.dataset import dataset_frame
from app.routing import callback, notify, page, redraw
from backend.context import Context
from backend.errors import Outdated
from backend.kinds import dataset
from backend.services import datasets, drafts, items, uploads
from dtu_engine.errors import InputError

FORM = "dataset"
GRID_ROWS = "dataset-rows"
VERSION = "dataset-version"


@page("/datasets/{dataset_id}/samples", "Samples", section="Home")
def samples_page(context: Context, dataset_id: str) -> list[Any]:
    item = items.get_item(context, dataset_id, dataset.KIND)
    if item.summary is None:
        return unfinished_page(context, item)
    title = f"Sample sheet, version {item.sheet_version}" if item.sheet_version != 1 else "Sample sheet"
    if not item.can_edit:
        return [*dataset_frame(context, item, "Samples"), card(sheet_view(item.summary.sheet), title=title)]
    draft = drafts.get_draft(context, f"sheet-{item.id}")
    rows, note = _unsaved(context, item, item.summary.sheet, draft)
    editor = card(
        note and alert(note, "warning"),
        html.Div(sheet_editor(rows or item.summary.sheet, GRID_ROWS, fixed_samples=True), id="dataset-sheet"),
        html.Div([dcc.Store(id=GRID_ROWS, data=rows), dcc.Store(id=VERSION, data=item.sheet_version)], hidden=True),
        draft_parts(FORM, draft),
        title=title,
        subtitle="Changes apply to new analyses. Earlier ones keep the sheet that they were started with.",
        actions=[button("Save the changes", "sheet-save", symbol="check")],
    )
    hint = "It must name the same samples. You see it above before it is saved."
    zone = dropzone("sheet-upload", draft.key, "Drop another sample sheet", hint, folders=False)
    return [*dataset_frame(context, item, "Samples"), editor, zone]


def _unsaved(
    context: Context, item: datasets.StoredDataset, newest: Rows, draft: drafts.Draft
) -> tuple[Rows | None, str | None]:
    """The rows as they were left, and what to say of them. Edits of an earlier version are made again on the newest."""
    rows, version = draft.values.get("rows"), draft.values.get("version")
    note = "These are your edits, which are not saved yet."
    if rows and version != item.sheet_version:
        edits = Edits().updated(with_keys(datasets.get_sheet(context, item.id, version)), with_keys(rows))
        rows = without(KEY, edits.applied(with_keys(newest)))
        note = "The sheet was saved elsewhere meanwhile. This is that version, with your unsaved edits of other cells."
    return (rows, note) if rows and rows != newest else (None, None)


@keeps_draft(FORM, State(GRID_ROWS, "data"), State(VERSION, "data"))
def sheet_entries(_context: Context, rows: Rows | None, version: int) -> dict[str, Any]:
    return {"rows": rows, "version": version} if rows else {}


@callback(Input(GRID_ROWS, "data"), tab_state(FORM), prevent_initial_call=True)
def undo_edits(context: Context, rows: Rows | None, tab: Any) -> None:
    if rows == UNDO:
        drafts.require_newest(context, drafts.Tab.model_validate(tab))
        drafts.close(context, drafts.Tab.model_validate(tab))
        redraw()


@callback(
    Output("dataset-sheet", "children"),
    Output(GRID_ROWS, "data"),
    Input("sheet-upload", "data"),
    State("dataset-id", "data"),
    prevent_initial_call=True,
)
def load_sheet(context: Context, _dropped: Any, dataset_id: str) -> Any:
    arrived = uploads.list_uploads(context, f"sheet-{dataset_id}")
    try:
        if len(whole := [upload for upload in arrived if upload.complete]) != 1:
            raise InputError("Drop one file: the sample sheet.")
        rows = datasets.read_sheet_file(context, whole[0].id)
    finally:
        for upload in arrived:
            uploads.delete_upload(context, upload.id)
    datasets.require_same_samples(items.get_summary(context, dataset_id, dataset.KIND), [row["sample"] for row in rows])
    notify("The sheet was read. Check it, and save the changes.")
    return sheet_editor(rows, GRID_ROWS, fixed_samples=True), rows


@callback(
    Input("sheet-save", "n_clicks"),
    State(GRID_ROWS, "data"),
    State(VERSION, "data"),
    State("dataset-id", "data"),
    tab_state(FORM),
    prevent_initial_call=True,
    running=spinning("sheet-save"),
)
def save_sheet(context: Context, _clicks: int, rows: Rows | None, version: int, dataset_id: str, tab: Any) -> None:
    tab = drafts.Tab.model_validate(tab)
    drafts.require_newest(context, tab)
    try:
        saved = datasets.update_sheet(context, dataset_id, rows, version).sheet_version if rows else version
    except Outdated:
        drafts.set_values(context, tab.key, rows=rows, version=version)
        raise
    drafts.close(context, tab)
    notify("Nothing has changed." if saved == version else f"The sample sheet was saved as version {saved}.")
    redraw()

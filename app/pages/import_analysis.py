"""Bringing in an analysis that another server exported."""

from typing import Any

from dash import Input, html

from app.components.actions import action
from app.components.items import item_url
from app.components.layout import page_header
from app.components.upload import dropzone
from app.routing import callback, navigate, notify, page, url
from backend.context import Context
from backend.schemas import Files, ItemHead
from backend.services import transfer, uploads
from dtu_engine.errors import InputError, listing

BATCH = "exported-analyses"


@page("/analyses/import", "Import an analysis", section="Home")
def import_page(context: Context) -> list[Any]:
    context.require_member()
    hint = "The zip file from 'Export for another server' in the menu of an analysis."
    about = "It comes without its dataset, so it can be explored and downloaded but not rerun."
    return [
        page_header("Import an analysis", about, crumbs=[("Home", url("/"))]),
        html.Div(
            dropzone(
                "analysis-upload", BATCH, "Drop an exported analysis", hint, folders=False, elsewhere=import_waiting
            ),
            className="roomy",
        ),
    ]


@action
def import_waiting(context: Context) -> list[ItemHead]:
    """Every file that has arrived is imported, or refused and removed."""
    made: list[ItemHead] = []
    refusals = []
    for upload in uploads.list_uploads(context, BATCH):
        if upload.complete and not upload.in_use:
            try:
                made.append(transfer.import_analysis(context, Files(uploads=[upload.id], server_paths=[])))
            except InputError as error:
                uploads.delete_upload(context, upload.id)
                refusals.append(str(error))
    imported = [f"Imported {listing(item.name for item in made)}."] if made else []
    if refusals or made:
        notify(" ".join(refusals + imported), "error" if refusals else "success")
    return made


@callback(Input("analysis-upload", "data"), prevent_initial_call=True)
def import_analyses(context: Context, _change: Any) -> None:
    if made := import_waiting(context):
        navigate(item_url(made[0]) if len(made) == 1 else url("/"))

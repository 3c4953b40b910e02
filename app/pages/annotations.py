"""The library of gene models that any dataset can use."""

import threading
from pathlib import PurePosixPath
from typing import Any

from dash import Input

from app.components.actions import action
from app.components.folder_picker import picker_button
from app.components.items import item_actions, item_table, unfinished_page
from app.components.layout import card, facts, link_button, muted, page_header
from app.components.upload import dropzone
from app.routing import Nav, callback, notify, page, redraw, set_title, url
from backend.context import Context
from backend.kinds import annotation, dataset
from backend.schemas import Files
from backend.services import annotations, items, uploads
from dtu_engine.errors import listing

BATCH = "annotations"
"""Always the same, so that an interrupted upload goes on when its file is dropped again."""
_ADDING = threading.Lock()


@page("/annotations", "Annotations", nav=Nav("Annotations", "gene", 20))
def library_page(context: Context) -> list[Any]:
    add_uploaded(context)
    listed = items.list_items(context, annotation.KIND)
    hint = "GTF or GFF3, gzipped or not, from Ensembl, GENCODE, RefSeq, UCSC or your own assembly."
    server = [picker_button(context, "annotation-upload")]
    return [
        page_header(
            "Annotations",
            "Add gene models once, then choose them for any study.",
            actions=[link_button("Genomes and domains", url("/proteins"), symbol="gene")],
        ),
        dropzone(
            "annotation-upload", BATCH, "Drop an annotation", hint, folders=False, elsewhere=add_uploaded, extra=server
        ),
        card(item_table(listed)) if listed else None,
    ]


def annotation_name(path: str) -> str:
    return PurePosixPath(path).name.removesuffix(".gz")[:200]


def add_annotation(context: Context, name: str, files: Files) -> None:
    annotations.create_annotation(context, annotations.AnnotationRequest(name=name, files=files))


@callback(Input("annotation-upload", "data"), prevent_initial_call=True)
def add_annotations(context: Context, change: dict[str, Any]) -> None:
    redraw()
    for path in change.get("add", ()):
        add_annotation(context, annotation_name(path), Files(uploads=[], server_paths=[path]))


@action
def add_uploaded(context: Context) -> None:
    with _ADDING:
        arrived = [upload for upload in uploads.list_uploads(context, BATCH) if upload.complete and not upload.in_use]
        for upload in arrived:
            add_annotation(context, annotation_name(upload.path), Files(uploads=[upload.id], server_paths=[]))
    if arrived:
        notify(f"{listing(annotation_name(upload.path) for upload in arrived)} was added to the annotations.")


@page("/annotations/{annotation_id}", "Annotation", section="Annotations")
def annotation_page(context: Context, annotation_id: str) -> list[Any]:
    item = items.get_item(context, annotation_id, annotation.KIND)
    if item.summary is None:
        return unfinished_page(context, item)
    set_title(item.name)
    summary, users = item.summary, items.list_items(context, dataset.KIND, parent=item.id)
    sizes = [(name.capitalize(), f"{getattr(summary, name):,}") for name in ("genes", "transcripts", "chromosomes")]
    return [
        page_header(item.name, crumbs=[("Annotations", url("/annotations"))], actions=[item_actions(context, item)]),
        card(facts([("File", summary.file), *sizes, ("Checksum", summary.checksum)])),
        card(
            item_table(users) if users else muted("None yet. Choose it when you start a study."),
            title="Datasets that use it",
        ),
    ]

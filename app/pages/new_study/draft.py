"""A study that is being set up, as the server keeps it, and the request that it amounts to."""

import posixpath
from datetime import date
from typing import Any

from pydantic import BaseModel, ValidationError

from app.components.forms import form_values, read_form
from app.components.sheet_edits import Edits, Rows, without
from app.components.upload import current_uploads
from app.routing import in_words
from backend.context import Context
from backend.kinds import analysis, dataset
from backend.schemas import Files
from backend.services import datasets, drafts, items, uploads
from dtu_engine.catalog.bins import DEFAULT_BINS
from dtu_engine.errors import InputError
from dtu_engine.inputs import ReadOptions
from dtu_engine.readers.preview import Preview

OPTIONS = "study-options"
"""The form of the read options, the `ROLES` and, as `annotation_id`, the choice from the library."""
ROLES = ("samples", "annotation", "tx2gene", "transcriptome", "quantifications")

_OF_THE_DESIGN = {"compare", "design", "reference", "contrast", "numeric", "factor", "exclude", "related_samples"}


class Draft(BaseModel):
    batch: str
    """The label of its own uploads, and its key among the drafts."""
    paths: list[str] = []
    """Files and folders on the server."""
    name: str = ""
    options: dict[str, Any] = {}
    """What the controls of `OPTIONS` hold."""
    keep_annotation: bool = True
    edits: dict[str, Edits] = {}
    """Of each kind of sheet that it has had: see `samples.Base`."""
    settings: dict[str, Any] = {}
    proteins: dict[str, Any] = {}
    """The chosen genome and domain files."""
    kept: list[str] = []
    """Its own files that were added to the library as those."""
    like: str | None = None
    """The dataset that it was filled in from."""
    borrowed: list[str] = []
    """That dataset's uploads, as far as this study uses them."""
    given: Rows = []
    """That dataset's sheet, if its files do not give it."""
    given_over: Preview = Preview()
    """The sheet that its files gave instead."""
    made: str | None = None
    """Once it has been started, the item that came of it."""


def load_draft(context: Context, batch: str) -> Draft:
    return as_study(drafts.get_draft(context, batch))


def as_study(stored: drafts.Draft) -> Draft:
    return Draft.model_validate(stored.values | {"batch": stored.key})


def fill_in(context: Context, batch: str, like: str, source: str | None) -> None:
    """Begin a draft from a dataset and its last analysis. With `source`, other data among its files are to be read."""
    earlier = datasets.request_of(context, like)
    held = {upload.id for upload in uploads.list_uploads(context)}
    earlier.files.uploads = [upload for upload in earlier.files.uploads if upload in held]
    draft = Draft(batch=batch, like=like, name=earlier.name, borrowed=earlier.files.uploads)
    draft.paths = earlier.files.server_paths
    found = preview(context, earlier.model_copy(update={"sheet": None}))
    draft.given = _as_corrected(context, like, earlier.sheet or found.sheet) or earlier.sheet or []
    for made in items.list_items(context, analysis.KIND, parent=like)[:1]:
        draft.settings = items.get_item(context, made.id, analysis.KIND).settings.model_dump()
    if source:
        draft.name = f"{earlier.name[:150]}, {source[:40]}"
        draft.given = items.get_summary(context, like, dataset.KIND).sheet
        # That method was chosen for counts, and whoever turns to the alignments wants what those lack.
        draft.settings = {name: draft.settings[name] for name in _OF_THE_DESIGN & set(draft.settings)}
        draft.settings["bins"] = DEFAULT_BINS
        earlier.options = earlier.options.model_copy(update={"source": source})
        found = preview(context, earlier.model_copy(update={"sheet": None}))
    draft.given_over = Preview(sheet=found.sheet, suggested=found.suggested)
    draft.options = earlier.options.model_dump() | earlier.model_dump(include={*ROLES, "annotation_id"})
    drafts.set_values(context, batch, **draft.model_dump(mode="json", exclude={"batch"}))


def _as_corrected(context: Context, dataset_id: str, read: Rows) -> Rows | None:
    """The rows that a dataset was read with, which may name files and lanes, with the edits made since, if any."""
    if items.get_head(context, dataset_id).sheet_version == 1:
        return None
    first, newest = datasets.get_sheet(context, dataset_id, 1), datasets.get_sheet(context, dataset_id)
    for column in set(first[0]) - {"sample"}:
        read = without(column, read)
    by_sample: dict[str, Rows] = {}
    for row in read:
        by_sample.setdefault(row.get("sample", "").strip(), []).append(row)
    if not all(row["sample"] in by_sample for row in newest):
        return newest
    return [row | lane for row in newest for lane in by_sample[row["sample"]]]


def study_files(context: Context, draft: Draft) -> list[uploads.Upload]:
    """A file that was added takes the place of a borrowed one of its name."""
    borrowed = set(draft.borrowed)
    files = [upload for upload in uploads.list_uploads(context) if upload.id in borrowed] if borrowed else []
    files += [upload for upload in current_uploads(context, draft.batch) if not upload.in_use]
    return list({file.path: file for file in files}.values())


def dataset_request(draft: Draft, files: list[uploads.Upload], **given: Any) -> datasets.DatasetRequest:
    """Inside a callback that listens to the form `OPTIONS`."""
    chosen: dict[str, Any] = {name: form_values(OPTIONS).get(name) for name in (*ROLES, "annotation_id")}
    return datasets.DatasetRequest(
        files=Files(uploads=[file.id for file in files if file.complete], server_paths=draft.paths),
        options=read_form(OPTIONS, ReadOptions),
        **chosen | given,
    )


def preview(context: Context, request: datasets.DatasetRequest) -> Preview:
    try:
        return datasets.preview_dataset(context, request)
    except InputError as error:
        return Preview(problems=[in_words(error)])


def preview_form(context: Context, draft: Draft, files: list[uploads.Upload], sheet: Rows | None = None) -> Preview:
    """Inside a callback that listens to the form `OPTIONS`."""
    try:
        return preview(context, dataset_request(draft, files, sheet=sheet))
    except ValidationError as error:
        return Preview(problems=[in_words(error)])


def suggested_name(draft: Draft, files: list[uploads.Upload]) -> str:
    """The folder or the one file that the study came as."""
    tops = {file.path.split("/")[0] for file in files if "/" in file.path} or {file.path for file in files}
    if draft.paths:
        tops = {posixpath.basename(posixpath.commonpath(draft.paths))}
    name = tops.pop().split(".")[0] if len(tops) == 1 else ""
    return name[:200] or f"Study of {date.today().day} {date.today():%b %Y}"

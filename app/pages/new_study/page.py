"""The page itself: files, samples, comparison and method, and the buttons that start the work."""

from contextlib import suppress
from typing import Any

import dash
import dash_mantine_components as dmc
from dash import Input, Output, State, dcc, html, no_update
from pydantic import ValidationError

from app.components.analysis_form import (
    NAME,
    STUDY,
    Study,
    plan_panel,
    read_settings,
    run_id,
    settings_cards,
    settings_fields,
)
from app.components.folder_picker import picker_button
from app.components.forms import field_id
from app.components.items import item_url
from app.components.layout import alert, button, card, page_header, spinning, stack
from app.components.sheet_editor import KEPT_EDITS, Rows, keep_edits, sheet_editor
from app.components.upload import STUDY_FILES, current_uploads, dropzone, new_batch
from app.pages.annotations import add_annotation, annotation_name
from app.pages.new_study.draft import OPTIONS, Draft, carry_over, dataset_request, resume, suggested_name
from app.pages.new_study.files import CHANGES, ask_for_match, file_list, files_card, found_summary, show_choices
from app.routing import callback, in_words, navigate, page, remember, url
from backend.context import Context
from backend.kinds import analysis, dataset
from backend.schemas import Files
from backend.services import analyses, datasets, items, uploads
from dtu_engine.analysis.plan import method_problems
from dtu_engine.catalog.bins import DEFAULT_BINS
from dtu_engine.catalog.methods import DEFAULT_METHOD
from dtu_engine.errors import InputError, listing
from dtu_engine.readers.preview import Preview
from dtu_engine.settings import Settings

RUN = run_id("study")
EDITED_ROWS = "study-rows"
GUESSED = "These groups are only a guess from the names. Check the column 'condition', or drop a sample sheet."

_OF_THE_STUDY = {"design", "reference", "contrast", "numeric", "factor", "exclude"}


@page("/datasets/new", "New study", section="Home")
def new_study_page(
    context: Context, batch: str = "", path: tuple[str, ...] = (), like: str | None = None, source: str | None = None
) -> list[Any]:
    context.require_member()
    earlier = datasets.request_of(context, like) if like else datasets.DatasetRequest.model_validate({})
    if like and source:
        earlier = _with_source(context, earlier, like, source)
    if not batch:
        used = (each.batch for each in uploads.list_uploads(context) if each.id in earlier.files.uploads)
        batch, path = next(used, None) or new_batch("study"), path or tuple(earlier.files.server_paths)
        remember(batch=batch, path=path)
    draft = Draft(batch=batch, paths=list(path), like=like, source=source)
    for made in items.list_items(context, analysis.KIND, parent=like)[:1] if like else ():
        draft.settings = items.get_item(context, made.id, analysis.KIND).settings
    if source:  # That method was chosen for counts, and whoever turns to the alignments wants what those lack.
        draft.settings = Settings(bins=DEFAULT_BINS, **draft.settings.model_dump(include=_OF_THE_STUDY))
    zone = dropzone(CHANGES, batch, "Drop files or a folder", STUDY_FILES, extra=[picker_button(context, CHANGES)])
    name = dmc.TextInput(id=NAME, label="Name of the study", value=earlier.name if like else "")
    only_import = button("Only import the data", "study-import", variant="subtle", size="xs")
    steps = stack(
        files_card(context, earlier),
        card(
            html.Div(alert(GUESSED, "warning"), id="study-guessed"),
            html.Div(id="study-sheet"),
            title="Samples",
            id="study-samples",
        ),
        stack(id="study-settings"),
    )
    return [
        page_header("New study", crumbs=[("Home", url("/"))]),
        html.Div(zone, id="study-zone", className="roomy"),
        html.Div([dmc.Loader(size="xs"), "Looking at the files"], id="study-looking", className="working", hidden=True),
        html.Div(
            [steps, plan_panel(RUN, None, name, only_import)], id="study-body", className="with-panel", hidden=True
        ),
        html.Div(
            [dcc.Store(id="study-draft", data=draft.model_dump()), dcc.Store(id=EDITED_ROWS, data=earlier.sheet)],
            hidden=True,
        ),
    ]


def _with_source(context: Context, earlier: datasets.DatasetRequest, like: str, source: str) -> datasets.DatasetRequest:
    """The request for other data among a dataset's files, with its sheet as last edited."""
    sheet = items.get_summary(context, like, dataset.KIND).sheet
    options = earlier.options.model_copy(update={"source": source})
    return earlier.model_copy(
        update={"name": f"{earlier.name[:150]}, {source[:40]}", "options": options, "sheet": sheet}
    )


@callback(
    Output("study-draft", "data"),
    Output(STUDY, "data"),
    Output("study-sheet", "children"),
    Output(EDITED_ROWS, "data"),
    Output("study-settings", "children"),
    Input(CHANGES, "data"),
    Input(EDITED_ROWS, "data"),
    Input(field_id(OPTIONS), "value"),
    State("study-draft", "data"),
    State(STUDY, "data"),
    State(KEPT_EDITS, "data"),
    *settings_fields(State),
    running=[(Output("study-looking", "hidden"), False, True)],
)
def look_at_files(
    context: Context, change: Any, edited: Rows | None, _options: Any, saved: Any, known: Any, kept: Any, *_fields: Any
) -> tuple[Any, ...]:
    """Runs after every change to the files, the options or the sheet."""
    draft = _with_change(Draft.model_validate(saved), change or {})
    files = current_uploads(context, draft.batch)
    found = _preview(context, draft, files)
    _show_files(context, draft, files, found)
    if dash.ctx.triggered_id != EDITED_ROWS:
        ask_for_match(draft, files, found)
    if is_first := draft.found is None and bool(found.sheet):
        edited = resume(draft, kept) or edited
    # A mistyped option hides the samples for a moment, which must not cost the user's edits.
    is_new = bool(found.sheet) and (found.sheet, found.samples) != (draft.found, draft.found_in)
    if is_new:
        if edited and draft.found is not None:
            edited = carry_over(edited, draft.found, found.sheet) if found.suggested else None
        draft.found, draft.found_in = found.sheet, found.samples
    rows = edited or found.sheet
    ungrouped = [entry.get("sample", "") for entry in rows if not entry.get("condition")]
    _show_samples(rows if found.sheet else [], guessed=found.suggested and not edited and not ungrouped)
    if ungrouped:
        problems = [f"Give {listing(ungrouped, 2)} a group in the column 'condition', or drop a sample sheet."]
        preview = found.model_copy(update={"sheet": rows, "problems": problems + found.problems * found.suggested})
    else:
        preview = _preview(context, draft, files, rows) if edited or found.suggested else found
    study = Study(sheet=preview.sheet or rows, report=preview.report, problems=_incomplete(files) + preview.problems)
    cards = _settings_cards(draft, study, Study.model_validate(known) if known else None)
    editor = (sheet_editor(rows, EDITED_ROWS), edited) if is_first or is_new else (no_update, no_update)
    return draft.model_dump(), study.stored(), *editor, cards


keep_edits(EDITED_ROWS, "study-draft")


def _show_files(context: Context, draft: Draft, files: list[uploads.Upload], found: Preview) -> None:
    has_files = bool(draft.paths or files)
    dash.set_props("study-body", {"hidden": not has_files})
    dash.set_props("study-zone", {"className": "" if has_files else "roomy"})
    dash.set_props("study-files", {"children": file_list(draft, files)})
    dash.set_props("study-found", {"children": found_summary(found)})
    dash.set_props(NAME, {"placeholder": suggested_name(draft, files)})
    show_choices(found, _new_annotation(context, found, files) is not None)


def _show_samples(rows: Rows, guessed: bool) -> None:
    dash.set_props("study-samples", {"hidden": not rows})
    dash.set_props("study-guessed", {"hidden": not guessed})
    dash.set_props("study-settings", {"hidden": not rows})
    dash.set_props(RUN, {"children": "Confirm the groups and run" if guessed else "Run the analysis"})


def _with_change(draft: Draft, change: dict[str, Any]) -> Draft:
    paths = [path for path in dict.fromkeys(draft.paths + change.get("add", [])) if path != change.get("remove")]
    if paths != draft.paths:
        remember(path=paths)
    return draft.model_copy(update={"paths": paths})


def _preview(context: Context, draft: Draft, files: list[uploads.Upload], edited: Rows | None = None) -> Preview:
    try:
        return datasets.preview_dataset(context, dataset_request(draft, files, sheet=edited))
    except (InputError, ValidationError) as error:
        return Preview(problems=[in_words(error)])


def _incomplete(files: list[uploads.Upload]) -> list[str]:
    names = [file.path for file in files if not file.complete]
    remedy = "If the upload has stopped, add the same files again and it goes on where it was; or remove them."
    return [f"Not all of {listing(names, 3)} has arrived yet. {remedy}"] if names else []


def _settings_cards(draft: Draft, study: Study, before: Study | None) -> Any:
    """Drawn again when their choices have changed, with what the user had set."""
    if not study.sheet:
        return None
    if before is not None and before.stored() | {"problems": []} == study.stored() | {"problems": []}:
        return no_update
    if before is not None and before.sheet:
        with suppress(ValidationError):
            draft = draft.model_copy(update={"settings": read_settings()})
        if method_problems(before.report)[DEFAULT_METHOD]:  # The method was not the user's choice.
            draft.settings = draft.settings.model_copy(update={"method": DEFAULT_METHOD})
    return settings_cards(study, draft.settings)


def _new_annotation(context: Context, preview: Preview, files: list[uploads.Upload]) -> uploads.Upload | None:
    """The uploaded annotation, unless a file of its name and size has been used before."""
    used = {(annotation_name(each.path), each.size) for each in uploads.list_uploads(context) if each.in_use}
    uploaded = (file for file in files if file.path == preview.annotation)
    return next((file for file in uploaded if (annotation_name(file.path), file.size) not in used), None)


@callback(
    Input(RUN, "n_clicks"),
    Input("study-import", "n_clicks"),
    State("study-draft", "data"),
    State(EDITED_ROWS, "data"),
    State(NAME, "value"),
    State("study-keep-annotation", "checked"),
    State(field_id(OPTIONS), "value"),
    *settings_fields(State),
    prevent_initial_call=True,
    running=spinning(RUN, "study-import"),
)
def start_study(
    context: Context, _run: int, _import: int, saved: Any, edited: Rows | None, name: str, keep: bool, *_fields: Any
) -> None:
    draft = Draft.model_validate(saved)
    files = current_uploads(context, draft.batch)
    sheet = edited or (None if draft.found_in else draft.found) or None
    request = dataset_request(draft, files, name=name.strip() or suggested_name(draft, files), sheet=sheet)
    preview = datasets.preview_dataset(context, request)
    if problems := _incomplete(files) + preview.problems:
        raise InputError(problems[0])
    settings = read_settings() if dash.ctx.triggered_id == RUN else None
    if settings:
        analyses.check_sheet(preview.sheet, preview.report, settings)
    models = _new_annotation(context, preview, files)
    made: Any = datasets.create_dataset(context, request)
    if settings:
        made = analyses.create_analysis(
            context, analyses.AnalysisRequest(name=None, dataset_id=made.id, settings=settings)
        )
    navigate(item_url(made), replace=True)
    if keep and models:
        add_annotation(
            context,
            f"{annotation_name(models.path)[:90]} of {request.name[:100]}",
            Files(uploads=[models.id], server_paths=[]),
        )
    _tidy_up(context, draft, files)


def _tidy_up(context: Context, draft: Draft, used: list[uploads.Upload]) -> None:
    """Remove the failed attempt that this one replaces, and the older copies of files that were added twice."""
    if draft.like and items.get_head(context, draft.like).state in ("failed", "cancelled"):
        items.delete_item(context, draft.like, dependents=True)
    kept = {upload.id for upload in used}
    for upload in uploads.list_uploads(context, draft.batch):
        if upload.id not in kept and not upload.in_use:
            uploads.delete_upload(context, upload.id)

"""The page itself: files, samples, comparison and method, and the buttons that start the work.

Every entry goes to the draft, from which the page is drawn again. The work starts from what the tab itself shows.
"""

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
from app.components.drafts import draft_parts, keeps_draft, tab_state
from app.components.folder_picker import picker_button
from app.components.forms import field_id, form_values
from app.components.items import item_url
from app.components.layout import button, card, page_header, spinning, stack
from app.components.protein_choice import FIELDS, read_protein_choice
from app.components.sheet_editor import UNDO, sheet_editor
from app.components.sheet_edits import KEY, Rows, without
from app.components.upload import STUDY_FILES, dropzone, new_batch
from app.pages.annotations import add_annotation, annotation_name
from app.pages.new_study.draft import (
    OPTIONS,
    Draft,
    as_study,
    dataset_request,
    fill_in,
    load_draft,
    preview_form,
    study_files,
    suggested_name,
)
from app.pages.new_study.files import CHANGES, KEEP, ask_for_match, file_list, files_card, found_summary, show_choices
from app.pages.new_study.proteins import PROTEINS, offer_dropped, study_protein_card
from app.pages.new_study.samples import Shown, base_sheet, sheet_notes
from app.routing import callback, navigate, page, remember, url
from backend.context import Context
from backend.errors import NotFound, Outdated
from backend.schemas import Files, RelativePath
from backend.services import analyses, datasets, drafts, items, proteins, uploads
from dtu_engine.analysis.plan import method_problems
from dtu_engine.errors import InputError, listing
from dtu_engine.readers.preview import Preview
from dtu_engine.settings import Settings, as_recorded

RUN = run_id("study")
FORM = "study"
GRID_ROWS = "study-rows"
SHOWN = "study-shown"


@page("/datasets/new", "New study", section="Home")
def new_study_page(
    context: Context,
    batch: str = "",
    path: tuple[RelativePath, ...] = (),
    like: str | None = None,
    source: str | None = None,
) -> list[Any]:
    """Without a `batch` it begins a draft, from the dataset `like` or with the files at `path`."""
    if not batch:
        batch = new_batch("study")
        if like:
            fill_in(context, batch, like, source)
        if path:
            drafts.set_values(context, batch, paths=list(path))
        remember(batch=batch, path=None, like=None, source=None)
    stored = drafts.get_draft(context, batch)
    draft = as_study(stored)
    if draft.made:
        navigate(item_url(items.get_head(context, draft.made)), replace=True)
        return []
    zone = dropzone(CHANGES, batch, "Drop files or a folder", STUDY_FILES, extra=[picker_button(context, CHANGES)])
    name = dmc.TextInput(id=NAME, label="Name of the study", value=draft.name)
    only_import = button("Only import the data", "study-import", variant="subtle", size="xs")
    steps = stack(
        files_card(context, draft),
        card(html.Div(id="study-sheet-notes"), html.Div(id="study-sheet"), title="Samples", id="study-samples"),
        stack(id="study-settings"),
        html.Div(study_protein_card(context, draft), id=PROTEINS, hidden=True),
    )
    shown = Shown(edits=draft.edits).model_dump()
    return [
        page_header("New study", crumbs=[("Home", url("/"))]),
        html.Div(zone, id="study-zone", className="roomy"),
        html.Div([dmc.Loader(size="xs"), "Looking at the files"], id="study-looking", className="working", hidden=True),
        html.Div(
            [steps, plan_panel(RUN, None, name, only_import)], id="study-body", className="with-panel", hidden=True
        ),
        html.Div([dcc.Store(id=SHOWN, data=shown), dcc.Store(id=GRID_ROWS), draft_parts(FORM, stored)], hidden=True),
    ]


_ENTRIES = (
    State(SHOWN, "data"),
    State(GRID_ROWS, "data"),
    State(NAME, "value"),
    State(KEEP, "checked"),
    State(STUDY, "data"),
    State(field_id(OPTIONS), "value"),
    State(FIELDS, "value"),
    *settings_fields(State),
)


@keeps_draft(FORM, *_ENTRIES)
def study_entries(
    _context: Context, shown: Any, grid: Rows | None, name: str, keep: bool, study: Any, *_fields: Any
) -> dict[str, Any]:
    edits = Shown.model_validate(shown).with_grid(grid).model_dump(mode="json")["edits"]
    entries = {"name": name, "keep_annotation": keep, "options": form_values(OPTIONS), "edits": edits}
    entries["proteins"] = read_protein_choice()
    settings = _entered_settings(Study.model_validate(study) if study else None)
    return entries if settings is None else entries | {"settings": settings}


def _entered_settings(study: Study | None) -> dict[str, Any] | None:
    """None while the form is not drawn, or holds what is no setting."""
    if study is None or not study.sheet:
        return None
    try:
        settings = read_settings()
    except (InputError, ValidationError):
        return None
    # The first method that the data allow is not the user's choice, and gives way when more files allow a better one.
    automatic = next((name for name, problem in method_problems(study.report).items() if not problem), None)
    return settings.model_dump(mode="json", exclude={"method"} if automatic in (None, settings.method) else None)


@callback(
    Output(SHOWN, "data"),
    Output(STUDY, "data"),
    Output("study-files", "children"),
    Output("study-found", "children"),
    Output("study-sheet-notes", "children"),
    Output("study-sheet", "children"),
    Output(GRID_ROWS, "data"),
    Output("study-settings", "children"),
    Input(CHANGES, "data"),
    Input(GRID_ROWS, "data"),
    Input(field_id(OPTIONS), "value"),
    State(SHOWN, "data"),
    State(STUDY, "data"),
    tab_state(FORM),
    *settings_fields(State),
    running=[(Output("study-looking", "hidden"), False, True)],
)
def look_at_files(
    context: Context, change: Any, grid: Rows | None, _options: Any, drawn: Any, known: Any, tab: Any, *_fields: Any
) -> tuple[Any, ...]:
    """Runs after every change to the files, the options or the sheet."""
    draft, before = load_draft(context, drafts.Tab.model_validate(tab).key), Shown.model_validate(drawn)
    if dash.ctx.triggered_id == CHANGES and change and "add" in change:
        draft.paths = list(dict.fromkeys(draft.paths + Files(server_paths=change["add"]).server_paths))
        drafts.set_values(context, draft.batch, paths=draft.paths)
    files = study_files(context, draft)
    found = preview_form(context, draft, files)
    # A mistyped option hides the samples for a moment, which must not cost the user's edits.
    base = base_sheet(draft, found) if found.sheet else before.base
    shown = Shown(files=_listed(draft, files), base=base, edits=before.with_grid(grid).edits)
    study, used = _study(context, draft, files, found, shown)
    _arrange(context, draft, files, _with_questions(found, used), shown.is_guessed, has_samples=bool(study.sheet))
    if dash.ctx.triggered_id != GRID_ROWS:
        ask_for_match(draft, files, found)
    is_new = base != before.base or grid == UNDO
    return (
        shown.model_dump(),
        study.stored(),
        file_list(draft, files),
        found_summary(found, draft.kept),
        sheet_notes(shown, found.samples),
        *((sheet_editor(shown.rows, GRID_ROWS), None) if is_new else (no_update, no_update)),
        _settings_cards(draft, study, Study.model_validate(known) if known else None),
    )


def _with_questions(found: Preview, used: Preview) -> Preview:
    """The sheet as edited may raise other questions than the sheet as found."""
    asked = {"needs": used.needs, "questions": used.questions, "choices": found.choices | used.choices}
    return found.model_copy(update=asked | {"options": found.options + used.options})


def _listed(draft: Draft, files: list[uploads.Upload]) -> list[str]:
    return [*draft.paths, *(file.id for file in files)]


def _study(
    context: Context, draft: Draft, files: list[uploads.Upload], found: Preview, shown: Shown
) -> tuple[Study, Preview]:
    """What the form must know, and the look at the files with the sheet as shown."""
    rows = without(KEY, shown.rows) if found.sheet else []
    ungrouped = [row.get("sample", "") for row in rows if not row.get("condition")]
    has_other_columns = any(set(row) - {"sample", "condition", "path"} for row in rows)
    if ungrouped and not (len(ungrouped) == len(rows) and has_other_columns):
        problems = [f"Give {listing(ungrouped, 2)} a group in the column 'condition', or drop a sample sheet."]
        if found.suggested:
            problems = problems + found.problems
        used = found.model_copy(update={"sheet": rows, "problems": problems})
    else:
        used = preview_form(context, draft, files, shown.sheet) if rows and shown.sheet else found
    samples = used.sheet or rows
    if samples:
        with suppress(InputError):  # The preview has named that problem.
            samples = datasets.samples_of(samples, form_values(OPTIONS).get("lanes") or "ask")
    return Study(sheet=samples, report=used.report, problems=_incomplete(files) + used.problems), used


def _arrange(
    context: Context, draft: Draft, files: list[uploads.Upload], found: Preview, is_guessed: bool, has_samples: bool
) -> None:
    has_files = bool(draft.paths or files)
    dash.set_props("study-body", {"hidden": not has_files})
    dash.set_props("study-zone", {"className": "" if has_files else "roomy"})
    dash.set_props(NAME, {"placeholder": suggested_name(draft, files)})
    dash.set_props("study-samples", {"hidden": not has_samples})
    dash.set_props("study-settings", {"hidden": not has_samples})
    dash.set_props(PROTEINS, {"hidden": not (has_samples and found.report.has_annotation)})
    dash.set_props(RUN, {"children": "Confirm the groups and run" if is_guessed else "Run the analysis"})
    offer_dropped(context, draft, files, found)
    show_choices(found, _new_annotation(context, found, files) is not None)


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
    return settings_cards(study, as_recorded(Settings, _entered_settings(before) or draft.settings))


def _new_annotation(context: Context, preview: Preview, files: list[uploads.Upload]) -> uploads.Upload | None:
    """The uploaded annotation, unless a file of its name and size has been used before."""
    used = {(annotation_name(each.path), each.size) for each in uploads.list_uploads(context) if each.in_use}
    uploaded = (file for file in files if file.path == preview.annotation)
    return next((file for file in uploaded if (annotation_name(file.path), file.size) not in used), None)


@callback(
    Input(RUN, "n_clicks"),
    Input("study-import", "n_clicks"),
    tab_state(FORM),
    *_ENTRIES,
    prevent_initial_call=True,
    running=spinning(RUN, "study-import"),
)
def start_study(
    context: Context, _run: int, _import: int, tab: Any, drawn: Any, grid: Rows | None, name: str, keep: bool, *_: Any
) -> None:
    tab, shown = drafts.Tab.model_validate(tab), Shown.model_validate(drawn).with_grid(grid)
    drafts.require_newest(context, tab)
    draft = load_draft(context, tab.key)
    files = study_files(context, draft)
    request = dataset_request(draft, files, name=name.strip() or suggested_name(draft, files), sheet=shown.sheet)
    preview = datasets.preview_dataset(context, request)
    is_other_sheet = shown.sheet is None and preview.sheet and base_sheet(draft, preview) != shown.base
    if shown.files != _listed(draft, files) or is_other_sheet:
        raise Outdated("The files have changed since this page showed them. Check the samples, then start again.")
    if problems := _incomplete(files) + preview.problems:
        raise InputError(problems[0])
    settings = read_settings() if dash.ctx.triggered_id == RUN else None
    library = proteins.ProteinChoice(**read_protein_choice() if preview.report.has_annotation else {})
    if settings:
        proteins.chosen_items(context, library)
        analyses.check_sheet(datasets.samples_of(preview.sheet, request.options.lanes), preview.report, settings)
    models = _new_annotation(context, preview, files)
    made: Any = datasets.create_dataset(context, request)
    if settings:
        made = analyses.create_analysis(
            context, analyses.AnalysisRequest(dataset_id=made.id, settings=settings, **dict(library))
        )
    drafts.close(context, tab, {"made": made.id})
    navigate(item_url(made), replace=True)
    if keep and models:
        add_annotation(
            context,
            f"{annotation_name(models.path)[:90]} of {request.name[:100]}",
            Files(uploads=[models.id], server_paths=[]),
        )
    _remove_failed_attempt(context, draft)


def _remove_failed_attempt(context: Context, draft: Draft) -> None:
    with suppress(NotFound):
        if draft.like and items.get_head(context, draft.like).state in ("failed", "cancelled"):
            items.delete_item(context, draft.like, dependents=True)

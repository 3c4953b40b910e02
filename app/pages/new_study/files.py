"""The files of a new study: what each was taken for, and how they are to be read."""

import posixpath
import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

import dash
import dash_mantine_components as dmc
from dash import Input, Output, dcc, html
from dash.development.base_component import Component
from pydantic import ValidationError

from app.components.actions import action, action_button
from app.components.forms import field_id, form_values, model_form
from app.components.id_match import leftovers
from app.components.layout import (
    alert,
    card,
    counted,
    disclosure,
    facts,
    file_size,
    muted,
    notes,
    stack,
    table,
)
from app.components.upload import file_row
from app.figures.parts import capital
from app.pages.new_study.draft import OPTIONS, ROLES, Draft, dataset_request, load_draft
from app.routing import callback, form_labels, without_flags
from backend.context import Context
from backend.kinds import annotation
from backend.services import datasets, drafts, items, uploads
from backend.services.datasets import DatasetRequest
from dtu_engine.catalog.entries import FEATURE_PLURALS
from dtu_engine.errors import InputError
from dtu_engine.inputs import Column, ReadOptions
from dtu_engine.readers.preview import Preview

CHANGES = "study-upload"
"""The store that is set when files have come or gone."""
KEEP = "study-keep-annotation"
MAX_LISTED = 150

_READ_OPTIONS = [name for name in ReadOptions.model_fields if name != "source"]
_NAMING_OPTIONS = [
    name for name in _READ_OPTIONS if ReadOptions.model_fields[name].annotation == Column and name != "library_sizes"
]
"""They name something in the files, such as a column, and `show_choices` says what there is."""
_ANSWERS = {
    "lanes": {"ask": "Not answered", "add": "Add them up", "keep": "Keep them as samples"},
    "genes_by_overlap": {"ask": "Not answered", "yes": "Yes", "no": "No"},
}
_NOT_USED = "Not used"
_HEADINGS = {
    "sample": "Sample files",
    "counts": "Count table",
    "sheet": "Sample sheet",
    "annotation": "Annotation",
    "tx2gene": "Gene map",
    "transcriptome": "Transcript sequences",
    "other": "Also read",
}
_FILE_ROLES = {"samples": "sheet", "annotation": "annotation", "tx2gene": "tx2gene", "transcriptome": "transcriptome"}
_LABELS = {
    **{name: f"{_HEADINGS[role]} to use" for name, role in _FILE_ROLES.items()},
    "annotation_id": "Annotation from the library",
    "quantifications": "Prefilter isoforms by",
    "features": "The table's rows are",
    "source": "Data to use",
    "strand": "Strandedness",
    "force_strand": "Force the strandedness",
    "min_mapq": "Least mapping quality",
    "id_column": "ID column",
    "genes_by_overlap": "Make genes by overlap",
    "assemble": "Assemble novel isoforms",
    "fragment_sd": "Fragment length SD",
    "fastq_bootstraps": "Bootstraps for FASTQ",
}
form_labels(_LABELS)


def files_card(context: Context, draft: Draft) -> Component:
    """Most controls stay hidden until `show_choices` finds a use for them."""
    library = [item for item in items.list_items(context, annotation.KIND) if item.state == "ready"]
    picks = {name: draft.options.get(name) for name in ("source", *ROLES)}
    selects = [_select(name, [value] if value else [], value, shown=False) for name, value in picks.items()]
    stored = [{"value": item.id, "label": item.name} for item in library]
    selects.append(_select("annotation_id", stored, draft.options.get("annotation_id"), shown=bool(library)))
    keep = "Keep this annotation in the library, for later studies"
    choices: dict[str, list[Any]] = {
        "features": [{"value": kind, "label": capital(noun)} for kind, noun in FEATURE_PLURALS.items()],
        **{name: [{"value": key, "label": words} for key, words in own.items()] for name, own in _ANSWERS.items()},
        **{name: [draft.options[name]] if draft.options.get(name) else [] for name in _NAMING_OPTIONS},
    }
    options = model_form(
        OPTIONS,
        ReadOptions,
        draft.options,
        only=_READ_OPTIONS,
        choices=choices,
        labels=_LABELS,
        props={name: {"placeholder": None} for name in ("read_length", "fragment_length")},
    )
    return card(
        html.Div(id="study-found"),
        html.Div([dmc.Loader(size="xs"), "Matching the IDs"], id="study-matching", className="working", hidden=True),
        html.Div([html.Div(id="study-match"), dcc.Store(id="study-to-match")]),
        dmc.Checkbox(id=KEEP, label=keep, checked=draft.keep_annotation, display="none"),
        html.Div(selects, className="form wide"),
        html.Div(id="study-files"),
        disclosure("How to read the files", options, id="study-how"),
        title="Files",
    )


def _select(name: str, choices: Any, value: str | None, shown: bool) -> Component:
    return dmc.Select(
        id=field_id(OPTIONS, name),
        label=_LABELS[name],
        data=choices,
        value=value,
        placeholder="None",
        clearable=True,
        display="block" if shown else "none",
        renderOption={"function": "describedOption"},
    )


def show_choices(preview: Preview, annotation_is_new: bool) -> None:
    """Bring out the controls that these files call for, and put the others away."""
    entered = form_values(OPTIONS)
    for name in _READ_OPTIONS:
        chosen = entered.get(name)
        # What is set stays in sight, so that it can be cleared.
        is_set = chosen not in (None, "", [], ReadOptions.model_fields[name].default)
        props: dict[str, Any] = {
            "display": "block" if is_set or name in preview.options else "none",
            "error": without_flags(preview.questions.get(name, "")) or None,
        }
        if name in preview.choices and name in _NAMING_OPTIONS:
            props["data"] = list(dict.fromkeys([*preview.choices[name], *([chosen] if chosen else [])]))
        dash.set_props(field_id(OPTIONS, name), props)
    sources = [
        {"value": each.key, "label": f"{each.format}, {counted(each.samples, 'sample')}", "description": each.key}
        for each in preview.sources
    ]
    _offer("source", sources, preview.format, least=2)
    for name, role in _FILE_ROLES.items():
        named = [{"value": file.name, "label": file.name} for file in preview.files if file.role == role]
        _offer(name, named, getattr(preview, name), least=2)
    _offer("quantifications", _estimates(preview) if preview.report.has_alignments else [], "The alignments", least=1)
    dash.set_props(KEEP, {"display": "block" if annotation_is_new else "none"})
    if set(preview.needs) & set(ReadOptions.model_fields):
        dash.set_props("study-how", {"open": True})


def _offer(name: str, choices: list[dict[str, str]], automatic: str | None, least: int) -> None:
    chosen = form_values(OPTIONS).get(name)
    # A choice whose file has gone stays in sight, so that it can be cleared.
    gone = [{"value": chosen, "label": chosen}] if chosen and all(chosen != c["value"] for c in choices) else []
    shown = "block" if chosen or len(choices) >= least else "none"
    dash.set_props(
        field_id(OPTIONS, name), {"data": choices + gone, "placeholder": automatic or "Choose one", "display": shown}
    )


def _estimates(preview: Preview) -> list[dict[str, str]]:
    """The tables, and the folders of per-sample files, that lie beside the alignments."""
    spare, by_format = [file for file in preview.files if not file.used], defaultdict(list)
    for file in spare:
        if file.role == "sample" and file.format != preview.format:
            by_format[file.format].append(posixpath.dirname(file.name))
    places = [*map(posixpath.commonpath, by_format.values()), *(file.name for file in spare if file.role == "counts")]
    return [{"value": place, "label": place} for place in dict.fromkeys(places) if place]


def found_summary(preview: Preview, kept: list[str]) -> Component:
    """`kept` are the files that have gone to the library."""
    by_role = defaultdict(list)
    for file in preview.files:
        unused = "For the proteins" if file.name in kept else _NOT_USED
        by_role[_HEADINGS[file.role] if file.used else unused].append(file.name)
    lines = [
        (role, names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more")
        for role, names in sorted(by_role.items(), key=lambda pair: pair[0] == _NOT_USED)
    ]
    return stack(facts([("Format", capital(preview.format or "")), *lines]), notes(preview.notes))


def ask_for_match(draft: Draft, files: list[uploads.Upload], found: Preview) -> None:
    """Have the IDs matched in a callback of their own, since that takes seconds."""
    request = None
    if found.sheet and not found.problems and all(file.complete for file in files):
        # The match does not depend on the groups, so samples without one can be read as well.
        rows = [row | {"condition": "unknown"} for row in found.sheet] if found.suggested else None
        with suppress(ValidationError):
            request = dataset_request(draft, files, sheet=rows).model_dump(mode="json")
    dash.set_props("study-to-match", {"data": request})


@callback(
    Output("study-match", "children"),
    Input("study-to-match", "data"),
    prevent_initial_call=True,
    running=[(Output("study-matching", "hidden"), False, True)],
)
def show_match(context: Context, request: dict[str, Any] | None) -> Component | None:
    if request is None:
        return None
    try:
        match = datasets.match_dataset(context, DatasetRequest.model_validate(request))
    except InputError as error:
        return muted(str(error))
    if match.problem:
        return alert(without_flags(match.problem), "error")
    if match.basis is None:
        return notes(match.notes)
    words = f"Judged by {match.basis}{':' if match.notes else ', the IDs match as they are.'}"
    return stack(muted(words), notes(match.notes), *leftovers(match.leftovers, match.leftover_totals))


def file_list(draft: Draft, files: list[uploads.Upload]) -> Component:
    """What was added, each with a button to take it away."""
    rows = [
        [path, muted("on the server"), action_button("Remove", remove_file, look="quiet", batch=draft.batch, path=path)]
        for path in draft.paths
    ]
    rows += [
        file_row(file, remove_file, batch=draft.batch)
        for file in sorted(files, key=lambda file: file.complete)[:MAX_LISTED]
    ]
    total = []
    if files:
        total.append(f"{counted(len(files), 'file')} uploaded ({file_size(sum(file.offset for file in files))})")
    if draft.paths:
        total.append(f"{len(draft.paths)} picked on the server")
    more = muted(f"And {len(files) - MAX_LISTED:,} more.") if len(files) > MAX_LISTED else None
    listing = html.Div([table(["File", "Size", ""], rows, numeric=[1, 2]), more], className="file-list")
    return disclosure(", ".join(total), listing, opened=not all(file.complete for file in files))


@action
def remove_file(context: Context, batch: str, path: str) -> None:
    """A file of the dataset that the study was filled in from stays with that dataset."""
    draft = load_draft(context, batch)
    named = [upload for upload in uploads.list_uploads(context) if upload.path == path]
    for upload in named:
        if upload.batch == batch and not upload.in_use:
            uploads.delete_upload(context, upload.id)
    borrowed = sorted(set(draft.borrowed) - {upload.id for upload in named})
    drafts.set_values(context, batch, borrowed=borrowed, paths=[each for each in draft.paths if each != path])
    dash.set_props(CHANGES, {"data": {"at": time.time()}})

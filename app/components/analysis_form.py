"""The form for the design and method of an analysis, which says what it would do, or why not, as it is filled in.

A page holds `settings_cards` and `plan_panel`, and keeps the store `STUDY` up to date.
"""

from typing import Any

import dash
import pandas as pd
from dash import ALL, Input, Output, State, dcc, html
from dash.development.base_component import Component
from pydantic import BaseModel, ValidationError

from app.components.design_form import (
    ADJUST,
    FIELDS,
    ROLES,
    SETTINGS,
    TYPES,
    design_fields,
    follow_answers,
    read_design,
)
from app.components.forms import field_id, form_values, model_form, read_form
from app.components.layout import (
    alert,
    button,
    card,
    counted,
    disclosure,
    facts,
    link,
    muted,
    notes,
    stack,
)
from app.components.method_picker import method_picker
from app.components.sheet_editor import Rows
from app.figures.parts import capital
from app.figures.theme import group_colours
from app.routing import callback, in_words, without_flags
from backend.context import Context
from backend.kinds.dataset import sheet_frame
from backend.services import analyses
from dtu_engine.analysis.plan import method_problems, possible_bins
from dtu_engine.catalog.bins import BINS, RECOMMENDED_BINS
from dtu_engine.catalog.entries import FEATURE_NOUNS, FEATURE_PLURALS, Entry
from dtu_engine.catalog.filters import FILTERS
from dtu_engine.catalog.methods import DEFAULT_METHOD, METHODS
from dtu_engine.design.doubts import reference_doubts
from dtu_engine.design.model import contrast_in_words
from dtu_engine.design.terms import parse_formula
from dtu_engine.errors import InputError
from dtu_engine.import_report import ImportReport
from dtu_engine.settings import Settings

STUDY = "analysis-study"
NAME = "analysis-name"

_LABELS = {
    "bins": "What to test",
    "min_delta": "Least change in PSI",
}


class Study(BaseModel):
    """What the form must know of the data."""

    sheet: Rows
    report: ImportReport
    problems: list[str] = []
    """What is wrong with the files, whatever the settings."""

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"report": {"samples", "leftovers", "checksums", "notes"}})

    @property
    def frame(self) -> pd.DataFrame:
        return sheet_frame(self.sheet).drop(columns="path", errors="ignore")


def run_id(page: Any) -> dict[str, Any]:
    """The ID of a page's button that starts the analysis."""
    return {"run": page}


def settings_fields(kind: type[Input] | type[State]) -> list[Any]:
    """The dependencies of a callback that calls `read_settings`."""
    return [kind(field_id(form), "value") for form in (SETTINGS, ROLES, ADJUST, TYPES)]


def read_settings() -> Settings:
    hidden = {name: None for name, applies in _method_options().items() if not applies}
    return read_form(SETTINGS, Settings, **read_design(), **hidden)


def _method_options(name: str | None = None) -> dict[str, bool]:
    """The fields that only some methods have, and whether this one, or else the one chosen in the form, does."""
    method = METHODS.get(name or form_values(SETTINGS).get("method") or "", METHODS[DEFAULT_METHOD])
    return {"min_delta": method.min_delta is not None, "level": method.of_expression}


def settings_cards(study: Study, settings: Settings, read_alignments: str | None = None) -> list[Component]:
    """Filled in from `settings`, as far as those still fit the study.

    `read_alignments` is the address at which alignments that lie beside the study's counts can be imported.
    """
    return [
        card(html.Div(design_fields(study.frame, settings), id="analysis-comparison"), title="Comparison"),
        card(*_bin_fields(study.report, settings, read_alignments), *_method_fields(study, settings), title="Method"),
    ]


def _options(entries: dict[str, Any]) -> list[dict[str, str]]:
    listed: list[tuple[str, Entry]] = list(entries.items())
    return [{"value": name, "label": entry.label, "description": entry.summary} for name, entry in listed]


def _bin_options(possible: list[str]) -> list[dict[str, Any]]:
    groups = {
        "Recommended": {name: BINS[name] for name in RECOMMENDED_BINS if name in possible},
        "For comparison with other programs": {name: BINS[name] for name in possible if name not in RECOMMENDED_BINS},
    }
    return [{"group": title, "items": _options(entries)} for title, entries in groups.items() if entries]


def _bin_fields(report: ImportReport, settings: Settings, read_alignments: str | None) -> list[Any]:
    possible = possible_bins(report)
    fields: list[Any] = []
    if possible:
        as_imported = f"{capital(FEATURE_PLURALS[report.feature_kind])}, as imported"
        usual = "Transcripts, or what the method needs" if report.has_alignments else as_imported
        form = model_form(
            SETTINGS,
            Settings,
            {"bins": settings.bins if settings.bins in possible else None},
            only=["bins"],
            choices={"bins": _bin_options(possible)},
            labels=_LABELS,
            props={
                "bins": {
                    "placeholder": usual,
                    "description": None,
                    "clearable": True,
                }
            },
        )
        fields.append(html.Div(form, className="wide-fields"))
    if report.unread_alignments:
        way = link("Read the alignments too", read_alignments) if read_alignments else "Choose them under 'Data to use'"
        fields.append(muted(["Exons, junctions and read coverage need the study's BAM files. ", way, "."]))
    return fields


def _method_fields(study: Study, settings: Settings) -> list[Any]:
    own = _method_options(settings.method)
    elsewhere = {"method", "bins", *FIELDS, *own}
    elsewhere |= set() if study.report.has_alignments else {"bootstraps"}
    rest = [name for name in Settings.model_fields if name not in elsewhere]
    values, shown = settings.model_dump(), {name: _display(applies) for name, applies in own.items()}
    form = model_form(SETTINGS, Settings, values, only=rest, choices={"filter": _options(FILTERS)}, labels=_LABELS)
    changed = any(getattr(settings, name) != Settings.model_fields[name].default for name in rest)
    return [
        method_picker(field_id(SETTINGS, "method"), method_problems(study.report), settings.method),
        model_form(SETTINGS, Settings, values, only=[*own], labels=_LABELS, props=shown),
        disclosure("Filter and other options", form, opened=changed),
    ]


def _display(shown: bool) -> dict[str, str]:
    return {"display": "block" if shown else "none"}


def plan_panel(run_button: dict[str, Any], study: Study | None, name_field: Component, *more: Any) -> Component:
    """What the analysis would do, above the button that starts it. `name_field` has the ID `NAME`."""
    run = button("Run the analysis", run_button, symbol="play", size="md", fullWidth=True, disabled=True)
    store = dcc.Store(id=STUDY, data=study.stored() if study else None)
    return html.Aside(card(html.Div(id="analysis-plan"), name_field, run, *more, store))


@callback(
    Output("analysis-plan", "children"), Output(run_id(ALL), "disabled"), Input(STUDY, "data"), *settings_fields(Input)
)
def show_plan(context: Context, stored: dict[str, Any] | None, *_fields: Any) -> tuple[Any, list[bool]]:
    context.require_member()
    if stored is None:
        return muted("Add files to begin."), [True]
    study = Study.model_validate(stored)
    for name, applies in _method_options().items():
        if name in form_values(SETTINGS):
            dash.set_props(field_id(SETTINGS, name), _display(applies))
    if study.sheet:
        follow_answers(study.frame)
    if study.problems:
        return _problems(study.problems), [True]
    try:
        plan = analyses.check_sheet(study.sheet, study.report, read_settings())
    except (InputError, ValidationError) as error:
        return _problems([in_words(error)]), [True]
    return _plan_in_words(plan), [False]


def _problems(problems: list[str]) -> Component:
    return stack(html.H2("Before it can run"), *(alert(without_flags(problem), "error") for problem in problems))


def group_list(sizes: dict[str, int], reference: str | None = None) -> Component:
    """Each group in its colour, with its number of samples."""
    colours = group_colours(sizes)
    lines = [
        html.Div(
            [
                html.Span(className="swatch", style={"background": colours[name]}),
                html.B(name),
                f" {counted(size, 'sample')}",
                ", reference" if name == reference else "",
            ]
        )
        for name, size in sizes.items()
    ]
    return html.Div(lines, className="groups")


def _plan_in_words(plan: analyses.AnalysisPlan) -> Component:
    settings = plan.settings
    rule = FILTERS[settings.filter or "none"]
    features = BINS[settings.bins].label if settings.bins else f"{FEATURE_NOUNS[plan.feature_kind]} usage"
    fitted = parse_formula(settings.design, list(plan.column_types)).columns
    summary = [
        ("Method", METHODS[settings.method].label),
        ("Tests", capital(f"{settings.level} levels" if settings.level else features)),
        ("Design", html.Code(settings.design)),
        ("Ignores", ", ".join(name for name in plan.column_types if name not in fitted)),
        ("Filter", rule.label + (f" at {settings.filter_threshold:g}" if settings.filter_threshold else "")),
    ]
    return stack(
        html.H2("What will be done"),
        group_list(plan.groups, settings.reference),
        facts(summary),
        notes(note for note in [*reference_doubts(list(plan.groups)), *plan.notes] if note.level == "warning"),
        html.Div([_contrast_in_words(contrast) for contrast in plan.contrasts], className="stack"),
        notes(note for note in plan.notes if note.level != "warning"),
    )


def _contrast_in_words(contrast: analyses.PlannedContrast) -> Component:
    words = contrast_in_words(contrast.description, contrast.replication, contrast.units)
    return html.Div([html.B(contrast.name), muted(words)])

"""Plain questions about a study's design, whose answers become a formula and its contrasts."""

import itertools
from dataclasses import dataclass, field
from typing import Any

import dash
import dash_mantine_components as dmc
import pandas as pd
from dash.development.base_component import Component
from pydantic import BaseModel, Field

from app.components.forms import field_id, form_values, model_form
from app.components.layout import disclosure, muted, stack, table
from app.routing import form_labels
from dtu_engine.design.covariates import guess_type
from dtu_engine.design.formula import testable_columns
from dtu_engine.design.terms import parse_formula, quoted
from dtu_engine.errors import InputError
from dtu_engine.settings import USUAL_DESIGN, Settings

SETTINGS, ROLES, ADJUST, TYPES = "analysis-settings", "analysis-roles", "analysis-adjust", "analysis-types"
FIELDS = ("compare", "reference", "contrast", "design", "exclude", "related_samples", "numeric", "factor")
"""The settings that this part of the form gives."""
MAX_GROUPS_PAIRED = 20

_LABELS = form_labels(
    {
        "reference": "Reference group",
        "contrast": "Comparisons",
        "design": "Formula of your own",
        "exclude": "Samples to leave out",
        "related_samples": "Related samples",
    }
)
_TYPES = {"factor": "Groups", "numeric": "A number", "curve": "A curve, as over time"}
_RELATED = {"ask": "Stop and tell me", "merge": "Merge them", "keep": "Keep them as replicates"}


class _Roles(BaseModel):
    compare: str | None = Field(None, title="What is compared", description="Groups, or a number such as a dose.")
    donor: str | None = Field(
        None, title="Which samples share a donor", description="A patient, animal or culture that was sampled again."
    )
    crossed: str | None = Field(
        None, title="What the change may depend on", description="A second treatment, a genotype, or time."
    )


@dataclass
class _Answers:
    compare: str | None
    donor: str | None = None
    crossed: str | None = None
    adjusted: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)

    @property
    def formula(self) -> str:
        def written(name: str) -> str:
            return f"spline({quoted(name)})" if self.types.get(name) == "curve" else quoted(name)

        if self.compare is None:
            return USUAL_DESIGN
        donor = [f"(1|{quoted(self.donor)})"] if self.donor else []
        adjusted = [written(name) for name in self.adjusted if name not in (self.compare, self.donor, self.crossed)]
        tested = dict.fromkeys(written(name) for name in (self.crossed, self.compare) if name)
        return "~ " + " + ".join([*donor, *adjusted, " * ".join(tested)])


def _answers_in(settings: Settings, sheet: pd.DataFrame) -> tuple[_Answers, str]:
    """The answers that give these settings, as far as they still fit the sheet, or else a formula of the user's own."""
    usual = ["condition"] if "condition" in sheet else testable_columns(sheet)
    compare = settings.compare if settings.compare in sheet else usual[0] if len(usual) == 1 else None
    types = dict.fromkeys(settings.factor, "factor") | dict.fromkeys(settings.numeric, "numeric")
    if settings.design == USUAL_DESIGN:
        return _Answers(compare, types=types), ""
    try:
        formula = parse_formula(settings.design, [*sheet])
    except InputError:  # A column has gone. Plain terms can do without it; anything else is for the user to mend.
        terms = [term.strip() for term in settings.design.lstrip("~ ").split("+")]
        is_plain = not any(mark in settings.design for mark in ":*(")
        return _Answers(compare, adjusted=terms * is_plain, types=types), "" if is_plain else settings.design
    tested = formula.summands[-1]
    if compare not in formula.columns:
        compare = tested[-1]
    crossed = next((name for name in tested if name != compare), None) if compare in tested else None
    types |= dict.fromkeys(formula.splines, "curve")
    answers = _Answers(compare, next(iter(formula.donor), None), crossed, [term[0] for term in formula.summands], types)
    rebuilt = parse_formula(answers.formula, [*sheet])
    if (set(rebuilt.terms), rebuilt.donor, rebuilt.splines) == (set(formula.terms), formula.donor, formula.splines):
        answers.adjusted = [name for name in answers.adjusted if name not in (compare, crossed)]
        return answers, ""
    return _Answers(settings.compare if settings.compare in sheet else None, types=types), settings.design


def _given_answers() -> _Answers:
    roles = form_values(ROLES)
    adjusted = [name for name, ticked in form_values(ADJUST).items() if ticked]
    types = {name: kind for name, kind in form_values(TYPES).items() if kind}
    return _Answers(roles.get("compare"), roles.get("donor"), roles.get("crossed"), adjusted, types)


def read_design() -> dict[str, Any]:
    """Inside a callback that listens to the form: the settings that are no field of their own."""
    answers, own = _given_answers(), (form_values(SETTINGS).get("design") or "").strip()
    is_named = answers.compare not in (None, "condition") and str(answers.compare) in (own or answers.formula)
    return {
        "design": f"~ {own.lstrip('~ ')}" if own else answers.formula,
        "compare": answers.compare if is_named else None,
        "numeric": [name for name, kind in answers.types.items() if kind != "factor" and name != answers.donor],
        "factor": [name for name, kind in answers.types.items() if kind == "factor"],
    }


def design_fields(sheet: pd.DataFrame, settings: Settings) -> Component:
    answers, own = _answers_in(settings, sheet)
    groups, contrasts = _levels(sheet, answers.compare, answers), _contrasts(sheet, answers)
    # What the form does not offer was typed for the command or the API, and is kept unless its groups have gone.
    kept = [name for name in dict.fromkeys(settings.contrast) if name in contrasts or not _is_pair(name)]
    values = {
        "reference": settings.reference if settings.reference in groups else None,
        "contrast": kept,
        "design": own,
        "exclude": [name for name in settings.exclude if name in sheet.index],
        "related_samples": settings.related_samples,
    }
    choices: dict[str, list[Any]] = {
        "reference": groups,
        "contrast": _choices({name: name for name in kept} | contrasts),
        "exclude": list(dict.fromkeys(sheet.index)),
        "related_samples": _choices(_RELATED),
    }
    hints: dict[str, dict[str, Any]] = {
        "reference": {"description": "Changes are stated against this group.", **_reference_hint(groups)},
        "contrast": {"placeholder": "Add one", "description": "Left empty, each group against the reference."},
        "design": {
            "placeholder": "Such as ~ (1|donor) + genotype * condition",
            "description": "Columns joined by +, : and *. It replaces the answers above.",
        },
        "exclude": {"searchable": True, "description": None},
        "related_samples": {"description": "If the counts show that some are lanes, copies or of one donor."},
    }

    def fields(*names: str) -> Component:
        return model_form(SETTINGS, Settings, values, only=names, choices=choices, labels=_LABELS, props=hints)

    roles = {
        "compare": {"placeholder": "Choose a column", "allowDeselect": False},
        "donor": {"placeholder": "None do", "clearable": True},
        "crossed": {"placeholder": "Nothing", "clearable": True},
    }
    asked = list(roles) if len(sheet.columns) > 1 else ["compare"]
    return stack(
        model_form(ROLES, _Roles, vars(answers), only=asked, choices=dict.fromkeys(roles, tuple(sheet)), props=roles),
        _column_table(sheet, answers),
        fields("reference", "contrast", "related_samples"),
        disclosure(
            "Samples to leave out, and a formula of your own",
            fields("exclude", "design"),
            opened=bool(own or values["exclude"]),
        ),
    )


def follow_answers(sheet: pd.DataFrame) -> None:
    """Inside a callback: offer the groups and the comparisons that go with the answers so far."""
    if not form_values(ROLES):
        return
    answers, given = _given_answers(), form_values(SETTINGS)
    groups, contrasts = _levels(sheet, answers.compare, answers), _contrasts(sheet, answers)
    chosen = given.get("contrast") or []
    reference = {"data": groups, **_reference_hint(groups)}
    contrast: dict[str, Any] = {"data": _choices({name: name for name in chosen} | contrasts)}
    if [*dash.ctx.triggered_prop_ids.values()] == [field_id(ROLES, "compare")]:
        reference["value"], contrast["value"] = None, []
    dash.set_props(field_id(SETTINGS, "reference"), reference)
    dash.set_props(field_id(SETTINGS, "contrast"), contrast)


def _reference_hint(groups: list[str]) -> dict[str, Any]:
    return {"placeholder": f"{groups[0]} (first in the sheet)" if groups else "None", "disabled": not groups}


def _choices(labels: dict[str, str]) -> list[dict[str, str]]:
    return [{"value": value, "label": label} for value, label in labels.items()]


def _is_pair(contrast: str) -> bool:
    return contrast.count(" vs ") == 1 and not any(mark in contrast for mark in (" at ", " in ", ":", "+", "rest"))


def _levels(sheet: pd.DataFrame, column: str | None, answers: _Answers) -> list[str]:
    """None for a number."""
    if column is None or column not in sheet or (answers.types.get(column) or guess_type(sheet[column])) != "factor":
        return []
    return [level for level in sheet[column].unique() if level]


def _contrasts(sheet: pd.DataFrame, answers: _Answers) -> dict[str, str]:
    """Each comparison that the answers allow, with its wording."""
    compare, crossed = answers.compare, answers.crossed
    groups = _levels(sheet, compare, answers)[:MAX_GROUPS_PAIRED]
    pairs = [f"{tested} vs {base}" for base, tested in itertools.permutations(groups, 2)]
    labels = {pair: pair for pair in pairs}
    if len(groups) > 2:
        labels["any"] = "Any difference between the groups"
        labels |= {f"{group} vs rest": f"{group} vs the mean of the others" for group in groups}
    for name in filter(None, [None if groups else compare, crossed, *answers.adjusted]):
        labels[name] = f"Any change with {name}"
    if compare and crossed and crossed != compare:
        labels[f"{crossed}:{compare}"] = f"How the change depends on {crossed}"
        for level, pair in itertools.product(_levels(sheet, crossed, answers)[:MAX_GROUPS_PAIRED], pairs):
            labels[f"{pair} at {crossed}={level}"] = f"{pair}, where {crossed} is {level}"
    return labels


def _column_table(sheet: pd.DataFrame, answers: _Answers) -> Component:
    columns = [name for name in sheet if name != "condition" or answers.compare != name]
    if not columns:
        return muted("To adjust for a batch, or to say which samples share a donor, add that column to the sheet.")
    rows, kinds = [], _choices(_TYPES)
    for name in columns:
        guess = guess_type(sheet[name])
        more: dict[str, Any] = {"aria-label": f"Type of {name}", "data": kinds, "size": "xs", "w": 190}
        automatic = f"{_TYPES[guess]} (automatic)" if guess in _TYPES else "Choose one"
        kind = dmc.Select(id=field_id(TYPES, name), value=answers.types.get(name), placeholder=automatic, **more)
        ticked = ["on"] if name in answers.adjusted else []
        tick = dmc.CheckboxGroup(dmc.Checkbox(value="on", label=name), id=field_id(ADJUST, name), value=ticked)
        levels = list(sheet[name].unique())
        others = f" and {len(levels) - 5} more" if len(levels) > 5 else ""
        rows.append([tick, muted(", ".join(levels[:5]) + others), kind])
    return table(["Adjust for", "Values", "Treated as"], rows)

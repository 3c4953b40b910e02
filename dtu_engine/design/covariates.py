"""Deciding whether each column of a sample sheet holds groups or numbers, and what its name says of its role."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

import numpy as np
import pandas as pd

from dtu_engine.design.terms import Formula
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.io.numbers import MISSING, MISSING_LABELS
from dtu_engine.settings import Settings

ColumnType = Literal["factor", "numeric", "ambiguous"]

DONOR_WORDS = frozenset(
    "animal cage clone donor family ind individual litter mouse pair participant patient person rat subject".split()
)
RUN_WORDS = frozenset("batch flowcell lane plate pool run well".split())
TIME_WORDS = frozenset("day days hour hours hpi time timepoint visit week weeks".split())
_LABEL_WORDS = DONOR_WORDS | RUN_WORDS | set("block cell cohort condition group id line rep replicate site".split())
_MEASURE_WORDS = frozenset("age bmi concentration dose height percent ph pmi purity rin score weight".split())
NUISANCE_WORDS = DONOR_WORDS | RUN_WORDS | set("age block gender id layout ph pmi rep replicate rin sex".split())
"""Columns that studies adjust for far more often than they test them."""


def is_named_like(column: object, words: Collection[str]) -> bool:
    """Whether a name such as `PatientID` or `time_h` holds one of the words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column)).lower()
    return any(word in words for word in re.findall(r"[a-z]+", spaced))


def _numbers(texts: Iterable[str]) -> np.ndarray:
    """NaN for what is no finite number. A decimal comma is accepted unless it could be a thousands separator."""
    dotted = [re.sub(r"^(-?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", text) for text in texts]
    numbers = pd.to_numeric(dotted, errors="coerce").astype(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _measurements(texts: pd.Series) -> np.ndarray:
    """The numbers of a column that is to be fitted as a slope. All may carry one unit, as `6h` or `day 3` do."""
    parts = texts.str.extract(r"^([^\W\d]*)[ _]?(-?\d[\d.,]*) ?([^\W\d]*)$")
    has_one_unit = len(parts.dropna()[[0, 2]].drop_duplicates()) == 1
    return _numbers(parts[1].fillna(texts) if has_one_unit else texts)


def _is_gap(text: str, markers: Collection[str] = MISSING) -> bool:
    """A marker of a missing value, an infinity, or question marks."""
    return text.lower() in markers or bool(re.fullmatch(r"[+-]?inf(inity)?|\?+", text.lower()))


def guess_type(values: pd.Series) -> ColumnType:
    """Text and codes (donors 1 to 4) are factors and measurements are numbers; whole numbers may be either."""
    if values.name == "condition":
        return "factor"
    cells = _numbers(text for text in values.dropna().tolist() if not _is_gap(text))
    numbers = cells[~np.isnan(cells)]
    if len(set(numbers)) <= 2 or len(numbers) <= len(cells) / 2:
        return "factor"
    is_label, is_measure = is_named_like(values.name, _LABEL_WORDS), is_named_like(values.name, _MEASURE_WORDS)
    # A stray word among measurements, such as '<2' or 'failed', is a bad cell and not a reason to fit groups.
    if (numbers % 1 != 0).any() or (is_measure and not is_label):
        return "numeric"
    return "factor" if is_label and not is_measure else "ambiguous"


def typed_samples(sheet: pd.DataFrame, settings: Settings, formula: Formula) -> tuple[pd.DataFrame, dict[str, Note]]:
    """Drop the excluded samples and give each column its type. The notes say how each used column is fitted."""
    numeric = [*settings.numeric, *formula.splines]
    for option, names, known in (
        ("exclude", settings.exclude, sheet.index),
        ("numeric", numeric, sheet.columns.drop(list(formula.donor))),
        ("factor", settings.factor, sheet.columns.drop(numeric, errors="ignore")),
    ):
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"'{option}' cannot take {listing(unknown)}. Choose from {listing(known, 12)}.")
    given: dict[str, ColumnType] = dict.fromkeys([*settings.factor, *formula.donor], "factor")
    given |= dict.fromkeys(numeric, "numeric")
    kept = ~sheet.index.isin(settings.exclude)
    columns, notes = {}, {}
    for name, whole in sheet.fillna("").astype(str).items():
        # Types and the order of levels come from the whole sheet: excluding a sample must not change the reference.
        kind, values = given.get(name) or guess_type(whole), whole[kept]
        present = set(values.tolist())
        levels = [level for level in dict.fromkeys(whole.tolist()) if level in present]
        columns[name] = _measurements(values) if kind == "numeric" else pd.Categorical(values, levels)
        if name in formula.columns:
            _check_column(values, kind)
            how = f"a factor with {len(levels)} levels" if kind == "factor" else "a slope"
            notes[name] = Note(text=f"'{name}' is fitted as {'a smooth curve' if name in formula.splines else how}.")
    return pd.DataFrame(columns, sheet.index[kept]), notes


def _check_column(text: pd.Series, kind: ColumnType) -> None:
    name = text.name
    if kind == "ambiguous":
        raise InputError(
            f"The sheet's column '{name}' holds whole numbers ({listing(text.unique(), 4)}), which could be labels or "
            f"measurements. Set its type to groups (--factor {name}) or to a slope (--numeric {name})."
        )
    unusable = np.isnan(_measurements(text)) if kind == "numeric" else text == ""
    if unusable.any():
        cells = [cell for cell in text[unusable].unique() if cell]
        raise InputError(
            f"The sheet's column '{name}' has no {'number' if kind == 'numeric' else 'value'} for "
            f"{listing(text.index[unusable])}{f': it says {listing(cells, 3)}' if cells else ''}. "
            "Fill it in, or exclude those samples."
        )
    markers = [*MISSING_LABELS, "."] if (text == "+").any() else [*MISSING_LABELS, ".", "-"]
    unknown = np.array([_is_gap(cell, markers) for cell in text], bool)
    if name != "condition" and unknown.any():
        raise InputError(
            f"The sheet's column '{name}' says '{text[unknown].iloc[0]}' for {listing(text.index[unknown])}, which "
            "usually means unknown. Fill it in, exclude those samples or, if it is a real label, spell it otherwise."
        )

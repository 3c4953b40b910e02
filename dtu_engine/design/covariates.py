"""Deciding whether each column of a sample sheet holds groups or numbers."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError, Note, listing
from dtu_engine.settings import Settings

ColumnType = Literal["factor", "numeric", "ambiguous"]

_LABEL_WORDS = frozenset(
    "animal batch block cage cell clone cohort condition donor family flowcell group id individual lane line litter "
    "mouse pair participant patient plate pool rep replicate run site subject well".split()
)
_MEASURE_WORDS = frozenset("age bmi concentration dose height percent ph pmi purity rin score weight".split())
_MISSING = ("", "na", "n/a", "nan")


def _numbers(texts: Iterable[str]) -> np.ndarray:
    """NaN for what is no number. A decimal comma is accepted unless it could be a thousands separator."""
    dotted = [re.sub(r"^(-?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", text) for text in texts]
    return pd.to_numeric(dotted, errors="coerce").astype(float)


def guess_type(values: pd.Series) -> ColumnType:
    """Text and codes (donors 1 to 4) are factors and measurements are numbers; whole numbers may be either."""
    if values.name == "condition":
        return "factor"
    numbers = _numbers(text for text in values.dropna().tolist() if text.lower() not in _MISSING)
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(values.name)).lower()))
    if not np.isfinite(numbers).all() or len(set(numbers)) <= 2:
        return "factor"
    if (numbers % 1 != 0).any() or (words & _MEASURE_WORDS and not words & _LABEL_WORDS):
        return "numeric"
    return "factor" if words & _LABEL_WORDS and not words & _MEASURE_WORDS else "ambiguous"


def typed_samples(sheet: pd.DataFrame, settings: Settings, used: set[str]) -> tuple[pd.DataFrame, dict[str, Note]]:
    """Drop the excluded samples and give each column its type. `used` are the columns of the design."""
    for option, names, known in (
        ("exclude", settings.exclude, sheet.index),
        ("numeric", settings.numeric, sheet.columns.drop("condition")),
        ("factor", settings.factor, sheet.columns.drop(settings.numeric, errors="ignore")),
    ):
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"'{option}' cannot take {listing(unknown)}. Choose from {listing(known, 12)}.")
    kept = ~sheet.index.isin(settings.exclude)
    columns, notes = {}, {}
    for name, whole in sheet.fillna("").astype(str).items():
        # Types and the order of levels come from the whole sheet: excluding a sample must not change the reference.
        kind = "numeric" if name in settings.numeric else "factor" if name in settings.factor else guess_type(whole)
        values = whole[kept]
        if name in used:
            _check_column(values, kind)
        present = set(values.tolist())
        levels = [level for level in dict.fromkeys(whole.tolist()) if level in present]
        if name == "condition":
            levels = _with_reference_first(levels, settings.reference)
        elif name in used:
            how = "a slope" if kind == "numeric" else f"a factor with {len(levels)} levels"
            notes[name] = Note(text=f"'{name}' is fitted as {how}.")
        columns[name] = _numbers(values) if kind == "numeric" else pd.Categorical(values, levels)
    return pd.DataFrame(columns, sheet.index[kept]), notes


def _check_column(text: pd.Series, kind: ColumnType) -> None:
    name = text.name
    if kind == "ambiguous":
        raise InputError(
            f"The sheet's column '{name}' holds whole numbers ({listing(text.unique(), 4)}), which could be labels or "
            f"measurements. Set its type to groups (--factor {name}) or to a slope (--numeric {name})."
        )
    unusable = ~np.isfinite(_numbers(text)) if kind == "numeric" else text == ""
    if unusable.any():
        raise InputError(
            f"The sheet's column '{name}' has no {'number' if kind == 'numeric' else 'value'} for "
            f"{listing(text.index[unusable])}. Fill it in, exclude those samples, or take '{name}' out of the design."
        )
    if name != "condition" and (unknown := text.str.lower().isin(_MISSING)).any():
        raise InputError(
            f"The sheet's column '{name}' says '{text[unknown].iloc[0]}' for {listing(text.index[unknown])}, which "
            f"usually means unknown. Fill it in, exclude those samples, take '{name}' out of the design or, if it "
            "is a real label, spell it otherwise."
        )


def _with_reference_first(groups: list[str], reference: str | None) -> list[str]:
    if len(groups) < 2:
        found = f"only the group {listing(groups)}" if groups else "no sample left"
        raise InputError(f"The sheet's column 'condition' has {found}. A comparison needs two groups or more.")
    if reference is None:
        return groups
    matches = [group for group in groups if group.lower() == reference.strip().lower()]
    if not matches:
        raise InputError(f"The reference '{reference}' is no group of the sheet. Choose one of {listing(groups, 12)}.")
    return matches[:1] + [group for group in groups if group != matches[0]]

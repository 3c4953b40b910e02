"""What looks wrong in a sheet before any reads are seen: a misspelt group, and columns that the design leaves out."""

import re
from difflib import SequenceMatcher

import numpy as np

from dtu_engine.design.covariates import DONOR_WORDS, is_named_like
from dtu_engine.design.donors import level_codes, lies_within
from dtu_engine.design.model import Design
from dtu_engine.design.terms import columns_of
from dtu_engine.errors import Note

NEARLY_EQUAL = 0.8
"""The share of matching letters from which one name may be a slip for another."""
_CONTROL = re.compile(r"control|ctrl|wt|wild.?type|untreated|untrt|vehicle|dmso|mock|normal|healthy", re.IGNORECASE)


def unused_factors(design: Design) -> list[str]:
    """The columns outside the design that give some samples, but not all, the same label."""
    used = {part for name in columns_of(design.terms) for part in (name, *name.split(":"))}
    factors = design.samples.select_dtypes("category")
    return [
        name
        for name, column in factors.items()
        if name not in used and 1 < column.nunique() < len(column) and not (column == "").all()
    ]


def doubts(design: Design) -> list[Note]:
    return [Note(text=text, level="warning") for text in [*_misspelt(design), *_left_out(design)]]


def reference_doubts(groups: list[str]) -> list[Note]:
    """The first group in a sheet is often not the control, and then every sign is the opposite of the expected one."""
    controls = [name for name in groups if _CONTROL.fullmatch(name)]
    if not controls or groups[0] in controls:
        return []
    text = f"'{controls[0]}' looks like the control, but the reference group is '{groups[0]}' (--reference GROUP)."
    return [Note(text=text, level="warning")]


def _misspelt(design: Design) -> list[str]:
    def letters(name: str) -> str:
        return re.sub(r"[^a-z]", "", name.lower())

    def is_slip(name: str, other: str) -> bool:
        """Names that differ in their numbers, as doses do, or in a last letter, are meant to differ."""
        first, second = letters(name), letters(other)
        if re.findall(r"\d+", name) != re.findall(r"\d+", other) or min(len(first), len(second)) < 3:
            return False
        return sorted(first) == sorted(second) or SequenceMatcher(None, first, second).ratio() >= NEARLY_EQUAL

    sizes = dict(zip(design.groups, np.bincount(design.group_index), strict=True))
    return [
        f"'{design.sample_groups.index[design.sample_groups == name][0]}' is alone in the group '{name}', which is "
        f"nearly '{other}'. If that is a slip, correct the sheet."
        for name in sizes
        if sizes[name] == 1
        for other in sizes
        if sizes[other] > 1 and is_slip(name, other)
    ]


def _left_out(design: Design) -> list[str]:
    texts, tested = [], design.sample_groups.name
    for name in unused_factors(design) if len(design.groups) > 1 else []:
        codes = level_codes(design.samples, (name,))
        if not lies_within(codes, design.group_index):
            continue
        if lies_within(design.group_index, codes):
            texts.append(
                f"The column '{name}' splits the samples just as '{tested}' does. Unless it is another name for the "
                f"same thing, no test can tell whether a change is due to '{tested}' or to '{name}'."
            )
        elif design.donor_column is None and is_named_like(name, DONOR_WORDS):
            texts.append(
                f"Some samples share their '{name}', and the design counts each as a replicate. If they come from one "
                f'individual, say that they share a donor (--design "{design.formula} + (1|{name})").'
            )
    return texts

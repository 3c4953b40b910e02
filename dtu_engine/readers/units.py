"""Telling counts from normalised values. Counts carry their own precision; TPM needs the library sizes for that."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError, Note, listing
from dtu_engine.io.files import plain_name
from dtu_engine.io.table import name_key
from dtu_engine.readers.estimates import Estimates
from dtu_engine.readers.format import Reading
from dtu_engine.readers.questions import Question

MILLION = 1e6
MIN_LIBRARY_SIZE = 1000
"""A smaller number was probably meant in millions."""

_NOT_COUNTS = re.compile(r"(?:^|[._ -])(?:tpm|fpkm|rpkm|cpm|lengths)(?:[._ -]|$)", re.IGNORECASE)


def names_abundances(name: str) -> bool:
    """Whether a file or column name says that it holds TPM, FPKM, CPM or lengths."""
    return bool(_NOT_COUNTS.search(name)) and not re.search("scaled|count", name, re.IGNORECASE)


def names_tpm(name: str) -> bool:
    return names_abundances(name) and bool(re.search("[tc]pm", name, re.IGNORECASE)) and "log" not in name.lower()


def settle_units(path: Path, chosen: list[str], estimates: Estimates, reading: Reading) -> None:
    """Leave counts as they are, turn TPM into counts, and refuse anything else."""
    values, names = estimates.arrays["reads"], (plain_name(path), *chosen)
    sample = values[:: max(1, len(values) // 20_000)]
    positive, totals = sample[sample > 0], values.sum(axis=0)
    has_fractions = bool((positive % 1).any())
    named = next((name for name in names if names_abundances(name)), None)
    if has_fractions and named and not names_tpm(named):
        raise _no_counts(path, f"FPKM, lengths or logs, as the name '{named}' says")
    if len(positive) >= 12 and values.max() < 25 and (positive % 1 != 0).mean() > 0.3:
        raise _no_counts(
            path, f"logs or proportions: it has many fractions, and its largest value is {values.max():.3g}"
        )
    are_millions = totals.max() < 1.001 * MILLION and totals.min() > (0.95 if len(chosen) > 2 else 0.999) * MILLION
    if named and names_tpm(named):
        evidence = f"TPM or CPM, as the name '{named}' says"
    elif has_fractions and are_millions:
        evidence = "TPM or CPM: every sample adds up to a million"
    elif reading.options.library_sizes is None:
        return
    else:
        evidence = ""
    if totals.max() > 1.01 * MILLION:
        raise InputError(
            f"{path}, column '{chosen[totals.argmax()]}' adds up to {totals.max():,.0f}, more than TPM can. "
            "If these are counts, give no library sizes, and take TPM or CPM out of the names."
        )
    sizes = _library_sizes(f"{path} holds {evidence}", reading)
    lanes = np.array([len(own) for own in estimates.lanes.values()])
    values *= np.repeat(sizes / lanes, lanes) / MILLION
    for report, total in zip(estimates.reports, values.sum(axis=0), strict=True):
        report.reads = dict.fromkeys(list(report.reads)[:1], float(total))
    estimates.scaling = "TPM times the library size"
    text = f"TPM became counts with library sizes from {sizes.min():,.0f} to {sizes.max():,.0f} reads."
    estimates.notes.append(Note(text=text))


def _no_counts(path: Path, cause: str) -> InputError:
    return InputError(f"{path} holds {cause}. The tests need read counts; give those, or the quantifier's own files.")


def _library_sizes(finding: str, reading: Reading) -> np.ndarray:
    assert reading.sheet is not None
    samples, given = reading.sheet.samples, reading.options.library_sizes
    column = next((name for name in samples if name_key(name) == name_key(given or "library_size")), None)
    if column is None and given is None:
        raise Question(
            f"{finding}. The tests need read counts; give those, or say how many reads (or pairs) were assigned to "
            "transcripts in each sample: name the sheet's column, or give one number for all (--library-sizes).",
            "library_sizes",
        )
    cells = samples[column] if column else pd.Series(given, samples.index)
    # Sizes are whole numbers, so a mark before groups of three digits separates thousands.
    grouped = cells.str.fullmatch(r"\d{1,3}([,. ']\d{3})+") & ~cells.str.fullmatch(r"\d+\.\d{3}")
    sizes = pd.to_numeric(cells.mask(grouped, cells.str.replace(r"\D", "", regex=True)), errors="coerce")
    if len(bad := cells[~sizes.between(MIN_LIBRARY_SIZE, 1e12)]):
        others = "" if column else f" or a column of the sheet, which has {listing(samples.columns, 12)}"
        raise Question(
            f"The library size '{bad.iloc[0]}' of the sample '{bad.index[0]}' is no number of reads{others}. "
            "Write it in full, as in 25000000 (--library-sizes).",
            "library_sizes",
        )
    return sizes.to_numpy(float)

"""Truth tables: an ID, a status of 0 or 1, and any columns to stratify by. iCOBRA's truth files are such tables."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError, listing
from dtu_engine.io.numbers import MISSING, MISSING_LABELS
from dtu_engine.io.table import Table, read_table
from dtu_engine.readers.sheet import one_spelling

FEATURE_IDS = ("feature_id", "transcript_id")
ID_COLUMNS = (*FEATURE_IDS, "feature", "gene_id", "gene", "id")
MAX_STRATA = 12

STATUS_NAMES = ("status", "ds_status", "de_status", "truth", "dtu")
_STATUS_WORDS = dict.fromkeys(("1", "1.0", "1,0", "true", "yes"), 1) | dict.fromkeys(
    ("0", "0.0", "0,0", "false", "no"), 0
)


@dataclass(frozen=True, eq=False)
class Truth:
    status: pd.Series
    """Whether each gene (or feature) really changes, indexed by its ID."""
    columns: pd.DataFrame
    """The table's other columns, as text or numbers, with the same index; missing where a gene has no value."""
    of_features: bool = False

    @property
    def splits(self) -> list[str]:
        """The columns that can be stratified by."""
        distinct = self.columns.nunique()
        numeric = self.columns.select_dtypes("number").columns
        return [name for name, count in distinct.items() if count > 1 and (count <= MAX_STRATA or name in numeric)]

    @property
    def usual_splits(self) -> list[str]:
        """Those that are categories already."""
        return [name for name in self.splits if self.columns[name].nunique() <= MAX_STRATA and "status" not in name]

    def strata(self, split: str) -> dict[str, np.ndarray]:
        """A mask for each value of a column, and one for the genes without any, so that no call goes unseen."""
        masks, missing = self._by_value(split), self.columns[split].isna().to_numpy()
        return masks | {"no value": missing} if missing.any() else masks

    def _by_value(self, split: str) -> dict[str, np.ndarray]:
        """Numbers with many values are cut at their quartiles."""
        if split not in self.splits:
            raise InputError(
                f"The truth table cannot be split by '{split}'. A column needs numbers, or 2 to {MAX_STRATA} distinct "
                f"values; {listing(self.splits, 20) or 'none'} will do."
            )
        values = self.columns[split]
        if not pd.api.types.is_numeric_dtype(values):
            return {level: (values == level).to_numpy() for level in sorted(values.dropna().unique(), key=_in_order)}
        if values.nunique() <= MAX_STRATA:
            return {f"{level:g}": (values == level).to_numpy() for level in sorted(values.dropna().unique())}
        edges = np.nanquantile(values, (0.25, 0.5, 0.75), method="lower")
        quarter = np.where(values.isna(), -1, np.searchsorted(edges, values))
        masks = [quarter == number for number in np.unique(quarter[quarter >= 0])]
        return {f"{values[mask].min():g} to {values[mask].max():g}": mask for mask in masks}


def _in_order(level: str) -> tuple[float, str]:
    """Labels such as `4 to 9` and `[10,74]` by their first number, then words by the alphabet, with `high` last."""
    number = re.match(r"[\[( ]*(-?\d+\.?\d*(?:e[+-]?\d+)?)", level)
    return float(number[1]) if number else np.inf, "~" if level.lower() == "high" else level


def read_truth(path: Path, status: str | None = None) -> Truth:
    """Read a truth table. Rows whose status is missing are left out, as nobody knows what is right for them."""
    names = (status,) if status else STATUS_NAMES
    table = read_table(path, expect=(*ID_COLUMNS, *names))
    status_column = table.require(*names)
    words = table.text(status_column).str.casefold()
    known = words.isin(_STATUS_WORDS).to_numpy()
    if (wrong := ~known & ~words.isin(MISSING).to_numpy()).any():
        raise table.error(wrong.argmax(), status_column, "is no status. Write 1 for a true change and 0 for none")
    if not known.any():
        raise InputError(f"{path} has no row with a status. Write 1 for a true change and 0 for none.")
    table = table.select(known)
    id_column = table.find(*ID_COLUMNS) or table.columns[0]
    index = read_ids(table, id_column)
    others = {name: _typed(table, name) for name in table.columns if name not in (id_column, status_column)}
    changed = pd.Series(words[known].map(_STATUS_WORDS).to_numpy(bool), index)
    return Truth(changed, pd.DataFrame(others, index), id_column == table.find(*FEATURE_IDS))


def read_ids(table: Table, column: str) -> pd.Index:
    """A column of IDs, each of which must be there once."""
    ids = pd.Index(table.text(column), name="id")
    if (empty := ids == "").any():
        raise table.error(empty.argmax(), column, "should hold an ID. Fill it in or remove the row")
    if (repeated := ids.duplicated()).any():
        raise table.error(repeated.argmax(), column, "is there twice. Keep one row for each")
    return ids


def _typed(table: Table, column: str) -> np.ndarray | pd.api.extensions.ExtensionArray:
    try:
        return table.numbers(column, missing_ok=True)
    except InputError:
        text = one_spelling(table.text(column), table.path, [])
        return text.mask(text.str.casefold().isin(MISSING_LABELS)).array

"""Numbers as spreadsheets write them: decimal commas and thousands separators, settled for a table as a whole."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING_LABELS = ("", "na", "n/a", "nan", "<na>", "#n/a", "#value!", "#div/0!", "#ref!", "#num!", "#name?", "#null!")
"""In lower case, what marks a missing value in any column: the markers of R and pandas, and Excel's error cells."""
MISSING = (*MISSING_LABELS, "null", "none", "-", ".")
"""The same where a number or an ID is expected. As labels, the last four may be a genotype, treatment or strand."""

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_SPACED = r"^[+-]?\d{1,3}([ '’\x{a0}\x{202f}]\d{3})+([.,]\d+)?$"


class BadNumber(Exception):
    """The cell in `row` of the `column`-th column is no number, or could be either of two."""

    def __init__(self, column: int, row: int, ambiguous: bool = False) -> None:
        self.column, self.row, self.ambiguous = column, row, ambiguous


def parse_numbers(columns: Sequence[pa.ChunkedArray], comma_locale: bool) -> np.ndarray:
    """Rows by columns of float64, with NaN for missing values. `comma_locale` says that 1.234 may mean 1234."""
    values = np.empty((len(columns[0]), len(columns)))
    try:
        for position, column in enumerate(columns):
            values[:, position] = column.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return _parse_written(columns, comma_locale)
    if values.size and not (values >= 1000).any():
        _decimal_mark(columns, comma_locale)
    return values


def _parse_written(columns: Sequence[pa.ChunkedArray], comma_locale: bool) -> np.ndarray:
    columns = [_without_spaces(column) for column in columns]
    decimal = _decimal_mark(columns, comma_locale)
    thousands = "." if decimal == "," else ","
    values = np.empty((len(columns[0]), len(columns)))
    for position, column in enumerate(columns):
        grouped = pc.match_substring_regex(column, rf"^[+-]?[1-9]\d{{0,2}}(\{thousands}\d{{3}})+(\{decimal}\d*)?$")
        column = pc.if_else(grouped, pc.replace_substring(column, thousands, ""), column)
        stray = pc.match_substring(column, thousands)
        missing = pc.is_in(pc.utf8_lower(column), pa.array(MISSING))
        column = pc.replace_substring(column, decimal, ".")
        good = pc.or_(missing, pc.and_not(pc.match_substring_regex(column, _NUMBER), stray))
        if (row := pc.index(good, False).as_py()) >= 0:
            raise BadNumber(position, row)
        values[:, position] = pc.if_else(missing, "nan", column).cast(pa.float64()).to_numpy()
    return values


def _without_spaces(column: pa.ChunkedArray) -> pa.ChunkedArray:
    column = pc.replace_substring(pc.utf8_trim_whitespace(column), "−", "-")
    spaced = pc.match_substring_regex(column, _SPACED)
    if not pc.any(spaced).as_py():
        return column
    return pc.if_else(spaced, pc.replace_substring_regex(column, r"[^\d.,+-]", ""), column)


def _decimal_mark(columns: Sequence[pa.ChunkedArray], comma_locale: bool) -> str:
    """The mark that some cell proves to be the decimal one. Cells such as 1,234 prove nothing."""
    doubtful: dict[str, list[tuple[int, int]]] = {".": [], ",": []}
    for position, column in enumerate(columns):
        for mark, other in (".,", ",."):
            cells = pc.match_substring(column, mark)
            if not pc.any(cells).as_py():
                continue
            either = pc.match_substring_regex(column, rf"^[+-]?[1-9]\d{{0,2}}\{mark}\d{{3}}$")
            last_mark = pc.match_substring_regex(column, rf"^[+-]?[\d{other}]*\{mark}\d+([eE][+-]?\d+)?$")
            if pc.any(pc.and_not(last_mark, either)).as_py():
                return mark
            if pc.any(pc.match_substring_regex(column, rf"^[+-]?\d{{1,3}}(\{mark}\d{{3}}){{2,}}$")).as_py():
                return other
            doubtful[mark] += [(position, row) for row in np.flatnonzero(either.to_numpy())[:20].tolist()]
    # Points group thousands only in a table of whole numbers, some of which are then too small to have one.
    small = (pc.sum(pc.match_substring_regex(column, r"^[1-9]\d{0,2}$")).as_py() for column in columns)
    grouped = len(doubtful["."]) > 2 and any(small)
    suspects = doubtful[","] or (doubtful["."] if comma_locale or grouped else [])
    if suspects:
        raise BadNumber(*suspects[0], ambiguous=True)
    return "."

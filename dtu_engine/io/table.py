"""The one table reader: TSV, CSV, semicolons, spaces or a workbook, gzipped or not, as people save them.

Every cell is read as text, so that `001` and `NA` stay names. `Table.numbers` converts columns on request.
"""

import codecs
import csv
import functools
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dtu_engine.errors import InputError, listing
from dtu_engine.io.files import decode_saved, read_bytes, read_head
from dtu_engine.io.numbers import MISSING, BadNumber, parse_numbers
from dtu_engine.io.workbook import is_workbook, read_sheets

MAX_COLUMNS = 20_000
MAX_CELLS = 400_000_000
ROW_NAMES = "row_names"
"""The name given to a first column without a header cell, as R and pandas write it."""

_HEAD_ROWS = 60
_PEEKED_ROWS = 200
_HEAD_BYTES = 1 << 18
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")

Rows = list[list[str]]


@functools.lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A column name without letter case, spaces or punctuation: `Gene ID` and `gene_id` are the same."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of text, and the place in the file that each row came from."""

    path: Path
    columns: list[str]
    cells: list[pa.ChunkedArray]
    lines: np.ndarray
    """For each row, its line in the file, from 1."""
    preamble: list[str]
    """The comments and titles above the header."""
    separator: str
    has_header: bool
    is_peek: bool = False
    """Whether only the first rows were asked for."""
    encoding: str = "utf-8"

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that is present, compared by `name_key`."""
        keys = {name_key(column): column for column in reversed(self.columns)}
        found = (name if name in self.columns else keys.get(name_key(name)) for name in names)
        return next(filter(None, found), None)

    def require(self, *names: str) -> str:
        """Like `find`, but a table without such a column is refused."""
        if (column := self.find(*names)) is None:
            raise InputError(
                f"{self.path} has no column '{names[0]}'. Its columns are {listing(self.columns, 8)}. "
                "Add or rename that column."
            )
        return column

    def arrow(self, column: str) -> pa.ChunkedArray:
        """A column's text, trimmed, and without the apostrophe that guards text like a formula."""
        cells = self.cells[self.columns.index(column)]
        if _is_plain(cells):
            return cells
        cells = pc.utf8_trim_whitespace(cells)
        if pc.any(pc.starts_with(cells, "'")).as_py():
            return pc.replace_substring_regex(cells, r"^'([=@+\-\t\r])", r"\1")
        return cells

    def text(self, column: str) -> pd.Series:
        """A column's text; empty cells are empty strings."""
        return pd.Series(self.arrow(column), dtype="str", name=column)

    def frame(self) -> pd.DataFrame:
        """The whole table as text."""
        return pd.DataFrame({column: self.text(column) for column in self.columns})

    def numbers(self, column: str, missing_ok: bool = False) -> np.ndarray:
        """A column as float64. With `missing_ok`, empty and NA cells become NaN and infinities pass."""
        return self.matrix([column], missing_ok)[:, 0]

    def matrix(self, columns: Sequence[str], missing_ok: bool = False) -> np.ndarray:
        """Rows by `columns`, as `numbers` reads them."""
        try:
            values = parse_numbers([self.cells[self.columns.index(name)] for name in columns], self.separator == ";")
        except BadNumber as bad:
            problem = (
                "could hold a decimal mark or a thousands separator. Save the numbers without thousands separators"
                " and with a decimal point, or as .xlsx"
                if bad.ambiguous
                else "is not a number, or not written like the others. Correct or remove it"
            )
            raise self.error(bad.row, columns[bad.column], problem) from None
        if not missing_ok and not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0]
            problem = "is a missing value, where a number is needed. Fill it in or remove the row; is the file complete"
            raise InputError(f"{str(self.error(row, columns[column], problem))[:-1]}?")
        return values

    def probabilities(self, column: str) -> np.ndarray:
        """A column of p-values or q-values, NaN where missing."""
        values = self.numbers(column, missing_ok=True)
        if (wrong := np.abs(values - 0.5) > 0.5 + 1e-9).any():
            raise self.error(wrong.argmax(), column, "is not between 0 and 1. Give plain p-values and q-values")
        return values.clip(0, 1)

    def error(self, row: int, column: str, problem: str) -> InputError:
        """An error about one cell, worded as `FILE, line N, column C: 'VALUE' PROBLEM.`"""
        value = self.cells[self.columns.index(column)][int(row)].as_py()[:60]
        shown = f"'{value if value.isprintable() else repr(value)[1:-1]}'" if value.strip() else "the empty cell"
        return InputError(f"{self.path}, line {self.lines[row]}, column '{column}': {shown} {problem}.")

    def select(self, keep: np.ndarray) -> Self:
        """Keep the rows marked in a mask."""
        if keep.all():
            return self
        if keep[: (count := int(keep.sum()))].all():
            return replace(self, cells=[column[:count] for column in self.cells], lines=self.lines[:count])
        mask = pa.array(keep)
        return replace(self, cells=[column.filter(mask) for column in self.cells], lines=self.lines[keep])


def read_table(path: Path, expect: Collection[str] = (), header: bool | None = True, peek: bool = False) -> Table:
    """Read a table, skipping titles, comments, code fences, empty rows and columns, and a last row of totals.

    `expect` holds column names that the header may have; they tell it from a title and pick a workbook's sheet.
    With `header=False` the columns are named 1, 2...; with `None` there is a header only if it has an expected name.
    `peek` reads just the first rows.
    """
    path = Path(path)
    keys = {name_key(name) for name in expect}
    data = _first_lines(path) if peek else read_bytes(path, of_lines=True)
    if is_workbook(data):
        sheets = read_sheets(read_bytes(path) if peek else data, path)
        rows = max(sheets, key=lambda sheet: max((_hits(row, keys) for row in sheet[:_HEAD_ROWS]), default=0))
        layout = _find_layout(path, rows[:_HEAD_ROWS], keys, header)
        body = rows[layout.start : layout.start + _PEEKED_ROWS if peek else None]
        return replace(_tidy(path, layout, _columns_of(path, body, layout), ""), is_peek=peek)
    encoding = "utf-8"
    if not data.isascii():
        text, encoding = decode_saved(data)
        data = text.encode()
    if b"\0" in data[:_HEAD_BYTES]:
        raise InputError(f"{path} is no text table. Save it as 'CSV UTF-8' or .xlsx.")
    try:
        return replace(_read_text(path, data, keys, header), is_peek=peek, encoding=encoding)
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a table ({error}). Look for a quote that is not closed.") from None


def _first_lines(path: Path) -> bytes:
    """Whole lines from the start: a few kilobytes, or more where the lines are long or mostly comments."""
    for size in (1 << 13, _HEAD_BYTES, 1 << 22):
        data = read_head(path, size)
        if len(data) < size or is_workbook(data):
            return data
        if max(data.count(b"\n"), data.count(b"\r")) - data.count(b"\n#") > _HEAD_ROWS // 2:
            break
    end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
    return data[: end + data.startswith(codecs.BOM_UTF16_LE)] if end else data  # There, a line break has two bytes.


@dataclass(frozen=True)
class _Layout:
    names: list[str] | None
    width: int
    start: int
    """The number of rows above the first row of data."""
    preamble: list[str]


def _read_text(path: Path, data: bytes, keys: set[str], header: bool | None) -> Table:
    head = [found.group() for found in itertools.islice(_LINE.finditer(data), _HEAD_ROWS + _comment_lines(data))]
    lines = [line.decode() for line in head]
    separator = _find_separator(lines, keys)
    reader = _split(lines, separator)
    rows, ends = [], [0]
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    layout = _find_layout(path, rows, keys, header)
    body = memoryview(data)[sum(map(len, head[: ends[layout.start]])) :]
    if len(data) * layout.width > MAX_CELLS and max(map(data.count, b"\r\n")) * max(layout.width, 8) > MAX_CELLS:
        raise InputError(f"{path} passes the limit of 400 million cells or 50 million rows. Is it the right file?")
    cells = _parse_regular(body, separator, layout.width) if separator != " " else None
    if cells is None:
        text = io.StringIO(str(body, "utf-8"), newline="")
        cells = _columns_of(path, _split(text, separator, strict=True), layout)
    return _tidy(path, layout, cells, separator)


def _comment_lines(data: bytes) -> int:
    lines = itertools.islice(_LINE.finditer(data), 10_000)
    return sum(1 for _ in itertools.takewhile(lambda line: line.group()[:1] in b"#\r\n", lines))


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> "csv._reader":  # type: ignore[name-defined]
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=strict)


def _find_separator(lines: list[str], keys: set[str]) -> str:
    """The separator that splits the most lines into the same number of cells; tabs win wherever they are common."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")] or lines
    if 2 * sum("\t" in line.strip() for line in lines) >= len(lines):
        return "\t"
    for separator in "\t;,":
        if any(_hits(line.split(separator), keys) > 1 for line in lines):
            return separator
    scores = {}
    for separator in ";,| ":
        try:
            widths = Counter(len(row) for row in _split(lines, separator) if len(row) > 1)
        except csv.Error:
            continue
        if 2 * widths.total() >= len(lines):
            # Spaces and bars also occur inside names, so they must explain clearly more lines than a comma.
            scores[separator] = max(widths.values()) * {"|": 0.45, " ": 0.5}.get(separator, 1)
    return max(scores, key=scores.__getitem__, default="\t")


def _hits(row: list[str], keys: set[str]) -> int:
    return len(keys.intersection(map(name_key, row))) if keys else 0


def _extent(row: list[str]) -> int:
    return next((position for position in range(len(row), 0, -1) if row[position - 1].strip()), 0)


def _usual(values: Iterable[int]) -> int:
    return max(Counter(values).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]


def _find_layout(path: Path, rows: Rows, keys: set[str], header: bool | None) -> _Layout:
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    used = [number for number, count in enumerate(filled) if count]
    if not used:
        raise InputError(f"{path} is empty. Check that the right file was given and that it was copied in full.")
    if max(map(len, rows)) > MAX_COLUMNS:
        raise InputError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns. Are rows and columns swapped?")
    plain = [number for number in used if not rows[number][0].startswith("#")] or used
    usual = _usual(filled[number] for number in plain)
    wide = [number for number in used if filled[number] >= min(usual, max(2, usual - 1))]
    first = next((number for number in wide if number in plain), plain[0])
    # A header may be written as a comment, and may have fewer names than the rows have cells.
    candidates = [number for number in used if number <= first + 4 and filled[number] >= min(usual - 1, 2)]
    candidates += [number for number in used if _hits(rows[number], keys) > 1 and not _has_number(rows[number][1:2])]
    named = max(candidates, key=lambda at: (_hits(rows[at], keys), filled[at] > 1), default=first)
    is_named = header is not False and _hits(rows[named], keys) > 0
    if is_named:
        first = named
    elif header and first - 1 in wide and filled[first - 1] >= usual and _has_number(rows[first]):
        first -= 1
    preamble = [" ".join(rows[number]).strip() for number in used if number < first]
    start = first + 1 if header or is_named else first
    body = [rows[number] for number in plain if number >= start]
    width = _usual(map(len, body))
    if start == first:
        return _Layout(None, width, start, preamble)
    names = [re.sub(r"^'(?=[=@+-])", "", cell.strip()) for cell in rows[first]]
    names[0] = names[0].lstrip("# ") or names[0]
    if body and all(_extent(row) == len(names) + 1 for row in body[: max(1, len(body) - 1)]) and names[-1]:
        names.insert(0, "")
    # A doubled separator in the header alone: without the gaps, it has a name for each of the rows' cells.
    closed = names[:1] + [name for name in names[1:] if name]
    if body and _extent(names) > width and len(closed) == width == max(map(_extent, body)):
        names = closed
    return _Layout(names, max(width, len(names)), start, preamble)


def _has_number(row: list[str]) -> bool:
    return any(re.fullmatch(r"[\d.,]+", cell.strip()) for cell in row)


def _parse_regular(body: memoryview, separator: str, width: int) -> list[pa.ChunkedArray] | None:
    """The columns of a text whose rows all have `width` cells, else None."""
    names = [str(number) for number in range(width)]
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pa.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    # A quote that is never closed swallows the rest of the file into the last cell; one after a space is kept.
    ends = [cell for row in (table.slice(0, 1), table.slice(len(table) - 1)) for cell in row.to_pylist()[0].values()]
    return None if any("\n" in cell or cell.startswith(' "') for cell in ends) else table.columns


def _columns_of(path: Path, rows: Iterable[list[str]], layout: _Layout) -> list[pa.ChunkedArray]:
    """Columns from rows of any length. Short rows are padded, as editors drop empty cells at the end."""

    def padded() -> Iterator[list[str]]:
        for line, row in enumerate(rows, layout.start + 1):
            if _extent(row) > layout.width and not row[0].startswith("#"):
                raise InputError(
                    f"{path}, line {line}: {_extent(row)} cells, where the table has {layout.width} columns. "
                    "Look for a stray separator, or put quotes around text that holds one."
                )
            yield row[: layout.width] + [""] * (layout.width - len(row))

    chunks: list[list[pa.Array]] = [[] for _ in range(layout.width)]
    source = padded()
    while batch := list(itertools.islice(source, max(1, 500_000 // layout.width))):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _is_plain(column: pa.ChunkedArray) -> bool:
    """Whether there is no space, quote, # or non-ASCII character at all: true of most IDs, and quick to see."""
    letters = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in column.chunks)
    return all(chunk.min(initial=127) > ord("'") for chunk in letters)


def _is_blank(column: pa.ChunkedArray) -> np.ndarray:
    return pc.binary_length(column if _is_plain(column) else pc.utf8_trim_whitespace(column)).to_numpy() == 0


def _tidy(path: Path, layout: _Layout, cells: list[pa.ChunkedArray], separator: str) -> Table:
    """Name the columns, and drop empty columns, empty rows, comments and repeats of the header."""
    given = (layout.names or []) + [""] * layout.width
    kept = [(name, column) for name, column in zip(given, cells, strict=False) if name or not _is_blank(column).all()]
    if not kept:
        raise InputError(f"{path} holds no table. Check that the right file was given.")
    cells = [column for _, column in kept]
    if layout.names is None:
        names = [str(number + 1) for number in range(len(kept))]
    else:
        names = [name or (f"column {at + 1}" if at else ROW_NAMES) for at, (name, _) in enumerate(kept)]
    lines = np.arange(len(cells[0])) + layout.start + 1
    table = Table(path, names, cells, lines, layout.preamble, separator, layout.names is not None)
    table = _without_totals(table.select(~_filler_rows(cells, [name for name, _ in kept])))
    return _each_column_once(table, layout.start)


def _each_column_once(table: Table, header_line: int) -> Table:
    """rMATS writes its ID column twice. Columns that share a name but differ are refused."""
    first: dict[str, pa.ChunkedArray] = {}
    pairs = zip(table.columns, table.cells, strict=True)
    repeated = [name for name, cells in pairs if first.setdefault(name, cells) is not cells and first[name] != cells]
    if repeated:
        raise InputError(
            f"{table.path}, line {header_line}: the header has {listing(dict.fromkeys(repeated))} more than once. "
            "Give each column its own name, or add the header if it is missing."
        )
    return replace(table, columns=list(first), cells=list(first.values()))


def _without_totals(table: Table) -> Table:
    """Drop a last row in which a spreadsheet adds up the columns. One with other text, such as a group, is data."""
    last = [column[-1].as_py().strip() for column in table.cells] if len(table) > 1 else []
    words = [cell for cell in last if cell.lower() not in MISSING and not re.fullmatch(r"[-+\d\s.,'eE%]*", cell)]
    if words and all(map(_TOTAL.fullmatch, words)) and words[0] == next(filter(None, last)):
        return table.select(np.arange(len(table)) < len(table) - 1)
    return table


def _filler_rows(cells: list[pa.ChunkedArray], names: list[str]) -> np.ndarray:
    comment = pc.or_(pc.starts_with(cells[0], "#"), pc.starts_with(cells[0], "```")).to_numpy()
    empty, repeat = _is_blank(cells[0]) | comment, pc.equal(cells[0], names[0]).to_numpy()
    for name, column in zip(names[1:], cells[1:], strict=True):
        if not (empty.any() or repeat.any()):
            break
        empty, repeat = empty & _is_blank(column), repeat & pc.equal(column, name).to_numpy()
    return empty | repeat | (pc.starts_with(cells[0], "# ").to_numpy() if comment.any() else False)

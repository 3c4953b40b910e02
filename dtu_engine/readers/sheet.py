"""Sample sheets, and joining their sample names to the names in other files."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dtu_engine.errors import InputError, Note, listing
from dtu_engine.inputs import Lanes
from dtu_engine.io.numbers import MISSING_LABELS
from dtu_engine.io.table import ROW_NAMES, Table, name_key, read_table
from dtu_engine.readers import columns
from dtu_engine.readers.lanes import WRITTEN_NAME, differing, find_lanes, is_of_lane, join_by_names
from dtu_engine.readers.naming import sample_names
from dtu_engine.readers.questions import Question, named_column

MAX_SAMPLES = 10_000

SheetRows = Sequence[Mapping[str, object]]


@dataclass(frozen=True, eq=False)
class Sheet:
    samples: pd.DataFrame
    """Text, indexed by sample name, with the columns that a design may use."""
    paths: dict[str, list[str]] = field(default_factory=dict)
    """Each sample's files as written: its lanes, and for FASTQ their mates. Empty without a path column."""
    notes: list[Note] = field(default_factory=list)
    name: str = "The sample sheet"
    lanes: pd.DataFrame | None = None
    """The rows as written, if some sample has several."""

    @property
    def written(self) -> pd.DataFrame:
        """A row per lane, with `sample` and the other columns that could name its data."""
        return self.samples.reset_index(names="sample") if self.lanes is None else self.lanes

    def rows(self) -> list[dict[str, str]]:
        """Rows that `sheet_from_rows` reads back; a sample's files are joined by semicolons."""
        if self.lanes is not None and not self.paths:
            names = self.lanes.get(WRITTEN_NAME, self.lanes["sample"])
            return self.lanes.assign(sample=names).drop(columns=WRITTEN_NAME, errors="ignore").to_dict("records")
        rows = self.samples.reset_index(names="sample").to_dict("records")
        return [row | {"path": ";".join(self.paths[row["sample"]])} for row in rows] if self.paths else rows


class MissingSamples(InputError):
    """The sheet names samples that the data do not have."""


def read_sheet_table(path: Path, sample_column: str | None = None) -> Table:
    """The table, with the column that the user has named headed `sample`."""
    table = read_table(path, (*columns.SAMPLE[:3], *columns.CONDITION, "path", *filter(None, [sample_column])))
    if sample_column is None:
        return table
    renamed = {table.find("sample"): "replicate", named_column(table, sample_column, "sample_column"): "sample"}
    return replace(table, columns=[renamed.get(name, name) for name in table.columns])


def read_sheet(path: Path, lanes: Lanes = "keep", sample_column: str | None = None) -> Sheet:
    """Read and check a sheet. Names stay text; spellings of a group that differ only in case become one."""
    return _checked(read_sheet_table(path, sample_column), lanes)


def sheet_from_rows(rows: SheetRows, lanes: Lanes = "keep") -> Sheet:
    """The same, for rows that were typed into a grid."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    filled = [at for at, row in enumerate(rows) if any(str(cell or "").strip() for cell in row.values())]
    texts = [["" if rows[at].get(name) is None else str(rows[at][name]) for at in filled] for name in names]
    try:
        cells = [pa.chunked_array([column], pa.string()) for column in texts]
    except UnicodeError:
        raise InputError("The sample sheet holds a broken character. Type its names again.") from None
    return _checked(Table(Path("The sample sheet"), names, cells, np.array(filled) + 1, [], "", True), lanes)


def standard_names(table: Table) -> dict[str, str]:
    """The columns that serve as `sample`, `condition`, `path` and `path_2`, under those names."""
    # Row names that are numbers name no samples, unless the data have those names too.
    are_names = ROW_NAMES in table.columns and not table.text(ROW_NAMES).str.isdigit().all()
    found = {
        table.find(*columns.SAMPLE[:4], *([ROW_NAMES] if are_names else []), *columns.SAMPLE[4:]): "sample",
        table.find(*columns.CONDITION): "condition",
        table.find(*columns.PATH): "path",
        table.find(*columns.MATE): "path_2",
    }
    return {column: name for column, name in found.items() if column}


def _checked(table: Table, lanes: Lanes) -> Sheet:
    if not 0 < len(table) <= MAX_SAMPLES:
        raise InputError(f"{table.path} has {len(table):,} samples. Give one row a sample, {MAX_SAMPLES:,} at most.")
    table = _with_sample_names(_with_runs_as_samples(table))
    roles = standard_names(table)
    if "sample" not in roles.values():
        choices = [name for name in table.columns if name not in roles]
        text = f"{table.path} has no column 'sample'. Its columns are {listing(table.columns, 8)}."
        raise Question(f"{text} Say which of them names the samples (--sample-column).", "sample_column", choices)
    source = {name: column for column, name in roles.items()}
    notes = [
        Note(text=f"The sheet's column '{column}' is taken as '{name}'.")
        for column, name in roles.items()
        if name in ("sample", "condition") and name_key(column) != name and column != ROW_NAMES
    ]
    if table.encoding != "utf-8":
        notes.append(
            Note(text=f"{table.path} is not UTF-8 and was read as {table.encoding}. Check its accented letters.")
        )
    frame = table.frame().drop(columns=[ROW_NAMES] if ROW_NAMES not in roles else [], errors="ignore")
    frame = frame.rename(columns=roles).apply(lambda column: column.str.replace("\xa0", " "))
    if "condition" in frame and (frame["condition"] == "").all() and set(frame) - {*roles.values()}:
        frame = frame.drop(columns="condition")  # A draft's column, left empty as another one is to be tested.
    required = [name for name in ("sample", "condition") if name in frame]
    required += ["path"] if "path" in frame and (frame["path"] != "").any() else []
    for name in required:
        if len(empty := np.flatnonzero(frame[name] == "")):
            raise table.error(empty[0], source[name], "must be filled in, or its row removed")
        if len(odd := np.flatnonzero(frame[name].str.contains(r"[\x00-\x1f]"))):
            raise table.error(odd[0], source[name], "holds a line break or control character. Type it again")
    if "condition" in frame and len(unknown := np.flatnonzero(frame["condition"].str.lower().isin(MISSING_LABELS))):
        raise table.error(unknown[0], source["condition"], "marks a missing value. Name the group or remove the row")
    for name in frame.columns.drop(["sample", "path", "path_2"], errors="ignore"):
        frame[name] = one_spelling(frame[name], table.path, notes)
    frame = join_by_names(frame, lanes, str(table.path))
    paths: dict[str, list[str]] = {}
    if "path" in required:
        for row in frame.to_dict("records"):
            written = f"{row['path']};{row.get('path_2', '')}".split(";")
            paths.setdefault(row["sample"], []).extend([*filter(None, map(str.strip, written))] or [row["path"]])
    frame = frame.drop(columns=["path", "path_2"], errors="ignore")
    if frame["sample"].is_unique:
        return Sheet(frame.set_index("sample"), paths, notes, str(table.path))
    return Sheet(_one_row_each(frame, table, notes), paths, notes, str(table.path), frame)


def _one_row_each(rows: pd.DataFrame, table: Table, notes: list[Note]) -> pd.DataFrame:
    """Rows that share a name are lanes of one library, so they may differ only in how it was sequenced."""
    of_lanes = differing(rows, rows["sample"])
    for name in of_lanes:
        if not is_of_lane(rows[name]):
            first = rows.groupby("sample")[name].transform("first")
            row = int((rows[name] != first).argmax())
            raise InputError(
                f"{table.path}, line {table.lines[row]}: the sample '{rows['sample'][row]}' is there twice, with "
                f"'{first[row]}' and '{rows[name][row]}' as its '{name}'. Rows of one name are added up as lanes of "
                "one library. If they are that, make the rows agree; if they are different libraries, name them apart."
            )
    if named := [name for name in of_lanes if name != WRITTEN_NAME]:
        notes.append(
            Note(text=f"The sheet's columns that differ between a sample's lanes are left out: {listing(named)}.")
        )
    return rows.drop(columns=[*of_lanes, WRITTEN_NAME], errors="ignore").drop_duplicates("sample").set_index("sample")


def _with_runs_as_samples(table: Table) -> Table:
    """In sheets made for sleuth, `sample` may only letter the replicates of each group, while `run` names them."""
    sample, run, condition = table.find("sample"), table.find("run"), table.find(*columns.CONDITION)
    if not (sample and run and condition) or table.text(sample).is_unique or table.find("replicate"):
        return table
    if table.frame().duplicated([sample, condition]).any():
        return table  # Several runs of one sample are no replicates.
    return replace(table, columns=["replicate" if name == sample else name for name in table.columns])


def _with_sample_names(table: Table) -> Table:
    """A sheet with only files and groups names its samples after the files."""
    path = table.find(*columns.PATH)
    if path is None or "sample" in standard_names(table).values():
        return table
    names = sample_names([Path(written.split(";")[0].replace("\\", "/")) for written in table.text(path)])
    return replace(table, columns=["sample", *table.columns], cells=[pa.chunked_array([names]), *table.cells])


def one_spelling(column: pd.Series, path: Path, notes: list[Note]) -> pd.Series:
    """Labels that differ only in letter case or spaces, written as the first of them is."""
    spellings: dict[str, list[str]] = {}
    for value in column.unique():
        key = " ".join(unicodedata.normalize("NFKC", value).casefold().rstrip(".").split())
        spellings.setdefault(key, []).append(value)
    usual: dict[str, str] = {}
    for key, forms in spellings.items():
        if len(forms) == 1:
            continue
        # In genotypes such as AA and Aa, the case is the difference.
        if re.fullmatch(r"(\w)\1|(\w+)/\2", key):
            if column.name != "condition":
                continue
            raise InputError(
                f"{path}: the groups {listing(forms)} differ only in letter case. Write them alike if they are one "
                "group, or give them clearly different names."
            )
        notes.append(Note(text=f"In the sheet's column '{column.name}', {listing(forms)} are read as one value."))
        usual |= dict.fromkeys(forms[1:], forms[0])
    return column.map(usual).fillna(column).astype("str") if usual else column


def find_samples(sheet: Sheet, names: Sequence[str], where: str) -> tuple[dict[str, list[str]], list[Note]]:
    """For each of the sheet's samples, its one name or its lanes among `names`. Likely matches are only offered."""
    found, column = find_lanes(sheet.written, sheet.paths, names)
    missing = [sample for sample in sheet.samples.index if sample not in found]
    taken = {name for own in found.values() for name in own}
    spare = [name for name in names if name not in taken]
    if not missing:
        texts = [f"The samples were found in {where} by the sheet's column '{column}'."] if column != "sample" else []
        if spare:
            texts.append(f"Samples of {where} that the sheet does not name were left out: {listing(spare)}.")
        return found, [Note(text=text) for text in texts]
    if repeated := [sample for sample in missing if sample in spare]:
        raise InputError(
            f"{sheet.name}: '{repeated[0]}' is there twice, but {where} has it once. Remove the extra row; or, if the "
            "rows are lanes, add a column 'run' with the name that each lane has there."
        )
    likely = [f"'{sample}' may be '{name}'" for sample in missing[:100] if (name := _likely_name(sample, spare))]
    hint = f"It has {listing(spare or names, 8)}." if names else "It has no samples."
    if likely:
        hint = f"Perhaps R or a spreadsheet changed the names: {', '.join(likely[:8])}."
    raise MissingSamples(
        f"{sheet.name} names {listing(missing)}, which {where} does not have. {hint} "
        "Write the names alike in both, or take those samples out of the sheet."
    )


def _likely_name(sample: str, names: Sequence[str]) -> str | None:
    """The one name that R or a spreadsheet may have made of a sample's."""
    by_r = [name for name in names if name_key(name) in (name_key(sample), "x" + name_key(sample))]
    fitting = by_r or [name for name in names if _loosely(name) == _loosely(sample)]
    return fitting[0] if len(fitting) == 1 else None


def _loosely(name: str) -> str:
    """What is left of a name after R's make.names, a change of case or accents, or the loss of leading zeros."""
    return re.sub(r"^x?0*(?=\d)", "", name_key(unicodedata.normalize("NFKD", name)))

"""Single cells, added up by donor, condition and cell type. Cells of one donor are no independent replicates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError, Note, counted, listing
from dtu_engine.import_report import SampleReport
from dtu_engine.io.numbers import MISSING, MISSING_LABELS
from dtu_engine.io.table import name_key
from dtu_engine.readers import columns
from dtu_engine.readers.counters import COUNTED
from dtu_engine.readers.estimates import MAX_COUNT, Estimates, check_ids
from dtu_engine.readers.format import Format, Head, Rank, Reading
from dtu_engine.readers.ids import positions
from dtu_engine.readers.naming import sample_names
from dtu_engine.readers.questions import Question
from dtu_engine.readers.sheet import MAX_SAMPLES, Sheet, find_samples, one_spelling, sheet_from_rows

NONE = "none"
"""The answer that there is no such column."""
ENTRIES_AT_ONCE = 1 << 21
MAX_VALUES = 200_000_000
MAX_LEVELS = 2000
"""A column with more values than this describes single cells, and is not offered for grouping them."""
FEW_COLUMNS = 200
"""A matrix with no more columns than this, and nothing that describes them, may hold bulk samples."""

_ROLES = ("donor_column", "condition_column", "cell_type_column")
CELL_OPTIONS = ("features", *_ROLES, "cell_type")
_PEEKED_ROWS = 200
_NO_DONOR = (*MISSING, "doublet", "multiplet", "unassigned", "negative", "ambiguous")
"""With what demultiplexing calls the cells that it gives to nobody."""
_UNKNOWN = {"donor": _NO_DONOR, "condition": MISSING_LABELS, "cell_type": MISSING, "library": MISSING}
"""In lower case. A treatment may well be called 'None' or '-'."""

Entries = Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]
"""Pieces of the values that are not zero: their features, their cells (both from 0) and the values."""


@dataclass(frozen=True, eq=False)
class CellMatrix:
    path: Path
    features: pd.DataFrame
    cells: pd.DataFrame
    """Text, indexed by the cells' names."""
    entries: Callable[[], Entries]
    choices: dict[str, list[str]]


Opener = Callable[[Path, Reading], CellMatrix]


def cell_format(key: str, label: str, recognise: Callable[[Head], object], opener: Opener, **traits: object) -> Format:
    """A format whose `opener` gives a matrix of cells. Nothing larger than the samples' sums is ever held."""

    def study(reading: Reading) -> "_Study":
        return _Study([opener(path, reading) for path in reading.parts], reading)

    entry = Format(
        key,
        label,
        "counts",
        recognise,
        lambda path, reading: study(reading).read(),
        rank=Rank.MERGED,
        options=CELL_OPTIONS,
        samples=lambda path, reading: study(reading).grouped()[1].index.tolist(),
        sheet=lambda path, reading: study(reading).sheet(),
        choices=lambda path, reading: study(reading).choices(),
    )
    return replace(entry, **traits)  # type: ignore[arg-type]


def _differs_in_a_donor(samples: pd.DataFrame, column: str) -> bool:
    return bool(samples.groupby("donor")[column].nunique().max() > 1)


class _Study:
    def __init__(self, matrices: Sequence[CellMatrix], reading: Reading) -> None:
        self.matrices, self.reading, self.options, self.path = matrices, reading, reading.options, matrices[0].path
        self.cells = matrices[0].cells
        if len(matrices) > 1:
            named = zip(sample_names([matrix.path for matrix in matrices]), matrices, strict=True)
            parts = [
                matrix.cells.assign(sample=name).set_axis(name + "_" + matrix.cells.index) for name, matrix in named
            ]
            self.cells = pd.concat(parts).fillna("")
        most = min(MAX_LEVELS, len(self.cells) - 1)
        self.labels = [str(name) for name in self.cells if self.cells[name].nunique() <= most]

    def choices(self) -> dict[str, list[str]]:
        found = {option: [*self.labels, NONE] for option in _ROLES} | self.matrices[0].choices
        kind = self.options.cell_type_column or self._known(columns.CELL_TYPE)
        if kind in self.labels:
            found["cell_type"] = sorted(name for name in set(self.cells[kind]) if name.lower() not in MISSING)
        return found

    def _known(self, names: Sequence[str]) -> str | None:
        keys = {name_key(label): label for label in reversed(self.labels)}
        return next((keys[name_key(name)] for name in names if name_key(name) in keys), None)

    def _column(self, option: str, names: Sequence[str], question: str = "") -> str | None:
        given, flag = getattr(self.options, option), "--" + option.replace("_", "-")
        if given is not None and given not in (*self.labels, NONE):
            question = f"The cells of {self.path} have no column '{given}' that groups them."
        elif given is not None:
            return None if given == NONE else given
        elif (known := self._known(names)) or not question:
            return known
        choices = [*self.labels, NONE]
        raise Question(f"{question} Choose from {listing(choices, 15)} ({flag}).", option, choices)

    def _keys(self) -> dict[str, str]:
        """The columns that make a sample, by their names in the sheet. Without a donor, cells stay apart."""
        is_bulk = not self.labels and len(self.cells) <= FEW_COLUMNS
        question = (
            f"Which column gives the donor or animal of each of the {len(self.cells):,} cells in {self.path}? A "
            "donor's cells are added up. If there is no such column, add it to the table of cells; with 'none', each "
            "cell counts as a replicate, and the results hold for these cells only."
        )
        library = self._known(columns.LIBRARY)
        donor = self._column("donor_column", (*columns.DONOR, *columns.LIBRARY), "" if is_bulk else question)
        condition = self._column("condition_column", columns.CELL_CONDITION)
        taken = (donor, library, condition)
        varying = [name for name in self.labels if donor and name not in taken and self._varies(name, donor)]
        question = f"Which column gives the type of each cell in {self.path}? With 'none', all types are added up."
        kind = self._column("cell_type_column", columns.CELL_TYPE, question if varying else "")
        keys = {"donor": donor, "condition": condition, "cell_type": kind}
        if donor and library and library not in keys.values():
            keys["library"] = library
        return {name: column for name, column in keys.items() if column}

    def _varies(self, column: str, within: str) -> bool:
        is_text = pd.to_numeric(self.cells[column].drop_duplicates(), errors="coerce").isna().any()
        is_cluster = name_key(column).startswith(("leiden", "louvain", "cluster", "seuratcluster"))
        return bool((is_text or is_cluster) and self.cells.groupby(within)[column].nunique().max() > 1)

    def grouped(self) -> tuple[np.ndarray, pd.DataFrame, list[Note]]:
        """For each cell the row of its sample or -1; the samples with what their cells share; and notes."""
        keys = self._keys()
        notes = [
            Note(text=f"The cells' column '{column}' gives their {name.replace('_', ' ')}.")
            for name, column in keys.items()
        ]
        labels = pd.DataFrame(
            {name: one_spelling(self.cells[column], self.path, notes) for name, column in keys.items()},
            self.cells.index,
        )
        kept = np.ones(len(labels), bool)
        for name, column in keys.items():
            unknown = [label for label in labels[name].unique() if label.lower() in _UNKNOWN[name]]
            if (lacking := kept & labels[name].isin(unknown).to_numpy()).any():
                says = f"says {listing(filter(None, unknown))}" if any(unknown) else "is empty"
                notes.append(Note(text=f"Left out: {counted(int(lacking.sum()), 'cell')} whose '{column}' {says}."))
                kept &= ~lacking
        if (wanted := self.options.cell_type) is not None:
            types = sorted(labels["cell_type"][kept].unique()) if "cell_type" in keys else []
            if wanted not in types:
                text = (
                    f"No cell has the type '{wanted}'. The types are {listing(types, 15) or 'unknown'} (--cell-type)."
                )
                raise Question(text, "cell_type", types)
            kept = kept & (labels["cell_type"] == wanted).to_numpy()
        if not kept.any():
            raise InputError(f"No cell of {self.path} has a value in each of {listing(keys.values())}. Fill them in.")
        labels = labels[kept]
        others = self.cells.loc[
            kept, [name for name in self.labels if name not in (*keys.values(), *keys, "sample", "path")]
        ]
        row = np.full(len(kept), -1)
        if "donor" not in keys:
            row[kept] = np.arange(kept.sum())
            if len(kept) > FEW_COLUMNS or self.options.donor_column == NONE:
                text = (
                    "Each cell counts as a replicate. Cells of one donor are alike, so the results hold for these "
                    "cells, and say nothing of other donors."
                )
                notes.append(Note(text=text, level="warning"))
            return row, pd.concat([labels, others], axis=1), notes
        row[kept] = sample = labels.groupby(list(keys), sort=False).ngroup().to_numpy()
        is_shared = others.groupby(sample).nunique().max() == 1
        samples = pd.concat([labels, others.loc[:, is_shared]], axis=1).iloc[np.unique(sample, return_index=True)[1]]
        telling = ["donor", *(name for name in keys if _differs_in_a_donor(samples, name))]
        samples.index = pd.Index(["_".join(parts) for parts in samples[telling].to_numpy()])
        if not samples.index.is_unique:
            samples.index += "_" + pd.RangeIndex(1, len(samples) + 1).astype("str")
        sizes = np.bincount(sample)
        text = f"{kept.sum():,} cells make {len(samples):,} samples of {sizes.min():,} to {sizes.max():,} cells."
        notes.append(Note(text=text))
        if "cell_type" in telling and "condition" in keys:
            text = "To compare the conditions, choose one type (--cell-type), or let the change depend on 'cell_type'."
            notes.append(Note(text=text))
        if pooled := [name for name in is_shared.index[~is_shared] if self._varies(name, keys["donor"])]:
            text = f"Cells that differ in {listing(pooled)} were added up. Use --condition-column to compare them."
            notes.append(Note(text=text))
        return row, samples.drop(columns="library", errors="ignore"), notes

    def sheet(self) -> Sheet | None:
        """The samples as the cells describe them. The user's sheet may have a row per sample, or one per donor."""
        _, samples, notes = self.grouped()
        if len(samples) > MAX_SAMPLES:
            raise InputError(
                f"{self.path} would make {len(samples):,} samples, and the limit is {MAX_SAMPLES:,}. Name the cells' "
                "donors (--donor-column) or choose one type (--cell-type)."
            )
        given = self.reading.sheet
        if given is not None and "donor" in samples and given.samples.index.isin(samples["donor"]).all():
            described = given.samples.drop(columns=["donor", "cell_type"], errors="ignore")
            # What differs within a donor cannot be what the donor's row describes, so it is kept beside that.
            varying = [name for name in described if name in samples and _differs_in_a_donor(samples, name)]
            samples = samples.rename(columns={name: f"cell_{name}" for name in varying})
            notes += [
                Note(text=f"The sheet gives each donor's '{name}', so the cells' own is called 'cell_{name}'.")
                for name in varying
            ]
            samples = samples.drop(columns=described.columns, errors="ignore").join(described, on="donor", how="inner")
            rank = pd.Index(given.samples.index).get_indexer(samples["donor"])
            samples, notes = samples.iloc[np.argsort(rank, kind="stable")], given.notes + notes
        elif given is not None:
            return replace(given, notes=given.notes + notes)
        if "donor" in samples and samples["donor"].is_unique:
            samples = samples.drop(columns="donor")
        samples = samples.loc[:, samples.nunique() > 1]
        if given is None and samples.columns.difference(["donor"]).empty:
            return None
        if "condition" not in samples and "cell_type" in samples:
            samples = samples.rename(columns={"cell_type": "condition"})
        sheet = sheet_from_rows(samples.reset_index(names="sample").to_dict("records"))
        return replace(sheet, notes=notes + sheet.notes)

    def read(self) -> Estimates:
        assert self.reading.sheet is not None
        row, samples, _ = self.grouped()
        lanes, notes = find_samples(self.reading.sheet, samples.index.tolist(), str(self.path))
        chosen = pd.Index([name for own in lanes.values() for name in own])
        column = np.append(chosen.get_indexer(samples.index), -1)[row]
        for matrix in self.matrices:
            check_ids(matrix.features["feature_id"], matrix.path)
        features = pd.concat([matrix.features for matrix in self.matrices]).drop_duplicates(
            "feature_id", ignore_index=True
        )
        if len(features) * len(chosen) > MAX_VALUES:
            raise InputError(
                f"{self.path}: {len(features):,} features in {len(chosen):,} samples pass the limit of 200 million "
                "values. Name the cells' donors (--donor-column) or choose one type (--cell-type)."
            )
        if short := [matrix.path for matrix in self.matrices if len(matrix.features) < len(features)]:
            raise InputError(
                f"{short[0]} lacks features that the other samples have, and zeros in their place would look like a "
                "change in usage. Quantify all samples against the same reference."
            )
        if self.reading.peek:
            features = features.head(_PEEKED_ROWS)
            reads = np.ones((len(features), len(chosen)))
        else:
            reads = self._add_up(features, column, len(chosen))
        reports = [
            SampleReport(sample="", files=[str(self.path)], cells=cells, reads={COUNTED: total})
            for cells, total in zip(np.bincount(column[column >= 0]).tolist(), reads.sum(axis=0), strict=True)
        ]
        estimates = Estimates(features, {"reads": reads}, reports, notes=notes)
        estimates.name_columns(lanes)
        return estimates

    def _add_up(self, features: pd.DataFrame, column: np.ndarray, width: int) -> np.ndarray:
        sums, first = np.zeros(len(features) * width), 0
        for matrix in self.matrices:
            rows = positions(matrix.features["feature_id"], features["feature_id"]) * width
            own, first = column[first : first + len(matrix.cells)], first + len(matrix.cells)
            for feature, cell, values in matrix.entries():
                if not len(values):
                    continue
                if min(feature.min(), cell.min()) < 0 or feature.max() >= len(rows) or cell.max() >= len(own):
                    raise InputError(f"{matrix.path} has values outside its rows and columns. Copy it again.")
                if not 0 <= values.min() <= values.max() < MAX_COUNT:
                    raise InputError(f"{matrix.path} has negative or missing values. Give raw counts, not scaled ones.")
                sample = own[cell]
                kept = slice(None) if sample.min() >= 0 else sample >= 0
                np.add.at(sums, (rows[feature] + sample)[kept], values[kept].astype(float))
        return sums.reshape(len(features), width)

"""Evaluation: several methods' results, lined up with one truth."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError, Note, listing
from dtu_engine.evaluation.results import ICOBRA_SUFFIXES, Results
from dtu_engine.evaluation.truth import Truth
from dtu_engine.io.storage import load_parts, save_parts
from dtu_engine.readers.ids import match_ids


@dataclass(frozen=True, eq=False)
class Evaluation:
    truth: Truth
    results: Results
    """With the rows of the truth, all three measures, and `rank`: from 1, equal for ties, missing if not tested."""
    notes: list[Note] = field(default_factory=list)

    def select(self, methods: list[str]) -> Self:
        if unknown := [name for name in methods if name not in self.results]:
            raise InputError(f"There is no method {listing(unknown)}. Choose from {listing(self.results, 20)}.")
        return replace(self, results={name: self.results[name] for name in methods})

    def icobra_tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The truth and the results, as iCOBRA reads them."""
        status = self.truth.status.astype(int).rename("status")
        others = self.truth.columns.drop(columns=["feature", "status"], errors="ignore")
        results = {
            f"{name.replace(':', ' ')}:{suffix}": table[measure]
            for name, table in self.results.items()
            for measure, suffix in ICOBRA_SUFFIXES.items()
            if table[measure].notna().any()
        }
        truth = pd.concat([status, others], axis=1).reset_index(names="feature")
        return truth, pd.DataFrame(results, status.index).reset_index(names="feature")

    def save(self, folder: Path) -> None:
        parts = {
            "status": self.truth.status.to_numpy(),
            "columns": self.truth.columns,
            "of_features": self.truth.of_features,
            "methods": list(self.results),
            "values": np.array([table[_COLUMNS].to_numpy() for table in self.results.values()]),
            "notes": [note.model_dump() for note in self.notes],
        }
        save_parts(folder, parts)

    @classmethod
    def load(cls, folder: Path) -> Self:
        parts = load_parts(folder)
        index = parts["columns"].index
        truth = Truth(pd.Series(parts["status"], index), parts["columns"], parts["of_features"])
        tables = (pd.DataFrame(values, index, _COLUMNS) for values in parts["values"])
        return cls(truth, dict(zip(parts["methods"], tables, strict=True)), [Note(**note) for note in parts["notes"]])


_COLUMNS = [*ICOBRA_SUFFIXES, "rank"]


def line_up_with_truth(truth: Truth, results: Results, notes: Sequence[Note] = ()) -> Evaluation:
    """Line results up with the truth. As in Soneson et al. (2016), IDs that it lacks, such as those of merged gene
    complexes, are left out, and the genes inside a complex count as not tested."""
    lined_up, notes = {}, list(notes)
    for name, table in results.items():
        rows = _rows_in(truth, table.index)
        unknown = table.index[rows < 0]
        if len(unknown) == len(table):
            raise InputError(
                f"The results '{name}' share no ID with the truth: they name {listing(table.index, 2) or 'nothing'}, "
                f"the truth {listing(truth.status.index, 2)}. Score genes against genes (genes.tsv) and features "
                "against features (features.tsv), with IDs from one annotation."
            )
        if len(unknown):
            text = f"{name}: {len(unknown):,} IDs are not in the truth and were left out ({listing(unknown, 2)})."
            notes.append(Note(text=text, level="warning" if len(unknown) > len(table) / 2 else "info"))
        if "q_value" not in table:
            notes.append(Note(text=f"{name} has only scores, so it has curves but no points at thresholds."))
        table = table[rows >= 0].set_axis(truth.status.index[rows[rows >= 0]])
        table = table.reindex(index=truth.status.index, columns=[*ICOBRA_SUFFIXES])
        lined_up[name] = table.assign(rank=ranks(table))
    return Evaluation(truth, lined_up, notes)


def _rows_in(truth: Truth, ids: pd.Index) -> np.ndarray:
    """Each ID's row of the truth, or -1. IDs may differ in their version; some tools give only gene names."""
    rows = match_ids(ids.to_series(), truth.status.index.to_series()).index
    if (rows < 0).all() and "gene_name" in truth.columns and not truth.of_features:
        names = truth.columns["gene_name"].reset_index(drop=True).dropna().drop_duplicates(keep=False)
        return pd.Series(names.index, names.array).reindex(ids, fill_value=-1).to_numpy()
    return rows


def ranks(table: pd.DataFrame) -> pd.Series:
    """By q-value, so that the curves pass through the points at thresholds, then p-value; else by score."""
    keys = table[["q_value", "p_value"]]
    if keys.isna().all(axis=None):
        return table["score"].rank(method="dense", ascending=False)
    q_rank, p_rank = (keys[name].rank(method="dense", na_option="bottom") for name in keys)
    return (q_rank * (len(keys) + 1) + p_rank).where(keys.notna().any(axis=1)).rank(method="dense")

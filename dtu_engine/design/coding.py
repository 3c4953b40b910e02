"""The model matrix of a design's fixed terms: treatment coding for factors, slopes and natural splines for numbers."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.design.elimination import independent_columns
from dtu_engine.design.terms import Term, columns_of
from dtu_engine.errors import InputError

Cell = Mapping[str, str | float]
"""A value for each of some columns, such as {"condition": "treated", "time": 24.0}."""

MAX_COLUMNS = 2000
USUAL_SPLINE_DF = 3


class Coding:
    """All columns that the terms give, including those that others absorb; `kept` are independent ones."""

    def __init__(self, samples: pd.DataFrame, terms: list[Term], splines: Mapping[str, int | None]) -> None:
        self.samples, self.terms = samples, terms
        used = columns_of(terms)
        self.levels = {name: list(samples[name].cat.categories) for name in used if samples[name].dtype == "category"}
        self.knots = {name: _knots(samples[name], df) for name, df in splines.items() if name in used}
        self._coded = {name: self._code(name, samples[name].tolist()) for name in used}
        columns = list(itertools.islice(self._columns(), MAX_COLUMNS + 1))
        if len(columns) > MAX_COLUMNS:
            raise InputError(
                f"The design has over {MAX_COLUMNS} coefficients. If a column with many levels names donors, write it "
                "as (1|column); if it holds measurements, set its type to a slope."
            )
        self.owner = [term for term, _ in columns]
        """For each column, its term."""
        self._parts = [parts for _, parts in columns]
        self.names = [" : ".join(self._label(*part) for part in parts) or "intercept" for parts in self._parts]
        self.full = self._product(self._coded)
        self.kept = independent_columns(self.full)

    @property
    def spline_df(self) -> dict[str, int]:
        return {name: len(knots) - 1 for name, knots in self.knots.items()}

    def _code(self, name: str, values: list[Any]) -> np.ndarray:
        """Values by codes: an indicator for each level, the distance from the mean, or a spline's basis."""
        if name in self.levels:
            codes = pd.Index(self.levels[name]).get_indexer(values)
            return codes[:, None] == np.arange(len(self.levels[name]))
        if name in self.knots:
            from scipy.interpolate import CubicSpline

            # Each coefficient is the curve's rise from the first knot to another.
            knots = self.knots[name]
            return CubicSpline(knots, np.eye(len(knots))[:, 1:], bc_type="natural")(values)
        return np.array(values)[:, None] - self.samples[name].to_numpy().mean()

    def _label(self, name: str, code: int) -> str:
        if name in self.levels:
            return f"{name} {self.levels[name][code]}"
        return f"{name} {self.knots[name][code + 1]:g}" if name in self.knots else name

    def _columns(self) -> Iterator[tuple[Term, tuple[tuple[str, int], ...]]]:
        """Each column's term, and the codes whose product it is."""
        present = {frozenset(term) for term in [(), *self.terms]}
        for term in [(), *self.terms]:
            codes = []
            for name in term:
                # A factor needs all its levels where the term without it is not in the model.
                first = int(name in self.levels and frozenset(term) - {name} in present)
                codes.append([(name, code) for code in range(first, self._coded[name].shape[1])])
            yield from ((term, parts) for parts in itertools.product(*codes))

    def _product(self, coded: Mapping[str, np.ndarray], columns: np.ndarray | None = None) -> np.ndarray:
        """Samples by columns, from the codes of some variables; the others count as 1."""
        chosen = self._parts if columns is None else [self._parts[at] for at in columns]
        matrix = np.ones((len(chosen), len(self.samples)))
        for column, parts in zip(matrix, chosen, strict=True):
            for name, code in parts:
                if name in coded:
                    column *= coded[name][:, code]
        return matrix.T

    def averaged_over(self, names: Collection[str], cell: Cell | None = None) -> np.ndarray:
        """The full matrix if every sample had the values of `cell`, and the sheet's mix of the columns `names`."""
        coded = self._coded | {name: self._code(name, [value]) for name, value in (cell or {}).items()}
        mixed = {name: coded.pop(name) for name in names if name not in (cell or {})}
        changed = np.flatnonzero([any(name in mixed or name in (cell or {}) for name in term) for term in self.owner])
        matrix = self.full.copy()
        matrix[:, changed] = self._product(coded, changed) * self._product(mixed, changed).mean(axis=0)
        return matrix

    def columns_of(self, terms: Collection[Term]) -> np.ndarray:
        """The part of the full matrix that belongs to the intercept and these terms."""
        return self.full[:, [not owner or owner in terms for owner in self.owner]]

    def rank(self, terms: Collection[Term]) -> int:
        return len(independent_columns(self.columns_of(terms)))

    def steps(self, name: str) -> list[str] | list[float]:
        """A factor's levels, a spline's knots, or for a slope two values one unit apart."""
        if name in self.levels:
            return self.levels[name]
        mean = float(self.samples[name].to_numpy().mean())
        return self.knots[name].tolist() if name in self.knots else [mean, mean + 1]


def _knots(values: pd.Series, df: int | None) -> np.ndarray:
    """Evenly spaced among the distinct values, from the first to the last."""
    distinct = np.unique(values)
    if len(distinct) <= (df or 1):
        raise InputError(
            f"A curve over '{values.name}' with {df or 1} degrees of freedom needs {(df or 1) + 1} different values, "
            f"and the sheet has {len(distinct)}."
        )
    return np.quantile(distinct, np.linspace(0, 1, (df or min(USUAL_SPLINE_DF, len(distinct) - 1)) + 1))


def restricted(rows: np.ndarray, full: np.ndarray, kept: np.ndarray) -> np.ndarray | None:
    """Hypotheses about the columns of `full`, restated for the `kept` ones; None if the samples leave them open."""
    own = rows[:, kept].round(12)
    if len(independent_columns(own.T)) < len(own):
        return None
    dropped = np.setdiff1d(np.arange(full.shape[1]), kept)
    aliases = np.linalg.lstsq(full[:, kept], full[:, dropped], rcond=None)[0] if len(dropped) else own.T[:, :0]
    return own if not len(dropped) or np.allclose(own @ aliases, rows[:, dropped], atol=1e-7) else None

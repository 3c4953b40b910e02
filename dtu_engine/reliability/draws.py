"""Choosing samples for subsets and mock comparisons, so that donors and batches stay balanced."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from dtu_engine.design.formula import build_design
from dtu_engine.design.model import Design
from dtu_engine.errors import InputError
from dtu_engine.reliability.options import MockKind
from dtu_engine.settings import Settings

_LADDER = (3, 5, 10, 25, 50, 100, 250)
_ATTEMPTS_PER_DRAW = 20
_MOCK_GROUPS = ("mock 1", "mock 2")
_TRUE_GROUP = "true group"


class Drawer:
    """Draws designs for one comparison of two groups. A draw that cannot be tested is replaced by another."""

    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        (self.contrast,) = design.contrasts
        self.design, self.rng = design, rng
        self.sheet = design.samples.astype(object).map(str)
        self.compared = [str(self.contrast.reference), str(self.contrast.tested)]
        self.sizes = self.sheet["condition"].value_counts()
        self.factors = [name for name in design.covariates if design.samples[name].dtype == "category"]
        blocks = [design.donor_column] if design.donor_column else self.factors
        self.block = self.sheet.groupby(blocks).ngroup() if blocks else pd.Series(0, self.sheet.index)

    @property
    def most(self) -> int:
        """The size of the smaller of the compared groups."""
        return int(self.sizes[self.compared].min())

    def usual_sizes(self) -> list[int]:
        smaller = [size for size in _LADDER if size < self.most] or [2] * (self.most > 2)
        return [*smaller, self.most]

    def subsets(self, size: int, count: int) -> list[Design]:
        """Up to `count` different designs with `size` samples of each group."""

        def draw() -> pd.DataFrame:
            return self.sheet[self.sheet.index.isin(self._matched(self.design.groups).head(size).stack().dropna())]

        return self._distinct(draw, count, self.design.formula, self.contrast.name)

    def mocks(self, size: int, count: int) -> tuple[MockKind, list[Design]]:
        """Comparisons of `size` against `size` samples in which nothing truly changes.

        They split one group if it is large enough and not paired. Otherwise each mock group takes half its samples
        from each true group, and the true group joins the design, which removes its effect.
        """
        terms = [":".join(term) for term in self.design.terms if "condition" not in term]
        large = [group for group in self.compared if self.sizes[group] >= 2 * size and not self.design.donor_column]
        if large:
            formula = " + ".join([*terms, "condition"])
            return "within one group", self._distinct(lambda: self._split(large[0], size), count, formula)
        formula = " + ".join([*terms, _TRUE_GROUP, "condition"])
        return "relabelled", self._distinct(lambda: self._relabel(size), count, formula)

    def _matched(self, groups: Sequence[str]) -> pd.DataFrame:
        """A column of samples per group, in random rows. Rows whose compared samples share a block come first."""
        order = self.rng.permutation(self.sheet.index)
        table = pd.DataFrame({"sample": order, "group": self.sheet["condition"][order].array})
        table["block"] = self.block[order].array
        table["turn"] = table.groupby(["group", "block"]).cumcount()
        rows = table.pivot(index=["block", "turn"], columns="group", values="sample")[list(groups)]
        rows = rows.iloc[self.rng.permutation(len(rows))]
        rows = rows.iloc[np.argsort(rows[self.compared].isna().any(axis=1).to_numpy(), kind="stable")]
        return pd.DataFrame({group: rows[group].dropna().reset_index(drop=True) for group in groups})

    def _split(self, group: str, size: int) -> pd.DataFrame:
        chosen = self.rng.permutation(self.sheet.index[self.sheet["condition"] == group])[: 2 * size]
        return self._labelled(self._by_block(chosen), np.arange(2 * size) % 2)

    def _relabel(self, size: int) -> pd.DataFrame:
        pairs = self._matched(self.compared).head(size).set_index(self.compared[0], drop=False)
        pairs = pairs.loc[self._by_block(pairs.index.to_numpy())]
        swapped = np.arange(size) % 2
        return self._labelled(pairs.to_numpy().T.ravel(), np.append(swapped, 1 - swapped))

    def _by_block(self, samples: np.ndarray) -> np.ndarray:
        """With each block's samples adjacent, so that alternating labels splits every block evenly."""
        rank = self.rng.permutation(self.block.max() + 1)
        return samples[np.argsort(rank[self.block[samples]], kind="stable")]

    def _labelled(self, samples: np.ndarray, sides: np.ndarray) -> pd.DataFrame:
        side = pd.Series(sides, samples).reindex(self.sheet.index).dropna().astype(int)
        sheet = self.sheet.loc[side.index]
        # The first sample decides which side is which, so that a split and its mirror image are one draw.
        labels = np.array(_MOCK_GROUPS)[side.to_numpy() ^ side.iloc[0]]
        return sheet.assign(**{_TRUE_GROUP: sheet["condition"], "condition": labels})

    def _distinct(self, draw: Callable[[], pd.DataFrame], count: int, formula: str, *contrast: str) -> list[Design]:
        numeric = [name for name in self.design.covariates if name not in self.factors]
        settings = Settings(design=formula, contrast=list(contrast), numeric=numeric, factor=self.factors)
        seen: set[object] = set()
        designs: list[Design] = []
        repeats = 0
        while len(designs) < count and repeats < _ATTEMPTS_PER_DRAW and len(seen) < _ATTEMPTS_PER_DRAW * count:
            sheet = draw()
            key = tuple(sheet["condition"].items())
            repeats = repeats + 1 if key in seen else 0
            if key in seen:
                continue
            seen.add(key)
            try:
                design = build_design(sheet, settings)
            except InputError:  # This draw confounds a covariate with the groups.
                continue
            if design.residual_df > 0:
                designs.append(design)
        return designs

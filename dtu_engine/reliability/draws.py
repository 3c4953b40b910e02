"""Choosing samples for subsets and mock comparisons, so that donors and batches stay balanced."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from dtu_engine.design.formula import build_design
from dtu_engine.design.model import Design
from dtu_engine.design.terms import formula_text, parse_formula
from dtu_engine.errors import InputError
from dtu_engine.reliability.options import MockKind
from dtu_engine.settings import Settings

_LADDER = (3, 5, 10, 25, 50, 100, 250)
_ATTEMPTS_PER_DRAW = 20
_MOCK_GROUPS = ("mock 1", "mock 2")
_TRUE_GROUP, _MOCK_GROUP = "true group", "mock group"


class Resampler:
    """Draws designs for one comparison of two groups. A draw that cannot be tested is replaced by another.

    What is drawn is a replicate: a sample, or all samples that one donor has in one group, named after the first.
    """

    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        (self.contrast,) = design.contrasts
        self.design, self.rng = design, rng
        self.sheet = design.samples.astype(object).map(str)
        self.formula = parse_formula(design.formula, list(self.sheet))
        self.focused = design.focused(self.contrast)
        self.compared = [str(self.contrast.reference), str(self.contrast.tested)]
        groups, names = self.focused.sample_groups.astype(str), self.sheet.index.to_series()
        donors = self.sheet[design.donor_column] if design.donor_column else names
        self.replicate = names.groupby([donors, groups]).transform("first")
        """For each sample, its replicate."""
        self.group = groups[self.replicate.unique()]
        self.true_group = self.sheet.groupby(list(self.focused.grouping.columns)).ngroup()
        """For each sample. A compared group such as 'rest' pools several of these, which truly differ."""
        self.sizes = self.group.value_counts()
        self.factors = [name for name in self.formula.columns if design.samples[name].dtype == "category"]
        self.is_paired = self.contrast.replication == "within donors"
        shared = [name for name in self.focused.covariates if name in self.factors and name != design.donor_column]
        blocks = [design.donor_column] if self.is_paired else [name for name in shared if self._is_constant(name)]
        self.block = self.sheet.groupby(blocks).ngroup() if blocks else pd.Series(0, self.sheet.index)

    def _is_constant(self, column: str) -> bool:
        """Whether it has one value in each replicate, and some replicates share theirs."""
        values = self.sheet[column]
        return values.groupby(self.replicate).nunique().max() == 1 and values.nunique() < len(self.group)

    @property
    def most(self) -> int:
        """The size of the smaller of the compared groups."""
        return int(self.sizes[self.compared].min())

    def usual_sizes(self) -> list[int]:
        ladder = _LADDER if self.most > _LADDER[0] else (2,)
        return [*(size for size in ladder if size < self.most), self.most]

    def subsets(self, size: int, count: int) -> list[Design]:
        """Up to `count` different designs with `size` replicates of each group."""

        def draw() -> pd.DataFrame:
            return self.sheet[self.replicate.isin(self._matched(self.focused.groups).head(size).stack().dropna())]

        main = self.design.grouping.columns
        return self._distinct(draw, count, self.design.formula, main[0] if main else None, self.contrast.name)

    def mocks(self, size: int, count: int) -> tuple[MockKind, list[Design]]:
        """Comparisons of `size` against `size` samples in which nothing truly changes.

        They split one group if it is large enough and not paired. Otherwise each mock group takes half its samples
        from each true group, and the true group joins the design, which removes its effect.
        """
        tested = set(self.focused.grouping.columns)
        terms = [term for term in self.formula.terms if not tested & set(term)]
        curves = {name: df for name, df in self.formula.splines.items() if df}
        large = [group for group in self.compared if self.sizes[group] >= 2 * size and not self.is_paired]
        if large:
            if self.true_group[self.focused.sample_groups == large[0]].nunique() > 1:  # It pools several groups.
                terms = [*terms, (_TRUE_GROUP,)]
            formula = formula_text([*terms, (_MOCK_GROUP,)], self.formula.donor, curves)
            return "within one group", self._distinct(lambda: self._split(large[0], size), count, formula, _MOCK_GROUP)
        formula = formula_text([*terms, (_TRUE_GROUP,), (_MOCK_GROUP,)], self.formula.donor, curves)
        return "relabelled", self._distinct(lambda: self._relabel(size), count, formula, _MOCK_GROUP)

    def _matched(self, groups: Sequence[str]) -> pd.DataFrame:
        """A column of replicates per group, in random rows. Rows whose compared ones share a block come first."""
        order = self.rng.permutation(self.group.index)
        table = pd.DataFrame({"sample": order, "group": self.group[order].array})
        table["block"] = self.block[order].array
        table["turn"] = table.groupby(["group", "block"]).cumcount()
        rows = table.pivot(index=["block", "turn"], columns="group", values="sample")[list(groups)]
        rows = rows.iloc[self.rng.permutation(len(rows))]
        rows = rows.iloc[np.argsort(rows[self.compared].isna().any(axis=1).to_numpy(), kind="stable")]
        return pd.DataFrame({group: rows[group].dropna().reset_index(drop=True) for group in groups})

    def _split(self, group: str, size: int) -> pd.DataFrame:
        chosen = self._by_block(self.rng.permutation(self.group.index[self.group == group])[: 2 * size])
        return self._labelled(chosen[np.argsort(self.true_group[chosen].array, kind="stable")], np.arange(2 * size) % 2)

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
        side = self.replicate.map(pd.Series(sides, samples)).dropna().astype(int)
        sheet = self.sheet.loc[side.index]
        # The first sample decides which side is which, so that a split and its mirror image are one draw.
        labels = np.array(_MOCK_GROUPS)[side.to_numpy() ^ side.iloc[0]]
        return sheet.assign(**{_TRUE_GROUP: self.true_group.map("group {}".format), _MOCK_GROUP: labels})

    def _distinct(
        self, draw: Callable[[], pd.DataFrame], count: int, formula: str, compare: str | None, *contrast: str
    ) -> list[Design]:
        numeric = [name for name in self.formula.columns if name not in self.factors]
        settings = Settings(design=formula, compare=compare, contrast=[*contrast], numeric=numeric, factor=self.factors)
        seen: set[object] = set()
        designs: list[Design] = []
        repeats = 0
        while len(designs) < count and repeats < _ATTEMPTS_PER_DRAW and len(seen) < _ATTEMPTS_PER_DRAW * count:
            sheet = draw()
            key = tuple(sheet.iloc[:, -1].items())  # The samples, with their mock groups if they have any.
            repeats = repeats + 1 if key in seen else 0
            if key in seen:
                continue
            seen.add(key)
            try:
                design = build_design(sheet, settings)
            except InputError:  # This draw confounds a covariate with the groups.
                continue
            if all(stratum.design.residual_df > 0 for stratum in design.strata):
                designs.append(design)
        return designs

"""From questions to contrasts: their rows, their groups, and the stratum in which each is tested."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dtu_engine.design.coding import Cell, Coding, restricted
from dtu_engine.design.covariates import TIME_WORDS, is_named_like
from dtu_engine.design.donors import Donors, level_codes, lies_within
from dtu_engine.design.elimination import independent_columns
from dtu_engine.design.model import Contrast, Curve, Design, DonorMeans, Grouping, Stratum
from dtu_engine.design.questions import Question
from dtu_engine.design.terms import Term, columns_of
from dtu_engine.errors import InputError, listing

ALL_SAMPLES = "all samples"
CURVE_POINTS = 25
TOLERATED_INFLATION = 0.02


class Contrasts:
    """Builds the contrasts of one model. `main` is the tested column, and `donors` is None if they are plain terms."""

    def __init__(self, coding: Coding, main: str, donors: Donors | None) -> None:
        self.coding, self.main, self.donors = coding, main, donors
        self.samples = coding.samples
        self._rows: dict[frozenset[tuple[str, str | float]], np.ndarray] = {}
        self._own = self._cells((main,) if main in coding.levels else (), {})
        self.grouping = self._for_model(self._own)

    def _row(self, cell: Cell) -> np.ndarray:
        """The mean row of the full matrix if every sample had these values."""
        key = frozenset(cell.items())
        if key not in self._rows:
            self._rows[key] = self.coding.averaged_over(self.donors.within if self.donors else (), cell).mean(axis=0)
        return self._rows[key]

    def _hypotheses(self, question: Question) -> np.ndarray:
        return np.array([sum(weight * self._row(cell) for weight, cell in own) for own in question.hypotheses])

    def _of_model(self, rows: np.ndarray) -> np.ndarray:
        """From the columns of the full matrix to those of the design's."""
        kept = rows[..., self.coding.kept]
        return self.donors.extended(kept) if self.donors else kept

    def _for_model(self, grouping: Grouping) -> Grouping:
        return replace(grouping, rows=self._of_model(grouping.rows))

    def _cells(self, columns: Term, fixed: Cell) -> Grouping:
        """The combinations of these factors that have samples, with rows over the full matrix."""
        if not columns:
            return Grouping((), (ALL_SAMPLES,), np.zeros(len(self.samples), np.int64), self._row(fixed)[None])
        grouped = self.samples.groupby(list(columns), observed=True)
        cells = grouped.size().index.to_frame().to_dict("records")
        names = tuple(", ".join(cell.values()) for cell in cells)
        rows = np.array([self._row({**fixed, **cell}) for cell in cells])
        return Grouping(columns, names, grouped.ngroup().to_numpy(np.int64), rows)

    def _matching(self, cells: list[Cell], numbers: Cell | None = None) -> np.ndarray:
        """The samples that have the levels of any of the cells, and these values of numeric columns."""
        matching = np.zeros(len(self.samples), bool)
        for cell in cells:
            wanted = {name: cell[name] for name in self.coding.levels if name in cell} | dict(numbers or {})
            matching |= np.all([self.samples[name] == value for name, value in wanted.items()], axis=0)
        return matching

    def _fixed_numbers(self, question: Question) -> Cell:
        """The numeric columns that have one value throughout, as in `ko vs wt at time=24`."""
        first, *cells = question.cells
        numeric = {name: value for name, value in first.items() if name not in self.coding.levels}
        return {name: value for name, value in numeric.items() if all(cell.get(name) == value for cell in cells)}

    def _groups(self, question: Question) -> Grouping:
        """The groups that a question is about. Each of its sides is one of them."""
        factors = [name for name in question.columns if name in self.coding.levels]
        fixed, merged = self._fixed_numbers(question), [side for side in question.sides if len(side.cells) > 1]
        if factors in ([], [self.main]) and not fixed and not merged:
            return self._own
        if not question.sides:  # What a donor passes through comes last, so that its samples are drawn side by side.
            within = self.donors.within if self.donors else []
            factors.sort(key=lambda name: (is_named_like(name, TIME_WORDS), name in within, name == self.main))
        cells = self._cells(tuple(factors), fixed)
        labels, rows = np.array(cells.names, object)[cells.index], dict(zip(cells.names, cells.rows, strict=True))
        for side in question.sides:
            labels[self._matching(side.cells)] = side.name
            rows[side.name] = np.mean([self._row(cell) for cell in side.cells], axis=0)
        first = [side.name for side in question.sides] if merged else []
        names = [name for name in dict.fromkeys([*first, *rows]) if name in labels]
        index = pd.Index(names).get_indexer(labels).astype(np.int64)
        return Grouping(cells.columns, tuple(names), index, np.array([rows[name] for name in names]))

    def _curve(self, question: Question, groups: Grouping) -> Curve | None:
        name = next((name for name in question.columns if name not in self.coding.levels), None)
        if name is None:
            return None
        values = self.samples[name]
        points = np.linspace(values.min(), values.max(), CURVE_POINTS if name in self.coding.knots else 2)
        cells = self.samples[list(groups.columns)].iloc[np.unique(groups.index, return_index=True)[1]]
        rows = [[self._row({**cell, name: point}) for point in points] for _, cell in cells.iterrows()]
        return Curve(name, points, self._of_model(np.array(rows)))

    def contrast(self, question: Question, donor_column: str | None) -> Contrast:
        rows = restricted(self._hypotheses(question), self.coding.full, self.coding.kept)
        if rows is None:
            raise self._undetermined(question)
        groups, involved = self._groups(question), self._matching(question.cells)
        reference, tested = [side.name for side in question.sides] or (None, None)
        contrast = Contrast(
            question.name,
            question.description,
            self.donors.extended(rows) if self.donors else rows,
            reference,
            tested,
            grouping=None if groups is self._own else self._for_model(groups),
            curve=self._curve(question, groups),
            units=int(involved.sum()),
            among=tuple(groups.names[at] for at in np.unique(groups.index[involved])) if question.rows else (),
        )
        if donor_column is None:
            return contrast
        donors = level_codes(self.samples, (donor_column,))[involved]
        parts = donor_column.split(":")
        is_set = all((name,) in self.coding.terms for name in parts)
        if not self._is_within(question):
            return replace(contrast, replication="between sets" if is_set else "between donors", units=len(set(donors)))
        if is_set:  # A donor has several sets, and is counted once.
            donors = level_codes(self.samples, (parts[-1],))[involved]
        values = pd.Series(level_codes(self.samples, question.columns)[involved])
        return replace(contrast, replication="within donors", units=int((values.groupby(donors).nunique() > 1).sum()))

    def _is_within(self, question: Question) -> bool:
        """With a few pairs among many unpaired donors, the comparison between donors is the better informed."""
        if self.donors is None:
            return True
        rows, involved = self._hypotheses(question)[:, self.coding.kept], self._matching(question.cells)
        varying = any(self.donors.varies_within(name, involved) for name in question.columns)
        return varying and self.donors.cancel_in(rows)

    def _undetermined(self, question: Question) -> InputError:
        coding = self.coding
        own = [term for term in coding.terms if set(term) <= set(question.columns)]
        others = [term for term in coding.terms if not set(term) & set(question.columns)]

        def hide(terms: list[Term]) -> bool:
            return coding.rank([*terms, *own]) - coding.rank(terms) < coding.rank(own) - 1

        if hide(others):
            return confounded([term for term in others if hide([term])] or others, question)
        return InputError(
            f"'{question.name}' cannot be estimated: the sheet has no sample for some combination of "
            f"{listing(columns_of(coding.terms))}. Ask for a comparison that has samples on both sides."
        )

    def strata(self, design: Design, questions: list[Question]) -> tuple[Stratum, ...]:
        """Contrasts that can share one fit are put together."""
        found: dict[object, Stratum] = {}
        for position, (question, whole) in enumerate(zip(questions, design.contrasts, strict=True)):
            for part in self._parts(question):
                contrast = whole if part is question else self.contrast(part, design.donor_column)
                own, means = design.focused(contrast), None
                if not self._is_within(part):
                    own, means = self._between(design, part, contrast)
                alone = position if own.contrasts[0].inflation else None
                key = own.grouping.names, own.grouping.rows.tobytes(), means and str(means.members), alone
                if earlier := found.get(key):
                    own = replace(own, contrasts=(*earlier.design.contrasts, *own.contrasts))
                found[key] = Stratum(own, (*(earlier.answers if earlier else ()), position), means)
        return tuple(found.values())

    def _parts(self, question: Question) -> list[Question]:
        """Any difference between patients' two tissues and unpaired controls lies partly within donors."""
        if not self.donors or not question.rows or self._is_within(question):
            return [question]
        involved = self._matching(question.cells)
        is_between = lies_within(self.donors.codes[involved], self._groups(question).index[involved])
        return [question] if is_between else question.rows

    def _between(self, design: Design, question: Question, contrast: Contrast) -> tuple[Design, DonorMeans]:
        """The design with one sample for each donor."""
        assert self.donors is not None
        groups, fixed = self._groups(question), self._fixed_numbers(question)
        chosen = self.donors.one_group_each(groups.index, self._matching(question.cells, fixed))
        if not chosen.any():
            raise InputError(f"'{question.name}' compares donors, so it needs samples that have just that value.")
        full, means = self.donors.means(chosen, question.columns)
        kept = independent_columns(full)
        if (rows := restricted(self._hypotheses(question), full, kept)) is None:
            raise InputError(
                f"'{question.name}' cannot be estimated from one value for each '{self.donors.column}': some of its "
                "groups have no donor of their own, or differ in a covariate too. Compare two groups at a time."
            )
        matrix = np.ascontiguousarray(full[:, kept])
        firsts = self.samples.index.get_indexer([members[0] for members in means.members.values()])
        present, index = np.unique(groups.index[firsts], return_inverse=True)
        names = tuple(groups.names[at] for at in present)
        grouping = Grouping(groups.columns, names, index.astype(np.int64), groups.rows[present][:, kept])
        inflation = self._inflation(means, rows @ np.linalg.pinv(matrix))
        own = Design(
            samples=self.samples.iloc[firsts].set_axis([*means.members]),
            formula=design.formula,
            terms=tuple(dict.fromkeys(self.coding.owner[at] for at in kept[1:])),
            matrix=matrix,
            columns=tuple(self.coding.names[at] for at in kept),
            contrasts=(replace(contrast, matrix=rows, grouping=None, curve=None, inflation=inflation),),
            grouping=grouping,
        )
        return own, means

    def _inflation(self, means: DonorMeans, weights: np.ndarray) -> float:
        """It is large only where the groups differ in what was sampled, such as in their time points."""
        of_samples = np.zeros((len(weights), len(self.samples)))
        for weight, members in zip(weights.T, means.members.values(), strict=True):
            of_samples[:, self.samples.index.get_indexer(members)] = weight[:, None] / len(members)
        inflation = float(np.sum((of_samples @ means.imbalance @ means.solver) ** 2) / np.sum(of_samples**2))
        return inflation if inflation > TOLERATED_INFLATION else 0.0


def confounded(culprits: list[Term], question: Question) -> InputError:
    names = listing(":".join(term) for term in culprits)
    return InputError(
        f"The sheet's {names} and {listing(question.columns)} are confounded: no test can tell their effects apart, "
        f"so a call in '{question.name}' could be due to either. Add samples so that the groups share the values of "
        f"{names}, or ask for a comparison that does."
    )

"""From a sample sheet and a formula to a Design.

Formulas come from the network, so they are never evaluated: they are split at `+`, `*` and `:`, and every piece
must be the name of a sheet column.
"""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.catalog.methods import METHODS
from dtu_engine.design.covariates import typed_samples
from dtu_engine.design.model import ANY_DIFFERENCE, Contrast, Design, independent_columns
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.settings import Settings

Term = tuple[str, ...]
CONDITION: Term = ("condition",)

MAX_CROSSED = 4
MAX_COLUMNS = 2000


def parse_formula(formula: str, columns: list[str]) -> list[Term]:
    """The terms of a formula, main effects first. `condition` must be in one of them."""
    by_lower_case = {name.lower(): name for name in columns}

    def column(piece: str) -> str:
        name = piece.strip().strip("`")
        if name in columns or name.lower() in by_lower_case:
            return name if name in columns else by_lower_case[name.lower()]
        raise InputError(
            f"The design '{formula}' holds '{name}', which is no column of the sample sheet. "
            f"Use the columns {listing(columns, 12)}, joined by +, : and *."
        )

    terms: dict[frozenset[str], Term] = {}
    for summand in formula.strip().removeprefix("~").split("+"):
        if summand.strip() == "1":
            continue
        crossed = [[column(piece) for piece in part.split(":")] for part in summand.split("*")]
        if sum(map(len, crossed)) > MAX_CROSSED:
            raise InputError(f"The design '{formula}' crosses more than {MAX_CROSSED} columns. Use fewer in one term.")
        for size in range(1, len(crossed) + 1):
            for chosen in itertools.combinations(crossed, size):
                term = tuple(dict.fromkeys(itertools.chain(*chosen)))
                terms.setdefault(frozenset(term), term)
    if not any("condition" in term for term in terms):
        raise InputError(f"The design '{formula}' lacks 'condition'. Add it, as in '~ batch + condition'.")
    return sorted(terms.values(), key=len)


def build_design(sheet: pd.DataFrame, settings: Settings) -> Design:
    """Check a design against the sheet (text, indexed by sample) and set up its matrix and contrasts."""
    terms = parse_formula(settings.design, list(sheet.columns))
    samples, notes = typed_samples(sheet, settings, used={name for term in terms for name in term})
    model = _Model(samples, terms)
    fitted = {name for term in model.terms for name in term}
    groups = list(samples["condition"].cat.categories)
    contrasts = [model.named(name) for name in settings.contrast or model.default_contrasts()]
    if not settings.contrast and METHODS[settings.method].designs != "any":
        contrasts = [contrast for contrast in contrasts if contrast.reference is not None]
    return Design(
        samples=samples,
        formula="~ " + " + ".join(":".join(term) for term in model.terms),
        terms=tuple(model.terms),
        matrix=np.ascontiguousarray(model.full[:, model.kept]),
        columns=tuple(model.names[position] for position in model.kept),
        contrasts=tuple({contrast.name: contrast for contrast in contrasts}.values()),
        group_rows=np.array([model.mean_row({"condition": group})[model.kept] for group in groups]),
        notes=[note for name, note in notes.items() if name in fitted] + model.notes,
    )


class _Model:
    """Treatment coding of the terms, with the columns that others absorb set aside."""

    def __init__(self, samples: pd.DataFrame, terms: list[Term]) -> None:
        self.size = len(samples)
        self.terms = terms
        self.levels: dict[str, list[str]] = {}
        self.values: dict[str, np.ndarray] = {}
        """A factor's codes, or a number's distance from its mean."""
        for name in {name for term in terms for name in term}:
            column = samples[name].array
            if isinstance(column, pd.Categorical):
                self.levels[name], self.values[name] = list(column.categories), column.codes
            else:
                self.values[name] = np.asarray(column) - np.mean(np.asarray(column))
        self.notes: list[Note] = []
        self._code()
        self._refuse_confounding()
        self._drop_absorbed()
        self._code()

    def _code(self) -> None:
        columns = list(itertools.islice(self._columns(self.values), MAX_COLUMNS + 1))
        if len(columns) > MAX_COLUMNS:
            raise InputError(f"The design has over {MAX_COLUMNS} coefficients. Remove a term with many levels.")
        self.owner = [term for term, _, _ in columns]
        self.names = [name for _, name, _ in columns]
        self.full = np.column_stack([values for _, _, values in columns])
        self.kept = independent_columns(self.full)

    def _columns(self, values: Mapping[str, np.ndarray]) -> Iterator[tuple[Term, str, np.ndarray]]:
        yield (), "intercept", np.ones(self.size)
        present = {frozenset(term) for term in [(), *self.terms]}
        for term in self.terms:
            codings = []
            for name in term:
                if name in self.levels:
                    # A factor needs all its levels where the term without it is not in the model.
                    first = int(frozenset(term) - {name} in present)
                    levels = list(enumerate(self.levels[name]))[first:]
                    codings.append([(f"{name} {level}", 1.0 * (values[name] == code)) for code, level in levels])
                else:
                    codings.append([(name, values[name])])
            for parts in itertools.product(*codings):
                yield term, " : ".join(label for label, _ in parts), np.prod([part for _, part in parts], axis=0)

    def _rank(self, terms: list[Term]) -> int:
        return len(independent_columns(self.full[:, [owner in [(), *terms] for owner in self.owner]]))

    def _refuse_confounding(self) -> None:
        if CONDITION not in self.terms:
            return
        others = [term for term in self.terms if "condition" not in term]

        def hides_condition(terms: list[Term]) -> bool:
            return self._rank([*terms, CONDITION]) - self._rank(terms) < self._rank([CONDITION]) - 1

        if hides_condition(others):
            culprits = [term for term in others if hides_condition([term])] or others
            names = listing(":".join(term) for term in culprits)
            raise InputError(
                f"The sheet's {names} and 'condition' are confounded: no test can tell their effects apart. "
                f"Remove {names} from the design, or add samples so that the groups share its values."
            )

    def _drop_absorbed(self) -> None:
        """Drop each covariate that adds nothing to the others, as sex adds nothing to donor."""
        covariates = [term for term in self.terms if "condition" not in term]
        rank = self._rank(covariates)
        for term in covariates[::-1]:
            others = [other for other in covariates if other != term]
            if self._rank(others) < rank:
                continue
            covariates = others
            # An interaction keeps its main effects, which decide how it is coded.
            if any(set(term) < set(other) for other in self.terms):
                continue
            causes = [other for other in others if self._rank([other, term]) == self._rank([other])] or others
            varies = self._rank([term]) > 1
            why = f"it follows from {listing(map(':'.join, causes))}" if varies else "it is the same in every sample"
            self.notes.append(Note(text=f"'{':'.join(term)}' was dropped from the design: {why}.", level="warning"))
            self.terms = [other for other in self.terms if other != term]

    def mean_row(self, fixed: Mapping[str, str | float]) -> np.ndarray:
        """The mean row of the full matrix if every sample had these values."""
        values = dict(self.values)
        for name, value in fixed.items():
            values[name] = np.full(self.size, self.levels[name].index(value) if isinstance(value, str) else value)
        return np.array([column.mean() for _, _, column in self._columns(values)])

    def _levels(self, name: str) -> list[str] | list[float]:
        """A factor's levels; for a number, two values one unit apart."""
        return self.levels.get(name) or [0.0, 1.0]

    def default_contrasts(self) -> list[str]:
        reference, *others = self._levels("condition")
        names = [f"{level} vs {reference}" for level in others] + [ANY_DIFFERENCE] * (len(others) > 1)
        crossed = [term for term in self.terms if "condition" in term and len(term) > 1]
        return names + [":".join(term) for term in crossed if CONDITION in self.terms]

    def named(self, name: str) -> Contrast:
        """The contrast that a user's wording stands for."""
        groups = [str(level) for level in self._levels("condition")]
        wording = re.sub(r"(\s+|_)(vs\.?|versus)(\s+|_)", " vs ", name.strip(), flags=re.IGNORECASE).lower()
        pairs = {f"{tested} vs {base}".lower(): (tested, base) for tested, base in itertools.permutations(groups, 2)}
        if pair := pairs.get(name.lower()) or pairs.get(wording):
            return self._pair(*pair)
        if wording in ("any", ANY_DIFFERENCE, "condition"):
            if len(groups) == 2:
                return self._pair(groups[1], groups[0])
            words = f"Any difference between {listing(groups, 12)}; changes are those of the two most different groups."
            return Contrast(ANY_DIFFERENCE, words, self._differences(CONDITION, ANY_DIFFERENCE))
        for term in self.terms:
            if {part.strip() for part in wording.split(":")} == {part.lower() for part in term}:
                return Contrast(":".join(term), self._describe(term), self._differences(term, ":".join(term)))
        choices = [f"{groups[1]} vs {groups[0]}", "any", *(":".join(term) for term in self.terms if term != CONDITION)]
        raise InputError(
            f"The contrast '{name}' fits neither the groups ({listing(groups, 12)}) nor a term of the design. "
            f"Write it like {listing(choices, 12)}."
        )

    def _pair(self, tested: str, reference: str) -> Contrast:
        name = f"{tested} vs {reference}"
        row = self.mean_row({"condition": tested}) - self.mean_row({"condition": reference})
        words = f"'{tested}' against the reference '{reference}': a positive change means higher in '{tested}'."
        return Contrast(name, words, self._estimable(row[None], name), reference, tested)

    def _differences(self, term: Term, name: str) -> np.ndarray:
        """Each level minus the first; for an interaction, the differences of those differences."""
        levels = [self._levels(column) for column in term]
        rows = []
        for others in itertools.product(*(values[1:] for values in levels)):
            ends: list[list[tuple[int, Any]]] = [
                [(1, other), (-1, values[0])] for other, values in zip(others, levels, strict=True)
            ]
            rows.append(
                sum(
                    np.prod([sign for sign, _ in corner])
                    * self.mean_row({column: value for column, (_, value) in zip(term, corner, strict=True)})
                    for corner in itertools.product(*ends)
                )
            )
        return self._estimable(np.array(rows), name)

    def _estimable(self, rows: np.ndarray, name: str) -> np.ndarray:
        """Restrict hypotheses to the kept columns, if the samples determine them."""
        aliases = np.linalg.lstsq(self.full[:, self.kept], self.full, rcond=None)[0]
        kept = rows[:, self.kept].round(12)
        if not np.allclose(kept @ aliases, rows, atol=1e-7) or len(independent_columns(kept.T)) < len(kept):
            raise InputError(
                f"'{name}' cannot be estimated: the sheet has no sample for some combination of "
                f"{listing(dict.fromkeys(itertools.chain(*self.terms)))}. Simplify the design or the contrast."
            )
        return kept

    def _describe(self, term: Term) -> str:
        levels = [self._levels(name) for name in term]
        if any(len(values) > 2 for values in levels):
            kind = "interaction of" if len(term) > 1 else "difference between the levels of"
            return f"Any {kind} {listing(term)}."
        steps = {
            name: f"'{high}' minus '{low}'" if isinstance(high, str) else f"the change per unit of '{name}'"
            for name, (low, high) in zip(term, levels, strict=True)
        }
        if len(term) == 1:
            return f"The effect of '{term[0]}': changes are {steps[term[0]]}."
        first, *rest = sorted(term, key=lambda name: name != "condition")
        return (
            f"How the effect of '{first}' ({steps[first]}) depends on {listing(rest)}: "
            f"changes are that effect's difference, {' and '.join(steps[name] for name in rest)}."
        )

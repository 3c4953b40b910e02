"""From the wording of a contrast, such as `treated vs control at 24h`, to the means that it compares."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dtu_engine.design.coding import Cell, Coding
from dtu_engine.design.model import ANY_DIFFERENCE
from dtu_engine.design.terms import Term, columns_of
from dtu_engine.errors import InputError, in_words, listing

Hypothesis = list[tuple[float, Cell]]
"""Weights of cells whose weighted means add up to zero."""

_VERSUS = re.compile(r"(?:\s+|_)(?:vs\.?|versus)(?:\s+|_)", re.IGNORECASE)
_AT = re.compile(r"\s+(?:at|in|within)\s+", re.IGNORECASE)
_AND = re.compile(r"\s*[,+]\s*|\s+and\s+", re.IGNORECASE)
_OTHERS = ("rest", "the rest", "others", "the others")


@dataclass(frozen=True)
class Side:
    """What stands on one side of `vs`: one level, or the mean of several."""

    name: str
    cells: list[Cell]


@dataclass(frozen=True)
class Question:
    name: str
    description: str
    hypotheses: list[Hypothesis]
    sides: tuple[Side, ...] = ()
    """The reference and the tested side, where two means are compared."""
    rows: list["Question"] = field(default_factory=list)
    """For any difference between several levels, each level against the first."""

    @property
    def cells(self) -> list[Cell]:
        return [cell for hypothesis in self.hypotheses for _, cell in hypothesis]

    @property
    def columns(self) -> Term:
        """The sheet's columns that the question is about."""
        return tuple(columns_of(tuple(cell) for cell in self.cells))


class Wording:
    """Reads contrasts against one design. `tested` are the columns that are tested by default, the main one last."""

    def __init__(self, coding: Coding, tested: Sequence[str]) -> None:
        self.coding, self.tested, self.main = coding, tested, tested[-1]
        self.factors = sorted(coding.levels, key=lambda name: (name != self.main, name not in tested))

    def defaults(self) -> list[Question]:
        """Each tested column on its own, then its interactions and the curves in those."""
        questions = []
        for name in reversed(self.tested):
            if name in self.coding.levels:
                reference, *others = self.coding.levels[name]
                questions += [self._pair(name, [level], [reference]) for level in others]
                questions += [self._term((name,))] if len(others) > 1 else []
            else:
                questions.append(self._term((name,)))
        main_effects = [name for name in self.tested if (name,) in self.coding.terms]
        crossed = [term for term in self.coding.terms if len(term) > 1 and set(term) & set(main_effects)]
        curves = [(name,) for name in columns_of(crossed) if name in self.coding.knots]
        return questions + [self._term(term) for term in [*curves, *crossed]]

    def read(self, text: str) -> Question:
        if question := self._read(text.strip()):
            return question
        groups = self.coding.levels.get(self.main, [])
        examples = [f"{groups[1]} vs {groups[0]}", "any"] if groups else []
        examples += [":".join(term) for term in self.coding.terms if term != (self.main,) or not groups]
        raise InputError(
            f"The contrast '{text}' fits neither the groups ({listing(groups, 12) or 'there are none'}) nor a term of "
            f"the design. Write it like {listing(examples, 12)}."
        )

    def _read(self, text: str) -> Question | None:
        if question := self._simple(text):
            return question
        for what, where in _halves(_AT, text):
            if (cell := self._cell(where)) and (question := self._simple(what)):
                return None if set(cell) & set(question.columns) else self._within(question, cell)
        for first, second in _halves(re.compile(r"(?<=\))\s*(?:vs\.?|versus|-)\s*(?=\()", re.IGNORECASE), text):
            tested, reference = self._read(first[1:-1].strip()), self._read(second[1:-1].strip())
            if tested and reference and len(tested.hypotheses) == len(reference.hypotheses) == 1:
                return _difference(tested, reference)
        return None

    def _simple(self, text: str) -> Question | None:
        """Two sides, or a term."""
        for name in self.factors:
            own = re.sub(rf"^{re.escape(name)}(:\s*|\s+)", "", text, flags=re.IGNORECASE)
            for first, second in [*_halves(_VERSUS, text), *_halves(_VERSUS, own)]:
                tested = self._levels(name, first, [])
                reference = self._levels(name, second, tested)
                if tested and reference and not set(tested) & set(reference):
                    if own == text:
                        self._refuse_ambiguity(name, [*tested, *reference], text)
                    return self._pair(name, tested, reference)
        if text.lower() in ("any", ANY_DIFFERENCE):
            text = self.main
        named = {part.strip().strip("`").lower() for part in text.split(":")}
        for term in [*self.coding.terms, (self.main,)]:
            if named == {name.lower() for name in term} or text == ":".join(term):
                return self._term(term)
        return None

    def _level(self, name: str, text: str) -> str | None:
        levels = self.coding.levels[name]
        return text if text in levels else next((level for level in levels if level.lower() == text.lower()), None)

    def _levels(self, name: str, text: str, opposite: list[str]) -> list[str]:
        """One level, several joined by +, or all but the `opposite` ones; empty if the text is none of these."""
        if level := self._level(name, text.strip()):
            return [level]
        if opposite and text.strip().lower() in _OTHERS:
            return [level for level in self.coding.levels[name] if level not in opposite]
        found = [self._level(name, part) for part in _AND.split(text.strip().strip("()"))]
        return [] if None in found else list(dict.fromkeys(map(str, found)))

    def _sharing(self, levels: list[str]) -> list[str]:
        """The factors that have all these levels, as two treatments that are each 'yes' or 'no' do."""
        return [name for name in self.factors if all(self._level(name, level) for level in levels)]

    def _refuse_ambiguity(self, name: str, levels: list[str], text: str) -> None:
        sharing = self._sharing(levels)
        if len(sharing) > 1 and [other for other in sharing if other in self.tested] != [name]:
            raise InputError(
                f"The contrast '{text}' fits the columns {listing(sharing)}. Name one, as in '{name}: {text}'."
            )

    def _cell(self, text: str) -> Cell | None:
        """Such as `24h`, `time=24` or `ko, 24h`."""
        if cell := self._value(text):
            return cell
        parts = [self._value(part) for part in _AND.split(text)]
        return {name: value for part in parts for name, value in part.items()} if all(parts) else None

    def _value(self, text: str) -> Cell:
        found: dict[str, str | float] = {}
        for name in columns_of(self.coding.terms):
            own = re.sub(rf"^{re.escape(name)}(\s*=\s*|\s+)", "", text.strip(), flags=re.IGNORECASE)
            value = self._level(name, own) if name in self.coding.levels else self._number(name, own)
            if value is not None and own != text.strip():
                return {name: value}
            if value is not None:
                found[name] = value
        if len(found) > 1:
            raise InputError(f"'{text}' fits the columns {listing(found)}. Name one, as in '{[*found][-1]}={text}'.")
        return found

    def _number(self, name: str, text: str) -> float | None:
        """Only within the range of the sheet."""
        number, values = re.fullmatch(r"(-?\d+\.?\d*) ?[a-zA-Z]*", text), self.coding.samples[name]
        return float(number[1]) if number and values.min() <= float(number[1]) <= values.max() else None

    def _pair(self, name: str, tested: list[str], reference: list[str]) -> Question:
        before, after = (
            Side(" + ".join(levels), [{name: level} for level in levels]) for levels in (reference, tested)
        )
        if len(reference) > 1 and len(tested + reference) == len(self.coding.levels[name]):
            before = replace(before, name="the others")
        is_clear = [other for other in self._sharing(tested + reference) if other in self.tested] == [name]
        if len(self.tested) > 1 and all(level.isdigit() for level in tested + reference):
            is_clear = False  # Among other comparisons, '2 vs 1' says nothing.
        title = f"{'' if is_clear else f'{name}: '}{after.name} vs {before.name}"
        base = f"the reference '{reference[0]}'" if len(reference) == 1 else f"the mean of {listing(reference, 12)}"
        words = f"'{after.name}' against {base}: a positive change means higher in '{after.name}'."
        weights = [(sign / len(side.cells), cell) for sign, side in ((1, after), (-1, before)) for cell in side.cells]
        return Question(title, words if is_clear else f"In '{name}', {words}", [weights], (before, after))

    def _term(self, term: Term) -> Question:
        """Each level minus the first; for an interaction, the differences of those differences."""
        steps: list[list[Any]] = [self.coding.steps(name) for name in term]
        hypotheses: list[Hypothesis] = []
        for chosen in itertools.product(*(values[1:] for values in steps)):
            ends = [[(1, other), (-1, values[0])] for other, values in zip(chosen, steps, strict=True)]
            hypotheses.append(
                [
                    (math.prod(sign for sign, _ in corner), dict(zip(term, [at for _, at in corner], strict=True)))
                    for corner in itertools.product(*ends)
                ]
            )
        question = Question(":".join(term), self._describe(term), hypotheses)
        if len(term) > 1 or term[0] not in self.coding.levels:
            return question
        reference, *others = levels = self.coding.levels[term[0]]
        rows = [self._pair(term[0], [level], [reference]) for level in others]
        if term != (self.main,):
            return replace(question, sides=rows[0].sides) if len(rows) == 1 else replace(question, rows=rows)
        words = f"Any difference between {listing(levels, 12)}; changes are those of the two most different groups."
        return rows[0] if len(rows) == 1 else Question(ANY_DIFFERENCE, words, hypotheses, rows=rows)

    def _within(self, question: Question, cell: Cell) -> Question:
        if lone := [
            name
            for name in cell
            if not any(name in term and set(question.columns) <= set(term) for term in self.coding.terms)
        ]:
            crossed = " * ".join([*question.columns, *lone])
            raise InputError(
                f"The design makes '{question.name}' the same at every value of {listing(lone)}. "
                f"To test it at one, write '{crossed}' in the design."
            )
        where = ", ".join(f"{name}={value if isinstance(value, str) else f'{value:g}'}" for name, value in cell.items())
        only = ", ".join(value for value in cell.values() if isinstance(value, str))
        sides = [
            Side(", ".join(filter(None, [side.name, only])), [{**own, **cell} for own in side.cells])
            for side in question.sides
        ]
        return Question(
            f"{question.name} at {where}",
            f"At {where}: {question.description}",
            [[(weight, {**own, **cell}) for weight, own in hypothesis] for hypothesis in question.hypotheses],
            tuple(sides),
            [self._within(row, cell) for row in question.rows],
        )

    def _describe(self, term: Term) -> str:
        curves = [name for name in term if name in self.coding.knots]
        if curves and len(term) == 1:
            return f"Any change over '{term[0]}'; changes are the curve's largest departure from its start."
        if curves:
            others = [name for name in term if name != curves[0]]
            return f"Any difference in the course over '{curves[0]}' that depends on {listing(others)}."
        levels = [self.coding.steps(name) for name in term]
        if any(len(values) > 2 for values in levels):
            kind = "interaction of" if len(term) > 1 else "difference between the levels of"
            return f"Any {kind} {listing(term)}."
        steps = {
            name: f"'{values[-1]}' minus '{values[0]}'"
            if name in self.coding.levels
            else f"the change per unit of '{name}'"
            for name, values in zip(term, levels, strict=True)
        }
        if len(term) == 1:
            return f"The effect of '{term[0]}': changes are {steps[term[0]]}."
        first, *rest = sorted(term, key=lambda name: name != self.main)
        return (
            f"How the effect of '{first}' ({steps[first]}) depends on {listing(rest)}: "
            f"changes are that effect's difference, {in_words([steps[name] for name in rest])}."
        )


def _halves(separator: re.Pattern[str], text: str) -> Iterator[tuple[str, str]]:
    """Every way to cut the text at one separator, since a level's own name may hold another."""
    return ((text[: cut.start()], text[cut.end() :]) for cut in separator.finditer(text))


def _difference(tested: Question, reference: Question) -> Question:
    weights = tested.hypotheses[0] + [(-weight, cell) for weight, cell in reference.hypotheses[0]]
    words = f"The change in '{tested.name}' minus the change in '{reference.name}'."
    return Question(f"({tested.name}) vs ({reference.name})", words, [weights])

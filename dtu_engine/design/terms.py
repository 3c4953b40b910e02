"""Reading a formula such as `~ (1|donor) + genotype * spline(time)`.

Formulas come from the network, so they are never evaluated: they are split at `+`, `*` and `:`, and every piece
must be the name of a sheet column.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from dtu_engine.errors import InputError, listing

Term = tuple[str, ...]
"""One column for a main effect, several for their interaction."""

MAX_CROSSED = 4

_DONOR = re.compile(r"\(\s*1\s*\|(.+)\)", re.DOTALL)
_SPLINE = re.compile(r"(?:spline|ns)\((.+?)(?:,\s*(?:df\s*=\s*)?([1-9]\d?))?\s*\)", re.IGNORECASE)


@dataclass
class Formula:
    terms: list[Term] = field(default_factory=list)
    """The fixed terms, main effects first."""
    summands: list[Term] = field(default_factory=list)
    """The columns of each fixed part between plus signs, as written."""
    donor: Term = ()
    """The columns in `(1|...)`, which together name each sample's donor."""
    splines: dict[str, int | None] = field(default_factory=dict)
    """The columns that are fitted as curves, with the degrees of freedom if those were given."""

    @property
    def columns(self) -> list[str]:
        return columns_of([*self.summands, self.donor])


def columns_of(terms: Iterable[Term]) -> list[str]:
    return list(dict.fromkeys(itertools.chain(*terms)))


def parse_formula(text: str, columns: Sequence[str]) -> Formula:
    formula, by_lower_case = Formula(), {name.lower(): name for name in columns}

    def known(piece: str) -> str | None:
        name = piece.strip().strip("`")
        return name if name in columns else by_lower_case.get(name.lower())

    def column(piece: str) -> str:
        if name := known(piece):
            return name
        if (curve := _SPLINE.fullmatch(piece.strip())) and (name := known(curve[1])):
            formula.splines[name] = int(curve[2]) if curve[2] else None
            return name
        raise InputError(
            f"The design '{text}' holds '{piece.strip().strip('`')}', which is no column of the sample sheet. "
            f"Use the columns {listing(columns, 12)}, joined by +, : and *."
        )

    terms: dict[frozenset[str], Term] = {}
    for summand in _split(text.strip().removeprefix("~"), "+"):
        if summand.strip() == "1":
            continue
        if donor := _DONOR.fullmatch(summand.strip()):
            if formula.donor:
                raise InputError(
                    f"The design '{text}' has (1|...) twice. Keep it for the donors, and add the other column plainly."
                )
            formula.donor = tuple(column(piece) for piece in _split(donor[1], ":"))
            continue
        crossed = [[column(piece) for piece in _split(part, ":")] for part in _split(summand, "*")]
        if sum(map(len, crossed)) > MAX_CROSSED:
            raise InputError(f"The design '{text}' crosses more than {MAX_CROSSED} columns. Use fewer in one term.")
        formula.summands.append(tuple(columns_of(map(tuple, crossed))))
        for size in range(1, len(crossed) + 1):
            for chosen in itertools.combinations(crossed, size):
                term = tuple(columns_of(map(tuple, chosen)))
                terms.setdefault(frozenset(term), term)
    formula.terms = sorted((term for term in terms.values() if term != formula.donor), key=len)
    if not formula.terms:
        raise InputError(f"The design '{text}' has nothing to test. Add the column that is compared.")
    return formula


def _split(text: str, sign: str) -> list[str]:
    """At each `sign` that is not between backticks."""
    return re.split(rf"{re.escape(sign)}(?=[^`]*(?:`[^`]*`[^`]*)*$)", text)


def quoted(column: str) -> str:
    """A column's name as a formula must have it."""
    return f"`{column}`" if re.search(r"[+*:|]", column) else column


def formula_text(terms: Iterable[Term], donor: Term, splines: dict[str, int]) -> str:
    def written(term: Term) -> str:
        return ":".join(
            f"spline({quoted(name)}, {splines[name]})" if name in splines else quoted(name) for name in term
        )

    parts = [f"(1|{written(donor)})"] if donor else []
    return "~ " + " + ".join([*parts, *map(written, terms)])

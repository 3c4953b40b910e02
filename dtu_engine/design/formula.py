"""From a sample sheet and a formula to a Design."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dtu_engine.catalog.methods import METHODS
from dtu_engine.design.coding import Coding
from dtu_engine.design.contrasts import Contrasts, confounded
from dtu_engine.design.covariates import DONOR_WORDS, NUISANCE_WORDS, TIME_WORDS, is_named_like, typed_samples
from dtu_engine.design.donors import Donors, largest_and_smallest, level_codes, nested_terms
from dtu_engine.design.doubts import doubts
from dtu_engine.design.model import Design, pairing_column
from dtu_engine.design.questions import Question, Wording
from dtu_engine.design.terms import Formula, Term, columns_of, formula_text, parse_formula, quoted
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.settings import USUAL_DESIGN, Settings


def build_design(sheet: pd.DataFrame, settings: Settings) -> Design:
    """Check a design against the sheet (text, indexed by sample) and set up its matrix and contrasts."""
    formula = parse_formula(completed_formula(sheet, settings), list(sheet.columns))
    samples, type_notes = typed_samples(sheet, settings, formula)
    tested = _tested_columns(formula, samples, settings)
    samples = _with_reference_first(samples, tested, settings.reference)
    coding = Coding(samples, formula.terms, formula.splines)
    wording = Wording(coding, tested)
    asked = [wording.read(text) for text in settings.contrast]

    nested = nested_terms(coding, [*tested, *columns_of(question.columns for question in asked)])
    donors, notes = _find_donors(coding, formula, nested)
    coding, dropped = _without_absorbed(donors.coding if donors else coding, tested, formula.splines)
    if donors and dropped:
        donors = Donors(coding, donors.column, donors.pairing)
    questions = asked or Wording(coding, tested).defaults()
    if not asked and METHODS[settings.method].designs != "any":
        questions = [question for question in questions if question.sides] or questions
    questions = list({question.name: question for question in questions}.values())

    design = _assemble(coding, donors, tested[-1], questions)
    if donors and not formula.donor:
        _refuse_lone_units(design, questions)
    typed = [name for name in columns_of(coding.terms) if name != "condition" or name not in coding.levels]
    return replace(design, notes=[*(type_notes[name] for name in typed), *notes, *dropped, *doubts(design)])


def completed_formula(sheet: pd.DataFrame, settings: Settings) -> str:
    """The formula of the settings, with the column to test where they leave that to the sheet."""
    columns = list(sheet.columns)
    if settings.compare is not None and settings.compare not in columns:
        raise InputError(f"'compare' cannot take '{settings.compare}'. Choose from {listing(columns, 12)}.")
    if settings.design != USUAL_DESIGN:
        is_in = settings.compare is None or settings.compare in parse_formula(settings.design, columns).columns
        return settings.design if is_in else f"{settings.design} + {quoted(str(settings.compare))}"
    if settings.compare is None and "condition" in columns:
        return USUAL_DESIGN
    candidates = [settings.compare] if settings.compare else testable_columns(sheet)
    if len(candidates) != 1:
        choose = f"Say which of {listing(columns, 12)} is compared (--compare COLUMN)." if columns else "Add one."
        raise InputError(f"The sheet has no column 'condition' that gives each sample its group. {choose}")
    return f"~ {quoted(candidates[0])}"


def testable_columns(sheet: pd.DataFrame) -> list[str]:
    """The columns that vary and are neither the usual covariates nor a further name for each sample."""

    def is_name(values: pd.Series) -> bool:
        return values.is_unique and len(values) > 2 and pd.to_numeric(values, errors="coerce").isna().all()

    varying = [name for name, values in sheet.items() if values.nunique() > 1 and not is_name(values)]
    return [name for name in varying if not is_named_like(name, NUISANCE_WORDS)]


def _tested_columns(formula: Formula, samples: pd.DataFrame, settings: Settings) -> list[str]:
    """What is tested unless contrasts are named. The last of them gives the samples their groups."""
    written = columns_of(formula.summands)
    if settings.compare or "condition" in written:
        return [settings.compare or "condition"]
    main_effects = [name for name in written if (name,) in formula.terms] or written
    tested = [name for name in main_effects if not is_named_like(name, NUISANCE_WORDS)] or main_effects[-1:]
    return sorted(tested, key=lambda name: (samples[name].dtype == "category", not is_named_like(name, TIME_WORDS)))


def _with_reference_first(samples: pd.DataFrame, tested: list[str], reference: str | None) -> pd.DataFrame:
    groups, ordered = [], {}
    for name in tested:
        if samples[name].nunique() < 2:
            found = f"only the group {listing(samples[name].unique())}" if len(samples) else "no sample left"
            raise InputError(f"The sheet's column '{name}' has {found}. A comparison needs two groups or more.")
        levels = list(samples[name].cat.categories) if samples[name].dtype == "category" else []
        groups += levels
        wanted = (reference or "").strip()
        if first := [level for level in levels if level == wanted] or [
            x for x in levels if x.lower() == wanted.lower()
        ]:
            ordered[name] = samples[name].cat.reorder_categories(list(dict.fromkeys([first[0], *levels])))
    if reference is not None and not ordered:
        choose = f"Choose one of {listing(groups, 12)}." if groups else "A slope needs none."
        raise InputError(f"The reference '{reference}' is no group of the sheet. {choose}")
    return samples.assign(**ordered)


def _find_donors(coding: Coding, formula: Formula, nested: list[Term]) -> tuple[Donors | None, list[Note]]:
    """The donors of `(1|donor)` or of a term that lies within the groups, and a coding of the other terms."""
    units = list(dict.fromkeys([formula.donor, *nested] if formula.donor else nested))
    if not units:
        return None, []
    samples = coding.samples
    largest, smallest = largest_and_smallest(samples, units)
    for term in {largest, smallest}:
        labels = samples[list(term)].astype(str).agg(" ".join, axis=1)
        samples = samples.assign(**{":".join(term): pd.Categorical(labels, labels.unique())})
    fixed = Coding(samples, [term for term in coding.terms if term not in units], formula.splines)
    name, count = ":".join(largest), level_codes(samples, largest).max() + 1
    text = f"The {len(samples)} samples count as {count} independent units, one for each '{name}'."
    return Donors(fixed, name, ":".join(smallest)), [Note(text=text)]


def _without_absorbed(coding: Coding, tested: list[str], splines: dict[str, int | None]) -> tuple[Coding, list[Note]]:
    """Drop each covariate that adds nothing to the others, as sex adds nothing to donor."""
    covariates = [term for term in coding.terms if not set(term) & set(tested)]
    rank, terms, notes = coding.rank(covariates), coding.terms, []
    for term in covariates[::-1]:
        others = [other for other in covariates if other != term]
        if coding.rank(others) < rank:
            continue
        covariates = others
        # An interaction keeps its main effects, which decide how it is coded.
        if any(set(term) < set(other) for other in terms):
            continue
        causes = [other for other in others if coding.rank([other, term]) == coding.rank([other])] or others
        varies = coding.rank([term]) > 1
        why = f"it follows from {listing(map(':'.join, causes))}" if varies else "it is the same in every sample"
        notes.append(Note(text=f"'{':'.join(term)}' was dropped from the design: {why}.", level="warning"))
        terms = [other for other in terms if other != term]
    return Coding(coding.samples, terms, splines) if notes else coding, notes


def _assemble(coding: Coding, donors: Donors | None, main: str, questions: list[Question]) -> Design:
    contrasts = Contrasts(coding, main, donors)
    terms, matrix, columns = coding.terms, coding.full[:, coding.kept], [coding.names[at] for at in coding.kept]
    donor: str | None
    if donors:
        donor, units = donors.column, dict.fromkeys([(donors.pairing,), (donors.column,)])
        text = formula_text([*units][:-1] + terms, tuple(donor.split(":")), coding.spline_df)
        terms, matrix, columns = [*units, *terms], np.hstack([matrix, donors.matrix]), columns + donors.labels
    else:
        donor, text = _plain_donor(coding, main, contrasts.grouping.index), formula_text(terms, (), coding.spline_df)
    design = Design(
        samples=coding.samples,
        formula=text,
        terms=tuple(terms),
        matrix=np.ascontiguousarray(matrix),
        columns=tuple(columns),
        contrasts=tuple(contrasts.contrast(question, donor) for question in questions),
        grouping=contrasts.grouping,
        donor_column=donor,
    )
    return replace(design, strata=contrasts.strata(design, questions))


def _plain_donor(coding: Coding, main: str, groups: np.ndarray) -> str | None:
    """Among the fixed terms, the factor that pairs the samples or is named like a donor."""
    covariates = [name for name in columns_of(coding.terms) if name != main]
    alone = [name for name in covariates if [term for term in coding.terms if name in term] == [(name,)]]
    named = [name for name in alone if name in coding.levels and is_named_like(name, DONOR_WORDS)]
    return next(iter(named), None) or pairing_column(coding.samples, covariates, groups)


def _refuse_lone_units(design: Design, questions: list[Question]) -> None:
    """A group that is one batch has no replicate of batches."""
    for stratum in design.strata:
        for position, contrast in zip(stratum.answers, stratum.design.contrasts, strict=True):
            sizes = stratum.design.sample_groups.value_counts()
            compared = sizes[[contrast.reference, contrast.tested]] if contrast.reference else sizes
            if stratum.means and (compared.min() < 2 or stratum.design.residual_df == 0):
                raise confounded([(str(design.donor_column),)], questions[position])

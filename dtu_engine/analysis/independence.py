"""What is done about samples that prove not to be independent: stop and ask, merge them, or keep them."""

from dataclasses import replace

import pandas as pd

from dtu_engine.analysis.plan import Plan, plan_analysis
from dtu_engine.analysis.replication import alike_within_groups, measure, technical_replicates, unnamed_donors
from dtu_engine.counts import Counts
from dtu_engine.design.terms import columns_of, formula_text, parse_formula, quoted
from dtu_engine.errors import InputError, Note, in_words, listing
from dtu_engine.import_report import ImportReport

_MERGE = "Set related_samples to merge (--related-samples merge)"
_KEEP = "Set it to keep (--related-samples keep)"
_MOST_NAMED = 6


def with_independent_units(
    plan: Plan, counts: Counts, sheet: pd.DataFrame, report: ImportReport
) -> tuple[Plan, Counts]:
    """The plan and counts with each library, and each donor, counted once. Raises InputError to ask."""
    choice, measures, notes = plan.settings.related_samples, measure(counts), []
    unmerged = counts
    related = technical_replicates(measures, plan.design)
    if related.libraries:
        found = _libraries_in_words(related.libraries, related.copies)
        _refuse_across_groups(plan, related.libraries, found)
        if choice == "ask":
            raise InputError(
                f"{found} Counted as replicates, they would give false calls. {_MERGE} to make each set one sample. "
                f"{_KEEP} only if they truly come from separate animals, donors or cultures."
            )
        if choice == "merge":
            plan = _merged(plan, related.libraries, related.copies, sheet, report)
            counts = unmerged.added_up(plan.libraries)
            measures = measure(counts)
        notes.append(_outcome(found, "Each set was merged into its first sample.", choice))
    if unnamed := unnamed_donors(measures, plan.design):
        term, ratio = unnamed
        name = ":".join(map(quoted, term))
        found = (
            f"Samples that share their '{term[-1]}' are alike: its values differ {ratio:.1f} times as much as chance "
            "allows, and each lies within one of the compared groups."
        )
        # The design has room for one (1|...); a second unit that lies within the groups is recognised as a plain term.
        formula = f"{plan.settings.design} + {name if '|' in plan.settings.design else f'(1|{name})'}"
        if choice == "ask":
            raise InputError(
                f"{found} Counted as replicates, they would give false calls. {_MERGE} to count each '{term[-1]}' "
                f"once; that is the design '{formula}'. {_KEEP} only if '{term[-1]}' is a result of what is compared, "
                "and not shared origin or handling."
            )
        if choice == "merge":
            plan = _replanned(plan, sheet, report, design=formula, factor=[*plan.settings.factor, term[-1]])
        notes.append(_outcome(found, f"Each '{term[-1]}' counts once.", choice))
    has_donors = plan.design.donor_column in sheet
    alike = alike_within_groups(measures, plan.design) if has_donors and choice != "keep" else {}
    donor = str(plan.design.donor_column)
    for group, ratio in alike.items():
        found = (
            f"Samples that share both their '{donor}' and their '{group}' are alike: such sets differ {ratio:.1f} "
            "times as much as chance allows."
        )
        if by_sets := _by_sets(plan, group, sheet, report):
            plan = by_sets
            notes.append(Note(text=f"{found} So each set counts once."))
            continue
        sets = _sets_to_add_up(plan, donor, group)
        if choice != "merge" or not sets:
            add_up = f"{_MERGE} to add up each set. " if sets else ""
            raise InputError(
                f"{found} This design would count each sample, which gives false calls. {add_up}You can "
                f"{'also ' if sets else ''}compare '{group}' in an analysis of its own, as the only compared column "
                "(--compare) and with no '*' in the design."
            )
        plan = _merged(plan, sets, [], sheet, report)
        counts = unmerged.added_up(plan.libraries)
        notes.append(Note(text=f"{found} Each set was merged into its first sample."))
    plan.design.notes.extend(notes)
    return plan, counts


def _sets_to_add_up(plan: Plan, donor: str, group: str) -> list[list[str]]:
    """The samples of each donor in each group; none if the design tells those of a set apart."""
    samples = plan.design.samples
    sets = samples.groupby([donor, group], observed=True, sort=False)
    if (sets[columns_of(plan.design.terms)].nunique() > 1).any(axis=None):
        return []
    return [own.index.tolist() for _, own in sets if len(own) > 1]


def _by_sets(plan: Plan, group: str, sheet: pd.DataFrame, report: ImportReport) -> Plan | None:
    """Still within donors, but with one value for each donor and group. This is in no doubt, so nobody is asked.

    A design has room for one kind of set: that of its own groups, unless those are crossed with groups of donors.
    """
    if plan.design.grouping.columns != (group,):
        return None
    donor = str(plan.design.donor_column)
    fitted = parse_formula(plan.design.formula, [*sheet])
    terms = list(dict.fromkeys([(donor,), *fitted.terms]))
    formula = formula_text(terms, (group, donor), {name: df for name, df in fitted.splines.items() if df})
    changed = _replanned(plan, sheet, report, design=formula, compare=group)
    return None if changed.design.donor_column == donor else changed


def _outcome(found: str, merged: str, choice: str) -> Note:
    if choice == "merge":
        return Note(text=f"{found} {merged}")
    return Note(text=f"{found} They were kept as replicates; if they are none, many calls are false.", level="warning")


def _libraries_in_words(libraries: list[list[str]], copies: list[list[str]]) -> str:
    def named(sets: list[list[str]]) -> str:
        more = [f"{len(sets) - _MOST_NAMED} more sets"] if len(sets) > _MOST_NAMED else []
        return "; ".join([*(listing(own, 8) for own in sets[:_MOST_NAMED]), *more])

    lanes = [own for own in libraries if own not in copies]
    sentences = [f"These samples have identical counts, so they are copies: {named(copies)}."] if copies else []
    if lanes:
        sentences.append(
            "These samples look like technical replicates, such as lanes of one library, since they differ by counting "
            f"noise alone and far less than the others do: {named(lanes)}."
        )
    return " ".join(sentences)


def _refuse_across_groups(plan: Plan, libraries: list[list[str]], found: str) -> None:
    for own in libraries:
        groups = plan.design.sample_groups[own].unique()
        if len(groups) > 1 and plan.settings.related_samples != "keep":
            raise InputError(
                f"{found} Yet {in_words([f'{name!r}' for name in own])} are in different groups ({listing(groups)}). "
                "Check which file belongs to which sample, or exclude them."
            )


def _merged(
    plan: Plan, libraries: list[list[str]], copies: list[list[str]], sheet: pd.DataFrame, report: ImportReport
) -> Plan:
    """Lanes are added up. Of copies one is kept, since their sum would pass for twice the reads."""
    repeated = {sample for own in copies for sample in own[1:]}
    members = dict(plan.libraries) or {sample: [sample] for sample in plan.design.samples.index}
    for first, *others in libraries:
        members[first] = [lane for sample in (first, *others) if sample not in repeated for lane in members[sample]]
        members = {name: own for name, own in members.items() if name not in others}
    return _replanned(replace(plan, libraries=members), sheet, report)


def _replanned(plan: Plan, sheet: pd.DataFrame, report: ImportReport, **changes: object) -> Plan:
    """The recorded settings stay as they were asked for, so that they repeat this analysis."""
    gone = [name for name in sheet.index if plan.libraries and name not in plan.libraries]
    settings = plan.settings.model_copy(update={"exclude": gone or plan.settings.exclude, **changes})
    return replace(plan, design=plan_analysis(sheet, report, settings).design)

"""Checking settings against a dataset and filling in the automatic choices, before any long job starts."""

from dataclasses import dataclass, field

import pandas as pd

from dtu_engine.catalog.bins import BINS
from dtu_engine.catalog.entries import FEATURE_PLURALS, LOCAL_WHOLES, FeatureKind
from dtu_engine.catalog.filters import FILTERS
from dtu_engine.catalog.methods import DEFAULT_METHOD, METHODS, Method
from dtu_engine.design.formula import build_design, completed_formula
from dtu_engine.design.model import Design
from dtu_engine.design.terms import columns_of
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.import_report import ImportReport
from dtu_engine.settings import Settings

DEFAULT_BOOTSTRAPS = 30


@dataclass(frozen=True, eq=False)
class Plan:
    settings: Settings
    """With every automatic choice filled in."""
    design: Design
    kind: FeatureKind
    """What will be counted."""
    automatic: tuple[str, ...] = ()
    """The settings that were filled in."""
    libraries: dict[str, list[str]] = field(default_factory=dict)
    """Where technical replicates were merged: for each sample of the design, those that are added up."""

    @property
    def method(self) -> Method:
        return METHODS[self.settings.method]


def plan_analysis(sheet: pd.DataFrame, report: ImportReport, settings: Settings) -> Plan:
    """Raise InputError for anything that would make the analysis fail or mislead."""
    resolved, kind = resolve_settings(report, settings)
    design = build_design(sheet, resolved)
    for stratum in design.strata:
        _check_design(stratum.design, settings.method)
    if settings.min_delta and resolved.min_delta is None:
        text = f"The method '{settings.method}' tests for a change of any size, so 'min_delta' was not applied."
        design.notes.append(Note(text=text, level="warning"))
    if all(stratum.design.residual_df == 0 for stratum in design.strata):
        text = "There are no replicates beyond what the design needs, so usage is shown with no p-values."
        design.notes.append(Note(text=text, level="warning"))
    resolved = resolved.model_copy(update=_design_choices(sheet, settings, design))
    given = settings.model_dump(exclude_defaults=True)
    automatic = tuple(name for name in resolved.model_dump(exclude_defaults=True) if name not in given)
    return Plan(resolved, design, kind, automatic)


def _design_choices(sheet: pd.DataFrame, settings: Settings, design: Design) -> dict[str, object]:
    """The formula, the reference and the types of its columns, so that a repeat does not depend on guessing them."""
    fitted = [name for name in columns_of(design.terms) if name in sheet and name != "condition"]
    numeric = [name for name in fitted if design.samples[name].dtype != "category"]
    return {
        "design": completed_formula(sheet, settings),
        "reference": settings.reference if len(design.groups) == 1 else _reference(design, settings),
        "numeric": list(dict.fromkeys([*settings.numeric, *numeric])),
        "factor": list(dict.fromkeys([*settings.factor, *(name for name in fitted if name not in numeric)])),
    }


def _reference(design: Design, settings: Settings) -> str | None:
    """With several tested columns, the one that was given may belong to another than the groups."""
    is_own = settings.reference is None or settings.reference.strip().lower() == design.groups[0].lower()
    shared = any(
        design.groups[0] in column.cat.categories[1:] for _, column in design.samples.select_dtypes("category").items()
    )
    return design.groups[0] if is_own and not (shared and settings.reference is None) else settings.reference


def method_problems(report: ImportReport) -> dict[str, str | None]:
    """For each method, why these data rule it out, or None."""
    problems: dict[str, str | None] = dict.fromkeys(METHODS)
    for name in METHODS:
        try:
            resolve_settings(report, Settings(method=name))
        except InputError as error:
            problems[name] = str(error)
    return problems


def resolve_settings(report: ImportReport, settings: Settings) -> tuple[Settings, FeatureKind]:
    """Fill in and check the choices that depend on the data but not on the design."""
    name, method = settings.method, METHODS[settings.method]
    if method.needs_bootstraps and method.of_expression:
        settings = settings.model_copy(update={"level": "transcript"})  # Bootstraps are those of transcripts.
    bins = _choose_bins(report, settings)
    kind = BINS[bins].kind if bins else report.feature_kind
    if kind not in method.kinds:
        raise InputError(_wrong_kind(name, kind))
    if method.needs_annotation and not report.has_annotation:
        raise InputError(f"The method '{name}' needs gene models. Add a GTF or GFF3 annotation.")
    if method.needs_bootstraps and not (report.has_bootstraps or report.has_alignments):
        raise InputError(
            f"The method '{name}' needs bootstrap or Gibbs samples, and these quantifications have none. "
            "Rerun kallisto with -b 30 or salmon with --numBootstraps 30, or choose another method."
        )
    level = (settings.level or "gene") if method.of_expression else None
    if level == "transcript" and kind not in ("transcript", "unknown"):
        raise InputError(f"Transcript levels cannot be tested on {FEATURE_PLURALS[kind]}. Use the level 'gene'.")
    rule = _choose_filter(report, settings, kind)
    threshold = FILTERS[rule].threshold if settings.filter_threshold is None else settings.filter_threshold
    if FILTERS[rule].is_fraction and threshold >= 1:
        raise InputError(f"The threshold of the filter '{rule}' is a fraction: write 0.05 for 5%, not {threshold:g}.")
    wants_bootstraps = method.needs_bootstraps and report.has_alignments
    bootstraps = settings.bootstraps or (DEFAULT_BOOTSTRAPS if wants_bootstraps else 0)
    update = {"bins": bins, "level": level, "filter": rule, "filter_threshold": threshold, "bootstraps": bootstraps}
    if settings.min_delta is None or method.min_delta is None:
        update["min_delta"] = method.min_delta
    return settings.model_copy(update=update), kind


def _choose_bins(report: ImportReport, settings: Settings) -> str | None:
    """The bins to build, or None where the imported counts are tested as they are."""
    method = METHODS[settings.method]
    if method.bins:
        if not report.has_alignments:
            raise InputError(f"The method '{settings.method}' needs the coverage of reads. Start from BAM files.")
        if settings.bins not in (None, method.bins):
            raise InputError(f"The method '{settings.method}' tests only the bins '{method.bins}'. Leave the bins out.")
        return method.bins
    if report.has_alignments:
        if settings.bins:
            return settings.bins
        by_level = method.of_expression and (settings.level or "gene") in method.kinds
        wanted = (settings.level or "gene") if by_level else method.kinds[0]
        return next(name for name, bins in BINS.items() if bins.kind == wanted)
    possible = possible_bins(report)
    if settings.bins is None:
        fitting = [name for name in possible if BINS[name].kind in method.kinds]
        return fitting[0] if fitting and report.feature_kind not in method.kinds else None
    if settings.bins in possible:
        return settings.bins
    if report.feature_kind in BINS[settings.bins].derives_from:
        raise InputError(f"The bins '{settings.bins}' need gene models. Add a GTF or GFF3 annotation.")
    if BINS[settings.bins].kind != report.feature_kind:
        source = report.unread_alignments
        remedy = f"read the folder's alignments (--source {source})" if source else "start from BAM files"
        raise InputError(
            f"The bins '{settings.bins}' are built from alignments, and this dataset holds counts. "
            f"Leave the bins out to test the counts as they are, or {remedy}."
        )
    return None


def possible_bins(report: ImportReport) -> list[str]:
    """The bins that can be built from a dataset."""
    derived = [
        name
        for name, bins in BINS.items()
        if report.feature_kind in bins.derives_from and (report.has_annotation or not bins.needs_annotation)
    ]
    return [*BINS] if report.has_alignments else derived


def _choose_filter(report: ImportReport, settings: Settings, kind: FeatureKind) -> str:
    method = METHODS[settings.method]
    knows_isoforms = (report.has_alignments or report.feature_kind == "transcript") and method.of_usage
    if settings.filter == "isoform" and not knows_isoforms:
        raise InputError(
            "The isoform prefilter needs alignments or transcript counts, and a test of usage. If the table's rows are "
            "transcripts, say so (--features transcript); otherwise choose the filter 'bin-share' or 'none'."
        )
    return settings.filter or (
        "isoform" if knows_isoforms and kind not in LOCAL_WHOLES and method.question == "usage" else "none"
    )


def _wrong_kind(name: str, kind: FeatureKind) -> str:
    if kind == "gene":
        expression = [other for other, method in METHODS.items() if method.of_expression]
        return (
            f"These are gene-level counts, but '{name}' compares the parts of a gene. Bring transcript or exon counts, "
            f"or test expression with {listing(expression, 3)}."
        )
    if METHODS[name].of_expression and kind in LOCAL_WHOLES:
        return f"The method '{name}' tests expression, which {FEATURE_PLURALS[kind]} do not measure. Test other counts."
    needed = " or ".join(FEATURE_PLURALS[wanted] for wanted in METHODS[name].kinds if wanted != "unknown")
    return (
        f"The method '{name}' tests {needed}, and these are {FEATURE_PLURALS[kind]}. "
        f"Choose other bins or input, or the method '{DEFAULT_METHOD}'."
    )


def _check_design(design: Design, name: str) -> None:
    allowed = METHODS[name].designs
    if allowed == "any":
        return
    if design.covariates and not (allowed == "paired" and design.pairs is not None):
        can = "two groups, paired or not," if allowed == "paired" else "two groups"
        raise InputError(
            f"The method '{name}' compares {can} and cannot model {listing(design.covariates)}. "
            f"Use a method that takes any design, such as '{DEFAULT_METHOD}'."
        )
    if others := [contrast.name for contrast in design.contrasts if contrast.reference is None]:
        raise InputError(
            f"The method '{name}' compares two groups at a time and cannot test {listing(others)}. "
            f"Name the pairs to compare, as in the contrast 'B vs A', or use a method such as '{DEFAULT_METHOD}'."
        )

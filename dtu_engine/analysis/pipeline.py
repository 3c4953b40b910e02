"""The whole analysis, as the `dtu` command, the server's jobs and Python programs all call it."""

import platform
import re
import time
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.analysis.apply import apply_in_strata
from dtu_engine.analysis.independence import with_independent_units
from dtu_engine.analysis.library_quality import assess_quality
from dtu_engine.analysis.plan import Plan, plan_analysis
from dtu_engine.analysis.prefilter import Prepared, build_counts
from dtu_engine.analysis.result_tables import result_tables
from dtu_engine.analysis.sample_checks import check_samples
from dtu_engine.analysis.strata import Strata
from dtu_engine.catalog.methods import METHODS
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.dataset import Dataset
from dtu_engine.design.formula import build_design
from dtu_engine.design.model import Design
from dtu_engine.errors import InputError, Note
from dtu_engine.import_report import ImportReport
from dtu_engine.inputs import Inputs
from dtu_engine.result import ContrastRecord, Result, RunRecord, Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.normalisation import has_library_sizes, median_of_ratios
from dtu_engine.thresholds import CALL_LEVEL


def run(inputs: Inputs, settings: Settings | None = None, runtime: Runtime | None = None) -> Result:
    """Read a study's files and analyse them."""
    runtime, settings = runtime or Runtime(), settings or Settings()
    dataset = read_for(settings, inputs, runtime.stage(0, 0.5, "Reading the files"))
    return analyse(dataset, settings, runtime.stage(0.5, 1, "Analysing"))


def read_for(settings: Settings, inputs: Inputs, runtime: Runtime) -> Dataset:
    """`read_study`, but a design that does not fit the sheet is refused before hours go into counting."""
    from dtu_engine.readers.study import read_study

    if not METHODS[settings.method].of_usage:  # RNA quality would be measured in them, and not used.
        inputs = inputs.model_copy(update={"skip_alignments": True})
    return read_study(inputs, runtime, check_sheet=lambda samples: build_design(samples, settings))


def analyse(dataset: Dataset, settings: Settings | None = None, runtime: Runtime | None = None) -> Result:
    """Build the bins, filter, test, and add effect sizes and diagnostics."""
    runtime = runtime or Runtime()
    plan = plan_analysis(dataset.samples, described(dataset), settings or Settings())
    counting = 0.4 if plan.settings.bins else 0.0
    plan, prepared = prepare_analysis(dataset, plan, runtime.stage(0, counting, "Preparing the counts"))
    return _analyse_prepared(dataset, prepared, plan, runtime.stage(counting, 1, "Testing"))


def prepare_analysis(dataset: Dataset, plan: Plan, runtime: Runtime) -> tuple[Plan, Prepared]:
    """The counts, and the plan as it stands once they have shown which samples are independent."""
    prepared = prepare_counts(dataset, plan, runtime)
    plan, counts = with_independent_units(plan, prepared.counts, dataset.samples, described(dataset))
    return plan, replace(prepared, counts=counts)


def prepare_counts(dataset: Dataset, plan: Plan, runtime: Runtime) -> Prepared:
    """The counts that the plan's method tests. Methods of one question that share bins and filter can share them."""
    samples = [sample for own in plan.libraries.values() for sample in own] or list(plan.design.samples.index)
    prepared = build_counts(dataset, samples, plan.settings, runtime)
    if plan.libraries:
        prepared = replace(prepared, counts=prepared.counts.added_up(plan.libraries))
    if not prepared.counts.values.any():
        raise InputError(
            "No feature has any reads. Check that the annotation belongs to these samples, and that the bins suit "
            "the reads (junctions need spliced alignments)."
        )
    if plan.method.of_usage:
        return prepared
    from dtu_engine.methods.expression_counts import counts_for_expression

    return Prepared(counts_for_expression(prepared.counts, plan.settings.level or "gene"))


def _analyse_prepared(dataset: Dataset, prepared: Prepared, plan: Plan, runtime: Runtime) -> Result:
    started = time.perf_counter()
    counts, design, of_usage = prepared.counts, plan.design, plan.method.of_usage
    if of_usage:
        _refuse_without_totals(counts)
    strata = Strata(counts, design, of_usage)
    found = apply_in_strata(strata, plan.settings, runtime.stage(0, 0.6, "Testing"))
    quality, found, quality_notes = assess_quality(prepared, plan, found, runtime.stage(0.6, 0.7, "Testing"))
    last = runtime.stage(0.7, 0.9, "Estimating effect sizes")
    levels = counts.gene_levels
    size_factors = median_of_ratios(levels) if has_library_sizes(levels) else np.ones(len(counts.samples))
    genes, features = result_tables(strata, found, size_factors, last)
    runtime.report(0.9, "Checking the samples")
    warnings, sample_notes = _checks(counts, plan, found, size_factors)
    notes = design.notes + quality_notes + [note for tests in found for note in tests.notes] + warnings
    record = RunRecord(
        settings=plan.settings,
        automatic=list(plan.automatic),
        feature_kind=counts.kind,
        samples=_rows(dataset.samples.loc[design.samples.index]),
        other_samples=_rows(dataset.samples.drop(design.samples.index)),
        merged={name: own for name, own in plan.libraries.items() if len(own) > 1},
        formula=design.formula,
        group_columns=list(design.grouping.columns),
        donor_column=design.donor_column,
        groups=design.groups,
        contrasts=_summaries(plan, found),
        notes=list(dict.fromkeys(notes)),
        sample_notes=(quality.sample_warnings if quality else []) + sample_notes,
        quality=quality,
        imported=described(dataset),
        versions=_versions(),
        seconds=time.perf_counter() - started,
        peak_mb=_peak_mb(),
    )
    runtime.report(1, "Done")
    known = dataset.annotation, prepared.dropped_isoforms, dataset
    return Result(genes, features, counts, design, size_factors, record, *known)


def _rows(sheet: pd.DataFrame) -> list[dict[str, str]]:
    return sheet.reset_index(names="sample").to_dict("records")


def _peak_mb() -> float | None:
    # getrusage would report the server's peak in a job that it started.
    status = Path("/proc/self/status")
    peak = re.search(rb"VmHWM:\s*(\d+) kB", status.read_bytes()) if status.exists() else None
    return round(int(peak[1]) / 1024) if peak else None


@cache
def _versions() -> dict[str, str]:
    packages = ("dtu-explorer", "numpy", "scipy", "numba", "pandas")
    return {name: version(name) for name in packages} | {"python": platform.python_version()}


def described(dataset: Dataset) -> ImportReport:
    """The dataset's report, completed from its parts for a dataset that a program put together."""
    facts: dict[str, object] = {
        "has_alignments": dataset.alignments is not None,
        "has_annotation": dataset.annotation is not None,
    }
    if dataset.counts is not None:
        facts |= {"feature_kind": dataset.counts.kind, "has_bootstraps": "variance" in dataset.counts.layers}
    return dataset.report.model_copy(update=facts)


def _refuse_without_totals(counts: Counts) -> None:
    """Usage needs something to be a share of."""
    if "total" not in counts.layers and counts.kind == "event":
        raise InputError("A table of events needs their totals. Make it with dtu count, or start from the alignments.")
    if "total" not in counts.layers and counts.gene_sizes.max() == 1:
        raise InputError(
            "Every gene has a single feature, so these are gene-level counts and say nothing about usage. "
            "Bring transcript, exon or junction counts, or choose an expression method such as 'deseq2'."
        )


def _checks(counts: Counts, plan: Plan, found: list[Tests], size_factors: np.ndarray) -> tuple[list[Note], list[Note]]:
    """Warnings about the study, and about single samples."""
    notes, of_usage = [], plan.method.of_usage
    noisy, mislabelled = {}, {}
    if all(np.isnan(tests.gene_p_value).all() for tests in found):
        reasons = found[0].untested
        commonest = max(reasons, key=lambda reason: reasons[reason].sum())
        notes = [Note(text=f"No gene could be tested. The commonest reason: {commonest}.", level="warning")]
    elif of_usage:
        from dtu_engine.analysis.residual_checks import (
            diagnose,  # It needs numba, which some expression methods do not.
        )

        design, own = _with_shared_groups(plan.design, found)
        seen = diagnose(counts, design, own, sharp_null=not plan.settings.min_delta)
        notes, noisy, mislabelled = seen.notes, seen.noisy, seen.mislabelled
    return notes, check_samples(counts, plan.design, size_factors, of_usage, noisy, mislabelled)


def _with_shared_groups(design: Design, found: list[Tests]) -> tuple[Design, list[Tests]]:
    """The contrasts of the design's own groups, or else the first contrast, with their tests."""
    own = [at for at, contrast in enumerate(design.contrasts) if contrast.grouping is None] or [0]
    return design.focused(*(design.contrasts[at] for at in own)), [found[at] for at in own]


def _summaries(plan: Plan, found: list[Tests]) -> list[ContrastRecord]:
    return [
        ContrastRecord(
            name=contrast.name,
            description=contrast.description,
            reference=contrast.reference,
            tested=contrast.tested,
            replication=contrast.replication,
            units=contrast.units,
            genes_tested=int(np.sum(np.asarray(tests.gene_q_value) <= 1)),
            genes_called=int(np.sum(np.asarray(tests.gene_q_value) <= CALL_LEVEL)),
        )
        for contrast, tests in zip(plan.design.contrasts, found, strict=True)
    ]

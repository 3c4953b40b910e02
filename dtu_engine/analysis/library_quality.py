"""Describing the libraries' quality, saying where it follows a contrast, and marking calls that need the correction."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dtu_engine.analysis.apply import apply_method
from dtu_engine.analysis.plan import Plan
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Contrast, Design
from dtu_engine.errors import Note, listing
from dtu_engine.quality_report import MEASURES, SAMPLE_FAULTS, LibraryQuality, SampleQuality
from dtu_engine.result import Tests
from dtu_engine.thresholds import CALL_LEVEL

if TYPE_CHECKING:
    from dtu_engine.analysis.prefilter import Prepared

_MANY_UNFITTED = 0.25
_POOR_EXCESS = 4
"""A poor sample passes its group's median by this many notable differences, and as many robust SDs of all samples."""
_SD_PER_MAD = 1.4826


def _of_merged(quality: LibraryQuality, libraries: Mapping[str, Sequence[str]]) -> LibraryQuality:
    """Samples that were merged have the mean of their measures."""
    by_name = {sample.sample: sample.model_dump(exclude={"sample"}, exclude_none=True) for sample in quality.samples}

    def merged(name: str, members: Sequence[str]) -> SampleQuality:
        known = set.intersection(*(set(by_name[member]) for member in members))
        means = {key: np.mean([by_name[member][key] for member in members], axis=0).tolist() for key in known}
        return SampleQuality(sample=name, **means)

    return quality.model_copy(update={"samples": [merged(*each) for each in libraries.items()] or quality.samples})


def _with_differences(quality: LibraryQuality, design: Design) -> LibraryQuality:
    """Even a difference that arose by chance among the samples would pass for a change in usage, so none is tested."""
    found = []
    for contrast in design.contrasts:
        for name, measure in MEASURES.items():
            values = np.array([getattr(sample, name) for sample in quality.samples], float)
            if np.isnan(values).any() or (span := _span_along(values, design, contrast)) < measure.notable:
                continue
            if contrast.tested is None or contrast.reference is None:
                found.append(f"{measure.in_sentence} varies by {span:{measure.format}} with '{contrast.name}'.")
                continue
            groups, own = (contrast.tested, contrast.reference), design.focused(contrast).sample_groups
            means = [f"{values[own == one].mean():z{measure.format}} in '{one}'" for one in groups]
            relative = ", relative to the study's mean" if quality.source == "counts" else ""
            found.append(f"{measure.in_sentence} is {' and '.join(means)}{relative}.")
    return quality.model_copy(update={"differences": list(dict.fromkeys(found))})


def poor_samples(quality: LibraryQuality, groups: np.ndarray) -> dict[str, list[str]]:
    """By measure, the samples far worse than their group, or than the study if the group is too small to judge by."""
    found = {}
    for name in SAMPLE_FAULTS:
        values = pd.Series({sample.sample: getattr(sample, name) for sample in quality.samples}, dtype=float)
        by_group = values.groupby(groups)
        excess = values - by_group.transform("median").where(by_group.transform("size") > 2, values.median())
        if excess.isna().any():
            continue
        limit = _POOR_EXCESS * max(MEASURES[name].notable, _SD_PER_MAD * excess.abs().median())
        if poor := excess[excess > limit].sort_values(ascending=False).index.tolist():
            found[name] = poor
    return found


def _span_along(values: np.ndarray, design: Design, contrast: Contrast) -> float:
    """The range of what the contrast adds to the fitted values; for two groups, about their difference."""
    full, reduced = (x @ np.linalg.lstsq(x, values)[0] for x in (design.matrix, design.reduced_matrix(contrast)))
    return float(np.ptp(full - reduced))


def assess_quality(
    prepared: "Prepared", plan: Plan, found: list[Tests], runtime: Runtime
) -> tuple[LibraryQuality | None, list[Tests], list[Note]]:
    """The quality with its differences, the tests with any columns on the correction, and what to tell the user."""
    if prepared.quality is None:
        return None, found, []
    quality = _with_differences(_of_merged(prepared.quality, plan.libraries), plan.design)
    quality = quality.model_copy(update={"poor_samples": poor_samples(quality, plan.design.group_index)})
    if quality.differences and prepared.uncorrected:
        plain = prepared.uncorrected().added_up(plan.libraries) if plan.libraries else prepared.uncorrected()
        found = _with_uncorrected(found, prepared.counts, plain, plan, runtime)
    return (
        quality,
        found,
        [*prepared.notes, *_notes(quality, found), *_unfitted_notes(quality), *_ambiguity_notes(prepared, found)],
    )


def _unfitted_notes(quality: LibraryQuality) -> list[Note]:
    share = np.mean([sample.unfitted or 0 for sample in quality.samples])
    if share < _MANY_UNFITTED:
        return []
    text = (
        f"{share:.0%} of the fragments in exons fit no annotated isoform, and count for no transcript. Unless they are "
        "pre-mRNA, the annotation lacks isoforms; junction and event bins can show what it misses."
    )
    return [Note(text=text, level="warning")]


def _ambiguity_notes(prepared: "Prepared", found: list[Tests]) -> list[Note]:
    called = np.any([np.asarray(tests.gene_q_value) <= CALL_LEVEL for tests in found], axis=0)
    genes = [gene for gene in prepared.counts.gene_ids[called] if gene in prepared.ambiguous_genes]
    if not genes:
        return []
    text = (
        f"Many reads of the called genes {listing(genes)} are ambiguous: they align to other genes just as well. A "
        "change in the level of those genes can pass for a change in usage, so check these calls on junction bins."
    )
    return [Note(text=text, level="warning")]


def _with_uncorrected(
    found: list[Tests], counts: Counts, uncorrected: Counts, plan: Plan, runtime: Runtime
) -> list[Tests]:
    """Test the uncorrected counts too, and add the gene columns that show the correction's part."""
    genes, marked = pd.Index(uncorrected.gene_ids).get_indexer(counts.gene_ids), []
    for tests, plain in zip(found, apply_method(uncorrected, plan.design, plan.settings, runtime), strict=True):
        q = np.append(np.asarray(plain.gene_q_value), np.nan)[genes]
        needs = (np.asarray(tests.gene_q_value) <= CALL_LEVEL) & ~(q <= CALL_LEVEL)
        columns = tests.gene_columns | {"uncorrected_q_value": q, "needs_correction": needs}
        marked.append(replace(tests, gene_columns=columns))
    return marked


def _notes(quality: LibraryQuality, found: list[Tests]) -> list[Note]:
    if not quality.differences:
        return [Note(text=quality.summary)] if quality.corrected else []
    text = quality.summary
    if "needs_correction" in found[0].gene_columns:
        gained = lost = 0
        for tests in found:
            called, columns = np.asarray(tests.gene_q_value) <= CALL_LEVEL, tests.gene_columns
            gained += int(columns["needs_correction"].sum())
            lost += int(np.sum((columns["uncorrected_q_value"] <= CALL_LEVEL) & ~called))
        text += f" Calls that this removed: {lost:,}. Calls that depend on it, marked in the gene table: {gained:,}."
    return [Note(text=text, level="warning")]

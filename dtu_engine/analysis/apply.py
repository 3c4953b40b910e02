"""Applying a method to counts: filter before it, adjust for multiple testing after it, and give every reason."""

from dataclasses import replace
from functools import partial

import numpy as np

from dtu_engine.analysis.strata import Strata
from dtu_engine.catalog.entries import FEATURE_NOUNS
from dtu_engine.catalog.filters import FILTERS
from dtu_engine.catalog.methods import METHODS
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.filters.depth import too_few_reads
from dtu_engine.filters.divided import divided_counts
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.multiple_testing import benjamini_hochberg, simes, tested_per_gene, two_stage


def apply_method(counts: Counts, design: Design, settings: Settings, runtime: Runtime = SERIAL) -> list[Tests]:
    """Test each contrast. The arrays that come back cover all of `counts`, and both q-values are filled in.

    `settings` are those of a `Plan`.
    """
    return apply_in_strata(Strata(counts, design, METHODS[settings.method].of_usage), settings, runtime)


def apply_in_strata(strata: Strata, settings: Settings, runtime: Runtime) -> list[Tests]:
    shares = runtime.shares(len(strata))

    def test(own: Counts, stratum: Design) -> list[Tests]:
        return _test_stratum(own, stratum, settings, next(shares))

    return strata.each(test, partial(_any_part, counts=strata.counts, of_usage=strata.of_usage))


def _any_part(parts: list[Tests], counts: Counts, of_usage: bool) -> Tests:
    """The test that none of a contrast's parts changes, by Simes' rule."""

    def joined(p_values: list[np.ndarray]) -> np.ndarray:
        return simes(np.column_stack(p_values).ravel(), np.arange(len(p_values[0]) + 1) * len(parts))

    p, gene_p = joined([part.p_value for part in parts]), joined([part.gene_p_value for part in parts])
    statistic = np.fmax.reduce([np.abs(part.statistic) for part in parts])
    q, notes = None if of_usage else benjamini_hochberg(p), [note for part in parts for note in part.notes]
    return _adjusted(Tests(p, statistic, gene_p, None, q, parts[0].untested, notes=notes), counts, {})


def _test_stratum(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    method = METHODS[settings.method]
    of_usage = method.of_usage
    set_aside = _set_aside(counts, design, settings)
    keep = ~np.logical_or.reduce(list(set_aside.values()))
    if keep.any():
        found = method.load()(_kept(counts, keep, method.keeps_totals), design, settings, runtime.stage(0, 0.9, ""))
    else:
        found = [Tests(np.empty(0), np.empty(0), np.empty(0))] * len(design.contrasts)
    empty: dict[str, np.ndarray] = {"no reads": counts.feature_sums == 0}
    results = []
    for tests, contrast in zip(found, runtime.stage(0.9, 1, "").each(design.contrasts), strict=True):
        unfit = too_few_reads(counts, design, contrast) if of_usage else {}
        tests = _for_all_rows(tests, counts, keep)
        reasons = empty | set_aside | unfit
        reasons |= {reason: mask | reasons.get(reason, False) for reason, mask in tests.untested.items()}
        results.append(_adjusted(replace(tests, untested=reasons), counts, unfit))
    return results


def _set_aside(counts: Counts, design: Design, settings: Settings) -> dict[str, np.ndarray]:
    """The features that the method never sees, by reason."""
    if design.residual_df == 0:
        return {"no replicates": np.ones(len(counts.values), bool)}
    # Bins other than transcripts were already rebuilt from the prefiltered isoforms.
    name = settings.filter if settings.filter != "isoform" or counts.kind == "transcript" else None
    rule, threshold = FILTERS[name or "none"], settings.filter_threshold or 0
    method, noun = METHODS[settings.method], FEATURE_NOUNS[counts.kind]
    keep = rule.load()(
        divided_counts(counts) if name == "expr" and method.divides_counts else counts, design, threshold
    )
    filtered = {rule.reason.format(threshold): ~keep} if rule.reason else {}
    if method.of_expression or "total" in counts.layers:
        return filtered or {"filtered": ~keep}
    reasons = {f"the only {noun} of its gene": (counts.gene_sizes == 1)[counts.gene_index]} | filtered
    if not method.keeps_totals:
        reasons[f"the only {noun} left in its gene"] = (counts.sum_by_gene(keep) == 1)[counts.gene_index]
    return reasons


def _kept(counts: Counts, keep: np.ndarray, keeps_totals: bool) -> Counts:
    if keep.all():
        return counts
    kept = counts.select(keep)
    genes_cut = (kept.gene_sizes < counts.gene_sizes[counts.sum_by_gene(keep) > 0]).any()
    if keeps_totals and genes_cut and "total" not in kept.layers:
        return replace(kept, layers={**kept.layers, "total": counts.totals(keep)})
    return kept


def _for_all_rows(tests: Tests, counts: Counts, keep: np.ndarray) -> Tests:
    """Put the results for the kept features and their genes back among all features and genes."""
    genes = counts.sum_by_gene(keep) > 0

    def spread(values: np.ndarray, where: np.ndarray) -> np.ndarray:
        kind = values.dtype.kind
        full = np.full(
            len(where), {"b": False, "U": "", "O": ""}.get(kind, np.nan), float if kind in "iu" else values.dtype
        )
        full[where] = values
        return full

    return Tests(
        p_value=spread(tests.p_value, keep),
        statistic=spread(tests.statistic, keep),
        gene_p_value=spread(tests.gene_p_value, genes),
        gene_q_value=None if tests.gene_q_value is None else spread(tests.gene_q_value, genes),
        q_value=None if tests.q_value is None else spread(tests.q_value, keep),
        untested={reason: spread(mask, keep) for reason, mask in tests.untested.items()},
        columns={name: spread(values, keep) for name, values in tests.columns.items()},
        gene_columns={name: spread(values, genes) for name, values in tests.gene_columns.items()},
        notes=tests.notes,
    )


def _adjusted(tests: Tests, counts: Counts, unfit: dict[str, np.ndarray]) -> Tests:
    """Withdraw the p-values of `unfit` features, and add the q-values that the method left open."""
    withdrawn = np.logical_or.reduce([np.zeros(len(counts.values), bool), *unfit.values()])
    p = np.where(withdrawn, np.nan, tests.p_value)
    emptied = (tested_per_gene(p, counts.gene_offsets) == 0) & (counts.sum_by_gene(withdrawn) > 0)
    gene_p = np.where(emptied, np.nan, tests.gene_p_value)
    gene_q = benjamini_hochberg(gene_p) if tests.gene_q_value is None else np.where(emptied, np.nan, tests.gene_q_value)
    q = (
        two_stage(p, gene_q, counts.gene_offsets)
        if tests.q_value is None
        else np.where(withdrawn, np.nan, tests.q_value)
    )
    statistic = np.where(withdrawn, np.nan, tests.statistic)
    if counts.kind == "event":
        tests = replace(tests, columns={"event_q_value": benjamini_hochberg(p)} | tests.columns)
    return replace(tests, p_value=p, q_value=q, statistic=statistic, gene_p_value=gene_p, gene_q_value=gene_q)

"""Assembling the gene and feature tables of a Result from tests and effect sizes."""

import numpy as np
import pandas as pd

from dtu_engine.analysis.strata import Strata
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Contrast, Design
from dtu_engine.methods.limma_trend import level_q_values
from dtu_engine.result import FEATURE_COLUMNS, GENE_COLUMNS, Tests
from dtu_engine.stats.effects import certain_change, level_changes, main_feature_changes, usage_effects
from dtu_engine.stats.normalisation import has_library_sizes
from dtu_engine.thresholds import CALL_LEVEL

_CHANGE = "log2_fold_change"


def result_tables(
    strata: Strata, found: list[Tests], size_factors: np.ndarray, runtime: Runtime
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The gene table and the feature table, with a block of rows for each contrast."""
    counts, design, of_usage = strata.counts, strata.design, strata.of_usage
    levels = counts.gene_levels / size_factors
    if of_usage:
        shares = runtime.stage(0, 0.5, "").shares(len(strata))
        effects = strata.each(lambda own, stratum: usage_effects(own, stratum, next(shares)), _largest, for_test=False)
    else:
        effects = [
            {} if _CHANGE in tests.columns else {_CHANGE: level_changes(counts.values / size_factors, design, contrast)}
            for contrast, tests in zip(design.contrasts, found, strict=True)
        ]
    mean_count = (counts.values @ (1 / size_factors) / len(size_factors)).astype(np.float32)
    gene_blocks, feature_blocks = [], []
    comparable = has_library_sizes(counts.gene_levels)
    level_q = _level_q_values(counts, design) if of_usage and comparable else [None] * len(found)
    contrasts = runtime.stage(0.5, 1, "Making the tables").each(design.contrasts)
    for contrast, tests, effect, q in zip(contrasts, found, effects, level_q, strict=True):
        features = _feature_block(counts, contrast, tests, effect | {"mean_count": mean_count})
        of_level = {"mean_count": levels.mean(axis=1, dtype=np.float32)}
        if counts.kind == "gene":
            of_level[_CHANGE] = features[_CHANGE].to_numpy()
        elif comparable:
            of_level[_CHANGE] = level_changes(levels, design, contrast)
        if q is not None:
            of_level["expression_q_value"] = q
        feature_blocks.append(features)
        gene_blocks.append(_gene_block(counts, contrast, tests, features, of_level))
    return pd.concat(gene_blocks, ignore_index=True), pd.concat(feature_blocks, ignore_index=True)


def _largest(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """For each feature, the effect in the part of a contrast in which it changes most."""
    most = np.argmax([np.nan_to_num(np.abs(part["delta_usage"]), nan=-1) for part in parts], axis=0)
    return {name: np.array([part[name] for part in parts])[most, np.arange(len(most))] for name in parts[0]}


def _level_q_values(counts: Counts, design: Design) -> list[np.ndarray]:
    genes = Counts(counts.gene_ids.to_frame(), counts.samples, counts.gene_levels, "gene")
    return Strata(genes, design, of_usage=False).each(
        lambda own, stratum: level_q_values(own.values, stratum),
        lambda parts: np.minimum(np.fmin.reduce(parts) * len(parts), 1),
    )


def _frame(standard: dict[str, str], columns: dict[str, object], rows: int) -> pd.DataFrame:
    """The standard columns first, empty where a method has none of that kind."""
    missing = np.full(rows, np.nan, np.float32)
    return pd.DataFrame(dict.fromkeys(standard, missing) | columns, index=pd.RangeIndex(rows))


def _reasons(tests: Tests) -> tuple[list[str], np.ndarray]:
    """The reasons, of which the first is empty, and for each feature the position of the one to show."""
    masks = [~np.isnan(tests.p_value), *tests.untested.values()]
    return ["", *tests.untested, "the model could not be fitted"], np.select(masks, range(len(masks)), len(masks))


def _feature_block(counts: Counts, contrast: Contrast, tests: Tests, effects: dict[str, np.ndarray]) -> pd.DataFrame:
    reasons, code = _reasons(tests)
    own = {
        "contrast": contrast.name,
        "p_value": tests.p_value,
        "q_value": tests.q_value,
        "statistic": tests.statistic,
        "reason": pd.array(reasons, dtype="str").take(code),
    }
    described = {name: column.array for name, column in counts.features.items()}
    return _frame(FEATURE_COLUMNS, own | effects | tests.columns | described, len(counts.values))


def _gene_block(
    counts: Counts, contrast: Contrast, tests: Tests, features: pd.DataFrame, of_level: dict[str, np.ndarray]
) -> pd.DataFrame:
    assert tests.gene_q_value is not None
    first = counts.gene_offsets[:-1]
    certain = certain_change(features["delta_low"].to_numpy(), features["delta_high"].to_numpy())
    tested = ~np.isnan(tests.p_value)
    # A method that tests only genes leaves all their features in play.
    certain = np.where(tested | ~tested.any(), certain, np.nan)
    top = _top_features(counts, features, certain)
    # An untested gene shows the reason of its deepest feature. If that has a p-value, the adjustment left it out.
    reasons, code = _reasons(tests)
    code = code[counts.best_in_gene(features["mean_count"].to_numpy())]
    code = np.where(code == 0, len(reasons), code) * np.isnan(tests.gene_q_value)
    names = counts.features["gene_name"].take(first).fillna("").array if "gene_name" in counts.features else ""
    own = {
        "gene_id": counts.gene_ids.array,
        "gene_name": names,
        "contrast": contrast.name,
        "p_value": tests.gene_p_value,
        "q_value": tests.gene_q_value,
        "delta_usage": features["delta_usage"].to_numpy()[top],
        "top_feature": features["feature_id"].take(top).array,
        "switch": main_feature_changes(counts, features, contrast) & (tests.gene_q_value <= CALL_LEVEL),
        "delta_bound": np.fmax.reduceat(certain, first),
        "features": counts.gene_sizes,
        "features_tested": counts.sum_by_gene(tested),
        "reason": pd.array([*reasons, "too few reads to enter the adjustment"], dtype="str").take(code),
    }
    return _frame(GENE_COLUMNS, own | of_level | tests.gene_columns, len(first))


def _top_features(counts: Counts, features: pd.DataFrame, certain: np.ndarray) -> np.ndarray:
    """Of isoforms, the tested one that changes most, as a plot of their shares shows it.

    Exons, junctions and events differ too much in their noise for that. Of those it is the one that changes most
    among the called and those whose change is `certain`; failing that, the one with the lowest p-value.
    """
    p, q = features["p_value"].to_numpy(), features["q_value"].to_numpy()
    delta = features["delta_usage"].to_numpy(float)
    change = np.nan_to_num(np.abs(np.where(np.isnan(delta), features[_CHANGE], delta)))
    size = change / (1 + change)
    clear = (q <= CALL_LEVEL) | (certain > 0)
    if counts.kind in ("transcript", "unknown", "class") and not counts.shared_reads:
        clear |= (p <= 1) & ~np.isnan(delta)
    # Rounding lets a gene's two mirrored isoforms tie, so that the first is shown whichever group is the reference.
    return counts.best_in_gene(np.select([clear, p <= 1], [3 + size, 2 - p], size).round(6))

"""The counts that expression methods test, and what they share in reading and reporting them."""

from dataclasses import replace
from typing import Literal

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts, Layer
from dtu_engine.result import Tests
from dtu_engine.stats.multiple_testing import benjamini_hochberg, simes
from dtu_engine.stats.tmm import tmm_library_sizes


def counts_for_expression(counts: Counts, level: Literal["gene", "transcript"]) -> Counts:
    """Reads per gene or per transcript, with effective lengths as the layer `length` where those are known.

    A gene's length is the mean of its isoforms' lengths weighted by abundance, so a switch to a longer isoform does
    not pass for a rise in level (Soneson, Love and Robinson 2015, F1000Research 4:1521).
    """
    reads = counts.layers.get("reads", counts.values)
    layers: dict[Layer, np.ndarray] = {}
    if "length" in counts.layers:
        # RSEM gives a transcript that is shorter than the fragments the length zero.
        layers["length"] = np.maximum(counts.layers["length"], 1)
    if level == "transcript" or counts.kind == "gene":
        if "variance" in counts.layers:
            rescaled = np.divide(reads, counts.values, out=np.ones(reads.shape), where=counts.values > 0)
            layers["variance"] = counts.layers["variance"] * rescaled**2
        return replace(counts, values=reads, layers=layers)
    totals = counts.gene_levels if "total" in counts.layers else counts.sum_by_gene(reads)
    if layers:
        layers["length"] = _gene_lengths(counts, reads, layers["length"])
    genes = counts.features.filter(["gene_id", "gene_name"]).take(counts.gene_offsets[:-1])
    return Counts.grouped(genes.assign(feature_id=genes["gene_id"]), counts.samples, totals, "gene", False, layers)


def _gene_lengths(counts: Counts, reads: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Where a sample has no reads, the geometric mean of the other samples; where none has, the isoforms' mean."""
    with np.errstate(invalid="ignore"):
        logs = np.log(counts.sum_by_gene(reads) / counts.sum_by_gene(reads / lengths))
        others = np.nansum(logs, axis=1) / np.isfinite(logs).sum(axis=1)
    plain = np.log(counts.sum_by_gene(lengths.mean(axis=1)) / counts.gene_sizes)
    return np.exp(np.where(np.isnan(logs), np.where(np.isnan(others), plain, others)[:, None], logs))


def relative_lengths(counts: Counts) -> np.ndarray:
    """Each length over its row's geometric mean; a row of ones, for all rows, where lengths are not known."""
    if "length" not in counts.layers:
        return np.ones(len(counts.samples))
    logs = np.log(counts.layers["length"])
    return np.exp(logs - logs.mean(axis=1, keepdims=True))


def effective_libraries(counts: Counts, runtime: Runtime) -> np.ndarray:
    """TMM library sizes: per sample, or rows by samples with length offsets."""
    lengths = relative_lengths(counts)
    return lengths * tmm_library_sizes(counts.values / lengths, runtime)


def expression_tests(
    counts: Counts,
    p: np.ndarray,
    statistic: np.ndarray,
    change: np.ndarray,
    columns: dict[str, np.ndarray] | None = None,
    counted: np.ndarray | None = None,
) -> Tests:
    """Add q-values and the genes' p-values, which join those of their transcripts by Simes' rule.

    `change` holds the contrast's log2 values, rows by hypotheses; it is reported where there is one hypothesis.
    Only the `counted` rows take part in the adjustment. By default all do, as in R, even those without reads.
    """
    empty = counts.feature_sums == 0
    adjusted = np.where(empty, 1, p) if counted is None else np.where(counted, p, np.nan)
    q = benjamini_hochberg(adjusted)
    p, statistic, q, shown = (np.where(empty, np.nan, values) for values in (p, statistic, q, change[:, 0]))
    of_genes = len(counts.gene_sizes) == len(p)
    return Tests(
        p,
        statistic,
        p if of_genes else simes(np.where(np.isnan(q), np.nan, p), counts.gene_offsets),
        q if of_genes else None,
        q,
        untested={"no reads": empty},
        columns=({"log2_fold_change": shown} if change.shape[1] == 1 else {}) | (columns or {}),
    )

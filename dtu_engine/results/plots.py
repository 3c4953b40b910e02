"""The table behind each plot. Pages draw these, and the REST route `plots/{name}` serves them.

Volcano, MA and expression-against-usage plots show the gene and feature tables themselves.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from dtu_engine.errors import InputError, listing
from dtu_engine.results.file import Level, ResultFile
from dtu_engine.results.gene import load_gene
from dtu_engine.results.names import feature_labels, gene_labels
from dtu_engine.results.quality import coverage_table, quality_table
from dtu_engine.results.rows import BLOCK_VALUES, Thresholds, hit_rows, hits
from dtu_engine.results.search import find_gene
from dtu_engine.views import outcomes
from dtu_engine.views import samples as maps

Basis = Literal["usage", "expression"]

HEAT_MAP_GENES = 200
_TOP_GENES = 30


class PlotQuery(Thresholds, frozen=True):
    level: Level = Field(default="genes", description="For p-values and qq.")
    basis: Basis = Field(default="expression", description="For the sample maps and the heat map.")
    samples: tuple[str, ...] = Field(default=(), max_length=2, description="For pair. Left out, the first two.")
    genes: str = Field(
        default="", max_length=20_000, description="For gene and heat-map: IDs or symbols, between commas."
    )


def fate(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    """What became of each gene, feature and count: `what`, `fate`, `reason`, `number`."""
    genes, features = (result.table(level, query.contrast) for level in ("genes", "features"))
    feature_hits = hits(result, "features", query)
    parts = {
        "genes": outcomes.fates(genes, hits(result, "genes", query)),
        "features": outcomes.fates(features, feature_hits),
        "counts": outcomes.fates(features, feature_hits, result.part("feature_reads")),
    }
    if result.record.feature_kind == "gene":
        del parts["features"]
    return pd.concat(parts, names=["what"]).reset_index(level=0).reset_index(drop=True)


def p_values(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    return outcomes.p_value_histogram(result.table(query.level, query.contrast)["p_value"].to_numpy())


def qq(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    return outcomes.qq_points(result.table(query.level, query.contrast)["p_value"].to_numpy())


def variance(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    """Per feature, in the order of the feature table: its mean, and its observed and technical variance."""
    features = result.table("features", query.contrast)
    own = [name for name in features if name.endswith("_variance") or name.startswith("dispersion")]
    return pd.concat(
        [features[["feature_id", "gene_id", "mean_count", "p_value", *own]], result.part("variance")], axis=1
    )


def design_matrix(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    return pd.DataFrame(result.design.matrix, _sample_index(result), list(result.design.columns))


def _sample_index(result: ResultFile) -> pd.Index:
    return result.design.samples.index.rename("sample")


def sample_table(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    """What is known of each sample apart from the sheet."""
    reports = {report.sample: report for report in result.record.sample_reports}
    index = _sample_index(result)
    columns = {
        "counts": result.part("library_sizes"),
        "size_factor": result.part("size_factors"),
        "genes_detected": np.count_nonzero(result.part("expression"), axis=0),
        "layout": [getattr(reports.get(name), "layout", None) for name in index],
        "strand": [getattr(reports.get(name), "strand", None) for name in index],
    }
    return pd.DataFrame(columns, index).dropna(axis=1, how="all")


def reads(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    """Samples by what became of their reads; empty where the files do not say."""
    known = {report.sample: report.reads for report in result.record.sample_reports if report.reads}
    names = [name for name in result.design.samples.index if name in known]
    table = pd.DataFrame([known[name] for name in names], pd.Index(names, name="sample"), dtype=float).fillna(0)
    return table.loc[:, table.sum() > 0]


def fragment_lengths(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    """Lengths by samples: each sample's share of fragments; empty where the files do not say."""
    known = {report.sample: report.fragment_lengths or [] for report in result.record.sample_reports}
    columns = {name: pd.Series(known[name]) for name in result.design.samples.index if any(known.get(name, []))}
    table = pd.DataFrame(columns).fillna(0).rename_axis("length")
    return table / table.sum()


def has_usage_maps(result: ResultFile) -> bool:
    return len(result.part("usage_rows")) > 0


def _most_variable(result: ResultFile, basis: Basis) -> tuple[np.ndarray, np.ndarray]:
    """Those rows of the stored matrix, and their stabilised values."""

    def choose() -> tuple[np.ndarray, np.ndarray]:
        values, transform = result.part(basis), maps.stable_usage if basis == "usage" else maps.stable_expression
        step = max(BLOCK_VALUES // values.shape[1], 1)
        spread = [maps.spread(transform(values[first : first + step])) for first in range(0, len(values), step)]
        rows = maps.highest(np.concatenate([*spread, []]), maps.MAP_ROWS)
        return rows, transform(values[rows])

    return result.cached(("most variable", basis), choose)


def some_samples(result: ResultFile, most: int | None) -> np.ndarray:
    """The positions of all samples, or of `most` that are spread evenly over the groups."""
    order = np.argsort(result.design.group_index, kind="stable")
    return np.sort(order[np.linspace(0, len(order) - 1, min(most or len(order), len(order))).round().astype(int)])


def _row_names(result: ResultFile, basis: Basis, rows: np.ndarray) -> pd.DataFrame:
    """`gene_id` and a `label` for rows of the stored expression or usage matrix."""
    if basis == "expression":
        genes = result.table("genes").take(rows)
        return pd.DataFrame({"gene_id": genes["gene_id"].array, "label": gene_labels(genes).array})
    features = result.table("features").take(result.part("usage_rows")[rows])
    return pd.DataFrame({"gene_id": features["gene_id"].array, "label": feature_labels(result, features)})


def _components(result: ResultFile, basis: Basis) -> maps.Components:
    def find() -> maps.Components:
        rows, values = _most_variable(result, basis)
        components = maps.principal_components(values)
        return replace(components, rows=rows[components.rows])

    return result.cached(("components", basis), find)


def _component_names(components: maps.Components) -> list[str]:
    return [f"PC{number + 1}" for number in range(len(components.explained))]


def pca(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    components = _components(result, query.basis)
    return pd.DataFrame(components.scores, _sample_index(result), _component_names(components))


def variance_explained(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    components = _components(result, query.basis)
    return pd.DataFrame({"share": components.explained}, pd.Index(_component_names(components), name="component"))


def loadings(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    components = _components(result, query.basis)
    weights = pd.DataFrame(components.loadings, columns=_component_names(components))
    return pd.concat([_row_names(result, query.basis, components.rows), weights], axis=1)


def distances(result: ResultFile, query: PlotQuery, most: int | None = None) -> pd.DataFrame:
    """Samples by samples, in clustered order."""
    shown = some_samples(result, most)
    matrix = maps.sample_distances(_most_variable(result, query.basis)[1][:, shown])
    order, names = maps.order_by_distance(matrix), _sample_index(result)[shown]
    return pd.DataFrame(matrix, names, names.tolist()).iloc[order, order]


def densities(result: ResultFile, query: PlotQuery, most: int | None = None) -> pd.DataFrame:
    """Per sample, the density of usage, or of log10 normalised counts of the genes that have reads."""

    def estimate() -> pd.DataFrame:
        shown = some_samples(result, most)
        values = result.part(query.basis)[:, shown]
        if query.basis == "usage":
            grid, density = maps.densities(values, 0, 1)
        else:
            logs = np.log10(np.where(values > 0, values, np.nan))
            grid, density = maps.densities(logs, -1, max(float(np.nanmax(logs)) + 0.3, 1))
        index = pd.Index(grid, name="usage" if query.basis == "usage" else "log10_normalised_count")
        return pd.DataFrame(density, index, result.design.samples.index[shown].tolist())

    return result.cached(("densities", query.basis, most), estimate)


def pair(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    """`gene_id`, `label`, and the usage or normalised count in the `first` and `second` sample."""
    names = result.design.samples.index
    if unknown := [name for name in query.samples if name not in names]:
        raise InputError(f"This analysis has no sample {listing(unknown)}. Choose from {listing(names, 12)}.")
    first, second = names.get_indexer([*query.samples, *names[len(query.samples) : 2]])
    values = result.part(query.basis)
    labels = result.cached(("labels", query.basis), lambda: _row_names(result, query.basis, np.arange(len(values))))
    return labels.assign(first=values[:, first], second=values[:, second])


def gene(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    return load_gene(result, query.genes, query).sample_table()


def gene_model(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    return load_gene(result, query.genes, query).model_table()


def listed_genes(result: ResultFile, query: PlotQuery) -> tuple[list[int], list[str]]:
    """The rows of the genes in a pasted list (without one, of the best hits), and the names that match none."""
    names = dict.fromkeys(filter(None, (word.strip("\"'") for word in re.split(r"[\s,;]+", query.genes))))
    if not names:
        return hit_rows(result, "genes", query)[:_TOP_GENES].tolist(), []
    if len(names) > HEAT_MAP_GENES:
        raise InputError(f"The list has {len(names):,} names; a heat map shows up to {HEAT_MAP_GENES}. Shorten it.")
    rows = {name: find_gene(result, name) for name in names}
    found = dict.fromkeys(row for row in rows.values() if row is not None)
    return list(found), [name for name, row in rows.items() if row is None]


def top_features(result: ResultFile, contrast: str | None, genes: Sequence[int] | np.ndarray) -> np.ndarray:
    """The row of each of these genes' top feature."""
    ids, offsets = result.table("features")["feature_id"].array, result.gene_offsets
    tops = zip(genes, result.table("genes", contrast)["top_feature"].take(genes).tolist(), strict=True)
    return np.array([offsets[row] + list(ids[offsets[row] : offsets[row + 1]]).index(top) for row, top in tops], int)


def heat_map(result: ResultFile, query: PlotQuery) -> pd.DataFrame:
    """Genes, in clustered order, by samples: the usage of each one's top feature, or its normalised count."""
    rows = listed_genes(result, query)[0]
    genes = result.table("genes").take(rows)
    values, labels = result.part("expression")[rows].astype(np.float64), gene_labels(genes).tolist()
    if query.basis == "usage" and rows:
        tops = top_features(result, query.contrast, rows)
        labels = feature_labels(result, result.table("features").take(tops))
        counts = result.counts_of(rows)
        values = counts.usage(counts.gene_offsets[:-1] + tops - result.gene_offsets[rows])
    index = pd.MultiIndex.from_arrays([genes["gene_id"].tolist(), labels], names=["gene_id", "label"])
    order = maps.cluster_order(maps.row_z_scores(values if query.basis == "usage" else np.log2(values + 1)))
    return pd.DataFrame(values, index, result.design.samples.index.tolist()).iloc[order]


PLOTS: dict[str, Callable[[ResultFile, PlotQuery], pd.DataFrame]] = {
    function.__name__.replace("_", "-"): function
    for function in (
        *(fate, p_values, qq, variance, design_matrix, gene, gene_model, heat_map),
        *(sample_table, reads, fragment_lengths, pca, variance_explained, loadings, distances, densities, pair),
    )
} | {"quality": quality_table, "quality-coverage": coverage_table}


def plot_table(result: ResultFile, name: str, query: PlotQuery) -> pd.DataFrame:
    """A plot's table, with a named index turned into its first columns."""
    table = PLOTS[name](result, query)
    return table.reset_index(allow_duplicates=True) if any(table.index.names) else table

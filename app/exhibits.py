"""Figures of a stored result, each with its title, caption and source. The pages and the report both show these."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import plotly.graph_objects as go

from app.figures import effects, gene_usage, model_checks, samples
from app.figures.gene_model import gene_figure
from app.figures.parts import MOST_POINTS, capital
from app.figures.read_assignment import read_assignment_figure
from app.figures.reliability import Measure, agreement_matrix, by_replicates, reads_or_replicates
from dtu_engine.catalog.methods import METHODS
from dtu_engine.reliability.options import Findings
from dtu_engine.results import plots, summary
from dtu_engine.results.file import Level, ResultFile
from dtu_engine.results.names import feature_labels, feature_names, gene_labels
from dtu_engine.results.plots import PlotQuery
from dtu_engine.results.rows import Thresholds, has_tests, hits
from dtu_engine.views.gene import Gene
from dtu_engine.views.samples import MAP_ROWS
from dtu_engine.views.sashimi import Sashimi

MOST_SAMPLES = 150
"""A figure with a row or a line for each sample shows this many, chosen evenly."""
_MOST_COEFFICIENTS = 60
_POINTS = "Points are samples and bars their plain means."
_THINNED = " Crowded regions are thinned; the source data hold every point."
_BY_REPLICATES: dict[Measure, tuple[str, str]] = {
    "calls": ("Calls", "Genes called in random subsets. Points are medians and bars standard errors."),
    "recall": ("Recall", "The share of the genes called with all samples that a subset calls too."),
    "precision": ("Precision", "The share of a subset's calls that are called with all samples too."),
    "matched_fdr": (
        "False calls, estimated",
        "Mock genes under the real comparison's p-value cut-off, over the real calls. The line is the rate asked for.",
    ),
    "mock_fdr": (
        "Calls in mock comparisons",
        "The estimate of Mehmood et al. (2020). It shows gross errors, but is near zero for a nearly right test.",
    ),
}


@dataclass(frozen=True)
class Exhibit:
    title: str
    figure: go.Figure
    caption: str
    source: str
    """The path of its data under the analysis's REST address."""
    query: dict[str, Any] = field(default_factory=dict)


def _plot(title: str, figure: go.Figure, caption: str, name: str, query: PlotQuery) -> Exhibit:
    return Exhibit(title, figure, caption, f"plots/{name}", query.model_dump(exclude_defaults=True) | {"format": "tsv"})


def things(result: ResultFile, level: Level) -> str:
    """What the rows of a table are called."""
    return "genes" if level == "genes" else result.nouns


def _effects(
    result: ResultFile, level: Level, thresholds: Thresholds, selected: np.ndarray | None = None
) -> effects.Effects:
    return effects.Effects(
        table=result.table(level, thresholds.contrast),
        hits=hits(result, level, thresholds),
        column=result.effect_column,
        design=result.design,
        contrast=result.contrast(thresholds.contrast),
        names=partial(feature_labels, result) if level == "features" else lambda genes: gene_labels(genes).tolist(),
        least=thresholds.effect,
        selected=selected,
    )


def _of_table(
    title: str, figure: go.Figure, caption: str, result: ResultFile, level: Level, thresholds: Thresholds
) -> Exhibit:
    if result.table(level, thresholds.contrast)["p_value"].count() > MOST_POINTS or not has_tests(
        result, thresholds.contrast
    ):
        caption += _THINNED * (len(result.table(level)) > MOST_POINTS)
    return Exhibit(title, figure, caption, f"tables/{level}.tsv", {"contrast": thresholds.contrast})


def _each_point(result: ResultFile, level: Level) -> str:
    if level == "features":
        return f"Each point is one {result.noun}."
    return (
        f"Each point is a gene, with the change of its top {result.noun}."
        if result.of_usage
        else "Each point is a gene."
    )


def volcano(result: ResultFile, level: Level, thresholds: Thresholds, selected: np.ndarray | None = None) -> Exhibit:
    shown = _effects(result, level, thresholds, selected)
    caption = _each_point(result, level) + " The dotted line marks the weakest hit." * bool(shown.hits.any())
    return _of_table(
        "Volcano plot",
        effects.volcano_figure(shown),
        caption,
        result,
        level,
        thresholds,
    )


def ma(result: ResultFile, level: Level, thresholds: Thresholds, selected: np.ndarray | None = None) -> Exhibit:
    figure = effects.ma_figure(_effects(result, level, thresholds, selected))
    return _of_table("MA plot", figure, _each_point(result, level), result, level, thresholds)


def level_and_usage(result: ResultFile, thresholds: Thresholds) -> Exhibit:
    changing, genes = summary.level_changes(result, thresholds), _effects(result, "genes", thresholds)
    caption = "Each point is a gene."
    if changing is not None and genes.hits.any():
        both, called = int((changing & genes.hits).sum()), int(genes.hits.sum())
        caption = (
            f"{both:,} of the {called:,} genes that change usage ({both / called:.0%}) also change in total expression."
        )
    return _of_table(
        "Expression against usage", effects.level_usage_figure(genes, changing), caption, result, "genes", thresholds
    )


def headline_plot(result: ResultFile, thresholds: Thresholds) -> Exhibit:
    """Expression against usage where both are known, else the genes' MA plot."""
    has_levels = result.table("genes", thresholds.contrast)["log2_fold_change"].notna().any()
    return level_and_usage(result, thresholds) if result.of_usage and has_levels else ma(result, "genes", thresholds)


def breakdown(result: ResultFile, level: Level, thresholds: Thresholds, rows: np.ndarray) -> Exhibit:
    """For the first of `rows`; a gene is represented by its top feature."""
    rows = rows[:20] if level == "features" else plots.top_features(result, thresholds.contrast, rows[:20])
    labels = feature_labels(result, result.table("features").take(rows))
    bootstrapped = "variance" in result.part("counts")["layers"]
    figure = effects.breakdown_figure(result.part("variance").take(rows), labels, result.of_usage, bootstrapped)
    caption = "Between replicates, for the first 20. More reads shrink the grey part; only replicates tame the rest."
    return _plot("Where the variance comes from", figure, caption, "variance", PlotQuery(contrast=thresholds.contrast))


def fate(result: ResultFile, query: PlotQuery) -> Exhibit:
    names = {"genes": "Genes", "features": capital(result.nouns), "counts": "Counts"}
    figure = model_checks.fate_figure(plots.fate(result, query), names)
    return _plot(
        "What was tested", figure, f"Counts are those of the {result.nouns}, summed over samples.", "fate", query
    )


def p_values(result: ResultFile, query: PlotQuery) -> Exhibit:
    figure = model_checks.p_value_figure(plots.p_values(result, query), things(result, query.level))
    caption = "Ideally flat, with a peak at 0. A rise towards 1 means a cautious test; a hill hints at a hidden batch."
    return _plot("p-values", figure, caption, "p-values", query)


def qq(result: ResultFile, query: PlotQuery) -> Exhibit:
    caption = (
        "Real changes lift the right end. A curve that leaves the band from the start means many changes, or bias."
    )
    return _plot("Q-Q plot", model_checks.qq_figure(plots.qq(result, query)), caption, "qq", query)


def variances(result: ResultFile, query: PlotQuery) -> list[Exhibit]:
    """Variance against the mean, and whichever of its other views the method allows."""
    table, found = plots.variance(result, query).assign(name=feature_names(result)), []
    between = f"Each point is a tested {result.noun}: its variance between replicates, after the design is fitted."
    between += _THINNED * int(table["p_value"].count() > MOST_POINTS)
    found.append(("Variance against mean", model_checks.variance_figure(table, "mean_count", result.of_usage), between))
    if result.of_usage:
        found.append(("Variance against usage", model_checks.variance_figure(table, "mean_usage", True), between))
    if "shrunk_variance" in table:
        caption = "Below the line, uncertainty in the quantification outweighs the differences between replicates."
        found.append(("Technical against biological variance", model_checks.technical_figure(table), caption))
    if "dispersion" in table:
        caption = "The negative-binomial model's variance beyond counting noise."
        found.append(("Dispersion", model_checks.dispersion_figure(table), caption))
    return [_plot(*entry, "variance", query) for entry in found]


def design_matrix(result: ResultFile, query: PlotQuery) -> Exhibit:
    design = result.design
    caption = f"{design.formula}, with {design.residual_df} residual degrees of freedom."
    matrix = plots.design_matrix(result, query).iloc[plots.some_samples(result, MOST_SAMPLES), :_MOST_COEFFICIENTS]
    if len(design.columns) > _MOST_COEFFICIENTS:
        caption += f" The first {_MOST_COEFFICIENTS} of {len(design.columns):,} coefficients are shown."
    return _plot(
        "Design matrix", model_checks.design_figure(matrix), caption + some_drawn(result), "design-matrix", query
    )


def some_drawn(result: ResultFile) -> str:
    total = len(result.design.samples)
    words = f" Of the {total:,} samples, {MOST_SAMPLES} are drawn, evenly from the groups; the source data hold all."
    return words if total > MOST_SAMPLES else ""


def _basis(result: ResultFile, query: PlotQuery) -> str:
    rows = min(MAP_ROWS, len(result.part(query.basis)))
    if query.basis == "usage":
        return f"From the arcsine root of the usage of the {rows:,} most variable well-measured {result.nouns}."
    return f"From the log normalised counts of the {rows:,} most variable genes."


def _of(query: PlotQuery) -> str:
    return "usage" if query.basis == "usage" else "gene expression"


def shape_columns(result: ResultFile) -> list[str]:
    """The sheet's factors that are few enough to be told apart by shape; those of the design first."""
    design = result.design
    factors = design.samples.select_dtypes("category").drop(columns=list(design.grouping.columns))
    usable = [name for name in factors if 1 < factors[name].nunique() <= min(8, len(factors) - 1)]
    return sorted(usable, key=lambda name: (name,) not in design.terms)


def pca(
    result: ResultFile, query: PlotQuery, pair: tuple[str, str] = ("PC1", "PC2"), shape_by: str | None = None
) -> Exhibit:
    explained = plots.variance_explained(result, query)["share"]
    figure = samples.pca_figure(plots.pca(result, query), explained, result.design, pair, shape_by)
    return _plot(f"PCA of {_of(query)}", figure, _basis(result, query), "pca", query)


def loadings(result: ResultFile, query: PlotQuery, component: str) -> Exhibit:
    figure = samples.loadings_figure(plots.loadings(result, query), component)
    return _plot("Loadings", figure, "What weighs most in the component.", "loadings", query)


def variance_explained(result: ResultFile, query: PlotQuery) -> Exhibit:
    figure = samples.explained_figure(plots.variance_explained(result, query)["share"])
    return _plot("Variance by component", figure, _basis(result, query), "variance-explained", query)


def distances(result: ResultFile, query: PlotQuery) -> Exhibit:
    figure = samples.distance_figure(plots.distances(result, query, MOST_SAMPLES), result.design)
    caption = f"Clustered; darker samples are more alike. {_basis(result, query)}{some_drawn(result)}"
    return _plot(f"Distances in {_of(query)}", figure, caption, "distances", query)


def densities(result: ResultFile, query: PlotQuery) -> Exhibit:
    figure = samples.density_figure(plots.densities(result, query, MOST_SAMPLES), result.design, query.basis == "usage")
    return _plot(
        f"Distribution of {_of(query)}",
        figure,
        "One line per sample; they should lie close." + some_drawn(result),
        "densities",
        query,
    )


def pair(result: ResultFile, query: PlotQuery) -> Exhibit:
    figure = samples.pair_figure(
        plots.pair(result, query), (query.samples[0], query.samples[1]), query.basis == "usage"
    )
    caption = f"Each point is {f'a well-measured {result.noun}' if query.basis == 'usage' else 'a gene'}."
    return _plot("Two samples", figure, caption, "pair", query)


def reads(result: ResultFile) -> Exhibit | None:
    """None where the input files do not say what became of the reads."""
    analysed = result.design.samples.index
    if not (
        reports := [report for report in result.record.imported.samples if report.reads and report.sample in analysed]
    ):
        return None
    several = plots.reads(result, PlotQuery()).shape[1] > 1
    title = "Where the reads went" if several else "Reads per sample"
    return _plot(title, read_assignment_figure(reports, as_shares=several), "", "reads", PlotQuery())


def fragment_lengths(result: ResultFile) -> Exhibit | None:
    if (shares := plots.fragment_lengths(result, PlotQuery())).empty:
        return None
    shown = result.design.samples.index[plots.some_samples(result, MOST_SAMPLES)]
    figure = samples.fragment_figure(shares.loc[:, shares.columns.isin(shown)], result.design)
    return _plot(
        "Fragment lengths", figure, "One line per sample." + some_drawn(result), "fragment-lengths", PlotQuery()
    )


def heat_map(result: ResultFile, query: PlotQuery, scaled: bool) -> Exhibit:
    figure = samples.gene_heat_map(plots.heat_map(result, query), result.design, query.basis == "usage", scaled)
    rows = f"the usage of one gene's top {result.noun}" if query.basis == "usage" else "one gene's normalised count"
    return _plot("Heat map", figure, f"Each row is {rows}. Rows are clustered.", "heat-map", query)


def _of_gene(title: str, figure: go.Figure, caption: str, gene: Gene, name: str = "gene") -> Exhibit:
    return _plot(title, figure, caption, name, PlotQuery(contrast=gene.contrast.name, genes=gene.row["gene_id"]))


def gene_model(gene: Gene, sashimi: Sashimi | None, true_scale: bool = False) -> Exhibit:
    words = []
    if sashimi is not None:
        corrected = "" if (gene.size_factors == 1).all() else ", corrected for library size"
        words.append(f"Depth and junction reads are means per sample{corrected}; rare junctions are left out.")
    if any(isoform.structure.cds for isoform in gene.drawn_isoforms):
        words.append("Tall boxes are coding; NMD marks a stop codon over 50 nt before the last junction.")
    if any(isoform.domains for isoform in gene.drawn_isoforms):
        words.append("Stripes within them are domains.")
    if any(isoform.structure.incomplete for isoform in gene.drawn_isoforms):
        words.append("“Part” marks an incomplete model.")
    if gene.kind == "transcript" and gene.of_usage and gene.contrast.reference is not None:
        words.append(f"On the right, usage in {gene.contrast.reference} → {gene.contrast.tested}.")
    figure = gene_figure(gene, sashimi, true_scale=true_scale)
    return _of_gene("Gene structure", figure, " ".join(words), gene, "gene-model")


def _marks(gene: Gene) -> str:
    words = "Points are samples, and thick lines the fitted course." if gene.contrast.curve else _POINTS
    if donor := gene.design.donor_column:
        words += f" Thin lines join samples with the same '{donor}'."
    return words + (" Whiskers are 95% ranges from the bootstraps." if gene.variance is not None else "")


def gene_features(gene: Gene, everything: bool = False, measure: gene_usage.Measure = "usage") -> Exhibit:
    total = len(gene.features)
    features = list(range(total)) if everything else gene_usage.readable_features(gene)
    caption = _marks(gene) if len(features) * len(gene.size_factors) <= gene_usage.MOST_DETAILED else _POINTS
    if gene.contrast.curve:
        features, caption = gene_usage.most_changed(gene, features), _marks(gene)
    elif len(features) * len(gene.size_factors) > gene_usage.MOST_POINTS:
        caption = "Points are group means, and lines span the middle 80% of the samples. Drag across to zoom."
    if gene.feature_hits[features].any() and len(features) <= gene_usage.MOST_ANNOTATED:
        caption += " Hits carry their q-value."
    if len(features) < total:
        caption += f" Of {total} {gene.nouns}, those with the least evidence or no reads are left out."
    return _of_gene(
        f"{capital(gene.nouns)} by sample", gene_usage.features_figure(gene, features, measure), caption, gene
    )


def gene_detail(gene: Gene, feature: int) -> Exhibit:
    title = "Expression" if gene.kind == "gene" else "Usage beside expression"
    caption = _marks(gene)
    if (gene.size_factors == 1).all():
        caption += " With so few genes, counts cannot be corrected for library size."
    return _of_gene(title, gene_usage.detail_figure(gene, feature), caption, gene)


def gene_bootstraps(gene: Gene, feature: int) -> Exhibit:
    caption = "Boxes span the middle 50% and whiskers 95% of a normal distribution with the bootstraps' variance."
    return _of_gene("Uncertainty in each sample", gene_usage.bootstrap_figure(gene, feature), caption, gene)


def reliability(found: Findings) -> dict[str, Exhibit]:
    """The figures of a reliability check, by name."""

    def exhibit(title: str, figure: go.Figure, caption: str, table: str) -> Exhibit:
        return Exhibit(title, figure, caption, f"reliability/{table}.tsv", {"contrast": found.contrast})

    labels = [METHODS[name].label for name in found.methods]
    shown: dict[str, Exhibit] = {
        name: exhibit(title, by_replicates(found, name), words, "subsets")
        for name, (title, words) in _BY_REPLICATES.items()
    }
    words = f"{labels[0]}. The curve that falls faster shows what the study is short of."
    shown["depth"] = exhibit("Reads or replicates?", reads_or_replicates(found), words, "depth")
    if len(labels) > 1:
        words = f"The share of their top {found.top:,} genes that two methods have in common, on all samples."
        shown["overlap"] = exhibit("Overlap", agreement_matrix(labels, found.overlap, "Shared"), words, "overlap")
    return shown

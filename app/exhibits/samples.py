"""How the samples compare with each other."""

from app.exhibits.exhibit import MOST_SAMPLES, Exhibit, plot_exhibit, some_drawn
from app.figures import samples
from app.figures.read_assignment import read_assignment_figure
from dtu_engine.results import plots
from dtu_engine.results.file import ResultFile
from dtu_engine.results.plots import PlotQuery
from dtu_engine.views.samples import MAP_ROWS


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
    return plot_exhibit(f"PCA of {_of(query)}", figure, _basis(result, query), "pca", query)


def loadings(result: ResultFile, query: PlotQuery, component: str) -> Exhibit:
    figure = samples.loadings_figure(plots.loadings(result, query), component)
    return plot_exhibit("Loadings", figure, "What weighs most in the component.", "loadings", query)


def variance_explained(result: ResultFile, query: PlotQuery) -> Exhibit:
    figure = samples.explained_figure(plots.variance_explained(result, query)["share"])
    return plot_exhibit("Variance by component", figure, _basis(result, query), "variance-explained", query)


def distances(result: ResultFile, query: PlotQuery) -> Exhibit:
    figure = samples.distance_figure(plots.distances(result, query, MOST_SAMPLES), result.design)
    caption = f"Clustered; the stronger the colour, the more alike. {_basis(result, query)}{some_drawn(result)}"
    return plot_exhibit(f"Distances in {_of(query)}", figure, caption, "distances", query)


def densities(result: ResultFile, query: PlotQuery) -> Exhibit:
    figure = samples.density_figure(plots.densities(result, query, MOST_SAMPLES), result.design, query.basis == "usage")
    return plot_exhibit(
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
    return plot_exhibit("Two samples", figure, caption, "pair", query)


def reads(result: ResultFile) -> Exhibit | None:
    """None where the input files do not say what became of the reads."""
    if not (reports := [report for report in result.record.sample_reports if report.reads]):
        return None
    several = plots.reads(result, PlotQuery()).shape[1] > 1
    title = "Where the reads went" if several else "Reads per sample"
    return plot_exhibit(title, read_assignment_figure(reports, as_shares=several), "", "reads", PlotQuery())


def fragment_lengths(result: ResultFile) -> Exhibit | None:
    if (shares := plots.fragment_lengths(result, PlotQuery())).empty:
        return None
    shown = result.design.samples.index[plots.some_samples(result, MOST_SAMPLES)]
    figure = samples.fragment_figure(shares.loc[:, shares.columns.isin(shown)], result.design)
    return plot_exhibit(
        "Fragment lengths", figure, "One line per sample." + some_drawn(result), "fragment-lengths", PlotQuery()
    )


def heat_map(result: ResultFile, query: PlotQuery, scaled: bool) -> Exhibit:
    figure = samples.gene_heat_map(plots.heat_map(result, query), result.design, query.basis == "usage", scaled)
    rows = f"the usage of one gene's top {result.noun}" if query.basis == "usage" else "one gene's normalised count"
    return plot_exhibit("Heat map", figure, f"Each row is {rows}. Rows are clustered.", "heat-map", query)

"""What was tested, and how well the model fits."""

from app.exhibits.exhibit import MOST_SAMPLES, THINNED, Exhibit, plot_exhibit, some_drawn, things
from app.figures import model_checks
from app.figures.parts import MOST_POINTS, capital
from dtu_engine.results import plots
from dtu_engine.results.file import ResultFile
from dtu_engine.results.names import feature_names
from dtu_engine.results.plots import PlotQuery

_MOST_COEFFICIENTS = 60


def fate(result: ResultFile, query: PlotQuery) -> Exhibit:
    names = {"genes": "Genes", "features": capital(result.nouns), "counts": "Counts"}
    figure = model_checks.fate_figure(plots.fate(result, query), names)
    return plot_exhibit(
        "What was tested", figure, f"Counts are those of the {result.nouns}, summed over samples.", "fate", query
    )


def p_values(result: ResultFile, query: PlotQuery) -> Exhibit:
    figure = model_checks.p_value_figure(plots.p_values(result, query), things(result, query.level))
    caption = "Ideally flat, with a peak at 0. A rise towards 1 means a cautious test; a hill hints at a hidden batch."
    return plot_exhibit("p-values", figure, caption, "p-values", query)


def qq(result: ResultFile, query: PlotQuery) -> Exhibit:
    caption = (
        "Real changes lift the right end. A curve that leaves the band from the start means many changes, or bias."
    )
    return plot_exhibit("Q-Q plot", model_checks.qq_figure(plots.qq(result, query)), caption, "qq", query)


def variances(result: ResultFile, query: PlotQuery) -> list[Exhibit]:
    """Variance against the mean, and whichever of its other views the method allows."""
    table, found = plots.variance(result, query).assign(name=feature_names(result)), []
    between = f"Each point is a tested {result.noun}: its variance between replicates, after the design is fitted."
    if table["p_value"].count() > MOST_POINTS:
        between += THINNED
    found.append(("Variance against mean", model_checks.variance_figure(table, "mean_count", result.of_usage), between))
    if result.of_usage:
        found.append(("Variance against usage", model_checks.variance_figure(table, "mean_usage", True), between))
    if "shrunk_variance" in table:
        caption = "Below the line, uncertainty in the quantification outweighs the differences between replicates."
        found.append(("Technical against biological variance", model_checks.technical_figure(table), caption))
    if "dispersion" in table:
        caption = "The negative-binomial model's variance beyond counting noise."
        found.append(("Dispersion", model_checks.dispersion_figure(table), caption))
    return [plot_exhibit(*entry, "variance", query) for entry in found]


def design_matrix(result: ResultFile, query: PlotQuery) -> Exhibit:
    design = result.design
    caption = f"{design.formula}, with {design.residual_df} residual degrees of freedom."
    matrix = plots.design_matrix(result, query).iloc[plots.some_samples(result, MOST_SAMPLES), :_MOST_COEFFICIENTS]
    if len(design.columns) > _MOST_COEFFICIENTS:
        caption += f" The first {_MOST_COEFFICIENTS} of {len(design.columns):,} coefficients are shown."
    return plot_exhibit(
        "Design matrix", model_checks.design_figure(matrix), caption + some_drawn(result), "design-matrix", query
    )

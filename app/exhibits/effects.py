"""The changes of all genes or features at once."""

from functools import partial

import numpy as np
import plotly.graph_objects as go

from app.exhibits.exhibit import THINNED, Exhibit, plot_exhibit
from app.figures import effects
from app.figures.parts import MOST_POINTS
from dtu_engine.results import plots, summary
from dtu_engine.results.file import Level, ResultFile
from dtu_engine.results.names import feature_labels, gene_labels
from dtu_engine.results.plots import PlotQuery
from dtu_engine.results.rows import Thresholds, has_tests, hits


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
    table = result.table(level, thresholds.contrast)
    points = table["p_value"].count() if has_tests(result, thresholds.contrast) else len(table)
    if points > MOST_POINTS:
        caption += THINNED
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
    caption = _each_point(result, level)
    if shown.hits.any():
        caption += " The dotted line marks the weakest hit."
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
    return plot_exhibit(
        "Where the variance comes from", figure, caption, "variance", PlotQuery(contrast=thresholds.contrast)
    )

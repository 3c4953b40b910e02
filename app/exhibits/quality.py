"""The figures of RNA quality, which the tab Quality and the report both show."""

from app.exhibits.exhibit import MOST_SAMPLES, Exhibit, some_drawn
from app.figures.quality import coverage_figure, measure_figure
from dtu_engine.quality_report import MEASURES
from dtu_engine.results.file import ResultFile
from dtu_engine.results.plots import some_samples
from dtu_engine.results.quality import coverage_table, quality_table

_AS_TSV = {"format": "tsv"}


def rna_quality(result: ResultFile) -> list[Exhibit]:
    """None where the data show nothing about quality."""
    if result.record.quality is None:
        return []
    relative, shown = result.record.quality.source == "counts", []
    poor = result.record.quality.poor_samples
    if not (curves := coverage_table(result)).empty:
        caption = "One line per sample, for a transcript of 4 kb. Intact RNA gives a flat line."
        if relative:
            caption = "One line per sample, inferred from the counts. Only differences between samples can be seen."
        drawn = curves.columns.isin(result.design.samples.index[some_samples(result, MOST_SAMPLES)])
        caption += some_drawn(result)
        figure = coverage_figure(curves.loc[:, drawn], result.design, relative, poor.get("decay", []))
        shown.append(Exhibit("Coverage from 5′ to 3′", figure, caption, "plots/quality-coverage", _AS_TSV))
    table = quality_table(result)
    for name in table.columns.drop("group"):
        measure = MEASURES[name]
        least, named = 2 * measure.notable, poor.get(name, [])
        figure = measure_figure(table[name], result.design, measure.axis, measure.format, least, named)
        caption = f"{measure.meaning} Points are samples and bars their means."
        shown.append(Exhibit(measure.title, figure, caption, "plots/quality", _AS_TSV))
    return shown

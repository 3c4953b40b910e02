"""The tables behind the view of RNA quality."""

import pandas as pd

from dtu_engine.import_report import ImportReport
from dtu_engine.quality_report import MEASURES
from dtu_engine.results.file import ResultFile


def quality_table(result: ResultFile, _query: object = None) -> pd.DataFrame:
    """Samples by `group` and those of `MEASURES` that the data give; empty if they give none."""
    samples = result.record.quality.samples if result.record.quality else []
    index = pd.Index([sample.sample for sample in samples], name="sample")
    table = pd.DataFrame({name: [getattr(sample, name) for sample in samples] for name in MEASURES}, index, dtype=float)
    table = table.dropna(axis=1, how="all")
    table.insert(0, "group", result.design.sample_groups.loc[index].astype(str).to_numpy())
    return table


def coverage_table(result: ResultFile, _query: object = None) -> pd.DataFrame:
    """Bases from the 3' end by samples: the coverage over that at the end. Empty if too few genes show it."""
    quality = result.record.quality
    curves = {sample.sample: sample.coverage for sample in quality.samples if sample.coverage} if quality else {}
    distances = quality.distances if quality and curves else []
    return pd.DataFrame(curves, pd.Index(distances, dtype=int, name="bases_from_3_prime_end"))


def why_no_quality(imported: ImportReport) -> str:
    if imported.has_alignments:
        return "Quality is measured by tests of usage, and was not by earlier versions. Run such an analysis again."
    if imported.feature_kind != "transcript":
        return "These counts do not show RNA quality. Start from the alignments, or from transcript counts."
    if not imported.has_annotation:
        return "Transcript counts show degraded RNA only together with their gene models. Add the annotation."
    return (
        "From transcript counts, degraded RNA is measured in short reads, in a test of usage, and with 100 or more "
        "expressed genes. If that holds here, an earlier version ran this analysis: run it again."
    )

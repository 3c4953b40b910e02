"""The headline numbers of one comparison."""

import numpy as np
from pydantic import BaseModel

from dtu_engine.errors import Note
from dtu_engine.results.file import ResultFile
from dtu_engine.results.rows import Thresholds, has_tests, hits, table_at
from dtu_engine.views.methods_text import MethodsText, describe_methods


class Summary(BaseModel):
    contrast: str
    description: str
    genes: int
    genes_tested: int
    gene_hits: int
    features: int
    features_tested: int
    feature_hits: int
    switches: int
    """Hits whose most used isoform differs between the groups."""
    hits_changing_level: int | None
    """Hits of a usage method whose total expression changes too, at the same q."""
    hits_up: int
    """Hits whose total expression is higher in the tested group."""
    prefiltered_isoforms: int
    findings: list[Note]
    """What the import, the test and the sample checks had to say; warnings first."""
    methods: MethodsText


def level_changes(result: ResultFile, thresholds: Thresholds) -> np.ndarray | None:
    """The mask of the genes whose total expression changes, where a usage analysis has tested that."""
    q_values = result.table("genes", thresholds.contrast)["expression_q_value"].to_numpy()
    return None if np.isnan(q_values).all() else q_values <= thresholds.q


def findings(result: ResultFile) -> list[Note]:
    notes = [*result.record.notes, *result.record.sample_notes, *result.record.imported.notes]
    return sorted(dict.fromkeys(notes), key=lambda note: note.level != "warning")


def methods(result: ResultFile, thresholds: Thresholds) -> MethodsText:
    normalised = bool((result.part("size_factors") != 1).any())
    of_features = has_tests(result, thresholds.contrast, "features")
    return describe_methods(result.record, thresholds.q, thresholds.effect, normalised, of_features, result.switches)


def summarise(result: ResultFile, thresholds: Thresholds) -> Summary:
    genes, features = (table_at(result, level, thresholds) for level in ("genes", "features"))
    called, changing = hits(result, "genes", thresholds), level_changes(result, thresholds)
    contrast = result.record.contrasts[result.contrast_position(thresholds.contrast)]
    return Summary(
        contrast=contrast.name,
        description=contrast.in_words,
        genes=len(genes),
        genes_tested=genes["q_value"].count(),
        gene_hits=called.sum(),
        features=len(features),
        features_tested=features["p_value"].count(),
        feature_hits=hits(result, "features", thresholds).sum(),
        switches=genes["switch"][called].sum(),
        hits_changing_level=None if changing is None else (called & changing).sum(),
        hits_up=(genes["log2_fold_change"][called] > 0).sum(),
        prefiltered_isoforms=len(result.dropped_isoforms),
        findings=findings(result),
        methods=methods(result, thresholds),
    )

"""Figures of a stored result, each with its title, caption and source. The pages and the report both show these."""

from app.exhibits.effects import breakdown, headline_plot, ma, volcano
from app.exhibits.exhibit import MOST_SAMPLES, Exhibit, things
from app.exhibits.gene import gene_bootstraps, gene_detail, gene_features, gene_model
from app.exhibits.model_checks import design_matrix, fate, p_values, qq, variances
from app.exhibits.quality import rna_quality
from app.exhibits.samples import (
    densities,
    distances,
    fragment_lengths,
    heat_map,
    loadings,
    pair,
    pca,
    reads,
    shape_columns,
    variance_explained,
)
from app.exhibits.subsets import reliability
from app.exhibits.switches import events_by_type, proteins, switches_for_report, switches_in_common, worded_switches

__all__ = [
    "MOST_SAMPLES",
    "Exhibit",
    "breakdown",
    "densities",
    "design_matrix",
    "distances",
    "events_by_type",
    "fate",
    "fragment_lengths",
    "gene_bootstraps",
    "gene_detail",
    "gene_features",
    "gene_model",
    "headline_plot",
    "heat_map",
    "loadings",
    "ma",
    "p_values",
    "pair",
    "pca",
    "proteins",
    "qq",
    "reads",
    "reliability",
    "rna_quality",
    "shape_columns",
    "switches_for_report",
    "switches_in_common",
    "things",
    "variance_explained",
    "variances",
    "volcano",
    "worded_switches",
]

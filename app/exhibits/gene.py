"""One gene: its structure, usage and expression."""

import plotly.graph_objects as go

from app.exhibits.exhibit import Exhibit, plot_exhibit
from app.figures import gene_usage
from app.figures.gene_model import gene_figure
from app.figures.parts import capital
from dtu_engine.results.plots import PlotQuery
from dtu_engine.views.gene import Gene
from dtu_engine.views.sashimi import Sashimi

_POINTS = "Points are samples and bars their plain means."


def _of_gene(title: str, figure: go.Figure, caption: str, gene: Gene, name: str = "gene") -> Exhibit:
    return plot_exhibit(title, figure, caption, name, PlotQuery(contrast=gene.contrast.name, genes=gene.row["gene_id"]))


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

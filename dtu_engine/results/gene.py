"""One gene: its numbers, its isoforms, and its neighbours among the hits."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from dtu_engine.proteins.isoforms import with_ends
from dtu_engine.results.file import ResultFile
from dtu_engine.results.rows import (
    Cell,
    RowFilter,
    Thresholds,
    hit_mask,
    hit_rows,
    hits,
    records,
    select_rows,
    table_at,
)
from dtu_engine.results.search import gene_row
from dtu_engine.views.gene import Domain, Gene, Isoform
from dtu_engine.views.sentences import describe_change, describe_switch
from dtu_engine.views.structures import structures_of


class Neighbours(BaseModel):
    rank: int | None
    """The gene's place among the hits, from 1; None if it is no hit."""
    hits: int
    previous: str | None
    next: str | None


class IsoformModel(BaseModel):
    """Coordinates are one-based and inclusive."""

    transcript_id: str
    name: str
    biotype: str
    chrom: str
    strand: str
    exons: list[tuple[int, int]]
    cds: tuple[int, int] | None
    likely_nmd: bool
    incomplete_start: bool
    incomplete_end: bool
    domains: list[Domain] | None
    """None if they were not looked for."""
    prefiltered: bool


class GeneReport(BaseModel):
    """Matrices are features by samples."""

    gene: dict[str, Cell]
    summary: str
    isoform_difference: str | None
    features: list[dict[str, Cell]]
    samples: list[str]
    conditions: list[str]
    size_factors: list[float]
    counts: list[list[float]]
    usage: list[list[float | None]]
    bootstrap_variance: list[list[float]] | None
    isoforms: list[IsoformModel]
    neighbours: Neighbours


def load_gene(result: ResultFile, name: str, thresholds: Thresholds) -> Gene:
    """`name` is a gene's ID or symbol, or the ID of one of its features."""
    row, contrast = gene_row(result, name), thresholds.contrast
    own = table_at(result, "genes", thresholds).iloc[row : row + 1]
    features = result.table("features", contrast).iloc[slice(*result.gene_offsets[row : row + 2])]
    counts = result.counts(row)
    return Gene(
        row=own.iloc[0].to_dict(),
        features=features.reset_index(drop=True),
        hit=bool(hits(result, "genes", thresholds)[row]),
        feature_hits=hit_mask(features, result.effect_column, thresholds),
        kind=result.record.feature_kind,
        of_usage=result.of_usage,
        design=result.design.focused(result.contrast(contrast)),
        contrast=result.contrast(contrast),
        size_factors=result.part("size_factors"),
        merged=result.record.merged,
        values=counts.values,
        totals=counts.totals(),
        variance=counts.layers.get("variance"),
        level=result.part("expression")[row].astype(np.float64),
        isoforms=_isoforms(result, row),
    )


def _isoforms(result: ResultFile, gene: int) -> list[Isoform]:
    if (annotation := result.annotation) is None:
        return []
    genes, transcripts = result.part("links")
    rows = transcripts[slice(*np.searchsorted(genes, [gene, gene + 1]))]
    if not len(rows):
        return []
    own, dropped = with_ends(annotation.take(rows)), result.dropped_isoforms
    names = ["transcript_id", "transcript_name", "transcript_biotype", "chrom"]
    isoforms = [
        Isoform(id, name or id, biotype, chrom, structure, id in dropped)
        for structure, id, name, biotype, chrom in zip(
            structures_of(own), *(own.transcripts[name].tolist() for name in names), strict=True
        )
    ]
    return result.switches.isoforms.filled_in(isoforms) if result.switches else isoforms


def neighbours(result: ResultFile, gene_id: str, thresholds: Thresholds, among: np.ndarray | None = None) -> Neighbours:
    """Among the hits, or among these rows. From a gene that is not one of them, the next is their first.

    If there are none, the steps go through all genes.
    """
    best, ids = hit_rows(result, "genes", thresholds) if among is None else among, result.table("genes")["gene_id"]
    order = best if len(best) else select_rows(result, "genes", RowFilter(**dict(thresholds)))
    found = np.flatnonzero(order == gene_row(result, gene_id))
    at = int(found[0]) if len(found) else -1
    return Neighbours(
        rank=at + 1 if at >= 0 and len(best) else None,
        hits=len(best),
        previous=ids.iat[order[at - 1]] if at > 0 else None,
        next=ids.iat[order[at + 1]] if at + 1 < len(order) else None,
    )


def gene_report(result: ResultFile, name: str, thresholds: Thresholds) -> GeneReport:
    gene = load_gene(result, name, thresholds)
    return GeneReport(
        gene=records(pd.DataFrame([gene.row]))[0],
        summary=describe_change(gene, thresholds.q),
        isoform_difference=describe_switch(gene),
        features=records(gene.features),
        samples=gene.design.samples.index.tolist(),
        conditions=gene.design.sample_groups.tolist(),
        size_factors=gene.size_factors.tolist(),
        counts=gene.values.tolist(),
        usage=np.where(np.isnan(gene.usage), None, gene.usage).tolist(),  # type: ignore[call-overload]
        bootstrap_variance=None if gene.variance is None else gene.variance.tolist(),
        isoforms=[_isoform_model(isoform) for isoform in gene.isoforms],
        neighbours=neighbours(result, gene.row["gene_id"], thresholds),
    )


def _isoform_model(isoform: Isoform) -> IsoformModel:
    structure = isoform.structure
    return IsoformModel(
        transcript_id=isoform.id,
        name=isoform.name,
        biotype=isoform.biotype,
        chrom=isoform.chrom,
        strand=structure.strand,
        exons=[(start + 1, end) for start, end in structure.exons],
        cds=(structure.cds[0] + 1, structure.cds[1]) if structure.cds else None,
        likely_nmd=structure.likely_nmd,
        incomplete_start=structure.incomplete_start,
        incomplete_end=structure.incomplete_end,
        domains=isoform.domains,
        prefiltered=isoform.dropped,
    )

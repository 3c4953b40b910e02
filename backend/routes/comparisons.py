"""Comparisons of analyses and imported results. Answers cover only the results that the caller may see."""

from typing import Annotated

from fastapi import Depends, Query, Response
from pydantic import Field

from backend.kinds.comparison import KIND, GeneNames
from backend.routes._common import Ctx, item_router
from backend.routes._downloads import TABLE_FILE, Format, download
from backend.schemas import Request
from backend.services import comparisons, gene_sets
from dtu_engine.comparison.options import Agreement, Comparing, Recovery
from dtu_engine.comparison.outputs import TableName
from dtu_engine.enrichment.enrich import all_sets
from dtu_engine.results.rows import Page

router = item_router(KIND, "comparisons")


def _open(ctx: Ctx, item_id: str) -> comparisons.Opened:
    return comparisons.open_comparison(ctx, item_id)


Opened = Annotated[comparisons.Opened, Depends(_open)]
Options = Annotated[Comparing, Query()]
SetsQuery = Annotated[gene_sets.ComparisonQuery, Query()]


class RecoveryRequest(Request):
    genes: GeneNames = Field(description="By ID or symbol.")


@router.post("", status_code=202, response_model=KIND.item)
def create_comparison(ctx: Ctx, request: comparisons.ComparisonRequest) -> comparisons.Comparison:
    """Line up analyses, which may still be running, and result files."""
    return comparisons.create_comparison(ctx, request)


@router.get("/{item_id}/agreement")
def get_agreement(opened: Opened, options: Options) -> Agreement:
    """Calls, overlap of the top genes, rank agreement, intersections, event types, time and memory."""
    return comparisons.agreement(opened.lineup, options)


@router.get("/{item_id}/genes")
def list_consensus(opened: Opened, query: Annotated[comparisons.ConsensusQuery, Query()]) -> Page:
    """Each gene's call by each result; the genes that most results call come first."""
    return comparisons.consensus_page(opened, query)


@router.get("/{item_id}/genes/{gene_id:path}")
def get_gene_calls(opened: Opened, gene_id: str, options: Options) -> list[comparisons.GeneCall]:
    """One gene, by ID or symbol."""
    return comparisons.gene_calls(opened, gene_id, options.threshold)


@router.get("/{item_id}/recovery")
def get_recovery(opened: Opened, options: Options) -> Recovery:
    """How many of the comparison's validated genes each result calls."""
    return comparisons.recovery(opened, options.threshold)


@router.post("/{item_id}/recovery")
def recover_genes(opened: Opened, request: RecoveryRequest, options: Options) -> Recovery:
    """The same for another list, which is not stored."""
    return comparisons.recovery(opened, options.threshold, request.genes)


@router.get("/{item_id}/tables/{table}.{format}", response_class=Response, responses=TABLE_FILE)
def download_comparison_table(opened: Opened, table: TableName, format: Format, options: Options) -> Response:
    """One of the tables that `dtu compare` writes."""
    stem = f"{table}-q{options.threshold:g}-top{options.top}"
    return download(table, format, comparisons.table(opened, table, options), stem)


@router.get("/{item_id}/enrichment")
def get_comparison_enrichment(ctx: Ctx, opened: Opened, query: SetsQuery) -> dict[str, gene_sets.EnrichmentReport]:
    """By result, the gene sets in which its top genes gather."""
    found = gene_sets.of_comparison(ctx, opened, query)
    return {name: gene_sets.EnrichmentReport.of(each, query.limit) for name, each in found.items()}


@router.get("/{item_id}/enrichment.{format}", response_class=Response, responses=TABLE_FILE)
def download_comparison_enrichment(ctx: Ctx, opened: Opened, format: Format, query: SetsQuery) -> Response:
    return download("enrichment", format, all_sets(gene_sets.of_comparison(ctx, opened, query)))

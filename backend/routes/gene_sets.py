"""Stored gene sets, and their enrichment in an analysis."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from backend.kinds.gene_sets import KIND
from backend.routes._common import Ctx, item_router
from backend.routes._downloads import TABLE_FILE, Format, download
from backend.services import gene_sets, results
from dtu_engine.results.rows import RowFilter, file_stem

SetsQuery = Annotated[gene_sets.AnalysisQuery, Query()]

_stored = item_router(KIND, "gene-sets")
_of_analysis = APIRouter(prefix="/analyses/{item_id}", tags=["gene-sets"])


@_stored.post("", status_code=202, response_model=KIND.item)
def create_gene_sets(ctx: Ctx, request: gene_sets.GeneSetsRequest) -> gene_sets.Library:
    """Read gene sets once, for any number of analyses and comparisons."""
    return gene_sets.create_gene_sets(ctx, request)


@_of_analysis.get("/enrichment")
def get_enrichment(ctx: Ctx, item_id: str, query: SetsQuery) -> gene_sets.EnrichmentReport:
    """The sets in which the hits gather, against the tested genes."""
    return gene_sets.EnrichmentReport.of(gene_sets.of_analysis(ctx, item_id, query), query.limit)


@_of_analysis.get("/enrichment.{format}", response_class=Response, responses=TABLE_FILE)
def download_enrichment(ctx: Ctx, item_id: str, format: Format, query: SetsQuery) -> Response:
    table, result = gene_sets.of_analysis(ctx, item_id, query).table(), results.open_analysis(ctx, item_id)
    picked = RowFilter(contrast=query.contrast, q=query.q, effect=query.effect, show="all" if query.top else "hits")
    stem = file_stem(result, f"enrichment-top{query.top}" if query.top else "enrichment", picked)
    return download("enrichment", format, table, stem)


router = APIRouter()
router.include_router(_stored)
router.include_router(_of_analysis)

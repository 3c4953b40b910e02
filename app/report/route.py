"""The report and gene figures over REST. They are drawn, so they live here and not among the backend's routes."""

import threading
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, Response
from pydantic import Field

from backend.errors import Conflict
from backend.routes._common import Ctx, attachment
from backend.services import items, reliability, results
from dtu_engine.results.gene import load_gene
from dtu_engine.results.rows import Thresholds

router = APIRouter(tags=["results"])

_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "html": "text/html"}
_DRAWINGS = threading.Semaphore(2)


class FigureQuery(Thresholds, frozen=True):
    gene: str = Field(max_length=2000, description="Its ID or symbol.")
    width: float = Field(180, ge=60, le=600, description="In millimetres.")


@router.get("/analyses/{item_id}/report.html", response_class=HTMLResponse)
def download_report(ctx: Ctx, item_id: str, thresholds: Annotated[Thresholds, Query()]) -> HTMLResponse:
    """One HTML file with the findings, figures, top genes and methods."""
    from app.report.build import render_report

    result, name = results.open_analysis(ctx, item_id), items.get_head(ctx, item_id).name
    command, tracks = results.recipe(ctx, item_id).command, partial(results.sashimi, ctx, item_id)
    check = reliability.latest_check(ctx, item_id, result.contrast(thresholds.contrast).name)
    report = render_report(result, name, thresholds, command, tracks, check.findings if check else None)
    return HTMLResponse(report, headers=attachment(f"{name}.html"))


@router.get(
    "/analyses/{item_id}/figures/gene.{format}",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
def download_gene_figure(
    ctx: Ctx, item_id: str, format: Literal["svg", "png", "html"], query: Annotated[FigureQuery, Query()]
) -> Response:
    """The first figure of a gene's page. For `svg` and `png`, the server needs kaleido and Chromium."""
    from app.report.figure import gene_figure_files

    thresholds = Thresholds(**query.model_dump(exclude={"gene", "width"}))
    gene = load_gene(results.open_analysis(ctx, item_id), query.gene, thresholds)
    # Each drawing starts a browser, and each that waits holds one of the threads that serve everyone.
    if not _DRAWINGS.acquire(blocking=False):
        raise Conflict("The server is drawing other figures. Try again in a few seconds.")
    try:
        (content,) = gene_figure_files([(gene, results.sashimi(ctx, item_id, gene))], format, query.width)
    finally:
        _DRAWINGS.release()
    return Response(content, media_type=_MEDIA_TYPES[format], headers=attachment(f"{gene.label}.{format}"))

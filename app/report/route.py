"""The report and gene figures over REST. They are drawn, so they live here and not among the backend's routes."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, Response
from pydantic import Field

from backend.errors import Conflict
from backend.routes._common import Ctx, attachment
from backend.services import items, reliability, results
from dtu_engine.comparison.names import split_names
from dtu_engine.errors import InputError
from dtu_engine.results.gene import load_gene
from dtu_engine.results.rows import Thresholds, hit_rows

router = APIRouter(tags=["results"])

MOST_GENES = 100

_MEDIA_TYPES = {
    "svg": "image/svg+xml",
    "png": "image/png",
    "pdf": "application/pdf",
    "html": "text/html",
    "json": "application/json",
}
_DRAWINGS = threading.Semaphore(2)


class _Sized(Thresholds, frozen=True):
    width: float = Field(180, ge=60, le=600, description="In millimetres.")

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(**self.model_dump(include=set(Thresholds.model_fields)))


class FigureQuery(_Sized, frozen=True):
    gene: str = Field(max_length=2000, description="Its ID or symbol.")
    layout: Literal["structure", "summary"] = Field("structure", description="A summary adds usage and expression.")


class FiguresQuery(_Sized, frozen=True):
    genes: str = Field("", max_length=20_000, description="IDs or symbols, between commas. Left out, the best hits.")
    top: int = Field(20, ge=1, le=MOST_GENES, description="How many hits.")


@contextmanager
def _turn() -> Iterator[None]:
    """Each drawing starts a browser, and each that waits holds one of the threads that serve everyone."""
    if not _DRAWINGS.acquire(blocking=False):
        raise Conflict("The server is drawing other figures. Try again in a few seconds.")
    try:
        yield
    finally:
        _DRAWINGS.release()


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
    ctx: Ctx, item_id: str, format: Literal["svg", "png", "pdf", "html", "json"], query: Annotated[FigureQuery, Query()]
) -> Response:
    """A gene's figure. For `svg`, `png` and `pdf`, the server needs Chromium; `json` holds plotly's `figures`."""
    from app.report.figure import figure_files, gene_page

    gene = load_gene(results.open_analysis(ctx, item_id), query.gene, query.thresholds)
    page = gene_page(gene, results.sashimi(ctx, item_id, gene), query.layout)
    if format == "json":
        content = json.dumps(page).encode()
    else:
        with _turn():
            (content,) = figure_files([page], format, query.width)
    return Response(content, media_type=_MEDIA_TYPES[format], headers=attachment(f"{gene.label}.{format}"))


@router.get(
    "/analyses/{item_id}/figures/genes.{format}",
    response_class=Response,
    responses={200: {"content": {_MEDIA_TYPES[format]: {} for format in ("pdf", "html")}}},
)
def download_gene_figures(
    ctx: Ctx, item_id: str, format: Literal["pdf", "html"], query: Annotated[FiguresQuery, Query()]
) -> Response:
    """A page for each of many genes, with its structure, usage and expression."""
    from app.report.figure import gene_page, one_file

    result = results.open_analysis(ctx, item_id)
    best = result.table("genes")["gene_id"].take(hit_rows(result, "genes", query.thresholds)[: query.top])
    names = split_names(query.genes) or best.tolist()
    if not 0 < len(names) <= MOST_GENES:
        raise InputError(f"Name 1 to {MOST_GENES} genes, or choose thresholds that leave some hits.")
    genes = [load_gene(result, name, query.thresholds) for name in names]
    with _turn():
        pages = [gene_page(gene, results.sashimi(ctx, item_id, gene), "summary") for gene in genes]
        content = one_file(pages, format, query.width)
    return Response(content, media_type=_MEDIA_TYPES[format], headers=attachment(f"genes.{format}"))

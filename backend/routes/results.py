"""The results of a finished analysis: tables, genes, the data behind plots, and downloads."""

import json
from typing import Annotated, Literal

import pandas as pd
from fastapi import APIRouter, Depends, Path, Query, Response
from pydantic import BaseModel, Field

from backend.errors import NotFound
from backend.routes._common import Ctx, attachment
from backend.routes._downloads import TABLE_FILE, Format, download, download_blocks
from backend.services import results
from dtu_engine.result import FEATURE_COLUMNS, GENE_COLUMNS
from dtu_engine.results import gene, plots, rows, search, summary
from dtu_engine.results.file import Level, ResultFile
from dtu_engine.results.repeat import Recipe
from dtu_engine.settings import Settings

router = APIRouter(prefix="/analyses/{item_id}", tags=["results"])


def _open(ctx: Ctx, item_id: str) -> ResultFile:
    return results.open_analysis(ctx, item_id)


Opened = Annotated[ResultFile, Depends(_open)]
Thresholds = Annotated[rows.Thresholds, Query()]


class PlotRequest(plots.PlotQuery, frozen=True):
    format: Literal["json", "tsv", "xlsx"] = "json"


class PlotTable(BaseModel):
    columns: list[str]
    data: list[list[rows.Cell]] = Field(description="Rows, with their values in the order of `columns`.")


@router.get("/summary")
def get_summary(result: Opened, thresholds: Thresholds) -> summary.Summary:
    """Numbers of hits, quality findings, and the methods paragraph."""
    return summary.summarise(result, thresholds)


@router.get("/genes")
def list_genes(result: Opened, query: Annotated[rows.TableQuery, Query()]) -> rows.Page:
    return rows.table_page(result, "genes", query)


@router.get("/features")
def list_features(result: Opened, query: Annotated[rows.TableQuery, Query()]) -> rows.Page:
    return rows.table_page(result, "features", query)


@router.get("/genes/{gene_id:path}")
def get_gene(result: Opened, gene_id: str, thresholds: Thresholds) -> gene.GeneReport:
    """One gene, by ID or symbol: its tests, counts, usage and isoforms, and what changed in words."""
    return gene.gene_report(result, gene_id, thresholds)


@router.get("/search")
def search_genes(
    result: Opened, text: Annotated[str, Query(max_length=200)], contrast: str | None = None
) -> list[search.Match]:
    """The best genes for part of a symbol or ID, or for a region such as chr2:1000-5000."""
    return search.search_genes(result, text, contrast)


@router.get("/plots/{name}", response_model=PlotTable, responses=TABLE_FILE)
def get_plot_data(
    ctx: Ctx,
    item_id: str,
    result: Opened,
    name: Annotated[str, Path(json_schema_extra={"enum": [*plots.PLOTS, "coverage", "junctions"]})],
    query: Annotated[PlotRequest, Query()],
) -> Response:
    """The table behind a plot."""
    if name in ("coverage", "junctions"):
        tracks = results.sashimi(ctx, item_id, gene.load_gene(result, query.genes, query))
        if tracks is None:
            raise NotFound("There are no alignments for this gene.")
        table = tracks.coverage_table() if name == "coverage" else tracks.junction_table()
    elif name in plots.PLOTS:
        table = plots.plot_table(result, name, query)
    else:
        raise NotFound(f"There is no plot '{name}'. Choose from {', '.join(plots.PLOTS)}, coverage and junctions.")
    if query.format != "json":
        return download(name, query.format, table)
    # pandas' own JSON would round a p-value under 1e-15 to 0.
    cells = rows.records(table.set_axis([str(at) for at in range(table.shape[1])], axis=1))
    body = {"columns": list(table.columns), "data": [list(row.values()) for row in cells]}
    return Response(json.dumps(body), media_type="application/json")


@router.get("/tables/{level}.{format}", response_class=Response, responses=TABLE_FILE)
def download_table(result: Opened, level: Level, format: Format, query: Annotated[rows.RowFilter, Query()]) -> Response:
    """The gene or feature table of one contrast, with the same filters as the paged one."""
    meanings = GENE_COLUMNS if level == "genes" else FEATURE_COLUMNS
    legend = pd.DataFrame(meanings.items(), columns=["column", "meaning"])
    table, stem = rows.whole_table(result, level, query), rows.file_stem(result, level, query)
    return download(level, format, table, stem, columns=legend, filters=rows.filter_table(result, query))


@router.get("/matrices/{values}.{format}", response_class=Response, responses=TABLE_FILE)
def download_matrix(result: Opened, values: Literal["counts", "normalised", "usage"], format: Format) -> Response:
    """Every feature by sample."""
    return download_blocks(values, format, len(result.gene_index), rows.count_blocks(result, values))


@router.get("/repeat")
def get_recipe(ctx: Ctx, item_id: str) -> Recipe:
    """The settings, `dtu` command and REST call that repeat the analysis."""
    return results.recipe(ctx, item_id)


@router.get("/repeat/settings.json", response_model=Settings)
def download_settings(result: Opened) -> Response:
    text = result.record.requested.model_dump_json(indent=2) + "\n"
    return Response(text, media_type="application/json", headers=attachment("settings.json"))


@router.get("/repeat/samples.tsv", response_class=Response, responses=TABLE_FILE)
def download_sheet(ctx: Ctx, item_id: str) -> Response:
    return download("samples", "tsv", pd.DataFrame(results.recipe(ctx, item_id).sheet))

"""Gene sets that are uploaded once, and their enrichment in analyses and comparisons."""

from pathlib import Path

from pydantic import BaseModel, Field

from backend.context import Context
from backend.kinds.comparison import member_of
from backend.kinds.gene_sets import KIND, SETS, GeneSetsSettings, GeneSetsSummary
from backend.schemas import Files, Id, Item, Name, Request
from backend.services import items
from backend.services.comparisons import Opened
from backend.services.results import open_analysis
from dtu_engine.comparison.lineup import Lineup, line_up
from dtu_engine.comparison.options import Comparing
from dtu_engine.compute.cache import remembered
from dtu_engine.enrichment.enrich import Enrichment, enrich, pick_genes
from dtu_engine.enrichment.options import Enriching
from dtu_engine.enrichment.sets import GeneSets
from dtu_engine.errors import InputError, Note
from dtu_engine.results.file import ResultFile
from dtu_engine.results.rows import Cell, Thresholds, hits, records

Library = Item[GeneSetsSettings, GeneSetsSummary]


class GeneSetsRequest(Request):
    name: Name
    files: Files = Field(description="GMT files, or GO's OBO file with GAF files; gzipped or not.")


class _SetsQuery(Enriching, frozen=True):
    sets: Id = Field(description="The ID of stored gene sets.")
    limit: int = Field(100, ge=1, le=100_000, description="How many sets JSON lists. A download has them all.")


class AnalysisQuery(_SetsQuery, Thresholds, frozen=True):
    top: int | None = Field(None, ge=1, le=100_000, description="Test this many of the best genes, not the hits.")


class ComparisonQuery(_SetsQuery, Comparing, frozen=True):
    called: bool = Field(False, description="Test each result's called genes, not its top ones.")


class EnrichmentReport(BaseModel):
    picked: int = Field(description="The called, or top, genes.")
    background: int = Field(description="The tested genes.")
    tested_sets: int
    notes: list[Note]
    sets: list[dict[str, Cell]] = Field(description="Best first, with the columns of enrichment.tsv.")

    @classmethod
    def of(cls, found: Enrichment, limit: int) -> "EnrichmentReport":
        counts = {"picked": found.picked, "background": found.background, "tested_sets": len(found.sets)}
        return cls(**counts, notes=found.notes, sets=records(found.table(limit)))


def create_gene_sets(ctx: Context, request: GeneSetsRequest) -> Library:
    ctx.require_member()
    if not (request.files.uploads or request.files.server_paths):
        raise InputError("There are no files. Give a GMT file, or GO's OBO and GAF files.")
    return items.create_item(ctx, KIND, request.name, GeneSetsSettings(), files=request.files)


def of_analysis(ctx: Context, analysis_id: str, query: AnalysisQuery) -> Enrichment:
    return _of_analysis(open_analysis(ctx, analysis_id), items.item_folder(ctx, query.sets, KIND), query)


def of_comparison(ctx: Context, opened: Opened, query: ComparisonQuery) -> dict[str, Enrichment]:
    return _of_lineup(opened.lineup, items.item_folder(ctx, query.sets, KIND), query)


@remembered
def _load(folder: Path) -> GeneSets:
    return GeneSets.load(folder / SETS)


@remembered
def _of_analysis(result: ResultFile, folder: Path, query: AnalysisQuery) -> Enrichment:
    lineup = line_up([member_of(result, query.contrast, "")])
    picks = pick_genes(lineup, query.q, query.top)
    if query.top is None:  # A hit may also need a least change.
        wanted = result.table("genes", query.contrast)["gene_id"][hits(result, "genes", query)]
        picks = {"": lineup.genes.index[lineup.genes["gene_id"].isin(wanted)]}
    return enrich(lineup, picks, _load(folder), query)[""]


@remembered
def _of_lineup(lineup: Lineup, folder: Path, query: ComparisonQuery) -> dict[str, Enrichment]:
    picks = pick_genes(lineup, query.threshold, None if query.called else query.top)
    return enrich(lineup, picks, _load(folder), query)

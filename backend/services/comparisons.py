"""Starting comparisons, and opening them with just the results that the caller may see."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, Field

from backend.context import Context
from backend.errors import Conflict, Forbidden, NotFound
from backend.kinds import analysis, dataset
from backend.kinds.comparison import KIND, MEMBERS, ComparisonSettings, ComparisonSummary, MemberOrigin, Validated
from backend.schemas import Files, Id, Item, Name
from backend.services import analyses, items
from dtu_engine.catalog.bins import BINS
from dtu_engine.catalog.methods import METHODS
from dtu_engine.comparison import measures
from dtu_engine.comparison.lineup import Lineup, line_up
from dtu_engine.comparison.members import Cost, Member
from dtu_engine.comparison.names import find_genes
from dtu_engine.comparison.options import MAX_RESULTS, Agreement, Comparing, Recovery
from dtu_engine.comparison.outputs import TableName, comparison_tables
from dtu_engine.compute.cache import remembered
from dtu_engine.errors import InputError
from dtu_engine.io.storage import load_parts
from dtu_engine.results.rows import Page, records
from dtu_engine.settings import MethodName, Settings

Comparison = Item[ComparisonSettings, ComparisonSummary]


class ComparisonRequest(Validated):
    name: Name = "Comparison"
    analysis_ids: list[Id] = Field([], max_length=MAX_RESULTS)
    also: list[MethodName] = Field([], max_length=12, description="Run the first analysis with these methods too.")
    files: Files = Field(Files.model_validate({}), description="Other tools' output, or tables of genes and p-values.")


class ConsensusQuery(Comparing, frozen=True):
    called_by: int = Field(0, ge=0, le=MAX_RESULTS, description="Keep the genes that at least this many results call.")
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(100, ge=1, le=10_000)


class GeneCall(BaseModel):
    result: str
    analysis_id: str | None
    contrast: str | None
    gene_id: str | None = Field(description="As the result has it; None if it lacks the gene.")
    called: bool
    q_value: float | None
    rank: int | None = Field(description="None if the gene was not tested.")
    tested: int = Field(description="How many genes the result ranks.")
    event_type: str


@dataclass(frozen=True)
class Opened:
    item: Comparison
    lineup: Lineup
    sources: list[MemberOrigin]
    """One for each member of the lineup."""
    validated: list[str]
    hidden: int
    """How many results are left out, because their analyses are not shared with the caller."""


def create_comparison(ctx: Context, request: ComparisonRequest) -> Comparison:
    ctx.require_member()
    if not (request.analysis_ids or request.files.uploads or request.files.server_paths):
        raise InputError("There is nothing to compare. Add analyses or result tables.")
    heads = [items.get_head(ctx, item_id, analysis.KIND) for item_id in dict.fromkeys(request.analysis_ids)]
    heads += [analyses.create_analysis(ctx, each) for each in _other_methods(ctx, request)]
    settings = ComparisonSettings(
        validated=request.validated, validated_file=request.validated_file, own=[head.can_edit for head in heads]
    )
    return items.create_item(ctx, KIND, request.name, settings, [head.id for head in heads], request.files)


def _other_methods(ctx: Context, request: ComparisonRequest) -> list[analyses.AnalysisRequest]:
    """All are checked before any is started."""
    if not request.also:
        return []
    if not request.analysis_ids:
        raise InputError("Other methods run with the data and settings of the first analysis. Choose one.")
    first = items.get_item(ctx, request.analysis_ids[0], analysis.KIND)
    data = next((parent for parent in first.parents if parent.kind == dataset.KIND.name), None)
    if data is None:
        raise Conflict(f"The dataset of '{first.name}' is gone or not shared with you, so no other method can run.")
    runs = [
        analyses.AnalysisRequest(
            dataset_id=data.id,
            sheet_version=first.sheet_version,
            settings=_with_method(first.settings, method),
        )
        for method in dict.fromkeys(request.also)
    ]
    for run in runs:
        analyses.check_analysis(ctx, run)
    return runs


def _with_method(settings: Settings, name: str) -> Settings:
    """A method that cannot test the chosen bins gets its own."""
    method = METHODS[name]
    suits = settings.bins and BINS[settings.bins].kind in method.kinds and method.bins in (None, settings.bins)
    return settings.model_copy(update={"method": name, "bins": settings.bins if suits else None})


def open_comparison(ctx: Context, comparison_id: str) -> Opened:
    """Sharing a comparison shares its uploaded results. Each analysis in it keeps its own sharing.

    The owner's own analyses stay in it after they are deleted, and show to whoever has the owner's link to it.
    """
    folder, item = items.item_folder(ctx, comparison_id, KIND) / MEMBERS, items.get_item(ctx, comparison_id, KIND)
    assert item.summary is not None
    sources = [MemberOrigin(**source) for source in _parts(folder)["sources"]]
    names = {parent.id: parent.name for parent in item.parents}
    sees_own = item.can_edit or item.id in ctx.caller.linked
    shown = {
        at: names.get(source.analysis_id or "", source.name) + source.suffix
        for at, source in enumerate(sources)
        if source.analysis_id is None or source.analysis_id in names or (source.own and sees_own)
    }
    if not shown:
        raise Forbidden("None of the analyses in this comparison is shared with you. Ask their owners to share them.")
    kept = [sources[at] if sources[at].analysis_id in names else MemberOrigin(name=name) for at, name in shown.items()]
    return Opened(item, _lineup(folder, tuple(shown.items())), kept, item.summary.validated, len(sources) - len(shown))


@remembered
def _parts(folder: Path) -> dict[str, Any]:
    """A finished item's files never change."""
    return load_parts(folder)


@remembered
def _lineup(folder: Path, shown: tuple[tuple[int, str], ...]) -> Lineup:
    parts = _parts(folder)
    return line_up([Member(name, parts[f"genes-{at}"], Cost(**parts["costs"][at])) for at, name in shown], strict=False)


@remembered
def agreement(lineup: Lineup, options: Comparing) -> Agreement:
    return measures.agreement(lineup, options)


def recovery(opened: Opened, threshold: float, genes: list[str] | None = None) -> Recovery:
    """Of `genes`, or of the comparison's own list."""
    if not (genes := genes or opened.validated):
        raise NotFound("This comparison has no validated genes. Send a list of IDs or symbols.")
    return measures.recovery(opened.lineup, genes, threshold)


def consensus_page(opened: Opened, query: ConsensusQuery) -> Page:
    table = measures.consensus(opened.lineup, query.threshold)
    table = table[table["called_by"] >= query.called_by]
    rows = records(table[query.offset : query.offset + query.limit])
    return Page(total=len(table), offset=query.offset, columns=list(table.columns), rows=rows)


def gene_calls(opened: Opened, gene: str, threshold: float, analysis_id: str | None = None) -> list[GeneCall]:
    """What each result says of a gene, given by ID or symbol, or by the ID that one of the analyses has for it."""
    pairs = list(zip(opened.lineup.members, opened.sources, strict=True))
    if analysis_id:
        tables = (member.genes for member, source in pairs if source.analysis_id == analysis_id)
        row = next((at for genes in tables for at in genes.index[genes["gene_id"] == gene]), None)
        if row is None:
            return []
    elif (row := find_genes(pd.Series([gene], dtype="str"), opened.lineup.genes)[0]) < 0:
        raise NotFound(f"'{gene}' fits no gene of this comparison, or several.")
    calls = []
    for member, source in pairs:
        own: dict[str, Any] = records(member.genes.reindex([row]))[0]
        calls.append(
            GeneCall(
                result=member.name,
                called=own["q_value"] is not None and own["q_value"] <= threshold,
                tested=member.genes["rank"].count(),
                event_type=own["event_type"] or "",
                **{name: own[name] for name in ("gene_id", "q_value", "rank")},
                **source.model_dump(include={"analysis_id", "contrast"}),
            )
        )
    return calls


def table(opened: Opened, name: TableName, options: Comparing) -> pd.DataFrame:
    recovered = recovery(opened, options.threshold) if name in ("recovery", "validated") else None
    return comparison_tables(opened.lineup, agreement(opened.lineup, options), recovered)[name]

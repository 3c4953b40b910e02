"""Checking and starting analyses, and finding their files."""

import textwrap
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel, Field

from backend.config import RESULT_FILE
from backend.context import Context
from backend.kinds import dataset
from backend.kinds.analysis import KIND
from backend.schemas import UNFINISHED, Id, Item, Name, Request
from backend.services import items
from dtu_engine.analysis.plan import plan_analysis
from dtu_engine.catalog.bins import BINS
from dtu_engine.catalog.entries import FeatureKind
from dtu_engine.catalog.methods import METHODS
from dtu_engine.errors import Note, listing
from dtu_engine.import_report import ImportReport
from dtu_engine.result import RunRecord
from dtu_engine.settings import Settings

Analysis = Item[Settings, RunRecord]


class AnalysisRequest(Request):
    name: Name | None = Field(None, description="Left out, it is made from the dataset and the settings.")
    dataset_id: Id
    settings: Settings = Settings.model_validate({})


class PlannedContrast(BaseModel, from_attributes=True):
    name: str
    description: str
    reference: str | None
    tested: str | None


class AnalysisPlan(BaseModel):
    """What an analysis would do."""

    settings: Settings = Field(description="With every automatic choice filled in.")
    feature_kind: FeatureKind
    groups: dict[str, int] = Field(description="The number of samples in each group, the reference first.")
    column_types: dict[str, Literal["factor", "numeric"]]
    contrasts: list[PlannedContrast]
    notes: list[Note]


def check_sheet(sheet: list[dict[str, str]], report: ImportReport, settings: Settings) -> AnalysisPlan:
    """Plan an analysis of data that may not be imported yet. Raises InputError for what would make it fail."""
    plan = plan_analysis(dataset.sheet_frame(sheet).drop(columns="path", errors="ignore"), report, settings)
    samples = plan.design.samples
    return AnalysisPlan(
        settings=plan.settings,
        feature_kind=plan.kind,
        groups=samples["condition"].value_counts(sort=False).to_dict(),
        column_types={name: "numeric" if pd.api.types.is_float_dtype(samples[name]) else "factor" for name in samples},
        contrasts=[PlannedContrast.model_validate(contrast) for contrast in plan.design.contrasts],
        notes=plan.design.notes,
    )


def check_analysis(ctx: Context, request: AnalysisRequest) -> AnalysisPlan:
    ctx.require_member()
    summary = items.get_summary(ctx, request.dataset_id, dataset.KIND)
    return check_sheet(summary.sheet, summary.report, request.settings)


def create_analysis(ctx: Context, request: AnalysisRequest) -> Analysis:
    """Queue an analysis. Its settings are checked at once, or by its job if the dataset is still being read."""
    ctx.require_member()
    data = items.get_head(ctx, request.dataset_id, dataset.KIND)
    if data.state not in UNFINISHED:
        check_analysis(ctx, request)
    name = request.name or _default_name(data.name, request.settings)
    return items.create_item(ctx, KIND, name, request.settings, [data.id])


def _default_name(dataset_name: str, settings: Settings) -> str:
    """The dataset, the method and what else was chosen, so that two analyses of one dataset can be told apart."""
    choices = [
        settings.bins and BINS[settings.bins].label,
        settings.design != Settings.model_fields["design"].default and settings.design,
        " and ".join(settings.contrast) if len(settings.contrast) < 3 else f"{len(settings.contrast)} contrasts",
        settings.filter and f"filter {settings.filter}",
        settings.exclude and f"without {listing(settings.exclude, 2)}",
    ]
    words = [dataset_name[:100], METHODS[settings.method].label, *(str(choice) for choice in choices if choice)]
    return textwrap.shorten(", ".join(words), 200, placeholder="…")


def result_path(ctx: Context, analysis_id: str) -> Path:
    return items.item_folder(ctx, analysis_id, KIND) / RESULT_FILE


def alignments_folder(ctx: Context, analysis_id: str) -> Path | None:
    """The saved alignments behind an analysis, if it has any and its dataset is still there."""
    parent = items.parent_folder(ctx, analysis_id, dataset.KIND.name)
    return folder if parent and (folder := parent / "dataset" / "alignments").is_dir() else None

"""Checking and starting analyses, and finding their files."""

import itertools
import textwrap
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel, Field

from backend.config import RESULT_FILE
from backend.context import Context
from backend.kinds import dataset
from backend.kinds.analysis import KIND
from backend.schemas import UNFINISHED, Id, Item, Name, SheetVersion
from backend.services import datasets, items, proteins
from dtu_engine.analysis.plan import plan_analysis
from dtu_engine.catalog.bins import BINS
from dtu_engine.catalog.entries import FeatureKind
from dtu_engine.catalog.methods import METHODS
from dtu_engine.design.model import Replication
from dtu_engine.errors import Note, listing
from dtu_engine.import_report import ImportReport
from dtu_engine.result import RunRecord
from dtu_engine.settings import Settings

Analysis = Item[Settings, RunRecord]


class AnalysisRequest(proteins.ProteinChoice):
    name: Name | None = Field(default=None, description="Left out, it is made from the dataset and the settings.")
    dataset_id: Id
    sheet_version: SheetVersion | None = Field(
        default=None, description="Of the dataset's sample sheet. Left out, the newest."
    )
    settings: Settings = Settings.model_validate({})


class PlannedContrast(BaseModel, from_attributes=True):
    name: str
    description: str
    reference: str | None
    tested: str | None
    replication: Replication = Field(description="The variation against which it is judged.")
    units: int = Field(description="The independent samples or donors behind it.")


class AnalysisPlan(BaseModel):
    """What an analysis would do."""

    settings: Settings = Field(description="With every automatic choice filled in.")
    feature_kind: FeatureKind
    groups: dict[str, int] = Field(description="The number of samples in each group, the reference first.")
    column_types: dict[str, Literal["factor", "numeric"]]
    formula: str = Field(description="The design as it will be fitted.")
    contrasts: list[PlannedContrast]
    notes: list[Note]


def check_sheet(sheet: list[dict[str, str]], report: ImportReport, settings: Settings) -> AnalysisPlan:
    """Plan an analysis of data that may not be imported yet. Raises InputError for what would make it fail."""
    plan = plan_analysis(dataset.sheet_frame(sheet).drop(columns="path", errors="ignore"), report, settings)
    samples = plan.design.samples
    return AnalysisPlan(
        settings=plan.settings,
        feature_kind=plan.kind,
        groups=plan.design.sample_groups.value_counts(sort=False).to_dict(),
        column_types={name: "numeric" if pd.api.types.is_float_dtype(samples[name]) else "factor" for name in samples},
        formula=plan.design.formula,
        contrasts=[PlannedContrast.model_validate(contrast) for contrast in plan.design.contrasts],
        notes=plan.design.notes,
    )


def check_analysis(ctx: Context, request: AnalysisRequest) -> AnalysisPlan:
    ctx.require_member()
    summary = items.get_summary(ctx, request.dataset_id, dataset.KIND)
    sheet = datasets.get_sheet(ctx, request.dataset_id, request.sheet_version)
    return check_sheet(sheet, summary.report, request.settings)


def create_analysis(ctx: Context, request: AnalysisRequest) -> Analysis:
    """Queue an analysis. Its settings are checked at once, or by its job if the dataset is still being read."""
    ctx.require_member()
    data = items.get_head(ctx, request.dataset_id, dataset.KIND)
    version = request.sheet_version or data.sheet_version or 1
    if data.state not in UNFINISHED or version > 1:
        check_analysis(ctx, request.model_copy(update={"sheet_version": version}))
    name = request.name or unused_name(ctx, data.id, _default_name(data.name, request.settings, version))
    return items.create_item(
        ctx, KIND, name, request.settings, [data.id, *proteins.chosen_items(ctx, request)], sheet_version=version
    )


def unused_name(ctx: Context, dataset_id: str, name: str) -> str:
    """With a number after it, if another analysis of the dataset has this name."""
    taken = {each.name for each in items.list_items(ctx, KIND, parent=dataset_id)}
    numbered = (f"{name[:190]} ({number})" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def _default_name(dataset_name: str, settings: Settings, sheet_version: int) -> str:
    """The dataset, the method and what else was chosen, so that two analyses of one dataset can be told apart."""
    choices = [
        settings.bins and BINS[settings.bins].label,
        settings.design != Settings.model_fields["design"].default and settings.design,
        " and ".join(settings.contrast) if len(settings.contrast) < 3 else f"{len(settings.contrast)} contrasts",
        settings.reference and not settings.contrast and f"against {settings.reference}",
        settings.filter and f"filter {settings.filter}",
        settings.filter_threshold is not None and f"threshold {settings.filter_threshold:g}",
        settings.exclude and f"without {listing(settings.exclude, 2)}",
        sheet_version > 1 and f"sheet {sheet_version}",
    ]
    words = [dataset_name[:100], METHODS[settings.method].label, *(str(choice) for choice in choices if choice)]
    return textwrap.shorten(", ".join(words), 200, placeholder="…")


def result_path(ctx: Context, analysis_id: str) -> Path:
    return items.item_folder(ctx, analysis_id, KIND) / RESULT_FILE


def alignments_folder(ctx: Context, analysis_id: str) -> Path | None:
    """The saved alignments behind an analysis, if it has any and its dataset is still there."""
    parent = items.parent_folder(ctx, analysis_id, dataset.KIND.name)
    return folder if parent and (folder := parent / "dataset" / "alignments").is_dir() else None

"""Datasets."""

from typing import Annotated

from fastapi import Body, Response

from backend.kinds.dataset import KIND, Sheet
from backend.routes._common import Ctx, item_router
from backend.routes._downloads import send_file
from backend.schemas import SheetVersion
from backend.services import datasets
from dtu_engine.readers.preview import IdMatch, Preview

router = item_router(KIND, "datasets")


@router.post("/preview")
def preview_dataset(ctx: Ctx, request: datasets.DatasetRequest) -> Preview:
    """What the files hold, the sheet as given or suggested, and any problems. Nothing is stored."""
    return datasets.preview_dataset(ctx, request)


@router.post("/match")
def match_dataset(ctx: Ctx, request: datasets.DatasetRequest) -> IdMatch:
    """The rules that will match the IDs to the annotation, and what they leave over. Nothing is stored."""
    return datasets.match_dataset(ctx, request)


@router.post("", status_code=202, response_model=KIND.item)
def create_dataset(ctx: Ctx, request: datasets.DatasetRequest) -> datasets.StoredDataset:
    """Start reading the files. Once the dataset is ready, its summary holds the import report."""
    return datasets.create_dataset(ctx, request)


@router.get("/{item_id}/sheet")
def get_sheet(ctx: Ctx, item_id: str, version: SheetVersion | None = None) -> list[dict[str, str]]:
    """The sample sheet: the newest, or the version that an analysis points to."""
    return datasets.get_sheet(ctx, item_id, version)


@router.put("/{item_id}/sheet", response_model=KIND.item)
def update_sheet(
    ctx: Ctx, item_id: str, rows: Annotated[Sheet, Body()], replaces: SheetVersion | None = None
) -> datasets.StoredDataset:
    """Save a new version of the sheet; with `replaces`, only if that is still the newest. Analyses keep their own."""
    return datasets.update_sheet(ctx, item_id, rows, replaces)


@router.get("/{item_id}/methods")
def get_method_problems(ctx: Ctx, item_id: str) -> dict[str, str | None]:
    """For each method, why these data rule it out, or null."""
    return datasets.method_problems(ctx, item_id)


@router.get("/{item_id}/assembled.gtf", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def download_assembly(ctx: Ctx, item_id: str) -> Response:
    """The annotation with the novel isoforms, of a dataset that was read with the option `assemble`."""
    return send_file(datasets.open_assembly(ctx, item_id), "assembled.gtf", "text/plain")

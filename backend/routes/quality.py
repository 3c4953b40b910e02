"""The RNA quality of an analysis's samples."""

from fastapi import APIRouter

from backend.errors import NotFound
from backend.routes._common import Ctx
from backend.services.results import open_analysis
from dtu_engine.quality_report import LibraryQuality
from dtu_engine.results.quality import why_no_quality

router = APIRouter(tags=["results"])


@router.get("/analyses/{item_id}/quality")
def get_quality(ctx: Ctx, item_id: str) -> LibraryQuality:
    """Each sample's coverage along transcripts, unspliced share and unfitted share, and what was corrected."""
    record = open_analysis(ctx, item_id).record
    if record.quality is None:
        raise NotFound(why_no_quality(record.imported))
    return record.quality

"""What only an analysis of splicing events has. The events themselves are the rows of its feature table."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from backend.routes._common import Ctx
from backend.services.results import open_analysis
from dtu_engine.results.events import event_types
from dtu_engine.results.rows import Thresholds

router = APIRouter(tags=["results"])


class EventType(BaseModel):
    type: str
    events: int
    novel: int
    tested: int
    called: int
    up: int
    down: int


@router.get("/analyses/{item_id}/event-types")
def get_event_types(ctx: Ctx, item_id: str, thresholds: Annotated[Thresholds, Query()]) -> list[EventType]:
    """How many events of each type there are, and how many are called: with more inclusion, and with less."""
    return [EventType(**row) for row in event_types(open_analysis(ctx, item_id), thresholds).to_dict("records")]

"""Whether the server is up."""

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel
from sqlalchemy import select

from backend.routes._common import Ctx
from backend.storage.models import ItemRow

router = APIRouter(tags=["server"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str


@router.get("/health")
def get_health(ctx: Ctx, request: Request) -> Health:
    """Answers, without an account, if the server can read its database."""
    with ctx.database.read() as session:
        session.scalar(select(ItemRow.id).limit(1))
    return Health(version=request.app.version)

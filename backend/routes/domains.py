"""Stored domain files."""

from backend.kinds.domains import KIND
from backend.routes._common import Ctx, item_router
from backend.services import proteins

router = item_router(KIND, "domain-files")


@router.post("", status_code=202, response_model=KIND.item)
def create_domains(ctx: Ctx, request: proteins.KeptRequest) -> proteins.Kept:
    """Keep an HMM library, a UniProt track or a prediction tool's output, for an analysis's `domain_ids`."""
    return proteins.create_kept(ctx, KIND, request)

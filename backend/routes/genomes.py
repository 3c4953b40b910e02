"""Stored genomes."""

from backend.kinds.genome import KIND
from backend.routes._common import Ctx, item_router
from backend.services import proteins

router = item_router(KIND, "genomes")


@router.post("", status_code=202, response_model=KIND.item)
def create_genome(ctx: Ctx, request: proteins.KeptRequest) -> proteins.Kept:
    """Keep a FASTA file of a genome or its transcripts, for an analysis's `genome_id`."""
    return proteins.create_kept(ctx, KIND, request)

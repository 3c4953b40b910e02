"""Items of any kind: renaming, sharing, links and deletion."""

from fastapi import APIRouter

from backend.routes._common import Ctx, Dependents
from backend.schemas import ItemChange, ItemHead
from backend.services import items, links
from backend.services.accounts import Token, TokenRequest

router = APIRouter(prefix="/items", tags=["items"])


@router.get("")
def list_items(ctx: Ctx, parent: str | None = None) -> list[ItemHead]:
    """Everything that you may see, newest first."""
    return items.list_items(ctx, parent=parent)


@router.get("/{item_id}")
def get_item(ctx: Ctx, item_id: str) -> ItemHead:
    return items.get_head(ctx, item_id)


@router.patch("/{item_id}")
def update_item(ctx: Ctx, item_id: str, change: ItemChange) -> ItemHead:
    """Rename an item, share it with the lab or take that back."""
    return items.update_item(ctx, item_id, change)


@router.delete("/{item_id}", status_code=204)
def delete_item(ctx: Ctx, item_id: str, dependents: Dependents = False) -> None:
    """Delete an item with its files and the uploads that only it used."""
    items.delete_item(ctx, item_id, dependents)


@router.get("/{item_id}/dependents")
def list_dependents(ctx: Ctx, item_id: str) -> list[ItemHead]:
    """Everything that a deletion with `dependents=true` would take along."""
    return items.list_dependents(ctx, item_id)


@router.get("/{item_id}/links")
def list_links(ctx: Ctx, item_id: str) -> list[Token]:
    return links.list_links(ctx, item_id)


@router.post("/{item_id}/links", status_code=201)
def create_link(ctx: Ctx, item_id: str, request: TokenRequest | None = None) -> links.NewLink:
    """Let anyone who has the link read this one item."""
    return links.create_link(ctx, item_id, request)


@router.delete("/{item_id}/links/{link_id}", status_code=204)
def revoke_link(ctx: Ctx, item_id: str, link_id: str) -> None:
    links.revoke_link(ctx, item_id, link_id)

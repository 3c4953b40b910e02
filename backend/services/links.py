"""Read-only links to one item, for people without an account."""

from pydantic import Field
from sqlalchemy import select

from backend.auth import access, tokens
from backend.context import Context
from backend.errors import NotFound
from backend.kinds import kind_named
from backend.schemas import ItemRef
from backend.services.accounts import NewToken, Token, TokenRequest
from backend.storage.models import ItemRow, TokenRow


class NewLink(NewToken):
    url: str = Field(description="Shown this once. Without DTU_PUBLIC_URL it is a path on this server.")


class Link(Token):
    item: ItemRef


def create_link(ctx: Context, item_id: str, request: TokenRequest | None = None) -> NewLink:
    request = request or TokenRequest.model_validate({})
    with ctx.database.write() as session:
        item = access.editable(ctx, session, item_id)
        row, secret = tokens.issue(
            session, "link", request.days, name=request.name, user_id=item.owner_id, item_id=item.id
        )
    url = f"{ctx.config.public_url or ''}/share/{secret}"
    return NewLink(**dict(Token.model_validate(row)), secret=secret, url=url)


def list_links(ctx: Context, item_id: str) -> list[Token]:
    with ctx.database.read() as session:
        item = access.editable(ctx, session, item_id)
        return [Token.model_validate(row) for row in session.scalars(tokens.unexpired().filter_by(item_id=item.id))]


def list_all_links(ctx: Context) -> list[Link]:
    ctx.require_member()
    query = tokens.unexpired().add_columns(ItemRow).join(ItemRow, ItemRow.id == TokenRow.item_id)
    with ctx.database.read() as session:
        return [
            Link(**dict(Token.model_validate(row)), item=ItemRef(id=item.id, kind=item.kind, name=item.name))
            for row, item in session.execute(query.where(ItemRow.owner_id == ctx.caller.user_id))
        ]


def revoke_link(ctx: Context, item_id: str, link_id: str) -> None:
    with ctx.database.write() as session:
        item = access.editable(ctx, session, item_id)
        row = session.scalar(select(TokenRow).filter_by(id=link_id, item_id=item.id))
        if row is None:
            raise NotFound("There is no such link.")
        session.delete(row)


def page_for(ctx: Context, secret: str) -> str | None:
    """Where a link leads, if it is still good."""
    with ctx.database.read() as session:
        for row in tokens.find(session, [secret]):
            if row.item_id is not None:
                return kind_named(session.get_one(ItemRow, row.item_id).kind).page_of(row.item_id)
    return None

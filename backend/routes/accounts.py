"""Set-up, sessions, accounts and API tokens."""

from fastapi import APIRouter

from backend.routes._common import Ctx
from backend.services import accounts, links

router = APIRouter(tags=["accounts"])


@router.post("/setup", status_code=201)
def set_up(ctx: Ctx, request: accounts.SetupRequest) -> accounts.User:
    """Create the first admin, once."""
    return accounts.set_up(ctx, request)


@router.get("/session")
def get_session(ctx: Ctx) -> accounts.Identity:
    """Who the server takes you for."""
    return accounts.whoami(ctx)


@router.post("/session", status_code=201)
def log_in(ctx: Ctx, credentials: accounts.Credentials) -> accounts.User:
    """Sign in. The answer sets the session cookie."""
    return accounts.log_in(ctx, credentials)


@router.delete("/session", status_code=204)
def log_out(ctx: Ctx) -> None:
    accounts.log_out(ctx)


@router.put("/password", status_code=204)
def change_password(ctx: Ctx, change: accounts.PasswordChange) -> None:
    """Change your password. Your other sessions end, and all your API tokens are revoked."""
    accounts.change_password(ctx, change)


@router.get("/users")
def list_users(ctx: Ctx) -> list[accounts.User]:
    """For admins."""
    return accounts.list_users(ctx)


@router.post("/users", status_code=201)
def create_user(ctx: Ctx, user: accounts.NewUser) -> accounts.User:
    """For admins."""
    return accounts.create_user(ctx, user)


@router.patch("/users/{user_id}")
def update_user(ctx: Ctx, user_id: str, change: accounts.UserChange) -> accounts.User:
    """For admins: set a password, grant or withdraw admin rights, or deactivate an account."""
    return accounts.update_user(ctx, user_id, change)


@router.post("/users/{user_id}/hand-over")
def hand_over(ctx: Ctx, user_id: str, request: accounts.HandOver) -> accounts.User:
    """For admins: give a deactivated account's work and links to another member."""
    return accounts.hand_over(ctx, user_id, request)


@router.get("/links")
def list_all_links(ctx: Ctx) -> list[links.Link]:
    """The read-only links to your items that still work."""
    return links.list_all_links(ctx)


@router.get("/tokens")
def list_tokens(ctx: Ctx) -> list[accounts.Token]:
    return accounts.list_tokens(ctx)


@router.post("/tokens", status_code=201)
def create_token(ctx: Ctx, request: accounts.TokenRequest) -> accounts.NewToken:
    """A token that lets a script act as you."""
    return accounts.create_token(ctx, request)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(ctx: Ctx, token_id: str) -> None:
    accounts.revoke_token(ctx, token_id)

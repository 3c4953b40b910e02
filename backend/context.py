"""The one object that every service takes: the server, and who is asking."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from backend.config import Config
from backend.errors import Forbidden, Unauthorized

if TYPE_CHECKING:
    from backend.server import Server
    from backend.storage.database import Database

SESSION_COOKIE = "dtu_session"
LINKS_COOKIE = "dtu_links"
OWN_USER_ONLY = (
    "This server lets in only the user who started it. If that is you, open the address that it printed, or the one in "
    "the file 'address' in its data folder. A script sends the last part of that address as its token."
)


@dataclass(frozen=True)
class Caller:
    """By default a stranger."""

    user_id: str | None = None
    name: str | None = None
    is_admin: bool = False
    local: bool = False
    """The user who started a server without accounts, who owns everything on it."""
    linked: frozenset[str] = frozenset()
    """The items that this caller holds a read-only link to."""
    token_id: str | None = None
    address: str = ""

    @property
    def signed_in(self) -> bool:
        return self.local or self.user_id is not None


LOCAL = Caller(is_admin=True, local=True)


@dataclass(frozen=True)
class Context:
    server: "Server"
    caller: Caller
    cookies: dict[str, str] = field(default_factory=dict)
    """To be set by the response to this request; an empty value removes one."""

    @property
    def config(self) -> Config:
        return self.server.config

    @property
    def database(self) -> "Database":
        return self.server.database

    def require_member(self) -> None:
        if not self.caller.signed_in:
            raise Unauthorized("Sign in to continue." if self.server.accounts_required else OWN_USER_ONLY)

    def require_admin(self) -> None:
        self.require_member()
        if not self.caller.is_admin:
            raise Forbidden("Only an admin can do this.")


CURRENT: ContextVar[Context] = ContextVar("context")


def current_context() -> Context:
    """The context of the request being served, in a REST route and in a page's callback alike."""
    return CURRENT.get()

"""What tus 1.0 asks of every request and answer at the uploads' address, refusals too."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import Scope

from backend.errors import WrongVersion

VERSION = "1.0.0"


def _applies(scope: Scope) -> bool:
    return scope["path"] == "/api/uploads" or scope["path"].startswith("/api/uploads/")


def with_true_method(scope: Scope) -> Scope:
    """A client behind a proxy that forbids PATCH or DELETE names the method in a header."""
    method = Headers(scope=scope).get("x-http-method-override")
    return {**scope, "method": method.upper()} if method and _applies(scope) else scope


def check_version(scope: Scope) -> None:
    """Plain scripts may leave the version out."""
    version = Headers(scope=scope).get("tus-resumable", VERSION)
    if _applies(scope) and scope["method"] != "OPTIONS" and version != VERSION:
        raise WrongVersion(f"This server speaks tus {VERSION}. Send that as Tus-Resumable.")


def mark(headers: MutableHeaders, scope: Scope) -> None:
    if _applies(scope):
        headers.update({"Tus-Resumable": VERSION, "Tus-Version": VERSION, "Cache-Control": "no-store"})

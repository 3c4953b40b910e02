"""The gate that every request passes: REST, pages, callbacks, uploads and downloads.

It turns away other sites, removes the proxy's prefix, finds out who is asking and sets the `Context` that the
services then check.
"""

import logging
import re
import time
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from backend.auth import tokens
from backend.auth.local import is_own_connection
from backend.config import is_loopback
from backend.context import CURRENT, LINKS_COOKIE, LOCAL, SESSION_COOKIE, Caller, Context
from backend.errors import DISK_FULL, Forbidden, Refusal, TooLarge, is_disk_full
from backend.http import tus
from backend.http.problems import error_response, respond_to
from backend.server import Server

OPEN_API_PATHS = frozenset({"/api/health", "/api/session", "/api/setup"})
MAX_BODY_BYTES = 64 * 2**20
MAX_STRANGER_BODY_BYTES = 2**20
MAX_LINKS = 20

_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "SAMEORIGIN",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}
log = logging.getLogger("dtu.requests")


class Guard:
    def __init__(self, app: ASGIApp, server: Server) -> None:
        self._app = app
        self._server = server
        self._public = urlsplit(server.config.public_url or "")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":  # None is used, and an open one would outlive a revoked session.
            await send({"type": "websocket.close"})
        elif self._server.config.prefix and scope["path"] == self._server.config.prefix:
            await RedirectResponse(scope["path"] + "/")(scope, receive, send)
        else:
            await self._serve(tus.with_true_method(self._without_prefix(scope)), receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, started = HTTPConnection(scope), time.perf_counter()
        path, ctx, status = scope["path"], self._server.context(Caller()), 0

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                self._mark(MutableHeaders(scope=message), request, ctx)
            await send(message)

        try:
            if not self._server.has_users:
                await run_in_threadpool(self._server.look_for_users)
            self._check_site(request)
            tus.check_version(scope)
            ctx = self._server.context(await self._identify(request))
            if path.startswith("/api/") and path not in OPEN_API_PATHS and not ctx.caller.linked:
                ctx.require_member()
            CURRENT.set(ctx)
            await self._app(scope, _limited(request, receive, ctx.caller), send_marked)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = respond_to(error) if isinstance(error, Refusal) else _crash_response(error)
            if status:
                raise
            await response(scope, receive, send_marked)
        routine = status < 400 and (scope["method"] in ("GET", "HEAD", "PATCH") or not path.startswith("/api/"))
        facts = {"method": scope["method"], "path": re.sub("dtu_[^/]{40,}", "…", path), "status": status}
        facts |= {"user": ctx.caller.name, "ms": round((time.perf_counter() - started) * 1000)}
        log.log(logging.DEBUG if routine else logging.INFO, "Request", extra=facts)

    def _without_prefix(self, scope: Scope) -> Scope:
        """A proxy may pass the prefix on or strip it."""
        prefix, path = self._server.config.prefix, scope["path"]
        if path.startswith(f"{prefix}/"):
            path = path.removeprefix(prefix)
        # The API's documentation builds its addresses from root_path. Mounted apps would trip over it.
        return {**scope, "path": path, "root_path": prefix if path in ("/docs", "/openapi.json") else ""}

    def _check_site(self, request: HTTPConnection) -> None:
        headers = request.headers
        host = headers.get("host", "").lower()
        name = re.sub(r":\d+$", "", host).strip("[]")
        proxied = "forwarded" in headers or "x-forwarded-for" in headers
        # Another name for this machine is how a foreign page gets past the browser's same-origin rule.
        # With accounts that gains it nothing, because the browser keeps the session from that name.
        if not self._server.accounts_required and (proxied or not is_loopback(name)):
            raise Forbidden("Without accounts this server answers only as localhost. For a proxy, set DTU_PUBLIC_URL.")
        ours = {f"{request.scope['scheme']}://{host}", f"https://{host}"}
        ours.add(f"{self._public.scheme}://{self._public.netloc}".lower())
        followed_link = request.scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
        foreign_fetch = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not followed_link
        if foreign_fetch or headers.get("origin", f"https://{host}").lower() not in ours:
            raise Forbidden("Pages of other sites may not use this server.")

    async def _identify(self, request: HTTPConnection) -> Caller:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            offered = [bearer.strip()]
        else:
            offered = [request.cookies.get(SESSION_COOKIE, ""), *held_links(request)]
        if not self._server.accounts_required and await self._is_own_user(request, offered[0]):
            return LOCAL
        address = request.client.host if request.client else ""
        if not any(offered):
            return Caller(address=address)

        def look_up() -> Caller:
            with self._server.database.read() as session:
                return tokens.identify(session, offered, address)

        return await run_in_threadpool(look_up)

    async def _is_own_user(self, request: HTTPConnection, offered: str) -> bool:
        if self._server.is_key(offered):
            return True
        client, server = request.scope.get("client"), request.scope.get("server")
        return bool(client and server and await run_in_threadpool(is_own_connection, tuple(client), tuple(server)))

    def _mark(self, headers: MutableHeaders, request: HTTPConnection, ctx: Context) -> None:
        tus.mark(headers, request.scope)
        for name, value in _HEADERS.items():
            headers.setdefault(name, value)
        for name, value in ctx.cookies.items():
            carrier = Response()
            carrier.set_cookie(
                name,
                value,
                max_age=int(ctx.config.session_days * 86400) if value else 0,
                path=ctx.config.prefix or "/",
                secure="https" in (self._public.scheme, request.scope["scheme"]),
                httponly=True,
                samesite="lax",
            )
            headers.append("Set-Cookie", carrier.headers["set-cookie"])


def held_links(request: HTTPConnection) -> list[str]:
    """The secrets of the links that this browser has opened, newest first."""
    return [secret for secret in request.cookies.get(LINKS_COOKIE, "").split(".")[:MAX_LINKS] if secret]


def _limited(request: HTTPConnection, receive: Receive, caller: Caller) -> Receive:
    """Bound every body that is read into memory. Uploads stream to the disk and have their own limits."""
    if request.scope["method"] == "PATCH" and request.scope["path"].startswith("/api/uploads/"):
        return receive
    limit = MAX_BODY_BYTES if caller.signed_in or caller.linked else MAX_STRANGER_BODY_BYTES
    refusal = TooLarge(f"The request is larger than {limit >> 20} MB. Send files through /api/uploads.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise refusal
    total = 0

    async def counted() -> Message:
        nonlocal total
        message = await receive()
        total += len(message.get("body", b""))
        if total > limit:
            raise refusal
        return message

    return counted


def _crash_response(error: Exception) -> Response:
    log.error("A request failed", exc_info=error)
    if is_disk_full(error):
        return error_response(507, "disk_full", DISK_FULL)
    return error_response(500, "internal_error", "Something went wrong on the server. Its log has the details.")

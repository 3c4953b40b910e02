"""The FastAPI application: REST under /api, its documentation at /docs, and the guard around whatever is mounted."""

import importlib
import pkgutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.responses import RedirectResponse, Response
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.routing import Match
from starlette.types import Receive, Scope, Send

from backend import routes
from backend.config import Config
from backend.context import LINKS_COOKIE, SESSION_COOKIE, current_context
from backend.errors import NotFound
from backend.http.guard import MAX_LINKS, Guard, held_links
from backend.http.problems import HANDLED, ErrorBody, respond_to
from backend.server import Server
from backend.services import links

# Only tells the documentation how to sign in; the guard does the checking.
_BEARER = HTTPBearer(auto_error=False, description="An API token or a link's secret. Not needed without accounts.")


def create_api(config: Config, routers: Sequence[APIRouter] = ()) -> FastAPI:
    """Open the data folder. Jobs run between the application's start-up and its shutdown.

    `routers` join those of `backend.routes`.
    """
    server = Server(config)

    @asynccontextmanager
    async def lifespan(_api: FastAPI) -> AsyncIterator[None]:
        with server:
            yield

    api = FastAPIOffline(
        title="DTU Explorer",
        summary="Upload a study, test it for differential transcript usage and read the results.",
        version=version("dtu-explorer"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(HANDLED, _handle),
    )
    api.state.server = server
    api.add_middleware(Guard, server=server)
    refused: dict[int | str, dict[str, Any]] = {"4XX": {"model": ErrorBody, "description": "Refused, with the reason"}}
    names = [module.name for module in pkgutil.iter_modules(routes.__path__) if not module.name.startswith("_")]
    for router in [*(importlib.import_module(f"{routes.__name__}.{name}").router for name in names), *routers]:
        api.include_router(router, prefix="/api", responses=refused, dependencies=[Depends(_BEARER)])
    api.mount("/api", _Unknown(list(api.routes)))
    api.add_api_route("/share/{secret}", _open_link, include_in_schema=False)
    api.add_api_route("/enter/{key}", _enter, include_in_schema=False)
    return api


async def _handle(_request: Request, error: Exception) -> Response:
    return respond_to(error)


class _Unknown:
    """Answers for the rest of /api, which the pages mounted after it would otherwise take."""

    def __init__(self, known: list) -> None:
        self._known = known

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        allowed = [
            method
            for method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
            if any(
                route.matches({**scope, "root_path": "", "method": method})[0] == Match.FULL for route in self._known
            )
        ]
        if allowed:
            raise HTTPException(405, f"This address takes {', '.join(allowed)}.", {"Allow": ", ".join(allowed)})
        raise NotFound("There is no such address in the API. See /docs.")


def _open_link(secret: str, request: Request) -> Response:
    """Keep the link in a cookie, so that it stays out of the page's address and of what is copied from there."""
    ctx = current_context()
    page = links.page_for(ctx, secret)
    if page is None:
        return Response("This link has expired or was revoked. Ask for a new one.", 404, media_type="text/plain")
    ctx.cookies[LINKS_COOKIE] = ".".join(list(dict.fromkeys([secret, *held_links(request)]))[:MAX_LINKS])
    return RedirectResponse(ctx.config.prefix + page, 303)


def _enter(key: str) -> Response:
    ctx = current_context()
    # A browser sends a cookie to every port of a host, other users' too, so it gets none that it can do without.
    if ctx.server.is_key(key) and not ctx.caller.local:
        ctx.cookies[SESSION_COOKIE] = key
    return RedirectResponse(ctx.config.prefix + "/", 303)

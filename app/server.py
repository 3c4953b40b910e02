"""The whole product as one ASGI application: REST under /api, and the pages everywhere else."""

from fastapi import FastAPI
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from app.dashboard import create_dashboard
from app.report.route import router as report_router
from backend.config import Config
from backend.http.api import create_api


class _DeepLinks:
    """Answers the address of any page with Dash's index; the browser then asks for that page's content."""

    def __init__(self, dashboard: ASGIApp) -> None:
        self.dashboard = dashboard

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        if not scope["path"].startswith(("/_dash-", "/assets/")):
            scope = {**scope, "path": "/", "raw_path": b"/"}
        await self.dashboard(scope, receive, send)


def create_app(config: Config) -> FastAPI:
    api = create_api(config, routers=[report_router])
    # Dash has a FastAPI instance of its own: on the API's, it would hide errors and answer unknown routes.
    pages = create_dashboard(config.prefix).server
    api.mount("/", _DeepLinks(GZipMiddleware(pages, compresslevel=1) if config.is_exposed else pages))
    return api

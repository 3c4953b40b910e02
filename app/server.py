"""The whole product as one ASGI application: REST under /api, and the pages everywhere else."""

import asyncio
import json
from collections.abc import Container

from fastapi import FastAPI, Request
from starlette.concurrency import run_in_threadpool
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.dashboard import create_dashboard
from app.report.route import router as report_router
from backend.config import Config
from backend.errors import Refusal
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


class _ThreadedCallbacks:
    """Runs each callback, and the encoding of its answer, off the event loop that all users share."""

    def __init__(self, pages: ASGIApp, outputs: Container[str]) -> None:
        self.pages, self.outputs = pages, outputs

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != "/_dash-update-component":
            await self.pages(scope, receive, send)
            return
        request = Request(scope, receive)
        for message in await run_in_threadpool(self._answer, request, await request.body()):
            await send(message)

    def _answer(self, request: Request, body: bytes) -> list[Message]:
        if "content-encoding" in request.headers or _output_of(body) not in self.outputs:
            raise Refusal("This is no callback of this version of the application. Reload the page.")
        answer: list[Message] = []

        async def receive() -> Message:
            return {"type": "http.request", "body": body}

        async def send(message: Message) -> None:
            answer.append(message)

        async def call() -> None:
            await self.pages(request.scope, receive, send)

        asyncio.run(call())
        return answer


def _output_of(body: bytes) -> str:
    try:
        return str(json.loads(body)["output"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return ""


def create_app(config: Config) -> FastAPI:
    api = create_api(config, routers=[report_router])
    # Dash has a FastAPI instance of its own: on the API's, it would hide errors and answer unknown routes.
    dashboard = create_dashboard(config.prefix)
    pages = GZipMiddleware(dashboard.server, compresslevel=1) if config.is_exposed else dashboard.server
    api.mount("/", _DeepLinks(_ThreadedCallbacks(pages, dashboard.callback_map)))
    return api

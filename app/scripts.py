"""The scripts and styles of the pages: where they are, and sending them compressed."""

import gzip
import hashlib
from pathlib import Path

import plotly
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import FileResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dtu_engine.compute.cache import cached

_PACKAGE = Path(__file__).parent
STATIC = _PACKAGE / "static" if (_PACKAGE / "static").is_dir() else _PACKAGE.parent / "static"
"""Inside the package in a wheel, and beside it in a checkout."""
PLOTLY_PATH = f"/assets/plotly-{plotly.__version__}.min.js"
LOGO_PATH = "/assets/logo.svg"
"""A browser asks for its icon at each change of the address, unless it may keep it."""

_PLOTLY_FILE = Path(plotly.__file__).parent / "package_data" / "plotly.min.js"
_FOR_A_YEAR = "public, max-age=31536000, immutable"


class CompressedScripts:
    """Compresses each script once. Browsers may keep those whose address changes with their content."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or not scope["path"].endswith((".js", ".css", ".svg")):
            await self.app(scope, receive, send)
            return
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        source = FileResponse(_PLOTLY_FILE) if scope["path"] == PLOTLY_PATH else self.app
        await source({**scope, "extensions": {}}, receive, keep)
        start, body = messages[0], b"".join(message.get("body", b"") for message in messages)
        headers = MutableHeaders(scope=start)
        if start["status"] == 200:
            headers.add_vary_header("Accept-Encoding")
            # Dash gives our own files their time of change as `m`.
            if scope["path"] in (PLOTLY_PATH, LOGO_PATH) or scope["query_string"].startswith(b"m="):
                headers["Cache-Control"] = _FOR_A_YEAR
            if "gzip" in Headers(scope=scope).get("Accept-Encoding", ""):
                body = await run_in_threadpool(_compressed, body)
                headers.update({"Content-Encoding": "gzip", "Content-Length": str(len(body))})
        await send(start)
        await send({"type": "http.response.body", "body": body})


def _compressed(content: bytes) -> bytes:
    return cached(("gzip", hashlib.sha256(content).digest()), lambda: gzip.compress(content, 6))

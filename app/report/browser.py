"""Drawing figures without a page. Figures are plotly's, which only a browser can draw, so kaleido drives Chrome."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from app.scripts import STATIC
from dtu_engine.errors import InputError

_DPI = 300
_SCRIPTS = (STATIC / "figures.js", Path(__file__).with_name("kaleido.js"))
_WAY_OUT = "The format 'html' needs no browser here, and its camera button saves an SVG."


def check_browser() -> None:
    """Raise InputError unless a figure can be drawn, by starting the browser once."""
    draw([], "svg", 0)


def draw(pages: Sequence[dict[str, Any]], format: str, width_mm: float) -> list[bytes]:
    """One browser draws them all, as `svg`, `png` or `pdf`. See kaleido.js."""
    figures = [{"data": [], "layout": {"meta": {"page": page, "millimetres": width_mm, "dpi": _DPI}}} for page in pages]
    with ThreadPoolExecutor(1) as pool:  # The caller's thread may have an event loop of its own.
        return pool.submit(asyncio.run, _in_browser(figures, format)).result()


async def _in_browser(figures: list[dict[str, Any]], format: str) -> list[bytes]:
    try:
        import kaleido
        from kaleido.errors import BrowserClosedError, BrowserFailedError, ChromeNotFoundError
    except ImportError:
        raise InputError(f"Figures need kaleido: pip install kaleido. {_WAY_OUT}") from None
    try:
        # By default kaleido would fetch MathJax from the internet. With no tab it only shows that the browser starts.
        page = kaleido.PageGenerator(mathjax=False, others=[(script.as_uri(), "utf-8") for script in _SCRIPTS])
        async with kaleido.Kaleido(n=1 if figures else 0, page_generator=page) as browser:
            return [await browser.calc_fig(figure, opts={"format": format}) for figure in figures]
    except ChromeNotFoundError:
        raise InputError(
            f"Figures need Chrome or Chromium. Install one, or fetch a copy with kaleido_get_chrome. {_WAY_OUT}"
        ) from None
    except (BrowserClosedError, BrowserFailedError):
        raise InputError(
            f"Chrome or Chromium does not start here. Set BROWSER_PATH to one that does. {_WAY_OUT}"
        ) from None

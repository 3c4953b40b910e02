"""Drawing figures without a page. Figures are plotly's, which only a browser can draw, so kaleido drives Chrome."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from dtu_engine.errors import InputError

_WAY_OUT = "The format 'html' needs no browser here, and its camera button saves an SVG."


def check_browser() -> None:
    """Raise InputError unless a figure can be drawn, by starting the browser once."""
    draw([])


def draw(figures: list[dict[str, Any]], **options: Any) -> list[bytes]:
    """One browser draws them all, each at the size in its layout. `options` are kaleido's."""
    with ThreadPoolExecutor(1) as pool:  # The caller's thread may have an event loop of its own.
        return pool.submit(asyncio.run, _in_browser(figures, options)).result()


async def _in_browser(figures: list[dict[str, Any]], options: dict[str, Any]) -> list[bytes]:
    try:
        import kaleido
        from kaleido.errors import BrowserClosedError, BrowserFailedError, ChromeNotFoundError
    except ImportError:
        raise InputError(f"Figures need kaleido: pip install kaleido. {_WAY_OUT}") from None
    try:
        # By default kaleido would fetch MathJax from the internet. With no tab it only shows that the browser starts.
        async with kaleido.Kaleido(n=1 if figures else 0, mathjax=False) as browser:
            sizes = [{side: figure["layout"][side] for side in ("width", "height")} for figure in figures]
            return [
                await browser.calc_fig(each, opts=size | options) for each, size in zip(figures, sizes, strict=True)
            ]
    except ChromeNotFoundError:
        raise InputError(
            f"Figures need Chrome or Chromium. Install one, or fetch a copy with kaleido_get_chrome. {_WAY_OUT}"
        ) from None
    except (BrowserClosedError, BrowserFailedError):
        raise InputError(
            f"Chrome or Chromium does not start here. Set BROWSER_PATH to one that does. {_WAY_OUT}"
        ) from None

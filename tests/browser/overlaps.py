"""Measuring the text of exported figures."""

from pathlib import Path

_FAULTS = Path(__file__).with_suffix(".js").read_text("utf-8")
_SHOWN = "[...document.querySelectorAll('.dash-graph')].map(({ id, figure }) => [id, { figures: [figure] }])"


def text_faults(page, figures=None):
    """Exports (name, page of figures) pairs, or else those shown, and lists the text that cannot be read."""
    return page.evaluate(_FAULTS, figures or page.evaluate_handle(_SHOWN))

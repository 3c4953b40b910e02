"""A gene's figure as a file, for the command line and REST. The format `html` leaves the drawing to its reader."""

import io
import json
from collections.abc import Sequence
from typing import Any, Literal

import plotly.io as pio
from plotly.offline import get_plotlyjs

from app import exhibits
from app.figures.gene_usage import summary_figure
from app.report.browser import draw
from app.scripts import STATIC
from dtu_engine.views.gene import Gene
from dtu_engine.views.sashimi import Sashimi

Layout = Literal["structure", "summary"]
Page = dict[str, Any]
"""`figures` from top to bottom, under a `title`, for static/figures.js."""

_HTML = """<!DOCTYPE html><meta charset="utf-8"><script>window.PlotlyConfig = {{}};</script><body>
<script>{plotly}</script><script>{figures}</script><script>dtuFigures.show({pages}, {width});</script>"""


def gene_exhibits(gene: Gene, sashimi: Sashimi | None) -> list[exhibits.Exhibit]:
    """The figure of the whole gene, if it has parts, and then that of its top feature."""
    detail = exhibits.gene_detail(gene, gene.top_feature)
    if gene.extent is not None:
        return [exhibits.gene_model(gene, sashimi), detail]
    if gene.kind != "gene":
        return [exhibits.gene_features(gene, measure="usage" if gene.of_usage else "counts"), detail]
    return [detail]


def gene_page(gene: Gene, sashimi: Sashimi | None, layout: Layout) -> Page:
    """The first figure of the gene's page or, as a `summary`, its structure, usage and expression together."""
    if layout == "structure":
        figures, title = [gene_exhibits(gene, sashimi)[0].figure], ""
    else:
        structure = [] if gene.extent is None else [exhibits.gene_model(gene, sashimi).figure]
        figures, title = [*structure, summary_figure(gene)], f"{gene.label}: {gene.contrast.name}"
    return {"figures": [json.loads(pio.to_json(figure, validate=False)) for figure in figures], "title": title}


def figure_files(pages: Sequence[Page], format: str, width_mm: float) -> list[bytes]:
    """Each page as `svg`, `png`, `pdf` or `html`. One browser draws them all."""
    return [_html([page], width_mm) for page in pages] if format == "html" else draw(pages, format, width_mm)


def one_file(pages: Sequence[Page], format: str, width_mm: float) -> bytes:
    """All pages in one `pdf` or `html`."""
    if format == "html":
        return _html(pages, width_mm)
    from pypdf import PdfWriter

    book = PdfWriter()
    for page, content in zip(pages, draw(pages, "pdf", width_mm), strict=True):
        book.append(io.BytesIO(content), outline_item=page["title"] or None)
    book.write(file := io.BytesIO())
    return file.getvalue()


def _html(pages: Sequence[Page], width_mm: float) -> bytes:
    scripts = {"plotly": get_plotlyjs(), "figures": (STATIC / "figures.js").read_text("utf-8")}
    # No label may close the script element that holds it.
    return _HTML.format(**scripts, pages=json.dumps(pages).replace("<", "\\u003c"), width=width_mm).encode()

"""A gene's figure as a file, for the command line and REST. The format `html` leaves the drawing to its reader."""

import re
import struct
import zlib
from collections.abc import Sequence

import plotly.io as pio

from app import exhibits
from app.report.browser import draw
from dtu_engine.views.gene import Gene
from dtu_engine.views.sashimi import Sashimi

_MM_PER_INCH = 25.4
_PIXELS_PER_MM = 96 / _MM_PER_INCH / 0.72
"""As in static/export.js: drawn this large, 13-pixel text prints at 7 points."""
_DPI = 300
_USUAL_HEIGHT = 400


def gene_exhibits(gene: Gene, sashimi: Sashimi | None) -> list[exhibits.Exhibit]:
    """The figure of the whole gene, if it has parts, and then that of its top feature."""
    detail = exhibits.gene_detail(gene, gene.top_feature)
    if gene.extent is not None:
        return [exhibits.gene_model(gene, sashimi), detail]
    if gene.kind != "gene":
        return [exhibits.gene_features(gene, measure="usage" if gene.of_usage else "counts"), detail]
    return [detail]


def gene_figure_files(genes: Sequence[tuple[Gene, Sashimi | None]], format: str, width_mm: float) -> list[bytes]:
    """The first figure of each gene's page as `svg`, `png` (300 dpi) or `html`. One browser draws them all."""
    width = round(width_mm * _PIXELS_PER_MM)
    figures = [gene_exhibits(gene, sashimi)[0].figure.to_dict() for gene, sashimi in genes]
    for figure in figures:
        figure["layout"] = {"height": _USUAL_HEIGHT} | figure["layout"] | {"width": width}
    if format == "html":
        saving = {"toImageButtonOptions": {"format": "svg"}, "modeBarButtons": [["toImage"]], "displayModeBar": True}
        return [pio.to_html(each, config=saving | {"displaylogo": False}, validate=False).encode() for each in figures]
    if format == "png":
        scale = width_mm / _MM_PER_INCH * _DPI / width
        return [_with_resolution(png) for png in draw(figures, format="png", scale=scale)]
    drawn = zip(draw(figures, format="svg"), figures, strict=True)
    return [_in_millimetres(svg, width_mm, figure["layout"]["height"] / _PIXELS_PER_MM) for svg, figure in drawn]


def _in_millimetres(svg: bytes, width: float, height: float) -> bytes:
    return re.sub(rb'width="\d+" height="\d+"', f'width="{width:g}mm" height="{height:.1f}mm"'.encode(), svg, count=1)


def _with_resolution(png: bytes) -> bytes:
    """Journals check the pHYs chunk, which may follow the 33 bytes of the header."""
    per_metre = round(_DPI * 1000 / _MM_PER_INCH)
    chunk = b"pHYs" + struct.pack(">IIB", per_metre, per_metre, 1)
    return png[:33] + struct.pack(">I", 9) + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]

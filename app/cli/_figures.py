"""The figure options of `dtu run`, and the files that they give."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli._options import Command

if TYPE_CHECKING:
    from app.report.build import Stored


@dataclass(frozen=True)
class Figures:
    genes: tuple[str, ...]
    format: str
    width_mm: float

    def __bool__(self) -> bool:
        return bool(self.genes)

    def write(self, kept: "Stored", out: Path) -> None:
        """`gene-NAME` for the first contrast, and `gene-NAME-CONTRAST` for each further one."""
        from app.report.figure import gene_figure_files
        from dtu_engine.results.file import open_result
        from dtu_engine.results.gene import load_gene
        from dtu_engine.results.rows import Thresholds

        result, wanted = open_result(kept.file), {}
        for name in self.genes:
            contrasts = result.record.contrasts
            first, *others = (load_gene(result, name, Thresholds(contrast=each.name)) for each in contrasts)
            tracks = kept.tracks(first)
            for gene in (first, *others):
                words = [name] if gene is first else [name, gene.contrast.name]
                wanted["-".join(re.sub(r"[^\w.+-]+", "_", word)[:100] for word in words)] = gene, tracks
        contents = gene_figure_files(list(wanted.values()), self.format, self.width_mm)
        for stem, content in zip(wanted, contents, strict=True):
            (out / f"gene-{stem}.{self.format}").write_bytes(content)


def figure_options(command: Command) -> Command:
    """Give a command `figures`, having checked that they can be drawn."""

    @click.option(
        "--figure", "genes", multiple=True, metavar="GENE", help="Draw this gene in each contrast. May be repeated."
    )
    @click.option(
        "--figure-format",
        type=click.Choice(["svg", "png", "html"], case_sensitive=False),
        default="svg",
        help="All but html need Chrome or Chromium.  [default: svg]",
    )
    @click.option("--figure-width", type=click.FloatRange(60, 600), default=180, help="In millimetres.  [default: 180]")
    @functools.wraps(command)
    def with_figures(genes: tuple[str, ...], figure_format: str, figure_width: float, **arguments: Any) -> Any:
        figures = Figures(genes, figure_format, figure_width)
        if figures and figure_format != "html":
            from app.report.browser import check_browser

            check_browser()
        return command(**arguments, figures=figures)

    return with_figures

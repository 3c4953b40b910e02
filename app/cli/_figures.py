"""The figure options of `dtu run`, and the files that they give."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli._options import Command

if TYPE_CHECKING:
    from app.report.build import Stored
    from app.report.figure import Layout


@dataclass(frozen=True)
class Figures:
    genes: tuple[str, ...]
    hits: int
    layout: "Layout"
    format: str
    width_mm: float

    def __bool__(self) -> bool:
        return bool(self.genes or self.hits)

    def write(self, kept: "Stored", out: Path) -> None:
        """`gene-NAME` for the first contrast, and `gene-NAME-CONTRAST` for each further one; `hits` likewise."""
        from app.report.figure import figure_files, gene_page, one_file
        from dtu_engine.results.file import open_result
        from dtu_engine.results.gene import load_gene
        from dtu_engine.results.rows import Thresholds, contrast_file_words, distinct_names, file_word, hit_rows

        result, pages = open_result(kept.file), []
        for number, (contrast, word) in enumerate(contrast_file_words(result).items()):
            thresholds, ending = Thresholds(contrast=contrast), f"-{word}" if number else ""
            for name in dict.fromkeys(self.genes):
                gene = load_gene(result, name, thresholds)
                pages.append((f"gene-{file_word(name)}{ending}", gene_page(gene, kept.tracks(gene), self.layout)))
            ids = result.table("genes")["gene_id"].take(hit_rows(result, "genes", thresholds)[: self.hits])
            best = [load_gene(result, id, thresholds) for id in ids]
            summaries = [gene_page(gene, kept.tracks(gene), "summary") for gene in best]
            if best and self.format in ("pdf", "html"):
                (out / f"hits{ending}.{self.format}").write_bytes(one_file(summaries, self.format, self.width_mm))
            else:
                stems = (f"hit-{rank:03}-{file_word(gene.label)}{ending}" for rank, gene in enumerate(best, 1))
                pages += zip(stems, summaries, strict=True)
        contents = figure_files([page for _, page in pages], self.format, self.width_mm) if pages else []
        for stem, content in zip(distinct_names(stem for stem, _ in pages), contents, strict=True):
            (out / f"{stem}.{self.format}").write_bytes(content)


def figure_options(command: Command) -> Command:
    """Give a command `figures`, having checked that they can be drawn."""

    @click.option(
        "--figure", "genes", multiple=True, metavar="GENE", help="Draw this gene in each contrast. May be repeated."
    )
    @click.option(
        "--figure-layout",
        type=click.Choice(["structure", "summary"], case_sensitive=False),
        default="structure",
        help="A summary adds the gene's usage and expression.  [default: structure]",
    )
    @click.option(
        "--figure-hits", type=click.IntRange(0, 1000), default=0, metavar="N", help="Draw summaries of the best N hits."
    )
    @click.option(
        "--figure-format",
        type=click.Choice(["svg", "png", "pdf", "html"], case_sensitive=False),
        default="svg",
        help="All but html need Chrome or Chromium.  [default: svg]",
    )
    @click.option("--figure-width", type=click.FloatRange(60, 600), default=180, help="In millimetres.  [default: 180]")
    @functools.wraps(command)
    def with_figures(
        genes: tuple[str, ...],
        figure_hits: int,
        figure_layout: "Layout",
        figure_format: str,
        figure_width: float,
        **arguments: Any,
    ) -> Any:
        figures = Figures(genes, figure_hits, figure_layout, figure_format, figure_width)
        if figures and figure_format != "html":
            from app.report.browser import check_browser

            check_browser()
        return command(**arguments, figures=figures)

    return with_figures

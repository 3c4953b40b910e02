"""Taking an analysis away: the report, the tables, the methods paragraph, and how to repeat it."""

from typing import Any

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component

from app import exhibits
from app.components.layout import card, columns, facts, icon, link_button, muted, row, table
from app.figures.parts import capital
from app.pages.analysis.frame import View, tab
from backend.services import results
from dtu_engine.results import summary


@tab("export", "Export", order=90)
def export(view: View) -> list[Any]:
    methods = summary.methods(view.result, view.thresholds)
    references = [f"[{number}] {paper}." for number, paper in enumerate(methods.references, 1)]
    report = link_button(
        "Download the report", view.api_url("report.html", **view.query), symbol="download", primary=True, download=True
    )
    return [
        card(
            title="Report",
            subtitle="One HTML file with the findings, figures, top genes and methods. It opens without this server.",
            actions=[report],
        ),
        _many_genes(view),
        columns(
            card(
                _tables(view),
                title="Tables",
                subtitle="Every figure has its own Export button for SVG, PNG, PDF and source data.",
            ),
            card(
                html.Div(methods.paragraph),
                muted([html.Div(line) for line in references]),
                title="Methods paragraph",
                actions=[_copy("\n".join([methods.paragraph, "", *references]))],
            ),
        ),
        _repeat(view),
        card(_other_files(view), title="For other programs"),
    ]


def _many_genes(view: View) -> Component:
    hint = "Symbols or IDs. Left out, the best 20 hits"
    genes = dmc.TextInput(id="export-genes", label="Genes", placeholder=hint, flex=1, miw=220)
    widths = [{"value": mm, "label": f"{mm} mm"} for mm in ("89", "180")]
    width = dmc.Select(id="export-genes-width", label="Width", data=widths, value="180", allowDeselect=False, w=110)
    buttons = [
        html.Button(
            [icon("download"), name.upper()],
            className="link-button",
            **{"data-figures": view.api_url(f"figures/genes.{name}", **view.query)},  # type: ignore[arg-type]
        )
        for name in ("pdf", "html")
    ]
    return card(
        row(genes, width, *buttons),
        title="Figures of many genes",
        subtitle="A page for each gene, with its structure, usage and expression. PDF needs Chromium on the server.",
    )


def _copy(text: str) -> Component:
    return dmc.CopyButton("Copy", value=text, copiedChildren="Copied", variant="default", size="xs")


def _tables(view: View) -> Component:
    features, contrast = capital(exhibits.things(view.result, "features")), view.thresholds.contrast
    entries = [
        ("Genes: all results", "tables/genes", {"contrast": contrast}),
        ("Genes: hits", "tables/genes", view.query | {"show": "hits"}),
        (f"{features}: all results", "tables/features", {"contrast": contrast}),
        (f"{features}: hits", "tables/features", view.query | {"show": "hits"}),
        ("Counts by sample", "matrices/counts", {}),
        ("Normalised counts by sample", "matrices/normalised", {}),
        ("Usage by sample", "matrices/usage", {}),
    ]
    if view.result.record.feature_kind == "gene":
        entries = [entry for entry in entries if entry[1] not in ("tables/features", "matrices/usage")]

    def links(path: str, query: dict[str, Any]) -> Component:
        formats = (("TSV", "tsv"), ("Excel", "xlsx"))
        return html.Div(
            [
                html.A(
                    [icon("download"), label],
                    href=view.api_url(f"{path}.{ending}", **query),
                    download="",
                    className="link-button quiet",
                )
                for label, ending in formats
            ],
            className="actions",
        )

    return table(
        [view.result.contrast(contrast).name, ""], [[label, links(path, query)] for label, path, query in entries]
    )


def _other_files(view: View) -> Component:
    result = view.result
    has_bins = result.record.feature_kind in ("exon", "exon-junction", "junction") and "chrom" in result.table(
        "features"
    )
    files = [
        ("anndata.h5ad", "AnnData", "Counts, samples and results, for Python and R.", True),
        (
            "filtered.gtf",
            "Prefiltered GTF",
            "The gene models without rarely used isoforms.",
            bool(result.dropped_isoforms) and result.has("links"),
        ),
        ("flattened.gff", "Flattened GFF", "The bins, as DEXSeq and genome browsers read them.", has_bins),
        ("archive.zip", "Whole analysis", "To import into another DTU Explorer.", True),
    ]
    cells = [
        html.Div(
            [link_button(label, view.api_url(f"export/{name}"), symbol="download", download=True), muted(words)],
            className="stack tight",
        )
        for name, label, words, applies in files
        if applies
    ]
    return html.Div(cells, className="form")


def _repeat(view: View) -> Component:
    recipe, record = results.recipe(view.context, view.id), view.result.record

    def block(title: str, text: str, remark: str) -> Component:
        head = html.Div([html.H3(title), _copy(text)], className="card-head")
        return html.Div([head, html.Pre(text, className="command"), muted(remark)], className="stack tight")

    files = [
        link_button(name, view.api_url(f"repeat/{name}"), symbol="download", download=True)
        for name in ("settings.json", "samples.tsv")
    ]
    return card(
        columns(
            block(
                "On the command line",
                recipe.command,
                "FOLDER holds the imported files. The settings can also be given as --settings settings.json.",
            ),
            recipe.rest_call
            and block(
                "Over REST",
                recipe.rest_call,
                "Set DTU_SERVER to this server's scheme and host and, with accounts, DTU_TOKEN to an API token.",
            ),
        ),
        facts([("Versions", ", ".join(f"{name} {version}" for name, version in record.versions.items()))]),
        title="Repeat this analysis",
        actions=[row(*files)],
    )

"""The gene page."""

from dataclasses import replace
from typing import Any, Literal

from dash import Input, Output, State, dcc, html
from dash.development.base_component import Component

from app import exhibits
from app.components.controls import picker, switch
from app.components.grid import column, data_grid
from app.components.layout import badge, card, muted
from app.components.plot import export_button
from app.components.scripted import Steps
from app.figures.gene_usage import Measure, readable_features
from app.figures.parts import capital
from app.pages.analysis.frame import View, analysis_page, panels, plot_outputs, tab, view_callback
from app.pages.analysis.grid import genes_of_table, result_columns
from app.routing import remember, set_title
from backend.services import analyses, results
from dtu_engine.results.gene import load_gene, neighbours
from dtu_engine.results.rows import RowFilter, hit_rows, records, select_rows
from dtu_engine.views.gene import Gene
from dtu_engine.views.sentences import describe_change, describe_switch, place

Scale = Literal["short", "true"]
Isoforms = Literal["all", "kept"]
Shown = Literal["main", "all"]


@tab("genes", "Gene", order=25)
def best_gene(view: View) -> list[Any]:
    rows = hit_rows(view.result, "genes", view.thresholds)
    rows = rows if len(rows) else select_rows(view.result, "genes", RowFilter(**view.query))
    return gene_page(view, view.result.table("genes")["gene_id"].iat[rows[0]])


@analysis_page("genes/{gene_id}", "Gene")
def gene_page(
    view: View,
    gene_id: str,
    feature: str | None = None,
    scale: Scale = "short",
    isoforms: Isoforms = "all",
    measure: Measure | None = None,
    shown: Shown = "main",
    among: str = "",
) -> list[Any]:
    """`among` is the table that the visitor came from, whose order the steps follow."""
    gene = load_gene(view.result, gene_id, view.thresholds)
    set_title(gene.label)
    chosen = gene.feature_ids.index(feature) if feature in gene.feature_ids else gene.top_feature
    own = [
        *panels("gene-heading", view, gene),
        _model(view, gene, scale, isoforms),
        *panels("gene-model", view, gene),
        _features(view, gene, measure or ("usage" if gene.of_usage else "counts"), shown),
        _detail(view, gene, chosen),
        view.plot("gene-bootstraps", exhibits.gene_bootstraps(gene, chosen), name=gene.label)
        if gene.variance is not None
        else None,
    ]
    return [
        _heading(view, gene, scale, among),
        *own,
        *panels("gene", view, gene),
        _table(view, gene),
        dcc.Store(id="gene-id", data=gene.row["gene_id"]),
    ]


def _heading(view: View, gene: Gene, scale: Scale, among: str) -> Component:
    near = neighbours(view.result, gene.row["gene_id"], view.thresholds, genes_of_table(view, among) if among else None)

    previous, following = (
        gene_id and view.gene_url(gene_id, scale=None if scale == "short" else scale, among=among)
        for gene_id in (near.previous, near.next)
    )
    position = (
        f"{'Hit' if view.tested else 'Gene'} {near.rank:,} of {near.hits:,}" if near.rank else "Not among the hits"
    )
    if among:
        position = f"{near.rank:,} of {near.hits:,} in your table" if near.rank else "Not in your table"
    whole = export_button(
        "Figure",
        gene.label,
        view.api_url("plots/gene", genes=gene.row["gene_id"], format="tsv", contrast=view.thresholds.contrast),
        view.api_url("figures/gene.json", gene=gene.row["gene_id"], layout="summary", **view.query),
    )
    facts = [
        gene.row["gene_id"] if gene.row["gene_name"] else "",
        place(gene.chrom, *gene.extent) if gene.extent else "",
    ]
    if gene.kind != "gene":
        facts.append(f"{gene.row['features_tested']} of {gene.row['features']} {gene.nouns} tested")
    mark = badge("Isoform switch", "teal") if gene.row["switch"] and gene.hit else None
    difference = describe_switch(gene)
    return card(
        html.P([describe_change(gene, view.thresholds.q), difference and f" {difference}"], className="gene-sentence"),
        title=html.Span([gene.label, " ", mark], className="gene-name"),
        subtitle=" · ".join(filter(None, facts)),
        actions=[Steps(previous=previous, next=following, position=position), whole],
    )


def _model_exhibit(view: View, gene: Gene, scale: str, isoforms: str) -> exhibits.Exhibit:
    if isoforms == "kept":
        gene = replace(gene, isoforms=[isoform for isoform in gene.isoforms if not isoform.dropped])
    return exhibits.gene_model(gene, results.sashimi(view.context, view.id, gene), scale == "true")


def _model(view: View, gene: Gene, scale: Scale, isoforms: Isoforms) -> Component:
    if gene.extent is None:
        return muted("This gene has no coordinates. To see its structure, import the data with a GTF or GFF3 file.")
    hint = (
        "Click an isoform to plot it beside the gene's expression, further down. " if gene.kind == "transcript" else ""
    )
    if gene.spans:
        marks = " to mark its isoforms, or click it" if gene.drawn_isoforms else " and click it"
        hint = f"Point at any {gene.noun}{marks} to plot it further down. "
    which = switch("gene-isoforms", [("all", "All isoforms"), ("kept", "Kept isoforms")], isoforms)
    controls = [
        html.Div(which, hidden=not any(isoform.dropped for isoform in gene.isoforms)),
        switch("gene-scale", [("short", "Short introns"), ("true", "True scale")], scale),
    ]
    exhibit = _model_exhibit(view, gene, scale, isoforms)
    plot = view.plot("gene-model", exhibit, *controls, hint=f"{hint}Drag across to zoom.", name=gene.label)
    if analyses.alignments_folder(view.context, view.id):
        links = [
            html.A(
                label,
                href=view.api_url(f"plots/{name}", genes=gene.row["gene_id"], format="tsv"),
                download="",
                className="grid-link",
            )
            for label, name in (("coverage", "coverage"), ("junction reads", "junctions"))
        ]
        plot.children.append(muted(["Download the ", links[0], " or ", links[1], "."]))
    return plot


def _features(view: View, gene: Gene, measure: Measure, shown: Shown) -> Component | None:
    if gene.kind == "gene":
        return None
    main, total = len(readable_features(gene)), len(gene.features)
    return view.plot(
        "gene-features",
        exhibits.gene_features(gene, shown == "all", measure),
        html.Div(
            switch("gene-shown", [("main", f"Main {main}"), ("all", f"All {total}")], shown), hidden=main == total
        ),
        switch("gene-measure", [("usage", "PSI" if gene.kind == "event" else "Usage"), ("counts", "Counts")], measure),
        name=gene.label,
    )


def _detail(view: View, gene: Gene, chosen: int) -> Component:
    choices = [
        {"value": str(at), "label": f"{label} (hit)" if hit else label}
        for at, (label, hit) in enumerate(zip(gene.feature_labels, gene.feature_hits, strict=True))
    ]
    control = picker("gene-feature", capital(gene.noun), choices, str(chosen), 290, searchable=len(choices) > 12)
    return view.plot(
        "gene-detail",
        exhibits.gene_detail(gene, chosen),
        html.Div(control, hidden=gene.kind == "gene"),
        name=gene.label,
    )


def _table(view: View, gene: Gene) -> Component | None:
    if gene.kind == "gene":
        return None
    rows: list[dict[str, Any]] = records(gene.features.assign(label=gene.feature_labels, hit=gene.feature_hits))
    if gene.kind == "transcript":
        rows.sort(key=lambda row: -row["mean_count"])
    untested = any(row["reason"] for row in rows)
    columns = [
        each for each in result_columns(view, "features", one_gene=True) if untested or each["field"] != "reason"
    ]
    if gene.kind == "transcript" and gene.feature_labels != gene.feature_ids:
        columns.insert(1, column("feature_id", "ID", minWidth=180, colId="id"))
    grid = data_grid(
        "gene-table",
        columns,
        rows,
        rowClassRules={"hit-row": "params.data.hit"},
    )
    # The key gives each gene a new grid, since one does not change its height with the number of its rows.
    return card(html.Div(grid, key=gene.row["gene_id"]), title=f"All {gene.nouns}")


@view_callback(
    *plot_outputs("gene-model"), Input("gene-scale", "value"), Input("gene-isoforms", "value"), State("gene-id", "data")
)
def redraw_model(view: View, scale: str, isoforms: str, gene_id: str) -> Any:
    remember(scale=scale, isoforms=isoforms)
    return view.update(_model_exhibit(view, load_gene(view.result, gene_id, view.thresholds), scale, isoforms))


@view_callback(
    *plot_outputs("gene-features"),
    Input("gene-shown", "value"),
    Input("gene-measure", "value"),
    State("gene-id", "data"),
)
def show_features(view: View, shown: str, measure: Measure, gene_id: str) -> Any:
    remember(shown=shown, measure=measure)
    return view.update(
        exhibits.gene_features(load_gene(view.result, gene_id, view.thresholds), shown == "all", measure)
    )


@view_callback(*plot_outputs("gene-detail"), Input("gene-feature", "value"), State("gene-id", "data"))
def show_detail(view: View, feature: str, gene_id: str) -> Any:
    gene = load_gene(view.result, gene_id, view.thresholds)
    remember(feature=gene.feature_ids[int(feature)])
    return view.update(exhibits.gene_detail(gene, int(feature)))


@view_callback(Output("gene-bootstraps", "figure"), Input("gene-feature", "value"), State("gene-id", "data"))
def show_bootstraps(view: View, feature: str, gene_id: str) -> Any:
    return view.figure(exhibits.gene_bootstraps(load_gene(view.result, gene_id, view.thresholds), int(feature)))

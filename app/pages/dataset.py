"""A dataset: its analyses, its sample sheet, and the report of its import."""

from collections import Counter
from typing import Any

from dash import Input, Output, State, dcc, html
from dash.development.base_component import Component

from app.components.analysis_form import group_list
from app.components.controls import switch
from app.components.grid import column, data_grid
from app.components.id_match import leftovers
from app.components.items import item_actions, item_crumbs, item_table, unfinished_page
from app.components.layout import (
    badge,
    card,
    columns,
    disclosure,
    empty_state,
    facts,
    link_button,
    muted,
    notes,
    page_header,
    row,
    table,
    tabs,
)
from app.components.plot import plot_card
from app.figures.parts import capital
from app.figures.read_assignment import read_assignment_figure
from app.routing import callback, page, set_title, url, without_flags
from backend.context import Context
from backend.kinds import analysis, dataset
from backend.services import datasets, items
from dtu_engine.catalog.entries import FEATURE_PLURALS
from dtu_engine.catalog.methods import METHODS
from dtu_engine.import_report import ImportReport


def dataset_frame(context: Context, item: datasets.StoredDataset, tab: str) -> list[Any]:
    set_title(item.name)
    analyse = link_button("New analysis", url("/analyses/new", dataset=item.id), symbol="play", primary=True)
    actions = [
        analyse if context.caller.signed_in else None,
        _assembly_link(item),
        item_actions(context, item),
        dcc.Store(id="dataset-id", data=item.id),
    ]
    views = [("Overview", ()), ("Samples", ("samples",)), ("Import report", ("report",))]
    return [
        page_header(item.name, f"Dataset of {item.headline}", crumbs=item_crumbs(item), actions=actions),
        tabs([(label, url("/datasets", item.id, *path)) for label, path in views], tab),
    ]


def _assembly_link(item: datasets.StoredDataset) -> Component | None:
    if item.summary is None or item.summary.report.novel_isoforms is None:
        return None
    return link_button(
        "Assembled GTF", url("/api/datasets", item.id, "assembled.gtf"), symbol="download", download=True
    )


@page("/datasets/{dataset_id}", "Dataset", section="Home")
def overview_page(context: Context, dataset_id: str) -> list[Any]:
    item = items.get_item(context, dataset_id, dataset.KIND)
    if item.summary is None:
        return unfinished_page(context, item)
    report, made = item.summary.report, items.list_items(context, analysis.KIND, parent=item.id)
    groups = Counter(entry["condition"] for entry in item.summary.sheet if "condition" in entry)
    warnings = [note for note in report.notes if note.level == "warning"]
    return [
        *dataset_frame(context, item, "Overview"),
        notes(warnings),
        card(item_table(made) if made else empty_state("No analysis yet", symbol="chart"), title="Analyses"),
        columns(
            card(report_facts(report), title="Data"),
            card(group_list(dict(groups)), title="Groups") if groups else None,
            least=340,
        ),
        _assignment_card(report),
    ]


def report_facts(report: ImportReport) -> Component:
    noun = "annotated isoforms" if report.has_alignments else FEATURE_PLURALS[report.feature_kind]
    return facts(
        [
            ("Format", capital(report.format)),
            (capital(noun), f"{report.features:,}" if report.features else None),
            ("Genes", f"{report.genes:,}" if report.genes else None),
            ("Gene models", "Yes" if report.has_annotation else "No"),
            ("Bootstraps", None if report.has_alignments else "Yes" if report.has_bootstraps else "No"),
            ("Scaling", report.scaling),
            ("Libraries", _tally(sample.layout for sample in report.samples)),
            ("Strandedness", _tally(sample.strand for sample in report.samples)),
        ]
    )


def _tally(values: Any) -> str:
    return ", ".join(f"{value} ({count})" for value, count in Counter(values).most_common() if value)


def _assignment_card(report: ImportReport) -> Component | None:
    fates = {fate for sample in report.samples for fate, reads in sample.reads.items() if reads}
    if len(fates) < 2:
        sizes = read_assignment_figure(report.samples, as_shares=False)
        return plot_card("assignment-plot", sizes, title="Reads per sample") if fates else None
    scale = switch("assignment-scale", [("Shares", "Shares"), ("Reads", "Reads")], "Shares")
    about = "A sample that stands out deserves a second look."
    figure = read_assignment_figure(report.samples)
    return plot_card("assignment-plot", figure, title="What became of the reads", subtitle=about, controls=[scale])


@callback(
    Output("assignment-plot", "figure"),
    Input("assignment-scale", "value"),
    State("dataset-id", "data"),
    prevent_initial_call=True,
)
def rescale_assignment(context: Context, scale: str, dataset_id: str) -> Any:
    return read_assignment_figure(
        items.get_summary(context, dataset_id, dataset.KIND).report.samples, scale == "Shares"
    )


@page("/datasets/{dataset_id}/report", "Import report", section="Home")
def report_page(context: Context, dataset_id: str) -> list[Any]:
    item = items.get_item(context, dataset_id, dataset.KIND)
    if item.summary is None:
        return unfinished_page(context, item)
    report = item.summary.report
    again = [
        link_button("Read again with other options", url("/datasets/new", like=item.id), look="quiet", symbol="retry")
    ]
    sums = table(["File", "Checksum"], [[name, html.Code(digest)] for name, digest in report.checksums.items()])
    understood = card(
        report_facts(report),
        notes(report.notes),
        *leftovers(report.leftovers, report.leftover_totals),
        disclosure("Checksums of the files", sums) if report.checksums else None,
        title="What was understood",
        actions=again if item.can_edit and report.checksums else [],
    )
    return [
        *dataset_frame(context, item, "Import report"),
        understood,
        _sample_card(report),
        _methods_card(datasets.method_problems(context, item.id)),
    ]


def _methods_card(problems: dict[str, str | None]) -> Component:
    allowed = [badge(METHODS[name].label, "teal") for name, problem in problems.items() if not problem]
    others = [[METHODS[name].label, muted(without_flags(problem))] for name, problem in problems.items() if problem]
    return card(
        row(*allowed), table(["Ruled out", "Why"], others) if others else None, title="Methods that these data allow"
    )


def _sample_card(report: ImportReport) -> Component | None:
    fates = list(dict.fromkeys(fate for sample in report.samples for fate, reads in sample.reads.items() if reads))
    texts = [name for name in ("sample", "file", "layout", "strand") if any(getattr(s, name) for s in report.samples)]
    rows = [
        {name: getattr(sample, name) for name in texts}
        | {f"n{at}": sample.reads.get(fate, 0) for at, fate in enumerate(fates)}
        for sample in report.samples
    ]
    wrapped: dict[str, Any] = {"wrapHeaderText": True, "autoHeaderHeight": True, "minWidth": 125}
    definitions = [column(name, name.capitalize()) for name in texts]
    definitions += [column(f"n{at}", capital(fate), "count", **wrapped) for at, fate in enumerate(fates)]
    return card(data_grid("report-samples", definitions, rows), title="Samples and their reads") if rows else None

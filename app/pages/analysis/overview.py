"""The first page of an analysis: what was found, what was left out, and what to be careful about."""

from typing import Any

from dash import Input, html
from dash.development.base_component import Component

from app import exhibits
from app.components.grid import EXCERPT, data_grid
from app.components.layout import (
    alert,
    card,
    columns,
    counted,
    disclosure,
    empty_state,
    link,
    link_button,
    muted,
    notes,
    stat,
    table,
)
from app.figures.parts import capital
from app.pages.analysis.effects import open_point
from app.pages.analysis.frame import View, panel, panels, tab, view_callback
from app.pages.analysis.grid import linked_rows, result_columns
from dtu_engine.results import plots
from dtu_engine.results.rows import RowFilter, hit_rows, select_rows
from dtu_engine.results.summary import findings, summarise

_TOP_GENES = 11


@tab("", "Overview", order=10)
def overview(view: View) -> list[Any]:
    return panels("overview", view)


@panel("overview", order=10)
def headline(view: View) -> Component:
    result, found = view.result, summarise(view.result, view.thresholds)
    if not view.tested:
        return muted(found.description)
    what = "splicing" if result.record.feature_kind == "event" else "usage" if result.of_usage else "expression"

    def linked(number: int, **query: Any) -> Component:
        return link(f"{number:,}", view.url("results", **query))

    stats = [stat(f"Genes that change {what}", linked(found.gene_hits), f"of {found.genes_tested:,} tested")]
    if result.record.feature_kind != "gene" and found.features_tested:
        name = capital(exhibits.things(result, "features"))
        stats.append(
            stat(
                f"{name} that change",
                linked(found.feature_hits, level="features"),
                f"of {found.features_tested:,} tested",
            )
        )
    if result.can_switch and result.contrast(view.thresholds.contrast).reference:
        stats.append(
            stat("Isoform switches", linked(found.switches, show="switches"), "another isoform is the main one")
        )
    if found.hits_changing_level is not None and found.gene_hits:
        share = f"{found.hits_changing_level / found.gene_hits:.0%}"
        stats.append(
            stat(
                "Also change expression",
                share,
                f"{found.hits_changing_level:,} of the {counted(found.gene_hits, 'gene')}",
            )
        )
    if not result.of_usage and (tested := result.contrast(view.thresholds.contrast).tested):
        stats += [
            stat(f"Up in {tested}", f"{found.hits_up:,}", "genes"),
            stat(f"Down in {tested}", f"{found.gene_hits - found.hits_up:,}", "genes"),
        ]
    return html.Div([muted(found.description), columns(*stats, least=170)], className="stack tight")


@panel("overview", order=20)
def warnings(view: View) -> Component | None:
    found = [note for note in findings(view.result) if note.level == "warning"]
    return notes(found) if found else None


@panel("overview", order=30)
def hits(view: View) -> Component:
    result, rows = view.result, hit_rows(view.result, "genes", view.thresholds)
    title = "Top hits" if view.tested else "Largest changes among well-covered genes"
    if not len(rows):
        title, rows = (
            "No gene passes the thresholds; these come closest",
            select_rows(result, "genes", RowFilter(**view.query, show="tested")),
        )
    best = linked_rows(view, result.table("genes", view.thresholds.contrast).take(rows[:_TOP_GENES]))
    headings = result_columns(view, "genes", brief=True)
    grid = data_grid("overview-hits", headings, best, options=EXCERPT) if best else empty_state("No genes")
    plot = exhibits.headline_plot(result, view.thresholds)
    plot.figure.layout.dragmode = "zoom"
    return columns(
        card(grid, title=title, actions=[link_button("Whole table", view.url("results"), symbol="table")]),
        view.plot("overview-plot", plot),
    )


@panel("overview", order=50)
def accounts(view: View) -> Component:
    result, query = view.result, view.plot_query()
    left_out = plots.fate(result, query).query("reason != ''")
    numbers = left_out.pivot_table("number", ["fate", "reason"], "what", "sum", fill_value=0, sort=False)
    names = {"genes": "Genes", "features": capital(exhibits.things(result, "features")), "counts": "Counts"}
    rows = [
        [f"{capital(fate)}: {reason}", *(f"{number:,}" for number in own)]
        for (fate, reason), own in zip(numbers.index, numbers.to_numpy(), strict=True)
    ]
    fate = view.plot("overview-fate", exhibits.fate(result, query))
    if rows:
        fate.children.append(table(["Left out", *(names[what] for what in numbers)], rows, numeric=[1, 2, 3]))
    return columns(fate, _checks(view))


def _checks(view: View) -> Component:
    found, dropped = findings(view.result), len(view.result.dropped_isoforms)
    troubles, plain = (
        sum(note.level == "warning" for note in found),
        [note for note in found if note.level != "warning"],
    )
    verdict = alert("The import, the test and the sample checks found nothing to report.", "success")
    if plain:
        verdict = alert("No sample stands out. Check that the notes below describe what you meant.")
    if troubles:
        verdict = alert(
            f"See the {f'{troubles} warnings' if troubles > 1 else 'warning'} at the top of this page.", "warning"
        )
    reads = plots.reads(view.result, view.plot_query()).sum().sort_values(ascending=False)
    shares = [[capital(fate), f"{number:,.0f}", f"{number / reads.sum():.1%}"] for fate, number in reads.items()]
    return card(
        verdict,
        table(["Where the reads went", "Number", "Share"], shares, numeric=[1, 2]) if len(shares) > 1 else None,
        muted(f"The prefilter dropped {counted(dropped, 'isoform')} that their genes hardly use.") if dropped else None,
        notes(plain[:4]),
        disclosure(counted(len(plain) - 4, "more note"), notes(plain[4:])) if len(plain) > 4 else None,
        title="Quality checks",
        actions=[link_button("Samples", view.url("samples"), symbol="chart")],
    )


@view_callback(Input("overview-plot", "clickData"))
def open_gene(view: View, click: dict[str, Any] | None) -> None:
    open_point(view, "genes", click)

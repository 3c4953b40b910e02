"""What the hits do to the RNA and the protein: their tab, and their parts of the overview and the gene page."""

from typing import Any, Literal

import dash_mantine_components as dmc
from dash import Input, Output, State, html
from dash.development.base_component import Component

from app import exhibits
from app.components.controls import filter_box, picker, switch
from app.components.grid import column, data_grid
from app.components.items import item_url
from app.components.layout import (
    alert,
    button,
    card,
    empty_state,
    facts,
    link,
    link_button,
    muted,
    notes,
    row,
    spinning,
    table,
)
from app.components.protein_choice import FIELDS, protein_card, read_protein_choice
from app.figures.parts import capital
from app.pages.analysis.frame import View, panel, redraws, tab, view_callback
from app.routing import navigate, remember
from backend.services import items, proteins, results
from dtu_engine.errors import counted, in_words
from dtu_engine.results import switches
from dtu_engine.results.switches import Doubtful, SummaryQuery, SwitchFilter
from dtu_engine.switches.changes import FILTERS
from dtu_engine.switches.find import has_switches, is_local
from dtu_engine.switches.table import DESCRIBED_LEVEL
from dtu_engine.switches.words import summary_words
from dtu_engine.views.gene import Gene

Rank = Literal["q_value", "delta_bound"]

_RERUN = "switches-rerun"
_LISTED = 500
_LISTED_IN_GENE = 8
_WRAPPED: dict[str, Any] = {"wrapText": True, "autoHeight": True, "cellClass": "wrapped", "sortable": False}


def _applies(view: View) -> bool:
    return has_switches(view.result.record) and view.tested


@tab("switches", "Switches", order=21, when=_applies)
def switches_tab(
    view: View, change: str = "", doubtful: Doubtful = "show", rank: Rank = "q_value", search: str = ""
) -> list[Any]:
    found = switches.switches_of(view.result)
    chosen = [name for name in change.split(",") if name in FILTERS]
    exhibit = exhibits.switches_in_common(view.result, SummaryQuery(**view.query, doubtful=doubtful))
    controls = row(
        dmc.MultiSelect(
            id="switches-change",
            data=[
                {"value": name, "label": capital(words if "=" in name else f"{words}: any change")}
                for name, words in _choices()
            ],
            value=chosen,
            placeholder="Mechanism or consequence",
            searchable=True,
            clearable=True,
            size="xs",
            miw=260,
            **{"aria-label": "Filter by mechanism or consequence"},
        ),
        filter_box("switches-search", "Filter by gene", search),
        picker(
            "switches-rank",
            "Rank by",
            [{"value": "q_value", "label": "q-value"}, {"value": "delta_bound", "label": "Certain change"}],
            rank,
            200,
        ),
        switch("switches-doubtful", [("show", "All"), ("hide", "Hide doubtful"), ("only", "Only doubtful")], doubtful),
    )
    listing = html.Div(_listing(view, chosen, search, rank, doubtful), id="switches-listing", className="stack")
    beyond = f"Switches are described up to q = {DESCRIBED_LEVEL:g}; the weaker hits are only in the tab Table."
    return [
        notes(found.notes) if found.notes else None,
        alert(beyond) if view.thresholds.q > DESCRIBED_LEVEL else None,
        view.plot("switches-summary", exhibit, hint="Click a bar to list its genes.")
        if exhibit
        else alert("This contrast has no single direction, so gains are not counted against losses. Choose another."),
        card(controls, listing, title="Switches"),
        _sources(view, found.files),
    ]


def _choices() -> list[tuple[str, str]]:
    return sorted(FILTERS.items(), key=lambda choice: choice[1].lower())


def _listing(view: View, changes: list[str], search: str, rank: Rank, doubtful: Doubtful) -> list[Any]:
    query = SwitchFilter(
        **view.query, change=changes, search=search[:200], sort=rank, descending=rank != "q_value", doubtful=doubtful
    )
    found = switches.switch_rows(view.result, query)
    if found.empty:
        return [empty_state("No switch matches", symbol="search")]
    rows = [
        each | {"href": view.gene_url(each["gene_id"], feature=each["feature_id"] or None)}
        for each in exhibits.worded_switches(found[:_LISTED])
    ]
    more = f" The first {_LISTED} are listed; the downloads have all." if len(found) > _LISTED else ""
    doubted = (found["doubtful"] != "").sum()
    count = (
        f"{len(found):,} in {counted(found['gene_id'].nunique(), 'gene')}"
        if is_local(view.result.record)
        else counted(len(found), "gene")
    )
    words = muted(f"{count}, {doubted:,} of them doubtful.{more}")
    footer = html.Div([words, html.Div(_downloads(view, query), className="actions")], className="card-head")
    return [data_grid("switches-table", _columns(view, rows), rows, height=520 if len(rows) > 12 else None), footer]


def _columns(view: View, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    def lines(side: str) -> dict[str, Any]:
        for each in rows:
            reads = each[f"{side}_read_share"] and f"reads {each[f'{side}_read_share']}"
            each[f"{side}_lines"] = "\n".join(filter(None, [each[f"{side}_name"], each[f"{side}_usage"], reads]))
        tip = "Its share of the gene's molecules and, where known, of its reads."
        return column(
            f"{side}_lines", "Gains" if side == "gaining" else "Loses", minWidth=160, headerTooltip=tip, **_WRAPPED
        )

    if is_local(view.result.record):
        parts = [
            column("feature", capital(view.result.noun), minWidth=150, tooltipField="feature_id", colId="feature_id")
        ]
    else:
        parts = [lines("gaining"), lines("losing")]
    by_gene = "gene_name" if any(each["gene_name"] for each in rows) else "gene_id"
    certain = "The end nearest to 0 of the change's 95% interval."
    return [
        column("gene", "Gene", link="href", pinned="left", flex=0, width=120, tooltipField="gene_id", colId=by_gene),
        *parts,
        column("delta_usage", "Change", "percent", flex=0, width=90, minWidth=90),
        column("delta_bound", "At least", "percent", flex=0, width=90, minWidth=90, headerTooltip=certain),
        column("q_value", "q-value", "p_value", flex=0, width=90, minWidth=90),
        column("mechanisms", "Mechanisms", minWidth=170, flex=1.5, **_WRAPPED),
        column("consequences", "Consequences", minWidth=200, flex=2, **_WRAPPED),
        column("doubtful", "Doubt", tooltipField="doubt", flex=0, width=100, **_WRAPPED),
    ]


def _downloads(view: View, query: SwitchFilter) -> list[Component]:
    files = [("TSV", "tables/switches.tsv"), ("Excel", "tables/switches.xlsx"), ("Isoforms", "tables/isoforms.tsv")]
    files.append(("Regions, BED", "files/changed_regions.bed"))
    if switches.switches_of(view.result).genome:
        files += [("Proteins", "files/proteins.fa"), ("Transcripts", "files/transcripts.fa")]
    chosen = query.model_dump(exclude_defaults=True)
    return [
        link_button(
            label, view.api_url(f"switches/{path}", **chosen), symbol="download", download=True, grid="switches-table"
        )
        for label, path in files
    ]


def _sources(view: View, files: dict[str, str]) -> Component:
    read = muted(f"Read from {in_words(['the annotation', *files])}.")
    parents = items.get_head(view.context, view.id).parents
    if not view.context.caller.signed_in or not any(parent.kind == "dataset" for parent in parents):
        return read
    again = button("Run again with these", _RERUN, variant="default")
    return protein_card(view.context, proteins.choice_of(parents), read, actions=[again])


@view_callback(Input(_RERUN, "n_clicks"), State(FIELDS, "value"), running=spinning(_RERUN))
def run_again(view: View, _clicks: int, _fields: Any) -> None:
    navigate(item_url(results.rerun_with(view.context, view.id, read_protein_choice())))


redraws("switches-doubtful", "doubtful")


@view_callback(
    Output("switches-listing", "children"),
    Input("switches-change", "value"),
    Input("switches-search", "value"),
    Input("switches-rank", "value"),
    State("switches-doubtful", "value"),
)
def filter_switches(view: View, changes: list[str], search: str | None, rank: Rank, doubtful: Doubtful) -> list[Any]:
    remember(change=",".join(changes), search=search, rank=None if rank == "q_value" else rank)
    return _listing(view, changes, search or "", rank, doubtful)


@view_callback(
    Output("switches-change", "value"), Input("switches-summary", "clickData"), State("switches-doubtful", "value")
)
def list_genes_of_bar(view: View, click: dict[str, Any], doubtful: Doubtful) -> list[str]:
    contrast, change = click["points"][0]["customdata"]
    if contrast != view.result.contrast(view.thresholds.contrast).name:
        navigate(view.url("switches", contrast=contrast, change=change, doubtful=doubtful))
    return [change]


@panel("overview", order=35)
def in_common(view: View) -> Component | None:
    # Switches that are not stored take a while to work out, which the first page must not.
    if not _applies(view) or (found := view.result.switches) is None:
        return None
    contrast, summary = (
        view.result.contrast(view.thresholds.contrast).name,
        switches.switch_summary(view.result, SummaryQuery(**view.query)),
    )
    if contrast not in found.directed or (own := summary[summary["contrast"] == contrast]).empty:
        return None
    words: list[Any] = [summary_words(own, view.thresholds.q)]
    lost = switches.switch_rows(view.result, SwitchFilter(**view.query, change=["domains=lost"], doubtful="hide"))
    if len(lost):
        first, listed = lost.iloc[0], view.url("switches", change="domains=lost", doubtful="hide")
        example = link(first["gene_name"] or first["gene_id"], view.gene_url(first["gene_id"]))
        words += [
            " A domain is lost in ",
            link(counted(lost["gene_id"].nunique(), "gene"), listed),
            ", such as ",
            example,
            ".",
        ]
    return card(
        html.Div(words),
        title="What the switches have in common",
        actions=[link_button("All switches", view.url("switches"), symbol="table")],
    )


@panel("gene-model", order=10)
def gene_switch(view: View, gene: Gene) -> Component | None:
    if not _applies(view) or not gene.hit:
        return None
    rows = exhibits.worded_switches(switches.gene_switches(view.result, gene.row["gene_id"], view.thresholds))
    if not rows:
        return None
    if is_local(view.result.record):
        cells = [
            [each["feature"], f"{each['delta_usage']:+.1%}", each["mechanisms"], each["consequences"], each["doubt"]]
            for each in rows[:_LISTED_IN_GENE]
        ]
        headings = [capital(gene.noun), "Change", "Mechanism", "Consequences", "Doubt"]
        more = len(rows) > _LISTED_IN_GENE and link(
            f"All {len(rows)}", view.url("switches", search=gene.row["gene_id"])
        )
        return card(table(headings, cells, numeric=[1]), title="What the changes do", actions=[more] if more else [])
    (one,) = rows
    cells = [
        [label, one[f"{side}_name"], one[f"{side}_usage"], one[f"{side}_read_share"], f"{one[f'{side}_reads']:,.0f}"]
        for side, label in (("gaining", "Gains"), ("losing", "Loses"))
    ]
    return card(
        facts([("Mechanisms", one["mechanisms"]), ("Consequences", one["consequences"])]),
        table(
            ["", capital(gene.noun), "Share of molecules", "Share of reads", "Mean reads where highest"],
            cells,
            numeric=[2, 3, 4],
        ),
        title="What the switch does",
    )


@panel("gene-heading", order=10)
def gene_doubt(view: View, gene: Gene) -> Component | None:
    if not _applies(view) or not gene.hit:
        return None
    doubts = switches.gene_switches(view.result, gene.row["gene_id"], view.thresholds)["doubt"]
    return alert(f"This hit is doubtful. {doubts.iat[0]}", "warning") if len(doubts) and (doubts != "").all() else None


@panel("gene-model", order=20)
def gene_proteins(view: View, gene: Gene) -> Component | None:
    exhibit = exhibits.proteins(gene)
    return view.plot("gene-proteins", exhibit, name=gene.label) if exhibit else None

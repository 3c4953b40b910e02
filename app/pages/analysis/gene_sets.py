"""The gene sets in which an analysis's hits gather."""

from typing import Any, Literal

from dash import Input, Output, State, dcc, html
from dash.development.base_component import Component

from app.components.grid import column, data_grid
from app.components.layout import alert, card, counted, link_button, notes, stack
from app.components.plot import plot_card
from app.figures.comparison import best_sets
from app.pages.analysis.frame import View, tab, view_callback
from app.pages.analysis.grid import linked_rows, result_columns
from app.pages.comparisons.library import SEARCHABLE, Chooser, method_words, more_sets, sets_dropzone
from backend.services import gene_sets
from dtu_engine.enrichment.enrich import Enrichment
from dtu_engine.errors import InputError
from dtu_engine.reliability.agreement import TOP
from dtu_engine.results.rows import records
from dtu_engine.thresholds import CALL_LEVEL

_LISTED_SETS = 1000


@tab("gene-sets", "Gene sets", order=45, when=lambda view: view.tested)
def enrichment(
    view: View,
    sets: str | None = None,
    collection: str | None = None,
    pick: Literal["hits", "top"] = "hits",
    correction: bool = True,
) -> list[Any]:
    chooser = Chooser.open(view.context, sets, collection)
    if (instead := chooser.instead()) or chooser.chosen is None:
        return instead or []
    controls = chooser.controls([("hits", "Hits"), ("top", "Top genes")], pick, correction)
    asked = {"sets": chooser.chosen.id, "collection": chooser.collection, "correction": correction}
    query = gene_sets.AnalysisQuery.model_validate(view.query | asked | {"top": TOP if pick == "top" else None})
    try:
        found = gene_sets.of_analysis(view.context, view.id, query)
    except InputError as error:
        return [controls, alert(str(error), "warning"), *sets_dropzone(view.context)]
    more = more_sets(view.context)
    if not found.picked:
        return [controls, alert("There are no hits at these thresholds. 'Top genes' tests the best ranked."), more]
    state = query.model_dump(exclude_defaults=True)
    source = view.api_url("enrichment.tsv", **state)
    enriched = counted((found.sets["q_value"] <= CALL_LEVEL).sum(), "set")
    genes = counted(found.picked, "top gene" if pick == "top" else "hit")
    plot = plot_card(
        "sets-plot",
        best_sets(found.sets),
        title=f"{enriched} enriched among {genes}",
        caption=f"{method_words(correction)} Sets are in order of evidence; larger points hold more of the genes.",
        file_name="Gene sets",
        data_url=source,
    )
    members = stack(_members(view, found, next(iter(found.sets.index), None)), id="sets-members")
    return [
        controls,
        plot,
        notes(found.notes),
        _table(found, source),
        members,
        more,
        dcc.Store(id="sets-query", data=state),
    ]


def _table(found: Enrichment, source: str) -> Component:
    listed = found.sets[:_LISTED_SETS]
    described = [column("description", "Description", flex=4, tooltipField="description", **SEARCHABLE)]
    columns = [
        column("set_id", "Set", flex=2, tooltipField="set_id", **SEARCHABLE),
        *(described if (listed["description"] != "").any() else []),
        column("size", "Tested", "count"),
        column("hits", "Found", "count"),
        column("expected", "Expected", "number"),
        column("p_value", "p-value", "p_value"),
        column("q_value", "q-value", "p_value"),
    ]
    options = {"rowSelection": {"mode": "singleRow", "checkboxes": False, "enableClickSelection": True}}
    cut = f" The first {_LISTED_SETS:,} are listed." if len(found.sets) > _LISTED_SETS else ""
    return card(
        data_grid("sets-grid", columns, records(listed.reset_index(names="row")), options=options),
        title="Sets",
        subtitle=f"Click a set to list its genes below.{cut}",
        actions=[link_button("All sets", source, symbol="download", download=True)],
    )


def _members(view: View, found: Enrichment, row: int | None) -> Component | None:
    if row is None or row not in found.sets.index:
        return None
    table, chosen = view.result.table("genes", view.thresholds.contrast), found.sets.loc[row]
    members = table["gene_id"].isin(found.genes["gene_id"].take(found.genes_in(row)))
    listed = linked_rows(view, table[members].sort_values(["q_value", "p_value"], kind="stable"))
    grid = data_grid("sets-genes", result_columns(view, "genes", brief=True), listed)
    title = f"{chosen['set_id']} {chosen['description']}"
    return card(grid if listed else html.P("None of these genes is in this set."), title=title)


@view_callback(Output("sets-members", "children"), Input("sets-grid", "selectedRows"), State("sets-query", "data"))
def list_members(view: View, selected: list[dict[str, Any]] | None, state: dict[str, Any]) -> Any:
    found = gene_sets.of_analysis(view.context, view.id, gene_sets.AnalysisQuery(**state))
    return _members(view, found, selected[0]["row"] if selected else next(iter(found.sets.index), None))

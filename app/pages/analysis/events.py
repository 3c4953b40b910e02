"""Splicing events: their numbers by type, a table, and the chosen event's diagram and PSI per sample."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from app import exhibits
from app.components.controls import picker
from app.components.grid import EXCERPT, column, data_grid
from app.components.layout import card, empty_state, link_button, muted
from app.components.plot import plot_card
from app.figures.events import event_diagram, type_name
from app.pages.analysis.frame import View, redraws, tab
from app.pages.analysis.grid import linked_rows, result_columns, table_address
from app.pages.analysis.results import downloads
from dtu_engine.results.events import event_types, has_events
from dtu_engine.results.gene import load_gene
from dtu_engine.results.rows import RowFilter, select_rows

_ALL = "all"
_LISTED = 500


@tab("events", "Events", order=22, when=lambda view: has_events(view.result))
def events(view: View, type: str = _ALL, event: str | None = None) -> list[Any]:
    counts = event_types(view.result, view.thresholds)
    type = type if type in set(counts["type"]) else _ALL
    where = [] if type == _ALL else [f"feature_type={type}"]
    query = RowFilter(**view.query, show="tested" if view.tested else "all", where=where)
    rows = select_rows(view.result, "features", query)
    table = view.result.table("features", view.thresholds.contrast).take(rows[:_LISTED])
    among = table_address("features", query)
    listed = [
        row
        | {"event_href": view.url("events", type=None if type == _ALL else type, event=feature)}
        | {"feature_type": type_name(row["feature_type"]) + (", novel" if row.get("novel") else "")}
        for row, feature in zip(linked_rows(view, table, among), table["feature_id"], strict=True)
    ]
    types = [{"value": _ALL, "label": "All"}] + [{"value": code, "label": type_name(code)} for code in counts["type"]]
    more = f"The best {_LISTED} of {len(rows):,} are listed; the downloads have all. " if len(rows) > _LISTED else ""
    listing = card(
        data_grid("events-table", _columns(view), listed, height=400, options=EXCERPT)
        if listed
        else empty_state("No event was tested"),
        muted(f"{more}Click an event to draw it above, or a gene to open it."),
        title="Events",
        actions=[picker("events-type", "Type", types, type, 260), *downloads(view, "features", query, "events-table")],
    )
    by_type = exhibits.events_by_type(view.result, view.thresholds)
    chosen = event or next(iter(table["feature_id"]), None)
    return [
        _detail(view, chosen, among) if chosen else None,
        listing,
        plot_card("events-types", by_type.figure, title=by_type.title, caption=by_type.caption),
    ]


def _columns(view: View) -> list[dict[str, Any]]:
    gene, _, *rest = result_columns(view, "features")
    rest = [each for each in rest if each["field"] not in ("reason", "p_value")]
    wide = [each | {"minWidth": 210} if each["field"] == "feature_type" else each for each in rest]
    return [gene, column("label", "Event", link="event_href", colId="feature_id", tooltipField="feature_id"), *wide]


def _detail(view: View, event_id: str, among: str) -> Component:
    gene = load_gene(view.result, event_id, view.thresholds)
    ids = gene.features["feature_id"].tolist()
    position = ids.index(event_id) if event_id in ids else gene.top_feature
    event = gene.features.iloc[position].to_dict()
    cards = [view.plot("events-psi", exhibits.gene_detail(gene, position), name=gene.label)]
    if "inclusion_introns" in event:
        address = view.gene_url(event["gene_id"], feature=ids[position], among=among)
        place = link_button("Show in the gene", address, symbol="gene")
        diagram = plot_card(
            "events-diagram",
            event_diagram(event),
            title=f"{gene.label} {gene.feature_labels[position]}: {type_name(event['feature_type']).lower()}",
            controls=[place],
            caption="PSI is the share of the included form.",
        )
        cards.insert(0, diagram)
    return html.Div(cards, className="pairs")


redraws("events-type", "type", "event")

"""The pages of one comparison: agreement, consensus, validated genes and gene sets."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from dash import Input, Output, State, dcc, html
from dash.development.base_component import Component

from app.components.controls import picker
from app.components.grid import column, data_grid
from app.components.items import item_actions, unfinished_page
from app.components.layout import (
    alert,
    button,
    card,
    counted,
    link,
    link_button,
    muted,
    notes,
    page_header,
    row,
    stack,
    table,
    tabs,
)
from app.components.plot import plot_card
from app.figures import comparison as figures
from app.figures.theme import SIGNIFICANT, translucent
from app.pages.analysis.frame import redraws
from app.pages.comparisons.library import SEARCHABLE, SECTION, Chooser, crumbs, method_words, more_sets, sets_dropzone
from app.pages.comparisons.listing import gene_box
from app.routing import callback, page, set_title, url
from backend.context import Context
from backend.kinds.comparison import KIND
from backend.services import comparisons, gene_sets, items
from dtu_engine.comparison.measures import consensus
from dtu_engine.comparison.names import split_names
from dtu_engine.comparison.options import Agreement, Comparing
from dtu_engine.enrichment.enrich import leading_sets
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.results.rows import records
from dtu_engine.thresholds import CALL_LEVEL, SCORED_LEVELS

Part = Literal["agreement", "consensus", "validated", "sets"]
_TABS = {"agreement": "Agreement", "consensus": "Consensus", "validated": "Validated genes", "sets": "Gene sets"}
_MOST_ROWS = 3000


@dataclass(frozen=True)
class _View:
    opened: comparisons.Opened
    options: Comparing

    @property
    def found(self) -> Agreement:
        return comparisons.agreement(self.opened.lineup, self.options)

    @property
    def query(self) -> dict[str, Any]:
        return self.options.model_dump(exclude_defaults=True)

    def download(self, name: str) -> str:
        return url("/api/comparisons", self.opened.item.id, "tables", f"{name}.tsv", **self.query)


@page("/comparisons/{comparison_id}", "Comparison", section=SECTION)
def comparison_page(
    context: Context,
    comparison_id: str,
    part: Part = "agreement",
    threshold: float = CALL_LEVEL,
    top: int = 500,
    sets: str | None = None,
    collection: str | None = None,
    pick: Literal["top", "called"] = "top",
    correction: bool = True,
) -> list[Any]:
    item = items.get_head(context, comparison_id, KIND)
    if item.state != "ready":
        return unfinished_page(context, item)
    set_title(item.name)
    view = _View(comparisons.open_comparison(context, item.id), Comparing(threshold=threshold, top=top))
    links = [(label, url("/comparisons", item.id, part=name, **view.query)) for name, label in _TABS.items()]
    if part == "sets":
        content = _gene_sets(view, Chooser.open(context, sets, collection), pick, correction)
    else:
        content = {"agreement": _agreement, "consensus": _consensus, "validated": _validated}[part](view)
    levels, sizes = sorted({*SCORED_LEVELS, 0.2, threshold}), sorted({50, 100, 200, 500, 1000, top})
    controls = [
        picker("comparison-threshold", "q ≤", [f"{level:g}" for level in levels], f"{threshold:g}", 110),
        picker("comparison-top", "Top", [str(size) for size in sizes], str(top), 110),
    ]
    return [
        page_header(item.name, item.headline, crumbs=crumbs(), actions=[*controls, item_actions(context, item)]),
        tabs(links, _TABS[part]),
        _sharing(context, view.opened),
        *content,
    ]


redraws("comparison-threshold", "threshold")
redraws("comparison-top", "top")


def _sharing(context: Context, opened: comparisons.Opened) -> Component | None:
    if opened.hidden:
        return alert(f"Left out: {counted(opened.hidden, 'result')} from analyses that are not shared with you.")
    private = [each.name for each in opened.item.parents if not items.get_head(context, each.id).shared]
    if opened.item.shared and opened.item.can_edit and private:
        return alert(f"Other members see this without {listing(private, 3)}, until those are shared too.")
    return None


def _agreement(view: _View) -> list[Any]:
    found, names = view.found, figures.brief_names(view.opened.lineup.names)

    def plot(name: str, figure: Any, title: str, caption: str) -> Component:
        return plot_card(f"comparison-{name}", figure, title=title, caption=caption, data_url=view.download(name))

    blocks: list[Any] = [notes(found.notes) if found.notes else None, _results(view)]
    if len(names) > 1:
        cut = " That is a tenth of the genes tested." if found.top < view.options.top else ""
        words = f"The share of their top {found.top:,} genes that two results have in common.{cut}"
        overlap = plot("overlap", figures.agreement_matrix(names, found.overlap, "Shared"), "Overlap", words)
        words = "Spearman's correlation over the genes that both tested, most of which do not change."
        ranks = figures.agreement_matrix(names, found.rank_agreement, "Spearman", ".2f")
        agreeing = plot("rank_agreement", ranks, "Rank agreement", words)
        words = f"Each bar counts the genes that just the marked results call at q ≤ {found.threshold:g}."
        if len(found.intersections) > figures.MOST_INTERSECTIONS:
            words += f" The {figures.MOST_INTERSECTIONS} largest are shown."
        blocks.append(html.Div([overlap, agreeing], className="pairs" if len(names) < 10 else "stack"))
        blocks.append(plot("intersections", figures.upset(found), "Who calls what", words))
    if any(each.event_types for each in found.results):
        words = f"Each result's top {found.top:,} genes, by the type of their best event."
        blocks.append(plot("event_types", figures.event_mix(found), "Event types", words))
    return blocks


def _results(view: _View) -> Component:
    def number(value: float | None, layout: str = "{:,}") -> str:
        return "\u2013" if value is None else layout.format(value)

    rows = [
        [
            link(each.result, url("/analyses", at.analysis_id, contrast=at.contrast))
            if at.analysis_id
            else each.result,
            *map(number, (each.tested, each.called, each.called_alone)),
            number(each.seconds, "{:,.2f} s"),
            number(each.peak_mb, "{:,.0f} MB"),
        ]
        for each, at in zip(view.found.results, view.opened.sources, strict=True)
    ]
    common = sum(each.genes for each in view.found.intersections if len(each.results) == len(rows))
    called = (view.opened.lineup.matrix("q_value") <= view.options.threshold).any(axis=1).sum()
    return card(
        table(
            ["Result", "Genes tested", "Called", "Called by it alone", "Time", "Peak memory"], rows, numeric=range(1, 6)
        ),
        muted("Time leaves out reading and counting. Other tools' files hold neither time nor memory."),
        title="Results",
        subtitle=f"{counted(called, 'gene')} called by any of them, and {common:,} by all.",
    )


def _calls_grid(id: str, view: _View, genes: pd.DataFrame) -> Component:
    """Rows of the consensus table. A gene leads to its page in the first analysis that has it."""
    lineup = view.opened.lineup
    hrefs: dict[Any, tuple[Any, ...]] = {}
    for member, source in reversed(list(zip(lineup.members, view.opened.sources, strict=True))):
        if source.analysis_id:
            own = member.genes["gene_id"].reindex(genes.index).dropna()
            hrefs |= {at: (source.analysis_id, "genes", gene, source.contrast) for at, gene in own.items()}
    shown = pd.DataFrame({f"q{at}": genes[f"{name}:q_value"] for at, name in enumerate(lineup.names)}).assign(
        gene=genes["gene_name"].mask(genes["gene_name"] == "", genes["gene_id"]),
        gene_id=genes["gene_id"],
        called_by=genes["called_by"],
        href=[url("/analyses", *hrefs[at][:3], contrast=hrefs[at][3]) if at in hrefs else None for at in genes.index],
    )
    called = {
        "condition": f"params.value !== null && params.value <= {view.options.threshold!r}",
        "style": {"backgroundColor": translucent(SIGNIFICANT, 0.13), "fontWeight": 600},
    }
    look: dict[str, Any] = {
        "cellStyle": {"styleConditions": [called]},
        "wrapHeaderText": True,
        "autoHeaderHeight": True,
    }
    columns = [
        column("gene", "Gene", link="href", pinned="left", tooltipField="gene_id", **SEARCHABLE),
        column("called_by", "Called by", "count"),
        *(
            column(f"q{at}", name, "p_value", headerTooltip=name, **look)
            for at, name in enumerate(figures.brief_names(lineup.names))
        ),
    ]
    return data_grid(id, columns, records(shown), height=620 if len(shown) > 12 else None)


def _consensus(view: _View) -> list[Any]:
    genes = consensus(view.opened.lineup, view.options.threshold)
    called = genes[genes["called_by"] > 0]
    listed = called[:_MOST_ROWS] if len(called) else genes[:100]
    cut = f" The first {len(listed):,} are listed." if len(listed) != len(called) else ""
    return [
        card(
            _calls_grid("comparison-genes", view, listed),
            muted("Cells hold q-values; calls are tinted, and an empty cell is a gene that the result did not test."),
            title="Each gene's call by each result",
            subtitle=f"{counted(len(called), 'gene')} called by any result.{cut}",
            actions=[link_button("All genes", view.download("consensus"), symbol="download", download=True)],
        )
    ]


def _validated(view: _View) -> list[Any]:
    stored = view.opened.validated
    form = [
        gene_box("recovery-genes", ", ".join(stored)),
        row(button("Look them up", "recovery-start", symbol="search")),
    ]
    words = "Paste genes that are known to change. A list is kept only when it is given as the comparison is made."
    return [
        stack(*_recovery(view, stored), id="recovery"),
        card(*form, title="Another list" if stored else "Validated genes", subtitle=words),
        dcc.Store(id="recovery-view", data=[view.opened.item.id, view.options.threshold]),
    ]


@callback(
    Output("recovery", "children"),
    Input("recovery-start", "n_clicks"),
    State("recovery-genes", "value"),
    State("recovery-view", "data"),
    prevent_initial_call=True,
)
def look_up(context: Context, _clicks: int, text: str | None, state: list[Any]) -> list[Any]:
    view = _View(comparisons.open_comparison(context, state[0]), Comparing(threshold=state[1]))
    return _recovery(view, split_names(text or ""))


def _recovery(view: _View, names: list[str]) -> list[Any]:
    if not names:
        return []
    found = comparisons.recovery(view.opened, view.options.threshold, names)
    rows = [
        [
            e.result,
            f"{e.recovered:,} of {e.validated:,}",
            f"{e.share:.0%}",
            e.tested,
            f"{e.by_chance:,.1f}",
            f"{e.called:,}",
        ]
        for e in found.results
    ]
    headings = ["Result", "Recovered", "Share", "Validated genes tested", "Expected by chance", "All calls"]
    genes = consensus(view.opened.lineup, view.options.threshold)
    genes = genes[genes["gene_id"].isin(found.genes)][:_MOST_ROWS]
    save = link_button("Table", view.download("recovery"), symbol="download", download=True)
    return [
        alert(f"These fit no gene, or several: {listing(found.not_found, 20)}.", "warning")
        if found.not_found
        else None,
        card(
            table(headings, rows, numeric=range(1, 6)),
            muted("More calls recover more by chance, and a list favours the method that chose it for validation."),
            title="Recovery",
            actions=[save] if names == view.opened.validated else [],
        ),
        card(_calls_grid("recovery-grid", view, genes), title="Their q-values") if len(genes) else None,
    ]


def _gene_sets(view: _View, chooser: Chooser, pick: str, correction: bool) -> list[Any]:
    if (instead := chooser.instead()) or chooser.chosen is None:
        return instead or []
    choices = [("top", f"Top {view.found.top:,} genes"), ("called", "Called genes")]
    blocks: list[Any] = [chooser.controls(choices, pick, correction)]
    asked = {"sets": chooser.chosen.id, "collection": chooser.collection, "correction": correction}
    query = gene_sets.ComparisonQuery.model_validate(view.query | asked | {"called": pick == "called"})
    try:
        found = gene_sets.of_comparison(chooser.context, view.opened, query)
    except InputError as error:
        return [*blocks, alert(str(error), "warning"), *sets_dropzone(chooser.context)]
    source = url("/api/comparisons", view.opened.item.id, "enrichment.tsv", **query.model_dump(exclude_defaults=True))
    said = [Note(text=f"{name}: {note.text}", level=note.level) for name, each in found.items() for note in each.notes]
    return [
        *blocks,
        plot_card(
            "comparison-sets",
            figures.sets_by_result(leading_sets(found), list(found)),
            title="Each result's best sets",
            caption=f"{method_words(correction)} A dot marks q ≤ {CALL_LEVEL}, and grey a set that was not tested.",
            controls=[link_button("All sets", source, symbol="download", download=True, look="quiet")],
            data_url=source,
        ),
        notes(said),
        more_sets(chooser.context),
    ]

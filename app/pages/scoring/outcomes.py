"""The genes behind one point of a plot, and the way from them into the explorer."""

from typing import Any

import dash
from dash import Input, Output, State, dcc
from dash.development.base_component import Component

from app.components.actions import action, action_button
from app.components.controls import switch
from app.components.grid import Kind, column, data_grid
from app.components.layout import card, counted, empty_state, muted, stack
from app.pages.scoring.overview import SECTION
from app.routing import callback, navigate, page, url
from backend.context import Context
from backend.kinds.evaluation import Scores
from backend.services import evaluations, items, simulations
from backend.services.evaluations import SCORED, Outcomes
from dtu_engine.catalog.bins import BINS
from dtu_engine.catalog.filters import FILTERS
from dtu_engine.catalog.methods import METHODS
from dtu_engine.evaluation.metrics import Outcome
from dtu_engine.evaluation.options import NAME_SEPARATOR, OVERALL, TRUE_FILTER
from dtu_engine.results.rows import records

_NOUNS = {"false_positives": "false positive", "false_negatives": "missed change", "true_positives": "true positive"}
_MOST_ROWS = 2000
_USUAL_COLUMNS = ("mean_count", "isoforms", "usage_difference", "event")


def factor_titles(scores: Scores) -> list[str]:
    """What the parts of a benchmark's names are. Bins, filter and replicates are there only if the grid had several."""
    last = ["Replicates"] if scores.runs and scores.runs[0].subset else []
    parts = scores.methods[0].split(NAME_SEPARATOR)[: -1 if last else None] if scores.runs else [""]
    has_bins = len(parts) == 3 or (len(parts) == 2 and parts[1] == scores.runs[0].settings.bins)
    return (["Method", "Bins", "Filter"] if has_bins else ["Method", "Filter"])[: len(parts)] + last


def plain_parts(scores: Scores, name: str) -> tuple[str, ...]:
    """A method's name as the test, bins and filter that a benchmark varied, in the words of the form."""
    if not scores.runs:
        return (name,)
    words = []
    for title, part in zip(factor_titles(scores), name.split(NAME_SEPARATOR), strict=False):
        if title == "Filter":
            rule, _, threshold = part.partition(":")
            label = {"none": "No filter", TRUE_FILTER: "True isoform prefilter"}.get(rule) or FILTERS[rule].label
            words.append(f"{label} {threshold}".strip())
        elif title == "Replicates":
            words.append(part)
        else:
            words.append((METHODS[part] if title == "Method" else BINS[part]).label)
    return tuple(words)


def plain_name(scores: Scores, name: str) -> str:
    return NAME_SEPARATOR.join(plain_parts(scores, name))


def outcomes_card(scores: Scores, first: Outcomes) -> Component:
    choices = [(name, f"{noun.capitalize()}s") for name, noun in _NOUNS.items()]
    return card(
        stack(id="outcomes-genes"),
        dcc.Store(id="outcomes-point", data=[first.method, first.stratum, first.threshold]),
        title="Genes behind a point" if not scores.of_features else "Features behind a point",
        actions=[switch("outcomes-kind", choices, first.outcome)],
    )


@callback(Output("outcomes-point", "data"), Input("scores-plot", "clickData"), prevent_initial_call=True)
def choose_point(context: Context, click: dict[str, Any] | None) -> Any:
    point = click["points"][0].get("customdata") if click else None
    return point if isinstance(point, list) else dash.no_update


@callback(
    Output("outcomes-genes", "children"),
    Input("outcomes-point", "data"),
    Input("outcomes-kind", "value"),
    Input("scores-shared", "checked"),
    State("scores-item", "data"),
)
def list_genes(context: Context, point: list[Any], outcome: Outcome, shared: bool, item: list[str]) -> list[Any]:
    kind, item_id, (method, stratum, threshold) = SCORED[item[0]], item[1], point
    wanted = Outcomes(method=method, stratum=stratum, threshold=threshold, outcome=outcome, shared_only=shared)
    scores, genes = items.get_summary(context, item_id, kind), evaluations.genes(context, kind, item_id, wanted)
    where = "" if stratum == OVERALL else f", with {stratum.replace('_', ' ', 1).replace(':', ' ', 1)}"
    words = f"{plain_name(scores, method)} at q ≤ {threshold:g}{where}: {counted(len(genes), _NOUNS[outcome])}."
    if genes.empty:
        return [muted(words)]
    if len(genes) > _MOST_ROWS:
        words, genes = f"{words} The first {_MOST_ROWS:,} are listed.", genes.head(_MOST_ROWS)
    targets, stored = genes.get("gene_id" if scores.of_features else "id"), scores.analyses.get(method)
    if stored and targets is not None:
        genes["href"] = [url("/analyses", stored.id, "genes", gene, contrast=stored.contrast) for gene in targets]
    elif scores.runs:
        genes["href"] = [url("/benchmarks", item_id, "genes", gene, method=method) for gene in genes["id"]]
    headings = [
        column(
            "id", "Feature" if scores.of_features else "Gene", link="href" if "href" in genes else None, minWidth=170
        ),
        *([column("gene_name", "Name")] if "gene_name" in genes else []),
        column("q_value", "q-value", "p_value"),
        column("called_by", "Methods calling it", "count", minWidth=160),
    ]
    for field in [field for field in _USUAL_COLUMNS if field in genes] or scores.splits[:4]:
        if field in genes:
            style: Kind = "number" if genes[field].dtype.kind == "f" else "text"
            headings.append(
                column(field, field.replace("_", " ").capitalize(), style, minWidth=230 if field == "event" else 140)
            )
    shown = genes.filter([*dict.fromkeys(heading["field"] for heading in headings), "href"])
    return [muted(words), data_grid("outcomes-grid", headings, records(shown), height=300 if len(genes) > 6 else None)]


@page("/benchmarks/{item_id}/genes/{gene}", "Gene", section=SECTION)
def benchmark_gene(context: Context, item_id: str, gene: str, method: str = "") -> Component | None:
    """A benchmark keeps only q-values, so its gene views are those of an analysis with the same settings."""
    if found := simulations.find_analysis(context, item_id, method):
        navigate(url("/analyses", found.id, "genes", gene), replace=True)
        return None
    start = action_button("Run it", open_gene, symbol="play", look="primary", item_id=item_id, gene=gene, method=method)
    words = "Gene views need the full analysis for this method. It runs once, and then every gene opens at once."
    return card(empty_state(f"Open {gene} in the explorer", words, start, symbol="gene"))


@action
def open_gene(context: Context, item_id: str, gene: str, method: str) -> None:
    navigate(url("/analyses", simulations.open_analysis(context, item_id, method).id, "genes", gene), replace=True)

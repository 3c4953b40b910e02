"""The page of a finished benchmark or evaluation: its plots, its ranking, and the genes behind any point."""

from typing import Any, Literal

import dash
import dash_mantine_components as dmc
import numpy as np
import pandas as pd
import plotly.graph_objects as go
from dash import ALL, Input, Output, State, dcc, html
from dash.development.base_component import Component
from pydantic import BaseModel

from app.components.controls import switch
from app.components.grid import column, data_grid
from app.components.items import item_actions, item_url, unfinished_page
from app.components.layout import alert, card, link, link_button, muted, notes, page_header, row, stack
from app.components.plot import plot_card
from app.figures import evaluation as figures
from app.figures.theme import message_figure
from app.pages.scoring.outcomes import factor_titles, outcomes_card, plain_name, plain_parts
from app.pages.scoring.overview import SECTION, crumbs
from app.routing import callback, page, remember, set_title, url
from backend.context import Context
from backend.kinds import benchmark, evaluation
from backend.kinds.evaluation import Scores
from backend.services import evaluations, items
from backend.services.evaluations import SCORED, Outcomes, View
from dtu_engine.errors import counted
from dtu_engine.evaluation.metrics import TABLES, exceeds_clearly
from dtu_engine.evaluation.options import OVERALL
from dtu_engine.results.rows import records
from dtu_engine.thresholds import CALL_LEVEL

Plot = Literal["fdr", "curves", "roc", "false", "type1", "overlap"]

_PLOTS: dict[Plot, tuple[str, str]] = {
    "fdr": (
        "TPR and FDR",
        "TPR is the share of the true changes that is found, and FDR the share of the calls that is false: up and left "
        "is better. Each method has points at q ≤ 0.01, 0.05 and 0.1, filled where its FDR holds. "
        "Click a point to list its false positives.",
    ),
    "curves": ("Full curves", "TPR and FDR at every cut-off. Click a point to list its false positives."),
    "roc": ("ROC", "A curve ends where the genes that its method tested do."),
    "false": ("False discoveries", "Going down each method's ranking. Lower is better."),
    "type1": ("Type I error", "Among tested genes that do not change. A calibrated method ends at the dashed line."),
    "overlap": ("Overlap", f"Genes that both methods call at q ≤ {CALL_LEVEL}, among all genes and strata."),
}


class _Shown(BaseModel):
    """The state of the controls, which the address keeps."""

    plot: Plot = "fdr"
    split: str | None = None
    shared: bool = False
    hide: list[str] = []


def _register(kind: evaluations.Scored) -> None:
    @page(f"/{kind.name}s/{{item_id}}", kind.label, section=SECTION)
    def scores_page(
        context: Context,
        item_id: str,
        plot: Plot = "fdr",
        split: str | None = None,
        shared: bool = False,
        hide: list[str] = [],  # noqa: B006  The router passes a fresh list, and nothing changes it.
    ) -> list[Any]:
        return _layout(context, kind, item_id, _Shown(plot=plot, split=split, shared=shared, hide=hide))


_register(benchmark.KIND)
_register(evaluation.KIND)


def _layout(context: Context, kind: evaluations.Scored, item_id: str, shown: _Shown) -> list[Any]:
    item = items.get_item(context, item_id, kind)
    if item.summary is None:
        return unfinished_page(context, item)
    set_title(item.name)
    scores = item.summary
    overall = evaluations.summary(context, kind, item_id, View(threshold=[CALL_LEVEL]))
    verdict, first = _verdict(overall, scores)
    source = [[" · ", link(parent.name, item_url(parent))] for parent in item.parents if parent.kind == "simulation"]
    files = [*TABLES, "costs.tsv"] if scores.runs else list(TABLES)
    downloads = [link_button(name, url(f"/api/{kind.name}s", item_id, "files", name), download=True) for name in files]
    plots = [(name, label) for name, (label, _) in _PLOTS.items()]
    plot = shown.plot if scores.true_genes or shown.plot != "fdr" else "type1"
    return [
        page_header(
            item.name,
            [item.headline, *(source[0] if source else ())],
            crumbs=crumbs(),
            actions=[item_actions(context, item)],
        ),
        verdict,
        card(_controls(scores, shown)),
        plot_card(
            "scores-plot",
            title="Against the truth",
            controls=[switch("scores-kind", plots, plot)],
            caption=html.Span(id="scores-caption"),
            file_name=item.name,
        ),
        outcomes_card(scores, Outcomes(method=first)),
        card(
            stack(id="scores-table"),
            title=f"Methods at q ≤ {CALL_LEVEL}",
            subtitle=_COST_WORDS if scores.runs else None,
        ),
        card(notes(scores.notes), row(*downloads), title="Notes and files" if scores.notes else "Files"),
        dcc.Store(id="scores-item", data=[kind.name, item_id]),
    ]


_COST_WORDS = "CPU seconds leave out reading the files. Memory is the peak of the whole job while a method ran."


def _verdict(overall: pd.DataFrame, scores: Scores) -> tuple[Component | None, str]:
    """The answer in one sentence, and the method that it names."""
    called = overall.dropna(subset="fdr")
    if called.empty:
        return None, scores.methods[0]
    if not scores.true_genes:
        worst = called.loc[called["fp"].idxmax()]
        most = f"The most at q ≤ {CALL_LEVEL}: {worst.fp:,} by {plain_name(scores, worst.method)}."
        words = f"Nothing changes here, so every call is false. {most}"
        return alert(
            words if worst.fp else f"Nothing changes here, and no method calls a gene at q ≤ {CALL_LEVEL}."
        ), worst.method
    holding = called[~exceeds_clearly(called) & (called["tp"] > 0)]
    if holding.empty:
        best = called.loc[called["fdr"].where(called["tp"] > 0, 2).idxmin()]
        lead = f"No method finds true changes and holds its FDR at q ≤ {CALL_LEVEL}. The nearest is "
    else:
        best = holding.sort_values(["tp", "fp"], ascending=[False, True]).iloc[0]
        lead = f"Of the methods whose FDR at q ≤ {CALL_LEVEL} holds, or is within chance of it, "
    found = f", with {counted(best.fp, 'false call')} among {best.called:,}."
    if not holding.empty:
        found = f" finds the most: {best.tpr:.0%} of the true changes{found}"
    chance = " With so few calls, close ranks can change with the seed." if best.called < 200 and scores.runs else ""
    return alert(
        [lead, html.B(plain_name(scores, best.method)), found + chance], "warning" if holding.empty else "success"
    ), best.method


def _factors(scores: Scores) -> dict[str, tuple[str, ...]]:
    return {name: plain_parts(scores, name) for name in scores.methods}


def _controls(scores: Scores, shown: _Shown) -> Component:
    groups = []
    for position, values in enumerate(zip(*_factors(scores).values(), strict=True)):
        levels = list(dict.fromkeys(values))
        chips = [dmc.Chip(level, value=level, size="xs", variant="light") for level in levels]
        on = [level for level in levels if level not in shown.hide]
        group = dmc.ChipGroup(chips, id={"scores-toggle": position}, multiple=True, value=on)
        groups.append(dmc.Group([muted(factor_titles(scores)[position]), group], gap=6))
    splits = [{"value": name, "label": name.replace("_", " ").capitalize()} for name in scores.splits]
    return stack(
        dmc.Group(groups, gap="xl", style={"rowGap": 8}),
        dmc.Group(
            [
                dmc.Select(
                    id="scores-split",
                    data=splits,
                    value=shown.split,
                    placeholder="Split by...",
                    clearable=True,
                    size="xs",
                    w=200,
                    **{"aria-label": "Split by"},
                ),
                dmc.Checkbox(
                    id="scores-shared", label="Only genes that each method tested", checked=shown.shared, size="xs"
                ),
            ]
        ),
    )


@callback(
    Output("scores-plot", "figure"),
    Output("scores-caption", "children"),
    Output("scores-table", "children"),
    Input("scores-kind", "value"),
    Input("scores-split", "value"),
    Input("scores-shared", "checked"),
    Input({"scores-toggle": ALL}, "value"),
    State("scores-item", "data"),
)
def draw(
    context: Context, plot: Plot, split: str | None, shared: bool, toggles: list[list[str]], item: list[str]
) -> tuple[go.Figure, str, Component]:
    kind, item_id = SCORED[item[0]], item[1]
    scores = items.get_summary(context, item_id, kind)
    factors = _factors(scores)
    off = {
        name: [part for part, on in zip(parts, toggles, strict=True) if part not in on]
        for name, parts in factors.items()
    }
    if dash.ctx.triggered_id:
        hidden = sorted({part for parts in off.values() for part in parts})
        remember(plot=plot, split=split, shared=shared or None, hide=hidden)
    if not (methods := [name for name in factors if not off[name]]):
        return message_figure("Switch a method on."), "", muted("No method is switched on.")
    view = View(method=methods, stratify=[split] if split else [], shared_only=shared)
    summary = evaluations.summary(context, kind, item_id, view)
    overall = summary[(summary["stratum"] == OVERALL) & (summary["threshold"] == CALL_LEVEL)]
    if plot == "overlap":
        pairs = evaluations.overlap(context, kind, item_id, View(method=methods, threshold=[CALL_LEVEL]))
        figure = figures.overlap(pairs.assign(method=[plain_name(scores, name) for name in pairs["method"]]))
    else:
        curves = evaluations.curves(context, kind, item_id, view) if plot in ("curves", "roc", "false") else None
        looks = figures.choose_looks(factors, factor_titles(scores), methods, only_lines=plot in ("roc", "false"))
        figure = _figure(plot, summary, curves, looks)
    return figure, _PLOTS[plot][1], _ranking(overall, scores)


def _figure(plot: Plot, summary: pd.DataFrame, curves: pd.DataFrame | None, looks: figures.Looks) -> go.Figure:
    """The strata if there are any, else the whole set.

    Strata that keep the changed genes from the unchanged would each have an FDR of 0 or 1, so the whole set joins them.
    """
    parts = summary[summary["stratum"] != OVERALL]
    if len(parts) and not (parts["tpr"].isna() | parts["fpr"].isna())[parts["fdr"].notna()].any():
        summary = parts
    if plot == "type1":
        return figures.type_one_error(summary[summary["threshold"] == CALL_LEVEL], looks)
    if curves is None:
        return figures.fdr_tpr(summary, None, looks)
    curves = curves[curves["stratum"].isin(summary["stratum"])]
    if plot == "curves":
        return figures.fdr_tpr(summary, curves, looks)
    return figures.roc(curves, looks) if plot == "roc" else figures.false_discoveries(curves, looks)


def _ranking(overall: pd.DataFrame, scores: Scores) -> Component:
    """Methods whose FDR is clearly too high come last, and otherwise those that find more come first."""
    exceeds, fdr = exceeds_clearly(overall), overall["fdr"]
    holds = np.select([fdr.isna(), fdr <= CALL_LEVEL, exceeds], ["", "yes", "no"], "within chance")
    table = overall.assign(holds=holds, exceeds=exceeds).sort_values(
        ["exceeds", "tp", "fp"], ascending=[True, False, True]
    )
    headings = [
        column("method", "Method", minWidth=260, flex=3),
        column("holds", "FDR holds", minWidth=130),
        column("fdr", "FDR", "percent", minWidth=80),
        column("tpr", "TPR", "percent", minWidth=80),
        column("called", "Called", "count"),
        column("fp", "False", "count"),
        column("auc", "AUC", "number", minWidth=80),
        column("type1_error", "Type I error", "percent", minWidth=120),
    ]
    if scores.runs:
        costs = pd.DataFrame(run.model_dump(exclude={"settings"}) for run in scores.runs)
        table = table.merge(costs, left_on="method", right_on="name")
        headings += [
            column("count_seconds", "Bins (s)", "number"),
            column("test_seconds", "Test (s)", "number"),
            column("peak_mb", "Memory (MB)", "count", minWidth=125),
        ]
    table["method"] = [plain_name(scores, name) for name in table["method"]]
    return data_grid("scores-ranking", headings, records(table[[heading["field"] for heading in headings]]))

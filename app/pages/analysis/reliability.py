"""How far to trust an analysis: one button, then subsets, mock comparisons and depth."""

from typing import Any

from dash import Input, State, html
from dash.development.base_component import Component

from app import exhibits
from app.components.forms import field_id, model_form, read_form
from app.components.grid import column, data_grid
from app.components.items import job_progress, unfinished_page
from app.components.layout import (
    alert,
    button,
    card,
    disclosure,
    empty_state,
    link_button,
    notes,
    page_header,
    row,
    spinning,
)
from app.components.plot import plot_card
from app.pages.analysis.frame import View, panel, tab, view_callback
from app.pages.analysis.grid import linked_rows, result_columns
from app.routing import navigate, page, redraw, url
from backend.context import Context
from backend.kinds.reliability import KIND
from backend.services import items
from backend.services.reliability import Check, CheckRequest, create_check, latest_check
from dtu_engine.catalog.methods import METHODS
from dtu_engine.reliability.options import Findings, Resampling
from dtu_engine.results.rows import hit_rows
from dtu_engine.thresholds import CALL_LEVEL
from dtu_engine.views.gene import Gene

_FORM = "reliability"
_LISTED_HITS = 2000


def _contrast(view: View) -> str:
    return view.result.contrast(view.thresholds.contrast).name


def _check(view: View) -> Check | None:
    return latest_check(view.context, view.id, _contrast(view))


def _can_start(view: View) -> bool:
    compares_two = view.result.contrast(view.thresholds.contrast).reference is not None
    return compares_two and view.tested and view.context.caller.signed_in


@tab("reliability", "Reliability", order=70, when=lambda view: view.tested)
def reliability(view: View) -> list[Any]:
    newest = next(iter(items.list_items(view.context, KIND, parent=view.id)), None)
    pending = job_progress(newest) if newest and newest.state != "ready" else None
    check = _check(view)
    if check is None:
        return [pending, None if newest and newest.state in ("queued", "running") else _invitation(view)]
    again = disclosure("Check again with other methods or sizes", _form(view)) if _can_start(view) else None
    return [pending, *_findings(check.findings, view), _hits(view, check), again]


def _invitation(view: View) -> Component:
    if not _can_start(view):
        return empty_state(
            "No reliability check", "A member can start one for a contrast of two groups.", symbol="target"
        )
    words = (
        "No truth is known for real data, but the samples themselves can tell a lot. The check repeats this analysis "
        "on random subsets, on mock comparisons in which nothing changes, and with fewer reads."
    )
    return card(html.Div(words), _form(view), title="How far can you trust this result?")


def _form(view: View) -> Component:
    own = view.result.record.settings.method
    others = [
        {"value": name, "label": method.label}
        for name, method in METHODS.items()
        if name != own and method.question == METHODS[own].question and view.result.record.feature_kind in method.kinds
    ]
    fields = model_form(
        _FORM,
        Resampling,
        only=["also", "replicates", "draws"],
        choices={"also": others},
        labels={"also": "Other methods", "replicates": "Subset sizes"},
        props={"also": {"placeholder": "Optional"}, "replicates": {"placeholder": "Optional"}},
    )
    return html.Div([fields, row(button("Check reliability", "reliability-start", symbol="play"))], className="stack")


@view_callback(
    Input("reliability-start", "n_clicks"), State(field_id(_FORM), "value"), running=spinning("reliability-start")
)
def start_check(view: View, clicks: int | None, _values: list[Any]) -> None:
    if clicks:
        threshold = view.thresholds.q if 0 < view.thresholds.q < 1 else CALL_LEVEL
        create_check(
            view.context,
            read_form(_FORM, CheckRequest, analysis_id=view.id, contrast=_contrast(view), threshold=threshold),
        )
        redraw()


def _summary(found: Findings) -> list[Component]:
    """The first note is the reading of the whole check."""
    reading, *details = found.summary
    first = alert(reading.text, "warning") if reading.level == "warning" else html.P(reading.text, className="reading")
    return [first, notes(details)]


def _findings(found: Findings, view: View | None) -> list[Any]:
    plots = [
        plot_card(
            f"reliability-{name}",
            exhibit.figure,
            title=exhibit.title,
            caption=exhibit.caption,
            data_url=view.api_url(exhibit.source, **exhibit.query) if view else None,
        )
        for name, exhibit in exhibits.reliability(found).items()
    ]
    return [card(*_summary(found), title="How far to trust it"), html.Div(plots, className="pairs")]


def _hits(view: View, check: Check) -> Component | None:
    rows = hit_rows(view.result, "genes", view.thresholds)
    if not len(rows):
        return None
    hits = view.result.table("genes", view.thresholds.contrast).take(rows[:_LISTED_HITS])
    listed = linked_rows(view, hits.assign(share_called=hits["gene_id"].map(check.shares)))
    shown = [*result_columns(view, "genes", brief=True), column("share_called", "Called again", "percent")]
    cut = f" The first {_LISTED_HITS:,} hits are listed." if len(rows) > _LISTED_HITS else ""
    download = view.api_url("reliability/genes.tsv", contrast=check.findings.contrast)
    return card(
        data_grid("reliability-hits", shown, listed),
        title="Each hit's stability",
        subtitle=f"The share of {check.findings.stability} that called the gene.{cut}",
        actions=[link_button("All genes", download, symbol="download", download=True)],
    )


@panel("overview", order=40)
def trust(view: View) -> Component | None:
    if check := _check(view):
        more = link_button("Details", view.url("reliability"), symbol="target")
        return card(*_summary(check.findings), title="How far to trust it", actions=[more])
    if not _can_start(view):
        return None
    start = link_button("Check reliability", view.url("reliability"), symbol="target")
    words = "Resampling your own samples shows which hits are stable."
    return card(title="How far to trust it", subtitle=words, actions=[start])


@panel("gene", order=55)
def stability(view: View, gene: Gene) -> Component | None:
    check = _check(view)
    share = check.shares.get(gene.row["gene_id"]) if check else None
    if check is None or share is None:
        return None
    words = f"{gene.label} was called in {share:.0%} of {check.findings.stability}."
    return card(html.Div(words), title="Stability", actions=[link_button("Reliability", view.url("reliability"))])


@page("/reliability/{check_id}", "Reliability", section="Home")
def check_page(context: Context, check_id: str) -> list[Any]:
    """Where the queue and shared links lead. The check stands alone only if its analysis cannot be seen."""
    item = items.get_item(context, check_id, KIND)
    if item.summary is None:
        return unfinished_page(context, item)
    if analysis := next((parent for parent in item.parents if parent.kind == "analysis"), None):
        navigate(url("/analyses", analysis.id, "reliability", contrast=item.summary.contrast), replace=True)
        return []
    return [page_header(item.name), *_findings(item.summary, None)]

"""What all pages of an analysis share: the header, the tabs, and the thresholds that live in the address.

A module in this package adds to them with three decorators, whose functions take a `View` first:

    @tab("events", "Events", order=35, when=lambda view: view.result.record.feature_kind == "event")
    def events(view: View, kind: str = "SE") -> list[Any]: ...      # further parameters come from the query string

    @panel("gene", order=60)                                        # or "overview", which gets no gene
    def other_methods(view: View, gene: Gene) -> Component | None: ...

    @view_callback(Output(...), Input(...))
    def update(view: View, value: str) -> Any: ...
"""

import inspect
import uuid
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import dash_mantine_components as dmc
from dash import ClientsideFunction, Input, Output, State, dcc, html, no_update, set_props
from dash.development.base_component import Component

from app.components.actions import action, calls
from app.components.controls import label_inside
from app.components.items import item_actions, item_crumbs, unfinished_page
from app.components.layout import counted, icon, page_header, stack, tabs
from app.components.plot import plot_card
from app.components.scripted import Kept, Later
from app.exhibits import Exhibit
from app.routing import Function, callback, clientside_callback, navigate, page, set_title, url
from backend.context import Context
from backend.kinds.analysis import KIND
from backend.services import items
from backend.services.results import open_analysis
from dtu_engine.catalog.methods import METHODS
from dtu_engine.results import search
from dtu_engine.results.file import ResultFile
from dtu_engine.results.plots import PlotQuery
from dtu_engine.results.rows import Thresholds, has_tests
from dtu_engine.thresholds import CALL_LEVEL

_BETWEEN = " · "


@dataclass(frozen=True)
class View:
    """An analysis as the visitor is looking at it. Building one has checked that they may."""

    context: Context
    id: str
    result: ResultFile
    thresholds: Thresholds

    @classmethod
    def open(cls, context: Context, analysis_id: str, **thresholds: Any) -> "View":
        view = cls(context, analysis_id, open_analysis(context, analysis_id), Thresholds(**thresholds))
        view.result.contrast_position(view.thresholds.contrast)
        return view

    @cached_property
    def query(self) -> dict[str, Any]:
        """The thresholds that differ from the defaults."""
        return self.thresholds.model_dump(exclude_defaults=True)

    @property
    def tested(self) -> bool:
        return has_tests(self.result, self.thresholds.contrast)

    def url(self, *parts: str, **query: Any) -> str:
        """Another page of this analysis, with the same thresholds."""
        return url("/analyses", self.id, *parts, **self.query | query)

    def gene_url(self, gene_id: str, **query: Any) -> str:
        return self.url("genes", gene_id, **query)

    def api_url(self, path: str, **query: Any) -> str:
        return url("/api/analyses", self.id, *path.split("/"), **query)

    def plot_query(self, **options: Any) -> PlotQuery:
        return PlotQuery(**self.query, **options)

    def figure(self, exhibit: Exhibit) -> dict[str, Any]:
        """For a graph's `figure`; it carries the address of its source data."""
        figure = exhibit.figure.to_dict()
        figure["layout"].setdefault("meta", {})["source"] = self.api_url(exhibit.source, **exhibit.query)
        return figure

    def plot(self, id: str, exhibit: Exhibit, *controls: Any, hint: str | None = None, name: str = "") -> Component:
        """A card whose graph is `id` and whose caption is `<id>-caption`. `name` starts the name of exported files."""
        return plot_card(
            id,
            self.figure(exhibit),
            title=exhibit.title,
            subtitle=hint,
            controls=controls,
            caption=html.Span(exhibit.caption, id=f"{id}-caption"),
            file_name=f"{name} {exhibit.title}".strip(),
        )

    def update(self, exhibit: Exhibit) -> tuple[dict[str, Any], str]:
        """The values for `plot_outputs`."""
        return self.figure(exhibit), exhibit.caption


def plot_outputs(id: str) -> list[Output]:
    return [Output(id, "figure"), Output(f"{id}-caption", "children")]


@dataclass(frozen=True)
class Tab:
    slug: str
    label: str
    order: int
    when: Callable[[View], bool]


TABS: list[Tab] = []
PANELS: dict[str, list[tuple[int, Callable[..., Any]]]] = defaultdict(list)


def tab(
    slug: str, label: str, *, order: int, when: Callable[[View], bool] = lambda view: True
) -> Callable[[Function], Function]:
    """Register `content(view, ...) -> blocks` as the page /analyses/<id>/<slug>, with a tab wherever `when` holds."""
    TABS.append(Tab(slug, label, order, when))
    return analysis_page(slug, label)


def analysis_page(path: str, label: str) -> Callable[[Function], Function]:
    """Like `tab`, for a page that has none of its own but lights up the one named `label`."""

    def register(content: Function) -> Function:
        def layout(
            context: Context,
            analysis_id: str,
            contrast: str | None = None,
            q: float = CALL_LEVEL,
            effect: float = 0,
            **own: Any,
        ) -> Any:
            item = items.get_head(context, analysis_id, KIND)
            if item.state != "ready":
                return unfinished_page(context, item)
            view = View.open(context, analysis_id, contrast=contrast, q=q, effect=effect)
            set_title(f"{label} · {item.name}")
            header = page_header(
                item.name, _description(view), crumbs=item_crumbs(item), actions=[item_actions(context, item)]
            )
            shown = [each for each in sorted(TABS, key=lambda each: each.order) if each.when(view)]
            links = [(each.label, view.url(*filter(None, [each.slug]))) for each in shown]
            stamp = uuid.uuid4().hex
            blocks = [
                block if block is None or isinstance(block, dcc.Store) else Later(children=block, stamp=stamp)
                for block in content(view, **own)
            ]
            # The frame stays while the visitor is in this analysis, and so do the figures from one gene to the next.
            parts = [
                Kept(header),
                tabs(links, label),
                Kept(_toolbar(view)),
                stack(*blocks, key=label if label == "Gene" else stamp),
            ]
            return html.Div(parts, className="stack analysis", key=f"{item.id} {item.name} {view.query}")

        common = list(inspect.signature(layout).parameters.values())[:-1]
        own = list(inspect.signature(content, eval_str=True).parameters.values())[1:]
        named = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in own]
        layout.__signature__ = inspect.Signature([*common, *named])  # type: ignore[attr-defined]
        page(f"/analyses/{{analysis_id}}/{path}", label, section="Home")(layout)
        return content

    return register


def panel(
    place: Literal["overview", "gene-heading", "gene-model", "gene"], *, order: int
) -> Callable[[Function], Function]:
    """Register a block of the overview, or of the gene page: after its heading, model or plots. It may be None."""

    def register(block: Function) -> Function:
        PANELS[place].append((order, block))
        return block

    return register


def panels(place: str, *arguments: Any) -> list[Any]:
    return [block(*arguments) for _, block in sorted(PANELS[place], key=lambda entry: entry[0])]


def view_callback(*dependencies: Any, **options: Any) -> Callable[[Function], Function]:
    """Like `app.routing.callback`, for a function that takes the page's `View` first. It waits for a first change."""

    def register(function: Function) -> Function:
        def with_view(context: Context, *values: Any) -> Any:
            return function(View.open(context, **values[-1]), *values[:-1])

        with_view.__name__ = function.__name__
        callback(*dependencies, State("analysis-view", "data"), **{"prevent_initial_call": True} | options)(with_view)
        return function

    return register


def redraws(id: str, parameter: str, *dropped: str) -> None:
    """Make a control write its value into the address, take `dropped` out of that, and draw the page again."""
    script = f"(value) => dtu.explorer.change({{ {parameter}: value }}, {list(dropped)})"
    clientside_callback(script, Input(id, "value"), prevent_initial_call=True)


def opens_gene(graph: str) -> None:
    """Make a click on a point open the gene whose ID is the point's `customdata`."""

    @view_callback(Input(graph, "clickData"))
    def open_gene(view: View, click: dict[str, Any] | None) -> None:
        if click and "customdata" in (point := click["points"][0]):
            navigate(view.gene_url(point["customdata"]), steps=[view.gene_url(each) for each in point.get("rows", ())])


def _description(view: View) -> str:
    record = view.result.record
    features = counted(len(view.result.gene_index), view.result.noun, view.result.nouns)
    parts = [
        METHODS[record.settings.method].label,
        features,
        counted(len(record.samples), "sample"),
        record.settings.design,
    ]
    return _BETWEEN.join(parts + ([f"without {', '.join(record.settings.exclude)}"] if record.settings.exclude else []))


def _toolbar(view: View) -> Component:
    result, thresholds = view.result, view.thresholds
    names, chosen = [contrast.name for contrast in result.record.contrasts], result.contrast(thresholds.contrast)
    scale = 100 if result.of_usage else 1
    number: dict[str, Any] = {"min": 0, "hideControls": True, "debounce": True, "size": "sm", "allowNegative": False}
    # A number field would not take 1e-5.
    level = dmc.TextInput(
        id="analysis-q", value=f"{thresholds.q:.12g}", debounce=True, w=108, **label_inside("q ≤", 40)
    )
    label, width = ("Change ≥", 82) if result.of_usage else ("log₂ fold change ≥", 136)
    number |= label_inside(label, width) | ({"suffix": "%", "max": 100} if result.of_usage else {})
    size = dmc.NumberInput(id="analysis-effect", value=round(thresholds.effect * scale, 8), w=width + 62, **number)
    finder = dmc.Autocomplete(
        id="analysis-search",
        name="text",
        value="",
        placeholder="Gene, ID or region",
        leftSection=icon("search"),
        debounce=150,
        filter={"function": "allOptions"},
        **{"aria-label": "Find a gene"},
    )
    unit = ", in percentage points" if result.of_usage else ""
    state = {"analysis_id": view.id, **view.query}
    controls = [
        dmc.Select(
            id="analysis-contrast",
            data=names,
            value=chosen.name,
            allowDeselect=False,
            readOnly=len(names) == 1,
            **({"rightSection": " "} if len(names) == 1 else {}),
            className="contrast",
            **label_inside("Contrast", 76),
        ),
        html.Div(level, title="A hit has this q-value or less. At 0.05, about 5% of the hits should be false."),
        html.Div(size, title=f"A hit must also change by this much{unit}."),
        html.Form(finder, className="finder", **calls(find_gene, view=state)),
        dcc.Store(id="analysis-view", data=state),
        dcc.Store(id="analysis-defaults", data={"contrast": names[0], "q": CALL_LEVEL, "scale": scale}),
    ]
    return html.Div(controls, className="analysis-toolbar")


clientside_callback(
    ClientsideFunction("dtu", "setThresholds"),
    [Input(f"analysis-{name}", "value") for name in ("contrast", "q", "effect")],
    State("analysis-defaults", "data"),
    prevent_initial_call=True,
)


@view_callback(Output("analysis-search", "data"), Input("analysis-search", "value"))
def suggest_genes(view: View, text: str | None) -> Any:
    if _BETWEEN in (text := (text or "")[:200]):  # A suggestion was picked.
        _go_to(view, text)
        return no_update
    found = search.search_genes(view.result, text, view.thresholds.contrast, 8)
    return [f"{match.gene_name or 'Gene'}{_BETWEEN}{match.gene_id}" for match in found]


@action
def find_gene(context: Context, view: dict[str, Any], text: str) -> None:
    if text.strip():
        _go_to(View.open(context, **view), text[:200])


def _go_to(view: View, text: str) -> None:
    """Open the gene if the text names just one, else the table of all that match."""
    text = text.rpartition(_BETWEEN)[2].strip()
    set_props("analysis-search", {"value": ""})
    found = search.search_genes(view.result, text, view.thresholds.contrast, 2)
    if found and (len(found) == 1 or search.find_gene(view.result, text) is not None):
        navigate(view.gene_url(found[0].gene_id))
    else:
        navigate(view.url("results", search=text, show="all"))

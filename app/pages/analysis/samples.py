"""Do the samples look as their labels say? And the way to leave one out."""

from typing import Any

import pandas as pd
from dash import Input, Output, State, html
from dash.development.base_component import Component

from app import exhibits
from app.components.actions import action, action_button, action_form, calls, close_dialog, show_dialog
from app.components.controls import picker, switch
from app.components.grid import column, data_grid
from app.components.layout import card, columns, muted, notes, row, table
from app.figures.parts import capital
from app.figures.theme import group_colours
from app.pages.analysis.frame import View, opens_gene, plot_outputs, redraws, tab, view_callback
from app.routing import navigate, remember, url
from backend.context import Context
from backend.services import results
from dtu_engine.results import plots
from dtu_engine.results.plots import Basis
from dtu_engine.results.rows import records


@tab("samples", "Samples", order=50)
def samples(
    view: View,
    basis: Basis | None = None,
    x: str = "PC1",
    y: str = "PC2",
    shape: str | None = None,
    first: str | None = None,
    second: str | None = None,
) -> list[Any]:
    result, names = view.result, view.result.design.samples.index.tolist()
    has_usage = plots.has_usage_maps(result)
    basis = (basis or ("usage" if result.of_usage else "expression")) if has_usage else "expression"
    query = view.plot_query(
        basis=basis, samples=(first if first in names else names[0], second if second in names else names[1])
    )
    components, shapes = plots.variance_explained(result, query).index.tolist(), exhibits.shape_columns(result)
    shape = shape if shape in (*shapes, "none") else next(iter(shapes), "none")
    reads, fragments = exhibits.reads(result), exhibits.fragment_lengths(result)
    controls = row(
        html.Div(
            switch("samples-basis", [("usage", "Usage"), ("expression", "Gene expression")], basis),
            hidden=not has_usage,
        ),
        picker("samples-x", "Across", components, x, 130),
        picker("samples-y", "Up", components, y, 110),
        html.Div(picker("samples-shape", "Shape", ["none", *shapes], shape, 170), hidden=not shapes),
    )
    pair = [
        picker(f"samples-{which}", label, names, name, 165, searchable=len(names) > 12, limit=200)
        for which, label, name in zip(("first", "second"), "xy", query.samples, strict=True)
    ]
    return [
        notes(result.record.sample_notes),
        controls,
        columns(
            view.plot("samples-pca", exhibits.pca(result, query, (x, y), shape if shape in shapes else None)),
            view.plot(
                "samples-loadings",
                exhibits.loadings(result, query, x),
                picker("samples-loading", "Of", components, x, 105),
            ),
        ),
        _sample_table(view),
        columns(
            view.plot("samples-distances", exhibits.distances(result, query)),
            view.plot("samples-pair", exhibits.pair(result, query), *pair),
        ),
        columns(
            view.plot("samples-densities", exhibits.densities(result, query)),
            view.plot("samples-explained", exhibits.variance_explained(result, query)),
        ),
        columns(reads and view.plot("samples-reads", reads), fragments and view.plot("samples-fragments", fragments)),
        muted("The input files do not say what became of the reads, or how long the fragments were.")
        if not (reads or fragments)
        else None,
    ]


def _sample_table(view: View) -> Component:
    design, known = view.result.design, plots.sample_table(view.result, view.plot_query())
    colours, sheet = group_colours(design.groups), pd.DataFrame(view.result.record.samples).set_index("sample")
    groups = design.sample_groups.to_dict()
    covariates = [name for name in sheet if name not in design.grouping.columns][:6]
    facts = [name for name in ("layout", "strand") if name in known and name not in covariates]
    can_rerun = view.context.caller.signed_in and results.dataset_id(view.context, view.id) is not None
    subtitle = "Excluding a sample starts a second analysis; this one is kept." if can_rerun else None
    if len(sheet) > exhibits.MOST_SAMPLES:
        texts = [design.sample_groups.astype(str), sheet[covariates], known[facts]]
        return card(_sample_grid(view, pd.concat(texts, axis=1), known, can_rerun), title="Samples", subtitle=subtitle)
    rows = [
        [
            name,
            html.Span([html.Span(className="swatch", style={"background": colours[groups[name]]}), groups[name]]),
            *(given[each] for each in covariates),
            *(own[each] if isinstance(own[each], str) else "" for each in facts),
            f"{own['counts']:,.0f}",
            f"{own['size_factor']:.2f}",
            f"{own['genes_detected']:,.0f}",
            action_button("Exclude", ask_to_exclude, look="quiet", symbol="close", analysis_id=view.id, sample=name)
            if can_rerun
            else None,
        ]
        for name, given, own in zip(sheet.index, sheet.to_dict("records"), known.to_dict("records"), strict=True)
    ]
    headings = [
        "Sample",
        capital(str(design.sample_groups.name)),
        *map(capital, covariates + facts),
        "Counts",
        "Size factor",
        "Genes with reads",
        "",
    ]
    listed = html.Div(table(headings, rows, numeric=range(len(headings) - 4, len(headings))), className="sample-table")
    return card(listed, title="Samples", subtitle=subtitle)


def _sample_grid(view: View, texts: pd.DataFrame, known: pd.DataFrame, can_rerun: bool) -> Component:
    """For many samples: it builds only the rows in view, and can be searched and sorted."""
    numbers = known[["counts", "size_factor", "genes_detected"]].round(2)
    rows = numbers.join(texts.set_axis([str(at) for at in range(texts.shape[1])], axis=1)).reset_index(names="sample")
    headings = [
        column("sample", "Sample", filter=True, floatingFilter=True, suppressFloatingFilterButton=True),
        *(column(str(at), capital(str(name))) for at, name in enumerate(texts)),
        column("counts", "Counts", "count"),
        column("size_factor", "Size factor", "number"),
        column("genes_detected", "Genes with reads", "count"),
    ]
    if can_rerun:
        button = {"label": "Exclude", "name": "sample", "call": calls(ask_to_exclude, analysis_id=view.id)}
        headings.append(column("sample", "", cellRenderer="Action", cellRendererParams=button, sortable=False))
    return data_grid("samples-table", headings, records(rows))


@action
def ask_to_exclude(context: Context, analysis_id: str, sample: str) -> None:
    words = html.Div(
        [
            "A second analysis will run with the same settings but without ",
            html.B(sample),
            ". This one is kept, so that you can compare the two.",
        ]
    )
    show_dialog(
        "Exclude this sample?",
        action_form(exclude, words, submit="Exclude and rerun", analysis_id=analysis_id, sample=sample),
    )


@action
def exclude(context: Context, analysis_id: str, sample: str) -> None:
    created = results.rerun_without(context, analysis_id, [sample])
    close_dialog()
    navigate(url("/analyses", created.id))


redraws("samples-basis", "basis")


@view_callback(
    Output("samples-pca", "figure"),
    *(Input(f"samples-{name}", "value") for name in ("x", "y", "shape")),
    State("samples-basis", "value"),
)
def show_components(view: View, x: str, y: str, shape: str, basis: Basis) -> Any:
    remember(x=x, y=y, shape=shape)
    shape_by = shape if shape in exhibits.shape_columns(view.result) else None
    return view.figure(exhibits.pca(view.result, view.plot_query(basis=basis), (x, y), shape_by))


@view_callback(Output("samples-loadings", "figure"), Input("samples-loading", "value"), State("samples-basis", "value"))
def show_loadings(view: View, component: str, basis: Basis) -> Any:
    return view.figure(exhibits.loadings(view.result, view.plot_query(basis=basis), component))


@view_callback(
    *plot_outputs("samples-pair"),
    Input("samples-first", "value"),
    Input("samples-second", "value"),
    State("samples-basis", "value"),
)
def show_pair(view: View, first: str, second: str, basis: Basis) -> Any:
    remember(first=first, second=second)
    return view.update(exhibits.pair(view.result, view.plot_query(basis=basis, samples=(first, second))))


opens_gene("samples-loadings")
opens_gene("samples-pair")

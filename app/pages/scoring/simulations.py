"""The form that starts a simulation, and the page of a finished one."""

from typing import Any

import dash
from dash import Input, Output, State, dcc, html
from dash.development.base_component import Component
from pydantic import BaseModel, Field

from app.components.actions import action, action_button
from app.components.forms import field_id, form_values, model_form, read_form
from app.components.items import item_actions, item_table, item_url, unfinished_page
from app.components.layout import (
    button,
    card,
    columns,
    disclosure,
    facts,
    file_size,
    link,
    link_button,
    notes,
    page_header,
    row,
    spinning,
    stat,
    table,
)
from app.components.upload import batch_of, dropzone
from app.pages.scoring.overview import SECTION, crumbs
from app.routing import callback, navigate, page, set_title, url
from backend.context import Context
from backend.kinds import annotation, benchmark, dataset, simulation
from backend.schemas import Files, ItemHead
from backend.services import items, simulations, uploads
from dtu_engine.catalog.bins import BINS
from dtu_engine.catalog.filters import FILTERS
from dtu_engine.catalog.methods import METHODS
from dtu_engine.catalog.papers import DISSERTATION_METHODS, DISSERTATION_REPLICATES
from dtu_engine.evaluation.options import TRUE_FILTER, Grid, check_grid
from dtu_engine.simulation.scenario import PRESETS, Scenario

_FORM, _GRID, _ORIGIN = "simulation", "simulation-grid", "simulation-origin"
_MAIN = ("organism", "output", "genes", "replicates", "depth", "dtu_genes")
_FOLDED = {
    "Design and noise": (
        *("groups", "donors", "samples_per_donor", "unbalanced", "lanes"),
        *("batches", "batch_effect", "outlier_samples", "outliers"),
        *("scale", "depth_spread", "min_count", "missing_transcripts", "seed"),
    ),
    "Changes in level": ("level", "expression_genes", "up_share", "poisson_share"),
    "Reads": (
        *("read_length", "fragment_length", "strand", "background", "compression"),
        *("single_end", "aligned_background", "unsorted", "sequences"),
    ),
    "Faults of real libraries": (
        *("decay", "extra_decay", "degraded_samples"),
        *("unspliced", "extra_unspliced", "repeats", "long_reads"),
    ),
}
_LABELS = {"dtu_genes": "Genes that switch", "expression_genes": "Genes that change level", "plant": "Plant switches"}
_PROPS: dict[str, dict[str, Any]] = {
    **{name: {"placeholder": "None"} for name in ("preset", "annotation_id", "dataset_id")},
    "output": {"description": "Reads for a whole organism take several minutes and GB; 2,000 genes, under a minute."},
    "depth": {"thousandSeparator": ","},
    "method": {"description": "Left out, Adaptive, DEXSeq, limma and edgeR; for gene counts, the expression methods."},
    "filter": {"description": "Left out, no filter and the isoform prefilter."},
}
_CHOICES = {
    "organism": [{"value": "human", "label": "Human-like"}, {"value": "fly", "label": "Fly-like"}],
    "output": [
        {"value": "counts", "label": "Counts"},
        {"value": "bam", "label": "Reads as BAM, to compare bins"},
        {"value": "fastq", "label": "Reads as BAM and FASTQ"},
    ],
}


class _Origin(BaseModel):
    name: str | None = Field(None, title="Name")
    annotation_id: str | None = Field(None, title="Annotation", description="Left out, genes are generated.")
    dataset_id: str | None = Field(None, title="Dataset", description="Its first group gives the expression.")


def item_choices(heads: list[ItemHead]) -> list[dict[str, str]]:
    return [{"value": head.id, "label": head.name} for head in heads if head.state == "ready"]


@page("/simulations/new", "New simulation", section=SECTION)
def new_simulation(
    context: Context, preset: str | None = None, like: str | None = None, dissertation: bool = False
) -> list[Any]:
    """`like` is a simulation, or a benchmark of one."""
    grid = None
    if like and items.get_head(context, like).kind == benchmark.KIND.name:
        run = items.get_item(context, like, benchmark.KIND)
        grid, like = run.settings, next((parent.id for parent in run.parents), None)
    elif like and (runs := items.list_items(context, benchmark.KIND, parent=like)):
        grid = items.get_item(context, runs[0].id, benchmark.KIND).settings
    earlier = items.get_item(context, like, simulation.KIND) if like else None
    failed = earlier if earlier and earlier.can_edit and earlier.state != "ready" else None
    values = (earlier.settings if earlier else Scenario(preset=preset)).model_dump()
    if dissertation:
        values = Scenario(preset=preset or "de-1250-both", replicates=max(DISSERTATION_REPLICATES)).model_dump()
        grid = Grid(method=[*DISSERTATION_METHODS], subset=[*DISSERTATION_REPLICATES])
    origin = {f"{parent.kind}_id": parent.id for parent in earlier.parents} if earlier else {}
    stored = {
        f"{kind.name}_id": item_choices(items.list_items(context, kind)) for kind in (annotation.KIND, dataset.KIND)
    }
    presets = {"preset": [{"value": name, "label": each.summary.rstrip(".")} for name, each in PRESETS.items()]}
    batch = batch_of(context, failed.id if failed else None, "genome")

    def fields(*names: str) -> Component:
        return model_form(_FORM, Scenario, values, only=names, choices=_CHOICES | presets, labels=_LABELS, props=_PROPS)

    own_data = disclosure(
        "Start from your own annotation or samples",
        model_form(_ORIGIN, _Origin, origin, only=("annotation_id", "dataset_id"), choices=stored, props=_PROPS),
        fields("plant", "protein_coding"),
        dropzone("simulation-genome", batch, "Genome (optional)", "One FASTA file, needed for FASTQ.", folders=False),
        html.Div(id="simulation-genome-name", className="muted"),
        opened=bool(origin),
    )
    study = card(
        fields("preset", *_MAIN),
        own_data,
        *(disclosure(title, fields(*names)) for title, names in _FOLDED.items()),
        title="The study",
    )
    return [
        page_header(
            "New simulation",
            "The defaults are the protocol of Soneson et al. (2016).",
            crumbs=crumbs(),
            actions=[]
            if dissertation
            else [link_button("Eleven expression methods", url("/simulations/new", dissertation=True))],
        ),
        study,
        card(_grid_form(True, grid), title="What to compare", subtitle="Every combination is run and scored."),
        card(
            model_form(_ORIGIN, _Origin, {"name": failed and failed.name}, only=("name",)),
            row(
                button("Simulate and benchmark", "simulation-both", symbol="play"),
                button("Only simulate", "simulation-only", variant="default"),
            ),
        ),
        dcc.Store(id="simulation-batch", data=batch),
        dcc.Store(id="simulation-preset", data=values["preset"]),
    ]


def _grid_form(with_bins: bool, grid: Grid | None = None) -> Component:
    filters = {name: rule.label for name, rule in FILTERS.items()}
    filters |= {f"isoform:{share}": f"Isoform prefilter at {share:.0%}" for share in (0.1, 0.15, 0.25)}
    labels = {
        "method": {name: method.label for name, method in METHODS.items()},
        "bins": {name: bins.label for name, bins in BINS.items()},
        "filter": filters | {TRUE_FILTER: "Isoform prefilter on true usage"},
    }
    choices = {field: [{"value": v, "label": label} for v, label in own.items()] for field, own in labels.items()}
    names = ("method", "bins", "filter", "subset") if with_bins else ("method", "filter", "subset")
    return model_form(
        _GRID,
        Grid,
        grid.model_dump() if grid else None,
        only=names,
        choices=choices,
        labels={"method": "Methods", "filter": "Filters", "subset": "Subsets"},
        props=_PROPS,
    )


@callback(
    Output("simulation-preset", "data"),
    Input(field_id(_FORM, "preset"), "value"),
    State("simulation-preset", "data"),
    State(field_id(_FORM), "value"),
    prevent_initial_call=True,
)
def apply_preset(context: Context, preset: str | None, last_preset: str | None, _values: list[Any]) -> str | None:
    """Set the fields that still hold what the last preset gave them. What the user typed stays."""
    before, after, shown = Scenario(preset=last_preset), Scenario(preset=preset), form_values(_FORM)
    for name in {name for each in PRESETS.values() for name in each.values}:
        if shown.get(name) in (getattr(before, name), None, ""):
            value = getattr(after, name)
            dash.set_props(field_id(_FORM, name), {"value": "" if value is None else value})
    return preset


@callback(Input("simulation-genome", "data"), State("simulation-batch", "data"))
def show_genome(context: Context, _changed: Any, batch: str) -> None:
    names = [upload.path for upload in _genome(context, batch)]
    dash.set_props("simulation-genome-name", {"children": f"The genome is {names[0]}." if names else ""})


def _genome(context: Context, batch: str) -> list[uploads.Upload]:
    """The file that was dropped last."""
    return sorted(uploads.list_uploads(context, batch), key=lambda upload: upload.created)[-1:]


@callback(
    Input("simulation-both", "n_clicks"),
    Input("simulation-only", "n_clicks"),
    *(State(field_id(form), "value") for form in (_FORM, _GRID, _ORIGIN)),
    State("simulation-batch", "data"),
    prevent_initial_call=True,
    running=spinning("simulation-both", "simulation-only"),
)
def start_simulation(context: Context, *values: Any) -> None:
    request = simulations.SimulationRequest(
        scenario=read_form(_FORM, Scenario),
        genome=Files(uploads=[upload.id for upload in _genome(context, values[-1])]),
        **dict(read_form(_ORIGIN, _Origin)),
    )
    grid = read_form(_GRID, Grid) if dash.ctx.triggered_id == "simulation-both" else None
    if grid is not None:
        check_grid(grid, request.scenario)
    made: ItemHead = simulations.create_simulation(context, request)
    if grid is not None:
        made = simulations.create_benchmark(context, simulations.BenchmarkRequest(simulation_id=made.id, grid=grid))
    navigate(item_url(made))


@page("/simulations/{item_id}", "Simulation", section=SECTION)
def simulation_page(context: Context, item_id: str) -> list[Any]:
    item = items.get_item(context, item_id, simulation.KIND)
    again = link_button("Change and rerun", url("/simulations/new", like=item_id), symbol="retry")
    if item.summary is None:
        return unfinished_page(context, item)
    set_title(item.name)
    summary, scenario, is_member = item.summary, item.settings, context.caller.signed_in
    actions = [
        again,
        link_button("Score results", url("/evaluations/new", simulation_id=item_id), symbol="target"),
        action_button("Analyse", analyse_simulation, symbol="play", item_id=item_id),
    ]
    numbers = columns(
        stat("Samples", summary.samples, f"{scenario.groups} groups of {scenario.replicates}"),
        stat("Genes", f"{summary.genes:,}", f"{summary.features:,} transcripts" if scenario.level != "gene" else None),
        stat("Genes that change", f"{summary.true_genes:,}", "in level" if scenario.level == "gene" else "in usage"),
        least=160,
    )
    chosen = scenario.model_dump(exclude_defaults=True) | {"seed": scenario.seed, "design": summary.design}
    settings = facts((_LABELS.get(k, k.replace("_", " ").capitalize()), _in_words(v)) for k, v in chosen.items())
    files = [
        [link(name, url("/api/simulations", item_id, "files", name), refresh=True), file_size(size)]
        for name, size in summary.files.items()
    ]
    grid = card(
        _grid_form(with_bins=summary.report.has_alignments),
        row(button("Run benchmark", "simulation-benchmark", symbol="play")),
        dcc.Store(id="simulation-id", data=item_id),
        title="Compare methods on it",
    )
    made = items.list_items(context, parent=item_id)
    return [
        page_header(
            item.name, item.headline, crumbs=crumbs(), actions=[*actions * is_member, item_actions(context, item)]
        ),
        numbers,
        card(item_table(made), title="Made from it") if made else None,
        grid if is_member else None,
        columns(
            card(settings, notes(summary.notes), title="Settings", subtitle="All others are at their defaults."),
            card(table(["File", "Size"], files, numeric=[1]), title="Files"),
        ),
    ]


def _in_words(value: object) -> str:
    return "yes" if value is True else f"{value:,}".removesuffix(".0") if isinstance(value, int | float) else str(value)


@action
def analyse_simulation(context: Context, item_id: str) -> None:
    navigate(item_url(simulations.simulated_dataset(context, item_id)))


@callback(
    Input("simulation-benchmark", "n_clicks"),
    State(field_id(_GRID), "value"),
    State("simulation-id", "data"),
    prevent_initial_call=True,
    running=spinning("simulation-benchmark"),
)
def start_benchmark(context: Context, _clicks: int, _grid: list[Any], item_id: str) -> None:
    request = simulations.BenchmarkRequest(simulation_id=item_id, grid=read_form(_GRID, Grid))
    navigate(item_url(simulations.create_benchmark(context, request)))

"""The form that scores analyses and uploaded results against a truth."""

from typing import Any

from dash import Input, Output, State, dcc
from pydantic import BaseModel, Field

from app.components.forms import field_id, model_form, read_form
from app.components.items import item_url
from app.components.layout import button, card, page_header, row, spinning, stack
from app.components.upload import batch_of, current_uploads, dropzone, file_card, file_choice
from app.pages.scoring.overview import SECTION, crumbs
from app.pages.scoring.simulations import item_choices
from app.routing import callback, navigate, page
from backend.context import Context
from backend.kinds import analysis, benchmark, evaluation, simulation
from backend.schemas import Files
from backend.services import evaluations, items
from dtu_engine.evaluation.results import is_truth

_FORM = "evaluation"
_PROPS = {name: {"placeholder": "None"} for name in ("simulation_id", "truth", "analysis_ids", "benchmark_ids")}


class _Choices(BaseModel):
    name: str = Field("Evaluation", title="Name")
    simulation_id: str | None = Field(None, title="Simulation", description="A simulation made here...")
    truth: str | None = Field(None, title="Truth table", description="...or one of the files above.")
    status: str | None = Field(None, title="Status column", description="The column of 1 and 0, if not 'status'.")
    analysis_ids: list[str] = Field([], title="Analyses")
    benchmark_ids: list[str] = Field([], title="Benchmarks")


@page("/evaluations/new", "Score results", section=SECTION)
def new_evaluation(context: Context, simulation_id: str | None = None, like: str | None = None) -> list[Any]:
    batch = batch_of(context, like, "results")
    values = _entered(context, like) if like else {"simulation_id": simulation_id}
    choices: dict[str, list[Any]] = {
        "simulation_id": item_choices(items.list_items(context, simulation.KIND)),
        "analysis_ids": item_choices(items.list_items(context, analysis.KIND)),
        "benchmark_ids": item_choices(items.list_items(context, benchmark.KIND)),
        "truth": [file.path for file in current_uploads(context, batch)],
    }

    def fields(*names: str) -> Any:
        return model_form(_FORM, _Choices, values, only=names, choices=choices, props=_PROPS)

    hint = "Output of rMATS, SUPPA, DEXSeq and others, iCOBRA files, any table of IDs and p-values, and a truth table."
    return [
        page_header("Score results", "Compare any results with a known truth.", crumbs=crumbs()),
        dropzone("evaluation-drop", batch, "Drop result tables here", hint),
        stack(file_card(current_uploads(context, batch), "evaluation-drop"), id="evaluation-files"),
        card(fields("simulation_id", "truth", "status"), title="The truth"),
        card(
            fields("analysis_ids", "benchmark_ids"), title="Results on this server", subtitle="Scored beside any files."
        ),
        card(fields("name"), row(button("Score", "evaluation-start", symbol="target"))),
        dcc.Store(id="evaluation-batch", data=batch),
    ]


def _entered(context: Context, evaluation_id: str) -> dict[str, Any]:
    item = items.get_item(context, evaluation_id, evaluation.KIND)
    ids = {kind: [parent.id for parent in item.parents if parent.kind == kind] for kind in ("analysis", "benchmark")}
    source = next((parent.id for parent in item.parents if parent.kind == "simulation"), None)
    chosen = {"simulation_id": source, "analysis_ids": ids["analysis"], "benchmark_ids": ids["benchmark"]}
    return {"name": item.name} | chosen | item.settings.model_dump()


@callback(
    Output("evaluation-files", "children"),
    Output(field_id(_FORM, "truth"), "data"),
    Output(field_id(_FORM, "truth"), "value"),
    Input("evaluation-drop", "data"),
    State("evaluation-batch", "data"),
    State(field_id(_FORM, "simulation_id"), "value"),
    State(field_id(_FORM, "truth"), "value"),
    prevent_initial_call=True,
)
def list_files(
    context: Context, _changed: Any, batch: str, simulation_id: str | None, truth: str | None
) -> tuple[Any, ...]:
    files = current_uploads(context, batch)
    return file_card(files, "evaluation-drop"), *file_choice(context, files, truth, None if simulation_id else is_truth)


@callback(
    Input("evaluation-start", "n_clicks"),
    State(field_id(_FORM), "value"),
    State("evaluation-batch", "data"),
    prevent_initial_call=True,
    running=spinning("evaluation-start"),
)
def start_evaluation(context: Context, _clicks: int, _values: list[Any], batch: str) -> None:
    files = Files(uploads=[upload.id for upload in current_uploads(context, batch)])
    request = evaluations.EvaluationRequest(files=files, **dict(read_form(_FORM, _Choices)))
    navigate(item_url(evaluations.create_evaluation(context, request)))

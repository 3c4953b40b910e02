"""Starting evaluations, and reading the scores of evaluations and benchmarks."""

from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field

from backend.context import Context
from backend.kinds import Kind, analysis, benchmark, simulation
from backend.kinds.evaluation import EVALUATION_FOLDER, KIND, EvaluationSettings, Scores
from backend.schemas import Files, Id, Item, Name, Request
from backend.services import items
from dtu_engine.compute.cache import remembered
from dtu_engine.errors import InputError
from dtu_engine.evaluation import metrics
from dtu_engine.evaluation.against_truth import Evaluation
from dtu_engine.evaluation.options import OVERALL, Scoring, Threshold
from dtu_engine.thresholds import CALL_LEVEL

EvaluationItem = Item[EvaluationSettings, Scores]
Scored = Kind[Any, Scores]
"""The kind of an evaluation or of a benchmark."""
SCORED: dict[str, Scored] = {kind.name: kind for kind in (KIND, benchmark.KIND)}


class EvaluationRequest(EvaluationSettings):
    name: Name = "Evaluation"
    simulation_id: Id | None = Field(None, description="The simulation whose truth to use.")
    analysis_ids: list[Id] = Field([], max_length=100)
    benchmark_ids: list[Id] = Field([], max_length=20)
    files: Files = Field(Files.model_validate({}), description="Result tables, and the truth table if it is named.")


class View(Scoring, frozen=True):
    method: list[str] = Field([], max_length=200, description="A method to include. Left out, all.")
    stratify: list[str] = Field([], max_length=50, description="A truth column to split by.")


class Outcomes(Request):
    method: str
    outcome: metrics.Outcome = "false_positives"
    threshold: Threshold = CALL_LEVEL
    stratum: str = OVERALL
    shared_only: bool = Field(False, description="Leave out the genes that the method did not test.")


def create_evaluation(ctx: Context, request: EvaluationRequest) -> EvaluationItem:
    ctx.require_member()
    if bool(request.simulation_id) == bool(request.truth):
        raise InputError("The truth comes from a simulation or from one of the files. Choose one of the two.")
    if not (request.analysis_ids or request.benchmark_ids or request.files.uploads or request.files.server_paths):
        raise InputError("There is nothing to score. Add result tables, analyses or a benchmark.")
    parents = [items.get_head(ctx, request.simulation_id, simulation.KIND).id] if request.simulation_id else []
    parents += [items.get_head(ctx, item_id, analysis.KIND).id for item_id in request.analysis_ids]
    parents += [items.get_head(ctx, item_id, benchmark.KIND).id for item_id in request.benchmark_ids]
    if request.simulation_id:
        _check_same_simulation(ctx, *parents)
    settings = EvaluationSettings(truth=request.truth, status=request.status)
    return items.create_item(ctx, KIND, request.name, settings, parents, request.files)


def _check_same_simulation(ctx: Context, simulation_id: str, *scored: str) -> None:
    """Simulations share their gene IDs, so the results of one would be scored against another without complaint."""
    truth = items.get_item(ctx, simulation_id, simulation.KIND)
    for head in (items.get_head(ctx, item_id) for item_id in scored):
        sources = [
            source
            for parent in head.parents
            for source in (items.get_head(ctx, parent.id).parents if parent.kind == "dataset" else [parent])
        ]
        for other in (items.get_item(ctx, each.id, simulation.KIND) for each in sources if each.kind == "simulation"):
            if (other.settings, other.parents) != (truth.settings, truth.parents):
                raise InputError(
                    f"'{head.name}' comes from another simulation, '{other.name}'. Choose that one as the truth."
                )


def summary(ctx: Context, kind: Scored, item_id: str, view: View) -> pd.DataFrame:
    return metrics.summary(
        _evaluation(ctx, kind, item_id, view.method), view.stratify, view.thresholds, view.shared_only
    )


def curves(ctx: Context, kind: Scored, item_id: str, view: View) -> pd.DataFrame:
    """Thinned to what a plot can show."""
    return metrics.curves(
        _evaluation(ctx, kind, item_id, view.method), view.stratify, view.shared_only, most_points=400
    )


def overlap(ctx: Context, kind: Scored, item_id: str, view: View) -> pd.DataFrame:
    evaluation = _evaluation(ctx, kind, item_id, view.method)
    return pd.concat([metrics.overlap(evaluation, threshold) for threshold in view.thresholds])


def genes(ctx: Context, kind: Scored, item_id: str, wanted: Outcomes) -> pd.DataFrame:
    evaluation = _evaluation(ctx, kind, item_id, [])
    return metrics.genes_with(
        evaluation, wanted.outcome, wanted.method, wanted.threshold, wanted.stratum, wanted.shared_only
    )


def _evaluation(ctx: Context, kind: Scored, item_id: str, methods: list[str]) -> Evaluation:
    evaluation = _load(items.item_folder(ctx, item_id, kind) / EVALUATION_FOLDER)
    return evaluation.select(methods) if methods else evaluation


@remembered
def _load(folder: Path) -> Evaluation:
    """A finished item's files never change."""
    return Evaluation.load(folder)

"""Simulations, benchmarks on them, and evaluations of any results against a truth."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse

from backend.kinds import Kind, benchmark, evaluation, simulation
from backend.routes._common import Ctx, attachment, item_router
from backend.schemas import ItemHead, Request
from backend.services import evaluations, simulations
from backend.services.evaluations import Outcomes, Scored, View
from dtu_engine.results.rows import records

Rows = list[dict[str, Any]]


class MethodChoice(Request):
    method: str


def _with_files(kind: Kind[Any, Any]) -> APIRouter:
    routes = item_router(kind, f"{kind.name}s")

    @routes.get(
        "/{item_id}/files/{name}",
        name=f"download_{kind.name}_file",
        response_class=FileResponse,
        responses={200: {"content": {"application/octet-stream": {}}}},
    )
    def download(ctx: Ctx, item_id: str, name: str) -> FileResponse:
        """One of the files that the `dtu` command would have written."""
        path = simulations.item_file(ctx, kind, item_id, name)
        return FileResponse(path, headers=attachment(name), media_type="application/octet-stream")

    return routes


def _with_scores(kind: Scored) -> APIRouter:
    routes = _with_files(kind)

    @routes.get("/{item_id}/summary", name=f"get_{kind.name}_summary")
    def summary(ctx: Ctx, item_id: str, view: Annotated[View, Query()]) -> Rows:
        """FDR, TPR, type I error and AUC by method, stratum and threshold."""
        return records(evaluations.summary(ctx, kind, item_id, view))

    @routes.get("/{item_id}/curves", name=f"get_{kind.name}_curves")
    def curves(ctx: Ctx, item_id: str, view: Annotated[View, Query()]) -> Rows:
        """Up to 400 points of each FDR-TPR, ROC and false-discovery curve. The file curves.tsv has them all."""
        return records(evaluations.curves(ctx, kind, item_id, view))

    @routes.get("/{item_id}/overlap", name=f"get_{kind.name}_overlap")
    def overlap(ctx: Ctx, item_id: str, view: Annotated[View, Query()]) -> Rows:
        """The calls that each pair of methods shares, over all genes."""
        return records(evaluations.overlap(ctx, kind, item_id, view))

    @routes.get("/{item_id}/genes", name=f"get_{kind.name}_genes")
    def genes(ctx: Ctx, item_id: str, wanted: Annotated[Outcomes, Query()]) -> Rows:
        """One method's false positives, false negatives or true positives."""
        return records(evaluations.genes(ctx, kind, item_id, wanted))

    return routes


_simulations = _with_files(simulation.KIND)
_benchmarks = _with_scores(benchmark.KIND)
_evaluations = _with_scores(evaluation.KIND)


@_simulations.post("", status_code=202, response_model=simulation.KIND.item)
def create_simulation(ctx: Ctx, request: simulations.SimulationRequest) -> simulations.Simulation:
    """Queue a simulation. To analyse it, create a dataset with its ID as `source_id`."""
    return simulations.create_simulation(ctx, request)


@_benchmarks.post("", status_code=202, response_model=benchmark.KIND.item)
def create_benchmark(ctx: Ctx, request: simulations.BenchmarkRequest) -> simulations.Benchmark:
    """Queue a grid of bins, filters and methods. It waits if its simulation is still running."""
    return simulations.create_benchmark(ctx, request)


@_benchmarks.post("/{item_id}/analyses", status_code=202)
def open_benchmark_analysis(ctx: Ctx, item_id: str, choice: MethodChoice) -> ItemHead:
    """The full analysis for one of the benchmark's methods, which is queued if there is none yet."""
    return simulations.open_analysis(ctx, item_id, choice.method)


@_evaluations.post("", status_code=202, response_model=evaluation.KIND.item)
def create_evaluation(ctx: Ctx, request: evaluations.EvaluationRequest) -> evaluations.EvaluationItem:
    """Queue the scoring of analyses, benchmarks and uploaded results against a truth."""
    return evaluations.create_evaluation(ctx, request)


router = APIRouter()
for _routes in (_simulations, _benchmarks, _evaluations):
    router.include_router(_routes)

"""Analyses, benchmarks and uploaded results, scored against one truth."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from backend.config import RESULT_FILE
from backend.kinds import Job, Kind, Parent
from backend.kinds.simulation import FILES
from backend.schemas import RelativePath, Request
from dtu_engine.errors import InputError, Note, counted
from dtu_engine.evaluation.options import Run, Scoring

if TYPE_CHECKING:
    import pandas as pd

    from dtu_engine.evaluation.against_truth import Evaluation

EVALUATION_FOLDER = "comparison"


class EvaluationSettings(Request):
    truth: RelativePath | None = Field(None, description="Which of the files is the truth, if no simulation gives it.")
    status: str | None = Field(None, max_length=200, description="The truth column that says what changed.")


class AnalysisRef(BaseModel):
    id: str
    contrast: str


class Scores(BaseModel):
    """What an evaluation or a benchmark holds."""

    methods: list[str]
    genes: int = Field(description="The genes, or features, of the truth table.")
    true_genes: int
    of_features: bool
    splits: list[str] = Field(description="The truth columns that can be stratified by.")
    notes: list[Note]
    runs: list[Run] = Field([], description="For a benchmark, the settings, time and memory of each method.")
    analyses: dict[str, AnalysisRef] = Field({}, description="The stored analyses behind methods.")


def store(evaluation: "Evaluation", folder: Path) -> Scores:
    from dtu_engine.evaluation.metrics import write_tables

    evaluation.save(folder / EVALUATION_FOLDER)
    write_tables(evaluation, Scoring(), folder / FILES)
    truth = evaluation.truth
    return Scores(
        methods=list(evaluation.results),
        genes=len(truth.status),
        true_genes=truth.status.sum(),
        of_features=truth.of_features,
        splits=list(dict.fromkeys(truth.usual_splits + truth.splits)),
        notes=evaluation.notes,
    )


def run(job: Job[EvaluationSettings]) -> Scores:
    from dtu_engine.evaluation.against_truth import Evaluation, line_up_with_truth
    from dtu_engine.evaluation.origin import Origin, fitting_truth, with_origin
    from dtu_engine.evaluation.results import gather, read_all_results
    from dtu_engine.evaluation.truth import read_truth

    job.runtime.report(0.05, "Reading the truth and the results")
    name = job.settings.truth
    truth_file = job.inputs / name if name else job.parent("simulation").folder / FILES / "truth.tsv"
    if not truth_file.is_file():
        raise InputError(f"'{name}', given as `truth`, is not among the files.")
    truth = read_truth(truth_file, job.settings.status)
    own = [found for p in job.parents if p.kind == "analysis" for found in _results_of(p, truth.of_features)]
    parts = [{name: table} for name, table, _ in own]
    for benchmark in (parent for parent in job.parents if parent.kind == "benchmark"):
        origin = Origin(benchmark.summary["runs"][0]["settings"]["level"] is None, {})
        tables = Evaluation.load(benchmark.folder / EVALUATION_FOLDER).results
        parts.append({name: with_origin(table, origin) for name, table in tables.items()})
    parts += read_all_results(job.inputs, truth.of_features, skip=truth_file)
    if not any(parts):
        raise InputError("There is a truth but nothing to score. Add result tables, analyses or a benchmark.")
    job.runtime.report(0.6, "Scoring")
    results = gather(parts)
    truth, notes = fitting_truth(truth, truth_file, job.settings.status, results)
    scores = store(line_up_with_truth(truth, results, notes), job.folder)
    scores.analyses = {name: ref for name, (_, _, ref) in zip(scores.methods, own, strict=False)}
    return scores


def _results_of(analysis: Parent, of_features: bool) -> Iterator[tuple[str, "pd.DataFrame", AnalysisRef]]:
    from dtu_engine.evaluation.origin import Origin, with_origin
    from dtu_engine.results.file import open_result

    result = open_result(analysis.folder / RESULT_FILE)
    key = "feature_id" if of_features else "gene_id"
    for contrast in result.record.contrasts:
        name = f"{analysis.name}, {contrast.name}" if len(result.record.contrasts) > 1 else analysis.name
        table = result.table("features" if of_features else "genes", contrast.name).set_index(key)[
            ["p_value", "q_value"]
        ]
        origin = Origin(result.of_usage, result.record.imported.checksums)
        yield name, with_origin(table, origin), AnalysisRef(id=analysis.id, contrast=contrast.name)


def headline(scores: Scores) -> str:
    count = len(scores.methods)
    what = "features" if scores.of_features else "genes"
    return f"{counted(count, 'method')} on {scores.genes:,} {what}, of which {scores.true_genes:,} change"


KIND = Kind("evaluation", "Evaluation", EvaluationSettings, Scores, run, headline)

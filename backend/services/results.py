"""From an analysis's ID to its results, behind the access check."""

from pathlib import Path
from typing import Any

from backend.context import Context
from backend.kinds import annotation, dataset
from backend.services import analyses, datasets, items, proteins
from dtu_engine.errors import InputError
from dtu_engine.inputs import Inputs
from dtu_engine.proteins.files import ProteinFiles
from dtu_engine.results.file import ResultFile, open_result
from dtu_engine.results.repeat import Recipe, command_line, rest_call, sample_sheet
from dtu_engine.settings import Settings
from dtu_engine.views.gene import Gene
from dtu_engine.views.sashimi import Sashimi, gene_sashimi


def open_analysis(ctx: Context, analysis_id: str) -> ResultFile:
    return open_result(analyses.result_path(ctx, analysis_id))


def sashimi(ctx: Context, analysis_id: str, gene: Gene) -> Sashimi | None:
    """Coverage and junctions per condition, if the analysis's dataset has alignments."""
    folder = analyses.alignments_folder(ctx, analysis_id)
    return None if folder is None else gene_sashimi(folder, gene)


def dataset_id(ctx: Context, analysis_id: str) -> str | None:
    """None if the dataset is gone, or not the caller's to see."""
    parents = items.get_head(ctx, analysis_id).parents
    return next((parent.id for parent in parents if parent.kind == dataset.KIND.name), None)


def recipe(ctx: Context, analysis_id: str) -> Recipe:
    """The ways to run the analysis again."""
    result, source, head = (
        open_analysis(ctx, analysis_id),
        dataset_id(ctx, analysis_id),
        items.get_head(ctx, analysis_id),
    )
    record, choice = result.record, {name: ids for name, ids in proteins.choice_of(head.parents).items() if ids}
    given: dict[str, object] = {"folder": "FOLDER", "samples": "samples.tsv"}
    sheet, version = [], head.sheet_version
    if source is not None:
        data = items.get_item(ctx, source, dataset.KIND)
        roles = data.settings.model_dump(exclude={"sheet", "samples", "options"}, exclude_none=True)
        given |= {role: f"FOLDER/{name}" for role, name in roles.items()} | dict(data.settings.options)
        for stored in (parent for parent in data.parents if parent.kind == annotation.KIND.name):
            given["annotation"] = f"FOLDER/{items.get_summary(ctx, stored.id, annotation.KIND).file}"
        sheet = datasets.get_sheet(ctx, source, version)
    return Recipe(
        settings=record.settings,
        sheet=sample_sheet(record, sheet),
        command=command_line(record.settings, Inputs.model_validate(given), _protein_files(result)),
        rest_call=source and rest_call(record.settings, source, ctx.config.prefix, version, choice),
    )


def _protein_files(result: ResultFile) -> ProteinFiles:
    if (switches := result.switches) is None:
        return ProteinFiles()
    genome = Path("FOLDER", switches.genome) if switches.genome else None
    return ProteinFiles(genome=genome, domains=[Path("FOLDER", name) for name in switches.domain_files])


def rerun_without(ctx: Context, analysis_id: str, samples: list[str]) -> analyses.Analysis:
    """Start a second analysis with the same settings and sheet, less some samples. The first one is kept."""
    item = items.get_item(ctx, analysis_id, analyses.KIND)
    merged = item.summary.merged if item.summary else {}
    lanes = [lane for sample in samples for lane in merged.get(sample, [sample])]
    settings = item.settings.model_copy(update={"exclude": list(dict.fromkeys([*item.settings.exclude, *lanes]))})
    return _rerun(ctx, item, f"without {', '.join(samples)[:55]}", settings, proteins.choice_of(item.parents))


def rerun_with(ctx: Context, analysis_id: str, choice: dict[str, Any]) -> analyses.Analysis:
    """Likewise with all its samples, and the genome and domains of a `ProteinChoice`."""
    item = items.get_item(ctx, analysis_id, analyses.KIND)
    if not choice:
        raise InputError("Choose a genome or domains first.")
    return _rerun(ctx, item, "with proteins", item.settings, choice)


def _rerun(
    ctx: Context, item: analyses.Analysis, words: str, settings: Settings, choice: dict[str, Any]
) -> analyses.Analysis:
    if (source := dataset_id(ctx, item.id)) is None:
        raise InputError("This analysis's dataset is not available, so it cannot be run again.")
    name = analyses.unused_name(ctx, source, f"{item.name[:130].removesuffix(f', {words}')}, {words}")
    request = analyses.AnalysisRequest(
        name=name, dataset_id=source, sheet_version=item.sheet_version, settings=settings, **choice
    )
    return analyses.create_analysis(ctx, request)

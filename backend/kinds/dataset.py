"""A study's files, read once. Its newest sheet lives in the summary, since it can be edited afterwards."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import BaseModel, Field, StringConstraints

from backend.kinds import Job, Kind, Parent
from backend.schemas import RelativePath, Request
from backend.storage import disk
from dtu_engine.annotation.write import write_gtf
from dtu_engine.catalog.entries import FEATURE_PLURALS
from dtu_engine.dataset import Dataset
from dtu_engine.errors import InputError, counted
from dtu_engine.import_report import ImportReport
from dtu_engine.inputs import Inputs, ReadOptions

ASSEMBLY = "assembled.gtf"

Cell = Annotated[str, StringConstraints(max_length=2000)]
Sheet = Annotated[list[Annotated[dict[Cell, Cell], Field(max_length=200)]], Field(min_length=1, max_length=10_000)]


class DatasetSettings(Request):
    """The role of each file. Left out, it is found from the files themselves."""

    sheet: Sheet | None = Field(None, description="The sample sheet as rows, in place of a file.")
    samples: RelativePath | None = Field(None, description="Which of the files is the sample sheet.")
    counts: RelativePath | None = Field(None, description="Which of the files is the count table.")
    annotation: RelativePath | None = Field(None, description="Which of the files holds the gene models.")
    tx2gene: RelativePath | None = Field(None, description="Which of the files maps transcripts to genes.")
    transcriptome: RelativePath | None = Field(None, description="Which of the files is the FASTA for FASTQ reads.")
    quantifications: RelativePath | None = Field(
        None, description="Which folder or table holds transcript estimates that guide the prefilter of alignments."
    )
    options: ReadOptions = ReadOptions.model_validate({})


class DatasetSummary(BaseModel):
    sheet: list[dict[str, str]] = Field(description="`sample` and the other columns, a row per sample.")
    report: ImportReport


def sheet_frame(rows: list[dict[str, str]]) -> pd.DataFrame:
    return pd.DataFrame(rows, dtype="str").fillna("").set_index("sample")


def sheet_rows(sheet: pd.DataFrame) -> list[dict[str, str]]:
    return sheet.reset_index(names="sample").to_dict("records")


def load_dataset(parent: Parent) -> Dataset:
    """A job's dataset, with the version of its sheet that the job's item points to."""
    return replace(Dataset.load(parent.folder / "dataset"), samples=sheet_frame(parent.summary["sheet"]))


def study_inputs(settings: DatasetSettings, folder: Path, annotation: Path | None) -> Inputs:
    """What to read from a staged folder. `annotation` is a stored one, which wins over any among the files."""
    roles = {}
    for role in ("samples", "counts", "annotation", "tx2gene", "transcriptome", "quantifications"):
        if (name := getattr(settings, role)) is not None:
            if not (folder / name).exists():
                raise InputError(f"'{name}', given as `{role}`, is not among the files.")
            roles[role] = folder / name
    if annotation is not None:
        roles["annotation"] = annotation
    return Inputs(folder=folder, **roles, **dict(settings.options))


def run(job: Job[DatasetSettings]) -> DatasetSummary:
    stored = next((parent for parent in job.parents if parent.kind == "annotation"), None)
    source = next((parent for parent in job.parents if parent.kind != "annotation"), None)
    if source is not None:
        if not (source.folder / "dataset").is_dir():
            raise InputError(f"'{source.name}' holds no counts or alignments to make a dataset from.")
        shutil.copytree(source.folder / "dataset", job.folder / "dataset", copy_function=disk.link_or_copy)
        dataset = load_dataset(source)
    else:
        from dtu_engine.readers.study import read_study

        inputs = study_inputs(job.settings, job.inputs, stored.folder / "annotation" if stored else None)
        stage = job.runtime.stage(0, 0.95, "Reading the files")
        dataset = read_study(inputs, stage, sheet=job.settings.sheet, roots=job.roots)
        if stored is not None:
            dataset.report.checksums[stored.summary["file"]] = stored.summary["checksum"]
        job.runtime.report(0.95, "Saving")
        dataset.save(job.folder / "dataset")
        if dataset.annotation is not None and inputs.assemble:
            write_gtf(dataset.annotation, job.folder / ASSEMBLY)
    return DatasetSummary(sheet=sheet_rows(dataset.samples), report=dataset.report)


def _headline(summary: DatasetSummary) -> str:
    report = summary.report
    what = "alignments" if report.has_alignments else f"{report.features:,} {FEATURE_PLURALS[report.feature_kind]}"
    return f"{counted(len(summary.sheet), 'sample')}, {what}"


KIND = Kind("dataset", "Dataset", DatasetSettings, DatasetSummary, run, _headline)

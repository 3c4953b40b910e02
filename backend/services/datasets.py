"""Previewing a study's files, importing them as a dataset, and editing its sheet."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pydantic import Field

from backend.auth import access
from backend.context import Context
from backend.errors import Outdated
from backend.jobs.apart import FIRST_LOOK, WHOLE_FILES, read_apart
from backend.kinds import annotation
from backend.kinds.dataset import ASSEMBLY, KIND, DatasetSettings, DatasetSummary, Sheet, sheet_rows, study_inputs
from backend.schemas import Files, Id, Item, Name
from backend.services import items
from backend.storage.sheets import add_version, sheet_rows_of
from backend.storage.sources import plan_staging
from dtu_engine.analysis import plan
from dtu_engine.errors import InputError, listing
from dtu_engine.inputs import Inputs, Lanes
from dtu_engine.readers.preview import IdMatch, Preview
from dtu_engine.settings import as_recorded

StoredDataset = Item[DatasetSettings, DatasetSummary]


class DatasetRequest(DatasetSettings):
    name: Name = "Dataset"
    files: Files = Files()
    annotation_id: Id | None = Field(None, description="A stored annotation to use.")
    source_id: Id | None = Field(None, description="In place of files, a simulation whose data to use.")


def preview_dataset(ctx: Context, request: DatasetRequest) -> Preview:
    """What the files hold and the sheet that they suggest, before any long job."""
    from dtu_engine.readers.study import preview_study

    with _study(ctx, request) as (inputs, roots):
        return read_apart(FIRST_LOOK, preview_study, inputs, request.sheet, roots)


def match_dataset(ctx: Context, request: DatasetRequest) -> IdMatch:
    """The rules that will match the IDs, and what they leave over, before any long job."""
    from dtu_engine.readers.study import match_study

    with _study(ctx, request) as (inputs, roots):
        return read_apart(WHOLE_FILES, match_study, inputs, request.sheet, roots)


def samples_of(rows: Sheet, lanes: Lanes) -> Sheet:
    """A row per sample, as the dataset will have them, from rows that may be lanes."""
    from dtu_engine.readers.sheet import sheet_from_rows

    return sheet_rows(sheet_from_rows(rows, lanes).samples)


def read_sheet_file(ctx: Context, upload_id: str) -> Sheet:
    """The rows of an uploaded sample sheet, without their paths."""
    from dtu_engine.readers.sheet import read_sheet
    from dtu_engine.readers.study import as_known

    with _study(ctx, DatasetRequest(files=Files(uploads=[upload_id]))) as (inputs, _):
        files = [path for path in inputs.folder.rglob("*") if path.is_file()] if inputs.folder else []
        if len(files) != 1:
            raise InputError("Give the sample sheet as one table or workbook.")
        try:
            return sheet_rows(read_apart(FIRST_LOOK, read_sheet, files[0]).samples)
        except InputError as error:
            raise InputError(as_known(str(error), inputs)) from None


@contextmanager
def _study(ctx: Context, request: DatasetRequest) -> Iterator[tuple[Inputs, Sequence[Path]]]:
    """The request's files in a temporary folder, and the folders that links there may lead into."""
    ctx.require_member()
    stored = request.annotation_id and items.item_folder(ctx, request.annotation_id, annotation.KIND) / "annotation"
    with ctx.database.read() as session:
        staging = plan_staging(ctx.config, session, request.files, ctx.caller.user_id)
    with tempfile.TemporaryDirectory(dir=ctx.config.scratch_dir) as scratch:
        folder = Path(scratch)
        staging.build(folder)
        yield study_inputs(request, folder, stored or None), staging.roots


def create_dataset(ctx: Context, request: DatasetRequest) -> StoredDataset:
    ctx.require_member()
    if bool(request.source_id) == bool(request.files.uploads or request.files.server_paths):
        raise InputError("A dataset is made from files or from a source. Give one of the two.")
    if request.annotation_id:
        items.get_head(ctx, request.annotation_id, annotation.KIND)
    if request.source_id and items.get_head(ctx, request.source_id).kind == annotation.KIND.name:
        raise InputError("An annotation holds no samples. Give it as `annotation_id`, beside the study's files.")
    settings = DatasetSettings(**{name: getattr(request, name) for name in DatasetSettings.model_fields})
    parents = [parent for parent in (request.annotation_id, request.source_id) if parent]
    return items.create_item(ctx, KIND, request.name, settings, parents, request.files)


def request_of(ctx: Context, dataset_id: str) -> DatasetRequest:
    """The request that made a dataset, for its owner to correct and send again."""
    with ctx.database.read() as session:
        row = access.editable(ctx, session, dataset_id, KIND.name)
        parents = {"annotation_id" if p.kind == annotation.KIND.name else "source_id": p.id for p in row.parents}
        return as_recorded(DatasetRequest, {"name": row.name, "files": row.request["files"]} | parents | row.settings)


def get_sheet(ctx: Context, dataset_id: str, version: int | None = None) -> Sheet:
    """Without a version, the newest."""
    with ctx.database.read() as session:
        return sheet_rows_of(session, items.ready(access.readable(ctx, session, dataset_id, KIND.name)), version)


def update_sheet(ctx: Context, dataset_id: str, rows: Sheet, replaces: int | None = None) -> StoredDataset:
    """Add a version of the sheet, unless `replaces` is no longer the newest. Analyses keep the one that they have."""
    from dtu_engine.readers.sheet import sheet_from_rows

    with ctx.database.read() as session:
        access.editable(ctx, session, dataset_id, KIND.name)
    sheet = sheet_from_rows(rows).samples
    with ctx.database.write() as session:
        row = items.ready(access.editable(ctx, session, dataset_id, KIND.name))
        if replaces not in (None, row.sheet_version):
            raise Outdated(
                f"The sheet was saved elsewhere meanwhile, as version {row.sheet_version}. Check that first."
            )
        require_same_samples(DatasetSummary.model_validate(row.summary), list(sheet.index))
        add_version(session, row, sheet_rows(sheet))
    return items.get_item(ctx, dataset_id, KIND)


def require_same_samples(summary: DatasetSummary, names: list[str]) -> None:
    known = {entry["sample"] for entry in summary.sheet}
    if unknown := set(names) - known:
        raise InputError(f"The dataset has no sample {listing(sorted(unknown))}. Keep the samples' names.")
    if missing := known - set(names):
        raise InputError(f"The sheet lacks {listing(sorted(missing))}. Keep every row; an analysis can exclude it.")


def method_problems(ctx: Context, dataset_id: str) -> dict[str, str | None]:
    """For each method, why these data rule it out, or None."""
    return plan.method_problems(items.get_summary(ctx, dataset_id, KIND).report)


def open_assembly(ctx: Context, dataset_id: str) -> BinaryIO:
    path = items.item_folder(ctx, dataset_id, KIND) / ASSEMBLY
    if not path.is_file():
        raise InputError("This dataset has no assembly. Read its alignments again with the option `assemble`.")
    return path.open("rb")

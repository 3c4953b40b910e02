"""Taking an analysis out of the server, and bringing one in."""

from typing import BinaryIO, Literal

from backend.config import GB
from backend.context import Context
from backend.errors import DISK_FULL, TooLarge
from backend.jobs.apart import run_apart
from backend.kinds import analysis
from backend.schemas import Files
from backend.services import items, reliability
from backend.services.analyses import Analysis, result_path
from backend.storage import archive, disk
from backend.storage.models import new_id
from backend.storage.sources import plan_staging
from dtu_engine.errors import InputError
from dtu_engine.results.exports import ResultExport, write_export

ExportName = Literal[ResultExport, "archive.zip"]


def export_analysis(ctx: Context, analysis_id: str, name: ExportName) -> tuple[BinaryIO, str]:
    """An open file and the name to offer it under. It is gone once closed, so a dropped download leaves nothing."""
    result_file = result_path(ctx, analysis_id)
    item = items.get_item(ctx, analysis_id, analysis.KIND)
    if disk.free_bytes(ctx.config.data_dir) - result_file.stat().st_size < ctx.config.min_free_gb * GB / 2:
        raise TooLarge(DISK_FULL)
    target = ctx.config.scratch_dir / f"{new_id()}-{name}"
    try:
        if name == "archive.zip":
            checks = [check.folder for check in reliability.list_checks(ctx, analysis_id)]
            archive.pack_analysis(item.name, item.settings, result_file, target, checks)
        else:
            run_apart(write_export, name, result_file, target)
        return target.open("rb"), f"{item.name[:80]} {name}"
    finally:
        disk.remove(target)


def import_analysis(ctx: Context, files: Files) -> Analysis:
    """Add an exported analysis. It comes without its dataset, so it can be read but not run again."""
    ctx.require_member()
    with ctx.database.read() as session:
        sources = plan_staging(ctx.config, session, files, ctx.caller.user_id).sources
    if len(sources) != 1:
        raise InputError("Give exactly one file: the zip archive of an exported analysis.")
    manifest = archive.read_manifest(sources[0])
    return items.create_item(ctx, analysis.KIND, manifest.name, manifest.settings, files=files, imported=True)

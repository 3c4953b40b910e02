"""Starting reliability checks and reading them. Whoever may see an analysis may see its owner's checks of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from backend.auth import access
from backend.config import GENES_FILE
from backend.context import Context
from backend.errors import Conflict, NotFound
from backend.kinds import analysis
from backend.kinds.reliability import KIND, CheckSettings
from backend.schemas import Id, Item
from backend.services import items
from backend.services.results import open_analysis
from backend.storage.archive import imported_checks
from dtu_engine.analysis.plan import resolve_settings
from dtu_engine.compute.cache import remembered
from dtu_engine.design.model import Design
from dtu_engine.errors import InputError, listing
from dtu_engine.reliability.draws import Resampler
from dtu_engine.reliability.options import Findings, Resampling

TableName = Literal["subsets", "depth", "overlap", "draws", "genes"]


class CheckRequest(CheckSettings, frozen=True):
    analysis_id: Id


@dataclass(frozen=True)
class Check:
    findings: Findings
    folder: Path

    @property
    def shares(self) -> pd.Series:
        """By gene ID, the share of draws that called it."""
        return _shares(self.folder)


def create_check(ctx: Context, request: CheckRequest) -> Item[CheckSettings, Findings]:
    head = items.get_head(ctx, request.analysis_id, analysis.KIND)
    record = items.get_summary(ctx, head.id, analysis.KIND)
    dataset = next((parent for parent in head.parents if parent.kind == "dataset"), None)
    if dataset is None:
        raise Conflict(f"A check repeats '{head.name}' on its dataset, which is gone or not shared with you.")
    pairs = [contrast.name for contrast in record.contrasts if contrast.reference is not None]
    contrast = request.contrast or next(iter(pairs), None)
    if contrast not in pairs:
        raise InputError(f"Reliability is checked for a comparison of two groups: {listing(pairs) or 'there is none'}.")
    for method in request.also:
        resolve_settings(record.imported, record.requested.model_copy(update={"method": method}))
    _check_sizes(open_analysis(ctx, head.id).design, contrast, request)
    settings = CheckSettings(**request.model_dump(exclude={"analysis_id"}) | {"contrast": contrast})
    return items.create_item(
        ctx,
        KIND,
        f"Reliability of {head.name}"[:200],
        settings,
        [head.id, dataset.id],
        sheet_version=head.sheet_version,
    )


def _check_sizes(design: Design, contrast: str | None, options: Resampling) -> None:
    """Draws one subset of each size, so that what cannot work is refused before it is queued."""
    from dtu_engine.reliability.resampling import draw_sizes

    one = replace(design, contrasts=tuple(each for each in design.contrasts if each.name == contrast))
    draw_sizes(Resampler(one, np.random.default_rng(0)), options.model_copy(update={"draws": 1}))


def list_checks(ctx: Context, analysis_id: str) -> list[Check]:
    """The newest finished check of each contrast, newest first. An imported analysis has those that it came with."""
    with ctx.database.read() as session:
        row = access.readable(ctx, session, analysis_id, analysis.KIND.name)
        checks = [
            Check(Findings.model_validate(child.summary), ctx.config.items_dir / child.id)
            for child in sorted(row.children, key=lambda child: child.created, reverse=True)
            if (child.kind, child.state) == (KIND.name, "ready")
            and (child.owner_id == row.owner_id or access.sees(ctx.caller, child))
        ]
    checks += [Check(*found) for found in imported_checks(ctx.config.items_dir / row.id)]
    newest: dict[str, Check] = {}
    for check in checks:
        newest.setdefault(check.findings.contrast, check)
    return list(newest.values())


def latest_check(ctx: Context, analysis_id: str, contrast: str | None = None) -> Check | None:
    """The newest finished check of an analysis; with `contrast`, of that contrast."""
    return next((each for each in list_checks(ctx, analysis_id) if contrast in (None, each.findings.contrast)), None)


def require_check(ctx: Context, analysis_id: str, contrast: str | None) -> Check:
    if check := latest_check(ctx, analysis_id, contrast):
        return check
    raise NotFound("This analysis has no finished reliability check. Start one with POST /api/reliability.")


@remembered
def _shares(folder: Path) -> pd.Series:
    return pd.read_parquet(folder / GENES_FILE).set_index("gene_id")["share_called"]

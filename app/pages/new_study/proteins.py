"""A genome or an HMM library among a study's files goes to the library without a second upload."""

import posixpath
import time

import dash
from dash import html
from dash.development.base_component import Component

from app.components.actions import action, action_button
from app.components.layout import row
from app.components.protein_choice import protein_card
from app.pages.new_study.draft import Draft, load_draft, study_files
from app.pages.new_study.files import CHANGES
from app.pages.proteins import add_to_library
from backend.context import Context
from backend.errors import NotFound
from backend.kinds import domains, genome
from backend.schemas import Files
from backend.services import drafts, folders, uploads
from dtu_engine.readers.preview import Preview

PROTEINS = "study-proteins"
_OFFERS = "study-protein-offers"


def study_protein_card(context: Context, draft: Draft) -> Component:
    return protein_card(context, draft.proteins, html.Div(id=_OFFERS))


def offer_dropped(context: Context, draft: Draft, files: list[uploads.Upload], found: Preview) -> None:
    offers = [
        action_button(f"Use {posixpath.basename(path)} {use}", use_dropped, batch=draft.batch, kind=kind, path=path)
        for kind, paths, use in (
            (genome.KIND.name, found.spare_sequences, "as the genome"),
            (domains.KIND.name, found.hmm_libraries, "for domains"),
        )
        for path in paths
        if _unused(context, draft, files, path)
    ]
    dash.set_props(_OFFERS, {"children": row(*offers), "hidden": not offers})


def _unused(context: Context, draft: Draft, files: list[uploads.Upload], path: str) -> Files | None:
    """One of the study's files, unless it has gone to the library already."""
    for file in files:
        if file.path == path:
            return Files(uploads=[file.id], server_paths=[]) if file.complete and not file.in_use else None
    on_server = None if path in draft.kept else folders.picked_file(context, draft.paths, path)
    return Files(uploads=[], server_paths=[on_server]) if on_server else None


@action
def use_dropped(context: Context, batch: str, kind: str, path: str) -> None:
    draft = load_draft(context, batch)
    file = _unused(context, draft, study_files(context, draft), path)
    if file is None:
        raise NotFound(f"'{path}' is no longer among this study's files.")
    kept = add_to_library(context, kind, path, file)
    if kind == genome.KIND.name:
        draft.proteins["genome_id"] = kept.id
    else:
        draft.proteins["domain_ids"] = [*draft.proteins.get("domain_ids", ()), kept.id]
    drafts.set_values(context, batch, proteins=draft.proteins, kept=[*draft.kept, path])
    dash.set_props(PROTEINS, {"children": study_protein_card(context, draft)})
    dash.set_props(CHANGES, {"data": {"at": time.time()}})

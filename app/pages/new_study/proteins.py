"""A genome or an HMM library that was dropped with a study goes to the library without a second upload."""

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
from backend.services import drafts, uploads
from dtu_engine.readers.preview import Preview

PROTEINS = "study-proteins"
_OFFERS = "study-protein-offers"


def study_protein_card(context: Context, draft: Draft) -> Component:
    return protein_card(context, draft.proteins, html.Div(id=_OFFERS))


def offer_dropped(draft: Draft, files: list[uploads.Upload], found: Preview) -> None:
    fresh = {file.path for file in files if file.complete and not file.in_use}
    offers = [
        action_button(f"Use {posixpath.basename(path)} {use}", use_dropped, batch=draft.batch, kind=kind, path=path)
        for kind, paths, use in (
            (genome.KIND.name, found.spare_sequences, "as the genome"),
            (domains.KIND.name, found.hmm_libraries, "for domains"),
        )
        for path in paths
        if path in fresh
    ]
    dash.set_props(_OFFERS, {"children": row(*offers), "hidden": not offers})


@action
def use_dropped(context: Context, batch: str, kind: str, path: str) -> None:
    draft = load_draft(context, batch)
    upload = next((file for file in study_files(context, draft) if file.path == path), None)
    if upload is None:
        raise NotFound(f"'{path}' is no longer among this study's files.")
    kept = add_to_library(context, kind, path, Files(uploads=[upload.id], server_paths=[]))
    if kind == genome.KIND.name:
        draft.proteins["genome_id"] = kept.id
    else:
        draft.proteins["domain_ids"] = [*draft.proteins.get("domain_ids", ()), kept.id]
    drafts.set_values(context, batch, proteins=draft.proteins)
    dash.set_props(PROTEINS, {"children": study_protein_card(context, draft)})
    dash.set_props(CHANGES, {"data": {"at": time.time()}})

"""Adding gene sets, their own page, and the controls that choose among them."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from dash import Input, Output, dcc, html, no_update
from dash.development.base_component import Component

from app.components.actions import action, action_button
from app.components.controls import picker, switch
from app.components.items import item_actions, item_url, job_progress, unfinished_page
from app.components.layout import alert, card, counted, disclosure, facts, link_button, muted, notes, page_header, row
from app.components.upload import dropzone
from app.pages.analysis.frame import redraws
from app.routing import callback, page, redraw, set_title, url
from backend.context import Context, current_context
from backend.kinds.gene_sets import KIND
from backend.schemas import Files, ItemHead
from backend.services import gene_sets, items, uploads
from dtu_engine.enrichment.read import set_format
from dtu_engine.errors import InputError

SECTION = "Compare"
SEARCHABLE: dict[str, Any] = {"filter": True, "floatingFilter": True, "suppressFloatingFilterButton": True}
"""Gives a column of a grid a search box."""
_BATCH = "gene-sets"
_ALL = "All collections"
_WHERE_FROM = (
    "This page shows the pathways and functions in which the hits gather. It needs gene sets for your organism, which "
    "you add once: a GMT file from MSigDB or Reactome, or the two files of geneontology.org."
)


def crumbs() -> list[tuple[str, str]]:
    return [(SECTION, url("/comparisons"))] if current_context().caller.signed_in else []


def _waiting(context: Context) -> list[uploads.Upload]:
    return [upload for upload in uploads.list_uploads(context, _BATCH) if upload.complete and not upload.in_use]


def _name(upload: uploads.Upload) -> PurePosixPath:
    return PurePosixPath(PurePosixPath(upload.path).name.removesuffix(".gz"))


def _format(context: Context, upload: uploads.Upload) -> str:
    """A file that cannot be read goes to a job of its own, which says why."""
    try:
        return set_format(context.config.uploads_dir / upload.id)
    except InputError:
        return "gmt"


def sets_dropzone(context: Context) -> list[Any]:
    if not context.caller.signed_in:
        return []
    hint = "A GMT file, or the Gene Ontology's go-basic.obo together with your organism's GAF file. Gzipped or not."
    added = dcc.Input(id="sets-added", type="hidden")
    zone = html.Div(
        [
            dropzone("sets-drop", _BATCH, "Drop gene sets", hint, folders=False, elsewhere=add_waiting_sets),
            html.Div(added, hidden=True),
        ]
    )
    if not (waiting := _waiting(context)):
        return [zone]
    words = html.Div(f"{waiting[0].path} is here. GO needs both the OBO and the GAF file: drop the other.")
    discard = html.Div(action_button("Discard", discard_sets, look="quiet"), className="actions")
    return [zone, alert(html.Div([words, discard], className="reminder"))]


def more_sets(context: Context) -> Component | None:
    """The dropzone, folded unless one of GO's files waits for the other."""
    blocks = sets_dropzone(context)
    return disclosure("Add gene sets", *blocks, opened=len(blocks) > 1) if blocks else None


@action
def discard_sets(context: Context) -> None:
    for upload in _waiting(context):
        uploads.delete_upload(context, upload.id)
    redraw()


@callback(Output("sets-added", "value"), Input("sets-drop", "data"), prevent_initial_call=True)
def add_sets(context: Context, _changed: Any) -> Any:
    """The page turns to the new library."""
    if made := add_waiting_sets(context):
        return made[-1]
    redraw()
    return no_update


@action
def add_waiting_sets(context: Context) -> list[str]:
    """Each GMT file is a library. GO's two files make one, once both are there."""
    waiting = _waiting(context)
    formats = [_format(context, each) for each in waiting]
    ontologies, annotations = (
        [each for each, format in zip(waiting, formats, strict=True) if format == wanted] for wanted in ("obo", "gaf")
    )
    groups = [(_name(each).stem, [each]) for each in waiting if each not in ontologies + annotations]
    if ontologies and annotations:
        groups.append((f"GO, {_name(annotations[0]).stem}", ontologies + annotations))
    made = []
    for name, group in groups:
        request = gene_sets.GeneSetsRequest(name=name[:200], files=Files(uploads=[each.id for each in group]))
        made.append(gene_sets.create_gene_sets(context, request).id)
    return made


@page("/gene-sets/{sets_id}", "Gene sets", section=SECTION)
def library_page(context: Context, sets_id: str) -> list[Any]:
    item = items.get_item(context, sets_id, KIND)
    if item.summary is None:
        return unfinished_page(context, item)
    set_title(item.name)
    sizes = [(name, counted(size, "set")) for name, size in item.summary.collections.items()]
    return [
        page_header(item.name, item.headline, crumbs=crumbs(), actions=[item_actions(context, item)]),
        card(facts([*sizes, *item.summary.checksums.items()]), notes(item.summary.notes)),
        muted("To test these sets, open the Gene sets tab of an analysis or a comparison."),
    ]


@dataclass(frozen=True)
class Chooser:
    """The libraries that the visitor may use, and the one in use: as the address says, or else the newest."""

    context: Context
    offered: list[ItemHead]
    chosen: ItemHead | None
    collections: list[str]
    collection: str | None

    @classmethod
    def open(cls, context: Context, sets: str | None, collection: str | None) -> "Chooser":
        offered = [each for each in items.list_items(context, KIND) if each.state == "ready" or each.id == sets]
        chosen = next((each for each in offered if each.id == sets), next(iter(offered), None))
        summary = items.get_item(context, chosen.id, KIND).summary if chosen else None
        collections = list(summary.collections) if summary else []
        return cls(context, offered, chosen, collections, collection if collection in collections else None)

    def instead(self) -> list[Any] | None:
        """What to show while there is nothing to test."""
        if self.chosen is None:
            zone = sets_dropzone(self.context)
            return [alert(_WHERE_FROM), *zone] if zone else [alert("No gene sets are shared with you.")]
        return None if self.chosen.state == "ready" else [job_progress(self.chosen), *sets_dropzone(self.context)]

    def controls(self, genes: list[tuple[str, str]], pick: str, correction: bool) -> Component:
        assert self.chosen is not None
        libraries = [{"value": each.id, "label": each.name} for each in self.offered]
        branches = [_ALL, *self.collections]
        return row(
            picker("sets-library", "Sets", libraries, self.chosen.id, 260),
            picker("sets-collection", "From", branches, self.collection or _ALL, 220) if len(branches) > 2 else None,
            switch("sets-pick", genes, pick),
            switch("sets-correction", [("true", "Corrected"), ("false", "Plain Fisher")], str(correction).lower()),
            link_button("About these sets", item_url(self.chosen), look="quiet"),
        )


def method_words(correction: bool) -> str:
    if correction:
        return "Fisher's test against the tested genes, allowing for more reads or features making a call easier."
    return "Fisher's test against the tested genes. Sets of long or highly expressed genes can come out by that alone."


for _control, _parameter in {
    "added": "sets",
    "library": "sets",
    "collection": "collection",
    "pick": "pick",
    "correction": "correction",
}.items():
    redraws(f"sets-{_control}", _parameter)

"""The library of genomes and domain files, which say what the switches of any analysis do to proteins."""

import threading
from pathlib import PurePosixPath
from typing import Any

from dash import Input

from app.components.actions import action
from app.components.folder_picker import picker_button
from app.components.items import item_actions, item_table, unfinished_page
from app.components.layout import card, columns, facts, muted, page_header, table
from app.components.upload import dropzone
from app.routing import callback, page, redraw, set_title, url
from backend.context import Context
from backend.errors import NotFound
from backend.kinds import analysis, domains, genome
from backend.schemas import Files
from backend.services import items, proteins, uploads

TITLE = "Genomes and domains"
_KINDS = {kind.name: kind for kind in (genome.KIND, domains.KIND)}
"""By the name of their uploads' batch, too."""
_ADDING = threading.Lock()
_SOURCES = [
    ("Genome", "The FASTA file of your annotation's build, from Ensembl (dna.primary_assembly), GENCODE or NCBI."),
    ("Transcripts", "In place of a genome: the FASTA file that salmon or kallisto was indexed with."),
    ("Pfam", "Pfam-A.hmm.gz, from ftp.ebi.ac.uk/pub/databases/Pfam/current_release. It needs a genome."),
    (
        "UniProt track",
        "In the UCSC Table Browser, the track UniProt and its table unipDomain, unipLocSignal or unipLocTransMemb, "
        "with all fields. It needs no genome and no search.",
    ),
    (
        "Other tools",
        "Run pfam_scan, InterProScan (TSV), SignalP, DeepTMHMM (GFF3) or IUPred on the proteins that the tab "
        "Switches exports, and add their output unchanged.",
    ),
]


@page("/proteins", TITLE, section="Annotations")
def protein_library(context: Context) -> list[Any]:
    add_uploaded_proteins(context)

    def shelf(name: str, title: str, hint: str) -> Any:
        store = f"{name}-upload"
        return dropzone(
            store,
            name,
            title,
            hint,
            folders=False,
            elsewhere=add_uploaded_proteins,
            extra=[picker_button(context, store)],
        )

    listed = [each for kind in _KINDS.values() for each in items.list_items(context, kind)]
    crumbs = [("Annotations", url("/annotations"))]
    return [
        page_header(TITLE, "Add them once, then choose them for any analysis.", crumbs=crumbs),
        columns(
            shelf(genome.KIND.name, "Drop a genome", "FASTA of the genome or the transcripts, gzipped or not."),
            shelf(domains.KIND.name, "Drop domain files", "An HMM library, a UniProt track or another tool's output."),
        ),
        card(item_table(listed)) if listed else None,
        card(table(["File", "Where to get it"], _SOURCES), title="Sources", subtitle="This server downloads nothing."),
    ]


def add_to_library(context: Context, kind: str, path: str, files: Files) -> proteins.Kept:
    name = PurePosixPath(path).name.removesuffix(".gz")[:200]
    return proteins.create_kept(context, _KINDS[kind], proteins.KeptRequest(name=name, files=files))


@action
def add_uploaded_proteins(context: Context) -> None:
    with _ADDING:
        for kind in _KINDS:
            for upload in uploads.list_uploads(context, kind):
                if upload.complete and not upload.in_use:
                    add_to_library(context, kind, upload.path, Files(uploads=[upload.id], server_paths=[]))


def _adds_from_server(kind: str) -> None:
    @callback(Input(f"{kind}-upload", "data"), prevent_initial_call=True)
    def add_from_server(context: Context, change: dict[str, Any]) -> None:
        redraw()
        for path in change.get("add", ()):
            add_to_library(context, kind, path, Files(uploads=[], server_paths=[path]))


for _kind in _KINDS:
    _adds_from_server(_kind)


@page("/proteins/{item_id}", TITLE, section="Annotations")
def kept_page(context: Context, item_id: str) -> list[Any]:
    if (kind := _KINDS.get(items.get_head(context, item_id).kind)) is None:
        raise NotFound("This is no genome or domain file.")
    item = items.get_item(context, item_id, kind)
    if item.summary is None:
        return unfinished_page(context, item)
    set_title(item.name)
    users = items.list_items(context, analysis.KIND, parent=item.id)
    return [
        page_header(item.name, crumbs=[(TITLE, url("/proteins"))], actions=[item_actions(context, item)]),
        card(facts([("File", item.summary.file), ("Holds", item.summary.holds), ("Checksum", item.summary.checksum)])),
        card(
            item_table(users) if users else muted("None yet. Choose it when you start one."),
            title="Analyses that use it",
        ),
    ]

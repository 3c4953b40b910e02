"""Genomes and domain files, which are added once and then serve any analysis."""

from collections.abc import Iterable
from typing import Any

from pydantic import Field

from backend.context import Context
from backend.kinds import Kind, domains, genome
from backend.kinds._kept import KeptFile, KeptSettings
from backend.schemas import Files, Id, Item, ItemRef, Name, Request
from backend.services import items
from dtu_engine.errors import InputError

Kept = Item[KeptSettings, KeptFile]


class KeptRequest(Request):
    name: Name
    files: Files = Field(description="One file, gzipped or not.")


class ProteinChoice(Request):
    genome_id: Id | None = Field(default=None, description="A stored genome, for reading frames and proteins.")
    domain_ids: list[Id] = Field(default=[], max_length=20, description="Stored HMM libraries or other domain files.")


def create_kept(ctx: Context, kind: Kind[KeptSettings, KeptFile], request: KeptRequest) -> Kept:
    ctx.require_member()
    if len(request.files.uploads) + len(request.files.server_paths) != 1:
        raise InputError(f"A {kind.label.lower()} is one file. Give exactly one.")
    return items.create_item(ctx, kind, request.name, KeptSettings(), files=request.files)


def simulated_domains(ctx: Context, simulation_id: str, name: str) -> Kept:
    return items.create_item(ctx, domains.KIND, name, KeptSettings(), [simulation_id])


def chosen_items(ctx: Context, choice: ProteinChoice) -> list[str]:
    """The IDs of the chosen items. A library that cannot be searched is refused now, and not after the test."""
    genomes = [items.get_head(ctx, id, genome.KIND) for id in filter(None, [choice.genome_id])]
    files = [items.get_item(ctx, id, domains.KIND) for id in choice.domain_ids]
    for file in files:
        if file.summary and file.summary.needs_genome and not genomes:
            raise InputError(f"Searching '{file.name}' needs the proteins. Also choose a genome.")
    return [each.id for each in (*genomes, *files)]


def choice_of(parents: Iterable[ItemRef]) -> dict[str, Any]:
    """The fields of the `ProteinChoice` that an analysis with these parents was made with."""
    parents = list(parents)
    return {
        "genome_id": next((parent.id for parent in parents if parent.kind == genome.KIND.name), None),
        "domain_ids": [parent.id for parent in parents if parent.kind == domains.KIND.name],
    }

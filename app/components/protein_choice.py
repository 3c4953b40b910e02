"""The choice of a genome and domain files, in the forms that start an analysis."""

from collections.abc import Mapping, Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component

from app.components.forms import field_id, form_values
from app.components.layout import card, link
from app.routing import url
from backend.context import Context
from backend.kinds import Kind, domains, genome
from backend.services import items

FORM = "analysis-library"
FIELDS = field_id(FORM)


def protein_card(context: Context, chosen: Mapping[str, Any], *more: Any, actions: Sequence[Any] = ()) -> Component:
    """`chosen` has the fields of a `ProteinChoice`."""

    def offered(kind: Kind[Any, Any]) -> dict[str, str]:
        return {
            each.id: each.name for each in items.list_items(context, kind) if each.state not in ("failed", "cancelled")
        }

    def look(name: str, label: str, names: dict[str, str]) -> dict[str, Any]:
        data = [{"value": id, "label": text} for id, text in names.items()]
        placeholder = "Choose" if names else "None in the library"
        return {"id": field_id(FORM, name), "label": label, "data": data, "placeholder": placeholder, "clearable": True}

    genomes, files = offered(genome.KIND), offered(domains.KIND)
    first = chosen.get("genome_id")
    controls = [
        dmc.Select(value=first if first in genomes else None, **look("genome_id", "Genome", genomes)),
        dmc.MultiSelect(
            value=[id for id in chosen.get("domain_ids", ()) if id in files], **look("domain_ids", "Domains", files)
        ),
    ]
    words = (
        "Optional, with an annotation: they add the reading frames of novel isoforms, and the domains gained and lost. "
    )
    library = [link("Add files to the library", url("/proteins"), target="_blank"), ", then reload this page."]
    return card(
        html.Div(controls, className="form"), *more, title="Proteins", subtitle=[words, *library], actions=actions
    )


def read_protein_choice() -> dict[str, Any]:
    """Inside a callback that listens to `FIELDS`: the fields of a `ProteinChoice` that are set."""
    return {name: value for name, value in form_values(FORM).items() if value}

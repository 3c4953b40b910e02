"""The list of comparisons and gene sets, and the form that starts a comparison."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, State, dcc
from pydantic import BaseModel, Field

from app.components.forms import field_id, model_form, read_form
from app.components.items import item_table, item_url
from app.components.layout import (
    button,
    card,
    empty_state,
    link_button,
    page_header,
    row,
    spinning,
    stack,
)
from app.components.progress import watcher
from app.components.upload import batch_of, current_uploads, dropzone, file_card, file_choice
from app.pages.comparisons.library import SECTION, crumbs, sets_dropzone
from app.pages.scoring.simulations import item_choices
from app.routing import Nav, callback, navigate, page, url
from backend.context import Context
from backend.kinds import analysis, comparison, gene_sets
from backend.schemas import Files
from backend.services import comparisons, items
from dtu_engine.analysis.plan import method_problems
from dtu_engine.catalog.methods import METHODS
from dtu_engine.catalog.papers import MEHMOOD_METHODS
from dtu_engine.comparison.names import is_gene_list, split_names
from dtu_engine.settings import MethodName

_FORM = "comparison"


class _Choices(BaseModel):
    name: str = Field("Comparison", title="Name")
    analysis_ids: list[str] = Field([], title="Analyses", description="Each contrast counts as a result.")
    also: list[MethodName] = Field(
        [], title="Other methods to run", description="With the data and settings of the first analysis."
    )
    validated_file: str | None = Field(None, title="Or a file that lists them", description="One of the files above.")


@page("/comparisons", SECTION, nav=Nav(SECTION, "compare", 10))
def comparisons_page(context: Context) -> list[Any]:
    context.require_member()
    listed, libraries = (items.list_items(context, kind) for kind in (comparison.KIND, gene_sets.KIND))
    start = link_button("New comparison", url("/comparisons/new"), symbol="plus", primary=True)
    none = empty_state("No comparisons yet", "Set analyses beside each other, or beside other tools.", symbol="compare")
    words = "Add them once, then test them in any analysis or comparison."
    return [
        page_header(SECTION, "Where methods agree, and which gene sets they point to.", actions=[start]),
        card(item_table(listed, watch=False) if listed else none, title="Comparisons"),
        card(item_table(libraries, watch=False), title="Gene sets", subtitle=words) if libraries else None,
        *sets_dropzone(context),
        watcher([*listed, *libraries]),
    ]


@page("/comparisons/new", "New comparison", section=SECTION)
def new_comparison(context: Context, analysis_id: str | None = None, like: str | None = None) -> list[Any]:
    """From an analysis, it starts with that one and the others of its dataset."""
    context.require_member()
    batch, offered = batch_of(context, like, "results"), items.list_items(context, analysis.KIND)
    values: dict[str, Any] = {}
    has_alignments = True
    methods = {name: method for name, method in METHODS.items() if method.of_usage}
    if analysis_id:
        head, record = items.get_head(context, analysis_id), items.get_summary(context, analysis_id, analysis.KIND)
        siblings = [
            each.id for each in offered if each.state == "ready" and head.parents and each.parents == head.parents
        ]
        values = {"analysis_ids": list(dict.fromkeys([head.id, *siblings]))[:8]}
        own, problems = METHODS[record.settings.method], method_problems(record.imported)
        methods = {
            name: each
            for name, each in METHODS.items()
            if each != own and each.of_usage == own.of_usage and not problems[name]
        }
        has_alignments = record.imported.has_alignments and own.of_usage
    if like:
        earlier = items.get_item(context, like, comparison.KIND)
        ready = {each.id for each in offered if each.state == "ready"}
        kept = [parent for parent in items.origin_of(context, like).parents if parent in ready]
        values = {"name": earlier.name, "analysis_ids": kept} | earlier.settings.model_dump()
    files = current_uploads(context, batch)
    choices: dict[str, list[Any]] = {
        "analysis_ids": item_choices(offered),
        "also": [{"value": name, "label": method.label} for name, method in methods.items()],
        "validated_file": [file.path for file in files],
    }
    wide = {"searchable": True, "style": {"gridColumn": "1 / -1"}}
    props: dict[str, Any] = {
        "analysis_ids": wide,
        "also": wide,
        "validated_file": {"placeholder": "None"},
    }

    def fields(*names: str) -> Any:
        return model_form(_FORM, _Choices, values, only=names, choices=choices, props=props)

    hint = "Output of rMATS, SUPPA, MAJIQ, LeafCutter, DEXSeq, cuffdiff or dtu run, or any table of genes and p-values."
    return [
        page_header("New comparison", "Any analyses and imported results for the same genes.", crumbs=crumbs()),
        card(
            fields("analysis_ids", "also"),
            title="Results on this server",
            actions=[button("Ten published tools", "comparison-ten", variant="default")] if has_alignments else [],
        ),
        dropzone("comparison-drop", batch, "Drop other tools' results here", hint),
        stack(file_card(files, "comparison-drop"), id="comparison-files"),
        card(
            gene_box("comparison-validated", " ".join(values.get("validated", ()))),
            fields("validated_file"),
            title="Validated genes",
            subtitle="Optional: genes known to change, as from RT-PCR.",
        ),
        card(fields("name"), row(button("Compare", "comparison-start", symbol="compare"))),
        dcc.Store(id="comparison-batch", data=batch),
    ]


@callback(
    Output(field_id(_FORM, "also"), "value"),
    Input("comparison-ten", "n_clicks"),
    State(field_id(_FORM, "also"), "data"),
    prevent_initial_call=True,
)
def choose_ten_tools(context: Context, _clicks: int, offered: list[dict[str, str]]) -> list[str]:
    """Those of Mehmood et al. (2020). The analysis's own method is not offered again."""
    return [choice["value"] for choice in offered if choice["value"] in MEHMOOD_METHODS]


def gene_box(id: str, value: str = "") -> Any:
    hint = "With spaces, commas or new lines between them"
    return dmc.Textarea(
        id=id, value=value, label="IDs or symbols", placeholder=hint, autosize=True, minRows=2, maxRows=6
    )


@callback(
    Output("comparison-files", "children"),
    Output(field_id(_FORM, "validated_file"), "data"),
    Output(field_id(_FORM, "validated_file"), "value"),
    Input("comparison-drop", "data"),
    State("comparison-batch", "data"),
    State(field_id(_FORM, "validated_file"), "value"),
    prevent_initial_call=True,
)
def list_files(context: Context, _changed: Any, batch: str, validated: str | None) -> tuple[Any, ...]:
    files = current_uploads(context, batch)
    return file_card(files, "comparison-drop"), *file_choice(context, files, validated, is_gene_list)


@callback(
    Input("comparison-start", "n_clicks"),
    State(field_id(_FORM), "value"),
    State("comparison-validated", "value"),
    State("comparison-batch", "data"),
    prevent_initial_call=True,
    running=spinning("comparison-start"),
)
def start_comparison(context: Context, _clicks: int, _values: list[Any], pasted: str | None, batch: str) -> None:
    files, chosen = current_uploads(context, batch), read_form(_FORM, _Choices)
    request = comparisons.ComparisonRequest(
        files=Files(uploads=[file.id for file in files]), validated=split_names(pasted or ""), **dict(chosen)
    )
    navigate(item_url(comparisons.create_comparison(context, request)))

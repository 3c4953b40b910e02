"""A new analysis of a stored dataset, from scratch or like an earlier one."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, State, dcc, html
from dash.development.base_component import Component
from pydantic import ValidationError

from app.components.analysis_form import NAME, Study, plan_panel, read_settings, run_id, settings_cards, settings_fields
from app.components.drafts import draft_parts, keeps_draft
from app.components.items import item_url, unfinished_page
from app.components.layout import alert, link, link_button, page_header, spinning, stack
from app.components.protein_choice import FIELDS, protein_card, read_protein_choice
from app.routing import callback, navigate, page, remember, url
from backend.context import Context
from backend.errors import NotFound
from backend.kinds import analysis
from backend.kinds import dataset as dataset_kind
from backend.schemas import ItemHead, SheetVersion
from backend.services import analyses, datasets, drafts, items, proteins
from backend.storage.models import new_id
from dtu_engine.errors import InputError
from dtu_engine.settings import Settings, as_recorded

FORM = "analysis"
RUN = run_id(FORM)


@page("/analyses/new", "New analysis", section="Home")
def new_analysis_page(
    context: Context,
    dataset: str | None = None,
    like: str | None = None,
    sheet: SheetVersion | None = None,
    draft: str = "",
) -> list[Any]:
    """`sheet` is the version of the sample sheet to use, if not the newest."""
    context.require_member()
    earlier = items.get_item(context, like, analysis.KIND) if like else None
    dataset = dataset or next(
        (each.id for each in (earlier.parents if earlier else ()) if each.kind == "dataset"), None
    )
    if dataset is None:
        raise NotFound("An analysis needs a dataset, and this one's is deleted or not shared with you.")
    data = items.get_item(context, dataset, dataset_kind.KIND)
    if data.summary is None:
        return unfinished_page(context, data)
    version = sheet or data.sheet_version
    study = Study(sheet=datasets.get_sheet(context, data.id, version), report=data.summary.report)
    stored = drafts.get_draft(context, f"analysis-{draft or new_id()}")
    remember(draft=stored.key.removeprefix("analysis-"))
    settings = stored.values.get("settings", earlier.settings.model_dump() if earlier else {})
    about = f"Filled in from {earlier.name}, which stays as it is." if earlier else data.headline
    edit = (
        [link_button("Edit the samples", url("/datasets", data.id, "samples"), symbol="edit")] if data.can_edit else []
    )
    name = dmc.TextInput(
        id=NAME, label="Name", value=stored.values.get("name", ""), placeholder="From the dataset and the method"
    )
    reread = url("/datasets/new", like=data.id, source=study.report.unread_alignments)
    if not data.can_edit:  # Only its owner has the dataset's files.
        study.report = study.report.model_copy(update={"unread_alignments": None})
    library = stored.values.get("proteins", proteins.choice_of(earlier.parents if earlier else ()))
    protein_choice = protein_card(context, library) if study.report.has_annotation else None
    cards = settings_cards(study, as_recorded(Settings, settings), reread)
    return [
        page_header("New analysis", about, crumbs=[("Home", url("/")), (data.name, item_url(data))], actions=edit),
        _sheet_note(data, earlier, version),
        html.Div([stack(*cards, protein_choice), plan_panel(RUN, study, name)], className="with-panel"),
        dcc.Store(id="analysis-dataset", data={"dataset_id": data.id, "sheet_version": version}),
        draft_parts(FORM, stored),
    ]


def _sheet_note(data: ItemHead, earlier: ItemHead | None, version: int | None) -> Component | None:
    def way_to(label: str, wanted: int | None) -> Component:
        return link(label, url("/analyses/new", dataset=data.id, like=earlier and earlier.id, sheet=wanted))

    if version != data.sheet_version:
        words = f"This uses version {version} of the sample sheet, which has been edited since. "
        return alert([words, way_to("Use the newest", None)], "warning")
    if earlier and earlier.sheet_version not in (None, version):
        words = f"The sample sheet has been edited since {earlier.name} ran, and this analysis uses the new one. "
        return alert([words, way_to("Use the earlier sheet", earlier.sheet_version)], "warning")
    return None


@keeps_draft(
    FORM, State(NAME, "value"), State("analysis-dataset", "data"), State(FIELDS, "value"), *settings_fields(State)
)
def analysis_entries(_context: Context, name: str, *_fields: Any) -> dict[str, Any]:
    entries = {"name": name, "proteins": read_protein_choice()}
    try:
        return entries | {"settings": read_settings().model_dump(mode="json")}
    except (InputError, ValidationError):
        return entries


@callback(
    Input(RUN, "n_clicks"),
    State("analysis-dataset", "data"),
    State(NAME, "value"),
    State(FIELDS, "value"),
    *settings_fields(State),
    prevent_initial_call=True,
    running=spinning(RUN),
)
def start_analysis(context: Context, _clicks: int, data: dict[str, Any], name: str | None, *_fields: Any) -> None:
    request = analyses.AnalysisRequest(
        name=(name or "").strip() or None, settings=read_settings(), **data, **read_protein_choice()
    )
    navigate(item_url(analyses.create_analysis(context, request)))

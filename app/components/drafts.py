"""Forms that keep what is entered in them on the server. See backend/services/drafts.py and static/forms.js."""

from collections.abc import Callable
from typing import Any

from dash import Input, Output, State, dcc, html
from dash.development.base_component import Component

from app.routing import Function, callback, clientside_callback
from backend.context import Context
from backend.services import drafts


def draft_parts(form: str, draft: drafts.Draft) -> Component:
    """What a page must hold whose `form` was filled in from `draft`."""
    clock: dict[str, Any] = {"data-draft-clock": f"{form}-clock"}
    stores = [dcc.Store(id=f"{form}-tab", data=draft.new_tab().model_dump()), dcc.Store(id=f"{form}-clock")]
    return html.Div(stores, hidden=True, **clock)


def tab_state(form: str) -> State:
    """Gives a `drafts.Tab` as a dictionary."""
    return State(f"{form}-tab", "data")


def keeps_draft(form: str, *watched: State) -> Callable[[Function], Function]:
    """Whenever one of `watched` changes, store in the draft what `entries(context, *their values)` returns."""

    def register(entries: Function) -> Function:
        inputs = [Input(each.component_id, each.component_property) for each in watched]
        clock = f"{form}-clock"
        clientside_callback("() => performance.now()", Output(clock, "data"), *inputs, prevent_initial_call=True)

        @callback(Input(clock, "data"), tab_state(form), *watched, prevent_initial_call=True)
        def save(context: Context, sent: float, tab: Any, *values: Any) -> None:
            drafts.save_entries(context, drafts.Tab.model_validate(tab), float(sent), entries(context, *values))

        return entries

    return register

"""The list of benchmarks, evaluations and simulations."""

from typing import Any

from app.components.items import item_table
from app.components.layout import card, empty_state, link_button, page_header
from app.components.progress import watcher
from app.routing import Nav, page, url
from backend.context import Context, current_context
from backend.kinds import benchmark, evaluation, simulation
from backend.services import items

SECTION = "Benchmarks"


def crumbs() -> list[tuple[str, str]]:
    return [(SECTION, url("/benchmarks"))] if current_context().caller.signed_in else []


@page("/benchmarks", SECTION, nav=Nav(SECTION, "flask", 30))
def overview(context: Context) -> list[Any]:
    start = link_button("New simulation", url("/simulations/new"), symbol="flask", primary=True)
    header = page_header(
        SECTION,
        "Which bins, filter and method work best for your organism and depth? Try them where the truth is known.",
        actions=[link_button("Score results", url("/evaluations/new"), symbol="target"), start],
    )
    listed = {
        "Benchmarks": items.list_items(context, benchmark.KIND),
        "Evaluations": items.list_items(context, evaluation.KIND),
        "Simulations": items.list_items(context, simulation.KIND),
    }
    cards = [card(item_table(heads, watch=False), title=title) for title, heads in listed.items() if heads]
    words = "Simulate a study like yours, and see how many true switches each method finds and how many false ones."
    nothing = card(empty_state("Nothing simulated yet", words, start, symbol="flask"))
    return [header, *(cards or [nothing]), watcher(head for heads in listed.values() for head in heads)]

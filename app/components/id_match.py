"""The IDs that only one side of a match has."""

from dash.development.base_component import Component

from app.components.layout import disclosure, muted
from dtu_engine.import_report import MAX_LISTED

MAX_SHOWN = 200


def leftovers(by_heading: dict[str, list[str]], totals: dict[str, int] | None = None) -> list[Component]:
    return [_listed(heading, names, (totals or {}).get(heading)) for heading, names in by_heading.items() if names]


def _listed(heading: str, names: list[str], total: int | None) -> Component:
    """Earlier reports have no total, and their lists end at `MAX_LISTED`."""
    count, open_end = total or len(names), " or more" if total is None and len(names) == MAX_LISTED else ""
    more = f" and {count - MAX_SHOWN:,} more" if count > MAX_SHOWN else ""
    return disclosure(f"{heading} ({count:,}{open_end})", muted(", ".join(names[:MAX_SHOWN]) + more))

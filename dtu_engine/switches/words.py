"""Switches and their summary in words."""

from typing import Any

import pandas as pd

from dtu_engine.errors import in_words
from dtu_engine.switches.changes import CHANGES, FILTERS, SAME
from dtu_engine.views.sentences import percent, q_text


def change_words(row: dict[str, Any], group: str) -> list[str]:
    """The mechanisms or the consequences of a row of the switch table, such as `domain lost (Kinase)`."""
    words = []
    for name, change in CHANGES.items():
        if change.group != group or row[name] in ("", SAME):
            continue
        if name == "domains":
            words += [f"domain {way} ({_names(row[f'domains_{way}'])})" for way in change[2:] if row[f"domains_{way}"]]
        else:
            bases = row.get(f"{name}_change")
            words.append(change.words(row[name]) + (f" by {abs(bases):,} nt" if bases else ""))
    if group == "consequence":
        if frame := FILTERS.get(f"frame={row['frame']}"):
            words.insert(0, frame)
        if row["domains_hit"] and row["domains"] in ("", SAME):
            words.append(f"within a domain ({_names(row['domains_hit'])})")
    return words


def _names(joined: str) -> str:
    names = joined.split(";")
    return ", ".join(f"{name} ×{names.count(name)}" if names.count(name) > 1 else name for name in dict.fromkeys(names))


def share_words(row: dict[str, Any], side: str, measure: str) -> str:
    """Such as `20% → 65%`, for the `usage` or `read_share` of the `gaining` or `losing` side; empty if unknown."""
    before, after = (row[f"{side}_{measure}_{group}"] for group in ("reference", "tested"))
    return "" if before is None or after is None else f"{percent(before)} → {percent(after)}"


def summary_words(summary: pd.DataFrame, q: float) -> str:
    """On the rows of one contrast."""
    found = []
    for row in summary[summary["q_value"] <= q].to_dict("records"):
        more, fewer = ("up", "down") if row["up"] > row["down"] else ("down", "up")
        words = CHANGES[row["change"]].words(row[f"{more}_means"])
        found.append(f"{words} ({row[more]:,} genes against {row[fewer]:,}, {q_text(row['q_value'])})")
    if not found:
        return f"No mechanism or consequence goes one way more often than the other (q ≤ {q:g})."
    return f"More common than their opposite: {in_words(found)}."

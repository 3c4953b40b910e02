"""The samples that the page shows: the sheet that the files give, and the user's edits on top of it."""

from typing import Literal

from dash import html
from dash.development.base_component import Component
from pydantic import BaseModel

from app.components.layout import alert, muted
from app.components.sheet_editor import UNDO
from app.components.sheet_edits import KEY, Edits, Rows, with_keys, without
from app.pages.new_study.draft import Draft
from dtu_engine.errors import listing
from dtu_engine.readers.preview import Preview

GUESSED = "These groups are only a guess from the names. Check the column 'condition', or drop a sample sheet."
UNGROUPED = "The names do not tell the groups. Fill in the column 'condition', or drop a sample sheet."
MAX_EDITS_NAMED = 8


class Base(BaseModel):
    """The sheet before any edit."""

    kind: Literal["names", "file", "dataset"] = "file"
    """Where it comes from. Each kind has its own edits, so that a dropped sheet wins over edited guesses."""
    rows: Rows = []
    guesses: list[str] = []
    """The keys of the rows that were made up from names."""


class Shown(BaseModel):
    """What one tab was last told to show."""

    files: list[str] = []
    base: Base = Base()
    edits: dict[str, Edits] = {}

    @property
    def own_edits(self) -> Edits:
        return self.edits.get(self.base.kind, Edits())

    @property
    def rows(self) -> Rows:
        return self.own_edits.applied(self.base.rows)

    @property
    def is_guessed(self) -> bool:
        edits = self.own_edits
        return any(key not in edits.cells and key not in edits.left_out for key in self.base.guesses)

    @property
    def sheet(self) -> Rows | None:
        """For a request. A file that is shown as it is gets read itself, and has its checksum recorded."""
        is_as_in_file = self.base.kind == "file" and self.rows == self.base.rows
        return None if is_as_in_file else without(KEY, self.rows) or None

    def with_grid(self, rows: Rows | None) -> "Shown":
        """With what the sheet editor has put in its store since."""
        if rows is None or rows == self.rows:
            return self
        edits = Edits()
        if rows != UNDO:
            edits = self.own_edits.updated(self.base.rows, rows, guessed=self.base.kind == "names")
        return self.model_copy(update={"edits": self.edits | {self.base.kind: edits}})


def base_sheet(draft: Draft, found: Preview) -> Base:
    earlier = draft.given_over
    has_new_sheet = not found.suggested and without("path", found.sheet) != without("path", earlier.sheet)
    if draft.given and not has_new_sheet:
        return _given_sheet(draft.given, earlier, found)
    if not found.suggested:
        is_bare = all(set(row) <= {"sample", "path"} for row in found.sheet)
        return Base(rows=with_keys([row | {"condition": ""} for row in found.sheet] if is_bare else found.sheet))
    rows = with_keys(found.sheet, "path")
    return Base(kind="names", rows=rows, guesses=[row[KEY] for row in rows])


def _given_sheet(given: Rows, earlier: Preview, found: Preview) -> Base:
    """Where no file lists the samples, they come and go with their files."""
    rows = with_keys(given, "path")
    if not (earlier.suggested and found.suggested):
        return Base(kind="dataset", rows=rows)
    before, after = ({row[KEY]: row for row in with_keys(each.sheet, "path")} for each in (earlier, found))
    added = [row for key, row in after.items() if key not in before]
    kept = [row for row in rows if row[KEY] in after or row[KEY] not in before]
    return Base(kind="dataset", rows=kept + added, guesses=[row[KEY] for row in added])


def sheet_notes(shown: Shown, file: str | None) -> Component | None:
    """Says where the table differs from the sheet that the user knows."""
    said = shown.own_edits.in_words(shown.base.rows)
    more = f"; and {len(said) - MAX_EDITS_NAMED:,} more" if len(said) > MAX_EDITS_NAMED else ""
    has_others = any(edits != Edits() for kind, edits in shown.edits.items() if kind != shown.base.kind)
    is_replaced = has_others and shown.base.kind == "file" and file
    # Where no file lists the samples, they come and go with their files.
    unused = shown.own_edits.passed_over(shown.base.rows) if file else []
    has_groups = any(row.get("condition") for row in shown.base.rows)
    parts = [
        alert(GUESSED if has_groups else UNGROUPED, "warning") if shown.is_guessed else None,
        alert(f"This is {file}. Remove it to get back the table that you edited.") if is_replaced else None,
        alert(f"The sheet has changed, and your edits of {listing(unused)} no longer apply.", "warning")
        if unused
        else None,
        muted(f"Your edits: {'; '.join(said[:MAX_EDITS_NAMED])}{more}.") if said else None,
    ]
    return html.Div(parts, className="notes") if any(part is not None for part in parts) else None

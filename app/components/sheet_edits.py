"""A user's changes to a sample sheet, kept apart from it so that they outlast a change of the sheet beneath them."""

from pydantic import BaseModel

Row = dict[str, str]
Rows = list[Row]

KEY = " row"
"""Where the grid's rows hold what tells them apart. No column's name starts with a space."""


class Edits(BaseModel):
    cells: dict[str, dict[str, tuple[str | None, str]]] = {}
    """By row and column, the value that was replaced and the new one. The first is None if it was only a guess."""
    left_out: list[str] = []

    def applied(self, base: Rows) -> Rows:
        """A cell that has changed in `base` since it was edited keeps its new value from there."""
        rows = [row | self._changes(row) for row in base if row[KEY] not in self.left_out]
        blank = {name: "" for row in rows for name in row}
        return [blank | row for row in rows]

    def _changes(self, row: Row) -> Row:
        cells = self.cells.get(row[KEY], {})
        return {name: now for name, (was, now) in cells.items() if was in (None, row.get(name, ""))}

    def updated(self, base: Rows, shown: Rows, *, guessed: bool = False) -> "Edits":
        """With the edits that make `shown` of `base`. Those of rows that are not there at present are kept.

        Guesses change with the set of files. Whoever edits some has accepted the others, so they are kept too.
        """
        present, edited = {row[KEY]: row for row in base}, {row[KEY]: row for row in shown}
        cells = {key: changes for key, changes in self.cells.items() if key not in present}
        for key in present.keys() & edited.keys():
            before = present[key]
            changes: dict[str, tuple[str | None, str]] = {
                name: (None if guessed else before.get(name, ""), now)
                for name, now in edited[key].items()
                if now != before.get(name) or (guessed and name not in (KEY, "path"))
            }
            if changes:
                cells[key] = changes
        left_out = [key for key in self.left_out if key not in present] + [key for key in present if key not in edited]
        return Edits(cells=cells, left_out=left_out)

    def in_words(self, base: Rows) -> list[str]:
        """What differs from `base`, but for guesses."""
        said = []
        for row in base:
            if row[KEY] in self.left_out:
                said.append(f"{row['sample']} is left out")
            changed = {name: now for name, now in self._changes(row).items() if now != row.get(name, now)}
            said += [
                f"{name} of {row['sample']} is '{now}', not '{row[name]}'"
                for name, now in changed.items()
                if self.cells[row[KEY]][name][0] is not None
            ]
        return said

    def passed_over(self, base: Rows) -> list[str]:
        """The rows with an edit that `base` overrules, or no longer has."""
        present = {row[KEY]: row for row in base}
        keys = [key for key in self.left_out if key not in present]
        for key, cells in self.cells.items():
            row = present.get(key)
            if row is None or any(
                was is not None and row.get(name, "") not in (was, now) for name, (was, now) in cells.items()
            ):
                keys.append(key)
        return [key.partition(" ")[2] for key in keys]


def with_keys(rows: Rows, column: str = "sample") -> Rows:
    """Rows are told apart by `column`, and those that share its value, such as lanes, by their order."""
    seen: dict[str, int] = {}
    keyed = []
    for row in rows:
        name = row.get(column) or row.get("sample", "")
        seen[name] = seen.get(name, 0) + 1
        keyed.append(row | {KEY: f"{seen[name]} {name}"})
    return keyed


def without(column: str, rows: Rows) -> Rows:
    return [{name: cell for name, cell in row.items() if name != column} for row in rows]

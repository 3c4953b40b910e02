"""What the files leave open, and only the user can say."""

from collections.abc import Sequence

from dtu_engine.errors import InputError, listing
from dtu_engine.io.table import Table


class Question(InputError):
    """The import stops until `option` is set. `choices` are its possible values, where the files name them."""

    def __init__(self, text: str, option: str = "", choices: Sequence[str] = ()) -> None:
        super().__init__(text)
        self.option, self.choices = option, list(choices)


def named_column(table: Table, name: str, option: str) -> str:
    """The column that an option names."""
    if column := table.find(name):
        return column
    text = (
        f"{table.path} has no column '{name}'. Choose from {listing(table.columns, 12)} (--{option.replace('_', '-')})."
    )
    raise Question(text, option, table.columns)

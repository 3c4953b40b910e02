"""What the files leave open, and only the user can say."""

from collections.abc import Sequence

from dtu_engine.errors import InputError


class Question(InputError):
    """The import stops until `option` is set. `choices` are its possible values, where the files name them."""

    def __init__(self, text: str, option: str = "", choices: Sequence[str] = ()) -> None:
        super().__init__(text)
        self.option, self.choices = option, list(choices)

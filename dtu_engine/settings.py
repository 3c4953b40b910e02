"""How to analyse a dataset. The CLI, the API, the forms and the Python API all use this one model."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, GetPydanticSchema, ValidationError
from pydantic_core import core_schema

from dtu_engine.catalog.bins import BINS
from dtu_engine.catalog.entries import Entry
from dtu_engine.catalog.filters import FILTERS
from dtu_engine.catalog.methods import DEFAULT_METHOD, METHODS
from dtu_engine.errors import in_words


def _one_of(entries: Mapping[str, Entry]) -> GetPydanticSchema:
    """Accept the names in a dictionary of choices, and list them in errors and in the schema."""
    return GetPydanticSchema(lambda _type, _handler: core_schema.literal_schema([*entries]))


USUAL_DESIGN = "~ condition"

MethodName = Annotated[str, _one_of(METHODS)]
BinsName = Annotated[str, _one_of(BINS)]
FilterName = Annotated[str, _one_of(FILTERS)]
_CUT_OFF = in_words([name for name, method in METHODS.items() if method.min_delta is not None])


class Settings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    method: MethodName = Field(DEFAULT_METHOD, description="The statistical test.")
    bins: BinsName | None = Field(None, description="What to count reads in. Left out, it suits the data and method.")
    compare: str | None = Field(
        None, max_length=1000, description="The sheet column to test. Left out, condition, or what the design implies."
    )
    design: str = Field(
        USUAL_DESIGN, max_length=1000, description="Sheet columns joined by +, : and *; (1|donor); spline(time)."
    )
    reference: str | None = Field(None, description="The group to compare with. Left out, the first in the sheet.")
    contrast: list[Annotated[str, Field(max_length=1000)]] = Field(
        [],
        max_length=100,
        description="What to test: 'B vs A', 'B vs A at 24h', 'B vs rest', 'any', or a term of the design. "
        "Left out, each group vs the reference.",
    )
    numeric: list[str] = Field([], description="A sheet column to fit as a slope.")
    factor: list[str] = Field([], description="A sheet column to fit as groups.")
    exclude: list[str] = Field([], description="A sample to leave out.")
    related_samples: Literal["ask", "merge", "keep"] = Field(
        "ask", description="For samples that prove to be lanes, copies or of one donor: stop and ask, merge, or keep."
    )
    filter: FilterName | None = Field(
        None, description="What to drop before testing. Left out, isoforms under 5% usage, where isoforms are known."
    )
    filter_threshold: float | None = Field(None, ge=0, description="The filter's cut-off, in place of its default.")
    level: Literal["gene", "transcript"] | None = Field(None, description="What an expression method tests.")
    correction: bool = Field(True, description="Allow for degraded and unspliced RNA, where the data show them.")
    bootstraps: int = Field(0, ge=0, le=1000, description="Bootstrap rounds for transcripts estimated from alignments.")
    min_delta: float | None = Field(None, ge=0, lt=1, description=f"The change in PSI that {_CUT_OFF} test against.")
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of anything random.")


Options = TypeVar("Options", bound=BaseModel)


def as_recorded(model: type[Options], stored: Any) -> Options:
    """Options as an earlier run stored them, which today's limits and choices need not allow.

    A value that is no longer offered is kept, and an option that no longer exists is passed over.
    """
    try:
        return model.model_validate(stored)
    except ValidationError as error:
        outdated = ("extra_forbidden", "literal_error", "greater_than", "less_than")
        if not all(found["type"].startswith(outdated) for found in error.errors()):
            raise
        refused = {str(found["loc"][0]) for found in error.errors()}
    kept = {}
    for name in refused & set(model.model_fields):
        default = model.model_fields[name].default
        kept[name] = as_recorded(type(default), stored[name]) if isinstance(default, BaseModel) else stored[name]
    if not all(isinstance(value, str | int | float | list | BaseModel) for value in kept.values()):
        return model.model_validate(stored)
    return model.model_validate({name: stored[name] for name in stored if name not in refused}).model_copy(update=kept)


RecordedSettings = Annotated[Settings, BeforeValidator(lambda stored: as_recorded(Settings, stored))]

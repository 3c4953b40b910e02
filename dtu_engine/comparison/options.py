"""What a comparison takes and gives. Light enough for `dtu --help` and the server."""

from pydantic import BaseModel, Field

from dtu_engine.errors import Note
from dtu_engine.thresholds import CALL_LEVEL

MAX_RESULTS = 40
MAX_VALIDATED = 20_000


class Comparing(BaseModel, frozen=True, allow_inf_nan=False):
    threshold: float = Field(CALL_LEVEL, gt=0, le=1, description="The q-value at which a gene counts as called.")
    top: int = Field(500, ge=1, le=100_000, description="How many of each result's best genes are compared.")


class ResultRow(BaseModel):
    result: str
    tested: int
    called: int | None = Field(description="None for a result that has only scores.")
    called_alone: int = Field(description="Called genes that no other result calls.")
    seconds: float | None = Field(description="Wall time without reading or counting; None where none was recorded.")
    peak_mb: float | None
    event_types: dict[str, int] = Field(description="Its top genes, by the type of their best event.")


class Intersection(BaseModel):
    results: list[str]
    genes: int = Field(description="The genes that these results call, and no other does.")


class Agreement(BaseModel):
    """The matrices follow the order of `results`."""

    threshold: float
    top: int = Field(description="As asked for, or a tenth of the second longest result if that is short.")
    results: list[ResultRow]
    tops: list[list[int]] = Field(description="For each pair: `top`, or a tenth of the shorter one if that is short.")
    overlap: list[list[float | None]] = Field(description="The share of those genes that they have in common.")
    rank_agreement: list[list[float | None]] = Field(description="Spearman's correlation over the genes both tested.")
    intersections: list[Intersection] = Field(description="Largest first.")
    notes: list[Note]


class RecoveryRow(BaseModel):
    result: str
    validated: int = Field(description="The distinct genes of the list, found or not.")
    tested: int
    recovered: int
    share: float = Field(description="`recovered` over `validated`, as in Table 4 of Mehmood et al. 2020.")
    called: int = Field(description="All of the result's calls.")
    by_chance: float = Field(description="How many it would recover if its calls fell on tested genes at random.")


class Recovery(BaseModel):
    results: list[RecoveryRow]
    genes: list[str] = Field(description="The IDs of the validated genes that were found.")
    not_found: list[str] = Field(description="Names that fit no gene, or several.")

"""What a reliability check takes and gives. Light enough for `dtu --help` and the server."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from dtu_engine.errors import Note
from dtu_engine.settings import MethodName
from dtu_engine.thresholds import CALL_LEVEL

MockKind = Literal["within one group", "relabelled"]


class Resampling(BaseModel, extra="forbid", frozen=True):
    also: list[MethodName] = Field([], max_length=12, description="Another method to check on the same draws.")
    replicates: list[Annotated[int, Field(ge=2)]] = Field(
        [], max_length=20, description="A subset size per group. Left out, 3, 5, 10, 25... up to the smaller group."
    )
    draws: int = Field(10, ge=1, le=200, description="Random subsets, and mock comparisons, of each size.")
    threshold: float = Field(CALL_LEVEL, gt=0, lt=1, description="The q-value at which a gene counts as called.")


class SubsetRow(BaseModel):
    """Medians over the draws of one size; `_se` are standard errors. None where a figure is undefined."""

    method: str
    replicates: int
    draws: int
    calls: float
    calls_se: float | None
    precision: float | None
    precision_se: float | None
    recall: float | None
    recall_se: float | None
    mock: MockKind | None
    mock_draws: int
    mock_calls: float | None
    mock_fdr: float | None = Field(description="Mock calls over the median real calls, as in Mehmood et al. 2020.")
    mock_fdr_se: float | None
    matched_fdr: float | None = Field(description="The mean share of the real calls that mock p-values would explain.")
    matched_fdr_se: float | None


class DepthRow(BaseModel):
    """Medians over several thinnings of all samples."""

    method: str
    fraction: float
    calls: float
    precision: float | None
    recall: float | None


class Findings(BaseModel):
    """A whole check but its table of genes."""

    contrast: str
    threshold: float
    replicates: int = Field(description="The samples of the smaller group.")
    methods: list[str] = Field(description="The analysis's own method comes first.")
    calls: list[int] = Field(description="For each method, the genes called on all the data.")
    subsets: list[SubsetRow]
    depths: list[DepthRow]
    stability: str = Field(description="Which draws `share_called` counts, in words.")
    top: int
    overlap: list[list[float]] = Field(description="The share of their `top` genes that two methods have in common.")
    summary: list[Note]

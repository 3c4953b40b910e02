"""Analyses and uploaded results, kept side by side.

Its settings, summary and errors say nothing of the analyses, because those who see a comparison may not see them all.
"""

from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, Field, StringConstraints

from backend.config import RESULT_FILE
from backend.kinds import Job, Kind
from backend.schemas import RelativePath, Request
from dtu_engine.comparison.options import MAX_VALIDATED
from dtu_engine.errors import InputError, counted

if TYPE_CHECKING:
    from dtu_engine.comparison.members import Member
    from dtu_engine.results.file import ResultFile

MEMBERS = "members"
GeneNames = Annotated[list[Annotated[str, StringConstraints(max_length=200)]], Field(max_length=MAX_VALIDATED)]


class Validated(Request):
    validated: GeneNames = Field([], description="Genes known to change, by ID or symbol.")
    validated_file: RelativePath | None = Field(None, description="Which of the files lists such genes.")


class ComparisonSettings(Validated):
    own: list[bool] = Field(description="For each analysis, whether it belongs to the comparison's owner.")


class ComparisonSummary(BaseModel):
    results: int
    validated: list[str]


class MemberOrigin(BaseModel):
    """Where a member came from. Uploaded results have no analysis."""

    name: str
    analysis_id: str | None = None
    contrast: str | None = None
    suffix: str = ""
    """What follows the analysis's name, if it has several contrasts."""
    own: bool = True


def member_of(result: "ResultFile", contrast: str | None, name: str) -> "Member":
    from dtu_engine.comparison.members import Cost, analysis_member

    events = result.table("features", contrast) if result.record.feature_kind == "event" else None
    cost = Cost.model_validate(result.record, from_attributes=True)
    return analysis_member(name, result.table("genes", contrast), events, cost)


def run(job: Job[ComparisonSettings]) -> ComparisonSummary:
    from dtu_engine.comparison.lineup import line_up
    from dtu_engine.comparison.members import read_uploaded_members
    from dtu_engine.comparison.names import read_names
    from dtu_engine.io.storage import save_parts
    from dtu_engine.results.file import open_result

    job.runtime.report(0.05, "Reading the results")
    members, sources = [], []
    for number, (parent, own) in enumerate(zip(job.parents, job.settings.own, strict=True), 1):
        result = open_result(parent.folder / RESULT_FILE)
        for contrast in result.record.contrasts:
            suffix = f", {contrast.name}" * (len(result.record.contrasts) > 1)
            members.append(member_of(result, contrast.name, f"Analysis {number}"))
            sources.append(
                MemberOrigin(name=parent.name, analysis_id=parent.id, contrast=contrast.name, suffix=suffix, own=own)
            )
    listed = job.inputs / (job.settings.validated_file or "")
    if job.settings.validated_file and not listed.is_file():
        raise InputError(f"'{job.settings.validated_file}', given as `validated_file`, is not among the files.")
    uploaded = read_uploaded_members(job.inputs, skip=listed)
    members, sources = members + uploaded, sources + [MemberOrigin(name=member.name) for member in uploaded]
    if not members:
        raise InputError("There is nothing to compare. Add analyses or result tables.")
    job.runtime.report(0.7, "Matching the genes")
    line_up(members)  # To refuse results that have no gene in common.
    parts = {"sources": [each.model_dump() for each in sources], "costs": [each.cost.model_dump() for each in members]}
    save_parts(job.folder / MEMBERS, parts | {f"genes-{at}": member.genes for at, member in enumerate(members)})
    validated = job.settings.validated + (read_names(listed) if listed.is_file() else [])
    return ComparisonSummary(results=len(members), validated=list(dict.fromkeys(validated)))


def _headline(summary: ComparisonSummary) -> str:
    validated = [counted(len(summary.validated), "validated gene")] if summary.validated else []
    return ", ".join([counted(summary.results, "result"), *validated])


KIND = Kind("comparison", "Comparison", ComparisonSettings, ComparisonSummary, run, _headline)

"""What an analysis's hits do to the RNA and the protein."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from backend.routes._common import attachment
from backend.routes._downloads import TABLE_FILE, Format, download
from backend.routes.results import Opened
from dtu_engine.results import rows, switches
from dtu_engine.results.gene import load_gene

router = APIRouter(prefix="/analyses/{item_id}/switches", tags=["results"])

Filter = Annotated[switches.SwitchFilter, Query()]


class ChangeCount(BaseModel):
    contrast: str
    change: str = Field(description="A column of the switches.")
    group: Literal["mechanism", "consequence"]
    up_means: str
    down_means: str
    genes: int = Field(description="The hits for which it is known.")
    up: int
    down: int
    both: int
    share: float | None = Field(description="up / (up + down).")
    share_low: float
    share_high: float
    p_value: float
    q_value: float


@router.get("")
def list_switches(result: Opened, query: Annotated[switches.SwitchQuery, Query()]) -> rows.Page:
    """For each hit, the isoforms that gain and lose, the mechanisms between them, the consequences and any doubt."""
    return switches.switch_page(result, query)


@router.get("/summary")
def get_switch_summary(result: Opened, query: Annotated[switches.SummaryQuery, Query()]) -> list[ChangeCount]:
    """Gains against losses of each mechanism and consequence, in all contrasts."""
    return [ChangeCount.model_validate(row) for row in rows.records(switches.switch_summary(result, query))]


@router.get("/tables/{table}.{format}", response_class=Response, responses=TABLE_FILE)
def download_switch_table(
    result: Opened, table: Literal["switches", "summary", "isoforms", "domains"], format: Format, query: Filter
) -> Response:
    """The chosen switches, or the facts or domains of their isoforms; or the summary."""
    if table == "switches":
        found = switches.switch_rows(result, query)
    elif table == "summary":
        found = switches.switch_summary(result, query)
    else:
        isoforms = switches.switch_isoforms(result, query)
        found = isoforms.facts() if table == "isoforms" else isoforms.domains
    name = "switch_summary" if table == "summary" else table
    where = query.change if query.doubtful == "show" else (*query.change, f"doubtful={query.doubtful}")
    chosen = rows.RowFilter.model_construct(**dict(query), show="hits", where=where)
    return download(
        name, format, found, rows.file_stem(result, name, chosen), filters=rows.filter_table(result, chosen)
    )


@router.get("/gene-domains.{format}", response_class=Response, responses=TABLE_FILE)
def download_gene_domains(result: Opened, format: Format, gene: Annotated[str, Query(max_length=1000)]) -> Response:
    """The domains of one gene's isoforms."""
    domains, own = switches.switches_of(result).isoforms.domains, load_gene(result, gene, rows.Thresholds()).isoforms
    return download("domains", format, domains[domains["transcript_id"].isin([isoform.id for isoform in own])])


@router.get("/files/{name}", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def download_switch_file(result: Opened, name: switches.SwitchFile, query: Filter) -> Response:
    """The proteins or transcripts of the chosen switches as FASTA, or the regions that they change as BED."""
    return Response(
        "".join(switches.switch_file(result, name, query)), media_type="text/plain", headers=attachment(name)
    )

"""The figures and rows of switches, for the pages and the report alike."""

from typing import Any

import pandas as pd

from app.exhibits.exhibit import Exhibit
from app.figures.events import counts_by_type
from app.figures.parts import capital
from app.figures.protein import protein_figure, proteins_of
from app.figures.switches import summary_figure
from dtu_engine.results.events import event_types
from dtu_engine.results.file import ResultFile
from dtu_engine.results.rows import Thresholds, records
from dtu_engine.results.switches import SummaryQuery, SwitchFilter, switch_rows, switch_summary, switches_of
from dtu_engine.switches.find import has_switches
from dtu_engine.switches.words import change_words, share_words, summary_words
from dtu_engine.views.gene import Gene, without_gene

_REPORTED = 30


def switches_in_common(result: ResultFile, query: SummaryQuery) -> Exhibit | None:
    """None for a contrast without a direction."""
    contrast = result.contrast(query.contrast).name
    if contrast not in switches_of(result).directed:
        return None
    table = switch_summary(result, query)
    caption = (
        f"{summary_words(table[table['contrast'] == contrast], query.q)} Each word describes what gains usage. "
        "Points are shares with 95% intervals, filled where they differ from half (binomial test, adjusted). "
        "A gene with both directions is in both bars, and in no point."
    )
    figure, source = summary_figure(table, contrast, query.q), "switches/tables/summary.tsv"
    return Exhibit("What the switches have in common", figure, caption, source, query.model_dump(exclude_defaults=True))


def events_by_type(result: ResultFile, thresholds: Thresholds) -> Exhibit:
    caption = "Of two first, last or mutually exclusive exons, the one nearer the 5′ end counts as included."
    figure, query = counts_by_type(event_types(result, thresholds)), thresholds.model_dump(exclude_defaults=True)
    return Exhibit("Events by type", figure, caption, "event-types", query)


def proteins(gene: Gene) -> Exhibit | None:
    if not any(isoform.domains for isoform in proteins_of(gene)):
        return None
    caption = "Each protein starts at its own first residue. Domains were looked for in these isoforms only."
    query = {"gene": gene.row["gene_id"]}
    return Exhibit("Proteins", protein_figure(gene), caption, "switches/gene-domains.tsv", query)


def worded_switches(switches: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows of the switch table, with further cells in words."""
    rows: list[dict[str, Any]] = records(switches)
    for row in rows:
        row["gene"] = row["gene_name"] or row["gene_id"]
        row["feature"] = without_gene(row["feature_id"], row["gene_id"])
        row |= {f"{group}s": capital("; ".join(change_words(row, group))) for group in ("mechanism", "consequence")}
        for side in ("gaining", "losing"):
            row |= {f"{side}_{measure}": share_words(row, side, measure) for measure in ("usage", "read_share")}
    return rows


def switches_for_report(result: ResultFile, thresholds: Thresholds) -> dict[str, Any] | None:
    """The summary of one contrast, and its largest certain changes among the hits that raise no doubt."""
    if not has_switches(result.record) or (rows := switch_rows(result, SwitchFilter(**dict(thresholds)))).empty:
        return None
    sound = rows[rows["doubtful"] == ""].sort_values("delta_bound", ascending=False, kind="stable")
    return {
        "figure": switches_in_common(result, SummaryQuery(**dict(thresholds))),
        "total": len(rows),
        "doubtful": len(rows) - len(sound),
        "rows": worded_switches(sound[:_REPORTED]),
        "files": list(switches_of(result).files),
    }

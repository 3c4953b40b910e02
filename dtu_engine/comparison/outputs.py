"""The tables that `dtu compare` writes and the server offers."""

from collections.abc import Sequence
from itertools import chain
from typing import Literal

import pandas as pd

from dtu_engine.comparison.lineup import Lineup
from dtu_engine.comparison.measures import consensus
from dtu_engine.comparison.options import Agreement, Recovery

TableName = Literal[
    "results", "overlap", "rank_agreement", "intersections", "event_types", "consensus", "recovery", "validated"
]


def comparison_tables(lineup: Lineup, found: Agreement, recovered: Recovery | None) -> dict[TableName, pd.DataFrame]:
    types = [
        (row.result, kind, count, count / sum(row.event_types.values()))
        for row in found.results
        for kind, count in row.event_types.items()
    ]
    sets = [(" & ".join(each.results), len(each.results), each.genes) for each in found.intersections]
    genes = consensus(lineup, found.threshold)
    tables: dict[TableName, pd.DataFrame] = {
        "results": pd.DataFrame([row.model_dump(exclude={"event_types"}) for row in found.results]),
        "overlap": _pairs(lineup.names, found.overlap, "overlap").assign(top=[*chain(*found.tops)]),
        "rank_agreement": _pairs(lineup.names, found.rank_agreement, "spearman"),
        "intersections": pd.DataFrame(sets, columns=["results", "degree", "genes"]),
        "event_types": pd.DataFrame(types, columns=["result", "event_type", "genes", "share"]),
        "consensus": genes,
    }
    if recovered is not None:
        tables["recovery"] = pd.DataFrame([row.model_dump() for row in recovered.results])
        tables["validated"] = genes[genes["gene_id"].isin(recovered.genes)]
    return tables


def _pairs(names: list[str], values: Sequence[Sequence[float | None]], measure: str) -> pd.DataFrame:
    cells = [(name, other, values[i][j]) for i, name in enumerate(names) for j, other in enumerate(names)]
    return pd.DataFrame(cells, columns=["result", "other", measure])

"""An analysis of splicing events, summed up by type of event."""

import pandas as pd

from dtu_engine.errors import InputError
from dtu_engine.results.file import ResultFile
from dtu_engine.results.rows import Thresholds, hits


def has_events(result: ResultFile) -> bool:
    return result.record.feature_kind == "event" and "feature_type" in result.table("features")


def event_types(result: ResultFile, thresholds: Thresholds) -> pd.DataFrame:
    """A row per type, commonest first: its `events`, and how many of them are `novel`, `tested` and `called`."""
    if not has_events(result):
        raise InputError("This analysis is not one of splicing events. Run one with the bins 'event'.")
    table = result.table("features", thresholds.contrast)
    marks = {"novel": table.get("novel", False), "tested": table["p_value"].notna()}
    rows = pd.DataFrame({"events": 1} | marks | {"called": hits(result, "features", thresholds)})
    sums = rows.astype(int).groupby(table["feature_type"].astype(str)).sum()
    return sums.sort_values("events", ascending=False, kind="stable").reset_index(names="type")

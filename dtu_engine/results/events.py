"""An analysis of splicing events, summed up by type of event."""

import pandas as pd

from dtu_engine.errors import InputError
from dtu_engine.results.file import ResultFile
from dtu_engine.results.rows import Thresholds, hits


def has_events(result: ResultFile) -> bool:
    return result.record.feature_kind == "event" and "feature_type" in result.table("features")


def event_types(result: ResultFile, thresholds: Thresholds) -> pd.DataFrame:
    """A row per type, commonest first: its `events`, and how many of them are `novel`, `tested` and `called`.

    Of the called, inclusion rises in `up` and falls in `down`, if the contrast has a direction. Of two first, last or
    mutually exclusive exons, the one nearer the 5′ end counts as the included one here.
    """
    if not has_events(result):
        raise InputError("This analysis is not one of splicing events. Run one with the bins 'event'.")
    table = result.table("features", thresholds.contrast)
    marks = {"novel": table.get("novel", False), "tested": table["p_value"].notna()}
    called = hits(result, "features", thresholds)
    mirrored = table["feature_type"].isin(["AF", "AL", "MXE"]) & (table.get("strand") == "-")
    if "inclusion_introns" in table:  # rMATS's tables already include the exclusive exon that is transcribed first.
        exclusive = table[mirrored & (table["feature_type"] == "MXE")]
        own, other = (_first_end(exclusive[f"{form}_introns"]) for form in ("inclusion", "exclusion"))
        mirrored[exclusive.index[own > other]] = False
    change = table["delta_usage"].mask(mirrored, -table["delta_usage"]) * (result.contrast(thresholds.contrast).df == 1)
    ways = {"called": called, "up": called & (change > 0), "down": called & (change < 0)}
    rows = pd.DataFrame({"events": 1} | marks | ways)
    sums = rows.astype(int).groupby(table["feature_type"].astype(str)).sum()
    return sums.sort_values("events", ascending=False, kind="stable").reset_index(names="type")


def _first_end(introns: pd.Series) -> pd.Series:
    """From introns written as `101-300,401-900`."""
    return introns.astype("str").str.extract(r"-(\d+)", expand=False).astype(float)

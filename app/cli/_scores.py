"""What `dtu evaluate` and `dtu benchmark` print."""

from pathlib import Path
from typing import TYPE_CHECKING

from app.cli._options import say, say_notes
from dtu_engine.errors import Note
from dtu_engine.evaluation.options import OVERALL
from dtu_engine.thresholds import CALL_LEVEL

if TYPE_CHECKING:
    import pandas as pd


def show_scores(summary: "pd.DataFrame", notes: list[Note], out: Path) -> None:
    say_notes(notes)
    threshold = min(summary["threshold"], key=lambda value: abs(value - CALL_LEVEL))
    rows = summary[(summary["stratum"] == OVERALL) & (summary["threshold"] == threshold)]
    table = rows.set_index("method").rename_axis(None)[["called", "fdr", "tpr", "auc", "type1_error"]]
    say(f"At q <= {threshold:g}:\n{table.to_string(float_format='{:.3f}'.format, na_rep='-')}")
    say(f"The tables are in {out}.")

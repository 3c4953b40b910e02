"""What the readers of one sample's transcript estimates have in common."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.errors import Note
from dtu_engine.import_report import SampleReport
from dtu_engine.io.files import plain_name, read_bytes
from dtu_engine.io.table import Table
from dtu_engine.readers.estimates import MAX_COUNT, Estimates, read_counts
from dtu_engine.readers.format import Reading

ASSIGNED = "Assigned to transcripts"


def read_columns(path: Path, reading: Reading, id_column: str, **names: str) -> tuple[Table, Estimates]:
    """The table, and its named columns as the arrays of one sample."""
    table = reading.table(path, id_column, *names.values())
    values = read_counts(table, [table.require(name) for name in names.values()])
    arrays = {name: values[:, at, None] for at, name in enumerate(names)}
    features = pd.DataFrame({"feature_id": table.text(table.require(id_column))})
    return table, Estimates(features, arrays, [SampleReport(sample="", files=[str(path)])], "transcript", False)


def finish(sample: Estimates, processed: int = 0, variance: np.ndarray | None = None) -> Estimates:
    assigned = float(sample.arrays["reads"].sum())
    lost = {"Not assigned": float(round(processed - assigned))} if processed > assigned else {}
    sample.reports[0].reads = {ASSIGNED: assigned} | lost
    if variance is not None:
        sample.arrays["variance"] = variance[:, None]
    return sample


def run_facts(path: Path | None) -> dict[str, Any]:
    """A tool's JSON record of its run. It only adds detail, so a missing or broken one counts as empty."""
    try:
        facts = json.loads(read_bytes(path, 10**7)) if path else {}
    except (ValueError, RecursionError):
        return {}
    return facts if isinstance(facts, dict) else {}


def whole(facts: dict[str, Any], name: str) -> int:
    return value if isinstance(value := facts.get(name), int) and 0 <= value < MAX_COUNT else 0


def check_complete(path: Path, sample: Estimates, declared: int) -> None:
    if declared > (rows := len(sample.features)):
        text = f"{path} has {rows:,} transcripts, where its run reported {declared:,}. Was it cut short or filtered?"
        sample.notes.append(Note(text=text, level="warning"))


def is_alone(path: Path, usual_name: str) -> bool:
    """Whether the run's other files in this folder are this sample's: not if renamed files of several share it."""
    name = plain_name(path)
    if name == usual_name:
        return True
    others = {plain_name(other) for other in path.parent.glob(f"*{Path(name).suffix}*")} - {name}
    return not any(other.endswith(Path(name).suffix) and not re.match(r"bs_|.*genes\.", other) for other in others)

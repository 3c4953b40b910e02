"""Member: one result in a comparison, from an analysis of ours or from any tool's files."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from dtu_engine.comparison.options import MAX_RESULTS
from dtu_engine.errors import InputError
from dtu_engine.evaluation.against_truth import ranks
from dtu_engine.evaluation.results import gather, read_all_results, read_results
from dtu_engine.io.files import beside
from dtu_engine.io.table import read_table
from dtu_engine.readers.folder import walk

EASE = ["mean_count", "features", "features_tested"]
"""What makes a gene easier to call, whatever it does."""

_TEXT = ["gene_name", "event_type"]
_OWN_TABLE = "genes.tsv"


class Cost(BaseModel):
    """The part of a run's record that says what it took."""

    seconds: float | None = None
    peak_mb: float | None = None


@dataclass(frozen=True, eq=False)
class Member:
    name: str
    genes: pd.DataFrame
    """`gene_id`, `gene_name`, `event_type`, `p_value`, `q_value`, `rank` and `EASE`; best first, untested last."""
    cost: Cost


def new_member(name: str, table: pd.DataFrame, cost: Cost | None = None) -> Member:
    """From a table indexed by gene ID. Ties go by a hash of the ID, so that the order of a file decides nothing."""
    table = table.rename(columns={"events": "features_tested"}).rename_axis("gene_id").reset_index()
    numbers = table.reindex(columns=["p_value", "q_value", "score", *EASE]).astype(float)
    text = table.reindex(columns=["gene_id", *_TEXT]).astype("str").fillna("")
    genes = text.join(numbers.drop(columns="score")).assign(rank=ranks(numbers).rank(method="min"))
    order = np.lexsort([pd.util.hash_pandas_object(genes["gene_id"], index=False), genes["rank"]])
    return Member(name, genes.take(order).reset_index(drop=True), cost or Cost())


def analysis_member(name: str, genes: pd.DataFrame, events: pd.DataFrame | None, cost: Cost) -> Member:
    """From one contrast's gene table and, if its features are events, their `feature_id` and `feature_type`."""
    if events is not None:
        types = events.drop_duplicates("feature_id").set_index("feature_id")["feature_type"]
        genes = genes.assign(event_type=genes["top_feature"].map(types))
    return new_member(name, genes.set_index("gene_id"), cost)


def read_members(path: Path, name: str | None = None) -> list[Member]:
    """Whatever `read_results` reads. What `dtu run` wrote also brings its symbols, depths, event types and cost."""
    results = read_results(path, name)
    file = path / _OWN_TABLE if path.is_dir() else path
    details = _details(file) if file.is_file() else None
    if details is None:
        return [new_member(name, table) for name, table in results.items()]
    events, cost = (_events(beside(file, "features.tsv")), _cost(file)) if file.name == _OWN_TABLE else (None, Cost())
    return [
        analysis_member(name, table.rename_axis("gene_id").join(more).reset_index(), events, cost)
        for (name, table), more in zip(results.items(), details, strict=True)
    ]


def read_uploaded_members(folder: Path, skip: Path) -> list[Member]:
    """Everything in a folder of uploads, but the file `skip`."""
    runs = [read_members(path) for path in walk(folder) if path.name == _OWN_TABLE and path != skip]
    detailed = [member for run in runs for member in run]
    members = []
    for part in read_all_results(folder, False, skip):
        for name, table in part.items():
            plain = new_member(name, table)
            member = next((each for each in detailed if _same_result(each, plain)), plain)
            # A genes.tsv is named after its folder, and this one's name is the server's.
            from_top = member is not plain and name.partition(", ")[0] == folder.name
            members.append(replace(member, name=name.replace(folder.name, _OWN_TABLE, 1)) if from_top else member)
    return members


def named_apart(members: list[Member]) -> list[Member]:
    """With the names that repeat numbered."""
    if len(members) > MAX_RESULTS:
        raise InputError(f"These are {len(members)} results, and the limit is {MAX_RESULTS}. Compare fewer at a time.")
    names = gather({member.name: member.genes} for member in members)
    return [replace(member, name=name) for member, name in zip(members, names, strict=True)]


def _same_result(first: Member, second: Member) -> bool:
    tests = ["gene_id", "p_value", "q_value"]
    return first.name == second.name and first.genes[tests].equals(second.genes[tests])


def _details(file: Path) -> list[pd.DataFrame] | None:
    """For each contrast of a gene table of ours, the columns beside the tests. None for any other table."""
    own = ("gene_id", "contrast", "gene_name", "top_feature", *EASE)
    if not all(map(read_table(file, own, peek=True).find, own)):
        return None
    table = read_table(file, own)
    if table.find("feature_id"):
        return None
    columns = {name: table.text(table.require(name)) for name in own if name not in EASE}
    frame = pd.DataFrame(columns | {name: table.numbers(table.require(name), missing_ok=True) for name in EASE})
    return [rows for _, rows in frame.set_index("gene_id").groupby("contrast", sort=False)] or None


def _events(file: Path | None) -> pd.DataFrame | None:
    names = ("feature_id", "feature_type")
    if file is None or not all(map(read_table(file, names, peek=True).find, names)):
        return None
    table = read_table(file, names)
    events = pd.DataFrame({name: table.text(table.require(name)) for name in names})
    return events if events["feature_type"].isin(("SE", "MXE", "RI", "A5", "A3", "AF", "AL")).any() else None


def _cost(genes: Path) -> Cost:
    if not (record := genes.with_name("run.json")).is_file():
        return Cost()
    try:
        return Cost.model_validate_json(record.read_bytes())
    except ValidationError:
        raise InputError(f"{record} is not the record that `dtu run` wrote. Restore or remove it.") from None

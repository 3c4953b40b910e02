"""The results of other splicing tools, recognised by their columns and summarised by gene."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError
from dtu_engine.io.files import plain_name
from dtu_engine.io.table import Table, read_table
from dtu_engine.readers.folder import walk
from dtu_engine.readers.gene_map import NO_GENE, gene_column
from dtu_engine.stats.multiple_testing import benjamini_hochberg, sidak

TOOLS = ("rMATS", "SUPPA", "MAJIQ", "LeafCutter", "cuffdiff", "DEXSeq", "DRIMSeq")

Tested = Iterator[tuple[str, pd.DataFrame]]
"""A method's name, and a row for each event or feature that it tested."""

_EXPECTED = ("GeneID", "groupID", "test_id", "cluster", "lsv_id", "pvalue", "Event_id")
_SUFFIXES = (".txt", ".tsv", ".csv", ".tab", ".diff", ".dpsi", ".xlsx", ".xls", ".ods")
_TYPE_IN_NAME = re.compile(r"(?<![A-Za-z])(SE|MXE?|RI|A[35](SS)?|AF|AL)(?![A-Za-z])[._-]?")
_RMATS_TYPES = {"exonStart_0base": "SE", "1stExonStart_0base": "MXE", "riExonStart_0base": "RI"}


def read_foreign(path: Path) -> dict[str, pd.DataFrame]:
    """By method name, a table indexed by `gene_id`; empty if the file or folder holds no results of `TOOLS`.

    The columns are `p_value` (the least of the gene's, with Šidák's correction for their number), `q_value` (the
    least that the tool gave, so a gene is called when any of its events is), `event_type` (of the best event, or
    empty), `events` (how many were tested) and `gene_name`. Each comparison in a file is a method of its own.
    """
    parts: dict[str, dict[Path, pd.DataFrame]] = {}
    files = [path]
    if path.is_dir():
        files = [file for file in walk(path, frozenset({"tmp"})) if plain_name(file).lower().endswith(_SUFFIXES)]
    for file in files:
        reader = reader_for(file)
        for name, events in reader(read_table(file, _EXPECTED)) if reader else ():
            # Subfolders hold separate runs.
            within = file.parent.relative_to(path).as_posix() if path.is_dir() else "."
            parts.setdefault(name if within == "." else f"{name}, {within}", {})[file] = events
    runs = (run for name, own in parts.items() for run in _runs(name, own).items())
    return {name: _by_gene(pd.concat(events, ignore_index=True)) for name, events in runs}


def _runs(name: str, files: dict[Path, pd.DataFrame]) -> dict[str, list[pd.DataFrame]]:
    """One tool's files in one folder are one run if each has its own type of event. Else their names part them."""
    types = [kind for events in files.values() for kind in events["event_type"].unique()]
    if len(files) == 1 or (len(set(types)) == len(types) and "" not in types):
        return {name: list(files.values())}
    runs: dict[str, list[pd.DataFrame]] = {}
    for file, events in files.items():
        stem = Path(plain_name(file)).stem
        run = _TYPE_IN_NAME.sub("", stem).strip("._- ") if name.startswith(("rMATS", "SUPPA")) else stem
        runs.setdefault(run, []).append(events)
    return {f"{name}, {run}" if len(runs) > 1 else name: own for run, own in runs.items()}


def reader_for(path: Path) -> Callable[[Table], Tested] | None:
    """By the file's header; None if it is no result of `TOOLS`, or no table at all."""
    try:
        table = read_table(path, _EXPECTED, peek=True)
    except InputError:
        if ".MATS." in path.name:
            raise  # The files of the other event types would pass for the whole result.
        return None

    def has(*names: str) -> bool:
        return all(table.find(name) for name in names)

    signs = {
        _rmats: has("GeneID", "PValue", "FDR", "IncLevelDifference"),
        _cuffdiff: has("test_id", "status", "sqrt(JS)", "q_value"),
        _dexseq: has("groupID", "featureID", "pvalue", "padj"),
        _drimseq: has("gene_id", "lr", "pvalue", "adj_pvalue"),
        _leafcutter: has("cluster", "loglr", "p", "p.adjust"),
        _majiq: has("lsv_id") and _majiq_column(table) is not None,
        _suppa: bool(_suppa_comparisons(table)),
    }
    return next((reader for reader, fits in signs.items() if fits), None)


def _events(table: Table, gene: str, p_value: str | None, q_value: str | None, name: str = "") -> pd.DataFrame:
    names = table.text(column) if name and (column := table.find(name)) else pd.Series("", range(len(table)), "str")
    return pd.DataFrame(
        {
            "gene_id": gene_column(table, table.require(gene)),
            "gene_name": names.mask(names.isin(NO_GENE), ""),
            "p_value": table.probabilities(table.require(p_value)) if p_value else np.nan,
            "q_value": table.probabilities(table.require(q_value)) if q_value else np.nan,
            "event_type": "",
        }
    )


def _rmats(table: Table) -> Tested:
    events = _events(table, "GeneID", "PValue", "FDR", "geneSymbol")
    events["event_type"] = next((kind for column, kind in _RMATS_TYPES.items() if table.find(column)), "")
    if table.find("flankingES"):
        # An alternative donor has its flanking exon downstream.
        flank_is_right = table.numbers(table.require("flankingES")) > table.numbers(table.require("shortES"))
        events["event_type"] = np.where(flank_is_right == (table.text(table.require("strand")) == "+"), "A5", "A3")
    with_exons = "JCEC" in table.path.name or table.find("IC_SAMPLE_1")
    yield "rMATS (junction and exon reads)" if with_exons else "rMATS", events


def _cuffdiff(table: Table) -> Tested:
    events = _events(table, "gene_id", "p_value", "q_value", "gene")
    events.loc[table.text(table.require("status")) != "OK", ["p_value", "q_value"]] = np.nan
    what = next((word for word in ("splicing", "cds", "promoters") if word in table.path.name.lower()), "")
    pairs = table.text(table.require("sample_2")) + " vs " + table.text(table.require("sample_1"))
    pairs = pairs.where(pairs != " vs ")
    for pair, rows in events.groupby(pairs, sort=False):
        yield f"cuffdiff {what}".strip() + (f", {pair}" if pairs.nunique() > 1 else ""), rows


def _dexseq(table: Table) -> Tested:
    yield "DEXSeq", _events(table, "groupID", "pvalue", "padj")


def _drimseq(table: Table) -> Tested:
    name = "DRIMSeq (features)" if table.find("feature_id") else "DRIMSeq"
    yield name, _events(table, "gene_id", "pvalue", "adj_pvalue")


def _leafcutter(table: Table) -> Tested:
    if (gene := table.find("ensemblID", "gene_id", "genes")) is None:
        raise InputError(f"{table.path} names no genes. Run leafcutter_ds.R with --exon_file, which adds them.")
    events = _events(table, gene, "p", "p.adjust", "gene").assign(cluster=table.text(table.require("cluster")))
    events = events.drop_duplicates(["cluster", "gene_id"])
    yield "LeafCutter", events.assign(gene_id=events["gene_id"].str.split(",")).explode("gene_id")


def _majiq_column(table: Table) -> str | None:
    changing = (name for name in table.columns if name.replace(" ", "").startswith("P(|dPSI|>="))
    return table.find("probability_changing") or next(changing, None)


def _majiq(table: Table) -> Tested:
    """MAJIQ gives each junction's probability of change; one minus the largest takes the place of a q-value."""
    column = str(_majiq_column(table))
    cells = table.text(column).str.split(";").explode()
    chances = pd.to_numeric(cells, errors="coerce").astype(float)
    if (wrong := ~chances.between(0, 1.001) & ~cells.str.lower().isin(["", "na", "nan"])).any():
        raise table.error(wrong.idxmax(), column, "is no list of probabilities. Give MAJIQ's own output")
    events = _events(table, "gene_id", None, None, "gene_name")
    events["gene_id"] = events["gene_id"].str.removeprefix("gene:")
    events["q_value"] = 1 - chances.groupby(level=0).max().clip(upper=1)
    flags = {"ES": "SE", "A5SS": "A5", "A3SS": "A3"}
    marked = pd.DataFrame(
        {kind: table.text(flag).str.lower() == "true" for flag, kind in flags.items() if flag in table.columns}
    )
    if not marked.empty:
        events["event_type"] = marked.idxmax(axis=1).where(marked.sum(axis=1) == 1, "")
    yield "MAJIQ", events


def _suppa_comparisons(table: Table) -> dict[str, tuple[str, str]]:
    """By comparison, its columns of p-values and of differences in PSI."""
    names = {re.sub(r"(?i)[\W_]*p[\W_]*val$", "", column): column for column in table.columns}
    found = {name: (column, table.find(f"{name}_dPSI")) for name, column in names.items() if name not in ("", column)}
    return {name: (column, delta) for name, (column, delta) in found.items() if delta}


def _suppa(table: Table) -> Tested:
    """An event is named `GENE;TYPE:place`, a transcript `GENE;TRANSCRIPT`.

    SUPPA calls an event by its p-value, which its option -gc has adjusted within the gene, so that is also its q-value.
    """
    ids = table.text(id_column := table.find("Event_id") or table.columns[0])
    if not (named := ids.str.contains(";", regex=False)).all():
        raise table.error(named.argmin(), id_column, "is no SUPPA event, GENE;EVENT. Give its own .dpsi file")
    kind = ids.str.extract(r";(SE|MX|A5|A3|RI|AF|AL):", expand=False).fillna("").replace("MX", "MXE")
    name = "SUPPA" if (kind != "").any() or not len(kind) else "SUPPA (transcripts)"
    for comparison, (column, delta) in _suppa_comparisons(table).items():
        events = _events(table, id_column, column, column)
        # An event without a PSI is written with the p-value 1, though it was not tested.
        events.loc[np.isnan(table.numbers(delta, missing_ok=True)), ["p_value", "q_value"]] = np.nan
        yield f"{name}, {comparison}", events.assign(gene_id=ids.str.replace(";.*", "", regex=True), event_type=kind)


def _by_gene(events: pd.DataFrame) -> pd.DataFrame:
    events = events[~events["gene_id"].isin(NO_GENE)].astype({"gene_id": "str"})
    events = events.iloc[np.argsort(gene := pd.factorize(events["gene_id"])[0], kind="stable")]
    tested = events[["p_value", "q_value"]].notna().any(axis=1).groupby(events["gene_id"], sort=False).sum()
    best = events.sort_values(["q_value", "p_value"]).drop_duplicates("gene_id").set_index("gene_id").loc[tested.index]
    p_value = sidak(events["p_value"].to_numpy(), np.append(0, np.cumsum(np.bincount(gene))))
    q_value = best["q_value"] if best["q_value"].notna().any() else benjamini_hochberg(p_value)
    return pd.DataFrame({"p_value": p_value, "q_value": q_value, "events": tested}).join(
        best[["event_type", "gene_name"]]
    )

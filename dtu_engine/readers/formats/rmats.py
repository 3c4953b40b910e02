"""The event tables of rMATS 3 and rMATS-turbo (Shen et al. 2014), as each sample's reads of the two forms."""

import functools
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtu_engine.errors import InputError, Note, listing
from dtu_engine.import_report import SampleReport
from dtu_engine.io.table import Table
from dtu_engine.readers.estimates import Estimates, read_counts
from dtu_engine.readers.format import Format, Rank, Reading
from dtu_engine.readers.gene_map import NO_GENE, gene_column
from dtu_engine.readers.ids import positions
from dtu_engine.readers.sheet import Sheet, find_samples, sheet_from_rows

_HEADER = ("GeneID", "IJC_SAMPLE_1", "SJC_SAMPLE_1", "IncFormLen", "SkipFormLen")
_GROUPS = ("SAMPLE_2", "SAMPLE_1")
"""The second is the reference, so that changes have the sign of rMATS's IncLevelDifference."""
_FLANKS = ("upstreamES", "upstreamEE", "downstreamES", "downstreamEE")
_PLACES = {
    "SE": ("exonStart_0base", "exonEnd", *_FLANKS),
    "MXE": ("1stExonStart_0base", "1stExonEnd", "2ndExonStart_0base", "2ndExonEnd", *_FLANKS),
    "RI": ("riExonStart_0base", "riExonEnd", *_FLANKS),
    "A": ("longExonStart_0base", "longExonEnd", "shortES", "shortEE", "flankingES", "flankingEE"),
}
_LAYERS = ("reads", "rest_reads", "length", "rest_length")
_COUNT_LIST = r"^\d{1,15}(,\d{1,15})*$"

Spans = list[tuple[pd.Series, pd.Series]]


def _gather(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """A folder is one run. Junction counts go before those with exon reads, and all runs together before each."""
    variants: dict[str, list[Path]] = {"JC": [], "JCEC": []}
    for path in paths:
        variants["JCEC" if re.search("JCEC|ReadsOnTarget", path.name) else "JC"].append(path)
    sources = {}
    for variant, own in variants.items():
        runs = _runs(own)
        if own:
            sources[f"rmats-{variant}"] = own
        if len(runs) > 1:
            sources |= {f"{run}/rmats-{variant}": files for run, files in runs.items()}
    return sources


def _runs(paths: Sequence[Path]) -> dict[str, list[Path]]:
    folders = list(dict.fromkeys(path.parent for path in paths))
    if len(folders) == 1:
        return {"": list(paths)}
    shared = set.intersection(*(set(folder.parts) for folder in folders)) if folders else set()
    names = ["_".join(part for part in folder.parts if part not in shared) or folder.name for folder in folders]
    return {
        name: [path for path in paths if path.parent == folder] for name, folder in zip(names, folders, strict=True)
    }


def _columns(reading: Reading) -> pd.DataFrame:
    """A row for each sample of each run, with its name here."""
    rows = []
    for run, paths in _runs(reading.parts).items():
        tables = (replace(reading, peek=True).table(path, *_HEADER) for path in paths)
        if (table := next((table for table in tables if len(table)), None)) is None:
            raise InputError(f"{paths[0]} holds no events. Did rMATS finish, and does its annotation fit the reads?")
        for group in _GROUPS:
            cell = table.text(column)[0] if (column := table.find(f"IJC_{group}")) else ""
            for position in range(1, len(cell.split(",")) + 1 if cell else 0):
                rows.append(("_".join(filter(None, (run, group, str(position)))), run, group, str(position)))
    return pd.DataFrame(rows, columns=["sample", "run", "condition", "position"])


def _sheet(path: Path, reading: Reading) -> Sheet | None:
    """Without a sheet, one run's two groups. In a sheet, `rmats_group` and `position` may stand for our names."""
    own, sheet = _columns(reading), reading.sheet
    if sheet is None:
        if own["run"].nunique() > 1 or own["condition"].nunique() < 2:
            return None
        text = "rMATS states its changes against its group SAMPLE_2. A sheet can name the groups, pairs and batches."
        return replace(sheet_from_rows(own[["sample", "condition"]].to_dict("records")), notes=[Note(text=text)])
    rows, used = sheet.written, ["rmats_group", "position"]
    if not set(used) <= set(rows):
        return sheet
    names = "SAMPLE_" + rows["rmats_group"].str[-1:] + "_" + rows["position"]
    if own["run"].nunique() > 1:
        run = next((name for name in rows if rows[name].isin(own["run"]).all()), None)
        if run is None:
            raise InputError(
                f"{sheet.name} does not say which run a sample is in. Add a column with {listing(own['run'].unique())}."
            )
        names = rows[run] + "_" + names
    elif not names.is_unique:  # The sheet covers several runs, of which one is given.
        is_here = (rows == path.parent.name).any(axis=1)
        rows, names = (rows[is_here], names[is_here]) if is_here.any() else (rows, names)
    samples = sheet.samples.drop(columns=[*used, "rmats_sample"], errors="ignore").loc[rows["sample"].unique()]
    return replace(sheet, samples=samples, paths={}, lanes=rows.assign(rmats_sample=names))


def _read(path: Path, reading: Reading) -> Estimates:
    assert reading.sheet is not None
    own = _columns(reading)
    lanes, notes = find_samples(reading.sheet, own["sample"].tolist(), "rMATS's output")
    chosen = [name for names in lanes.values() for name in names]
    runs = {
        run: paths for run, paths in _runs(reading.parts).items() if own["sample"][own["run"] == run].isin(chosen).any()
    }
    parts = [_read_run(paths, own[own["run"] == run], reading) for run, paths in runs.items()]
    features = parts[0][0]
    # rMATS leaves out an event for which a group has no reads, so an absent event is unknown and not zero.
    for events, _ in parts[1:] if not reading.peek else ():
        features = features[positions(features["key"], events["key"]) >= 0].reset_index(drop=True)
    if len(parts) > 1 and not reading.peek:
        most = max(len(events) for events, _ in parts)
        notes.append(
            Note(text=f"{len(features):,} events are in all {len(parts)} runs and are used; one run has {most:,}.")
        )
    if not len(features):
        raise InputError(f"The runs {listing(runs)} share no event. Run rMATS with one annotation, or on all samples.")
    values = np.concatenate([array[:, positions(features["key"], events["key"])] for events, array in parts], axis=2)
    order = pd.Index(own["sample"][own["run"].isin(runs)]).get_indexer(chosen)
    arrays = dict(zip(_LAYERS, values[:, :, order], strict=True))
    arrays["total"] = arrays["reads"] + arrays["rest_reads"]
    rate, rest_rate = arrays["reads"] / arrays["length"], arrays["rest_reads"] / arrays["rest_length"]
    arrays["values"] = arrays["total"] * rate / np.where(arrays["total"] > 0, rate + rest_rate, 1)
    # Events that differ only in the far ends of their flanking exons have the same junctions, and so the same name.
    copy = features.groupby("feature_id", sort=False).cumcount()
    features["feature_id"] += ("." + (copy + 1).astype("str")).where(copy > 0, "")
    reports = [
        SampleReport(sample="", names_in_table=[name], reads={"Counted in events": total})
        for name, total in zip(chosen, arrays["total"].sum(axis=0), strict=True)
    ]
    estimates = Estimates(features.drop(columns="key"), arrays, reports, "event", True, notes)
    estimates.name_columns(lanes)
    return estimates


def _read_run(paths: list[Path], samples: pd.DataFrame, reading: Reading) -> tuple[pd.DataFrame, np.ndarray]:
    """The events, and `_LAYERS` by events by samples."""
    tables = [table for path in paths if len(table := reading.table(path, *_HEADER))]
    sizes = samples["condition"].value_counts(sort=False).to_dict()
    described = [_events(table) for table in tables]
    seen: dict[str, Path] = {}
    for table, events in zip(tables, described, strict=True):
        if (other := seen.setdefault(events["feature_type"][0], table.path)) != table.path:
            raise InputError(
                f"{other} and {table.path} hold the same kind of event. Give each run a folder of its own."
            )
    arrays = []
    for table in tables:
        forms = [
            np.hstack([_counts(table, f"{form}_{group}", size) for group, size in sizes.items()])
            for form in ("IJC", "SJC")
        ]
        lengths = read_counts(table, [table.require("IncFormLen"), table.require("SkipFormLen")]).clip(1)
        arrays.append(np.stack([*forms, *(np.broadcast_to(length[:, None], forms[0].shape) for length in lengths.T)]))
    events = pd.concat(described, ignore_index=True)
    events["key"] += "#" + events.groupby("key", sort=False).cumcount().astype("str")
    return events, np.concatenate(arrays, axis=1)


def _counts(table: Table, name: str, size: int) -> np.ndarray:
    column = table.require(name)
    cells = table.arrow(column)
    lists = pc.split_pattern(cells, ",")
    good = pc.and_(pc.match_substring_regex(cells, _COUNT_LIST), pc.equal(pc.list_value_length(lists), size))
    if (row := pc.index(good, False).as_py()) >= 0:
        raise table.error(
            row, column, f"is not {size} counts with commas between them. Use rMATS's own file, unchanged"
        )
    return pc.list_flatten(lists).cast(pa.float64()).to_numpy().reshape(-1, size)


def _events(table: Table) -> pd.DataFrame:
    """Named and placed like the events that are found in an annotation."""
    kind = next((kind for kind, names in _PLACES.items() if table.find(names[0])), "SE")
    names = [table.require(name) for name in _PLACES[kind]]
    places = table.matrix(names)
    if (bad := ((places < 0) | (places > 1e12) | (places % 1 != 0)).any(axis=1)).any():
        raise table.error(bad.argmax(), names[0], "starts no event. Positions are whole numbers")
    at = [pd.Series(column) for column in places.astype(np.int64).T]
    chrom, strand = table.text(table.require("chr")), table.text(table.require("strand"))
    types, (start, end), included, excluded = _structure(kind, at, strand == "-")
    introns = included if kind == "SE" else included + excluded
    where = _joined([left.astype("str") + "-" + (right + 1).astype("str") for left, right in introns], ":")
    if kind == "RI":
        where = (at[0] + 1).astype("str") + ":" + where + ":" + at[1].astype("str")
    genes = gene_column(table, table.require("GeneID")).str.strip('"')
    symbols = table.text(table.require("geneSymbol")).str.strip('"')
    ids = genes + ";" + types.replace("MXE", "MX") + ":" + chrom + ":" + where + ":" + strand
    return pd.DataFrame(
        {
            "feature_id": ids,
            "gene_id": genes,
            "gene_name": symbols.mask(symbols.isin(NO_GENE), ""),
            "feature_name": types + " " + _spans([(start, end)]),
            "chrom": chrom,
            "start": start,
            "end": end,
            "strand": strand,
            "feature_type": types,
            "inclusion_introns": _spans(included),
            "exclusion_introns": _spans(excluded),
            "key": _joined([ids, *(column.astype("str") for column in at)], " "),
        }
    )


def _structure(
    kind: str, at: list[pd.Series], minus: pd.Series
) -> tuple[pd.Series, tuple[pd.Series, pd.Series], Spans, Spans]:
    """Each event's type, the stretch in which its forms differ, and the introns of the included and the other form."""
    types = pd.Series(kind, minus.index, dtype="str")
    if kind == "A":
        long_start, long_end, short_start, short_end, flank_start, flank_end = at
        is_left = long_start < flank_start
        types = pd.Series(np.where(is_left != minus, "A5", "A3"), dtype="str")
        region = short_end.where(is_left, long_start), long_end.where(is_left, short_start)
        included = long_end.where(is_left, flank_end), flank_start.where(is_left, long_start)
        excluded = short_end.where(is_left, flank_end), flank_start.where(is_left, short_start)
        return types, region, [included], [excluded]
    left, right = at[-3], at[-2]  # rMATS's "upstream" is the left on either strand.
    if kind == "RI":
        return types, (left, right), [], [(left, right)]
    if kind == "SE":
        return types, (at[0], at[1]), [(left, at[0]), (at[1], right)], [(left, right)]
    # Of two mutually exclusive exons, rMATS includes the one that is transcribed first.
    own = [(left, at[0].mask(minus, at[2])), (at[1].mask(minus, at[3]), right)]
    other = [(left, at[2].mask(minus, at[0])), (at[3].mask(minus, at[1]), right)]
    return types, (at[0], at[3]), own, other


def _spans(spans: Spans) -> pd.Series | str:
    return _joined([(start + 1).astype("str") + "-" + end.astype("str") for start, end in spans], ",") if spans else ""


def _joined(texts: list[pd.Series], separator: str) -> pd.Series:
    return functools.reduce(lambda left, right: left + separator + right, texts)


RMATS = Format(
    "rmats",
    "rMATS events",
    "counts",
    lambda head: head.has(*_HEADER),
    _read,
    "event",
    Rank.SPLICING,
    _HEADER,
    samples=lambda path, reading: _columns(reading)["sample"].tolist(),
    gather=_gather,
    sheet=_sheet,
)

"""What all tables with a column per sample have in common."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError, Note, listing
from dtu_engine.import_report import SampleReport
from dtu_engine.io.files import beside, plain_name
from dtu_engine.io.table import ROW_NAMES, Table, name_key
from dtu_engine.readers import columns
from dtu_engine.readers.counters import COUNTED, split_summary
from dtu_engine.readers.estimates import Estimates, check_ids, read_counts, read_spans
from dtu_engine.readers.format import Format, Head, Reading
from dtu_engine.readers.gene_map import gene_column, looks_like_transcripts
from dtu_engine.readers.ids import positions
from dtu_engine.readers.naming import sample_names
from dtu_engine.readers.questions import Question, named_column
from dtu_engine.readers.sheet import Sheet, find_samples
from dtu_engine.readers.units import settle_units

_DESCRIPTIVE = {
    name_key(name)
    for names in (columns.FEATURE, columns.GENE, columns.NOT_SAMPLES, *columns.DESCRIPTIONS.values(), [ROW_NAMES])
    for name in names
}
_EVENT_ID = r";(SE|MX|RI|A5|A3|AF|AL):"


def open_matrix(path: Path, reading: Reading) -> Table:
    """The table without the row numbers that R or pandas wrote before its IDs."""
    samples = [] if reading.sheet is None else [name for name in reading.sheet.samples.index if not name.isdigit()]
    table = reading.table(path, *columns.FEATURE, *columns.GENE, *samples)
    while (
        len(table.columns) > 2
        and table.columns[0] in columns.ROW_LABELS
        and columns.is_numeric(table, table.columns[0])
        and (
            table.columns[1] in columns.ROW_LABELS
            or table.find(*columns.FEATURE)
            or _has_names(table, table.columns[1])
        )
    ):
        table = replace(table, columns=table.columns[1:], cells=table.cells[1:])
    return table


def _has_names(table: Table, column: str) -> bool:
    """Whether a column is one of IDs. Where the genes or their symbols follow, the numbers are IDs themselves."""
    is_label = name_key(column) in _DESCRIPTIVE and column != table.find(*columns.GENE)
    return not (columns.is_numeric(table, column) or is_label)


def id_column(table: Table, given: str | None = None) -> str:
    """By its name, or as the one column that could hold IDs."""
    if given:
        return named_column(table, given, "id_column")
    first = table.columns[0]
    if known := table.find(*columns.FEATURE) or table.find(ROW_NAMES, "id", "name"):
        return known
    unknown = [name for name in table.columns[:8] if name_key(name) not in _DESCRIPTIVE]
    texts = [name for name in unknown if not columns.is_numeric(table, name) and table.text(name).head(20).is_unique]
    texts = [name for name in texts if looks_like_transcripts(table.text(name))] or texts
    if len(texts) > 1:
        text = f"{table.path} has no column 'feature_id'. Which of {listing(texts, 8)} names its rows (--id-column)?"
        raise Question(text, "id_column", texts)
    if first == table.find(*columns.GENE) and table.text(first).head(20).is_unique:
        return next((name for name in texts if looks_like_transcripts(table.text(name))), first)
    if texts:
        return texts[0]
    # Numbers are IDs only in front of the genes; where those come later, the table starts with a sample.
    gene = table.find(*columns.GENE)
    return gene if gene and gene not in table.columns[:2] and columns.is_numeric(table, first) else first


def sample_columns(table: Table, own: str) -> dict[str, str]:
    """The columns that may be samples, by sample name. Columns named after files are named like those files."""
    found = [column for column in table.columns if column != own and name_key(column) not in _DESCRIPTIVE]
    if found and all(column.lower().endswith((".bam", ".sam", ".cram")) for column in found):
        names = sample_names([Path(column.replace("\\", "/")) for column in found])
        return dict(zip(names, found, strict=True))
    return {column: column for column in found}


def _choose_columns(table: Table, own: str, sheet: Sheet) -> tuple[dict[str, list[str]], list[Note]]:
    """For each of the sheet's samples, its column or those of its lanes."""
    offered = sample_columns(table, own)
    aliases = {Path(column).name: column for column in offered.values()} | offered
    aliases |= {column: column for column in table.columns if column != own}
    by_path = {
        sample: [aliases.get(path) or aliases.get(Path(path).name, "") for path in paths]
        for sample, paths in sheet.paths.items()
    }
    # Names go before paths, unless the paths are what tells a sample's lanes apart.
    by_path = {name: found for name, found in by_path.items() if all(found) and (len(found) > 1 or name not in aliases)}
    direct = {sample: [aliases[sample]] for sample in sheet.samples.index if sample in aliases} | by_path
    taken = {column for found in direct.values() for column in found}
    named = direct | {name: [column] for name, column in offered.items() if column not in taken}
    names, notes = find_samples(sheet, list(named), str(table.path))
    chosen = {sample: [column for name in found for column in named[name]] for sample, found in names.items()}
    if len({column for found in chosen.values() for column in found}) < sum(map(len, chosen.values())):
        raise InputError(f"{sheet.name} names one column of {table.path} twice. Keep one row for each.")
    return chosen, notes


def read_columns(table: Table, own: str, reading: Reading) -> tuple[Table, list[str], Estimates]:
    """The table without its summary rows, the columns of the sheet's samples, and their counts. Rows have only IDs."""
    lanes, notes = _choose_columns(table, own, reading.sheet) if reading.sheet else ({"": table.columns[-1:]}, [])
    chosen = [column for found in lanes.values() for column in found]
    table, summaries = split_summary(table, own, chosen)
    reads = read_counts(table, chosen)
    names = {column: name for name, column in sample_columns(table, own).items()}
    reports = [
        SampleReport(
            sample="",
            files=[str(table.path)],
            names_in_table=[names.get(column, column)],
            reads={COUNTED: float(total)} | summary,
        )
        for column, total, summary in zip(chosen, reads.sum(axis=0), summaries, strict=True)
    ]
    estimates = Estimates(pd.DataFrame({"feature_id": table.text(own)}), {"reads": reads}, reports, notes=notes)
    estimates.name_columns(lanes)
    return table, chosen, estimates


def read_matrix(table: Table, reading: Reading) -> Estimates:
    """The columns of the sheet's samples, in its order."""
    own = id_column(table, reading.options.id_column)
    table, chosen, estimates = read_columns(table, own, reading)
    given = None if reading.has_gene_map else reading.options.gene_column
    gene = named_column(table, given, "gene_column") if given else table.find(*columns.GENE)
    _describe(table, chosen, gene, estimates.features)
    if own == gene and name_key(own) != "groupid":
        estimates.kind = "gene"
        if not estimates.features["feature_id"].is_unique:
            table.require("feature_id")
    check_ids(estimates.features["feature_id"], table.path, table.lines)
    others = [name for name in table.columns if name not in (own, *chosen) and not columns.is_numeric(table, name)]
    estimates.other_columns = [
        name for name in others if name_key(name) not in _DESCRIPTIVE or name == table.find(*columns.GENE_NAME)
    ]
    settle_units(table.path, chosen, estimates, reading)
    if not reading.peek:
        _add_companions(table.path, chosen, estimates, reading)
    _recognise_events(table.path, estimates)
    return estimates


def read_unscaled(table: Table, reading: Reading) -> Estimates:
    """Short-read estimates that can be scaled by length only if their TPM table lies beside them."""
    estimates = read_matrix(table, reading)
    if "abundance" not in estimates.arrays and reading.options.scaling != "none" and not reading.peek:
        text = (
            "These counts are not scaled by length, so usage is a share of reads and long isoforms seem more used. "
            "For shares of molecules, add the TPM table or use the per-sample files."
        )
        estimates.notes.append(Note(text=text, level="warning"))
    return estimates


def table_format(
    key: str,
    label: str,
    recognise: Callable[[Head], object],
    opener: Callable[[Path, Reading], Table] = open_matrix,
    read: Callable[[Table, Reading], Estimates] = read_matrix,
    **traits: Any,
) -> Format:
    """A format with a column per sample. Its `opener` puts a tool's headings and cells into the common form."""

    def samples(path: Path, reading: Reading) -> list[str]:
        table = opener(path, reading)
        offered = sample_columns(table, id_column(table, reading.options.id_column))
        return [
            name
            for name, column in offered.items()
            if columns.is_numeric(table, column) and not re.fullmatch(r"column \d+", name)
        ]

    def read_path(path: Path, reading: Reading) -> Estimates:
        return read(opener(path, reading), reading)

    def choices(path: Path, reading: Reading) -> dict[str, list[str]]:
        table = opener(path, reading)
        texts = [name for name in table.columns[:20] if not columns.is_numeric(table, name)]
        return {"id_column": texts, "gene_column": texts} if "id_column" in traits.get("options", ()) else {}

    return Format(key, label, "counts", recognise, read_path, samples=samples, choices=choices, **traits)


def _describe(table: Table, chosen: Sequence[str], gene: str | None, features: pd.DataFrame) -> None:
    if gene and gene not in chosen:
        features["gene_id"] = gene_column(table, gene)
        if name_key(gene) == "groupid" and not features["feature_id"].is_unique:  # DEXSeq's groupID and featureID
            features["feature_id"] = features["gene_id"] + ":" + features["feature_id"]
    found = {name: table.find(*aliases) for name, aliases in columns.DESCRIPTIONS.items()}
    given = {name: column for name, column in found.items() if column and column not in chosen}
    start, end = given.pop("start", None), given.pop("end", None)
    for name, column in given.items():
        features[name] = table.text(column)
    if "novel" in given:
        features["novel"] = features["novel"].str.lower().isin(["true", "1", "yes"])
    if start and end and "chrom" in given:
        placed = ~table.text(start).isin(["", "NA"]).to_numpy()
        spans = pd.DataFrame(read_spans(table.select(placed), start, end), np.flatnonzero(placed), ["start", "end"])
        features[["start", "end"]] = spans if placed.all() else spans.astype("Int64").reindex(features.index)


def _add_companions(path: Path, chosen: list[str], estimates: Estimates, reading: Reading) -> None:
    """Tables of the same shape beside the counts: nf-core's TPM and lengths, or the layers that `dtu count` writes."""
    own = Path(plain_name(path))
    names = {layer: f"{own.stem}.{layer}{own.suffix}" for layer in ("length", "variance", "total")}
    names["unscaled"] = f"{own.stem}.reads{own.suffix}"
    if "transcript_counts" in own.name and not own.name.startswith("combined_"):
        words = {"abundance": "transcript_tpm", "length": "transcript_lengths"}
        names = {layer: own.name.replace("transcript_counts", word) for layer, word in words.items()}
    for layer, name in names.items():
        if other := beside(path, name):
            table = open_matrix(other, reading)
            rows = positions(estimates.features["feature_id"], table.text(id_column(table)))
            if (rows < 0).any() or not set(chosen) <= set(table.columns):
                raise InputError(f"{other} lacks rows or samples of {path}. Use the tables of one run, or remove it.")
            estimates.arrays[layer] = read_counts(table, chosen)[rows]


def _recognise_events(path: Path, estimates: Estimates) -> None:
    """An event's usage is its share of its own total, never of its gene's events."""
    ids = estimates.features["feature_id"]
    if not re.search(_EVENT_ID, ids.iloc[0]):
        return
    own = Path(plain_name(path))
    if not beside(path, f"{own.stem}.total{own.suffix}"):
        raise InputError(
            f"{path} holds splicing events, but their totals are missing. "
            f"Put {own.stem}.total{own.suffix}, which dtu count wrote with it, in the same folder."
        )
    estimates.kind = "event"
    estimates.features["feature_type"] = ids.str.extract(_EVENT_ID)[0].replace("MX", "MXE")

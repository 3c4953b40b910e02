"""Tables with a column per sample: plain ones, and those of featureCounts, bambu, IsoQuant, StringTie and nf-core."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtu_engine.errors import InputError, Note
from dtu_engine.import_report import SampleReport
from dtu_engine.inputs import ReadOptions
from dtu_engine.io.files import beside, plain_name
from dtu_engine.io.table import MAX_CELLS, ROW_NAMES, Table, name_key, read_table
from dtu_engine.readers import columns
from dtu_engine.readers.counters import COUNTED, place_names, split_summary
from dtu_engine.readers.estimates import Estimates, check_ids, read_counts, read_spans
from dtu_engine.readers.formats import BIN_ID, FEATURECOUNTS_COLUMNS, Format, names_abundances
from dtu_engine.readers.gene_map import gene_column
from dtu_engine.readers.ids import positions
from dtu_engine.readers.naming import sample_names
from dtu_engine.readers.sheet import Sheet, find_samples

_DESCRIPTIVE = {
    name_key(name)
    for names in (columns.FEATURE, columns.GENE, columns.NOT_SAMPLES, *columns.DESCRIPTIONS.values(), [ROW_NAMES])
    for name in names
}
_EVENT_ID = r";(SE|MX|RI|A5|A3|AF|AL):"


def open_matrix(path: Path, sheet: Sheet | None = None, peek: bool = False) -> Table:
    """The table, with IsoQuant's one row per feature and group turned into a column per group."""
    samples = [] if sheet is None else [name for name in sheet.samples.index if not name.isdigit()]
    expect = (*columns.FEATURE, *columns.GENE, *samples)
    table = read_table(path, expect, peek=peek)
    if [name_key(name) for name in table.columns] != ["featureid", "groupid", "count"]:
        return table
    table = read_table(path, expect) if peek else table
    (row, ids), (column, groups) = (pd.factorize(table.text(name)) for name in table.columns[:2])
    if len(ids) * len(groups) > MAX_CELLS / 10:
        raise InputError(f"{path} has {len(groups):,} groups. Group the reads by sample, not by cell.")
    values = np.zeros((len(ids), len(groups)))
    np.add.at(values, (row, column), read_counts(table, table.columns[2:])[:, 0])
    cells = [pa.chunked_array([pa.array(cells).cast(pa.string())]) for cells in (ids.to_numpy(object), *values.T)]
    lines = table.lines[np.unique(row, return_index=True)[1]]
    return replace(table, columns=["feature_id", *groups], cells=cells, lines=lines, separator="")


def _is_featurecounts(table: Table) -> bool:
    return table.columns[:6] == list(FEATURECOUNTS_COLUMNS)


def _id_column(table: Table) -> str:
    found = table.find(*columns.FEATURE)
    if found is None and table.columns[0] == ROW_NAMES and len(table):
        numbered = table.text(ROW_NAMES).head(50).str.isdigit().all()
        return (table.find(*columns.GENE) if numbered else None) or ROW_NAMES
    return found or table.find("id", "name") or table.columns[0]


def sample_columns(table: Table) -> dict[str, str]:
    """The columns that may be samples, by sample name. Columns named after files are named like those files."""
    own = _id_column(table)
    found = [column for column in table.columns if column != own and name_key(column) not in _DESCRIPTIVE]
    if found and all(column.lower().endswith((".bam", ".sam", ".cram")) for column in found):
        names = sample_names([Path(column.replace("\\", "/")) for column in found])
        return dict(zip(names, found, strict=True))
    return {column: column for column in found}


def choose_columns(table: Table, sheet: Sheet) -> tuple[dict[str, list[str]], list[Note]]:
    """For each of the sheet's samples, its column or those of its lanes."""
    offered, own = sample_columns(table), _id_column(table)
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
    names, notes = find_samples(replace(sheet, lanes=None) if sheet.paths else sheet, list(named), str(table.path))
    chosen = {sample: [column for name in found for column in named[name]] for sample, found in names.items()}
    if len({column for found in chosen.values() for column in found}) < sum(map(len, chosen.values())):
        raise InputError(f"{sheet.name} names one column of {table.path} twice. Keep one row for each.")
    return chosen, notes


def read_matrix(path: Path, sheet: Sheet, written_as: Format) -> Estimates:
    """The columns of the sheet's samples, in its order."""
    table = open_matrix(path, sheet)
    if written_as.omits_zeros:
        table = replace(table, cells=[pc.if_else(pc.equal(cells, ""), "0", cells) for cells in table.cells])
    lanes, notes = choose_columns(table, sheet)
    chosen = [column for own in lanes.values() for column in own]
    estimates = _read_columns(table, chosen)
    estimates.name_columns(lanes)
    _refuse_other_units(path, chosen, estimates.arrays["reads"])
    estimates.notes += notes
    if not written_as.long_reads:
        _add_companions(path, chosen, estimates)
    _recognise_events(path, estimates)
    return estimates


def read_featurecounts_sample(path: Path, options: ReadOptions) -> Estimates:
    table = open_matrix(path)
    return _read_columns(table, table.columns[-1:])


def _read_columns(table: Table, chosen: list[str]) -> Estimates:
    table, summaries = split_summary(table, _id_column(table), chosen)
    reads = read_counts(table, chosen)
    reports = [
        SampleReport(sample="", file=str(table.path), reads={COUNTED: float(total)} | summary)
        for total, summary in zip(reads.sum(axis=0), summaries, strict=True)
    ]
    if _is_featurecounts(table):
        return _featurecounts(table, chosen, reads, reports)
    features, id_column = _describe(table, chosen), _id_column(table)
    is_genes = id_column == table.find(*columns.GENE) and name_key(id_column) != "groupid"
    if is_genes and not features["feature_id"].is_unique:
        table.require("feature_id")
    check_ids(features["feature_id"], table.path, table.lines)
    return Estimates(features, {"reads": reads}, reports, "gene" if is_genes else "unknown")


def _describe(table: Table, chosen: Sequence[str]) -> pd.DataFrame:
    id_column = _id_column(table)
    features = pd.DataFrame({"feature_id": table.text(id_column)})
    if (gene := table.find(*columns.GENE)) and gene not in chosen:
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
    return features


def _featurecounts(table: Table, chosen: list[str], reads: np.ndarray, reports: list[SampleReport]) -> Estimates:
    """With -f a row is an exon under its gene's ID; otherwise it is a gene, or whatever -g named."""
    command, ids = " ".join(table.preamble), table.text("Geneid")
    _add_featurecounts_summary(table.path, chosen, reports)
    by_gene = not re.search(r'"-g" "(?!gene)', command)
    shared = '"-O"' in command if command else None
    if ids.is_unique and '"-f"' not in command:
        features = pd.DataFrame({"feature_id": ids})
        if "gene_id" in table.columns:
            features["gene_id"] = gene_column(table, "gene_id")
        check_ids(ids, table.path, table.lines)
        are_genes = by_gene and not ids.str.contains(BIN_ID).all()
        return Estimates(features, {"reads": reads}, reports, "gene" if are_genes else "unknown", shared)
    if not by_gene and "gene_id" not in table.columns:
        raise InputError(
            f"{table.path} names no genes. Run featureCounts with -g gene_id or --extraAttributes gene_id."
        )
    genes = gene_column(table, "Geneid" if by_gene else "gene_id")
    features = pd.DataFrame({"gene_id": genes, "chrom": table.text("Chr"), "strand": table.text("Strand")})
    features[["start", "end"]] = read_spans(table, "Start", "End")
    features.insert(0, "feature_id", genes + ":" + place_names(features))
    once = ~features["feature_id"].duplicated().to_numpy()
    notes = [Note(text=f"{(~once).sum():,} exons that several transcripts share are listed again, and count once.")]
    if not once.all() and shared is False:
        raise InputError(
            f"{table.path} was counted without -O on exons that overlap, so featureCounts dropped the reads of every "
            "exon that isoforms share. Run it again with -f -O, or count the BAM files here."
        )
    kept = features[once].reset_index(drop=True)
    return Estimates(kept, {"reads": reads[once]}, reports, "exon", shared, [] if once.all() else notes)


def _add_featurecounts_summary(path: Path, chosen: list[str], reports: list[SampleReport]) -> None:
    if (summary := beside(path, plain_name(path) + ".summary")) is None:
        return
    table = read_table(summary, ["Status"])
    if set(chosen) <= set(table.columns):
        headings = table.text(table.columns[0]).str.replace("_", " ")
        for report, counts in zip(reports, read_counts(table, chosen).T, strict=True):
            report.reads = {heading: float(count) for heading, count in zip(headings, counts, strict=True) if count}


def _add_companions(path: Path, chosen: list[str], estimates: Estimates) -> None:
    """Tables of the same shape beside the counts: nf-core's TPM and lengths, or the layers that `dtu count` writes."""
    own = Path(plain_name(path))
    names = {layer: f"{own.stem}.{layer}{own.suffix}" for layer in ("length", "variance", "total")}
    names["unscaled"] = f"{own.stem}.reads{own.suffix}"
    if "transcript_counts" in own.name:
        words = {"abundance": "transcript_tpm", "length": "transcript_lengths"}
        names = {layer: own.name.replace("transcript_counts", word) for layer, word in words.items()}
    for layer, name in names.items():
        if other := beside(path, name):
            table = open_matrix(other)
            rows = positions(estimates.features["feature_id"], table.text(_id_column(table)))
            if (rows < 0).any() or not set(chosen) <= set(table.columns):
                raise InputError(f"{other} lacks rows or samples of {path}. Use the tables of one run, or remove it.")
            estimates.arrays[layer] = read_counts(table, chosen)[rows]


def _recognise_events(path: Path, estimates: Estimates) -> None:
    """An event's usage is its share of its own total, never of its gene's events."""
    ids = estimates.features["feature_id"]
    if not re.search(_EVENT_ID, ids.iloc[0]):
        return
    if "total" not in estimates.arrays:
        own = Path(plain_name(path))
        raise InputError(
            f"{path} holds splicing events, but their totals are missing. "
            f"Put {own.stem}.total{own.suffix}, which dtu count wrote with it, in the same folder."
        )
    estimates.kind = "event"
    estimates.features["feature_type"] = ids.str.extract(_EVENT_ID)[0].replace("MX", "MXE")


def _refuse_other_units(path: Path, chosen: list[str], values: np.ndarray) -> None:
    """Counts carry their own precision, and normalised or logged values do not."""
    sample = values[:: max(1, len(values) // 20_000)]
    positive = sample[sample > 0]
    if not (positive % 1).any():
        return
    totals = values.sum(axis=0)
    if named := [name for name in (plain_name(path), *chosen) if names_abundances(name)]:
        cause = f"TPM, FPKM or CPM, as the name '{named[0]}' says"
    elif totals.min() > 0.95e6 and totals.max() < 1.001e6 and (len(chosen) > 2 or totals.min() > 0.999e6):
        cause = "TPM or CPM: every sample adds up to a million"
    elif len(positive) >= 12 and values.max() < 25 and (positive % 1 != 0).mean() > 0.3:
        cause = f"logs or proportions: it has many fractions, and its largest value is {values.max():.3g}"
    else:
        return
    raise InputError(f"{path} holds {cause}. The tests need read counts; give those, or the quantifier's own files.")

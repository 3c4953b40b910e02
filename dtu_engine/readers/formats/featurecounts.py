"""featureCounts' tables, of all samples or of one."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from dtu_engine.errors import InputError, Note
from dtu_engine.import_report import SampleReport
from dtu_engine.io.files import beside, plain_name
from dtu_engine.io.table import Table, read_table
from dtu_engine.readers import columns
from dtu_engine.readers.counters import place_names
from dtu_engine.readers.estimates import Estimates, check_ids, read_counts, read_spans
from dtu_engine.readers.format import Format, Head, Rank, Reading
from dtu_engine.readers.gene_map import gene_column
from dtu_engine.readers.matrices import open_matrix, read_columns, table_format

_HEADER = ("Geneid", "Chr", "Start", "End", "Strand", "Length")
_PAIRS_NEED_OPTION = (2, 0, 2)
"""From this version on, -p alone counts each mate."""


def _recognise(head: Head) -> bool:
    return head.has(*_HEADER) and not head.table.find(*columns.FEATURE)


def _read(table: Table, reading: Reading) -> Estimates:
    """With -f a row is an exon under its gene's ID; otherwise it is a gene, or whatever -g named."""
    table, chosen, estimates = read_columns(table, table.require("Geneid"), reading)
    command, ids = " ".join(table.preamble), estimates.features["feature_id"]
    _add_summary(table.path, chosen, estimates.reports)
    estimates.notes += _counted_mates(command)
    by_gene = not re.search(r'"-g" "(?!gene)', command)
    estimates.shared_reads = '"-O"' in command if command else None
    if ids.is_unique and '"-f"' not in command:
        if "gene_id" in table.columns:
            estimates.features["gene_id"] = gene_column(table, "gene_id")
        check_ids(ids, table.path, table.lines)
        estimates.kind = "gene" if by_gene and not ids.str.contains(columns.BIN_ID).all() else "unknown"
        return estimates
    if not by_gene and "gene_id" not in table.columns:
        raise InputError(
            f"{table.path} names no genes. Run featureCounts with -g gene_id or --extraAttributes gene_id."
        )
    genes = gene_column(table, table.require("Geneid") if by_gene else "gene_id")
    features = pd.DataFrame(
        {"gene_id": genes, "chrom": table.text(table.require("Chr")), "strand": table.text(table.require("Strand"))}
    )
    features[["start", "end"]] = read_spans(table, table.require("Start"), table.require("End"))
    features.insert(0, "feature_id", genes + ":" + place_names(features))
    once = ~features["feature_id"].duplicated().to_numpy()
    notes = [Note(text=f"{(~once).sum():,} exons that several transcripts share are listed again, and count once.")]
    if not once.all() and estimates.shared_reads is False:
        raise InputError(
            f"{table.path} was counted without -O on exons that overlap, so featureCounts dropped the reads of every "
            "exon that isoforms share. Run it again with -f -O, or count the BAM files here."
        )
    estimates.features, estimates.kind = features[once].reset_index(drop=True), "exon"
    estimates.arrays["reads"] = estimates.arrays["reads"][once]
    estimates.notes += [] if once.all() else notes
    return estimates


def _add_summary(path: Path, chosen: list[str], reports: list[SampleReport]) -> None:
    if (summary := beside(path, plain_name(path) + ".summary")) is None:
        return
    table = read_table(summary, ["Status"])
    if set(chosen) <= set(table.columns):
        headings = table.text(table.columns[0]).str.replace("_", " ")
        for report, counts in zip(reports, read_counts(table, chosen).T, strict=True):
            report.reads = {heading: float(count) for heading, count in zip(headings, counts, strict=True) if count}


def _counted_mates(command: str) -> list[Note]:
    version = re.search(r"featureCounts v(\d+)\.(\d+)\.(\d+)", command)
    if not version or tuple(map(int, version.groups())) < _PAIRS_NEED_OPTION:
        return []
    if '"-p"' not in command or "--countReadPairs" in command:
        return []
    text = (
        f"featureCounts {'.'.join(version.groups())} ran with -p but without --countReadPairs, so the mates of a pair "
        "count twice and the counts look more precise than they are. Count again with --countReadPairs."
    )
    return [Note(text=text, level="warning")]


def _read_one(path: Path, reading: Reading) -> Estimates:
    reading = replace(reading, sheet=None)
    return _read(open_matrix(path, reading), reading)


BIOTYPES = Format(
    "biotypes",
    "featureCounts biotype summary",
    "other",
    lambda head: _recognise(head) and re.search(r'"-g" "\w*(biotype|_type)"', " ".join(head.table.preamble)),
)
ONE_SAMPLE = Format(
    "featurecounts",
    "featureCounts, a file per sample",
    "sample",
    lambda head: _recognise(head) and len(set(head.numeric) - set(map(head.table.find, _HEADER))) == 1,
    _read_one,
    rank=Rank.PARTIAL,
    options=("features",),
)
TABLE = table_format(
    "featurecounts-table",
    "featureCounts",
    _recognise,
    read=_read,
    rank=Rank.PARTIAL,
    header=_HEADER,
    options=("features",),
)

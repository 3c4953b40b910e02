"""The isoform tables of bambu, FLAIR, TALON, ESPRESSO and FLAMES. Each is a count table with headings of its own."""

import functools
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from dtu_engine.io.table import Table
from dtu_engine.readers.format import Head, Rank, Reading
from dtu_engine.readers.matrices import open_matrix, table_format

_TALON_NAMES = {
    "annot_transcript_id": "transcript_id",
    "annot_gene_id": "gene_id",
    "annot_gene_name": "gene_name",
    "annot_transcript_name": "transcript_name",
}
_TALON_OTHERS = ("gene_ID", "transcript_ID", "n_exons", "gene_novelty", "transcript_novelty", "ISM_subtype")
_GENE_WITH_UNDERSCORES = r"^(.+?)_((?:ENS[A-Z]*G\d|chr|[NX][MR]_\d).*)$"

_long_reads = functools.partial(table_format, kind="transcript", rank=Rank.QUANTIFIED, long_reads=True)


def _open_talon(path: Path, reading: Reading) -> Table:
    """TALON's `gene_ID` and `transcript_ID` are row numbers of its database; its GTF has the annotated IDs."""
    table = open_matrix(path, reading)
    renamed, dropped = {table.find(old): new for old, new in _TALON_NAMES.items()}, set(map(table.find, _TALON_OTHERS))
    pairs = zip(table.columns, table.cells, strict=True)
    kept = {renamed.get(name, name): cells for name, cells in pairs if name not in dropped}
    return replace(table, columns=list(kept), cells=list(kept.values()))


def _flair_parts(ids: pd.Series) -> pd.DataFrame | None:
    """The transcripts and genes of IDs written `TRANSCRIPT_GENE`; None if they are not written so."""
    parts = ids.str.extract(_GENE_WITH_UNDERSCORES).fillna(ids.str.extract(r"^(.+)_([^_]+)$"))
    # In IDs such as G1_T1 or NM_0001, the first part names no one transcript.
    return parts.fillna("") if parts[0].nunique() > 0.9 * len(ids) else None


def _is_flair(head: Head) -> bool:
    table = head.table
    if not head.is_matrix:
        return False
    if own := table.find("ids"):
        return not table.find("gene_id") and _flair_parts(table.text(own)) is not None
    ids = table.text(table.columns[0])
    is_headed_so = ids[0].lower() == "id" and head.is_named("flair|counts_matrix")
    return is_headed_so and _flair_parts(ids[1:]) is not None


def _open_flair(path: Path, reading: Reading) -> Table:
    table = open_matrix(path, reading)
    own = table.find("ids", "id") or table.columns[0]
    ids, samples = table.text(own), [name for name in table.columns if name != own]
    counts = [table.cells[table.columns.index(name)] for name in samples]
    if (parts := _flair_parts(ids)) is None:
        return table
    transcripts = parts[0].mask(parts[0].duplicated(keep=False) | (parts[0] == ""), ids)
    # FLAIR heads a column SAMPLE_CONDITION_BATCH, and a sheet may have just the first.
    short = [name.split("_")[0] for name in samples]
    if reading.sheet and len(set(short)) == len(short) and set(reading.sheet.samples.index) <= set(short):
        samples = short
    described = [
        pa.chunked_array([pa.array(column.to_numpy(object), pa.string())]) for column in (transcripts, parts[1])
    ]
    return replace(table, columns=["transcript_id", "gene_id", *samples], cells=[*described, *counts])


def _is_espresso(head: Head) -> bool:
    is_headed_so = head.table.columns[:3] == ["transcript_ID", "transcript_name", "gene_ID"]
    return bool(head.numeric) and (is_headed_so or head.is_named(r"\.esp$"))


def _is_flames(head: Head) -> bool:
    return head.is_named(r"transcript_count\.csv$") and {"transcript_id", "gene_id"} <= set(head.table.columns)


def _preferring(word: str, found: list[Path]) -> list[Path]:
    return [path for path in found if word in path.name] or found


BAMBU = _long_reads("bambu", "bambu", lambda head: head.is_matrix and {"TXNAME", "GENEID"} <= set(head.table.columns))
FLAIR = _long_reads(
    "flair", "FLAIR", _is_flair, _open_flair, header=("ids",), annotations=functools.partial(_preferring, "isoforms")
)
TALON = _long_reads(
    "talon",
    "TALON",
    lambda head: head.has("annot_transcript_id", "annot_gene_id") and head.numeric,
    _open_talon,
    annotations=functools.partial(_preferring, "talon"),
)
ESPRESSO = _long_reads("espresso", "ESPRESSO", _is_espresso, annotations=functools.partial(_preferring, "_updated"))
FLAMES = _long_reads(
    "flames", "FLAMES", _is_flames, annotations=functools.partial(_preferring, "isoform_annotated.filtered")
)

"""Writing a Result as one SQLite file, laid out so that no page has to read more than it shows.

parts   Named blobs: JSON, Parquet tables and .npy arrays. Result tables are kept per contrast, each with the sort
        order of every column.
counts  One row per gene: layers by features by samples, as float32 where that loses nothing, else float64.
"""

import io
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtu_engine.annotation.models import Annotation
from dtu_engine.catalog.methods import METHODS
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.design.stored import plain_design
from dtu_engine.result import Result
from dtu_engine.views.samples import describe_samples
from dtu_engine.views.variance import variance_components

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"DTUr")

Part: TypeAlias = pd.DataFrame | np.ndarray | dict | list

_SCHEMA = f"""
PRAGMA page_size = 65536;
PRAGMA journal_mode = OFF;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE parts (name TEXT PRIMARY KEY, encoding TEXT NOT NULL, data BLOB NOT NULL);
CREATE TABLE counts (gene INTEGER PRIMARY KEY, data BLOB NOT NULL);
"""


def write_result(result: Result, path: Path) -> None:
    """Write the file under a temporary name and rename it, so that `path` is either whole or absent."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial.unlink(missing_ok=True)
    dtype = _number_type(result.counts)
    try:
        with closing(sqlite3.connect(partial)) as database:
            database.executescript(_SCHEMA)
            encoded = ((name, *_encode(part)) for name, part in _parts(result, dtype))
            database.executemany("INSERT INTO parts VALUES (?, ?, ?)", encoded)
            database.executemany("INSERT INTO counts VALUES (?, ?)", _gene_blobs(result.counts, dtype))
            database.commit()
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _encode(part: Part) -> tuple[str, bytes]:
    if isinstance(part, pd.DataFrame):
        return "parquet", part.to_parquet()
    if isinstance(part, np.ndarray):
        buffer = io.BytesIO()
        np.save(buffer, part, allow_pickle=False)
        return "npy", buffer.getvalue()
    return "json", json.dumps(part).encode()


def _number_type(counts: Counts) -> str:
    layers = counts.values, *counts.layers.values()
    exact = all((layer[rows].astype("<f4") == layer[rows]).all() for layer in layers for rows in counts.chunks())
    return "<f4" if exact else "<f8"


def _gene_blobs(counts: Counts, dtype: str) -> Iterator[tuple[int, bytes]]:
    layers = counts.values, *counts.layers.values()
    for gene, (start, end) in enumerate(pairwise(counts.gene_offsets.tolist())):
        yield gene, b"".join(layer[start:end].astype(dtype).tobytes() for layer in layers)


def _parts(result: Result, dtype: str) -> Iterator[tuple[str, Part]]:
    counts = result.counts
    yield "record", result.record.model_dump(mode="json")
    yield "counts", {"layers": [*counts.layers], "dtype": dtype, "shared_reads": counts.shared_reads}
    yield "columns", {"counts": [*counts.features.columns], "features": [*result.features.columns]}
    yield "gene_offsets", counts.gene_offsets
    yield "size_factors", np.asarray(result.size_factors, dtype=np.float64)
    yield from _design_parts(result.design)
    yield from _table_parts(result)
    yield from _sample_parts(result)
    yield from _annotation_parts(result)
    if result.switches is not None:
        yield from ((f"switches/{name}", part) for name, part in result.switches.parts().items())
    of_usage = METHODS[result.record.settings.method].of_usage
    yield "variance", variance_components(counts, result.design, result.size_factors, of_usage)


def _design_parts(design: Design) -> Iterator[tuple[str, Part]]:
    yield "samples", design.samples
    yield "design", plain_design(design)


def _table_parts(result: Result) -> Iterator[tuple[str, Part]]:
    counts = result.counts
    for position in range(len(result.record.contrasts)):
        genes = _block(result.genes, position, len(counts.gene_sizes))
        features = _block(result.features, position, len(counts.values))
        if "gene_name" not in features:
            features.insert(2, "gene_name", genes["gene_name"].take(counts.gene_index).array)
        for name, table in (("genes", genes), ("features", features)):
            yield f"{name}/{position}", table
            for column, order in _sort_orders(table):
                yield f"order/{name}/{position}/{column}", order


def _block(table: pd.DataFrame, position: int, rows: int) -> pd.DataFrame:
    return table.iloc[position * rows : (position + 1) * rows].reset_index(drop=True)


def _sort_orders(table: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Per column, the rows in ascending order, ties by p-value; a row without a value is last and written ~row."""
    by_evidence = np.argsort(table["p_value"].to_numpy(), kind="stable").astype(np.int32)
    for name in table.columns.drop("contrast"):
        column = table[name].take(by_evidence)
        missing = column.isna().to_numpy()
        if not pd.api.types.is_numeric_dtype(column):
            column = column.astype("str").str.lower()
            missing = missing | (column == "").to_numpy()
        order = pc.sort_indices(pa.array(column.mask(missing) if missing.any() else column, from_pandas=True))
        order = order.to_numpy()
        yield name, np.where(missing[order], ~by_evidence[order], by_evidence[order])


def _sample_parts(result: Result) -> Iterator[tuple[str, Part]]:
    views = describe_samples(result.counts, result.size_factors)
    yield "expression", views.expression
    yield "usage", views.usage.astype(np.float32)
    yield "usage_rows", views.usage_rows
    yield "library_sizes", views.library_sizes
    yield "feature_reads", result.counts.feature_sums


def _annotation_parts(result: Result) -> Iterator[tuple[str, Part]]:
    counts, annotation = result.counts, result.annotation
    spans = []
    if {"chrom", "start", "end"} <= set(counts.features.columns):
        spans.append(counts.features[["chrom", "start", "end"]].assign(gene=counts.gene_index))
    if annotation is not None:
        links = _gene_transcripts(counts, annotation)
        rows = links["transcript"].to_numpy()
        yield "links", links.to_numpy(np.int64).T.copy()
        yield "dropped_isoforms", sorted(result.dropped_isoforms)
        yield from ((f"annotation/{name}", getattr(annotation, name)) for name in annotation.__dataclass_fields__)
        starts = annotation.exon_starts[annotation.exon_offsets[rows]]
        ends = annotation.exon_ends[annotation.exon_offsets[rows + 1] - 1]
        chroms = annotation.transcripts["chrom"].take(rows).array
        spans.append(links[["gene"]].assign(chrom=chroms, start=starts, end=ends))
    if spans:
        known = pd.concat(spans).dropna().query("chrom != '' and start >= 0")
        loci = known.groupby(["gene", "chrom"], observed=True).agg(start=("start", "min"), end=("end", "max"))
        yield "loci", loci.reset_index().astype({"chrom": "str", "start": "int64", "end": "int64"})


def _gene_transcripts(counts: Counts, annotation: Annotation) -> pd.DataFrame:
    """Pairs of a `gene` row of the counts and a `transcript` row of the annotation, sorted."""
    transcripts = annotation.transcripts[["gene_id", "transcript_id"]].reset_index(names="transcript")
    # DEXSeq names a group of overlapping genes A+B.
    ids = counts.gene_ids.astype("str")
    members = pd.concat([ids, ids[ids.str.contains("+", regex=False)].str.split("+").explode().astype("str")])
    links = [members.rename("gene_id").rename_axis("gene").reset_index().merge(transcripts)]
    if counts.kind == "transcript":
        own = pd.DataFrame({"gene": counts.gene_index, "transcript_id": counts.features["feature_id"]})
        links.append(own.merge(transcripts))
    return pd.concat(links)[["gene", "transcript"]].drop_duplicates().sort_values(["gene", "transcript"])

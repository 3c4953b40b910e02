"""AnnData's `.h5ad`, read piece by piece as its specification describes the layout."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError, listing
from dtu_engine.io.table import name_key
from dtu_engine.readers import columns
from dtu_engine.readers.cells import CELL_OPTIONS, ENTRIES_AT_ONCE, CellMatrix, Entries, cell_format
from dtu_engine.readers.format import Reading
from dtu_engine.readers.gene_map import NO_GENE
from dtu_engine.readers.hdf5 import DAMAGE, node, vector
from dtu_engine.readers.questions import Question

_COUNT_LAYERS = ("counts", "raw_counts", "count", "umis")


@contextmanager
def _file(path: Path) -> Iterator[Any]:
    import h5py

    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except DAMAGE:
        raise InputError(f"{path} is damaged, or older than anndata 0.8. Save it again with write_h5ad.") from None


def _open(path: Path, reading: Reading) -> CellMatrix:
    with _file(path) as file:
        matrices = {name: f"layers/{name}" for name in node(file, "layers")} if "layers" in list(file) else {}
        matrices |= {"X": "X"} if "X" in list(file) else {}
        matrices |= {"raw": "raw/X"} if "raw" in list(file) and hasattr(node(file, "raw"), "keys") else {}
        layer = _choose_layer(file, matrices, reading.options.layer, path)
        described, cells = _frame(node(file, "raw/var" if layer == "raw" else "var")), _frame(node(file, "obs"))
    keys = {name_key(name): name for name in described}
    features = pd.DataFrame({"feature_id": described.index})
    for name, aliases in {
        "feature_id": columns.TRANSCRIPT,
        "gene_id": (*columns.GENE, "gene_ids"),
        "gene_name": columns.GENE_NAME,
    }.items():
        if column := next((keys[name_key(alias)] for alias in aliases if name_key(alias) in keys), None):
            features[name] = described[column].mask(described[column].isin(NO_GENE), "").array
    if "gene_id" not in features and "gene_name" in features:
        features["gene_id"] = features["gene_name"]
    return CellMatrix(
        path, features, cells, functools.partial(_entries, path, matrices[layer]), {"layer": list(matrices)}
    )


def _choose_layer(file: Any, matrices: dict[str, str], given: str | None, path: Path) -> str:
    """`X` often holds normalised values, so it is taken unasked only if its numbers are whole."""
    if given is None:
        for name in (*_COUNT_LAYERS, "X", "raw"):
            if name in matrices and (name in _COUNT_LAYERS or _are_whole(node(file, matrices[name]))):
                return name
    elif given in matrices:
        return given
    problem = f"has no layer '{given}'" if given else "has no layer 'counts', and its values are not whole numbers"
    raise Question(
        f"{path} {problem}. Which of {listing(matrices, 12)} holds raw or estimated counts (--layer)? "
        "Normalised or logged values cannot be tested; if there are only those, save the counts with them.",
        "layer",
        list(matrices),
    )


def _are_whole(matrix: Any) -> bool:
    values = node(matrix, "data")[:100_000] if hasattr(matrix, "keys") else matrix[:20, :100_000]
    return bool(((values >= 0) & (values % 1 == 0)).all())


def _frame(group: Any) -> pd.DataFrame:
    names = [str(name) for name in group.attrs["column-order"]]
    table = pd.DataFrame({name: _column(group, name) for name in names if _is_label(node(group, name))})
    index = pd.Index(_column(group, group.attrs["_index"]))
    return table.set_axis(index) if len(table.columns) else pd.DataFrame(index=index)


def _is_label(column: Any) -> bool:
    """Measurements of single cells, with many different fractions, can never describe a sample."""
    if hasattr(column, "keys") or column.dtype.kind != "f":
        return True
    first = column[:5000]
    return len(first) < 5000 or len(np.unique(first)) < len(first) / 2


def _column(group: Any, name: str) -> pd.Series:
    column = node(group, name)
    if not hasattr(column, "keys"):
        if "categories" in column.attrs:
            raise ValueError(name)  # The layout before version 0.8.
        values = vector(group, name)
        if values.dtype.kind in "OS":
            return pd.Series([cell.decode().strip() for cell in values.tolist()], dtype="str")
        return pd.Series(values).astype("str").fillna("").str.removesuffix(".0")
    if "codes" in column:
        levels = pd.concat([_column(column, "categories"), pd.Series([""], dtype="str")])
        return levels.take(vector(column, "codes")).reset_index(drop=True)
    return _column(column, "values").mask(vector(column, "mask"), "")


def _entries(path: Path, name: str) -> Entries:
    with _file(path) as file:
        matrix = node(file, name)
        if not hasattr(matrix, "keys"):
            step = max(1, ENTRIES_AT_ONCE // matrix.shape[1])
            for first in range(0, matrix.shape[0], step):
                block = matrix[first : first + step]
                cell, feature = np.nonzero(block)
                yield feature, cell + first, block[cell, feature]
            return
        by_cell = {"csr_matrix": True, "csc_matrix": False}[matrix.attrs["encoding-type"]]
        offsets, indices, data = (
            vector(matrix, "indptr").astype(np.int64),
            node(matrix, "indices"),
            node(matrix, "data"),
        )
        if not offsets[-1] == len(indices) == len(data):
            raise ValueError(name)
        for first in range(0, len(data), ENTRIES_AT_ONCE):
            piece = slice(first, first + ENTRIES_AT_ONCE)
            outer = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets.clip(piece.start, piece.stop)))
            yield (indices[piece], outer, data[piece]) if by_cell else (outer, indices[piece], data[piece])


H5AD = cell_format(
    "h5ad",
    "AnnData single cells",
    lambda head: head.is_hdf5 and head.is_named(r"\.h5ad$"),
    _open,
    options=(*CELL_OPTIONS, "layer"),
)

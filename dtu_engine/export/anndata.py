"""A dataset and its results as AnnData (.h5ad): samples are observations, features are variables."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dtu_engine.counts import Counts
from dtu_engine.io.tsv import for_users
from dtu_engine.result import Result

if TYPE_CHECKING:
    import anndata

FORMAT_VERSION = 1


def to_anndata(
    counts: Counts, samples: pd.DataFrame, features: pd.DataFrame | None = None, genes: pd.DataFrame | None = None
) -> "anndata.AnnData":
    """`X` holds the counts, `layers` their layers, `obs` the sheet and `var` the features, one-based.

    With a result's tables, the first contrast's feature columns join `var`, each contrast's are in
    `varm["contrast_1"]`..., and `uns["dtu"]` has `genes` and the names of the `contrasts`.
    """
    import anndata

    var = for_users(counts.features).set_index("feature_id")
    about: dict[str, Any] = {"format_version": FORMAT_VERSION, "feature_kind": counts.kind}
    varm = {}
    if features is not None:
        about["contrasts"] = features["contrast"].unique().tolist()
        for number, name in enumerate(about["contrasts"], 1):
            block = features[features["contrast"] == name].set_index("feature_id").reindex(var.index)
            varm[f"contrast_{number}"] = _storable(block.drop(columns=var.columns, errors="ignore"))
        var = var.join(varm["contrast_1"])
    if genes is not None:
        about["genes"] = _storable(genes.reset_index(drop=True))
    return anndata.AnnData(
        X=counts.values.T,
        obs=_storable(samples.loc[list(counts.samples)].rename_axis("sample")),
        var=_storable(var),
        varm=varm,
        layers={str(name): layer.T for name, layer in counts.layers.items()},
        uns={"dtu": about},
    )


def write_anndata(result: Result, path: Path | str) -> None:
    """Write a result with its counts, size factors (in `obs`) and run.json (as text in `uns["dtu"]["run"]`)."""
    import anndata
    import h5py

    samples = result.design.samples.assign(size_factor=result.size_factors)
    data = to_anndata(result.counts, samples, result.features, result.genes)
    data.uns["dtu"]["run"] = result.record.model_dump_json()
    # In memory, since HDF5 answers a full disk with a traceback for each part that it has open.
    with h5py.File(content := io.BytesIO(), "w") as file:
        anndata.io.write_elem(file, "/", data, dataset_kwargs={"compression": "gzip", "compression_opts": 1})
        file.pop("raw", None)  # An empty one, which older readers do not know.
    Path(path).write_bytes(content.getbuffer())


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """Plain NumPy columns and categories, which every reader of .h5ad knows. HDF5 takes a slash for a folder."""
    columns: dict[str, Any] = {}
    for name, column in table.items():
        key = str(name).replace("/", "_")
        while key in columns or key in (table.index.name, "_index", "."):
            key += "_"
        if isinstance(column.dtype, np.dtype) and column.dtype != object:
            columns[key] = column.to_numpy()
        elif pd.api.types.is_numeric_dtype(column):
            columns[key] = column.to_numpy(float, na_value=np.nan)
        else:
            values = pd.Categorical(column)
            levels = pd.Index(values.categories.astype(str), dtype=object)
            columns[key] = pd.Categorical.from_codes(values.codes, levels)
    index = table.index if table.index.dtype.kind == "i" else table.index.astype(object)
    return pd.DataFrame(columns, index)

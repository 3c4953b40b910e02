"""Folders of tables and arrays, the form in which counts, annotations and path tables are kept."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError

FORMAT_VERSION = 1


def save_parts(folder: Path, parts: Mapping[str, Any]) -> None:
    """Write data frames as Parquet, arrays as .npy and all else as JSON. The JSON comes last and marks success."""
    folder.mkdir(parents=True, exist_ok=True)
    plain = {}
    for name, part in parts.items():
        if isinstance(part, pd.DataFrame):
            part.to_parquet(folder / f"{name}.parquet")
        elif isinstance(part, np.ndarray):
            np.save(folder / f"{name}.npy", part, allow_pickle=False)
        else:
            plain[name] = part
    (folder / "parts.json").write_text(json.dumps({"format_version": FORMAT_VERSION, "parts": plain}), "utf-8")


def load_parts(folder: Path) -> dict[str, Any]:
    """Read what `save_parts` wrote."""
    index = json.loads((folder / "parts.json").read_bytes())
    if index["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer DTU Explorer. Upgrade to open it.")
    tables = {path.stem: _read_table(path) for path in folder.glob("*.parquet")}
    arrays = {path.stem: np.load(path, allow_pickle=False) for path in folder.glob("*.npy")}
    return index["parts"] | tables | arrays


def _read_table(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq  # pd.read_parquet would also import pyarrow.dataset, which is slow to load.

    with pq.ParquetFile(path) as file:
        return file.read().to_pandas()

"""The variance between bootstrap or Gibbs replicates, gathered one replicate at a time."""

import functools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtu_engine.errors import InputError
from dtu_engine.io.files import beside, decode, open_bytes, read_bytes
from dtu_engine.io.table import read_table
from dtu_engine.readers.estimates import MAX_COUNT
from dtu_engine.readers.ids import positions

MAX_REPLICATES = 10_000


class _OtherType(Exception):
    """A packed file does not hold the type of number that was tried."""


def variance_of(replicates: Iterable[np.ndarray], size: int, path: Path) -> np.ndarray | None:
    """The sample variance (n - 1) of each feature, or None with fewer than two replicates. It overwrites them."""
    count, total, squares = 0, np.zeros(size), np.zeros(size)
    for count, replicate in enumerate(replicates, 1):
        if replicate.shape != (size,) or count > MAX_REPLICATES:
            raise _damaged(path)
        if count == 1:
            origin = replicate.astype(float)  # Sums around a value near the mean lose no precision.
            continue
        step = np.require(replicate, float, "W")
        with np.errstate(all="ignore"):
            total += np.subtract(step, origin, out=step)
            squares += np.square(step, out=step)
    if count < 2:
        return None
    # A number that is no count shows in the sums, which are quicker to check than every replicate.
    if not (0 <= origin.min() <= origin.max() < MAX_COUNT and squares.max() < MAX_COUNT**2):
        raise _damaged(path)
    return np.maximum(squares - total**2 / count, 0) / (count - 1)


def in_order(variance: np.ndarray | None, names: pd.Series, ids: pd.Series, path: Path) -> np.ndarray | None:
    """Put a variance that follows `names` into the order of `ids`."""
    if variance is None or names is ids or names.equals(ids):
        return variance
    if ((index := positions(ids, names)) < 0).any():
        raise _damaged(path)
    return variance[index]


def salmon_variance(folder: Path, declared: int, ids: pd.Series) -> np.ndarray | None:
    """From `bootstraps.gz`: replicate after replicate, as doubles or, in old Gibbs files, 32-bit integers."""
    path, names_file = folder / "bootstraps.gz", beside(folder / "x", "names.tsv")
    if not path.is_file():
        return None
    names = _split_names(decode(read_bytes(names_file), names_file)) if names_file else ids
    for dtype in ("<f8", "<i4"):
        with suppress(_OtherType):
            return in_order(variance_of(_packed(path, len(names), dtype, declared), len(names), path), names, ids, path)
    raise _damaged(path)


@functools.lru_cache(maxsize=1)
def _split_names(text: str) -> pd.Series:
    """The transcripts of the replicates, which are the same for every sample of a study."""
    return pd.Series(pc.split_pattern(pa.array([text.strip()], pa.large_string()), "\t").flatten(), dtype="str")


def _pieces(path: Path, size: int) -> Iterator[np.ndarray]:
    """Writable arrays of `size` unpacked bytes, the last perhaps shorter. Each is valid until the next is taken."""
    with open_bytes(path) as file:
        piece = np.empty(size, np.uint8)
        while filled := file.readinto(piece.data):
            yield piece[:filled]


def _packed(path: Path, size: int, dtype: str, declared: int) -> Iterator[np.ndarray]:
    """Raises _OtherType if the file does not hold `declared` whole replicates of this type."""
    count, width = 0, size * np.dtype(dtype).itemsize
    for count, piece in enumerate(_pieces(path, width), 1):
        # Pairs of integers, taken for doubles, are all close to zero.
        if len(piece) < width or (count == 1 and 0 < piece.view(dtype).max() < 1e-100):
            raise _OtherType
        yield piece.view(dtype)
    if declared and count != declared:
        raise _OtherType


def kallisto_text_variance(files: list[Path], ids: pd.Series, folder: Path) -> np.ndarray | None:
    """From the `bs_abundance_N.tsv` files of `kallisto --plaintext`."""

    def replicate(path: Path) -> np.ndarray:
        table = read_table(path, ("target_id", "est_counts"))
        counts = table.numbers(table.require("est_counts"))
        return np.asarray(in_order(counts, table.text(table.require("target_id")), ids, path))

    return variance_of(map(replicate, files), len(ids), folder)


def oarfish_variance(path: Path, size: int) -> np.ndarray | None:
    """From `.infreps.pq`: a Parquet column per replicate, in the order of the .quant file."""
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            if file.metadata.num_rows != size:
                raise _damaged(path)
            names = [name for name in file.schema_arrow.names if name.startswith("bootstrap")]
            columns = (file.read([name], use_threads=False)[0].cast(pa.float64()).to_numpy() for name in names)
            return variance_of(columns, size, path)
    except (pa.ArrowException, OSError, UnicodeError):
        raise _damaged(path) from None


def _damaged(path: Path) -> InputError:
    return InputError(
        f"The bootstraps in {path} are damaged, or do not belong to the estimates beside them. "
        "Copy the sample's folder again, or remove the bootstraps to go on without them."
    )

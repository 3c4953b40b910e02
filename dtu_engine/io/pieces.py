"""A large binary file in pieces of one size, unpacked as fast as its size allows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dtu_engine.compute.libdeflate import gunzip
from dtu_engine.io.files import open_bytes

MAX_WHOLE_BYTES = 1 << 28
"""Up to this size a gzip file is unpacked at once, which for bootstraps takes a quarter less time than streaming."""


def read_pieces(path: Path, size: int) -> Iterator[np.ndarray]:
    """Writable arrays of `size` unpacked bytes, the last perhaps shorter. Each is valid until the next is taken."""
    with open_bytes(path) as file:
        if (whole := _unpack_whole(path)) is not None:
            yield from (whole[start : start + size] for start in range(0, len(whole), size))
            return
        piece = np.empty(size, np.uint8)
        while filled := file.readinto(piece.data):
            yield piece[:filled]


def _unpack_whole(path: Path) -> np.ndarray | None:
    """None unless the file is one sound gzip member within the limit. Its last bytes state its size (RFC 1952)."""
    if path.stat().st_size > MAX_WHOLE_BYTES:
        return None
    packed = np.fromfile(path, np.uint8)
    size = int.from_bytes(packed[-4:].tobytes(), "little")
    return gunzip(packed, size) if size <= MAX_WHOLE_BYTES else None

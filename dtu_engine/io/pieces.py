"""A large binary file in pieces of one size."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dtu_engine.io.files import open_bytes


def read_pieces(path: Path, size: int) -> Iterator[np.ndarray]:
    """Writable arrays of `size` unpacked bytes, the last perhaps shorter. Each is valid until the next is taken."""
    with open_bytes(path) as file:
        piece = np.empty(size, np.uint8)
        while filled := file.readinto(piece.data):
            yield piece[:filled]

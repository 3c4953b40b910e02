"""Parts of an HDF5 file. HDF5 can point into other files, which the tools never do, so that is not followed."""

from typing import Any

import numpy as np

MAX_VECTOR = 10_000_000
DAMAGE = (OSError, KeyError, ValueError, TypeError, AttributeError, IndexError, RuntimeError)
"""What h5py and these functions raise for a file that is not as its format says."""


def node(group: Any, name: str) -> Any:
    """The group or dataset at a path such as `aux/ids`."""
    import h5py

    for step in name.split("/"):
        if not isinstance(group.get(step, getlink=True), h5py.HardLink):
            raise KeyError(name)
        group = group[step]
    if isinstance(group, h5py.Dataset) and (group.external or group.is_virtual):
        raise ValueError(name)
    return group


def vector(group: Any, name: str) -> np.ndarray:
    data = node(group, name)
    if data.ndim != 1 or data.size > MAX_VECTOR or data.nbytes > 2e9:
        raise ValueError(name)
    return data[:]

"""Inflating many blocks in one call, without the GIL."""

import ctypes
from collections.abc import Callable
from typing import cast

import numpy as np
from llvmlite.binding import add_symbol
from numba import types

from dtu_engine.compute.accelerate import bare_kernel
from dtu_engine.compute.libdeflate import LIBRARY

LARGEST_BLOCK = 1 << 16


def _function(name: str, result: types.Type, words: int) -> Callable[..., int]:
    """A function of libdeflate.h whose arguments are all pointers or sizes."""
    add_symbol(name, ctypes.cast(LIBRARY[name], ctypes.c_void_p).value)
    return cast("Callable[..., int]", types.ExternalFunction(name, result(*[types.uintp] * words)))


_allocate = _function("libdeflate_alloc_decompressor", types.uintp, 0)
_decompress = _function("libdeflate_gzip_decompress", types.intc, 6)
_free = _function("libdeflate_free_decompressor", types.void, 1)


@bare_kernel
def inflate(raw: np.ndarray, bounds: np.ndarray, out: np.ndarray, size: np.ndarray) -> int:
    """Decompress the gzip members between ascending `bounds`. Gives the bytes written, or -1 if one fails its CRC.

    `out` needs LARGEST_BLOCK bytes for each member, and `size` is room for one integer.
    """
    decompressor, filled = _allocate(), 0
    if decompressor == 0:
        raise MemoryError
    for block in range(len(bounds) - 1):
        source, target = raw[bounds[block] : bounds[block + 1]], out[filled : filled + LARGEST_BLOCK]
        if _decompress(
            decompressor, source.ctypes.data, len(source), target.ctypes.data, len(target), size.ctypes.data
        ):
            filled = -1
            break
        filled += size[0]
    _free(decompressor)
    return filled

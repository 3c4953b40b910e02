"""libdeflate, as the `deflate` package ships it, called directly so that it can fill memory of our own."""

import ctypes

import numpy as np
from deflate import _deflate

LIBRARY = ctypes.CDLL(_deflate.__file__)
LIBRARY.libdeflate_alloc_decompressor.restype = ctypes.c_void_p
LIBRARY.libdeflate_gzip_decompress_ex.argtypes = [ctypes.c_void_p] * 7
LIBRARY.libdeflate_free_decompressor.argtypes = [ctypes.c_void_p]


def gunzip(packed: np.ndarray, size: int) -> np.ndarray | None:
    """The content of one sound gzip member of `size` unpacked bytes; None for anything else.

    The package's own function fills a bytearray, whose page faults cost all that libdeflate gains. NumPy's are fewer.
    """
    whole, used = np.empty(size, np.uint8), ctypes.c_size_t()
    if not (state := LIBRARY.libdeflate_alloc_decompressor()):
        raise MemoryError
    failed = LIBRARY.libdeflate_gzip_decompress_ex(
        state, packed.ctypes.data, len(packed), whole.ctypes.data, size, ctypes.byref(used), None
    )
    LIBRARY.libdeflate_free_decompressor(state)
    return None if failed or used.value != len(packed) else whole

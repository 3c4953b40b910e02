"""Hash tables for kernels: int64 arrays of (key, value) rows, probed linearly. Key 0 marks a free row.

Keys are 64-bit hashes that stand for the thing hashed. Among five million things, two share a key once in a million
tables.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dtu_engine.compute.accelerate import bare_kernel

_FULLEST = 0.65


@bare_kernel
def mix(state: int, word: int) -> int:
    """Fold a word into a hash."""
    mixed = np.uint64(state ^ word) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(mixed ^ (mixed >> np.uint64(32)))  # type: ignore[return-value]


@bare_kernel
def home(key: int, rows: int) -> int:
    """Where the search for a key starts. The low three bits are free to carry flags."""
    return (key >> 3) & (rows - 1)


@bare_kernel
def find_row(table: np.ndarray, key: int) -> int:
    """The row that holds a key, or the free row where it belongs."""
    row = home(key, len(table))
    while table[row, 0] != key and table[row, 0] != 0:
        row = (row + 1) & (len(table) - 1)
    return row


@bare_kernel
def remove_row(table: np.ndarray, row: int) -> None:
    """Free a row, and pull back the later ones that a search would no longer reach."""
    mask = len(table) - 1
    later = (row + 1) & mask
    while table[later, 0] != 0:
        if (later - home(table[later, 0], len(table))) & mask >= (later - row) & mask:
            table[row, 0], table[row, 1] = table[later, 0], table[later, 1]
            row = later
        later = (later + 1) & mask
    table[row, 0] = 0


@bare_kernel
def _copy_rows(old: np.ndarray, new: np.ndarray) -> None:
    for source in range(len(old)):
        if old[source, 0] != 0:
            row = home(old[source, 0], len(new))
            while new[row, 0] != 0:
                row = (row + 1) & (len(new) - 1)
            new[row, 0], new[row, 1] = old[source, 0], old[source, 1]


def new_table(keys: int) -> np.ndarray:
    """An empty table with room for so many keys."""
    return np.zeros((1 << int(keys / _FULLEST + 1).bit_length(), 2), np.int64)


def table_with_room(table: np.ndarray, keys: int) -> np.ndarray:
    """The table itself if so many keys fit in it, else a larger copy."""
    if keys < _FULLEST * len(table):
        return table
    larger = new_table(keys)
    _copy_rows(table, larger)
    return larger


def _prefetch(_typing: Any, array: Any, row: Any) -> Any:
    """Ask the processor to start loading a row of an array. It reads nothing, so any row number is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(signature.args[0])(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(view.strides, 0))
        address = cgutils.pointer_add(builder, view.data, offset, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, cgutils.int32_t(0), cgutils.int32_t(3), cgutils.int32_t(1)])
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


prefetch: Callable[[np.ndarray, int], None] = intrinsic(_prefetch)  # type: ignore[assignment]

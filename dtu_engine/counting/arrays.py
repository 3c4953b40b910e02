"""Small array operations that the counting modules share."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtu_engine.compute.accelerate import bare_kernel


class Lists(NamedTuple):
    """Lists of integers, end to end: list i is `items[offsets[i] : offsets[i + 1]]`."""

    offsets: np.ndarray
    """int64."""
    items: np.ndarray
    """int32."""

    @classmethod
    def of_ranges(cls, first: np.ndarray, stop: np.ndarray, cells: int) -> Self:
        """For each of `cells` cells, the numbers of the half-open ranges that cover it, in ascending order."""
        first, stop = first.astype(np.int64), stop.astype(np.int64)
        depth = np.cumsum(np.bincount(first, minlength=cells + 1) - np.bincount(stop, minlength=cells + 1))
        offsets = offsets_of(depth[:cells])
        items = np.empty(offsets[-1], np.int32)
        _fill_ranges(first, stop, offsets.copy(), items)
        return cls(offsets, items)

    @classmethod
    def of_labels(cls, labels: np.ndarray, cells: int) -> Self:
        """For each label from 0 up to `cells`, the positions that carry it. Negative labels are left out."""
        return cls.of_ranges(np.maximum(labels, 0), np.maximum(labels + 1, 0), cells)

    @classmethod
    def singles(cls, items: np.ndarray) -> Self:
        """A list of one for each item."""
        return cls(np.arange(len(items) + 1), items.astype(np.int32))

    @classmethod
    def concatenate(cls, parts: Sequence["Lists"]) -> Self:
        return cls(offsets_of(np.concatenate([part.sizes for part in parts])), np.concatenate([p.items for p in parts]))

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """For each item, the number of its list."""
        return np.repeat(np.arange(self.rows), self.sizes)

    @property
    def heads(self) -> np.ndarray:
        """The first item of each list; none may be empty."""
        return self.items[self.offsets[:-1]]

    def take(self, rows: np.ndarray) -> "Lists":
        sizes = self.offsets[rows + 1] - self.offsets[rows]
        return Lists(offsets_of(sizes), self.items[expand_ranges(self.offsets[rows], sizes)])

    def relabel(self, labels: np.ndarray) -> "Lists":
        """Replace each item by its label."""
        return Lists(self.offsets, labels[self.items].astype(np.int32, copy=False))

    def distinct(self) -> "Lists":
        """Sort each list and drop its repeats."""
        keys = sorted_distinct(self.owners << 32 | self.items)
        sizes = np.bincount(keys >> 32, minlength=self.rows)
        return Lists(offsets_of(sizes), (keys & 0xFFFFFFFF).astype(np.int32))

    def unique(self) -> tuple["Lists", np.ndarray]:
        """The different lists, by first and then last item, and the number among them of each. None may be empty."""
        codes, hashes = pd.factorize(self.hashes())
        example = np.empty(len(hashes), np.int64)
        example[codes] = np.arange(self.rows)
        outline = self.heads[example].astype(np.int64) << 32 | self.items[self.offsets[example + 1] - 1]
        order = _order_by(outline, hashes)
        return self.take(example[order]), inverted(order)[codes]

    def hashes(self) -> np.ndarray:
        """64 bits that stand for each list's items, whatever their order."""
        words = (self.items.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        for _ in range(2):
            words = (words ^ words >> np.uint64(29)) * np.uint64(0xD6E8FEB86659FD93)
        return np.diff(offsets_of(words.view(np.int64))[self.offsets])

    def reduce(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Combine the `values` of each list's items; no list may be empty."""
        return operation.reduceat(values[self.items], self.offsets[:-1])

    def joined(self, words: pd.Series, separator: str) -> pd.Series:
        """Each list as text, with `words[i]` for item i."""
        lists = pa.LargeListArray.from_arrays(self.offsets, _arrow_text(words).take(self.items))
        return pc.binary_join(lists, pa.scalar(separator, pa.large_string())).to_pandas()


@bare_kernel
def _fill_ranges(first: np.ndarray, stop: np.ndarray, cursor: np.ndarray, items: np.ndarray) -> None:
    for item in range(len(first)):
        for cell in range(first[item], stop[item]):
            items[cursor[cell]] = item
            cursor[cell] += 1


def _order_by(keys: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """The order by key, and then by the high bits of a hash. Two plain sorts take a third of one `np.lexsort`."""
    order, bits = np.argsort(keys), 62 - len(keys).bit_length()
    ranks = np.cumsum(run_starts(keys[order]))
    return order[np.argsort((ranks << bits) + (hashes[order] >> 64 - bits))]


def _arrow_text(words: pd.Series) -> pa.Array:
    text = pa.array(words, pa.large_string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def concatenated(*pieces: pd.Series | str) -> pd.Series:
    """Text columns and constants side by side, in one pass where `+` would take one for each piece."""
    texts = [pa.scalar(own, pa.large_string()) if isinstance(own, str) else _arrow_text(own) for own in (*pieces, "")]
    return pc.binary_join_element_wise(*texts).to_pandas()


def as_text(numbers: np.ndarray, width: int = 1) -> pd.Series:
    """Whole numbers as text, padded with zeros."""
    text = pa.array(numbers).cast(pa.large_string())
    return (pc.ascii_lpad(text, width, "0") if width > 1 else text).to_pandas()


def pick(words: pd.Series, rows: np.ndarray) -> pd.Series:
    """The words at some positions, with a default index."""
    return _arrow_text(words).take(rows).to_pandas()


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def expand_ranges(first: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The members of all ranges, end to end."""
    offsets = offsets_of(sizes)
    return np.repeat(first - offsets[:-1], sizes) + np.arange(offsets[-1])


def inverted(order: np.ndarray) -> np.ndarray:
    """The place of each number in a permutation."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def run_starts(values: np.ndarray) -> np.ndarray:
    """A mask of the values that differ from the one before."""
    fresh = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=fresh[1:])
    return fresh


def sorted_distinct(values: np.ndarray) -> np.ndarray:
    """Like `np.unique`, which hashes integers and is several times slower."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def distinct_intervals(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct intervals in ascending order, and the number among them of each given one."""
    rank, distinct_starts = pd.factorize(starts, sort=True)
    inverse, keys = pd.factorize(rank << 32 | (ends - starts), sort=True)
    starts = distinct_starts[keys >> 32]
    return starts, starts + (keys & 0xFFFFFFFF), inverse


def find_sorted(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The first position of each value in an ascending array, or -1."""
    if len(among) == 0:
        return np.full(len(values), -1)
    found = np.minimum(np.searchsorted(among, values), len(among) - 1)
    return np.where(among[found] == values, found, -1)


def find_intervals(starts: np.ndarray, ends: np.ndarray, among: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """The position of each interval among distinct ones in ascending order, or -1."""
    keys = np.searchsorted(among[0], among[0]) << 32 | (among[1] - among[0])
    return find_sorted(find_sorted(starts, among[0]) << 32 | (ends - starts), keys)


def connect(lists: Lists, nodes: int) -> np.ndarray:
    """Number the groups that arise when the items of each list are joined, in the order of their first nodes."""
    parent = np.arange(nodes)
    _unite(lists.offsets, lists.items, parent)
    return (np.cumsum(parent == np.arange(nodes)) - 1)[parent]


@bare_kernel
def _unite(offsets: np.ndarray, items: np.ndarray, parent: np.ndarray) -> None:
    for row in range(len(offsets) - 1):
        for at in range(offsets[row] + 1, offsets[row + 1]):
            one, other = parent[items[at - 1]], parent[items[at]]
            while one != other:
                # Rem's union: climb from the higher node and splice it under the lower one.
                high, low = max(one, other), min(one, other)
                one, other = parent[high], low
                parent[high] = min(one, low)
                if one == high:
                    break
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]

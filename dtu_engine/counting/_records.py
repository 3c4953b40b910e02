"""The walk over BAM records. Every length that the file supplies is checked before it is used."""

import numpy as np

from dtu_engine.compute.accelerate import bare_kernel
from dtu_engine.counting._hashing import mix, prefetch
from dtu_engine.counting.segments import CONTIG_SHIFT, LONGEST_CONTIG

# Columns of the table that `decode` fills, with a row per primary record and per mapped secondary one.
PAIR_KEY = 0
"""0 for a single read. Mates have keys that differ in bit 0 alone; bit 1 says that one of them is unmapped."""
STATE = 1
"""A reason below, or the fragment's strand as this read tells it: 0 if read 1 runs forward, else 1."""
START, END, BASES, TEMPLATE = 2, 3, 4, 5
GAP_FIRST, GAP_STOP = 6, 7
"""The read's rows in the table of gaps: (start, end) of a junction, or (~start, end) of a deletion."""
NAME = 8
"""0 for a read with one place. Otherwise a hash of its name, whose low bits are the three below."""
COLUMNS = 9
SECOND_MATE, ALTERNATIVE, TIED = 1, 2, 4
"""The record is of read 2; it is secondary; it says by itself that the read has several equally good places."""

# Why a read is not used. For a fragment, the lower of its mates' reasons holds.
UNMAPPED, LOW_QUALITY, MULTIMAPPED = -1, -2, -3

# Places in the array of tallies. The last three count fragments by reason, so a reason is its own index.
SECONDARY, DUPLICATES, PAIRED_READS, SINGLE_READS = 0, 1, 2, 3
TALLIES = 7

TIED_MAPQ = 3
"""Without an NH tag, a mapping quality up to this means that another place is about as likely."""

# A record's flags, by their names in `samtools flags`.
_PAIRED, _UNMAP, _MUNMAP, _REVERSE, _READ2 = 0x1, 0x4, 0x8, 0x10, 0x80
_SECONDARY, _DUP, _SUPPLEMENTARY = 0x100, 0x400, 0x800

SMALLEST_RECORD = 37
_LARGEST_RECORD = 1 << 28
_AHEAD = 2048
"""Each record's place follows from the one before, so without prefetching every one would wait for the cache."""
_NH, _CG = ord("N") | ord("H") << 8, ord("C") | ord("G") << 8
_TEXT, _HEX, _ARRAY = ord("Z"), ord("H"), ord("B")
_WIDTHS = np.zeros(256, np.int64)
_WIDTHS[list(b"AcCsSiIfd")] = 1, 1, 1, 2, 2, 4, 4, 4, 8
_ABSENT, _BROKEN = -1, -2


@bare_kernel
def _u8(data: np.ndarray, at: int) -> int:
    # An unsigned index spares the test for negative ones, and lets the compiler fuse neighbouring bytes into one load.
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]


@bare_kernel
def _u16(data: np.ndarray, at: int) -> int:
    return _u8(data, at) | _u8(data, at + 1) << 8


@bare_kernel
def _u32(data: np.ndarray, at: int) -> int:
    return _u16(data, at) | _u16(data, at + 2) << 16


@bare_kernel
def _i32(data: np.ndarray, at: int) -> int:
    return _u32(data, at) << 32 >> 32


@bare_kernel
def _u64(data: np.ndarray, at: int) -> int:
    return _u32(data, at) | _u32(data, at + 4) << 32


@bare_kernel
def _find_tag(data: np.ndarray, at: int, end: int, name: int) -> int:
    """Where a tag starts, if it is there and whole."""
    while at + 4 <= end:
        kind, after = _u8(data, at + 2), at + 3
        if _WIDTHS[kind]:
            after += _WIDTHS[kind]
        elif kind == _TEXT or kind == _HEX:  # noqa: SIM109
            while after < end and _u8(data, after) != 0:
                after += 1
            after += 1
        elif kind == _ARRAY and at + 8 <= end:
            after += 5 + _WIDTHS[_u8(data, at + 3)] * _u32(data, at + 4)
        else:
            return _BROKEN
        if after > end:
            return _BROKEN
        if _u16(data, at) == name:
            return at
        at = after
    return _ABSENT


@bare_kernel
def _has_several_hits(data: np.ndarray, tag: int) -> bool:
    width = _WIDTHS[_u8(data, tag + 2)]
    return (
        width > 0
        and (_u32(data, tag + 3) if width >= 4 else _u16(data, tag + 3) if width == 2 else _u8(data, tag + 3)) > 1
    )


@bare_kernel
def _name_key(data: np.ndarray, record: int) -> int:
    """A hash of the name, without /1 or /2."""
    at = record + 36
    end = at + _u8(data, record + 12) - 1
    if _u8(data, end - 2) == 47 and end - at > 2 and 49 <= _u8(data, end - 1) <= 50:
        end -= 2
    key = end - at
    while at + 8 < end:
        key = mix(key, _u64(data, at))
        at += 8
    return mix(key, _u64(data, end - 8) >> min(8 * (at + 8 - end), 63) if end > at else 0)


@bare_kernel
def _pair_key(data: np.ndarray, record: int, flag: int) -> int:
    """A hash of the name and of both mates' positions."""
    key = _name_key(data, record)
    half_mapped = flag & (_UNMAP | _MUNMAP) != 0
    if not half_mapped:
        own, other = _u64(data, record + 4), _u64(data, record + 24)
        key = mix(mix(key, min(own, other)), max(own, other))
    return key & ~7 | 4 | half_mapped << 1 | (flag & _READ2 != 0)


@bare_kernel
def _walk_cigar(data: np.ndarray, at: int, operations: int, position: int, gaps: np.ndarray, gap: int) -> tuple:
    """Append a read's gaps. Gives its first and last aligned position, its aligned bases and the next free gap."""
    start = covered = skip_start = skip_end = -1
    bases = 0
    for operation in range(operations):
        word = _u32(data, at + 4 * operation)
        kind, length = word & 15, word >> 4
        if length == 0:
            continue
        if (0b110000001 >> kind) & 1:  # M, = or X
            if start < 0:
                start = position
            elif position > covered:
                gaps[gap, 0] = skip_start if skip_start >= 0 else ~covered
                gaps[gap, 1] = skip_end if skip_start >= 0 else position
                gap += 1
            position += length
            covered, skip_start = position, -1
            bases += length
        elif kind == 3:  # N
            skip_start = position if skip_start < 0 else skip_start
            position += length
            skip_end = position
        elif kind == 2:  # D
            position += length
    return start, covered, bases, gap


@bare_kernel
def decode(
    data: np.ndarray,
    contigs: np.ndarray,
    foreign: int,
    min_mapq: int,
    tied_mapq: int,
    reads: np.ndarray,
    gaps: np.ndarray,
    tallies: np.ndarray,
) -> tuple[int, int, int]:
    """Turn the whole records in `data` into rows of `reads`.

    Gives the bytes used (-1 if a record is broken), the rows, and how many of them have a NAME.

    `contigs` translates the file's contig numbers into ours, with `foreign` for those that the annotation lacks.
    `reads` needs a row per SMALLEST_RECORD bytes, and `gaps` one per 8 bytes.
    """
    end = row = gap = named = 0
    while end + 4 <= len(data):
        record, size = end, _u32(data, end) + 4
        if size < SMALLEST_RECORD or size > _LARGEST_RECORD:
            return -1, row, named
        if record + size > len(data):
            break
        end = record + size
        for line in range(4):
            prefetch(data, record + _AHEAD + 64 * line)
        reference, position = _i32(data, record + 4), _i32(data, record + 8)
        operations, flag, letters = _u16(data, record + 16), _u16(data, record + 18), _u32(data, record + 20)
        cigar = record + 36 + _u8(data, record + 12)
        tags = cigar + 4 * operations + (letters + 1) // 2 + letters
        if tags > end or cigar == record + 36 or reference >= len(contigs) or reference < -1:
            return -1, row, named
        mapped, secondary = not (flag & _UNMAP or reference < 0 or position < 0), flag & _SECONDARY != 0
        if flag & (_SECONDARY | _SUPPLEMENTARY):
            tallies[SECONDARY] += 1
            if flag & _SUPPLEMENTARY or not mapped:
                continue
        else:
            tallies[PAIRED_READS if flag & _PAIRED else SINGLE_READS] += 1
        reads[row, PAIR_KEY] = _pair_key(data, record, flag) if flag & _PAIRED else 0
        hits = _find_tag(data, tags, end, _NH)
        if hits == _BROKEN:
            return -1, row, named
        mapq = _u8(data, record + 13)
        tied = _has_several_hits(data, hits) if hits >= 0 else mapq <= tied_mapq and not secondary
        reads[row, NAME] = 0
        if not mapped:
            state = UNMAPPED
        elif mapq < min_mapq and not secondary:
            state = MULTIMAPPED if tied and hits >= 0 else LOW_QUALITY
        else:
            if tied or secondary:
                bits = SECOND_MATE * (flag & _READ2 != 0) + ALTERNATIVE * secondary
                reads[row, NAME] = _name_key(data, record) & ~7 | 8 | bits | TIED * (tied and mapq >= min_mapq)
                named += 1
            if operations == 2 and _u32(data, cigar + 4) & 15 == 3:
                # More than 65,535 operations are kept in a tag, behind a placeholder that ends in N.
                tag = _find_tag(data, tags, end, _CG)
                if tag >= 0 and _u8(data, tag + 2) == _ARRAY and _WIDTHS[_u8(data, tag + 3)] == 4:
                    cigar, operations = tag + 8, _u32(data, tag + 4)
            origin = contigs[reference] << CONTIG_SHIFT
            start, stop, bases, next_gap = _walk_cigar(data, cigar, operations, origin + position, gaps, gap)
            if stop - origin > LONGEST_CONTIG:
                return -1, row, named
            reverse, second = flag & _REVERSE != 0, flag & _PAIRED != 0 and flag & _READ2 != 0
            state = int(reverse != second) if bases else UNMAPPED
            if contigs[reference] == foreign:
                start, stop, next_gap = origin, origin + 1, gap
            reads[row, START], reads[row, END], reads[row, BASES] = start, stop, bases
            reads[row, TEMPLATE] = _i32(data, record + 32)
            reads[row, GAP_FIRST], reads[row, GAP_STOP] = gap, next_gap
            gap = next_gap
            tallies[DUPLICATES] += flag & _DUP != 0 and reads[row, NAME] == 0
        reads[row, STATE] = state
        row += 1
    return end, row, named

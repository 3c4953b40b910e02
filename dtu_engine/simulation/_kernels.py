"""Fragments to BAM records (SAM specification, section 4.2).

A fragment's number and the seed decide everything about it, so the order of writing does not change the reads.
"""

import numpy as np

from dtu_engine.compute.accelerate import inline, kernel

# Columns of the table of reads.
TEMPLATE, EXON, START, END, LENGTH, FLAG, FRAGMENT, PLACES = range(8)
READ_COLUMNS = 8
# Columns of the table of templates.
CHROM, FIRST_EXON, LAST_EXON, BASES, MINUS, ORIGIN = range(6)

PAIRED, PROPER, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE, FIRST, SECOND = 1, 2, 4, 8, 16, 32, 64, 128
SECONDARY = 256
LONGEST_READ = 30_000
NAME_BYTES = 15
FIXED_BYTES = 36 + NAME_BYTES + 8
_ERROR_RATE = 0.002
_SHORTEST_LONG_READ = 300


@inline
def _random(seed: int, fragment: int, draw: int) -> float:
    """Uniform on [0, 1): the SplitMix64 generator at a position of its sequence."""
    x = np.uint64(seed) + np.uint64(fragment * 8 + draw) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((x ^ (x >> np.uint64(31))) >> np.uint64(11))) / 9007199254740992.0


@inline
def _first_above(values: np.ndarray, low: int, high: int, value: float) -> int:
    """The first position from `low` to `high` whose value is above `value`; `high` if there is none."""
    size = high - low + 1
    while size > 1:
        half = size >> 1
        low += half * (values[low + half - 1] <= value)
        size -= half
    return low


@kernel
def place_reads(
    fragments: np.ndarray,
    template_of: np.ndarray,
    templates: np.ndarray,
    exon_ends: np.ndarray,
    spliced_ends: np.ndarray,
    rates: np.ndarray,
    length_cdf: np.ndarray,
    read_length: int,
    mates: int,
    sense_share: float,
    seed: int,
    reads: np.ndarray,
) -> None:
    """Fill `reads` with `mates` adjacent rows per fragment. `spliced_ends` are exon ends within their template.

    `rates` are each template's breaks per base. A `read_length` of 0 gives long reads, from the 3' end to a break.
    """
    for i in range(len(fragments)):
        fragment, template = fragments[i], template_of[i]
        bases, last_exon = templates[template, BASES], templates[template, LAST_EXON]
        rate, minus, chance = rates[template], templates[template, MINUS] == 1, _random(seed, fragment, 1)
        if read_length:
            longest = min(bases, len(length_cdf) - 1)
            size = _first_above(length_cdf, 0, longest, _random(seed, fragment, 0) * length_cdf[longest])
            length, offset = min(size, read_length), int(chance * (bases - size + 1))
            if rate:
                from_3_end = min(int(-np.log1p(chance * np.expm1(-rate * (bases - size + 1))) / rate), bases - size)
                offset = from_3_end if minus else bases - size - from_3_end
        else:
            unbroken = _SHORTEST_LONG_READ - np.log1p(-chance) / max(rate, 1e-12)
            length = size = int(min(unbroken, min(bases, LONGEST_READ)))
            offset = 0 if minus else bases - size
        first_is_reverse = (_random(seed, fragment, 2) < sense_share) == minus
        for mate in range(mates):
            reverse = first_is_reverse != (mate == 1)
            start = offset + size - length if reverse else offset
            exon = last = _first_above(spliced_ends, templates[template, FIRST_EXON], last_exon, start)
            while spliced_ends[last] < start + length:
                last += 1
            aligned = templates[template, CHROM] >= 0
            flag = (REVERSE if reverse else 0) if aligned else UNMAPPED
            if mates == 2:
                flag |= PAIRED | (SECOND if mate else FIRST)
                flag |= (PROPER | (0 if reverse else MATE_REVERSE)) if aligned else MATE_UNMAPPED
            row = i * mates + mate
            reads[row, TEMPLATE], reads[row, EXON], reads[row, FRAGMENT] = template, exon, fragment
            reads[row, START] = exon_ends[exon] - spliced_ends[exon] + start
            reads[row, END] = exon_ends[last] - spliced_ends[last] + start + length
            reads[row, LENGTH], reads[row, FLAG], reads[row, PLACES] = length, flag, 1


@inline
def _put(out: np.ndarray, at: int, value: int) -> None:
    """A little-endian 32-bit integer."""
    place = np.uint64(at)
    out[place] = value & 255
    out[place + np.uint64(1)] = (value >> 8) & 255
    out[place + np.uint64(2)] = (value >> 16) & 255
    out[place + np.uint64(3)] = (value >> 24) & 255


@inline
def _index_bin(start: int, end: int) -> int:
    shift, first_bin = 14, 4681
    while shift < 29 and start >> shift != (end - 1) >> shift:
        shift, first_bin = shift + 3, first_bin >> 3
    return (first_bin + (start >> shift)) & 0xFFFF


@kernel
def encode_reads(
    reads: np.ndarray,
    order: np.ndarray,
    templates: np.ndarray,
    exon_starts: np.ndarray,
    exon_ends: np.ndarray,
    genome: np.ndarray,
    genome_mask: int,
    qualities: np.ndarray,
    seed: int,
    out: np.ndarray,
) -> tuple[int, int]:
    """Write the reads given by `order` until `out` is nearly full; return how many were written, and their bytes.

    `genome` holds BAM's base codes and is read at `position & genome_mask`; if it is empty, reads have no bases.
    """
    at, bases = 0, np.zeros(LONGEST_READ + 1, np.uint8)
    for done in range(len(order)):
        row = order[done]
        template, flag, length = reads[row, TEMPLATE], reads[row, FLAG], reads[row, LENGTH]
        if at + FIXED_BYTES + 10 * length > len(out):
            return done, at
        start, end, fragment = reads[row, START], reads[row, END], reads[row, FRAGMENT]
        record, aligned = at, flag & UNMAPPED == 0
        at += 36
        _put(out, at, 0x2E4D4953)  # "SIM."
        digits = np.uint64(fragment)
        for place in range(NAME_BYTES - 2, 3, -1):
            out[np.uint64(at + place)] = np.uint64(48) + digits % np.uint64(10)
            digits //= np.uint64(10)
        out[at + NAME_BYTES - 1] = 0
        at += NAME_BYTES

        exon, position, operations, filled = reads[row, EXON], start, 0, 0
        while aligned:
            stop = min(end, exon_ends[exon])
            _put(out, at + 4 * operations, (stop - position) << 4)
            operations += 1
            if len(genome):
                origin = templates[template, ORIGIN] + position
                for k in range(stop - position):
                    bases[np.uint64(filled + k)] = genome[np.uint64((origin + k) & genome_mask)]
                filled += stop - position
            if stop == end:
                break
            exon += 1
            position = exon_starts[exon]
            _put(out, at + 4 * operations, (position - stop) << 4 | 3)
            operations += 1
        at += 4 * operations

        if len(genome):
            mate = 1 if flag & SECOND else 0
            for k in range(filled, length):
                bases[k] = 1 << int(4 * _random(seed + 1 + mate, fragment * 64, k))
            wrong = int(_random(seed, fragment, 3 + mate) / _ERROR_RATE)
            if wrong < length:
                bases[wrong] = bases[wrong] * 2 % 15
            bases[length] = 0
            for k in range((length + 1) // 2):
                out[np.uint64(at + k)] = bases[np.uint64(2 * k)] << 4 | bases[np.uint64(2 * k + 1)]
            at += (length + 1) // 2
            source = int(_random(seed, fragment, 5 + mate) * (len(qualities) - length))
            for k in range(length):
                out[np.uint64(at + k)] = qualities[np.uint64(source + k)]
            at += length

        if aligned:
            _put(out, at, reads[row, PLACES] << 24 | 0x43484E)  # NH:C:
            at += 4
            if operations > 1:
                _put(out, at, 0x2D415358 if templates[template, MINUS] else 0x2B415358)  # XS:A:- or XS:A:+
                at += 4
        chrom, mate_chrom, mate_start, span = templates[template, CHROM], -1, -1, 0
        if not aligned:
            start, end = -1, 0
        elif flag & PAIRED:
            mate_chrom, mate_start = chrom, reads[row ^ 1, START]
            span = mate_start - end if flag & REVERSE else reads[row ^ 1, END] - start
        _put(out, record, at - record - 4)
        _put(out, record + 4, chrom)
        _put(out, record + 8, start)
        mapq = 60 if aligned and reads[row, PLACES] == 1 else 0
        _put(out, record + 12, _index_bin(start, end) << 16 | mapq << 8 | NAME_BYTES)
        _put(out, record + 16, flag << 16 | operations)
        _put(out, record + 20, length if len(genome) else 0)
        _put(out, record + 24, mate_chrom)
        _put(out, record + 28, mate_start)
        _put(out, record + 32, span)
    return len(order), at

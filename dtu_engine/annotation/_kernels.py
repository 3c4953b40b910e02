"""One pass over the bytes of a GTF or GFF3 file."""

import numpy as np

from dtu_engine.compute.accelerate import bare_kernel

EXON, CDS, STOP_CODON, OTHER = 0, 1, 2, 3
"""What a row is. `scan` takes the names of the first three, followed by the names of rows to skip."""

FINE, TOO_FEW_COLUMNS, BAD_POSITION, BAD_STRAND, OPEN_QUOTE, SEQUENCES = 0, 1, 2, 3, 4, 5

REPEATS = 31
"""The cell of a key's row that says whether it may recur in a line, as `tag` does in a GTF file."""

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE, _HASH, _SEMICOLON, _EQUALS = b'\t\n\r "#;='
_PLUS, _MINUS, _DOT, _QUESTION, _ZERO, _GREATER = b"+-.?0>"


@bare_kernel
def _which(text: np.ndarray, start: int, end: int, words: np.ndarray) -> int:
    """The row of `words` (its length, then its letters in lower case) that equals the span, else -1."""
    for word in range(len(words)):
        if words[word, 0] == end - start:
            at = 0
            while at < end - start and (text[start + at] | 32) == (words[word, at + 1] | 32):
                at += 1
            if at == end - start:
                return word
    return -1


@bare_kernel
def _same(text: np.ndarray, spans: np.ndarray, record: int, column: int) -> bool:
    """Whether a record has the same text in a column as the record before."""
    start, before = spans[record, column, 0], spans[record - 1, column, 0]
    length = spans[record, column, 1] - start
    if length != spans[record - 1, column, 1] - before:
        return False
    at = 0
    while at < length and text[start + at] == text[before + at]:
        at += 1
    return at == length


@bare_kernel
def _position(text: np.ndarray, start: int, end: int) -> int:
    value = 0
    for at in range(start, end):
        digit = int(text[at]) - _ZERO
        if digit < 0 or digit > 9 or end - start > 12:
            return -1
        value = value * 10 + digit
    return value


@bare_kernel
def _attributes(text: np.ndarray, at: int, end: int, keys: np.ndarray, spans: np.ndarray, wanted: int) -> int:
    """Store where the values of `keys` lie, until `wanted` of the first two are found.

    The span of a key that recurs reaches from its first value to its last.
    Returns where it stopped, or -1 if the line ends within the quotes of one of those two.
    """
    while at < end and wanted != 0:
        while at < end and (text[at] == _SPACE or text[at] == _SEMICOLON or text[at] == _TAB):
            at += 1
        start = at
        while at < end and text[at] != _SPACE and text[at] != _EQUALS and text[at] != _SEMICOLON:
            at += 1
        key = _which(text, start, at, keys)
        while at < end and (text[at] == _SPACE or text[at] == _EQUALS):
            at += 1
        closer = _SEMICOLON
        if at < end and text[at] == _QUOTE:
            closer = _QUOTE
            at += 1
        start = at
        while at < end and text[at] != closer:
            at += 1
        if key >= 0 and spans[key, 1] == 0:
            stop = at
            while stop > start and (text[stop - 1] == _SPACE or text[stop - 1] == _TAB):
                stop -= 1
            spans[key, 0], spans[key, 1] = start, stop
            if key < 2:
                if closer == _QUOTE and at == end:
                    return -1
                wanted -= 1
        elif key >= 0 and keys[key, REPEATS]:
            spans[key, 1] = at
        at += 1
    return at


@bare_kernel
def scan(
    text: np.ndarray,
    line_ends: np.ndarray,
    types: np.ndarray,
    keys: np.ndarray,
    links: int,
    rows: np.ndarray,
    spans: np.ndarray,
    tabs: np.ndarray,
) -> tuple[int, int, int, int]:
    """Fill `rows` (kind, start, end, record, line, phase) and each record's `spans`: keys, chromosome, type, strand.

    Adjacent exon and coding rows share a record while their chromosome, strand and first two keys stay the same,
    so most lines are read only as far as those keys, of which `links` are to be expected. `tabs` is room for eight.
    Returns the numbers of rows and records, a status, and the line that the status is about.
    """
    n_rows, n_records, n_keys, in_part = 0, 0, len(keys), False
    for line in range(len(line_ends)):
        first, end = line_ends[line - 1] + 1 if line else 0, line_ends[line]
        while end > first and (text[end - 1] == _RETURN or text[end - 1] == _SPACE or text[end - 1] == _TAB):
            end -= 1
        if end == first or text[first] == _HASH:
            continue
        if text[first] == _GREATER:
            return n_rows, n_records, SEQUENCES, line
        found, at = 0, first
        while at < end and found < 8:
            if text[at] == _TAB:
                tabs[found] = at
                found += 1
            at += 1
        if found < 7:
            return n_rows, n_records, TOO_FEW_COLUMNS, line
        kind = _which(text, tabs[1] + 1, tabs[2], types)
        if kind > STOP_CODON:
            continue
        start, stop = _position(text, tabs[2] + 1, tabs[3]), _position(text, tabs[3] + 1, tabs[4])
        if kind >= 0 and (start < 1 or stop < start):
            return n_rows, n_records, BAD_POSITION, line
        strand = text[tabs[5] + 1]
        known = strand in (_PLUS, _MINUS, _DOT, _QUESTION)
        if tabs[6] - tabs[5] != 2 or not known:
            return n_rows, n_records, BAD_STRAND, line
        own = spans[n_records]
        for key in range(n_keys):
            own[key, 0], own[key, 1] = 0, 0
        own[n_keys, 0], own[n_keys, 1] = first, tabs[0]
        own[n_keys + 1, 0], own[n_keys + 1, 1] = tabs[1] + 1, tabs[2]
        own[n_keys + 2, 0], own[n_keys + 2, 1] = tabs[5] + 1, tabs[6]
        at = _attributes(text, at, end, keys, own, links)
        if at < 0:
            return n_rows, n_records, OPEN_QUOTE, line
        continues = kind >= 0 and in_part
        for column in (0, 1, n_keys, n_keys + 2):
            continues = continues and _same(text, spans, n_records, column)
        if not continues:
            _attributes(text, at, end, keys, own, n_keys)
            n_records += 1
        in_part = kind >= 0
        rows[n_rows, 0] = kind if kind >= 0 else OTHER
        rows[n_rows, 1], rows[n_rows, 2], rows[n_rows, 3], rows[n_rows, 4] = start - 1, stop, n_records - 1, line
        phase = int(text[tabs[6] + 1]) - _ZERO if kind == CDS else 0
        rows[n_rows, 5] = phase if 0 < phase < 3 else 0
        n_rows += 1
    return n_rows, n_records, FINE, 0


@bare_kernel
def gather(text: np.ndarray, spans: np.ndarray, column: int, offsets: np.ndarray, out: np.ndarray) -> None:
    """Copy one column of spans into the layout of an Arrow string array."""
    for record in range(len(offsets) - 1):
        start = spans[record, column, 0]
        for at in range(offsets[record + 1] - offsets[record]):
            out[offsets[record] + at] = text[start + at]

"""The rows of a GTF or GFF3 file with chosen attributes, before they are put together into genes."""

import codecs
import functools
import itertools
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.errors import InputError
from dtu_engine.io.files import decode, open_bytes, read_head

MAX_BYTES = 20 * 10**9
MAX_ROWS = 50_000_000

Dialect = Literal["gtf", "gff3", "flattened"]

_CHUNK = 1 << 22
_TYPES = ("exon", "cds", "stop_codon", "start_codon", "utr", "five_prime_utr", "three_prime_utr", "5utr", "3utr")
_ROW = re.compile(rb"^[^#\t\n][^\t\n]*\t[^\t\n]*\t([^\t\n]+)\t\d+\t\d+\t[^\t\n]*\t[-+.?]\t[^\t\n]*\t(.*)", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Rows:
    """Per row: its kind (see `_kernels`), zero-based half-open span, line in the file, and row of `records`."""

    kind: np.ndarray
    start: np.ndarray
    end: np.ndarray
    record: np.ndarray
    line: np.ndarray
    phase: np.ndarray
    """The bases before the first whole codon of a CDS row; 0 for other rows."""
    records: pd.DataFrame
    """Text columns: the chosen attributes (empty where absent), `chrom`, `type` and `strand`."""


def find_dialect(path: Path) -> Dialect | None:
    """What the first rows look like; None if they are not those of an annotation."""
    head = read_head(path)
    if head.startswith(b"#"):  # A GFF3 file may first list thousands of sequences.
        head = read_head(path, 1 << 22)
    first = re.search(rb"^[^#\s].*", head, re.MULTILINE)
    if first is None or first.group().count(b"\t") < 8:
        return None
    rows = _ROW.findall(head, first.start(), first.start() + (1 << 16))
    if not rows:
        return None
    if any(kind == b"exonic_part" for kind, _ in rows):
        return "flattened"
    return "gff3" if any(re.search(rb"(^|;) ?(ID|Parent)=", attributes) for _, attributes in rows) else "gtf"


def has_rows(path: Path, *types: str) -> bool:
    """Whether a row of one of these types comes early in the file."""
    head = read_head(path, 1 << 22)
    return any(f"\t{kind}\t".encode() in head for kind in types)


def read_rows(path: Path, keys: Sequence[str], links: int = 2, runtime: Runtime = SERIAL) -> Rows:
    """Read every row. The first `links` keys (one or two) say which transcript an exon belongs to."""
    from dtu_engine.annotation import _kernels

    words = _words(keys if links == 2 else [keys[0], "\n", *keys[1:]])
    parts: list[_Scanned] = []
    lines = records = 0
    for chunk, part in _scanned_chunks(path, functools.partial(_scan, words=words, links=links), runtime.threads):
        if not part.is_ascii:
            decode(chunk, path, lines + 1)
        if part.status not in (_kernels.FINE, _kernels.SEQUENCES):
            raise _bad_row(path, lines + part.line + 1, chunk.split(b"\n")[part.line].decode(), part.status)
        part.rows[:, 3] += records
        part.rows[:, 4] += lines + 1
        parts.append(part)
        lines, records = lines + part.lines, records + len(part.texts[0])
        if lines > MAX_ROWS:
            raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} lines. Keep only its exon and CDS rows.")
        if part.status == _kernels.SEQUENCES:
            break
    if not records:
        raise InputError(f"{path} holds no rows of a GTF or GFF3 file. Give the annotation of the genome.")
    texts, numbers = runtime.both(
        lambda: [pa.concat_arrays(pieces) for pieces in zip(*(part.texts for part in parts), strict=True)],
        lambda: np.concatenate([part.rows.T for part in parts], axis=1),
    )
    names = [*keys, "chrom", "type", "strand"]
    columns = {name: pd.Series(text, dtype="str") for name, text in zip(names, texts, strict=True)}
    columns["strand"] = columns["strand"].replace("?", ".")
    kind, start, end, record, line, phase = numbers
    return Rows(kind, start, end, record, line, phase, pd.DataFrame(columns))


class _Scanned(NamedTuple):
    """What `_kernels.scan` found in one chunk, with records and lines numbered from 0."""

    rows: np.ndarray
    texts: list[pa.Array]
    lines: int
    is_ascii: bool
    status: int
    line: int


def _scan(chunk: bytes, words: np.ndarray, links: int) -> _Scanned:
    from dtu_engine.annotation import _kernels

    text = np.frombuffer(chunk, np.uint8, offset=len(codecs.BOM_UTF8) * chunk.startswith(codecs.BOM_UTF8))
    line_ends = np.flatnonzero(text == ord("\n"))
    # A row has at least seven tabs, so a flood of empty lines needs no room.
    room = min(len(line_ends), len(text) // 8) + 1
    rows, spans = np.empty((room, 6), np.int64, order="F"), np.empty((room, len(words) + 3, 2), np.int64)
    rules, tabs = (_words(_TYPES), words, links), np.zeros(8, np.int64)
    n_rows, n_records, status, line = _kernels.scan(text, line_ends, *rules, rows, spans, tabs)
    texts = [_strings(text, spans[:n_records], at) for at in range(len(words) + 3) if links == 2 or at != 1]
    return _Scanned(rows[:n_rows], texts, len(line_ends), bool(text.max() < 128), status, line)


def _scanned_chunks(path: Path, scan: Callable[[bytes], _Scanned], threads: int) -> Iterator[tuple[bytes, _Scanned]]:
    """In order. Other threads scan while this one reads ahead, by a few chunks at most."""
    if threads == 1:
        yield from ((chunk, scan(chunk)) for chunk in _chunks(path))
        return
    with ThreadPoolExecutor(min(threads, 4)) as pool:
        pending: deque[tuple[bytes, Future[_Scanned]]] = deque()
        for chunk in itertools.chain(_chunks(path), [b""]):
            if chunk:
                pending.append((chunk, pool.submit(scan, chunk)))
            while len(pending) > (6 if chunk else 0):
                yield pending[0][0], pending.popleft()[1].result()


def _chunks(path: Path) -> Iterator[bytes]:
    """Whole lines, a few megabytes at a time."""
    size = 0
    with open_bytes(path) as file:
        while chunk := file.read(_CHUNK):
            rest = file.readline(_CHUNK)
            if len(rest) == _CHUNK or (size := size + len(chunk)) > MAX_BYTES:
                raise InputError(f"{path} passes the limit of 4 MB a line or 20 GB in all. Is it a GTF or GFF3 file?")
            yield chunk + rest if rest.endswith(b"\n") else chunk + rest + b"\n"


def _words(words: Sequence[str]) -> np.ndarray:
    from dtu_engine.annotation._kernels import REPEATS

    table = np.zeros((len(words), REPEATS + 1), np.uint8)
    for row, word in zip(table, words, strict=True):
        row[: len(word) + 1] = [len(word), *word.lower().encode()]
        row[REPEATS] = word == "tag"
    return table


def _strings(text: np.ndarray, spans: np.ndarray, column: int) -> pa.Array:
    from dtu_engine.annotation import _kernels

    offsets = np.append(0, np.cumsum(spans[:, column, 1] - spans[:, column, 0]))
    letters = np.empty(offsets[-1], np.uint8)
    _kernels.gather(text, spans, column, offsets, letters)
    return pa.LargeStringArray.from_buffers(len(spans), pa.py_buffer(offsets), pa.py_buffer(letters))


def _bad_row(path: Path, number: int, line: str, status: int) -> InputError:
    from dtu_engine.annotation import _kernels

    cells = [cell[:30] for cell in line.split("\t")]
    if status == _kernels.BAD_POSITION:
        problem = f"'{cells[3]}' to '{cells[4]}' is no span. Positions are whole numbers from 1, with the start first"
    elif status == _kernels.BAD_STRAND:
        problem = f"the strand is '{cells[6]}'. Write +, - or a dot"
    elif status == _kernels.OPEN_QUOTE:
        problem = "the line ends within an ID. The file seems cut short; copy or download it again"
    else:
        problem = (
            f"{len(cells)} of the 9 tab-separated columns of a GTF or GFF3 row. "
            "Check that this is an annotation, that it is complete, and that no editor replaced its tabs"
        )
    return InputError(f"{path}, line {number}: {problem}.")

"""Reading and writing FASTA. A file is read once from start to end, so it needs no index and may be gzipped."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from dtu_engine.errors import InputError
from dtu_engine.io.files import open_bytes, read_head

MAX_BYTES = 100 * 10**9

_PIECE = 1 << 17
_LINE = 60
_BASES = b"ACGTUNacgtun"
_BLANKS = b"\n\r \t"


def check_nucleotides(path: Path) -> None:
    """Raise InputError unless the file starts like a FASTA file of DNA or RNA."""
    head = read_head(path).removeprefix(b"\xef\xbb\xbf").lstrip()
    if not head.startswith(b">"):
        raise InputError(
            f"{path} is no FASTA file: its first line does not start with '>'. "
            "Give the genome or the transcripts as FASTA, plain or gzipped."
        )
    letters = b"".join(line.strip() for line in head.splitlines() if not line.startswith(b">"))
    if not letters or len(letters.translate(None, _BASES)) > len(letters) / 4:
        raise InputError(f"{path} holds no DNA; it may be of proteins. Give the genome or the transcripts as FASTA.")


def records(path: Path) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each record's name, up to the first space, and its lines in pieces, which are gone once the next is asked for."""
    check_nucleotides(path)
    for (_, name), pieces in groupby(_pieces(path), key=itemgetter(0)):
        yield name, map(itemgetter(1), pieces)


def _pieces(path: Path) -> Iterator[tuple[tuple[int, str], bytes]]:
    number, name, size = 0, "", 0
    with open_bytes(path) as file:
        while chunk := file.read(_PIECE):
            if (size := size + len(chunk)) > MAX_BYTES:
                raise InputError(f"{path} holds more than the limit of {MAX_BYTES // 10**9} GB. Is it the right file?")
            at = 0
            while (mark := chunk.find(b">", at)) >= 0:
                if number:
                    yield (number, name), chunk[at:mark]
                at = chunk.find(b"\n", mark)
                header = chunk[mark + 1 : at] if at >= 0 else chunk[mark + 1 :] + file.readline(_PIECE)
                number, name = number + 1, b"".join(header.split()[:1]).decode(errors="replace")
                at = at if at >= 0 else len(chunk)
            if number:
                yield (number, name), chunk[at:]


def count_bases(piece: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(piece, np.uint8) > ord(" ")))


def bases(piece: bytes) -> bytes:
    """A piece without its line ends."""
    joined = piece.replace(b"\n", b"")  # Several times quicker than `translate`, and nearly always enough.
    return joined if count_bases(joined) == len(joined) else joined.translate(None, _BLANKS)


def fasta_text(named: Iterable[tuple[str, str]]) -> Iterator[str]:
    """One string for each pair of name and sequence, leaving out the empty sequences."""
    for name, sequence in named:
        if sequence:
            lines = (sequence[at : at + _LINE] for at in range(0, len(sequence), _LINE))
            yield "\n".join([f">{'_'.join(name.split())}", *lines, ""])

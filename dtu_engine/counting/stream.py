"""An alignment file as a header and chunks of BAM records. SAM and CRAM are converted by htslib on the way.

The formats are those of the SAM/BAM and CRAM specifications (https://samtools.github.io/hts-specs/).
"""

import hashlib
import os
import re
import struct
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import IO

import deflate
import numpy as np

from dtu_engine.errors import InputError

LARGEST_BLOCK = 1 << 16

_BGZF_START = b"\x1f\x8b\x08\x04"
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_CRAM_END = bytes.fromhex("0f000000ffffffff0fe0454f4600000000010005bdd94f0001000606010001000100ee63014b")
_BLOCK_HEADER = struct.Struct("<4s6xH4sH")
_CHUNK_BLOCKS = 24
"""Few enough for the inflated records to be still in the processor's cache when they are decoded."""
_LARGEST_HEADER = 1 << 30
_SAM_HEADER = re.compile(rb"@(HD|SQ|RG|PG|CO)\t")

# Without the bases (required_fields), a CRAM file needs no reference genome.
_CONVERT = """
import pysam, sys
try:
    pysam.view("-u", "--no-PG", *sys.argv[1:], "-", catch_stdout=False)
except pysam.SamtoolsError as error:
    sys.exit(error.value.partition("stderr=")[2])
"""
_CRAM_OPTIONS = ["--input-fmt-option", "required_fields=0x9ff", "--input-fmt-option", "decode_md=0"]


class DamagedFile(Exception):
    """What is wrong with the bytes; `open_alignments` adds the file's name and the remedy."""


class Chunk:
    """Room for a few blocks, compressed and inflated. It is reused, because fresh memory costs page faults."""

    def __init__(self) -> None:
        self.raw, self._inflated = np.empty((2, (_CHUNK_BLOCKS + 1) * LARGEST_BLOCK), np.uint8)
        self.bounds = [0]
        """Where in `raw` each block starts, and where the last one ends."""

    def inflate(self) -> memoryview:
        """Decompress the blocks and verify their CRCs. The result lasts until the next call."""
        raw, inflated, filled = self.raw.data, self._inflated.data, 0
        for start, end in pairwise(self.bounds):
            block = _inflated(raw[start:end])
            inflated[filled : filled + len(block)] = block
            filled += len(block)
        return inflated[:filled]


def _inflated(block: memoryview) -> bytes | bytearray:
    # A block ends with its size. `deflate` sets that much memory aside, and checks nothing if it is zero.
    size = int.from_bytes(block[-4:], "little")
    if size <= LARGEST_BLOCK:
        with suppress(deflate.DeflateError, zlib.error, ValueError):
            return deflate.gzip_decompress(block) if size else zlib.decompress(block, 31)
    raise DamagedFile("a compressed block fails its checksum")


class BamStream:
    """BGZF blocks from a file or pipe. One thread at a time takes blocks; any number may inflate them."""

    def __init__(self, source: IO[bytes], file: IO[bytes]) -> None:
        self._source, self._file = source, file
        self._size = os.fstat(file.fileno()).st_size
        self._ahead, self._typical_block = b"", 0
        self._header_chunk = Chunk()
        self._digest = hashlib.sha256()
        self.unread = bytearray()
        """The start of the records, inflated together with the header."""
        self.references = self._read_header()
        """The name and length of each contig."""

    @property
    def progress(self) -> float:
        return os.lseek(self._file.fileno(), 0, os.SEEK_CUR) / self._size

    @property
    def checksum(self) -> str:
        """A digest of the CRC and size of each block, which inflating has verified."""
        return f"bgzf-crc-sha256:{self._digest.hexdigest()}"

    def take_blocks(self, chunk: Chunk, most: int = _CHUNK_BLOCKS) -> bool:
        """Put the next compressed blocks into a chunk; false at the end of the file."""
        raw, filled = chunk.raw.data, len(self._ahead)
        raw[:filled] = self._ahead
        wanted = max(filled, LARGEST_BLOCK + most * self._typical_block)
        while filled < wanted and (added := self._source.readinto(raw[filled:wanted])):  # type: ignore[attr-defined]
            filled += added
        # Short of the file's end, a block is taken only if the largest possible one would be whole.
        at, stop, raw = 0, filled - (LARGEST_BLOCK - 1) * (filled == wanted), raw[:filled]
        chunk.bounds = [0]
        while at < stop and len(chunk.bounds) <= most:
            chunk.bounds.append(at := at + _block_size(raw, at))
        self._ahead, self._typical_block = bytes(raw[at:]), at // max(len(chunk.bounds) - 1, 1)
        self._digest.update(b"".join([raw[end - 8 : end] for end in chunk.bounds[1:]]))
        return at > 0

    def _read(self, size: int) -> bytearray:
        if not 0 <= size <= _LARGEST_HEADER:
            raise DamagedFile("its header gives an impossible length")
        while len(self.unread) < size:
            if not self.take_blocks(self._header_chunk, 1):
                raise DamagedFile("it ends within its header")
            self.unread += self._header_chunk.inflate()
        taken = self.unread[:size]
        del self.unread[:size]
        return taken

    def _read_number(self) -> int:
        return int.from_bytes(self._read(4), "little")

    def _read_header(self) -> list[tuple[str, int]]:
        self._read(4)
        self._read(self._read_number())
        references = []
        for _ in range(self._read_number()):
            if not (name := self._read(self._read_number())[:-1]):
                raise DamagedFile("its header lists a contig without a name")
            references.append((name.decode(errors="replace"), self._read_number()))
        return references


def _block_size(raw: memoryview, at: int) -> int:
    if at + len(_BGZF_END) > len(raw):
        raise DamagedFile("it ends within a compressed block")
    start, extra, field, size = _BLOCK_HEADER.unpack_from(raw, at)
    if field != b"BC\x02\x00":
        # Other extra fields may come before the size.
        _, found, after = bytes(raw[at + 12 : at + 12 + extra]).partition(b"BC\x02\x00")
        size = int.from_bytes(after[:2], "little") if found else 0
    if start != _BGZF_START or not len(_BGZF_END) <= size + 1 <= len(raw) - at:
        raise DamagedFile("a compressed block is broken or cut short")
    return size + 1


@contextmanager
def open_alignments(path: Path) -> Iterator[BamStream]:
    """Open BAM, SAM (plain or gzipped) or CRAM, whatever the file is called."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path; alignments cannot come from a pipe or a folder.")
    try:
        with path.open("rb", buffering=0) as file:
            kind = _format_of(file, path)
            if kind == "BAM":
                yield BamStream(file, file)
            else:
                with _converted(file, _CRAM_OPTIONS if kind == "CRAM" else []) as pipe:
                    yield BamStream(pipe, file)
    except DamagedFile as error:
        raise InputError(f"{path} is damaged: {error}. Copy the file again, or repeat the alignment.") from None


def _format_of(file: IO[bytes], path: Path) -> str:
    raw = head = file.read(LARGEST_BLOCK)
    file.seek(max(0, file.seek(0, os.SEEK_END) - len(_CRAM_END)))
    tail = file.read()
    file.seek(0)
    if raw.startswith(_BGZF_START) and not tail.endswith(_BGZF_END):
        raise DamagedFile("it is truncated (the end-of-file marker is missing)")
    if raw.startswith(_BGZF_START[:2]):
        try:
            head = zlib.decompressobj(31).decompress(raw, 16)
        except zlib.error:
            raise DamagedFile("its first compressed block is broken") from None
    if raw.startswith(b"CRAM\x03") and tail != _CRAM_END:
        raise DamagedFile("it is truncated (the end-of-file marker is missing)")
    if raw.startswith(b"CRAM"):
        return "CRAM"
    if head.startswith(b"BAM\x01") and raw.startswith(_BGZF_START):
        return "BAM"
    if head.startswith(b"BAM\x01") or _SAM_HEADER.match(head):
        return "SAM"
    if head.startswith((b"@", b">")):
        raise InputError(f"{path} holds reads or sequences, not alignments. Align the reads to the genome first.")
    problem = "is not BAM, CRAM, or SAM with a header" if raw else "is empty"
    raise InputError(f"{path} {problem}. Give the aligner's output, with its header.")


@contextmanager
def _converted(file: IO[bytes], options: list[str]) -> Iterator[IO[bytes]]:
    """Uncompressed BAM from a child process: pysam holds the GIL, and a crash in it must not take ours along."""
    # An empty search path for reference genomes keeps htslib off the network.
    environment = os.environ | {"REF_PATH": os.devnull, "REF_CACHE": os.devnull}
    command = [sys.executable, "-P", "-c", _CONVERT, *options]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdin=file, stdout=subprocess.PIPE, stderr=log, env=environment) as child,
    ):
        assert child.stdout is not None
        try:
            yield child.stdout
        except DamagedFile:
            _raise_if_failed(child, log)
            raise
        else:
            _raise_if_failed(child, log)
        finally:
            child.kill()


def _raise_if_failed(child: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
    # Output that is left means that the caller stopped early, as it does after a header.
    if child.stdout is None or child.stdout.read(1) or child.wait() == 0:
        return
    log.seek(0)
    lines = log.read(2000).decode(errors="replace").splitlines()
    said = "; ".join(re.sub(r"^\[.*?\] |^samtools view: ", "", line) for line in lines[:3] if line)
    raise DamagedFile(f"htslib cannot read it ({said or 'no reason given'})")

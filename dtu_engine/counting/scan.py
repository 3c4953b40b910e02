"""The one pass over a sample's alignment files, which reduces them to a path table."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.contigs import match_contigs
from dtu_engine.counting.paths import PathTable
from dtu_engine.counting.segments import Segments
from dtu_engine.counting.stream import BamStream, Chunk, DamagedFile, open_alignments
from dtu_engine.counting.tally import Tally

_REPORT_EVERY = 128


def scan(
    lanes: Sequence[Path],
    segments: Segments,
    min_mapq: int = 0,
    threads: int = 1,
    on_progress: Callable[[float], None] | None = None,
) -> PathTable:
    """Read a sample's BAM, SAM or CRAM files, each in any order and without an index, and add them up."""
    table = _read(lanes, Tally(segments, min_mapq), threads, on_progress)
    if table.tallies["multimapped"] and not table.fragments.any():
        # Some programs give every read a mapping quality of zero, which then says nothing about other places.
        return _read(lanes, Tally(segments, min_mapq, tied_mapq=-1), threads, on_progress)
    return table


def _read(lanes: Sequence[Path], tally: Tally, threads: int, on_progress: Callable[[float], None] | None) -> PathTable:
    checksums: list[str] = []

    def report(fraction: float) -> None:
        if on_progress:
            on_progress((len(checksums) + fraction) / len(lanes))

    for path in lanes:
        with open_alignments(path) as stream:
            tally.start_file(match_contigs(path, stream.references, tally.segments).numbers)
            tally.add(memoryview(stream.unread))
            _Relay(stream, tally, report).run(threads)
            if tally.rest.size:
                raise DamagedFile(f"it ends within record {tally.records + 1:,}")
        checksums.append(stream.checksum)
    return tally.finish(" ".join(checksums), Runtime(threads))


class _Relay:
    """Threads that inflate chunks side by side and consume them one at a time, in the file's order."""

    def __init__(self, stream: BamStream, tally: Tally, on_progress: Callable[[float], None]) -> None:
        self._stream, self._tally, self._on_progress = stream, tally, on_progress
        self._reading, self._turn = threading.Lock(), threading.Condition()
        self._taken = self._consumed = 0
        self._failed = False

    def run(self, threads: int) -> None:
        with ThreadPoolExecutor(threads) as pool:
            others = [pool.submit(self._work) for _ in range(threads - 1)]
            self._work()
            for other in others:
                other.result()

    def _work(self) -> None:
        chunk = Chunk()
        try:
            while self._step(chunk):
                pass
        except BaseException:
            with self._turn:
                self._failed = True
                self._turn.notify_all()
            raise

    def _step(self, chunk: Chunk) -> bool:
        with self._reading:
            more, ticket = self._stream.take_blocks(chunk), self._taken
            self._taken += 1
        if not more:
            return False
        data = chunk.inflate()
        with self._turn:
            self._turn.wait_for(lambda: self._consumed == ticket or self._failed)
            if self._failed:
                return False
            self._tally.add(data)
            if ticket % _REPORT_EVERY == 0:
                self._on_progress(self._stream.progress)
            self._consumed += 1
            self._turn.notify_all()
        self._tally.fragments.compact()
        return True

"""A large upload through nginx with HTTPS, over a connection that keeps dropping: its bytes, speed and memory.

DTU_BENCH_UPLOAD_GB sets the size.
"""

import hashlib
import os
import random
import time
from collections.abc import Iterator
from contextlib import suppress

import httpx
import psutil

from benchmarks._site import serve
from benchmarks.harness import Bench, Figure, Missing
from tests.backend.proxy import NGINX, behind_nginx, public_url

PIECE = 10**6
DROPS = 10


def measure(bench: Bench) -> Iterator[Figure]:
    size = int(float(os.environ.get("DTU_BENCH_UPLOAD_GB", 5)) * 1000) * PIECE
    # Its length is no multiple of a piece, so bytes in a wrong place change the checksum.
    pattern = random.Random(0).randbytes(PIECE + 3)

    def content(start: int, end: int) -> Iterator[bytes]:
        while start < end:
            piece = pattern[start % len(pattern) :][: end - start]
            start += len(piece)
            yield piece
        if end < size:
            raise ConnectionAbortedError

    if not NGINX:
        raise Missing("nginx is not installed")
    url = public_url()
    with (
        serve(bench, public_url=url) as server,
        behind_nginx(url, server.url, server.data_dir.parent.resolve()) as visitor,
    ):
        api, process, started = (
            visitor.set_up(server.setup_code),
            psutil.Process(server.process.pid),
            time.perf_counter(),
        )
        upload, before = api.announce("large.bam", size).raise_for_status().json()["id"], process.memory_info().rss
        peak, requests = before, 0
        while (offset := int(api.head(f"/uploads/{upload}").headers["Upload-Offset"])) < size:
            with suppress(ConnectionAbortedError, httpx.TransportError):
                api.send(upload, offset, content(offset, min(size, offset + size // DROPS)))
            peak, requests = max(peak, process.memory_info().rss), requests + 1
        seconds, expected = time.perf_counter() - started, hashlib.sha256()
        for piece in content(0, size):
            expected.update(piece)
        with (server.data_dir / "uploads" / upload).open("rb") as file:
            assert hashlib.file_digest(file, "sha256").digest() == expected.digest()
    yield Figure(
        "Upload that arrived intact", size / 1e9, "GB", "", f"{requests} requests, {size / seconds / 1e6:.0f} MB/s"
    )
    yield Figure("Server memory added by it", (peak - before) / 1e6, "MB")

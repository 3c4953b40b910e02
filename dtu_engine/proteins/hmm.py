"""Searching proteins with a library of profile HMMs such as Pfam-A, as `hmmsearch --cut_ga` does (Eddy 2011)."""

import hashlib
import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from dtu_engine.compute.runtime import Runtime, user_cache
from dtu_engine.errors import InputError
from dtu_engine.io.files import checksum, open_bytes, read_head

CACHE_FOLDER = "domain-hits"
E_VALUE = 1e-5
"""The cut-off for a model without a gathering threshold, in a search of `PROTEOME` proteins."""
PROTEOME = 20_000
"""Fixed, so that a protein's hits do not depend on what else is searched."""
LONGEST_PROTEIN = 100_000
"""HMMER's own limit."""

_MODELS_AT_ONCE = 200


class Hit(NamedTuple):
    """The aligned residues are zero-based and half-open."""

    name: str
    accession: str
    start: int
    end: int
    score: float


def is_library(path: Path) -> bool:
    return read_head(path, 6) == b"HMMER3"


def read_models(path: Path) -> Iterator[Any]:
    from pyhmmer.plan7 import HMMFile

    try:
        # HMMER takes a file that breaks off for one that has ended.
        with open_bytes(path) as file:
            tail = b""
            while piece := file.read(1 << 20):
                tail = tail[-100:] + piece[-100:]
        if not tail.rstrip().endswith(b"//"):
            raise EOFError("its last model has no end")
        with open_bytes(path) as file, HMMFile(file) as models:  # type: ignore[call-overload]
            for model in models:
                if not model.alphabet.is_amino():
                    raise InputError(f"{path} has models of DNA or RNA. Give one of protein families, such as Pfam-A.")
                yield model
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is a damaged or incomplete HMM library ({error}). Download it again.") from None


def search(path: Path, proteins: Collection[str], runtime: Runtime) -> dict[str, list[Hit]]:
    """The domains of each protein. One that this library has seen before is not searched again."""
    keys = {protein: hashlib.sha256(protein.encode()).digest() for protein in proteins}
    with closing(_open_cache(path, runtime.cache or user_cache())) as cache:
        found = {
            protein: [Hit(*hit) for hit in json.loads(hits)]
            for protein, key in keys.items()
            for (hits,) in cache.execute("SELECT hits FROM proteins WHERE key = ?", [key])
        }
        new = _search(path, [protein for protein in keys if protein not in found], runtime)
        with cache:
            rows = ((keys[protein], json.dumps(hits)) for protein, hits in new.items())
            cache.executemany("INSERT OR REPLACE INTO proteins VALUES (?, ?)", rows)
    return found | new


def _open_cache(library: Path, folder: Path | None) -> sqlite3.Connection:
    file: Path | str = ":memory:"
    if folder is not None:
        (folder / CACHE_FOLDER).resolve().mkdir(parents=True, exist_ok=True)
        file = folder / CACHE_FOLDER / f"domains-{checksum(library).removeprefix('sha256:')[:32]}.sqlite"
    cache = sqlite3.connect(file, timeout=60)
    cache.execute("CREATE TABLE IF NOT EXISTS proteins (key BLOB PRIMARY KEY, hits TEXT NOT NULL)")
    return cache


def _search(path: Path, proteins: list[str], runtime: Runtime) -> dict[str, list[Hit]]:
    if not proteins:
        return {}
    from pyhmmer import easel, hmmsearch

    alphabet = easel.Alphabet.amino()
    texts = (easel.TextSequence(name=str(at), sequence=each[:LONGEST_PROTEIN]) for at, each in enumerate(proteins))
    targets: Any = easel.DigitalSequenceBlock(alphabet, (text.digitize(alphabet) for text in texts))
    by_e_value: dict[str, Any] = {"Z": PROTEOME, "domZ": PROTEOME, "incE": E_VALUE, "incdomE": E_VALUE}
    found: dict[str, list[Hit]] = {protein: [] for protein in proteins}
    models, done = read_models(path), 0
    while batch := list(islice(models, _MODELS_AT_ONCE)):
        for curated, cut_off in ((True, {"bit_cutoffs": "gathering"}), (False, by_e_value)):
            queries: Any = [model for model in batch if model.cutoffs.gathering_available() == curated]
            for hits in hmmsearch(queries, targets, cpus=runtime.threads, **cut_off) if queries else ():
                name, accession = hits.query.name, hits.query.accession or ""
                for hit in hits.included:
                    found[proteins[int(hit.name)]] += (
                        Hit(name, accession, each.alignment.target_from - 1, each.alignment.target_to, each.score)
                        for each in hit.domains.included
                    )
        done += len(batch)
        runtime.report(done / (done + PROTEOME / 2), f"Searching {len(proteins):,} proteins: {done:,} families done")
    return found

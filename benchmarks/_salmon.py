"""salmon on the reads of a study of the panel, which get their bases from a random genome."""

import tempfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks._libraries import genes_of, panel
from benchmarks.harness import Bench

_LETTERS = np.frombuffer(b"ACGT", np.uint8)
_CHUNK = 100_000


def quantified(bench: Bench, name: str, seed: int, *options: str) -> Path:
    """A folder with a folder of salmon's for each sample."""
    reads, genes = panel(bench), genes_of(bench, seed)

    def write(folder: Path) -> None:
        samples: list[tuple[np.ndarray, ...]] = []

        def keep(_genes: Any, *fragments: np.ndarray) -> bytes:
            samples.append(fragments)
            return b""

        with tempfile.TemporaryDirectory(dir=bench.scratch) as scratch, patch.object(reads, "bam_records", keep):
            work, bases = Path(scratch), _bases(genes, seed)
            reads.write_study(work, genes, reads.SCENARIOS[name], seed)
            _write_transcripts(work / "transcripts.fa", genes, bases)
            bench.run("salmon", "--no-version-check", "index", "-p", 1, "--keepDuplicates", *_index_files(work))
            for sample, fragments in zip(pd.read_csv(work / "samples.tsv", sep="\t")["sample"], samples, strict=True):
                _write_pairs(work, genes, bases, reads.READ, *fragments)
                files = "-i", work / "index", "-1", work / "1.fa", "-2", work / "2.fa", "-o", folder / sample
                bench.run("salmon", "--no-version-check", "quant", "-p", 1, "-l", "ISR", *options, *files)

    return bench.generated(f"libraries/s{seed}/{name}-salmon{''.join(options)}", write)


def _index_files(work: Path) -> tuple[object, ...]:
    return "-t", work / "transcripts.fa", "-i", work / "index"


def _bases(genes: Any, seed: int) -> np.ndarray:
    """Of all molecules laid end to end, as numbers whose complement is 3 less the number."""
    sizes = np.diff(genes.exon_offset)
    genome = np.random.default_rng(seed).integers(4, size=(genes.exon_start + sizes).max(), dtype=np.uint8)
    return np.concatenate([genome[start : start + size] for start, size in zip(genes.exon_start, sizes, strict=True)])


def _write_transcripts(path: Path, genes: Any, bases: np.ndarray) -> None:
    with path.open("wb") as file:
        for row in genes.molecules[genes.molecules.spliced].itertuples():
            own = bases[row.offset : row.offset + row.length]
            file.write(b">%s\n%s\n" % (row.Index.encode(), _LETTERS[3 - own[::-1] if row.reverse else own].tobytes()))


def _write_pairs(
    work: Path, genes: Any, bases: np.ndarray, read: int, molecule: np.ndarray, start: np.ndarray, size: np.ndarray
) -> None:
    """In random order, which salmon relies on. Read 2 runs with the gene."""
    begin, reverse = genes.molecules.offset.to_numpy()[molecule] + start, genes.molecules.reverse.to_numpy()[molecule]
    forward, backward = (
        np.lib.stride_tricks.sliding_window_view(_LETTERS[strand], read) for strand in (bases, 3 - bases[::-1])
    )
    order = np.random.default_rng(0).permutation(len(begin))
    with (work / "1.fa").open("wb") as first, (work / "2.fa").open("wb") as second:
        for rows in np.array_split(order, len(order) // _CHUNK + 1):
            left, right = forward[begin[rows]], backward[len(bases) - begin[rows] - size[rows]]
            for file, is_left in ((first, reverse[rows]), (second, ~reverse[rows])):
                records = np.tile(np.frombuffer(b">r\n" + b"N" * read + b"\n", np.uint8), (len(rows), 1))
                records[:, 3:-1] = np.where(is_left[:, None], left, right)
                file.write(records.tobytes())

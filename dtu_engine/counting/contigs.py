"""Matching the contigs of an alignment file with those of the annotation."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dtu_engine.counting.segments import Segments
from dtu_engine.errors import InputError, listing


class ContigMatch(NamedTuple):
    numbers: np.ndarray
    """For each contig of the file, its number in the annotation, or the number after the last if it is not there."""
    renamed: dict[str, str]
    """The annotation's name for each contig that the file spells differently."""


def plain_contig(name: str) -> str:
    name = name.lower().removeprefix("chr")
    return "mt" if name in ("m", "mito", "mitochondrion_genome", "dmel_mitochondrion_genome") else name


def match_contigs(path: Path, references: list[tuple[str, int]], segments: Segments) -> ContigMatch:
    """Match equal names first, then those that differ by `chr`, case, or the mitochondrion's name. None are merged."""
    if not references:
        raise InputError(f"{path} lists no contigs, so its reads are not aligned. Align them to the genome first.")
    names = [name for name, _ in references]
    exact = {name: number for number, name in enumerate(segments.contigs)}
    taken = set(names)
    spare = [(plain_contig(name), number) for name, number in exact.items() if name not in taken]
    ours, theirs = Counter(key for key, _ in spare), Counter(plain_contig(name) for name in names if name not in exact)
    loose = {key: number for key, number in spare if ours[key] == 1 and theirs[key] == 1}
    foreign = len(exact)
    numbers = [exact[name] if name in exact else loose.get(plain_contig(name), foreign) for name in names]
    matched = [(*reference, number) for reference, number in zip(references, numbers, strict=True) if number != foreign]
    if not matched:
        raise InputError(
            f"{path} and the annotation share no contig: the file has {listing(names, 3)}, the annotation "
            f"{listing(segments.contigs, 3)}. Use the annotation of the genome that the reads were aligned to."
        )
    for name, length, number in matched:
        # Genes may run across the origin of the circular mitochondrial genome.
        if segments.extents[number] > length and plain_contig(name) != "mt":
            raise InputError(
                f"{path}: contig '{name}' has {length:,} bases, but the annotation has an exon there that ends at "
                f"{segments.extents[number]:,}, so they are from different genome builds. Use the annotation of the "
                "build that the reads were aligned to."
            )
    renamed = {name: segments.contigs[number] for name, _, number in matched if name not in exact}
    return ContigMatch(np.array(numbers, np.int64), renamed)

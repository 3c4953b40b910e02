"""Invented protein domains for simulated gene models, which have no sequence to search."""

import random
from pathlib import Path

import numpy as np

from dtu_engine.annotation.models import Annotation
from dtu_engine.views.structures import Structure

_NAMES = ("Kinase", "RRM", "Zinc_finger", "SH3", "PDZ", "Helicase", "WD40", "Ig")
_RESIDUES = 40, 110
_LINKER = 15, 120


def write_domain_track(annotation: Annotation, path: Path, seed: int = 0) -> int:
    """Write domains along the protein of each gene's first isoform as BED12, and return their number."""
    rng, lines = random.Random(seed), []
    for row in np.unique(annotation.locus_index, return_index=True)[1].tolist():
        isoform, chrom = Structure.of(annotation, row), annotation.transcripts["chrom"].iat[row]
        if isoform.cds is None:
            continue
        first_codon = isoform.offset(isoform.cds[1] - 1 if isoform.strand == "-" else isoform.cds[0]) or 0
        first = rng.randint(*_LINKER)
        for name in rng.sample(_NAMES, len(_NAMES)):
            if (last := first + rng.randint(*_RESIDUES)) >= isoform.coding_length // 3:
                break
            blocks = isoform.of_residues(first_codon, first, last)
            start, end = blocks[0][0], blocks[-1][1]
            sizes, starts = (
                ",".join(map(str, each)) for each in zip(*((b - a, a - start) for a, b in blocks), strict=True)
            )
            cells = chrom, start, end, f"Sim_{name}", 0, isoform.strand, start, end, 0, len(blocks), sizes, starts
            lines.append("\t".join(map(str, cells)) + "\n")
            first = last + rng.randint(*_LINKER)
    path.write_text("".join(lines), "utf-8")
    return len(lines)

"""Running StringTie (Pertea et al. 2015; Kovaka et al. 2019) on one sample."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from dtu_engine.annotation.models import Annotation
from dtu_engine.annotation.write import write_gtf
from dtu_engine.assembly.isoforms import MIN_SHARE, Isoform
from dtu_engine.counting.contigs import match_contigs
from dtu_engine.counting.segments import Segments
from dtu_engine.counting.stream import open_alignments
from dtu_engine.errors import InputError
from dtu_engine.thresholds import LONG_READ, LONG_SHARE

MIN_DEPTH = 2.5
"""Reads per base of a transcript in a sample."""

_STRANDS = {"forward": ["--fr"], "reverse": ["--rf"]}
_COVERAGE = re.compile(r'\bcov "([^"]+)"')
# A child process, since pysam holds the GIL. Without the bases (required_fields), a CRAM file needs no genome.
_SORT = """
import pysam, sys
fields = ["--input-fmt-option", "required_fields=0x9ff", "--input-fmt-option", "decode_md=0"]
pysam.sort("-l", "1", "--no-PG", *(fields if sys.argv[3] == "cram" else []), "-o", sys.argv[2], sys.argv[1])
"""


def find_stringtie() -> str:
    if (program := shutil.which("stringtie")) is None:
        raise InputError(
            "Isoforms are assembled with StringTie, which is not on the PATH. Install it (the Debian or Bioconda "
            "package 'stringtie'), use the Docker image, or leave the assembly out."
        )
    return program


class Assembler:
    """Holds the guide annotation, written once for each way in which the files spell its contigs."""

    def __init__(self, reference: Annotation | None, segments: Segments | None, folder: Path) -> None:
        self.reference, self.segments, self.folder = reference, segments, folder.absolute()
        self._guides: dict[tuple[tuple[str, str], ...], Path] = {}

    def guide_for(self, path: Path) -> tuple[list[str], dict[str, str]]:
        """StringTie's option for the guide, and the annotation's name for each contig that the file respells."""
        with open_alignments(path) as stream:
            references = stream.references
        if self.reference is None or self.segments is None:
            return [], {}
        renamed = match_contigs(path, references, self.segments).renamed
        if (key := tuple(renamed.items())) not in self._guides:
            theirs = {ours: theirs for theirs, ours in renamed.items()}
            table = self.reference.transcripts
            table = table.assign(chrom=table["chrom"].replace(theirs), cds_start=-1, cds_end=-1)
            self._guides[key] = self.folder / f"guide-{len(self._guides)}.gtf"
            write_gtf(replace(self.reference, transcripts=table), self._guides[key])
        return ["-G", str(self._guides[key])], renamed

    def assemble(self, lanes: Sequence[Path], strand: str, threads: int) -> list[tuple[Isoform, float]]:
        """A sample's spliced transcripts that the guide lacks and that have enough reads, with their depths."""
        guide, renamed = self.guide_for(lanes[0])
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            files = [_sorted_bam(path, Path(scratch) / f"{number}.bam") for number, path in enumerate(lanes)]
            options = [*guide, *_STRANDS.get(strand, []), "-p", str(threads)]
            if _has_long_reads(files[0]):
                options.append("-L")
            out = Path(scratch) / "assembled.gtf"
            _run([find_stringtie(), *map(str, files), *options, "-o", str(out)], f"StringTie failed on {lanes[0]}")
            return _read_assembled(out, renamed)


def _sorted_bam(path: Path, spare: Path) -> Path:
    """The file itself if it is a BAM sorted by position, as StringTie needs; otherwise such a copy at `spare`."""
    import pysam

    with path.open("rb") as file:
        start = file.read(4)
    if start == b"\x1f\x8b\x08\x04":
        with pysam.AlignmentFile(str(path.absolute())) as alignments:
            if alignments.is_bam and alignments.header.to_dict().get("HD", {}).get("SO") == "coordinate":
                return path.absolute()
    kind = "cram" if start == b"CRAM" else "other"
    _run([sys.executable, "-P", "-c", _SORT, str(path.absolute()), str(spare), kind], f"{path} could not be sorted")
    return spare


def _has_long_reads(bam: Path) -> bool:
    import pysam

    with pysam.AlignmentFile(str(bam)) as alignments:
        lengths = [read.infer_query_length() or 0 for read in islice(alignments, 1000)]
    return sum(length > LONG_READ for length in lengths) > LONG_SHARE * len(lengths)


def _run(command: list[str], failure: str) -> None:
    # An empty search path for reference genomes keeps htslib off the network.
    environment = os.environ | {"REF_PATH": os.devnull, "REF_CACHE": os.devnull}
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", env=environment
    )
    if done.returncode:
        cause = " ".join(done.stderr.split()[-40:])[-300:] or f"status {done.returncode}"
        raise InputError(f"{failure} ({cause}). Check the file and the free disk space, or leave the assembly out.")


def _read_assembled(path: Path, renamed: dict[str, str]) -> list[tuple[Isoform, float]]:
    """StringTie writes each transcript's row, with its gene's ID first, and then its exons from left to right."""
    found: list[tuple[str, str, list[tuple[int, int]], str, float]] = []
    loci: defaultdict[str, float] = defaultdict(float)
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            if line.startswith("#"):
                continue
            chrom, _, kind, start, end, _, strand, _, attributes = line.split("\t", 8)
            if kind == "transcript":
                locus, depth = attributes.partition(";")[0], float(_COVERAGE.findall(attributes)[0])
                loci[locus] += depth
                exons: list[tuple[int, int]] = []
                if "; reference_id " not in attributes:
                    found.append((renamed.get(chrom, chrom), strand, exons, locus, depth))
            else:
                exons.append((int(start) - 1, int(end)))
    return [
        (Isoform(chrom, strand, tuple(exons)), depth)
        for chrom, strand, exons, locus, depth in found
        if len(exons) > 1 and depth >= max(MIN_DEPTH, MIN_SHARE * loci[locus])
    ]

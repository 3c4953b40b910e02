"""Spliced reads from transcript counts, written as the BAM file that a perfect aligner would give."""

import math
import shutil
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import deflate
import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.errors import InputError, listing
from dtu_engine.simulation import _kernels as k
from dtu_engine.simulation.faults import Damage, damaged_counts, repeated_exons
from dtu_engine.simulation.fragments import length_distribution
from dtu_engine.simulation.scenario import Scenario

_CHUNK_FRAGMENTS = 1 << 15
_BLOCK_BYTES = 0xFF00
_BLOCK_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")
_END_OF_FILE = _BLOCK_HEADER + bytes.fromhex("1b0003000000000000000000")
_MARGIN = 1000
_USUAL_LONG_READ = 3000
_STAND_IN_BASES = 1 << 22
_SENSE_SHARE = {"none": 0.5, "forward": 1.0, "reverse": 0.0}


@dataclass(frozen=True, eq=False)
class Templates:
    """Everything that fragments come from, in genomic order.

    The genome is cut into regions that no transcript crosses. Each holds its transcripts, their pre-mRNAs, and one
    unspliced template for aligned background. The very last template stands for fragments that do not align.
    """

    chromosomes: dict[str, int]
    table: np.ndarray
    """A row per template, with the columns that `_kernels` names."""
    exon_starts: np.ndarray
    exon_ends: np.ndarray
    spliced_ends: np.ndarray
    transcript_rows: np.ndarray
    """For each transcript of the annotation, its template."""
    precursor_rows: np.ndarray
    """And that of its pre-mRNA."""
    background_rows: np.ndarray
    """The last template of each region."""
    genome: np.ndarray
    genome_mask: int
    repeats: np.ndarray
    """In columns: each repeated exon's start and end along all chromosomes, and its copy's distance and template."""


def build_templates(annotation: Annotation, scenario: Scenario, genome_file: Path | None = None) -> Templates:
    chrom, names = pd.factorize(annotation.transcripts["chrom"])
    starts = annotation.exon_starts[annotation.exon_offsets[:-1]]
    ends = annotation.exon_ends[annotation.exon_offsets[1:] - 1]
    reach = dict(zip(names, pd.Series(ends).groupby(chrom).max().tolist(), strict=True))
    if genome_file is not None:
        chromosomes, genome = _read_genome(genome_file, reach)
    else:
        chromosomes = {name: end + _MARGIN for name, end in reach.items()}
        genome = 1 << np.random.default_rng(0).integers(4, size=_STAND_IN_BASES * scenario.sequences, dtype=np.uint8)
    origins = np.cumsum([0, *chromosomes.values()])

    order = np.argsort(origins[chrom] + starts, kind="stable")
    low, high = (origins[chrom] + starts)[order], np.maximum.accumulate((origins[chrom] + ends)[order])
    cuts = np.union1d(low[1:][low[1:] >= high[:-1]], origins)
    region_chrom = np.searchsorted(origins, cuts[:-1], side="right") - 1
    region_starts = cuts[:-1] - origins[region_chrom]

    exon_starts = np.concatenate([annotation.exon_starts, starts, region_starts, [0]])
    exon_ends = np.concatenate([annotation.exon_ends, ends, region_starts + np.diff(cuts), [2 * _MARGIN]])
    offsets = np.append(annotation.exon_offsets, len(annotation.exon_starts) + 1 + np.arange(len(chrom) + len(cuts)))
    spliced = np.cumsum(exon_ends - exon_starts)
    spliced -= np.repeat(np.append(0, spliced)[offsets[:-1]], np.diff(offsets))
    all_chroms = np.concatenate([chrom, chrom, region_chrom, [-1]])
    minus = np.append(np.tile(annotation.transcripts["strand"] == "-", 2), np.arange(len(cuts)) % 2)
    table = np.column_stack(
        [all_chroms, offsets[:-1], offsets[1:] - 1, spliced[offsets[1:] - 1], minus, origins[all_chroms]]
    )
    region = np.searchsorted(cuts, origins[chrom] + starts, side="right") - 1
    by_region = np.argsort(np.concatenate([region, region, np.arange(len(cuts))]), kind="stable")
    own, precursors, background = np.split(np.argsort(by_region)[:-1], [len(chrom), 2 * len(chrom)])
    mask = -1 if genome_file else _STAND_IN_BASES - 1

    exons = repeated_exons(annotation, scenario.repeats, np.random.default_rng([scenario.seed, *b"repeats"]))
    owner = exons["transcript"].to_numpy()
    places = exons[["start", "end"]].to_numpy() + origins[chrom[owner], None]
    repeats = np.column_stack([places, exons["shift"], precursors[owner]])[np.argsort(places[:, 0])]
    models = table[by_region], exon_starts, exon_ends, spliced
    return Templates(chromosomes, *models, own, precursors, background, genome, mask, repeats)


def _read_genome(path: Path, reach: dict[str, int]) -> tuple[dict[str, int], np.ndarray]:
    """The lengths of the annotated chromosomes, and their bases one after another in BAM's codes."""
    import pysam

    codes = np.full(256, 15, np.uint8)
    codes[list(b"ACGTacgt")] = [1, 2, 4, 8] * 2
    try:
        with pysam.FastxFile(str(path)) as records:
            found = {
                record.name: codes[np.frombuffer((record.sequence or "").encode(), np.uint8)]
                for record in records
                if record.name in reach
            }
    except ValueError as error:
        raise InputError(f"{path.name} is not a FASTA file ({error}). Give the genome as FASTA.") from None
    if lacking := [name for name, end in reach.items() if len(found.get(name, ())) < end]:
        raise InputError(
            f"{path.name} lacks the sequence {listing(lacking)}, or it ends before its last gene. "
            "Give the FASTA file of the genome that the annotation was made for."
        )
    return {name: len(found[name]) for name in reach}, np.concatenate([found.pop(name) for name in reach])


def check_room(folder: Path, fragments: float, scenario: Scenario, has_genome: bool) -> None:
    """Refuse reads that would fill the disk. The sizes per read are a little above those measured."""
    has_bases = has_genome or scenario.sequences
    bases = _USUAL_LONG_READ if scenario.long_reads else scenario.read_length
    per_read = (22 if scenario.compression else 70) + has_bases * bases * (0.6 if scenario.compression else 1.5)
    copies = scenario.mates * (2 if scenario.output == "fastq" else 1)
    needed, free = fragments / (1 - scenario.background) * copies * per_read, shutil.disk_usage(folder).free
    if needed > 0.9 * free:
        raise InputError(
            f"These reads need about {needed / 1e9:,.1f} GB, and the disk has {free / 1e9:,.1f} GB free. "
            "Lower the depth or the number of genes or samples, or simulate counts."
        )


def write_bam(
    path: Path, templates: Templates, counts: np.ndarray, damage: Damage, scenario: Scenario, seed: int
) -> None:
    """Write `counts[t]` fragments of each transcript t, as the damage leaves them, and the scenario's background."""
    rng = np.random.default_rng(seed)
    fragments = np.zeros(len(templates.table), np.int64)
    own, precursors = templates.transcript_rows, templates.precursor_rows
    sizes = templates.table[own, k.BASES], templates.table[precursors, k.BASES]
    fragments[own], fragments[precursors] = damaged_counts(counts, *sizes, damage, scenario, seed)
    rates = np.zeros(len(fragments))
    rates[own] = damage.rates
    background = round(counts.sum() * scenario.background / (1 - scenario.background))
    if scenario.aligned_background:
        bases = templates.table[templates.background_rows, k.BASES]
        fragments[templates.background_rows] = rng.multinomial(background, bases / bases.sum())
    else:
        fragments[-1] = background
    in_order = not scenario.unsorted and scenario.output != "fastq"
    chunks = _sorted_chunks(templates, fragments) if in_order else _shuffled_chunks(fragments)
    qualities = _qualities(rng) if len(templates.genome) else np.zeros(0, np.uint8)
    length_cdf, mates = length_distribution(scenario.fragment_length), scenario.mates
    read_length = 0 if scenario.long_reads else scenario.read_length
    library = rates, length_cdf, read_length, mates, _SENSE_SHARE[scenario.strand], seed
    gene_models = templates.table, templates.exon_starts, templates.exon_ends
    buffer = np.empty(16 * _BLOCK_BYTES, np.uint8)
    with path.open("wb") as file:
        _write_blocks(file, _header(templates.chromosomes, in_order), scenario.compression)
        for numbers, sources in chunks:
            reads = np.empty((len(numbers) * mates, k.READ_COLUMNS), np.int64)
            k.place_reads(
                numbers, sources, templates.table, templates.exon_ends, templates.spliced_ends, *library, reads
            )
            if len(templates.repeats):
                reads = _with_second_places(reads, templates, mates)
            order = np.arange(len(reads))
            if in_order and templates.table[sources[0], k.CHROM] >= 0:
                order = np.sort(reads[:, k.START] << 31 | order) & (1 << 31) - 1
            while len(order):
                done, size = k.encode_reads(
                    reads, order, *gene_models, templates.genome, templates.genome_mask, qualities, seed, buffer
                )
                _write_blocks(file, buffer.data[:size], scenario.compression)
                order = order[done:]
        file.write(_END_OF_FILE)


def _with_second_places(reads: np.ndarray, templates: Templates, mates: int) -> np.ndarray:
    """Give each fragment that lies within a repeated exon a secondary alignment to the copy."""
    chrom, origin = templates.table[reads[:, k.TEMPLATE]][:, [k.CHROM, k.ORIGIN]].T
    start, end = reads[:, k.START] + origin, reads[:, k.END] + origin
    nearest = np.searchsorted(templates.repeats[:, 0], start, side="right") - 1
    low, high, shift, template = templates.repeats[nearest].T
    inside = (chrom >= 0) & (start >= low) & (end <= high) & (end - start == reads[:, k.LENGTH])
    by_fragment = np.where(inside, nearest, -1).reshape(-1, mates)
    repeated = np.repeat((by_fragment == by_fragment[:, :1]).all(axis=1), mates) & inside
    reads[repeated, k.PLACES] = 2
    copies = reads[repeated]
    copies[:, [k.START, k.END]] += shift[repeated, None]
    copies[:, k.TEMPLATE], copies[:, k.EXON] = template[repeated], templates.table[template[repeated], k.FIRST_EXON]
    copies[:, k.FLAG] |= k.SECONDARY
    return np.concatenate([reads, copies])


def _sorted_chunks(templates: Templates, fragments: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Fragment numbers and their templates, in runs of whole regions of one chromosome."""
    before = np.append(0, np.cumsum(fragments))
    ends = templates.background_rows + 1
    new_chromosome = np.diff(templates.table[ends - 1, k.CHROM], append=-1) != 0
    full = np.diff(before[ends] // _CHUNK_FRAGMENTS, prepend=0) > 0
    start = 0
    for end in [*ends[new_chromosome | full], len(fragments)]:
        if before[end] > before[start]:
            yield np.arange(before[start], before[end]), np.repeat(np.arange(start, end), fragments[start:end])
        start = end


def _shuffled_chunks(fragments: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The same in scattered order: a stride that shares no factor with their number visits each fragment once."""
    ends = np.cumsum(fragments)
    total = int(ends[-1])
    stride = int(total * 0.6180339887) + 1
    while total and math.gcd(stride, total) > 1:
        stride += 1
    for start in range(0, total, _CHUNK_FRAGMENTS):
        numbers = np.arange(start, min(start + _CHUNK_FRAGMENTS, total)) * stride % total
        yield numbers, np.searchsorted(ends, numbers, side="right")


def _qualities(rng: np.random.Generator) -> np.ndarray:
    """A pool of binned base qualities, too large for the compressor to see it repeat."""
    levels = np.array([41, 37, 32, 27, 22, 12], np.uint8)
    return rng.choice(levels, 1 << 20, p=[0.72, 0.13, 0.06, 0.04, 0.03, 0.02])


def _header(chromosomes: dict[str, int], in_order: bool) -> bytes:
    lines = [f"@HD\tVN:1.6\tSO:{'coordinate' if in_order else 'unsorted'}"]
    lines += [f"@SQ\tSN:{name}\tLN:{length}" for name, length in chromosomes.items()]
    text = "\n".join([*lines, "@PG\tID:dtu-simulate\tPN:dtu", "@CO\tSimulated reads", ""]).encode()
    parts = [b"BAM\1", struct.pack("<i", len(text)), text, struct.pack("<i", len(chromosomes))]
    for name, length in chromosomes.items():
        parts += [struct.pack("<i", len(name.encode()) + 1), name.encode(), b"\0", struct.pack("<i", length)]
    return b"".join(parts)


def _write_blocks(file: BinaryIO, data: bytes | memoryview, level: int) -> None:
    """Write BGZF blocks (SAM specification, section 4.1)."""
    for start in range(0, len(data), _BLOCK_BYTES):
        block = data[start : start + _BLOCK_BYTES]
        packed = deflate.deflate_compress(block, level)
        ending = struct.pack("<II", deflate.crc32(block), len(block))
        file.writelines([_BLOCK_HEADER, struct.pack("<H", len(packed) + 25), packed, ending])


def write_fastq(bam: Path, single_end: bool) -> None:
    """Write the reads of an unsorted BAM file beside it, as they left the sequencer."""
    import pysam

    stem = bam.with_suffix("")
    files = ["-0", f"{stem}.fastq.gz"] if single_end else ["-1", f"{stem}_R1.fastq.gz", "-2", f"{stem}_R2.fastq.gz"]
    pysam.fastq("-n", "-c", "1", *files, str(bam.resolve()))

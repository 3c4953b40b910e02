"""Counting simulated human alignments, against featureCounts, DEXSeq's flattening script and inflating alone."""

import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import Bench, Cost, Figure, attempt, speedup, timed
from dtu_engine.annotation.read import read_annotation
from dtu_engine.annotation.write import write_gtf
from dtu_engine.counting.scan import scan
from dtu_engine.counting.segments import GeneModels, Segments
from dtu_engine.counting.stream import Chunk, open_alignments
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate

PAIRS = 10_000_000
GENCODE_SIZED_GENES = 32_500
TEN_KINDS = (
    "dexseq dexseq-noaggreg flat exon splice-graph junction isoform-class exon-path transcript exon-junction".split()
)
DEXSEQ_SCRIPTS = Path(os.environ.get("DEXSEQ_SCRIPTS", "/usr/lib/R/site-library/DEXSeq/python_scripts"))
DEXSEQ_PYTHON = os.environ.get("DEXSEQ_PYTHON", "/usr/bin/python3")


def measure(bench: Bench) -> Iterator[Figure]:
    yield from attempt("Flattening", _flattening(bench))
    for order in ("sorted", "unsorted"):
        yield from attempt(f"Counting against featureCounts, {order}", _against_featurecounts(bench, order))
    yield from attempt("Kinds of bin and threads", _kinds_and_threads(bench))
    gtf, bam = _sample(bench, "deep", depth=4 * PAIRS, unsorted=True)
    yield Figure("Counting 40M pairs, peak memory", _count(bench, gtf, bam).peak_mb, "MB", "at most 2,000")


def _sample(bench: Bench, name: str, **choices: object) -> tuple[Path, Path]:
    """An annotation and one BAM file, made on first use."""

    def write(folder: Path) -> None:
        base = {"output": "bam", "strand": "reverse", "aligned_background": True, "replicates": 2}
        simulation = simulate(Scenario.model_validate(base | choices))
        simulation.write_reads(folder, only=["control_1"])
        write_gtf(simulation.annotation, folder / "genes.gtf")

    folder = bench.generated(f"counting-{name}", write)
    return folder / "genes.gtf", folder / "control_1.bam"


def _realistic_sample(bench: Bench, order: str) -> tuple[Path, Path]:
    return _sample(bench, order, depth=PAIRS, sequences=True, unsorted=order == "unsorted")


def _count(bench: Bench, gtf: Path, bam: Path, *options: object, threads: int = 1, repeats: int = 3) -> Cost:
    out = bench.scratch / "counts.tsv"
    return bench.dtu("count", "--annotation", gtf, "--threads", threads, "--out", out, *options, bam, repeats=repeats)


def _featurecounts(bench: Bench, bam: Path, *annotation: object) -> Cost:
    options = "-f", "-O", "-p", "--countReadPairs", "-s", 2, "-o", bench.scratch / "featurecounts.tsv"
    return bench.run("featureCounts", *annotation, *options, bam, repeats=2)


def _segments(gtf: Path) -> Segments:
    return GeneModels.cut(read_annotation(gtf)).segments


def _inflate_only(bam: Path) -> None:
    with open_alignments(bam) as stream:
        chunk = Chunk()
        while stream.take_blocks(chunk):
            chunk.inflate()


def _against_featurecounts(bench: Bench, order: str) -> Iterator[Figure]:
    gtf, bam = _realistic_sample(bench, order)
    what = f"Counting 10M pairs, {order}"
    ours, peer = _count(bench, gtf, bam, "--bins", "exon"), _featurecounts(bench, bam, "-a", gtf)
    yield speedup(f"{what}: whole process against featureCounts, both from the GTF", ours.cpu, peer.cpu, "at least 2")

    ours = _count(bench, gtf, bam, "--bins", "flat")
    table = pd.read_csv(bench.scratch / "counts.tsv", sep="\t", dtype=str)
    saf = table[["feature_id", "chrom", "start", "end", "strand"]]
    saf.to_csv(bench.scratch / "bins.saf", sep="\t", index=False, header=["GeneID", "Chr", "Start", "End", "Strand"])
    peer = _featurecounts(bench, bam, "-F", "SAF", "-a", bench.scratch / "bins.saf")
    theirs = pd.read_csv(bench.scratch / "featurecounts.tsv", sep="\t", skiprows=1, dtype=str)
    yield Figure(f"{what}: flat bins that differ", int((theirs.iloc[:, -1] != table.iloc[:, -1]).sum()), "bins", "0")
    yield speedup(f"{what}: whole process against featureCounts given ready-made bins", ours.cpu, peer.cpu)

    segments = _segments(gtf)
    alone, floor = timed(lambda: scan([bam], segments), 2).cpu, timed(lambda: _inflate_only(bam), 2).cpu
    yield speedup(f"{what}: the pass alone against that", alone, peer.cpu, "at least 2.5" if order == "sorted" else "")
    reading = bench.run("samtools", "view", "-c", bam, repeats=2).cpu
    for part, cpu in (("whole process", ours.cpu), ("the pass alone", alone)):
        yield Figure(f"{what}: {part} against samtools view -c", cpu / reading, "times the CPU", "at most 1.3")
    yield Figure(f"{what}: the pass against inflating alone", alone / floor, "times the CPU", "", f"{floor:.3g} s")


def _kinds_and_threads(bench: Bench) -> Iterator[Figure]:
    gtf, bam = _realistic_sample(bench, "sorted")
    one, two = (_count(bench, gtf, bam, threads=threads) for threads in (1, 2))
    ten = _count(bench, gtf, bam, *(f"--bins={name}" for name in TEN_KINDS))
    what, detail = "Counting all ten kinds of bin against one", f"{ten}; {one}"
    yield Figure(what, ten.cpu / one.cpu, "times the CPU", "at most 1.5", detail)
    what, detail = "Counting one file with two threads", f"{two}; {one}"
    yield Figure(what, one.wall / two.wall, "times as fast", "at least 1.6", detail)
    segments = _segments(gtf)
    one, two = (timed(lambda threads=threads: scan([bam], segments, threads=threads), 2) for threads in (1, 2))
    yield Figure("The pass alone with two threads", one.wall / two.wall, "times as fast")
    _, other = _realistic_sample(bench, "unsorted")
    one, two = (_count(bench, gtf, bam, other, threads=threads, repeats=1) for threads in (1, 2))
    yield Figure("Counting two files with two threads", one.wall / two.wall, "times as fast")


def _flattening(bench: Bench) -> Iterator[Figure]:
    gtf, bam = _sample(bench, "annotation", genes=GENCODE_SIZED_GENES, depth=10_000, dtu_genes=0)
    with gtf.open("rb") as file:
        lines = sum(1 for _ in file)
    ours = _count(bench, gtf, bam, "--flattened-gff", bench.scratch / "ours.gff")
    script = DEXSEQ_SCRIPTS / "dexseq_prepare_annotation.py"
    peer = bench.run(DEXSEQ_PYTHON, script, "-r", "no", gtf, bench.scratch / "theirs.gff")
    what = f"Reading and flattening a GTF of {lines / 1e6:.1f}M lines, against DEXSeq's script"
    yield speedup(what, ours.cpu, peer.cpu, "at least 10")

"""Transcript counts from long reads against IsoQuant's: on simulated truncated reads, and on real PacBio reads."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Figure, attempt, command_in
from dtu_engine.annotation.read import read_annotation
from dtu_engine.annotation.write import write_gtf
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate

EXCERPT = "data/genomes/human-excerpt-pacbio"
READS, DECAY = 10_000, 0.4


def measure(bench: Bench) -> Iterator[Figure]:
    yield from attempt("Simulated long reads", _simulated(bench))
    for sample in ("CTL", "VPA"):
        yield from attempt(f"PacBio reads, {sample}", _real(bench, sample))


def _reference(bench: Bench) -> Path:
    def write(folder: Path) -> None:
        (folder / "genome.fa").write_bytes(gzip.decompress(bench.given(EXCERPT, "example.fa.gz").read_bytes()))
        write_gtf(read_annotation(bench.given(EXCERPT, "example.gff.gz")), folder / "genes.gtf")

    return bench.generated("long-reads/reference", write)


def both_counts(bench: Bench, name: str, bam: Path) -> pd.DataFrame:
    """By transcript: `gene_id`, `ours` and `isoquant`. IsoQuant shares out ambiguous reads, as we do."""
    gtf, genome = _reference(bench) / "genes.gtf", _reference(bench) / "genome.fa"

    def write(folder: Path) -> None:
        options = (
            "--data_type",
            "pacbio_ccs",
            "--no_model_construction",
            "--transcript_quantification",
            "with_ambiguous",
        )
        files = "--reference", genome, "--genedb", gtf, "--bam", bam, "-o", folder, "--prefix", "sample"
        bench.run(*command_in("ISOQUANT"), "--threads", 1, *options, *files)

    table = bench.generated(f"long-reads/isoquant-{name}", write) / "sample" / "sample.transcript_counts.tsv"
    theirs, out = pd.read_csv(table, sep="\t", index_col=0).iloc[:, 0], bench.scratch / "long-reads.tsv"
    bench.dtu("count", "--annotation", gtf, "--bins", "transcript", "--threads", 1, "--out", out, bam)
    ours = pd.read_csv(out, sep="\t", index_col="feature_id")
    return ours[["gene_id"]].assign(ours=ours.iloc[:, -1], isoquant=theirs.reindex(ours.index, fill_value=0))


def _moved(table: pd.DataFrame, one: str, other: str) -> float:
    """The percentage of reads that would have to move within their genes, to turn one usage into the other."""
    totals = table.groupby("gene_id")[[one, other]].transform("sum")
    usage, weight = table[[one, other]] / totals, totals.min(axis=1)
    return 100 * float((weight * (usage[one] - usage[other]).abs()).sum() / 2 / (weight * usage[one]).sum())


def _simulated(bench: Bench) -> Iterator[Figure]:
    reference = _reference(bench)

    def write(folder: Path) -> None:
        choices = {"long_reads": True, "decay": DECAY, "depth": READS, "dtu_genes": 0, "background": 0, "seed": 9101}
        scenario = Scenario.model_validate({"output": "fastq", "strand": "forward"} | choices)
        study = simulate(scenario, read_annotation(reference / "genes.gtf"), genome=reference / "genome.fa")
        study.write_reads(folder, only=["control_1"])
        pd.Series(study.counts.values[:, 0], study.counts.features["feature_id"]).to_csv(folder / "truth.csv")
        files = reference / "genome.fa", folder / "control_1.fastq.gz"
        bench.run("minimap2", "-t", 1, "-ax", "splice:hq", "-uf", "-o", folder / "reads.sam", *files)
        bench.run("samtools", "sort", "-o", folder / "reads.bam", folder / "reads.sam")
        bench.run("samtools", "index", folder / "reads.bam")

    folder = bench.generated("long-reads/simulated", write)
    table = both_counts(bench, "simulated", folder / "reads.bam")
    table["truth"] = pd.read_csv(folder / "truth.csv", index_col=0).iloc[:, 0]
    for one, other in (("ours", "truth"), ("isoquant", "truth"), ("ours", "isoquant")):
        yield _comparison("Simulated long reads", table, one, other)


def _real(bench: Bench, sample: str) -> Iterator[Figure]:
    table = both_counts(bench, sample, bench.given(EXCERPT, f"example_1_{sample}.bam"))
    yield _comparison(f"PacBio reads, {sample}", table, "ours", "isoquant")


def _comparison(what: str, table: pd.DataFrame, one: str, other: str) -> Figure:
    correlation = np.corrcoef(table[one], table[other])[0, 1]
    detail = f"r = {correlation:.3f}; {table[one].sum():,.0f} reads against {table[other].sum():,.0f}"
    return Figure(f"{what}: {one} against {other}", _moved(table, one, other), "% of reads differ", detail=detail)

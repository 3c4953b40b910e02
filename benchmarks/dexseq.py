"""`dexseq` against R's DEXSeq: agreement, CPU, threads and memory."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks._peers import read_counts, timed_analysis, usage_agreement, write_counts
from benchmarks.harness import Bench, Figure, attempt, speedup
from dtu_engine.settings import Settings
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate

SETTINGS = Settings(method="dexseq", filter="none")
OPTIONS = ("--method", "dexseq", "--filter", "none")
FEATURES_FOR_R, SECONDS_FOR_R = 150, 90
"""At 100 samples, R gets only this many features, and is stopped after this much CPU."""


def measure(bench: Bench) -> Iterator[Figure]:
    for part in (_pasilla, _love, _many_samples, _human_bins):
        yield from attempt(f"dexseq{part.__name__.replace('_', ' ')}", part(bench))


def _pasilla(bench: Bench) -> Iterator[Figure]:
    counts, samples = bench.study("pasilla-exons")
    peer, _, folder = bench.r_peer("dexseq", "none", counts, samples, "layout")
    dataset, settings = read_counts(counts, samples), SETTINGS.model_copy(update={"design": "~ layout + condition"})
    result, one = timed_analysis(dataset, settings)
    yield from usage_agreement("dexseq, pasilla", result, folder)
    files = ("--counts", counts, "--samples", samples, "--out", bench.scratch / "dexseq-pasilla")
    ours = bench.dtu("run", *files, *OPTIONS, "--design", settings.design, repeats=3)
    yield speedup("dexseq, pasilla: the whole process against R", ours.cpu, peer.cpu, "100 or more")
    two = timed_analysis(dataset, settings, threads=2)[1]
    detail = f"{two.wall:.2f} s against {one.wall:.2f} s"
    yield Figure("dexseq, pasilla: two threads against one", one.wall / two.wall, "times faster", "1.7 or more", detail)


def _love(bench: Bench) -> Iterator[Figure]:
    counts, samples = bench.study("love2018")
    _, seconds, folder = bench.r_peer("dexseq", "none", counts, samples)
    result, cost = timed_analysis(read_counts(counts, samples), SETTINGS)
    yield from usage_agreement("dexseq, love2018", result, folder)
    yield speedup("dexseq, love2018: the analysis against R", cost.cpu, seconds)


def _many_samples(bench: Bench) -> Iterator[Figure]:
    dataset = simulate(Scenario(genes=2000, replicates=50)).count_dataset()
    assert dataset.counts is not None
    counts = dataset.counts.select((dataset.counts.gene_sizes > 1)[dataset.counts.gene_index])
    few = counts.select(np.arange(counts.gene_offsets[np.searchsorted(counts.gene_offsets, FEATURES_FOR_R)]))
    files, dataset = write_counts(replace(dataset, counts=few), bench.scratch / "100"), replace(dataset, counts=counts)
    one, two = (timed_analysis(dataset, SETTINGS, threads)[1] for threads in (1, 2))
    what = "dexseq, 100 samples"
    yield Figure(f"{what}: two threads against one", one.wall / two.wall, "times faster", "1.7 or more")
    peer, seconds, _ = bench.r_peer("dexseq", "none", *files, limit=SECONDS_FOR_R)
    ours, theirs = one.cpu / len(counts.values), seconds / len(few.values)
    what = f"{what}: per feature against R on the first {len(few.values)}"
    yield speedup(what, ours, theirs, "500 or more", peer.finished)


def _human_bins(bench: Bench) -> Iterator[Figure]:
    counts, samples = bench.study("soneson2016-human", "exon-counts.tsv.gz")
    files = ("--counts", counts, "--samples", samples)
    cost = bench.dtu("run", *files, *OPTIONS, "--out", bench.scratch / "dexseq-human")
    yield Figure(
        "dexseq, 469,000 human bins: peak memory", cost.peak_mb, "MB", "under 1,000", f"{cost.cpu:.1f} s of CPU"
    )

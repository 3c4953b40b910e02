"""Importing salmon folders: agreement with tximport, CPU against it, and memory at a hundred samples."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Figure, attempt, speedup, timed
from benchmarks.study.data import write_quantification
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import preview_study, read_study

TRANSCRIPTS, BOOTSTRAPS = 250_000, 30

_TXIMPORT = """
arguments <- commandArgs(trailingOnly = TRUE)
files <- Sys.glob(file.path(arguments[1], "*", "quant.sf*"))
suppressMessages(library(tximport))
seconds <- system.time(found <- tximport(files, "salmon", txOut = TRUE, countsFromAbundance = "scaledTPM",
                                         varReduce = TRUE))
writeLines(c(sum(seconds[1:2]), rownames(found$counts)), file.path(arguments[2], "rows.txt"))
writeBin(c(found$counts, found$length), file.path(arguments[2], "values.bin"))
"""


def measure(bench: Bench) -> Iterator[Figure]:
    for samples in (None, 6, 24):
        yield from attempt("Import against tximport", _against_tximport(bench, samples))
    cost = bench.dtu("inspect", _salmon_folders(bench, 100), "--threads", 2)
    what = f"Import of 100 salmon folders, {TRANSCRIPTS:,} transcripts, {BOOTSTRAPS} bootstraps"
    yield Figure(what, cost.peak_mb, "MB", "under 2,000", f"{cost.cpu:.0f} CPU seconds")


def _against_tximport(bench: Bench, samples: int | None) -> Iterator[Figure]:
    """Both sides read the bootstraps. Ours also matches the gene map and takes checksums, which tximport is spared."""
    if samples:
        name, folder = f"{samples} simulated samples with {BOOTSTRAPS} bootstraps", _salmon_folders(bench, samples)
    else:
        name, folder = "4 GEUVADIS samples with 5 Gibbs samples", bench.given("data/quant/geuvadis-salmon")
    out = bench.scratch / "tximport"
    out.mkdir(exist_ok=True)
    (out / "run.R").write_text(_TXIMPORT)
    bench.run("Rscript", out / "run.R", folder, out)
    seconds, *ids = (out / "rows.txt").read_text().split()
    inputs = Inputs(folder=folder)
    rows = [row | {"condition": "one"} for row in preview_study(inputs).sheet]
    yield speedup(f"Import of {name}", timed(lambda: read_study(inputs, SERIAL, rows)).cpu, float(seconds), "3")

    counts = read_study(inputs, SERIAL, rows).counts
    assert counts is not None
    theirs = np.fromfile(out / "values.bin").reshape(2, len(rows), len(ids))
    theirs = theirs[:, :, pd.Index(ids).get_indexer(counts.features["feature_id"])]
    ours = np.stack([counts.values.T, counts.layers["length"].T])
    error = np.abs(ours - theirs) / np.maximum(theirs, 1e-300)
    yield Figure(f"Counts and lengths of {name}", error.max(), "largest relative difference", "under 1e-9")


def _salmon_folders(bench: Bench, samples: int) -> Path:
    """A study whose samples are hard links to two simulated ones, which saves disk but no work."""
    ids = [f"ENST{number:011d}.1" for number in range(TRANSCRIPTS)]

    def write(study: Path) -> None:
        for number in range(samples):
            original = bench.generated(f"salmon-original-{number % 2}", partial(_simulate_sample, ids, number))
            shutil.copytree(original, study / f"sample_{number:03d}", copy_function=os.link)
        genes = [f"ENSG{gene:011d}" for gene in np.random.default_rng(0).integers(60_000, size=TRANSCRIPTS)]
        pd.DataFrame({"transcript_id": ids, "gene_id": genes}).to_csv(study / "tx2gene.tsv", sep="\t", index=False)

    return bench.generated(f"salmon-{samples}", write)


def _simulate_sample(ids: list[str], seed: int, folder: Path) -> None:
    rng = np.random.default_rng(seed)
    reads = rng.lognormal(3, 2, TRANSCRIPTS) * (rng.random(TRANSCRIPTS) < 0.45)
    length = rng.lognormal(7, 0.8, TRANSCRIPTS)
    targets = pd.DataFrame({"Name": ids, "Length": length.astype(int) + 200, "EffectiveLength": length.round(3)})
    write_quantification(folder, targets, reads.round(3), BOOTSTRAPS, rng)

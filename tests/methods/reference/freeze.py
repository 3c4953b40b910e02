"""Simulate the studies in `STUDIES` and store R's results beside them: `python -m tests.methods.reference.freeze`.

The stored results are from DEXSeq 1.44.0, DESeq2 1.38.3, edgeR 3.40.2, limma 3.54.1 and sleuth 0.30.1.
Those of `edger` are from edgeR 4.5.1 with the diffSplice method that 4.6 added, and limma 3.63.2.
Each file has a row per feature: its counts, any layer as LAYER:SAMPLE, and R's results as METHOD:COLUMN.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from tests.methods.reference.studies import HERE, STUDIES

SCRIPTS = {"usage": HERE / "usage.R", "gene": HERE.parents[2] / "benchmarks/expression.R", "sleuth": HERE / "sleuth.R"}


def simulate(study, rng):
    """Negative-binomial counts, from deep to mostly zero, with changed rows, a silent group and outliers."""
    sheet = study.sheet
    gene = np.arange(600) if study.kind == "gene" else np.repeat(np.arange(150), rng.integers(2, 7, 150))
    rows = len(gene)
    mean = rng.lognormal(4.5, 1.4, rows)[gene] * rng.lognormal(0, 1, rows)
    mean = mean[:, None] * rng.lognormal(0, 0.25, len(sheet))
    for name, share in [("condition", 0.12), *((name, 0.3) for name in study.covariates)]:
        codes, levels = pd.factorize(sheet[name])
        mean *= np.exp(rng.normal(0, 0.9, (rows, len(levels))) * (rng.random((rows, 1)) < share))[:, codes]
    lengths = (1000 * rng.lognormal(0, 0.2, mean.shape)).round()
    mean *= lengths / 1000 if study.lengths else 1
    mean[5::150, sheet["condition"] == "B"] = 0
    mean[np.arange(7, rows, 60), rng.integers(0, len(sheet), len(range(7, rows, 60)))] *= 25
    dispersion = (0.03 + 1.5 / mean.mean(axis=1, keepdims=True)) * rng.lognormal(0, 0.7, (rows, 1))
    counts = rng.poisson(rng.gamma(1 / dispersion, mean * dispersion))
    counts[:, 0] += ~counts.any(axis=1) * (study.kind == "usage")
    ids = {"feature_id": [f"f{row}" for row in range(rows)], "gene_id": [f"g{number}" for number in gene]}
    return pd.DataFrame(ids), pd.DataFrame(counts, columns=sheet.index), pd.DataFrame(lengths, columns=sheet.index)


def write_bootstraps(ids, counts, folder, rng):
    """Write kallisto's HDF5 files with overdispersed bootstraps, and return the variances of those."""
    inflation = 1 + rng.exponential(1, len(counts))
    variances = {}
    for sample, values in counts.items():
        draws = inflation * rng.poisson(values.to_numpy() / inflation, (50, len(counts)))
        variances[sample] = draws.var(axis=0, ddof=1)
        (folder / sample).mkdir()
        with h5py.File(folder / sample / "abundance.h5", "w") as file:
            file["est_counts"], file["aux/ids"] = values.to_numpy(float), ids["feature_id"].to_numpy().astype("S")
            file["aux/lengths"], file["aux/eff_lengths"] = np.full(len(ids), 1200), np.full(len(ids), 1000.0)
            file["aux/num_bootstrap"], file["aux/num_processed"] = [len(draws)], [int(values.sum())]
            file["aux/index_version"], file["aux/kallisto_version"] = [10], np.array(["0.46.2"], "S")
            file["aux/start_time"], file["aux/fld"] = np.array(["simulated"], "S"), np.ones(1000, int)
            file["aux/bias_observed"], file["aux/bias_normalized"] = np.ones(4096, int), np.ones(4096)
            for number, draw in enumerate(draws):
                file[f"bootstrap/bs{number}"] = draw
    return pd.DataFrame(variances)


def freeze(name, study, folder):
    rng = np.random.default_rng(list(name.encode()))
    ids, counts, lengths = simulate(study, rng)
    parts = [ids, counts]
    ids.join(counts).to_csv(folder / "counts.tsv", sep="\t", index=False)
    study.sheet.to_csv(folder / "samples.tsv", sep="\t", index_label="sample")
    environment = dict(os.environ)
    if study.lengths:
        environment["LENGTHS"] = str(folder / "lengths.tsv")
        ids.join(lengths).to_csv(folder / "lengths.tsv", sep="\t", index=False)
        parts.append(lengths.add_prefix("length:"))
    if study.kind == "sleuth":
        parts.append(write_bootstraps(ids, counts, folder, rng).add_prefix("variance:"))
    arguments = [folder / "counts.tsv", folder / "samples.tsv", folder, ",".join(study.methods), *study.covariates]
    subprocess.run(["Rscript", SCRIPTS[study.kind], *arguments], check=True, env=environment)
    for method in study.methods:
        found = pd.read_csv(folder / f"{method}.tsv", sep="\t").rename(columns={"q_value": "gene_q_value"})
        parts.append(found.drop(columns="gene_id", errors="ignore").add_prefix(f"{method}:"))
    packing = {"method": "gzip", "mtime": 0}
    pd.concat(parts, axis=1).to_csv(
        HERE / f"{name}.tsv.gz", sep="\t", index=False, float_format="%.5g", compression=packing
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            freeze(name, STUDIES[name], Path(folder))

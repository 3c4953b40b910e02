"""Reads of human chromosome 19, simulated much as by Baldoni et al. (2025) and quantified by salmon with Gibbs samples.

Expression is that of four GEUVADIS donors. Each transcript varies between replicates on its own, which is the model of
edgeR and limma and not that of the default test. The genome is random, so reads are ambiguous only where exons overlap.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Bench
from dtu_engine.annotation.read import read_annotation

SAMPLES_PER_GROUP = 10
FRAGMENTS = (700_000, 1_400_000)
"""Libraries alternate between these. For the whole genome, they would be about 10 and 20 million."""
READ, FRAGMENT_MEAN, FRAGMENT_SD = 75, 200, 30
GIBBS_SAMPLES = 30
BIOLOGICAL_CV, CV_DF = 0.25, 40
CHANGED_GENES = 150
"""So many genes swap two isoforms, as many change one isoform, and as many change in level only."""
FOLD_CHANGE = 2


def write_study(bench: Bench, folder: Path) -> None:
    """Write a salmon folder for each of the samples A0 to B9, `genes.tsv` (the gene map) and `changed.txt`."""
    rng = np.random.default_rng(0)
    annotation = read_annotation(bench.given("data/annotation/human.GRCh38.chr19.gtf.gz"))
    annotation = annotation.select(annotation.transcript_lengths > FRAGMENT_MEAN + 3 * FRAGMENT_SD)
    transcripts, lengths = annotation.transcripts[["transcript_id", "gene_id"]], annotation.transcript_lengths
    genome = np.frombuffer(b"ACGT", np.uint8)[rng.integers(4, size=annotation.exon_ends.max(), dtype=np.uint8)]
    bases = np.concatenate([genome[a:b] for a, b in zip(annotation.exon_starts, annotation.exon_ends, strict=True)])
    starts = np.cumsum(lengths) - lengths
    with (folder / "transcripts.fa").open("wb") as fasta:
        for name, start, length in zip(transcripts["transcript_id"], starts, lengths, strict=True):
            fasta.write(b">%s\n%s\n" % (name.encode(), bases[start : start + length].tobytes()))
    bench.run("salmon", "index", "-p", 1, "--keepDuplicates", "-t", folder / "transcripts.fa", "-i", folder / "index")

    rate = _expression(bench, transcripts["transcript_id"])
    reads_per_molecule = lengths - FRAGMENT_MEAN
    rate *= np.mean(FRAGMENTS) / (rate @ reads_per_molecule)
    changed_rate, changed = _planted(rate, rate * reads_per_molecule, transcripts["gene_id"], rng)
    transcripts.to_csv(folder / "genes.tsv", sep="\t", index=False)
    (folder / "changed.txt").write_text("\n".join(changed))
    shape = rng.chisquare(CV_DF, len(rate)) / CV_DF / BIOLOGICAL_CV**2
    mates = folder / "1.fa", folder / "2.fa"
    for group, rates in (("A", rate), ("B", changed_rate)):
        for number in range(SAMPLES_PER_GROUP):
            expected = rates * reads_per_molecule * rng.gamma(shape, 1 / shape)
            counts = rng.poisson(expected * FRAGMENTS[number % 2] / expected.sum())
            source = rng.permutation(np.repeat(np.arange(len(rate)), counts))
            size = rng.normal(FRAGMENT_MEAN, FRAGMENT_SD, len(source)).clip(READ, lengths[source]).astype(int)
            first = starts[source] + rng.integers(lengths[source] - size + 1)
            windows = np.lib.stride_tricks.sliding_window_view(bases, READ)
            mates[0].write_bytes(_fasta(windows[first]))
            mates[1].write_bytes(_fasta(windows[first + size - READ, ::-1]).translate(_COMPLEMENT))
            options = "-l", "IU", "-p", 1, "--numGibbsSamples", GIBBS_SAMPLES, "-o", folder / f"{group}{number}"
            bench.run("salmon", "quant", "-i", folder / "index", *options, "-1", mates[0], "-2", mates[1])
    for mate in mates:
        mate.unlink()


_COMPLEMENT = bytes.maketrans(b"ACGT", b"TGCA")


def _fasta(reads: np.ndarray) -> bytes:
    records = np.tile(np.frombuffer(b">r\n" + b"N" * READ + b"\n", np.uint8), (len(reads), 1))
    records[:, 3:-1] = reads
    return records.tobytes()


def _expression(bench: Bench, ids: pd.Series) -> np.ndarray:
    files = sorted(bench.given("data/quant/geuvadis-salmon").glob("*/quant.sf.gz"))
    tpm = sum(pd.read_csv(file, sep="\t", index_col="Name")["TPM"] for file in files)
    # The root damps the few ribosomal genes, which would take most of the reads.
    tpm = tpm.rename(lambda name: name.split(".")[0]).reindex(ids, fill_value=0).to_numpy()
    return np.minimum(tpm, np.sqrt(tpm * np.quantile(tpm, 0.95)))


def _planted(
    rate: np.ndarray, reads: np.ndarray, genes: pd.Series, rng: np.random.Generator
) -> tuple[np.ndarray, list[str]]:
    """The second group's rates, and the genes whose usage differs. Changed isoforms are drawn among the expressed."""
    expressed = genes[reads >= 30]
    isoforms = {gene: rows.index for gene, rows in expressed.groupby(expressed) if len(rows) > 1}
    swapped, single, level = np.split(rng.permutation(list(isoforms))[: 3 * CHANGED_GENES], 3)
    rate = rate.copy()
    for gene in swapped:
        rate[rng.choice(isoforms[gene], 2, replace=False)] *= [FOLD_CHANGE, 1 / FOLD_CHANGE]
    for gene in single:
        rate[rng.choice(isoforms[gene])] *= FOLD_CHANGE ** rng.choice([-1.0, 1.0])
    for gene in level:
        rate[(genes == gene).to_numpy()] *= FOLD_CHANGE ** rng.choice([-1.0, 1.0])
    return rate, [*swapped, *single]

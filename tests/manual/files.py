"""The files that the manual's examples take for granted."""

import gzip
import itertools
import shutil

import numpy as np
import pandas as pd

from benchmarks.study.data import write_study
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate
from tests.comparison.cases import OBO, gaf_line
from tests.readers.test_splicing_counts import EVENTS, rmats
from tests.switches import studies

GENES = 80


def write_users_files(folder):
    """Returns the name of a gene of the tutorial's study, which is in `results`."""
    study = simulate(Scenario(output="bam", genes=GENES, depth=500 * GENES, dtu_genes=10, min_count=100))
    study.write(folder)
    (folder / "annotation.gtf").rename(folder / "genes.gtf")
    _write_gene_lists(folder, study.truth["gene_id"], study.truth["gene_name"])
    _write_reads(folder)
    _write_proteins(folder)
    _write_clinic(folder)
    rmats(folder / "rmats", EVENTS)
    write_study(folder / "tutorial", GENES, 200, SERIAL).rename(folder / "results")
    return pd.read_csv(folder / "tutorial" / "truth.tsv", sep="\t").query("status == 1")["gene_name"].iloc[0]


def _write_gene_lists(folder, ids, names):
    (folder / "their-genes.csv").write_text("gene_id,padj\n" + "".join(f"{gene},0.5\n" for gene in ids))
    (folder / "rt-pcr.txt").write_text("\n".join(names[:10]))
    (folder / "hallmarks.gmt").write_text("\t".join(["SPLICING", "A set", *names[:40]]))
    (folder / "go-basic.obo").write_text(OBO)
    lines = (gaf_line(f"P{at}", name, f"GO:000000{2 + at % 3}") for at, name in enumerate(names))
    (folder / "goa_human.gaf.gz").write_bytes(gzip.compress("\n".join(["!gaf-version: 2.2", *lines]).encode()))


def _write_proteins(folder):
    (study := folder / "neurons").mkdir()
    studies.write_genome(study)
    studies.write_counts(study, studies.background())
    studies.write_library(folder / "Pfam-A.hmm")
    (study / "genome.fa").rename(folder / "genome.fa")
    (study / "pfam.txt").unlink()


def _write_clinic(folder):
    """The genes of `neurons`, counted in patients and controls at three visits."""
    (study := folder / "clinic").mkdir()
    shutil.copy(folder / "neurons" / "genes.gtf", study)
    table, rng = pd.read_csv(folder / "neurons" / "counts.tsv", sep="\t"), np.random.default_rng(0)
    counts, rows = table.select_dtypes("number"), []
    table = table.drop(columns=counts.columns)
    for diagnosis, means in (("healthy", counts.iloc[:, 0]), ("ALS", counts.iloc[:, -1])):
        for patient, visit in itertools.product([f"{diagnosis}{number}" for number in range(4)], (1, 2, 3)):
            rows.append({"sample": f"{patient}_V{visit}", "diagnosis": diagnosis, "patient": patient, "visit": visit})
            table[rows[-1]["sample"]] = rng.poisson(means * rng.lognormal(0, 0.2, len(means)))
    table.to_csv(study / "counts.tsv", sep="\t", index=False)
    pd.DataFrame(rows).to_csv(study / "samples.tsv", sep="\t", index=False)


def _write_reads(folder):
    """One gene with two unrelated isoforms, in two samples."""
    rng = np.random.default_rng(0)
    isoforms = ["".join(rng.choice(list("ACGT"), 600)) for _ in range(2)]
    fasta = "".join(f">T{at} cdna gene:G\n{bases}\n" for at, bases in enumerate(isoforms))
    (folder / "cdna.fa.gz").write_bytes(gzip.compress(fasta.encode()))
    for sample in "ab":
        fragments = [isoforms[rng.integers(2)][start:][:200] for start in rng.integers(400, size=100)]
        reverse = [fragment[::-1].translate(str.maketrans("ACGT", "TGCA")) for fragment in fragments]
        for mate, reads in enumerate((fragments, reverse), 1):
            records = (f"@{at}\n{read[:50]}\n+\n{'I' * 50}\n" for at, read in enumerate(reads))
            (folder / f"{sample}_{mate}.fq").write_text("".join(records))
    rows = (f"{sample}\t{sample}\t{sample}_1.fq;{sample}_2.fq\n" for sample in "ab")
    (folder / "fastq-samples.tsv").write_text("sample\tcondition\tpath\n" + "".join(rows))

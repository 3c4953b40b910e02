"""Small studies in the layouts of the tools, with numbers that follow from a formula."""

import gzip
import json

import numpy as np
import pandas as pd

from dtu_engine.compute.runtime import SERIAL
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import read_study

SAMPLES = ["wt_1", "wt_2", "ko_1", "ko_2"]
ROWS = [{"sample": name, "condition": name[:2]} for name in SAMPLES]
IDS = [f"ENST0{number}" for number in range(1, 7)]
GENES = ["ENSG01"] * 3 + ["ENSG02"] * 2 + ["ENSG03"]
READS = np.array([[(37 * (row + 2) * (column + 3)) % 401 + 20.0 for column in range(4)] for row in range(6)])
READS[2, 1] = 0
LENGTHS = np.array([500, 5000, 1200, 800, 2500, 1500.0])[:, None] + 7 * np.arange(4)
TPM = 1e6 * (READS / LENGTHS) / (READS / LENGTHS).sum(axis=0)
SCALED = TPM / 1e6 * READS.sum(axis=0)
REPLICATES = np.stack([np.abs(READS + (step - 2) * (np.arange(6)[:, None] + step)) for step in range(5)])


def write(path, content):
    """Write text, bytes or a data frame, gzipped if the name says so."""
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(sep="," if ".csv" in path.name else "\t", index=False)
    data = content.encode() if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)
    return path


def load(folder, rows=ROWS, **options):
    return read_study(Inputs(folder=folder, **options), SERIAL, rows)


def notes(dataset):
    return " ".join(note.text for note in dataset.report.notes)


def by_id(counts, layer=None):
    values = counts.layers[layer] if layer else counts.values
    return pd.DataFrame(values, counts.features["feature_id"], counts.samples)


def matrix(values=READS, **first):
    first = first or {"feature_id": IDS, "gene_id": GENES}
    return pd.concat([pd.DataFrame(first), pd.DataFrame(values, columns=SAMPLES).convert_dtypes()], axis=1)


def gene_map(folder, ids=IDS, genes=GENES):
    return write(folder / "tx2gene.tsv", pd.DataFrame({"transcript_id": ids, "gene_id": genes}))


def gtf_row(transcript, gene, start, end, chrom="chr1", strand="+", kind="exon", more=""):
    return (
        f'{chrom}\tx\t{kind}\t{start}\t{end}\t.\t{strand}\t.\tgene_id "{gene}"; transcript_id "{transcript}";{more}\n'
    )


def gtf(folder, ids=IDS, genes=GENES):
    """Gene g starts at 10,000 g; each isoform has a shared exon and one of its own."""
    rows = []
    for number, (transcript, gene) in enumerate(zip(ids, genes, strict=True), 1):
        origin, name = 10_000 * (list(dict.fromkeys(genes)).index(gene) + 1), f' gene_name "N{gene}";'
        rows.append(gtf_row(transcript, gene, origin + 1, origin + 100, more=name))
        rows.append(gtf_row(transcript, gene, origin + 500 * number + 1, origin + 500 * number + 200, more=name))
    return write(folder / "genes.gtf", "".join(rows))


def salmon_table(column, ids=IDS):
    length = LENGTHS[:, column]
    return pd.DataFrame(
        {"Name": ids, "Length": 6000, "EffectiveLength": length, "TPM": TPM[:, column], "NumReads": READS[:, column]}
    )


def salmon(folder, ids=IDS, dtype=None):
    for column, sample in enumerate(SAMPLES):
        write(folder / sample / "quant.sf", salmon_table(column, ids))
        write(folder / sample / "cmd_info.json", json.dumps({"salmon_version": "1.10.1", "auxDir": "aux_info"}))
        aux = folder / sample / "aux_info"
        facts = {"salmon_version": "1.10.1", "library_types": ["ISR"], "num_processed": 2000, "num_targets": 6}
        facts |= {"samp_type": "gibbs" if dtype else "none", "num_bootstraps": 5 if dtype else 0}
        write(aux / "meta_info.json", json.dumps(facts))
        write(aux / "fld.gz", np.array([0, 3, 5], "<i4").tobytes())
        if dtype:
            write(aux / "bootstrap/names.tsv.gz", "\t".join(ids) + "\n")
            write(aux / "bootstrap/bootstraps.gz", REPLICATES[:, :, column].astype(dtype).tobytes())


def kallisto(folder, form="h5"):
    import h5py

    for column, sample in enumerate(SAMPLES):
        table = salmon_table(column).set_axis(["target_id", "length", "eff_length", "tpm", "est_counts"], axis=1)
        write(folder / sample / "abundance.tsv", table)
        for number, replicate in enumerate(REPLICATES[:, :, column] if form == "text" else ()):
            write(folder / sample / f"bs_abundance_{number}.tsv", table.assign(est_counts=replicate))
        if form == "h5":
            with h5py.File(folder / sample / "abundance.h5", "w") as file:
                file["est_counts"], file["aux/eff_lengths"] = READS[:, column], LENGTHS[:, column]
                file["aux/ids"], file["aux/num_processed"] = np.array(IDS, "S"), [2000]
                for number, replicate in enumerate(REPLICATES[:, :, column]):
                    file[f"bootstrap/bs{number}"] = replicate


def rsem(folder):
    for column, sample in enumerate(SAMPLES):
        table = pd.DataFrame({"transcript_id": IDS, "gene_id": GENES, "length": 6000})
        table = table.assign(effective_length=LENGTHS[:, column], expected_count=READS[:, column], TPM=TPM[:, column])
        write(folder / f"{sample}.isoforms.results", table.assign(FPKM=1.0, IsoPct=1.0))
        genes = table.rename(columns={"transcript_id": "transcript_id(s)"}).drop_duplicates("gene_id")
        write(folder / f"{sample}.genes.results", genes)


def stringtie(folder, genes=GENES, names="."):
    starts = np.array([1, 1, 51, 9001, 9101, 20001])
    for column, sample in enumerate(SAMPLES):
        table = pd.DataFrame({"t_id": range(1, 7), "chr": "1", "strand": "+", "start": starts, "end": starts + 6000})
        table = table.assign(t_name=IDS, num_exons=2, length=LENGTHS[:, 0].astype(int), gene_id=genes, gene_name=names)
        coverage = READS[:, column] * 100 / LENGTHS[:, 0]
        write(folder / sample / "t_data.ctab", table.assign(cov=coverage, FPKM=coverage * 3))


def for_tximport(folder):
    """The files that data/tximport.R reads."""
    salmon(folder / "salmon", dtype="<f8")
    kallisto(folder / "kallisto", form="tsv")
    rsem(folder / "rsem")
    stringtie(folder / "stringtie")
    gene_map(folder)

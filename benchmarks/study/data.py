"""Eight donors under a control and two drugs, in two batches and with one bad sample, as nf-core/rnaseq leaves them."""

import gzip
import io
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.annotation.write import write_gtf
from dtu_engine.compute.runtime import Runtime
from dtu_engine.io.tsv import write_tsv
from dtu_engine.simulation.fragments import effective_lengths
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import Simulation, simulate

DESIGN = "~ batch + donor + condition"
CONTRASTS = ["drugA vs control", "drugB vs control", "drugB vs drugA"]
"""Both drugs make the same switches, so nothing changes in the last."""
EXON_BINS = "dexseq-noaggreg"
BAD_SAMPLE = "donor8_drugB"

_GROUPS = {"control": "control", "treatedA": "drugA", "treatedB": "drugB"}
_SPIKE_INS = ["ERCC-00002", "ERCC-00074"]


@dataclass(frozen=True)
class Outcome:
    """What one walk through the study ends with."""

    warned: str
    """What the first analysis said of the samples."""
    tables: dict[str, pd.DataFrame]
    """By names such as `exons/genes`."""
    figure: str
    """SVG."""
    report: str
    link: str

    def called(self, kind: str, contrast: str) -> set[str]:
        genes = self.tables[f"{kind}/genes"]
        return set(genes["gene_id"][(genes["contrast"] == contrast) & (genes["q_value"] <= 0.05)])


def as_table(*texts: str) -> pd.DataFrame:
    """TSV files as one table, in an order that does not depend on where they came from."""
    table = pd.concat([pd.read_csv(io.StringIO(text), sep="\t", low_memory=False) for text in texts])
    return table.sort_values([*table.filter(["contrast", "gene_id", "feature_id"])], ignore_index=True)


def differences(one: Outcome, other: Outcome) -> list[str]:
    """The tables in which any cell differs."""
    return [
        name
        for name, table in one.tables.items()
        if not table.sort_index(axis=1).equals(other.tables[name].sort_index(axis=1))
    ]


def simulate_study(genes: int, fragments_per_gene: int, donors: int = 8, seed: int = 0) -> Simulation:
    scenario = Scenario(
        genes=genes,
        depth=genes * fragments_per_gene,
        depth_spread=0.3,
        dtu_genes=genes // 15,
        min_count=fragments_per_gene / 4,
        groups=len(_GROUPS),
        replicates=donors,
        donors=True,
        batches=2,
        outlier_samples=1,
        strand="reverse",
        seed=seed,
    )
    return _with_lab_names(simulate(scenario))


def write_study(folder: Path, genes: int, fragments_per_gene: int, runtime: Runtime) -> Path:
    """Return the pipeline's folder, with the lab's sheet in it. The truth is written beside it, last."""
    results = folder / "results"
    if (folder / "truth.tsv").exists():
        return results
    study = simulate_study(genes, fragments_per_gene)
    assert study.full_annotation is not None
    for sample, path in study.write_reads(results / "star_salmon", runtime).items():
        path.rename(path.with_name(f"{sample}.markdup.sorted.bam"))
    write_salmon(study, results / "star_salmon")
    (results / "genome").mkdir(exist_ok=True)
    write_gtf(study.full_annotation, results / "genome" / "genes.gtf")
    study.samples.to_csv(results / "samples.csv")
    write_tsv(study.truth, folder / "truth.tsv")
    return results


def _with_lab_names(study: Simulation) -> Simulation:
    sheet = study.samples.assign(condition=study.samples["condition"].map(_GROUPS))
    sheet.index = pd.Index(sheet["donor"] + "_" + sheet["condition"], name="sample")
    return replace(study, samples=sheet, counts=replace(study.counts, samples=tuple(sheet.index)))


def write_salmon(study: Simulation, folder: Path, bootstraps: int = 0) -> None:
    """The true counts in salmon's format. As with Ensembl's files, only the GTF's IDs lack their versions."""
    models = study.full_annotation
    assert models is not None
    ids = models.transcripts["transcript_id"] + ".1"
    write_tsv(
        models.transcripts.assign(transcript_id=ids)[["transcript_id", "gene_id", "gene_name"]], folder / "tx2gene.tsv"
    )
    lengths = np.add.reduceat(models.exon_ends - models.exon_starts, models.exon_offsets[:-1])
    lengths = np.append(lengths, [1000] * len(_SPIKE_INS))
    effective = effective_lengths(lengths, study.scenario.fragment_length)
    fixed = pd.DataFrame({"Name": [*ids, *_SPIKE_INS], "Length": lengths, "EffectiveLength": effective.round(3)})
    rng = np.random.default_rng(study.scenario.seed)
    for sample, own in zip(study.counts.samples, study.counts.values.T, strict=True):
        reads = np.append(own, [own.sum() // 1000] * len(_SPIKE_INS))
        write_quantification(folder / sample, fixed, reads, bootstraps, rng)


def write_quantification(
    folder: Path, targets: pd.DataFrame, reads: np.ndarray, bootstraps: int, rng: np.random.Generator
) -> None:
    """One sample's salmon folder. `targets` has Name, Length and EffectiveLength."""
    aux, rates = folder / "aux_info", reads / targets["EffectiveLength"]
    aux.mkdir(parents=True, exist_ok=True)
    if bootstraps:
        values = reads * rng.gamma(20, 1 / 20, (bootstraps, len(reads)))
        (aux / "bootstrap").mkdir(exist_ok=True)
        (aux / "bootstrap/bootstraps.gz").write_bytes(gzip.compress(values.tobytes(), 6))
        (aux / "bootstrap/names.tsv.gz").write_bytes(gzip.compress("\t".join(targets["Name"]).encode() + b"\n"))
    total = int(reads.sum())
    facts = {"samp_type": "bootstrap", "num_bootstraps": bootstraps, "num_processed": total, "num_mapped": total}
    (aux / "meta_info.json").write_text(json.dumps(facts | {"num_valid_targets": len(reads)}))
    (folder / "cmd_info.json").write_text(json.dumps({"salmon_version": "1.10.1", "auxDir": aux.name}))
    write_tsv(targets.assign(TPM=(1e6 * rates / rates.sum()).round(6), NumReads=reads), folder / "quant.sf")

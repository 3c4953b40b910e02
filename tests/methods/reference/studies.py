"""The simulated studies on which R's results are frozen."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dtu_engine.counts import Counts
from tests.core.studies import sheet

HERE = Path(__file__).resolve().parent
GLMS = ("deseq2-lrt", "edger-lrt", "edger-ql")
LIMMAS = ("voom", "limma-trend", "vst-limma")


@dataclass(frozen=True)
class Study:
    kind: str
    sheet: pd.DataFrame
    methods: tuple[str, ...]
    lengths: bool = False

    @property
    def covariates(self):
        return list(self.sheet.columns[1:])

    @property
    def formula(self):
        return "~ " + " + ".join([*self.covariates, "condition"])


STUDIES = {
    "usage-batches": Study("usage", sheet("AAAABBBB", batch="xxyyxyyy"), ("dexseq", "limma", "limma-simes")),
    "usage-edger": Study("usage", sheet("AAAABBBB", batch="xxyyxyyy"), ("edger",)),
    "usage-pairs": Study("usage", sheet("AAABBB", donor="xyzxyz"), ("dexseq", "limma")),
    "usage-three-groups": Study("usage", sheet("AAABBBCCC"), ("dexseq",)),
    "genes-two-groups": Study("gene", sheet("AAABBBB"), ("deseq2", "edger-exact", *GLMS, *LIMMAS)),
    "genes-large-group": Study("gene", sheet("AAAAAAAABBBB"), ("deseq2",)),
    "genes-three-groups": Study("gene", sheet("AAAABBBBCCCC", batch="xxyy" * 3), (*GLMS, *LIMMAS)),
    "genes-lengths": Study("gene", sheet("AAAABBBB"), ("deseq2", "edger-lrt", "vst-limma"), lengths=True),
    "bootstraps": Study("sleuth", sheet("AAAABBBB"), ("sleuth", "sleuth-lrt")),
}


def load(name):
    """A study's counts, and the table that also holds R's results."""
    study, table = STUDIES[name], pd.read_csv(HERE / f"{name}.tsv.gz", sep="\t")
    samples = list(study.sheet.index)
    layers = {
        layer: table[[f"{layer}:{sample}" for sample in samples]].to_numpy(float)
        for layer in ("length", "variance")
        if f"{layer}:s0" in table
    }
    kind = "gene" if study.kind == "gene" else "transcript"
    return Counts.grouped(
        table[["feature_id", "gene_id"]], samples, table[samples].to_numpy(), kind, False, layers
    ), table

"""A small genome whose genes all have the same six isoforms, on alternating strands, and studies of it."""

import random
from itertools import pairwise

import numpy as np
import pandas as pd

from dtu_engine.proteins.code import reverse_complement

GENES = 90
_SPAN = 3000
_MAIN = [(0, 150), (300, 390), (700, 1000), (1200, 2600)]
_POISON = (500, 560)
_START, _STOP = 60, 1503
ISOFORMS = {
    "main": _MAIN,
    "short": [*_MAIN[:-1], (1200, 1800)],
    "poison": sorted([*_MAIN, _POISON]),
    "skip": [_MAIN[0], *_MAIN[2:]],
    "piece": [(320, 390), (700, 900)],
    "promoter": [(-300, -150), *[(30, 150), *_MAIN[1:]]],
}
"""From 5′ to 3′. Only `main`, `short` and `skip` have an annotated coding region."""
RESIDUES = 260
"""Of `main`, whose residues 31 to 60 are the exon that `skip` lacks."""


def _sequence(rng):
    bases = ["C"] * 400 + rng.choices("ACGT", k=_SPAN - 400)
    bases = bases[400:] + bases[:400]  # Negative positions, and the 5′ UTR, hold no ATG.
    bases[:_START] = "C" * _START
    coding = [at for start, end in _MAIN for at in range(start, end) if _START <= at < _STOP]
    codons = ["ATG", *rng.choices(["GCC", "AAG", "CTG", "GAC", "TTC", "CGC"], k=RESIDUES - 1), "TAA"]
    for at, base in zip(coding, "".join(codons), strict=True):
        bases[at] = base
    bases[_POISON[0] : _POISON[0] + 6] = "GCCTGA"
    for exons in ISOFORMS.values():
        for (_, start), (end, _) in pairwise(exons):
            for at, base in zip((start, start + 1, end - 2, end - 1), "GTAG", strict=True):
                bases[at] = base
    return "".join(bases[-400:] + bases[:-400])


def place(gene, start, end):
    """A span of the gene's own coordinates on the chromosome."""
    start, end = start + 400, end + 400
    return (
        (gene * _SPAN + _SPAN - end, gene * _SPAN + _SPAN - start)
        if gene % 2
        else (gene * _SPAN + start, gene * _SPAN + end)
    )


def write_genome(folder):
    """genome.fa, genes.gtf, and pfam.txt with a domain in the exon that can be skipped."""
    rng, pieces, lines, hits = random.Random(1), [], [], []
    for gene in range(GENES):
        pieces.append(reverse_complement(_sequence(rng)) if gene % 2 else _sequence(rng))
        for name, exons in ISOFORMS.items():
            parts = [("exon", exon) for exon in exons]
            if name in ("main", "short", "skip"):
                parts += [("CDS", (max(start, _START), min(end, _STOP))) for start, end in exons]
            tags = ' tag "basic"; tag "mRNA_start_NF"; tag "mRNA_end_NF";' * (name == "piece")
            names = f'gene_id "G{gene}"; transcript_id "G{gene}.{name}"; gene_name "Sym{gene}";{tags}'
            for kind, span in parts:
                start, end = place(gene, *span)
                lines.append(f"chr1\tx\t{kind}\t{start + 1}\t{end}\t.\t{'+-'[gene % 2]}\t0\t{names}\n")
            if name not in ("skip", "piece"):
                hits.append(f"G{gene}.{name} 32 58 32 58 PF00001.1 <b>Box</b> Domain 1 27 27 40.0 1e-9 1 No_clan\n")
    (folder / "genome.fa").write_text(">1 any words\n" + "".join(pieces) + "\n")
    (folder / "genes.gtf").write_text("".join(lines))
    (folder / "pfam.txt").write_text("# pfam_scan.pl\n" + "".join(hits))


def write_library(path):
    """One HMM, without a gathering threshold."""
    from pyhmmer import easel, plan7

    amino = easel.Alphabet.amino()
    protein = easel.TextSequence(name="Box", sequence="AKLDFR" * 5).digitize(amino)
    with path.open("wb") as file:
        plan7.Builder(amino).build(protein, plan7.Background(amino))[0].write(file)


def write_counts(folder, switches, few_reads=()):
    """`switches` gives for a gene the isoform that is the main one in the control group, and in the treated one."""
    rng, names = np.random.default_rng(2), list(ISOFORMS)
    samples = [f"{group}{number}" for group in ("control", "treated") for number in range(4)]
    rows = []
    for gene in range(GENES):
        pair = [names.index(name) for name in switches.get(gene, ("main", "main"))]
        shares = np.full((8, len(names)), 0.06)
        shares[:4, pair[0]] = shares[4:, pair[1]] = 0.7
        counts = rng.poisson(shares * (12 if gene in few_reads else 2000) * rng.gamma(200, 1 / 200, shares.shape))
        rows += [(f"G{gene}.{name}", f"G{gene}", *column) for name, column in zip(names, counts.T, strict=True)]
    pd.DataFrame(rows, columns=["feature_id", "gene_id", *samples]).to_csv(folder / "counts.tsv", sep="\t", index=False)
    (folder / "samples.tsv").write_text("sample\tcondition\n" + "".join(f"{each}\t{each[:-1]}\n" for each in samples))


def background():
    """Genes 0 to 39 switch between the main isoform and each other one, as often one way as the other."""
    others = ["short", "poison", "skip", "promoter", "piece"]
    return {gene: ("main", others[gene // 8])[:: 1 if gene % 4 < 2 else -1] for gene in range(40)}


def planted():
    """Besides, 18 genes shorten their 3′ UTR, and 18 gain NMD."""
    return background() | {gene: ("main", "short" if gene < 58 else "poison") for gene in range(40, 76)}

"""Switches against IsoformSwitchAnalyzeR on its own example, and what they cost in a human study."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Figure, attempt, speedup, timed
from dtu_engine.analysis.pipeline import analyse
from dtu_engine.annotation.models import Annotation
from dtu_engine.annotation.read import read_annotation
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.inputs import Inputs
from dtu_engine.proteins.files import ProteinFiles
from dtu_engine.proteins.isoforms import describe_isoforms, with_ends
from dtu_engine.readers.study import read_study
from dtu_engine.result import Result
from dtu_engine.settings import Settings
from dtu_engine.switches.find import with_switches

_PEER_WORDS = {
    "nmd": ("NMD_status", {"NMD sensitive": "gained", "NMD insensitive": "lost"}),
    "domains": ("domains_identified", {"Domain gain": "gained", "Domain loss": "lost", "Domain switch": "both"}),
}


def measure(bench: Bench) -> Iterator[Figure]:
    yield from attempt("Switches against IsoformSwitchAnalyzeR", _against_peer(bench))
    yield from attempt("Switches of a human study", _human(bench))


def _against_peer(bench: Bench) -> Iterator[Figure]:
    example, out = bench.given("data/quant/isoformswitch-example"), bench.scratch / "switches"
    inputs = Inputs(folder=example, samples=example / "samples.tsv", annotation=example / "example.gtf.gz")
    files = ProteinFiles(genome=example / "example_isoform_nt.fasta.gz", domains=[example / "pfam_results.txt.gz"])
    result = analyse(read_study(inputs, SERIAL), runtime=SERIAL)
    with_switches(result, files).write(out)
    ours = timed(lambda: (read_annotation(example / "example.gtf.gz"), with_switches(result, files))).cpu
    bench.run("Rscript", Path(__file__).with_suffix(".R"), example, out)
    yield speedup(
        "Reading models, sequences and domains, and comparing pairs",
        ours,
        float((out / "seconds.txt").read_text()),
        ">= 10",
    )

    pairs = pd.read_csv(out / "switches.tsv", sep="\t").drop_duplicates(["gaining", "losing"])
    theirs = pd.read_csv(out / "peer-changes.tsv", sep="\t")
    for column, (feature, words) in _PEER_WORDS.items():
        own = theirs[theirs["featureCompared"] == feature]
        both = pairs.merge(own, left_on=["gaining", "losing"], right_on=["isoformUpregulated", "isoformDownregulated"])
        agree = both[column].fillna("same") == both["switchConsequence"].map(words).fillna("same")
        detail = f"{agree.sum()} of {len(both)} pairs; of the others, {both[column][~agree].isna().sum()} unknown here"
        yield Figure(f"Pairs with the same change: {column}", 100 * agree.mean(), "%", ">= 95", detail)

    assert result.annotation is not None
    bare = replace(result.annotation, transcripts=result.annotation.transcripts.assign(cds_start=-1, cds_end=-1))
    for name, models in (("annotated", result.annotation), ("longest", bare)):
        table = describe_isoforms(with_ends(models), models, ProteinFiles(genome=files.genome))[0].table
        peer = pd.read_csv(out / f"peer-{name}.tsv", sep="\t").dropna(subset="orfTransciptLength")
        both = table.merge(peer, left_on="transcript_id", right_on="isoform_id")
        same = (both["utr5_length"] + 1 == both["orfTransciptStart"]) & (
            3 * both["protein_length"] == both["orfTransciptLength"]
        )
        unended = (~same.fillna(False) & (both["orfTransciptEnd"] > both["length"] - 6)).sum()
        detail = f"{same.sum()} of {len(both)}; in {unended} of the others the peer's frame has no stop codon"
        yield Figure(
            f"Isoforms with the same reading frame: {name}", 100 * same.sum() / len(both), "%", ">= 95", detail
        )


def _human(bench: Bench) -> Iterator[Figure]:
    models = bench.given("data/annotation/hg38.refGene.gtf.gz")
    options = ["--annotation", models, "--dtu-genes", 3000, "--min-count", 50, "--replicates", 4]
    study = bench.generated("switches-human", lambda folder: bench.dtu("simulate", *options, "--out", folder))
    dataset = read_study(Inputs(samples=study / "samples.tsv", counts=study / "counts.tsv", annotation=models), SERIAL)
    assert dataset.annotation is not None
    genome = bench.generated("switches-genome", partial(write_genome, dataset.annotation)) / "genome.fa"

    def describe(result: Result, files: ProteinFiles) -> None:
        switches = with_switches(result, files).switches
        assert switches is not None
        switches.write(bench.scratch)

    for bins in (None, "event"):
        result = analyse(dataset, Settings(bins=bins), SERIAL)
        for files in (ProteinFiles(), ProteinFiles(genome=genome)):
            what = f"Switches of {bins or 'isoform'}s, human" + ", with an unzipped genome" * bool(files.genome)
            cost = timed(partial(describe, result, files), repeats=1)
            yield Figure(what, cost.cpu, "s of CPU", "< 5", f"{result.record.contrasts[0].genes_called:,} hits")


def write_genome(annotation: Annotation, folder: Path) -> None:
    """As long as the real one. Bases that make no stop codon, with splice sites where the introns end."""
    chroms = annotation.transcripts["chrom"].take(annotation.exon_transcript).reset_index(drop=True)
    rng, inner = np.random.default_rng(0), np.diff(annotation.exon_transcript, append=-1) == 0
    with (folder / "genome.fa").open("wb") as file:
        for chrom, exons in chroms.groupby(chroms).indices.items():
            bases = np.resize(
                rng.choice(np.frombuffer(b"CG", np.uint8), 60_000), (annotation.exon_ends[exons].max() // 60 + 1) * 60
            )
            donors, acceptors = (
                annotation.exon_ends[exons[inner[exons]]],
                annotation.exon_starts[exons[inner[exons]] + 1],
            )
            bases[donors], bases[donors + 1], bases[acceptors - 2], bases[acceptors - 1] = b"GTAG"
            file.write(f">{chrom}\n".encode())
            file.write(np.pad(bases.reshape(-1, 60), ((0, 0), (0, 1)), constant_values=ord("\n")).data)

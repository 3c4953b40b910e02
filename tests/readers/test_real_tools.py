"""The output of the installed quantifiers, on reads made here."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import preview_study, read_study
from tests.readers.studies import by_id, load, notes, write

PAIRS = {"wt_1": [300, 100, 200], "ko_1": [100, 300, 200]}
ROWS = [{"sample": name, "condition": name[:2]} for name in PAIRS]
TRUTH = np.array(list(PAIRS.values())).T
NAMES = ["T1", "T2", "T3"]


def run(folder, command):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not installed")
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


@pytest.fixture
def reads(tmp_path):
    """Three unrelated transcripts of two genes, with pairs as FASTQ and as alignments to the transcripts."""
    rng, folder = np.random.default_rng(1), tmp_path / "reads"
    sequences = ["".join(rng.choice(list("ACGT"), 1000)) for _ in NAMES]
    fasta = "".join(f">{name} cdna gene:G{at // 2}\n{sequences[at]}\n" for at, name in enumerate(NAMES))
    write(folder / "cdna.fa", fasta)
    write(tmp_path / "map.tsv", "G0\tT1\nG0\tT2\nG1\tT3\n")
    for sample, counts in PAIRS.items():
        first, second, sam = "", "", "".join(f"@SQ\tSN:{name}\tLN:1000\n" for name in NAMES)
        for number, source in enumerate(np.repeat(range(3), counts)):
            start, size = rng.integers(750), rng.integers(180, 220)
            fragment, name, quality = sequences[source][start : start + size], f"{sample}.{number}", "I" * 50
            first += f"@{name}/1\n{fragment[:50]}\n+\n{quality}\n"
            second += f"@{name}/2\n{fragment[::-1][:50].translate(str.maketrans('ACGT', 'TGCA'))}\n+\n{quality}\n"
            left, right, place = start + 1, start + size - 49, NAMES[source]
            sam += f"{name}\t99\t{place}\t{left}\t255\t50M\t=\t{right}\t{size}\t{fragment[:50]}\t{quality}\n"
            sam += f"{name}\t147\t{place}\t{right}\t255\t50M\t=\t{left}\t{-size}\t{fragment[-50:]}\t{quality}\n"
        write(folder / f"{sample}_R1.fq.gz", first)
        write(folder / f"{sample}_R2.fq.gz", second)
        write(tmp_path / f"{sample}.sam", sam)
    (tmp_path / "out").mkdir()
    return folder


COMMANDS = {
    "salmon": ["salmon --no-version-check quant -p 1 -t reads/cdna.fa -l IU -a {0}.sam --numBootstraps 4 -o out/{0}"],
    "kallisto": [
        "kallisto index -i index reads/cdna.fa",
        "kallisto quant -i index -b 4 --plaintext -o out/{0} reads/{0}_R1.fq.gz reads/{0}_R2.fq.gz",
    ],
    "RSEM": [
        "rsem-prepare-reference --transcript-to-gene-map map.tsv reads/cdna.fa index",
        "rsem-calculate-expression --alignments --paired-end --no-bam-output {0}.sam index out/{0}",
    ],
}


@pytest.mark.parametrize("tool", COMMANDS)
def test_a_quantifiers_own_output_imports(reads, tool):
    for sample in PAIRS:
        for command in COMMANDS[tool]:
            run(reads.parent, command.format(sample))
    dataset = load(reads.parent / "out", ROWS, tx2gene=reads.parent / "map.tsv")
    assert dataset.report.format == tool and dataset.report.has_bootstraps == (tool != "RSEM")
    assert np.allclose(by_id(dataset.counts, "reads").loc[NAMES], TRUTH, atol=1)
    assert dataset.counts.gene_ids.tolist() == ["G0", "G1"]


def test_featurecounts_output_imports_by_exon_and_by_gene(shared, tmp_path):
    folder = shared / "bam/fbxo31"
    rows = [{"sample": name, "condition": name[0]} for name in ("T1", "N1")]
    for name, flags in (("exons", "-f -O"), ("genes", ""), ("lossy", "-f")):
        run(tmp_path, f"featureCounts -p {flags} -a {folder}/FBXO31.gtf -o {name}.txt {folder}/N1.bam {folder}/T1.bam")
    dataset = load(tmp_path, rows, source="exons.txt")
    expected = pd.read_csv(tmp_path / "exons.txt", sep="\t", comment="#").drop_duplicates()
    assert np.array_equal(dataset.counts.values, expected.iloc[:, [7, 6]])
    assert dataset.counts.features["start"].tolist() == (expected["Start"] - 1).tolist()
    assert (dataset.counts.kind, dataset.counts.shared_reads) == ("exon", True)
    assert "Assigned" in dataset.report.samples[0].reads
    assert load(tmp_path, rows, source="genes.txt").counts.kind == "gene"
    with pytest.raises(InputError, match="without -O"):
        load(tmp_path, rows, source="lossy.txt")


def test_fastq_goes_through_kallisto_with_a_cached_index(reads, tmp_path, monkeypatch):
    run(tmp_path, "kallisto version")
    inputs, runtime = Inputs(folder=reads, fastq_bootstraps=4), Runtime(threads=2, cache=tmp_path / "dtu-explorer")
    preview = preview_study(inputs)
    assert (preview.transcriptome, preview.problems) == ("cdna.fa", [])
    dataset = read_study(inputs, runtime, ROWS)
    assert np.allclose(dataset.counts.layers["reads"], TRUTH, atol=1) and dataset.report.has_bootstraps
    assert dataset.counts.features["gene_id"].tolist() == ["G0", "G0", "G1"]
    assert dataset.report.samples[0].files == ["wt_1_R1.fq.gz", "wt_1_R2.fq.gz"]
    (index,) = (runtime.cache / "kallisto-index").iterdir()
    built = index.stat().st_mtime_ns
    assert np.array_equal(
        read_study(inputs, runtime, ROWS).counts.layers["variance"], dataset.counts.layers["variance"]
    )
    single = [row | {"path": f"{row['sample']}_R1.fq.gz"} for row in ROWS]
    assert preview_study(inputs, single).needs == ["fragment_length"]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    dataset = read_study(inputs.model_copy(update={"fragment_length": 200}), Runtime(threads=1), single)
    assert f"kept for later runs in {index.parent}" in notes(dataset)
    assert np.allclose(dataset.counts.layers["reads"], TRUTH, rtol=0.05) and index.stat().st_mtime_ns == built
    write(reads / "ko_1_R2.fq.gz", "@ko_1.0/2\nACGT\n+\nIIII\n")
    with pytest.raises(InputError, match=r"600 reads and its mate ko_1_R2\.fq\.gz has 1"):
        read_study(inputs, runtime, ROWS)


def test_a_missing_kallisto_is_said_before_the_job(reads, monkeypatch):
    monkeypatch.setenv("PATH", str(reads))
    assert "kallisto, which is not on the PATH" in preview_study(Inputs(folder=reads)).problems[0]

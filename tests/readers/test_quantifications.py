import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dtu_engine.analysis.plan import method_problems
from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import preview_study, read_study
from tests.readers import studies
from tests.readers.studies import GENES, IDS, READS, REPLICATES, ROWS, SAMPLES, SCALED, load, matrix, notes, write

TXIMPORT = {
    "none": "no",
    "scaled-tpm": "scaledTPM",
    "length-scaled-tpm": "lengthScaledTPM",
    "dtu-scaled-tpm": "dtuScaledTPM",
}
VARIANCE = REPLICATES.var(axis=0, ddof=1)


@pytest.mark.parametrize("tool", ["salmon", "kallisto", "rsem", "stringtie"])
def test_counts_and_lengths_equal_tximports(tmp_path, tool):
    studies.for_tximport(tmp_path)
    frozen = pd.read_csv(Path(__file__).parent / "data/tximport.tsv", sep="\t").query("tool == @tool")
    expected = {what: rows[SAMPLES].to_numpy() for what, rows in frozen.groupby("what")}
    for scaling, theirs in TXIMPORT.items():
        counts = load(tmp_path / tool, tx2gene=tmp_path / "tx2gene.tsv", scaling=scaling, read_length=100).counts
        assert np.allclose(counts.values, expected[theirs], rtol=1e-9, atol=0)
        assert np.allclose(counts.layers["length"], expected["length"], rtol=1e-9, atol=0)
        if scaling == "none" and tool == "salmon":
            assert np.allclose(counts.layers["variance"], expected["variance"], rtol=1e-9, atol=0)


def test_isoforms_of_500_and_5000_bases_at_equal_tpm_are_used_equally(tmp_path):
    for sample in SAMPLES:
        rows = "short\t700\t500\t500000\t100\nlong\t5200\t5000\t500000\t1000\n"
        write(tmp_path / sample / "quant.sf", f"Name\tLength\tEffectiveLength\tTPM\tNumReads\n{rows}")
    studies.gene_map(tmp_path, ["short", "long"], "g")
    dataset = load(tmp_path)
    assert np.allclose(dataset.counts.usage(), 0.5)
    assert np.allclose(dataset.counts.gene_totals, 1100)
    assert dataset.report.scaling == "scaled TPM"


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: studies.salmon(folder, dtype="<f8"),
        lambda folder: studies.salmon(folder, dtype="<i4"),
        lambda folder: studies.kallisto(folder, "h5"),
        lambda folder: studies.kallisto(folder, "text"),
    ],
    ids=["salmon", "old Gibbs", "kallisto", "kallisto as text"],
)
def test_bootstrap_variance_is_on_the_scale_of_the_counts(tmp_path, make):
    make(tmp_path)
    studies.gene_map(tmp_path)
    dataset = load(tmp_path)
    per_read = READS.sum(axis=0) / (READS / studies.LENGTHS).sum(axis=0) / studies.LENGTHS
    assert np.allclose(dataset.counts.values, SCALED)
    assert np.allclose(dataset.counts.layers["variance"], VARIANCE * per_read**2)
    assert dataset.report.has_bootstraps and preview_study(Inputs(folder=tmp_path)).report.has_bootstraps
    assert method_problems(dataset.report)["sleuth"] is None


def test_without_bootstraps_only_the_methods_that_need_them_are_ruled_out(tmp_path):
    studies.salmon(tmp_path)
    studies.gene_map(tmp_path)
    problems = method_problems(preview_study(Inputs(folder=tmp_path)).report)
    assert problems["adaptive"] is None and "needs bootstrap" in problems["sleuth"]
    sample = load(tmp_path).report.samples[0]
    assert (sample.layout, sample.strand, sample.fragment_lengths) == ("paired", "reverse", [0, 3, 5])
    assert sample.reads == {"Assigned to transcripts": READS[:, 0].sum(), "Not assigned": 2000 - READS[:, 0].sum()}


def test_bootstraps_that_are_partial_or_damaged_are_named(tmp_path):
    studies.salmon(tmp_path, dtype="<f8")
    studies.gene_map(tmp_path)
    replicates = write(tmp_path / "ko_1/aux_info/bootstrap/bootstraps.gz", REPLICATES[:3, :, 2].tobytes())
    with pytest.raises(InputError, match=r"ko_1/aux_info/bootstrap/bootstraps\.gz are damaged"):
        load(tmp_path)
    replicates.unlink()
    assert "no bootstraps for 'ko_1'" in notes(load(tmp_path))


def test_replicates_that_are_streamed_give_the_same_variance(tmp_path):
    studies.salmon(tmp_path, dtype="<f8")
    studies.gene_map(tmp_path)
    members = [gzip.compress(replicate.tobytes()) for replicate in REPLICATES[:, :, 2]]
    (path := tmp_path / "ko_1/aux_info/bootstrap/bootstraps.gz").write_bytes(b"".join(members))
    assert np.allclose(load(tmp_path, scaling="none").counts.layers["variance"], VARIANCE)
    path.write_bytes(gzip.compress(REPLICATES[:, :, 2].tobytes())[:-9])
    with pytest.raises(InputError, match="incomplete gzip"):
        load(tmp_path)
    write(path, np.where(REPLICATES > 300, np.nan, REPLICATES)[:, :, 2].tobytes())
    with pytest.raises(InputError, match="are damaged"):
        load(tmp_path)


def test_rows_are_joined_by_id_on_any_number_of_threads(tmp_path):
    studies.salmon(tmp_path, dtype="<f8")
    studies.gene_map(tmp_path)
    write(tmp_path / "wt_2/quant.sf", studies.salmon_table(1)[::-1])
    counts = read_study(Inputs(folder=tmp_path, scaling="none"), Runtime(threads=3), ROWS).counts
    assert np.array_equal(counts.values, READS)
    assert np.allclose(counts.layers["variance"], VARIANCE)


@pytest.mark.parametrize("column", [0, 2])
def test_a_file_cut_short_is_named(tmp_path, column):
    studies.salmon(tmp_path)
    studies.gene_map(tmp_path)
    write(tmp_path / SAMPLES[column] / "quant.sf", studies.salmon_table(column)[:4])
    with pytest.raises(InputError, match=rf"^{SAMPLES[column]}/quant.sf lacks 2 of the 6 IDs.*'ENST05'"):
        load(tmp_path)


def test_rsem_gene_results_cannot_serve(tmp_path):
    studies.rsem(tmp_path)
    assert load(tmp_path).counts.features["gene_id"].tolist() == GENES
    with pytest.raises(InputError, match=r"wt_1\.genes\.results holds gene-level"):
        load(tmp_path, [row | {"path": f"{row['sample']}.genes.results"} for row in ROWS])


def test_tools_cannot_be_mixed(tmp_path):
    studies.for_tximport(tmp_path)
    rows = [row | {"path": f"{'kallisto' if row is ROWS[3] else 'salmon'}/{row['sample']}"} for row in ROWS]
    with pytest.raises(InputError, match=r"kallisto/ko_2/abundance\.tsv is in the format 'kallisto'"):
        load(tmp_path, rows)


def test_stringtie_needs_the_read_length_and_its_loci_are_split(tmp_path):
    studies.stringtie(tmp_path, ["MSTRG.1"] * 5 + ["MSTRG.2"], ["A", "A", ".", "B", ".", "."])
    assert preview_study(Inputs(folder=tmp_path)).needs == ["read_length"]
    with pytest.raises(InputError, match="needs the read length"):
        load(tmp_path)
    counts = load(tmp_path, read_length=50).counts
    assert np.allclose(counts.layers["reads"], 2 * READS)
    assert counts.features["gene_id"].tolist() == ["A", "A", "A", "B", "B", "MSTRG.2"]


def oarfish(folder):
    for column, sample in enumerate(SAMPLES):
        table = pd.DataFrame({"tname": IDS, "len": studies.LENGTHS[:, 0], "num_reads": READS[:, column]})
        write(folder / f"{sample}.quant", table)
        replicates = pd.DataFrame(REPLICATES[:, :, column].T).add_prefix("bootstrap.")
        replicates.to_parquet(folder / f"{sample}.infreps.pq")
        write(folder / f"{sample}.ambig_info.tsv", "unique_reads\tambig_reads\ttotal_reads\n" + "1\t2\t3\n" * 6)


def isoquant(folder, mark):
    for column, sample in enumerate(SAMPLES):
        rows = "".join(f"{name}\t{reads:.2f}\n" for name, reads in zip(IDS, READS[:, column], strict=True) if reads)
        text = f"{mark}feature_id\tcount\n{rows}__ambiguous\t12\n__no_feature\t3\n__not_aligned\t0\n"
        write(folder / sample / f"{sample}.transcript_counts.tsv", text)
        write(folder / sample / f"{sample}.gene_counts.tsv", f"{mark}feature_id\tcount\nENSG01\t7\n")
        write(folder / sample / f"{sample}.transcript_tpm.tsv", f"{mark}feature_id\tTPM\nENST01\t7\n")
        own = "transcript_model" if mark else "discovered_transcript"
        write(folder / sample / f"{sample}.{own}_counts.tsv", f"{mark}feature_id\tcount\ntranscript1.chr1.nic\t7\n")


def isoquant_combined(folder):
    """The samples' tables joined, with an empty cell where one lacks a transcript."""
    for word, values in (("counts", READS), ("tpm", 1e6 * READS / READS.sum(axis=0))):
        write(folder / f"combined_transcript_{word}.tsv", matrix(np.where(READS, values, np.nan), feature_id=IDS))


def bambu(folder):
    for word, values in (("counts", READS), ("CPM", studies.TPM), ("uniqueCounts", READS // 2)):
        write(folder / f"run{word}_transcript.txt", matrix(values, TXNAME=IDS, GENEID=GENES))


LINEAR = matrix(feature_id=IDS).melt("feature_id", var_name="group_id", value_name="count")
LONG_READS = {
    "oarfish": oarfish,
    "IsoQuant": lambda folder: isoquant(folder, ""),
    "IsoQuant with #": lambda folder: isoquant(folder, "#"),
    "IsoQuant grouped": lambda folder: write(
        folder / "OUT.transcript_grouped_counts.tsv", matrix(**{"#feature_id": IDS})
    ),
    "IsoQuant linear": lambda folder: write(folder / "OUT.transcript_grouped_counts_linear.tsv", LINEAR),
    "IsoQuant by file": lambda folder: write(
        folder / "OUT.discovered_transcript_grouped_file_name_counts.tsv", matrix(gene_id=IDS)
    ),
    "IsoQuant combined": isoquant_combined,
    "bambu": bambu,
}


@pytest.mark.parametrize("tool", LONG_READS)
def test_long_read_counts_get_no_length_correction(tmp_path, tool):
    LONG_READS[tool](tmp_path)
    studies.gtf(tmp_path).rename(tmp_path / "extended_annotations.gtf")
    dataset = load(tmp_path)
    assert np.array_equal(studies.by_id(dataset.counts).loc[IDS], READS)
    assert (dataset.counts.kind, dataset.report.scaling) == ("transcript", "long reads, no length correction")
    assert len(preview_study(Inputs(folder=tmp_path)).sources) == 1
    if tool == "oarfish":
        assert np.allclose(dataset.counts.layers["variance"], VARIANCE)
    if tool == "IsoQuant":
        assert dataset.report.samples[0].reads["Ambiguous"] == 12
        with pytest.raises(InputError, match="found in this sample alone"):
            load(tmp_path, [ROWS[0] | {"path": "wt_1/wt_1.discovered_transcript_counts.tsv"}])


def test_every_shared_quantification_imports(shared):
    def run(folder, **options):
        inputs = Inputs(folder=shared / "quant" / folder, **options)
        rows = [row | {"condition": "one"} for row in preview_study(inputs).sheet]
        return read_study(inputs, Runtime(threads=1), rows)

    salmon = run("geuvadis-salmon")
    assert (salmon.counts.values.shape, salmon.report.has_bootstraps) == ((173_840, 4), True)
    assert len(salmon.report.leftovers["Without a gene"]) == 4296
    assert (
        run("geuvadis-other", tx2gene=shared / "quant/geuvadis-salmon/grch38_tx2gene.tsv.gz").report.features == 173_840
    )
    assert run("geuvadis-other", source="rsem").report.genes > 50_000
    assert run("rice-stringtie", read_length=100).counts.values.shape == (33, 6)
    yeast = read_study(Inputs(folder=shared / "quant/yeast-kallisto"))
    assert yeast.counts.layers["variance"].shape == (6713, 6)
    assert yeast.samples["condition"].tolist() == ["delta_sir2"] * 3 + ["wildtype"] * 3

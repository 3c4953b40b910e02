"""What a file or column is comes from a known name, from its values, or from the user."""

import numpy as np
import pandas as pd
import pytest

from dtu_engine.annotation.read import read_annotation
from dtu_engine.errors import InputError
from dtu_engine.evaluation.truth import read_truth
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import preview_study
from tests.readers import studies
from tests.readers.studies import GENES, IDS, READS, REPLICATES, ROWS, SAMPLES, gtf, gtf_row, load, matrix, notes, write

NAMES = list("aaabbc")
PLAIN = matrix().to_csv(sep="\t", index=False)
TALON = {"gene_ID": 1, "transcript_ID": range(6), "annot_gene_id": GENES, "annot_transcript_id": IDS, "n_exons": 2}
TABLES = {
    "doubled-tab.tsv": PLAIN.replace("gene_id\t", "gene_id\t\t"),
    "utf-16.txt": PLAIN.encode("utf-16"),
    "r.csv": matrix(Name=IDS, gene=GENES).to_csv(),
    "pandas-twice.csv": matrix(**{"Unnamed: 0": range(6)}, isoforms=IDS, gene=GENES).to_csv(),
    "remarks.tsv": matrix(remark=list("uvwxyz"), accession=IDS, gene_id=GENES),
    "flair.tsv": matrix(ids=[f"{name}_{gene}" for name, gene in zip(IDS, GENES, strict=True)]),
    "talon.tsv": matrix(**TALON),
    "x_abundance.esp": matrix(transcript_ID=IDS, transcript_name="NA", gene_ID=GENES),
    "transcript_count.csv.gz": matrix(transcript_id=IDS, gene_id=GENES),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_as_tools_and_people_write_them(tmp_path, name):
    write(tmp_path / name, TABLES[name])
    seen = preview_study(Inputs(folder=tmp_path))
    assert not seen.problems and [row["sample"] for row in seen.sheet] == SAMPLES
    counts = load(tmp_path).counts
    assert counts.features["feature_id"].tolist() == IDS and counts.features["gene_id"].tolist() == GENES
    np.testing.assert_array_equal(counts.values, READS)


def test_a_gene_map_without_known_names_is_settled_by_the_annotation_or_asked_about(tmp_path):
    write(tmp_path / "counts.tsv", matrix(feature_id=IDS))
    path = write(tmp_path / "lookup.tsv", pd.DataFrame({"Transkript": IDS, "Familie": list("xxxxyy"), "Gen": NAMES}))
    assert preview_study(Inputs(folder=tmp_path, tx2gene=path), ROWS).needs == ["gene_column"]
    assert load(tmp_path, tx2gene=path, annotation=gtf(tmp_path, genes=NAMES)).counts.gene_ids.tolist() == list("abc")


def test_ids_with_underscores_are_not_taken_for_flair_s(tmp_path):
    write(tmp_path / "counts.tsv", matrix(ids=[f"g{gene}_i{number}" for number, gene in enumerate(NAMES)]))
    assert preview_study(Inputs(folder=tmp_path), ROWS).needs == ["annotation"]


@pytest.mark.parametrize(
    ("columns", "genes"),
    [
        ({"isoform": IDS, "chrom": "1", "associated_gene": NAMES}, NAMES),
        ({"kind": list("uvwxyz"), "parent": GENES, "tx": IDS}, GENES),
        ({"tx": IDS, "locus": NAMES}, NAMES),
        ({"tx": IDS, "biotype": "protein_coding", "symbol": NAMES}, NAMES),
        ({"tx": IDS, "family": list("xxxxyy"), "locus": NAMES}, None),
        ({"tx": IDS, "chrom": list("111222")}, None),
        ({"tx": IDS, "seqid": list("111222")}, None),
    ],
)
def test_a_gene_map_s_column_is_known_or_asked_for(tmp_path, columns, genes):
    write(tmp_path / "counts.tsv", matrix(feature_id=IDS))
    path = write(tmp_path / "lookup.tsv", pd.DataFrame(columns))
    seen = preview_study(Inputs(folder=tmp_path, tx2gene=path), ROWS)
    assert list(seen.questions) == ([] if genes else ["gene_column"])
    if genes is None:
        with pytest.raises(InputError, match="holds the genes"):
            load(tmp_path, tx2gene=path)
    answer = None if genes else seen.choices["gene_column"][-1]
    found = load(tmp_path, tx2gene=path, gene_column=answer).counts.features["gene_id"].tolist()
    assert found == (genes or columns[answer])


@pytest.mark.parametrize(("heading", "encoding"), [("SampleName", "cp1252"), ("Maus", "utf-16"), ("Maus", "utf-8")])
def test_sheets_in_words_and_encodings_of_their_own(tmp_path, heading, encoding):
    write(tmp_path / "counts.tsv", matrix())
    groups = ["Kälte 4 °C"] * 2 + ["5 µM"] * 2
    write(tmp_path / "design.csv", pd.DataFrame({heading: SAMPLES, "Genotype": groups}).to_csv().encode(encoding))
    assert load(tmp_path, None).samples["Genotype"].to_dict() == dict(zip(SAMPLES, groups, strict=True))


def test_tpm_becomes_counts_once_the_library_sizes_are_given(tmp_path):
    write(tmp_path / "isoform_tpm.tsv", matrix(studies.TPM))
    assert list(preview_study(Inputs(folder=tmp_path), ROWS).questions) == ["library_sizes"]
    rows = [row | {"reads": f"{size:,.0f}"} for row, size in zip(ROWS, READS.sum(axis=0), strict=True)]
    np.testing.assert_allclose(load(tmp_path, rows, library_sizes="reads").counts.values, studies.SCALED)
    np.testing.assert_allclose(load(tmp_path, library_sizes="2e6").counts.values, 2 * studies.TPM)
    with pytest.raises(InputError, match="'25' of the sample 'wt_1' is no number of reads"):
        load(tmp_path, library_sizes="25")


def test_each_sample_of_kallisto_quant_tcc_has_its_own_bootstraps(tmp_path):
    for column in range(4):
        table = studies.salmon_table(column).set_axis(
            ["target_id", "length", "eff_length", "tpm", "est_counts"], axis=1
        )
        write(tmp_path / f"abundance_{column}.tsv", table)
        for number, replicate in enumerate(REPLICATES[:, :, column]):
            write(tmp_path / f"bs_abundance_{column}_{number}.tsv", table.assign(est_counts=replicate))
    studies.gene_map(tmp_path)
    rows = [row | {"path": f"abundance_{column}.tsv"} for column, row in enumerate(ROWS)]
    variance = load(tmp_path, rows, scaling="none").counts.layers["variance"]
    np.testing.assert_allclose(variance, REPLICATES.var(axis=0, ddof=1))


def test_isoquant_with_an_experiment_for_each_sample_and_its_read_lists(tmp_path):
    write(tmp_path / "combined_transcript_counts.tsv", matrix(feature_id=IDS))
    for sample in SAMPLES:
        gtf(tmp_path / sample).rename(tmp_path / sample / f"{sample}.extended_annotation.gtf")
    write(tmp_path / "read_info.tsv", pd.DataFrame({"read_id": ["r"], "gene_id": GENES[0], "isoform_id": IDS[0]}))
    assert load(tmp_path).counts.features["gene_id"].tolist() == GENES


def test_with_umis_the_deduplicated_files_of_nf_core_are_used(tmp_path):
    studies.salmon(tmp_path / "salmon")
    studies.rsem(tmp_path / "star_rsem")
    for sample in SAMPLES:
        for ending in ("sorted", "umi_dedup.sorted", "umi_dedup.transcriptome.filtered"):
            write(tmp_path / "star_rsem" / f"{sample}.{ending}.bam", b"BAM\1")
    sources = preview_study(Inputs(folder=tmp_path), ROWS).sources
    assert [(source.key, source.samples) for source in sources] == [("rsem", 4), ("alignments", 4), ("salmon", 4)]
    assert preview_study(Inputs(folder=tmp_path, source="alignments")).sheet[0]["path"].endswith("umi_dedup.sorted.bam")


@pytest.mark.parametrize(
    ("version", "more", "warned"), [("2.0.3", "", True), ("2.0.1", "", False), ("2.1.0", '"--countReadPairs"', False)]
)
def test_mates_that_featurecounts_counted_twice(tmp_path, version, more, warned):
    table = matrix(Geneid=GENES, Chr=1, Start=range(1, 7), End=9, Strand="+", Length=5).to_csv(sep="\t", index=False)
    write(tmp_path / "counts.txt", f'# Program:featureCounts v{version}; Command:"-f" "-O" "-p" {more}\n{table}')
    assert ("count twice" in notes(load(tmp_path))) == warned


def test_copies_of_a_gene_on_two_chromosomes_are_tested_apart(tmp_path):
    write(tmp_path / "counts.tsv", matrix())
    chroms = ["chr1_alt", "chr1", "chr1", "chr2", "chr2", "chr2"]
    write(tmp_path / "genes.gtf", "".join(map(gtf_row, IDS, GENES, [1] * 6, [9] * 6, chroms)))
    dataset = load(tmp_path)
    expected = ["ENSG01_chr1_alt", *GENES[1:]]
    assert dataset.counts.features["gene_id"].tolist() == dataset.annotation.transcripts["gene_id"].tolist() == expected


def test_an_annotation_without_genes_is_grouped_by_overlap_if_the_user_agrees(tmp_path):
    write(tmp_path / "counts.tsv", matrix(feature_id=IDS))
    starts = [1, 50, 120, 1000, 1050, 2000]
    write(tmp_path / "genes.gtf", "".join(map(gtf_row, IDS, IDS, starts, np.add(starts, 99))))
    with pytest.raises(InputError, match="each of its 6 transcripts its own gene_id"):
        load(tmp_path)
    assert "genes_by_overlap" in preview_study(Inputs(folder=tmp_path), ROWS).options
    assert load(tmp_path, genes_by_overlap="yes").counts.gene_sizes.tolist() == [3, 2, 1]


def test_counts_that_use_the_names_of_a_gff3(tmp_path):
    write(tmp_path / "counts.tsv", matrix(feature_id=IDS))
    rows = [
        f"1\tx\tmRNA\t1\t9\t.\t+\t.\tID=m{at};Name={name};Parent={gene}\n1\tx\texon\t1\t9\t.\t+\t.\tParent=m{at}\n"
        for at, (name, gene) in enumerate(zip(IDS, GENES, strict=True))
    ]
    write(tmp_path / "genes.gff3", "".join(rows))
    dataset = load(tmp_path)
    assert dataset.counts.features["gene_id"].tolist() == GENES
    assert dataset.annotation.transcripts["transcript_id"].tolist() == IDS


def test_an_assembled_locus_takes_its_reference_gene_s_id_and_its_strand(tmp_path):
    rows = gtf_row("new", "MSTRG.1", 1, 50, strand=".") + gtf_row("T", "MSTRG.1", 1, 90, more=' ref_gene_id "G";')
    table = read_annotation(write(tmp_path / "merged.gtf", rows + gtf_row("lone", "MSTRG.2", 500, 600))).transcripts
    assert table["gene_id"].tolist() == ["G", "G", "MSTRG.2"] and set(table["strand"]) == {"+"}


def test_strata_that_differ_only_in_letter_case_are_one(tmp_path):
    path = write(tmp_path / "truth.tsv", "gene\tstatus\tlevel\na\t1\tHigh\nb\t0\thigh\nc\t1\tlow\n")
    assert {name: mask.sum() for name, mask in read_truth(path).strata("level").items()} == {"low": 1, "High": 2}

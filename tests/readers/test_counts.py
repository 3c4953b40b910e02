import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from app.cli import dtu
from dtu_engine.analysis.plan import method_problems
from dtu_engine.errors import InputError
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import preview_study, read_study
from tests.readers import studies
from tests.readers.studies import GENES, IDS, READS, ROWS, SAMPLES, by_id, load, matrix, notes, write
from tests.readers.test_table import workbook

HALVES = READS + 0.5
INDEXED = matrix(HALVES).set_index("feature_id").rename_axis(None)
SAVED = {
    "tsv": matrix(HALVES),
    "write.table": INDEXED.to_csv(sep="\t").lstrip("\t"),
    "write.csv2": INDEXED.to_csv(sep=";", decimal=","),
    "write.csv with row numbers": matrix(HALVES).to_csv(),
    "title and total": "Counts,May\n" + matrix(HALVES).to_csv(index=False) + "Total,,1,2,3,4\n",
    "xlsx": workbook([["Counts"], list(matrix().columns), *matrix(HALVES).to_numpy().tolist()]),
    "columns reversed": matrix(HALVES).iloc[:, ::-1],
}


def table(folder, content, rows=ROWS, **options):
    return load(folder, rows, counts=write(folder / "table.txt", content), **options)


@pytest.mark.parametrize("form", SAVED)
def test_a_matrix_as_people_save_it(tmp_path, form):
    counts = table(tmp_path, SAVED[form]).counts
    assert counts.features.to_dict("list") == {"feature_id": IDS, "gene_id": GENES}
    assert np.array_equal(counts.values, HALVES)
    assert (counts.kind, counts.samples) == ("unknown", tuple(SAMPLES))
    assert [row["sample"] for row in preview_study(Inputs(folder=tmp_path)).sheet if row["sample"] in SAMPLES]


def test_an_annotation_or_the_option_tells_the_kind(tmp_path):
    assert table(tmp_path, matrix(), features="exon").counts.kind == "exon"
    with pytest.raises(InputError, match="does not say which gene"):
        table(tmp_path, matrix(tx=IDS))
    studies.gtf(tmp_path)
    counts = table(tmp_path, matrix(tx=IDS)).counts
    assert (counts.kind, counts.features["gene_id"].tolist()) == ("transcript", GENES)
    ends = [10_700, 11_200, 11_700, 22_200, 22_700, 33_200]
    bins = matrix(
        feature_id=list("abcdef"), gene_id=GENES, chrom="chr1", start=np.array(ends) - 199, end=ends, strand="+"
    )
    counts = table(tmp_path, bins).counts
    assert (counts.kind, counts.features.loc[0, "start"], counts.features.loc[0, "gene_name"]) == (
        "exon",
        10_500,
        "NENSG01",
    )


def test_rows_without_a_gene_are_set_aside(tmp_path):
    dataset = table(tmp_path, matrix(feature_id=IDS, gene_id=[*GENES[:4], "", "NA"]))
    assert dataset.report.leftovers == {"Without a gene": IDS[4:]}
    assert np.array_equal(dataset.counts.values, READS[:4])


@pytest.mark.parametrize("first", [{"gene_id": list("abcdef")}, {"x": [f"ENSG0{n}" for n in range(6)]}])
def test_gene_level_counts_rule_out_usage_tests(tmp_path, first):
    problems = method_problems(table(tmp_path, matrix(**first)).report)
    assert "gene-level counts" in problems["adaptive"] and problems["deseq2"] is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (matrix(studies.TPM), "TPM or CPM"),
        (matrix(np.log2(READS + 1)), "logs"),
        (matrix(READS - 1), "line 4, column 'wt_2': '-1' is negative"),
        (matrix(np.where(READS == 0, np.nan, READS)), "line 4, column 'wt_2'.*missing value"),
        (matrix(READS * [1, 1, 0, 1]), "not one read for 'ko_1'"),
        (matrix(feature_id=[*IDS[:5], IDS[0]], gene_id=GENES), "line 7: the ID 'ENST01' is there twice"),
        (matrix()[:0], "no rows"),
    ],
    ids=range(7),
)
def test_what_is_no_count_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, content)


def test_dexseq_files_with_quotes_groups_and_summary_rows(tmp_path):
    bins = [f'"{gene}":"00{number}"' for gene in ("ENSG02+ENSG01", "ENSG03") for number in (1, 2, 3)]
    for column, sample in enumerate(SAMPLES):
        rows = "".join(f"{name}\t{reads:.0f}\n" for name, reads in zip(bins, READS[:, column], strict=True))
        write(tmp_path / f"{sample}.txt", rows + "_ambiguous\t5\n_ambiguous_readpair_position\t0\n_empty\t9\n")
    studies.gtf(tmp_path)
    dataset = load(tmp_path)
    first = dataset.counts.features.loc[0, ["feature_id", "gene_id", "gene_name"]].tolist()
    assert first == ["ENSG02+ENSG01:001", "ENSG02+ENSG01", "NENSG02+NENSG01"]
    assert np.array_equal(dataset.counts.values, READS) and dataset.counts.kind == "exon"
    assert dataset.report.samples[0].reads == {
        "Counted in features": READS[:, 0].sum(),
        "Ambiguous": 5,
        "In no feature": 9,
    }
    assert "start" not in dataset.counts.features and "no coordinates" in notes(dataset)


def test_qorts_bins_get_the_same_coordinates_from_the_flattened_gff_and_the_gtf(shared):
    folder = shared / "counts/rat-junctionseq"
    flat, full = (read_study(Inputs(folder=folder, annotation=path)).counts for path in (None, folder / "anno.gtf.gz"))
    place = ["feature_id", "chrom", "start", "end", "strand"]
    assert flat.features[place].astype(str).equals(full.features[place].astype(str))
    both = read_study(Inputs(folder=folder, source="qorts")).counts
    assert both.features["feature_type"].value_counts().to_dict() == {"exon": 8164, "junction": 6807}
    assert both.kind == "exon-junction" and np.nanmax(both.usage()) <= 1


def test_star_junctions_are_novel_by_the_annotation_not_by_their_flag(tmp_path):
    for sample in SAMPLES:
        rows = "1\t10101\t10500\t1\t1\t0\t50\t4\t30\n1\t10101\t10800\t1\t1\t1\t20\t0\t30\n9\t5\t90\t1\t1\t0\t1\t0\t9\n"
        write(tmp_path / f"{sample}SJ.out.tab", rows + "1\t10101\t11000\t1\t1\t1\t7\t0\t30\n" * (sample == "ko_2"))
    studies.gtf(tmp_path)
    dataset = load(tmp_path)
    features = dataset.counts.features
    assert features["feature_id"].tolist() == [f"ENSG01:chr1:10101-{end}" for end in (10500, 10800, 11000)]
    assert features["novel"].tolist() == [False, True, False]
    assert dataset.counts.values.tolist() == [[50] * 4, [20] * 4, [0, 0, 0, 7]]
    assert dataset.report.leftovers == {"Without a gene": ["9:5-90:+"]}


def test_real_star_files_import(shared):
    counts = read_study(Inputs(folder=shared / "bam/sirv", source="star")).counts
    assert by_id(counts).loc["SIRV1:SIRV:2485-7337", "mix1_1"] == 693


def test_every_shared_count_table_imports(shared):
    tables = sorted((shared / "counts").glob("*/*counts.tsv.gz"))
    assert len(tables) >= 9
    for path in tables:
        expected = pd.read_csv(path, sep="\t", engine="pyarrow").replace({"gene_id": {"": None}}).dropna()
        rows = [{"sample": name, "condition": "one"} for name in expected.columns[2:]]
        counts = read_study(Inputs(counts=path), sheet=rows).counts
        assert np.allclose(counts.values.sum(axis=0), expected.iloc[:, 2:].sum()), path
    folder = shared / "counts/pasilla-exons"
    files, whole = (read_study(Inputs(folder=folder, source=key)).counts for key in (None, "counts.tsv.gz"))
    assert by_id(files).equals(by_id(whole))


@pytest.mark.parametrize(("bins", "kind"), [("dexseq", "exon"), ("junction", "junction"), ("transcript", "transcript")])
def test_the_tables_of_dtu_count_read_back_with_their_kind(shared, tmp_path, bins, kind):
    folder, out = shared / "bam/fbxo31", tmp_path / "counts.tsv"
    arguments = ["count", "--annotation", folder / "FBXO31.gtf", "--bins", bins, "--out", out, folder / "N2.bam"]
    assert CliRunner().invoke(dtu, list(map(str, arguments))).exit_code == 0
    counts = load(tmp_path, [{"sample": "N2", "condition": "a"}], annotation=folder / "FBXO31.gtf").counts
    written = pd.read_csv(out, sep="\t")
    assert counts.kind == kind and counts.values[:, 0].tolist() == written["N2"].tolist()
    assert (counts.features["start"] + 1).tolist() == written["start"].tolist()
    assert set(counts.layers) == ({"reads", "length"} if kind == "transcript" else set())

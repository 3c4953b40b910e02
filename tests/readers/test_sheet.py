import numpy as np
import pytest

from dtu_engine.errors import InputError
from dtu_engine.inputs import Inputs
from dtu_engine.readers.sheet import read_sheet, sheet_from_rows
from dtu_engine.readers.study import read_study
from tests.readers import studies
from tests.readers.studies import READS, matrix, write


def study(folder, columns, names):
    counts = write(folder / "counts.tsv", matrix().set_axis(["feature_id", "gene_id", *columns], axis=1))
    sheet = write(folder / "sheet.csv", "sample,condition\n" + "".join(f"{name},a\n" for name in names))
    return read_study(Inputs(samples=sheet, counts=counts))


@pytest.mark.parametrize("names", [["001", "1", "1A2", "NA"], ["D10-D", "1e3", "TRUE", "#4"]])
def test_names_stay_text_and_are_joined_by_name(tmp_path, names):
    dataset = study(tmp_path, names, names[::-1])
    assert list(dataset.samples.index) == list(dataset.counts.samples) == names[::-1]
    assert np.array_equal(dataset.counts.values, READS[:, ::-1])


def test_names_that_r_changed_are_offered_not_assumed(tmp_path):
    with pytest.raises(InputError, match=r"'1A2' may be 'X1A2', 'D10-D' may be 'D10\.D'"):
        study(tmp_path, ["X1A2", "D10.D", "c", "d"], ["1A2", "D10-D", "c", "d"])


def test_columns_that_the_sheet_lacks_are_left_out_with_a_note(tmp_path):
    assert "left out: 'c' and 'd'" in studies.notes(study(tmp_path, "abcd", "ab"))


def test_spellings_of_one_group_become_one(tmp_path):
    text = "Sample ID\tGroup\na\tControl\nb\tcontrol\nc\tcontrol \nd\tKO\n"
    sheet = read_sheet(write(tmp_path / "sheet.tsv", text))
    assert sheet.samples["condition"].tolist() == ["Control"] * 3 + ["KO"]
    assert "'Control' and 'control' are read as one" in sheet.notes[-1].text
    assert sheet_from_rows([*sheet.rows(), {"sample": None}]).samples.equals(sheet.samples)


@pytest.mark.parametrize(
    "text",
    [
        '"condition"\n"a" "x"\n"b" "y"\n',
        '"","condition"\n"a","x"\n"b","y"\n',
        '"","sample","condition"\n"1","a","x"\n"2","b","y"\n',
        "Project:,liver\n" * 8 + "sample,condition\na,x\nb,y\n",
        "A line of notes\n" * 8 + "sample\tcondition\na\tx\nb\ty\n",
        "Samples of May, second batch\nCONDITION,SAMPLE\nx,a\ny,b\n",
    ],
)
def test_sheets_from_r_and_spreadsheets(tmp_path, text):
    rows = read_sheet(write(tmp_path / "sheet", text)).rows()
    assert rows == [{"sample": "a", "condition": "x"}, {"sample": "b", "condition": "y"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,condition\na,x\na,y\n", "line 3.*'a' is there twice"),
        ("sample,condition\na,x\nb,\n", "line 3, column 'condition'.*must be filled"),
        ("sample,condition\na,x\nb,NA\n", "line 3, column 'condition'.*missing"),
        ("sample,condition\na,AA\nb,Aa\n", "'AA' and 'Aa' differ only in letter case"),
        ("sample,condition,path\na,x,gone.sf\n", "'gone.sf', which is not there"),
        ("sample,condition,path\na,x,wt_1\nb,y,wt_1/quant.sf\n", "Use each file once"),
        ("sample,condition\na,x\n", "No counts or reads"),
    ],
)
def test_a_wrong_sheet_is_refused(tmp_path, text, message):
    studies.salmon(tmp_path)
    with pytest.raises(InputError, match=message):
        read_study(Inputs(samples=write(tmp_path / "sheet.csv", text)))


def test_paths_are_relative_to_the_sheet_and_may_be_written_on_windows(tmp_path):
    studies.salmon(tmp_path / "quant")
    text = "sample,condition,path\na,x,..\\quant\\ko_2\nb,y,../quant/wt_1/quant.sf\n"
    inputs = Inputs(samples=write(tmp_path / "meta/sheet.csv", text), tx2gene=studies.gene_map(tmp_path))
    assert np.array_equal(read_study(inputs).counts.layers["reads"], READS[:, [3, 0]])


def test_an_nf_core_sheet_has_a_row_per_lane_and_a_sheet_may_name_only_files(tmp_path):
    text = "sample,fastq_1,fastq_2,condition\na,a1_1.fq.gz,a1_2.fq.gz,x\na,a2_1.fq.gz,a2_2.fq.gz,x\nb,b.fq.gz,,y\n"
    paths = read_sheet(write(tmp_path / "lanes.csv", text)).paths
    assert paths == {"a": ["a1_1.fq.gz", "a1_2.fq.gz", "a2_1.fq.gz", "a2_2.fq.gz"], "b": ["b.fq.gz"]}
    sheet = read_sheet(write(tmp_path / "files.csv", "file,condition\nbam/a.sorted.bam,x\nbam/b.sorted.bam,y\n"))
    assert list(sheet.samples.index) == ["a", "b"]


def test_no_column_need_be_called_condition(tmp_path):
    rows = read_sheet(write(tmp_path / "sheet.csv", "SampleName,Genotype\na,wt\nb,ko\n")).rows()
    assert rows == [{"sample": "a", "Genotype": "wt"}, {"sample": "b", "Genotype": "ko"}]
    assert sheet_from_rows([row | {"condition": ""} for row in rows]).rows() == rows

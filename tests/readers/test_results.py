import numpy as np
import pandas as pd
import pytest

from dtu_engine.errors import InputError
from dtu_engine.readers.results import read_foreign
from tests.readers.studies import write

SIDAK = 1 - 0.99**2
RMATS = (
    "ID GeneID geneSymbol strand longExonStart_0base shortES flankingES ID IJC_SAMPLE_1 PValue FDR IncLevelDifference"
)
FILES = {
    "rMATS": (
        f'{RMATS}\n1 "A" "a" + 10 10 90 1 5,6 0.5 0.6 0.1\n2 "A" "a" - 10 10 90 2 5,6 0.01 0.04 0.3\n'
        '3 "B" NA + 10 10 90 3 0,0 NA NA NA\n',
        [SIDAK, 0.04, "A3"],
    ),
    "SUPPA, wt-ko": (
        "wt-ko_dPSI wt-ko_p-val\nA;SE:1:1-5:7-9:+ 0.1 0.5\n"
        "A;MX:1:1-2:3-9:1-6:7-9:+ 0.4 0.01\nB;RI:1:1:3-5:9:+ nan 1.0\n",
        [SIDAK, 0.01, "MXE"],
    ),
    "MAJIQ": (
        '# {\n#  "voila_version": "2.4"\n# }\ngene_name gene_id lsv_id probability_changing\n'
        "a gene:A A:s:1-9 0.2;0.96;0.9\na gene:A A:t:20-29 0.1;0.1\nb gene:B B:s:1-9 na\n",
        [np.nan, 0.04, ""],
    ),
    "LeafCutter": (
        "cluster status loglr df p p.adjust genes\n1:clu_1 Success 4 2 0.01 0.04 A,C\n1:clu_2 Success 1 2 0.5 0.6 A\n"
        "1:clu_3 Few NA NA NA NA B\n1:clu_4 Success 9 2 0.001 0.004 NA\n",
        [SIDAK, 0.04, ""],
    ),
    "cuffdiff": (
        "test_id gene_id gene sample_1 sample_2 status sqrt(JS) p_value q_value\nTSS1 A a x y OK 0.4 0.01 0.04\n"
        "TSS2 A a x y OK 0.1 0.5 0.6\nTSS3 B - x y LOWDATA 0 0 1\n",
        [SIDAK, 0.04, ""],
    ),
    "DEXSeq": (
        "groupID featureID pvalue padj\nA:E001 A E001 0.01 0.04\nA:E002 A E002 0.5 NA\nB:E001 B E001 NA NA\n",
        [SIDAK, 0.04, ""],
    ),
    "DRIMSeq": ("gene_id lr df pvalue adj_pvalue\nA 9 2 0.01 0.04\nB NA NA NA NA\n", [0.01, 0.04, ""]),
}


@pytest.mark.parametrize("tool", FILES)
def test_results_are_recognised_by_content_and_summarised_by_gene(tmp_path, tool):
    text, (p_value, q_value, event_type) = FILES[tool]
    ((name, genes),) = read_foreign(write(tmp_path / "out.txt", text.replace(" ", "\t"))).items()
    assert name == tool and genes.loc["A", "event_type"] == event_type
    assert genes.loc["A", ["p_value", "q_value"]].tolist() == pytest.approx([p_value, q_value], nan_ok=True)
    assert genes.loc["B", "events"] == 0 and np.isnan(genes.loc["B", "q_value"])


@pytest.mark.parametrize("tool", ["rMATS", "cuffdiff", "DRIMSeq", "SUPPA, wt-ko"])
def test_a_fence_or_a_total_is_no_gene(tmp_path, tool):
    text = FILES[tool][0].replace(" ", "\t")
    text = f"Event_id\t{text}" if tool.startswith("SUPPA") else text
    found = read_foreign(write(tmp_path / "out.txt", f"```\n{text}Total\n```\n"))
    assert {name: genes.index.tolist() for name, genes in found.items()} == {tool: ["A", "B"]}


def test_older_majiq_tables(tmp_path):
    text = "#Gene Name\tGene ID\tLSV ID\tP(|dPSI|>=0.20) per LSV junction\tA5SS\tA3SS\tES\n"
    genes = read_foreign(write(tmp_path / "out.tsv", text + "a\tA\tA:s:1-9\t0.75;0.5\tFalse\tFalse\tTrue\n"))["MAJIQ"]
    assert genes.loc["A", ["q_value", "event_type", "gene_name"]].tolist() == [0.25, "SE", "a"]


def test_other_tables_are_left_alone_and_wrong_values_refused(tmp_path):
    assert read_foreign(write(tmp_path / "genes.tsv", "gene_id\tp_value\tq_value\nA\t0.1\t0.2\n")) == {}
    with pytest.raises(InputError, match=r"line 2.*between 0 and 1"):
        read_foreign(write(tmp_path / "out.txt", FILES["DRIMSeq"][0].replace("0.04", "4")))


def test_a_damaged_part_of_an_rmats_folder_is_not_passed_over(tmp_path):
    write(tmp_path / "A3SS.MATS.JC.txt", FILES["rMATS"][0].replace(" ", "\t"))
    write(tmp_path / "SE.MATS.JC.txt", "")
    with pytest.raises(InputError, match=r"SE\.MATS\.JC\.txt is empty"):
        read_foreign(tmp_path)


def test_a_table_without_rows_gives_no_genes(tmp_path):
    assert read_foreign(write(tmp_path / "out.txt", RMATS.replace(" ", "\t") + "\n"))["rMATS"].empty


def test_real_results(shared):
    folder = shared / "results"
    (rmats,) = read_foreign(folder / "rmats3").values()
    events = pd.concat(pd.read_csv(path, sep="\t") for path in (folder / "rmats3").iterdir())
    assert rmats["q_value"].to_dict() == pytest.approx(events.groupby("GeneID")["FDR"].min().to_dict())
    for kind in ("SE", "MXE", "RI", "A5SS", "A3SS"):
        (genes,) = read_foreign(next((folder / "rmats3").glob(f"{kind}.*"))).values()
        assert set(genes["event_type"]) == {kind.removesuffix("SS")}
    assert len(read_foreign(folder / "cuffdiff")) == 6
    assert len(read_foreign(folder / "dexseq")["DEXSeq"]) == 24
    assert read_foreign(folder / "leafcutter")["LeafCutter"].loc["ENSMUSG00000022884.14", "gene_name"] == "Eif4a2"

"""Lining results up, what is measured on them, and the two commands."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

from app.cli import dtu
from dtu_engine.comparison.lineup import line_up
from dtu_engine.comparison.measures import agreement, consensus, recovery
from dtu_engine.comparison.members import new_member, read_members, read_uploaded_members
from dtu_engine.comparison.names import find_genes, read_names, split_names
from dtu_engine.comparison.options import Comparing
from dtu_engine.errors import InputError
from tests.comparison.cases import member


@pytest.fixture
def lineup():
    symbols = pd.Series({"ENSG01.1": "Abi1", "ENSG02.4": "Brca2", "ENSG03.1": "Cd44", "ENSG04.1": "Dmd"})
    return line_up(
        [
            member("by symbol", {"ABI1": 0.01, "CD44": 0.02, "DMD": 0.9}),
            member("by ID", {"ENSG01": 0.001, "ENSG02": 0.3, "ENSG03": 0.2, "ENSG05": 0.04}),
            member("ours", dict(zip(symbols.index, [0.01, 0.03, 0.5, np.nan], strict=True)), gene_name=symbols),
        ]
    )


def test_ids_with_and_without_versions_and_symbols_meet(lineup):
    table = consensus(lineup, 0.05).set_index("gene_id")
    assert table["called_by"].to_dict() == {"ENSG01.1": 3, "ENSG02.4": 1, "ENSG03.1": 1, "ENSG05": 1, "ENSG04.1": 0}
    assert table.filter(like=":call").loc["ENSG02.4"].tolist() == ["not tested", "not called", "called"]
    found = agreement(lineup, Comparing())
    assert [(row.tested, row.called, row.called_alone) for row in found.results] == [(3, 2, 1), (4, 2, 1), (3, 2, 1)]
    assert {tuple(each.results): each.genes for each in found.intersections} == {
        ("by symbol", "by ID", "ours"): 1,
        **{(name,): 1 for name in lineup.names},
    }


def test_validated_genes_count_once_and_strangers_are_named(lineup):
    found = recovery(lineup, split_names('Gene\nabi1, ENSG01; "Dmd"\tCd44 Nope'), 0.05)
    assert (found.genes, found.not_found) == (["ENSG01.1", "ENSG04.1", "ENSG03.1"], ["Nope"])
    assert [(row.validated, row.tested, row.recovered) for row in found.results] == [(4, 3, 2), (4, 2, 1), (4, 2, 1)]


def test_symbols_that_differ_by_case_or_are_shared_do_not_mislead():
    genes = pd.DataFrame({"gene_id": ["a", "b", "c", "d"], "gene_name": ["dl", "Y_RNA", "Y_RNA", ""]})
    assert find_genes(pd.Series(["dl", "Dl", "Y_RNA", "", "B"]), genes).tolist() == [0, -1, -1, -1, 1]


@pytest.mark.parametrize(
    "text",
    ["Abi1\nCd44\n", "Abi1, Cd44", "Gene\r\nAbi1\r\n\r\nCd44", "RT-PCR\nexon;Gene symbol\n1;Abi1\n2;Cd44\n3;Abi1\n"],
)
def test_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "list.txt").write_text(text)
    assert read_names(tmp_path / "list.txt") == ["Abi1", "Cd44"]


def test_overlap_and_rank_agreement_equal_a_direct_computation():
    rng, ids = np.random.default_rng(0), [f"G{n}" for n in range(4000)]
    first = pd.Series(rng.random(4000), ids)
    second = ((first + rng.random(4000)) / 2).sample(3000, random_state=0)
    scores = new_member("scores", pd.DataFrame({"score": -first}))
    found = agreement(line_up([member("a", first), member("b", second), scores]), Comparing())
    assert found.top == 500
    assert found.overlap[0][1] == len(first.nsmallest(500).index.intersection(second.nsmallest(500).index)) / 500
    assert found.rank_agreement[0][1] == pytest.approx(stats.spearmanr(first[second.index], second).statistic)
    assert (found.overlap[0][2], found.results[2].called) == (1, None)


def test_the_order_of_a_file_does_not_break_ties():
    tied = pd.Series(0.0, [f"G{n}" for n in range(100)])
    assert agreement(line_up([member("a", tied), member("b", tied[::-1])]), Comparing()).overlap[0][1] == 1


def test_results_without_a_gene_in_common_are_refused():
    with pytest.raises(InputError, match="'b' shares 0 of its 1 genes"):
        line_up([member("a", {"ENSG01": 0.1}), member("b", {"FBgn01": 0.1})])


def test_rmats_output_brings_its_event_types(shared):
    found = agreement(line_up(read_members(shared / "results/rmats3")), Comparing())
    assert sum(found.results[0].event_types.values()) == found.top
    assert set(found.results[0].event_types) <= {"SE", "RI", "A5", "A3", "MXE"}


def run(*words):
    result = CliRunner().invoke(dtu, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_compare_and_enrich_on_the_command_line(tmp_path):
    study, runs = tmp_path / "study", tmp_path / "runs"
    run("simulate", "--genes", 400, "--dtu-genes", 40, "--out", study)
    files = [
        "--samples",
        study / "samples.tsv",
        "--counts",
        study / "counts.tsv",
        "--annotation",
        *study.glob("*.gtf*"),
    ]
    run("run", *files, "--out", runs / "isoforms")
    run("run", *files, "--bins", "event", "--out", runs / "events")
    truth = pd.read_csv(study / "truth.tsv", sep="\t")
    true, other = (truth["gene_id"][truth["status"] == status].tolist() for status in (1, 0))
    (tmp_path / "known.txt").write_text("\n".join(true))
    (tmp_path / "sets.gmt").write_text("\t".join(["OTHER", "", *other[:40]]) + "\n" + "\t".join(["TRUE", "", *true]))

    sets, out = ["--sets", tmp_path / "sets.gmt"], tmp_path / "out"
    run(
        "compare", runs / "isoforms", f"E={runs / 'events'}", "--validated", tmp_path / "known.txt", *sets, "--out", out
    )
    tables = {path.stem: pd.read_csv(path, sep="\t") for path in out.iterdir()}
    own = pd.read_csv(runs / "isoforms/genes.tsv", sep="\t").query("q_value <= 0.05")["gene_id"]
    assert tables["results"]["called"][0] == len(own)
    assert (tables["results"]["seconds"] > 0).all()
    assert tables["recovery"]["recovered"][0] == own.isin(true).sum() > 10
    assert tables["event_types"].groupby("result")["share"].sum().to_dict() == {"E": pytest.approx(1)}
    assert tables["enrichment"].groupby("result")["set_id"].first().tolist() == ["TRUE", "TRUE"]

    assert "isoforms: 1 sets at q <= 0.05" in run("enrich", "--results", runs / "isoforms", *sets, "--out", out)
    (runs / "events" / "assembled.gtf").write_text("chr1\tStringTie\texon\t1\t90\t.\t+\t.\tgene_id G\n" * 2)
    (runs / "events" / "hit-001-G.svg").write_text("<svg/>")
    uploaded = read_uploaded_members(runs, runs)
    assert [(each.name, each.cost.seconds > 0) for each in uploaded] == [("events", True), ("isoforms", True)]
    assert [each.name for each in read_uploaded_members(runs / "events", runs)] == ["genes.tsv"]

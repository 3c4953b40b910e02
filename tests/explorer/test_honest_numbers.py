"""Faults that made a page or a table say something untrue."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from plotly.io.json import to_json_plotly

from app.components.method_picker import method_picker
from app.figures.evaluation import choose_looks
from app.pages.comparisons.library import add_waiting_sets
from app.pages.scoring.outcomes import plain_name
from app.pages.scoring.scores import _figure
from backend.config import RESULT_FILE
from backend.kinds import analysis
from backend.kinds.evaluation import Scores
from backend.services import evaluations, items, reliability, simulations
from backend.services.results import open_analysis
from dtu_engine import Dataset, Inputs, analyse, run
from dtu_engine.analysis.sample_checks import check_samples
from dtu_engine.catalog.methods import METHODS
from dtu_engine.comparison.lineup import line_up
from dtu_engine.comparison.measures import agreement
from dtu_engine.comparison.names import is_gene_list
from dtu_engine.comparison.options import Comparing
from dtu_engine.counts import Counts
from dtu_engine.design.formula import build_design
from dtu_engine.enrichment.enrich import pick_genes
from dtu_engine.errors import InputError
from dtu_engine.evaluation import metrics
from dtu_engine.evaluation.against_truth import line_up_with_truth
from dtu_engine.evaluation.options import Run
from dtu_engine.evaluation.results import is_truth, read_results
from dtu_engine.evaluation.truth import Truth, read_truth
from dtu_engine.results import search
from dtu_engine.results.gene import load_gene
from dtu_engine.results.rows import Thresholds
from dtu_engine.results.store import write_result
from dtu_engine.settings import Settings
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.switches.find import with_switches
from tests.comparison.cases import member
from tests.evaluation.test_commands import call, overall
from tests.explorer.studies import CHANGED, components, draw, install, result_of


def test_swapped_strains_are_named_and_no_other_mouse(shared):
    folder = shared / "counts" / "bottomly"
    table = pd.read_csv(folder / "counts.tsv.gz", sep="\t", nrows=30_000).dropna(subset="gene_id")
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col="sample")
    counts = Counts.grouped(table[["feature_id", "gene_id"]], sheet.index, table[sheet.index].to_numpy())
    sizes = np.median(counts.gene_levels[(counts.gene_levels > 50).all(axis=1)], axis=0)

    def accused(sheet):
        notes = check_samples(counts, build_design(sheet, Settings()), sizes / sizes.mean(), False, {}, {})
        return {note.text.split("'")[1] for note in notes if "resembles" in note.text}

    assert not accused(sheet)
    strains = [own.index[:8] for _, own in sheet.groupby("condition")]
    for first, second in zip(*strains, strict=True):
        assert accused(sheet.rename({first: second, second: first}).loc[sheet.index]) == {first, second}


def sample_notes(shared, study, samples, exchanged=()):
    """The warnings about these samples of a public study, with the labels of two of them exchanged."""
    folder = shared / "counts" / study
    table = pd.read_csv(folder / "counts.tsv.gz", sep="\t", usecols=["feature_id", "gene_id", *samples]).dropna()
    table = table[table[samples].max(axis=1) >= 20]
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col="sample").loc[samples, ["condition"]]
    sheet.loc[list(exchanged)] = sheet.loc[list(exchanged[::-1])].to_numpy()
    counts = Counts.grouped(table[["feature_id", "gene_id"]], samples, table[samples].to_numpy(float))
    return [note.text for note in analyse(Dataset(sheet, counts), Settings(method="limma")).record.sample_notes]


def test_among_three_against_three_a_swap_is_named_and_another_batch_is_no_outlier(shared):
    mice = [f"SRR0992{number}" for number in (27, 39, 28, 24, 41, 40)]  # Each strain has both of two batches.
    assert not [text for text in sample_notes(shared, "bottomly", mice) if "resembles" in text or "outlier" in text]
    swapped = sample_notes(shared, "bottomly", mice, mice[::5])
    assert [text.split("'")[1] for text in swapped if "resembles" in text] == mice[::5]
    assert all("only if your records" in text for text in swapped if "resembles" in text)


def test_paired_reads_among_single_ones_make_no_swap(shared):
    flies = [f"{group}{number}" for group in ("untreated", "treated") for number in (1, 2, 3)]
    assert not [text for text in sample_notes(shared, "pasilla-exons", flies) if "resembles" in text]


def test_switches_show_where_the_features_are_not_known_to_be_isoforms(explorer, analysis_of):
    assert result_of("bare").genes["switch"].sum() == CHANGED
    assert "Isoform switches" in draw(explorer.http, f"/analyses/{analysis_of('bare')}").text
    assert "Main isoform changes" in draw(explorer.http, f"/analyses/{analysis_of('bare')}/results").text
    assert "Main isoform changes" not in draw(explorer.http, f"/analyses/{analysis_of('exons')}/results").text


@pytest.mark.parametrize("text", ["G77.12", "T77.9"])
def test_an_id_is_found_in_another_version(stored, text):
    assert [match.gene_id for match in search.search_genes(stored("isoforms"), text)] == ["G77.7"]
    assert search.matches(stored("isoforms"), "features", text).sum() == 3


def test_the_quality_card_claims_no_all_clear_above_notes(explorer, analysis_of, stored):
    assert stored("slope").record.notes
    assert "found nothing to report" not in draw(explorer.http, f"/analyses/{analysis_of('slope')}").text


def test_a_download_says_what_it_holds(explorer, analysis_of):
    tables = f"/analyses/{analysis_of('three groups')}/tables/genes"
    chosen = {"show": "hits", "q": 1e-5, "effect": 0.1, "contrast": "B vs A"}
    names = [explorer.get(f"{tables}.tsv", params=query).headers["content-disposition"] for query in ({}, chosen)]
    assert names[0].endswith("genes-any_difference.tsv") and names[1].endswith("genes-B_vs_A-hits-q1e-05-change0.1.tsv")
    book = pd.read_excel(
        io.BytesIO(explorer.get(f"{tables}.xlsx", params=chosen).content), "filters", index_col=0, engine="calamine"
    )
    assert book.loc["q", "value"] == "1e-05" and book.loc["contrast", "value"] == "B vs A"


def test_a_download_of_switches_says_what_it_holds(explorer, analysis_of):
    address = f"/analyses/{analysis_of('three groups')}/switches/tables/switches.xlsx"
    answer = explorer.get(address, params={"q": 0.1, "contrast": "B vs A", "doubtful": "hide"})
    assert answer.headers["content-disposition"].endswith("switches-B_vs_A-hits-q0.1-doubtful_hide.xlsx")
    assert (
        pd.read_excel(io.BytesIO(answer.content), "filters", index_col=0, engine="openpyxl").loc["q", "value"] == "0.1"
    )


def test_switches_follow_a_threshold_above_the_usual_one(explorer):
    result = result_of("isoforms")
    genes = result.genes.copy()
    genes.loc[[0, 1], ["q_value", "switch"]] = [[0.08, False], [0.15, False]]
    own = f"/analyses/{install(explorer.context, with_switches(replace(result, genes=genes)))}"
    for q, more in ((0.05, 0), (0.1, 1), (0.2, 2)):
        assert explorer.ok("GET", f"{own}/genes?q={q}&where=switch%3Dtrue")["total"] == CHANGED - 2 + more
        assert ("switches its main isoform" in draw(explorer.http, f"{own}/genes/Sym0?q={q}").text) == (q > 0.08)
        described = {row["gene_name"] for row in explorer.ok("GET", f"{own}/switches?q={q}")["rows"]}
        assert ("Sym0" in described) == (q > 0.08)
        assert ("described up to q = 0.1" in draw(explorer.http, f"{own}/switches?q={q}").text) == (q > 0.1)


def test_gene_sets_are_known_by_their_content_and_not_their_name(explorer):
    gmt = "\t".join(["Splicing", "GO:0008380", "SRSF1", "FUS", "TIA1", "QKI", "NOVA1", "SON", "PTBP1"])
    for name in ("go_associations.gmt", "gene_associations.txt", "ontology.obo.txt"):
        explorer.upload(name, gmt, "gene-sets")
    made = add_waiting_sets(explorer.context)
    assert len(made) == 3
    assert explorer.ok("GET", f"/gene-sets/{explorer.wait(made[0])['id']}")["headline"].startswith("1 set")
    for library in made:
        items.delete_item(explorer.context, library)


def test_the_form_recommends_a_few_methods_and_folds_the_rest():
    picker = json.loads(to_json_plotly(method_picker("id", dict.fromkeys(METHODS), "adaptive")))
    shown, folded = picker["props"]["children"]["props"]["children"]
    offered = [
        [part["props"]["value"] for part in components(half) if part["type"] == "Radio"] for half in (shown, folded)
    ]
    assert offered[0][0] == "adaptive" and len(offered[0]) <= 4 and len(offered[0] + offered[1]) == len(METHODS)
    assert "for comparison" in json.dumps(folded) and not folded["props"].get("open")


def test_the_events_of_abi1_have_short_names_that_differ(explorer, shared):
    folder = shared / "bam" / "encode-abi1"
    result = run(Inputs(folder=folder), Settings(bins="event", filter="none"))
    names = load_gene(
        open_analysis(explorer.context, install(explorer.context, result)), "ABI1", Thresholds()
    ).feature_labels
    assert result.features.duplicated(["feature_type", "start", "end"]).any()
    assert len(set(names)) == len(names) and max(map(len, names)) <= 6


def test_two_files_of_one_tool_are_two_results(tmp_path):
    for name, p in (("liver", 0.001), ("brain", 0.9)):
        (tmp_path / f"{name}.tsv").write_text(f"groupID\tfeatureID\tpvalue\tpadj\nG1\tE1\t{p}\t{p}\n")
    found = {name: table["q_value"].item() for name, table in read_results(tmp_path).items()}
    assert found == {"DEXSeq, brain": 0.9, "DEXSeq, liver": 0.001}


def test_a_short_result_leaves_the_others_overlap_alone():
    q = pd.Series(np.linspace(0, 1, 4000), [f"G{number}" for number in range(4000)])
    lineup = line_up([member("a", q), member("b", q.set_axis(np.roll(q.index, 250))), member("short", q[:12])])
    found = agreement(lineup, Comparing())
    assert found.top == 500 and found.overlap[0] == [1, 0.5, None]
    assert "'short' ranks only 12 genes" in found.notes[0].text
    assert len(pick_genes(lineup, 0.05, 500)["a"]) == 500


def test_a_table_of_transcripts_is_blamed_itself():
    ours, theirs = member("Analysis 1", {"ENSG1": 0.1}, mean_count=5), member("theirs", {"ENST1": 0.1})
    for members in ([ours, theirs], [theirs, ours]):
        with pytest.raises(InputError, match=r"^'theirs' shares 0.*Those are transcripts"):
            line_up(members)


@pytest.mark.parametrize(
    ("name", "text", "roles"),
    [
        ("validation_cohort.csv", "gene_id,q_value\nG1,0.1\nG2,0.3\n", (False, False)),
        ("truth_vs_ours.csv", "gene_id,pval\nG1,0.1\nG2,0.3\n", (False, False)),
        ("rt-pcr.txt", "ABI1\nTP53\n", (True, False)),
        ("known.tsv", "gene\tstatus\nG1\t1\nG2\t0\n", (False, True)),
    ],
)
def test_a_files_role_follows_from_its_content(tmp_path, name, text, roles):
    (tmp_path / name).write_text(text)
    assert (is_gene_list(tmp_path / name), is_truth(tmp_path / name)) == roles


def test_stratified_plots_show_every_false_call(shared):
    folder = shared / "results" / "icobra"
    truth = read_truth(folder / "cobradata_example_truth.txt")
    evaluation = line_up_with_truth(truth, read_results(folder / "cobradata_example_results.txt"))
    summary, names = metrics.summary(evaluation, ["logFC"], [0.05]), list(evaluation.results)
    looks = choose_looks({name: (name,) for name in names}, ["Method"], names)
    drawn = [trace.customdata[0][:2] for trace in _figure("fdr", summary, None, looks).data if trace.customdata]
    assert {tuple(point) for point in drawn} == {
        *map(tuple, summary.dropna(subset="fdr")[["method", "stratum"]].values)
    }
    false = summary.pivot_table("fp", "stratum", "method")
    assert (false.drop("overall").sum() == false.loc["overall"]).all()


def test_the_gene_list_can_keep_to_tested_genes():
    status = pd.Series(True, pd.Index(["tested", "untested"]))
    results = {"m": pd.DataFrame({"q_value": [0.9]}, ["tested"])}
    evaluation = line_up_with_truth(Truth(status, pd.DataFrame(index=status.index)), results)
    missed = [metrics.genes_with(evaluation, "false_negatives", "m", 0.05, "overall", only) for only in (False, True)]
    assert [len(genes) for genes in missed] == [2, 1]


def test_bins_have_their_own_lines_and_the_words_of_the_form():
    names = [f"adaptive / {bins} / {rule}" for bins in ("dexseq-noaggreg", "junction") for rule in ("none", "isoform")]
    looks = choose_looks({name: tuple(name.split(" / ")) for name in names}, [*"abc"], names, only_lines=True).methods
    assert len({(look.dash, look.weight) for look in looks.values()}) == 4
    assert looks[names[0]].dash == looks[names[1]].dash != looks[names[2]].dash
    scores = Scores.model_construct(methods=names, runs=[Run.model_construct()])
    assert plain_name(scores, names[1]).endswith(" / Exon bins / Isoform prefilter")


def test_results_are_scored_against_their_own_truth(tmp_path):
    def analysed(seed, method):
        study, out = tmp_path / str(seed), tmp_path / f"{method}-{seed}"
        call("simulate", "--genes", 200, "--expression-genes", 40, "--seed", seed, "--out", study)
        call(
            "run",
            "--samples",
            study / "samples.tsv",
            "--counts",
            study / "counts.tsv",
            "--method",
            method,
            "--out",
            out,
        )
        return out

    scoring = ["evaluate", "--truth", tmp_path / "1" / "truth.tsv", "--out", tmp_path / "scores", "--results"]
    expression = analysed(1, "limma-trend")
    assert "scored against 'expression_status'" in call(*scoring, expression)
    assert overall(tmp_path / "scores")[["tp", "fn"]].sum(axis=None) == 40
    assert "different truths" in call(*scoring, expression, analysed(1, "limma"), ok=False)
    assert "another counts.tsv" in call(*scoring, analysed(2, "limma"), ok=False)


def test_the_server_queues_nothing_that_cannot_work(explorer):
    context, result = explorer.context, result_of("isoforms")

    first, second = (
        simulations.create_simulation(
            context, simulations.SimulationRequest(name=f"Seed {seed}", scenario=Scenario(seed=seed, genes=20))
        ).id
        for seed in (1, 2)
    )
    data = simulations.simulated_dataset(context, second).id
    study = items.create_item(context, analysis.KIND, "Study", result.record.settings, [data], summary=result.record).id
    with pytest.raises(InputError, match="comes from another simulation, 'Seed 2'"):
        evaluations.create_evaluation(context, evaluations.EvaluationRequest(simulation_id=first, analysis_ids=[study]))
    write_result(result, items.item_folder(context, study) / RESULT_FILE)
    with pytest.raises(InputError, match="cannot have 5 replicates"):
        reliability.create_check(context, reliability.CheckRequest(analysis_id=study, replicates=[5]))
    for simulation in (first, second):
        items.delete_item(context, simulation, dependents=True)

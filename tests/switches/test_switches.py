"""Switches whose mechanisms and consequences are known, through the engine, the command, REST and the pages."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from click.testing import CliRunner
from scipy.stats import binomtest

from app.cli import dtu
from app.server import create_app
from dtu_engine.analysis.pipeline import analyse
from dtu_engine.annotation.read import read_annotation
from dtu_engine.errors import InputError
from dtu_engine.events.catalogue import find_events
from dtu_engine.inputs import Inputs
from dtu_engine.proteins.files import ProteinFiles
from dtu_engine.proteins.predictions import read_predictions
from dtu_engine.readers.study import read_study
from dtu_engine.results.file import open_result
from dtu_engine.results.rows import Thresholds, hits, table_at
from dtu_engine.results.store import write_result
from dtu_engine.results.switches import SwitchFilter, switch_rows, switches_of
from dtu_engine.settings import Settings
from dtu_engine.switches.changes import CHANGES
from dtu_engine.switches.doubts import Side, doubts
from dtu_engine.switches.find import with_switches
from dtu_engine.switches.forms import is_foreign, two_forms
from dtu_engine.switches.summary import summarise
from dtu_engine.views.methods_text import describe_methods
from dtu_engine.views.structures import Structure
from tests.backend.servers import in_process
from tests.explorer.studies import components, draw
from tests.switches import studies


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("switches")
    studies.write_genome(folder)
    studies.write_counts(folder, studies.planted() | {80: ("main", "skip")}, few_reads=[80])
    return folder


def files(folder):
    return ProteinFiles(genome=folder / "genome.fa", domains=[folder / "pfam.txt"])


@pytest.fixture(scope="module")
def dataset(folder):
    return read_study(
        Inputs(samples=folder / "samples.tsv", counts=folder / "counts.tsv", annotation=folder / "genes.gtf")
    )


@pytest.fixture(scope="module")
def result(dataset, folder):
    return with_switches(analyse(dataset), files(folder))


def changes(row):
    return {name: row[name] for name in CHANGES if row[name] not in ("", "same")}


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (0, {"polya_site": "proximal", "utr3": "shorter"}),
        (2, {"polya_site": "distal", "utr3": "longer"}),
        (8, {"skipping": "included", "nmd": "gained", "cds": "shorter"}),
        (16, {"skipping": "skipped", "cds": "shorter", "domains": "lost"}),
        (18, {"skipping": "included", "cds": "longer", "domains": "gained"}),
        (24, {"start_site": "upstream", "utr5": "longer"}),
        (32, {}),
        (34, {}),
    ],
)
def test_each_switch_is_described_alike_on_both_strands(result, first, expected):
    table = result.switches.table.set_index("gene_id")
    for gene in (first, first + 1):
        row = table.loc[f"G{gene}"]
        assert (row["losing"], row["gaining"]) == tuple(f"G{gene}.{name}" for name in studies.planted()[gene])
        assert changes(row) == expected
        assert row["doubtful"] == ("" if expected else "fragment")
    start, end = studies.place(17, 300, 390)
    assert table.loc["G17", ["regions_lost", "cds_change", "domains_lost"]].tolist() == [
        f"{start + 1}-{end}",
        -90,
        "<b>Box</b>",
    ]


def test_planted_trends_lead_the_summary_and_nothing_is_significant_without_them(result):
    table, contrasts = result.switches.table, result.switches.directed
    summary = summarise(table, contrasts).set_index("change")
    assert set(summary.index[:3]) == {"nmd", "utr3", "polya_site"}
    assert summary.loc["nmd", ["up", "down"]].tolist() == summary.loc["utr3", ["down", "up"]].tolist() == [22, 4]
    exact = binomtest(22, 26)
    assert np.allclose(
        summary.loc["nmd", ["p_value", "share_low", "share_high"]].tolist(), [exact.pvalue, *exact.proportion_ci()]
    )
    assert summary["q_value"].iloc[:3].max() < 0.01
    plain = summarise(table[table["gene_id"].isin([f"G{gene}" for gene in studies.background()])], contrasts)
    assert len(plain) == len(summary) and plain["q_value"].min() > 0.5


def test_without_a_genome_nothing_is_claimed_of_a_frame_that_is_not_annotated(result):
    row = with_switches(result).switches.table.set_index("gene_id").loc["G8"]
    assert (row["skipping"], row["nmd"], row["domains"]) == ("included", "", "")


def test_few_reads_and_alike_isoforms_are_doubted_and_rank_low(result):
    table = result.switches.table.set_index("gene_id")
    assert table.loc["G80", "doubtful"] == "few reads"
    assert table.loc["G80", "delta_bound"] < table.loc[[f"G{gene}" for gene in range(76)], "delta_bound"].min()
    one, shifted = Structure([(0, 2000), (3000, 5000)]), Structure([(0, 2000), (3003, 5000)])
    assert doubts(Side("a", 50, one), Side("b", 50, shifted), True)["doubtful"] == "alike"
    assert doubts(Side("a", 500, one), Side("b", 500, shifted), True)["doubtful"] == ""
    assert doubts(Side("a", 50, one), Side("b", 50, shifted), False)["doubtful"] == ""


def test_isoforms_that_a_tool_counted_in_long_reads_are_not_doubted_as_alike(result, monkeypatch):
    monkeypatch.setattr("dtu_engine.switches.doubts.FEW_TELLING_READS", 10**6)
    for tool, doubted in (("count table", True), ("bambu", False)):
        record = result.record.model_copy(
            update={"imported": result.record.imported.model_copy(update={"format": tool})}
        )
        assert (with_switches(replace(result, record=record)).switches.table["doubtful"] == "alike").any() == doubted


def test_the_methods_paragraph_names_the_genome_and_the_search(result):
    read = describe_methods(result.record, switches=result.switches).paragraph
    assert "predicted from genome.fa" in read and "taken from pfam.txt" in read and "HMMER" not in read
    searched = describe_methods(result.record, switches=replace(result.switches, searched=["pfam.txt"])).paragraph
    assert "searching pfam.txt with HMMER" in searched and "taken from" not in searched


def test_events_say_what_happens_to_the_frame(dataset, folder):
    table = with_switches(analyse(dataset, Settings(bins="event")), files(folder)).switches.table
    for gene, span, expected in [
        *((gene, (500, 560), ["included", "kept", "gained", "gained", ""]) for gene in (8, 9)),
        *((gene, (300, 390), ["skipped", "kept", "same", "same", "<b>Box</b>"]) for gene in (16, 17)),
    ]:
        start, end = studies.place(gene, *span)
        row = table[(table["regions_gained"] + table["regions_lost"]) == f"{start + 1}-{end}"].iloc[0]
        assert row[["skipping", "frame", "early_stop", "nmd", "domains_hit"]].tolist() == expected


def test_a_bin_is_set_against_the_best_isoform_without_it_in_that_place_alone():
    best = Structure([(0, 100), (200, 300), (400, 500), (600, 700)])
    other = Structure([(0, 100), (200, 251), (600, 900)])
    skipped = Structure([(0, 100), (200, 300), (600, 900)])
    forms = two_forms({"start": 400, "end": 450}, False, [best, other, skipped])
    assert forms.included is best and forms.excluded.exons == [(0, 100), (200, 300), (600, 700)]
    assert two_forms({"start": 300, "end": 600}, True, [best, skipped]).included.exons == forms.excluded.exons
    assert two_forms({"start": 0, "end": 50}, False, [best, other]) is None
    assert is_foreign({"exclusion_introns": "311-590"}, [best]) and not is_foreign(
        {"exclusion_introns": "301-590"}, [best]
    )


def test_incomplete_ends_make_no_sites_and_no_events(dataset, tmp_path):
    for bins, sites in (
        ("polya", [{"short"}, {"main", "poison", "skip", "promoter"}]),
        ("tss", [{"promoter"}, {"main", "short", "poison", "skip"}]),
    ):
        found = with_switches(analyse(dataset, Settings(bins=bins)))
        members = found.features.query("gene_id == 'G1'")["transcripts"].str.replace("G1.", "").str.split(",")
        assert sorted(map(set, members), key=len) == sites
    assert changes(found.switches.table.set_index("gene_id").loc["G25"]) == {"start_site": "upstream"}
    for tag, expected in (("basic", ["AL"]), ("mRNA_end_NF", [])):
        exons = [("a", 1, 100, "basic"), ("a", 901, 999, "basic"), ("b", 1, 100, tag), ("b", 401, 500, tag)]
        lines = (
            f'1\tx\texon\t{a}\t{b}\t.\t+\t.\tgene_id "g"; transcript_id "{id}"; tag "{t}";\n' for id, a, b, t in exons
        )
        (tmp_path / "two.gtf").write_text("".join(lines))
        assert find_events(read_annotation(tmp_path / "two.gtf")).features["feature_type"].tolist() == expected


def test_thresholds_follow_any_called_feature_and_any_q(result, tmp_path):
    genes, features = result.genes.copy(), result.features.copy()
    largest = features.assign(size=features["delta_usage"].abs()).groupby("gene_id", sort=False)["size"].max()
    assert np.allclose(genes["delta_usage"].abs(), largest)
    genes.loc[0, ["delta_usage", "q_value", "switch"]] = np.float32(0.01), 0.08, False
    write_result(replace(result, genes=genes), tmp_path / "result")
    stored, loose = open_result(tmp_path / "result"), Thresholds(q=0.1, effect=0.5)
    assert hits(stored, "genes", loose)[0] and not hits(stored, "genes", Thresholds(effect=0.5))[0]
    assert table_at(stored, "genes", loose)["switch"][0] and not table_at(stored, "genes", Thresholds())["switch"][0]


def test_a_result_stored_without_switches_or_flags_gets_them_from_its_gene_models(result, tmp_path):
    models = result.annotation.transcripts.drop(columns=["tags", "support_level", "cds_phase"])
    write_result(
        replace(result, switches=None, annotation=replace(result.annotation, transcripts=models)), tmp_path / "old"
    )
    stored = open_result(tmp_path / "old")
    assert len(switch_rows(stored, SwitchFilter(change=["utr3=shorter"]))) == 22
    assert "0.1.0" in switches_of(stored).notes[0].text


def test_the_commands_write_their_files_and_a_wrong_genome_costs_no_analysis(folder, tmp_path):
    given = ["--annotation", folder / "genes.gtf", "--genome", folder / "genome.fa", "--domains", folder / "pfam.txt"]
    study = ["--samples", folder / "samples.tsv", "--counts", folder / "counts.tsv"]

    def run(*words):
        return CliRunner().invoke(dtu, [str(word) for word in words])

    assert run("annotate", *given, "--out", tmp_path / "all").exit_code == 0
    isoforms = pd.read_csv(tmp_path / "all/isoforms.tsv", sep="\t", index_col=0)
    columns = ["cds_source", "protein_length", "utr5_length", "nmd", "incomplete_end"]
    assert isoforms.loc["G1.main", columns].tolist() == ["annotation", studies.RESIDUES, 60, False, False]
    assert isoforms.loc["G1.poison", columns].tolist() == ["annotated start", 61, 60, True, False]
    assert ">G1.poison\nM" in (tmp_path / "all/proteins.fa").read_text()
    assert run("run", *study, *given, "--report", "--out", tmp_path / "run").exit_code == 0
    assert (pd.read_csv(tmp_path / "run/switches.tsv", sep="\t")["nmd"] == "gained").sum() == 22
    assert (
        "chr1\t{}\t{}\tSym17|lost|treated_vs_control".format(*studies.place(17, 300, 390))
        in (tmp_path / "run/changed_regions.bed").read_text()
    )
    report = (tmp_path / "run/report.html").read_text()
    assert "NMD gained (22 genes against 4" in report and "--genome" in report and "<b>Box" not in report
    (tmp_path / "other.fa").write_text(">1\n" + "ACGT" * 70_000)
    refused = run("run", *study, *given[:2], "--genome", tmp_path / "other.fa", "--out", tmp_path / "kept")
    assert refused.exit_code == 1 and "does not fit the annotation" in refused.output
    assert (tmp_path / "kept/genes.tsv").exists() and not (tmp_path / "kept/switches.tsv").exists()


@pytest.mark.parametrize(
    ("name", "tool", "expected"),
    [
        ("quant/isoformswitch-example/pfam_results.txt.gz", "pfam_scan", {"domain"}),
        ("quant/isoformswitch-example/signalP_results.txt.gz", "SignalP", {"signal peptide"}),
        ("quant/isoformswitch-example/DeepTMHMM.gff3.gz", "DeepTMHMM", {"signal peptide", "membrane segment"}),
        ("quant/isoformswitch-example/iupred2a_result.txt.gz", "IUPred", {"disordered region"}),
        ("tools/interproscan/annie_sample.tsv.gz", "InterProScan", {"domain"}),
    ],
)
def test_other_tools_output_is_read(shared, name, tool, expected):
    found = read_predictions(shared / name)
    assert found.tool == tool and {part.kind for part in found.parts} >= expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene\tvalue\n", "no domain file"),
        ("# pfam_scan.pl\nG1.main 5\n", "line 2: 'G1.main 5' is no row of pfam_scan"),
        ("# pfam_scan.pl\nP1 1 9 1 9 PF1 A Domain 1 9 9 4 1 1 x\n", "names no transcript of the annotation"),
        ("HMMER3/f\nNAME  cut short\n", "damaged or incomplete HMM library"),
    ],
)
def test_bad_domain_files_are_refused(result, folder, tmp_path, text, message):
    (tmp_path / "bad").write_text(text)
    with pytest.raises(InputError, match=message):
        with_switches(result, ProteinFiles(genome=folder / "genome.fa", domains=[tmp_path / "bad"]))


def test_silence_of_a_domain_file_is_no_loss_where_the_isoform_codes_for_the_domain(result, folder, tmp_path):
    lines = (folder / "pfam.txt").read_text().splitlines(keepends=True)
    (tmp_path / "some.txt").write_text("".join(line for line in lines if not line.startswith("G1.short")))
    table = with_switches(result, ProteinFiles(domains=[tmp_path / "some.txt"])).switches.table.set_index("gene_id")
    assert table.loc[["G0", "G1", "G17"], "domains"].tolist() == ["same", "", "lost"]


def test_the_library_rest_and_pages(folder, tmp_path):
    with in_process(tmp_path / "data", create=create_app) as api:

        def made(path, *names, **more):
            uploads = [api.upload(name, (folder / name).read_bytes()) for name in names]
            return api.make(path, {"name": "it"} | ({"files": {"uploads": uploads}} if names else {}) | more)

        genome, domains = made("/genomes", "genome.fa"), made("/domain-files", "pfam.txt")
        data = made("/datasets", "samples.tsv", "counts.tsv", "genes.gtf")
        base = f"/analyses/{made('/analyses', dataset_id=data, genome_id=genome, domain_ids=[domains])}"
        assert genome in api.ok("GET", f"{base}/repeat")["rest_call"]
        page = api.ok("GET", f"{base}/switches?change=domains=lost&doubtful=hide&sort=gene_name")
        assert [row["gene_name"] for row in page["rows"]] == ["Sym16", "Sym17", "Sym20", "Sym21"]
        assert api.ok("GET", f"{base}/switches/summary")[0]["change"] == "nmd"
        proteins = api.http.get(f"/api{base}/switches/files/proteins.fa?search=Sym17").text
        assert [line for line in proteins.split() if line[0] == ">"] == [">G17.main", ">G17.skip"]
        assert api.http.get(f"/api{base}/switches?change=nonsense").status_code == 422
        for address, words, graph in [
            (f"{base}/switches?change=nmd%3Dgained", "22 genes, 0 of them doubtful", "switches-summary"),
            (f"{base}/genes/G17", "domain lost (<b>Box</b>)", "gene-proteins"),
            (f"{base}/genes/G33", "G33.piece is an incomplete model of 270 nt", "gene-model"),
            ("/proteins", "pfam_scan: 360 features", None),
        ]:
            found = list(components(draw(api.http, address).json()["response"]["page"]))
            assert words.lower() in json.dumps(found).lower()
            figures = {part["props"]["id"]: part["props"]["figure"] for part in found if part["type"] == "Graph"}
            if graph:
                assert go.Figure(figures[graph]).data and "<b>Box" not in json.dumps(figures)
                assert api.http.get(figures[graph]["layout"]["meta"]["source"]).status_code == 200

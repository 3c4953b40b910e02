"""Every kind of figure, from real genes under the long names that labs give their groups and samples."""

import ast
import json
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import plotly.graph_objects as go

import app
from app import exhibits
from app.figures import comparison, evaluation
from app.pages.analysis.frame import TABS
from backend.services import analyses
from backend.services.results import open_analysis
from dtu_engine import Dataset, Inputs, Settings, analyse, read_study
from dtu_engine.comparison.lineup import line_up
from dtu_engine.comparison.measures import agreement
from dtu_engine.comparison.options import Comparing
from dtu_engine.evaluation import metrics
from dtu_engine.evaluation.against_truth import line_up_with_truth
from dtu_engine.evaluation.results import read_results
from dtu_engine.evaluation.truth import read_truth
from dtu_engine.proteins.files import ProteinFiles
from dtu_engine.reliability.options import Resampling
from dtu_engine.reliability.resampling import check_reliability
from dtu_engine.results.gene import load_gene
from dtu_engine.results.plots import PlotQuery
from dtu_engine.results.rows import Thresholds
from dtu_engine.switches.find import with_switches
from tests.comparison.cases import member
from tests.core.studies import counts_of, sheet, switching_genes
from tests.explorer.studies import components, draw, install, result_of

_APP = Path(app.__file__).parent
_RESULTS = [
    "Adaptive, isoforms, knock-down of SRSF1 for 48 hours",
    "Adaptive, splicing events, knock-down of SRSF1 for 48 hours",
    "DEXSeq, exon bins, knock-down of SRSF1 for 48 hours",
    "rmats_turbo_output_2024_final",
]


def figure_functions():
    """Each function that returns a figure, as its file and name."""
    return {
        (path, node.name)
        for path in (_APP / "figures").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.FunctionDef) and node.returns and "go.Figure" in ast.unparse(node.returns)
    } - {(_APP / "figures" / "theme.py", "message_figure")}


@contextmanager
def watching_figures():
    """Gives a set that gathers the functions that make a figure. A message in place of one does not count."""
    seen, make = set(), go.Figure.__init__

    def noting(*arguments, **options):
        frames = traceback.walk_stack(sys._getframe())
        callers = [(Path(frame.f_code.co_filename), frame.f_code.co_name) for frame, _ in frames]
        if all(name != "message_figure" for _, name in callers):
            seen.update(callers)
        make(*arguments, **options)

    with patch.object(go.Figure, "__init__", noting):
        yield seen


def _with_long_names(folder, scratch, **inputs):
    table = pd.read_csv(folder / "samples.tsv", sep="\t")
    table["path"] = [folder / name for name in table.get("path", table["sample"])]
    table["sample"] = [f"2024-03-11_RNAseq_{name}_polyA_R1_sorted" for name in table["sample"]]
    table["condition"] = "Primary " + table["condition"] + " cells after 48 h"
    table.to_csv(scratch / "samples.tsv", sep="\t", index=False)
    return read_study(Inputs(samples=scratch / "samples.tsv", **inputs))


def of_analyses(site, shared, scratch, monkeypatch):
    """Every tab of an analysis of alignments and of one with proteins, and genes in each kind of feature."""

    def analysed(name, dataset, addresses, proteins=None, **settings):
        result = analyse(dataset, Settings(**settings))
        id = install(site.context, with_switches(result, proteins or ProteinFiles()))
        if dataset.alignments:
            dataset.alignments.save(scratch / id)
        for address in addresses:
            for part in components(draw(site.api.http, f"/analyses/{id}/{address}").json()["response"]["page"]):
                if part["type"] == "Graph" and (graph := part["props"]["id"]) not in shown:
                    shown.add(graph)
                    yield f"{name} {graph}", {"figures": [part["props"]["figure"]]}
                elif (page := part["props"].get("data-page")) and dataset.alignments:
                    yield f"{name} summary", site.api.http.get(page).raise_for_status().json()

    def alignments_folder(_context, id):
        return scratch / id if (scratch / id).exists() else None

    monkeypatch.setattr(analyses, "alignments_folder", alignments_folder)
    shown = set()  # Each graph is given once. A gene's summary holds its structure and usage again.
    tabs = [tab.slug for tab in TABS]
    abi1, fbxo31, sirv = (
        _with_long_names(shared / "bam" / folder, scratch, annotation=shared / "bam" / folder / annotation)
        for folder, annotation in (("encode-abi1", "annotation.gtf"), ("fbxo31", "FBXO31.gtf"), ("sirv", "SIRV.gtf"))
    )
    yield from analysed("SIRV6", sirv, ["genes/SIRV6?shown=all"], filter="none")
    yield from analysed("ABI1 bins", abi1, ["genes", "samples", "quality"], bins="dexseq", filter="none")
    yield from analysed("ABI1 events", abi1, ["events"], bins="event")
    yield from analysed("ABI1 modules", abi1, ["genes"], bins="module")
    yield from analysed("FBXO31", fbxo31, ["genes"])
    folder = shared / "quant" / "isoformswitch-example"
    cells = _with_long_names(folder, scratch, annotation=folder / "example.gtf.gz")
    proteins = ProteinFiles(genome=folder / "example_isoform_nt.fasta.gz", domains=[folder / "pfam_results.txt.gz"])
    yield from analysed("cells", cells, [*tabs, "genes/KLHL21"], proteins)


def of_other_models(context):
    """What only bootstraps, a negative-binomial model or a slope give, and a low figure under a tall legend."""
    sleuth, slope, dexseq, hostile = (
        open_analysis(context, install(context, result_of(name))) for name in ("sleuth", "slope", "bare", "hostile")
    )
    shown = [
        exhibits.gene_bootstraps(load_gene(sleuth, "Sym4", Thresholds()), 0),
        exhibits.gene_model(load_gene(hostile, "Sym4", Thresholds()), None),
        exhibits.gene_features(load_gene(slope, "Sym4", Thresholds())),
        *(exhibits.variances(result, PlotQuery())[-1] for result in (sleuth, dexseq)),
    ]
    return _pages({each.title: each.figure for each in shown})


def _pages(figures):
    return [(name, {"figures": [json.loads(figure.to_json())]}) for name, figure in figures.items()]


def of_reliability():
    study = Dataset(sheet("A" * 6 + "B" * 6), counts_of(switching_genes([False] * 6 + [True] * 6)))
    found = check_reliability(study, Settings(), Resampling(also=["limma", "edger"], draws=2)).findings
    return _pages({f"reliability {name}": each.figure for name, each in exhibits.reliability(found).items()})


def of_comparisons():
    rng, genes = np.random.default_rng(0), [f"G{number}" for number in range(9000)]
    q, kinds = np.linspace(0, 1, len(genes)) ** 3, rng.choice(list(comparison.EVENT_NAMES), len(genes))
    lineup = line_up(
        [member(name, pd.Series(q ** rng.lognormal(0, 0.7, len(q)), genes), event_type=kinds) for name in _RESULTS]
    )
    found, names = agreement(lineup, Comparing()), comparison.brief_names(_RESULTS)
    process = "regulation of alternative mRNA splicing via the spliceosome"
    sets = pd.DataFrame(
        {"set_id": "GO:0000381", "description": [f"{way} {process}" for way in ("positive", "negative")] + ["binding"]}
    ).assign(hits=[40, 9, 300], size=900, expected=3.0, fold=[13, 3, 1.1], p_value=1e-4, q_value=[1e-9, 0.01, 0.9])
    leading = sets.reset_index(names="row").merge(pd.DataFrame({"result": _RESULTS}), "cross")
    return _pages(
        {
            "intersections": comparison.upset(found),
            "event types": comparison.event_mix(found),
            "agreement": comparison.agreement_matrix(names, found.overlap, "Shared"),
            "gene sets": comparison.best_sets(sets),
            "gene sets by result": comparison.sets_by_result(leading, _RESULTS),
        }
    )


def of_scores(shared):
    folder = shared / "results" / "icobra"
    results = read_results(folder / "cobradata_example_results.txt")
    names = [f"Adaptive / Exon bins / {rule} prefilter" for rule in ("Isoform", "Love et al.", "No")]
    truth = read_truth(folder / "cobradata_example_truth.txt")
    scored = line_up_with_truth(truth, dict(zip(names, results.values(), strict=True)))
    summary, curves = metrics.summary(scored, ["expr_cat"], [0.05]), metrics.curves(scored, [], most_points=50)
    parts = {name: tuple(name.split(" / ")) for name in names}
    looks = evaluation.choose_looks(parts, ["Method", "Features", "Filter"], names)
    return _pages(
        {
            "FDR and TPR": evaluation.fdr_tpr(summary, None, looks),
            "ROC": evaluation.roc(curves, looks),
            "false discoveries": evaluation.false_discoveries(curves, looks),
            "type I error": evaluation.type_one_error(summary, looks),
            "shared calls": evaluation.overlap(metrics.overlap(scored, 0.05)),
        }
    )

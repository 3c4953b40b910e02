"""rMATS tables, LeafCutter's counts and junction files."""

import numpy as np
import pandas as pd
import pytest

from dtu_engine.annotation.read import read_annotation
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.errors import InputError
from dtu_engine.events.catalogue import find_events
from dtu_engine.inputs import Inputs
from dtu_engine.readers.study import preview_study, read_study
from tests.readers.studies import ROWS, SAMPLES, by_id, gtf_row, load, notes, write

FLANKS = {"upstreamES": 0, "upstreamEE": 100, "downstreamES": 900, "downstreamEE": 1000}
LONG = ("longExonStart_0base", "longExonEnd", "shortES", "shortEE", "flankingES", "flankingEE")
FIRST, LAST = (0, 100), (900, 1000)
EVENTS = {
    "SE": ({"exonStart_0base": 300, "exonEnd": 400} | FLANKS, [FIRST, (300, 400), LAST], [FIRST, LAST]),
    "MXE": (
        {"1stExonStart_0base": 300, "1stExonEnd": 400, "2ndExonStart_0base": 500, "2ndExonEnd": 600} | FLANKS,
        [FIRST, (300, 400), LAST],
        [FIRST, (500, 600), LAST],
    ),
    "RI": ({"riExonStart_0base": 0, "riExonEnd": 1000} | FLANKS, [(0, 1000)], [FIRST, LAST]),
    "A5SS": (dict(zip(LONG, (0, 150, *FIRST, *LAST), strict=True)), [(0, 150), LAST], [FIRST, LAST]),
    "A3SS": (dict(zip(LONG, (850, 1000, *LAST, *FIRST), strict=True)), [FIRST, (850, 1000)], [FIRST, LAST]),
}


def rmats(folder, kinds=("SE",), **changes):
    for kind in kinds:
        row = {"ID": 7, "GeneID": kind, "geneSymbol": "NA", "chr": "chr1", "strand": "+"} | EVENTS[kind][0]
        row |= {"IJC_SAMPLE_1": "80,60", "SJC_SAMPLE_1": "10,0", "IJC_SAMPLE_2": "20,0", "SJC_SAMPLE_2": "40,0"}
        row |= {"IncFormLen": 200, "SkipFormLen": 100, "PValue": 1, "FDR": 1} | changes
        write(folder / f"{kind}.MATS.JC.txt", pd.DataFrame([row, row | {"IJC_SAMPLE_2": "5,5", "GeneID": "other"}]))


def test_rmats_needs_no_sheet_and_its_events_are_named_as_in_an_annotation(tmp_path):
    rmats(tmp_path / "run", EVENTS)
    dataset = load(tmp_path / "run", None)
    assert dataset.samples["condition"].tolist() == ["SAMPLE_2"] * 2 + ["SAMPLE_1"] * 2
    counts = dataset.counts.select((dataset.counts.features["gene_id"] != "other").to_numpy())
    np.testing.assert_allclose(counts.usage(), [[0.2, np.nan, 0.8, 1]] * 5)
    np.testing.assert_array_equal(counts.totals(), [[60, 0, 90, 60]] * 5)
    rows = [
        gtf_row(f"{kind}.{number}", kind, start + 1, end)
        for kind, (_, *forms) in EVENTS.items()
        for number, exons in enumerate(forms)
        for start, end in exons
    ]
    expected = find_events(read_annotation(write(tmp_path / "genes.gtf", "".join(rows)))).features
    shared = ["feature_id", "feature_type", "start", "end", "inclusion_introns", "exclusion_introns"]
    assert sorted(counts.features[shared].to_numpy().tolist()) == sorted(expected[shared].to_numpy().tolist())


def test_rmats_s_added_chr_makes_no_second_gene(tmp_path):
    rmats(tmp_path)
    write(tmp_path / "genes.gtf", gtf_row("T", "SE", 1, 100, chrom="1", more=' gene_name "N";'))
    assert load(tmp_path, None).counts.features.loc[0, ["gene_id", "gene_name"]].tolist() == ["SE", "N"]


def test_rmats_runs_are_joined_by_a_sheet_of_groups_and_positions(tmp_path):
    rmats(tmp_path / "a", ["SE", "RI"])
    rmats(tmp_path / "b", IJC_SAMPLE_1="1,2")
    rows = [
        {"sample": f"{run}{group}", "condition": group, "line": run, "rmats_group": group, "position": "2"}
        for run in "ba"
        for group in "12"
    ]
    for sheet in (rows, preview_study(Inputs(folder=tmp_path), rows).sheet):
        dataset = load(tmp_path, sheet)
        assert list(dataset.samples) == ["condition", "line"] and dataset.counts.samples == ("b1", "b2", "a1", "a2")
        assert dataset.counts.layers["reads"].tolist() == [[2, 0, 60, 0], [2, 5, 60, 5]]
    assert preview_study(Inputs(folder=tmp_path)).suggested


def test_rmats_counts_that_a_spreadsheet_ran_together_are_refused(tmp_path):
    rmats(tmp_path, SJC_SAMPLE_1="10000")
    with pytest.raises(InputError, match="line 2, column 'SJC_SAMPLE_1': '10000' is not 2 counts"):
        load(tmp_path, None)


@pytest.mark.parametrize("name", ["rmats3-ls2/MXE.MATS.JunctionCountOnly", "rmats-indisulam/A375/RI.MATS.JCEC"])
def test_psi_is_the_inclusion_level_of_real_rmats_tables(shared, name):
    path = shared / "tools" / f"{name}.txt.gz"
    table = pd.read_csv(path, sep="\t")
    table = table.iloc[np.argsort(pd.factorize(table["GeneID"])[0], kind="stable")]
    levels = (table["IncLevel2"] + "," + table["IncLevel1"]).str.replace("NA", "nan").str.split(",", expand=True)
    np.testing.assert_allclose(
        read_study(Inputs(counts=path), SERIAL).counts.usage(), levels.astype(float), atol=5.01e-4
    )


INTRONS = [(100, 300), (400, 900), (100, 900), (5000, 6000)]
READS = np.array([[30, 31, 10, 11], [32, 33, 12, 13], [5, 0, 40, 41], [9, 9, 9, 9]])
NAMES = [f"chr1:{start + 1}-{end}:+" for start, end in INTRONS]
LINES = {
    "regtools": lambda start, end, n: f"chr1 {start - 20} {end + 30} J {n} + 0 0 255,0,0 2 20,30 0,{end - start + 20}",
    "bed": lambda start, end, n: f"chr1 {start} {end} . {n} +",
    "star": lambda start, end, n: f"chr1 {start + 1} {end} 1 1 0 {n} 2 30",
    "star, saved by R or pandas": lambda start, end, n: f"chr1 {start + 1:e} {end} 1.0 1 0.0 {n} 2 30",
}


def junction_files(folder, form, introns=INTRONS):
    for sample, reads in zip(SAMPLES, READS.T, strict=True):
        lines = [LINES[form](*intron, n) for intron, n in zip(introns, reads, strict=True) if n]
        write(folder / f"{sample}.chr1.junc", "\n".join(lines).replace(" ", "\t"))


@pytest.mark.parametrize("form", LINES)
def test_junctions_without_an_annotation_are_tested_in_clusters(tmp_path, form):
    junction_files(tmp_path, form)
    assert not preview_study(Inputs(folder=tmp_path), ROWS).problems
    dataset = load(tmp_path)
    assert dataset.counts.kind == "junction" and dataset.counts.gene_ids.tolist() == ["chr1:101-900"]
    np.testing.assert_array_equal(by_id(dataset.counts).loc[NAMES[:3]], READS[:3])
    assert "are rare or have no alternative" in notes(dataset)


@pytest.mark.parametrize("fractions", [False, True])
def test_leafcutter_keeps_its_clusters_or_takes_the_annotation_s_genes(tmp_path, fractions):
    lines = [
        " ".join([f"chr1:{start}:{end + 1}:clu_1_+", *(f"{n}/99" if fractions else str(n) for n in reads)])
        for (start, end), reads in zip(INTRONS[:3], READS, strict=False)
    ]
    write(tmp_path / "x_perind.counts.gz", "\n".join([" ".join(["chrom"] * fractions + SAMPLES), *lines]))
    counts = load(tmp_path).counts
    assert counts.gene_ids.tolist() == ["chr1:clu_1_+"]
    np.testing.assert_array_equal(by_id(counts).loc[NAMES[:3]], READS[:3])
    write(tmp_path / "genes.gtf", "".join(gtf_row("T", "G", start + 1, end) for start, end in EVENTS["SE"][1]))
    features = load(tmp_path).counts.features
    assert set(features["gene_id"]) == {"G"} and features["novel"].tolist() == [False, False, True]

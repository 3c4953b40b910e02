"""Simulations, benchmarks and evaluations, in the browser and over REST."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.overlaps import text_faults
from tests.browser.sites import JOB
from tests.browser.steps import choose, click_at

HOSTILE = "<img src=x onerror=alert(1)>"


def test_from_the_form_to_a_gene_view(page, site):
    page.goto("/benchmarks")
    page.get_by_role("link", name="New simulation").first.click()
    page.get_by_label("Genes", exact=True).fill("300")
    page.get_by_label("Genes that switch").fill("30")
    page.locator(".mantine-MultiSelect-input").first.click()
    for method in ("Adaptive", "DEXSeq"):
        page.get_by_role("option", name=method, exact=True).click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Simulate and benchmark").click()
    points = page.locator("#scores-plot .scatterlayer .point")
    expect(points).to_have_count(12, timeout=JOB)
    item = page.url.rpartition("/")[2]

    page.locator("label", has_text="Adaptive").first.click()
    page.locator("label", has_text="Isoform prefilter").first.click()
    expect(points).to_have_count(3)
    click_at(page, points.last)
    wanted = {"method": "dexseq / none", "threshold": 0.1}
    false = site.api.ok("GET", f"/benchmarks/{item}/genes", params=wanted)
    (row,) = site.api.ok("GET", f"/benchmarks/{item}/summary", params=wanted)
    assert len(false) == row["fp"] > 1
    expect(page.get_by_text(f"DEXSeq / No filter at q ≤ 0.1: {len(false)} false positives.")).to_be_visible()

    page.get_by_placeholder("Split by").click()
    page.get_by_role("option", name="Usage difference").click()
    expect(page.locator("#scores-plot .annotation", has_text="usage difference")).to_have_count(3)
    assert not text_faults(page)
    for plot, words in [("ROC", "False positive rate"), ("False discoveries", "Top-ranked"), ("Overlap", "Jaccard")]:
        page.get_by_text(plot, exact=True).click()
        expect(page.locator("#scores-plot")).to_contain_text(words)
    page.reload()
    expect(page.locator("#scores-plot")).to_contain_text("Jaccard")

    page.goto(f"/benchmarks/{item}/genes/{false[0]['id']}?method=dexseq+%2F+none")
    page.get_by_role("button", name="Run it").click()
    expect(page.get_by_role("heading", name=false[0]["gene_name"])).to_be_visible(timeout=JOB)
    analysis = site.api.ok("POST", f"/benchmarks/{item}/analyses", {"method": "dexseq / none"})
    assert f"/analyses/{analysis['id']}/genes/" in page.url

    simulation = site.api.ok("GET", f"/benchmarks/{item}")["parents"][0]["id"]
    request = {"simulation_id": simulation, "analysis_ids": [analysis["id"]], "benchmark_ids": [item]}
    rows = site.api.ok("GET", f"/evaluations/{site.api.make('/evaluations', request)}/summary?threshold=0.1")
    assert len(rows) == 5 and rows[0] == pytest.approx(row | {"method": analysis["name"]})
    assert site.api.get(f"/simulations/{simulation}/files/truth.tsv").text.startswith("gene_id\t")
    assert site.api.get(f"/simulations/{simulation}/files/dataset").status_code == 404
    assert site.api.get(f"/benchmarks/{item}/summary?stratify=gene_name").status_code == 422
    page.goto(f"/simulations/{simulation}")
    expect(page.get_by_role("link", name="annotation.gtf")).to_be_visible()


def test_uploaded_results_stay_text(page, tmp_path):
    truth, results = tmp_path / "my truth.csv", tmp_path / "results.tsv"
    truth.write_text(f"gene,status,kind\n{HOSTILE},0,<b>a</b>\ng2,1,<b>a</b>\ng3,1,b\ng4,0,b\n")
    results.write_text(f"gene\t{HOSTILE}:P\tranked:score\n{HOSTILE}\t0.001\t1\ng2\t0.002\t3\ng3\tNA\t2\n")
    page.goto("/evaluations/new")
    choose(page, truth, results)
    expect(page.get_by_label("Truth table").first).to_have_value("my truth.csv")
    page.get_by_role("button", name="Score", exact=True).click()
    page.locator("#scores-plot").wait_for(timeout=JOB)
    expect(page.locator("#scores-plot .legend")).to_contain_text(HOSTILE)
    expect(page.locator("#outcomes-genes")).to_contain_text(f"{HOSTILE} at q ≤ 0.05: 1 false positive.")
    page.goto(re.sub(r"\?.*", "", page.url) + "?split=kind&plot=type1")
    expect(page.locator("#scores-plot .annotation").first).to_have_text("kind: <b>a</b>")


def test_a_preset_fills_the_form(page):
    page.goto("/simulations/new")
    page.get_by_label("Genes that switch").fill("7")
    page.get_by_label("Preset").first.click()
    page.get_by_role("option", name="Gene counts: 1,250 genes up").click()
    expect(page.get_by_label("Genes", exact=True)).to_have_value("12500")
    expect(page.get_by_label("Replicates")).to_have_value("5")
    expect(page.get_by_label("Genes that switch")).to_have_value("7")

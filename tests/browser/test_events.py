"""Splicing events from imported transcripts: the form, the events page and REST."""

import re

from playwright.sync_api import expect

from tests.browser.sites import JOB
from tests.browser.steps import pick, plan, press, run


def test_from_transcripts_to_an_event_and_its_gene(page, site):
    api = site.api
    simulation = api.make("/simulations", {"scenario": {"genes": 200, "dtu_genes": 30}})
    dataset = api.make("/datasets", {"name": "Events", "source_id": simulation})
    page.goto(f"/analyses/new?dataset={dataset}")
    page.get_by_text("Other methods").click()
    least_change = page.get_by_label("Least change in PSI")
    expect(least_change).to_be_hidden()
    page.get_by_role("radio", name=re.compile("^rMATS")).check()
    least_change.fill("0.2")
    page.get_by_role("radio", name=re.compile("^Adaptive")).check()
    expect(least_change).to_be_hidden()
    pick(page, "What to test", re.compile("^Splicing events"))
    plan(page).to_contain_text(re.compile("Adaptive.*Splicing events"))
    analysis = run(page)
    assert api.ok("GET", f"/analyses/{analysis}")["settings"]["min_delta"] is None
    types = {row["type"]: row for row in api.ok("GET", f"/analyses/{analysis}/event-types")}
    skipped = types["SE"]
    assert 0 < skipped["called"] < skipped["tested"] <= skipped["events"]

    press(page, "Share")
    expect(page.get_by_role("link", name="The report")).to_be_visible()  # Without accounts there are no links.
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Events", exact=True).click(timeout=JOB)
    expect(page.locator("#events-types")).to_contain_text(f"Skipped exon ({skipped['tested']} tested)")
    assert skipped["up"] + skipped["down"] == skipped["called"] > 0
    pick(page, "Type", "Retained intron")
    page.locator("#events-table").get_by_role("link", name=re.compile(r"^RI\d")).nth(1).click()
    expect(page.get_by_text(": retained intron")).to_be_visible()
    expect(page.locator("#events-psi .point").first).to_be_visible()
    pick(page, "Type", "Skipped exon")
    expect(page.get_by_role("heading", name=": skipped exon")).to_be_visible()
    page.get_by_role("link", name="Show in the gene").click()
    expect(page.locator("#gene-measure")).to_contain_text("PSI")

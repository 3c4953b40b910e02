"""From an analysis's overview to its reliability check, and the same check over REST."""

from playwright.sync_api import expect

from tests.browser.sites import JOB


def test_one_button_checks_an_analysis(page, site):
    api = site.api
    simulation = api.make("/simulations", {"scenario": {"genes": 300, "dtu_genes": 40, "replicates": 6}})
    dataset = api.make("/datasets", {"name": "Six against six", "source_id": simulation})
    analysis = api.make("/analyses", {"dataset_id": dataset})
    assert api.get(f"/analyses/{analysis}/reliability").status_code == 404

    page.goto(f"/analyses/{analysis}")
    page.get_by_role("link", name="Check reliability").click()
    page.get_by_role("button", name="Check reliability").wait_for()
    page.evaluate("dtu.fetchAhead(location.href, 60000)")  # As the pointer does on a tab that was clicked at once.
    page.get_by_role("button", name="Check reliability").click()
    expect(page.locator("#reliability-recall .point")).to_have_count(3, timeout=JOB)
    found = api.ok("GET", f"/analyses/{analysis}/reliability")
    sentence = found["summary"][0]["text"]
    expect(page.get_by_text(sentence)).to_be_visible()

    best = page.locator("#reliability-hits a").first
    top_isoform = page.locator('#reliability-hits [row-index="0"] [col-id="top_feature"]')
    expect(top_isoform).to_contain_text(f"{best.inner_text()}-2")
    best.click()
    expect(page.get_by_text("was called in 100% of 10 draws with 5 replicates")).to_be_visible()
    page.goto(f"/analyses/{analysis}")
    expect(page.get_by_text(sentence)).to_be_visible()
    report = api.get(f"/analyses/{analysis}/report.html").text
    assert sentence in report and "Reads or replicates?" in report
    assert api.get(f"/analyses/{analysis}/reliability/subsets.tsv").text.startswith("method\treplicates")

    (check,) = api.ok("GET", "/reliability", params={"parent": analysis})
    page.goto(f"/reliability/{check['id']}")
    expect(page.locator("#reliability-hits")).to_be_visible()

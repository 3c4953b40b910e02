"""Designs built from the form's questions, with no formula."""

import re

import pytest
from playwright.sync_api import expect

from backend.kinds import analysis
from backend.services import items
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate
from tests.browser.sites import JOB
from tests.browser.steps import choose, pick, plan, press, run


@pytest.fixture
def visits(tmp_path):
    """Patients and controls at four visits."""
    simulate(Scenario(genes=300, dtu_genes=30, samples_per_donor=4)).write(tmp_path)
    return tmp_path / "samples.tsv", tmp_path / "counts.tsv"


def test_a_time_course_of_donors_from_plain_questions(page, site, visits):
    page.goto("/")
    choose(page, *visits)
    plan(page).to_contain_text("It rests on 24 samples")
    pick(page, "Which samples share a donor", "donor")
    plan(page).to_contain_text("6 donors, each counted once")
    pick(page, "What the change may depend on", "visit")
    pick(page, "Type of visit", re.compile("^A curve"))
    plan(page).to_contain_text(re.compile("difference in the course over 'visit'.*6 donors, each compared with itself"))
    made = items.get_item(site.context, run(page), analysis.KIND)
    assert made.settings.design == "~ (1|donor) + spline(visit) * condition"
    assert [contrast.name for contrast in made.summary.contrasts] == ["treated vs control", "visit", "visit:condition"]

    page.goto(f"/analyses/new?like={made.id}")
    expect(page.get_by_role("combobox", name="Which samples share a donor")).to_have_value("donor")
    expect(page.get_by_label("Formula of your own")).to_have_value("")
    plan(page).to_contain_text(made.settings.design)


def test_a_run_that_stops_for_related_samples_can_merge_them(page, site, visits):
    page.goto("/")
    choose(page, *visits)
    plan(page).to_contain_text("Some samples share their 'donor'")
    press(page, "Run the analysis")
    expect(page.locator("#page")).to_contain_text("Set 'Related samples' to merge", timeout=JOB)
    page.get_by_role("link", name=re.compile("Change")).first.click()
    pick(page, "Related samples", "Merge them")
    made = items.get_item(site.context, run(page), analysis.KIND)
    assert made.summary.contrasts[0].units == 6

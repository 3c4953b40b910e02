"""A genome that is dropped with a study serves its analysis without a second upload."""

from playwright.sync_api import expect

from tests.backend.studies import write_study
from tests.browser.steps import choose, plan, press


def test_a_dropped_genome_is_chosen_with_one_click_and_outlasts_a_reload(page, site, tmp_path):
    study = write_study(tmp_path / "study", genes=3)
    (study / "genome.fa").write_text(">chr1\nACGT\n")
    page.goto("/")
    choose(page, study)
    press(page, "Use genome.fa as the genome")
    expect(page.get_by_role("button", name="Use genome.fa")).to_have_count(0)
    expect(page.get_by_role("combobox", name="Genome")).to_have_value("genome.fa")
    page.reload()
    expect(page.get_by_role("combobox", name="Genome")).to_have_value("genome.fa")
    plan(page).to_contain_text("control 3 samples")


def test_a_genome_in_a_server_folder_is_offered_too(page, site, tmp_path):
    study = write_study(tmp_path / "shelf" / "study", genes=3)
    (study / "genome.fa").write_text(">chr1\nACGT\n")
    site.api.ok("POST", "/folders", {"name": "Core", "path": str(study.parent)})
    page.goto("/")
    for button in ("Pick from the server", "Core", "study", "Use these files", "Use genome.fa as the genome"):
        press(page, button)
    expect(page.get_by_role("combobox", name="Genome")).to_have_value("genome.fa")
    expect(page.get_by_role("button", name="Use genome.fa")).to_have_count(0)

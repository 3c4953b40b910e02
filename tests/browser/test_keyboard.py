"""The pages without a pointer, and the order in which the arrow keys step through genes."""

import re

import pandas as pd
from playwright.sync_api import expect

from tests.backend.studies import write_study
from tests.browser.steps import cell, click_at, download, plan
from tests.explorer.studies import CHANGED, GENES, install, result_of


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)


def genes_in(page, grid):
    return page.locator(f"#{grid} .grid-link").all_inner_texts()


def test_arrow_keys_follow_the_list_that_the_gene_was_opened_from(page, site):
    address, name = f"/analyses/{install(site.context, result_of('isoforms'))}", page.locator(".gene-name")
    page.goto(f"{address}/switches")
    page.get_by_role("radio", name="Only doubtful").focus()
    page.keyboard.press("Tab")
    by_evidence = genes_in(page, "switches-table")
    keys(page, "Enter")  # On the heading Gene, which sorts.
    listed = genes_in(page, "switches-table")
    assert listed == sorted(by_evidence) != by_evidence
    assert (
        pd.read_csv(download(page, page.get_by_role("link", name="TSV")), sep="\t", comment="#")["gene_name"].tolist()
        == listed
    )
    page.get_by_role("columnheader", name="Gene").focus()
    keys(page, "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    expect(name).to_contain_text(f"{listed[1]} ")
    keys(page, "ArrowRight")
    expect(name).to_contain_text(f"{listed[2]} ")
    page.reload()
    expect(page.get_by_text(f"3 of {CHANGED} in your table")).to_be_visible()
    keys(page, "ArrowLeft")
    expect(name).to_contain_text(f"{listed[1]} ")

    page.get_by_role("link", name="Heat map").click()
    rows = page.locator("#heat-map .js-plotly-plot").evaluate("(plot) => plot.data[0].meta.rows")
    click_at(page, page.locator("#heat-map .hm image"))
    expect(name).to_be_visible()
    after = rows[rows.index(page.url.rpartition("/")[2]) + 1]
    keys(page, "ArrowRight")
    expect(page).to_have_url(f"{address}/genes/{after}")

    page.evaluate("(address) => dtu.go({ address })", f"{address}/results?show=all&sort=mean_count")
    page.get_by_label("Filter the table").focus()
    keys(page, "Tab", "ArrowDown", "Control+ArrowDown")  # Beyond the rows that came with the page.
    expect(page.locator(f'[row-index="{GENES - 1}"] .grid-link')).to_be_visible()
    keys(page, "Tab")
    expect(page.get_by_role("link", name="TSV")).to_be_focused()


def test_the_focus_outlasts_redraws_and_dialogs(page, site):
    page.goto(f"/analyses/{install(site.context, result_of('isoforms'))}/results")
    page.get_by_role("radio", name="Genes").focus()
    keys(page, "ArrowRight")
    expect(page.get_by_role("columnheader", name="95% interval")).to_be_visible()
    expect(page.get_by_role("radio", name="Isoforms")).to_be_focused()
    page.get_by_label("q ≤").fill("0.01")
    keys(page, "Tab")
    expect(page.get_by_role("link", name="Samples")).to_have_attribute("href", re.compile("q=0.01"))
    expect(page.get_by_label("Change ≥")).to_be_focused()

    menu = page.get_by_role("button", name="Actions for")
    menu.focus()
    keys(page, "Enter")
    expect(page.locator("[role=menu]:focus-within")).to_be_visible()
    keys(page, "ArrowDown", "ArrowDown", "ArrowDown")
    expect(page.get_by_role("menuitem", name="Rename")).to_be_focused()
    keys(page, "Enter")
    field = page.get_by_role("dialog").get_by_role("textbox")
    expect(field).to_be_focused()
    keys(page, "Tab", "Tab", "Tab")
    expect(field).to_be_focused()
    keys(page, "Escape")
    expect(menu).to_be_focused()


def test_a_study_is_uploaded_and_its_sheet_edited_by_keyboard(page, tmp_path):
    study = write_study(tmp_path / "study", genes=3)
    page.goto("/datasets/new")
    page.get_by_role("button", name="Choose files").focus()
    with page.expect_file_chooser() as chooser:
        keys(page, "Enter")
    chooser.value.set_files([study / "counts.tsv", study / "samples.tsv"])
    plan(page).to_contain_text("control 3 samples")
    page.get_by_text("How to read the files").focus()
    keys(page, "Tab", "ArrowDown", "ArrowRight", "ArrowRight", "Enter", "Control+a")
    page.keyboard.type("treated")
    keys(page, "Enter")
    plan(page).to_contain_text("treated 4 samples")
    expect(cell(page, 1, "condition")).to_be_focused()
    keys(page, "Space", "Tab")
    expect(page.locator(".sheet .ag-center-cols-container .ag-row-selected")).to_have_count(1)
    expect(page.get_by_role("combobox", name="For ticked rows")).to_be_focused()

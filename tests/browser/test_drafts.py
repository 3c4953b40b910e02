"""Whatever a user does to a form, and in whichever tab, the work starts from what the page showed.

DTU_WALKS=20 takes that many random walks through the form, and longer ones.
"""

import os
import random
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from backend.kinds import analysis
from backend.services import items, uploads
from backend.storage.archive import pack_analysis
from dtu_engine.settings import Settings
from tests.backend.studies import write_study
from tests.browser.settling import make_page_wait
from tests.browser.steps import cell, choose, from_menu, pick, plan, press

GROUPS = ("ctl", "kd")
SAMPLES = [f"{group}_{number}" for group in GROUPS for number in (1, 2, 3, 4)]
LOOSE = [name for name in SAMPLES if name[-1] in "34"]
"""Only these are edited or removed, so that each group keeps two."""
WALKS = int(os.environ.get("DTU_WALKS", 0))


def write_samples(folder):
    rng = np.random.default_rng(0)
    folder.mkdir()
    for name in SAMPLES:
        lines = [f"G{at // 2}:{at % 2 + 1:03}\t{count}\n" for at, count in enumerate(rng.poisson(300, 80))]
        (folder / f"{name}.txt").write_text("".join(lines))
    rows = "".join(f"{name}\t{name.split('_')[0]}\n" for name in SAMPLES)
    (folder / "samples.tsv").write_text(f"sample\tcondition\n{rows}")
    return folder


def type_into(page, row, text, column="condition"):
    cell(page, row, column).click()
    page.keyboard.type(text)


def remove(page, name):
    page.locator("#study-files details").evaluate("(list) => list.open = true")
    page.locator("#study-files tr", has_text=name).get_by_role("button", name="Remove").click()


def second_tab(page):
    other = page.context.new_page()
    make_page_wait(other)
    other.goto(page.url)
    return other


class Walk:
    """A user, and beside the page a plain account of what it must show."""

    def __init__(self, page, folder, rng):
        self.page, self.folder, self.rng = page, folder, rng
        self.files = {path.name for path in folder.iterdir()}
        self.edits = {True: {}, False: {}}  # With the sheet, and without.
        self.name, self.reference = "", ""

    @property
    def sheet(self):
        has_sheet = "samples.tsv" in self.files
        names = [name for name in SAMPLES if has_sheet or f"{name}.txt" in self.files]
        return {name: self.edits[has_sheet].get(name, name.split("_")[0]) for name in names}

    def check(self):
        for column, values in (("sample", self.sheet), ("condition", self.sheet.values())):
            expect(self.page.locator(f'.sheet .ag-row [col-id="{column}"]')).to_have_text(list(values))
        expect(self.page.locator("#study-files summary")).to_contain_text(f"{len(self.files)} files")
        expect(self.page.get_by_label("Name of the study")).to_have_value(self.name)
        expect(self.page.get_by_role("combobox", name="Reference group")).to_have_value(self.reference)

    def edit(self, enter=True):
        name = self.rng.choice([name for name in LOOSE if name in self.sheet] or ["ctl_1"])
        group = GROUPS[self.sheet[name] == GROUPS[0]] if name in LOOSE else GROUPS[0]
        type_into(self.page, list(self.sheet).index(name), group)
        self.edits["samples.tsv" in self.files][name] = group
        if enter:
            self.page.keyboard.press("Enter")

    def toggle(self, name):
        remove(self.page, name) if name in self.files else choose(self.page, self.folder / name)
        self.files ^= {name}

    def toggle_sample(self):
        self.toggle(f"{self.rng.choice(LOOSE)}.txt")

    def toggle_sheet(self):
        self.toggle("samples.tsv")

    def fill_in(self):
        self.name, self.reference = f"Study {self.rng.randrange(1000)}", GROUPS[self.reference != GROUPS[1]]
        self.page.get_by_label("Name of the study").fill(self.name)
        pick(self.page, "Reference group", self.reference)

    def reload(self):
        self.page.reload()

    def edit_in_another_tab(self):
        first, self.page = self.page, second_tab(self.page)
        self.check()
        self.edit()
        self.page.evaluate("0")  # Waits until the edit has been sent.
        self.page.close()
        self.page = first
        first.get_by_label("Name of the study").fill("Typed in a stale tab")

    def run(self):
        for name in SAMPLES if "samples.tsv" in self.files else ():
            if f"{name}.txt" not in self.files:
                self.toggle(f"{name}.txt")
        plan(self.page).to_contain_text("What will be done")
        self.edit(enter=False)
        # Not through a locator, which would first wait for the page.
        self.page.evaluate("document.querySelector('#study-body aside button').click()")
        self.page.wait_for_url(re.compile(r"/analyses/\w{16}$"))
        return self.page.url.rpartition("/")[2]


@pytest.mark.parametrize("seed", range(WALKS or 1))
def test_the_analysis_runs_on_what_the_page_showed(page, site, tmp_path, seed):
    walk = Walk(page, write_samples(tmp_path / "files"), random.Random(seed))
    page.goto("/datasets/new")
    choose(page, *sorted(walk.folder.iterdir()))
    steps = [walk.toggle_sample, walk.toggle_sheet, walk.fill_in, walk.edit_in_another_tab]
    steps = walk.rng.choices([*steps, walk.edit, walk.reload], k=15) if WALKS else walk.rng.sample(steps, len(steps))
    for step in [walk.edit, walk.toggle_sample, *steps, walk.reload]:
        print(step.__name__)
        step()
        walk.check()
    made = walk.run()
    page.goto("about:blank")
    site.api.wait(made)
    ran = items.get_item(site.context, made, analysis.KIND)
    assert {row["sample"]: row["condition"] for row in ran.summary.samples} == walk.sheet
    assert ran.settings.reference == (walk.reference or None)
    assert not walk.name or ran.parents[0].name == walk.name


def test_a_datasets_sheet_is_saved_as_shown_and_read_again_as_saved(page, site, tmp_path):
    files = site.api.upload_folder(write_study(tmp_path / "liver"))
    dataset = site.api.make("/datasets", {"name": "Liver", "files": files})
    path = f"/datasets/{dataset}/sheet"
    page.goto(f"/datasets/{dataset}/samples")
    type_into(page, 2, "treated")
    sheet = site.api.ok("GET", path)
    sheet[0]["condition"] = "elsewhere"
    site.api.ok("PUT", path, sheet)
    page.evaluate("document.getElementById('sheet-save').click()")
    expect(page.get_by_text("with your unsaved edits")).to_be_visible()
    assert site.api.ok("GET", path) == sheet, "a stale tab overwrites nothing"
    press(page, "Save the changes")
    expect(page.get_by_text("Sample sheet, version 3")).to_be_visible()
    saved = ["elsewhere", "control", *["treated"] * 4]
    assert [row["condition"] for row in site.api.ok("GET", path)] == saved

    page.get_by_role("link", name="Import report").click()
    page.get_by_role("link", name="Read again with other options").click()
    expect(page.locator('.sheet .ag-row [col-id="condition"]')).to_have_text(saved)
    remove(page, "genes.gtf")
    expect(page.get_by_text("2 files uploaded")).to_be_visible()
    assert {upload.id for upload in uploads.list_uploads(site.context)} == set(files["uploads"])


def test_files_that_had_not_started_are_not_forgotten_or_sent_twice(page, site, tmp_path):
    files, sent = sorted(write_samples(tmp_path / "files").iterdir()), []

    def let_two_through(route):
        sent.append(route.request.method)
        route.continue_() if len(sent) <= 2 else route.abort()

    page.watch.expect("ERR_FAILED")
    page.route("**/api/uploads/*", let_two_through)
    page.goto("/")
    choose(page, *files)
    expect(page.locator("#study-zone")).to_contain_text("The connection was lost")
    address = page.url
    page.reload()
    plan(page).to_contain_text("and 4 more has arrived")
    expect(page.locator("#study-body aside button").first).to_be_disabled()
    page.unroute("**/api/uploads/*")
    sent.clear()
    page.on("request", lambda request: sent.append(request.method))
    page.get_by_role("link", name="Home").first.click()
    choose(page, *files)
    plan(page).to_contain_text("What will be done")
    assert (page.url, sent.count("PATCH")) == (address, 7)


def test_what_arrives_is_added_and_what_goes_is_named(page, site, tmp_path, monkeypatch):
    study, held = write_study(tmp_path / "liver"), []
    monkeypatch.setattr(site.server.queue, "_start_next", lambda: False)
    page.route("**/api/uploads/*", held.append)
    page.goto("/annotations")
    choose(page, study / "genes.gtf")
    page.locator("nav a", has_text="Queue").dispatch_event("click")
    expect(page.get_by_role("heading", name="Queue")).to_be_visible()
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    expect(page.get_by_text("was added to the annotations")).to_be_visible()

    (models,) = items.list_items(site.context)
    body = {"name": "Liver", "annotation_id": models.id, "files": site.api.upload_folder(study)}
    site.api.ok("POST", "/analyses", {"name": "First", "dataset_id": site.api.ok("POST", "/datasets", body)["id"]})
    page.get_by_role("link", name="Annotations").click()
    from_menu(page, "genes.gtf", "Delete")
    expect(page.locator(".doomed li")).to_have_text(["Dataset: Liver", "Analysis: First"])


def test_a_bad_archive_costs_no_good_one_and_its_error_does_not_linger(page, site, tmp_path, monkeypatch):
    monkeypatch.setattr(site.server.queue, "_start_next", lambda: False)
    (bad := tmp_path / "a.zip").write_text("no archive")
    pack_analysis("Heart", Settings(), bad, good := tmp_path / "b.zip")
    page.watch.expect("'a.zip' is not an analysis")
    page.goto("/analyses/import")
    choose(page, bad, good)
    expect(page.get_by_role("heading", name="Heart", exact=True)).to_be_visible()
    expect(page.locator(".notification-error")).to_contain_text("Imported 'Heart'")
    press(page, "Cancel")
    expect(page.get_by_role("link", name="Import another file")).to_be_visible()
    assert page.locator(".notification-error").count() == 0
    assert [upload.path for upload in uploads.list_uploads(site.context)] == ["b.zip"]

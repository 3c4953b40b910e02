"""From dropped files to results, as a lab member goes."""

import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from backend.kinds import analysis, dataset
from backend.services import items, uploads
from tests.backend.studies import write_study
from tests.browser.sites import JOB
from tests.browser.steps import cell, choose, download, drop, from_menu, paste, pick, plan, press, run


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path / "liver")


def test_pasilla_from_upload_to_a_gene_view(page, site, shared):
    page.goto("/")
    choose(page, shared / "counts" / "pasilla-exons")
    plan(page).to_contain_text("untreated 4 samples, reference")
    pick(page, "Reference group", re.compile("^treated"))
    plan(page).to_contain_text("'untreated' looks like the control")
    pick(page, "Reference group", "untreated")
    page.get_by_role("checkbox", name="layout", exact=True).check()
    page.get_by_text("Other methods").click()
    expect(page.get_by_role("radio", name=re.compile("^sleuth")).first).to_be_disabled()
    page.get_by_role("radio", name=re.compile("^DEXSeq")).check()
    plan(page).to_contain_text(re.compile(r"DEXSeq.*~ layout \+ condition"))
    made = items.get_item(site.context, run(page), analysis.KIND)
    assert (made.settings.method, made.settings.design) == ("dexseq", "~ layout + condition")
    assert 150 < made.summary.contrasts[0].genes_called < 350

    page.get_by_role("link", name="Table", exact=True).click()
    page.locator(".grid-link").first.click()
    page.wait_for_url("**/genes/FBgn*")
    page.reload()
    expect(page.locator(".js-plotly-plot .point").first).to_be_visible()


def test_alignments_yield_the_known_exon(page, site, shared):
    folder = shared / "bam" / "encode-abi1"
    page.goto("/")
    choose(page, *folder.glob("*.bam*"), folder / "samples.tsv")
    plan(page).to_contain_text("Add a GTF or GFF3 annotation.")
    expect(page.get_by_text("13 files uploaded")).to_be_visible()  # The indexes stay behind.
    drop(page, folder / "annotation.gtf")
    plan(page).to_contain_text("Transcripts")
    pick(page, "What to test", re.compile("^Junctions"))
    pick(page, "Comparisons", "Mesenchymal vs Endothelial")
    page.keyboard.press("Escape")
    plan(page).to_contain_text(re.compile("Junctions.*'Mesenchymal' against"))
    analysis_id = run(page)

    # The junction that skips chr10:27044584-27044670 falls, and the one that leads into that exon rises.
    rows = site.api.ok("GET", f"/analyses/{analysis_id}/features", params={"show": "hits"})["rows"]
    changes = {(row["start"], row["end"]): row["delta_usage"] for row in rows}
    assert changes[27040713, 27047990] < -0.05 and changes[27040713, 27044583] > 0.05
    page.locator(".grid-link", has_text="ABI1").click()
    expect(page.locator("#page")).to_contain_text(re.compile("27,?040,?713.27,?047,?990"))

    page.locator(".crumbs a").last.click()
    expect(page.locator(".facts")).to_contain_text("reverse (12)")
    expect(page.locator("#assignment-plot .legend")).to_contain_text("In the exons of one gene")
    page.get_by_role("link", name="Annotations").click()
    expect(page.get_by_role("link", name="annotation.gtf of Study")).to_be_visible()


def test_an_archive_without_a_sheet_is_grouped_in_the_grid_and_rerun(page, site, study):
    (study / "samples.tsv").unlink()
    shutil.copy(study / "genes.gtf", study / "other.gtf")
    archive = study.parent / shutil.make_archive(study, "zip", study)
    page.goto("/")
    drop(page, archive)
    expect(page.get_by_text("only a guess")).to_be_visible()
    plan(page).to_contain_text("There are several annotations")
    pick(page, "Annotation to use", "genes.gtf")
    plan(page).to_contain_text("c 3 samples, reference")

    for row in (3, 4, 5):
        cell(page, row, "ag-Grid-SelectionColumn").get_by_role("checkbox").check()
    page.get_by_label("to", exact=True).fill("knock-down")
    press(page, "Set")
    page.get_by_label("New column").fill("day")
    press(page, "Add")
    cell(page, 0, "day").click()
    paste(page, "mon\r\nmon\r\nmon\r\ntue\r\ntue\r\ntue\r\n")
    expect(page.get_by_text("mon, tue")).to_be_visible()
    page.get_by_role("checkbox", name="day", exact=True).check()
    plan(page).to_contain_text("'day' and 'condition' are confounded")
    expect(page.get_by_role("button", name="Run the analysis")).to_be_disabled()
    cell(page, 0, "day").click()
    paste(page, "1\n2\n3\n1\n2\n3")
    plan(page).to_contain_text("could be labels or measurements")
    page.reload()
    expect(cell(page, 5, "condition")).to_have_text("knock-down")
    expect(page.get_by_role("checkbox", name="day", exact=True)).to_be_checked()
    pick(page, "Type of day", "Groups")
    pick(page, "Reference group", "knock-down")
    plan(page).to_contain_text("knock-down 3 samples, reference")
    first = items.get_item(site.context, run(page), analysis.KIND)
    assert first.parents[0].name == "liver"
    assert first.summary.contrasts[0].name == "c vs knock-down"

    page.get_by_role("link", name="Change and rerun").click()
    plan(page).to_contain_text(re.compile(r"knock-down 3 samples, reference.*~ day \+ condition"))
    page.get_by_text("samples to leave out").first.click()
    pick(page, "Samples to leave out", "c2")
    page.keyboard.press("Escape")
    plan(page).to_contain_text("c 2 samples")
    press(page, "Run the analysis")
    page.wait_for_url(re.compile(r"/analyses/\w{16}$"))
    second = items.get_item(site.context, page.url.rpartition("/")[2], analysis.KIND)
    assert second.settings == first.settings.model_copy(update={"exclude": ["c2"]})


def test_a_failed_import_reopens_its_form(page, site, study):
    good = (study / "counts.tsv").read_text()
    # Far enough down that the quick look at the files does not see it.
    filler = "".join(f"X{number}\tX\t1\t1\t1\t1\t1\t1\n" for number in range(30_000))
    (study / "counts.tsv").write_text(f"{good}{filler}T9\tG9\t1\t-5\t1\t1\t1\t1\n")
    page.goto("/datasets/new")
    choose(page, study / "counts.tsv", study / "samples.tsv")
    page.get_by_label("Name of the study").fill("Kidney")
    plan(page).to_contain_text("What will be done")
    press(page, "Only import the data")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("counts.tsv.*-5"), timeout=JOB)

    page.get_by_role("link", name="Change files or samples").click()
    expect(page.get_by_label("Name of the study")).to_have_value("Kidney")
    (study / "counts.tsv").write_text(good)
    size = page.get_by_text("2 files uploaded").inner_text()
    choose(page, study / "counts.tsv")
    expect(page.get_by_text("2 files uploaded")).not_to_have_text(size)
    press(page, "Only import the data")
    page.get_by_role("link", name="Samples", exact=True).click(timeout=JOB)
    (kept,) = [item for item in items.list_items(site.context) if item.name == "Kidney"]

    cell(page, 2, "condition").click()
    page.keyboard.type("treated\n")
    press(page, "Undo all edits")
    expect(cell(page, 2, "condition")).to_have_text("control")
    cell(page, 2, "condition").click()
    page.keyboard.type("treated\n")
    for tab in ("Import report", "Samples"):  # Unsaved edits wait meanwhile.
        page.get_by_role("link", name=tab, exact=True).click()
    press(page, "Save the changes")
    expect(page.get_by_text("Sample sheet, version 2")).to_be_visible()
    assert items.get_summary(site.context, kept.id, dataset.KIND).sheet[2] == {"sample": "c3", "condition": "treated"}

    header, *rows = (study / "samples.tsv").read_text().splitlines()
    with_days = [f"{header}\tday", *(f"{row}\tday{at % 2}" for at, row in enumerate(rows))]
    (corrected := study / "corrected.tsv").write_text("\n".join(with_days[:-1]))
    page.watch.expect("The sheet lacks")
    drop(page, corrected)
    expect(page.get_by_text("The sheet lacks")).to_be_visible()
    corrected.write_text("\n".join(with_days))
    drop(page, corrected)
    expect(cell(page, 1, "day")).to_have_text("day1")
    press(page, "Save the changes")
    expect(page.get_by_text("Sample sheet, version 3")).to_be_visible()
    assert items.get_summary(site.context, kept.id, dataset.KIND).sheet[1]["day"] == "day1"
    assert not uploads.list_uploads(site.context, f"sheet-{kept.id}")


def test_an_upload_goes_on_after_a_dropped_connection_and_a_reload(page, site, tmp_path):
    content = bytes(range(256)) * 5000  # Two pieces.
    (big := tmp_path / "reads.bam").write_bytes(content)
    offsets = []

    def cut_off_the_second_piece(route):
        offsets.append(route.request.headers.get("upload-offset"))
        route.abort() if offsets[-1] not in (None, "0") else route.continue_()

    page.watch.expect("ERR_FAILED")
    page.route("**/api/uploads/*", cut_off_the_second_piece)
    page.goto("/datasets/new")
    choose(page, big)
    expect(page.get_by_text("The connection was lost")).to_be_visible()
    page.reload()
    plan(page).to_contain_text("Not all of 'reads.bam' has arrived")
    page.unroute("**/api/uploads/*")
    page.on("request", lambda request: offsets.append(request.headers.get("upload-offset")))
    choose(page, big)
    expect(page.get_by_text("1 file uploaded (1.3 MB)")).to_be_visible()

    (upload,) = uploads.list_uploads(site.context, page.url.rpartition("batch=")[2])
    assert (site.server.config.uploads_dir / upload.id).read_bytes() == content
    assert offsets.count("0") == 1
    page.get_by_role("link", name="Home").first.click()
    page.locator(".reminder", has_text="reads.bam").get_by_role("button", name="Discard").click()
    page.get_by_role("dialog").get_by_role("button", name="Discard").click()
    expect(page.locator(".reminder", has_text="reads.bam")).to_have_count(0)
    assert not uploads.list_uploads(site.context, upload.batch)


def test_server_files_cancel_retry_export_import_and_delete(page, site, study, monkeypatch):
    page.goto("/folders")
    page.get_by_label("Name that members see").fill("Core")
    page.get_by_label("Path on the server").fill(str(study.parent))
    press(page, "Open to all members")
    expect(page.get_by_role("cell", name="Core")).to_be_visible()
    page.get_by_role("link", name="Home").click()
    for button in ("Pick from the server", "Core", "liver"):
        press(page, button)
    for name in ("counts.tsv", "samples.tsv"):
        page.get_by_label(name).check()
    press(page, "Use these files")
    expect(page.get_by_text("2 picked on the server")).to_be_visible()
    page.get_by_label("Name of the study").fill("Heart")
    with monkeypatch.context() as patch:
        patch.setattr(site.server.queue, "_start_next", lambda: False)  # A job this small would beat the click.
        press(page, "Run the analysis")
        page.get_by_role("button", name="Cancel").last.click()
        expect(page.get_by_text("Cancelled")).to_be_visible()
    site.api.wait(items.list_items(site.context, dataset.KIND)[0].id)  # Its end would redraw the queue under a click.
    page.get_by_role("link", name="Queue").click()
    press(page, "Try again")
    job = page.get_by_role("row", name="Heart, Adaptive")
    expect(job).to_contain_text("Done", timeout=JOB)
    job.get_by_role("button", name="Log").click()
    expect(page.locator(".log")).to_contain_text("Saving")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Home").click()
    from_menu(page, "Heart, Adaptive", "Rename")
    page.get_by_label("Name", exact=True).fill("Heart, final")
    page.keyboard.press("Enter")
    press(page, "Actions for Heart, final")
    exported = shutil.copy(download(page, page.get_by_role("menuitem", name="Export for")), study.parent / "heart.zip")
    assert zipfile.is_zipfile(exported)
    from_menu(page, "Heart", "Delete")
    page.get_by_label("Also delete").check()
    press(page, "Delete")
    expect(page.get_by_role("link", name="Heart")).to_have_count(0)

    page.goto("/analyses/import")
    drop(page, exported)
    expect(page.locator(".analysis-toolbar")).to_be_visible(timeout=JOB)
    expect(page.get_by_role("heading", name="Heart, final")).to_be_visible()

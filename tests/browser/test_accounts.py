"""A lab's server behind a path prefix: set-up, members, sharing, tokens, and names that must stay text."""

import csv
import re
import zlib
from xml.etree import ElementTree

import httpx
import pytest
from playwright.sync_api import expect

from tests.backend.servers import PASSWORD
from tests.backend.studies import write_study
from tests.browser.sites import serve
from tests.browser.steps import choose, download, from_menu, plan, press, run

MARKUP = "<img src=x onerror=alert(1)>"
MARKUP_START, MARKUP_END = "<img src=x", "alert(1)>"  # Figures cut a long name in the middle.
GROUPS = (f"{MARKUP}'", "<a href='x'>%{x}&amp;")
FORMULA = "=1+1<b>x"
CUT_OFF = """[...document.querySelectorAll(".top-bar :is(a, button), #page td")]
  .filter((part) => part.getBoundingClientRect().right > innerWidth).map((part) => part.textContent)"""


@pytest.fixture
def lab(tmp_path):
    with serve(tmp_path / "data", prefix="/lab/dtu") as running:
        yield running


def fill(page, button, **fields):
    for name, value in fields.items():
        page.locator(f"form input[name={name}]").fill(value)
    press(page, button)


def stays_text(page, text=MARKUP):
    expect(page.locator("body")).to_contain_text(text)
    assert page.locator("img[src=x], a[href=x], .js-plotly-plot text a").count() == 0


def test_a_lab_from_set_up_to_sharing(lab, visit, tmp_path):
    with visit(lab.url) as admin, visit(lab.url) as guest:
        admin.goto(f"{lab.url}/")
        admin.watch.expect("set-up code is wrong")
        account = {"name": "admin", "password": PASSWORD, "again": PASSWORD}
        fill(admin, "Create the admin account", code="0000", **account)
        expect(admin.get_by_text("The set-up code is wrong")).to_be_visible()
        fill(admin, "Create the admin account", code=lab.server.setup_code, **account)
        address = analyse_hostile_study(admin, tmp_path)
        export_hostile_figure(admin)
        add_member_and_token(admin, lab)

        guest.goto(address)
        fill(guest, "Sign in", name=MARKUP, password=PASSWORD)
        expect(guest.get_by_text("not shared with you")).to_be_visible()
        assert guest.url == address
        admin.get_by_role("link", name="Home").click()
        from_menu(admin, f"{MARKUP}, Adaptive", "Share")
        press(admin, "Share with the lab")
        expect(admin.get_by_role("button", name="Make private")).to_be_visible()
        guest.reload()
        expect(guest.locator(".analysis-toolbar")).to_be_visible()
        expect(guest.get_by_role("button", name="Share", exact=True)).to_have_count(0)
        press(guest, MARKUP)
        guest.get_by_role("menuitem", name="Sign out").click()
        expect(guest.get_by_role("heading", name="Sign in")).to_be_visible()

        fill(admin, "Create a link", name=MARKUP)
        link = admin.locator(".secret").inner_text()
        stays_text(admin)
        guest.goto(link)
        expect(guest.locator(".analysis-toolbar")).to_be_visible()
        expect(admin.get_by_text("1 live link")).to_be_visible()
        press(admin, "Revoke")
        expect(admin.get_by_role("button", name="Revoke")).to_have_count(0)
        guest.get_by_role("link", name="Table", exact=True).click()
        expect(guest.get_by_role("heading", name="Sign in")).to_be_visible()
        deactivate_on_a_phone(admin, lab)


def deactivate_on_a_phone(page, lab):
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 360, "height": 740})
    for address, last in (("queue", "Log"), ("members", "Deactivate")):
        page.evaluate("(address) => dtu.go({ address })", f"{lab.url}/{address}")
        expect(page.get_by_role("button", name=last).first).to_be_visible()
        assert page.evaluate(CUT_OFF) == []
    press(page, "Deactivate")  # There is none for oneself.
    expect(page.get_by_role("dialog")).to_contain_text("is signed out and cannot sign in")
    page.get_by_role("dialog").get_by_role("button", name="Deactivate").click()
    expect(page.get_by_text("Deactivated")).to_be_visible()


def analyse_hostile_study(page, tmp_path):
    study = write_study(tmp_path / "study", groups=GROUPS, first_gene=MARKUP)
    for name in ("counts.tsv", "samples.tsv"):
        text = (study / name).read_text().replace("c1", FORMULA).replace("c2", MARKUP)
        (study / name).write_text(text)
    choose(page, (study / "counts.tsv").rename(study / f"{MARKUP}.tsv"), study / "samples.tsv")
    plan(page).to_contain_text(GROUPS[1])
    stays_text(page, f"{MARKUP}.tsv")
    page.get_by_label("Name of the study").fill(MARKUP)
    run(page)
    address = page.url
    expect(page).to_have_title(re.compile(re.escape(MARKUP)))
    page.get_by_role("link", name="Table", exact=True).click()
    page.locator(".grid-link", has_text=MARKUP).first.click()
    expect(page.locator(".js-plotly-plot .legend").first).to_contain_text(GROUPS[1])
    stays_text(page)
    page.get_by_role("link", name="Queue").click()
    expect(page.get_by_role("heading", name="Queue")).to_be_visible()
    stays_text(page)
    page.get_by_role("link", name=MARKUP, exact=True).click()
    return address


def export_hostile_figure(page):
    expect(page.locator("#assignment-plot .yaxislayer-above")).to_contain_text(MARKUP_START)
    stays_text(page)
    press(page, "Export")
    page.get_by_label("Width").fill("89")
    drawing = ElementTree.parse(download(page, page.get_by_role("button", name="SVG"))).getroot()
    assert drawing.get("width") == "89mm"
    assert all(part in "".join(drawing.itertext()) for part in (MARKUP_START, MARKUP_END))
    picture = download(page, page.get_by_role("button", name="PNG")).read_bytes()
    assert abs(int.from_bytes(picture[16:20]) - 89 / 25.4 * 300) <= 1
    chunk = picture[37:50]
    assert chunk.startswith(b"pHYs") and int.from_bytes(chunk[4:8]) == round(300 / 0.0254)
    assert int.from_bytes(picture[50:54]) == zlib.crc32(chunk)
    lines = download(page, page.get_by_role("button", name="Source data")).read_text().splitlines()
    assert [row["text"] for row in csv.DictReader(lines)][:2] == [f"'{FORMULA}", MARKUP]
    page.keyboard.press("Escape")


def add_member_and_token(page, lab):
    press(page, "admin")
    page.get_by_role("menuitem", name="Members").click()
    press(page, "Add a member")
    fill(page, "Add", name=MARKUP, password=PASSWORD, again=PASSWORD)
    expect(page.get_by_role("row", name=MARKUP)).to_contain_text("Member")

    press(page, "admin")
    page.get_by_role("menuitem", name="Account").click()
    expect(page.get_by_role("heading", name="API tokens")).to_be_visible()
    fill(page, "Create a token", name=MARKUP)
    signed = {"Authorization": f"Bearer {page.locator('.secret').inner_text()}"}
    assert httpx.get(f"{lab.url}/api/items", headers=signed, trust_env=False).status_code == 200
    page.keyboard.press("Escape")
    stays_text(page)
    press(page, "Revoke")
    expect(page.get_by_role("button", name="Revoke")).to_have_count(0)
    assert httpx.get(f"{lab.url}/api/items", headers=signed, trust_env=False).status_code == 401

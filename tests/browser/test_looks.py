"""Pages in the dark theme, on a phone, with long names."""

from pathlib import Path

from playwright.sync_api import expect

from app.pages.analysis.frame import TABS
from app.routing import PAGES
from dtu_engine.analysis.pipeline import analyse
from dtu_engine.settings import Settings
from tests.explorer.studies import GENES, install, isoforms

FAULTS = Path(__file__).with_name("looks.js").read_text()
UNBROKEN, SPACED = (
    "Mesenchymal_stem_cells_" * 3,
    "Embryonic stem cells, left untreated for two days in the second batch",
)
NEED_AN_ADDRESS_OR_ACCOUNT = {"/analyses/new", "/login", "/setup", "/account", "/members", "/links"}


def test_no_page_sticks_out_or_is_too_faint_on_a_dark_phone(page, site):
    study = isoforms((UNBROKEN, SPACED), names=[f"{UNBROKEN}{gene}" for gene in range(GENES)])
    analysis = install(site.context, analyse(study, Settings()), UNBROKEN)
    plain = {each.path for each in PAGES if "{" not in each.path} - NEED_AN_ADDRESS_OR_ACCOUNT
    tabs = [f"/analyses/{analysis}/{each.slug}" for each in TABS if each.slug != "events"]
    page.set_viewport_size({"width": 390, "height": 844})
    page.emulate_media(color_scheme="dark")
    page.goto("/nothing")
    expect(page.locator("body")).to_have_css("background-color", "rgb(25, 25, 25)")
    for address in [*sorted(plain), *tabs]:
        page.evaluate("(address) => dtu.go({ address })", address)
        assert page.evaluate(FAULTS) == [], address

    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".card").first).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("html")).to_have_css("color-scheme", "light")

"""Reading a result as a biologist does. The `page` fixture fails on console errors and outside requests."""

import re
import shlex
import struct
import subprocess
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from app.cli import dtu
from backend.kinds import analysis
from backend.services import items
from tests.browser.overlaps import text_faults
from tests.browser.sites import JOB
from tests.browser.steps import click_at, download, pick, point_at, press
from tests.explorer.studies import CHANGED, HOSTILE, install, result_of, start_of

_PIXEL = """([id, x, y]) => {
  const plot = document.querySelector(`#${id} .js-plotly-plot`), { xaxis, yaxis } = plot._fullLayout;
  const corner = plot.getBoundingClientRect();
  return [corner.x + xaxis._offset + xaxis.d2p(x), corner.y + yaxis._offset + yaxis.d2p(y)];
}"""
# As a finger does, or a mouse whose last move plotly has put off.
_CLICK_WITHOUT_HOVERING = """(point) => {
  const { x, y, width, height } = point.getBoundingClientRect();
  const place = { clientX: x + width / 2, clientY: y + height / 2, bubbles: true };
  const cover = document.elementFromPoint(place.clientX, place.clientY);
  for (const type of ["mousedown", "mouseup"]) cover.dispatchEvent(new MouseEvent(type, place));
}"""
_CLICK_RIGHT_AFTER_HOVERING = """(plot) => {
  const send = (type, at) => {
    const { x, y, width, height } = plot.querySelectorAll(".subplot.xy3 .point")[at].getBoundingClientRect();
    const place = { clientX: x + width / 2, clientY: y + height / 2, bubbles: true };
    document.elementFromPoint(place.clientX, place.clientY).dispatchEvent(new MouseEvent(type, place));
  };
  send("mousemove", 2), send("mousedown", 1), send("mouseup", 1);
}"""


@pytest.fixture
def open_study(page, site):
    def go(study, rest=""):
        page.goto(f"/analyses/{install(site.context, result_of(study))}{rest}")
        expect(page.locator(".analysis-toolbar")).to_be_visible()

    return go


def open_tab(page, label):
    page.locator(".tabs").get_by_role("link", name=label, exact=True).click()
    expect(page.locator(".tabs .active")).to_have_text(label)


def query_of(page):
    return parse_qs(urlsplit(page.url).query)


def figure_of(page, id):
    return page.locator(f"#{id} .js-plotly-plot").evaluate(
        "(plot) => plot._fullData.map(({ x, y, selectedpoints }) => ({ x: [...x], y: [...y], selectedpoints }))"
    )


def test_every_tab_and_the_report_show_hostile_names_as_text(page, open_study):
    open_study("hostile")
    for label in page.locator(".tabs a").all_inner_texts()[::-1]:
        open_tab(page, label)
        assert not page.locator("#page img").count()
    page.locator("#overview-hits").get_by_role("link", name=HOSTILE).click()
    expect(page.locator(".gene-sentence")).to_contain_text(f"{HOSTILE} switches its main isoform from <b>ctl</b>")
    expect(page.locator("#gene-features .legendtext").first).to_have_text("<b>ctl</b>")

    open_tab(page, "Export")
    page.get_by_label("Genes", exact=True).fill("Sym4, Sym5")
    assert download(page, page.get_by_role("button", name="HTML")).read_text("utf-8").count('"title": "Sym') == 2
    report = download(page, page.get_by_role("link", name="Download the report"))
    page.set_content(text := report.read_text("utf-8"), timeout=JOB)
    expect(page.locator(".js-plotly-plot")).to_have_count(text.count("<figcaption>"), timeout=JOB)
    expect(page.get_by_role("heading", name=f"{HOSTILE} vs <b>ctl</b>")).to_be_visible()


@pytest.mark.parametrize(
    ("study", "tabs"),
    [("events", ["Events", "Gene"]), ("hostile", ["Volcano and MA", "Heat map"])],
)
def test_no_text_of_an_exported_figure_prints_over_another(page, open_study, study, tabs):
    open_study(study)
    for label in tabs:
        open_tab(page, label)
        assert not text_faults(page)


def test_thresholds_and_contrast_live_in_the_address(page, open_study):
    open_study("three groups", "/results")
    for typed, kept in (("1e-5", "0.00001"), ("15", "0.00001")):
        page.locator("#analysis-q").fill(typed)
        page.keyboard.press("Enter")
        expect(page).to_have_url(re.compile(f"q={kept}$"))
    expect(page.get_by_text("'15' is no q-value")).to_be_visible()
    page.locator("#analysis-q").fill("0.001")
    page.keyboard.press("Enter")
    expect(page.locator("#results-table")).to_contain_text(f"{CHANGED} of 120 genes")
    expect(page.locator(".tabs a").first).to_have_attribute("href", re.compile("q=0.001"))
    pick(page, "Contrast", "C vs B")
    expect(page.locator("#results-table")).to_contain_text("120 of 120 genes")
    page.locator("#analysis-effect").fill("20")
    page.keyboard.press("Enter")
    expect(page.locator(".tabs a").first).to_have_attribute("href", re.compile("effect=0.2"))
    open_tab(page, "Overview")
    page.reload()
    assert query_of(page) == {"contrast": ["C vs B"], "q": ["0.001"], "effect": ["0.2"]}
    expect(page.locator("#analysis-effect")).to_have_value("20%")
    expect(page.locator(".stat-value").first).to_have_text("0")


def test_table_search_and_heat_map_lead_to_genes(page, open_study):
    open_study("isoforms", "/results?show=all")
    first = page.locator('#analysis-grid [row-index="0"] .grid-link')
    expect(first).to_be_visible()
    page.get_by_role("columnheader", name="Mean count").click()
    expect(first).to_have_text("Sym119")
    order = pd.read_csv(download(page, page.get_by_role("link", name="TSV")), sep="\t")["gene_name"]
    assert order[0] == "Sym119"
    first.click()
    expect(page.get_by_text("1 of 120 in your table")).to_be_visible()
    for key, place in (("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1)):
        page.keyboard.press(key)
        expect(page.locator(".gene-name")).to_contain_text(order[place])
        expect(page.locator("#gene-detail")).to_contain_text(f"{order[place]}, total")
    open_tab(page, "Table")
    page.locator("#results-show").get_by_text("All").click()
    page.get_by_label("Filter the table").fill(f"chr1:{start_of(50) + 1}-{start_of(51) + 1}")
    expect(page.locator("#results-table")).to_contain_text("2 of 120 genes")
    saved = pd.read_csv(download(page, page.get_by_role("link", name="TSV")), sep="\t")
    assert set(saved["gene_name"]) == {"Sym50", "Sym51"}

    page.locator("#analysis-search").fill("T77.2")
    page.get_by_role("option", name="Sym77").click()
    expect(page.locator(".gene-name")).to_contain_text("Sym77")
    page.locator("#analysis-search").fill("sym3")
    page.keyboard.press("Enter")
    expect(page.locator(".gene-name")).to_contain_text("Sym3")
    rank = int(page.get_by_text(re.compile(r"^Hit \d+ of")).inner_text().split()[1])
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_text(f"Hit {rank + 1} of")).to_be_visible()

    open_tab(page, "Heat map")
    page.locator("#heat-genes").fill("sym7\nG8, nothing")
    expect(page.locator("#heat-matched")).to_contain_text("2 found. Not in this analysis: 'nothing'")
    expect(page.locator("#heat-map .ytick")).to_have_count(2)
    click_at(page, page.locator("#heat-map .hm image"))
    expect(page.locator(".gene-name")).to_contain_text(re.compile("Sym[78]"))


def test_a_box_in_the_volcano_fills_the_table_and_marks_the_ma_plot(page, open_study):
    open_study("isoforms", "/plots")
    top = max(max(trace["y"]) for trace in figure_of(page, "effects-volcano"))
    expected = result_of("isoforms").features.query("delta_usage > 0.3")
    page.mouse.move(*page.evaluate(_PIXEL, ["effects-volcano", 0.3, 1.03 * top]))
    page.mouse.down()
    page.mouse.move(*page.evaluate(_PIXEL, ["effects-volcano", 0.9, 0]), steps=4)
    page.mouse.up()
    selection = page.locator("#effects-selection")
    expect(selection).to_contain_text(f"Selected: {len(expected)} isoforms")
    expect(selection.locator(".grid-link")).to_have_count(len(expected))
    expect(page.locator("#effects-variance .ytick text")).to_have_count(len(expected))
    marked = [trace["x"][at] for trace in figure_of(page, "effects-ma") for at in trace["selectedpoints"]]
    assert sorted(marked) == pytest.approx(sorted(expected["mean_count"]))
    expect(page).to_have_url(re.compile("(where=[^&]+&?){4}"))
    selection.get_by_role("columnheader", name="Mean count").click()
    page.wait_for_url(re.compile("sort=mean_count"))
    page.reload()
    expect(selection.get_by_role("columnheader", name="Mean count")).to_have_attribute("aria-sort", "ascending")
    (box,) = page.locator("#effects-volcano").evaluate(
        "({ figure }) => figure.layout.shapes.filter((s) => s.type == 'rect')"
    )
    assert box["x0"] == pytest.approx(0.3, abs=0.01)
    page.evaluate("scrollTo(0, 0)")

    page.mouse.move(*page.evaluate(_PIXEL, ["effects-ma", 900, 0.15]))
    page.mouse.down()
    page.mouse.move(*page.evaluate(_PIXEL, ["effects-ma", 100, -0.15]), steps=4)
    page.mouse.up()
    page.wait_for_url(re.compile("where=mean_count"))
    expect(selection).not_to_contain_text(f"Selected: {len(expected)} isoforms")
    assert figure_of(page, "effects-volcano")[0]["selectedpoints"]
    page.get_by_role("link", name="Clear the selection").click()
    expect(selection).to_contain_text("Hits:")

    click_at(page, page.locator("#effects-volcano .trace").last.locator(".point").first)
    page.wait_for_url(re.compile(r"/genes/G\d+\.7\?feature=T\d+\.2"))


def test_the_gene_page_links_bins_to_isoforms_and_exports_its_figure(page, open_study):
    open_study("exons", "/genes/Sym4")
    bins = page.locator("#gene-model .subplot.xy3 .point")
    point_at(page, bins.nth(1))
    expect(page.locator("#gene-model .marked")).to_have_count(2)
    point_at(page, bins.nth(2))
    expect(page.locator("#gene-model .marked")).to_have_count(3)
    bins.nth(3).evaluate(_CLICK_WITHOUT_HOVERING)
    expect(page.locator("#gene-model .marked")).to_have_count(1)
    expect(page.locator("#gene-detail")).to_contain_text("Exon bin E004")
    page.get_by_text("Counts", exact=True).click()
    expect(page.locator("#gene-features .ytitle")).to_have_text("Normalised count")
    expect(page.locator("#gene-model .xtitle")).to_contain_text("introns shortened")
    page.get_by_text("True scale").click()
    expect(page.locator("#gene-model .xtitle")).not_to_contain_text("introns shortened")
    expect(page).to_have_url(re.compile("feature=G4.7%3AE004.*measure=counts.*scale=true"))
    point_at(page, bins.nth(0))
    page.locator("#gene-model").evaluate(_CLICK_RIGHT_AFTER_HOVERING)
    expect(page).to_have_url(re.compile("E002"))

    page.locator("#gene-model .js-plotly-plot").evaluate("(plot) => Plotly.relayout(plot, 'xaxis.range', [2000, 2100])")
    expect(page.locator("#gene-model .xtick text").nth(2)).to_have_text("52,050")

    page.locator(".export-figure").first.click()
    svg, png, data = (download(page, page.get_by_role("button", name=name)) for name in ("SVG", "PNG", "Source data"))
    assert 'width="180mm"' in svg.read_text("utf-8") and "Sym4-202" in svg.read_text("utf-8")
    assert struct.unpack(">I", png.read_bytes()[16:20])[0] == pytest.approx(180 / 25.4 * 300, abs=2)
    assert pd.read_csv(data, sep="\t")["part"].value_counts().to_dict() == {
        "exon": 10,
        "exon bin": 5,
        "coding region": 2,
    }


def test_alignments_give_sashimi_a_rerun_without_a_sample_and_a_repeatable_command(page, site, shared, tmp_path):
    folder = shared / "bam" / "encode-abi1"
    _, first = site.api.analyse(folder, reference="Mesenchymal", filter="none")
    page.goto(f"/analyses/{first}/genes/ABI1")
    expect(page.locator("#gene-model .annotation", has_text="4 samples")).to_have_count(3, timeout=JOB)
    assert not text_faults(page)
    junctions = pd.read_csv(download(page, page.get_by_role("link", name="junction reads")), sep="\t")
    skipping = junctions.query("start == 27040713 and end == 27047990").set_index("condition")["reads"]
    assert skipping["Endothelial"] > 2 * skipping["Mesenchymal"] > 0

    open_tab(page, "Samples")
    assert not text_faults(page)
    pick(page, "Up", "PC3")
    expect(page.locator("#samples-pca .ytitle")).to_contain_text("PC3")
    page.get_by_role("row", name="ENCLB025ZZZ").get_by_role("button", name="Exclude").click()
    press(page, "Exclude and rerun")
    expect(page.locator(".page-header")).to_contain_text("11 samples", timeout=JOB)
    second = page.url.rpartition("/")[2]
    assert len(items.get_summary(site.context, first, analysis.KIND).samples) == 12

    open_tab(page, "Export")
    sheet = download(page, page.get_by_role("link", name="samples.tsv"))
    command, call = page.locator(".command").all_inner_texts()
    places = {"FOLDER": folder, "samples.tsv": sheet, "results": tmp_path}
    words = [str(places.get(word, word)) for word in shlex.split(command.replace("\\\n", ""))]
    assert CliRunner().invoke(dtu, words[1:], catch_exceptions=False).exit_code == 0
    served = site.api.ok("GET", f"/analyses/{second}/features?sort=feature_id")["rows"]
    repeated = pd.read_csv(tmp_path / "features.tsv", sep="\t").sort_values("feature_id")
    repeated = repeated[repeated["contrast"] == served[0]["contrast"]]
    assert repeated["p_value"].dropna().tolist() == pytest.approx([row["p_value"] for row in served if row["p_value"]])

    made = subprocess.run(["sh", "-c", call], env={"DTU_SERVER": site.url}, capture_output=True, check=True)
    third = site.api.wait(re.search(r'"id":"(\w+)"', made.stdout.decode())[1])["id"]
    assert site.api.ok("GET", f"/analyses/{third}/features?sort=feature_id")["rows"] == served


def test_the_unannotated_exon_of_fbxo31_shows_under_the_default_settings(page, site, shared):
    _, analysis_id = site.api.analyse(shared / "bam" / "fbxo31")
    page.goto(f"/analyses/{analysis_id}/genes")
    expect(page.locator("#gene-model .legend")).to_contain_text("Unannotated junction")
    normal = page.locator("#gene-model .js-plotly-plot").evaluate(
        "(plot) => plot.data.filter((trace) => trace.yaxis === 'y5').flatMap((trace) => trace.hovertext ?? [])"
    )
    unannotated = " ".join(text for text in normal if text.startswith("Unannotated"))
    assert re.search("87,380,857.87,392,016", unannotated) and re.search("87,392,104.87,393,900", unannotated)

"""Figures as files, links from the command line, and what is said when they cannot be had."""

import socket
import struct
import sys

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from plotly.offline import get_plotlyjs
from pypdf import PdfReader

from app.cli import dtu
from app.scripts import STATIC
from tests.browser import gallery
from tests.browser.overlaps import text_faults
from tests.browser.steps import download, press
from tests.explorer.studies import install, result_of


def invoke(*words):
    return CliRunner().invoke(dtu, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    study = tmp_path_factory.mktemp("figures")
    assert (
        invoke(
            "simulate", "--genes", 30, "--dtu-genes", 4, "--min-count", 20, "--replicates", 5, "--out", study
        ).exit_code
        == 0
    )
    files = [
        "--samples",
        study / "samples.tsv",
        "--counts",
        study / "counts.tsv",
        "--annotation",
        study / "annotation.gtf",
    ]
    return lambda *more: invoke("run", *files, *more)


def test_every_kind_of_figure_can_be_read_at_89_and_180_mm(browser, site, shared, tmp_path, monkeypatch):
    with gallery.watching_figures() as made:
        figures = [
            *gallery.of_analyses(site, shared, tmp_path, monkeypatch),
            *gallery.of_other_models(site.context),
            *gallery.of_reliability(),
            *gallery.of_comparisons(),
            *gallery.of_scores(shared),
        ]
    assert not gallery.figure_functions() - made, "Add the new figure to tests/browser/gallery.py."
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.add_script_tag(content=get_plotlyjs())
        page.add_script_tag(path=STATIC / "figures.js")
        assert text_faults(page, figures) == []


def test_the_dialog_saves_a_genes_vector_pdf_or_else_prints(page, site, monkeypatch):
    page.goto(f"/analyses/{install(site.context, result_of('exons'))}/genes/Sym4")
    page.locator(".export-page").click()
    page.get_by_label("Width").fill("89")
    (sheet,) = PdfReader(download(page, page.get_by_role("button", name="PDF"))).pages
    assert float(sheet.mediabox.width) * 25.4 / 72 == pytest.approx(89, abs=0.5)
    assert "Sym4-202" in sheet.extract_text() and not sheet.images

    monkeypatch.setitem(sys.modules, "kaleido", None)
    page.watch.expect("422")
    press(page, "PDF")
    expect(page.frame_locator("#figure-to-print").locator("svg")).to_contain_text("Sym4-202")


def test_a_png_has_its_size_and_resolution(run, browser, tmp_path):
    assert (
        run("--figure", "SIMG00001", "--figure-format", "png", "--figure-width", 127, "--out", tmp_path).exit_code == 0
    )
    png = (tmp_path / "gene-SIMG00001.png").read_bytes()
    assert struct.unpack(">I", png[16:20])[0] == pytest.approx(5 * 300, abs=1)
    assert png[37:41] == b"pHYs" and struct.unpack(">I", png[41:45])[0] * 0.0254 == pytest.approx(300, abs=0.01)


def test_many_genes_make_one_pdf_of_the_width_asked_for(run, browser, tmp_path):
    assert run("--figure-hits", 2, "--figure-format", "pdf", "--figure-width", 89, "--out", tmp_path).exit_code == 0
    pages = PdfReader(tmp_path / "hits.pdf").pages
    assert [float(page.mediabox.width) * 25.4 / 72 for page in pages] == pytest.approx([89, 89], abs=0.5)
    assert all(words in pages[1].extract_text() for words in ("Position on", "Usage", "Expression"))


def test_without_kaleido_nothing_starts_and_html_works(run, browser, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "kaleido", None)
    refused = run("--figure", "SIMG00001", "--out", tmp_path)
    assert refused.exit_code == 1 and "pip install kaleido" in refused.output and "'html'" in refused.output
    assert "tested genes" not in refused.output and not list(tmp_path.iterdir())

    assert run("--figure", "SIMG00001", "--figure-format", "html", "--out", tmp_path).exit_code == 0
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "gene-SIMG00001.html").as_uri())
        with page.expect_download() as saved:
            page.locator(".modebar-btn").click()
        assert "Position on" in saved.value.path().read_text("utf-8")


def test_share_says_what_is_wrong(run, tmp_path):
    assert run("--archive", "--out", tmp_path).exit_code == 0
    with socket.socket() as deaf:  # It holds a port, so that no other test's server can take it.
        deaf.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "cannot be reached" in invoke("share", tmp_path / "archive.zip", "--server", nowhere).output
    assert "is no web address" in invoke("share", tmp_path / "archive.zip", "--server", "dtu").output
    assert "is not an analysis" in invoke("share", tmp_path / "genes.tsv", "--server", nowhere).output

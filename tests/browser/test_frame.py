"""The frame around the pages, with no browser: addresses, errors in words, and the event loop."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from app import routing
from app.figures.theme import escape
from dtu_engine.errors import InputError


@pytest.fixture
def add_page(monkeypatch):
    monkeypatch.setattr(routing, "PAGES", list(routing.PAGES))
    return lambda path, layout: routing.page(path, "Test")(layout)


def draw(site, address):
    body = {
        "output": "..top-bar.children...page.children..",
        "outputs": [{"id": name, "property": "children"} for name in ("top-bar", "page")],
        "inputs": [{"id": "route", "property": "data", "value": {"address": address}}],
    }
    answer = site.api.http.post("/_dash-update-component", json=body).raise_for_status().json()
    return str(answer["response"]["page"])


def test_any_page_address_gets_the_application_but_no_api_address_does(site):
    assert "react-entry-point" in site.api.http.get("/analyses/1/genes/A%2FB").text
    assert site.api.get("/nothing").json()["error"]["code"] == "not_found"
    assert site.api.http.post("/_dash-update-component", json={"output": "gone.data"}).status_code == 400
    assert "There is no page" in draw(site, "/nothing")


def test_an_address_fills_the_typed_parameters_of_its_page(site, add_page):
    def layout(context, gene: str, q: float = 0.05, tags: tuple[str, ...] = ()):
        return f"{gene}|{q * 2}|{len(tags)}|{routing.url('/test', gene, q=q, tags=None)}"

    add_page("/test/{gene}", layout)
    assert "A/B+C|0.2|2|/test/A%2FB%2BC?q=0.1" in draw(site, "/test/A%2FB+C?q=0.1&tags=a&tags=b&other=1")
    assert "must be a number" in draw(site, "/test/A?q=low")


def test_errors_reach_the_user_in_words_and_without_their_insides(site, add_page):
    def layout(context, expected: bool):
        raise InputError("Add an annotation (--annotation).") if expected else KeyError("/secret/path")

    add_page("/test", layout)
    assert "Add an annotation." in draw(site, "/test?expected=1")
    page = draw(site, "/test?expected=0")
    assert "Something went wrong" in page and "secret" not in page


def test_a_slow_page_holds_up_nobody_else(site, add_page):
    started, released = threading.Event(), threading.Event()

    def layout(context):
        started.set()
        return f"released: {released.wait(60)}"

    add_page("/test", layout)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(draw, site, "/test")
        started.wait(60)
        assert "This server runs" in draw(site, "/queue")
        released.set()
        assert "released: True" in slow.result()


def test_figure_text_loses_its_markup_and_placeholders():
    assert escape("<b>A&B</b> %{x}") == "&lt;b&gt;A&amp;B&lt;/b&gt; %&#123;x}"

"""A whole study of 24 samples, from nf-core's folder to a shared link, in each interface."""

import os
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import httpx
import pandas as pd
import pytest
from click.testing import CliRunner

from app.cli import dtu
from benchmarks.study.browser import walk_browser
from benchmarks.study.commands import walk_commands
from benchmarks.study.data import BAD_SAMPLE, CONTRASTS, differences, write_study
from benchmarks.study.rest import walk_rest
from dtu_engine.compute.runtime import SERIAL
from tests.browser.sites import serve

DRAWS = 2

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="the figures need Chromium")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("lab") / "data", accounts=True) as lab:
        yield replace(lab, api=lab.api.set_up(lab.server.setup_code))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"), 150, 200, SERIAL)


@pytest.fixture(scope="module")
def by_commands(results, site, tmp_path_factory):
    def invoke(*words):
        done = CliRunner().invoke(dtu, [str(word) for word in words], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    return walk_commands(invoke, results, tmp_path_factory.mktemp("out"), site.api, DRAWS)


def check_deliverables(outcome, site):
    assert f"'{BAD_SAMPLE}'" in outcome.warned
    figure = ElementTree.fromstring(outcome.figure)
    assert figure.get("width") == "180mm" and ", 7 samples" in "".join(figure.itertext())
    assert all(contrast in outcome.report for contrast in CONTRASTS)
    with httpx.Client(base_url=site.url, trust_env=False) as visitor:
        page = visitor.get(outcome.link).headers["location"]
        assert visitor.get(f"/api{page}/summary").json()["gene_hits"] == len(
            outcome.called("transcripts", CONTRASTS[0])
        )


def test_the_command_line_finds_the_switches(by_commands, results, site):
    check_deliverables(by_commands, site)
    true = set(pd.read_csv(results.parent / "truth.tsv", sep="\t").query("status == 1")["gene_id"])
    for kind in ("transcripts", "exons", "events"):
        called = by_commands.called(kind, CONTRASTS[0])
        assert len(called & true) >= 3 and len(called - true) <= 2, kind
        assert len(by_commands.called(kind, CONTRASTS[2])) <= 1, kind


def test_rest_gives_the_same(by_commands, results, site):
    outcome = walk_rest(site.api, results, DRAWS)
    check_deliverables(outcome, site)
    assert differences(outcome, by_commands) == []


@pytest.mark.skipif(not os.environ.get("DTU_SCREENSHOTS"), reason="slow; the benchmark 'study' takes this way too")
def test_the_browser_gives_the_same(by_commands, results, site, page, tmp_path):
    outcome = walk_browser(page, results, DRAWS, tmp_path)
    check_deliverables(outcome, site)
    assert differences(outcome, by_commands) == []

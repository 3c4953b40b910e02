"""One server and one Chromium for the whole session, and a page that fails its test on anything amiss."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from backend.services import drafts, folders, items, uploads
from tests.browser.settling import make_locators_wait, make_page_wait, settle
from tests.browser.sites import STEP, Watch, serve

expect.set_options(timeout=STEP)


@pytest.fixture(scope="session")
def running_site(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("site") / "data") as running:
        yield running


@pytest.fixture
def site(running_site):
    """An empty server without accounts: `.url`, `.context` for services, and `.api` (see tests/backend/servers.py)."""
    yield running_site
    # What is left would change the next test's pages, and a job that ends would redraw them.
    context = running_site.context
    while left := items.list_items(context):
        items.delete_item(context, left[0].id, dependents=True)
    for upload in uploads.list_uploads(context):
        uploads.delete_upload(context, upload.id)
    for draft in drafts.list_drafts(context):
        drafts.close(context, draft.new_tab())
    for folder in folders.list_folders(context):
        folders.remove_folder(context, folder.id)


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        if path is None and not shutil.which(playwright.chromium.executable_path):
            pytest.skip("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path, monkeypatch):
    """`with visit(url) as page` is a new visitor with no cookies. `page.watch.expect(text)` allows a complaint.

    With DTU_SCREENSHOTS set, the page as it was left is saved in the test's temporary folder.
    """
    make_locators_wait(monkeypatch)

    @contextmanager
    def visitor(url):
        context = browser.new_context(base_url=url, viewport={"width": 1366, "height": 900}, reduced_motion="reduce")
        context.set_default_timeout(STEP)
        page = context.new_page()
        page.watch = Watch(page, url)
        make_page_wait(page)
        try:
            yield page
            settle(page)
            page.watch.check()
        finally:
            if os.environ.get("DTU_SCREENSHOTS"):
                page.screenshot(path=tmp_path / f"page-{len(browser.contexts)}.png", full_page=True)
            context.close()

    return visitor


@pytest.fixture
def page(visit, site):
    """Fails its test on console errors, error messages, pop-ups and requests to other hosts."""
    with visit(site.url) as opened:
        yield opened

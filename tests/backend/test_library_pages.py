"""The page of read-only links, and gene sets whose upload ends while another page is open."""

import json

from app.pages.comparisons.library import add_waiting_sets
from app.server import create_app
from backend.services import items
from tests.backend.labs import hold_jobs
from tests.backend.servers import in_process
from tests.explorer.studies import draw

GMT = "pathway\t\tG1\tG2\tG3\n"


def test_each_member_sees_their_own_working_links(tmp_path):
    with in_process(tmp_path / "data", create=create_app, accounts=True) as client:
        admin = client.set_up(client.server.setup_code)
        kim = admin.add_member("kim")
        hold_jobs(admin.server)
        item = kim.ok("POST", "/gene-sets", {"name": "Hallmarks", "files": {"uploads": [kim.upload("h.gmt", GMT)]}})
        kept, revoked = (kim.ok("POST", f"/items/{item['id']}/links", {"name": name}) for name in ("Editor", "Rival"))
        kim.ok("DELETE", f"/items/{item['id']}/links/{revoked['id']}")

        def page_for(member):
            client.http.headers.update(member.headers)
            return json.dumps(draw(client.http, "/links").json()["response"]["page"])

        assert [(link["name"], link["item"]["name"]) for link in kim.ok("GET", "/links")] == [("Editor", "Hallmarks")]
        page = page_for(kim)
        assert "Editor" in page and f"/gene-sets/{item['id']}" in page
        assert "Rival" not in page and kept["secret"] not in page
        assert "No links" in page_for(admin)


def test_waiting_gene_sets_are_added_once_and_go_waits_for_both_its_files(api):
    def added():
        return [items.get_head(api.context, made).name for made in add_waiting_sets(api.context)]

    hold_jobs(api.server)
    api.upload("hallmarks.gmt", GMT, "gene-sets")
    api.upload("go-basic.obo", "format-version: 1.2\n\n[Term]\nid: GO:1\nname: growth\n", "gene-sets")
    api.announce("unfinished.gmt", 100, "gene-sets")
    assert (added(), added()) == (["hallmarks"], [])
    api.upload("mouse.gaf", "!gaf-version: 2.2\n", "gene-sets")
    assert (added(), added()) == (["GO, mouse"], [])

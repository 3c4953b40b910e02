"""The documented deployment: nginx with HTTPS and a path prefix."""

import random

import httpx
import pytest

from backend.routes.uploads import WRITE_BYTES
from tests.backend.labs import hold_jobs
from tests.backend.probes import until
from tests.backend.proxy import NGINX, behind_nginx, public_url
from tests.backend.servers import PASSWORD, TUS_TYPE
from tests.browser.sites import serve


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_cookies_links_and_an_interrupted_upload_through_nginx(tmp_path):
    url = public_url()
    with serve(tmp_path / "data", public_url=url) as site, behind_nginx(url, site.url, tmp_path) as api:
        assert api.get("/items").status_code == 401
        assert 'src="/dtu/assets/upload.js' in api.http.get("/analyses/new").text
        account = {"code": site.server.setup_code, "name": "admin", "password": PASSWORD}
        cookie = api.post("/setup", json=account).headers["set-cookie"].split("; ")
        assert {"Secure", "HttpOnly", "SameSite=lax"} <= set(cookie) and {"Path=/dtu", "Path=/dtu/"} & set(cookie)
        api.headers["Origin"] = url.removesuffix("/dtu")
        assert api.post("/tokens", json={}, headers={"Origin": "https://elsewhere.test"}).status_code == 403

        content = random.Random(0).randbytes(3 * WRITE_BYTES)
        announced = api.announce("reads.bam", len(content))
        upload = announced.json()["id"]
        assert announced.headers["Location"] == f"/dtu/api/uploads/{upload}"
        stored = site.server.config.uploads_dir / upload

        def cut_off():
            yield content[: 2 * WRITE_BYTES]
            until(lambda: stored.stat().st_size)  # A proxy that waits for the whole body would lose all of it.
            raise ConnectionAbortedError

        def resume():
            offset = int(api.head(f"/uploads/{upload}").headers["Upload-Offset"])
            assert 0 < offset < len(content)
            return api.send(upload, offset, content[offset:]).is_success

        headers = TUS_TYPE | {"Upload-Offset": "0", "Content-Length": str(len(content))}
        with pytest.raises((ConnectionAbortedError, httpx.TransportError)):
            api.patch(f"/uploads/{upload}", headers=headers, content=cut_off())
        until(resume)
        assert stored.read_bytes() == content

        hold_jobs(site.server)
        item = api.ok("POST", "/datasets", {"files": {"uploads": [upload]}})["id"]
        link = api.ok("POST", f"/items/{item}/links")["url"]
        api.http.cookies.clear()
        opened = api.http.get(link)
        assert opened.headers["location"] == f"/dtu/datasets/{item}" and "Secure" in opened.headers["set-cookie"]
        assert [each["id"] for each in api.ok("GET", "/items")] == [item]

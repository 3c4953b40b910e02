"""`dtu share`: put an analysis of the command line on a server, and get a link to it."""

import base64
import json
from pathlib import Path
from typing import Any, BinaryIO

import click

from dtu_engine.errors import InputError

_PIECE_BYTES = 16 * 2**20


@click.command()
@click.argument("archive", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--server", required=True, envvar="DTU_URL", help="The server's address.  [default: $DTU_URL]")
@click.option("--token", envvar="DTU_TOKEN", help="An API token from your account page.  [default: $DTU_TOKEN]")
@click.option("--days", type=click.IntRange(0), default=30, show_default=True, help="The link's life; 0 for no end.")
def command(archive: Path, server: str, token: str | None, days: int) -> None:
    """Upload the archive.zip of 'dtu run --archive' to a server, and print a link that anyone can read it by."""
    from urllib.parse import urljoin

    from backend.storage.archive import read_manifest
    from backend.storage.staging import NamedFile

    if not server.startswith(("http://", "https://")):
        raise InputError(f"'{server}' is no web address. Give it as the browser shows it, with http:// or https://.")
    read_manifest(NamedFile(name=archive.name, path=archive))
    api = _Api(server.rstrip("/"), token)
    with archive.open("rb") as file:
        upload = api.upload(file, archive.stat().st_size)
    item = api.call("POST", "/analyses/import", {"uploads": [upload]})["id"]
    while (job := api.call("GET", f"/jobs/{item}?wait=30"))["state"] in ("queued", "running"):
        pass
    if job["state"] != "ready":
        raise InputError(f"The server did not import {archive}: {job['error'] or job['state']}")
    link = api.call("POST", f"/items/{item}/links", {"name": "dtu share", "days": days or None})
    click.echo(urljoin(server, link["url"]))


class _Api:
    def __init__(self, server: str, token: str | None) -> None:
        self.server, self.token = server, token

    def upload(self, file: BinaryIO, size: int) -> str:
        name = base64.b64encode(b"archive.zip").decode()
        announced = {"Upload-Length": str(size), "Upload-Metadata": f"filename {name}"}
        upload = self.call("POST", "/uploads", headers=announced)["id"]
        for offset in range(0, size, _PIECE_BYTES):
            headers = {"Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
            self.call("PATCH", f"/uploads/{upload}", file.read(_PIECE_BYTES), headers)
        return upload

    def call(self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None) -> Any:
        from urllib.error import HTTPError
        from urllib.request import Request, urlopen

        if isinstance(body, dict):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json"}
        request = Request(f"{self.server}/api{path}", body, headers or {}, method=method)
        if self.token:  # Unredirected, so that it goes to no other host.
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urlopen(request, timeout=600) as response:
                return json.loads(response.read() or "null")
        except HTTPError as refusal:
            raise InputError(self._reason(refusal.code, refusal.read())) from None
        except OSError as error:
            raise InputError(f"{self.server} cannot be reached: {getattr(error, 'reason', error)}.") from None
        except ValueError:
            raise InputError(f"{self.server} does not answer like DTU Explorer. Check the address.") from None

    def _reason(self, status: int, answer: bytes) -> str:
        if status == 401:
            return f"{self.server} wants a valid API token (--token). Make one on your account page there."
        try:
            return json.loads(answer)["error"]["message"]
        except (ValueError, KeyError, TypeError):
            return f"{self.server} answered with status {status}. Check the address."

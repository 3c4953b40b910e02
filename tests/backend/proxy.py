"""nginx on loopback, with the configuration that docs/deployment.md gives."""

import re
import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.backend.probes import until
from tests.backend.servers import PATIENCE, Api, free_port

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"


def public_url():
    """An address to give a server as its `public_url`, and then to `behind_nginx`."""
    return f"https://127.0.0.1:{free_port()}/dtu"


@contextmanager
def behind_nginx(url, server_url, folder):
    """A client that reaches the server at `server_url` through `url`, and checks its certificate."""
    port, key, certificate = httpx.URL(url).port, folder / "lab.example.org.key", folder / "lab.example.org.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab -days 1".split()
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request, *names, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    site = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    site = site.replace("/etc/ssl", str(folder)).replace("listen 443", f"listen 127.0.0.1:{port}")
    site = site.replace("http://127.0.0.1:8050", server_url)
    places = "".join(f"{use}_temp_path {folder}/{use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {places} {site} }}"
    (folder / "nginx.conf").write_text(main)

    def is_listening():
        assert process.poll() is None, (folder / "nginx.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([NGINX, "-c", folder / "nginx.conf", "-e", folder / "nginx.log"]) as process:
        try:
            until(is_listening)
            trust = ssl.create_default_context(cafile=certificate)
            with httpx.Client(base_url=url, verify=trust, timeout=PATIENCE, trust_env=False) as http:
                yield Api(http)
        finally:
            process.terminate()

"""`dtu serve`: the web application and its REST API."""

import logging
import socket
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli._server import data_dir_option, server_config
from dtu_engine.errors import InputError

if TYPE_CHECKING:
    from backend.config import Config
    from backend.server import Server


@click.command()
@click.option("--demo", is_flag=True, help="Add a simulated study to look at, if the server holds nothing yet.")
@click.option("--host", help="Address to listen on. Any but loopback requires accounts.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="Port to listen on; 0 takes a free one.  [default: 8050]")
@data_dir_option
def command(demo: bool, host: str | None, port: int | None, data_dir: Path | None) -> None:
    """Serve the web application and its REST API.

    Further settings come from DTU_* environment variables; see docs/deployment.md.
    """
    import uvicorn

    from backend.logs import configure_logs

    with redirect_stdout(None):  # Dash announces the version of React.
        from app.server import create_app

    config = server_config(host=host, port=port, data_dir=data_dir)
    configure_logs(config)
    listener = _listen(config)
    application = create_app(config)
    if demo:
        _add_demo(application.state.server)
    shown_host = f"[{config.host}]" if ":" in config.host else config.host
    own = f"http://{shown_host}:{listener.getsockname()[1]}"
    _announce(application.state.server, config.public_url or own)
    if config.public_url:
        logging.getLogger("dtu").info("The proxy reaches it at %s/", own)
    options = uvicorn.Config(
        application,
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="on",
        ws="none",
        forwarded_allow_ips=config.trusted_proxies,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(options).run([listener])


def _announce(server: "Server", address: str) -> None:
    config, shown = server.config, f"{address}/"
    config.address_file.unlink(missing_ok=True)
    if not server.accounts_required:
        with_key = f"{address}/enter/{server.key}"
        config.address_file.touch(0o600, exist_ok=False)
        config.address_file.write_text(with_key + "\n")
        if sys.stderr.isatty():  # A log file may be readable by the very users whom the key keeps out.
            shown = with_key
    logging.getLogger("dtu").info("DTU Explorer is at %s and keeps its data in %s", shown, config.data_dir)


def _listen(config: "Config") -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        return socket.create_server((config.host, config.port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {config.host}:{config.port}: {error.strerror}. Give another --host or --port."
        ) from None


def _add_demo(server: "Server") -> None:
    from backend.schemas import ItemChange
    from backend.services import items
    from backend.services.demo import create_demo

    ctx = server.context()
    if server.has_users or items.list_items(ctx):
        return
    create_demo(ctx)
    for item in items.list_items(ctx) if server.accounts_required else ():
        items.update_item(ctx, item.id, ItemChange(shared=True))

"""`dtu password`: let back in an admin who has lost their password."""

from contextlib import closing
from pathlib import Path

import click

from app.cli._server import data_dir_option, server_config


@click.command()
@click.argument("name")
@data_dir_option
def command(name: str, data_dir: Path | None) -> None:
    """Set a new password for the account NAME on a server."""
    from backend.services import accounts
    from backend.storage.database import Database, require_database

    config = server_config(data_dir=data_dir)
    require_database(config)
    typed = click.prompt("New password", hide_input=True, confirmation_prompt=True)
    with closing(Database(config.database_file)) as database:
        accounts.reset_password(database, accounts.NewUser(name=name, password=typed))
    click.echo(f"The password of {name} is changed, their sessions have ended and their API tokens are revoked.")

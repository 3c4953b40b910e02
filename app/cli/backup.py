"""`dtu backup`: copy a server's data, while it runs or not."""

from pathlib import Path

import click

from app.cli._server import data_dir_option, server_config


@click.command()
@click.argument("target", type=click.Path(file_okay=False, path_type=Path))
@data_dir_option
@click.option(
    "--uploads/--no-uploads",
    default=True,
    help="Whether to keep the uploaded files of finished datasets, which work without them.  [default: uploads]",
)
def command(target: Path, data_dir: Path | None, uploads: bool) -> None:
    """Back up a server's data to the new folder TARGET.

    The server may be running.
    """
    from backend.storage.backup import back_up
    from dtu_engine.errors import counted

    manifest = back_up(server_config(data_dir=data_dir), target, uploads)
    for lost in manifest.missing:
        click.echo(f"Warning: the server has lost {lost}. Restore an earlier backup to get it back.", err=True)
    click.echo(f"Backed up {counted(manifest.items, 'item')} in {counted(len(manifest.files), 'file')} to {target}")

"""`dtu restore`: bring a backup into a server's data folder."""

from pathlib import Path

import click

from app.cli._server import data_dir_option, server_config


@click.command()
@click.argument("backup", type=click.Path(exists=True, file_okay=False, path_type=Path))
@data_dir_option
def command(backup: Path, data_dir: Path | None) -> None:
    """Restore what the folder BACKUP holds and the server lacks.

    Only damaged files are replaced, and the server may be running. To go back to the very state of the backup, give an
    empty data folder.
    """
    from backend.storage.restore import restore
    from dtu_engine.errors import counted

    config = server_config(data_dir=data_dir)
    done = restore(config, backup)
    for name in done.repaired:
        click.echo(f"{name} was missing or damaged, and was put back.")
    kept = f"; {done.already_there:,} already there" if done.already_there else ""
    restored = f"{counted(done.items, 'item')} and {counted(done.accounts, 'account')}"
    click.echo(f"Restored {restored} to {config.data_dir}{kept}")

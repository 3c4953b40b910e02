"""`dtu restore`: bring a backup into a server's data folder."""

from pathlib import Path

import click

from app.cli._server import data_dir_option, server_config


@click.command()
@click.argument("backup", type=click.Path(exists=True, file_okay=False, path_type=Path))
@data_dir_option
def command(backup: Path, data_dir: Path | None) -> None:
    """Restore what the folder BACKUP holds and the server lacks.

    Nothing is overwritten, and the server may be running. To go back to the very state of the backup, give an empty
    data folder.
    """
    from backend.storage.restore import restore

    config = server_config(data_dir=data_dir)
    done = restore(config, backup)
    kept = f"; {done.already_there:,} items were already there" if done.already_there else ""
    kept += f"; {done.repaired:,} missing files or folders were put back" if done.repaired else ""
    click.echo(f"Restored {done.items:,} items and {done.accounts:,} accounts to {config.data_dir}{kept}")

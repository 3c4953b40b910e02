"""The `dtu` command. Each subcommand is a module of this package with a click command named `command`.

Those modules import the engine's heavy parts inside their functions, so that `dtu --help` answers at once.
"""

import importlib
import pkgutil
import tempfile
from typing import Any

import click
from pydantic import ValidationError

from dtu_engine.compute.startup import tune_process
from dtu_engine.errors import InputError
from dtu_engine.io.output import lacks_room


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, found['loc']))}: {found['msg']}" for found in error.errors())
            raise click.ClickException("; ".join(problems)) from None
        except Exception as error:
            if lacks_room(error):
                place = getattr(error, "filename", None) or f"the output, the cache or {tempfile.gettempdir()}"
                raise click.ClickException(f"There is no room on the disk for {place}. Free some space.") from None
            if not isinstance(error, OSError) or error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}. Check the path and its rights.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="dtu-explorer")
def dtu() -> None:
    """Find, check and explore differential transcript usage."""


def main() -> None:
    tune_process()
    dtu(prog_name="dtu")

"""Command-line options made from the settings models, and the progress bar."""

import functools
import json
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from dtu_engine.compute.runtime import Runtime, available_cores
from dtu_engine.errors import InputError, Note
from dtu_engine.inputs import Inputs
from dtu_engine.settings import Settings

Command = Callable[..., Any]


def _writable(_ctx: click.Context, _option: click.Parameter, folder: Path) -> Path:
    """Refuse now what would otherwise fail after all the work."""
    nearest = next(place for place in (folder.absolute(), *folder.absolute().parents) if place.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise click.BadParameter(f"{nearest} is not a folder that you can write to. Choose another place.")
    return folder


out_folder = click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    callback=_writable,
    help="Folder for the results.",
)


def _click_type(schema: dict[str, Any]) -> Any:
    if "enum" in schema:
        return click.Choice(schema["enum"], case_sensitive=False)
    if schema.get("format") == "path":
        return click.Path(exists=True, path_type=Path)
    return {"integer": int, "number": float}.get(schema.get("type", ""), str)


def _option(name: str, schema: dict[str, Any], required: bool) -> Callable[[Command], Command]:
    flag, default = "--" + name.replace("_", "-"), schema.get("default")
    words = schema.get("description", "")
    value = next(choice for choice in schema.get("anyOf", [schema]) if choice.get("type") != "null")
    if value.get("type") == "boolean":
        return click.option(f"{flag}/--no-{flag[2:]}" if default else flag, is_flag=True, default=default, help=words)
    if multiple := value.get("type") == "array":
        value, words = value["items"], f"{words} May be repeated."
    if long_list := len(value.get("enum", ())) > 4:
        words += f" One of: {', '.join(value['enum'])}."
    return click.option(
        flag,
        type=_click_type(value),
        multiple=multiple,
        required=required,
        metavar="NAME" if long_list else None,
        help=words + (f"  [default: {default}]" if default else ""),
    )


def model_options(
    parameter: str, model: type[BaseModel], only: Collection[str] | None = None
) -> Callable[[Command], Command]:
    """Give a command an option per field of `model`, and pass it the validated model as `parameter`.

    The fields that the user set are in the model's `model_fields_set`.
    """
    schema = model.model_json_schema()
    fields = {name: field for name, field in schema["properties"].items() if only is None or name in only}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_model(**arguments: Any) -> Any:
            source = click.get_current_context().get_parameter_source
            values = {name: arguments.pop(name) for name in fields}
            given = {
                name: value for name, value in values.items() if source(name) != click.core.ParameterSource.DEFAULT
            }
            return command(**arguments, **{parameter: model(**given)})

        decorated: Command = with_model
        for name, field in reversed(fields.items()):
            decorated = _option(name, field, name in schema.get("required", ()))(decorated)
        return decorated

    return decorate


def analysis_options(command: Command) -> Command:
    """Give a command the files and settings of `dtu run`, as `inputs` and `settings`."""

    @model_options("inputs", Inputs)
    @model_options("settings", Settings)
    @click.option(
        "--settings",
        "settings_file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="An earlier run.json or settings file to start from; other options override it.",
    )
    @functools.wraps(command)
    def with_settings(settings: Settings, settings_file: Path | None, **arguments: Any) -> Any:
        return command(**arguments, settings=_on_top_of(settings_file, settings) if settings_file else settings)

    return with_settings


def _on_top_of(path: Path, settings: Settings) -> Settings:
    try:
        record = json.loads(path.read_bytes())
        automatic = record.get("automatic", ())  # They suited the earlier data and method.
        stored = {name: value for name, value in record.get("settings", record).items() if name not in automatic}
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{path} is no settings file ({error}). Give a run.json that dtu wrote.") from None
    given = settings.model_dump(exclude_unset=True)
    if "filter" in given:
        stored.pop("filter_threshold", None)  # It belongs to the earlier filter.
    return Settings(**stored | given)


def runtime_options(command: Command) -> Command:
    """Give a command --threads, --scheduler and --cache, and pass it a `runtime` that draws a progress bar."""

    @click.option("--threads", type=click.IntRange(1), default=available_cores, help="Threads  [default: all cores]")
    @click.option("--scheduler", envvar="DTU_SCHEDULER", help="Address of a Dask scheduler to spread the work over.")
    @click.option(
        "--cache",
        envvar="DTU_CACHE",
        type=click.Path(file_okay=False, path_type=Path),
        help="Folder that keeps counted samples and indexes for later runs.",
    )
    @functools.wraps(command)
    def with_runtime(threads: int, scheduler: str | None, cache: Path | None, **arguments: Any) -> Any:
        with _progress_bar() as on_progress:
            return command(**arguments, runtime=Runtime(threads, on_progress, scheduler, cache))

    return with_runtime


@contextmanager
def _progress_bar() -> Iterator[Callable[[float, str], None]]:
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar:30}| {elapsed} {desc}"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=None) as bar:

        def on_progress(fraction: float, message: str) -> None:
            if not bar.disable:
                bar.update(min(fraction, 1.0) - bar.n)
                bar.set_description_str(message, refresh=message != bar.desc)

        yield on_progress


def say(text: str) -> None:
    """Print a line without tearing the progress bar."""
    from tqdm import tqdm

    tqdm.write(text)


def say_notes(notes: list[Note]) -> None:
    for note in notes:
        say(f"{'Warning' if note.level == 'warning' else 'Note'}: {note.text}")

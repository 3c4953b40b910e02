"""One analysis as a zip file, to keep or to take to another server: `manifest.json` and the result file."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from backend.config import RESULT_FILE
from backend.schemas import Name, Versioned
from backend.storage.staging import NamedFile, Staging
from dtu_engine.errors import InputError
from dtu_engine.result import RunRecord
from dtu_engine.settings import RecordedSettings, Settings

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 2**20


class Manifest(Versioned):
    name: Name
    settings: RecordedSettings


def pack_analysis(name: str, settings: Settings, result_file: Path, target: Path) -> None:
    manifest = Manifest(format_version=FORMAT_VERSION, name=name, settings=settings)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
        archive.write(result_file, RESULT_FILE)


def read_manifest(source: NamedFile) -> Manifest:
    with _opened(source) as archive, archive.open(MANIFEST) as file:
        text = file.read(MAX_MANIFEST_BYTES)
        if Versioned.model_validate_json(text).format_version > FORMAT_VERSION:
            raise InputError(f"'{source.name}' was written by a newer DTU Explorer. Upgrade to open it.")
        return Manifest.model_validate_json(text)


def unpack_analysis(staging: Staging, folder: Path) -> RunRecord:
    """Only the result file is taken out, under a name of our own, so an archive cannot write anywhere else."""
    from dtu_engine.results.file import check_file, open_result

    (source,) = staging.sources
    with _opened(source) as archive:
        # The zip reader stops at the declared size.
        if archive.getinfo(RESULT_FILE).file_size > staging.unpack_limit:
            raise InputError(f"'{source.name}' unpacks to more than the server has room for or allows.")
        with archive.open(RESULT_FILE) as packed, (folder / RESULT_FILE).open("wb") as file:
            shutil.copyfileobj(packed, file)
    check_file(folder / RESULT_FILE)
    return open_result(folder / RESULT_FILE).record


@contextmanager
def _opened(source: NamedFile) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(source.path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, IsADirectoryError, ValidationError):
        raise InputError(
            f"'{source.name}' is not an analysis exported by DTU Explorer, or it is damaged. Export it again."
        ) from None

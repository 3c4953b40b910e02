"""One analysis as a zip file, to keep or to take to another server.

It holds `manifest.json`, the result file, and the files of each reliability check in `reliability/<number>/`.
"""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import Field

from backend.config import GENES_FILE, RESULT_FILE
from backend.schemas import Name, Versioned
from backend.storage.staging import NamedFile, Staging
from dtu_engine.errors import InputError
from dtu_engine.reliability.options import Findings
from dtu_engine.result import RunRecord
from dtu_engine.settings import RecordedSettings, Settings

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 2**20
CHECKS = "reliability"
FINDINGS = "reliability.json"
CHECK_FILES = (FINDINGS, "subsets.tsv", "depth.tsv", "overlap.tsv", "draws.tsv", "genes.tsv")


class Manifest(Versioned):
    name: Name
    settings: RecordedSettings
    checks: int = Field(default=0, ge=0, le=1000)


def pack_analysis(name: str, settings: Settings, result_file: Path, target: Path, checks: Sequence[Path] = ()) -> None:
    """`checks` are the folders that reliability checks of the analysis wrote."""
    manifest = Manifest(format_version=FORMAT_VERSION, name=name, settings=settings, checks=len(checks))
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
        archive.write(result_file, RESULT_FILE)
        for number, folder in enumerate(checks):
            for file in CHECK_FILES:
                archive.write(folder / file, f"{CHECKS}/{number}/{file}")


def read_manifest(source: NamedFile) -> Manifest:
    with _opened(source) as archive, archive.open(MANIFEST) as file:
        text = file.read(MAX_MANIFEST_BYTES)
        if Versioned.model_validate_json(text).format_version > FORMAT_VERSION:
            raise InputError(f"'{source.name}' was written by a newer DTU Explorer. Upgrade to open it.")
        return Manifest.model_validate_json(text)


def unpack_analysis(staging: Staging, folder: Path) -> RunRecord:
    """Only files of our own names are taken out, so an archive cannot write anywhere else."""
    from dtu_engine.results.file import check_file, open_result

    (source,) = staging.sources
    checks = range(read_manifest(source).checks)
    names = [RESULT_FILE, *(f"{CHECKS}/{number}/{file}" for number in checks for file in CHECK_FILES)]
    with _opened(source) as archive:
        # The zip reader stops at the declared size.
        if sum(archive.getinfo(name).file_size for name in names) > staging.unpack_limit:
            raise InputError(f"'{source.name}' unpacks to more than the server has room for or allows.")
        archive.extractall(folder, names)
        for _, check in imported_checks(folder):
            _store_shares(check)
    check_file(folder / RESULT_FILE)
    return open_result(folder / RESULT_FILE).record


def imported_checks(folder: Path) -> list[tuple[Findings, Path]]:
    """The reliability checks that came with the analysis in this folder, each with the folder of its tables."""
    files = sorted(folder.glob(f"{CHECKS}/*/{FINDINGS}"))
    return [(Findings.model_validate_json(file.read_bytes()), file.parent) for file in files]


def _store_shares(check: Path) -> None:
    import pandas as pd

    types = {"gene_id": "str", "share_called": "float"}
    genes = pd.read_csv(check / "genes.tsv", sep="\t", usecols=list(types), dtype=types)
    genes.drop_duplicates("gene_id").to_parquet(check / GENES_FILE)


@contextmanager
def _opened(source: NamedFile) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(source.path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, IsADirectoryError, ValueError):
        raise InputError(
            f"'{source.name}' is not an analysis exported by DTU Explorer, or it is damaged. Export it again."
        ) from None

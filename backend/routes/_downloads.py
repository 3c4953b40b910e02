"""Tables and files as downloads."""

import io
import os
import tempfile
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO, Literal, cast

import pandas as pd
from fastapi import Response
from fastapi.responses import StreamingResponse

from backend.routes._common import attachment
from dtu_engine.io.tsv import write_tsv

Format = Literal["tsv", "xlsx"]

_MEDIA_TYPES = {
    "tsv": "text/tab-separated-values",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
TABLE_FILE: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}
}


def download(
    name: str, format: Format, table: pd.DataFrame, stem: str | None = None, **more_sheets: pd.DataFrame
) -> Response:
    """The file is finished before the response starts, so that a failure is an error and not a short download."""
    file = cast(BinaryIO, tempfile.TemporaryFile())  # noqa: SIM115 (closed when it has been sent)
    if format == "xlsx":
        from dtu_engine.export.excel import write_xlsx

        write_xlsx({name: table, **more_sheets}, file)
    else:
        write_tsv(table, file)
    return send_file(file, f"{stem or name}.{format}", _MEDIA_TYPES[format])


def download_blocks(name: str, format: Format, rows: int, blocks: Iterator[pd.DataFrame]) -> Response:
    """A table that may be too large to hold. TSV is sent as it is made; a failure then breaks the connection."""
    first = next(blocks)
    if format == "xlsx":
        from dtu_engine.export.excel import check_workbook_size

        check_workbook_size(rows, first.shape[1])
        return download(name, format, pd.concat([first, *blocks]))
    header = _as_tsv(first.iloc[:0])
    lines = chain([_as_tsv(first)], (_as_tsv(block).removeprefix(header) for block in blocks))
    return StreamingResponse(lines, media_type=_MEDIA_TYPES[format], headers=attachment(f"{name}.{format}"))


def _as_tsv(table: pd.DataFrame) -> bytes:
    write_tsv(table, text := io.BytesIO())
    return text.getvalue()


def send_file(file: BinaryIO, filename: str, media_type: str = "application/octet-stream") -> StreamingResponse:
    """Send the whole of an open file, and close it."""
    headers = attachment(filename) | {"Content-Length": str(file.seek(0, os.SEEK_END))}
    return StreamingResponse(_chunks(file), media_type=media_type, headers=headers)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(2**20):
            yield chunk

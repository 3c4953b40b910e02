"""Resumable uploads: the core of tus 1.0 (https://tus.io) with its creation and termination extensions.

`backend.http.tus` adds what all of its requests share.
"""

import base64
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from backend.config import GB
from backend.errors import WrongMediaType
from backend.routes._common import Ctx
from backend.services import uploads
from dtu_engine.errors import InputError

MEDIA_TYPE = "application/offset+octet-stream"
WRITE_BYTES = 4 * 2**20

Bytes = Annotated[int, Header(ge=0, lt=2**62)]

router = APIRouter(prefix="/uploads", tags=["uploads"])


def _metadata(header: str) -> dict[str, str]:
    try:
        pairs = (pair.strip().partition(" ") for pair in header.split(","))
        return {key: base64.b64decode(value, validate=True).decode() for key, _, value in pairs}
    except ValueError:
        raise InputError("Upload-Metadata must be pairs of a key and UTF-8 text in base64, joined by commas.") from None


@router.options("", status_code=204)
def describe_uploads(ctx: Ctx, response: Response) -> None:
    limit = str(int(ctx.config.max_upload_gb * GB))
    response.headers.update({"Tus-Extension": "creation,termination", "Tus-Max-Size": limit})


@router.get("")
def list_uploads(ctx: Ctx, batch: str | None = None) -> list[uploads.Upload]:
    return uploads.list_uploads(ctx, batch)


@router.post("", status_code=201)
def create_upload(
    ctx: Ctx,
    response: Response,
    upload_length: Bytes,
    upload_metadata: Annotated[
        str,
        Header(
            description="`filename`, and if wanted `relativePath` and `batch`, each followed by its value in base64.",
            examples=["filename Y291bnRzLnRzdg=="],
        ),
    ],
) -> uploads.Upload:
    """Announce a file. Send its bytes to the address in `Location`."""
    facts = _metadata(upload_metadata)
    # Common tus clients send the word "null" for a file that came without a folder.
    path = facts.get("relativePath", "") if facts.get("relativePath") != "null" else ""
    upload = uploads.create_upload(ctx, path or facts.get("filename", ""), upload_length, facts.get("batch", ""))
    response.headers["Location"] = f"{ctx.config.prefix}/api/uploads/{upload.id}"
    return upload


@router.put("")
def announce_uploads(ctx: Ctx, announcement: uploads.Announcement) -> list[uploads.Upload]:
    """Announce many files at once. Those that the batch already has keep their upload and its offset."""
    return uploads.announce(ctx, announcement)


@router.get("/{upload_id}")
def get_upload(ctx: Ctx, upload_id: str) -> uploads.Upload:
    return uploads.get_upload(ctx, upload_id)


@router.head("/{upload_id}", response_class=Response)
def get_upload_offset(ctx: Ctx, upload_id: str) -> Response:
    """`Upload-Offset` says where to go on."""
    upload = uploads.get_upload(ctx, upload_id)
    return Response(headers={"Upload-Offset": str(upload.offset), "Upload-Length": str(upload.size)})


@router.patch(
    "/{upload_id}",
    status_code=204,
    openapi_extra={"requestBody": {"content": {MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}}},
)
async def append_to_upload(ctx: Ctx, upload_id: str, upload_offset: Bytes, request: Request) -> Response:
    """Send the next bytes, as many as you like. What arrives before a connection drops is kept."""
    upload = await run_in_threadpool(uploads.get_upload, ctx, upload_id)
    if request.headers.get("content-type") != MEDIA_TYPE:
        raise WrongMediaType(f"Send the bytes with Content-Type: {MEDIA_TYPE}.")
    offset, pending = upload_offset, bytearray()
    with suppress(ClientDisconnect):
        async for chunk in request.stream():
            pending += chunk
            if len(pending) >= WRITE_BYTES:
                offset = await run_in_threadpool(uploads.append, ctx, upload, offset, pending, last=False)
                pending.clear()
    offset = await run_in_threadpool(uploads.append, ctx, upload, offset, pending)
    return Response(status_code=204, headers={"Upload-Offset": str(offset)})


@router.delete("/{upload_id}", status_code=204)
def delete_upload(ctx: Ctx, upload_id: str) -> None:
    """Free an upload's space. What was already made from it stays whole."""
    uploads.delete_upload(ctx, upload_id)

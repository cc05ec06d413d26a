"""Resumable uploads: tus 1.0 with its creation and termination extensions."""

import asyncio
import base64
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import suppress
from io import FileIO
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.server.files import OwnedFile
from ambiscope.server.guard import TUS_VERSION
from ambiscope.store import files
from ambiscope.store.config import GB
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal, disk_full, not_found
from ambiscope.store.tables import File, User
from ambiscope.store.usage import free_bytes, received

router = APIRouter(prefix="/uploads", tags=["uploads"])

_CONTENT_TYPE = "application/offset+octet-stream"
_WRITE_SIZE = 4 * 1024**2
_STALL_SECONDS = 120

ByteCount = Annotated[int, Header(ge=0, lt=2**62)]


async def _upload(file: OwnedFile) -> File:
    if file.server_path is not None:
        raise not_found("upload")
    return file


async def _speaks_tus(tus_resumable: Annotated[str, Header()] = TUS_VERSION) -> None:
    if tus_resumable != TUS_VERSION:
        raise Refusal(412, "bad_request", f"This server speaks tus {TUS_VERSION} only.")


Upload = Annotated[File, Depends(_upload)]
_TUS = [Depends(_speaks_tus)]


def _file_name(metadata: str) -> str:
    pairs = dict(pair.strip().partition(" ")[::2] for pair in metadata.split(","))
    try:
        name = base64.b64decode(pairs.get("filename") or pairs.get("name", ""), validate=True)
        return name.decode()
    except ValueError:
        raise Refusal(400, "bad_request", "The file's name is not UTF-8 in base64.") from None


@router.options("", status_code=204)
def describe_uploads(store: TheStore, response: Response) -> None:
    response.headers["Tus-Version"] = TUS_VERSION
    response.headers["Tus-Extension"] = "creation,termination"
    response.headers["Tus-Max-Size"] = str(int(store.config.max_upload_gb * GB))


@router.post("", status_code=201, dependencies=_TUS, response_class=Response)
def create_upload(
    store: TheStore,
    user: CurrentUser,
    upload_length: ByteCount,
    upload_metadata: Annotated[str, Header()] = "",
) -> Response:
    """The last part of the Location is the file's id. Metadata: `filename`."""
    file = files.create_upload(store, user, _file_name(upload_metadata), upload_length)
    return Response(None, 201, {"Location": f"{store.config.prefix}/api/uploads/{file.id}"})


def _settle(store: Store, user: User, file: File) -> int:
    """The offset. A client that is told the full length sends no more, so the file ends here."""
    offset = received(store, file)
    if offset == file.size and not file.complete:
        files.finish_upload(store, user, file.id)
    return offset


@router.head("/{file_id}", dependencies=_TUS, response_class=Response)
def get_upload_offset(file: Upload, store: TheStore, user: CurrentUser) -> Response:
    offset, name = _settle(store, user, file), base64.b64encode(file.name.encode()).decode()
    lengths = {"Upload-Offset": str(offset), "Upload-Length": str(file.size)}
    return Response(None, 200, lengths | {"Upload-Metadata": f"filename {name}"})


async def _next_chunk(chunks: AsyncIterator[bytes]) -> bytes:
    async with asyncio.timeout(_STALL_SECONDS):
        return await anext(chunks)


async def _blocks(request: Request) -> AsyncIterator[list[bytes]]:
    """The body in blocks of a few megabytes, and all that came before a cut or a stall."""
    block: list[bytes] = []
    size, chunks = 0, request.stream()
    with suppress(ClientDisconnect, TimeoutError):
        while chunk := await _next_chunk(chunks):
            block.append(chunk)
            size += len(chunk)
            if size >= _WRITE_SIZE:
                yield block
                block, size = [], 0
    yield block


def _require_within(file: File, end: int) -> None:
    if end > file.size:
        raise Refusal(413, "bad_request", "More was sent than its declared length.", "", file.name)


def _append(store: Store, file: File, offset: int, block: list[bytes]) -> int:
    """Write at `offset` if the file ends there, and give the new offset.

    The lock is held for one write and not for a request. So a request whose connection died
    unnoticed never keeps out the one that resumes it, and can add nothing once that has written.
    """
    data = memoryview(b"".join(block))
    _require_within(file, offset + len(data))
    if len(data) > free_bytes(store):
        raise disk_full()
    try:
        with FileIO(store.folders.upload(file.id), "r+") as content:
            fcntl.flock(content, fcntl.LOCK_EX)
            if content.seek(0, os.SEEK_END) != offset:
                cause, remedy = "The upload is at another offset.", "Ask for it with HEAD."
                raise Refusal(409, "wrong_offset", cause, remedy, file.name)
            while data:
                data = data[content.write(data) :]
            return content.tell()
    except FileNotFoundError:
        raise not_found("upload") from None


@router.patch(
    "/{file_id}",
    status_code=204,
    dependencies=_TUS,
    openapi_extra={
        "requestBody": {
            "content": {_CONTENT_TYPE: {"schema": {"type": "string", "format": "binary"}}}
        }
    },
)
async def append_to_upload(
    file: Upload,
    upload_offset: ByteCount,
    request: Request,
    response: Response,
    store: TheStore,
    user: CurrentUser,
) -> None:
    if request.headers.get("content-type") != _CONTENT_TYPE:
        raise Refusal(415, "bad_request", f"The Content-Type must be {_CONTENT_TYPE}.")
    _require_within(file, upload_offset + int(request.headers.get("content-length", 0)))
    offset = upload_offset
    async for block in _blocks(request):
        offset = await run_in_threadpool(_append, store, file, offset, block)
    if offset == file.size:
        await run_in_threadpool(_settle, store, user, file)
    response.headers["Upload-Offset"] = str(offset)


@router.delete("/{file_id}", status_code=204, dependencies=_TUS)
def delete_upload(file: Upload, store: TheStore, user: CurrentUser) -> None:
    files.delete_file(store, user, file.id)

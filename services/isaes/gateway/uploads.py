"""An HTTP upload as the stream that its method takes: a header, then each file in parts."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import Request
from google.protobuf.message_factory import GetMessageClass

from isaes.gateway.parsing import body_of, fields_from_text
from isaes.gateway.routes import Route
from isaes.gateway.unpacking import Unpacked
from isaes.runtime.blobs import CHUNK_BYTES
from isaes.runtime.messages import from_json
from isaes.science.config import config_text
from isaes.science.inventory import list_run
from isaes.sdk.errors import BadInput

Sent = tuple[str, Path, str]
"""A file's name in the run, where it waits, and its role if it is a material."""


@asynccontextmanager
async def read_upload(route: Route, request: Request, most_bytes: int) -> AsyncIterator[AsyncIterator[Any]]:
    """The files wait on disk, because the header needs isaes.toml and that may come last."""
    body = body_of(request, most_bytes, "The upload")
    scratch = Path(tempfile.mkdtemp(prefix="isaes-upload-"))
    try:
        upload = Unpacked(scratch, route.fields, most_bytes)
        await upload.receive(request.headers.get("content-type", ""), body)
        texts = [*request.query_params.multi_items(), *((name, _text(name, it)) for name, it in upload.texts)]
        header = from_json(fields_from_text(route, texts) | request.path_params, route.asked)
        files = await asyncio.to_thread(_list_files, route, upload, header)
        materials = [(path.name, path, role) for path, role in upload.materials]
        yield _messages(route, header, [*files, *materials])
    finally:
        await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)


def _list_files(route: Route, upload: Unpacked, header: Any) -> list[Sent]:
    """Completes the header as the command line would, so that a run reads the same by either way in."""
    folder = upload.folder
    try:
        if "config" in route.fields:
            top = [each for each in folder.iterdir() if each.name not in ("__MACOSX", ".DS_Store")]
            if upload.was_zip and len(top) == 1 and top[0].is_dir():
                folder = top[0]
            header.config = header.config or config_text(folder, None)
        if "skipped" not in route.fields:
            return [(each.relative_to(folder).as_posix(), each, "") for each in folder.rglob("*") if each.is_file()]
        run = list_run(folder)
    except BadInput as error:
        raise BadInput(str(error).replace(f"{folder}/", "").replace(str(folder), "The upload")) from None
    header.skipped.update({each.file: each.reason for each in run.skipped})
    return [(file.name, file.path, "") for file in run.files.values()]


async def _messages(route: Route, header: Any, files: list[Sent]) -> AsyncIterator[Any]:
    message: Any = GetMessageClass(route.method.input_type)
    yield message(header=header)
    for name, path, role in files:
        with path.open("rb") as file:
            for _ in range(0, path.stat().st_size or 1, CHUNK_BYTES):
                data = await asyncio.to_thread(file.read, CHUNK_BYTES)
                yield message(part={"name": name, "data": data, "material_role": role})


def _text(name: str, content: bytearray) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"The form field {name} is not UTF-8 text.") from None

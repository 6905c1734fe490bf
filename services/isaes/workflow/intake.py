"""Takes in the files of a run as they stream, and retains them."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import PurePosixPath

from isaes.runtime.blobs import Blobs, Upload
from isaes.sdk.errors import BadInput
from isaes.sdk.reading import RetainedFile
from isaes_protos.workflow.v1.workflow_pb2 import FilePart


async def retain(parts: AsyncIterator[FilePart], blobs: Blobs, project: str) -> tuple[RetainedFile, ...]:
    """Nothing is kept unless every part arrives."""
    files: dict[str, Upload] = {}
    with blobs.uploads() as uploads:
        async for part in parts:
            if part.name not in files:
                _check_name(part.name)
                files[part.name] = blobs.begin(uploads)
            await asyncio.to_thread(files[part.name].append, part.data)
        await blobs.keep(project, uploads)
    return tuple(RetainedFile(file=name, size=file.size, sha256=file.sha256) for name, file in sorted(files.items()))


def _check_name(name: str) -> None:
    path = PurePosixPath(name)
    if not path.parts or path.is_absolute() or ".." in path.parts or str(path) != name or "\0" in name:
        raise BadInput(f"File name {name!r} must be relative to the run, with no `..` in it.")

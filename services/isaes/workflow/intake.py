"""Takes in files as they stream, and retains them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from isaes.runtime.blobs import Blobs, Upload
from isaes.science.config import CONFIG_NAME, Config, parse_config
from isaes.sdk.errors import BadInput
from isaes.sdk.reading import RetainedFile
from isaes.sdk.run import MATERIAL_ROLES, Material


class Retained(NamedTuple):
    files: tuple[RetainedFile, ...]
    materials: tuple[Material, ...]


async def header_of(request: AsyncIterator[Any]) -> Any:
    first = await anext(aiter(request), None)
    if first is None or not first.HasField("header"):
        raise BadInput("An upload starts with its header.")
    return first.header


async def retain(request: AsyncIterator[Any], blobs: Blobs, project: str) -> Retained:
    """Nothing is kept unless every part arrives. Materials stay in the order in which they came."""
    received: dict[tuple[str, str], Upload] = {}
    with blobs.uploads() as uploads:
        async for message in request:
            part = message.part
            if (key := (part.name, part.material_role)) not in received:
                _check(*key)
                received[key] = blobs.begin(uploads)
            await asyncio.to_thread(received[key].append, part.data)
        await blobs.keep(project, uploads)
    found = [(role, {"file": name, "size": it.size, "sha256": it.sha256}) for (name, role), it in received.items()]
    files = [RetainedFile.model_validate(file) for role, file in found if not role]
    materials = [Material.model_validate(file | {"role": role}) for role, file in found if role]
    return Retained(tuple(sorted(files, key=lambda each: each.file)), tuple(materials))


async def require_holdouts(files: Sequence[RetainedFile], config: Config, blobs: Blobs, project: str) -> None:
    """Only one configuration is in force. Another among the files must not have its holdouts silently exposed."""
    for file in files:
        path = PurePosixPath(file.file)
        if path.name == CONFIG_NAME:
            content = await asyncio.to_thread(blobs.read, project, file.sha256)
            declared = _holdouts(parse_config(content, file.file)) if b"holdout" in content else set()
            if exposed := sorted({str(path.parent / name) for name in declared} - _holdouts(config)):
                raise BadInput(
                    f"{file.file} declares {exposed[0]} a holdout, but is not the configuration in force; "
                    "declare the holdout in the one that is."
                )


def _holdouts(config: Config) -> set[str]:
    return {name for name, dataset in config.datasets.items() if dataset.role == "holdout"}


def _check(name: str, role: str) -> None:
    path = PurePosixPath(name)
    if not path.parts or path.is_absolute() or ".." in path.parts or str(path) != name or "\0" in name:
        raise BadInput(f"File name {name!r} must be relative to the run, with no `..` in it.")
    if role and role not in MATERIAL_ROLES:
        raise BadInput(f"There is no material role {role!r}; the roles are {', '.join(MATERIAL_ROLES)}.")

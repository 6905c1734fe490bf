"""The manifest in a project's own bucket, which tells its owner what each object is for."""

import asyncio
import json
from typing import Any

from sqlalchemy import Connection, select

from isaes.runtime.blobs import Blobs, key
from isaes.runtime.catalogue import catalogue
from isaes.runtime.database import Database
from isaes.runtime.references import references
from isaes.sdk.record import sha256


async def write_manifest(database: Database, blobs: Blobs, project: str, last_sha256: str | None) -> str:
    """Writes it unless it is as it last was, and returns its hash."""
    store = blobs.stores(project)[0]

    def describe(connection: Connection) -> bytes:
        objects: dict[str, dict[str, Any]] = {}
        for row in connection.execute(select(catalogue).filter_by(project=project, store=store.name, condemned_at=0)):
            objects[row.sha256] = {"key": key(project, row.sha256), "size": row.size, "needed_by": []}
        edges = select(references).filter_by(project=project, target_kind="blob").order_by(references.c.holder_id)
        for edge in connection.execute(edges):
            if edge.target_id in objects:
                objects[edge.target_id]["needed_by"].append({"kind": edge.holder_kind, "id": edge.holder_id})
        return json.dumps({"format": 1, "project": project, "objects": objects}, indent=1, sort_keys=True).encode()

    content = await database.snapshot(describe)
    if sha256(content) != last_sha256:
        with blobs.uploads() as uploads:
            await asyncio.to_thread(blobs.begin(uploads).append, content)
            await asyncio.to_thread(store.put, {f"{project}/manifest.json": uploads[0].path})
    return sha256(content)

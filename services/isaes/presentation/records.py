"""Reports as they are retained: written once, read many times."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from isaes.document.formats import FORMATS, failures, render, render_one
from isaes.presentation.bundling import packer
from isaes.presentation.environment import environment
from isaes.presentation.tables import report_files, reports
from isaes.runtime.database import insert_new, new_id, owned, timestamp
from isaes.runtime.messages import from_row
from isaes.runtime.references import Node, blob, refer
from isaes.runtime.service import Runtime
from isaes.sdk.errors import Conflict, IsaesError
from isaes.sdk.examination import Examination
from isaes.sdk.report import Report
from isaes.sdk.run import View
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.presentation.v1 import presentation_pb2


@dataclass(frozen=True)
class Staged:
    """A report whose bytes are stored, and which no row names yet."""

    columns: Mapping[str, str]
    files: Mapping[str, str]
    needed: frozenset[str]

    def record(self, connection: Connection) -> bool:
        """False if the run has this report already."""
        if not connection.execute(insert_new(reports).values(**self.columns)).rowcount:
            return False
        report_id, project = self.columns["id"], self.columns["project"]
        refer(connection, project, Node("report", report_id), [Node("run", self.columns["run_id"])])
        _attach(connection, project, report_id, self.files, self.needed)
        return True


async def stage(runtime: Runtime, project: str, report: Report, formats: Iterable[str], **columns: str) -> Staged:
    rendered = await asyncio.to_thread(_render, report, list(formats))
    files = dict(zip(rendered, await runtime.blobs.put(project, rendered.values()), strict=True))
    views = {columns["view_sha256"], columns["investigator_view_sha256"]}
    needed = {columns["manifest_sha256"], *views}
    for view in views:
        needed.update((await runtime.blobs.load(project, view, View)).blobs())
    columns |= {
        "id": new_id("report"),
        "project": project,
        "run_name": report.run_name,
        "question": report.question,
        "verdict": report.verdict,
        "sha256": files["report.json"],
        "environment": await asyncio.to_thread(environment),
        "created_at": timestamp(),
    }
    return Staged(columns, files, frozenset(needed))


async def report_row(runtime: Runtime, report_id: str, actor: Actor, sha256: str | None = None) -> Row[Any]:
    """Conflicts if a hash is given and is not the report's."""
    row = await runtime.database.read(lambda connection: owned(connection, reports, actor.project, report_id))
    if sha256 is not None and sha256 != row.sha256:
        raise Conflict(
            f"The hash of {row.id} is {row.sha256}, not {sha256[:64] or 'empty'}; "
            "read the report again, and repeat the request with its hash as report_sha256."
        )
    return row


async def examination_of(runtime: Runtime, project: str, view_sha256: str) -> Examination:
    view = await runtime.blobs.load(project, view_sha256, View)
    return await runtime.blobs.load(project, view.examination_sha256, Examination)


async def file_of(runtime: Runtime, row: Row[Any], name: str, actor: Actor) -> str:
    """The hash of one of the report's formats, which is made and retained the first time that it is asked for."""
    file = f"report.{name}"
    kept = select(report_files.c.sha256).filter_by(report_id=row.id, name=file)
    if digest := await runtime.database.read(lambda connection: connection.scalar(kept)):
        return str(digest)
    report = await runtime.blobs.load(row.project, row.sha256, Report)
    if name == "zip":
        pack = await packer(runtime, from_row(row, presentation_pb2.Report), actor)
        files = await asyncio.to_thread(render, report, FORMATS, pack)
        if file not in files:
            raise IsaesError(failures(files)[-1])
        content = files[file]
    else:
        content = await asyncio.to_thread(render_one, report, name)
    [made] = await runtime.blobs.put(row.project, [content])

    def record(connection: Connection) -> str:
        owned(connection, reports, row.project, row.id)
        _attach(connection, row.project, row.id, {file: made})
        return str(connection.scalar(kept))

    return await runtime.database.write(record)


def _render(report: Report, formats: list[str]) -> dict[str, bytes]:
    files = render(report, formats)
    if problems := failures(files):
        raise IsaesError(problems[0])
    return files


def _attach(
    connection: Connection, project: str, report_id: str, files: Mapping[str, str], needed: Iterable[str] = ()
) -> None:
    rows = [{"report_id": report_id, "name": name, "sha256": digest} for name, digest in files.items()]
    connection.execute(insert_new(report_files), rows)
    refer(connection, project, Node("report", report_id), map(blob, {*files.values(), *needed}))

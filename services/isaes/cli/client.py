"""The steps of a client, written against the services' contracts and so the same over any channel."""

import asyncio
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from isaes.cli.delivery import run_name
from isaes.runtime.blobs import CHUNK_BYTES
from isaes.runtime.channel import Peers
from isaes.science.config import config_text
from isaes.science.inventory import list_run
from isaes.sdk.errors import BadInput
from isaes.sdk.reader import Folder, RunFile
from isaes.sdk.record import sha256
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.investigation.v1.investigation_pb2 import Investigation, ReadArtifactRequest
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest, Policy, SetPolicyRequest
from isaes_protos.workflow.v1.workflow_pb2 import FilePart, ImportRunRequest, OpenWorkflowRequest, Run, RunHeader


@dataclass(frozen=True)
class LocalRun:
    """A run on this machine, listed and with its configuration checked."""

    key: str
    name: str
    folder: Folder
    config: str
    question: str

    @classmethod
    def at(cls, path: Path, question: str | None = None, config: Path | None = None) -> "LocalRun":
        key = sha256(os.fsencode(os.path.realpath(path)))
        return cls(key, run_name(path), list_run(path), config_text(path, config), question or "")


@dataclass(frozen=True)
class Client:
    peers: Peers
    actor: Actor

    async def open_workflow(self, run: LocalRun) -> str:
        workflow = await self.peers.workflow.open_workflow(OpenWorkflowRequest(key=run.key, name=run.name), self.actor)
        return workflow.id

    async def adopt_policy(self, workflow_id: str, policy: Policy) -> None:
        """Saves a new revision only if the current one says something else."""
        current = await self.peers.policy.get_policy(GetPolicyRequest(workflow_id=workflow_id), self.actor)
        request = SetPolicyRequest(
            workflow_id=workflow_id, expected_revision=current.revision, policy=policy, reuse_unchanged=True
        )
        await self.peers.policy.set_policy(request, self.actor)

    async def import_run(self, workflow_id: str, run: LocalRun) -> Run:
        async def stream() -> AsyncIterator[ImportRunRequest]:
            skipped = {each.file: each.reason for each in run.folder.skipped}
            yield ImportRunRequest(
                header=RunHeader(
                    workflow_id=workflow_id, name=run.name, question=run.question, config=run.config, skipped=skipped
                )
            )
            for file in run.folder.files.values():
                for start in range(0, file.size or 1, CHUNK_BYTES):
                    yield ImportRunRequest(
                        part=FilePart(name=file.name, data=await asyncio.to_thread(_part, file, start))
                    )

        return await self.peers.workflow.import_run(stream(), self.actor)

    async def reports(self, investigation: Investigation) -> dict[str, bytes]:
        """The final reports by file name or, after a stop, the partial ones."""
        files = {}
        for artifact in investigation.artifacts:
            folder, _, name = artifact.name.rpartition("/")
            if folder == investigation.partial_report.rstrip("/"):
                request = ReadArtifactRequest(id=investigation.id, name=artifact.name)
                chunks = self.peers.investigation.read_artifact(request, self.actor)
                files[name] = b"".join([chunk.data async for chunk in chunks])
        return files


def _part(file: RunFile, start: int) -> bytes:
    wanted = min(CHUNK_BYTES, file.size - start)
    try:
        with file.path.open("rb") as stream:
            stream.seek(start)
            data = stream.read(wanted)
    except OSError as error:
        raise BadInput(f"{file.name} cannot be read: {error.strerror}.") from error
    if len(data) < wanted:
        raise BadInput(f"{file.name} shrank while it was being read; run the command again.")
    return data

"""The steps of a client, written against the services' contracts and so the same over any channel."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from isaes.cli.delivery import run_name
from isaes.cli.inputs import LocalMaterial, inputs_of, local_material
from isaes.runtime.blobs import CHUNK_BYTES
from isaes.runtime.channel import Peers
from isaes.science.config import CONFIG_NAME, Config, config_text, parse_config
from isaes.science.inventory import list_run
from isaes.sdk.errors import BadInput
from isaes.sdk.reader import Folder, RunFile
from isaes.sdk.record import Json, sha256
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.investigation.v1.investigation_pb2 import Investigation, ReadArtifactRequest
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest, Policy, SetPolicyRequest
from isaes_protos.workflow.v1.workflow_pb2 import (
    CreateVersionRequest,
    FilePart,
    ImportRunRequest,
    OpenWorkflowRequest,
    Run,
    RunHeader,
    StartHeader,
    StartRunRequest,
    VersionHeader,
    VersionId,
)


@dataclass(frozen=True)
class LocalRun:
    """A run on this machine, listed and with its configuration checked."""

    key: str
    name: str
    folder: Folder
    config: str
    question: str
    path: Path
    materials: tuple[LocalMaterial, ...]

    @classmethod
    def at(
        cls, path: Path, question: str | None = None, config: Path | None = None, materials: Sequence[str] = ()
    ) -> "LocalRun":
        key, attached = sha256(os.fsencode(os.path.realpath(path))), tuple(map(local_material, materials))
        if len({each.file.name for each in attached}) < len(attached):
            raise BadInput("Two materials have the same file name; rename one.")
        return cls(key, run_name(path), list_run(path), config_text(path, config), question or "", path, attached)

    @property
    def declared(self) -> Config:
        return parse_config(self.config.encode(), CONFIG_NAME)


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

    async def register(self, workflow_id: str, run: LocalRun, *, activate: bool = True) -> str:
        """Retains the folder as a version of its workflow. Activating it is consent to execute its program."""

        async def stream() -> AsyncIterator[CreateVersionRequest]:
            yield CreateVersionRequest(header=VersionHeader(workflow_id=workflow_id, config=run.config))
            async for part in _parts(inputs_of(run.path, run.folder, run.declared)):
                yield CreateVersionRequest(part=part)

        version = await self.peers.workflow.create_version(stream(), self.actor)
        if activate:
            await self.peers.workflow.activate_version(VersionId(id=version.id), self.actor)
        return version.id

    async def import_run(self, workflow_id: str, run: LocalRun, version_id: str = "") -> Run:
        header = RunHeader(
            workflow_id=workflow_id,
            name=run.name,
            question=run.question,
            config=run.config,
            skipped={each.file: each.reason for each in run.folder.skipped},
            version_id=version_id,
        )

        async def stream() -> AsyncIterator[ImportRunRequest]:
            yield ImportRunRequest(header=header)
            async for part in _parts(run.folder.files.values(), run.materials):
                yield ImportRunRequest(part=part)

        return await self.peers.workflow.import_run(stream(), self.actor)

    async def start_run(
        self, workflow_id: str, run: LocalRun, values: Json, inputs: Sequence[RunFile] = (), *, validation: bool = False
    ) -> Run:
        """Registers the folder and starts its program. A validation run leaves the active version as it is."""
        header = StartHeader(
            workflow_id=workflow_id,
            question=run.question,
            parameters_json=json.dumps(values),
            validation=validation,
            version_id=await self.register(workflow_id, run, activate=not validation),
        )

        async def stream() -> AsyncIterator[StartRunRequest]:
            yield StartRunRequest(header=header)
            async for part in _parts(inputs, run.materials):
                yield StartRunRequest(part=part)

        return await self.peers.workflow.start_run(stream(), self.actor)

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


async def _parts(files: Iterable[RunFile], materials: Iterable[LocalMaterial] = ()) -> AsyncIterator[FilePart]:
    for file, role in (*((each, "") for each in files), *materials):
        for start in range(0, file.size or 1, CHUNK_BYTES):
            yield FilePart(name=file.name, data=await asyncio.to_thread(_part, file, start), material_role=role)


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

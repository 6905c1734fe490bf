"""The steps of a client, written against the services' contracts and so the same over any channel."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isaes.cli.delivery import inside, run_name
from isaes.cli.inputs import LocalMaterial, inputs_of, local_material
from isaes.runtime.blobs import CHUNK_BYTES
from isaes.runtime.channel import Peers
from isaes.runtime.settings import Settings
from isaes.science.config import CONFIG_NAME, Config, config_text, parse_config
from isaes.science.inventory import list_run
from isaes.sdk.errors import BadInput, NotFound, StorageFailure
from isaes.sdk.reader import Folder, RunFile
from isaes.sdk.record import Json, sha256
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.investigation.v1.investigation_pb2 import (
    DrainInvestigationsRequest,
    EnqueueInvestigationRequest,
    GetInvestigationRequest,
    Investigation,
    InvestigationId,
    ListInvestigationsRequest,
    ReadArtifactRequest,
    WatchInvestigationRequest,
)
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest, Policy, PolicyRevision, SetPolicyRequest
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

if TYPE_CHECKING:
    from isaes.cli.wiring import Embedded

PAGE_SIZE = 200


@dataclass(frozen=True)
class LocalRun:
    """A run on this machine, listed and with its configuration checked."""

    key: str
    workflow: str
    name: str
    folder: Folder
    config: str
    question: str
    path: Path
    materials: tuple[LocalMaterial, ...]

    @classmethod
    def at(
        cls,
        path: Path,
        question: str | None = None,
        config: Path | None = None,
        materials: Sequence[str] = (),
        workflow: str | None = None,
    ) -> "LocalRun":
        identity, attached = workflow_identity(path, workflow), tuple(map(local_material, materials))
        if len({each.file.name for each in attached}) < len(attached):
            raise BadInput("Two materials have the same file name; rename one.")
        return cls(*identity, run_name(path), list_run(path), config_text(path, config), question or "", path, attached)

    @property
    def declared(self) -> Config:
        return parse_config(self.config.encode(), CONFIG_NAME)

    def check_apart_from(self, settings: Settings) -> None:
        if inside(settings.home, self.path):
            raise BadInput(
                f"The state folder {settings.home} lies inside the run; set PF_ISAES_HOME to a folder outside it."
            )


def workflow_identity(path: Path, name: str | None) -> tuple[str, str]:
    """The key and name of the named workflow, or else of the path's own."""
    if name is None:
        return sha256(os.fsencode(os.path.realpath(path))), run_name(path)
    if not name.strip() or not name.isprintable():
        raise BadInput(f"A workflow's name is a line of text, not {name!r}.")
    return name.strip(), name.strip()


@dataclass(frozen=True)
class Client:
    peers: Peers
    actor: Actor
    services: "Embedded | None" = None
    """Where they are in this process, and not on a server."""

    async def submit(self, run: LocalRun) -> tuple[Run, Investigation | None]:
        """Retains the run and leaves the policy alone. A run that has an investigation gets no other, ever."""
        workflow_id, service = await self.open_workflow(run), self.peers.investigation
        standing = await self.peers.policy.get_policy(GetPolicyRequest(workflow_id=workflow_id), self.actor)
        retained = await self.import_run(workflow_id, run)
        earlier = await service.list_investigations(
            ListInvestigationsRequest(run_id=retained.id, purpose="isaes_autonomous", include_archived=True), self.actor
        )
        if earlier.investigations:
            return retained, earlier.investigations[0]
        if not standing.policy.enabled:
            return retained, None
        return retained, await service.enqueue_investigation(
            EnqueueInvestigationRequest(run_id=retained.id), self.actor
        )

    async def settle(self, run_id: str) -> None:
        """Sets off whatever follows from a change to the run. A server does that unasked."""
        if self.services:
            await self.services.dispatcher.drain(run_id)

    async def process(self, investigation_id: str) -> Investigation:
        """Waits for the end or a stop. A server is watched, since a proxy would cut off one silent request."""
        service = self.peers.investigation
        if self.services:
            return await service.process_investigation(InvestigationId(id=investigation_id), self.actor)
        await service.drain_investigations(DrainInvestigationsRequest(), self.actor)
        async for _ in service.watch_investigation(WatchInvestigationRequest(id=investigation_id), self.actor):
            pass
        return await service.get_investigation(GetInvestigationRequest(id=investigation_id), self.actor)

    async def open_workflow(self, run: LocalRun) -> str:
        request = OpenWorkflowRequest(key=run.key, name=run.workflow)
        return (await self.peers.workflow.open_workflow(request, self.actor)).id

    async def adopt_policy(self, workflow_id: str, policy: Policy) -> PolicyRevision:
        """Saves a new revision only if the current one says something else."""
        current = await self.peers.policy.get_policy(GetPolicyRequest(workflow_id=workflow_id), self.actor)
        request = SetPolicyRequest(
            workflow_id=workflow_id, expected_revision=current.revision, policy=policy, reuse_unchanged=True
        )
        return await self.peers.policy.set_policy(request, self.actor)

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
                files[name] = await self.artifact(investigation, artifact.name)
        return files

    async def artifact(self, investigation: Investigation, name: str) -> bytes:
        digests = {each.name: each.sha256 for each in investigation.artifacts}
        if name not in digests:
            raise NotFound(f"Investigation {investigation.id} has no artifact {name!r}.")
        chunks = self.peers.investigation.read_artifact(ReadArtifactRequest(id=investigation.id, name=name), self.actor)
        content = b"".join([chunk.data async for chunk in chunks])
        if sha256(content) != digests[name]:
            raise StorageFailure(f"{name} of {investigation.id} does not match its hash; ask for it again.")
        return content


async def every(method: Callable[[Any, Actor], Awaitable[Any]], request: Any, actor: Actor) -> list[Any]:
    """The records of all the pages of a listing."""
    records: list[Any] = []
    request.page_size = PAGE_SIZE
    while True:
        page = await method(request, actor)
        records += getattr(page, page.DESCRIPTOR.fields_by_number[1].name)
        if not page.next_page_token:
            return records
        request.page_token = page.next_page_token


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
